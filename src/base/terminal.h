// terminal.h: text that must fit on a screen.
#pragma once

#include "base/escape.h"

// As many whole characters as fit into that many columns.
static inline struct text terminal_prefix(struct text text, size_t width) {
    size_t size = 0;
    for (uint32_t code; size < text.size;) {
        struct text next = text_skip(text, size);
        next.size = MAX(utf8_decode(next, &code), 1);
        if (terminal_width(next) > width)
            break;
        width -= terminal_width(next);
        size += next.size;
    }
    return (struct text){text.at, size};
}
