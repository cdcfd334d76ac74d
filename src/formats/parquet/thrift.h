// thrift.h: writes Thrift's compact protocol, in which Parquet has its headers and its footer.
//
// A struct's fields are added in the order of their ids, which are at most 15 apart.
#pragma once

#include "base/protobuf_out.h"

enum thrift_type { THRIFT_I32 = 5, THRIFT_I64, THRIFT_BINARY = 8, THRIFT_LIST, THRIFT_STRUCT = 12 };

// A struct that is being written, until thrift_end.
struct thrift {
    struct buffer *out;
    unsigned last_field;
};

static inline void add_zigzag(struct buffer *out, int64_t value) {
    add_varint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline void add_binary(struct buffer *out, struct text text) {
    add_varint(out, text.size);
    buffer_add_text(out, text);
}

static inline void thrift_field(struct thrift *t, unsigned field, enum thrift_type type) {
    assert(field > t->last_field && field - t->last_field <= 15);
    buffer_add_char(t->out, (char)((field - t->last_field) << 4 | type));
    t->last_field = field;
}

static inline void thrift_i32(struct thrift *t, unsigned field, int64_t value) {
    thrift_field(t, field, THRIFT_I32);
    add_zigzag(t->out, value);
}

static inline void thrift_i64(struct thrift *t, unsigned field, int64_t value) {
    thrift_field(t, field, THRIFT_I64);
    add_zigzag(t->out, value);
}

static inline void thrift_binary(struct thrift *t, unsigned field, struct text text) {
    thrift_field(t, field, THRIFT_BINARY);
    add_binary(t->out, text);
}

// The caller then adds that many elements.
static inline void thrift_list(struct thrift *t, unsigned field, enum thrift_type type,
                               size_t count) {
    enum { LONG_LIST = 15 };
    thrift_field(t, field, THRIFT_LIST);
    buffer_add_char(t->out, (char)(MIN(count, LONG_LIST) << 4 | type));
    if (count >= LONG_LIST)
        add_varint(t->out, count);
}

static inline struct thrift thrift_struct(struct thrift *t, unsigned field) {
    thrift_field(t, field, THRIFT_STRUCT);
    return (struct thrift){t->out};
}

static inline void thrift_end(struct thrift *t) {
    buffer_add_char(t->out, 0);
}

// A union whose member is a struct with no fields.
static inline void thrift_choose(struct thrift *choice, unsigned member) {
    struct thrift empty = thrift_struct(choice, member);
    thrift_end(&empty);
    thrift_end(choice);
}
