// live_order.h: takes the place of the order stage (order.h) while sources are followed.
//
// A quiet source can promise nothing, so time must tell: an event is held for a moment after it has
// come, for earlier ones of other threads and sources to catch up. One that comes later than that
// is passed on as it is, and counted.
#pragma once

#include "pipeline/order.h"

// The input's watermarks hold only for what has come so far. A batch that has caught up has one as
// well: all events up to it have been given, but for late ones. Owns `from`.
struct reader *live_order_open(struct reader *from, struct catalog *catalog, enum order order);
// The same before the rules, which follow threads from one stream to another, and so need them in
// order. It holds events only once the catalog `has_parallel_streams`, but then for longer.
struct reader *live_streams_order_open(struct reader *from, struct catalog *catalog);
