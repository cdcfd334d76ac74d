// follow.h: the stage that reads all the inputs side by side as they grow, in place of inputs_open.
//
// It reads the one that is furthest behind. When all have caught up, it says so in an empty batch
// (batch.h), and only then does its next read wait, for at most two FOLLOW_TICK_MS. So every later
// stage and the consumer get a turn that often. It ends when it is told to stop, or when there are
// only pipes and they have ended.
#pragma once

#include "pipeline/clocks/clock_sync.h"
#include "pipeline/live/follower.h"

// A zeroed one is for a run that follows nothing.
struct follow_request {
    struct following *following;
    VEC(struct followed_path {
        const char *path;
        struct transport *transport; // NULL for a file or a folder, which need not be there yet
    })
    paths;
    const char *metadata;
    bool has_lost_copy; // set by the stage
};

// Opens what is a pipe, a port or an address. `copy` is NULL, or where to save its bytes.
bool follow_request_add(struct follow_request *request, const char *path, const char *copy,
                        struct error *err);
void follow_request_deinit(struct follow_request *request);

// It takes the request's transports.
struct reader *follow_open(struct follow_request *request, struct follower_setup setup,
                           const struct clock_sync *clock_sync);

// Whether the path is of something that is read only once, as its bytes come.
bool is_byte_stream(const char *path);
