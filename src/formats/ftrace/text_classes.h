// text_classes.h: the classes of kernel events that were read from text. Nothing declares their
// fields, so each set of them that an event is seen with makes a class.
#pragma once

#include "formats/ftrace/text_payload.h"
#include "model/stream.h"

struct text_class {
    uint32_t id, first_field; // in the catalog, whose next fields are its others
};

// Zeroed, it is empty.
struct text_classes {
    struct string_pool signatures;
    VEC(struct text_class) classes; // by signature
    uint32_t other;
};

// Replaces the buffer's content with the event's name, and then each field's type, in one byte, and
// name. Each name has a terminator.
struct text text_signature(struct buffer *room, struct text event, const struct payload *payload);
// Zeroed if it has not been added.
struct text_class text_classes_find(const struct text_classes *classes, struct text signature);
// After too many it counts a loss, and gives a class whose `first_field` is 0 and that has none.
struct text_class text_classes_add(struct text_classes *classes, const struct read_request *request,
                                   struct text signature);
void text_classes_deinit(struct text_classes *classes);

// Adds the values to the last event.
static inline void batch_add_payload(struct batch *batch, uint32_t field,
                                     const struct payload *payload) {
    const struct text_value *value = payload->values;
    for (const struct text_value *end = value + payload->count; value < end; value++, field++) {
        if (value->type == TYPE_STRING)
            batch_add_text(batch, field, value->text);
        else
            batch_add_word(batch, field, value->word);
    }
}
