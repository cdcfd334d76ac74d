// arg_sets.h: writes the arguments of spans as rows.
//
// A span's end may add to its arguments, so they wait until then. Most are a flat list with no key
// twice, and wait as finished rows. Any others wait as details, for the flattener.
#pragma once

#include "model/flatten.h"
#include "store/store.h"

// Those of one track's open spans.
struct waiting_args {
    VEC(struct arg_row {
        uint32_t key, type;
        int64_t value;
    })
    rows;
    struct buffer details;
};

// What one span has there. One of the two is 0.
struct waiting_size {
    uint32_t rows, details;
};

// Zeroed but for its store and its flattener's first members, it is ready.
struct arg_writer {
    struct store *store;
    struct flattener flattener;
};

static inline int64_t store_add_text(struct store *store, struct text text) {
    uint64_t offset = spool_size(&store->texts);
    char *room = spool_extend(&store->texts, sizeof(uint32_t) + text.size);
    memcpy(mempcpy(room, &(uint32_t){htole32(text.size)}, sizeof(uint32_t)), text.at, text.size);
    return (int64_t)offset;
}

// Takes the details of a begin, less its ids.
struct waiting_size args_wait(struct arg_writer *writer, struct waiting_args *waiting,
                              struct text details);
// Writes the last arguments that wait, with those of `event`. Gives their set, or 0 if there are
// none.
uint32_t args_write(struct arg_writer *writer, struct waiting_args *waiting,
                    struct waiting_size size, const struct event *event, uint32_t source);
void waiting_args_deinit(struct waiting_args *waiting);
