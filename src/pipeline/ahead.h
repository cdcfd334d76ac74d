// ahead.h: runs a format's reader on a second thread, while the rest of the pipeline works.
//
// The catalog has no lock. A reader that needs it says so (claim_catalog, in stream.h), and is then
// held until the pipeline has caught up and is waiting. So all happens in the order that it would
// on one thread. While claims are frequent, or the file is small, there is only that one.
#pragma once

#include "model/stream.h"

// Opens the format's reader. `*position` follows that of the input.
struct reader *ahead_open(const struct format *format, struct read_request request,
                          uint64_t *position, struct error *err);
