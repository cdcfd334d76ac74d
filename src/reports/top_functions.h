// top_functions.h: a profile's functions, in order of their own weight.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/function_table.h"
#include "base/grid.h"

// A function that is in a stack several times counts once in its total. `max_rows` may be SIZE_MAX.
void report_functions(const struct call_tree *tree, size_t max_rows, struct grid *out);
// The same for a table's rows of the event that the tree is of, in the tree's unit.
void report_function_table(const struct function_table *table, const struct call_tree *tree,
                           size_t max_rows, struct grid *out);
