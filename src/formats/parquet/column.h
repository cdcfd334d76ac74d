// column.h: one column of a Parquet file, and its pages for the row group in hand.
//
// Columns share nothing, so each may be filled on a thread of its own.
#pragma once

#include "base/buffer.h"
#include "formats/parquet/fields.h"
#include "model/string_pool.h"

enum parquet_type {
    PARQUET_INTEGER = PHYSICAL_INT64,
    PARQUET_REAL = PHYSICAL_DOUBLE,
    PARQUET_TEXT = PHYSICAL_BYTE_ARRAY,
};

// The cells of some rows. A value is an integer, the bits of a real that is not NaN, or the code of
// a text.
struct parquet_page {
    size_t rows, count; // the second leaves out those that are NULL
    const bool *is_set; // for each row; it may be NULL if all or none are
    const int64_t *values;
};

struct parquet_column {
    char *name;
    enum parquet_type type;

    // Of the row group in hand. The pages are whole once parquet_column_finish has run.
    struct buffer dictionary_page, data_pages;
    uint64_t rows, nulls, unpacked_size;
    bool has_bounds;
    struct buffer min, max; // as Parquet's statistics have them

    // The rest is private.
    int64_t least, greatest;
    struct string_pool texts;
    bool has_empty_text;
    struct buffer page, packed;
    struct ZSTD_CCtx_s *packer;
};

// A code holds until the column is cleared.
int64_t parquet_column_code(struct parquet_column *column, struct text text);
void parquet_column_add(struct parquet_column *column, const struct parquet_page *page);
void parquet_column_finish(struct parquet_column *column);
// That of its pages with values. Those without are ENCODING_PLAIN.
enum parquet_encoding parquet_column_encoding(const struct parquet_column *column);
// For the next row group.
void parquet_column_clear(struct parquet_column *column);
void parquet_column_deinit(struct parquet_column *column);
