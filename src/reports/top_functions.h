// top_functions.h: a profile's functions, in order of their own weight.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/function_table.h"
#include "base/grid.h"

// A function that is in a stack several times counts once in its total. `max_rows` may be SIZE_MAX.
// `by` is NULL, or the key of the labels that the tree has for owners (gather.h).
void report_functions(const struct call_tree *tree, const char *by, size_t max_rows,
                      struct grid *out);
// The same for a table's rows of the event that the tree is of, in the tree's unit.
void report_function_table(const struct function_table *table, const struct call_tree *tree,
                           size_t max_rows, struct grid *out);
// A duration or a number.
void put_amount(struct grid *out, enum weight_unit unit, int64_t weight);
