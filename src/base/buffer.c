#include "base/buffer.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_UINT_DIGITS = 20, MAX_REAL_TEXT = 32, USUAL_PRINTF_SIZE = 128 };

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

void buffer_add_digits(struct buffer *buffer, uint64_t value, unsigned digits) {
    static const char PAIRS[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    char *at = buffer_extend(buffer, digits);
    for (; digits >= 2; digits -= 2, value /= 100)
        memcpy(at + digits - 2, PAIRS + value % 100 * 2, 2);
    if (digits)
        *at = (char)('0' + value % 10);
}

void buffer_add_uint(struct buffer *buffer, uint64_t value) {
    unsigned digits = 1;
    for (uint64_t power = 10; digits < MAX_UINT_DIGITS && value >= power; power *= 10)
        digits++;
    buffer_add_digits(buffer, value, digits);
}

void buffer_add_int(struct buffer *buffer, int64_t value) {
    if (value < 0)
        buffer_add_char(buffer, '-');
    buffer_add_uint(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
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

void buffer_add_duration(struct buffer *buffer, int64_t ns) {
    static const char *const UNITS[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && unit + 1 < COUNT_OF(UNITS); unit++)
        value /= 1000;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    buffer_printf(buffer, "%.*f %s", decimals, value, UNITS[unit]);
}

void buffer_add_uuid(struct buffer *buffer, const uint8_t *bytes) {
    static const uint8_t GROUP_SIZES[] = {4, 2, 2, 2, 6};
    for (size_t i = 0; i < COUNT_OF(GROUP_SIZES); bytes += GROUP_SIZES[i++]) {
        if (i > 0)
            buffer_add_char(buffer, '-');
        buffer_add_hex(buffer, (struct text){(const char *)bytes, GROUP_SIZES[i]}, 0);
    }
}
