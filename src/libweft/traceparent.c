// The traceparent header of W3C Trace Context, section 3.2:
//
//     00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
//     version, trace-id, parent-id, flags
#include <weft/trace.h>

#include "libweft/text.h"

enum { BYTE_DIGITS = 2, ID_DIGITS = 16, DIGIT_BITS = 4 };
enum { VERSION = 0x00, INVALID_VERSION = 0xff, SAMPLED = 0x01 };

static const char WHITE_SPACE[] = " \t"; // which HTTP allows around a header's value

static bool names_a_span(struct weft_hierarchy ids) {
    return ids.current != 0 && (ids.root != 0 || ids.root_high != 0);
}

bool weft_to_traceparent(struct weft_hierarchy ids, char text[WEFT_TRACEPARENT_SIZE]) {
    char *at = text;
    if (names_a_span(ids)) {
        at = text_put_hex(at, VERSION, BYTE_DIGITS);
        *at++ = '-';
        at = text_put_hex(at, ids.root_high, ID_DIGITS);
        at = text_put_hex(at, ids.root, ID_DIGITS);
        *at++ = '-';
        at = text_put_hex(at, ids.current, ID_DIGITS);
        *at++ = '-';
        at = text_put_hex(at, SAMPLED, BYTE_DIGITS);
    }
    *at = '\0';
    return at != text;
}

static bool take_hex(const char **at, int digits, uint64_t *value) {
    for (*value = 0; digits--; ++*at) {
        int digit = hex_value(**at);
        if (digit < 0)
            return false;
        *value = *value << DIGIT_BITS | (unsigned)digit;
    }
    return true;
}

static bool take_dash(const char **at) {
    return *(*at)++ == '-';
}

static bool parse(const char *at, struct weft_hierarchy *ids) {
    uint64_t version, flags;
    at += strspn(at, WHITE_SPACE);
    if (!(take_hex(&at, BYTE_DIGITS, &version) && take_dash(&at) &&
          take_hex(&at, ID_DIGITS, &ids->root_high) && take_hex(&at, ID_DIGITS, &ids->root) &&
          take_dash(&at) && take_hex(&at, ID_DIGITS, &ids->current) && take_dash(&at) &&
          take_hex(&at, BYTE_DIGITS, &flags)))
        return false;
    bool ends = at[strspn(at, WHITE_SPACE)] == '\0';
    bool has_newer_fields = version != VERSION && *at == '-';
    return version != INVALID_VERSION && (ends || has_newer_fields) && names_a_span(*ids);
}

bool weft_from_traceparent(const char *text, struct weft_hierarchy *ids) {
    struct weft_hierarchy parsed = {0};
    bool valid = text && parse(text, &parsed);
    *ids = valid ? parsed : (struct weft_hierarchy){0};
    return valid;
}
