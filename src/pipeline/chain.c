// Reads the inputs one after the other.
#include <unistd.h>

#include "base/cut_off.h"
#include "formats/formats.h"
#include "model/sweep.h"

#include "pipeline/cmdlines.h"
#include "pipeline/inputs.h"
#include "pipeline/outer_ids.h"

static const struct diagnostic OTHER_FILES = {"other_files", SEVERITY_INFO,
                                              "files in a folder that are not traces"};

static const struct diagnostic LINKS_LOST = {"links_lost", SEVERITY_DATA_LOSS,
                                             "times that the port or the connection was gone",
                                             .takes_events = true};

struct chain {
    struct reader reader;
    struct inputs *inputs;
    struct read_request request;
    struct thread_registry registry;
    VEC(struct run_registry) runs;
    struct outer_ids outer_ids;
    struct input *file, embedded;
    const struct format *embedded_format;
    char *embedded_name;
    bundle_parts streams;
    struct input streams_progress;
    struct reader *current;
    size_t next, usable;
    uint64_t bytes_done;
    struct error first_refusal;
};

// Among several files, one that is plainly of another format than the given one stays so. A
// format with a magic number or with metadata is never in doubt.
static const struct format *format_of(const struct inputs *inputs, struct text head) {
    const struct format *given = inputs->format;
    if (!given || given == BUNDLED.format || given->features & HAS_MAGIC)
        return format_of_content(head);
    if (!inputs_are_several(inputs) || (given->probe && given->probe(head)))
        return given;
    return format_of_content(head) ?: given;
}

static const struct format *probe(const struct inputs *inputs, struct input *in,
                                  struct error *err) {
    if (input_is_ready(in, PROBE_SIZE))
        input_fill(in, PROBE_SIZE);
    struct text head = input_window(in);
    const struct format *format = head.size ? format_of(inputs, head) : NULL;
    if (format)
        return format;
    SCOPED(buffer_deinit) struct buffer why = {0};
    if (in->problem.failed)
        buffer_add_string(&why, in->problem.message);
    else if (head.size == 0)
        buffer_add_string(&why, "the file is empty");
    else
        explain_no_format(&why, head);
    fail(err, "%s: %s", in->name, buffer_string(&why));
    return NULL;
}

// The registry's keepers go when the file is closed.
static struct reader *open_reader(struct chain *c, const struct format *format, struct error *err) {
    if (!(format->features & HAS_KEEPER))
        catalog_keep_all(c->request.catalog, &c->registry);
    return format->open_reader(&c->request, err);
}

static struct reader *open_as(struct chain *c, const struct format *format,
                              struct listed_input *listed, struct error *err) {
    struct catalog *catalog = c->request.catalog;
    struct input *in = &listed->input;
    uint32_t name = catalog_intern(catalog, text_of(in->name));
    c->embedded_format = format->embeds;
    c->embedded_name = format_string("%s, in its %s", in->name, format->embedded_in ?: "");
    input_init_pieces(&c->embedded, c->embedded_name);
    c->request.input = c->file = in;
    c->request.further = &listed->further;
    struct source source = {.name = name,
                            .label = name,
                            .format = format->name,
                            .run = listed->run,
                            .first_mapping = catalog->mappings.count,
                            .compression =
                                in->compression ? compression_name(in->compression) : NULL};
    c->request.source = catalog_add_source(catalog, source);
    catalog->unknown_mapping = 0;
    struct run_registry *run =
        listed->run ? vec_slot(&c->runs, listed->run) : c->inputs->shared_run;
    c->registry =
        (struct thread_registry){catalog, run, is_profile_part(listed->path), c->request.source};
    outer_ids_open_part(&c->outer_ids, &c->registry, in->archive, listed->path);
    catalog_add_keeper(catalog, registry_keeper(&c->registry));
    return open_reader(c, format, err);
}

static void close_file(struct chain *c, struct input *in) {
    c->bytes_done += in == &c->streams_progress ? in->position : in->size;
    input_close(in);
    input_deinit(&c->embedded);
    free(c->embedded_name);
    c->embedded_name = NULL;
    outer_ids_close_part(&c->outer_ids, &c->registry);
    catalog_remove_keeper(c->request.catalog, &c->registry);
    struct source *source = &c->request.catalog->sources.at[c->registry.source];
    if (c->request.following && source->registry == &c->registry)
        source->registry = registry_outlive_reader(&c->registry);
    registry_deinit(&c->registry);
}

static void open_next(struct chain *c) {
    struct listed_input *listed = &c->inputs->list.at[c->next++];
    struct error refusal = {0};
    bool is_open = input_open(&listed->input, listed->path, &refusal);
    const struct format *format = is_open ? probe(c->inputs, &listed->input, &refusal) : NULL;
    c->current = format ? open_as(c, format, listed, &refusal) : NULL;
    if (c->current) {
        c->usable++;
        return;
    }
    bool is_other = listed->was_in_folder && is_open && !format && !listed->input.problem.failed;
    diagnostics_report(&c->request.catalog->diagnostics, is_other ? &OTHER_FILES : &DAMAGED_INPUT,
                       "%s", refusal.message);
    fail_as(&c->first_refusal, &refusal);
    close_file(c, &listed->input);
}

// The reader itself reports each trace that it cannot use.
static void open_streams(struct chain *c) {
    vec_each (listed, &c->inputs->streams)
        *vec_add(&c->streams) =
            (struct bundle_part){&listed->input, listed->path, listed->metadata};
    c->file = c->request.input = &c->streams_progress;
    struct read_request request = c->request;
    request.bundle = &c->streams;
    c->current = BUNDLED.format->open_reader(&request, &c->first_refusal);
    c->usable += c->current != NULL;
}

// Goes on to what was embedded in the file, if there is any.
static bool end_current(struct chain *c, struct error *err) {
    struct input *in = c->request.input;
    reader_close(&c->current);
    if (in->problem.failed && !input_is_cut_off(in))
        diagnostics_report(&c->request.catalog->diagnostics, &DAMAGED_INPUT, "%s: %s", in->name,
                           in->problem.message);
    if (in == c->file && input_has_pieces(&c->embedded) &&
        input_open(&c->embedded, c->embedded_name, err)) {
        c->request.input = &c->embedded;
        c->request.window = NULL;
        input_fill(&c->embedded, PROBE_SIZE);
        c->current = open_reader(c, c->embedded_format, err);
    }
    if (c->current)
        return !err->failed;
    const struct listed_input *listed = c->next ? &c->inputs->list.at[c->next - 1] : NULL;
    if (listed && listed->has_cmdlines)
        attach_cmdlines(&c->registry, listed->input.archive, listed->path);
    close_file(c, c->file);
    return !err->failed;
}

static bool read_current(struct chain *c, struct batch *out, struct error *err) {
    struct catalog *catalog = c->request.catalog;
    size_t known_tracks = catalog->tracks.count, known_mappings = catalog->mappings.count;
    bool ok = reader_next(c->current, out, err);
    outer_ids_move(&c->outer_ids, out);
    for (size_t id = known_tracks; id < catalog->tracks.count; id++)
        catalog->tracks.at[id].source = catalog->tracks.at[id].source ?: c->request.source;
    for (size_t id = known_mappings; catalog->live.is_swept && id < catalog->mappings.count; id++)
        *vec_slot(&catalog->live.mapping_sources, id) = c->request.source;
    return ok;
}

static bool chain_read(struct reader *reader, struct batch *out, struct error *err) {
    struct chain *c = (struct chain *)reader;
    if (c->streams.count < c->inputs->streams.count)
        open_streams(c);
    while (c->current || c->next < c->inputs->list.count) {
        if (!c->current) {
            open_next(c);
            continue;
        }
        if (!read_current(c, out, err))
            return false;
        c->inputs->events_read += out->events.count;
        if (c->inputs->on_progress)
            c->inputs->on_progress(c->bytes_done + c->request.input->position,
                                   c->inputs->total_size);
        if (!batch_is_end(out))
            return true;
        if (!end_current(c, err))
            return false;
    }
    vec_each (archive, &c->inputs->archives)
        if (!c->usable && (*archive)->problems.count)
            return fail(err, "%s", (*archive)->problems.at[0]);
    return c->usable || fail_as(err, &c->first_refusal);
}

static void chain_close(struct reader *reader) {
    struct chain *c = (struct chain *)reader;
    if (c->current) {
        reader_close(&c->current);
        close_file(c, c->file);
    }
    vec_each (run, &c->runs)
        run_registry_deinit(run);
    vec_deinit(&c->runs);
    outer_ids_deinit(&c->outer_ids);
    vec_deinit(&c->streams);
    unwinder_close(&c->request.unwinder);
    free(c);
}

const struct format *inputs_only_format(struct inputs *inputs) {
    if (inputs->list.count != 1 || inputs->streams.count)
        return NULL;
    struct listed_input *only = inputs->list.at;
    struct error ignored = {0}; // it comes up again
    const struct format *format = input_open(&only->input, only->path, &ignored)
                                      ? probe(inputs, &only->input, &ignored)
                                      : NULL;
    input_close(&only->input);
    return format;
}

bool inputs_are_no_trace(struct inputs *inputs) {
    return inputs->list.count == 1 && !inputs->streams.count && inputs->total_size &&
           (inputs->list.at->input.archive || access(inputs->list.at->path, R_OK) == 0) &&
           !inputs_only_format(inputs);
}

bool inputs_are_several(const struct inputs *inputs) {
    const input_list *streams = &inputs->streams;
    vec_each (stream, streams)
        if (strcmp(stream->metadata, streams->at->metadata) != 0)
            return true;
    return inputs->list.count + (streams->count > 0) > 1;
}

bool inputs_are_in_order(struct inputs *inputs) {
    const struct format *format = inputs_only_format(inputs);
    return inputs->list.count == 0 || (format && format->features & IS_READ_IN_ORDER);
}

static void count_lost_links(const input_list *list, struct diagnostics *diagnostics) {
    vec_each (listed, list)
        diagnostics_count(diagnostics, &LINKS_LOST,
                          listed->input.is_part && listed->input.is_cut_off);
}

struct reader *inputs_open(struct inputs *inputs, struct read_request request) {
    struct chain *c = NEW(struct chain);
    c->reader = (struct reader){chain_read, chain_close};
    c->inputs = inputs;
    c->first_refusal = inputs->pipe_failure;
    inputs->events_read = 0;
    count_lost_links(&inputs->list, &request.catalog->diagnostics);
    count_lost_links(&inputs->streams, &request.catalog->diagnostics);
    vec_each (archive, &inputs->archives)
        vec_each (problem, &(*archive)->problems)
            diagnostics_report(&request.catalog->diagnostics, &DAMAGED_INPUT, "%s", *problem);
    c->request = request;
    c->request.registry = &c->registry;
    c->request.embedded = &c->embedded;
    return &c->reader;
}
