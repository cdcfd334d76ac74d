// live_viewer.h: serves the page for traces that are being followed.
//
// The page (web/follower.js) waits for news, and then asks for an edition: of the newest events
// while it moves, and of all when it pauses. Each has a viewer's routes, under its number.
#pragma once

#include "view/edition_pool.h"
#include "view/live_feed.h"

struct live_viewer {
    struct live_feed feed;
    const char *title; // as in struct framing; it may be set before the server starts

    // The rest is private.
    struct edition_pool pool;
    struct viewer *_Atomic finished;
    pthread_mutex_t moving; // for the rest
    lane_list lanes;        // that have had items of late
    VEC(int64_t) last_seen; // of each
    uint64_t sweeps;        // of the catalog whose ids they have
};

// As live_feed_init.
void live_viewer_init(struct live_viewer *live, struct catalog *catalog, uint64_t history_size);
// From now on the page gets this in place of editions. It outlives the server.
void live_viewer_finish(struct live_viewer *live, struct viewer *finished);
void live_viewer_deinit(struct live_viewer *live);

// An http_handler.
enum http_status live_viewer_serve(void *live, struct http_exchange *exchange);
