// reader.h: finds the records of an FXT file, and has the decoder turn them into events.
#pragma once

#include "model/stream.h"

struct reader *fxt_reader_open(const struct read_request *request, struct error *err);
