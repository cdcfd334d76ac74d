// string_pool.h: interned text. Equal texts have one id, and the empty text has the id 0.
#pragma once

#include "base/map.h"
#include "base/vec.h"

typedef VEC(uint32_t) id_list;

struct string_pool {
    VEC(struct text) texts; // each has a terminator, and stays in place
    struct map ids;
    VEC(char *) blocks;
    char *free_at;
    size_t free_size;
    size_t size;    // of all the texts
    id_list vacant; // after string_pool_keep
};

uint32_t string_pool_intern(struct string_pool *pool, struct text text);
// 0 if the text was never interned.
uint32_t string_pool_find(const struct string_pool *pool, struct text text);
// Moves the texts whose ids are marked, and gives the other ids out again.
void string_pool_keep(struct string_pool *pool, const bool *marked);
void string_pool_deinit(struct string_pool *pool);

static inline struct text string_pool_get(const struct string_pool *pool, uint32_t id) {
    return id ? pool->texts.at[id] : text_of("");
}
