// thinning.h: what a single file keeps of a trace that is too large for it.
//
// First to go are the rows of `ftrace_event`, which the timeline does not show, and the values of
// counters but for those of a zoom that fits. Only then are the other lanes thinned so too, which
// makes the file a summary. It still has the first spans that failed or never ended.
#pragma once

#include "view/pyramid.h"

enum { EVENTS_IN_FILE = 250000 };

// Zeroed, it keeps all.
struct thinning {
    unsigned counter_zoom, other_zoom; // the finest that are kept
    struct scratch kept[TABLES];       // a bit for each row, or none
};

bool thinning_choose(struct thinning *thinning, const struct timeline_index *index,
                     struct error *err);
void thinning_deinit(struct thinning *thinning);
uint64_t count_events(const struct store *store);

static inline unsigned finest_zoom(const struct thinning *thinning, const struct lane *lane) {
    return lane->kind == ITEM_COUNTER ? thinning->counter_zoom : thinning->other_zoom;
}

static inline bool is_kept(const struct thinning *thinning, enum table_number table, uint32_t row) {
    const uint8_t *bits = thinning->kept[table].at;
    return !bits || bits[row / 8] >> row % 8 & 1;
}
