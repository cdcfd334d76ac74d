#include "base/text_file.h"

#define MAX_TEXT_FILE (256 * MIB)

bool read_small_input(struct input *in, struct buffer *bytes, struct error *err) {
    if (input_read(in, bytes, MAX_TEXT_FILE + 1) > MAX_TEXT_FILE)
        return fail(err, "%s: the text is larger than %zu MiB", in->name, MAX_TEXT_FILE / MIB);
    return !in->problem.failed || fail(err, "%s: %s", in->name, in->problem.message);
}

bool read_text_input(struct input *in, struct buffer *text, struct error *err) {
    input_as_text(in);
    if (!read_small_input(in, text, err))
        return false;
    for (char *c = buffer_string(text); c < text->at + text->count; c++)
        if (c[0] == '\r' && c[1] != '\n')
            *c = '\n';
    return true;
}

bool read_text_file(const char *path, struct buffer *text, struct error *err) {
    SCOPED(input_deinit) struct input in = {0};
    return input_open(&in, path, err) && read_text_input(&in, text, err);
}
