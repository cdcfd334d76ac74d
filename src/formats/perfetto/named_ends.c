#include "formats/perfetto/named_ends.h"

static const struct anomaly MISNAMED_ENDS = {
    "perfetto_misnamed_ends", SEVERITY_INFO,
    "ends with a name that no open slice has, which close nothing"};

enum { MAX_DEPTH_SEARCHED = 512 }; // Perfetto's own limit on nesting

static bool closes(const struct perfetto_decoder *d, uint32_t end_class, uint32_t begin_class) {
    uint32_t end = d->class_names.at[end_class], begin = d->class_names.at[begin_class];
    return !end || !begin || end == begin;
}

// The slices inside the one that is closed never end.
enum event_kind perfetto_close_by_name(struct perfetto_decoder *d, struct open_slices *open,
                                       struct place place, uint32_t class, int64_t ts) {
    size_t inside = 0, limit = MIN(open->classes.count, MAX_DEPTH_SEARCHED);
    while (inside < limit && !closes(d, class, *(vec_last(&open->classes) - inside)))
        inside++;
    if (inside == limit) {
        perfetto_count(d, &MISNAMED_ENDS);
        return EVENT_STRAY_END;
    }
    open->classes.count -= inside + 1;
    for (; inside > 0; inside--) {
        struct event *end = batch_start(d->out, EVENT_END, ts);
        end->flags = EVENT_UNFINISHED;
        end->track = place.track;
        end->thread = place.thread;
    }
    return EVENT_END;
}
