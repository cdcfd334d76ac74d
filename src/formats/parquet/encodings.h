// encodings.h: the ways in which a page's values are laid out (Parquet's Encodings.md).
#pragma once

#include "base/buffer.h"

// The "RLE / bit-packing hybrid", for values from 0 up that fit in `width` bits.
void encode_hybrid(struct buffer *out, const int64_t *values, size_t count, unsigned width);
// The same for values that are 0 or 1.
void encode_hybrid_flags(struct buffer *out, const bool *flags, size_t count);
// The same for `count` times one value.
void encode_run(struct buffer *out, uint64_t value, size_t count, unsigned width);
// DELTA_BINARY_PACKED, for at least one value.
void encode_deltas(struct buffer *out, const int64_t *values, size_t count);
void encode_plain(struct buffer *out, const int64_t *values, size_t count);

static inline unsigned bits_to_hold(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}
