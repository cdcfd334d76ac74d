#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#define BLOCK_SIZE (32 * KIB)

static char *add_block(struct arena *arena, size_t size) {
    return *vec_add(&arena->blocks) = allocate_zeroed(size);
}

void *arena_allocate(struct arena *arena, size_t size) {
    if (size > BLOCK_SIZE / 4)
        return add_block(arena, size);
    size = (MAX(size, 1) + _Alignof(max_align_t) - 1) & -_Alignof(max_align_t);
    if (size > arena->free_size) {
        arena->free_at = add_block(arena, BLOCK_SIZE);
        arena->free_size = BLOCK_SIZE;
    }
    arena->free_at += size;
    arena->free_size -= size;
    return arena->free_at - size;
}

char *arena_string(struct arena *arena, struct text text) {
    char *copy = arena_allocate(arena, text.size + 1);
    return text.size ? memcpy(copy, text.at, text.size) : copy;
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *string = arena_allocate(arena, size);
    va_start(args, format);
    vsnprintf(string, size, format, args);
    va_end(args);
    return string;
}

void arena_deinit(struct arena *arena) {
    vec_each (block, &arena->blocks)
        free(*block);
    vec_deinit(&arena->blocks);
    *arena = (struct arena){0};
}
