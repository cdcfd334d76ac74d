#include "store/samples.h"

// Samples mostly come in order of time, so each search goes on from its thread's last.
struct thread_spans {
    struct row_list spans;
    uint32_t next_with_tid;
    uint32_t last_begun, found;
    int64_t since, until; // while no other span begins, `found` holds for this time
};

struct finder {
    const struct store *store;
    struct index by_track;
    VEC(struct thread_spans) threads;
    struct map first_with_tid; // by pid and tid, of the threads that have spans
};

static int64_t track_of(const void *store, uint32_t span) {
    return span_get(store, SPAN_TRACK, span);
}

static int64_t pid_of(const struct catalog *catalog, uint32_t thread) {
    return catalog->processes.at[catalog->threads.at[thread].process].pid;
}

static void list_threads(struct finder *f) {
    const struct catalog *catalog = f->store->catalog;
    (void)vec_slot(&f->threads, catalog->threads.count);
    for (uint32_t id = catalog->threads.count - 1; id > 0; id--) {
        const struct thread *thread = &catalog->threads.at[id];
        if (!thread->track)
            continue;
        f->threads.at[id] =
            (struct thread_spans){index_find(&f->by_track, thread->track, thread->track),
                                  map_get(&f->first_with_tid, pid_of(catalog, id), thread->tid)};
        map_put(&f->first_with_tid, pid_of(catalog, id), thread->tid, id);
    }
}

// A span that never ended lasts as long as the one around it.
static void search_outward(const struct store *store, struct thread_spans *thread, uint32_t span,
                           int64_t ts) {
    thread->found = span;
    thread->until = INT64_MAX;
    for (; span; span = span_get(store, SPAN_PARENT, span)) {
        int64_t dur = span_get(store, SPAN_DUR, span);
        if (dur < 0)
            continue;
        int64_t end = add_clamped(span_get(store, SPAN_TS, span), dur);
        if (ts < end) {
            thread->until = end;
            return;
        }
        thread->found = span_get(store, SPAN_PARENT, span);
    }
}

// Whatever is open is the last span to have begun, or around that.
static uint32_t open_span(const struct store *store, struct thread_spans *thread, int64_t ts) {
    const uint32_t *after =
        row_list_search(thread->spans, row, span_get(store, SPAN_TS, row) <= ts);
    if (after == thread->spans.at)
        return 0;
    if (after[-1] != thread->last_begun || ts < thread->since)
        search_outward(store, thread, after[-1], ts);
    else if (ts >= thread->until)
        search_outward(store, thread, thread->found, ts);
    thread->last_begun = after[-1];
    thread->since = ts;
    return thread->found;
}

static uint32_t find_span(struct finder *f, uint32_t thread, int64_t ts) {
    const struct catalog *catalog = f->store->catalog;
    uint32_t span = open_span(f->store, &f->threads.at[thread], ts);
    if (span || !thread)
        return span;
    uint32_t other =
        map_get(&f->first_with_tid, pid_of(catalog, thread), catalog->threads.at[thread].tid);
    for (; other && !span; other = f->threads.at[other].next_with_tid)
        span = other == thread ? 0 : open_span(f->store, &f->threads.at[other], ts);
    return span;
}

static void link_table(struct finder *f, const struct table *samples, uint32_t *spans) {
    for (uint32_t row = 1; row <= samples->rows; row++)
        spans[row] = find_span(f, table_get(samples, SAMPLE_THREAD, row),
                               table_get(samples, SAMPLE_TS, row));
}

static void finder_deinit(struct finder *f) {
    index_deinit(&f->by_track);
    vec_deinit(&f->threads);
    map_deinit(&f->first_with_tid);
}

bool store_link_samples(struct store *store, struct error *err) {
    if (store->sample_spans.at)
        return true;
    const struct table *first = &store->tables[TABLE_PERF_SAMPLES],
                       *second = &store->tables[TABLE_STACK_SAMPLES];
    if (!first->rows && !second->rows)
        return scratch_init(&store->sample_spans, sizeof(uint32_t), err);
    SCOPED(finder_deinit) struct finder f = {store};
    if (!index_build(&f.by_track, (struct index_order){.key = track_of, .context = store},
                     store->tables[TABLE_SPANS].rows, err) ||
        !scratch_init(&store->sample_spans,
                      ((size_t)first->rows + second->rows + 1) * sizeof(uint32_t), err))
        return false;
    list_threads(&f);
    link_table(&f, first, store->sample_spans.at);
    link_table(&f, second, (uint32_t *)store->sample_spans.at + first->rows);
    return true;
}
