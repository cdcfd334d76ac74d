// edition.h: events that are being followed, as they stood at one moment, made ready for the page.
//
// It is a store and a catalog of its own, so the page works on it as on any trace.
#pragma once

#include "base/arena.h"
#include "pipeline/live/history.h"
#include "view/viewer.h"

// A zeroed one is empty.
struct edition {
    struct viewer viewer;

    // The rest is private.
    struct excerpt excerpt;
    struct buffer packed_catalog;
    struct arena constants;
    struct catalog catalog;
    struct store store;
    struct framing framing;
};

// Takes the newest `length` of time, or less if that is slow to load; or with 0, all there is. This
// step is quick, and is the only one for which the history and the catalog must stand still.
void edition_take(struct edition *edition, const struct history *history, struct catalog *catalog,
                  int64_t length);
// It has these lanes too, even if they are empty.
bool edition_load(struct edition *edition, const lane_list *lanes, struct error *err);
void edition_deinit(struct edition *edition);
