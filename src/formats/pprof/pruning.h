// pruning.h: a profile's `drop_frames` and `keep_frames`. They name the functions that its writer
// takes for noise, such as an allocator's. Those are left out of stacks, with all that they call.
#pragma once

#include "base/base.h"

// Zeroed, it drops nothing.
struct pruning {
    struct pcre2_real_code_8 *drop, *keep;
    struct pcre2_real_match_context_8 *limits;
    struct pcre2_real_match_data_8 *match;
};

// Takes two regular expressions, which may be empty. False if one is malformed.
bool pruning_init(struct pruning *pruning, struct text drop, struct text keep);
bool pruning_drops(const struct pruning *pruning, struct text function);
void pruning_deinit(struct pruning *pruning);
