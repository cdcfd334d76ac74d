#include "reports/tree/walk.h"

#include "model/ids.h"
#include "store/blocks.h"
#include "store/spans.h"

enum mark { MARK_NONE, MARK_ON_THE_WAY, MARK_WANTED };

// What is still to be shown under one span.
struct tree_level {
    struct row_list spans, logs;
    bool is_wanted;
};

static int64_t log_time(const struct store *store, uint32_t log) {
    return store_get(store, TABLE_LOGS, LOG_TS, log);
}

static int spans_by_time(const void *store, uint32_t a, uint32_t b) {
    return COMPARE(span_get(store, SPAN_TS, a), span_get(store, SPAN_TS, b));
}

static int logs_by_time(const void *store, uint32_t a, uint32_t b) {
    return COMPARE(log_time(store, a), log_time(store, b));
}

static bool has_id(const struct store *store, uint32_t span, struct trace_id id) {
    bool is_under = trace_id_is_set(id) &&
                    (trace_id_equal(store_get_id(store, TABLE_SPANS, SPAN_ROOT_ID, span), id) ||
                     trace_id_equal(store_get_id(store, TABLE_SPANS, SPAN_PARENT_ID, span), id));
    return is_under || (span_has_id(store, SPAN_ID, span) &&
                        trace_id_equal(store_get_id(store, TABLE_SPANS, SPAN_ID, span), id));
}

static bool may_have(const struct table *spans, enum span_column column, struct block_rows rows,
                     struct trace_id id) {
    const struct block *block = table_block(spans, column, rows);
    return block->min <= (int64_t)id.low && (int64_t)id.low <= block->max;
}

static void mark(struct tree_walk *w, uint32_t span) {
    uint8_t *marks = w->marks.at;
    marks[span] = MARK_WANTED;
    for (uint32_t up = span; (up = span_cause(w->store, up)) && !marks[up];)
        marks[up] = MARK_ON_THE_WAY;
}

static bool mark_wanted(struct tree_walk *w, struct trace_id id, struct error *err) {
    const struct table *spans = &w->store->tables[TABLE_SPANS];
    bool found = false;
    for (size_t number = 0; number < table_block_count(spans); number++) {
        struct block_rows rows = table_block_rows(spans, number);
        if (!may_have(spans, SPAN_ID, rows, id) && !may_have(spans, SPAN_ROOT_ID, rows, id) &&
            !may_have(spans, SPAN_PARENT_ID, rows, id))
            continue;
        for (uint32_t span = rows.first; span < rows.first + rows.count; span++) {
            if (has_id(w->store, span, id)) {
                found = true;
                mark(w, span);
            }
        }
    }
    SCOPED(buffer_deinit) struct buffer text = {0};
    trace_id_show(&text, id);
    return found || fail(err, "no span has the id %s", buffer_string(&text));
}

static void note_causes(void *walk, struct block_rows rows) {
    const struct tree_walk *w = walk;
    span_causes(w->store, rows, (uint32_t *)w->causes.at + rows.first);
}

bool tree_walk_init(struct tree_walk *w, struct store *store, struct tree_part part,
                    struct error *err) {
    const struct table *spans = &store->tables[TABLE_SPANS];
    *w = (struct tree_walk){store, .requests = part.requests};
    if ((part.id || part.requests) && !scratch_init(&w->marks, spans->rows + (size_t)1, err))
        return false;
    if (!store_link_spans(store, err) || (part.id && !mark_wanted(w, *part.id, err)) ||
        !scratch_init(&w->causes, (spans->rows + (size_t)1) * sizeof(uint32_t), err))
        return false;
    table_each_block(spans, note_causes, w);
    struct index_order by_cause = {NULL, spans_by_time, store, .keys = w->causes.at},
                       by_span = {NULL, logs_by_time, store, .keys = store->log_spans.at};
    return index_build(&w->children, by_cause, spans->rows, err) &&
           index_build(&w->logs, by_span, store->tables[TABLE_LOGS].rows, err);
}

static ALWAYS_INLINE void descend(struct tree_walk *w, uint32_t span, bool is_wanted) {
    struct tree_level level = {index_find_key(&w->children, span), .is_wanted = is_wanted};
    if (is_wanted && w->takes_logs)
        level.logs = index_find_key(&w->logs, span);
    if (level.spans.at < level.spans.end || level.logs.at < level.logs.end)
        *vec_add(&w->levels) = level;
}

// Goes back up the way, until it ends at that span.
static void retreat_to(struct tree_walk *w, uint32_t span) {
    while (w->way.count && *vec_last(&w->way) != span)
        ((uint8_t *)w->marks.at)[w->way.at[--w->way.count]] = MARK_NONE;
}

// What its way shares with that of the request before is not shown again.
static void enter_request(struct tree_walk *w, uint32_t request, tree_lines *lines) {
    uint8_t *marks = w->marks.at;
    uint32_t shared = request, steps = 0;
    for (; shared && !marks[shared]; shared = span_cause(w->store, shared))
        steps++;
    retreat_to(w, shared);
    uint32_t first = w->way.count, span = request;
    for (uint32_t depth = first + steps; depth-- > first; span = span_cause(w->store, span)) {
        *vec_slot(&w->way, depth) = span;
        marks[span] = MARK_ON_THE_WAY;
    }
    for (uint32_t depth = first; depth < w->way.count; depth++)
        *vec_add(lines) = (struct tree_line){w->way.at[depth], depth};
    descend(w, request, true);
}

void tree_walk_start(struct tree_walk *w, bool takes_logs) {
    w->takes_logs = takes_logs;
    w->levels.count = w->requests_done = 0;
    retreat_to(w, 0);
    if (!w->requests)
        descend(w, 0, !w->marks.at);
}

static ALWAYS_INLINE void step(struct tree_walk *w, tree_lines *lines) {
    struct tree_level *level = vec_last(&w->levels);
    uint32_t depth = w->way.count + w->levels.count - 1;
    bool has_span = level->spans.at < level->spans.end;
    if (level->logs.at < level->logs.end &&
        (!has_span ||
         log_time(w->store, *level->logs.at) <= span_get(w->store, SPAN_TS, *level->spans.at))) {
        *vec_add(lines) = (struct tree_line){*level->logs.at++, depth, .is_log = true};
    } else if (has_span) {
        uint32_t span = *level->spans.at++;
        enum mark mark = level->is_wanted ? MARK_WANTED : ((const uint8_t *)w->marks.at)[span];
        if (mark == MARK_NONE)
            return;
        *vec_add(lines) = (struct tree_line){span, depth};
        descend(w, span, mark == MARK_WANTED);
    } else {
        w->levels.count--;
    }
}

bool tree_walk_next(struct tree_walk *w, tree_lines *lines, size_t count) {
    lines->count = 0;
    while (lines->count < count) {
        if (w->levels.count)
            step(w, lines);
        else if (w->requests && w->requests_done < w->requests->count)
            enter_request(w, w->requests->at[w->requests_done++], lines);
        else
            break;
    }
    return lines->count > 0;
}

void tree_walk_deinit(struct tree_walk *w) {
    index_deinit(&w->children);
    index_deinit(&w->logs);
    scratch_deinit(&w->causes);
    scratch_deinit(&w->marks);
    vec_deinit(&w->levels);
    vec_deinit(&w->way);
}
