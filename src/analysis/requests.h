// requests.h: picks the slow, the failed or the unfinished among a trace's requests.
//
// A request is a span that no other has caused; or if the selection has names, one that has such a
// name and is below no other request. The selection's times and threads apply to that span alone.
#pragma once

#include "model/selection.h"
#include "store/store.h"

struct request_choice {
    const struct selection *selection;
    uint64_t slowest; // only so many, unless it is 0
    bool has_threshold;
    int64_t slower_than;
    bool only_failed;      // in which any span has failed
    bool takes_unfinished; // besides those that the rest picks, if it picks at all
};

static inline bool choice_needs_duration(const struct request_choice *choice) {
    return choice->slowest || choice->has_threshold;
}

static inline bool choice_is_made(const struct request_choice *choice) {
    return choice_needs_duration(choice) || choice->only_failed || choice->takes_unfinished;
}

// In order of time, or with `slowest`, of duration with the unfinished last. The diagnostics tell
// of unfinished ones that are left out. Fails if there are no requests to pick from.
bool pick_requests(id_list *spans, struct store *store, const struct request_choice *choice,
                   struct error *err);
