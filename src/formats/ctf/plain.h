// plain.h: the commonest events, decoded in a tight loop.
//
// A plain event starts at a byte, and has only little-endian integers of whole bytes and UTF-8,
// with no padding and nothing that another field depends on. Its details are what decoder.h would
// give. Whatever is out of the ordinary, such as the end of the bytes, is left to that.
#pragma once

#include "base/cursor.h"
#include "formats/ctf/program.h"
#include "model/event.h"

enum { PLAIN_BLOCK = 16 }; // text is copied this much at a time

// Gives the event its steps, if it is plain. Its fields have been defined.
void ctf_compile_plain(struct ctf_program *program, struct event_program *event);

// Adds the text before the first null, which is no further than `most` bytes on, and gives its
// size. Otherwise it adds and gives `most`. It touches up to a block more than that.
static ALWAYS_INLINE size_t plain_text(char **to, uint32_t field, const char *at, size_t most) {
    struct detail *detail = (struct detail *)*to;
    char *text = (char *)detail->data;
    size_t size = 0;
    for (;; size += PLAIN_BLOCK) {
        uint64_t first = load_le64(at + size), second = load_le64(at + size + sizeof first);
        uint64_t first_null = (first - EACH_BYTE(1)) & ~first & EACH_BYTE(0x80),
                 second_null = (second - EACH_BYTE(1)) & ~second & EACH_BYTE(0x80);
        memcpy(text + size, at + size, PLAIN_BLOCK);
        if (likely(first_null | second_null)) {
            uint64_t in_second = -(uint64_t)(first_null == 0); // with no branch to mispredict
            size +=
                (__builtin_ctzll(first_null | (second_null & in_second)) + (64 & in_second)) / 8;
            break;
        }
        if (size >= most)
            break;
    }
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
