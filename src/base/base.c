#include "base/base.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/crew.h"

_Noreturn void out_of_memory(void) {
    crew_give_up();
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

bool is_identifier(struct text text) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = text.at[i];
        if (c != '_' && !(isascii(c) && (i ? isalnum(c) : isalpha(c))))
            return false;
    }
    return text.size > 0;
}

bool parse_uuid(const char *text, uint8_t *uuid) {
    static const char FORM[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (size_t i = 0; i < sizeof FORM; i++)
        if (FORM[i] == 'x' ? !isxdigit((unsigned char)text[i]) : text[i] != FORM[i])
            return false;
    for (; *text; text += 2) {
        text += *text == '-';
        *uuid++ = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return true;
}
