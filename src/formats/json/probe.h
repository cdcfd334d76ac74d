// probe.h: tells trace-event JSON from other JSON and from other formats, and its forms apart.
#pragma once

#include "base/base.h"

#define JSON_EVENTS_MEMBER "traceEvents"

enum json_form {
    JSON_NO_TRACE,
    JSON_EVENTS,  // in an array, or one after another
    JSON_WRAPPED, // in a member of an object, which may lie beyond the head
};

// `head` is as a format's probe gets it.
enum json_form json_form_of(struct text head);
// V8's profile, which is an object with no events.
bool json_is_cpuprofile(struct text head);
// Whether an event has begun. What comes before that could start another format too.
bool json_has_head(struct text head);
