#include "formats/ctf/trace.h"

#include "formats/ctf/build.h"
#include "formats/lost_events.h"

static bool has_grown(const struct ctf_metadata *now, const struct ctf_metadata *before) {
    return now->text.count >= before->text.count &&
           memcmp(now->text.at, before->text.at, before->text.count) == 0;
}

struct ctf_program *ctf_load_program(struct catalog *catalog, struct unpacked_archive *archive,
                                     const char *path, uint32_t source,
                                     const struct ctf_program *earlier, struct error *err) {
    struct ctf_program *program = NEW(struct ctf_program);
    program->metadata.catalog = catalog;
    program->metadata.archive = archive;
    bool is_read = ctf_metadata_read(&program->metadata, path, err);
    if (earlier && !(is_read && has_grown(&program->metadata, &earlier->metadata)))
        earlier = NULL;
    if (!is_read || !ctf_compile(program, source, earlier, err)) {
        ctf_free_program(program);
        return NULL;
    }
    ctf_take_checksum(program);
    return program;
}

void ctf_free_program(struct ctf_program *program) {
    if (program)
        ctf_program_deinit(program);
    free(program);
}

static uint32_t setting_text(const struct ctf_metadata *metadata, const char *name) {
    const struct ctf_setting *setting = ctf_find_setting(metadata, name);
    return setting ? setting->text : 0;
}

static void describe(struct source *source, const struct ctf_program *program) {
    const struct ctf_metadata *metadata = &program->metadata;
    const struct ctf_setting *pid = ctf_find_setting(metadata, "vpid");
    struct text tracer = catalog_text(metadata->catalog, setting_text(metadata, "tracer_name"));
    SCOPED(free_string)
    char *text = format_string("CTF %s%s%s", metadata->is_tsdl ? "1.8" : "2",
                               tracer.size ? ", from " : "", tracer.at);
    source->description = catalog_intern(metadata->catalog, text_of(text));
    source->kernel = setting_text(metadata, "kernel_release");
    if (text_is(tracer, "perf"))
        source->kernel = setting_text(metadata, "release");
    source->tracer = setting_text(metadata, "tracer_name");
    source->host = setting_text(metadata, "hostname");
    bool is_converted = text_is(tracer, "weft") && !ctf_find_setting(metadata, "domain");
    source->is_device = !source->host && !source->kernel && !is_converted;
    source->program = setting_text(metadata, "procname");
    source->has_pid = pid && pid->is_number;
    source->pid = source->has_pid ? pid->number : 0;
    vec_each (stream, &program->streams)
        if (stream->has_clock && !source->clock)
            source->clock = stream->clock.name
                                ? catalog_text(metadata->catalog, stream->clock.name).at
                                : "unnamed";
}

static void add_facts(const struct ctf_metadata *metadata, uint32_t source) {
    struct catalog *catalog = metadata->catalog;
    vec_each (setting, &metadata->environment) {
        const struct diagnostic *kept = kept_under(catalog_text(catalog, setting->name));
        if (kept)
            diagnostics_count(&catalog->diagnostics, kept, MAX(setting->number, 0));
        SCOPED(buffer_deinit) struct buffer number = {0};
        buffer_add_int(&number, setting->number);
        catalog_add(&catalog->facts, source, setting->name,
                    setting->is_number ? catalog_intern(catalog, buffer_text(&number))
                                       : setting->text);
    }
}

// A trace goes by its folder, or if its metadata lies elsewhere, by its first stream.
static struct text label_of(const struct bundle_part *first) {
    const char *slash = strrchr(first->metadata, '/');
    size_t folder_size = slash ? (size_t)(slash - first->metadata) : 0;
    bool is_beside =
        slash && (!first->path || !strncmp(first->path, first->metadata, folder_size + 1));
    return is_beside ? (struct text){first->metadata, MAX(folder_size, 1)}
                     : text_of(first->path ?: first->metadata);
}

uint32_t ctf_add_source(struct catalog *catalog, const struct bundle_part *first) {
    uint32_t name = catalog_intern(catalog, text_of(first->metadata)),
             label = catalog_intern(catalog, label_of(first));
    return catalog_add_source(catalog, (struct source){name, label, "ctf", .is_raw = true});
}

void ctf_describe_source(const struct ctf_program *program) {
    describe(&program->metadata.catalog->sources.at[program->source], program);
    add_facts(&program->metadata, program->source);
}

// LTTng keeps a full packet open until there is room for the next, and counts as it closes.
struct ctf_stream ctf_stream_of(const struct ctf_file *file, struct wrap_period wrap) {
    struct catalog *catalog = file->program->metadata.catalog;
    uint32_t name = catalog_intern(catalog, text_of(basename(file->input->name)));
    uint32_t source = file->program->source,
             track = catalog_add(&catalog->tracks, TRACK_SPANS, name, .source = source);
    return (struct ctf_stream){file,
                               file + 1,
                               track,
                               source,
                               .discards_at_ends = ctf_is_lttng(file->program),
                               .time.stated = wrap};
}
