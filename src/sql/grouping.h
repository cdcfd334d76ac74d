// grouping.h: a scan's rows in SQL's order of one column, for GROUP BY.
//
// SQLite would sort a copy of every row by comparing values. A counting sort of their keys takes a
// fraction of that.
#pragma once

#include "sql/scan.h"

bool can_group_by(const struct sql_column *column);
// Runs a started scan to its end, and starts it again on the same rows in order. `order` keeps
// them.
bool scan_group(struct scan *scan, int column, struct index *order, struct error *err);
