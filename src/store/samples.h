// samples.h: finds the span that each sample was taken in.
//
// That is the innermost span on its thread's own track that had begun and not yet ended
// (threads.h).
#pragma once

#include "store/store.h"

// Does its work only once, and only for those who ask.
bool store_link_samples(struct store *store, struct error *err);

// Takes one of the two tables of samples.
static inline uint32_t sample_span(const struct store *store, enum table_number table,
                                   uint32_t sample) {
    size_t before = table == TABLE_STACK_SAMPLES ? store->tables[TABLE_PERF_SAMPLES].rows : 0;
    return ((const uint32_t *)store->sample_spans.at)[before + sample];
}
