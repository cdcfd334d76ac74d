#include "base/buffer.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/put.h"

enum { MAX_REAL_TEXT = 32, USUAL_PRINTF_SIZE = 128 };

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args) {
    for (size_t room = USUAL_PRINTF_SIZE;;) {
        va_list copy;
        va_copy(copy, args);
        int size = vsnprintf(buffer_room(buffer, room), room + 1, format, copy);
        va_end(copy);
        if (size < 0)
            out_of_memory();
        if ((size_t)size <= room) {
            buffer->count += size;
            return;
        }
        room = size;
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

void buffer_add_uint(struct buffer *buffer, uint64_t value) {
    buffer_fill_to(buffer, put_uint(buffer_room(buffer, DIGITS_ROOM), value));
}

void buffer_add_int(struct buffer *buffer, int64_t value) {
    buffer_fill_to(buffer, put_int(buffer_room(buffer, DIGITS_ROOM), value));
}

void buffer_add_digits(struct buffer *buffer, uint64_t value, unsigned digits) {
    buffer_fill_to(buffer, put_padded(buffer_room(buffer, DIGITS_ROOM), value, digits));
}

static bool reads_back(char text[MAX_REAL_TEXT], double value, int digits, int rounding) {
    fesetround(rounding);
    snprintf(text, MAX_REAL_TEXT, "%.*g", digits, value);
    fesetround(FE_TONEAREST);
    return strtod(text, NULL) == value;
}

void buffer_add_real(struct buffer *buffer, double value) {
    if (isnan(value)) {
        buffer_add_string(buffer, "nan");
        return;
    }
    if (value != 0 && fabs(value) < 1e15 && value == (double)(int64_t)value) {
        buffer_add_int(buffer, (int64_t)value);
        return;
    }
    // %g drops trailing zeros, and DBL_DIG digits survive in any normal number, so if a shorter
    // text reads back, the first try is that text.
    char text[MAX_REAL_TEXT];
    for (int digits = isnormal(value) ? DBL_DIG : 1;; digits++) {
        // Above a power of two, reals are twice as far apart as below, so more reads back as it.
        if (reads_back(text, value, digits, FE_TONEAREST) || digits >= DBL_DECIMAL_DIG ||
            (fabs(frexp(value, &(int){0})) == 0.5 &&
             reads_back(text, value, digits, value < 0 ? FE_DOWNWARD : FE_UPWARD)))
            break;
    }
    buffer_add_string(buffer, text);
}

void buffer_add_hex(struct buffer *buffer, struct text bytes, char separator) {
    static const char DIGITS[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        if (separator && i)
            buffer_add_char(buffer, separator);
        buffer_add_char(buffer, DIGITS[(uint8_t)bytes.at[i] / 16]);
        buffer_add_char(buffer, DIGITS[(uint8_t)bytes.at[i] % 16]);
    }
}

static int hex_value(char c) {
    char lower = (char)(c | ' ');
    return c >= '0' && c <= '9' ? c - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

bool buffer_add_from_hex(struct buffer *buffer, struct text digits) {
    char *bytes = buffer_extend(buffer, digits.size / 2);
    int all = 0;
    for (size_t i = 0; i < digits.size / 2; i++) {
        int high = hex_value(digits.at[2 * i]), low = hex_value(digits.at[2 * i + 1]);
        bytes[i] = (char)((unsigned)high << 4 | (unsigned)low);
        all |= high | low;
    }
    return all >= 0 && digits.size % 2 == 0;
}

// Rounds the exact product as printf would: to the nearest integer, or of two, to the even one.
static uint64_t round_product(double value, double scale) {
    double product = value * scale;
    uint64_t whole = (int64_t)product;
    double excess = product - (double)(int64_t)whole - 0.5;
    if (excess == 0)
        excess = fma(value, scale, -product);
    return whole + (excess == 0 ? whole % 2 : excess > 0);
}

void buffer_add_duration(struct buffer *buffer, int64_t ns) {
    static const char UNITS[][sizeof " ns"] = {" ns", " us", " ms", " s"};
    static const double SCALES[] = {1, 10, 100};
    double value = fabs((double)ns);
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(UNITS); unit++)
        value /= 1000;
    size_t decimals = unit == 0 ? 0 : (value < 99.95) + (value < 9.995);
    char *at = buffer_room(buffer, DIGITS_ROOM + sizeof *UNITS);
    *at = '-';
    at = put_uint(at + (ns < 0), round_product(value, SCALES[decimals]));
    for (size_t i = 0; i < decimals; i++, at--)
        at[0] = at[-1];
    *at = '.';
    at += decimals + (decimals > 0);
    memcpy(at, UNITS[unit], sizeof *UNITS);
    buffer_fill_to(buffer, at + strlen(" s") + (unit + 1 < COUNT_OF(UNITS)));
}

void buffer_add_uuid(struct buffer *buffer, const uint8_t *bytes) {
    static const uint8_t GROUP_SIZES[] = {4, 2, 2, 2, 6};
    for (size_t i = 0; i < COUNT_OF(GROUP_SIZES); bytes += GROUP_SIZES[i++]) {
        if (i > 0)
            buffer_add_char(buffer, '-');
        buffer_add_hex(buffer, (struct text){(const char *)bytes, GROUP_SIZES[i]}, 0);
    }
}
