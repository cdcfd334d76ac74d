#include "pipeline/live/catcher.h"

#include "base/clock.h"
#include "pipeline/export.h"
#include "pipeline/filter.h"
#include "pipeline/live/history.h"

// Of packed events: this much from before a bad span, and as much again while its snapshot waits.
#define HISTORY_SIZE (64 * MIB)
#define WAIT_FOR_LATE_NS (100 * NS_PER_MS)

static const struct diagnostic PASSED_OVER = {
    "spans_not_caught", SEVERITY_DATA_LOSS,
    "snapshots of bad spans that came too soon after another"};
static const struct diagnostic LOSSES_NEARBY = {"losses_nearby", SEVERITY_DATA_LOSS,
                                                "losses at about the time of a snapshot",
                                                .takes_events = true};

struct catcher {
    const struct catch_options *options;
    struct catalog *catalog;
    struct history history;
    struct class_test names;
    VEC(struct watched_track { VEC(struct bad_span) open; }) tracks;

    struct snapshot waiting;
    bool is_waiting;
    int64_t due;        // on the steady clock, for a source that goes quiet
    int64_t allowed;    // when the next cause may end
    uint64_t kept_from; // the history's start when the cause was found
    uint64_t written;

    // A loss is counted before the events around it come. It is near those up to `lossy_until`.
    uint64_t losses;
    int64_t lossy_until, loss_settles; // the second is on the steady clock
    bool is_after_loss;
};

static void catcher_deinit(struct catcher *c) {
    catalog_remove_keeper(c->catalog, c);
    history_deinit(&c->history);
    class_test_deinit(&c->names);
    vec_each (track, &c->tracks)
        vec_deinit(&track->open);
    vec_deinit(&c->tracks);
}

// Writing.

static void count_writers_losses(struct diagnostics *all, const struct diagnostics *snapshots) {
    vec_each (tally, &snapshots->tallies)
        if (tally->diagnostic->severity > SEVERITY_INFO && tally->diagnostic != &LOSSES_NEARBY)
            diagnostics_count(all, tally->diagnostic, tally->count);
}

// A file keeps the catalog's counts of losses, and those of past weeks are not a snapshot's.
static bool write_events(struct catcher *c, const struct excerpt *excerpt, struct output *out,
                         struct error *err) {
    struct time_range range = c->waiting.range;
    struct selection selection = {{BOUND_ABSOLUTE, range.start}, {BOUND_ABSOLUTE, range.end}};
    struct time_window window = time_window_of(selection.from, selection.until);
    struct diagnostics all = c->catalog->diagnostics;
    c->catalog->diagnostics = (struct diagnostics){0};
    diagnostics_count(&c->catalog->diagnostics, &LOSSES_NEARBY,
                      c->losses && c->lossy_until >= range.start);
    struct reader *events = filter_open(excerpt_play(excerpt, c->catalog), c->catalog,
                                        &(struct filter_options){&selection, &window});
    bool ok = export_events(events, c->catalog, c->options->format, out, err);
    count_writers_losses(&all, &c->catalog->diagnostics);
    diagnostics_deinit(&c->catalog->diagnostics);
    c->catalog->diagnostics = all;
    return ok;
}

static bool lacks_start(const struct catcher *c, struct history_cut start) {
    return start.events && start.newest >= c->waiting.range.start;
}

static bool write_snapshot(struct catcher *c, struct error *err) {
    const struct catch_options *options = c->options;
    struct snapshot *snapshot = &c->waiting;
    SCOPED(excerpt_deinit) struct excerpt excerpt;
    excerpt_init(&excerpt, &c->history, snapshot->range.start, UINT64_MAX);
    if (lacks_start(c, excerpt.start)) {
        snapshot->range.start = MIN(add_clamped(excerpt.start.newest, 1), snapshot->cause.end);
        snapshot->is_short = true;
    }
    c->is_waiting = false;
    c->history.limit = HISTORY_SIZE;
    c->written++;
    SCOPED(output_deinit) struct output out = {0};
    return options->open(options->context, snapshot, &out, err) &&
           write_events(c, &excerpt, &out, err) && output_finish(&out, err) &&
           options->announce(options->context, snapshot, err);
}

// Judging.

static bool is_selected(struct catcher *c, const struct bad_span *span) {
    return class_test_takes(&c->names, c->catalog, span->class) &&
           selection_takes_thread(c->options->selection, c->catalog,
                                  c->catalog->threads.at[span->thread].process, span->thread);
}

static void take_bad_span(struct catcher *c, const struct bad_span *span) {
    const struct catch_options *options = c->options;
    int64_t from = subtract_clamped(span->start, options->around);
    if (c->is_waiting) {
        c->waiting.others++;
        c->waiting.range.start = MIN(c->waiting.range.start, span->start);
    } else if (span->end < c->allowed) {
        diagnostics_count(&c->catalog->diagnostics, &PASSED_OVER, 1);
    } else {
        c->waiting =
            (struct snapshot){*span, .range = {from, add_clamped(span->end, options->around)}};
        c->is_waiting = true;
        c->history.limit = 2 * HISTORY_SIZE;
        c->kept_from = history_start(&c->history).events;
        c->due = add_clamped(steady_time() + WAIT_FOR_LATE_NS, options->around);
        c->allowed = options->interval ? add_clamped(span->end, options->interval) : INT64_MIN;
    }
}

static struct bad_span span_of(const struct event *start) {
    bool has_id = event_has_own_id(start);
    return (struct bad_span){start->ts,
                             start->ts,
                             event_result(start),
                             start->class,
                             start->thread,
                             has_id,
                             has_id ? event_ids(start)->id : (struct trace_id){0}};
}

static void judge(struct catcher *c, struct bad_span span, int64_t end, int64_t result) {
    span.end = end;
    span.result = result ?: span.result;
    bool is_bad = (c->options->takes_failures && span.result) ||
                  subtract_clamped(span.end, span.start) > c->options->slower_than;
    if (unlikely(is_bad) && is_selected(c, &span))
        take_bad_span(c, &span);
}

// The end of a complete event comes only with the next event of its track, which may take long.
static void watch(struct catcher *c, const struct event *event) {
    struct watched_track *track = &c->tracks.at[event->track];
    if (event->kind == EVENT_INSTANT) {
        judge(c, span_of(event), event->ts, 0);
    } else if (event->kind == EVENT_BEGIN && event->flags & EVENT_WAS_COMPLETE) {
        judge(c, span_of(event), add_clamped(event->ts, event->dur), 0);
    } else if (event->kind == EVENT_BEGIN) {
        *vec_add(&track->open) = span_of(event);
    } else if (event->kind == EVENT_END && !(event->flags & EVENT_WAS_COMPLETE)) {
        const struct bad_span *span = &track->open.at[--track->open.count];
        if (!(event->flags & EVENT_UNFINISHED))
            judge(c, *span, event->ts, event_result(event));
    }
}

static bool has_enough(const struct catcher *c) {
    return c->written == c->options->count;
}

static void note_losses(struct catcher *c, const struct batch *batch) {
    uint64_t losses = 0;
    vec_each (tally, &c->catalog->diagnostics.tallies)
        losses += loses_events(tally->diagnostic) ? tally->count : 0;
    if (losses != c->losses) {
        c->losses = losses;
        c->is_after_loss = true;
        c->loss_settles = INT64_MAX;
    }
    if (!c->is_after_loss)
        return;
    c->lossy_until = c->history.range.end;
    if (batch->has_caught_up) {
        c->loss_settles = MIN(c->loss_settles, steady_time() + WAIT_FOR_LATE_NS);
        c->is_after_loss = steady_time() < c->loss_settles;
    }
}

static bool take_batch(struct catcher *c, const struct batch *batch, struct error *err) {
    history_add(&c->history, c->catalog, batch);
    note_losses(c, batch);
    (void)vec_slot(&c->tracks, c->catalog->tracks.count);
    vec_each (event, &batch->events) {
        if (unlikely(c->is_waiting && event->ts > c->waiting.range.end) && !write_snapshot(c, err))
            return false;
        if (has_enough(c))
            return true;
        watch(c, event);
    }
    if (!c->is_waiting)
        return true;
    struct history_cut start = history_start(&c->history);
    bool is_full = start.events != c->kept_from && lacks_start(c, start);
    if (is_full)
        c->waiting.range.end = MIN(c->waiting.range.end, c->history.range.end);
    bool is_due = batch_is_end(batch) || (batch->has_caught_up && steady_time() >= c->due);
    return !(is_full || is_due) || write_snapshot(c, err);
}

// The history has the begins of the open spans too.
static void mark(void *catcher, struct marks *marks) {
    struct catcher *c = catcher;
    history_mark(&c->history, marks);
    if (c->is_waiting)
        mark_class(marks, c->waiting.cause.class);
    class_test_deinit(&c->names);
    c->names = (struct class_test){c->options->selection};
}

bool catch_bad_spans(struct reader *events, struct catalog *catalog,
                     const struct catch_options *options, struct error *err) {
    SCOPED(catcher_deinit)
    struct catcher c = {
        options, catalog, {HISTORY_SIZE}, {options->selection}, .allowed = INT64_MIN};
    catalog_add_keeper(catalog, (struct keeper){&c, mark});
    SCOPED(batch_deinit) struct batch batch = {0};
    do {
        if (!reader_next(events, &batch, err) || !take_batch(&c, &batch, err))
            return false;
    } while (!batch_is_end(&batch) && !has_enough(&c));
    return true;
}
