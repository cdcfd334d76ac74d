#include "base/lines.h"

#include "base/cut_off.h"

static struct text line_of(const char *start, const char *end) {
    return (struct text){start, end - start - (end > start && end[-1] == '\r')};
}

void lines_init(struct lines *lines, struct input *in) {
    *lines = (struct lines){in};
    input_as_text(in);
}

// Passes over `size` bytes, which finish a line. Gives whether the line is to be given.
static bool finish_line(struct lines *lines, size_t size) {
    bool is_given = !lines->is_skipping;
    input_consume(lines->in, size);
    lines->number += is_given;
    lines->searched = 0;
    lines->is_skipping = false;
    return is_given;
}

enum line_outcome lines_next(struct lines *lines, struct text *line) {
    for (;;) {
        struct text window = input_window(lines->in), rest = text_skip(window, lines->searched);
        const char *end = rest.size ? memchr(rest.at, '\n', rest.size) : NULL;
        if (likely(end)) {
            *line = line_of(window.at, end);
            if (likely(finish_line(lines, end + 1 - window.at)))
                return LINE_READ;
            continue;
        }
        lines->searched = window.size;
        if (lines->is_skipping || window.size > MAX_LINE_SIZE) {
            bool is_new = finish_line(lines, window.size);
            lines->is_skipping = true;
            if (is_new)
                return LINE_TOO_LONG;
        }
        if (!input_is_ready(lines->in, lines->searched + 1))
            return LINE_NOT_YET;
        if (input_fill(lines->in, lines->searched + 1))
            continue;
        window = input_window(lines->in);
        if (!window.size || input_is_cut_off(lines->in))
            return LINES_ENDED;
        *line = line_of(window.at, window.at + window.size);
        finish_line(lines, window.size);
        return LINE_READ;
    }
}

struct text head_as_text(struct text head, struct buffer *room) {
    enum encoding encoding = take_encoding(&head);
    take_as_utf8(room, &head, encoding, false, &(struct error){0});
    memset(buffer_room(room, INPUT_PADDING), 0, INPUT_PADDING);
    return buffer_text(room);
}

bool take_line(struct text *text, struct text *line) {
    const char *end = text->size ? memchr(text->at, '\n', text->size) : NULL;
    if (!end)
        return false;
    *line = line_of(text->at, end);
    *text = text_skip(*text, end + 1 - text->at);
    return true;
}
