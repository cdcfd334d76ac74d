// Fills the store from events in nested form.
#include "store/arg_sets.h"
#include "store/flows.h"
#include "store/scheduling.h"
#include "store/spans.h"

static const struct diagnostic UNBOUND_FLOWS = {"flows_without_slice", SEVERITY_INFO,
                                                "flow events with no slice to bind to"};

struct open_span {
    int64_t ts, thread_ts;
    struct waiting_size args;
    uint32_t row;
    unsigned flags; // span_flags
};

struct loaded_track {
    VEC(struct open_span) open;
    struct waiting_args args;
    // The last row, if it is an instant.
    uint32_t last_row, last_depth;
    int64_t last_ts;
    VEC(struct waiting_flow {
        struct event event;
        uint32_t order;
    })
    waiting_flows; // for the next span
};

struct loader {
    struct store *store;
    struct table *spans;
    VEC(struct loaded_track) tracks;
    struct arg_writer args;
    struct flow_steps flows;
    struct scheduling scheduling;
    uint32_t flow_events, flow_order;
    bool skips_args, has_parent_flows;
    bool had_details; // in the last batch
};

static void put_id(struct table *table, unsigned column, struct trace_id id) {
    table_put(table, column, (int64_t)id.low);
    if (id.high)
        table_put(table, column + 1, (int64_t)id.high);
}

static uint32_t source_of(const struct store *store, const struct event *event) {
    const struct catalog *catalog = store->catalog;
    return catalog->tracks.at[event->track].source ?: catalog->threads.at[event->thread].source;
}

// Gives the span_flags that the event adds.
static inline unsigned set_result(struct loader *l, uint32_t row, const struct event *event) {
    if (!(event->flags & EVENT_HAS_RESULT))
        return 0;
    int64_t result = event_result(event);
    if (result)
        table_set(l->spans, SPAN_RESULT, row, result);
    return SPAN_HAS_RESULT;
}

static uint32_t flow_order(struct loader *l, const struct event *event) {
    return event_word(event, FIELD_FLOW_ORDER) ?: ++l->flow_order;
}

static NOINLINE void bind_flows(struct loader *l, const struct event *event,
                                struct open_span span) {
    struct flow_anchor anchor = {span.ts, span.row, ANY_PROCESS, .order = flow_order(l, event)};
    event_each_detail (detail, event) {
        const struct flow_link *link = detail_flow(detail);
        if (link)
            flow_steps_add(&l->flows,
                           &(struct event){event->ts, .key = link->id, .subtype = link->step},
                           anchor);
    }
}

static NOINLINE void bind_waiting_flows(struct loader *l, struct loaded_track *track,
                                        struct open_span span) {
    vec_each (flow, &track->waiting_flows)
        flow_steps_add(&l->flows, &flow->event,
                       (struct flow_anchor){span.ts, span.row, ANY_PROCESS, .order = flow->order});
    track->waiting_flows.count = 0;
}

static ALWAYS_INLINE void put_thread_time(struct table *spans, struct open_span *span,
                                          const struct event *event, struct thread_cpu_time time) {
    spans->used_columns = SPAN_COLUMNS;
    time.dur = event->kind == EVENT_INSTANT ? MAX(time.dur, 0) : time.dur;
    table_put(spans, SPAN_THREAD_TS, span->thread_ts = time.ts);
    span->flags |= SPAN_HAS_THREAD_TS;
    if (time.dur == NO_THREAD_TIME)
        return;
    table_put(spans, SPAN_THREAD_DUR, time.dur);
    span->flags |= SPAN_HAS_THREAD_DUR;
}

static ALWAYS_INLINE void set_stack(struct loader *l, enum span_column column, uint32_t row,
                                    const struct event *event) {
    if (likely(l->store->catalog->callsites.count == 1) || !event_stack(event))
        return;
    l->spans->used_columns = SPAN_COLUMNS;
    table_set(l->spans, column, row, event_stack(event));
}

// Without those at their start that are no arguments, which would keep the rest off the quick way.
static ALWAYS_INLINE struct text arg_details(const struct event *event) {
    struct text details = {(const char *)event->details, event->details_size};
    while (details.size && ((const struct detail *)details.at)->field < FIRST_ARG_FIELD)
        details = text_skip(details, detail_footprint(((const struct detail *)details.at)->size));
    return details;
}

static void put_threadless(struct loader *l, const struct event *event) {
    struct text callers = event_text(event, FIELD_CALLERS);
    table_put(l->spans, SPAN_THREAD, event->thread);
    if (callers.size == 0)
        return;
    l->spans->used_columns = SPAN_COLUMNS;
    table_put(l->spans, SPAN_CALLERS, store_add_text(l->store, callers) + 1);
}

static ALWAYS_INLINE struct open_span add_span(struct loader *l, struct loaded_track *track,
                                               const struct event *event, uint32_t parent,
                                               uint32_t depth) {
    struct table *spans = l->spans;
    struct open_span span = {.ts = event->ts, .row = table_add_row(spans)};
    table_put(spans, SPAN_TS, event->ts);
    table_put(spans, SPAN_TRACK, event->track);
    table_put(spans, SPAN_CLASS, event->class);
    table_put(spans, SPAN_DEPTH, depth);
    table_put(spans, SPAN_PARENT, parent);
    if (unlikely(!l->store->catalog->tracks.at[event->track].thread))
        put_threadless(l, event);
    const struct span_ids *ids = event_ids(event);
    if (ids) {
        put_id(spans, SPAN_ID, ids->id);
        put_id(spans, SPAN_PARENT_ID, ids->parent);
        put_id(spans, SPAN_ROOT_ID, ids->root);
        span.flags = SPAN_HAS_IDS | (event_has_own_id(event) ? SPAN_HAS_OWN_ID : 0);
    }
    if (event_thread_time(event))
        put_thread_time(spans, &span, event, detail_thread_time(event_thread_time(event)));
    set_stack(l, SPAN_STACK, span.row, event);
    span.flags |= set_result(l, span.row, event);
    if (unlikely(event->flags & EVENT_HAS_PARENT_FLOW)) {
        span.flags |= SPAN_HAS_PARENT_FLOW;
        l->has_parent_flows = true;
    }
    if (unlikely(track->waiting_flows.count))
        bind_waiting_flows(l, track, span);
    if (unlikely(event->flags & EVENT_HAS_FLOWS))
        bind_flows(l, event, span);
    return span;
}

static uint32_t innermost(const struct loaded_track *track) {
    return track->open.count ? vec_last(&track->open)->row : 0;
}

static ALWAYS_INLINE void load_begin(struct loader *l, struct loaded_track *track,
                                     const struct event *begin) {
    struct open_span span = add_span(l, track, begin, innermost(track), track->open.count);
    struct text details = arg_details(begin);
    if (details.size && !l->skips_args)
        span.args = args_wait(&l->args, &track->args, details);
    *vec_add(&track->open) = span;
    track->last_row = 0;
}

static ALWAYS_INLINE void set_args(struct loader *l, struct loaded_track *track,
                                   const struct open_span *span, const struct event *event) {
    if (!l->skips_args)
        table_set(
            l->spans, SPAN_ARG_SET, span->row,
            args_write(&l->args, &track->args, span->args, event, source_of(l->store, event)));
}

static ALWAYS_INLINE void load_end(struct loader *l, struct loaded_track *track,
                                   const struct event *end) {
    const struct open_span *span = &track->open.at[--track->open.count];
    table_set(l->spans, SPAN_DUR, span->row,
              end->flags & EVENT_UNFINISHED ? -1 : subtract_clamped(end->ts, span->ts));
    unsigned flags = span->flags | set_result(l, span->row, end);
    if (unlikely((end->flags & STILL_OPEN) == STILL_OPEN))
        flags |= SPAN_IS_OPEN;
    if (flags & SPAN_HAS_THREAD_TS && event_thread_time(end)) {
        table_set(l->spans, SPAN_THREAD_DUR, span->row,
                  subtract_clamped(event_thread_time(end)->data->integer, span->thread_ts));
        flags |= SPAN_HAS_THREAD_DUR;
    }
    set_stack(l, SPAN_END_STACK, span->row, end);
    if (flags)
        table_set(l->spans, SPAN_HAS, span->row, flags);
    track->last_row = 0;
    if (unlikely(event_awaited(end))) {
        l->spans->used_columns = SPAN_COLUMNS;
        table_set(l->spans, SPAN_AWAITED, span->row, event_awaited(end));
    }
    if (unlikely(end->flags & EVENT_HAS_FLOWS))
        bind_flows(l, end, *span);
    if (arg_details(end).size)
        set_args(l, track, span, end);
    else if (span->args.rows | span->args.details)
        set_args(l, track, span, &(struct event){.track = end->track, .thread = end->thread});
}

// As in Perfetto, an instant is the child of one that came just before it at the same time.
static bool follows_instant(const struct loaded_track *track, const struct event *event) {
    return track->last_row && track->last_ts == event->ts && !(event->flags & EVENT_TIMELESS);
}

static void load_instant(struct loader *l, struct loaded_track *track, const struct event *event) {
    bool is_inner = follows_instant(track, event);
    uint32_t depth = is_inner ? track->last_depth + 1 : track->open.count;
    struct open_span span =
        add_span(l, track, event, is_inner ? track->last_row : innermost(track), depth);
    table_put(l->spans, SPAN_HAS,
              span.flags | SPAN_IS_INSTANT |
                  (event->flags & EVENT_WAS_COMPLETE ? SPAN_WAS_COMPLETE : 0));
    if (event->details_size)
        set_args(l, track, &span, event);
    track->last_row = span.row;
    track->last_depth = depth;
    track->last_ts = event->ts;
}

static void load_flow(struct loader *l, struct loaded_track *track, const struct event *flow) {
    bool is_spanless = flow->flags & EVENT_SPANLESS;
    l->flow_events++;
    if (flow->subtype == FLOW_BRANCH_NEXT && !is_spanless) {
        *vec_add(&track->waiting_flows) = (struct waiting_flow){*flow, flow_order(l, flow)};
        return;
    }
    struct catalog *catalog = l->store->catalog;
    struct flow_anchor anchor = {
        flow->ts, track->last_row,
        flow->flags & EVENT_GLOBAL_FLOW ? ANY_PROCESS : catalog->threads.at[flow->thread].process,
        l->flow_events, flow_order(l, flow)};
    if (is_spanless) {
        anchor.span = 0;
    } else if (!follows_instant(track, flow) || flow->flags & EVENT_SKIPS_INSTANT) {
        anchor.span = innermost(track);
        anchor.span_start = anchor.span ? vec_last(&track->open)->ts : 0;
    }
    if (anchor.span || is_spanless)
        flow_steps_add(&l->flows, flow, anchor);
    else
        diagnostics_count(&catalog->diagnostics, &UNBOUND_FLOWS, 1);
}

static void load_counter(struct table *counters, const struct event *event) {
    table_add_row(counters);
    table_put(counters, COUNTER_TS, event->ts);
    table_put(counters, COUNTER_TRACK, event->track);
    table_put(counters, COUNTER_VALUE, (int64_t)bits_of_real(event->value));
}

static void load_log(struct store *store, const struct loaded_track *track,
                     const struct event *event) {
    struct table *logs = &store->tables[TABLE_LOGS];
    table_add_row(logs);
    table_put(logs, LOG_TS, event->ts);
    table_put(logs, LOG_THREAD, event->thread);
    table_put(logs, LOG_SOURCE, source_of(store, event));
    table_put(logs, LOG_CLASS, event->class);
    table_put(logs, LOG_SEVERITY, event->subtype);
    table_put(logs, LOG_TEXT, store_add_text(store, event_text(event, FIELD_MESSAGE)));
    const struct span_ids *ids = event_ids(event);
    if (!ids || trace_id_is_set(ids->parent))
        table_put(logs, LOG_AROUND, innermost(track));
    if (ids)
        put_id(logs, LOG_SPAN_ID, ids->parent);
}

// A profile's labels.
static uint32_t load_labels(struct loader *l, const struct event *event, uint32_t source) {
    event_each_arg (label, event)
        return l->skips_args ? 0
                             : args_write(&l->args, &(struct waiting_args){0},
                                          (struct waiting_size){0}, event, source);
    return 0;
}

static void load_sample(struct loader *l, const struct event *event) {
    struct store *store = l->store;
    uint32_t source = source_of(store, event) ?: catalog_stack_source(store->catalog, event->stack);
    struct table *samples =
        &store->tables[event->flags & EVENT_IN_PROCESS ? TABLE_STACK_SAMPLES : TABLE_PERF_SAMPLES];
    table_add_row(samples);
    table_put(samples, SAMPLE_TS, event->ts);
    table_put(samples, SAMPLE_THREAD, event->thread);
    table_put(samples, SAMPLE_CPU, event->cpu);
    table_put(samples, SAMPLE_MODE, event->subtype);
    table_put(samples, SAMPLE_STACK, event->stack);
    table_put(samples, SAMPLE_NAME, store->catalog->classes.at[event->class].name);
    table_put(samples, SAMPLE_PERIOD, (int64_t)event_period(event));
    table_put(samples, SAMPLE_WEIGHT, (int64_t)event_word(event, FIELD_WEIGHT));
    table_put(samples, SAMPLE_SOURCE, source);
    table_put(samples, SAMPLE_CLASS, event->class);
    table_put(samples, SAMPLE_THREAD_NAME, event->thread_name);
    table_put(samples, SAMPLE_OTHERS, store_sample_count(store) - samples->rows);
    table_put(samples, SAMPLE_SUMMED, (int64_t)event_word(event, FIELD_SAMPLES));
    table_put(samples, SAMPLE_ARG_SET, load_labels(l, event, source));
}

static void load_heap(struct loader *l, const struct event *event) {
    struct store *store = l->store;
    struct table *heap = &store->tables[TABLE_HEAP];
    const struct track *track = &store->catalog->tracks.at[event->track];
    struct heap_change change = event_heap_change(event);
    table_add_row(heap);
    table_put(heap, HEAP_TS, event->ts);
    table_put(heap, HEAP_PROCESS, track->process);
    table_put(heap, HEAP_NAME, track->name);
    table_put(heap, HEAP_STACK, event->stack);
    table_put(heap, HEAP_COUNT, change.count);
    table_put(heap, HEAP_SIZE, change.size);
    table_put(heap, HEAP_TRACK, event->track);
    table_put(heap, HEAP_CLASS, event->class);
    table_put(heap, HEAP_SUBTYPE, event->subtype);
    table_put(heap, HEAP_IS_SUM, event_is_sum(event));
    table_put(heap, HEAP_ARG_SET, load_labels(l, event, track->source));
}

static void load_kernel_event(struct loader *l, struct loaded_track *track,
                              const struct event *event) {
    struct table *events = &l->store->tables[TABLE_KERNEL_EVENTS];
    table_add_row(events);
    table_put(events, KERNEL_TS, event->ts);
    table_put(events, KERNEL_CLASS, event->class);
    table_put(events, KERNEL_CPU, event->cpu);
    table_put(events, KERNEL_THREAD, event->thread);
    if (!event->details_size || l->skips_args)
        return;
    struct text details = {(const char *)event->details, event->details_size};
    table_put(events, KERNEL_ARG_SET,
              args_write(&l->args, &track->args, args_wait(&l->args, &track->args, details),
                         &(struct event){0}, source_of(l->store, event)));
}

static NOINLINE void load_other(struct loader *l, struct loaded_track *track,
                                const struct event *event) {
    struct table *tables = l->store->tables;
    switch (event->kind) {
    case EVENT_INSTANT:
        return load_instant(l, track, event);
    case EVENT_COUNTER:
        return load_counter(&tables[TABLE_COUNTERS], event);
    case EVENT_FLOW:
        return load_flow(l, track, event);
    case EVENT_LOG:
        return load_log(l->store, track, event);
    case EVENT_SWITCH:
    case EVENT_WAKEUP:
    case EVENT_WAIT:
        return scheduling_add(&l->scheduling, event);
    case EVENT_SAMPLE:
        scheduling_add(&l->scheduling, event);
        return load_sample(l, event);
    case EVENT_HEAP:
        return load_heap(l, event);
    case EVENT_KERNEL:
        return load_kernel_event(l, track, event);
    default: // no table has them
        return;
    }
}

// Does what load_begin and load_end do for a run on one thread's track that has no details, and
// gives its length. Which of the two comes next cannot be predicted, so both take the same steps:
// an end fills in the next row in vain, and a begin sets the duration of that row.
static NOINLINE size_t load_run(struct table *spans, struct loaded_track *track,
                                const struct event *events, size_t count) {
    struct tail_column *tail = spans->tail;
    struct open_span *open = track->open.at;
    size_t depth = track->open.count, room = track->open.capacity, taken = 0;
    uint32_t row = spans->rows + 1, tail_start = spans->tail_start, id = events->track;
    for (; taken < count && depth < room && row < spans->stop; taken++) {
        const struct event *event = &events[taken];
        uint32_t is_end = event->kind, cell = row % BLOCK_ROWS;
        if (is_end > 1 || event->track != id || event->flags || event->details_size)
            break;
        open[depth] = (struct open_span){event->ts, .row = row};
        const struct open_span *span = &open[depth - is_end];
        int64_t dur;
        if (span->row < tail_start || span->flags | span->args.rows | span->args.details ||
            __builtin_sub_overflow(event->ts, span->ts, &dur))
            break;
        tail[SPAN_TS].cells[cell] = event->ts;
        tail[SPAN_TRACK].cells[cell] = id;
        tail[SPAN_CLASS].cells[cell] = event->class;
        tail[SPAN_DEPTH].cells[cell] = (int64_t)depth;
        tail[SPAN_PARENT].cells[cell] = open[depth - (depth > 0)].row & -(uint32_t)(depth > 0);
        tail[SPAN_DUR].cells[span->row % BLOCK_ROWS] = dur;
        row += 1 - is_end;
        depth += 1 - 2 * (size_t)is_end;
    }
    spans->rows = row - 1;

    track->open.count = depth;
    track->last_row = taken ? 0 : track->last_row;
    return taken;
}

static bool starts_run(const struct loader *l, const struct event *event, const struct event *end) {
    return !l->had_details && event + 1 < end && event[1].track == event->track &&
           l->store->catalog->tracks.at[event->track].thread &&
           l->tracks.at[event->track].waiting_flows.count == 0;
}

static NOINLINE bool load_batch(struct loader *l, const struct batch *batch, struct error *err) {
    if (batch->events.count == 0)
        return true;
    (void)vec_slot(&l->tracks, l->store->catalog->tracks.count);
    enum { PREFETCHED = 24 };
    uint32_t details = 0;
    const struct event *event = batch->events.at;
    for (const struct event *end = event + batch->events.count; event < end; event++) {
        if (end - event > PREFETCHED) // another CPU has written them
            __builtin_prefetch(event[PREFETCHED].details);
        struct loaded_track *track = &l->tracks.at[event->track];
        size_t run = starts_run(l, event, end) ? load_run(l->spans, track, event, end - event) : 0;
        details |= event->kind <= EVENT_END ? event->details_size : 0;
        if (run)
            event += run - 1;
        else if (event->kind == EVENT_BEGIN)
            load_begin(l, track, event);
        else if (event->kind == EVENT_END)
            load_end(l, track, event);
        else
            load_other(l, track, event);
    }
    l->had_details = details;
    return spool_ok(&l->store->cells, err) && spool_ok(&l->store->texts, err);
}

static void loader_deinit(struct loader *l) {
    vec_each (track, &l->tracks) {
        vec_deinit(&track->open);
        waiting_args_deinit(&track->args);
        vec_deinit(&track->waiting_flows);
    }
    vec_deinit(&l->tracks);
    flattener_deinit(&l->args.flattener);
    flow_steps_deinit(&l->flows);
    scheduling_deinit(&l->scheduling);
}

// Seals all the tables that are in the spool.
static bool seal(struct store *store, struct spool *spool, struct error *err) {
    for (struct table *table = store->tables; table < store->tables + TABLES; table++) {
        if (table->is_full)
            return fail(err, "a table would have more than %u rows: select part of the trace",
                        MAX_ROWS);
        if (table->spool == spool)
            table_seal(table);
    }
    const char *cells = spool_map(spool, err);
    for (struct table *table = store->tables; table < store->tables + TABLES; table++)
        if (table->spool == spool)
            table_map(table, cells);
    return cells;
}

static bool add_parent_flows(struct store *store, struct error *err) {
    if (!store_link_spans(store, err))
        return false;
    struct table *links = &store->tables[TABLE_FLOWS];
    for (uint32_t child = 1; child <= store->tables[TABLE_SPANS].rows; child++) {
        uint32_t parent = span_parent(store, child);
        if (!parent || !(span_get(store, SPAN_HAS, child) & SPAN_HAS_PARENT_FLOW) ||
            span_get(store, SPAN_TS, parent) > span_get(store, SPAN_TS, child))
            continue;
        table_add_row(links);
        table_put(links, FLOW_OUT, parent);
        table_put(links, FLOW_IN, child);
    }
    return true;
}

static void store_init(struct store *store, struct catalog *catalog) {
    static const uint8_t COLUMNS[TABLES] = {
        [TABLE_SPANS] = SPAN_COLUMNS,
        [TABLE_ARGS] = ARG_COLUMNS,
        [TABLE_COUNTERS] = COUNTER_COLUMNS,
        [TABLE_FLOWS] = FLOW_COLUMNS,
        [TABLE_LOGS] = LOG_COLUMNS,
        [TABLE_SCHED] = SCHED_COLUMNS,
        [TABLE_CPU_STRETCHES] = STRETCH_COLUMNS,
        [TABLE_THREAD_STATES] = THREAD_STATE_COLUMNS,
        [TABLE_PERF_SAMPLES] = SAMPLE_COLUMNS,
        [TABLE_STACK_SAMPLES] = SAMPLE_COLUMNS,
        [TABLE_HEAP] = HEAP_COLUMNS,
        [TABLE_KERNEL_EVENTS] = KERNEL_COLUMNS,
    };
    const char *folder = store->folder;
    store_deinit(store);
    store->cells.folder = store->flow_cells.folder = store->texts.folder = folder;
    store->catalog = catalog;
    for (size_t i = 0; i < TABLES; i++)
        table_init(&store->tables[i], COLUMNS[i],
                   i == TABLE_FLOWS ? &store->flow_cells : &store->cells);
    store->tables[TABLE_SPANS].used_columns = SPAN_RARE_COLUMNS;
}

static bool load(struct store *store, struct reader *events, struct catalog *catalog,
                 bool skips_args, struct error *err) {
    store_init(store, catalog);
    SCOPED(loader_deinit)
    struct loader l = {store, &store->tables[TABLE_SPANS],
                       .args = {store, {.catalog = catalog, .uses_prefixes = true}},
                       .scheduling = {store}, .skips_args = skips_args};
    SCOPED(batch_deinit) struct batch batch = {0};
    do {
        if ((events && !reader_next(events, &batch, err)) || !load_batch(&l, &batch, err))
            return false;
    } while (!batch_is_end(&batch));
    vec_each (track, &l.tracks)
        diagnostics_count(&catalog->diagnostics, &UNBOUND_FLOWS, track->waiting_flows.count);
    vec_each (key, &l.args.flattener.keys)
        *vec_add(&store->arg_keys) = (struct arg_key){key->name, key->flat_name};
    store->text_bytes = spool_map(&store->texts, err);
    return store->text_bytes && scheduling_finish(&l.scheduling, err) &&
           seal(store, &store->cells, err) &&
           flow_steps_join(&l.flows, &store->tables[TABLE_FLOWS], &catalog->diagnostics, err) &&
           (!l.has_parent_flows || add_parent_flows(store, err)) &&
           seal(store, &store->flow_cells, err);
}

bool store_load(struct store *store, struct reader *events, struct catalog *catalog,
                struct error *err) {
    return load(store, events, catalog, false, err);
}

bool store_load_without_args(struct store *store, struct reader *events, struct catalog *catalog,
                             struct error *err) {
    return load(store, events, catalog, true, err);
}

void store_deinit(struct store *store) {
    for (size_t i = 0; i < TABLES; i++)
        table_deinit(&store->tables[i]);
    spool_deinit(&store->cells);
    spool_deinit(&store->flow_cells);
    spool_deinit(&store->texts);
    spool_deinit(&store->kept_blocks);
    vec_deinit(&store->arg_keys);
    scratch_deinit(&store->span_parents);
    scratch_deinit(&store->log_spans);
    scratch_deinit(&store->sample_spans);
    *store = (struct store){0};
}
