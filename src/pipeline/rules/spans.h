// spans.h: makes a begin, an end, an instant, a log or a flow's step of a raw event, and chooses
// its track.
#pragma once

#include "pipeline/rules/owners.h"
#include "pipeline/rules/pairs.h"

// Zeroed but for its first seven members, it is ready.
struct spans {
    struct catalog *catalog;
    struct values *values;
    struct owners *owners;
    struct pairs *pairs;
    struct loaded_code *code;
    bool skip_names;
    bool has_noted_threads; // that they are missing

    // The rest is private.
    struct batch *out;
    struct map moved_begins; // by key and home track: the track that the last one went to
    // For each key that crosses processes, a stack of those that may have it open: by the key and a
    // place from 1, and at 0 its height.
    struct map key_holders;
};

void spans_make(struct spans *spans, const struct plan *plan, const struct event *raw,
                struct batch *out);
// Where in its program the event was recorded, or 0.
uint32_t spans_stack(struct spans *spans, const struct plan *plan, const struct event *raw);
// Gives an event that has no thread that of its rule's `default_tid`.
void spans_take_default_thread(struct spans *spans, const struct plan *plan, struct event *event);
void spans_forget(struct spans *spans, const struct marks *marks);
void spans_deinit(struct spans *spans);
