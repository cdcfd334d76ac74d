// reader.h: reads all the streams of a request's bundle, merged by time.
#pragma once

#include "model/stream.h"

struct reader *ctf_reader_open(const struct read_request *request, struct error *err);
