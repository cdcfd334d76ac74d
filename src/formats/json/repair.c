#include "formats/json/repair.h"

#include "formats/json/record.h"

// Each of these three gives the place after the value at `at`, or NULL.

// A quote ends it only if another member or the brace follows. One before a colon ends a name, so
// this string has lost its own end.
static const char *pass_string(const char *at) {
    while ((at = strchr(at + 1, '"'))) {
        const char *next = json_skip_space(at + 1);
        if (*next == '}' || (*next == ',' && *json_skip_commas(next) == '"'))
            return at + 1;
        if (*next == ':')
            break;
    }
    return NULL;
}

// Its quotes cannot be trusted, so all brackets count.
static const char *pass_brackets(const char *at) {
    for (size_t depth = 0; (at = strpbrk(at, "{[]}")); at++) {
        depth += *at == '{' || *at == '[' ? 1 : -1;
        if (depth == 0)
            return at + 1;
    }
    return NULL;
}

static const char *pass_value(const char *at) {
    if (*at == '"')
        return pass_string(at);
    return *at == '{' || *at == '[' ? pass_brackets(at) : at + strcspn(at, ",\"{[]} \t\r\n");
}

static bool is_sound(struct text value) {
    SCOPED(buffer_deinit) struct buffer padded = {0};
    SCOPED(json_scanner_deinit) struct json_scanner s = {0};
    buffer_add_text(&padded, value);
    json_pad(&padded);
    json_scan(&s, buffer_text(&padded));
    return json_tree(&s, s.start) == s.end && !s.failed_at;
}

static void add_escaped(struct buffer *out, struct text string) {
    buffer_add_char(out, '"');
    for (size_t i = 1; i + 1 < string.size; i++) {
        if (string.at[i] == '"' || string.at[i] == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, string.at[i]);
    }
    buffer_add_char(out, '"');
}

// As when two threads have written at once.
static bool holds_event(struct text value) {
    return memmem(value.at, value.size, "\"ph\"", strlen("\"ph\""));
}

// False if the event cannot do without the value.
static bool add_value(struct repaired_event *out, enum json_member member, struct text value) {
    if (is_sound(value)) {
        buffer_add_text(&out->text, value);
    } else if (holds_event(value)) {
        return false;
    } else if ((member == MEMBER_NAME || member == MEMBER_CAT) && *value.at == '"') {
        add_escaped(&out->text, value);
        out->has_guess = true;
    } else if (member == MEMBER_TS || member == MEMBER_ARGS || member == MEMBER_OTHER) {
        buffer_add_string(&out->text, "null");
    } else {
        return false;
    }
    return true;
}

// `seen` has a bit for each member so far. One that comes twice is of two events.
static const char *repair_member(const char *at, unsigned *seen, struct repaired_event *out) {
    const char *quote = *at == '"' ? strpbrk(at + 1, "\"{}:,") : NULL;
    const char *colon = quote && *quote == '"' ? json_skip_space(quote + 1) : NULL;
    if (!colon || *colon != ':')
        return NULL;
    enum json_member member = json_member_named((struct text){at + 1, quote - at - 1});
    const char *value = json_skip_space(colon + 1), *end = pass_value(value);
    if (!end || (member != MEMBER_OTHER && *seen >> member & 1))
        return NULL;
    *seen |= 1U << member;
    buffer_add(&out->text, at, value - at);
    return add_value(out, member, (struct text){value, end - value}) ? end : NULL;
}

bool json_repair(struct text *damaged, struct repaired_event *repaired) {
    const char *at = damaged->at;
    if (*at++ != '{')
        return false;
    struct buffer *text = &repaired->text;
    text->count = repaired->has_guess = 0;
    buffer_add_char(text, '{');
    for (unsigned seen = 0; *(at = json_skip_commas(at)) != '}'; buffer_add_char(text, ','))
        if (!(at = repair_member(at, &seen, repaired)))
            return false;
    buffer_add_char(text, '}');
    json_pad(text);
    *damaged = text_skip(*damaged, at + 1 - damaged->at);
    return true;
}
