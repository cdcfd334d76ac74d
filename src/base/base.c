#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>

_Noreturn void out_of_memory(void) {
    fputs("weft: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void *allocate_zeroed(size_t size) {
    void *memory = calloc(1, MAX(size, 1));
    if (!memory)
        out_of_memory();
    return memory;
}

void *reallocate(void *old, size_t count, size_t size) {
    void *memory = reallocarray(old, MAX(count, 1), size);
    if (!memory)
        out_of_memory();
    return memory;
}

char *format_string(const char *format, ...) {
    char *string;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&string, format, args);
    va_end(args);
    if (size < 0)
        out_of_memory();
    return string;
}
