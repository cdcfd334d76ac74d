#include "base/text_file.h"

#include "base/escape.h"
#include "base/input.h"

#define MAX_TEXT_FILE (256 * MIB)

bool read_small_file(const char *path, struct buffer *bytes, struct error *err) {
    SCOPED(input_deinit) struct input in = {0};
    if (!input_open(&in, path, err))
        return false;
    if (input_fill(&in, MAX_TEXT_FILE + 1))
        return fail(err, "%s: the text is larger than %zu MiB", in.name, MAX_TEXT_FILE / MIB);
    if (in.problem.failed)
        return fail(err, "%s: %s", in.name, in.problem.message);
    buffer_add_text(bytes, input_window(&in));
    return true;
}

void decode_text_file(struct text bytes, struct buffer *text) {
    bool is_big_endian = text_starts_with(bytes, "\xfe\xff");
    if (is_big_endian || text_starts_with(bytes, "\xff\xfe"))
        utf16_to_utf8(text, text_skip(bytes, 2), is_big_endian, true);
    else
        buffer_add_text(text, text_skip(bytes, text_starts_with(bytes, UTF8_BYTE_ORDER_MARK)
                                                   ? strlen(UTF8_BYTE_ORDER_MARK)
                                                   : 0));
    for (char *c = buffer_string(text); c < text->at + text->count; c++)
        if (c[0] == '\r' && c[1] != '\n')
            *c = '\n';
}

bool read_text_file(const char *path, struct buffer *text, struct error *err) {
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    if (!read_small_file(path, &bytes, err))
        return false;
    decode_text_file(buffer_text(&bytes), text);
    return true;
}
