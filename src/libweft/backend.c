// The session that hands events to a program's own back end.
#include <errno.h>

#include "libweft/session.h"
#include "libweft/writer.h"

struct backend_session {
    struct session base;
    struct weft_backend backend;
};

static const struct weft_backend *backend_of(struct session *session) {
    return &((struct backend_session *)session)->backend;
}

static void backend_put(struct session *session, struct writer *writer, struct event *event) {
    static const struct site nowhere = {.category = "", .file = ""};
    const struct site *site = event->site ? event->site : &nowhere;
    bool ends = event->kind == WEFT_TRACE_END || event->kind == WEFT_TRACE_ASYNC_END;
    event->time = event->given_time ?: clock_read(&writer->clock);
    const struct weft_trace_event shown = {
        .size = sizeof shown,
        .kind = event->kind,
        .level = event->level,
        .time = event->time,
        .duration = ends && event->time > event->began ? event->time - event->began : 0,
        .result = event->result,
        .flow_id = event->flow_id,
        .ids = event->ids,
        .category = site->category,
        .name = event->text ? event->text : site->name,
        .file = site->file,
        .line = site->line,
        .arg_count = event->arg_count,
        .args = event->args,
    };
    int saved_errno = errno;
    writer->in_callback = true;
    backend_of(session)->event(backend_of(session)->context, &shown);
    writer->in_callback = false;
    errno = saved_errno;
}

static void backend_close(struct session *session, bool in_use) {
    if (in_use)
        return;
    weft_async_deinit(&session->async);
    weft_unmap(session, sizeof(struct backend_session));
}

static struct session *backend_fork(struct session *session, bool in_use) {
    struct session *child = NULL;
    weft_backend_session_open(backend_of(session), &child);
    backend_close(session, in_use);
    return child;
}

int weft_backend_session_open(const struct weft_backend *backend, struct session **out) {
    static const struct session_ops ops = {
        .put = backend_put, .fork = backend_fork, .close = backend_close};
    struct backend_session *session = weft_map(sizeof *session);
    if (!session)
        return ENOMEM;
    session->base.ops = &ops;
    session->backend = *backend;
    *out = &session->base;
    return 0;
}
