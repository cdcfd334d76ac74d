// align.h: fits each clock to those around it, so that no effect comes before its cause.
#pragma once

#include "pipeline/clocks/clock_sync.h"

// One moment that cannot be after another. The times are on the clocks as recorded.
struct happens_before {
    struct moment {
        int64_t ts;
        uint32_t source;
    } earlier, later;
    enum happens_before_kind {
        PRECEDES_AS_MESSAGE,
        PRECEDES_AS_PULSE,  // which also has a happens-before the other way
        PRECEDES_AS_PARENT, // the begins of two spans
        PRECEDES_AS_REPLY,  // a child's end and its parent's, which need not have waited for it
    } kind;
};

typedef VEC(struct happens_before) happens_before_list;

// The clocks must be as recorded. One that the wall clock relates moves only if it has to. The
// diagnostics tell where devices restarted.
void clock_sync_fit(struct clock_sync *clock_sync, const happens_before_list *orderings,
                    const struct diagnostics *diagnostics);
