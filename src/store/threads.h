// threads.h: what a thread was doing at a time: its innermost span, and its states.
//
// Spans may come from one file, and samples or states from another. So where a thread has none of
// its own, another with the same pid and tid will do.
#pragma once

#include "store/store.h"

// Use each from one thread at a time.
struct thread_index {
    const struct store *store;
    struct index spans, states;
    VEC(struct indexed_thread) threads;
};

// What is open on a thread's own track, which may be no span, and the time at which that changes.
struct open_until {
    uint32_t span;
    int64_t until;
};

bool thread_index_init(struct thread_index *index, const struct store *store, struct error *err);
void thread_index_deinit(struct thread_index *index);

// It is quickest if each thread's times only go forward.
struct open_until thread_span_at(struct thread_index *index, uint32_t thread, int64_t ts);
// The one with its pid and tid that has spans, and so the name that the program gave; or itself.
uint32_t thread_with_spans(const struct thread_index *index, uint32_t thread);
// Fails if the store has no states, and says what would give some.
bool store_check_states(const struct store *store, struct error *err);
// Rows of the table of states, in order of time.
struct row_list thread_states(const struct thread_index *index, uint32_t thread);
// Of such rows, those that begin before `end`, from the last that begins no later than `start`.
struct row_list states_between(const struct store *store, struct row_list all, int64_t start,
                               int64_t end);

static inline struct row_list thread_states_between(const struct thread_index *index,
                                                    uint32_t thread, int64_t start, int64_t end) {
    return states_between(index->store, thread_states(index, thread), start, end);
}
