// writer.h: writes events as FXT, in the stream layout of docs/recording-format.md.
#pragma once

#include "model/stream.h"

struct sink *fxt_writer_open(struct output *out, struct catalog *catalog);
