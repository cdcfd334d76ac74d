// breakdown.h: the time of critical paths, summed by situation for each of two cohorts.
//
// The parts add up to the spans' durations. Each has details, which explain some or all of it.
#pragma once

#include "analysis/cohorts.h"
#include "analysis/situations.h"

struct part {
    struct situation situation;
    int64_t time[COHORTS];     // the mean for a span
    int64_t ts;                // of its first piece
    struct path_piece longest; // of its pieces
    VEC(struct part) details;
};

// Zeroed but for its narrator, it is empty.
struct breakdown {
    struct narrator *narrator;
    // For one span's story: the parts follow each other in time, so a situation may have several.
    bool is_in_order;
    struct part whole; // whose details are the parts
    // Set if the unusual spans take much longer. The parts are then ranked by the difference.
    bool has_tail;

    // The rest is private.
    struct string_pool situations;
    struct map numbers; // by the number of a part, or 0, and a situation
    situation_list explanations;
};

// The largest parts come first, unless they are in order of time.
bool breakdown_fill(struct breakdown *breakdown, const struct subject *subject, struct error *err);
void breakdown_deinit(struct breakdown *breakdown);

static inline int64_t part_difference(const struct part *part) {
    return subtract_clamped(part->time[UNUSUAL], part->time[USUAL]);
}
