// print_format.h: the kernel's printf formats, as events' `print fmt` and trace_printk have them.
#pragma once

#include "formats/ftrace/event_format.h"

// Takes the digits at the start, in base 10 or 16. Too many wrap around.
static inline uint64_t take_digits(struct text *text, unsigned base) {
    uint64_t number = 0;
    for (; text->size; *text = text_skip(*text, 1)) {
        unsigned decimal = *text->at - '0', letter = (*text->at | ' ') - 'a';
        if (decimal > 9 && letter >= base - 10)
            break;
        number = number * base + (decimal <= 9 ? decimal : letter + 10);
    }
    return number;
}

// Without its newline.
static inline struct text text_take_line(struct text *rest) {
    const char *end = memchr(rest->at, '\n', rest->size);
    struct text line = {rest->at, end ? (size_t)(end - rest->at) : rest->size};
    *rest = text_skip(*rest, line.size + (end != NULL));
    return line;
}

// What an event's `print fmt: "...", ARGUMENTS` takes the field for, if it prints just that.
enum address_use print_format_use_of(struct text print_format, const char *field);

// What trace_printk leaves in the buffer in place of its text.
struct packed_message {
    uint64_t format; // its address
    struct text arguments;
    struct kernel_abi abi;
    bool has_pointers_printed; // since 4.16, what `%pI4` and its like point to is there as text
};

// False if the format is not known, or the arguments are too few.
bool print_format_unpack(struct buffer *out, const struct packed_message *message,
                         struct kernel_names *names);
