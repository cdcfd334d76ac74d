#include "analysis/scope.h"

#include "store/samples.h"
#include "store/spans.h"

enum mark { UNSEEN, PENDING, OUTSIDE, INSIDE };

void scope_init(struct scope *scope, struct store *store, const struct selection *selection) {
    *scope = (struct scope){store, store_window(store, selection).range, selection};
}

void scope_deinit(struct scope *scope) {
    scratch_deinit(&scope->marks);
    thread_index_deinit(&scope->threads);
}

// Narrowing.

// A cause may come later in the table than its effect, and a chain of them may be of any length.
static void spread_marks(const struct store *store, uint8_t *marks) {
    VEC(uint32_t) pending = {0};
    for (uint32_t first = 1; first <= store->tables[TABLE_SPANS].rows; first++) {
        if (marks[first] == UNSEEN)
            *vec_add(&pending) = first;
        while (pending.count) {
            uint32_t span = *vec_last(&pending), around = span_get(store, SPAN_PARENT, span),
                     cause = span_cause(store, span);
            marks[span] = PENDING;
            if (marks[around] == UNSEEN || marks[cause] == UNSEEN) {
                *vec_add(&pending) = marks[around] == UNSEEN ? around : cause;
                continue;
            }
            marks[span] = marks[around] == INSIDE || marks[cause] == INSIDE ? INSIDE : OUTSIDE;
            pending.count--;
        }
    }
    vec_deinit(&pending);
}

static bool mark_named(const struct store *store, const pattern_list *names, bool only_failed,
                       uint8_t *marks) {
    struct selection selection = {.names = *names};
    SCOPED(class_test_deinit) struct class_test test = {&selection};
    bool has_any = false;
    marks[0] = OUTSIDE;
    for (uint32_t span = 1; span <= store->tables[TABLE_SPANS].rows; span++)
        if ((!only_failed || span_get(store, SPAN_RESULT, span)) &&
            class_test_takes(&test, store->catalog, span_get(store, SPAN_CLASS, span))) {
            marks[span] = INSIDE;
            has_any = true;
        }
    return has_any;
}

bool scope_narrow(struct scope *scope, const pattern_list *names, bool only_failed,
                  struct error *err) {
    struct store *store = scope->store;
    if (!scratch_init(&scope->marks, store->tables[TABLE_SPANS].rows + (size_t)1, err))
        return false;
    if (!mark_named(store, names, only_failed, scope->marks.at))
        return fail(err, "there is no %sspan%s", only_failed ? "failed " : "",
                    names->count ? " with the name that --in gives" : "");
    if (!store_link_spans(store, err) || !store_link_samples(store, err))
        return false;
    spread_marks(store, scope->marks.at);
    return !store->tables[TABLE_THREAD_STATES].rows ||
           thread_index_init(&scope->threads, store, err);
}

// Asking.

static bool is_inside(const struct scope *scope, uint32_t span) {
    return ((const uint8_t *)scope->marks.at)[span] == INSIDE;
}

bool scope_has_thread(const struct scope *scope, uint32_t thread) {
    const struct catalog *catalog = scope->store->catalog;
    return !selection_has_threads(scope->selection) ||
           selection_takes_thread(scope->selection, catalog, catalog->threads.at[thread].process,
                                  thread);
}

bool scope_has_span(const struct scope *scope, uint32_t span) {
    const struct store *store = scope->store;
    const struct catalog *catalog = store->catalog;
    int64_t ts = span_get(store, SPAN_TS, span), dur = span_get(store, SPAN_DUR, span);
    if (ts > scope->range.end || (dur >= 0 && add_clamped(ts, dur) < scope->range.start) ||
        (scope->marks.at && !is_inside(scope, span)))
        return false;
    if (!selection_has_threads(scope->selection))
        return true;
    const struct track *track = &catalog->tracks.at[span_get(store, SPAN_TRACK, span)];
    uint32_t thread = track->thread ?: span_get(store, SPAN_THREAD, span);
    return thread ? scope_has_thread(scope, thread)
                  : selection_takes_thread(scope->selection, catalog, track->process, 0);
}

bool scope_has_sample(const struct scope *scope, enum table_number table, uint32_t sample) {
    const struct store *store = scope->store;
    return scope_has_time(scope, store_get(store, table, SAMPLE_TS, sample)) &&
           scope_has_thread(scope, store_get(store, table, SAMPLE_THREAD, sample)) &&
           (!scope->marks.at || is_inside(scope, sample_span(store, table, sample)));
}

int64_t scope_time_of_state(struct scope *scope, uint32_t row) {
    const struct store *store = scope->store;
    uint32_t thread = thread_state_get(store, THREAD_STATE_THREAD, row);
    if (!scope_has_thread(scope, thread))
        return 0;
    int64_t ts = thread_state_get(store, THREAD_STATE_TS, row), end = thread_state_end(store, row);
    if (!scope->marks.at)
        return scope_overlap(scope, ts, end);
    int64_t inside = 0;
    end = MIN(end, scope->range.end);
    for (ts = MAX(ts, scope->range.start); ts < end;) {
        struct open_until open = thread_span_at(&scope->threads, thread, ts);
        if (is_inside(scope, open.span))
            inside = add_clamped(inside, subtract_clamped(MIN(open.until, end), ts));
        ts = open.until;
    }
    return inside;
}
