// series.h: bounds a crash loop whose path has %p, so that each run has a file of its own.
//
// A run marks its header with a hash of its program, its pattern and its file's name. So a later
// run knows the files of its series from all others, even from a copy or one that was renamed. Of
// those that crashed, it keeps as many as crashes.h does: the first and the latest.
#pragma once

#include <stdint.h>

// Both take absolute paths. The mark is 0 if the file's name has no %p.
uint64_t weft_series_mark(const char *pattern, const char *path);

// It allocates, so it is not for a signal handler.
void weft_series_prune(const char *pattern, const char *path);
