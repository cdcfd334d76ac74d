#include "model/profile_losses.h"

const struct diagnostic SAMPLES_LOST = {"perf_lost_samples", SEVERITY_DATA_LOSS,
                                        "samples that the kernel says it lost",
                                        .takes_events = true};
const struct diagnostic THROTTLES = {"perf_throttles", SEVERITY_DATA_LOSS,
                                     "samples, each time that the kernel paused to limit its cost"};
const struct diagnostic SAMPLING_CUT_OFF = {
    "sampling_cut_off", SEVERITY_DATA_LOSS,
    "later samples of runs in which weft was killed, or could not write"};
const struct diagnostic STACKS_CUT_SHORT = {
    "stacks_cut_short", SEVERITY_DATA_LOSS,
    "outer frames of stacks, for want of a binary or of enough stack"};
const struct diagnostic STACKS_NOT_UNWOUND = {
    "stacks_not_unwound", SEVERITY_DATA_LOSS,
    "copies of the stack from a processor that weft cannot unwind"};
const struct diagnostic STACKS_OUT_OF_REACH = {
    "stacks_out_of_reach", SEVERITY_INFO,
    "samples in the kernel while the program had no stack to show, as in exec or exit"};
const struct diagnostic HEAP_PROFILER_SAMPLES = {
    "heap_profiler_samples", SEVERITY_INFO,
    "samples of the heap profiler's own work, which are left out"};
const struct diagnostic ALLOCATIONS_DROPPED = {"allocations_dropped", SEVERITY_DATA_LOSS,
                                               "allocations that there was no room to record"};
const struct diagnostic HEAP_STACKS_CUT_SHORT = {
    "heap_stacks_cut_short", SEVERITY_DATA_LOSS,
    "outer frames of allocations' stacks that were too deep"};
const struct diagnostic ALLOCATORS_UNSEEN = {
    "allocators_unseen", SEVERITY_DATA_LOSS,
    "allocations of programs whose own allocator cannot be seen"};

const struct diagnostic *const PROFILE_LOSSES[] = {&SAMPLES_LOST,
                                                   &THROTTLES,
                                                   &SAMPLING_CUT_OFF,
                                                   &STACKS_CUT_SHORT,
                                                   &STACKS_NOT_UNWOUND,
                                                   &STACKS_OUT_OF_REACH,
                                                   &HEAP_PROFILER_SAMPLES,
                                                   &ALLOCATIONS_DROPPED,
                                                   &HEAP_STACKS_CUT_SHORT,
                                                   &ALLOCATORS_UNSEEN,
                                                   NULL};
