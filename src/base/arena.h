// arena.h: many small things that are all freed at once. A zeroed arena is empty.
#pragma once

#include "base/vec.h"

struct arena {
    VEC(void *) blocks;
    char *free_at;
    size_t free_size;
};

// Zeroed, and aligned for any type.
__attribute__((returns_nonnull, malloc)) void *arena_allocate(struct arena *arena, size_t size);
// A copy with a terminator.
char *arena_string(struct arena *arena, struct text text);
PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
void arena_deinit(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (count)))
