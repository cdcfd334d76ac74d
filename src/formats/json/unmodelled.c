#include "formats/json/unmodelled.h"

struct unmodelled {
    const char *spelling;
    struct diagnostic diagnostic;
};

// The spelling is all the letters of the phases.
static const struct unmodelled PHASES[] = {
    {"NOD", {"json_objects", SEVERITY_DATA_LOSS, "object events (phases N, O and D)"}},
    {"Vv", {"json_memory_dumps", SEVERITY_DATA_LOSS, "memory dumps (phases V and v)"}},
    {"c", {"json_clock_syncs", SEVERITY_DATA_LOSS, "clock sync events (phase c)"}},
    {"()", {"json_contexts", SEVERITY_DATA_LOSS, "context events (phases '(' and ')')"}},
    {"=", {"json_linked_ids", SEVERITY_DATA_LOSS, "events that link ids (phase =)"}},
};

static const struct diagnostic UNKNOWN_PHASES = {"json_unknown_phases", SEVERITY_DATA_LOSS,
                                                 "events of a phase that weft does not know"};

static const struct unmodelled MEMBERS[] = {
    {"systemTraceEvents",
     {"json_system_traces", SEVERITY_DATA_LOSS,
      "system traces in systemTraceEvents that are no text"}},
};

const struct diagnostic *json_unmodelled_phase(char phase) {
    for (size_t i = 0; phase && i < COUNT_OF(PHASES); i++)
        if (strchr(PHASES[i].spelling, phase))
            return &PHASES[i].diagnostic;
    return &UNKNOWN_PHASES;
}

const struct diagnostic *json_unmodelled_member(struct text name) {
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++)
        if (text_is(name, MEMBERS[i].spelling))
            return &MEMBERS[i].diagnostic;
    return NULL;
}
