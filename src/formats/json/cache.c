// Open addressing with linear probing. It is kept sparse, since a second probe is a branch that
// the CPU cannot foresee.
#include "formats/json/cache.h"

enum { FIRST_CAPACITY = 256, SPARSENESS = 4, MAX_COUNT = 1 << 16 };
#define MAX_TAILS_SIZE (16 * MIB)

const uint8_t HEAD_MASKS[2 * JSON_TEXT_REACH] = {[0 ... JSON_TEXT_REACH - 1] = UINT8_MAX};

struct tails {
    struct text first, second;
};

static size_t tail_size(size_t size) {
    return size - MIN(size, JSON_TEXT_REACH);
}

static struct text tail_of(struct text text) {
    return text_skip(text, text.size - tail_size(text.size));
}

static struct tails tails_of(const struct cache *cache, const struct cache_entry *entry) {
    struct text first = {buffer_text(&cache->tails).at + entry->tails,
                         tail_size(entry->summary.sizes >> 32)};
    return (struct tails){first,
                          {first.at + first.size, tail_size((uint32_t)~entry->summary.sizes)}};
}

static inline size_t home_of(const struct key_summary *summary, struct tails tails) {
    return hash_summary(summary) + (tails.first.size ? hash_text(tails.first) : 0) +
           (tails.second.size ? hash_text(tails.second) >> 1 : 0);
}

const struct cached *cache_find_long(const struct cache *cache, struct text first,
                                     struct text second, uint64_t tag) {
    struct key_summary summary = summarize(first, second, tag);
    struct tails tails = {tail_of(first), tail_of(second)};
    for (size_t i = home_of(&summary, tails);; i++) {
        const struct cache_entry *entry = &cache->entries[i & (cache->capacity - 1)];
        if (!entry->summary.sizes)
            return NULL;
        if (!summaries_equal(&entry->summary, &summary))
            continue;
        struct tails kept = tails_of(cache, entry);
        if (text_equal(kept.first, tails.first) && text_equal(kept.second, tails.second))
            return &entry->value;
    }
}

static const struct cached *insert(struct cache *cache, const struct cache_entry *entry) {
    for (size_t i = home_of(&entry->summary, tails_of(cache, entry));; i++) {
        struct cache_entry *place = &cache->entries[i & (cache->capacity - 1)];
        if (!place->summary.sizes) {
            *place = *entry;
            return &place->value;
        }
    }
}

static void grow(struct cache *cache) {
    struct cache old = *cache;
    cache->capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    cache->entries = allocate_zeroed(cache->capacity * sizeof *cache->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].summary.sizes)
            insert(cache, &old.entries[i]);
    free(old.entries);
}

const struct cached *cache_add(struct cache *cache, struct text first, struct text second,
                               uint64_t tag, struct cached value) {
    if (cache->count == MAX_COUNT || cache->tails.count > MAX_TAILS_SIZE)
        cache_deinit(cache);
    if (cache->count++ >= cache->capacity / SPARSENESS)
        grow(cache);
    struct cache_entry entry = {summarize(first, second, tag), cache->tails.count, value};
    buffer_add_text(&cache->tails, tail_of(first));
    buffer_add_text(&cache->tails, tail_of(second));
    return insert(cache, &entry);
}

void cache_deinit(struct cache *cache) {
    free(cache->entries);
    buffer_deinit(&cache->tails);
    *cache = (struct cache){0};
}
