#include "analysis/requests.h"

#include <inttypes.h>

#include "analysis/scope.h"
#include "store/spans.h"

static const struct diagnostic UNFINISHED_LEFT_OUT = {"unfinished_requests", SEVERITY_INFO,
                                                      "picks of requests that left some unjudged"};
static const struct diagnostic NONE_PICKED = {"no_request_picked", SEVERITY_INFO,
                                              "picks of requests that came to none"};

enum mark { HOLDS_FAILURE = 1 << 0, IS_PLACED = 1 << 1, IS_IN_REQUEST = 1 << 2 };

struct picker {
    const struct store *store;
    const struct request_choice *choice;
    struct scope scope;
    struct class_test names;
    struct scratch marks; // by span
    id_list path;
    id_list unfinished; // that are shown without being judged
    uint64_t requests, left_out;
};

static void mark_failures(struct picker *p) {
    uint8_t *marks = p->marks.at;
    for (uint32_t span = 1; span <= p->store->tables[TABLE_SPANS].rows; span++)
        if (span_get(p->store, SPAN_RESULT, span))
            for (uint32_t up = span; up && !marks[up]; up = span_cause(p->store, up))
                marks[up] = HOLDS_FAILURE;
}

// An instant is none, unless it has failed or was a span that took no time.
static bool may_be_request(struct picker *p, uint32_t span) {
    int64_t has = span_get(p->store, SPAN_HAS, span);
    if (has & SPAN_IS_INSTANT && !(has & SPAN_WAS_COMPLETE) &&
        !span_get(p->store, SPAN_RESULT, span))
        return false;
    if (!selection_has_names(p->choice->selection) && span_cause(p->store, span))
        return false;
    return class_test_takes(&p->names, p->store->catalog, span_get(p->store, SPAN_CLASS, span)) &&
           scope_has_span(&p->scope, span);
}

// Whether it is a request or below one. A cause may have a later row than its effect.
static bool is_in_request(struct picker *p, uint32_t span) {
    uint8_t *marks = p->marks.at;
    for (; span && !(marks[span] & IS_PLACED); span = span_cause(p->store, span))
        *vec_add(&p->path) = span;
    bool is_inside = marks[span] & IS_IN_REQUEST;
    while (p->path.count) {
        span = p->path.at[--p->path.count];
        is_inside = is_inside || may_be_request(p, span);
        marks[span] |= IS_PLACED | (is_inside ? IS_IN_REQUEST : 0);
    }
    return is_inside;
}

static bool is_picked(const struct picker *p, uint32_t span) {
    const struct request_choice *c = p->choice;
    int64_t dur = span_get(p->store, SPAN_DUR, span);
    if (c->only_failed && !(((const uint8_t *)p->marks.at)[span] & HOLDS_FAILURE))
        return false;
    if (!choice_needs_duration(c))
        return c->only_failed;
    return dur >= 0 && (!c->has_threshold || dur > c->slower_than);
}

static void judge(struct picker *p, uint32_t request, id_list *picked) {
    p->requests++;
    if (is_picked(p, request))
        *vec_add(picked) = request;
    else if (span_get(p->store, SPAN_DUR, request) < 0 && p->choice->takes_unfinished)
        *vec_add(&p->unfinished) = request;
    else
        p->left_out += span_get(p->store, SPAN_DUR, request) < 0;
}

static int by_time(const void *a_, const void *b_, void *store) {
    uint32_t a = *(const uint32_t *)a_, b = *(const uint32_t *)b_;
    return COMPARE(span_get(store, SPAN_TS, a), span_get(store, SPAN_TS, b)) ?: COMPARE(a, b);
}

static int slowest_first(const void *a, const void *b, void *store) {
    return COMPARE(span_get(store, SPAN_DUR, *(const uint32_t *)b),
                   span_get(store, SPAN_DUR, *(const uint32_t *)a))
               ?: by_time(a, b, store);
}

static void keep_slowest(id_list *spans, struct store *store, uint64_t count) {
    vec_sort(spans, slowest_first, store);
    spans->count = MIN(spans->count, count);
}

static void tell_of_the_rest(const struct picker *p, size_t picked) {
    struct diagnostics *diagnostics = &p->store->catalog->diagnostics;
    if (!picked)
        diagnostics_report(diagnostics, &NONE_PICKED, "no request is of that kind, among %" PRIu64,
                           p->requests);
    if (p->left_out)
        diagnostics_report(diagnostics, &UNFINISHED_LEFT_OUT,
                           "%" PRIu64 " %s never ended; --unfinished shows %s too", p->left_out,
                           p->left_out > 1 ? "requests" : "request",
                           p->left_out > 1 ? "them" : "it");
}

static void picker_deinit(struct picker *p) {
    scope_deinit(&p->scope);
    class_test_deinit(&p->names);
    scratch_deinit(&p->marks);
    vec_deinit(&p->path);
    vec_deinit(&p->unfinished);
}

bool pick_requests(id_list *spans, struct store *store, const struct request_choice *choice,
                   struct error *err) {
    SCOPED(picker_deinit) struct picker p = {store, choice, .names = {choice->selection}};
    uint32_t rows = store->tables[TABLE_SPANS].rows;
    scope_init(&p.scope, store, choice->selection);
    if (!store_link_spans(store, err) || !scratch_init(&p.marks, rows + (size_t)1, err))
        return false;
    if (choice->only_failed)
        mark_failures(&p);
    for (uint32_t span = 1; span <= rows; span++)
        if (may_be_request(&p, span) && !is_in_request(&p, span_cause(store, span)))
            judge(&p, span, spans);
    if (!p.requests)
        return fail(err, selection_takes_all(choice->selection) ? "there are no spans"
                                                                : "no request matches the filters");
    if (choice->slowest)
        keep_slowest(spans, store, choice->slowest);
    vec_each (span, &p.unfinished)
        *vec_add(spans) = *span;
    vec_sort(spans, choice->slowest ? slowest_first : by_time, store);
    tell_of_the_rest(&p, spans->count);
    return true;
}
