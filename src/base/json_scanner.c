#include "base/json_scanner.h"

#include <ctype.h>

#include "base/escape.h"

enum { MAX_VALUES = 1 << 20, UNIT_ESCAPE_SIZE = sizeof "\\u0000" - 1 };

const char JSON_ZEROS[JSON_TEXT_REACH] = "";

void json_scan(struct json_scanner *s, struct text text) {
    size_t blocks = text.size / STOP_BLOCK + 1;
    s->start = text.at;
    s->end = text.at + text.size;
    vec_reserve(&s->stops, blocks + 1);
    fastest_stop_marker()->mark(text.at, blocks, s->stops.at);
    s->stops.at[blocks - 1] |= htole64(UINT64_C(1) << text.size % STOP_BLOCK);
    s->stops.at[blocks] = 0;
    json_forget(s);
}

void json_scanner_deinit(struct json_scanner *s) {
    vec_deinit(&s->stops);
    vec_deinit(&s->values);
    vec_deinit(&s->origins);
    buffer_deinit(&s->unescaped);
}

const char *json_fail(struct json_scanner *s, const char *at, const char *expected) {
    if (!s->failed_at) {
        s->failed_at = at;
        s->expected = expected;
    }
    return s->end;
}

// Strings.

static bool read_unit(const char *escape, uint32_t *unit) {
    if (escape[0] != '\\' || escape[1] != 'u')
        return false;
    *unit = 0;
    for (const char *at = escape + strlen("\\u"); at < escape + UNIT_ESCAPE_SIZE; at++) {
        if (!isxdigit((uint8_t)*at))
            return false;
        *unit = *unit << 4 | (*at <= '9' ? *at - '0' : tolower(*at) - 'a' + 10);
    }
    return true;
}

// Half of a surrogate pair becomes U+FFFD. A backslash that escapes nothing is kept: it is mostly
// from a path on Windows.
static const char *unescape(struct json_scanner *s, const char *escape) {
    static const char MEANINGS[UINT8_MAX + 1] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    uint32_t code, low;
    if (read_unit(escape, &code)) {
        uint32_t pair = read_unit(escape + UNIT_ESCAPE_SIZE, &low) ? utf16_pair(code, low) : 0;
        s->repairs.half_pairs += !pair && code >= FIRST_SURROGATE && code <= LAST_SURROGATE;
        utf8_encode(&s->unescaped, pair ? pair : code);
        return escape + (pair ? 2 : 1) * UNIT_ESCAPE_SIZE;
    }
    char meaning = MEANINGS[(uint8_t)escape[1]];
    buffer_add_char(&s->unescaped, meaning ? meaning : '\\');
    s->repairs.lone_backslashes += !meaning;
    return escape + (meaning ? 2 : 1);
}

static const char *keep_control_byte(struct json_scanner *s, const char *at) {
    buffer_add_char(&s->unescaped, *at);
    s->repairs.control_bytes++;
    return at + 1;
}

const char *json_escaped_string(struct json_scanner *s, const char *at) {
    // No string grows, so with room for the rest of the text the earlier ones never move.
    if (s->unescaped.count == 0) {
        buffer_room(&s->unescaped, s->end - at + JSON_TEXT_REACH);
        s->origins.count = 0;
    }
    *vec_add(&s->origins) = (struct json_origin){s->unescaped.at + s->unescaped.count, at - 1};
    s->last_unescaped = JSON_NO_TEXT;
    size_t start = s->unescaped.count;
    for (;;) {
        const char *stop = json_next_stop(s, at);
        if (stop == s->end)
            return json_fail(s, stop, "a closing quote");
        buffer_add(&s->unescaped, at, stop - at);
        if (*stop == '"') {
            s->last_unescaped = text_skip(buffer_text(&s->unescaped), start);
            buffer_add_char(&s->unescaped, '\0');
            return stop + 1;
        }
        at = *stop == '\\' ? unescape(s, stop) : keep_control_byte(s, stop);
    }
}

// Values.

static bool is_in_word(char c) {
    return isalnum((uint8_t)c) || c == '.' || c == '-' || c == '+';
}

static const char *read_word(struct json_scanner *s, const char *at, struct json_value *value) {
    static const char *const WORDS[] = {
        [JSON_NULL] = "null", [JSON_FALSE] = "false", [JSON_TRUE] = "true"};
    const char *end = at;
    while (is_in_word(*end))
        end = skip_digits(end + 1);
    value->text = (struct text){at, end - at};
    for (value->type = JSON_NULL; value->type <= JSON_TRUE; value->type++)
        if (text_is(value->text, WORDS[value->type]))
            return end;
    enum number_form form = json_number_form(value->text);
    value->type = form == FORM_INTEGER ? JSON_INTEGER : JSON_REAL;
    return form ? end : json_fail(s, end == s->end ? end : at, "a value");
}

static NOINLINE const char *leave_out(struct json_scanner *s, const char *at) {
    struct json_passage passage = {0};
    if (s->values_left_out++ == 0)
        s->first_left_out = at;
    at = json_pass_over(s, json_skip_space(at), &passage);
    return passage.is_over ? at : json_fail(s, s->end, "the end of a value");
}

static ALWAYS_INLINE const char *add_value(struct json_scanner *s, const char *at, struct text name,
                                           unsigned depth) {
    size_t index = s->values.count;
    if (unlikely(depth >= JSON_MAX_DEPTH + s->extra_depth || index >= MAX_VALUES))
        return leave_out(s, at);
    (void)vec_add(&s->values);
    struct json_value *value = &s->values.at[index];
    value->name = name;
    at = json_value(s, at, value, depth);
    s->values.at[index].descendants = s->values.count - index - 1;
    return at;
}

static ALWAYS_INLINE const char *read_members(struct json_scanner *s, const char *at,
                                              unsigned depth) {
    for (at = json_skip_commas(at + 1); *at == '"'; at = json_next_item(s, at, '}')) {
        struct text name;
        at = json_name(s, at, &name);
        at = add_value(s, at, name, depth);
    }
    return json_end_object(s, at);
}

static const char *read_elements(struct json_scanner *s, const char *at, unsigned depth) {
    for (at = json_skip_commas(at + 1); *at != ']'; at = json_next_item(s, at, ']')) {
        if (at == s->end)
            return json_fail(s, at, "']'");
        at = add_value(s, at, JSON_NO_TEXT, depth);
    }
    return at + 1;
}

const char *json_any_value(struct json_scanner *s, const char *at, struct json_value *value,
                           unsigned depth) {
    at = json_skip_space(at);
    value->text = (struct text){at, 0};
    switch (*at) {
    case '"':
        value->type = JSON_STRING;
        return json_string(s, at, &value->text);
    case '{':
        value->type = JSON_OBJECT;
        return read_members(s, at, depth + 1);
    case '[':
        value->type = JSON_ARRAY;
        return read_elements(s, at, depth + 1);
    default:
        return read_word(s, at, value);
    }
}

const char *json_tree(struct json_scanner *s, const char *at) {
    size_t root = s->values.count;
    if (likely(*at == '{' && root < MAX_VALUES)) {
        *vec_add(&s->values) = (struct json_value){JSON_NO_TEXT, {at, 0}, JSON_OBJECT};
        at = read_members(s, at, 1);
        s->values.at[root].descendants = s->values.count - root - 1;
        return at;
    }
    return add_value(s, at, JSON_NO_TEXT, 0);
}

const char *json_place_of(const struct json_scanner *s, const struct json_value *value) {
    if (value->type != JSON_STRING)
        return value->text.at;
    vec_each (origin, &s->origins)
        if (origin->text == value->text.at)
            return origin->quote;
    return value->text.at - 1;
}

// Passing over.

// Stops before an escape that is not whole.
static const char *pass_string(const struct json_scanner *s, const char *at,
                               struct json_passage *p) {
    while (*(at = json_next_stop(s, at)) != '"' && s->end - at > (*at == '\\'))
        at += 1 + (*at == '\\');
    p->in_string = *at != '"';
    p->is_over = !p->in_string && p->depth == 0;
    return at + !p->in_string;
}

const char *json_pass_over(const struct json_scanner *s, const char *at, struct json_passage *p) {
    if (p->in_string)
        at = pass_string(s, at, p);
    while (at < s->end && !p->in_string && !p->is_over) {
        if (*at == '"') {
            at = pass_string(s, at + 1, p);
        } else if (*at == '{' || *at == '[') {
            p->depth++;
            at++;
        } else if (p->depth == 0) {
            p->is_over = !is_in_word(*at);
            at += !p->is_over;
        } else {
            p->depth -= *at == '}' || *at == ']';
            p->is_over = p->depth == 0;
            at++;
        }
    }
    return at;
}

const struct json_value *json_member_of(const struct json_value *object, const char *name) {
    const struct json_value *found = NULL;
    if (object && object->type == JSON_OBJECT)
        json_each_child (member, object)
            found = text_is(member->name, name) && member->type != JSON_NULL ? member : found;
    return found;
}
