#include "formats/ctf/follow.h"

#include <inttypes.h>

#include "base/clock.h"
#include "formats/ctf/folder.h"
#include "formats/ctf/growing_metadata.h"
#include "formats/ctf/merge.h"
#include "model/sweep.h"

// A tracer writes its streams one after the other, and rules need their events in order.
#define GATHER_NS (30 * NS_PER_MS)
#define QUIET_NS (250 * NS_PER_MS)
#define OVERDUE_NS NS_PER_SECOND      // for a stamp, and for saying what a stream waits for
#define LINGER_NS (5 * NS_PER_SECOND) // LTTng finishes the files of a folder that it has moved
enum { TELLING_NOISE = 1024 };        // bytes

struct followed_stream {
    struct ctf_stream stream;
    struct ctf_waiting waiting;
    struct ctf_file file;
    struct transport *transport; // NULL between files
    stream_files files;          // of a folder: the one in hand, and those that come after it
    uint64_t reach;              // of its input, when it was last tended
    int64_t started, grew;       // when its input got its first bytes, and its last
    int64_t stuck_since;         // or 0
    bool has_said_why;
};

struct ctf_follower {
    struct reader reader;
    struct read_request request;
    struct growing_metadata metadata;
    struct stream_folder folder; // has no path for a lone stream
    VEC(struct followed_stream *) streams;
    struct ctf_merge *merge;
    int64_t now, next_look, grew, gathering_since, unclaimed_since;
    bool is_flowing, has_said_unclaimed;
};

// Streams.

static void start_file(struct ctf_follower *f, struct followed_stream *followed,
                       struct ctf_file file) {
    struct buffer head = followed->waiting.head;
    followed->file = file;
    followed->file.program = f->metadata.program;
    followed->transport = transport_of(file.input);
    followed->waiting = (struct ctf_waiting){followed->transport, .head = head, .quiet_at = NOWHERE,
                                             .unknown_at = NOWHERE, .unknowable_at = NOWHERE};
    followed->stream.file = &followed->file;
    followed->stream.files_end = &followed->file + 1;
    followed->stream.waiting = &followed->waiting;
    if (followed->stream.step == STEP_ENDED)
        followed->stream.step = STEP_ENTER_FILE;
    followed->reach = 0;
    followed->stuck_since = followed->has_said_why = 0;
}

static struct followed_stream *add_stream(struct ctf_follower *f, struct ctf_file file) {
    struct followed_stream *followed = *vec_add(&f->streams) = NEW(struct followed_stream);
    file.program = f->metadata.program;
    followed->stream = ctf_stream_of(&file, f->request.wrap);
    start_file(f, followed, file);
    ctf_merge_add(f->merge, &followed->stream);
    return followed;
}

static void take_next_connection(struct ctf_follower *f, struct followed_stream *followed) {
    input_deinit(followed->file.input);
    input_init_live(followed->file.input, followed->file.path, &followed->transport->feed);
    start_file(f, followed, followed->file);
}

static void take_next_file(struct ctf_follower *f, struct followed_stream *followed) {
    stream_files *files = &followed->files;
    followed->transport = NULL;
    if (!files->count)
        return;
    stream_folder_close(&f->folder, *files->at);
    memmove(files->at, files->at + 1, --files->count * sizeof *files->at);
    if (files->count)
        start_file(f, followed, (*files->at)->identity);
}

// A ring's dump is done before its input ends.
static bool reach_end(struct input *in) {
    for (; input_is_ready(in, 1); input_consume(in, input_window(in).size))
        if (!input_fill(in, 1))
            return true;
    return false;
}

// Gives whether the stream has another file now.
static bool go_on(struct ctf_follower *f, struct followed_stream *followed) {
    if (followed->stream.step != STEP_ENDED || !followed->transport ||
        !reach_end(followed->file.input))
        return false;
    if (transport_renew(followed->transport))
        take_next_connection(f, followed);
    else
        take_next_file(f, followed);
    return followed->transport;
}

static void say_why_stuck(struct ctf_follower *f, const struct followed_stream *followed) {
    const char *name = followed->file.input->name;
    if (followed->waiting.unknown_at != NOWHERE)
        following_say(f->request.following, "%s: %s; waiting for more metadata", name,
                      followed->waiting.unknown.text);
    else
        following_say(
            f->request.following, "%s: nothing that comes fits the metadata%s; still looking", name,
            followed->transport->kind == BY_SERIAL_PORT ? ", as with a wrong --baud" : "");
}

static bool is_stuck(const struct followed_stream *followed) {
    const struct ctf_stream *s = &followed->stream;
    uint64_t damage =
        s->step == STEP_BAD_PACKET ? s->bad_offset : s->packet.offset + s->event_start / 8;
    return followed->waiting.unknown_at != NOWHERE ||
           ((s->step == STEP_BAD_PACKET || s->step == STEP_BAD_EVENT) &&
            followed->waiting.searched > damage + TELLING_NOISE);
}

static void keep_time(struct ctf_follower *f, struct followed_stream *followed) {
    struct ctf_waiting *waiting = &followed->waiting;
    uint64_t reach = input_reach(followed->file.input);
    if (reach != followed->reach)
        f->grew = followed->grew = f->now;
    if (!followed->reach)
        followed->started = f->now;
    followed->reach = reach;
    if (f->now - followed->grew > QUIET_NS)
        waiting->quiet_at = reach;
    waiting->is_stamp_overdue = f->now - followed->started > OVERDUE_NS;
    if (!is_stuck(followed))
        followed->stuck_since = followed->has_said_why = 0;
    else if (!followed->stuck_since)
        followed->stuck_since = f->now;
    if (followed->stuck_since && f->now - followed->stuck_since > OVERDUE_NS &&
        !followed->has_said_why) {
        followed->has_said_why = true;
        say_why_stuck(f, followed);
    }
}

// Metadata.

// LTTng may write events before what describes them. Others are taken at their word.
static bool expects_metadata(const struct ctf_follower *f) {
    return f->folder.path && !f->folder.is_gone && !f->request.following->is_stopping &&
           (f->metadata.problem.failed || ctf_is_lttng(f->metadata.program));
}

static bool look_at_metadata(struct ctf_follower *f) {
    if (!growing_metadata_look(&f->metadata))
        return false;
    vec_each (followed, &f->streams) {
        (*followed)->file.program = f->metadata.program;
        (*followed)->waiting.unknown_at = NOWHERE;
        if ((*followed)->transport)
            ctf_stream_change_program(&(*followed)->stream, f->metadata.program);
    }
    return true;
}

// Gives whether the stream can go on now.
static bool answer(struct ctf_follower *f, struct followed_stream *followed) {
    struct ctf_waiting *waiting = &followed->waiting;
    bool is_searching = followed->stream.step == STEP_BAD_PACKET;
    if ((waiting->unknown_at != NOWHERE || is_searching) && look_at_metadata(f))
        return true;
    if (waiting->unknown_at == NOWHERE || expects_metadata(f))
        return false;
    waiting->unknowable_at = waiting->unknown_at;
    waiting->unknown_at = NOWHERE;
    return true;
}

// The folder.

static bool is_same_stream(const struct ctf_file *a, const struct ctf_file *b) {
    return a->has_identity && b->has_identity && a->class_id == b->class_id &&
           a->stream_id == b->stream_id;
}

// A tracer has finished a stream's file when it starts the next.
static void add_file(struct ctf_follower *f, struct stream_file *file) {
    vec_each (each, &f->streams) {
        struct followed_stream *followed = *each;
        if (!is_same_stream(&followed->file, &file->identity))
            continue;
        if (followed->files.count)
            (*vec_last(&followed->files))->transport->ends_at_its_size = true;
        else
            start_file(f, followed, file->identity);
        *vec_add(&followed->files) = file;
        return;
    }
    struct followed_stream *added = add_stream(f, file->identity);
    *vec_add(&added->files) = file;
}

static void tell_of_unclaimed(struct ctf_follower *f) {
    const struct stream_file *file = stream_folder_unclaimed(&f->folder);
    f->unclaimed_since = file ? f->unclaimed_since ?: f->now : 0;
    if (!file || f->has_said_unclaimed || f->now - f->unclaimed_since < OVERDUE_NS ||
        !expects_metadata(f))
        return;
    f->has_said_unclaimed = true;
    if (f->metadata.problem.failed)
        following_say(f->request.following, "%s; waiting for more metadata",
                      f->metadata.problem.message);
    else
        following_say(f->request.following, "%s: waiting for more metadata", file->path);
}

static void look_at_folder(struct ctf_follower *f) {
    stream_folder_look(&f->folder);
    f->request.catalog->live.has_parallel_streams |= f->folder.open.count > 1;
    look_at_metadata(f);
    if (f->folder.is_gone && f->now - f->grew > LINGER_NS)
        vec_each (file, &f->folder.open)
            (*file)->transport->ends_at_its_size = true;
    stream_files claimed = {0};
    if (f->metadata.program)
        stream_folder_claim(&f->folder, f->metadata.program, expects_metadata(f), &claimed);
    vec_each (file, &claimed)
        add_file(f, *file);
    vec_deinit(&claimed);
    tell_of_unclaimed(f);
    f->next_look = f->now + FOLLOW_TICK_MS * NS_PER_MS;
}

// Reading.

// Gives whether a stream that was starved or had ended can go on now.
static bool tend_streams(struct ctf_follower *f) {
    bool has_news = false;
    vec_each (followed, &f->streams) {
        has_news |= go_on(f, *followed);
        if (!(*followed)->transport)
            continue;
        has_news |= answer(f, *followed);
        keep_time(f, *followed);
    }
    return has_news;
}

static bool is_gathering(struct ctf_follower *f, bool has_events) {
    if (!has_events || !f->folder.path || f->is_flowing || f->request.following->is_stopping)
        return false;
    f->gathering_since = f->gathering_since ?: f->now;
    return f->now - f->gathering_since < GATHER_NS;
}

static bool has_ended(const struct ctf_follower *f, bool is_stopping) {
    vec_each (followed, &f->streams)
        if ((*followed)->transport)
            return false;
    return !f->folder.path || is_stopping ||
           (f->folder.is_gone && (!f->folder.open.count || !f->metadata.program));
}

static bool follow_read(struct reader *reader, struct batch *out, struct error *err) {
    struct ctf_follower *f = (struct ctf_follower *)reader;
    bool is_stopping = f->request.following->is_stopping;
    f->now = steady_time();
    if (f->folder.path && (!f->is_flowing || f->now >= f->next_look || is_stopping))
        look_at_folder(f);
    if (is_gathering(f, ctf_merge_wake(f->merge))) {
        batch_catch_up(out);
        return true;
    }
    ctf_merge_next(f->merge, out);
    out->goes_on = f->is_flowing = tend_streams(f) || out->events.count;
    f->gathering_since = 0;
    if (out->goes_on)
        return true;
    if (!has_ended(f, is_stopping))
        batch_catch_up(out);
    else if (!f->metadata.program && stream_folder_unclaimed(&f->folder))
        return fail_as(err, &f->metadata.problem);
    return true;
}

// The events that have been decoded ahead have only raw classes, and their streams' tracks.
static void mark(void *follower, struct marks *marks) {
    const struct ctf_follower *f = follower;
    growing_metadata_mark(&f->metadata, marks);
    vec_each (followed, &f->streams)
        mark_track(marks, (*followed)->stream.track);
}

static void follow_close(struct reader *reader) {
    struct ctf_follower *f = (struct ctf_follower *)reader;
    catalog_remove_keeper(f->request.catalog, f);
    ctf_merge_close(f->merge);
    vec_each (followed, &f->streams) {
        ctf_stream_deinit(&(*followed)->stream);
        buffer_deinit(&(*followed)->waiting.head);
        vec_deinit(&(*followed)->files);
        free(*followed);
    }
    vec_deinit(&f->streams);
    stream_folder_deinit(&f->folder);
    growing_metadata_deinit(&f->metadata);
    free(f);
}

struct reader *ctf_follow_open(const struct read_request *request, struct error *err) {
    const struct bundle_part *part = request->bundle->at;
    struct catalog *catalog = request->catalog;
    struct ctf_follower *f = NEW(struct ctf_follower);
    *f = (struct ctf_follower){
        {follow_read, follow_close},
        *request,
        {catalog, part->metadata, ctf_add_source(catalog, part), !input_is_live(part->input)},
        .merge = ctf_merge_open_live(&catalog->diagnostics),
        .grew = steady_time()};
    catalog_add_keeper(catalog, (struct keeper){f, mark});
    if (!input_is_live(part->input))
        f->folder = (struct stream_folder){part->path, part->metadata, request->following,
                                           &catalog->diagnostics};
    else if (growing_metadata_look(&f->metadata))
        add_stream(f, (struct ctf_file){part->input, part->path});
    else
        fail_as(err, &f->metadata.problem);
    if (!err->failed)
        return &f->reader;
    follow_close(&f->reader);
    return NULL;
}
