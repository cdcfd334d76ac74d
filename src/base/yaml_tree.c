#include "base/yaml_tree.h"

#include "base/escape.h"
#include "base/map.h"

enum {
    MAX_UNHASHED = 8,     // entries
    BYTES_PER_VALUE = 64, // a long text counts as several values
};

struct yaml_node *yaml_new(struct yaml_pool *pool, enum yaml_kind kind, struct yaml_place place) {
    struct yaml_node *node = ARENA_NEW(pool->arena, struct yaml_node, 1);
    *node = (struct yaml_node){.kind = kind, .place = place, .text = ""};
    return node;
}

// Holds the key's position plus one, or else 0.
static uint32_t *slot_of(const struct yaml_node *mapping, const char *key) {
    for (uint64_t i = hash_text(text_of(key));; i++) {
        uint32_t *slot = &mapping->slots[i & (2 * mapping->capacity - 1)];
        if (!*slot || strcmp(mapping->entries[*slot - 1].key->text, key) == 0)
            return slot;
    }
}

static struct yaml_entry *entry_of(const struct yaml_node *mapping, const char *key) {
    if (mapping->slots) {
        uint32_t position = *slot_of(mapping, key);
        return position ? &mapping->entries[position - 1] : NULL;
    }
    for (uint32_t i = 0; i < mapping->count; i++)
        if (strcmp(mapping->entries[i].key->text, key) == 0)
            return &mapping->entries[i];
    return NULL;
}

const struct yaml_node *yaml_get(const struct yaml_node *mapping, const char *key) {
    const struct yaml_entry *entry =
        mapping && mapping->kind == YAML_MAPPING ? entry_of(mapping, key) : NULL;
    return entry ? entry->value : NULL;
}

static void grow(struct arena *arena, struct yaml_node *node) {
    node->capacity = MAX(2 * node->capacity, 1);
    struct yaml_entry *entries = ARENA_NEW(arena, struct yaml_entry, node->capacity);
    node->entries =
        node->count ? memcpy(entries, node->entries, node->count * sizeof *entries) : entries;
    if (node->kind != YAML_MAPPING || node->capacity <= MAX_UNHASHED)
        return;
    node->slots = ARENA_NEW(arena, uint32_t, 2 * node->capacity);
    for (uint32_t i = 0; i < node->count; i++)
        *slot_of(node, entries[i].key->text) = i + 1;
}

static size_t weight_of(const struct yaml_node *node) {
    return 1 + (node ? strlen(node->text) / BYTES_PER_VALUE : 0);
}

// The key is NULL for a list.
bool yaml_put(struct yaml_pool *pool, struct yaml_node *mapping, const struct yaml_node *key,
              const struct yaml_node *value) {
    pool->values += weight_of(key);
    mapping->height = MAX(mapping->height, value->height + 1);
    struct yaml_entry *old = key ? entry_of(mapping, key->text) : NULL;
    if (old) {
        *old = (struct yaml_entry){key, value};
        return false;
    }
    if (mapping->count == mapping->capacity)
        grow(pool->arena, mapping);
    mapping->entries[mapping->count++] = (struct yaml_entry){key, value};
    if (key && mapping->slots)
        *slot_of(mapping, key->text) = mapping->count;
    return true;
}

void yaml_append(struct yaml_pool *pool, struct yaml_node *list, const struct yaml_node *value) {
    yaml_put(pool, list, NULL, value);
}

struct yaml_node *yaml_copy(struct yaml_pool *pool, const struct yaml_node *node) {
    struct yaml_node *copy = yaml_new(pool, node->kind, node->place);
    copy->original = node;
    copy->height = node->height + 1;
    yaml_each (entry, node)
        yaml_put(pool, copy, entry->key, entry->value);
    return copy;
}

bool yaml_spend(struct yaml_pool *pool, const struct yaml_node *node) {
    pool->values += weight_of(node);
    if (node->height > YAML_MAX_DEPTH)
        yaml_fail(pool->err, node->place, "this is nested more than %d deep", YAML_MAX_DEPTH);
    if (pool->values > YAML_MAX_VALUES)
        yaml_fail(pool->err, node->place, "this expands to more than %d values", YAML_MAX_VALUES);
    return !pool->err->failed;
}

size_t yaml_offset(struct yaml_place place) {
    struct text text = place.file->source.text;
    size_t offset = 0;
    for (uint32_t code; place.character > 0 && offset < text.size; place.character--) {
        size_t size = utf8_decode(text_skip(text, offset), &code);
        offset += MAX(size, 1);
    }
    return offset;
}
