// text_place.h: lines and columns in UTF-8, for messages.
#pragma once

#include "base/base.h"

struct text_place {
    uint64_t line, column; // from 1, and in characters
};

#define FIRST_PLACE ((struct text_place){1, 1})

struct text_place place_after(struct text_place place, struct text text);
// The same, for text that would end at `extent` if it started at the first place.
struct text_place place_moved(struct text_place start, struct text_place extent);
