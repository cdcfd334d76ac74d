// lanes.h: tracks for async slices.
//
// A slice that is in no other has a lane to itself and to those inside it. Then the lane is free
// for the next of that name and process, so there are only as many as were open at once.
#pragma once

#include "model/catalog.h"
#include "model/event.h"

// Zeroed but for its catalog, it is ready.
struct lanes {
    struct catalog *catalog;
    struct map first_free;      // by name, owner and parent track
    VEC(struct free_lane) free; // by lane
};

// These take an event with EVENT_KEYED.
uint32_t lanes_take(struct lanes *lanes, const struct event *event);
void lanes_release(struct lanes *lanes, const struct event *event, uint32_t lane);
void lanes_deinit(struct lanes *lanes);
