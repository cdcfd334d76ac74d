#include "formats/ctf/reader.h"

#include "formats/ctf/stream.h"

// The streams play a tournament, in which each match keeps its loser. The winner's next event then
// needs one match for each round, with no branch to mispredict.
struct contender {
    int64_t ts;
    uint32_t stream; // breaks ties; with ENDED, there is no event
};

enum { ENDED = 1u << 30 };

struct ctf_reader {
    struct reader reader;
    struct read_request request;
    VEC(struct ctf_program *) programs;
    VEC(struct ctf_file) files;
    VEC(struct ctf_stream) streams;
    VEC(struct contender) matches; // a binary tree from 1; the winner is at 0
};

// Traces.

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
    source->tracer = setting_text(metadata, "tracer_name");
    source->host = setting_text(metadata, "hostname");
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

// NULL if its metadata cannot be used.
static struct ctf_program *open_trace(struct ctf_reader *r, const struct bundle_part *first,
                                      struct error *err) {
    struct catalog *catalog = r->request.catalog;
    const char *path = first->metadata;
    struct ctf_program *program = *vec_add(&r->programs) = NEW(struct ctf_program);
    program->metadata.catalog = catalog;
    if (!ctf_metadata_read(&program->metadata, path, err) ||
        !ctf_compile(program, catalog->sources.count, err))
        return NULL;
    struct source source = {catalog_intern(catalog, text_of(path)),
                            catalog_intern(catalog, label_of(first)), "ctf", .is_raw = true};
    describe(&source, program);
    add_facts(&program->metadata, catalog->sources.count);
    *vec_add(&catalog->sources) = source;
    return program;
}

static bool open_traces(struct ctf_reader *r, struct error *err) {
    const char *metadata = NULL;
    const struct ctf_program *program = NULL;
    struct error first = {0};
    bool has_any = false;
    vec_each (part, r->request.bundle) {
        struct error refusal = {0};
        if (!metadata || strcmp(metadata, part->metadata) != 0)
            program = open_trace(r, part, &refusal);
        metadata = part->metadata;
        if (refusal.failed)
            diagnostics_report(&r->request.catalog->diagnostics, &DAMAGED_INPUT, "%s",
                               refusal.message);
        fail_as(&first, &refusal);
        has_any |= program != NULL;
        if (program && part->path)
            *vec_add(&r->files) = (struct ctf_file){part->input, part->path, program};
    }
    return has_any || fail_as(err, &first);
}

// Streams.

// Rotation splits one trace into several with one UUID.
static int compare_streams(const struct ctf_file *a, const struct ctf_file *b) {
    const struct ctf_metadata *first = &a->program->metadata, *second = &b->program->metadata;
    int order = COMPARE(second->has_uuid, first->has_uuid);
    if (order == 0)
        order = first->has_uuid ? memcmp(first->uuid, second->uuid, CTF_UUID_SIZE)
                                : strverscmp(first->source.name, second->source.name);
    if (order == 0)
        order = COMPARE(a->class_id, b->class_id);
    if (order == 0)
        order = COMPARE(a->has_identity, b->has_identity);
    if (order == 0)
        order =
            a->has_identity ? COMPARE(a->stream_id, b->stream_id) : strverscmp(a->path, b->path);
    return order;
}

static int compare_files(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct ctf_file *a = a_, *b = b_;
    int order = compare_streams(a, b);
    return order                  ? order
           : a->start != b->start ? COMPARE(a->start, b->start)
                                  : strverscmp(a->path, b->path);
}

static void gather_streams(struct ctf_reader *r) {
    struct catalog *catalog = r->request.catalog;
    vec_each (file, &r->files)
        ctf_identify(file, &r->request);
    vec_sort(&r->files, compare_files, NULL);
    vec_each (file, &r->files) {
        if (r->streams.count && file->has_identity && compare_streams(file - 1, file) == 0) {
            vec_last(&r->streams)->files_end++;
            continue;
        }
        uint32_t name = catalog_intern(catalog, text_of(basename(file->input->name)));
        *vec_add(&r->streams) =
            (struct ctf_stream){.request = &r->request,
                                .file = file,
                                .files_end = file + 1,
                                .track = catalog_add(&catalog->tracks, TRACK_SPANS, name,
                                                     .source = file->program->source)};
    }
}

// Merging.

static inline struct contender contender_of(const struct ctf_reader *r, uint32_t number) {
    const struct ctf_stream *stream = &r->streams.at[number];
    return stream->event ? (struct contender){stream->ts, number}
                         : (struct contender){INT64_MAX, number | ENDED};
}

// Gives the winner, and leaves the loser.
static inline struct contender play(struct contender *kept, struct contender other) {
    uint64_t kept_wins = -(uint64_t)((kept->ts < other.ts) |
                                     ((kept->ts == other.ts) & (kept->stream < other.stream)));
    int64_t ts_change = (kept->ts ^ other.ts) & (int64_t)kept_wins;
    uint32_t stream_change = (kept->stream ^ other.stream) & kept_wins;
    *kept = (struct contender){kept->ts ^ ts_change, kept->stream ^ stream_change};
    return (struct contender){other.ts ^ ts_change, other.stream ^ stream_change};
}

static struct contender play_first_round(struct ctf_reader *r, size_t match) {
    if (match >= r->streams.count)
        return contender_of(r, match - r->streams.count);
    r->matches.at[match] = play_first_round(r, 2 * match);
    return play(&r->matches.at[match], play_first_round(r, 2 * match + 1));
}

static void note_progress(struct ctf_reader *r) {
    enum { MAX_COUNTED = 64 }; // more would slow each batch, and these stand for the rest
    uint64_t done = 0;
    size_t count = MIN(r->streams.count, MAX_COUNTED);
    for (const struct ctf_stream *s = r->streams.at; s < r->streams.at + count; s++)
        done += s->bytes_before + (s->event ? s->file->input->position : 0);
    r->request.input->position = done / count * r->streams.count;
}

static bool ctf_read(struct reader *reader, struct batch *out, struct error *err) {
    (void)err;
    struct ctf_reader *r = (struct ctf_reader *)reader;
    if (r->streams.count == 0)
        return true;
    struct contender *matches = r->matches.at, winner = matches[0];
    while (!(winner.stream & ENDED) && !batch_is_full(out)) {
        ctf_stream_take(&r->streams.at[winner.stream], out);
        size_t match = (winner.stream + r->streams.count) / 2;
        for (winner = contender_of(r, winner.stream); match; match /= 2)
            winner = play(&matches[match], winner);
    }
    matches[0] = winner;
    note_progress(r);
    return true;
}

static void ctf_close(struct reader *reader) {
    struct ctf_reader *r = (struct ctf_reader *)reader;
    vec_each (stream, &r->streams)
        ctf_stream_deinit(stream);
    vec_each (program, &r->programs) {
        ctf_program_deinit(*program);
        free(*program);
    }
    vec_deinit(&r->programs);
    vec_deinit(&r->files);
    vec_deinit(&r->streams);
    vec_deinit(&r->matches);
    free(r);
}

struct reader *ctf_reader_open(const struct read_request *request, struct error *err) {
    struct ctf_reader *r = NEW(struct ctf_reader);
    *r = (struct ctf_reader){{ctf_read, ctf_close}, *request};
    if (!open_traces(r, err)) {
        ctf_close(&r->reader);
        return NULL;
    }
    gather_streams(r);
    vec_each (stream, &r->streams)
        ctf_stream_start(stream);
    vec_reserve(&r->matches, r->streams.count + 1);
    if (r->streams.count)
        r->matches.at[0] = play_first_round(r, 1);
    return &r->reader;
}
