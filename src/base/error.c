#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool fail(struct error *err, const char *format, ...) {
    if (err->failed)
        return false;
    err->failed = true;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    return false;
}

bool fail_as(struct error *err, const struct error *other) {
    if (!err->failed && other->failed)
        *err = *other;
    return false;
}
