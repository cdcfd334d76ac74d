#include "analysis/timings.h"

#include "analysis/state_clock.h"

enum { CHUNK_VALUES = 256 }; // outcomes go to the spool this many at a time
enum { NOT_KEPT = UINT32_MAX };

static NOINLINE uint32_t judge_class(const struct timings *t, const struct event_class *class) {
    return selection_takes_name(t->selection, t->catalog, class->name, class->category)
               ? class->name + 1
               : NOT_KEPT;
}

// NULL if the class is not kept.
static struct timing *timing_of(struct timings *t, uint32_t class, uint32_t group) {
    uint32_t *name = vec_slot(&t->name_of_class, class);
    if (unlikely(!*name))
        *name = judge_class(t, &t->catalog->classes.at[class]);
    if (*name == NOT_KEPT)
        return NULL;
    uint32_t key = group == GROUP_BY_NAME ? *name - 1 : group;
    uint32_t *place = vec_slot(&t->place_of_key, key);
    if (unlikely(!*place)) {
        *vec_add(&t->all) = (struct timing){.key = key};
        *place = t->all.count;
    }
    return &t->all.at[*place - 1];
}

static void add_outcome(struct timings *t, struct timing *timing, outcome span, int64_t self) {
    struct span_sums *sums = &timing->sums;
    int64_t dur = outcome_duration(span);
    sums->finished++;
    sums->total = add_clamped(sums->total, dur);
    sums->self = add_clamped(sums->self, self);
    sums->max = MAX(sums->max, dur);
    *vec_add(&timing->recent) = span;
    if (timing->recent.count < CHUNK_VALUES)
        return;
    *vec_add(&timing->chunks) =
        spool_append(&t->spool, timing->recent.at, CHUNK_VALUES * sizeof span);
    timing->recent.count = 0;
}

static NOINLINE void add_states(const struct timings *t, struct timing *timing,
                                const struct event *end, int64_t dur) {
    struct state_times times =
        state_clock_between(t->states, t->catalog->tracks.at[end->track].thread,
                            subtract_clamped(end->ts, dur), end->ts);
    state_times_add_all(&timing->states, times);
}

// A span's note is its group, and whether its begin says that it failed.
static void add_end(struct timings *t, span_timer *track, const struct event *end) {
    bool is_finished = !(end->flags & EVENT_UNFINISHED);
    span_timer_await(track, event_awaited(end));
    struct span_times span = span_timer_end(track, end->ts, is_finished);
    struct timing *timing = timing_of(t, end->class, span.note >> 32);
    if (!timing)
        return;
    bool failed = (uint32_t)span.note || event_result(end);
    timing->sums.failures += failed;
    if (unlikely(t->states) && is_finished)
        add_states(t, timing, end, span.dur);
    if (is_finished)
        add_outcome(t, timing, failed ? ~span.dur : span.dur, span.self);
    else
        timing->sums.unfinished += !event_moves_span(end);
}

void timings_add(struct timings *t, const struct event *event, uint32_t group) {
    bool is_empty_span = event->kind == EVENT_INSTANT && event->flags & EVENT_WAS_COMPLETE;
    span_timer *track = vec_slot(&t->tracks, event->track);
    if (event->kind == EVENT_BEGIN || is_empty_span)
        span_timer_begin(track, event->ts, pack_pair(group, event_result(event) != 0));
    if (event->kind == EVENT_END || is_empty_span)
        add_end(t, track, event);
}

void timings_pass(struct timings *t, const struct event *end) {
    span_timer_end(&t->tracks.at[end->track], end->ts, true);
}

void timings_read(struct timings *t, const struct timing *timing, outcome *into) {
    vec_each (offset, &timing->chunks) {
        spool_read(&t->spool, into, CHUNK_VALUES * sizeof *into, *offset);
        into += CHUNK_VALUES;
    }
    if (timing->recent.count)
        memcpy(into, timing->recent.at, timing->recent.count * sizeof *into);
}

void timings_deinit(struct timings *t) {
    vec_each (timing, &t->all) {
        vec_deinit(&timing->recent);
        vec_deinit(&timing->chunks);
    }
    vec_each (track, &t->tracks)
        vec_deinit(track);
    vec_deinit(&t->all);
    vec_deinit(&t->tracks);
    vec_deinit(&t->name_of_class);
    vec_deinit(&t->place_of_key);
    spool_deinit(&t->spool);
}
