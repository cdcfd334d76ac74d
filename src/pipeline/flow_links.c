#include "pipeline/flow_links.h"

#include "store/spans.h"

static const struct diagnostic REVERSED = {
    "arrows_reversed", SEVERITY_DATA_LOSS,
    "directions of arrows between slices that start together"};
static const struct diagnostic FLOW_ARGS = {"flow_arguments", SEVERITY_DATA_LOSS,
                                            "arguments of flow events, which become plain arrows"};
static const struct diagnostic FLOW_NAMES = {"flow_names", SEVERITY_INFO,
                                             "named flow events that were written as plain arrows"};

// Finding them.

struct finder {
    struct flow_links *links;
    const struct store *store;
    struct batch scratch;
    uint64_t count;
};

static void add_end(struct finder *f, uint32_t span, struct flow_link link) {
    batch_clear(&f->scratch);
    const struct event *end = batch_start(&f->scratch, EVENT_FLOW, span);
    batch_add_flow(&f->scratch, link);
    sorter_add(&f->links->ends, end);
}

static bool is_on_thread(const struct store *store, uint32_t span) {
    return catalog_is_threads_own(store->catalog, span_get(store, SPAN_TRACK, span));
}

// A reader meets the spans in order of time and then of the file, and must meet the start first.
static bool comes_after(const struct store *store, uint32_t a, uint32_t b) {
    int64_t a_ts = span_get(store, SPAN_TS, a), b_ts = span_get(store, SPAN_TS, b);
    return a_ts != b_ts ? a_ts > b_ts : a > b;
}

static void add_link(struct finder *f, uint32_t from, uint32_t to) {
    if (comes_after(f->store, from, to))
        return add_link(f, to, from);
    uint32_t origin = is_on_thread(f->store, from) && is_on_thread(f->store, to) ? 0 : from;
    f->count++;
    add_end(f, from, (struct flow_link){f->count, FLOW_BEGIN, origin});
    add_end(f, to, (struct flow_link){f->count, FLOW_END, origin});
}

static int64_t pair_key(uint32_t a, uint32_t b) {
    return (int64_t)pack_pair(MAX(a, b), MIN(a, b));
}

static int64_t spans_of_flow(const void *store, uint32_t flow) {
    return pair_key(store_get(store, TABLE_FLOWS, FLOW_OUT, flow),
                    store_get(store, TABLE_FLOWS, FLOW_IN, flow));
}

// A trace that weft converted before has these flows already.
static bool add_parent_flows(struct finder *f, struct store *store, struct error *err) {
    SCOPED(index_deinit) struct index flows = {0};
    struct index_order order = {.key = spans_of_flow, .context = store};
    if (!store_link_spans(store, err) ||
        !index_build(&flows, order, store->tables[TABLE_FLOWS].rows, err))
        return false;
    for (uint32_t span = 1; span <= store->tables[TABLE_SPANS].rows; span++) {
        uint32_t parent = span_parent(store, span);
        if (!parent || span_get(store, SPAN_TRACK, parent) == span_get(store, SPAN_TRACK, span))
            continue;
        struct row_list same = index_find(&flows, pair_key(parent, span), pair_key(parent, span));
        if (same.at == same.end)
            add_link(f, parent, span);
    }
    return true;
}

bool flow_links_find(struct flow_links *links, struct store *store, unsigned features,
                     struct error *err) {
    struct finder f = {links, store};
    for (uint32_t row = 1; row <= store->tables[TABLE_FLOWS].rows; row++) {
        uint32_t from = store_get(store, TABLE_FLOWS, FLOW_OUT, row),
                 to = store_get(store, TABLE_FLOWS, FLOW_IN, row);
        links->reversed += comes_after(store, from, to);
        add_link(&f, from, to);
    }
    links->are_found = !(features & DRAWS_PARENTS) || add_parent_flows(&f, store, err);
    batch_deinit(&f.scratch);
    return links->are_found;
}

void flow_links_deinit(struct flow_links *links) {
    sorter_deinit(&links->ends);
}

// Putting them on the spans.

struct placer {
    struct reader reader;
    struct reader *from;
    struct flow_links *links;
    struct catalog *catalog;
    unsigned features;
    struct batch in, ends;
    size_t next_end;
    int64_t spans;
    VEC(struct id_stack { VEC(struct trace_id) open; }) tracks;
    bool has_ids; // so far; the spans before the first id are not on the stacks
    struct map open_flows;
    int64_t last_flow;
};

// Keeps the track's stack, and tells whether the event has a parent that is not on top of it.
static bool follow_spans(struct placer *p, const struct event *event) {
    struct id_stack *track = vec_slot(&p->tracks, event->track);
    if (event->kind == EVENT_END) {
        track->open.count -= track->open.count > 0;
        return false;
    }
    const struct span_ids *ids = event_ids(event);
    bool is_elsewhere =
        ids && trace_id_is_set(ids->parent) &&
        !(track->open.count && trace_id_equal(*vec_last(&track->open), ids->parent));
    if (event->kind == EVENT_BEGIN)
        *vec_add(&track->open) = ids ? ids->id : (struct trace_id){0};
    return is_elsewhere;
}

// Perfetto reports an error for a flow event outside a span, for a begin whose id is in use, and
// for any other whose id is not. Only flow events that come in order of time can be checked here.
static bool can_stay(struct placer *p, const struct event *flow) {
    bool is_open = map_get(&p->open_flows, flow->key, 0), is_in_order = flow->ts >= p->last_flow;
    map_put(&p->open_flows, flow->key, 0, flow->subtype != FLOW_END);
    p->last_flow = flow->ts;
    return p->features & HOLDS_FLOW_EVENTS && is_in_order &&
           !(flow->flags & (EVENT_GLOBAL_FLOW | EVENT_SPANLESS | EVENT_SKIPS_INSTANT)) &&
           is_open != (flow->subtype == FLOW_BEGIN) &&
           catalog_is_threads_own(p->catalog, flow->track) &&
           vec_slot(&p->tracks, flow->track)->open.count;
}

static bool calls_for_links(struct placer *p, const struct event *event) {
    if (unlikely(event->flags & EVENT_HAS_FLOWS))
        return true;
    if (unlikely(event->kind > EVENT_INSTANT))
        return event->kind == EVENT_FLOW && !can_stay(p, event);
    p->has_ids |= event_ids(event) != NULL;
    return (p->has_ids || p->features & HOLDS_FLOW_EVENTS) && follow_spans(p, event) &&
           p->features & DRAWS_PARENTS;
}

static bool watch_read(struct reader *reader, struct batch *out, struct error *err) {
    struct placer *p = (struct placer *)reader;
    if (!reader_next(p->from, out, err))
        return false;
    vec_each (event, &out->events) {
        if (calls_for_links(p, event)) {
            p->links->are_needed = true;
            return fail(err, "the arrows have not been found");
        }
    }
    return true;
}

// NULL if the last span has no more.
static const struct flow_link *next_link(struct placer *p, struct error *err) {
    if (p->next_end == p->ends.events.count) {
        batch_clear(&p->ends);
        p->next_end = 0;
        if (!sorter_next(&p->links->ends, &p->ends, err) || p->ends.events.count == 0)
            return NULL;
    }
    if (p->ends.events.at[p->next_end].ts != p->spans)
        return NULL;
    return detail_flow(p->ends.events.at[p->next_end++].details);
}

static void leave_out(struct placer *p, const struct event *flow) {
    diagnostics_count(&p->catalog->diagnostics, &FLOW_NAMES,
                      p->catalog->classes.at[flow->class].name != 0);
    event_each_arg (arg, flow)
        diagnostics_count(&p->catalog->diagnostics, &FLOW_ARGS, 1);
}

static void place(struct placer *p, const struct event *event, struct batch *out,
                  struct error *err) {
    if (event->kind == EVENT_FLOW)
        return leave_out(p, event);
    bool is_span = event->kind == EVENT_BEGIN || event->kind == EVENT_INSTANT;
    p->spans += is_span;
    const struct flow_link *link = is_span ? next_link(p, err) : NULL;
    struct event *placed = batch_borrow(out, event);
    if (!link && !(event->flags & EVENT_HAS_FLOWS))
        return;
    placed->flags &= ~EVENT_HAS_FLOWS;
    placed->details_size = 0;
    event_each_detail (detail, event)
        if (detail->field != FIELD_FLOW)
            batch_copy_detail(out, detail);
    for (; link; link = next_link(p, err))
        batch_add_flow(out, *link);
}

static bool place_read(struct reader *reader, struct batch *out, struct error *err) {
    struct placer *p = (struct placer *)reader;
    while (out->events.count == 0 && reader_next(p->from, &p->in, err) && p->in.events.count)
        vec_each (event, &p->in.events)
            place(p, event, out, err);
    return !err->failed;
}

static void placer_close(struct reader *reader) {
    struct placer *p = (struct placer *)reader;
    batch_deinit(&p->in);
    batch_deinit(&p->ends);
    vec_each (track, &p->tracks)
        vec_deinit(&track->open);
    vec_deinit(&p->tracks);
    map_deinit(&p->open_flows);
    free(p);
}

struct reader *flow_links_open(struct flow_links *links, struct reader *from,
                               struct catalog *catalog, unsigned features) {
    struct placer *p = NEW(struct placer);
    *p = (struct placer){
        {links->are_found ? place_read : watch_read, placer_close}, from, links, catalog, features};
    if (links->are_found)
        sorter_rewind(&links->ends);
    diagnostics_count(&catalog->diagnostics, &REVERSED, links->reversed);
    return &p->reader;
}
