// align.h: fits each clock to those around it, so that no effect comes before its cause.
#pragma once

#include "clocks/timeline.h"

// One moment that cannot be after another. The times are on the clocks as recorded.
struct precedence {
    struct moment {
        int64_t ts;
        uint32_t source;
    } earlier, later;
    enum precedence_kind {
        PRECEDES_AS_MESSAGE,
        PRECEDES_AS_PULSE,  // which also has a precedence the other way
        PRECEDES_AS_PARENT, // the begins of two spans
        PRECEDES_AS_REPLY,  // a child's end and its parent's, which need not have waited for it
    } kind;
};

typedef VEC(struct precedence) precedence_list;

// The clocks must be as recorded. One that the wall clock relates moves only if it has to.
void timeline_fit(struct timeline *timeline, const precedence_list *precedences);
