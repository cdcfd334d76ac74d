// string_pool.h: interned text. Equal texts have one id, and the empty text has the id 0.
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct string_pool {
    VEC(struct text) texts; // each has a terminator, and stays in place
    struct map ids;
    VEC(char *) blocks;
    char *free_at;
    size_t free_size;
};

uint32_t string_pool_intern(struct string_pool *pool, struct text text);
// 0 if the text was never interned.
uint32_t string_pool_find(const struct string_pool *pool, struct text text);
void string_pool_deinit(struct string_pool *pool);

static inline struct text string_pool_get(const struct string_pool *pool, uint32_t id) {
    return id ? pool->texts.at[id] : text_of("");
}
