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
static uint32_t inner_key(struct flattener *f, uint32_t outer, bool is_element, uint32_t step) {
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

static inline void add_leaf(struct flattener *f, struct leaf leaf) {
    uint32_t *position = &f->keys.at[leaf.key].position;
    if (*position >= f->leaves.count || f->leaves.at[*position].key != leaf.key) {
        *position = f->leaves.count;
        vec_reserve(&f->leaves, f->leaves.count + 1);
        f->leaves.count++;
    }
    f->leaves.at[*position] = leaf;
}

// Readers bound the depth of their trees, and so of this recursion.
static void add_tree(struct flattener *f, const struct detail *detail, uint32_t key) {
    enum value_type type = f->catalog->fields.at[detail->field].type;
    if (type != TYPE_STRUCT && type != TYPE_ARRAY)
        return add_leaf(f, (struct leaf){key, type, detail});
    bool goes_on =
        f->catalog->fields.at[detail->field].appends && f->keys.at[key].elements_set == f->set;
    uint32_t index = goes_on ? f->keys.at[key].elements : 0;
    detail_each_child (child, detail) {
        uint32_t step = type == TYPE_ARRAY ? index++ : f->catalog->fields.at[child->field].name;
        add_tree(f, child, inner_key(f, key, type == TYPE_ARRAY, step));
    }
    f->keys.at[key].elements = index;
    f->keys.at[key].elements_set = f->set;
}

void flattener_add(struct flattener *f, const struct detail *details, size_t size) {
    details_each (detail, details, size) {
        if (detail->field < FIRST_ARG_FIELD)
            continue;
        const struct field *field = &f->catalog->fields.at[detail->field];
        uint32_t *key = vec_slot(&f->key_of_field, detail->field);
        if (unlikely(!*key))
            *key = outermost_key(f, field);
        if (likely(field->type < TYPE_STRUCT))
            add_leaf(f, (struct leaf){*key, field->type, detail});
        else
            add_tree(f, detail, *key);
    }
}

void flattener_deinit(struct flattener *f) {
    vec_deinit(&f->leaves);
    vec_deinit(&f->keys);
    vec_deinit(&f->key_of_field);
    vec_deinit(&f->key_of_name);
    map_deinit(&f->inner_keys);
    buffer_deinit(&f->scratch);
}
