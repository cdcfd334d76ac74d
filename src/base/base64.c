#include "base/base64.h"

static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, struct text bytes) {
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t size = MIN(bytes.size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < size; i++)
            group |= (uint32_t)(uint8_t)bytes.at[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buffer_add_char(out, i <= size ? DIGITS[group >> (18 - 6 * i) & 63] : '=');
    }
}

bool base64_decode(struct buffer *out, struct text text) {
    while (text_ends_with(text, "="))
        text.size--;
    uint32_t group = 0, bits = 0;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.at[at];
        const char *digit = memchr(DIGITS, c == '-' ? '+' : c == '_' ? '/' : c, sizeof DIGITS - 1);
        if (!digit)
            return false;
        group = group << 6 | (uint32_t)(digit - DIGITS);
        if ((bits += 6) >= 8)
            buffer_add_char(out, (char)(group >> (bits -= 8)));
    }
    return true;
}
