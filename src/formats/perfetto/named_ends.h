// named_ends.h: an end that has a name closes the innermost open slice of that name, or nothing.
//
// That takes knowing what is open, which file order tells while one sequence writes a track in
// order of time. On any other track an end closes the innermost slice, whatever it is called.
#pragma once

#include "formats/perfetto/decoder.h"

struct open_slices {
    VEC(uint32_t) classes;
    int64_t last_ts;
    const struct sequence *writer;
    bool is_uncertain;
};

enum event_kind perfetto_close_by_name(struct perfetto_decoder *d, struct open_slices *open,
                                       struct place place, uint32_t class, int64_t ts);

// Call this before adding a begin or an end. Gives the kind that the event is to have.
static ALWAYS_INLINE enum event_kind perfetto_follow_slice(struct perfetto_decoder *d,
                                                           enum event_kind kind, struct place place,
                                                           uint32_t class, int64_t ts) {
    struct open_slices *open = vec_slot(&d->open_slices, place.track);
    if (unlikely(open->writer != d->sequence || ts < open->last_ts)) {
        open->is_uncertain |= open->writer != NULL;
        open->writer = d->sequence;
    }
    open->last_ts = ts;
    if (kind == EVENT_BEGIN) {
        *vec_add(&open->classes) = class;
    } else if (kind == EVENT_END && open->classes.count) {
        if (unlikely(class && class != *vec_last(&open->classes) && !open->is_uncertain))
            return perfetto_close_by_name(d, open, place, class, ts);
        open->classes.count--;
    }
    return kind;
}
