// overlaps.h: finds the slices that do not nest. Those are complete events that cross others or the
// begins and ends of their track, and async begins that outlast the one around them.
//
// That shows only when an end comes, long after the slice had to be placed. So a trace that has
// both complete events and begins, or has ends by name, gets this dry run first.
#pragma once

#include "stages/open_keys.h"

// Zeroed but for `keys`, it is ready.
struct overlap_survey {
    VEC(struct surveyed_track) tracks;
    struct open_keys keys;
    VEC(uint64_t) misfits; // a bit for each complete event and async begin
    uint64_t surveyed, judged;
};

// Takes the events in the order in which they take effect.
void overlap_survey_add(struct overlap_survey *survey, const struct event *event);
void overlap_survey_finish(struct overlap_survey *survey);
// Ask once for each complete event and async begin, in that same order.
bool overlap_survey_next_is_misfit(struct overlap_survey *survey);
void overlap_survey_deinit(struct overlap_survey *survey);
