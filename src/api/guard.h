// guard.h: what stands between weft's code and the process that calls it.
//
// Work runs in the C locale, since the caller's might read 1.5 as 1. It leaves no thread behind,
// and a lack of memory is its error.
#pragma once

#include <locale.h>

#include "base/crew.h"
#include "base/error.h"

#define OUT_OF_MEMORY "out of memory"

struct guard {
    struct crew *crew;
    locale_t locale;
    bool is_broken; // memory ran out, so what it guards must be neither used nor released
};

// These are for a struct whose first member is a guard. The first zeroes the rest, and gives NULL
// if there is no memory. The second runs `deinit`, unless the guard is broken, and frees it.
void *guarded_new(size_t size);
void guarded_free(void *guarded, void (*deinit)(void *guarded));

// Fails only if the guard is broken, or breaks.
bool guard_run(struct guard *guard, void (*work)(void *context), void *context, struct error *err);
