// pprof.h: the profiles of Google's pprof, which are protobuf, mostly in gzip.
#pragma once

#include "model/stream.h"

extern const struct format PPROF_FORMAT;

// For this folder.
struct reader *pprof_reader_open(const struct read_request *request, struct error *err);
struct sink *pprof_writer_open(struct output *out, struct catalog *catalog);
