// cache.h: what the catalog has said about a pair of texts, so that it need not be asked again.
//
// JSON spells out every name each time, so this is on the path of every event. It forgets all when
// it has grown large. A key is two of a scanner's texts and a tag. A zeroed cache is empty.
#pragma once

#include "base/json_scanner.h"
#include "base/map.h"

struct cached {
    uint32_t id, thread, process;
};

// The first JSON_TEXT_REACH bytes of a text, filled up with zeros.
typedef uint64_t text_head __attribute__((vector_size(JSON_TEXT_REACH), aligned(8)));
extern const uint8_t HEAD_MASKS[2 * JSON_TEXT_REACH];

static ALWAYS_INLINE text_head head_of(const char *at, size_t size) {
    text_head head, mask;
    memcpy(&head, at, sizeof head);
    memcpy(&mask, HEAD_MASKS + JSON_TEXT_REACH - size, sizeof mask);
    return head & mask;
}

// All of a key, unless a text is longer than its head.
struct key_summary {
    text_head first, second;
    uint64_t sizes; // never 0, which marks a free entry
    uint64_t tag;
};

struct cache_entry {
    struct key_summary summary;
    uint32_t tails; // the offset of what the summary leaves out
    struct cached value;
};

struct cache {
    struct cache_entry *entries;
    size_t count, capacity;
    struct buffer tails;
};

static ALWAYS_INLINE struct key_summary summarize(struct text first, struct text second,
                                                  uint64_t tag) {
    return (struct key_summary){head_of(first.at, MIN(first.size, JSON_TEXT_REACH)),
                                head_of(second.at, MIN(second.size, JSON_TEXT_REACH)),
                                pack_pair(first.size, ~second.size), tag};
}

// Different factors keep changes to two words from cancelling out.
static ALWAYS_INLINE uint64_t hash_summary(const struct key_summary *s) {
    uint64_t sum = s->first[0] * UINT64_C(0xd6e8feb86659fd93) +
                   s->first[1] * UINT64_C(0x9e3779b97f4a7c15) +
                   s->second[0] * UINT64_C(0xbf58476d1ce4e5b9) +
                   (s->second[1] + s->tag) * UINT64_C(0x94d049bb133111eb);
    return (sum ^ sum >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32;
}

static ALWAYS_INLINE bool summaries_equal(const struct key_summary *a,
                                          const struct key_summary *b) {
    text_head differences = (a->first ^ b->first) | (a->second ^ b->second);
    return !(differences[0] | differences[1] | (a->sizes ^ b->sizes) | (a->tag ^ b->tag));
}

const struct cached *cache_find_long(const struct cache *cache, struct text first,
                                     struct text second, uint64_t tag);

// NULL if it is not there. The result lasts until the next cache_add.
static ALWAYS_INLINE const struct cached *cache_find(const struct cache *cache, struct text first,
                                                     struct text second, uint64_t tag) {
    if (unlikely(cache->count == 0))
        return NULL;
    if (first.size > JSON_TEXT_REACH || second.size > JSON_TEXT_REACH)
        return cache_find_long(cache, first, second, tag);
    struct key_summary summary = summarize(first, second, tag);
    for (size_t i = hash_summary(&summary);; i++) {
        const struct cache_entry *entry = &cache->entries[i & (cache->capacity - 1)];
        if (likely(summaries_equal(&entry->summary, &summary)))
            return &entry->value;
        if (!entry->summary.sizes)
            return NULL;
    }
}

// The key is not there yet.
const struct cached *cache_add(struct cache *cache, struct text first, struct text second,
                               uint64_t tag, struct cached value);
void cache_deinit(struct cache *cache);
