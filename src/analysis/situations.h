// situations.h: the pieces of critical paths in terms that pieces of many spans share: names, and
// not ids or times.
#pragma once

#include "analysis/critical_path.h"

enum situation_role {
    OWN_SITUATION,  // of the span, or of one that it caused; each of the others explains such a one
    AWAITED_THREAD, // what the thread that ended a wait was doing
    ENDED_BY_THREAD, // of which nothing more is known
    ENDED_BY_INTERRUPT,
    RIVAL_ON_CPU, // with no `rival`, the CPU was idle or had a thread that is not in the trace
    SAMPLED_CALL, // a share of running time, by samples
};

// It has no padding, so that its bytes can be a key.
struct situation {
    uint32_t role;
    uint32_t state; // STATE_RUNNABLE stands for preempted too
    // The rest are among the narrator's `names`.
    uint32_t thread, process; // the second only if it is not that of the thread that waits
    uint32_t spans;           // such as `request > put`
    uint32_t call, object;    // that it is blocked in, and on
    uint32_t child;           // that comes next, where an async span has nothing else to say
    uint32_t rival;           // the thread that has the CPU that it waits for
};

typedef VEC(struct timed_situation {
    struct situation situation;
    int64_t amount; // nanoseconds, or for SAMPLED_CALL, samples
}) situation_list;

struct narrator {
    struct path_finder finder;
    struct string_pool names;

    // The rest is private.
    struct index cpu_stays, samples;
    VEC(uint32_t) thread_names, call_names; // by thread, and by stack
    struct map span_names;
    struct buffer text;
};

bool narrator_init(struct narrator *narrator, struct store *store, struct error *err);
// Gives the own situation of one of the finder's pieces for `subject`, and lists those that explain
// it in `out`.
struct situation narrate_piece(struct narrator *narrator, uint32_t subject,
                               const struct path_piece *piece, situation_list *out);
void narrator_deinit(struct narrator *narrator);
