#include "model/ids.h"

#include <ctype.h>
#include <errno.h>

#include "base/cursor.h"

enum { WORD_HEX_DIGITS = 16, ID_HEX_DIGITS = 32 };

void trace_id_format(struct buffer *out, struct trace_id id) {
    const uint64_t bytes[] = {htobe64(id.high), htobe64(id.low)};
    if (id.high)
        buffer_add_uuid(out, (const uint8_t *)bytes);
    else
        buffer_add_int(out, (int64_t)id.low);
}

// Spreads the value to a digit in each byte, and spells them all at once.
static void put_eight_hex_digits(char *at, uint32_t value) {
    uint64_t digits = (value | (uint64_t)value << 16) & 0x0000ffff0000ffff;
    digits = (digits | digits << 8) & 0x00ff00ff00ff00ff;
    digits = (digits | digits << 4) & EACH_BYTE(0x0f);
    uint64_t letters = (digits + EACH_BYTE(16 - 10)) >> 4 & EACH_BYTE(1);
    store_le64(at, __builtin_bswap64(digits + EACH_BYTE('0') + letters * ('a' - '0' - 10)));
}

static void add_hex_word(struct buffer *out, uint64_t word) {
    char *at = buffer_extend(out, WORD_HEX_DIGITS);
    put_eight_hex_digits(at, word >> 32);
    put_eight_hex_digits(at + WORD_HEX_DIGITS / 2, word);
}

void trace_id_add_hex(struct buffer *out, struct trace_id id) {
    if (id.high)
        add_hex_word(out, id.high);
    add_hex_word(out, id.low);
}

void trace_id_show(struct buffer *out, struct trace_id id) {
    (trace_id_is_small(id) ? trace_id_format : trace_id_add_hex)(out, id);
}

bool trace_id_from_hex(struct text digits, struct trace_id *id) {
    *id = (struct trace_id){0};
    for (size_t i = 0; i < digits.size; i++) {
        int c = tolower((unsigned char)digits.at[i]);
        if (!isxdigit(c))
            return false;
        id->high = id->high << 4 | id->low >> 60;
        id->low = id->low << 4 | (unsigned)(isdigit(c) ? c - '0' : c - 'a' + 10);
    }
    return digits.size && digits.size <= ID_HEX_DIGITS;
}

// With dashes anywhere, or none.
static bool parse_128_bits(const char *text, struct trace_id *id) {
    char digits[ID_HEX_DIGITS + 1];
    size_t count = 0;
    for (; *text && count < sizeof digits; text++)
        if (*text != '-')
            digits[count++] = *text;
    return count == ID_HEX_DIGITS && trace_id_from_hex((struct text){digits, count}, id);
}

bool trace_id_parse(const char *text, struct trace_id *id) {
    if (parse_128_bits(text, id))
        return true;
    char *end;
    errno = 0;
    int base = strncasecmp(text, "0x", 2) == 0 ? 16 : 10;
    *id = (struct trace_id){.low = strtoull(text, &end, base)};
    return errno == 0 && end != text && *end == '\0';
}

// As in 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01, with or without the header's name.
static bool parse_traceparent(const char *text, struct trace_id *span, struct trace_id *trace) {
    static const char NAME[] = "traceparent:";
    enum {
        TRACE_AT = 3,
        SPAN_AT = TRACE_AT + ID_HEX_DIGITS + 1,
        FLAGS_AT = SPAN_AT + WORD_HEX_DIGITS + 1
    };
    text += strncasecmp(text, NAME, strlen(NAME)) == 0 ? strlen(NAME) : 0;
    text += strspn(text, " \t");
    return strlen(text) > FLAGS_AT && text[TRACE_AT - 1] == '-' && text[SPAN_AT - 1] == '-' &&
           text[FLAGS_AT - 1] == '-' &&
           trace_id_from_hex((struct text){text + TRACE_AT, ID_HEX_DIGITS}, trace) &&
           trace_id_from_hex((struct text){text + SPAN_AT, WORD_HEX_DIGITS}, span);
}

// Some tools leave out the zeros that hex digits start with.
struct id_readings id_readings_of(const char *text) {
    struct id_readings r = {0};
    if (parse_traceparent(text, &r.ids[0], &r.ids[1]))
        return (struct id_readings){{r.ids[0], r.ids[1]}, 2, true};
    struct trace_id number;
    bool is_number = trace_id_parse(text, &number);
    if (!is_number || strlen(text) == WORD_HEX_DIGITS)
        r.count = trace_id_from_hex(text_of(text), r.ids);
    if (is_number)
        r.ids[r.count++] = number;
    return r;
}
