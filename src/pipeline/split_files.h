// split_files.h: a trace whose records go on in files beside it, as `data` does in `data.0` and
// `data.1` after `perf record --threads`.
#pragma once

#include "model/stream.h"

// Adds the paths of those further files, in order, if `path` is the head of such a trace. The
// caller frees them.
void list_further_files(struct unpacked_archive *archive, const char *path, path_list *further);
// Whether it is one of those further files.
bool is_further_file(struct unpacked_archive *archive, const char *path);
