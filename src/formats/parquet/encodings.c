#include "formats/parquet/encodings.h"

#include "formats/parquet/thrift.h"

enum { GROUP = 8 }; // values are packed in eights, so that they end on a byte
enum { MINIBLOCK = 64, MINIBLOCKS = 4, DELTA_BLOCK = MINIBLOCK * MINIBLOCKS };

// Least significant bit first. The last group is filled with zeros.
static void pack_bits(struct buffer *out, const uint64_t *values, size_t count, unsigned width) {
    size_t size = (count + GROUP - 1) / GROUP * width;
    char *at = buffer_room(out, size + sizeof(uint64_t)), *end = at + size;
    uint64_t word = 0;
    unsigned filled = 0;
    for (size_t i = 0; i < count && width; i++) {
        word |= values[i] << filled;
        filled += width;
        if (filled < 64)
            continue;
        store_le64(at, word);
        at += sizeof word;
        filled -= 64;
        word = values[i] >> 1 >> (width - filled - 1);
    }
    for (; at < end; at += sizeof word, word = 0)
        store_le64(at, word);
    out->count += size;
}

static void start_packed_run(struct buffer *out, size_t count) {
    add_varint(out, (count + GROUP - 1) / GROUP << 1 | 1);
}

void encode_run(struct buffer *out, uint64_t value, size_t count, unsigned width) {
    add_varint(out, count << 1);
    store_le64(buffer_room(out, sizeof value), value);
    out->count += (width + 7) / 8;
}

// Shorter runs than a whole page are left to zstd.
void encode_hybrid(struct buffer *out, const int64_t *values, size_t count, unsigned width) {
    if (memcmp(values, values + 1, (count - 1) * sizeof *values) == 0)
        return encode_run(out, values[0], count, width);
    start_packed_run(out, count);
    pack_bits(out, (const uint64_t *)values, count, width);
}

void encode_hybrid_flags(struct buffer *out, const bool *flags, size_t count) {
    start_packed_run(out, count);
    for (size_t first = 0; first < count; first += GROUP) {
        uint64_t bytes = 0;
        memcpy(&bytes, flags + first, MIN(GROUP, count - first));
        // The product has the low bit of each byte in its top byte.
        buffer_add_char(out, (char)(le64toh(bytes) * UINT64_C(0x0102040810204080) >> 56));
    }
}

// Gives the least of the differences, which `deltas` then leave out. All of it wraps around.
static VECTORIZED int64_t find_deltas(const int64_t *values, size_t count, uint64_t *deltas,
                                      uint8_t *widths) {
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = (uint64_t)values[i + 1] - (uint64_t)values[i];
        least = MIN(least, (int64_t)deltas[i]);
    }
    for (size_t i = count; i < DELTA_BLOCK; i++)
        deltas[i] = least;
    for (size_t m = 0; m < MINIBLOCKS; m++) {
        uint64_t all = 0;
        for (size_t i = m * MINIBLOCK; i < (m + 1) * MINIBLOCK; i++)
            all |= deltas[i] -= least;
        widths[m] = bits_to_hold(all);
    }
    return least;
}

void encode_deltas(struct buffer *out, const int64_t *values, size_t count) {
    add_varint(out, DELTA_BLOCK);
    add_varint(out, MINIBLOCKS);
    add_varint(out, count);
    add_zigzag(out, values[0]);
    for (size_t first = 0; first + 1 < count; first += DELTA_BLOCK) {
        uint64_t deltas[DELTA_BLOCK];
        uint8_t widths[MINIBLOCKS];
        size_t in_block = MIN(DELTA_BLOCK, count - 1 - first);
        add_zigzag(out, find_deltas(values + first, in_block, deltas, widths));
        buffer_add(out, widths, sizeof widths);
        for (size_t m = 0; m < MINIBLOCKS; m++)
            pack_bits(out, deltas + m * MINIBLOCK, MINIBLOCK, widths[m]);
    }
}

void encode_plain(struct buffer *out, const int64_t *values, size_t count) {
    char *at = buffer_extend(out, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        store_le64(at + i * sizeof *values, values[i]);
}
