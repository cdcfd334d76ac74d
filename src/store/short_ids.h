// short_ids.h: a span's id by its last hex digits, as in ..0ba902b7. Ids that a program counts up
// differ only there. The dots keep it from being read as a decimal number.
#pragma once

#include "base/buffer.h"
#include "store/store.h"

#define SHORT_ID_MARK ".."
enum { LEAST_ID_DIGITS = 8 };

// How many digits tell the ids of those spans from all other ids of spans in the store.
unsigned short_id_digits(const struct store *store, const id_list *spans);
// An id that would be no shorter is shown whole.
void short_id_show(struct buffer *out, struct trace_id id, unsigned digits);
// Finds the id that ends in these hex digits. Fails unless there is just one.
bool short_id_complete(const struct store *store, struct text digits, struct trace_id *id,
                       struct error *err);
