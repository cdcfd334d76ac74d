// described.h: what events that describe themselves become when no rule consumes them. Their
// activities are spans, and libweft's have further roles (docs/eventheader.md).
#pragma once

#include "pipeline/rules/activities.h"
#include "pipeline/rules/owners.h"
#include "pipeline/rules/pairs.h"

// Zeroed but for its first three members, it is ready.
struct described_events {
    struct catalog *catalog;
    struct owners *owners;
    struct pairs *pairs;
    struct activities activities;
    VEC(uint8_t) meanings;                // by field
    VEC(struct event_class) bare_classes; // by raw class
    VEC(uint32_t) thread_names, process_names;
};

// Whether the event starts or stops a span.
bool described_is_edge(const struct event *raw);
void described_apply(struct described_events *described, const struct event *raw,
                     struct batch *out);
// Comes after the last event.
void described_finish(struct described_events *described);
void described_deinit(struct described_events *described);
