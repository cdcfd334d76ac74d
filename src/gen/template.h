// template.h: fills in the parts of generated files that are mostly fixed text.
#pragma once

#include "base/buffer.h"
#include "gen/tracer.h"

struct gen_word {
    const char *key, *value;
};

// Adds `text` with each @key@ replaced. The keys are "p" (the prefix), "P" (that in capitals),
// "file" (the file prefix) and those of `words`, which is NULL or ends with a NULL key. A line that
// starts with @?key@ is left out if the key's value is NULL, and one with @!key@ unless it is.
void gen_fill(struct buffer *out, const struct gen_tracer *tracer, const char *text,
              const struct gen_word *words);

// The value of a key that is only tested.
#define GEN_IF(condition) ((condition) ? "" : NULL)
#define GEN_WORDS(...) ((const struct gen_word[]){__VA_ARGS__, {0}})
