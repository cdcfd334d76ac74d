#include "formats/ftrace/text.h"

#include "base/lines.h"
#include "formats/ftrace/text_container.h"
#include "formats/ftrace/text_line.h"
#include "formats/ftrace/text_reader.h"

static bool is_telling(struct text line) {
    struct text_line parts;
    return text_starts_with(line, "# tracer: ") || text_line_parse(line, &parts) ||
           graph_line_parse(line, &parts) || loss_line_parse(line, &(struct text_loss){0});
}

// A binary format may have such lines inside it.
static bool text_probe(struct text head) {
    bool is_whole = head.size < PROBE_SIZE;
    SCOPED(buffer_deinit) struct buffer room = {0};
    head.size = MIN(head.size, PROBE_SIZE);
    struct text text = head_as_text(head, &room);
    enum text_wrapping wrapping = text_wrapping_of(text);
    if (!memchr(text.at, '\n', text.size) && memchr(text.at, '\r', text.size))
        return false; // it would all be one event
    if (wrapping != WRAPPED_IN_NOTHING)
        return wrapping != WRAPPED_IN_HTML || is_systrace_page(text);
    for (struct text line; take_line(&text, &line);) {
        if (memchr(line.at, '\0', line.size))
            return false;
        if (is_telling(line))
            return true;
    }
    return is_whole && !memchr(text.at, '\0', text.size) && is_telling(text);
}

const struct format FTRACE_TEXT_FORMAT = {
    .name = "ftrace",
    .endings = (const char *const[]){NULL},
    .features = IS_READ_IN_ORDER | HAS_KEEPER,
    .probe = text_probe,
    .open_reader = text_reader_open,
};
