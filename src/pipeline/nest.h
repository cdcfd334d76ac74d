// nest.h: pairs begins with ends, once for all formats and sinks.
//
// What comes out is in nested form:
// - The events of each track are in order of time, and its begins and ends pair like brackets. An
//   end has its begin's class. A span that never ended gets an end with EVENT_UNFINISHED, at
//   the latest with the span around it.
// - A complete event has become a begin and an end, or if it has no length an instant, with
//   EVENT_WAS_COMPLETE. One that overlaps others without nesting is on an overflow track.
//   One that outlasts the span around it only by its track's `rounding` ends with that span.
// - Async spans are on tracks of their own (async_tracks.h), and no event has EVENT_KEYED. One that
//   outlasts the span around it, which only an end by name allows, is on an overflow track.
// - A flow event is on the track of the innermost span around it, which may be an overflow one.
// - An event that came too late for the order stage has the time of the one before it. A
//   complete one keeps its times, on an overflow track.
// - An end that had nothing to close is an EVENT_STRAY_END.
// - While following, the older spans are left unfinished when very many are open.
// - No event is on a thread that has a `same_as`.
#pragma once

#include "model/stream.h"

// What becomes of an event that comes after a later one of its track, as many do while following:
// a complete event is written when it ends, after those inside it.
enum lateness {
    LATE_MOVES,
    // It keeps its time and its track, which is then not in order. A complete event that is late or
    // does not nest has its end right after its begin. analysis/span_forest.h finds what it holds.
    LATE_STAYS,
};

// Takes the events of the order stage (order.h). Owns `from`.
struct reader *nest_open(struct reader *from, struct catalog *catalog, enum lateness lateness);
