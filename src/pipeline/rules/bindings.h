// bindings.h: the templates of rules, once the fields that they name have been found in a class of
// raw events; and their values in the event in hand.
#pragma once

#include "base/buffer.h"
#include "pipeline/rules/objects.h"
#include "pipeline/rules/rule_set.h"

// One that has no parts is not given. `text` and `object_kind` are strings.
typedef VEC(struct bound_part { uint32_t field, text, object_kind; }) binding;

// All that the bindings of one class read.
struct bound_fields {
    VEC(struct bound_field {
        uint32_t field, offset;
        bool is_guess; // a built-in rule takes it for the CPU or the thread
    })
    all;
    bool offsets_vary; // from event to event, so that the fields must be looked for
    bool walks_inside;
};

struct binder {
    struct catalog *catalog;
    const struct event *event; // the first of its class
    struct bound_fields *fields;
    struct text stem;
    bool is_guessing;
};

// False if the event lacks a field, or has one of a type that does not suit the attribute.
bool bind_template(struct binder *binder, const value_template *parts, enum attribute attribute,
                   binding *bound);
void bind_text(struct catalog *catalog, struct text text, binding *bound);
bool binding_is_constant(const binding *bound);
// Whether a rule reads all of the event's payload.
bool bound_fields_cover(const struct bound_fields *fields, const struct catalog *catalog,
                        const struct event *event);

// Zeroed but for its catalog, it is ready.
struct values {
    struct catalog *catalog;
    const struct event *event;
    VEC(const struct detail *) by_field; // has a place for each of the event's
    struct objects objects;
    struct buffer text;
};

// The event must last for as long as its values are read.
void values_find(struct values *values, const struct bound_fields *fields,
                 const struct event *event);

// NULL if the event lacks it.
static inline const struct detail *value_of(const struct values *values, const binding *bound) {
    return bound->count ? values->by_field.at[bound->at->field] : NULL;
}

static inline bool value_integer(const struct values *values, const binding *bound,
                                 int64_t *number) {
    const struct detail *value = value_of(values, bound);
    if (value)
        *number = value->data->integer;
    return value;
}

// It lasts until the next call.
struct text value_text(struct values *values, const binding *bound);

static inline uint32_t value_string(struct values *values, const binding *bound) {
    return catalog_name(values->catalog, value_text(values, bound));
}

void values_deinit(struct values *values);
