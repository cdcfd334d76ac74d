#include "base/protobuf_out.h"

void pb_close_long(struct buffer *out, size_t start) {
    char length[MAX_VARINT_SIZE];
    size_t size = out->count - start, extra = put_varint(length, size) - length - 1;
    buffer_extend(out, extra);
    memmove(out->at + start + extra, out->at + start, size);
    memcpy(out->at + start - 1, length, extra + 1);
}
