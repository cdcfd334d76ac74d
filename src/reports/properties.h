// properties.h: what `print` says about an event, besides its time, name and arguments.
//
// The properties are details like the arguments, so that text and JSON each have one way to write
// both.
#pragma once

#include "model/batch.h"
#include "model/catalog.h"

enum { MAX_PROPERTIES = 32 };

// Zeroed but for its catalog, it is ready.
struct describer {
    struct catalog *catalog;
    struct batch scratch;
    struct buffer text;
    VEC(struct buffer) frame_texts;
    uint32_t fields[MAX_PROPERTIES][VALUE_TYPES];
};

// Whether the event is in the trace, and not one that the nesting stage has added.
static inline bool event_is_recorded(const struct event *event) {
    return event->kind != EVENT_END || !(event->flags & (EVENT_WAS_COMPLETE | EVENT_UNFINISHED));
}

struct text event_display_name(const struct catalog *catalog, const struct event *event);
// Gives an event whose arguments are the properties. It lasts until the next call.
const struct event *describe_event(struct describer *describer, const struct event *event);
void describer_deinit(struct describer *describer);
