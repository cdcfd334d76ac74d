// scope.h: the part of a whole store that a question is about.
//
// The pipeline's filter cannot serve here. A state depends on events before the range and on other
// threads, and so may the span that caused some work.
#pragma once

#include "store/threads.h"

// Use each from one thread at a time.
struct scope {
    struct store *store;
    struct time_range range;

    // The rest is private.
    const struct selection *selection;
    struct scratch marks; // by span, once it has been narrowed
    struct thread_index threads;
};

// Takes the selection's times and threads, and not its names.
void scope_init(struct scope *scope, struct store *store, const struct selection *selection);
// Leaves only what is in a span with one of those names, if there are any, that has failed, if that
// is asked for; or in one that such a span holds or has caused. Fails if there is none.
bool scope_narrow(struct scope *scope, const pattern_list *names, bool only_failed,
                  struct error *err);
void scope_deinit(struct scope *scope);

bool scope_has_thread(const struct scope *scope, uint32_t thread);
// One that crosses a bound counts.
bool scope_has_span(const struct scope *scope, uint32_t span);
bool scope_has_sample(const struct scope *scope, enum table_number table, uint32_t sample);
// How much of a row of thread states is known, and in scope.
int64_t scope_time_of_state(struct scope *scope, uint32_t row);

static inline bool scope_has_time(const struct scope *scope, int64_t ts) {
    return ts >= scope->range.start && ts <= scope->range.end;
}

// How much of that time is in the range.
static inline int64_t scope_overlap(const struct scope *scope, int64_t start, int64_t end) {
    return MAX(subtract_clamped(MIN(end, scope->range.end), MAX(start, scope->range.start)), 0);
}
