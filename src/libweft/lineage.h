// lineage.h: how the flags of a traceparent follow a hierarchy, which has no member for them.
//
// Inside the library they are held with each open scope. A parsed header has no parent, and so has
// them in that place (trace_traceparent.h). A span's hierarchy has no bit to spare: when a program
// takes one, its flags go in a table, where they are found by its ids on any thread.
//
// Any thread or signal handler may call these.
#pragma once

#include <weft/trace.h>

// All that a scope hands down. Zeroed, it is what holds outside any.
struct lineage {
    struct weft_hierarchy ids;
    uint8_t flags; // those that differ from "sampled"
};

// For a hierarchy that the program is given, and one that it gives.
void weft_lineage_note(struct lineage lineage);
struct lineage weft_lineage_of(struct weft_hierarchy ids);
