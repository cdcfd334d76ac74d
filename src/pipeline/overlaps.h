// overlaps.h: finds the spans that do not nest. Those are complete events that cross others or the
// begins and ends of their track, and async begins that outlast the one around them.
//
// That shows only when an end comes, long after the span had to be placed. So a trace that has
// both complete events and begins, or has ends by name, gets this dry run first.
#pragma once

#include "pipeline/open_keys.h"

// Whether a complete event is over by `limit`, but for what its file's rounding may have added.
static inline bool fits_until(const struct catalog *catalog, const struct event *complete,
                              int64_t limit) {
    int64_t end = add_clamped(complete->ts, complete->dur);
    return likely(end <= limit) ||
           (complete->ts < limit &&
            end <= add_clamped(limit, catalog->tracks.at[complete->track].rounding));
}

// Zeroed but for `keys`, it is ready.
struct overlap_prescan {
    VEC(struct scanned_track) tracks;
    struct open_keys keys;
    VEC(uint64_t) misfits; // a bit for each complete event and async begin
    uint64_t scanned, judged;
};

// Takes the events in the order in which they take effect.
void overlap_prescan_add(struct overlap_prescan *prescan, const struct event *event);
void overlap_prescan_finish(struct overlap_prescan *prescan);
// Takes the same events again, and gives EVENT_OVERLAPS to those that it has found.
void overlap_prescan_mark(struct overlap_prescan *prescan, struct event *event);
void overlap_prescan_deinit(struct overlap_prescan *prescan);
