#include "api/values.h"

struct weft_value {
    enum weft_read_type type;
    const char *name;
    const struct weft_value *next, *members;
    union detail_word word;
    struct text text;
};

static const enum weft_read_type PUBLIC_TYPES[VALUE_TYPES] = {
    [TYPE_INT] = WEFT_VALUE_INT,       [TYPE_UINT] = WEFT_VALUE_UINT,
    [TYPE_POINTER] = WEFT_VALUE_UINT,  [TYPE_KOID] = WEFT_VALUE_UINT,
    [TYPE_BOOL] = WEFT_VALUE_BOOL,     [TYPE_REAL] = WEFT_VALUE_REAL,
    [TYPE_STRING] = WEFT_VALUE_STRING, [TYPE_BYTES] = WEFT_VALUE_BYTES,
    [TYPE_STRUCT] = WEFT_VALUE_STRUCT, [TYPE_ARRAY] = WEFT_VALUE_ARRAY,
};

static struct weft_value *make_value(struct arena *arena, const struct catalog *catalog,
                                     const struct detail *detail) {
    const struct field *field = &catalog->fields.at[detail->field];
    struct weft_value *value = ARENA_NEW(arena, struct weft_value, 1);
    value->type = PUBLIC_TYPES[field->type];
    value->name = catalog_text(catalog, field->name).at;
    if (field->type == TYPE_STRUCT || field->type == TYPE_ARRAY)
        value->members =
            list_values(arena, catalog, (const struct detail *)detail->data, detail->size);
    else if (field->type == TYPE_STRING || field->type == TYPE_BYTES)
        value->text = (struct text){arena_string(arena, detail_text(detail)), detail->size};
    else if (value->type != WEFT_VALUE_NULL)
        value->word = *detail->data;
    return value;
}

const struct weft_value *list_values(struct arena *arena, const struct catalog *catalog,
                                     const struct detail *details, size_t size) {
    const struct weft_value *first = NULL, **link = &first;
    details_each (detail, details, size) {
        if (detail->field < FIRST_ARG_FIELD)
            continue;
        struct weft_value *value = make_value(arena, catalog, detail);
        *link = value;
        link = &value->next;
    }
    return first;
}

enum weft_read_type weft_value_type(const struct weft_value *value) {
    return value ? value->type : WEFT_VALUE_NULL;
}

const char *weft_value_name(const struct weft_value *value) {
    return value ? value->name : NULL;
}

const struct weft_value *weft_value_next(const struct weft_value *value) {
    return value ? value->next : NULL;
}

const struct weft_value *weft_value_members(const struct weft_value *value) {
    return value ? value->members : NULL;
}

const struct weft_value *weft_value_find(const struct weft_value *first, const char *name) {
    while (first && strcmp(first->name, name) != 0)
        first = first->next;
    return first;
}

int64_t weft_value_integer(const struct weft_value *value) {
    return value && value->type != WEFT_VALUE_REAL ? value->word.integer : 0;
}

double weft_value_real(const struct weft_value *value) {
    switch (weft_value_type(value)) {
    case WEFT_VALUE_REAL:
        return value->word.real;
    case WEFT_VALUE_INT:
        return (double)value->word.integer;
    case WEFT_VALUE_UINT:
        return (double)value->word.natural;
    default:
        return 0;
    }
}

const char *weft_value_text(const struct weft_value *value, size_t *size) {
    if (size)
        *size = value ? value->text.size : 0;
    return value ? value->text.at : NULL;
}
