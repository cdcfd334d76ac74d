// functions.h: the functions that a frame stands for, which are several if some were inlined.
#pragma once

#include "model/names.h"

static inline uint32_t frame_function_count(const struct frame *frame) {
    return frame->symbols ? MAX(frame->symbol_count, 1) : 1;
}

// `depth` is 0 for the innermost. All is 0 for a frame that has no symbols.
static inline struct symbol frame_symbol(const struct catalog *catalog, const struct frame *frame,
                                         uint32_t depth) {
    return catalog->symbols.at[frame->symbols ? frame->symbols + depth : 0];
}

// Its name, demangled if it was recorded otherwise; or else its module and the address of its
// start, or failing that of the frame.
void function_format(struct buffer *out, const struct catalog *catalog, uint32_t id,
                     uint32_t depth);
