// cache.h: a folder of stores that took long to load, each found by a key.
//
// It is disposable, so nothing here reports an error: what cannot be read is a miss, and what
// cannot be written is not kept. Any number of processes may share it. One that changes an entry
// holds its folder's lock, and one that reads needs none (cache_entry.h).
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/stamps.h"

struct catalog;
struct store;

// A zeroed one is off.
struct store_cache {
    char *folder;
    uint64_t max_size;
    struct arena constants; // of the catalogs that came from it, which it outlives
};

// All that a load depends on.
struct cache_key {
    struct buffer text;
    struct stamps inputs;   // known beforehand; an entry is dropped once one of these has changed
    struct stamps *lookups; // other files that the load has read, or has missed
};

// Of one key there can be a few variants. An entry is taken only if it has all of `qualities`,
// which mean what the caller says. On a miss, the store and the catalog may have been emptied.
bool store_cache_get(struct store_cache *cache, const struct cache_key *key, unsigned variant,
                     unsigned qualities, struct store *store, struct catalog *catalog);
bool store_cache_could_hold(const struct store_cache *cache, uint64_t size);
// Does nothing if a file of the key has changed meanwhile.
void store_cache_put(struct store_cache *cache, const struct cache_key *key, unsigned variant,
                     unsigned qualities, struct store *store);
// Drops the entries that are of no use any more, and then the least recently used beyond the
// bounds.
void store_cache_sweep(const struct store_cache *cache);
void store_cache_deinit(struct store_cache *cache);
