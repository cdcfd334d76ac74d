#include "formats/json/source.h"

#include "base/escape.h"

enum { UTF16_UNIT = 2, UTF16_PAIR = 2 * UTF16_UNIT };

enum text_encoding take_encoding(struct text *head) {
    static const char *const MARKS[] = {[ENCODING_UTF8] = UTF8_BYTE_ORDER_MARK,
                                        [ENCODING_UTF16_LE] = "\xff\xfe",
                                        [ENCODING_UTF16_BE] = "\xfe\xff"};
    for (enum text_encoding encoding = 0; encoding < COUNT_OF(MARKS); encoding++) {
        if (text_starts_with(*head, MARKS[encoding])) {
            *head = text_skip(*head, strlen(MARKS[encoding]));
            return encoding;
        }
    }
    if (head->size < UTF16_UNIT || (head->at[0] && head->at[1]))
        return ENCODING_UTF8;
    return head->at[0] ? ENCODING_UTF16_LE : ENCODING_UTF16_BE;
}

void json_source_init(struct json_source *source, struct input *in) {
    struct text head = input_window(in);
    *source = (struct json_source){.in = in, .encoding = take_encoding(&head), .place = {1, 1}};
    input_consume(in, head.at - input_window(in).at);
    if (source->encoding != ENCODING_UTF8)
        head = (struct text){buffer_string(&source->decoded), 0};
    source->window = head;
    source->counted = head.at;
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

static void decode_more(struct json_source *source) {
    source->has_ended = !input_fill(source->in, UTF16_PAIR);
    input_consume(source->in,
                  utf16_to_utf8(&source->decoded, input_window(source->in),
                                source->encoding == ENCODING_UTF16_BE, source->has_ended));
    // Half a unit is passed on as it is, to be found wrong.
    if (source->has_ended)
        buffer_add_text(&source->decoded, input_window(source->in));
}

static void slide_decoded(struct json_source *source, size_t dropped, size_t size) {
    struct buffer *decoded = &source->decoded;
    decoded->count -= dropped;
    memmove(decoded->at, decoded->at + dropped, decoded->count);
    while (decoded->count < size && !source->has_ended)
        decode_more(source);
    memset(buffer_room(decoded, INPUT_PADDING), 0, INPUT_PADDING);
    source->window = buffer_text(decoded);
}

void json_source_slide(struct json_source *source, const char *from, size_t size) {
    json_source_place(source, from);
    size_t dropped = from - source->window.at;
    if (source->encoding == ENCODING_UTF8) {
        input_consume(source->in, dropped);
        source->has_ended = !input_fill(source->in, size);
        source->window = input_window(source->in);
    } else {
        slide_decoded(source, dropped, size);
    }
    source->counted = source->window.at;
}

void json_source_deinit(struct json_source *source) {
    buffer_deinit(&source->decoded);
}
