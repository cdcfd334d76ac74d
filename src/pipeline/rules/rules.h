// rules.h: the stage that makes spans, counters, logs and scheduling of raw events. One that no
// rule consumes stays an instant, unless it says what it is (described.h). All keep their fields as
// arguments.
#pragma once

#include "model/stream.h"
#include "pipeline/rules/rule_set.h"

struct rules_options {
    struct rule_set *rules; // gets the built-in ones when they are first needed
    // In all of these, a source that has spans of its own gets those of its markers (atrace.h).
    enum {
        RULES_MAKE,
        RULES_ONLY_MARKERS,
        RULES_ONLY_PLACE, // gives each event its time, CPU and thread, and leaves it raw
        RULES_DO_BOTH,    // what is made has EVENT_ONLY_FOR_CLOCKS
    } use;
    bool skip_names; // nothing will look at the names of spans
    bool skip_args;  // as in a read_request
    bool has_several_inputs;
    bool is_live; // so there is no second look
    // For a consumer that has no `ftrace_event`: the kernel events that become nothing else are
    // instants.
    bool lacks_kernel_tables;
    bool skip_instants; // so a reader may leave out the events that would only become instants
    // A raw event that stays so gets a FIELD_STACK, last, if it has LTTng-UST's `ip`. That is 0 if
    // nothing is known to be at the address.
    bool gives_raw_stacks;
};

// Owns `from`.
struct reader *rules_open(struct reader *from, struct catalog *catalog,
                          struct rules_options options);
