#include "view/edition_pool.h"

#include <malloc.h>

struct pooled_edition *pooled_edition_new(void) {
    struct pooled_edition *pooled = NEW(struct pooled_edition);
    pooled->users = 1;
    return pooled;
}

void pooled_edition_release(struct pooled_edition **pooled) {
    if (*pooled && --(*pooled)->users == 0) {
        edition_deinit(&(*pooled)->edition);
        free(*pooled);
        malloc_trim(0); // each of the server's threads would keep the most that it has used
    }
    *pooled = NULL;
}

static uint64_t number_of(const struct pooled_edition *pooled) {
    return pooled ? pooled->number : 0;
}

static struct pooled_edition **place_of(struct edition_pool *pool, uint64_t number) {
    for (size_t i = 0; i < COUNT_OF(pool->places); i++)
        if (pool->places[i] && pool->places[i]->number == number)
            return &pool->places[i];
    return NULL;
}

struct pooled_edition *edition_pool_find(struct edition_pool *pool, uint64_t number) {
    pthread_mutex_lock(&pool->lock);
    struct pooled_edition **place = place_of(pool, number), *found = place ? *place : NULL;
    if (found)
        found->users++;
    pthread_mutex_unlock(&pool->lock);
    return found;
}

void edition_pool_add(struct edition_pool *pool, struct pooled_edition *pooled,
                      enum edition_kind kind) {
    struct pooled_edition **own = &pool->places[(size_t)kind * POOL_PLACES], **oldest = own;
    pthread_mutex_lock(&pool->lock);
    for (struct pooled_edition **place = own; place < own + POOL_PLACES; place++)
        oldest = number_of(*place) < number_of(*oldest) ? place : oldest;
    struct pooled_edition *evicted = *oldest;
    *oldest = pooled;
    pooled->users++;
    pooled->number = ++pool->last_number;
    pthread_mutex_unlock(&pool->lock);
    pooled_edition_release(&evicted);
}

void edition_pool_remove(struct edition_pool *pool, uint64_t number) {
    pthread_mutex_lock(&pool->lock);
    struct pooled_edition **place = place_of(pool, number), *removed = place ? *place : NULL;
    if (place)
        *place = NULL;
    pthread_mutex_unlock(&pool->lock);
    pooled_edition_release(&removed);
}

void edition_pool_deinit(struct edition_pool *pool) {
    for (size_t i = 0; i < COUNT_OF(pool->places); i++)
        pooled_edition_release(&pool->places[i]);
}
