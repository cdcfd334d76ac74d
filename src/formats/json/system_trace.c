#include "formats/json/system_trace.h"

#include "base/json_scanner.h"

#define MOST_WAITING MIB

// Past the last `\n`, so inside no escape. `text` starts outside one.
static size_t whole_lines(struct text text) {
    size_t size = 0;
    for (size_t i = 0; i + 1 < text.size; i++)
        if (text.at[i] == '\\' && text.at[++i] == 'n')
            size = i + 1;
    return size;
}

void json_add_system_text(struct buffer *waiting, struct text part, bool is_last,
                          struct input *to) {
    buffer_add_text(waiting, part);
    struct text all = buffer_text(waiting);
    size_t size = is_last ? all.size : whole_lines(all);
    if (size == 0 && all.size > MOST_WAITING)
        size = all.size;
    if (size == 0)
        return;
    SCOPED(buffer_deinit) struct buffer string = {0};
    buffer_add(&string, all.at, size);
    buffer_add_string(&string, all.at[size - 1] == '\\' ? " \"" : "\"");
    json_pad(&string);
    SCOPED(json_scanner_deinit) struct json_scanner scanner = {0};
    json_scan(&scanner, buffer_text(&string));
    struct text text;
    json_string(&scanner, string.at, &text);
    input_add_piece(to, text);
    // The opening quote stays, for the next part.
    memmove(waiting->at + 1, waiting->at + size, all.size - size);
    waiting->count = is_last ? 0 : 1 + all.size - size;
}
