#include "pipeline/lookahead.h"

enum { HELD_DETAILS = 8 * MIB };

struct lookahead {
    struct reader reader;
    struct reader *from; // NULL once it has ended
    struct batch held;
    size_t given;
};

static bool lookahead_read(struct reader *reader, struct batch *out, struct error *err) {
    struct lookahead *l = (struct lookahead *)reader;
    while (l->given < l->held.events.count && !batch_is_full(out))
        batch_borrow(out, &l->held.events.at[l->given++]);
    return out->events.count || !l->from || reader_next(l->from, out, err);
}

static void lookahead_close(struct reader *reader) {
    struct lookahead *l = (struct lookahead *)reader;
    reader_close(&l->from);
    batch_deinit(&l->held);
    free(l);
}

struct reader *lookahead_open(struct reader *from, size_t events, bool *has_ended,
                              struct error *err) {
    struct lookahead *l = NEW(struct lookahead);
    *l = (struct lookahead){{lookahead_read, lookahead_close}, from};
    SCOPED(batch_deinit) struct batch batch = {0};
    while (l->from && l->held.events.count < events && l->held.details.count < HELD_DETAILS) {
        if (!reader_next(l->from, &batch, err)) {
            lookahead_close(&l->reader);
            return NULL;
        }
        vec_each (event, &batch.events)
            batch_copy(&l->held, event);
        if (batch_is_end(&batch))
            reader_close(&l->from);
    }
    *has_ended = !l->from;
    return &l->reader;
}
