// tracing_data.h: how trace.dat starts, which perf.data has as its "tracing data": the layout of
// the kernel's buffers, and the formats of its events. What is read borrows the cursor's bytes.
#pragma once

#include "base/cursor.h"
#include "formats/ftrace/event_format.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"

struct tracing_cursor {
    struct cursor bytes;
    bool is_big_endian;
};

static inline uint64_t tracing_number(struct tracing_cursor *c, size_t size) {
    return cursor_unsigned(&c->bytes, size, c->is_big_endian);
}

// Bytes that follow their number, which has that size.
static inline struct text tracing_sized(struct tracing_cursor *c, size_t size) {
    return cursor_take(&c->bytes, tracing_number(c, size));
}

// Without its terminator.
struct text tracing_string(struct tracing_cursor *c);

// A zeroed one is empty.
struct tracing_data {
    struct text version;
    struct kernel_abi abi;
    uint32_t page_size;
    VEC(struct format_text) formats;
};

// Version 6 has these four parts in a row. The first gives the cursor its byte order.
void tracing_take_head(struct tracing_data *data, struct tracing_cursor *c);
void tracing_take_layouts(struct tracing_data *data, struct tracing_cursor *c);
void tracing_take_own_formats(struct tracing_data *data, struct tracing_cursor *c);
void tracing_take_systems(struct tracing_data *data, struct tracing_cursor *c);

static inline void tracing_data_deinit(struct tracing_data *data) {
    vec_deinit(&data->formats);
}
