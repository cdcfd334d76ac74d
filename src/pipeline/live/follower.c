#include "pipeline/live/follower.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/stamps.h"
#include "formats/formats.h"
#include "model/gaps.h"
#include "symbols/unwind.h"

static bool is_recognized(struct text head) {
    return head.size >= COMPRESSION_MAGIC_SIZE &&
           (format_of_first_bytes(head) || compression_of_content(head) != COMPRESSION_NONE);
}

// A file may get its size before its head.
uint64_t run_at(const char *path) {
    char room[PROBE_SIZE + INPUT_PADDING] = {0};
    struct text head = read_head(path, room);
    if (!is_recognized(head) && !(head.size == PROBE_SIZE && load_le64(head.at)))
        return 0;
    const struct format *format = format_of_content(head);
    uint64_t run = format && format->run_of ? format->run_of(head) : 0;
    return run ?: ONLY_RUN;
}

// Whether the file is written over, so that its bytes cannot be taken as they come.
static bool look_for_rewriting(struct follower *f, const char *path) {
    char room[PROBE_SIZE + INPUT_PADDING] = {0};
    struct text head = read_head(path, room);
    const struct format *format = head.size ? format_of_content(head) : NULL;
    f->awaits_writer = format && format->features & IS_FINAL_ONCE_CLOSED;
    return f->awaits_writer ||
           (format && format->changes_in_place && format->changes_in_place(head));
}

static struct listed_input *only_input(struct follower *f) {
    return f->inputs.list.count ? f->inputs.list.at : f->inputs.streams.at;
}

static void start_input(struct follower *f) {
    struct listed_input *listed = only_input(f);
    input_deinit(&listed->input);
    input_init_live(&listed->input, listed->path, &f->transport->feed);
}

struct follower *follower_open(const char *path, const char *metadata, struct transport *transport,
                               const struct follower_setup *setup, struct error *err) {
    struct follower *f = NEW(struct follower);
    *f = (struct follower){transport, .inputs.format = setup->format, .setup = setup};
    struct stat status;
    bool is_folder = !transport && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    inputs_add_one(&f->inputs, path, metadata);
    if (!transport && !is_folder && (metadata || !look_for_rewriting(f, path)))
        f->transport = transport_open(path, setup->request.following, err);
    if (err->failed) {
        follower_close(f);
        return NULL;
    }
    if (f->transport)
        start_input(f);
    return f;
}

static bool is_still_written(struct follower *f) {
    if (!f->awaits_writer || f->setup->request.following->is_stopping)
        return false;
    SCOPED(close_descriptor) int fd = open(only_input(f)->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && !file_is_at_rest(fd);
}

static bool can_tell_format(struct follower *f) {
    struct listed_input *listed = only_input(f);
    struct input *in = &listed->input;
    if (!f->transport || listed->metadata)
        return true;
    if (!input_is_ready(in, COMPRESSION_MAGIC_SIZE))
        return false;
    input_open(in, listed->path, &(struct error){0}); // to see through compression
    bool is_given = f->inputs.format && !(f->inputs.format->features & HAS_MAGIC);
    return input_is_ready(in, is_given ? 1 : PROBE_SIZE) || format_of_first_bytes(input_window(in));
}

// The rules give the scopes of CTF to all the traces of a host.
static void cut_async_spans(const struct follower *f, struct batch *out) {
    const struct catalog *catalog = f->setup->request.catalog;
    vec_each (track, &catalog->tracks) {
        const struct source *source = &catalog->sources.at[track->source];
        if (track->source != f->source || track->kind != TRACK_KEYS ||
            (source->is_raw && !source->registry))
            continue;
        batch_cut_async_spans(out, track - catalog->tracks.at, 0, f->last_ts);
        vec_last(&out->events)->subtype = CUT_ENDS_TRACE;
        return;
    }
}

// What the trace has left open will never end. Async spans go first, as their tracks may be
// threads'.
static void cut_spans(const struct follower *f, struct batch *out) {
    const struct catalog *catalog = f->setup->request.catalog;
    cut_async_spans(f, out);
    for (uint32_t id = 1; id < catalog->tracks.count; id++)
        if (catalog->tracks.at[id].source == f->source && catalog->tracks.at[id].thread &&
            catalog->tracks.at[id].kind == TRACK_SPANS)
            batch_cut_spans(out, id, f->last_ts)->subtype = CUT_ENDS_TRACE;
}

static void take_next_input(struct follower *f) {
    f->skips_input = false;
    f->has_ended = !f->transport || !transport_renew(f->transport);
    if (!f->has_ended)
        start_input(f);
}

// A link that has brought a trace may bring another, even if this connection has none.
static void end_reader(struct follower *f, struct batch *out) {
    reader_close(&f->reader);
    if (!f->setup->request.following->is_stopping)
        cut_spans(f, out);
    f->skips_input = f->has_had_trace && f->transport && transport_is_link(f->transport);
    if (!f->skips_input)
        take_next_input(f);
}

static void skip_input(struct follower *f, struct batch *out) {
    struct input_feed *feed = &f->transport->feed;
    SCOPED(buffer_deinit) struct buffer skipped = {0};
    out->goes_on = true;
    if (!feed->is_ready(feed))
        batch_catch_up(out);
    else if (!feed->add(feed, &skipped))
        take_next_input(f);
}

static bool has_had_nothing(struct follower *f) {
    return f->transport && !only_input(f)->metadata && !input_window(&only_input(f)->input).size;
}

static void open_reader(struct follower *f) {
    struct read_request request = f->setup->request;
    request.unwinder = unwinder_open(f->setup->modules);
    f->reader = inputs_open(&f->inputs, request);
    f->source = catalog_next_source(request.catalog);
    f->last_ts = INT64_MIN;
}

// A program may have begun to record into the file since it was found. A plain file that is only
// gone from its path is still read.
static bool has_other_run(struct follower *f) {
    const char *path = only_input(f)->path;
    if (!f->run || (f->run == ONLY_RUN && f->transport && !transport_is_at_path(f->transport)))
        return false;
    return run_at(path) != f->run;
}

static bool give_up(struct follower *f, struct batch *out, struct error *err) {
    *err = (struct error){0};
    batch_withhold(out);
    return f->is_misled = f->has_ended = true;
}

bool follower_read(struct follower *f, struct batch *out, struct error *err) {
    batch_clear(out);
    if (f->skips_input) {
        skip_input(f, out);
        return true;
    }
    if (!f->reader && (is_still_written(f) || !can_tell_format(f))) {
        batch_catch_up(out);
        return true;
    }
    if (!f->reader && f->setup->request.following->is_stopping && has_had_nothing(f)) {
        f->has_ended = out->goes_on = true;
        return true;
    }
    bool is_first = !f->reader;
    if (is_first && has_other_run(f))
        return give_up(f, out, err);
    if (is_first)
        open_reader(f);
    bool ok = reader_next(f->reader, out, err);
    if (is_first && has_other_run(f))
        return give_up(f, out, err);
    if (!ok)
        batch_clear(out);
    if (!ok && only_input(f)->was_in_folder &&
        !catalog_has_source(f->setup->request.catalog,
                            f->source)) { // the diagnostics have the cause
        *err = (struct error){0};
        ok = true;
    }
    f->has_had_trace |= out->events.count > 0;
    vec_each (event, &out->events)
        f->last_ts = MAX(f->last_ts, event->ts);
    if (batch_is_end(out))
        end_reader(f, out);
    out->goes_on = true;
    return ok;
}

bool follower_close(struct follower *f) {
    reader_close(&f->reader);
    inputs_deinit(&f->inputs);
    bool is_kept = transport_close(&f->transport);
    free(f);
    return is_kept;
}
