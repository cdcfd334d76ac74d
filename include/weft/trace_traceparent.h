// trace_traceparent.h: the traceparent header of W3C Trace Context, section 3.2. It is here since a
// program hands the header on even under -DWEFT_DISABLE. Nothing here is for programs to use.
//
//     00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
//     version, trace-id, parent-id, flags
#ifndef WEFT_TRACE_H
#error "include <weft/trace.h> instead"
#endif

#define WEFT_INTERNAL_LOCAL static inline __attribute__((unused))

enum { WEFT_INTERNAL_BYTE_DIGITS = 2, WEFT_INTERNAL_ID_DIGITS = 16 };
enum { WEFT_INTERNAL_VERSION = 0x00, WEFT_INTERNAL_INVALID_VERSION = 0xff };

// Flags are kept as their difference from this, so that 0 is right for a trace that starts here.
enum { WEFT_INTERNAL_SAMPLED = 0x01 };

// A hierarchy with no parent has its flags in that place, added to this. No span has such an id.
#define WEFT_INTERNAL_FLAGS_MARK UINT64_C(0xf1a95f1a95f1a900)

WEFT_INTERNAL_LOCAL void weft_internal_put_flags(struct weft_hierarchy *ids, uint8_t flags) {
    ids->parent = flags ? WEFT_INTERNAL_FLAGS_MARK + flags : 0;
}

WEFT_INTERNAL_LOCAL uint8_t weft_internal_take_flags(struct weft_hierarchy *ids) {
    uint64_t flags = ids->parent - WEFT_INTERNAL_FLAGS_MARK;
    if (flags > UINT8_MAX)
        return 0;
    ids->parent = 0;
    return WEFT_INTERNAL_CAST(uint8_t, flags);
}

WEFT_INTERNAL_LOCAL bool weft_internal_names_a_span(struct weft_hierarchy ids) {
    return ids.current != 0 && (ids.root != 0 || ids.root_high != 0);
}

WEFT_INTERNAL_LOCAL char *weft_internal_put_hex(char *at, uint64_t value, int digits, char after) {
    while (digits--)
        *at++ = "0123456789abcdef"[value >> digits * 4 & 0xf];
    *at = after;
    return at + (after != '\0');
}

WEFT_INTERNAL_LOCAL bool weft_internal_to_traceparent(struct weft_hierarchy ids, uint8_t flags,
                                                      char *at) {
    *at = '\0';
    if (!weft_internal_names_a_span(ids))
        return false;
    at = weft_internal_put_hex(at, WEFT_INTERNAL_VERSION, WEFT_INTERNAL_BYTE_DIGITS, '-');
    at = weft_internal_put_hex(at, ids.root_high, WEFT_INTERNAL_ID_DIGITS, '\0');
    at = weft_internal_put_hex(at, ids.root, WEFT_INTERNAL_ID_DIGITS, '-');
    at = weft_internal_put_hex(at, ids.current, WEFT_INTERNAL_ID_DIGITS, '-');
    weft_internal_put_hex(at, WEFT_INTERNAL_CAST(uint8_t, flags ^ WEFT_INTERNAL_SAMPLED),
                          WEFT_INTERNAL_BYTE_DIGITS, '\0');
    return true;
}

// `after` must follow, unless it is the null byte.
WEFT_INTERNAL_LOCAL bool weft_internal_take_hex(const char **at, int digits, char after,
                                                uint64_t *value) {
    for (*value = 0; digits--; ++*at) {
        bool is_decimal = **at >= '0' && **at <= '9';
        if (!is_decimal && (**at < 'a' || **at > 'f'))
            return false;
        *value = *value << 4 | WEFT_INTERNAL_CAST(uint64_t, **at - (is_decimal ? '0' : 'a' - 10));
    }
    return after == '\0' || *(*at)++ == after;
}

// HTTP allows it around a header's value.
WEFT_INTERNAL_LOCAL const char *weft_internal_skip_space(const char *at) {
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

WEFT_INTERNAL_LOCAL bool weft_internal_parse(const char *at, struct weft_hierarchy *ids) {
    uint64_t version, flags;
    at = weft_internal_skip_space(at);
    if (!weft_internal_take_hex(&at, WEFT_INTERNAL_BYTE_DIGITS, '-', &version) ||
        !weft_internal_take_hex(&at, WEFT_INTERNAL_ID_DIGITS, '\0', &ids->root_high) ||
        !weft_internal_take_hex(&at, WEFT_INTERNAL_ID_DIGITS, '-', &ids->root) ||
        !weft_internal_take_hex(&at, WEFT_INTERNAL_ID_DIGITS, '-', &ids->current) ||
        !weft_internal_take_hex(&at, WEFT_INTERNAL_BYTE_DIGITS, '\0', &flags))
        return false;
    weft_internal_put_flags(ids, WEFT_INTERNAL_CAST(uint8_t, flags ^ WEFT_INTERNAL_SAMPLED));
    bool has_newer_fields = version != WEFT_INTERNAL_VERSION && *at == '-';
    return version != WEFT_INTERNAL_INVALID_VERSION && weft_internal_names_a_span(*ids) &&
           (*weft_internal_skip_space(at) == '\0' || has_newer_fields);
}

WEFT_INTERNAL_LOCAL bool weft_internal_from_traceparent(const char *text,
                                                        struct weft_hierarchy *ids) {
    const struct weft_hierarchy none = {0, 0, 0, 0};
    struct weft_hierarchy parsed = none;
    bool valid = text && weft_internal_parse(text, &parsed);
    *ids = valid ? parsed : none;
    return valid;
}
