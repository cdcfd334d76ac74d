// cells.h: a column's values with the types that SQL gives them, and one type to hold them all.
#pragma once

#include "api/arrays.h"
#include "base/spool.h"
#include "sql/schema.h"

// A zeroed one is NULL.
struct any_value {
    enum arrow_type kind;
    int64_t word; // an integer, or the bits of a real
    struct text text;
};

struct any_value any_of(struct sql_value value);
bool is_utf8(struct text text);

// What a column has in any of its rows. A zeroed one has seen none.
struct census {
    unsigned kinds;   // a bit for each but AS_NULL
    bool has_inexact; // an integer that no real is equal to
    bool has_raw;     // text that is not UTF-8
};

void census_add(struct census *census, struct any_value value);
enum arrow_type census_type(const struct census *census);
// NULL, or why that type is not the one of each value.
const char *census_remark(const struct census *census);

// Some rows of a column. A zeroed one has none.
struct cells {
    struct buffer kinds, words, bytes; // the word of a text is its size
};

void cells_add(struct cells *cells, struct any_value value);
void cells_clear(struct cells *cells);
void cells_deinit(struct cells *cells);
void cells_save(const struct cells *cells, struct spool *spool);
// Takes what was saved at `*offset` of a settled spool, and moves past it.
bool cells_restore(struct cells *cells, const struct spool *spool, uint64_t *offset,
                   struct error *err);
// The type is AS_UNION, or that of a census which has seen them.
struct array *cells_array(const struct cells *cells, enum arrow_type type);
