// v8_profiles.h: V8's CPU profiles, whether they come as a .cpuprofile, or as Profile and
// ProfileChunk events in JSON or in protobuf.
//
// A profile is a tree of nodes, and ticks: each a node, and the time since the tick before. Several
// threads write the events of one profile, so a file has them in any order. Ticks therefore wait
// for its end, unless it is followed.
#pragma once

#include "base/json_scanner.h"
#include "base/sorter.h"
#include "formats/recorded_frames.h"
#include "formats/stack_nodes.h"
#include "model/sweep.h"

#define V8_NO_DELTA INT64_MIN

struct v8_tick {
    uint64_t node;
    int64_t delta; // in nanoseconds
};

struct v8_profiles {
    struct catalog *catalog;
    bool is_followed;

    // The rest is private.
    VEC(struct v8_profile {
        uint32_t thread;
        bool has_time, has_waiting_ticks;
        int64_t now;
    })
    profiles;
    struct map numbers; // by process and id
    struct stack_nodes nodes;
    struct recorded_frames frames;
    VEC(struct v8_tick) ticks; // of the event in hand
    struct sorter chunks;
    bool is_giving;
};

// Of a node, or of one of the stack frames of Chrome's JSON, whose ids may be strings.
uint64_t v8_node_id(const struct json_value *id);

// Gives the new profile's number.
uint32_t v8_add_profile(struct v8_profiles *profiles);
void v8_start_profile(struct v8_profiles *profiles, uint32_t number, uint32_t thread, int64_t ts);
// False if it is not a node.
bool v8_add_node(struct v8_profiles *profiles, uint32_t profile, const struct json_value *node);
// They go on from the profile's others that were `written` no later.
void v8_add_ticks(struct v8_profiles *profiles, uint32_t profile, int64_t written,
                  const struct v8_tick *ticks, size_t count);
// For a profile that has only the number of ticks of each node.
void v8_add_sum(struct v8_profiles *profiles, struct node_id node, uint64_t ticks,
                struct batch *out);

struct v8_event {
    struct text name;
    uint32_t process, thread;
    uint64_t id;
    int64_t ts;
    int64_t clock_offset;          // what makes the trace's time of V8's
    const struct json_value *data; // its argument of that name, or NULL
};

static inline bool v8_is_event_name(struct text name) {
    return text_is(name, "Profile") || text_is(name, "ProfileChunk");
}

// Gives what is wrong with it, or NULL.
const char *v8_take_event(struct v8_profiles *profiles, const struct v8_event *event,
                          struct batch *out);
// At the end of the input: adds the samples that have waited, until the batch is full.
bool v8_give_samples(struct v8_profiles *profiles, struct batch *out, struct error *err);
void v8_profiles_init(struct v8_profiles *profiles, struct catalog *catalog, bool is_followed);
void v8_profiles_deinit(struct v8_profiles *profiles);
