#include "model/flatten.h"

static uint32_t intern_key(struct flattener *f, uint32_t name, uint32_t flat_name) {
    uint32_t *key = vec_slot(&f->key_of_name, name);
    if (!*key) {
        *key = MAX(f->keys.count, 1);
        *vec_slot(&f->keys, *key) = (struct flat_key){.name = name, .flat_name = flat_name};
    }
    return *key;
}

static uint32_t extend_name(struct flattener *f, uint32_t name, bool is_element, uint32_t step) {
    f->scratch.count = 0;
    buffer_add_text(&f->scratch, catalog_text(f->catalog, name));
    if (is_element) {
        buffer_printf(&f->scratch, "[%u]", step);
    } else {
        buffer_add_char(&f->scratch, '.');
        buffer_add_text(&f->scratch, catalog_text(f->catalog, step));
    }
    return catalog_intern(f->catalog, buffer_text(&f->scratch));
}

// `step` is an element's index, or a member's name.
static NOINLINE uint32_t inner_key(struct flattener *f, uint32_t outer, bool is_element,
                                   uint32_t step) {
    uint32_t key = map_get(&f->inner_keys, pack_pair(outer, is_element), step);
    if (!key) {
        struct flat_key parent = f->keys.at[outer];
        uint32_t name = extend_name(f, parent.name, is_element, step);
        key = intern_key(
            f, name, is_element ? parent.flat_name : extend_name(f, parent.flat_name, false, step));
        map_put(&f->inner_keys, pack_pair(outer, is_element), step, key);
    }
    return key;
}

static uint32_t outermost_key(struct flattener *f, const struct field *field) {
    uint32_t name = f->uses_prefixes && field->prefix
                        ? extend_name(f, field->prefix, false, field->name)
                        : field->name;
    return intern_key(f, name, name);
}

static NOINLINE struct flat_field learn_field(struct flattener *f, uint32_t id, uint32_t outer) {
    const struct field *field = &f->catalog->fields.at[id];
    uint32_t key = outer ? inner_key(f, outer, false, field->name) : outermost_key(f, field);
    return *vec_slot(&f->fields, id) = (struct flat_field){outer, key, field->type};
}

// `before` is the key of the element before, or 0.
static inline uint32_t element_key(struct flattener *f, uint32_t array, uint32_t before,
                                   uint32_t index) {
    if (index && !before)
        return inner_key(f, array, true, index);
    uint32_t key = before ? f->keys.at[before].next_element : f->keys.at[array].first_element;
    if (likely(key))
        return key;
    key = inner_key(f, array, true, index);
    *(before ? &f->keys.at[before].next_element : &f->keys.at[array].first_element) = key;
    return key;
}

// There is room for it.
static ALWAYS_INLINE void add_leaf(struct flattener *f, struct leaf leaf) {
    uint32_t *position = &f->keys.at[leaf.key].position, at = *position;
    if (likely(at >= f->leaves.count || f->leaves.at[at].key != leaf.key))
        *position = at = f->leaves.count++;
    f->leaves.at[at] = leaf;
}

static void add_tree(struct flattener *f, const struct detail *tree, uint32_t key);

static ALWAYS_INLINE void add_members(struct flattener *f, const struct detail *first, size_t size,
                                      uint32_t outer) {
    details_each (detail, first, size) {
        if (detail->field < FIRST_ARG_FIELD)
            continue;
        struct flat_field field =
            detail->field < f->fields.count ? f->fields.at[detail->field] : (struct flat_field){0};
        if (unlikely(!field.key || field.outer != outer))
            field = learn_field(f, detail->field, outer);
        if (likely(field.type < TYPE_STRUCT))
            add_leaf(f, (struct leaf){field.key, field.type, detail});
        else
            add_tree(f, detail, field.key);
    }
}

// Readers bound the depth of their trees, and so of this recursion.
static void add_tree(struct flattener *f, const struct detail *tree, uint32_t key) {
    const struct field *fields = f->catalog->fields.at;
    bool goes_on = fields[tree->field].appends && f->keys.at[key].elements_set == f->set;
    uint32_t index = goes_on ? f->keys.at[key].elements : 0, element = 0;
    if (fields[tree->field].type == TYPE_STRUCT) {
        add_members(f, (const struct detail *)tree->data, tree->size, key);
    } else {
        detail_each_child (child, tree) {
            element = element_key(f, key, element, index++);
            if (fields[child->field].type < TYPE_STRUCT)
                add_leaf(f, (struct leaf){element, fields[child->field].type, child});
            else
                add_tree(f, child, element);
        }
    }
    f->keys.at[key].elements = index;
    f->keys.at[key].elements_set = f->set;
}

void flattener_hold_place(struct flattener *f, uint32_t key) {
    vec_reserve(&f->leaves, f->leaves.count + 1);
    add_leaf(f, (struct leaf){key});
}

void flattener_add(struct flattener *f, const struct detail *details, size_t size) {
    vec_reserve(&f->leaves, f->leaves.count + size / sizeof *details + 1);
    add_members(f, details, size, 0);
}

void flattener_deinit(struct flattener *f) {
    vec_deinit(&f->leaves);
    vec_deinit(&f->keys);
    vec_deinit(&f->fields);
    vec_deinit(&f->key_of_name);
    map_deinit(&f->inner_keys);
    buffer_deinit(&f->scratch);
}
