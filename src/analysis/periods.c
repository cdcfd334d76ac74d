#include "analysis/periods.h"

#include "base/quantile.h"

struct period_finder {
    const struct scope *scope;
    const struct store *store;
    int64_t deadline;
    struct thread_index threads;
    struct scratch groups;    // by span, one more than its index in the list; 0 if it is not wanted
    struct scratch intervals; // of the group in hand
    VEC(struct time_range) losses; // that bear on it, in order of their starts
};

static int64_t begin_of(const struct store *store, uint32_t span) {
    return span_get(store, SPAN_TS, span);
}

static int64_t end_of(const struct store *store, uint32_t span) {
    return add_clamped(begin_of(store, span), MAX(span_get(store, SPAN_DUR, span), 0));
}

// Async spans take any track that is free, while each core has one for its handlers.
static uint64_t owner_of(const struct track *track) {
    enum { THREAD, PROCESS, NAME };
    if (track->thread)
        return pack_pair(THREAD, track->thread);
    return track->process ? pack_pair(PROCESS, track->process) : pack_pair(NAME, track->name);
}

static void group_spans(struct period_finder *f, periodic_list *out,
                        const struct selection *selection) {
    const struct catalog *catalog = f->store->catalog;
    SCOPED(class_test_deinit) struct class_test names = {selection};
    SCOPED(map_deinit) struct map numbers = {0};
    uint32_t *groups = f->groups.at;
    for (uint32_t span = 1; span <= f->store->tables[TABLE_SPANS].rows; span++) {
        uint32_t class = span_get(f->store, SPAN_CLASS, span);
        if (!class_test_takes(&names, catalog, class) || !scope_has_span(f->scope, span))
            continue;
        uint32_t track = span_get(f->store, SPAN_TRACK, span);
        const struct track *entry = &catalog->tracks.at[track];
        struct periodic p = {catalog->classes.at[class].name, track, entry->thread};
        uint64_t name = pack_pair(p.name, entry->source), owner = owner_of(entry);
        groups[span] = map_get(&numbers, name, owner);
        if (!groups[span]) {
            *vec_add(out) = p;
            map_put(&numbers, name, owner, groups[span] = out->count);
        }
    }
}

// Losses.

static int by_start(const void *a, const void *b, void *unused) {
    (void)unused;
    return COMPARE(((const struct time_range *)a)->start, ((const struct time_range *)b)->start);
}

static void list_losses(struct period_finder *f, uint32_t span) {
    const struct catalog *catalog = f->store->catalog;
    const struct track *track = &catalog->tracks.at[span_get(f->store, SPAN_TRACK, span)];
    f->losses.count = 0;
    vec_each (lost, &catalog->diagnostics.lost_ranges)
        if (lost->source == track->source &&
            (!lost->thread || !track->thread || lost->thread == track->thread))
            *vec_add(&f->losses) = (struct time_range){lost->start, lost->end};
    vec_sort(&f->losses, by_start, NULL);
}

// Intervals come in order, so `next` passes over the losses that have ended.
static bool has_loss(const struct period_finder *f, size_t *next, int64_t start, int64_t end) {
    while (*next < f->losses.count && f->losses.at[*next].end < start)
        ++*next;
    return *next < f->losses.count && f->losses.at[*next].start < end;
}

// Responses.

static int64_t release_of(const struct period_finder *f, uint32_t thread, uint32_t before,
                          uint32_t span) {
    const struct store *store = f->store;
    int64_t begin = begin_of(store, span), since = end_of(store, before);
    struct row_list rows = thread_states_between(&f->threads, thread, since, add_clamped(begin, 1));
    while (rows.end != rows.at) {
        uint32_t row = *--rows.end;
        int64_t ts = thread_state_get(store, THREAD_STATE_TS, row);
        if (thread_state_get(store, THREAD_STATE_WAKEUP, row) && ts >= since)
            return ts;
    }
    return begin;
}

static void add_response(const struct period_finder *f, struct periodic *p, int64_t release,
                         uint32_t span) {
    int64_t response = subtract_clamped(end_of(f->store, span), release);
    if (p->count - p->unfinished == 1 || response > p->response.value)
        p->response = (struct extreme){response, release};
    if (response > f->deadline && p->misses++ == 0)
        p->first_miss_at = release;
}

// The whole.

static void add_interval(struct period_finder *f, struct periodic *p, struct extreme interval) {
    if (p->intervals == 0 || interval.value < p->shortest.value)
        p->shortest = interval;
    if (p->intervals == 0 || interval.value > p->longest.value)
        p->longest = interval;
    ((int64_t *)f->intervals.at)[p->intervals++] = interval.value;
}

static void measure(struct period_finder *f, struct periodic *p, struct row_list spans) {
    const struct store *store = f->store;
    size_t next_loss = 0;
    list_losses(f, *spans.at);
    for (uint32_t before = 0; spans.at < spans.end; before = *spans.at++) {
        int64_t begin = begin_of(store, *spans.at), last = before ? begin_of(store, before) : 0;
        if (!scope_has_time(f->scope, begin))
            continue;
        bool follows = before && !has_loss(f, &next_loss, last, begin);
        if (follows && scope_has_time(f->scope, last))
            add_interval(f, p, (struct extreme){subtract_clamped(begin, last), last});
        p->count++;
        if (span_get(store, SPAN_DUR, *spans.at) < 0)
            p->unfinished++;
        else
            add_response(f, p, follows ? release_of(f, p->thread, before, *spans.at) : begin,
                         *spans.at);
    }
    if (p->intervals)
        p->period = rounded_quantile_of(f->intervals.at, p->intervals, 50);
}

static int by_begin(const void *store, uint32_t a, uint32_t b) {
    return COMPARE(begin_of(store, a), begin_of(store, b));
}

static int by_name(const void *a_, const void *b_, void *catalog) {
    const struct periodic *a = a_, *b = b_;
    return text_compare(catalog_text(catalog, a->name), catalog_text(catalog, b->name))
               ?: COMPARE(a->track, b->track);
}

static void finder_deinit(struct period_finder *f) {
    thread_index_deinit(&f->threads);
    scratch_deinit(&f->groups);
    scratch_deinit(&f->intervals);
    vec_deinit(&f->losses);
}

bool find_periods(periodic_list *out, const struct scope *scope, const struct selection *selection,
                  int64_t deadline, struct error *err) {
    const struct store *store = scope->store;
    size_t rows = store->tables[TABLE_SPANS].rows;
    SCOPED(finder_deinit) struct period_finder f = {scope, store, deadline};
    SCOPED(index_deinit) struct index by_group = {0};
    if (!thread_index_init(&f.threads, store, err) ||
        !scratch_init(&f.groups, (rows + 1) * sizeof(uint32_t), err) ||
        !scratch_init(&f.intervals, (rows + 1) * sizeof(int64_t), err))
        return false;
    group_spans(&f, out, selection);
    struct index_order order = {.break_tie = by_begin, store, .keys = f.groups.at};
    if (!index_build(&by_group, order, rows, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        measure(&f, &out->at[i], index_find_key(&by_group, (int64_t)i + 1));
        if (out->at[i].count)
            out->at[kept++] = out->at[i];
    }
    out->count = kept;
    vec_sort(out, by_name, store->catalog);
    return true;
}
