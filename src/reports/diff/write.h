// write.h: comparisons as a table for people, as Markdown, or as plain numbers for programs.
#pragma once

#include "base/grid.h"
#include "reports/diff/compare.h"

struct diff_report {
    const comparisons *rows;
    const struct runs *runs;
    double threshold; // of a regression, in per cent; infinite if there is none
};

void diff_write_grid(const struct diff_report *report, struct grid *out);
void diff_write_markdown(const struct diff_report *report, struct output *out);
// That of the verdict: "+15.2% (+12.9% to +17.5%)"
void change_format(struct buffer *out, const struct comparison *c);
