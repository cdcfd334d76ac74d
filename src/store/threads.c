#include "store/threads.h"

struct indexed_thread {
    struct row_list spans, states;
    uint32_t first_with_tid, next_with_tid; // and the same pid, of those that have spans
    // The last search, from which the next goes on.
    const uint32_t *after; // the first span that had not begun
    int64_t since;
    struct open_until found; // while no other span begins
};

static bool is_empty(struct row_list rows) {
    return rows.at == rows.end;
}

static void find_spans(struct thread_index *index) {
    const struct catalog *catalog = index->store->catalog;
    for (uint32_t id = 1; id < catalog->threads.count; id++)
        if (catalog->threads.at[id].track)
            index->threads.at[id].spans =
                index_find_key(&index->spans, catalog->threads.at[id].track);
    for (uint32_t id = 1; id < catalog->tracks.count; id++) {
        const struct track *track = &catalog->tracks.at[id];
        struct row_list *spans = &index->threads.at[track->thread].spans;
        if (track->stands_for_thread && is_empty(*spans))
            *spans = index_find_key(&index->spans, id);
    }
}

static void list_threads(struct thread_index *index) {
    const struct catalog *catalog = index->store->catalog;
    SCOPED(map_deinit) struct map with_spans = {0}, with_states = {0}; // by pid and tid
    (void)vec_slot(&index->threads, catalog->threads.count);
    find_spans(index);
    for (uint32_t id = catalog->threads.count - 1; id > 0; id--) {
        const struct thread *thread = &catalog->threads.at[id];
        struct indexed_thread *own = &index->threads.at[id];
        int64_t pid = catalog_thread_pid(catalog, id);
        own->states = index_find_key(&index->states, id);
        if (!is_empty(own->states))
            map_put(&with_states, pid, thread->tid, id);
        if (is_empty(own->spans))
            continue;
        own->next_with_tid = map_get(&with_spans, pid, thread->tid);
        map_put(&with_spans, pid, thread->tid, id);
    }
    for (uint32_t id = 1; id < catalog->threads.count; id++) {
        struct indexed_thread *own = &index->threads.at[id];
        int64_t pid = catalog_thread_pid(catalog, id), tid = catalog->threads.at[id].tid;
        own->first_with_tid = map_get(&with_spans, pid, tid);
        if (is_empty(own->states))
            own->states = index->threads.at[map_get(&with_states, pid, tid)].states;
    }
}

bool thread_index_init(struct thread_index *index, const struct store *store, struct error *err) {
    *index = (struct thread_index){store};
    if (!index_column(&index->spans, &store->tables[TABLE_SPANS], SPAN_TRACK, err) ||
        !index_column(&index->states, &store->tables[TABLE_THREAD_STATES], THREAD_STATE_THREAD,
                      err))
        return false;
    list_threads(index);
    return true;
}

void thread_index_deinit(struct thread_index *index) {
    index_deinit(&index->spans);
    index_deinit(&index->states);
    vec_deinit(&index->threads);
}

// Spans.

uint32_t thread_with_spans(const struct thread_index *index, uint32_t thread) {
    const struct indexed_thread *all = index->threads.at;
    if (!is_empty(all[thread].spans))
        return thread;
    uint32_t other = all[thread].first_with_tid;
    while (other && is_empty(all[other].spans))
        other = all[other].next_with_tid;
    return other ?: thread;
}

// A span that never ended lasts as long as the one around it.
static struct open_until search_outward(const struct store *store, uint32_t span, int64_t ts) {
    for (uint32_t outer = span; outer; outer = span_get(store, SPAN_PARENT, outer)) {
        int64_t dur = span_get(store, SPAN_DUR, outer);
        if (dur < 0)
            continue;
        int64_t end = add_clamped(span_get(store, SPAN_TS, outer), dur);
        if (ts < end)
            return (struct open_until){span, end};
        span = span_get(store, SPAN_PARENT, outer);
    }
    return (struct open_until){span, INT64_MAX};
}

// Most searches end a few spans after the last.
static const uint32_t *first_after(const struct store *store, const struct indexed_thread *thread,
                                   int64_t ts) {
    enum { NEARBY = 4 };
    struct row_list rows = thread->spans;
    if (thread->after && ts >= thread->since) {
        rows.at = thread->after;
        if (rows.end - rows.at > NEARBY && span_get(store, SPAN_TS, rows.at[NEARBY]) > ts)
            rows.end = rows.at + NEARBY;
    }
    return row_list_search(rows, row, span_get(store, SPAN_TS, row) <= ts);
}

// Whatever is open is the last span to have begun, or around that.
static struct open_until open_span(const struct store *store, struct indexed_thread *thread,
                                   int64_t ts) {
    const uint32_t *after = first_after(store, thread, ts);
    int64_t next_begin = after < thread->spans.end ? span_get(store, SPAN_TS, *after) : INT64_MAX;
    if (after == thread->spans.at)
        return (struct open_until){0, next_begin};
    if (after != thread->after || ts < thread->since)
        thread->found = search_outward(store, after[-1], ts);
    else if (ts >= thread->found.until)
        thread->found = search_outward(store, thread->found.span, ts);
    thread->after = after;
    thread->since = ts;
    return (struct open_until){thread->found.span, MIN(thread->found.until, next_begin)};
}

struct open_until thread_span_at(struct thread_index *index, uint32_t thread, int64_t ts) {
    struct indexed_thread *threads = index->threads.at;
    struct open_until open = open_span(index->store, &threads[thread], ts);
    for (uint32_t other = threads[thread].first_with_tid; other && !open.span;
         other = threads[other].next_with_tid) {
        if (other == thread)
            continue;
        struct open_until theirs = open_span(index->store, &threads[other], ts);
        open = (struct open_until){theirs.span, MIN(open.until, theirs.until)};
    }
    return open;
}

// States.

bool store_check_states(const struct store *store, struct error *err) {
    return store->tables[TABLE_THREAD_STATES].rows ||
           fail(err, "the trace has no context switches; `weft record --off-cpu` records them, "
                     "and so does `perf sched record`");
}

struct row_list thread_states(const struct thread_index *index, uint32_t thread) {
    return index->threads.at[thread].states;
}

struct row_list states_between(const struct store *store, struct row_list all, int64_t start,
                               int64_t end) {
    struct row_list rows = all;
    rows.end = row_list_search(all, row, thread_state_get(store, THREAD_STATE_TS, row) < end);
    const uint32_t *later =
        row_list_search(rows, row, thread_state_get(store, THREAD_STATE_TS, row) <= start);
    if (later != all.at)
        rows.at = later - 1;
    return rows;
}
