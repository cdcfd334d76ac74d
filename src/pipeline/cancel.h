// cancel.h: a stage that fails once the user has asked to stop.
#pragma once

#include "model/stream.h"

#define CANCELLED "cancelled"

// Another thread or a signal handler sets `*cancel`. It may be NULL.
static inline bool is_cancelled(const volatile int *cancel) {
    return cancel && __atomic_load_n(cancel, __ATOMIC_RELAXED);
}

struct reader *cancel_open(struct reader *events, const volatile int *cancel);
