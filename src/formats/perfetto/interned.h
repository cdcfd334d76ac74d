// interned.h: the tables in which packets look up texts and messages by their ids.
//
// An entry is kept as its bytes, and is decoded when it is first used, so entries can come in any
// order. Adding one moves the others. A zeroed set of tables is empty.
#pragma once

#include "base/buffer.h"
#include "base/map.h"

enum interned_table {
    IID_CATEGORIES, // these are texts
    IID_EVENT_NAMES,
    IID_ANNOTATION_NAMES,
    IID_ANNOTATION_STRINGS,
    IID_LOG_BODIES,
    IID_FUNCTION_NAMES,
    IID_BUILD_IDS,
    IID_MAPPING_PATHS,
    IID_SOURCE_PATHS,
    IID_KERNEL_SYMBOLS,
    IID_HISTOGRAM_NAMES,
    IID_CORRELATION_IDS,
    IID_TYPE_NAMES,
    IID_LOCATIONS, // and these are messages
    IID_MAPPINGS,
    IID_FRAMES,
    IID_CALLSTACKS,
    IID_SAMPLED_TASKS,
    IID_EXECUTIONS,
    IID_SAMPLED_COUNTERS,
    IID_ASYNC_CONTEXTS,
    IID_STACK_DEFAULTS, // see stack_samples.c
    IID_DESCRIPTORS,    // by uuid
    IID_LATER_FIELDS,   // see prescan.c
    IID_TABLES,
};

static inline bool holds_texts(enum interned_table table) {
    return table < IID_LOCATIONS;
}

struct interned {
    size_t offset;
    uint32_t size;
    bool is_resolved;
    uint32_t id; // in the catalog, once it is resolved
    // What its user last made of it, and with what else.
    uint32_t meta, meta_key;
};

struct interned_tables {
    // Both give one more than an index of `entries`. Most writers count their ids from 1.
    VEC(uint32_t) by_small_id[IID_TABLES];
    struct map by_large_id;
    VEC(struct interned) entries;
    struct buffer bytes;
};

// Takes the place of an entry with this id.
struct interned *interned_put(struct interned_tables *tables, enum interned_table table,
                              uint64_t iid, struct text bytes);
// Takes an entry as a trace has it.
struct interned *interned_add(struct interned_tables *tables, enum interned_table table,
                              struct text message, bool *is_malformed);
typedef bool interned_test(const void *context, uint64_t iid, const struct interned *entry);
// Keeps the entries that pass, with their `meta`. None is resolved afterwards.
void interned_keep(struct interned_tables *tables, interned_test *is_kept, const void *context);
void interned_deinit(struct interned_tables *tables);

// NULL if there is none.
static inline struct interned *interned_find(const struct interned_tables *tables,
                                             enum interned_table table, uint64_t iid) {
    size_t number = iid < tables->by_small_id[table].count ? tables->by_small_id[table].at[iid] : 0;
    if (unlikely(!number))
        number = map_get(&tables->by_large_id, iid, table);
    return number ? &tables->entries.at[number - 1] : NULL;
}

// PB_PADDING bytes follow them.
static inline struct text interned_bytes(const struct interned_tables *tables,
                                         const struct interned *entry) {
    return (struct text){tables->bytes.at + entry->offset, entry->size};
}
