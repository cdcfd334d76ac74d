// session.h: where events go between a start and a stop.
//
// The bookkeeping of spans knows a session only by this interface. One kind writes a file, one
// writes to the kernel, and one calls a program's back end. Each starts with a `struct session`.
#pragma once

#include "libweft/async.h"
#include "libweft/text.h"

struct writer;
struct session;

enum { EVENT_MAX_ARGS = 10, LONGEST_KEY = 63 };

struct event {
    enum weft_trace_kind kind;
    const struct site *site; // null for the name of a thread or a process
    const char *text;        // a name that the site lacks, or a log's message
    size_t text_most;        // bytes of such a name, until it has been copied
    struct weft_hierarchy ids;
    uint64_t strand;     // as in struct span_start
    uint64_t given_time; // by the program, or 0
    uint64_t time;       // set by the session; of two spans with one id, the newer has the higher
    uint64_t began;      // of the span that ends
    int64_t result;
    uint64_t flow_id;
    enum weft_log_level level;
    const struct weft_arg *args;
    unsigned arg_count;
    unsigned cuts; // texts and arguments that did not fit
};

// Sets every member in turn, since for an initializer GCC on x86 clears the struct with `rep stos`,
// which takes as long as reading the clock.
static inline void event_init(struct event *event, enum weft_trace_kind kind,
                              const struct site *site, const char *text) {
    event->kind = kind;
    event->site = site;
    event->text = text;
    event->ids = (struct weft_hierarchy){0};
    event->strand = event->given_time = event->time = event->began = event->flow_id = 0;
    event->result = 0;
    event->level = 0;
    event->args = NULL;
    event->arg_count = event->cuts = 0;
}

// The end of a span, which has `name` if its site has none.
static inline void event_init_end(struct event *event, enum weft_trace_kind kind,
                                  const struct span_start *span, const char *name, int64_t result) {
    event_init(event, kind, span->site, span->site->name ? NULL : name);
    event->ids = span->ids;
    event->began = span->began;
    event->strand = span->strand;
    event->result = result;
}

// A run-time name is copied first, which gives it the same length wherever it shows.
static inline void event_copy_name(struct event *event, char room[NAME_SIZE]) {
    if (!event->text)
        return;
    event->cuts += !text_copy_most(room, NAME_SIZE, event->text, event->text_most);
    event->text = room;
}

// To a reader that nests a thread's spans, those of a strand are async ones.
static inline enum weft_trace_kind recorded_kind(const struct event *event) {
    if (!event->strand)
        return event->kind;
    return event->kind == WEFT_TRACE_BEGIN ? WEFT_TRACE_ASYNC_BEGIN : WEFT_TRACE_ASYNC_END;
}

struct session_ops {
    bool nests_by_thread; // its reader does

    // Takes the event's time from the writer's clock, and records it. The writer's stack of spans
    // is as it was before the event.
    void (*put)(struct session *session, struct writer *writer, struct event *event);

    // Optional. The writer's thread is exiting, and another thread may get the writer later.
    void (*leave)(struct session *session, struct writer *writer);

    // Optional. A signal handler jumped out of the middle of this writer's last event.
    void (*recover)(struct session *session, struct writer *writer);

    // In a forked child: lets go of the parent's session, and gives the child's or null. Here and
    // below, `in_use` says that a writer is inside an event, so that no memory may be freed.
    struct session *(*fork)(struct session *session, bool in_use);

    void (*close)(struct session *session, bool in_use);
};

struct session {
    const struct session_ops *ops;
    uint64_t epoch; // differs for each session of a process, and is never 0
    struct async_table async;
};

// These return 0 or an errno value. A file is not replaced unless `may_replace` is set.
int weft_file_session_open(const char *path, uint64_t ring_size, bool may_replace,
                           struct session **out);
int weft_user_events_session_open(const char *provider, struct session **out);
int weft_backend_session_open(const struct weft_backend *backend, struct session **out);

// Events that were lost before they reached a session, which a session may take and report.
SHARED _Atomic uint64_t weft_lost_events;

// Likewise, events and results that were given to no span, since theirs was in doubt.
SHARED _Atomic uint64_t weft_unplaced_events;
