#include "base/protobuf_in.h"

struct pb_field pb_find(struct text message, uint64_t tag, bool *is_malformed) {
    struct pb_field found = {0}, field;
    for (struct pb_in in = pb_over(message, is_malformed); pb_next(&in, &field);)
        if (field.tag == tag)
            found = field;
    return found;
}

void pb_index(struct text message, struct pb_field *fields, size_t count, bool *is_malformed) {
    memset(fields, 0, count * sizeof *fields);
    struct pb_field field;
    for (struct pb_in in = pb_over(message, is_malformed); pb_next(&in, &field);)
        if (pb_number_of(field.tag) < count)
            fields[pb_number_of(field.tag)] = field;
}

bool pb_next_bytes(struct pb_repeated *repeated, struct text *bytes) {
    struct pb_field field;
    while (pb_next(&repeated->message, &field)) {
        if (field.tag == repeated->tag) {
            *bytes = field.bytes;
            return true;
        }
    }
    return false;
}

static bool next_packed(struct pb_in *packed, enum wire_type type, uint64_t *value) {
    *value = type == WIRE_VARINT ? pb_read_varint(packed) : pb_read_fixed64(packed);
    if (packed->at <= packed->end)
        return true;
    *packed->is_malformed = true;
    packed->at = packed->end;
    return false;
}

bool pb_next_number(struct pb_repeated *repeated, uint64_t *value) {
    struct pb_field field;
    while (repeated->packed.at == repeated->packed.end) {
        if (!pb_next(&repeated->message, &field))
            return false;
        if (field.tag == repeated->tag) {
            *value = field.value;
            return true;
        }
        if (field.tag == PB_BYTES(pb_number_of(repeated->tag)))
            repeated->packed = pb_over(field.bytes, repeated->message.is_malformed);
    }
    return next_packed(&repeated->packed, pb_type_of(repeated->tag), value);
}
