#include "pipeline/flow_chains.h"

#define FIRST_NEW_ID (UINT64_C(1) << 32)

struct chained_event {
    union {
        int64_t ts;
        uint64_t id; // once the event before it in its chain has been placed
    };
    uint32_t track, next;
    bool is_plain;   // any reader binds it to the span that the store did
    bool is_unbound; // any reader finds no span for it
    bool has_previous;
};

// What a reader knows of an id, from the events placed so far.
struct chain_id {
    enum { ID_UNUSED, ID_IN_CHAIN, ID_LEFT_OPEN, ID_ENDED } state;
    bool began_unbound;
    int64_t last_ts;
};

// ---- Scanning ----

struct scanned_track {
    uint32_t depth;
    bool has_point; // an instant, or a log, which some formats write as one
    int64_t point_ts;
};

typedef VEC(struct scanned_track) scanned_tracks;

static uint32_t own_track(struct catalog *catalog, const struct event *flow) {
    uint32_t thread = catalog->tracks.at[flow->track].thread ?: flow->thread;
    return thread ? catalog_thread_track(catalog, thread) : 0;
}

// Times before 0 are written as 0, and so may come to be equal.
static void scan_flow(struct flow_chains *c, scanned_tracks *tracks, const struct event *flow) {
    uint32_t own = own_track(c->catalog, flow);
    const struct scanned_track *track = vec_slot(tracks, own);
    bool is_clear = flow->ts > 0 && !(track->has_point && track->point_ts == flow->ts);
    *vec_add(&c->events) = (struct chained_event){
        .ts = flow->ts,
        .track = own,
        .is_plain = is_clear && own && own == flow->track && flow->subtype != FLOW_BRANCH_NEXT &&
                    !(flow->flags & EVENT_SPANLESS),
        .is_unbound = is_clear && track->depth == 0};
}

static void scan_event(struct flow_chains *c, scanned_tracks *tracks, const struct event *event) {
    if (event->kind == EVENT_FLOW)
        return scan_flow(c, tracks, event);
    struct scanned_track *track = vec_slot(tracks, event->track);
    track->depth += (event->kind == EVENT_BEGIN) - (event->kind == EVENT_END);
    if (event->kind == EVENT_INSTANT || event->kind == EVENT_LOG)
        *track = (struct scanned_track){track->depth, true, event->ts};
}

bool flow_chains_scan(struct flow_chains *c, struct reader *events, struct error *err) {
    SCOPED(batch_deinit) struct batch batch = {0};
    scanned_tracks tracks = {0};
    *vec_add(&c->events) = (struct chained_event){0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch))
        vec_each (event, &batch.events)
            scan_event(c, &tracks, event);
    vec_deinit(&tracks);
    return !err->failed;
}

// Two threads' events of one time may be read in either order, and a start may come after its step.
bool flow_chains_link(struct flow_chains *c, uint32_t from, uint32_t to) {
    if (!from || to <= from || to >= c->events.count)
        return false;
    struct chained_event *first = &c->events.at[from], *second = &c->events.at[to];
    if (!first->is_plain || !second->is_plain || first->next ||
        (first->ts == second->ts && first->track != second->track))
        return false;
    first->next = to;
    second->has_previous = true;
    return true;
}

// ---- Placing ----

static struct chain_id *use_of(struct flow_chains *c, uint64_t id) {
    size_t number = map_get(&c->id_numbers, id, 0);
    if (!number)
        map_put(&c->id_numbers, id, 0, number = c->id_numbers.count + 1);
    return vec_slot(&c->ids, number);
}

// Perfetto takes a step with no begin for nothing. One stays a step only if its begin is written.
static enum flow_step step_of(struct flow_chains *c, const struct chained_event *chained,
                              const struct event *flow) {
    if (flow->subtype != FLOW_STEP)
        return MIN(flow->subtype, FLOW_END);
    bool lacks_begin = chained->next && !chained->has_previous &&
                       (c->features & NAMES_WHOLE_FLOWS || !use_of(c, flow->key)->began_unbound);
    return lacks_begin ? FLOW_BEGIN : FLOW_STEP;
}

// Whether a chain that starts with this event can have its id, and be joined to no other.
static bool is_free(struct flow_chains *c, const struct event *flow) {
    const struct chain_id *use = use_of(c, flow->key);
    if (use->state == ID_IN_CHAIN || (flow->key && flow->key <= c->reserved_ids) ||
        (use->state != ID_UNUSED && use->last_ts == MAX(flow->ts, 0)))
        return false;
    // Perfetto ignores the begin of a flow that is open, and in JSON an end does not close one.
    return use->state == ID_UNUSED ||
           (use->state == ID_ENDED && !(c->features & NAMES_WHOLE_FLOWS));
}

static uint64_t new_id(struct flow_chains *c) {
    uint64_t id = FIRST_NEW_ID + c->placed;
    while (map_get(&c->id_numbers, id, 0))
        id += FIRST_NEW_ID;
    return id;
}

// It joins nothing, but as a begin it could give another name to the chain that has its id.
static void place_unbound(struct flow_chains *c, struct event *flow) {
    if (flow->subtype != FLOW_BEGIN)
        return;
    if (c->features & NAMES_WHOLE_FLOWS && use_of(c, flow->key)->state == ID_IN_CHAIN)
        flow->key = new_id(c);
    use_of(c, flow->key)->began_unbound = true;
}

static void place_bound(struct flow_chains *c, const struct chained_event *chained,
                        struct event *flow) {
    if (chained->has_previous)
        flow->key = chained->id;
    else if (!is_free(c, flow))
        flow->key = new_id(c);
    if (chained->next)
        c->events.at[chained->next].id = flow->key;
    *use_of(c, flow->key) = (struct chain_id){chained->next               ? ID_IN_CHAIN
                                              : flow->subtype == FLOW_END ? ID_ENDED
                                                                          : ID_LEFT_OPEN,
                                              .last_ts = MAX(flow->ts, 0)};
}

bool flow_chains_place(struct flow_chains *c, struct event *flow) {
    if (++c->placed >= c->events.count)
        return false;
    const struct chained_event *chained = &c->events.at[c->placed];
    bool says_more = c->catalog->classes.at[flow->class].name || flow->details_size;
    if (!chained->track || flow->flags & EVENT_SPANLESS ||
        !(chained->next || chained->has_previous || chained->is_unbound || says_more))
        return false;
    flow->subtype = step_of(c, chained, flow);
    flow->track = chained->track;
    if (chained->is_unbound && !chained->next && !chained->has_previous)
        place_unbound(c, flow);
    else
        place_bound(c, chained, flow);
    return true;
}

void flow_chains_deinit(struct flow_chains *c) {
    vec_deinit(&c->events);
    vec_deinit(&c->ids);
    map_deinit(&c->id_numbers);
}
