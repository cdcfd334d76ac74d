// parquet_pages.h: turns a range of one SQL column into the pages of a Parquet column.
#pragma once

#include "formats/parquet/parquet.h"
#include "sql/bound_table.h"

// Takes the rows from `first` up to `end`, and finishes the column. A value of another type than
// the column's is NULL. It only reads the store, so columns may be filled side by side.
void parquet_fill_column(struct parquet_column *column, const struct bound_table *bound,
                         const struct bound_column *origin, uint32_t first, uint32_t end);
