// series.h: bounds a crash loop in which each run has a file of its own, with its process id.
//
// A run marks its header with a hash of its program, its pattern and its file's name. So a later
// run knows the files of its series from all others, even from a copy or one that was renamed. Of
// those that crashed, it keeps as many as crashes.h does: the first and the latest.
//
// Workers that die together are no loop, and any of them may have the cause. So the mark also has a
// width: how many runs were living as this one started. The widest multiplies what is kept.
#pragma once

#include <stdint.h>

// Both take absolute paths. The mark is 0 if the file's name lacks the process id.
uint64_t weft_series_mark(const char *pattern, const char *path);

// Removes the surplus crashes, and gives the mark with its width. The file must have its mark
// already, so that of two runs one sees the other. It allocates, so it is not for a signal handler.
uint64_t weft_series_join(const char *pattern, const char *path);
