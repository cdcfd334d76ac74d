// gaps.h: how a stream of events says that it has lost some, so that nobody is charged with the
// time between.
//
// A switch ends the stay of the last thread that came onto its CPU only if that is its `outgoing`
// one. Otherwise switches are missing, and when the stay ended is unknown. Every format that has
// switches can say that, and Perfetto's trace processor reads it in the same way.
#pragma once

#include "model/batch.h"
#include "model/catalog.h"

// By number, since a reader may learn in between that the number is now another thread's.
static inline bool switch_ends_stay(const struct catalog *catalog, const struct event *change,
                                    uint32_t running) {
    return change->outgoing &&
           catalog->threads.at[change->outgoing].tid == catalog->threads.at[running].tid;
}

// Leaves the stay on the CPU unfinished, and puts no thread there. From the CPU's last event to its
// next, any thread may have run there, so this also ends what is known of those that wait.
static inline void batch_cut_stay(struct batch *batch, uint32_t track, int32_t cpu, int64_t ts) {
    struct event *change = batch_start(batch, EVENT_SWITCH, ts);
    change->cpu = cpu;
    change->track = track;
}

static inline bool switch_is_cut(const struct event *change) {
    return !change->thread && !change->outgoing;
}

// A wakeup of no thread only shows that the CPU's events are there at its time.
static inline struct event *batch_mark_cpu(struct batch *batch, uint32_t track, int32_t cpu,
                                           int64_t ts) {
    struct event *mark = batch_start(batch, EVENT_WAKEUP, ts);
    mark->cpu = cpu;
    mark->track = track;
    return mark;
}

// A switch with this is kept only to end its stay. The other events of its time are not.
enum { SWITCH_IS_PAST_RANGE = EVENT_SPANLESS };

// An end with these leaves all the begins that are open on its track at its time unfinished. The
// nesting stage replaces it with an end for each.
enum { CUTS_SPANS = EVENT_UNFINISHED | EVENT_FOLLOWS_GAP };

static inline bool event_cuts_spans(const struct event *event) {
    return (event->flags & CUTS_SPANS) == CUTS_SPANS;
}

// The subtype of such an end if it is there because a trace that was followed is over. If it is
// keyed, it is for all the scopes of that trace, and takes effect at once.
enum { CUT_ENDS_TRACE = SPAN_MAY_BE_ABSENT + 1 };

static inline struct event *batch_cut_spans(struct batch *batch, uint32_t track, int64_t ts) {
    struct event *end = batch_start(batch, EVENT_END, ts);
    end->flags = CUTS_SPANS;
    end->track = track;
    return end;
}

// The same for the async spans that are open in a scope. With a thread, it is only for those that
// the thread's process has begun, or goes on to end.
static inline void batch_cut_async_spans(struct batch *batch, uint32_t scope, uint32_t thread,
                                         int64_t ts) {
    struct event *end = batch_cut_spans(batch, scope, ts);
    end->flags |= EVENT_KEYED;
    end->thread = thread;
}
