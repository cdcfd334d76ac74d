// plan.h: turns the conditions that SQLite offers a table into scans.
#pragma once

#include "sql/bound_table.h"

// For xBestIndex. It leaves `idxNum` to the caller.
int plan_scan(const struct bound_table *bound, sqlite3_index_info *info);
// For xFilter. `order` keeps the rows of a scan that is grouped.
bool plan_start(struct scan *scan, struct bound_table *bound, const char *plan, int argc,
                sqlite3_value **argv, struct index *order, struct error *err);
