// open_begins.h: the begins of a track that wait for an end, and which one an end closes.
#pragma once

#include "model/gaps.h"

// Their classes, from the outermost. Complete events and endless begins are not among them.
struct open_begins {
    VEC(uint32_t) classes;
};

enum { MAX_DEPTH_SEARCHED = 512 }; // for an end by name; Perfetto's own limit on nesting

static inline bool end_fits(const struct catalog *catalog, const struct event *end,
                            uint32_t begin_class) {
    if (likely(!(end->flags & EVENT_ENDS_BY_NAME)) || end->class == begin_class)
        return true;
    uint32_t name = catalog->classes.at[end->class].name;
    uint32_t begin_name = catalog->classes.at[begin_class].name;
    return !name || !begin_name || name == begin_name;
}

// How many the end takes off: the one that it closes and those inside, which never end. 0 if it
// closes none.
static inline size_t open_begins_closed_by(const struct open_begins *open,
                                           const struct catalog *catalog, const struct event *end) {
    if (event_cuts_spans(end))
        return open->classes.count;
    for (size_t count = 1; count <= MIN(open->classes.count, MAX_DEPTH_SEARCHED); count++)
        if (end_fits(catalog, end, open->classes.at[open->classes.count - count]))
            return count;
    return 0;
}
