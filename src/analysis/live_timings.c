#include "analysis/live_timings.h"

#include "base/quantile.h"

enum { SPANS_IN_ALL = 1 << 20, MOST_FOR_A_TRACK = 1 << 14, LEAST_FOR_A_TRACK = 64 };
enum { KEPT_TRACKS = 4096 };

static const struct diagnostic ESTIMATES = {
    "self_times_estimated", SEVERITY_INFO,
    "spans that came so long after those in or around them that self time is estimated",
    .is_noted = true};
static const struct diagnostic NAMES_JOINED = {
    "names_joined", SEVERITY_INFO, "names with little time that were joined as " OTHER_NAMES,
    .is_noted = true};

void live_timings_use(struct live_timings *t, struct name_table *table) {
    t->table = table;
    vec_deinit(&t->row_of_class);
}

static NOINLINE size_t find_row(struct live_timings *t, uint32_t class) {
    uint64_t joined = t->table->joined;
    size_t row =
        name_table_find(t->table, catalog_text(t->catalog, t->catalog->classes.at[class].name));
    if (t->table->joined != joined) {
        diagnostics_count(&t->catalog->diagnostics, &NAMES_JOINED, t->table->joined - joined);
        live_timings_use(t, t->table);
    }
    return *vec_slot(&t->row_of_class, class) = row + 1;
}

// NULL if the class is not taken. It lasts until the next call.
static struct name_row *row_of(struct live_timings *t, uint32_t class) {
    size_t number = *vec_slot(&t->row_of_class, class);
    if (unlikely(!number) && class_test_takes(&t->taken, t->catalog, class))
        number = find_row(t, class);
    return number ? &t->table->rows.at[number - 1] : NULL;
}

static void add_finished(struct live_timings *t, const struct event *event,
                         struct forest_begin begin, int64_t end) {
    struct span_forest *forest = &t->tracks.at[event->track];
    t->used_tracks += !forest->spans.count && end > begin.start;
    struct forest_rules rules = {t->catalog->tracks.at[event->track].rounding, MOST_FOR_A_TRACK};
    if (unlikely(t->used_tracks > SPANS_IN_ALL / MOST_FOR_A_TRACK))
        rules.limit = MAX(SPANS_IN_ALL / t->used_tracks, LEAST_FOR_A_TRACK);
    struct forest_place place = forest_add(
        forest, (struct forest_span){begin.start, end, .class = event->class, begin.is_complete},
        rules);
    if (unlikely(place.is_estimate))
        diagnostics_count(&t->catalog->diagnostics, &ESTIMATES, 1);
    if (end < t->from)
        return;
    struct name_row *row = place.has_parent ? row_of(t, place.parent_class) : NULL;
    if (row)
        row->sums.self = subtract_clamped(row->sums.self, place.self);
    if (!(row = row_of(t, event->class)))
        return;
    int64_t dur = MAX(subtract_clamped(end, begin.start), 0);
    place.self = subtract_clamped(place.self, event_awaited(event));
    row->sums.finished++;
    row->sums.failures += begin.has_failed;
    row->sums.total = add_clamped(row->sums.total, dur);
    row->sums.self = add_clamped(row->sums.self, place.self);
    row->sums.max = MAX(row->sums.max, dur);
    histogram_add(&row->durations, dur);
}

static void add_end(struct live_timings *t, const struct event *end) {
    struct span_forest *forest = &t->tracks.at[end->track];
    struct forest_begin begin = forest->open.at[--forest->open.count];
    if (begin.is_complete || unlikely(event_moves_span(end)))
        return;
    begin.has_failed |= event_result(end) != 0;
    if (likely(!(end->flags & EVENT_UNFINISHED)))
        return add_finished(t, end, begin, end->ts);
    struct name_row *row = row_of(t, end->class);
    if (row) {
        row->sums.unfinished++;
        row->sums.failures += begin.has_failed;
    }
}

// A complete event counts at once, since its end may wait for the next event of its track.
void live_timings_add(struct live_timings *t, const struct event *event) {
    if (event->kind == EVENT_END)
        return add_end(t, event);
    bool is_complete = event->flags & EVENT_WAS_COMPLETE;
    if (event->kind != EVENT_BEGIN && !(event->kind == EVENT_INSTANT && is_complete))
        return;
    struct span_forest *forest = vec_slot(&t->tracks, event->track);
    struct forest_begin begin = {event->ts, event_result(event) != 0, is_complete};
    if (is_complete)
        add_finished(t, event, begin, add_clamped(event->ts, event->dur));
    if (event->kind == EVENT_BEGIN)
        *vec_add(&forest->open) = begin;
}

// Sweeps.

static int64_t oldest_kept(const struct live_timings *t) {
    VEC(int64_t) ends = {0};
    vec_each (forest, &t->tracks)
        if (forest->spans.count)
            *vec_add(&ends) = vec_last(&forest->spans)->end;
    int64_t oldest = ends.count > KEPT_TRACKS
                         ? select_rank(ends.at, ends.count, ends.count - KEPT_TRACKS)
                         : INT64_MIN;
    vec_deinit(&ends);
    return oldest;
}

static void mark(void *timings, struct marks *marks) {
    struct live_timings *t = timings;
    int64_t oldest = oldest_kept(t);
    t->used_tracks = 0;
    vec_each (forest, &t->tracks) {
        bool is_recent = forest->spans.count && vec_last(&forest->spans)->end >= oldest &&
                         t->used_tracks < (size_t)2 * KEPT_TRACKS;
        if (!is_recent && !forest->open.count) {
            forest_deinit(forest);
            continue;
        }
        t->used_tracks += forest->spans.count > 0;
        mark_track(marks, forest - t->tracks.at);
        vec_each (span, &forest->spans) {
            span->is_summary |= !span->is_complete; // those inside it have come before its end
            mark_class(marks, span->is_summary ? 0 : span->class);
        }
    }
    class_test_deinit(&t->taken);
    live_timings_use(t, t->table);
}

struct keeper live_timings_keeper(struct live_timings *t) {
    return (struct keeper){t, mark};
}

void live_timings_deinit(struct live_timings *t) {
    vec_each (forest, &t->tracks)
        forest_deinit(forest);
    vec_deinit(&t->tracks);
    vec_deinit(&t->row_of_class);
    class_test_deinit(&t->taken);
}
