// Open addressing with linear probing, at most three quarters full.
#include "base/map.h"

#include "base/cursor.h"

enum { FIRST_CAPACITY = 8 };
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static size_t home_of(const struct map *map, uint64_t a, uint64_t b) {
    return hash_word(a * GOLDEN_RATIO + b) & (map->capacity - 1);
}

// The entry with that key, or the free one where it would go.
static struct map_entry *find(const struct map *map, uint64_t a, uint64_t b) {
    for (size_t i = home_of(map, a, b);; i = (i + 1) & (map->capacity - 1)) {
        struct map_entry *entry = &map->entries[i];
        if (!entry->value || (entry->a == a && entry->b == b))
            return entry;
    }
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    map->entries = allocate_zeroed(map->capacity * sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            *find(map, old.entries[i].a, old.entries[i].b) = old.entries[i];
    free(old.entries);
}

// Moves later entries back into the hole, so that no probe stops short of its key.
static void remove_at(struct map *map, size_t hole) {
    size_t mask = map->capacity - 1;
    for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        size_t home = home_of(map, map->entries[i].a, map->entries[i].b);
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

uint64_t map_get(const struct map *map, uint64_t a, uint64_t b) {
    return map->count ? find(map, a, b)->value : 0;
}

void map_put(struct map *map, uint64_t a, uint64_t b, uint64_t value) {
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    struct map_entry *entry = find(map, a, b);
    if (value) {
        map->count += !entry->value;
        *entry = (struct map_entry){a, b, value};
    } else if (entry->value) {
        remove_at(map, entry - map->entries);
    }
}

void map_deinit(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}

// All of up to eight bytes, with no loop and no read past them.
static uint64_t load_short(const char *at, size_t size) {
    if (size >= sizeof(uint32_t))
        return pack_pair(load_le32(at), load_le32(at + size - sizeof(uint32_t)));
    if (size == 0)
        return 0;
    return (uint8_t)at[0] << 16 | (uint8_t)at[size / 2] << 8 | (uint8_t)at[size - 1];
}

uint64_t hash_text(struct text text) {
    uint64_t hash = text.size * GOLDEN_RATIO;
    if (text.size <= sizeof hash)
        return hash_word(hash ^ load_short(text.at, text.size));
    const char *last = text.at + text.size - sizeof hash;
    for (const char *at = text.at; at < last; at += sizeof hash) {
        hash = (hash ^ load_le64(at)) * GOLDEN_RATIO;
        hash ^= hash >> 32;
    }
    return hash_word(hash ^ load_le64(last));
}
