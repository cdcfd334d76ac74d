#include "formats/ctf/reader.h"

#include "formats/ctf/build.h"
#include "formats/ctf/follow.h"
#include "formats/ctf/merge.h"
#include "formats/ctf/ram_dump.h"
#include "formats/ctf/trace.h"

struct ctf_reader {
    struct reader reader;
    struct read_request request;
    VEC(struct ctf_program *) programs;
    ctf_files files;
    struct found_rings rings;
    VEC(struct ctf_stream) streams;
    struct time_range wanted;
    struct ctf_merge *merge;
};

// Traces.

// NULL if its metadata cannot be used.
static struct ctf_program *open_trace(struct ctf_reader *r, const struct bundle_part *first,
                                      struct error *err) {
    struct catalog *catalog = r->request.catalog;
    struct ctf_program *program = ctf_load_program(catalog, first->input->archive, first->metadata,
                                                   catalog_next_source(catalog), NULL, err);
    if (!program)
        return NULL;
    ctf_add_source(catalog, first);
    ctf_describe_source(program);
    return *vec_add(&r->programs) = program;
}

static bool open_traces(struct ctf_reader *r, struct error *err) {
    const char *metadata = NULL;
    const struct ctf_program *program = NULL;
    struct error first = {0};
    vec_each (part, r->request.bundle) {
        struct error refusal = {0};
        if (!metadata || strcmp(metadata, part->metadata) != 0)
            program = open_trace(r, part, &refusal);
        metadata = part->metadata;
        struct ctf_file file = {part->input, part->path, program};
        if (program && part->path && !ctf_take_rings(&file, &r->rings, &r->files, &refusal) &&
            ctf_check_build(&file, &refusal))
            *vec_add(&r->files) = file;
        if (refusal.failed)
            diagnostics_report(&r->request.catalog->diagnostics, &DAMAGED_INPUT, "%s",
                               refusal.message);
        fail_as(&first, &refusal);
    }
    return r->files.count || !first.failed || fail_as(err, &first);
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
    order = order ?: COMPARE(a->start, b->start);
    order = order ?: strverscmp(a->path, b->path);
    return order ?: COMPARE(a->input->start, b->input->start);
}

static void gather_streams(struct ctf_reader *r) {
    vec_each (file, &r->files)
        ctf_identify(file);
    vec_sort(&r->files, compare_files, NULL);
    vec_each (file, &r->files) {
        bool may_go_on = file->has_identity || file->input->start;
        if (r->streams.count && may_go_on && compare_streams(file - 1, file) == 0) {
            vec_last(&r->streams)->files_end++;
            continue;
        }
        *vec_add(&r->streams) = ctf_stream_of(file, r->request.wrap);
    }
}

// All streams are open at once, so where there are many, each has a smaller window.
static void share_memory(struct ctf_reader *r) {
    const size_t least = 8 * KIB, most = 128 * KIB, all = MIB;
    vec_each (stream, &r->streams)
        stream->read_size = MIN(MAX(all / r->streams.count, least), most);
}

static void take_time_window(struct ctf_reader *r, struct time_window *window) {
    if (!window || window->needs_history)
        return;
    struct time_range trace;
    if (!window->is_resolved && ctf_prescan_range(r->streams.at, r->streams.count, &trace))
        time_window_resolve(window, r->request.catalog, trace);
    r->wanted = window->range;
    vec_each (stream, &r->streams)
        stream->wanted = window->is_resolved ? &r->wanted : NULL;
}

// No event follows such a loss, and so none can tell of it.
static void mark_last_losses(struct ctf_reader *r) {
    vec_each (stream, &r->streams)
        r->request.catalog->tracks.at[stream->track].ends_in_loss =
            stream->flags & EVENT_FOLLOWS_GAP || stream->was_damaged;
}

static bool ctf_read(struct reader *reader, struct batch *out, struct error *err) {
    (void)err;
    struct ctf_reader *r = (struct ctf_reader *)reader;
    r->request.input->position = ctf_merge_next(r->merge, out);
    if (batch_is_end(out))
        mark_last_losses(r);
    return true;
}

static void ctf_close(struct reader *reader) {
    struct ctf_reader *r = (struct ctf_reader *)reader;
    ctf_merge_close(r->merge);
    vec_each (stream, &r->streams)
        ctf_stream_deinit(stream);
    vec_each (program, &r->programs)
        ctf_free_program(*program);
    vec_deinit(&r->programs);
    vec_deinit(&r->files);
    found_rings_deinit(&r->rings);
    vec_deinit(&r->streams);
    free(r);
}

struct reader *ctf_reader_open(const struct read_request *request, struct error *err) {
    if (request->following)
        return ctf_follow_open(request, err);
    struct ctf_reader *r = NEW(struct ctf_reader);
    *r = (struct ctf_reader){{ctf_read, ctf_close}, *request};
    if (!open_traces(r, err)) {
        ctf_close(&r->reader);
        return NULL;
    }
    gather_streams(r);
    share_memory(r);
    take_time_window(r, request->window);
    r->merge = ctf_merge_open(r->streams.at, r->streams.count, &request->catalog->diagnostics);
    return &r->reader;
}
