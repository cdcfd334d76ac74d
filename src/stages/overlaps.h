// overlaps.h: finds the complete events that do not nest with the begins and ends of their track.
//
// That shows only when an end comes, long after the complete event had to be placed. So a trace
// that has both kinds gets this dry run first. A zeroed survey is ready.
#pragma once

#include "base/vec.h"
#include "model/event.h"

struct overlap_survey {
    VEC(struct surveyed_track) tracks;
    VEC(uint64_t) misfits; // a bit for each complete event
    uint64_t completes;
};

// Takes the events in the order in which they take effect.
void overlap_survey_add(struct overlap_survey *survey, const struct event *event);
void overlap_survey_finish(struct overlap_survey *survey);
// `ordinal` counts the complete events from 0, in that same order.
bool overlap_survey_is_misfit(const struct overlap_survey *survey, uint64_t ordinal);
void overlap_survey_deinit(struct overlap_survey *survey);
