#include "base/located.h"

#include <stdio.h>

#include "base/escape.h"

enum { SHOWN_BEFORE = 70, SHOWN_AFTER = 50 }; // bytes of a long line

static bool continues_character(char c) {
    return (c & 0xc0) == 0x80;
}

static void add_shown(struct buffer *out, const char *from, const char *to) {
    SCOPED(buffer_deinit) struct buffer plain = {0};
    for (; from < to; from++)
        buffer_add_char(&plain, *from == '\t' ? ' ' : *from);
    escape_for_terminal(out, buffer_text(&plain));
}

static void set_excerpt(struct error *err, const char *line, const char *at, const char *text_end) {
    const char *start = at - MIN(at - line, SHOWN_BEFORE), *end = at;
    while (start < at && continues_character(*start))
        start++;
    while (end < text_end && *end != '\n' && *end != '\r' &&
           (end - at < SHOWN_AFTER || continues_character(*end)))
        end++;
    SCOPED(buffer_deinit) struct buffer shown = {0};
    add_shown(&shown, start, at);
    int caret = (int)terminal_width(buffer_text(&shown));
    add_shown(&shown, at, end);
    snprintf(err->excerpt, sizeof err->excerpt, "  %s\n  %*s^\n", buffer_string(&shown), caret, "");
}

bool vfail_at(struct error *err, const struct named_text *source, size_t offset, const char *format,
              va_list args) {
    if (err->failed)
        return false;
    const char *line = source->text.at, *at = line + MIN(offset, source->text.size);
    size_t number = 1, column = 1;
    for (const char *c = line; c < at; c++) {
        column += !continues_character(*c);
        if (*c == '\n') {
            number++;
            column = 1;
            line = c + 1;
        }
    }
    char cause[sizeof err->message / 2];
    vsnprintf(cause, sizeof cause, format, args);
    fail(err, "%s:%zu:%zu: %s", source->name, number, column, cause);
    set_excerpt(err, line, at, source->text.at + source->text.size);
    return false;
}

bool fail_at(struct error *err, const struct named_text *source, size_t offset, const char *format,
             ...) {
    va_list args;
    va_start(args, format);
    vfail_at(err, source, offset, format, args);
    va_end(args);
    return false;
}
