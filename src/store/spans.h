// spans.h: finds the span that caused each span and each log, on whatever thread or process.
//
// An id may be used again, and by several processes. The span is the last with that id to have
// begun in the same process, of those still open if any are; or else the nearest in time in
// another. A tie is counted, not guessed.
#pragma once

#include "model/ids.h"
#include "store/blocks.h"
#include "store/store.h"

// Does its work only once, and only for those who ask, since most queries need none of it.
bool store_link_spans(struct store *store, struct error *err);

// Whether a span has it as its id, its parent's or its root's.
bool store_has_id(const struct store *store, struct trace_id id);
// The first reading for which that holds, or else the first. NULL if there is none.
const struct trace_id *store_pick_id(const struct store *store, const struct id_readings *readings);

static inline uint32_t span_parent(const struct store *store, uint32_t span) {
    return ((const uint32_t *)store->span_parents.at)[span];
}

static inline uint32_t log_span(const struct store *store, uint32_t log) {
    return ((const uint32_t *)store->log_spans.at)[log];
}

// The span above this one in the execution tree: by ids if it has them, and else by nesting.
static inline uint32_t span_cause(const struct store *store, uint32_t span) {
    return span_get(store, SPAN_HAS, span) & SPAN_HAS_IDS
               ? span_parent(store, span)
               : (uint32_t)span_get(store, SPAN_PARENT, span);
}

// The same for the rows of a block, with the first at index 0.
void span_causes(const struct store *store, struct block_rows rows, uint32_t *causes);
