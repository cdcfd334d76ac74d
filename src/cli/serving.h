// serving.h: what `view` and `record --view` share: the server's options, its start, and its end.
#pragma once

#include <signal.h>

#include "cli/browser.h"
#include "cli/reading.h"
#include "view/live_viewer.h"

struct serving_words {
    char *port, *history;
    bool no_open;
};

// clang-format off
#define SERVING_OPTIONS(words)                                                                     \
    {"port", .value_name = "N", .text = &(words).port,                                             \
     .help = "serve the page on this port, and not on any that is free"},                          \
    {"no-open", .help = "only print the page's address", .flag = &(words).no_open},                \
    {"history", .value_name = "SIZE", .text = &(words).history,                                    \
     .help = "keep this much of the newest events while following; 64M by default"}
// clang-format on

struct serving {
    uint16_t port;
    bool opens_browser;
    uint64_t history_size;
    struct http_server server;
    struct browser browser;
};

// Exits on wrong usage.
struct serving serving_of(const struct command *command, const struct serving_words *words);
// After http_open. The server's threads take no signals.
bool serving_start(struct serving *serving, http_handler handler, void *context, struct error *err);
void serving_deinit(struct serving *serving);

// Follows the traces to their end or until that is stopped, for a server that has been started.
bool follow_for_page(struct reading *reading, struct live_viewer *live);

// Keeps them pending, for sigwait.
sigset_t block_ending_signals(void);
