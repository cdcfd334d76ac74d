#include "libweft/lineage.h"

#include <limits.h>

#include "libweft/writer.h"

// An entry is a hash of a trace and a span, with the flags in place of its lowest byte. A new one
// replaces the oldest of its bucket.
enum { FLAG_BUCKETS = 1 << 15, FLAG_WAYS = CACHE_LINE / sizeof(uint64_t) - 1 };

static struct flag_bucket {
    _Alignas(CACHE_LINE) _Atomic uint64_t added;
    _Atomic uint64_t entries[FLAG_WAYS];
} flag_buckets[FLAG_BUCKETS];

static atomic_bool has_noted_flags; // until then, the table's pages stay untouched

static uint64_t flags_key(struct weft_hierarchy ids, uint64_t span) {
    return scatter(scatter(scatter(span) ^ ids.root) ^ ids.root_high) & ~(uint64_t)UINT8_MAX;
}

static struct flag_bucket *flags_bucket(uint64_t key) {
    return &flag_buckets[(key >> CHAR_BIT) % FLAG_BUCKETS];
}

// Looks at so many of the newest entries.
static uint8_t find_flags(uint64_t key, unsigned ways) {
    struct flag_bucket *bucket = flags_bucket(key);
    uint64_t newest = bucket->added + FLAG_WAYS - 1;
    for (unsigned age = 0; age < ways; age++) {
        uint64_t flags = bucket->entries[(newest - age) % FLAG_WAYS] ^ key;
        if (flags <= UINT8_MAX)
            return (uint8_t)flags;
    }
    return 0;
}

void weft_lineage_note(struct lineage lineage) {
    enum { FRESH_WAYS = 2 }; // an older entry is added again, so that it lasts
    if (!lineage.flags && !has_noted_flags)
        return;
    uint64_t key = flags_key(lineage.ids, lineage.ids.current);
    // No flags need an entry only to hide those that the same ids had before.
    if (find_flags(key, lineage.flags ? FRESH_WAYS : FLAG_WAYS) == lineage.flags)
        return;
    if (!has_noted_flags)
        has_noted_flags = true;
    struct flag_bucket *bucket = flags_bucket(key);
    bucket->entries[bucket->added++ % FLAG_WAYS] = key | lineage.flags;
}

// The program may have made a child of the hierarchy that it was given.
struct lineage weft_lineage_of(struct weft_hierarchy ids) {
    uint8_t flags = weft_internal_take_flags(&ids);
    if (!flags && has_noted_flags && ids.root != TRACE_UNSET_ID)
        flags = find_flags(flags_key(ids, ids.current), FLAG_WAYS)
                    ?: find_flags(flags_key(ids, ids.parent), FLAG_WAYS);
    return (struct lineage){ids, flags};
}

bool weft_to_traceparent(struct weft_hierarchy ids, char text[WEFT_TRACEPARENT_SIZE]) {
    return weft_internal_to_traceparent(ids, weft_lineage_of(ids).flags, text);
}

bool weft_from_traceparent(const char *text, struct weft_hierarchy *ids) {
    bool is_valid = weft_internal_from_traceparent(text, ids);
    struct lineage parsed = {*ids};
    parsed.flags = weft_internal_take_flags(&parsed.ids);
    if (is_tracing() || !parsed.flags)
        weft_lineage_note(parsed);
    return is_valid;
}
