#include "base/json_numbers.h"

#include <float.h>
#include <math.h>
#include <strings.h>

const uint64_t POWERS_OF_TEN[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

enum { MAX_EXPONENT = 1 << 28 }; // more than any text has digits

struct decimal {
    bool is_negative, is_integer;
    struct text whole, fraction;
    int64_t exponent;
};

static const char *take_sign(const char *at, bool *is_negative) {
    *is_negative = *at == '-';
    return at + (*at == '-' || *at == '+');
}

static const char *take_digits(const char *at, struct text *digits) {
    *digits = (struct text){at, skip_digits(at) - at};
    return at + digits->size;
}

// NULL if it has no digits.
static const char *take_exponent(const char *at, int64_t *exponent) {
    bool is_negative;
    struct text digits;
    at = take_digits(take_sign(at, &is_negative), &digits);
    for (size_t i = 0; i < digits.size && *exponent < MAX_EXPONENT; i++)
        *exponent = *exponent * 10 + (digits.at[i] - '0');
    *exponent = is_negative ? -*exponent : *exponent;
    return digits.size ? at : NULL;
}

static bool split(struct text text, struct decimal *d) {
    *d = (struct decimal){0};
    const char *at = take_digits(take_sign(text.at, &d->is_negative), &d->whole);
    d->is_integer = at == text.at + text.size;
    if (*at == '.')
        at = take_digits(at + 1, &d->fraction);
    if (*at == 'e' || *at == 'E')
        at = take_exponent(at + 1, &d->exponent);
    return at == text.at + text.size && d->whole.size + d->fraction.size > 0;
}

static unsigned digit_at(const struct decimal *d, size_t index) {
    if (index < d->whole.size)
        return d->whole.at[index] - '0';
    index -= d->whole.size;
    return index < d->fraction.size ? d->fraction.at[index] - '0' : 0;
}

// The magnitude times 10^shift, to the nearest integer; false if that does not fit.
static bool scale(const struct decimal *d, int64_t shift, uint64_t *value) {
    int64_t kept = (int64_t)d->whole.size + d->exponent + shift;
    int64_t digits = (int64_t)(d->whole.size + d->fraction.size);
    *value = 0;
    for (int64_t i = 0; i < kept && (*value || i < digits); i++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digit_at(d, i), value))
            return false;
    return kept < 0 || !__builtin_add_overflow(*value, digit_at(d, kept) >= 5, value);
}

// As Python, JavaScript and printf write them.
static bool read_non_finite(struct text text, double *value) {
    static const struct {
        const char *name;
        double value;
    } WORDS[] = {{"inf", INFINITY}, {"infinity", INFINITY}, {"nan", NAN}};
    bool is_negative;
    const char *at = take_sign(text.at, &is_negative);
    size_t size = text.at + text.size - at;
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (size == strlen(WORDS[i].name) && strncasecmp(at, WORDS[i].name, size) == 0) {
            *value = is_negative && !isnan(WORDS[i].value) ? -WORDS[i].value : WORDS[i].value;
            return true;
        }
    }
    return false;
}

enum number_form json_number_form(struct text text) {
    struct decimal d;
    if (split(text, &d))
        return d.is_integer ? FORM_INTEGER : FORM_REAL;
    return read_non_finite(text, &(double){0}) ? FORM_REAL : NOT_A_NUMBER;
}

// The quotient of two doubles that are exact is rounded correctly, and far faster than by strtod.
static bool divide_exactly(const struct decimal *d, double *value) {
    uint64_t digits;
    if (FLT_EVAL_METHOD != 0 || d->exponent || d->fraction.size >= COUNT_OF(POWERS_OF_TEN) ||
        !scale(d, (int64_t)d->fraction.size, &digits) || digits >> DBL_MANT_DIG)
        return false;
    *value = (double)digits / (double)POWERS_OF_TEN[d->fraction.size];
    *value = d->is_negative ? -*value : *value;
    return true;
}

bool json_real(struct text text, double *value) {
    struct decimal d;
    if (!split(text, &d))
        return read_non_finite(text, value);
    if (!divide_exactly(&d, value))
        *value = strtod(text.at, NULL);
    return true;
}

bool json_integer(struct text text, uint64_t *value, bool *is_unsigned) {
    *is_unsigned = false;
    if (likely(read_digits(text.at, value) == text.at + text.size))
        return true;
    struct decimal d;
    if (!split(text, &d) || !scale(&d, 0, value))
        return false;
    *is_unsigned = !d.is_negative && *value > INT64_MAX;
    if (!d.is_negative)
        return true;
    *value = -*value;
    return (int64_t)*value <= 0;
}

bool json_nanoseconds(struct text text, int64_t *ns) {
    struct decimal d;
    uint64_t magnitude;
    if (!split(text, &d) || !scale(&d, US_DECIMALS, &magnitude) || magnitude > INT64_MAX)
        return false;
    *ns = d.is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}
