// site.h: the call sites that have run, and which of them are on.
//
// A site joins a list at its first run, and leaves it when its module is unloaded. When it is first
// switched on, it is copied into memory that the library keeps for good. Everything else refers to
// the copy, so nothing points into a module that may go away. Equal sites share one copy, so
// loading a module over and over costs no more memory.
#pragma once

#include <stdatomic.h>
#include <weft/trace.h>

#include "libweft/system.h"

enum { SITE_SLOTS = 4096 };

struct site {
    unsigned slot; // given out in turn, so a program with many sites has several in each
    unsigned line;
    uint64_t plain_begin;               // the head of a begin with no arguments
    const char *category, *name, *file; // a name that is made at run time is null here
    size_t text_size;                   // of the three together
    bool cut;                           // one of them was too long
    bool is_function;                   // its spans take no result
    atomic_bool may_not_claim;          // claims.h
    atomic_bool starts_fibres;          // it has been the first scope of one
    struct site *next_in_bucket;
};

static inline bool site_may_claim(const struct site *site) {
    return !atomic_load_explicit(&site->may_not_claim, memory_order_relaxed);
}

static inline void site_forbid_claims(const struct site *site) {
    atomic_store_explicit(&((struct site *)site)->may_not_claim, true, memory_order_relaxed);
}

static inline bool site_starts_fibres(const struct site *site) {
    return atomic_load_explicit(&site->starts_fibres, memory_order_relaxed);
}

static inline void site_note_fibre(const struct site *site) {
    if (!site_starts_fibres(site))
        atomic_store_explicit(&((struct site *)site)->starts_fibres, true, memory_order_relaxed);
}

// Of a site that has been seen to be on.
static inline const struct site *site_of(const struct weft_internal_site *origin) {
    return origin->copy;
}

// Zeroed memory that is kept for good, or null. The caller holds LOCK_SITES.
void *weft_site_memory(size_t size);

// A category is on if both the list and the back end, if there is one, want it.
struct selection {
    bool tracing;
    bool needs_listener; // a site is on only while the kernel says so too
    char *list;          // not owned
    struct weft_backend backend;
};

// Switches every site on or off, and returns the selection that held until now.
struct selection weft_sites_select(struct selection selection);
