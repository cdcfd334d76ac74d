// tables.h: the strings, functions, mappings and locations that a profile's samples refer to.
//
// They come in any order, so each is kept as its bytes, and enters the catalog when a sample first
// needs it. Zeroed but for their catalog, the tables are empty.
#pragma once

#include "base/buffer.h"
#include "base/protobuf_in.h"
#include "formats/pprof/pruning.h"
#include "model/catalog.h"

struct pprof_location {
    uint32_t frame;
    bool is_pruned; // one of its functions is to be dropped
    uint32_t rest;  // a frame of those into which that was inlined, or 0
};

struct pprof_tables {
    struct catalog *catalog;
    struct pruning pruning;
    bool is_malformed;  // some message
    bool lacks_entries; // that something has referred to

    // The rest is private.
    struct buffer bytes;
    VEC(struct pprof_entry {
        size_t offset, size;
        uint32_t id; // in the catalog, or 0 so far
        struct pprof_location location;
    })
    entries;
    struct map numbers; // by field and id; one more than the index
    uint64_t strings;
};

// Takes a field of one of the four kinds.
void pprof_tables_add(struct pprof_tables *tables, struct pb_field field);
// These are for when all have been added. They give an empty one for what is missing.
struct text pprof_text(struct pprof_tables *tables, uint64_t index);
uint32_t pprof_string(struct pprof_tables *tables, uint64_t index);
struct pprof_location pprof_location(struct pprof_tables *tables, uint64_t id);
void pprof_tables_deinit(struct pprof_tables *tables);
