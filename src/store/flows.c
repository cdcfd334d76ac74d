#include "store/flows.h"

#include "store/store.h"

static const struct diagnostic LONE_FLOWS = {"unpaired_flows", SEVERITY_INFO,
                                             "flow events that pair with no other"};

enum { MAX_TIED_STEPS = 1 << 20 }; // that are held in memory

struct bound_step {
    struct flow_anchor anchor;
    uint64_t id;
    enum flow_step step;
};

void flow_steps_add(struct flow_steps *steps, const struct event *flow, struct flow_anchor anchor) {
    struct bound_step *added = sorter_add(&steps->sorter, flow->ts, sizeof *added);
    *added = (struct bound_step){anchor, flow->key, flow->subtype};
}

// Flow ids are shared by all processes, but if two have one id open, each keeps its own.
struct open_flows {
    VEC(struct open_flow {
        struct flow_anchor last;
        uint32_t next; // with this id in another process, or among the free ones
        bool is_lone;  // it has had only one event
        bool has_branched;
    })
    flows;
    struct map first; // by id
    uint32_t first_free;
    uint64_t lone; // events that nothing has followed or led to
};

// The flow of the process, or else with `any` the newest of another. Takes it off its id's list.
static uint32_t take_flow(struct open_flows *open, uint64_t id, uint32_t process, bool any) {
    uint32_t first = map_get(&open->first, id, 0), *link = &first;
    while (*link && open->flows.at[*link].last.process != process)
        link = &open->flows.at[*link].next;
    if (!*link && any)
        link = &first;
    uint32_t taken = *link;
    if (taken) {
        *link = open->flows.at[taken].next;
        map_put(&open->first, id, 0, first);
        open->flows.at[taken].next = open->first_free;
        open->first_free = taken;
    }
    return taken;
}

static struct open_flow *put_flow(struct open_flows *open, uint64_t id, struct flow_anchor last,
                                  bool is_lone) {
    uint32_t place = open->first_free ? open->first_free : MAX(open->flows.count, 1);
    struct open_flow *flow = vec_slot(&open->flows, place);
    open->first_free = flow->next;
    *flow = (struct open_flow){last, map_get(&open->first, id, 0), is_lone};
    map_put(&open->first, id, 0, place);
    return flow;
}

static void add_link(struct table *links, struct flow_anchor from, struct flow_anchor to) {
    if (!from.span || !to.span)
        return;
    bool is_backward = to.span_start < from.span_start;
    table_add_row(links);
    table_put(links, FLOW_OUT, is_backward ? to.span : from.span);
    table_put(links, FLOW_IN, is_backward ? from.span : to.span);
    table_put(links, FLOW_EARLIER_EVENT, from.event);
    table_put(links, FLOW_LATER_EVENT, to.event);
}

static void join(struct open_flows *open, const struct bound_step *step, struct table *links) {
    struct flow_anchor anchor = step->anchor;
    bool begins = step->step == FLOW_BEGIN;
    uint32_t flow = take_flow(open, step->id, anchor.process, !begins);
    bool goes_on = flow && !begins, is_lone = !goes_on && anchor.span;
    open->lone += is_lone;
    if (goes_on) {
        add_link(links, open->flows.at[flow].last, anchor);
        open->lone -= open->flows.at[flow].is_lone;
    }
    if (begins || step->step == FLOW_STEP)
        put_flow(open, step->id, anchor, is_lone);
    else if (flow && step->step != FLOW_END)
        put_flow(open, step->id, open->flows.at[flow].last, false)->has_branched = true;
}

// The steps of one time. Threads write them in any order, so a finish may come before its start.
struct tied_steps {
    VEC(struct tied_step {
        struct bound_step step;
        uint32_t arrival;
        bool is_joined;
    })
    steps;
    bool is_indexed;
    struct map firsts; // by id and kind of step; one more than its index
};

static void index_steps(struct tied_steps *tied, size_t from) {
    for (size_t i = tied->steps.count; i > from; i--) {
        const struct bound_step *step = &tied->steps.at[i - 1].step;
        if (step->step <= FLOW_STEP)
            map_put(&tied->firsts, step->id, step->step, i);
    }
    tied->is_indexed = true;
}

// The later step that starts the flow of this one, or NULL. A flow that is under way goes first.
static struct tied_step *late_start(const struct open_flows *open, struct tied_steps *tied,
                                    size_t index) {
    const struct bound_step *step = &tied->steps.at[index].step;
    if (step->step == FLOW_BEGIN || index + 1 == tied->steps.count)
        return NULL;
    uint32_t flow = map_get(&open->first, step->id, 0);
    if (flow && !open->flows.at[flow].has_branched)
        return NULL;
    if (!tied->is_indexed)
        index_steps(tied, index + 1);
    size_t number = map_get(&tied->firsts, step->id, FLOW_BEGIN);
    if (!number && !flow && step->step != FLOW_STEP)
        number = map_get(&tied->firsts, step->id, FLOW_STEP);
    struct tied_step *start = number > index + 1 ? &tied->steps.at[number - 1] : NULL;
    return start && start->step.anchor.span != step->anchor.span ? start : NULL;
}

static void join_once(struct open_flows *open, struct tied_step *step, struct table *links) {
    if (!step || step->is_joined)
        return;
    step->is_joined = true;
    join(open, &step->step, links);
}

static int as_they_came(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct tied_step *a = a_, *b = b_;
    return COMPARE(a->step.anchor.order, b->step.anchor.order) ?: COMPARE(a->arrival, b->arrival);
}

static void join_tied(struct open_flows *open, struct tied_steps *tied, struct table *links) {
    vec_sort(&tied->steps, as_they_came, NULL);
    for (size_t i = 0; i < tied->steps.count; i++) {
        join_once(open, late_start(open, tied, i), links);
        join_once(open, &tied->steps.at[i], links);
    }
    if (tied->is_indexed)
        map_deinit(&tied->firsts);
    tied->is_indexed = false;
    tied->steps.count = 0;
}

bool flow_steps_join(struct flow_steps *steps, struct table *links, struct diagnostics *diagnostics,
                     struct error *err) {
    struct open_flows open = {0};
    struct tied_steps tied = {0};
    int64_t now = 0;
    sorter_rewind(&steps->sorter);
    for (const struct sorted_item *item; (item = sorter_peek(&steps->sorter));
         sorter_pop(&steps->sorter)) {
        if (item->key != now || tied.steps.count == MAX_TIED_STEPS)
            join_tied(&open, &tied, links);
        now = item->key;
        struct tied_step step = {*(const struct bound_step *)item->bytes, tied.steps.count};
        *vec_add(&tied.steps) = step;
    }
    join_tied(&open, &tied, links);
    vec_deinit(&tied.steps);
    diagnostics_count(diagnostics, &LONE_FLOWS, open.lone);
    vec_deinit(&open.flows);
    map_deinit(&open.first);
    return sorter_ok(&steps->sorter, err);
}

void flow_steps_deinit(struct flow_steps *steps) {
    sorter_deinit(&steps->sorter);
}
