#include "pipeline/clocks/align.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "pipeline/clocks/fit.h"

static const struct diagnostic EARLY_EFFECTS = {
    "effects_before_causes", SEVERITY_INFO,
    "messages and child spans that come before their causes even on the fitted clocks"};

static const struct diagnostic TOO_MUCH_DRIFT = {
    "clocks_not_fitted", SEVERITY_INFO, "clocks that would need more drift than weft allows"};

enum { MAX_ROUNDS = 32 };

// Sources that share a clock have the node of the first.
struct node {
    VEC(const struct happens_before *) ties;
    struct clock_relation correction; // of its times as recorded
    bool is_placed, is_fixed, is_queued, wants_more_drift;
};

struct aligner {
    struct clock_sync *clock_sync;
    VEC(struct node) nodes;
    VEC(struct node *) queue; // and in the end, the order of placing
    clock_bounds floors, ceilings;
};

static struct node *node_of(const struct aligner *a, struct moment moment) {
    return &a->nodes.at[a->clock_sync->clocks.at[moment.source].first_sharer];
}

static int64_t corrected(const struct aligner *a, struct moment moment) {
    return related_time(&node_of(a, moment)->correction, moment.ts);
}

static struct node *neighbour(const struct aligner *a, const struct node *node,
                              const struct happens_before *tie) {
    return node_of(a, node_of(a, tie->earlier) == node ? tie->later : tie->earlier);
}

// By how much its effect comes too soon, if it has one for certain.
static int64_t earliness(const struct aligner *a, const struct happens_before *tie) {
    return tie->kind == PRECEDES_AS_MESSAGE || tie->kind == PRECEDES_AS_PARENT
               ? subtract_clamped(corrected(a, tie->earlier), corrected(a, tie->later))
               : 0;
}

static bool has_tie_with_placed(const struct aligner *a, const struct node *node,
                                bool (*test)(const struct aligner *,
                                             const struct happens_before *)) {
    vec_each (tie, &node->ties)
        if (neighbour(a, node, *tie)->is_placed && test(a, *tie))
            return true;
    return false;
}

static bool is_broken(const struct aligner *a, const struct happens_before *tie) {
    return earliness(a, tie) > 0;
}

// A pulse says more than a wall clock does.
static bool overrules_wall_clock(const struct aligner *a, const struct happens_before *tie) {
    return tie->kind == PRECEDES_AS_PULSE || is_broken(a, tie);
}

static bool is_named(const struct aligner *a, const struct happens_before *tie) {
    (void)a;
    return tie->kind <= PRECEDES_AS_PULSE;
}

// Fitting one clock.

static struct clock_line fit_to_placed(struct aligner *a, const struct node *node,
                                       enum happens_before_kind weakest) {
    a->floors.count = a->ceilings.count = 0;
    vec_each (entry, &node->ties) {
        const struct happens_before *tie = *entry;
        if (tie->kind > weakest || !neighbour(a, node, tie)->is_placed)
            continue;
        bool is_later = node_of(a, tie->later) == node;
        int64_t own = is_later ? tie->later.ts : tie->earlier.ts;
        int64_t other = corrected(a, is_later ? tie->earlier : tie->later);
        clock_bounds *bounds = is_later ? &a->floors : &a->ceilings;
        *vec_add(bounds) = (struct clock_bound){own, subtract_clamped(other, own)};
    }
    return fit_clock(&a->floors, &a->ceilings);
}

// Replies count only if nothing else bounds the clock on their side, and they contradict nothing.
static void fit_node(struct aligner *a, struct node *node) {
    struct clock_line line = fit_to_placed(a, node, PRECEDES_AS_PARENT);
    bool has_both = a->floors.count && a->ceilings.count;
    if (!has_both) {
        struct clock_line with_replies = fit_to_placed(a, node, PRECEDES_AS_REPLY);
        has_both = a->floors.count && a->ceilings.count && with_replies.margin >= 1;
        line = has_both ? with_replies : line;
    }
    node->wants_more_drift = line.wants_more_drift;
    node->correction = (struct clock_relation){
        has_tie_with_placed(a, node, is_named) ? RELATED_BY_NAMED_EVENTS : RELATED_BY_PARENTS,
        line.origin,
        line.offset,
        line.drift,
        has_both,
        round_clamped(MAX(line.margin, -line.margin))};
}

// Fitting all.

static void enqueue(struct aligner *a, struct node *node) {
    if (!node->is_queued)
        *vec_add(&a->queue) = node;
    node->is_queued = true;
}

static bool knows_wall_clock(const struct aligner *a, const struct node *node) {
    return a->clock_sync->clocks.at[node - a->nodes.at].relation.basis == RELATED_BY_WALL_CLOCK;
}

// Places all that ties lead to from the queue's nodes, which it goes through from `next` on.
static void spread(struct aligner *a, size_t next, bool only_wall_clocks) {
    for (; next < a->queue.count; next++) {
        struct node *node = a->queue.at[next];
        bool may_stay =
            knows_wall_clock(a, node) && !has_tie_with_placed(a, node, overrules_wall_clock);
        if (!node->is_placed && !may_stay)
            fit_node(a, node);
        node->is_placed = true;
        vec_each (tie, &node->ties)
            if (!only_wall_clocks || knows_wall_clock(a, neighbour(a, node, *tie)))
                enqueue(a, neighbour(a, node, *tie));
    }
}

static void fix(struct aligner *a, struct node *node) {
    node->is_fixed = node->is_placed = true;
    enqueue(a, node);
}

// Wall clocks come first, since a clock that has none must not move one that has.
static void place_all(struct aligner *a) {
    vec_each (node, &a->nodes) {
        enum relation_basis basis = a->clock_sync->clocks.at[node - a->nodes.at].relation.basis;
        if (basis == RELATED_AS_REFERENCE || basis == RELATED_BY_HAND)
            fix(a, node);
    }
    for (int pass = 0; pass < 2; pass++) {
        bool only_wall_clocks = pass == 0;
        spread(a, 0, only_wall_clocks);
        vec_each (node, &a->nodes) {
            if (node->is_placed || (only_wall_clocks && !knows_wall_clock(a, node)))
                continue;
            fix(a, node);
            spread(a, a->queue.count - 1, only_wall_clocks);
        }
    }
}

// Where ties form a ring, a clock that was placed early may leave a later one no room.
static void relax(struct aligner *a) {
    bool has_moved = true;
    for (int round = 0; round < MAX_ROUNDS && has_moved; round++) {
        has_moved = false;
        vec_each (node, &a->queue) {
            if ((*node)->is_fixed || !has_tie_with_placed(a, *node, is_broken))
                continue;
            struct clock_relation before = (*node)->correction;
            fit_node(a, *node);
            has_moved |= (*node)->correction.offset != before.offset;
        }
    }
}

static void note_early_effects(struct aligner *a, const happens_before_list *orderings) {
    uint64_t count = 0;
    int64_t worst = 0;
    vec_each (tie, orderings) {
        int64_t early = node_of(a, tie->earlier) == node_of(a, tie->later) ? 0 : earliness(a, tie);
        count += early > 0;
        worst = MAX(worst, early);
    }
    if (count == 0)
        return;
    SCOPED(buffer_deinit) struct buffer text = {0};
    buffer_add_duration(&text, worst);
    diagnostics_report(&a->clock_sync->notes, &EARLY_EFFECTS,
                       "effects that still come before their causes: %" PRIu64
                       ", by up to %s; a clock "
                       "was set or drifts unevenly, or events are paired wrongly",
                       count, buffer_string(&text));
    diagnostics_count(&a->clock_sync->notes, &EARLY_EFFECTS, count - 1);
}

// Adds the correction to the offset as recorded.
static void correct(struct clock_relation *relation, const struct clock_relation *correction) {
    if (correction->basis == RELATED_BY_NOTHING)
        return;
    int64_t recorded = relation->offset;
    enum relation_basis basis = relation->basis;
    *relation = *correction;
    relation->basis = basis == RELATED_AS_SAME_CLOCK ? basis : correction->basis;
    relation->origin = subtract_clamped(correction->origin, recorded);
    relation->offset = add_clamped(correction->offset, recorded);
}

void clock_sync_fit(struct clock_sync *clock_sync, const happens_before_list *orderings) {
    struct aligner a = {clock_sync};
    (void)vec_slot(&clock_sync->clocks, 0);
    (void)vec_slot(&a.nodes, clock_sync->clocks.count - 1);
    vec_each (tie, orderings) {
        struct node *earlier = node_of(&a, tie->earlier), *later = node_of(&a, tie->later);
        if (earlier != later)
            *vec_add(&earlier->ties) = *vec_add(&later->ties) = tie;
    }
    place_all(&a);
    relax(&a);
    note_early_effects(&a, orderings);
    vec_each (clock, &clock_sync->clocks)
        correct(&clock->relation, &a.nodes.at[clock->first_sharer].correction);

    vec_each (node, &a.nodes) {
        if (node->wants_more_drift)
            diagnostics_report(
                &clock_sync->notes, &TOO_MUCH_DRIFT,
                "a clock would have to run more than 5%% fast or slow to fit, so it is only shifted; is its frequency right? `weft info` shows its error");
        vec_deinit(&node->ties);
    }
    vec_deinit(&a.nodes);
    vec_deinit(&a.queue);
    vec_deinit(&a.floors);
    vec_deinit(&a.ceilings);
}
