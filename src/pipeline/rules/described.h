// described.h: what events that describe themselves become when no rule consumes them. Their
// activities are spans, and libweft's have further roles (docs/eventheader.md).
//
// Of several inputs, any may have the start of an activity that another stops or names as a parent.
// So their activities are only looked at as they come, and are made when all have been seen.
#pragma once

#include "pipeline/rules/activities.h"
#include "pipeline/rules/owners.h"
#include "pipeline/rules/pairs.h"
#include "pipeline/tape.h"

// Zeroed but for its first four members, it is ready.
struct described_events {
    struct catalog *catalog;
    struct owners *owners;
    struct pairs *pairs;
    bool has_several_inputs;
    struct activities activities;
    struct activities foreseen; // in the events that wait
    struct tape waiting;
    struct batch waited; // on its way to or from the tape
    struct reader *played;
    bool has_waiting;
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
// After that, adds some of the events for as long as it `has_waiting`.
bool described_flush(struct described_events *described, struct batch *out, struct error *err);
void described_mark(struct described_events *described, struct marks *marks);
void described_forget(struct described_events *described, const struct marks *marks);
void described_deinit(struct described_events *described);
