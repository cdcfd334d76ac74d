// arg_index.h: a table's rows by the value of one of their arguments.
//
// Whether SQLite takes 12, 12.0 and '12', or 'a' and 'A ', for equal depends on the other operand's
// affinity and collation. So they are all found by one another, and SQLite then decides.
#pragma once

#include "sql/schema.h"

struct arg_probe {
    int64_t key;   // a number's whole part, or a hash
    int64_t slack; // how far a real that is equal to it, once made text, may be from that
    bool is_real;
};

struct arg_index {
    uint32_t name; // of the argument
    bool has_reals;
    struct scratch keys; // by row
    struct index index;
};

// The row of the args table that has that name in that set, or 0.
uint32_t find_arg(const struct store *store, int64_t set, uint32_t name);

struct arg_probe arg_probe_of(struct sql_value value);
// Its `name` is set. `sets` is the table's column of them.
bool arg_index_build(struct arg_index *index, const struct store *store, const struct column *sets,
                     uint32_t rows, struct error *err);
struct row_list arg_index_find(const struct arg_index *index, struct arg_probe probe);
void arg_index_deinit(struct arg_index *index);
