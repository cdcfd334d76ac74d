// top_by.h: the table of top.h, with a row for each name and value of an argument.
#pragma once

#include "base/grid.h"
#include "pipeline/pipeline.h"

// If samples or allocations have the argument and no span does, it splits their functions. For
// people, the rows of a name that has very many are joined after the first few.
bool report_top_by(struct pipeline *pipeline, const char *key, struct grid *out, struct error *err);
