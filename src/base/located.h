// located.h: errors in a text that a person wrote, with its line and column and the line itself.
#pragma once

#include <stdarg.h>

#include "base/error.h"

struct named_text {
    const char *name;
    struct text text;
};

// Always return false.
COLD PRINTF_LIKE(4, 5) bool fail_at(struct error *err, const struct named_text *source,
                                    size_t offset, const char *format, ...);
COLD PRINTF_LIKE(4, 0) bool vfail_at(struct error *err, const struct named_text *source,
                                     size_t offset, const char *format, va_list args);
// After a failure, adds a line about another place that led to it, if there is room.
COLD PRINTF_LIKE(4, 5) void note_at(struct error *err, const struct named_text *source,
                                    size_t offset, const char *format, ...);
