// args.h: a program's argument as FXT. It is inline, for the sake of the hot path.
#pragma once

#include <weft/trace.h>

#include "libweft/chunk.h"

enum { ARG_WORDS = 2 }; // the head and a number

// At most.
static inline size_t arg_words(size_t key_size, size_t value_size) {
    return ARG_WORDS + fxt_words_for(key_size) + fxt_words_for(value_size);
}

// Of 1 to 8 bytes, padded with zeros. It reads nothing beyond them.
static inline uint64_t load_short(const char *bytes, size_t size) {
    if (size < sizeof(uint32_t)) {
        const uint8_t *b = (const uint8_t *)bytes;
        return b[0] | (uint64_t)b[size / 2] << size / 2 * 8 |
               (uint64_t)b[size - 1] << (size - 1) * 8;
    }
    uint32_t first, last;
    __builtin_memcpy(&first, bytes, sizeof first);
    __builtin_memcpy(&last, bytes + size - sizeof last, sizeof last);
    return first | (uint64_t)last << (size - sizeof last) * 8;
}

// Stores bytes padded to whole words, and gives their end. A call would cost more than a few words.
static inline uint64_t *put_words(uint64_t *at, const char *bytes, size_t size) {
    for (; size > FXT_WORD; size -= FXT_WORD, bytes += FXT_WORD)
        __builtin_memcpy(at++, bytes, FXT_WORD);
    if (size > 0)
        *at++ = load_short(bytes, size);
    return at;
}

// Stores the argument with its key and its string or bytes cut to these sizes, and gives its end.
static inline uint64_t *put_arg(uint64_t *at, const struct weft_arg *arg, size_t key_size,
                                size_t value_size) {
    static const uint8_t TYPES[] = {
        [WEFT_ARG_NULL] = FXT_ARG_NULL,       [WEFT_ARG_INT] = FXT_ARG_INT64,
        [WEFT_ARG_UINT] = FXT_ARG_UINT64,     [WEFT_ARG_REAL] = FXT_ARG_DOUBLE,
        [WEFT_ARG_BOOL] = FXT_ARG_BOOL,       [WEFT_ARG_STRING] = FXT_ARG_STRING,
        [WEFT_ARG_POINTER] = FXT_ARG_POINTER, [WEFT_ARG_BYTES] = FXT_ARG_BLOB,
    };
    uint64_t *start = at, head = TYPES[arg->type] | bits_put(FXT_ARG_NAME, inline_ref(key_size));
    at = put_words(at + 1, arg->key, key_size);
    if (arg->type >= WEFT_ARG_INT && arg->type <= WEFT_ARG_REAL) {
        *at++ = arg->value.unsigned_integer;
    } else if (arg->type == WEFT_ARG_STRING || arg->type == WEFT_ARG_BYTES) {
        at = put_words(at, arg->value.pointer, value_size);
        head |= arg->type == WEFT_ARG_BYTES ? bits_put(FXT_ARG_VALUE, value_size)
                                            : bits_put(FXT_ARG_STRING_REF, inline_ref(value_size));
    } else if (arg->type == WEFT_ARG_POINTER) {
        *at++ = (uintptr_t)arg->value.pointer;
    } else if (arg->type == WEFT_ARG_BOOL) {
        head |= bits_put(FXT_ARG_BOOL_VALUE, arg->value.boolean);
    }
    *start = head | bits_put(FXT_WORDS, (uint64_t)(at - start));
    return at;
}
