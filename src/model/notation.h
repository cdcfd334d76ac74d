// notation.h: values whose field says what they mean, as text. In tables they stay numbers.
#pragma once

#include "base/buffer.h"
#include "model/catalog.h"
#include "model/event.h"

static inline bool notation_is_textual(enum notation notation) {
    return notation >= NOTATION_HEX_TEXT;
}

// For those notations: `0xBEEF`, `ENOENT(2)`, `2000-02-29T00:00:00`, `0.1`, `-nan`, `01 ab`.
void notation_format(struct buffer *out, enum notation notation, const struct detail *value);
