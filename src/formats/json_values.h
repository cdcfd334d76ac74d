// json_values.h: arguments as JSON, nested as they are in the trace.
#pragma once

#include "base/buffer.h"
#include "model/catalog.h"
#include "model/event.h"

// For the types that are one word.
void json_add_word(struct buffer *out, enum value_type type, uint64_t word);
// The members of an object, without its braces, for the arguments among `size` bytes of details.
void json_add_members(struct buffer *out, const struct catalog *catalog,
                      const struct detail *details, size_t size);
// The same for people: values are in their notations, and a header is left out.
void json_show_members(struct buffer *out, const struct catalog *catalog,
                       const struct detail *details, size_t size);
