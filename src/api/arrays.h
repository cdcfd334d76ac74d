// arrays.h: columns in Arrow's layout, and the structs that hand them out.
//
// What is handed out owns all that it refers to, and may be released on any thread.
#pragma once

#include <stdatomic.h>
#include <weft/arrow.h>

#include "base/buffer.h"

// The types before AS_UNION are also the kinds of values, and the members of that union.
enum arrow_type { AS_NULL, AS_INTEGER, AS_REAL, AS_TEXT, AS_BYTES, AS_UNION };

// One column of one batch. It does not change once it is made, so batches may share it.
struct array {
    atomic_uint users;
    enum arrow_type type;
    size_t rows, nulls;
    struct buffer validity;       // a bit for each row, if there are nulls; of a union, each kind
    struct buffer words;          // of numbers
    struct buffer offsets, bytes; // of texts and bytes
};

// It has one user.
struct array *array_new(enum arrow_type type, size_t rows);
struct array *array_share(struct array *array);
// Takes NULL too.
void array_release(struct array *array);
// Each byte is 0 for a NULL, or else 1.
void array_set_validity(struct array *array, const bool *is_set);

static inline int64_t *add_words(struct buffer *buffer, size_t count) {
    return (int64_t *)buffer_extend(buffer, count * sizeof(int64_t));
}

// These two make a struct whose children are then filled in by the next two.
void export_fields(struct ArrowSchema *out, size_t columns);
void export_batch(struct ArrowArray *out, size_t columns, size_t rows);
void export_field(struct ArrowSchema *out, const char *name, enum arrow_type type);
void export_array(struct ArrowArray *out, struct array *array);
