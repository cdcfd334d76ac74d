// vec.h: a growing array of any type. A zeroed one is empty, and growing moves the elements.
// The macros evaluate their first argument more than once.
#pragma once

#include "base/base.h"

#define VEC(...)                                                                                   \
    struct {                                                                                       \
        __VA_ARGS__ *at;                                                                           \
        size_t count, capacity;                                                                    \
    }

__attribute__((returns_nonnull)) void *vec_grow(void *at, size_t *capacity, size_t wanted,
                                                size_t element_size);

// The static analyzer cannot see that a vector with room has memory.
#ifdef __clang_analyzer__
#define vec_has_memory(vec) ((vec)->at != NULL)
#else
#define vec_has_memory(vec) true
#endif

#define vec_reserve(vec, wanted)                                                                   \
    (likely((wanted) <= (vec)->capacity) && vec_has_memory(vec)                                    \
         ? (void)0                                                                                 \
         : (void)((vec)->at = vec_grow((vec)->at, &(vec)->capacity, wanted, sizeof *(vec)->at)))

// Adds an element with no value yet, and gives its address.
#define vec_add(vec) (vec_reserve(vec, (vec)->count + 1), &(vec)->at[(vec)->count++])

// The element at `index`, after adding zeroed ones if need be: for state kept by dense id.
#define vec_slot(vec, index)                                                                       \
    (likely((index) < (vec)->count) && vec_has_memory(vec)                                         \
         ? (void)0                                                                                 \
         : (vec_reserve(vec, (size_t)(index) + 1),                                                 \
            memset((vec)->at + (vec)->count, 0,                                                    \
                   ((size_t)(index) + 1 - (vec)->count) * sizeof *(vec)->at),                      \
            (void)((vec)->count = (size_t)(index) + 1)),                                           \
     &(vec)->at[index])

#define vec_last(vec) (&(vec)->at[(vec)->count - 1])

#define vec_each(item, vec)                                                                        \
    for (__auto_type item = (vec)->at; item && item < (vec)->at + (vec)->count; item++)

#define vec_sort(vec, compare, context)                                                            \
    ((vec)->count > 1 ? qsort_r((vec)->at, (vec)->count, sizeof *(vec)->at, compare, context)      \
                      : (void)0)

#define vec_deinit(vec) (free((vec)->at), (void)memset(vec, 0, sizeof *(vec)))
