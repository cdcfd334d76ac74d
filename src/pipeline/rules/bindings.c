#include "pipeline/rules/bindings.h"

#include "model/names.h"

// Binding.

// A path is the names of structs and then of a member, joined by dots.
static const struct detail *find_field(const struct catalog *catalog, const struct detail *details,
                                       size_t size, struct text path) {
    details_each (detail, details, size) {
        const struct field *field = &catalog->fields.at[detail->field];
        struct text name = catalog_text(catalog, field->name);
        if (field->type != TYPE_STRUCT && field->type != TYPE_ARRAY && text_equal(name, path))
            return detail;
        if (field->type != TYPE_STRUCT || !text_starts_with(path, name.at) ||
            path.at[name.size] != '.')
            continue;
        const struct detail *inner = find_field(catalog, (const struct detail *)detail->data,
                                                detail->size, text_skip(path, name.size + 1));
        if (inner)
            return inner;
    }
    return NULL;
}

static bool suits(const struct template_part *part, enum attribute attribute,
                  enum value_type type) {
    bool is_integer = type >= TYPE_INT && type <= TYPE_BOOL;
    if (part->object_kind)
        return is_integer;
    bool takes_text = attribute == ATTR_THREAD_NAME || attribute == ATTR_PROCESS_NAME ||
                      attribute == ATTR_MESSAGE || attribute == ATTR_HANDLER ||
                      attribute == ATTR_LEVEL || attribute == ATTR_FILE ||
                      (attribute >= ATTR_NAME && attribute <= ATTR_TRACK);
    if (attribute == ATTR_STATE && type == TYPE_STRING) // Linux's letters
        return true;
    return takes_text || is_integer || (type == TYPE_REAL && attribute == ATTR_VALUE);
}

static uint32_t usual_field(const struct catalog *catalog, const struct detail *detail) {
    return catalog->fields.at[detail->field].usual ?: detail->field;
}

// Whether only numbers, which are always there and of one size, come before the offset.
static bool is_fixed(const struct catalog *catalog, const struct event *event, uint32_t offset) {
    const struct detail *target = event->details + offset / sizeof *target;
    for (const struct detail *detail = event->details; detail <= target;) {
        const struct field *field = &catalog->fields.at[detail->field];
        bool is_word = field->type >= TYPE_INT && field->type <= TYPE_REAL;
        if (field->braces || field->usual ||
            (detail < target && !is_word && field->type != TYPE_STRUCT))
            return false;
        detail = field->type == TYPE_STRUCT ? detail + 1 : detail_next(detail);
    }
    return true;
}

static bool bind_field(struct binder *b, const struct template_part *part, enum attribute attribute,
                       binding *bound) {
    const struct event *event = b->event;
    const struct detail *found =
        find_field(b->catalog, event->details, event->details_size, text_of(part->text));
    uint32_t field = found ? usual_field(b->catalog, found) : 0;
    if (!found || !suits(part, attribute, b->catalog->fields.at[field].type))
        return false;
    *vec_add(bound) = (struct bound_part){
        field, .object_kind =
                   part->object_kind ? catalog_intern(b->catalog, text_of(part->object_kind)) : 0};
    uint32_t offset = (const char *)found - (const char *)event->details;
    *vec_add(&b->fields->all) = (struct bound_field){field, offset, b->is_guessing};
    b->fields->offsets_vary |= !is_fixed(b->catalog, event, offset);
    b->fields->walks_inside |= strchr(part->text, '.') != NULL;
    return true;
}

void bind_text(struct catalog *catalog, struct text text, binding *bound) {
    *vec_add(bound) = (struct bound_part){.text = catalog_intern(catalog, text)};
}

bool bind_template(struct binder *b, const value_template *parts, enum attribute attribute,
                   binding *bound) {
    size_t before = b->fields->all.count;
    vec_each (part, parts) {
        if (part->kind != PART_FIELD) {
            bind_text(b->catalog, part->kind == PART_STEM ? b->stem : text_of(part->text), bound);
        } else if (!bind_field(b, part, attribute, bound)) {
            b->fields->all.count = before;
            bound->count = 0;
            return false;
        }
    }
    return true;
}

bool binding_is_constant(const binding *bound) {
    vec_each (part, bound)
        if (part->field)
            return false;
    return true;
}

bool bound_fields_cover(const struct bound_fields *fields, const struct catalog *catalog,
                        const struct event *event) {
    event_each_arg (arg, event) {
        bool is_used = catalog->fields.at[arg->field].scope >= SCOPE_HOLDER;
        vec_each (bound, &fields->all)
            is_used |= !bound->is_guess && bound->field == usual_field(catalog, arg);
        if (!is_used)
            return false;
    }
    return true;
}

// Values.

// A value of another type than is usual at its place counts only if it is a number too.
static void walk(struct values *v, const struct detail *details, size_t size, bool walks_inside) {
    details_each (detail, details, size) {
        const struct field *field = &v->catalog->fields.at[detail->field];
        v->by_field.at[detail->field] = detail;
        if (unlikely(field->usual) && field->type >= TYPE_INT && field->type <= TYPE_REAL)
            v->by_field.at[field->usual] = detail;
        if (walks_inside && field->type == TYPE_STRUCT)
            walk(v, (const struct detail *)detail->data, detail->size, true);
    }
}

void values_find(struct values *v, const struct bound_fields *fields, const struct event *event) {
    v->event = event;
    vec_each (bound, &fields->all)
        v->by_field.at[bound->field] =
            fields->offsets_vary ? NULL : event->details + bound->offset / sizeof(struct detail);
    if (fields->offsets_vary)
        walk(v, event->details, event->details_size, fields->walks_inside);
}

static void add_part(struct values *v, const struct bound_part *part) {
    const struct detail *value = v->by_field.at[part->field];
    uint32_t text = part->object_kind && value
                        ? objects_name(&v->objects, v->catalog, v->event,
                                       (struct object_id){part->object_kind, value->data->natural})
                        : part->text;
    if (text)
        buffer_add_text(&v->text, catalog_text(v->catalog, text));
    else if (value)
        value_format(&v->text, v->catalog, value);
}

struct text value_text(struct values *v, const binding *bound) {
    const struct detail *only = bound->count == 1 ? value_of(v, bound) : NULL;
    if (only && v->catalog->fields.at[only->field].type == TYPE_STRING)
        return detail_text(only);
    v->text.count = 0;
    vec_each (part, bound)
        add_part(v, part);
    return buffer_text(&v->text);
}

void values_deinit(struct values *v) {
    vec_deinit(&v->by_field);
    objects_deinit(&v->objects);
    buffer_deinit(&v->text);
}
