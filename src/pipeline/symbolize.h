// symbolize.h: the stage that gives symbols to frames, and names to function spans.
#pragma once

#include "model/stream.h"
#include "symbols/modules.h"

// A function span has its name from its first event on, in all but the last.
enum symbols_wanted {
    // Frames have theirs before the end is given. By then the trace's own symbols are known, and
    // no file is opened for what they cover.
    SYMBOLS_BY_THE_END,
    SYMBOLS_WITH_EACH_BATCH,
    SYMBOLS_OF_SPANS_ONLY,
    NO_SYMBOLS,
};

struct reader *symbolize_open(struct reader *from, struct catalog *catalog, struct modules *modules,
                              enum symbols_wanted wanted);
