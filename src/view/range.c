// The profile of a range of time on some tracks: the call tree of `weft flame`, and a table of
// names. A span counts with the part of it that is in the range.
#include "analysis/call_tree.h"
#include "analysis/span_timer.h"
#include "base/json_out.h"
#include "view/answers.h"

enum {
    MAX_NODES = 200000, // then, spans with a new stack are summed under OTHERS
    LEAST_PART = 50000, // a node with less than this part of the whole is not sent
};
#define OTHERS "(other spans)"

struct name_sums {
    int64_t count, total, self, longest, failed;
};

struct open_span {
    uint32_t node, name;
    int64_t end;
    bool is_finished;
};

struct span_stack {
    VEC(struct open_span) open;
    span_timer timer;
    bool is_wanted;
};

struct range {
    const struct timeline_index *index;
    const struct lane_request *request;
    struct call_tree tree;
    VEC(struct name_sums) sums;    // by the tree's names
    VEC(uint32_t) names;           // the tree's, by the catalog's
    VEC(struct span_stack) stacks; // by track
    uint32_t others;
};

static void range_deinit(struct range *r) {
    call_tree_deinit(&r->tree);
    vec_deinit(&r->sums);
    vec_deinit(&r->names);
    vec_each (stack, &r->stacks) {
        vec_deinit(&stack->open);
        vec_deinit(&stack->timer);
    }
    vec_deinit(&r->stacks);
}

// Spans.

static uint32_t tree_name(struct range *r, uint32_t string) {
    uint32_t *name = vec_slot(&r->names, string);
    if (unlikely(!*name))
        *name = string_pool_intern(&r->tree.names,
                                   catalog_text(r->index->items.store->catalog, string));
    return *name;
}

static uint32_t node_under(struct range *r, uint32_t parent, uint32_t name) {
    struct call_tree *tree = &r->tree;
    if (tree->nodes.count < MAX_NODES || !parent)
        return call_tree_child(tree, parent, name, false);
    if (tree->nodes.at[parent].name == r->others)
        return parent;
    return map_get(&tree->children, pack_pair(parent, name), false)
               ?: call_tree_child(tree, parent, r->others, false);
}

static void end_spans(struct range *r, struct span_stack *stack, size_t depth) {
    while (stack->open.count > depth) {
        const struct open_span *span = &stack->open.at[--stack->open.count];
        struct span_times times = span_timer_end(&stack->timer, span->end, span->is_finished);
        struct name_sums *sums = &r->sums.at[span->name];
        int64_t *self = &r->tree.nodes.at[span->node].self;
        if (!span->is_finished)
            continue;
        times.self = MAX(times.self, 0);
        *self = add_clamped(*self, times.self);
        sums->self = add_clamped(sums->self, times.self);
        sums->total = add_clamped(sums->total, times.dur);
        sums->longest = MAX(sums->longest, times.dur);
    }
}

// The store does not say when, so a span that the window cuts has its share.
static int64_t awaited_within(const struct store *store, const struct cell *span,
                              struct window window) {
    int64_t awaited = span_get(store, SPAN_AWAITED, span->row);
    if (likely(!awaited) || (span->start >= window.from && span->end <= window.to))
        return awaited;
    int64_t inside = subtract_clamped(MIN(span->end, window.to), MAX(span->start, window.from));
    return round_clamped((double)awaited * (double)inside /
                         (double)MAX(subtract_clamped(span->end, span->start), 1));
}

static void add_span(struct range *r, struct span_stack *stack, const struct cell *span,
                     uint32_t depth) {
    end_spans(r, stack, depth);
    uint32_t name = tree_name(r, span->label);
    uint32_t node = node_under(r, stack->open.count ? vec_last(&stack->open)->node : 0, name);
    struct name_sums *sums = vec_slot(&r->sums, name);
    sums->count++;
    sums->failed += !!(span->flags & CELL_FAILED);
    struct window window = r->request->window;
    *vec_add(&stack->open) =
        (struct open_span){node, name, MIN(span->end, window.to), !(span->flags & CELL_UNFINISHED)};
    span_timer_begin(&stack->timer, MAX(span->start, window.from), 0);
    span_timer_await(&stack->timer, awaited_within(r->index->items.store, span, window));
}

static bool block_may_overlap(const struct table *spans, size_t number, struct window window) {
    const struct block *ts = &spans->columns[SPAN_TS].blocks.at[number],
                       *dur = &spans->columns[SPAN_DUR].blocks.at[number];
    return ts->min <= window.to && (dur->min < 0 || add_clamped(ts->max, dur->max) >= window.from);
}

// An instant may be at either end. A span that only touches one is outside.
static bool overlaps(const struct cell *span, struct window window) {
    return span->start == span->end ? span->start >= window.from && span->start <= window.to
                                    : span->start < window.to && span->end > window.from;
}

// If a span has time in the range then so has its parent, which is an earlier row.
static void add_block(struct range *r, const struct table *spans, size_t number) {
    uint32_t last = MIN(spans->rows, (number + 1) * BLOCK_ROWS - 1);
    for (uint32_t row = MAX(number * BLOCK_ROWS, 1); row <= last; row++) {
        struct span_stack *stack = &r->stacks.at[table_get(spans, SPAN_TRACK, row)];
        if (!stack->is_wanted)
            continue;
        struct cell span = item_cell(&r->index->items, ITEM_SPAN, row);
        if (overlaps(&span, r->request->window))
            add_span(r, stack, &span, table_get(spans, SPAN_DEPTH, row));
    }
}

static void add_spans(struct range *r) {
    const struct store *store = r->index->items.store;
    const struct table *spans = &store->tables[TABLE_SPANS];
    r->others = string_pool_intern(&r->tree.names, text_of(OTHERS));
    (void)vec_slot(&r->tree.nodes, 0);
    (void)vec_slot(&r->stacks, store->catalog->tracks.count);
    vec_each (number, &r->request->lanes)
        if (r->index->lanes.at[*number].kind == ITEM_SPAN)
            r->stacks.at[r->index->lanes.at[*number].key.owner].is_wanted = true;
    for (size_t block = 0; block <= spans->rows / BLOCK_ROWS; block++) {
        if (!block_may_overlap(spans, block, r->request->window))
            continue;
        if (is_cancelled(r->request->cancellation))
            return;
        add_block(r, spans, block);
    }
    vec_each (stack, &r->stacks)
        end_spans(r, stack, 0);
}

// Samples and allocations.

static uint32_t heap_track(const struct catalog *catalog, struct lane_key key) {
    vec_each (track, &catalog->tracks)
        if (track->kind == TRACK_HEAP && track->process == key.owner && track->name == key.detail)
            return track - catalog->tracks.at;
    return 0;
}

static void add_samples(struct profile *profile, const struct range *r, const struct lane *lane) {
    struct window window = {r->request->window.from, r->request->window.to};
    const struct table *samples = &r->index->items.store->tables[ITEM_CLASSES[lane->kind].table];
    for (struct walk walk = walk_start(r->index, lane, window); walk_next(&walk);) {
        struct event event = {.stack = walk.cell.label,
                              .class = table_get(samples, SAMPLE_CLASS, walk.cell.row),
                              .thread = lane->key.owner};
        if (walk.cell.start >= window.from)
            profile_add_sample(profile, &event, table_get(samples, SAMPLE_SUMMED, walk.cell.row),
                               table_get(samples, SAMPLE_PERIOD, walk.cell.row));
    }
}

static void add_allocations(struct profile *profile, const struct range *r,
                            const struct lane *lane) {
    struct window window = {r->request->window.from, r->request->window.to};
    SCOPED(buffer_deinit) struct buffer details = {0};
    struct detail *detail =
        (struct detail *)buffer_extend(&details, detail_footprint(sizeof(struct heap_change)));
    *detail = (struct detail){FIELD_HEAP_CHANGE, sizeof(struct heap_change)};
    struct event event = {.kind = EVENT_HEAP,
                          .track = heap_track(profile->catalog, lane->key),
                          .details = detail,
                          .details_size = details.count};
    for (struct walk walk = walk_start(r->index, lane, window); walk_next(&walk);) {
        event.stack = walk.cell.label;
        struct heap_change change = {.size = round_clamped(walk.cell.high)};
        memcpy(detail->data, &change, sizeof change);
        if (walk.cell.start >= window.from)
            profile_add(profile, &event);
    }
}

// A function that calls itself counts once.
static void add_totals(struct range *r) {
    const struct call_node *nodes = r->tree.nodes.at;
    for (uint32_t id = 1; id < r->tree.nodes.count; id++) {
        uint32_t outer = nodes[id].parent;
        while (outer && (nodes[outer].name != nodes[id].name || nodes[outer].is_owner))
            outer = nodes[outer].parent;
        struct name_sums *sums = vec_slot(&r->sums, nodes[id].name);
        if (!outer) // a thread stands for its samples that have no stack
            sums->total =
                add_clamped(sums->total, nodes[id].is_owner ? nodes[id].self : nodes[id].total);
    }
}

static void add_stacks(struct range *r, enum item_kind kind) {
    SCOPED(profile_deinit) struct profile profile = {r->index->items.store->catalog};
    vec_each (number, &r->request->lanes)
        if (r->index->lanes.at[*number].kind == kind && !is_cancelled(r->request->cancellation))
            (kind == ITEM_HEAP ? add_allocations : add_samples)(&profile, r,
                                                                &r->index->lanes.at[*number]);
    profile_finish(&profile);
    call_tree_add(&r->tree, &profile, kind == ITEM_HEAP ? MEASURE_ALLOCATED : MEASURE_CPU);
    vec_each (node, &r->tree.nodes) {
        struct name_sums *sums = vec_slot(&r->sums, node->name);
        sums->self = add_clamped(sums->self, node->self);
    }
}

// The answer.

// Five numbers for each node, which comes after its parent.
static void put_nodes(struct buffer *out, const struct call_tree *tree) {
    int64_t least = MAX(tree->nodes.at->total / LEAST_PART, 1);
    VEC(uint32_t) numbers = {0}; // one more than a node's place in the answer
    uint32_t count = 0;
    put_open(out, "nodes", '[');
    vec_each (node, &tree->nodes) {
        bool is_sent = count == 0 || (node->total >= least && numbers.at[node->parent]);
        *vec_add(&numbers) = is_sent ? ++count : 0;
        if (!is_sent)
            continue;
        put_integer(out, NULL, numbers.at[node->parent] - 1);
        put_integer(out, NULL, node->name);
        put_integer(out, NULL, node->total);
        put_integer(out, NULL, node->self);
        put_integer(out, NULL, node->is_owner);
    }
    put_close(out, ']');
    vec_deinit(&numbers);
}

static void put_names(struct buffer *out, struct range *r) {
    put_open(out, "names", '[');
    for (uint32_t name = 0; name < MAX(r->tree.names.texts.count, 1); name++) {
        const struct name_sums *sums = vec_slot(&r->sums, name);
        put_open(out, NULL, '[');
        put_text(out, NULL, string_pool_get(&r->tree.names, name));
        put_integer(out, NULL, sums->count);
        put_integer(out, NULL, sums->total);
        put_integer(out, NULL, sums->self);
        put_integer(out, NULL, sums->longest);
        put_integer(out, NULL, sums->failed);
        put_close(out, ']');
    }
    put_close(out, ']');
}

void answer_profile(struct buffer *out, const struct timeline_index *index,
                    const struct lane_request *request) {
    SCOPED(range_deinit) struct range r = {index, request};
    enum item_kind kind =
        request->lanes.count ? index->lanes.at[*request->lanes.at].kind : ITEM_SPAN;
    if (kind == ITEM_SPAN)
        add_spans(&r);
    else if (has_profile(kind))
        add_stacks(&r, kind);
    call_tree_finish(&r.tree);
    if (kind != ITEM_SPAN)
        add_totals(&r);
    put_open(out, NULL, '{');
    put_nodes(out, &r.tree);
    put_names(out, &r);
    if (r.tree.sampled.samples && r.tree.unit != UNIT_SAMPLES)
        put_integer(out, "inPeriods", true);
    put_close(out, '}');
}
