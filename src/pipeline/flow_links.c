#include "pipeline/flow_links.h"

#include "pipeline/flow_chains.h"
#include "pipeline/sorted_events.h"
#include "pipeline/tape.h"
#include "store/spans.h"

static const struct diagnostic REVERSED = {
    "arrows_reversed", SEVERITY_DATA_LOSS,
    "directions of arrows between slices that start together"};
static const struct diagnostic FLOW_ARGS = {"flow_arguments", SEVERITY_DATA_LOSS,
                                            "arguments of flow events, which become plain arrows"};
static const struct diagnostic FLOW_NAMES = {"flow_names", SEVERITY_DATA_LOSS,
                                             "names of flow events, which become plain arrows"};

// Finding them.

struct finder {
    struct sorter *ends; // by span
    const struct store *store;
    uint64_t count;
};

static void add_end(struct finder *f, uint32_t span, struct flow_link link) {
    memcpy(sorter_add(f->ends, span, sizeof link), &link, sizeof link);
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

static bool find_links(struct sorter *ends, struct flow_chains *chains, struct reader *events,
                       struct error *err) {
    struct catalog *catalog = chains->catalog;
    SCOPED(store_deinit) struct store store = {0};
    if (!store_load_without_args(&store, events, catalog, err))
        return false;
    struct finder f = {ends, &store};
    for (uint32_t row = 1; row <= store.tables[TABLE_FLOWS].rows; row++) {
        if (flow_chains_link(chains, store_get(&store, TABLE_FLOWS, FLOW_EARLIER_EVENT, row),
                             store_get(&store, TABLE_FLOWS, FLOW_LATER_EVENT, row)))
            continue;
        uint32_t from = store_get(&store, TABLE_FLOWS, FLOW_OUT, row),
                 to = store_get(&store, TABLE_FLOWS, FLOW_IN, row);
        diagnostics_count(&catalog->diagnostics, &REVERSED, comes_after(&store, from, to));
        add_link(&f, from, to);
    }
    bool ok = !(chains->features & DRAWS_PARENTS) || add_parent_flows(&f, &store, err);
    chains->reserved_ids = f.count;
    return ok;
}

// Telling whether they are needed.

struct placer {
    struct reader reader;
    struct reader *from, *kept; // the second once all of the first has been read
    struct catalog *catalog;
    unsigned features;
    bool has_no_links, needs_links;
    struct tape tape;     // until links are needed
    struct sorter events; // from then on
    struct sorter ends;
    struct flow_chains chains;
    struct batch in;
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

// Whether it is plainly the next of a chain (flow_chains.h). Only flow events that come in order of
// time can be checked here.
static bool can_stay(struct placer *p, const struct event *flow) {
    bool is_open = map_get(&p->open_flows, flow->key, 0), is_in_order = flow->ts >= p->last_flow;
    map_put(&p->open_flows, flow->key, 0, flow->subtype != FLOW_END);
    p->last_flow = flow->ts;
    return (p->features & (HOLDS_FLOW_EVENTS | NAMES_WHOLE_FLOWS)) == HOLDS_FLOW_EVENTS &&
           is_in_order &&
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

static bool needs_links(struct placer *p, const struct batch *batch) {
    vec_each (event, &batch->events)
        if (calls_for_links(p, event))
            return true;
    return false;
}

static bool scan_flow_events(struct placer *p, struct error *err) {
    SCOPED(reader_close) struct reader *events = sorted_events_open(&p->events);
    return flow_chains_scan(&p->chains, events, err);
}

static bool sort_and_link(struct placer *p, struct error *err) {
    p->needs_links = true;
    struct reader *events = tape_play(&p->tape);
    bool ok = sort_all_events(&p->events, events, err);
    reader_close(&events);
    tape_deinit(&p->tape);
    if (!ok || !sort_all_events(&p->events, p->from, err) ||
        (p->features & HOLDS_FLOW_EVENTS && !scan_flow_events(p, err)))
        return false;
    events = sorted_events_open(&p->events);
    ok = find_links(&p->ends, &p->chains, events, err);
    reader_close(&events);
    sorter_rewind(&p->ends);
    p->kept = sorted_events_open(&p->events);
    return ok;
}

static bool watch(struct placer *p, struct batch *out, struct error *err) {
    if (!reader_next(p->from, out, err))
        return false;
    p->has_no_links |= out->promises & PROMISE_NO_LINKS;
    if (p->has_no_links)
        return true;
    tape_add(&p->tape, out);
    bool is_linked = needs_links(p, out);
    p->kept = batch_is_end(out) ? tape_play(&p->tape) : NULL;
    batch_withhold(out);
    return !is_linked || sort_and_link(p, err);
}

// Putting them on the spans.

// Takes the next link of the last span, if it has one more.
static bool take_link(struct placer *p, struct flow_link *link) {
    const struct sorted_item *end = sorter_peek(&p->ends);
    if (!end || end->key != p->spans)
        return false;
    memcpy(link, end->bytes, sizeof *link);
    sorter_pop(&p->ends);
    return true;
}

static void place_flow(struct placer *p, const struct event *flow, struct batch *out) {
    struct event placed = *flow;
    if (flow_chains_place(&p->chains, &placed))
        return (void)batch_borrow(out, &placed);
    diagnostics_count(&p->catalog->diagnostics, &FLOW_NAMES,
                      p->catalog->classes.at[flow->class].name != 0);
    event_each_arg (arg, flow)
        diagnostics_count(&p->catalog->diagnostics, &FLOW_ARGS, 1);
}

static void place(struct placer *p, const struct event *event, struct batch *out) {
    if (event->kind == EVENT_FLOW)
        return place_flow(p, event, out);
    bool is_span = event->kind == EVENT_BEGIN || event->kind == EVENT_INSTANT;
    p->spans += is_span;
    struct flow_link link = {0};
    bool has_link = is_span && take_link(p, &link);
    struct event *placed = batch_borrow(out, event);
    if (!has_link && !(event->flags & EVENT_HAS_FLOWS))
        return;
    placed->flags &= ~EVENT_HAS_FLOWS;
    placed->details_size = 0;
    event_each_detail (detail, event)
        if (detail->field != FIELD_FLOW)
            batch_copy_detail(out, detail);
    for (; has_link; has_link = take_link(p, &link))
        batch_add_flow(out, link);
}

static bool placer_read(struct reader *reader, struct batch *out, struct error *err) {
    struct placer *p = (struct placer *)reader;
    if (!p->kept)
        return watch(p, out, err);
    if (!reader_next(p->kept, out, err))
        return false;
    if (!p->needs_links)
        return true;
    batch_hand_over(out, &p->in);
    vec_each (event, &p->in.events)
        place(p, event, out);
    return sorter_ok(&p->ends, err);
}

static void placer_close(struct reader *reader) {
    struct placer *p = (struct placer *)reader;
    batch_deinit(&p->in);
    reader_close(&p->from);
    reader_close(&p->kept);
    tape_deinit(&p->tape);
    sorter_deinit(&p->events);
    sorter_deinit(&p->ends);
    flow_chains_deinit(&p->chains);
    vec_each (track, &p->tracks)
        vec_deinit(&track->open);
    vec_deinit(&p->tracks);
    map_deinit(&p->open_flows);
    free(p);
}

struct reader *flow_links_open(struct reader *from, struct catalog *catalog, unsigned features) {
    struct placer *p = NEW(struct placer);
    *p = (struct placer){{placer_read, placer_close},  from, NULL, catalog, features,
                         .chains = {catalog, features}};
    return &p->reader;
}
