// cache.h: what the catalog has said about a pair of texts, so that it need not be asked again.
//
// JSON spells out every name each time, so this is on the path of every event. It forgets all when
// it has grown large. A zeroed cache is empty.
#pragma once

#include "base/map.h"
#include "formats/json/scanner.h"

// The texts are a scanner's.
struct cache_key {
    struct text first, second;
    uint64_t tag;
};

struct cached {
    uint32_t id, thread, process;
};

// All of a key, unless a text is longer than JSON_TEXT_REACH.
struct key_summary {
    uint64_t heads[2][JSON_TEXT_REACH / sizeof(uint64_t)];
    uint64_t sizes; // with a bit that tells an entry from a free one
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

extern const uint8_t HEAD_MASKS[2 * JSON_TEXT_REACH];

static ALWAYS_INLINE void summarize_text(struct text text, uint64_t head[2]) {
    const uint8_t *mask = HEAD_MASKS + JSON_TEXT_REACH - MIN(text.size, JSON_TEXT_REACH);
    head[0] = load_le64(text.at) & load_le64(mask);
    head[1] = load_le64(text.at + sizeof *head) & load_le64(mask + sizeof *head);
}

static ALWAYS_INLINE struct key_summary summarize(struct cache_key key) {
    struct key_summary summary = {.sizes = pack_pair(key.first.size, ~key.second.size),
                                  .tag = key.tag};
    summarize_text(key.first, summary.heads[0]);
    summarize_text(key.second, summary.heads[1]);
    return summary;
}

static ALWAYS_INLINE uint64_t hash_summary(const struct key_summary *s) {
    // Different factors keep equal changes to two words from cancelling out.
    return hash_word(s->heads[0][0] + s->heads[0][1] * UINT64_C(0x9e3779b97f4a7c15) +
                     s->heads[1][0] * UINT64_C(0xbf58476d1ce4e5b9) +
                     (s->heads[1][1] + s->tag) * UINT64_C(0x94d049bb133111eb));
}

static ALWAYS_INLINE bool summaries_equal(const struct key_summary *a,
                                          const struct key_summary *b) {
    return a->heads[0][0] == b->heads[0][0] && a->heads[0][1] == b->heads[0][1] &&
           a->heads[1][0] == b->heads[1][0] && a->heads[1][1] == b->heads[1][1] &&
           a->sizes == b->sizes && a->tag == b->tag;
}

const struct cached *cache_find_long(const struct cache *cache, struct text first,
                                     struct text second, uint64_t tag);

// NULL if it is not there. The result lasts until the next cache_add.
static ALWAYS_INLINE const struct cached *cache_find(const struct cache *cache,
                                                     struct cache_key key) {
    if (unlikely(cache->count == 0))
        return NULL;
    if (key.first.size > JSON_TEXT_REACH || key.second.size > JSON_TEXT_REACH)
        return cache_find_long(cache, key.first, key.second, key.tag);
    struct key_summary summary = summarize(key);
    for (size_t i = hash_summary(&summary);; i++) {
        const struct cache_entry *entry = &cache->entries[i & (cache->capacity - 1)];
        if (likely(summaries_equal(&entry->summary, &summary)))
            return &entry->value;
        if (!entry->summary.sizes)
            return NULL;
    }
}

// The key is not there yet.
const struct cached *cache_add(struct cache *cache, struct cache_key key, struct cached value);
void cache_deinit(struct cache *cache);
