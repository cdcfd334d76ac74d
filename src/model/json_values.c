#include "model/json_values.h"

#include "base/escape.h"
#include "model/names.h"

void json_add_members(struct buffer *out, const struct catalog *catalog,
                      const struct detail *details, size_t size) {
    size_t start = out->count;
    details_each (member, details, size) {
        if (member->field < FIRST_ARG_FIELD)
            continue;
        buffer_repeat(out, ',', out->count > start);
        escape_json_string(out, catalog_text(catalog, catalog->fields.at[member->field].name));
        buffer_add_char(out, ':');
        json_add_value(out, catalog, member);
    }
}

// Without a fraction or an exponent it would read back as an integer.
static void add_real(struct buffer *out, double value) {
    size_t start = out->count;
    escape_json_real(out, value);
    if (!strpbrk(buffer_string(out) + start, ".e\""))
        buffer_add_string(out, ".0");
}

static void add_elements(struct buffer *out, const struct catalog *catalog,
                         const struct detail *array) {
    size_t start = out->count;
    detail_each_child (element, array) {
        buffer_repeat(out, ',', out->count > start);
        json_add_value(out, catalog, element);
    }
}

// Readers bound the depth of their trees, and so of this recursion.
void json_add_value(struct buffer *out, const struct catalog *catalog,
                    const struct detail *detail) {
    enum value_type type = catalog->fields.at[detail->field].type;
    switch (type) {
    case TYPE_NULL:
    case TYPE_UNKNOWN:
        return buffer_add_string(out, "null");
    case TYPE_REAL:
        return add_real(out, detail->data->real);
    case TYPE_STRING:
        return escape_json_string(out, detail_text(detail));
    case TYPE_POINTER:
        buffer_add_char(out, '"');
        word_value_format(out, type, detail->data->natural);
        return buffer_add_char(out, '"');
    case TYPE_BYTES:
        buffer_add_char(out, '"');
        buffer_add_hex(out, detail_text(detail), 0);
        return buffer_add_char(out, '"');
    case TYPE_STRUCT:
        buffer_add_char(out, '{');
        json_add_members(out, catalog, (const struct detail *)detail->data, detail->size);
        return buffer_add_char(out, '}');
    case TYPE_ARRAY:
        buffer_add_char(out, '[');
        add_elements(out, catalog, detail);
        return buffer_add_char(out, ']');
    default:
        return word_value_format(out, type, detail->data->natural);
    }
}
