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

// Writes "file:line:column: cause", and gives the start of that line in the source.
PRINTF_LIKE(4, 0)
static const char *describe(struct buffer *out, const struct named_text *source, const char *at,
                            const char *format, va_list args) {
    const char *line = source->text.at;
    size_t number = 1, column = 1;
    for (const char *c = line; c < at; c++) {
        column += !continues_character(*c);
        if (*c == '\n') {
            number++;
            column = 1;
            line = c + 1;
        }
    }
    buffer_printf(out, "%s:%zu:%zu: ", source->name, number, column);
    buffer_vprintf(out, format, args);
    return line;
}

bool vfail_at(struct error *err, const struct named_text *source, size_t offset, const char *format,
              va_list args) {
    if (err->failed)
        return false;
    SCOPED(buffer_deinit) struct buffer message = {0};
    const char *at = source->text.at + MIN(offset, source->text.size);
    const char *line = describe(&message, source, at, format, args);
    fail(err, "%s", buffer_string(&message));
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

void note_at(struct error *err, const struct named_text *source, size_t offset, const char *format,
             ...) {
    SCOPED(buffer_deinit) struct buffer note = {0}, shown = {0};
    va_list args;
    va_start(args, format);
    describe(&note, source, source->text.at + MIN(offset, source->text.size), format, args);
    va_end(args);
    escape_for_terminal(&shown, buffer_text(&note));
    size_t used = strlen(err->excerpt), room = sizeof err->excerpt - used;
    if ((size_t)snprintf(err->excerpt + used, room, "  %s\n", buffer_string(&shown)) >= room)
        err->excerpt[used] = '\0';
}
