#include "formats/ftrace/text_container.h"

#include <inttypes.h>

#include "base/cut_off.h"
#include "formats/ftrace/text_scan.h"

#define PIECE_SIZE (128 * KIB) // with its events, it fits in the CPU's cache
#define MOST_IN_LINE MIB       // a longer one is cut; the kernel's have at most a page
#define MOST_IN_PROCESSES (16 * MIB)

#define BLOCK_START "<script class=\"trace-data\""
#define OLD_BLOCK_START "var linuxPerfData = \"\\"

static const char *find(struct text text, const char *word) {
    return text.size ? memmem(text.at, text.size, word, strlen(word)) : NULL;
}

// Where zlib's header follows atrace's words, or NULL.
static const char *packed_start(struct text head) {
    enum { MOST_BEFORE = 64, ZLIB_METHOD = 0x78, ZLIB_CHECK = 31 };
    const char *at = find((struct text){head.at, MIN(head.size, MOST_BEFORE)}, "TRACE:\n");
    if (!at || (at += strlen("TRACE:\n")) + 2 > head.at + head.size)
        return NULL;
    return *at == ZLIB_METHOD && (ZLIB_METHOD << 8 | (uint8_t)at[1]) % ZLIB_CHECK == 0 ? at : NULL;
}

enum text_wrapping text_wrapping_of(struct text head) {
    static const char *const STARTS[] = {"<!DOCTYPE", "<html", "<head", "<!--", "<script"};
    while (head.size && (unsigned char)*head.at <= ' ')
        head = text_skip(head, 1);
    for (size_t i = 0; i < COUNT_OF(STARTS); i++)
        if (head.size >= strlen(STARTS[i]) && !strncasecmp(head.at, STARTS[i], strlen(STARTS[i])))
            return WRAPPED_IN_HTML;
    return packed_start(head) ? WRAPPED_IN_ZLIB : WRAPPED_IN_NOTHING;
}

// A page has megabytes of its viewer before the trace.
bool is_systrace_page(struct text head) {
    return find(head, "Android System Trace") || find(head, BLOCK_START) ||
           find(head, OLD_BLOCK_START);
}

void text_container_init(struct text_container *c, struct input *in) {
    input_as_text(in);
    if (input_is_ready(in, PROBE_SIZE))
        input_fill(in, PROBE_SIZE);
    struct text head = input_window(in);
    *c = (struct text_container){in, text_wrapping_of(head)};
    if (c->wrapping != WRAPPED_IN_ZLIB)
        return;
    input_consume(in, packed_start(head) - head.at);
    c->codec = decoder_open(COMPRESSION_GZIP);
}

// Bytes. Each function adds about a piece, or what has come, and gives false at the end.

static bool add_plain(struct input *in, struct buffer *to) {
    if (!input_is_live(in))
        return input_read(in, to, PIECE_SIZE) == PIECE_SIZE;
    if (!input_is_ready(in, 1))
        return true;
    return input_read(in, to, MIN(input_window(in).size, PIECE_SIZE));
}

static bool add_unpacked(struct text_container *c, struct buffer *to) {
    struct input *in = c->in;
    struct codec_flow flow = {.out = buffer_room(to, PIECE_SIZE), .room = PIECE_SIZE};
    const char *damage = NULL;
    bool has_more = true;
    while (flow.room && has_more && !damage && input_is_ready(in, 1)) {
        has_more = input_fill(in, 1);
        flow.in = input_window(in);
        damage = decoder_step(c->codec, &flow);
        input_consume(in, input_window(in).size - flow.in.size);
    }
    buffer_fill_to(to, flow.out);
    has_more |= !flow.room;
    if (!has_more && !decoder_at_boundary(c->codec))
        damage = damage ?: "it ends too soon";
    if (damage)
        fail(&in->problem, "byte %" PRIu64 " of the zlib data: %s", input_offset(in), damage);
    return has_more && !damage;
}

// Pages.

static enum page_place block_that_starts(struct text first_line) {
    if (text_is(first_line, "PROCESS DUMP"))
        return IN_PROCESSES;
    return *first_line.at == '{' || *first_line.at == '[' || find(first_line, " DUMP")
               ? IN_OTHER_BLOCK
               : IN_TEXT;
}

static void keep_process_line(struct text_container *c, struct text line) {
    if (c->processes.count < MOST_IN_PROCESSES) {
        buffer_add_text(&c->processes, line);
        return buffer_add_char(&c->processes, '\n');
    }
    c->place = IN_OTHER_BLOCK;
    c->other_blocks++;
}

// Gives the part of a line that is the kernel's text.
static struct text step_in_page(struct text_container *c, struct text line) {
    struct text none = {line.at, 0}, bare = without_spaces(line);
    if (c->place == IN_PAGE) {
        c->place = text_starts_with(bare, BLOCK_START)     ? AT_BLOCK
                   : text_ends_with(bare, OLD_BLOCK_START) ? IN_STRING
                                                           : IN_PAGE;
        return none;
    }
    if (c->place == IN_STRING) {
        bool goes_on = text_ends_with(line, "\\n\\");
        c->place = goes_on ? IN_STRING : IN_PAGE;
        const char *end = goes_on ? line.at + line.size - strlen("\\n\\") : find(line, "\\n\";");
        return end ? text_between(line.at, end) : none;
    }
    const char *end = find(line, "</script>");
    line = end ? text_between(line.at, end) : line;
    if (c->place == AT_BLOCK && without_spaces(line).size) {
        c->place = block_that_starts(without_spaces(line));
        c->other_blocks += c->place == IN_OTHER_BLOCK;
    }
    if (c->place == IN_PROCESSES)
        keep_process_line(c, line);
    line = c->place == IN_TEXT ? line : none;
    c->place = end ? IN_PAGE : c->place;
    return line;
}

static void unwrap(struct text_container *c, struct buffer *lines) {
    char *to = lines->at;
    for (const char *at = lines->at, *end = at + lines->count; at < end;) {
        const char *feed = memchr(at, '\n', end - at), *stop = feed ?: end;
        struct text kept =
            step_in_page(c, text_between(at, stop - (stop > at && stop[-1] == '\r')));
        to = (char *)memmove(to, kept.at, kept.size) + kept.size;
        if (feed)
            *to++ = '\n';
        at = feed ? feed + 1 : end;
    }
    buffer_fill_to(lines, to);
}

// Lines.

// The frames of a stack stay with its event, unless they are the last that has come.
static size_t whole_lines(struct text text, bool takes_last) {
    const char *last = memrchr(text.at, '\n', text.size);
    for (const char *feed = last; feed && !takes_last;
         feed = memrchr(text.at, '\n', feed - text.at)) {
        const char *next = feed + 1 + strspn(feed + 1, " \t");
        if (*next && *next != '=')
            return feed + 1 - text.at;
    }
    return last ? (size_t)(last + 1 - text.at) : text.size > MOST_IN_LINE ? text.size : 0;
}

void text_container_take(struct text_container *c, struct buffer *lines) {
    lines->count = 0;
    buffer_add_text(lines, buffer_text(&c->carried));
    c->carried.count = 0;
    c->has_ended = !(c->codec ? add_unpacked(c, lines) : add_plain(c->in, lines));
    struct text all = {buffer_string(lines), lines->count};
    if (!c->has_ended || input_is_cut_off(c->in)) {
        lines->count = whole_lines(all, c->has_ended || input_is_live(c->in));
        buffer_add_text(&c->carried, text_skip(all, lines->count));
    }
    if (c->wrapping == WRAPPED_IN_HTML)
        unwrap(c, lines);
    c->lacks_end = c->has_ended && lines->count && lines->at[lines->count - 1] != '\n';
    buffer_string(lines);
}

void text_container_deinit(struct text_container *c) {
    buffer_deinit(&c->carried);
    buffer_deinit(&c->processes);
    codec_close(c->codec);
}
