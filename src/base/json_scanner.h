// json_scanner.h: JSON's syntax, over text in memory.
//
// Each function takes a place in the text and gives the place after what it has read, so that the
// place stays in a register. The first failure sticks, and gives the end of the text, where all
// else fails too; so a caller checks once. A failure at the very end only means that more text is
// needed. Beyond JSON, it takes spare commas, control characters and lone backslashes in strings,
// and json_numbers.h's forms.
#pragma once

#include "base/buffer.h"
#include "base/json_numbers.h"
#include "base/json_stops.h"

enum { JSON_MAX_DEPTH = 128 };

enum json_type {
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_INTEGER,
    JSON_REAL,
    JSON_STRING,
    JSON_OBJECT,
    JSON_ARRAY,
};

// A tree of these lies flat, in preorder. Its texts have no escapes, and last until json_forget.
// Each has JSON_TEXT_REACH bytes that may be read, however short it is. The text of an object or
// an array is empty, and lies at its bracket.
struct json_value {
    struct text name, text;
    enum json_type type;
    uint32_t descendants;
};

enum { JSON_TEXT_REACH = 16 };
extern const char JSON_ZEROS[JSON_TEXT_REACH];
#define JSON_NO_TEXT ((struct text){JSON_ZEROS, 0})

#define json_each_child(child, parent)                                                             \
    for (const struct json_value *child = (parent) + 1; child <= (parent) + (parent)->descendants; \
         child += child->descendants + 1)

// A zeroed scanner is ready for json_scan.
struct json_scanner {
    const char *start, *end;
    VEC(uint64_t) stops;
    const char *failed_at, *expected;
    struct buffer unescaped;
    struct text last_unescaped;
    VEC(struct json_origin { const char *text, *quote; }) origins; // of the texts in `unescaped`
    VEC(struct json_value) values;
    uint32_t values_left_out; // for being too deep or too many
    const char *first_left_out;
    unsigned extra_depth; // beyond JSON_MAX_DEPTH, for what is not an event's arguments
    struct json_repairs {
        uint32_t lone_backslashes, control_bytes, half_pairs;
    } repairs; // of strings
};

static inline void json_pad(struct buffer *text) {
    memset(buffer_room(text, STOP_BLOCK), 0, STOP_BLOCK);
}

// STOP_BLOCK zeros follow the text, as json_pad adds them.
void json_scan(struct json_scanner *s, struct text text);
void json_scanner_deinit(struct json_scanner *s);

// Drops the values, their texts and the failure.
static inline void json_forget(struct json_scanner *s) {
    s->failed_at = NULL;
    s->unescaped.count = s->values.count = s->values_left_out = 0;
    s->repairs = (struct json_repairs){0};
}

COLD const char *json_fail(struct json_scanner *s, const char *at, const char *expected);

static ALWAYS_INLINE bool json_is_space(char c) {
    return (uint8_t)c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r');
}

static ALWAYS_INLINE const char *json_skip_space(const char *at) {
    while (json_is_space(*at))
        at++;
    return at;
}

static ALWAYS_INLINE const char *json_skip_commas(const char *at) {
    while (*at == ',' || json_is_space(*at))
        at++;
    return at;
}

// The next quote, backslash or control byte, or else the end.
static ALWAYS_INLINE const char *json_next_stop(const struct json_scanner *s, const char *at) {
    enum { WHOLE_BITS = 56 }; // that a word has, wherever in its first byte it starts
    for (;; at += WHOLE_BITS) {
        size_t offset = at - s->start;
        uint64_t marks = load_le64((const char *)s->stops.at + offset / 8) >> offset % 8;
        if (likely(marks))
            return at + (unsigned)__builtin_ctzll(marks);
    }
}

// For a string that is not plain. It leaves the text in `last_unescaped`.
const char *json_escaped_string(struct json_scanner *s, const char *at);

// `at` is its opening quote.
static ALWAYS_INLINE const char *json_string(struct json_scanner *s, const char *at,
                                             struct text *text) {
    const char *stop = json_next_stop(s, ++at);
    if (unlikely(*stop != '"')) {
        at = json_escaped_string(s, at);
        *text = s->last_unescaped;
        return at;
    }
    *text = (struct text){at, stop - at};
    return stop + 1;
}

// A member's name, its colon, and the space up to its value.
static ALWAYS_INLINE const char *json_name(struct json_scanner *s, const char *at,
                                           struct text *name) {
    at = json_string(s, at, name);
    if (unlikely(*at != ':') && *(at = json_skip_space(at)) != ':')
        return json_fail(s, at, "a colon");
    return json_skip_space(at + 1);
}

// Goes from the end of a member or an element to the start of the next, or to `closer`.
static ALWAYS_INLINE const char *json_next_item(struct json_scanner *s, const char *at,
                                                char closer) {
    if (likely(at[0] == ',' && at[1] == '"'))
        return at + 1;
    if (*at == closer)
        return at;
    if (at[0] == ',' && at[1] == ' ' && (uint8_t)at[2] > ' ' && at[2] != ',') // as Python writes it
        return at + 2;
    at = json_skip_space(at);
    if (unlikely(*at != ',' && *at != closer))
        return json_fail(s, at, closer == '}' ? "a comma or '}'" : "a comma or ']'");
    return json_skip_commas(at);
}

// For where no further member starts.
static ALWAYS_INLINE const char *json_end_object(struct json_scanner *s, const char *at) {
    return likely(*at == '}') ? at + 1 : json_fail(s, at, "a name in double quotes, or '}'");
}

static ALWAYS_INLINE bool json_ends_item(char c) {
    return c == ',' || c == '}' || c == ']';
}

const char *json_any_value(struct json_scanner *s, const char *at, struct json_value *value,
                           unsigned depth);

// Sets the text and type of `value`. Of an object or an array, which is `depth` deep, it adds the
// descendants to `values`, which may move; it is done with `value` by then.
static ALWAYS_INLINE const char *json_value(struct json_scanner *s, const char *at,
                                            struct json_value *value, unsigned depth) {
    if (*at == '"') {
        value->type = JSON_STRING;
        return json_string(s, at, &value->text);
    }
    const char *end = skip_digits(at);
    if (end == at || unlikely(!json_ends_item(*end)))
        return json_any_value(s, at, value, depth);
    value->type = JSON_INTEGER;
    value->text = (struct text){at, end - at};
    return end;
}

// Adds a value and its descendants to `values`.
const char *json_tree(struct json_scanner *s, const char *at);

// The last member of that name that is not null, or NULL. `object` may be NULL too.
const struct json_value *json_member_of(const struct json_value *object, const char *name);

// Where a value starts in the scanned text.
const char *json_place_of(const struct json_scanner *s, const struct json_value *value);

// How far a value has been passed over. It is zeroed at the value's first byte.
struct json_passage {
    uint64_t depth;
    bool in_string, is_over;
};

// Looks only at brackets and quotes, and keeps nothing. Unless the value `is_over`, call it again
// with the text from the result on, and more.
const char *json_pass_over(const struct json_scanner *s, const char *at, struct json_passage *p);
