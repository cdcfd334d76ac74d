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

// Its name, or else that of its frame.
static inline void function_format(struct buffer *out, const struct catalog *catalog,
                                   uint32_t frame, uint32_t depth) {
    uint32_t name = frame_symbol(catalog, &catalog->frames.at[frame], depth).name;
    if (name)
        buffer_add_text(out, catalog_text(catalog, name));
    else
        frame_format(out, catalog, frame);
}
