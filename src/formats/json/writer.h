// writer.h: writes events as a JSON array, one to a line.
#pragma once

#include "model/stream.h"

struct sink *json_writer_open(struct output *out, struct catalog *catalog);
