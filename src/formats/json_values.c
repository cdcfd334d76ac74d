#include "formats/json_values.h"

#include <math.h>

#include "base/cursor.h"
#include "base/escape.h"
#include "model/names.h"
#include "model/notation.h"

struct json_writer {
    struct buffer *out;
    const struct catalog *catalog;
    bool is_for_people;
};

static void add_value(const struct json_writer *w, const struct detail *detail);

static void add_members(const struct json_writer *w, const struct detail *details, size_t size) {
    size_t start = w->out->count;
    details_each (member, details, size) {
        const struct field *field = &w->catalog->fields.at[member->field];
        if (member->field < FIRST_ARG_FIELD || (field->scope == SCOPE_HEADER && w->is_for_people))
            continue;
        if (w->out->count > start)
            buffer_add_char(w->out, ',');
        escape_json_string(w->out, catalog_text(w->catalog, field->name));
        buffer_add_char(w->out, ':');
        add_value(w, member);
    }
}

// Without a fraction or an exponent, the real at `start` would read back as an integer.
static void mark_as_real(struct buffer *out, size_t start) {
    if (!strpbrk(buffer_string(out) + start, ".e\""))
        buffer_add_string(out, ".0");
}

void json_add_word(struct buffer *out, enum value_type type, uint64_t word) {
    size_t start = out->count;
    if (type == TYPE_REAL) {
        escape_json_real(out, real_from_bits(word));
        mark_as_real(out, start);
    } else if (type == TYPE_POINTER) {
        buffer_add_char(out, '"');
        word_value_format(out, type, word);
        buffer_add_char(out, '"');
    } else {
        word_value_format(out, type, word);
    }
}

static void add_in_notation(struct buffer *out, const struct field *field,
                            const struct detail *detail) {
    bool is_number = field->type == TYPE_REAL && isfinite(detail->data->real);
    size_t start = out->count;
    buffer_repeat(out, '"', !is_number);
    notation_format(out, field->notation, detail);
    buffer_repeat(out, '"', !is_number);
    mark_as_real(out, start);
}

static void add_elements(const struct json_writer *w, const struct detail *array) {
    size_t start = w->out->count;
    detail_each_child (element, array) {
        if (w->out->count > start)
            buffer_add_char(w->out, ',');
        add_value(w, element);
    }
}

// Readers bound the depth of their trees, and so of this recursion.
static void add_value(const struct json_writer *w, const struct detail *detail) {
    const struct field *field = &w->catalog->fields.at[detail->field];
    struct buffer *out = w->out;
    if (w->is_for_people && notation_is_textual(field->notation))
        return add_in_notation(out, field, detail);
    switch (field->type) {
    case TYPE_NULL:
    case TYPE_UNKNOWN:
        return buffer_add_string(out, "null");
    case TYPE_STRING:
        return escape_json_string(out, detail_text(detail));
    case TYPE_BYTES:
        buffer_add_char(out, '"');
        buffer_add_hex(out, detail_text(detail), 0);
        return buffer_add_char(out, '"');
    case TYPE_STRUCT:
        buffer_add_char(out, '{');
        add_members(w, (const struct detail *)detail->data, detail->size);
        return buffer_add_char(out, '}');
    case TYPE_ARRAY:
        buffer_add_char(out, '[');
        add_elements(w, detail);
        return buffer_add_char(out, ']');
    default:
        return json_add_word(out, field->type, detail->data->natural);
    }
}

void json_add_members(struct buffer *out, const struct catalog *catalog,
                      const struct detail *details, size_t size) {
    add_members(&(struct json_writer){out, catalog}, details, size);
}

void json_show_members(struct buffer *out, const struct catalog *catalog,
                       const struct detail *details, size_t size) {
    add_members(&(struct json_writer){out, catalog, .is_for_people = true}, details, size);
}
