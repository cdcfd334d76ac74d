// plain.h: the commonest events, decoded in a tight loop.
//
// A plain event starts at a byte, and has only little-endian integers of whole bytes and UTF-8,
// with no padding and nothing that another field depends on. Its details are what decoder.h would
// give. Whatever is out of the ordinary, such as the end of the bytes, is left to that.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/cursor.h"
#include "formats/ctf/program.h"
#include "model/event.h"

enum { PLAIN_BLOCK = 16 }; // text is copied this much at a time

// Gives the event its steps, if it is plain. Its fields have been defined.
void ctf_compile_plain(struct ctf_program *program, struct event_program *event);

// PLAIN_BLOCK if it has no null. Most strings are short, so this has no loop to mispredict.
static ALWAYS_INLINE unsigned first_null_in_block(const char *at) {
#ifdef __SSE2__
    __m128i nulls = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)at), _mm_setzero_si128());
    return __builtin_ctz(_mm_movemask_epi8(nulls) | 1 << PLAIN_BLOCK);
#else
    uint64_t first = load_le64(at), second = load_le64(at + sizeof first);
    first = (first - EACH_BYTE(1)) & ~first & EACH_BYTE(0x80);
    second = (second - EACH_BYTE(1)) & ~second & EACH_BYTE(0x80);
    return (first ? __builtin_ctzll(first) : second ? 64 + __builtin_ctzll(second) : 128) / 8;
#endif
}

// Adds the text before the first null, which is no further than `most` bytes on, and gives its
// size. Otherwise it adds and gives `most`. It touches up to a block more than that.
static ALWAYS_INLINE size_t plain_text(char **to, uint32_t field, const char *at, size_t most) {
    struct detail *detail = (struct detail *)*to;
    char *text = (char *)detail->data;
    size_t size = 0;
    unsigned length;
    do {
        length = first_null_in_block(at + size);
        memcpy(text + size, at + size, PLAIN_BLOCK);
        size += length;
    } while (unlikely(length == PLAIN_BLOCK) && size < most);
    size = MIN(size, most);
    store_le64(text + size, 0);
    *detail = (struct detail){field, size};
    *to += detail_footprint(size);
    return size;
}

// What a step may read or write, apart from a string's text.
static inline size_t plain_reach(const struct plain_step *step) {
    return step->size + 3 * (size_t)PLAIN_BLOCK;
}

// Moves both places on. The event's `plain_reach` lies ahead of each, and `spare` bytes more. False
// if its strings need more than those.
static ALWAYS_INLINE bool plain_body(const struct plain_step *step, const char **at, char **to,
                                     size_t spare) {
    for (struct detail *tree = NULL;; step++) {
        struct detail *detail = (struct detail *)*to;
        if (step->code == PLAIN_INTEGER) {
            *detail = (struct detail){step->field, sizeof(uint64_t)};
            detail->data->natural = ((load_le64(*at) & step->mask) ^ step->sign) - step->sign;
            *to += detail_footprint(sizeof(uint64_t));
            *at += step->size;
        } else if (step->code == PLAIN_END) {
            return true;
        } else if (step->code == PLAIN_STRING) {
            size_t size = plain_text(to, step->field, *at, spare);
            if (unlikely(size == spare))
                return false;
            spare -= size;
            *at += size + 1;
        } else if (step->code == PLAIN_TEXT) {
            plain_text(to, step->field, *at, step->size);
            *at += step->size;
        } else if (tree) {
            tree->size = *to - (char *)tree->data;
        } else {
            tree = detail;
            tree->field = step->field;
            *to += sizeof *tree;
        }
    }
}
