// cohorts.h: the spans that a question is about, and the two groups of them that it compares.
#pragma once

#include "model/selection.h"
#include "store/store.h"

// The typical spans and the slowest; or the successes and the failures.
enum cohort { USUAL, UNUSUAL, COHORTS };

// All the spans of one name.
struct subject {
    uint32_t name;
    int64_t total;
    uint64_t unfinished; // these are left out
    VEC(struct timed_span {
        int64_t dur;
        uint32_t row;
        bool is_in[COHORTS];
    })
    spans;                   // in the order of their rows
    uint64_t sizes[COHORTS]; // once it is split
};

typedef VEC(struct subject) subject_list;

// Those whose names the selection takes, or with no names, those that no span has caused. A span is
// in a range of time if it overlaps it. The most time comes first. The spans must be linked.
void find_subjects(subject_list *out, const struct store *store, const struct selection *selection);
// One for each span that has the id, or else for each outermost span that has it as its root.
void find_subjects_by_id(subject_list *out, const struct store *store, struct trace_id id);
void subjects_deinit(subject_list *subjects);

// The typical are the middle fifth by duration. Equal durations are not told apart, so a span may
// be in both cohorts.
void split_by_duration(struct subject *subject);
void split_by_result(struct subject *subject, const struct store *store);
