#include "store/replay.h"

struct open_span {
    int64_t end; // at the latest, if it is unfinished
    uint32_t row, class;
    bool is_finished, has_result, may_await;
};

struct replayed_track {
    VEC(struct open_span) open;
};

struct replay {
    struct reader reader;
    const struct store *store;
    uint32_t done[TABLES]; // rows
    VEC(struct replayed_track) tracks;
    size_t tracks_ended;
    uint32_t set_field; // 0 if sets of arguments are not wanted
};

static bool has_rows(const struct replay *r, enum table_number table) {
    return r->done[table] < r->store->tables[table].rows;
}

static inline void add_arg_set(const struct replay *r, enum table_number table, unsigned column,
                               struct batch *out) {
    if (unlikely(r->set_field))
        batch_add_word(out, r->set_field, store_get(r->store, table, column, r->done[table]));
}

// ---- Spans ----

static inline void add_end(const struct replay *r, uint32_t track, const struct open_span *span,
                           int64_t next, struct batch *out) {
    struct event *end =
        batch_start(out, EVENT_END, span->is_finished ? span->end : MIN(span->end, next));
    end->class = span->class;
    end->track = track;
    end->flags = span->is_finished ? 0 : EVENT_UNFINISHED;
    if (span->has_result)
        batch_set_result(out, span_get(r->store, SPAN_RESULT, span->row));
    if (unlikely(span->may_await) && span_get(r->store, SPAN_AWAITED, span->row))
        batch_add_word(out, FIELD_AWAITED, span_get(r->store, SPAN_AWAITED, span->row));
}

// Ends the track's spans that began after that row, before one that begins at `next`.
static inline void end_after(struct replay *r, uint32_t track, uint32_t row, int64_t next,
                             struct batch *out) {
    __auto_type open = &r->tracks.at[track].open;
    while (open->count && vec_last(open)->row > row)
        add_end(r, track, &open->at[--open->count], next, out);
}

static inline void add_span(struct replay *r, uint32_t row, struct batch *out) {
    const struct store *store = r->store;
    uint32_t track = span_get(store, SPAN_TRACK, row), flags = span_get(store, SPAN_HAS, row);
    int64_t ts = span_get(store, SPAN_TS, row);
    end_after(r, track, span_get(store, SPAN_PARENT, row), ts, out);
    struct event *event = batch_start(out, EVENT_BEGIN, ts);
    event->class = span_get(store, SPAN_CLASS, row);
    event->track = track;
    event->thread = store->catalog->tracks.at[track].thread ?: span_get(store, SPAN_THREAD, row);
    if (!(flags & SPAN_IS_INSTANT)) {
        __auto_type open = &r->tracks.at[track].open;
        int64_t dur = span_get(store, SPAN_DUR, row), end = add_clamped(ts, dur);
        if (dur < 0)
            end = open->count ? vec_last(open)->end : INT64_MAX;
        bool is_threadless = !store->catalog->tracks.at[track].thread;
        *vec_add(open) = (struct open_span){
            end, row, event->class, dur >= 0, flags & SPAN_HAS_RESULT, is_threadless};
        if (is_threadless && span_get(store, SPAN_CALLERS, row))
            batch_add_text(out, FIELD_CALLERS,
                           store_text(store, span_get(store, SPAN_CALLERS, row) - 1));
        return;
    }
    event->kind = EVENT_INSTANT;
    event->flags = flags & SPAN_WAS_COMPLETE ? EVENT_WAS_COMPLETE : 0;
    if (flags & SPAN_HAS_RESULT)
        batch_set_result(out, span_get(store, SPAN_RESULT, row));
}

static void add_spans(struct replay *r, struct batch *out) {
    while (!batch_is_full(out) && has_rows(r, TABLE_SPANS)) {
        add_span(r, ++r->done[TABLE_SPANS], out);
        add_arg_set(r, TABLE_SPANS, SPAN_ARG_SET, out);
    }
    while (!batch_is_full(out) && r->tracks_ended < r->tracks.count)
        end_after(r, r->tracks_ended++, 0, INT64_MAX, out);
}

// ---- Profiles ----

static enum table_number table_of_next_sample(const struct replay *r) {
    bool is_in_process = has_rows(r, TABLE_STACK_SAMPLES) &&
                         store_get(r->store, TABLE_STACK_SAMPLES, SAMPLE_OTHERS,
                                   r->done[TABLE_STACK_SAMPLES] + 1) <= r->done[TABLE_PERF_SAMPLES];
    return is_in_process ? TABLE_STACK_SAMPLES : TABLE_PERF_SAMPLES;
}

static void add_sample(struct replay *r, struct batch *out) {
    enum table_number number = table_of_next_sample(r);
    const struct table *samples = &r->store->tables[number];
    uint32_t row = ++r->done[number];
    uint64_t summed = table_get(samples, SAMPLE_SUMMED, row);
    struct event *event = summed
                              ? batch_start_sum(out, summed, 0)
                              : batch_start(out, EVENT_SAMPLE, table_get(samples, SAMPLE_TS, row));
    event->flags |= number == TABLE_STACK_SAMPLES ? EVENT_IN_PROCESS : 0;
    event->class = table_get(samples, SAMPLE_CLASS, row);
    event->thread = table_get(samples, SAMPLE_THREAD, row);
    event->thread_name = table_get(samples, SAMPLE_THREAD_NAME, row);
    event->cpu = (int32_t)table_get(samples, SAMPLE_CPU, row);
    event->subtype = table_get(samples, SAMPLE_MODE, row);
    event->stack = table_get(samples, SAMPLE_STACK, row);
    uint64_t period = table_get(samples, SAMPLE_PERIOD, row);
    if (period)
        batch_add_word(out, FIELD_PERIOD, period);
    add_arg_set(r, number, SAMPLE_ARG_SET, out);
}

static void add_heap_change(struct replay *r, struct batch *out) {
    const struct table *heap = &r->store->tables[TABLE_HEAP];
    uint32_t row = ++r->done[TABLE_HEAP];
    struct event *event = batch_start(out, EVENT_HEAP, table_get(heap, HEAP_TS, row));
    event->flags = table_get(heap, HEAP_IS_SUM, row) ? EVENT_TIMELESS : 0;
    event->class = table_get(heap, HEAP_CLASS, row);
    event->subtype = table_get(heap, HEAP_SUBTYPE, row);
    event->track = table_get(heap, HEAP_TRACK, row);
    event->stack = table_get(heap, HEAP_STACK, row);
    struct heap_change change = {table_get(heap, HEAP_COUNT, row), table_get(heap, HEAP_SIZE, row)};
    memcpy(batch_add_detail(out, FIELD_HEAP_CHANGE, sizeof change), &change, sizeof change);
    add_arg_set(r, TABLE_HEAP, HEAP_ARG_SET, out);
}

static bool replay_read(struct reader *reader, struct batch *out, struct error *err) {
    (void)err;
    struct replay *r = (struct replay *)reader;
    add_spans(r, out);
    while (!batch_is_full(out) &&
           (has_rows(r, TABLE_PERF_SAMPLES) || has_rows(r, TABLE_STACK_SAMPLES)))
        add_sample(r, out);
    while (!batch_is_full(out) && has_rows(r, TABLE_HEAP))
        add_heap_change(r, out);
    return true;
}

static void replay_close(struct reader *reader) {
    struct replay *r = (struct replay *)reader;
    vec_each (track, &r->tracks)
        vec_deinit(&track->open);
    vec_deinit(&r->tracks);
    free(r);
}

struct reader *replay_open(const struct store *store) {
    struct replay *r = NEW(struct replay);
    *r = (struct replay){{replay_read, replay_close}, store};
    (void)vec_slot(&r->tracks, store->catalog->tracks.count);
    return &r->reader;
}

struct reader *replay_open_with_arg_sets(const struct store *store) {
    struct replay *r = (struct replay *)replay_open(store);
    uint32_t name = catalog_intern(store->catalog, text_of("arg_set_id"));
    r->set_field = catalog_field(store->catalog, (struct field){name, TYPE_UINT});
    return &r->reader;
}
