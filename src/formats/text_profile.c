#include "formats/text_profile.h"

#include <inttypes.h>

static void report(const struct text_profile *p, const char *fault) {
    diagnostics_report(&p->request.catalog->diagnostics, &DAMAGED_INPUT, "%s: line %" PRIu64 ": %s",
                       p->request.input->name, p->lines.number, fault);
}

static bool joins_lines(struct text line) {
    const char *cr = memchr(line.at, '\r', line.size);
    return cr && cr + 1 < line.at + line.size;
}

static bool read_lines(struct reader *reader, struct batch *out, struct error *err) {
    (void)err;
    struct text_profile *p = (struct text_profile *)reader;
    while (!p->has_ended && !batch_is_full(out) && !out->goes_on) {
        struct text line;
        const char *fault = NULL;
        switch (lines_next(&p->lines, &line)) {
        case LINE_READ:
            fault = unlikely(joins_lines(line))
                        ? "a CR alone ends a line here; end lines with LF or CRLF"
                        : p->take_line(p, line, out);
            break;
        case LINE_TOO_LONG:
            fault = "the line is longer than 16 MiB";
            break;
        case LINE_NOT_YET:
            batch_catch_up(out);
            break;
        case LINES_ENDED:
            p->has_ended = true;
            if (p->finish)
                p->finish(p, out);
        }
        if (unlikely(fault))
            report(p, fault);
    }
    return true;
}

void text_profile_init(struct text_profile *p, const struct read_request *request) {
    p->reader.read = read_lines;
    p->request = *request;
    lines_init(&p->lines, request->input);
}

void text_profile_forget_frames(struct text_profile *p) {
    string_pool_deinit(&p->frame_texts);
    p->frame_texts = (struct string_pool){0};
    vec_deinit(&p->frames);
}

struct text head_as_lines(struct text head, struct buffer *room) {
    head_as_text((struct text){head.at, MIN(head.size, PROBE_SIZE)}, room);
    if (head.size < PROBE_SIZE)
        buffer_add_char(room, '\n');
    return buffer_text(room);
}

void text_profile_deinit(struct text_profile *p) {
    text_profile_forget_frames(p);
}

bool parse_digits(struct text text, int64_t *value) {
    *value = 0;
    for (size_t i = 0; i < text.size; i++)
        if (text.at[i] < '0' || text.at[i] > '9' || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, text.at[i] - '0', value))
            return false;
    return text.size;
}
