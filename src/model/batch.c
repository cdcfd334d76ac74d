#include "model/batch.h"

void batch_grow_details(struct batch *batch, size_t size) {
    uintptr_t old = (uintptr_t)batch->details.at;
    buffer_room(&batch->details, size);
    vec_each (event, &batch->events) {
        uintptr_t offset = (uintptr_t)event->details - old;
        if (event->details_size && offset < batch->details.count)
            event->details = (const struct detail *)(batch->details.at + offset);
    }
}

void batch_deinit(struct batch *batch) {
    vec_deinit(&batch->events);
    buffer_deinit(&batch->details);
}
