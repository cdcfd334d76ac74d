// dat_events.h: makes kernel events (model/kernel_events.h) of the records of a trace.dat.
//
// A format is compiled when its first record comes. The tracer's own events get what the kernel
// would print: the text of a trace_printk, and the names of a stack's functions.
#pragma once

#include "formats/ftrace/dat_ring.h"

struct dat_events {
    struct dat_file *file;

    // The rest is private.
    VEC(struct dat_type) types; // by id
    id_list idle_threads;       // by CPU
    struct map echoes;
    VEC(struct echo) echo_list;
    uint32_t kernel_mapping;
    bool has_pointers_printed;
    struct buffer message;
};

void dat_events_init(struct dat_events *events, struct dat_file *file);
// Of the ring's record. False if it adds none.
bool dat_events_add(struct dat_events *events, struct dat_ring *ring, struct batch *out);
// If the ring's record is the stack of `event`, which came just before it, this adds a sample.
void dat_events_add_stack(struct dat_events *events, const struct dat_ring *ring,
                          const struct event *event, struct batch *out);
void dat_events_deinit(struct dat_events *events);
