// async_tracks.h: tracks for async spans.
//
// A span that is in no other has an async track to itself and to those inside it. Then the async
// track is free for the next of that name and process, so there are only as many as were open at
// once.
#pragma once

#include "model/catalog.h"
#include "model/event.h"

// Zeroed but for its catalog, it is ready.
struct async_tracks {
    struct catalog *catalog;
    struct map first_free;       // by name, owner and parent track
    VEC(struct free_track) free; // by async track
};

// These take an event with EVENT_KEYED.
uint32_t async_tracks_take(struct async_tracks *async_tracks, const struct event *event);
void async_tracks_release(struct async_tracks *async_tracks, const struct event *event,
                          uint32_t async_track);
void async_tracks_deinit(struct async_tracks *async_tracks);
