// profile_losses.h: what a profile lacks. Whatever holds the profile keeps these counts with it, so
// that a trace which was joined or converted does not pass for whole.
#pragma once

#include "model/diagnostics.h"

extern const struct diagnostic SAMPLES_LOST, THROTTLES, SAMPLING_CUT_OFF, STACKS_CUT_SHORT,
    STACKS_NOT_UNWOUND, STACKS_OUT_OF_REACH, HEAP_PROFILER_SAMPLES, ALLOCATIONS_DROPPED,
    HEAP_STACKS_CUT_SHORT, ALLOCATORS_UNSEEN;

// All of those, up to a NULL. Their names are stored, and so must stay.
extern const struct diagnostic *const PROFILE_LOSSES[];
