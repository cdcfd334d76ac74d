// kept_counts.h: the counts of diagnostics that a trace carries over from those it was made of.
//
// Each is an entry of Chrome's metadata, named "weft_" and then as the diagnostic. Entries with one
// name add up, and may be negative. So a file can tell of a loss at once, and take that back later.
#pragma once

#include "base/buffer.h"
#include "model/diagnostics.h"

void kept_count_write(struct buffer *out, const struct diagnostic *diagnostic, int64_t count);
bool kept_counts_include(const struct diagnostic *diagnostic); // under its own name
// Writes how far the counts of `all` are ahead of those in `written`, and brings those up to date.
// A file that embeds Perfetto's packets has a place of its own for what is not about profiles.
void kept_counts_write(struct buffer *out, const struct diagnostics *all,
                       struct diagnostics *written, bool is_embedded);

// Adds to `sums`. False if the ChromeEventBundle is not weft's.
bool kept_count_read(struct text bundle, struct diagnostics *sums, bool *is_malformed);
