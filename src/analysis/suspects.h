// suspects.h: the arguments whose values set the unusual spans apart from all the others.
//
// A value that many of them share is put to Fisher's exact test, and a number that is larger or
// smaller in them to the test of ranks. A suspect must differ by much, and by more than chance
// would make any of those that were tried differ, but once in 10,000 traces.
#pragma once

#include "analysis/cohorts.h"

struct suspect {
    uint32_t arg; // a row with its key, and for a shared value, with that
    bool is_by_size;
    // For the others, and for the unusual: the share that has the value, or else the median.
    double figures[COHORTS];
    double log_chance;
};

typedef VEC(struct suspect) suspect_list;

// The surest come first.
void find_suspects(suspect_list *out, const struct store *store, const struct subject *subject,
                   bool is_by_result);
