// The session that records into a file.
#include <errno.h>

#include "libweft/recording.h"
#include "libweft/writer.h"

struct file_session {
    struct session base;
    struct recording recording;
};

static struct recording *recording_of(struct session *session) {
    return &((struct file_session *)session)->recording;
}

// Losses wait until there is a file to count them in.
static void count_losses(struct recording *recording, struct writer *writer, uint64_t dropped,
                         uint64_t truncated) {
    if (atomic_load_explicit(&weft_lost_events, memory_order_relaxed) != 0)
        dropped += atomic_exchange(&weft_lost_events, 0);
    if ((dropped != 0 || truncated != 0 ||
         atomic_load_explicit(&weft_unplaced_events, memory_order_relaxed) != 0) &&
        !weft_recording_count(recording, writer->segment.lease.volume, dropped, truncated))
        weft_lost_events += dropped;
}

static void file_put(struct session *session, struct writer *writer, struct event *event) {
    struct recording *recording = recording_of(session);
    if (event->kind == WEFT_TRACE_THREAD_NAME) {
        weft_segment_update_name(recording, writer);
    } else if (event->kind == WEFT_TRACE_PROCESS_NAME) {
        weft_recording_update_name(recording);
    } else {
        bool recorded = weft_segment_put(recording, writer, event);
        count_losses(recording, writer, !recorded, event->cuts);
    }
    if (atomic_load_explicit(&recording->has_idle_writers, memory_order_relaxed))
        weft_segments_restate_idle(recording, session);
}

static void file_leave(struct session *session, struct writer *writer) {
    weft_segment_leave(recording_of(session), writer);
    weft_segments_restate_idle(recording_of(session), session);
}

static void file_recover(struct session *session, struct writer *writer) {
    (void)session;
    weft_segment_break(&writer->segment);
}

static void file_release(struct session *session, bool in_use) {
    weft_recording_deinit(recording_of(session), in_use);
    if (in_use)
        return;
    weft_async_deinit(&session->async);
    weft_unmap(session, sizeof(struct file_session));
}

static void file_close(struct session *session, bool in_use) {
    struct recording *recording = recording_of(session);
    weft_recording_check(recording);
    weft_segments_restate_idle(recording, session);
    weft_recording_finish(recording);
    file_release(session, in_use);
}

static struct session *file_fork(struct session *session, bool in_use);

static int file_create(const char *pattern, uint64_t ring_size, struct session **out) {
    static const struct session_ops ops = {
        .nests_by_thread = true,
        .put = file_put,
        .leave = file_leave,
        .recover = file_recover,
        .fork = file_fork,
        .close = file_close,
    };
    struct file_session *session = weft_map(sizeof *session);
    if (!session)
        return ENOMEM;
    session->base.ops = &ops;
    int error = weft_recording_init(&session->recording, pattern, ring_size);
    if (error)
        weft_unmap(session, sizeof *session);
    else
        *out = &session->base;
    return error;
}

// The child's file is made at its first event, so a child that only calls exec leaves none.
static struct session *file_fork(struct session *session, bool in_use) {
    struct session *child = NULL;
    struct recording *parent = recording_of(session);
    if (file_create(parent->pattern, parent->plan.ring_size, &child) == 0)
        weft_recording_inherit(recording_of(child), parent);
    file_release(session, in_use);
    return child;
}

int weft_file_session_open(const char *path, uint64_t ring_size, bool may_replace,
                           struct session **out) {
    int error = file_create(path, ring_size, out);
    if (error)
        return error;
    struct recording *recording = recording_of(*out);
    error = weft_recording_open(recording, may_replace);
    weft_recording_join_series(recording);
    if (!error || weft_recording_do_without_file(recording, error))
        return 0;
    file_release(*out, false);
    return error;
}
