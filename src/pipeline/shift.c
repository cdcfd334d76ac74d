#include "pipeline/shift.h"

#include <inttypes.h>

#include "pipeline/tape.h"

static const struct diagnostic TIMES_SHIFTED = {
    "times_shifted", SEVERITY_DATA_LOSS,
    "the origin of a trace that starts before 0, all of whose times are moved later"};

enum { NS_PER_US = 1000 };

// Only damage gives an earlier time, and to make room for it would push the sound ones off the end.
static const int64_t EARLIEST_CREDIBLE = INT64_MIN / 2;

static int64_t earliest_of(const struct batch *batch, int64_t earliest) {
    vec_each (event, &batch->events)
        if (unlikely(event->ts < earliest) && event->ts >= EARLIEST_CREDIBLE &&
            !(event->flags & EVENT_TIMELESS))
            earliest = event->ts;
    return earliest;
}

// Watching.

struct watcher {
    struct reader reader;
    struct reader *from;
    bool *has_negative_times;
    bool is_past_zero; // by the last batch's watermark
};

static bool watcher_read(struct reader *reader, struct batch *out, struct error *err) {
    struct watcher *w = (struct watcher *)reader;
    if (!reader_next(w->from, out, err))
        return false;
    bool has_watermark = out->promises & PROMISE_WATERMARK;
    if (!(w->is_past_zero && has_watermark) && earliest_of(out, 0) < 0)
        *w->has_negative_times = true;
    w->is_past_zero = has_watermark && out->watermark >= 0;
    return true;
}

static void watcher_close(struct reader *reader) {
    reader_close(&((struct watcher *)reader)->from);
    free(reader);
}

struct reader *shift_watch_open(struct reader *from, bool *has_negative_times) {
    struct watcher *w = NEW(struct watcher);
    *w = (struct watcher){{watcher_read, watcher_close}, from, has_negative_times};
    return &w->reader;
}

// Moving.

struct shifter {
    struct reader reader;
    struct reader *from, *taped;
    struct catalog *catalog;
    const bool *has_negative_times;
    bool is_decided, is_holding;
    struct tape tape;
    int64_t earliest, shift;
};

static bool may_start_before_zero(const struct shifter *s) {
    bool may = *s->has_negative_times;
    vec_each (source, &s->catalog->sources)
        may |= source->relation.offset < 0 || source->relation.drift != 0;
    return may;
}

// By whole microseconds, so that times which were that stay so.
static void choose_shift(struct shifter *s) {
    if (s->earliest == 0)
        return;
    s->shift = subtract_clamped(NS_PER_US - 1, s->earliest) / NS_PER_US * NS_PER_US;
    vec_each (source, &s->catalog->sources)
        if (source->wall_time)
            source->moment = add_clamped(source->moment, s->shift);
    vec_each (lost, &s->catalog->diagnostics.lost_ranges) {
        lost->start = add_clamped(lost->start, s->shift);
        lost->end = add_clamped(lost->end, s->shift);
    }
    diagnostics_report(&s->catalog->diagnostics, &TIMES_SHIFTED,
                       "the format has no times before 0, so all are written %" PRId64 " ns later",
                       s->shift);
}

static bool play(struct shifter *s, struct batch *out, struct error *err) {
    if (!reader_next(s->taped, out, err))
        return false;
    vec_each (event, &out->events)
        event->ts = add_clamped(event->ts, s->shift);
    return true;
}

static bool shifter_read(struct reader *reader, struct batch *out, struct error *err) {
    struct shifter *s = (struct shifter *)reader;
    if (s->taped)
        return play(s, out, err);
    if (!reader_next(s->from, out, err))
        return false;
    if (!s->is_decided && out->events.count) {
        s->is_decided = true;
        s->is_holding = may_start_before_zero(s);
    }
    if (!s->is_holding)
        return true;
    s->earliest = earliest_of(out, s->earliest);
    tape_add(&s->tape, out);
    if (batch_is_end(out)) {
        choose_shift(s);
        s->taped = tape_play(&s->tape);
    }
    batch_withhold(out);
    return true;
}

static void shifter_close(struct reader *reader) {
    struct shifter *s = (struct shifter *)reader;
    reader_close(&s->from);
    reader_close(&s->taped);
    tape_deinit(&s->tape);
    free(s);
}

struct reader *shift_open(struct reader *from, struct catalog *catalog,
                          const bool *has_negative_times) {
    struct shifter *s = NEW(struct shifter);
    *s = (struct shifter){{shifter_read, shifter_close}, from, NULL, catalog, has_negative_times};
    return &s->reader;
}
