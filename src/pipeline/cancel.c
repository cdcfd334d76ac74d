#include "pipeline/cancel.h"

struct cancel_stage {
    struct reader reader;
    struct reader *events;
    const volatile int *cancel;
};

static bool cancel_read(struct reader *reader, struct batch *out, struct error *err) {
    struct cancel_stage *stage = (struct cancel_stage *)reader;
    return is_cancelled(stage->cancel) ? fail(err, CANCELLED)
                                       : reader_next(stage->events, out, err);
}

static void cancel_close(struct reader *reader) {
    struct cancel_stage *stage = (struct cancel_stage *)reader;
    reader_close(&stage->events);
    free(stage);
}

struct reader *cancel_open(struct reader *events, const volatile int *cancel) {
    if (!cancel)
        return events;
    struct cancel_stage *stage = NEW(struct cancel_stage);
    *stage = (struct cancel_stage){{cancel_read, cancel_close}, events, cancel};
    return &stage->reader;
}
