// folded.h: folded stacks, a line of `outermost;...;leaf weight` for each. weft writes the thread
// as the outermost, and reads it as one more frame, since nothing tells it from a function.
#pragma once

#include "model/stream.h"

extern const struct format FOLDED_FORMAT;

// Whether all its lines end in weights, though they may show too little of calls for the probe.
bool could_be_folded(struct text head);

// For this folder.
enum { FOLDED_SEPARATOR = ';' };
bool folded_probe(struct text head);
struct reader *folded_reader_open(const struct read_request *request, struct error *err);
struct sink *folded_writer_open(struct output *out, struct catalog *catalog);
