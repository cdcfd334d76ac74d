// viewer.h: a store made ready for the page, which gets it from a server or inside one file.
#pragma once

#include "base/output.h"
#include "view/http.h"
#include "view/queries.h"
#include "view/stories.h"

// A zeroed one is empty.
struct viewer {
    struct timeline_index index;
    struct queries queries;
    struct storyteller storyteller;
    struct buffer outline;
};

// The store and the framing, which may be NULL, outlive it.
bool viewer_init(struct viewer *viewer, struct store *store, const struct framing *framing,
                 struct error *err);
void viewer_deinit(struct viewer *viewer);

// An http_handler. Its routes are private to the page, whose web/served.js asks for them.
enum http_status viewer_serve(void *viewer, struct http_exchange *exchange);

// Writes the page and its data as one HTML file, for web/embedded.js. Gives whether it has all.
bool viewer_export(struct viewer *viewer, struct output *out, bool *is_whole, struct error *err);
