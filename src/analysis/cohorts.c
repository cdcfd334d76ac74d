#include "analysis/cohorts.h"

#include "base/quantile.h"
#include "store/spans.h"

// The last is as many as give the typical spans' mean as well as any more would.
enum { SLOWEST_PERCENT = 5, TYPICAL_PERCENT = 20, MAX_TYPICAL = 20000 };

static uint32_t name_of(const struct store *store, uint32_t span) {
    return store->catalog->classes.at[span_get(store, SPAN_CLASS, span)].name;
}

static void add_span(struct subject *subject, const struct store *store, uint32_t span) {
    int64_t dur = span_get(store, SPAN_DUR, span);
    subject->unfinished += dur < 0;
    if (dur < 0)
        return;
    *vec_add(&subject->spans) = (struct timed_span){dur, span};
    subject->total = add_clamped(subject->total, dur);
}

static bool is_selected(const struct store *store, const struct selection *selection,
                        struct time_range range, uint32_t span) {
    if (span_get(store, SPAN_HAS, span) & SPAN_IS_INSTANT)
        return false;
    if (!selection_has_names(selection) && span_cause(store, span))
        return false;
    const struct catalog *catalog = store->catalog;
    int64_t ts = span_get(store, SPAN_TS, span), dur = span_get(store, SPAN_DUR, span);
    if (ts > range.end || (dur >= 0 && add_clamped(ts, dur) < range.start))
        return false;
    uint32_t track = span_get(store, SPAN_TRACK, span);
    return !selection_has_threads(selection) ||
           selection_takes_thread(selection, catalog, catalog_track_process(catalog, track),
                                  catalog->tracks.at[track].thread
                                      ?: span_get(store, SPAN_THREAD, span));
}

// A span that comes only once is more likely a thread's main loop than a request.
static int most_telling_first(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct subject *a = a_, *b = b_;
    return COMPARE(b->spans.count > 1, a->spans.count > 1) ?: COMPARE(b->total, a->total)
                                                           ?: COMPARE(a->name, b->name);
}

void find_subjects(subject_list *out, const struct store *store,
                   const struct selection *selection) {
    struct time_window window = store_window(store, selection);
    SCOPED(class_test_deinit) struct class_test names = {selection};
    SCOPED(map_deinit) struct map numbers = {0};
    for (uint32_t span = 1; span <= store->tables[TABLE_SPANS].rows; span++) {
        if (!class_test_takes(&names, store->catalog, span_get(store, SPAN_CLASS, span)) ||
            !is_selected(store, selection, window.range, span))
            continue;
        uint32_t name = name_of(store, span);
        size_t number = map_get(&numbers, name, 0);
        if (!number) {
            *vec_add(out) = (struct subject){name};
            map_put(&numbers, name, 0, number = out->count);
        }
        add_span(&out->at[number - 1], store, span);
    }
    vec_sort(out, most_telling_first, NULL);
}

static bool has_id(const struct store *store, enum span_column column, uint32_t span,
                   struct trace_id id) {
    return span_get(store, column, span) == (int64_t)id.low && span_has_id(store, column, span) &&
           trace_id_equal(store_get_id(store, TABLE_SPANS, column, span), id);
}

static void add_with_id(subject_list *out, const struct store *store, enum span_column column,
                        struct trace_id id) {
    for (uint32_t span = 1; span <= store->tables[TABLE_SPANS].rows; span++) {
        if (!has_id(store, column, span, id) || span_get(store, SPAN_HAS, span) & SPAN_IS_INSTANT ||
            (column == SPAN_ROOT_ID && span_cause(store, span)))
            continue;
        *vec_add(out) = (struct subject){name_of(store, span)};
        add_span(vec_last(out), store, span);
    }
}

void find_subjects_by_id(subject_list *out, const struct store *store, struct trace_id id) {
    add_with_id(out, store, SPAN_ID, id);
    if (out->count == 0 && trace_id_is_set(id))
        add_with_id(out, store, SPAN_ROOT_ID, id);
    if (out->count == 0 && trace_id_is_set(id)) // a caller that is not in the trace
        add_with_id(out, store, SPAN_PARENT_ID, id);
}

void subjects_deinit(subject_list *subjects) {
    vec_each (subject, subjects)
        vec_deinit(&subject->spans);
    vec_deinit(subjects);
}

static void place(struct subject *subject, struct timed_span *span, bool is_usual,
                  bool is_unusual) {
    subject->sizes[USUAL] += span->is_in[USUAL] = is_usual;
    subject->sizes[UNUSUAL] += span->is_in[UNUSUAL] = is_unusual;
}

void split_by_duration(struct subject *subject) {
    size_t count = subject->spans.count;
    if (count == 0)
        return;
    int64_t *durations = reallocate(NULL, count, sizeof *durations);
    for (size_t i = 0; i < count; i++)
        durations[i] = subject->spans.at[i].dur;
    size_t slowest = MAX(count * SLOWEST_PERCENT / 100, 1);
    size_t typical = MIN(MAX(count * TYPICAL_PERCENT / 100, 1), MAX_TYPICAL);
    int64_t low = select_rank(durations, count, (count - typical) / 2);
    int64_t high = select_rank(durations, count, (count + typical) / 2 - 1);
    int64_t slow = select_rank(durations, count, count - slowest);
    // Where a coarse clock gives most spans one duration, the slowest are those beyond it.
    slow += slow == high && select_rank(durations, count, count - 1) > slow;
    free(durations);
    vec_each (span, &subject->spans)
        place(subject, span, span->dur >= low && span->dur <= high, span->dur >= slow);
}

void split_by_result(struct subject *subject, const struct store *store) {
    vec_each (span, &subject->spans) {
        bool has_failed = span_get(store, SPAN_RESULT, span->row);
        place(subject, span, !has_failed, has_failed);
    }
}
