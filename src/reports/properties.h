// properties.h: what `print` says about an event, besides its time, name and arguments.
//
// One list of them is written as text, as JSON, or as details like the arguments.
#pragma once

#include "base/put.h"
#include "model/batch.h"
#include "model/catalog.h"

enum { MAX_PROPERTIES = 32 };

// What one thread needs for itself to list properties.
struct property_scratch {
    struct buffer text;
    struct high_digits id_digits;
};

// Zeroed but for its catalog, it is ready.
struct describer {
    struct catalog *catalog;
    struct batch listed;
    struct property_scratch scratch;
    VEC(struct buffer) frame_texts;
    VEC(bool) prepared_stacks; // those whose frames all have their texts
    uint32_t fields[MAX_PROPERTIES][VALUE_TYPES];
};

// Whether the event is in the trace, and not one that the nesting stage has added.
static inline bool event_is_recorded(const struct event *event) {
    if (event->kind == EVENT_STRAY_END)
        return event->subtype != SPAN_MAY_BE_ABSENT;
    return event->kind == EVENT_END ? !(event->flags & (EVENT_WAS_COMPLETE | EVENT_UNFINISHED))
                                    : !event_moves_span(event);
}

struct text event_display_name(const struct catalog *catalog, const struct event *event);
// Gives an event whose arguments are the properties. It lasts until the next call.
const struct event *describe_event(struct describer *describer, const struct event *event);

enum property_style {
    AS_DETAILS,
    AS_TEXT, // `, kind = "begin", pid = 1`
    AS_JSON, // `,"kind":"begin","pid":1`
};

void describer_prepare_stack(struct describer *describer, uint32_t stack);
void describer_forget_stacks(struct describer *describer);

static inline void describer_prepare(struct describer *describer, const struct event *event) {
    if (describer->catalog->callsites.count > 1)
        describer_prepare_stack(describer, event_stack(event));
}

// Writes those of a prepared event as text or JSON. Several threads may do so at once, each with a
// `scratch` of its own.
void properties_format(struct buffer *out, enum property_style style,
                       const struct describer *describer, const struct event *event,
                       struct property_scratch *scratch);
void describer_deinit(struct describer *describer);
