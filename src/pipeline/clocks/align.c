#include "pipeline/clocks/align.h"

#include <inttypes.h>

#include "base/buffer.h"

static const struct diagnostic EARLY_EFFECTS = {
    "effects_before_causes", SEVERITY_INFO,
    "messages and child spans that come before their causes even on the fitted clocks"};

static const struct diagnostic TOO_MUCH_DRIFT = {
    "clocks_not_fitted", SEVERITY_INFO, "clocks that would need more drift than weft allows"};

enum { MAX_ROUNDS = 32 };

// Sources that share a clock have the node of the first.
struct node {
    VEC(const struct happens_before *) ties;
    clock_breaks restarts;
    clock_curve curve;                // corrects its times as recorded
    struct clock_relation correction; // sums that up
    bool is_placed, is_fixed, is_queued, wants_more_drift;
};

struct aligner {
    struct clock_sync *clock_sync;
    VEC(struct node) nodes;
    VEC(struct node *) queue; // and in the end, the order of placing
    clock_bounds floors, ceilings;
    bool has_placed_wall_clock;
};

static struct node *node_of(const struct aligner *a, struct moment moment) {
    return &a->nodes.at[a->clock_sync->clocks.at[moment.source].first_sharer];
}

static int64_t corrected(const struct aligner *a, struct moment moment) {
    return curve_time(&node_of(a, moment)->curve, moment.ts);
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
                                       enum happens_before_kind weakest, clock_curve *curve) {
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
    return fit_curve(&a->floors, &a->ceilings, &node->restarts, curve);
}

static void copy_curve(clock_curve *to, const clock_curve *from) {
    to->count = 0;
    vec_each (piece, from)
        *vec_add(to) = *piece;
}

// Replies count only if nothing else bounds the clock on their side, and they contradict nothing.
static void fit_node(struct aligner *a, struct node *node) {
    struct clock_line line = fit_to_placed(a, node, PRECEDES_AS_PARENT, &node->curve);
    bool has_both = a->floors.count && a->ceilings.count;
    if (!has_both) {
        clock_curve curve = {0};
        struct clock_line with_replies = fit_to_placed(a, node, PRECEDES_AS_REPLY, &curve);
        has_both = a->floors.count && a->ceilings.count && with_replies.margin >= 1;
        if (has_both) {
            line = with_replies;
            copy_curve(&node->curve, &curve);
        }
        vec_deinit(&curve);
    }
    node->wants_more_drift = line.wants_more_drift;
    node->correction = (struct clock_relation){
        has_tie_with_placed(a, node, is_named) ? RELATED_BY_NAMED_EVENTS : RELATED_BY_PARENTS,
        line.offset, line.drift, has_both, round_clamped(MAX(line.margin, -line.margin))};
}

// The one that it has the most ties with, of those whose time goes on; or NULL.
static struct node *steadiest_neighbour(const struct aligner *a, const struct node *node) {
    VEC(size_t) ties = {0};
    struct node *best = NULL;
    size_t most = 0;
    vec_each (tie, &node->ties) {
        struct node *other = neighbour(a, node, *tie);
        size_t count = ++*vec_slot(&ties, (size_t)(other - a->nodes.at));
        if (!other->restarts.count && count > most) {
            best = other;
            most = count;
        }
    }
    vec_deinit(&ties);
    return best;
}

// The time for which the reference was away is put into its own, or the others would have to lose
// it. Nothing is placed yet.
static void part_boots(struct aligner *a, struct node *node) {
    struct node *witness = steadiest_neighbour(a, node);
    if (!witness)
        return;
    clock_curve seen = {0};
    witness->is_placed = true;
    double rate = 1 + fit_to_placed(a, node, PRECEDES_AS_PARENT, &seen).drift;
    witness->is_placed = false;
    struct clock_line shift = {0};
    *vec_add(&node->curve) = (struct clock_piece){INT64_MIN, shift};
    vec_each (restart, &node->restarts) {
        int64_t away =
            subtract_clamped(curve_time(&seen, restart->first), curve_time(&seen, restart->last));
        int64_t known = subtract_clamped(restart->first, restart->last);
        shift.offset =
            add_clamped(shift.offset, round_clamped(MAX((double)away / rate - (double)known, 0)));
        *vec_add(&node->curve) = (struct clock_piece){restart->first, shift};
    }
    vec_deinit(&seen);
}

// Fitting all.

static void enqueue(struct aligner *a, struct node *node) {
    if (!node->is_queued)
        *vec_add(&a->queue) = node;
    node->is_queued = true;
}

static bool knows_wall_clock(const struct aligner *a, const struct node *node) {
    return a->clock_sync->clocks.at[node - a->nodes.at].knows_wall_time;
}

// The first that knows the time of day takes along those that it is related to by that.
static void place(struct aligner *a, struct node *node) {
    node->is_placed = true;
    if (a->has_placed_wall_clock || !knows_wall_clock(a, node) ||
        a->clock_sync->clocks.at[node - a->nodes.at].relation.basis == RELATED_BY_HAND)
        return;
    a->has_placed_wall_clock = true;
    vec_each (other, &a->nodes) {
        if (other->is_placed || !knows_wall_clock(a, other) ||
            node->correction.basis == RELATED_BY_NOTHING)
            continue;
        copy_curve(&other->curve, &node->curve);
        other->correction =
            (struct clock_relation){RELATED_BY_WALL_CLOCK, .drift = node->correction.drift};
    }
}

// Places all that ties lead to from the queue's nodes, which it goes through from `next` on.
static void spread(struct aligner *a, size_t next, bool only_wall_clocks) {
    for (; next < a->queue.count; next++) {
        struct node *node = a->queue.at[next];
        bool may_stay = a->has_placed_wall_clock && knows_wall_clock(a, node) &&
                        !has_tie_with_placed(a, node, overrules_wall_clock);
        if (!node->is_placed && !may_stay)
            fit_node(a, node);
        place(a, node);
        vec_each (tie, &node->ties)
            if (!only_wall_clocks || knows_wall_clock(a, neighbour(a, node, *tie)))
                enqueue(a, neighbour(a, node, *tie));
    }
}

static void fix(struct aligner *a, struct node *node) {
    node->is_fixed = true;
    place(a, node);
    enqueue(a, node);
}

// Wall clocks come first, since a clock that has none must not move one that has, unless it is
// the reference.
static void place_all(struct aligner *a) {
    vec_each (node, &a->nodes) {
        enum relation_basis basis = a->clock_sync->clocks.at[node - a->nodes.at].relation.basis;
        if (basis == RELATED_AS_REFERENCE || basis == RELATED_BY_HAND)
            fix(a, node);
    }
    if (!a->has_placed_wall_clock)
        spread(a, 0, false);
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
                       "was set, or events are paired wrongly",
                       count, buffer_string(&text));
    diagnostics_count(&a->clock_sync->notes, &EARLY_EFFECTS, count - 1);
}

static void correct(struct source_clock *clock, const struct node *node) {
    copy_curve(&clock->fitted, &node->curve);
    if (node->correction.basis == RELATED_BY_NOTHING)
        return;
    bool is_shared = clock->relation.basis == RELATED_AS_SAME_CLOCK;
    clock->relation = node->correction;
    if (is_shared)
        clock->relation.basis = RELATED_AS_SAME_CLOCK;
}

// Each stream of a device tells of a restart, in about the same place.
static void find_restarts(struct aligner *a, const struct diagnostics *diagnostics) {
    vec_each (range, &diagnostics->lost_ranges) {
        if (range->diagnostic != &CLOCK_RESTARTS || range->source >= a->nodes.count)
            continue;
        int64_t offset = a->clock_sync->clocks.at[range->source].recorded_offset;
        struct clock_break found = {add_clamped(range->start, offset),
                                    add_clamped(range->end, offset)};
        clock_breaks *restarts = &node_of(a, (struct moment){.source = range->source})->restarts;
        if (!restarts->count || vec_last(restarts)->first <= found.last)
            *vec_add(restarts) = found;
    }
}

void clock_sync_fit(struct clock_sync *clock_sync, const happens_before_list *orderings,
                    const struct diagnostics *diagnostics) {
    struct aligner a = {clock_sync};
    (void)vec_slot(&clock_sync->clocks, 0);
    (void)vec_slot(&a.nodes, clock_sync->clocks.count - 1);
    vec_each (tie, orderings) {
        struct node *earlier = node_of(&a, tie->earlier), *later = node_of(&a, tie->later);
        if (earlier != later)
            *vec_add(&earlier->ties) = *vec_add(&later->ties) = tie;
    }
    find_restarts(&a, diagnostics);
    vec_each (node, &a.nodes)
        if (node->restarts.count &&
            clock_sync->clocks.at[node - a.nodes.at].relation.basis == RELATED_AS_REFERENCE)
            part_boots(&a, node);
    place_all(&a);
    relax(&a);
    note_early_effects(&a, orderings);
    vec_each (clock, &clock_sync->clocks)
        correct(clock, &a.nodes.at[clock->first_sharer]);

    vec_each (node, &a.nodes) {
        if (node->wants_more_drift)
            diagnostics_report(
                &clock_sync->notes, &TOO_MUCH_DRIFT,
                "a clock would have to run more than 5%% fast or slow to fit, so it is only shifted; is its frequency right? `weft info` shows its error");
        vec_deinit(&node->ties);
        vec_deinit(&node->restarts);
        vec_deinit(&node->curve);
    }
    vec_deinit(&a.nodes);
    vec_deinit(&a.queue);
    vec_deinit(&a.floors);
    vec_deinit(&a.ceilings);
}
