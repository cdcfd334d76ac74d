// parquet_tables.h: writes every SQL table, empty or not, as a Parquet file in one folder.
#pragma once

#include "store/store.h"

// Adds the files' names, each with its terminator.
void parquet_table_names(struct buffer *names);
// `folder` has a member with each of those names.
bool parquet_write_tables(struct store *store, struct output *folder, struct error *err);
