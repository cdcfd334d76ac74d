#include "base/text_place.h"

// Counts the bytes that are `wanted` under the mask. Sums of one byte make for the widest vectors.
VECTORIZED static size_t count_bytes(const char *at, const char *end, char mask, char wanted) {
    enum { STRIDE = 192 }; // whole vectors, and too few to overflow the sum
    size_t count = 0;
    for (; end - at >= STRIDE; at += STRIDE) {
        uint8_t sum = 0;
        for (size_t i = 0; i < STRIDE; i++)
            sum += (char)(at[i] & mask) == wanted;
        count += sum;
    }
    for (; at < end; at++)
        count += (char)(*at & mask) == wanted;
    return count;
}

struct text_place place_after(struct text_place place, struct text text) {
    const char all_bits = (char)0xff, top_bits = (char)0xc0, continuation = (char)0x80;
    const char *from = text.at, *end = from + text.size,
               *line_feed = memrchr(from, '\n', text.size);
    if (line_feed) {
        place.line += count_bytes(from, line_feed, all_bits, '\n') + 1;
        place.column = 1;
        from = line_feed + 1;
    }
    place.column += end - from - count_bytes(from, end, top_bits, continuation);
    return place;
}

struct text_place place_moved(struct text_place start, struct text_place extent) {
    return (struct text_place){start.line + extent.line - 1,
                               extent.line > 1 ? extent.column : start.column + extent.column - 1};
}
