// edition_pool.h: the editions that pages are showing, by number. Any thread may use it.
//
// A page gives back the one that it is done with. Since a page may just vanish, only the newest few
// of each kind stay.
#pragma once

#include "view/edition.h"

enum edition_kind { MOVING_EDITION, PAUSED_EDITION, EDITION_KINDS };
enum { POOL_PLACES = 4 };

struct pooled_edition {
    struct edition edition;
    uint64_t number;

    // The rest is private.
    _Atomic size_t users;
};

// Set `lock`, and zero the rest.
struct edition_pool {
    pthread_mutex_t lock;
    uint64_t last_number;
    struct pooled_edition *places[EDITION_KINDS * POOL_PLACES];
};

// Both give one that lasts until pooled_edition_release. The second gives NULL if it is not there.
struct pooled_edition *pooled_edition_new(void);
struct pooled_edition *edition_pool_find(struct edition_pool *pool, uint64_t number);
void pooled_edition_release(struct pooled_edition **pooled);

// Gives it a number.
void edition_pool_add(struct edition_pool *pool, struct pooled_edition *pooled,
                      enum edition_kind kind);
void edition_pool_remove(struct edition_pool *pool, uint64_t number);
void edition_pool_deinit(struct edition_pool *pool);
