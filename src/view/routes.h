// routes.h: leads a request to the function that answers it, or to one of the page's files.
#pragma once

#include "view/http.h"

// A table of them ends with one that has no path. Each takes a POST, and answers in JSON.
struct route {
    const char *path;
    bool (*serve)(void *context, struct http_exchange *exchange, struct error *err);
};

enum http_status serve_route_or_file(const struct route *routes, void *context,
                                     struct http_exchange *exchange);

// Moves the text past a number, if it starts with one.
bool take_number(const char **text, int64_t *number);
