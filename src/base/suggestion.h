// suggestion.h: finds the word that someone meant to type.
#pragma once

#include "base/base.h"

// Set `typed`, offer each word that would have been right, and read `best`.
struct suggestion {
    const char *typed;
    struct text best; // empty if no word is near enough
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, struct text word);
