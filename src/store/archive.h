// archive.h: moves values to or from bytes, so that one function both saves and restores a struct.
//
// The bytes are as memory has them, so they suit only the build that wrote them.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

// It saves into `out` if there is one, and otherwise restores from `in`: zeros, once that has
// ended.
struct archive {
    struct buffer *out;
    struct cursor in;
};

static inline void archive_bytes(struct archive *a, void *bytes, size_t size) {
    if (a->out)
        return buffer_add(a->out, bytes, size);
    struct text taken = cursor_take(&a->in, size);
    if (taken.size)
        memcpy(bytes, taken.at, size);
    else if (size)
        memset(bytes, 0, size);
}

#define archive_value(a, value) archive_bytes(a, value, sizeof *(value))

// Gives the number of the items that follow, each of at least `item_size` bytes.
static inline size_t archive_count(struct archive *a, size_t count, size_t item_size) {
    archive_value(a, &count);
    if (a->out || count <= cursor_left(&a->in) / item_size)
        return count;
    cursor_take(&a->in, cursor_left(&a->in) + 1);
    return 0;
}

// Restores into an empty vector. The elements' pointers are left for the caller to mend.
#define archive_vec(a, vec)                                                                        \
    ({                                                                                             \
        size_t count_ = archive_count(a, (vec)->count, sizeof *(vec)->at);                         \
        if (count_)                                                                                \
            (void)vec_slot(vec, count_ - 1);                                                       \
        archive_bytes(a, (vec)->at, count_ * sizeof *(vec)->at);                                   \
    })

// Gives the text; a restored one lies in the archive's bytes.
static inline struct text archive_text(struct archive *a, struct text text) {
    size_t size = archive_count(a, text.size, 1);
    if (!a->out)
        return size ? cursor_take(&a->in, size) : text_of("");
    buffer_add_text(a->out, text);
    return text;
}

// A restored string is the caller's to free.
static inline void archive_string(struct archive *a, char **string) {
    struct text text = archive_text(a, text_of(a->out ? *string : ""));
    if (!a->out)
        *string = format_string("%.*s", (int)text.size, text.at);
}

// Whether all that was restored was there, and no more.
static inline bool archive_is_whole(const struct archive *a) {
    return !a->in.overrun && cursor_left(&a->in) == 0;
}
