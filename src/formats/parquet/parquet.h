// parquet.h: writes one Parquet file, a row group at a time: a flat table whose cells may be NULL.
#pragma once

#include "formats/parquet/column.h"
#include "model/stream.h"

// It has no writer of its own: sql/parquet_tables.h writes it from a store.
extern const struct format PARQUET_FORMAT;

// Zeroed but for its output and its columns' names and types, it is ready.
struct parquet_file {
    struct output *out;
    VEC(struct parquet_column) columns;

    // The rest is private.
    uint64_t size, rows, group_count;
    struct buffer groups; // their part of the footer
};

// Writes and clears the columns, which are finished and have equally many rows.
void parquet_write_group(struct parquet_file *file);
void parquet_write_footer(struct parquet_file *file);
void parquet_file_deinit(struct parquet_file *file);
