#include "model/stream.h"

bool stream_copy(struct reader *from, struct sink *to, struct error *err) {
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(from, &batch, err)) {
        if (batch_is_end(&batch))
            return to->finish(to, err);
        if (batch.events.count && !to->put(to, &batch, err))
            return false;
        if (batch.has_caught_up && to->flush && !to->flush(to, err))
            return false;
    }
    return false;
}
