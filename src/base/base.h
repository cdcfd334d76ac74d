// base.h: compiler attributes, small macros, borrowed text and allocation.
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COLD __attribute__((cold))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
// Calls `release` on a variable when its scope ends. A zeroed struct is always safe to release.
#define SCOPED(release) __attribute__((cleanup(release), unused))

// Compiles a function for wide vectors too; the loader picks the one that the CPU can run.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORIZED
#endif

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define NS_PER_SECOND INT64_C(1000000000)

// Borrowed bytes, with no terminator and in no particular encoding.
struct text {
    const char *at;
    size_t size;
};

static inline struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}

// The text has at least `size` bytes.
static inline struct text text_skip(struct text text, size_t size) {
    return size ? (struct text){text.at + size, text.size - size} : text;
}

static inline bool text_equal(struct text a, struct text b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.at, b.at, a.size) == 0);
}

// By unsigned bytes.
static inline int text_compare(struct text a, struct text b) {
    size_t shared = MIN(a.size, b.size);
    return (shared ? memcmp(a.at, b.at, shared) : 0) ?: COMPARE(a.size, b.size);
}

static inline bool text_is(struct text text, const char *string) {
    return text_equal(text, text_of(string));
}

static inline bool text_starts_with(struct text text, const char *start) {
    size_t size = strlen(start);
    return text.size >= size && memcmp(text.at, start, size) == 0;
}

static inline bool text_ends_with(struct text text, const char *end) {
    size_t size = strlen(end);
    return text.size >= size && memcmp(text.at + text.size - size, end, size) == 0;
}

// As in C.
bool is_identifier(struct text text);
// Makes sixteen bytes of 8-4-4-4-12 hexadecimal digits.
bool parse_uuid(const char *text, uint8_t *uuid);

// Times in a damaged file can be anything, so sums of them stop at the ends of the range.
static inline int64_t add_clamped(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? INT64_MIN : INT64_MAX) : sum;
}

static inline int64_t multiply_clamped(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? ((a < 0) != (b < 0) ? INT64_MIN : INT64_MAX)
                                                  : product;
}

static inline int64_t subtract_clamped(int64_t a, int64_t b) {
    int64_t difference;
    return __builtin_sub_overflow(a, b, &difference) ? (b > 0 ? INT64_MIN : INT64_MAX) : difference;
}

static inline int64_t round_clamped(double value) {
    return value >= 0x1p63 ? INT64_MAX : value > -0x1p63 ? __builtin_llround(value) : INT64_MIN;
}

// What grows with the trace goes to disk (spool.h), and sizes from a file are checked before they
// get here. So a lack of memory is not an error to pass up: these end the process with a message.
_Noreturn void out_of_memory(void);
__attribute__((returns_nonnull, malloc)) void *allocate_zeroed(size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *old, size_t count, size_t size);
__attribute__((returns_nonnull, malloc)) PRINTF_LIKE(1, 2) char *format_string(const char *, ...);

#define NEW(type) ((type *)allocate_zeroed(sizeof(type)))

static inline void free_string(char **string) {
    free(*string);
}
