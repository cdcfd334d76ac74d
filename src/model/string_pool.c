#include "model/string_pool.h"

#define BLOCK_SIZE (16 * KIB)

// Texts that share a hash are told apart by the key's second word, which counts up from 0.
static uint32_t probe(const struct string_pool *pool, struct text text, uint64_t hash,
                      uint64_t *attempt) {
    for (*attempt = 0;; ++*attempt) {
        uint32_t id = map_get(&pool->ids, hash, *attempt);
        if (id == 0 || text_equal(pool->texts.at[id], text))
            return id;
    }
}

static struct text keep(struct string_pool *pool, struct text text) {
    if (text.size >= pool->free_size) {
        pool->free_size = MAX(text.size + 1, BLOCK_SIZE);
        pool->free_at = allocate_zeroed(pool->free_size);
        *vec_add(&pool->blocks) = pool->free_at;
    }
    struct text kept = {memcpy(pool->free_at, text.at, text.size), text.size};
    pool->free_at += text.size + 1;
    pool->free_size -= text.size + 1;
    pool->size += text.size;
    return kept;
}

uint32_t string_pool_intern(struct string_pool *pool, struct text text) {
    if (text.size == 0)
        return 0;
    uint64_t hash = hash_text(text), attempt;
    uint32_t id = probe(pool, text, hash, &attempt);
    if (id == 0) {
        id = pool->vacant.count ? pool->vacant.at[--pool->vacant.count] : MAX(pool->texts.count, 1);
        *vec_slot(&pool->texts, id) = keep(pool, text);
        map_put(&pool->ids, hash, attempt, id);
    }
    return id;
}

uint32_t string_pool_find(const struct string_pool *pool, struct text text) {
    uint64_t attempt;
    return probe(pool, text, hash_text(text), &attempt);
}

void string_pool_keep(struct string_pool *pool, const bool *marked) {
    SCOPED(string_pool_deinit) struct string_pool old = *pool;
    *pool = (struct string_pool){0};
    for (size_t id = old.texts.count; id-- > 1;) {
        *vec_add(&pool->vacant) = id;
        if (marked[id] && old.texts.at[id].size)
            string_pool_intern(pool, old.texts.at[id]);
        else
            *vec_slot(&pool->texts, id) = text_of("");
    }
}

void string_pool_deinit(struct string_pool *pool) {
    vec_each (block, &pool->blocks)
        free(*block);
    vec_deinit(&pool->blocks);
    vec_deinit(&pool->texts);
    vec_deinit(&pool->vacant);
    map_deinit(&pool->ids);
    *pool = (struct string_pool){0};
}
