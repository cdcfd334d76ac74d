#include "formats/json/source.h"

void json_source_init(struct json_source *source, struct input *in) {
    input_as_text(in);
    *source = (struct json_source){input_window(in), .in = in, .counted = input_window(in).at,
                                   .place = {1, 1}};
}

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

struct text_place json_source_place(struct json_source *source, const char *at) {
    const char all_bits = (char)0xff, top_bits = (char)0xc0, continuation = (char)0x80;
    const char *from = source->counted, *line_feed = memrchr(from, '\n', at - from);
    if (line_feed) {
        source->place.line += count_bytes(from, line_feed, all_bits, '\n') + 1;
        source->place.column = 1;
        from = line_feed + 1;
    }
    source->place.column += at - from - count_bytes(from, at, top_bits, continuation);
    source->counted = at;
    return source->place;
}

void json_source_slide(struct json_source *source, const char *from, size_t size) {
    json_source_place(source, from);
    input_consume(source->in, from - source->window.at);
    source->has_ended = !input_fill(source->in, size);
    source->window = input_window(source->in);
    source->counted = source->window.at;
}
