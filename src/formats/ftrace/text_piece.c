#include "formats/ftrace/text_piece.h"

#include "formats/ftrace/text_scan.h"

#define MOST_SIGNATURES MIB // and then a piece starts afresh
enum { MOST_IN_NAME = 128 };

// The rest of a piece's text.
struct line_cursor {
    struct text_piece *piece;
    const char *at, *end;
};

static struct text next_line(struct line_cursor *c) {
    const char *start = c->at, *end = memchr(start, '\n', c->end - start) ?: c->end;
    c->at = end + (end < c->end);
    c->piece->lines++;
    // adb may add a second CR, and a terminal pads the lines that are copied from it.
    while (end > start && (end[-1] == '\r' || end[-1] == ' '))
        *(char *)--end = '\r'; // at which a scan stops
    return text_between(start, end);
}

// Layouts and tasks.

static uint32_t find_layout(struct text_piece *p, struct text event) {
    uint32_t id =
        string_pool_intern(&p->signatures, text_signature(&p->signature, event, &p->payload));
    vec_slot(&p->layouts, id)->signature = string_pool_get(&p->signatures, id);
    return id;
}

// Each event has its own copy of a pattern.
static uint32_t layout_of(struct text_piece *p, struct text event) {
    if (!p->payload.pattern)
        return find_layout(p, event);
    uint32_t *known = vec_slot(&p->layouts_of_patterns, p->payload.pattern);
    if (unlikely(!*known))
        *known = find_layout(p, event);
    return *known;
}

static uint32_t task_of(struct text_piece *p, const struct text_task *task, int32_t cpu) {
    if (task->tid == UNKNOWN_TID)
        return 0;
    cpu = task->tid ? 0 : cpu;
    uint32_t *cached = &p->task_cache[(uint32_t)(task->tid - cpu) % TASK_CACHE_SIZE];
    const struct text_piece_task *entry = &p->tasks.at[*cached];
    if (entry->task.tid != task->tid || entry->task.pid != task->pid || entry->cpu != cpu) {
        *cached = p->tasks.count;
        *vec_add(&p->tasks) = (struct text_piece_task){*task, cpu};
    }
    return *cached;
}

// Events.

// Its fields are in the piece's payload.
static struct event *add_event(struct text_piece *p, const struct text_line *line,
                               struct text name) {
    uint32_t layout = layout_of(p, name);
    struct event *event = batch_start(&p->batch, EVENT_INSTANT, line->ts);
    event->class = layout;
    event->thread = task_of(p, &line->task, line->cpu);
    event->cpu = line->cpu;
    event->subtype = line->raw_flags;
    event->flags = line->has_time ? 0 : EVENT_TIMELESS;
    batch_add_payload(&p->batch, p->layouts.at[layout].class.first_field, &p->payload);
    return event;
}

static struct event *add_note(struct text_piece *p, enum text_note note, uint64_t key) {
    struct event *event = batch_start(&p->batch, EVENT_INSTANT, 0);
    event->subtype = note;
    event->key = key;
    return event;
}

static void parse_and_add(struct text_piece *p, const struct text_line *line, struct text name,
                          struct text payload) {
    payload_parse(&p->parser, name, payload, &p->payload);
    const char *end = line->body.at + line->body.size;
    if (unlikely(p->payload.misfits) && p->lacks_end && end == p->text.at + p->text.count)
        add_note(p, NOTE_DAMAGE, p->lines - 1);
    else
        add_event(p, line, name);
}

static struct payload *start_payload(struct text_piece *p) {
    p->payload.pattern = p->payload.count = 0;
    return &p->payload;
}

static void add_print(struct text_piece *p, const struct text_line *line, struct text text) {
    payload_add_text(start_payload(p), "buf", text);
    add_event(p, line, text_of("print"));
}

static void add_frame(struct buffer *frames, struct text line) {
    const char *name = after_arrow(line.at);
    if (!name)
        return;
    if (frames->count)
        buffer_add_char(frames, '\n');
    buffer_add_text(frames, without_spaces(text_between(name, line.at + line.size)));
}

// Its frames are on the lines that follow. `trace-cmd report -N` has the first on its own line.
static void add_stack(struct line_cursor *c, const struct text_line *line, bool is_kernels,
                      struct text rest) {
    SCOPED(buffer_deinit) struct buffer frames = {0};
    for (add_frame(&frames, rest); after_arrow(c->at);)
        add_frame(&frames, next_line(c));
    if (is_kernels && frames.count)
        add_note(c->piece, NOTE_STACK, 0);
    payload_add_text(start_payload(c->piece), "caller", buffer_text(&frames));
    add_event(c->piece, line, text_of(is_kernels ? "kernel_stack" : "user_stack"));
}

// The kernel has `sys_read(fd: 3, count: 10)` and `sys_read -> 0xa`.
static void add_system_call(struct text_piece *p, const struct text_line *line, struct text call,
                            struct text rest) {
    char name[sizeof "sys_enter_" + MOST_IN_NAME];
    bool is_entry = *rest.at == '(';
    char *end = stpcpy(name, is_entry ? "sys_enter_" : "sys_exit_");
    call = text_skip(call, strlen("sys_"));
    end = mempcpy(end, call.at, call.size);
    rest = text_skip(rest, strlen(is_entry ? "(" : " -> "));
    rest.size -= is_entry && text_ends_with(rest, ")");
    parse_and_add(p, line, text_between(name, end), rest);
}

static void add_graph_edge(struct text_piece *p, const struct text_line *line,
                           const struct graph_step *step, bool is_exit) {
    struct payload *payload = start_payload(p);
    payload_add_word(payload, "depth", TYPE_INT, step->depth);
    if (step->text.size)
        payload_add_text(payload, "func", step->text);
    if (is_exit && step->has_result)
        payload_add_word(payload, "retval", TYPE_INT, step->result);
    struct event *event =
        add_event(p, line, text_of(is_exit ? "funcgraph_exit" : "funcgraph_entry"));
    event->kind = is_exit ? EVENT_END : EVENT_BEGIN;
    event->dur = step->duration;
}

static void add_call(struct text_piece *p, const struct text_line *line,
                     const struct graph_step *step) {
    if (step->kind == GRAPH_ENTRY || step->kind == GRAPH_LEAF)
        add_graph_edge(p, line, step, false);
    if (step->kind == GRAPH_EXIT || step->kind == GRAPH_LEAF)
        add_graph_edge(p, line, step, true);
}

// For `name: payload`. What trace_printk writes looks the same, with its function as the name.
static void add_named(struct line_cursor *c, const struct text_line *line, struct text name,
                      struct text payload) {
    struct graph_step step;
    if (text_starts_with(name, "tracing_mark_write") || text_is(name, "0"))
        add_print(c->piece, line, payload);
    else if (text_starts_with(name, "funcgraph_") && graph_step_parse(payload, &step))
        add_call(c->piece, line, &step);
    else if (text_is(name, "kernel_stack") || text_is(name, "user_stack"))
        add_stack(c, line, *name.at == 'k', payload);
    else
        parse_and_add(c->piece, line, name, without_spaces(payload));
}

static struct text first_word(struct text text) {
    size_t size = 0;
    while (size < MIN(text.size, MOST_IN_NAME) &&
           (is_word_char(text.at[size]) || text.at[size] == '.'))
        size++;
    return (struct text){text.at, size};
}

// The function tracer has `name <-caller`, or only the name, with what the options add to either.
static bool is_function(struct text rest) {
    return rest.size == 0 || *rest.at == '+' || memmem(rest.at, rest.size, " <-", strlen(" <-"));
}

static void add_body(struct line_cursor *c, const struct text_line *line, bool is_comment) {
    struct text body = line->body, name = first_word(body), rest = text_skip(body, name.size);
    if (likely(name.size && text_starts_with(rest, ":")))
        add_named(c, line, name, text_skip(rest, 1 + text_starts_with(rest, ": ")));
    else if (text_starts_with(name, "sys_") &&
             (text_starts_with(rest, "(") || text_starts_with(rest, " -> ")))
        add_system_call(c->piece, line, name, rest);
    else if (text_is(body, "<stack trace>") || text_is(body, "<user stack trace>"))
        add_stack(c, line, body.at[1] == 's', text_of(""));
    else if (name.size && !is_comment && is_function(rest))
        parse_and_add(c->piece, line, text_of("function"), body);
    else
        add_print(c->piece, line, body);
}

// Lines.

static void decode_graph_line(struct line_cursor *c, struct text_line *line) {
    struct graph_step step;
    if (!graph_step_parse(line->body, &step)) {
        graph_switch_parse(line->body, &line->task);
        struct event *note = add_note(c->piece, NOTE_SWITCH, 0);
        note->thread = task_of(c->piece, &line->task, note->cpu = line->cpu);
    } else if (step.kind == GRAPH_COMMENT) {
        line->body = step.text;
        add_body(c, line, true);
    } else {
        add_call(c->piece, line, &step);
    }
}

static bool tells_of_overwrites(struct text line) {
    static const char COUNTS[] = "# entries-in-buffer/entries-written: ";
    int64_t kept, written;
    const char *at =
        text_starts_with(line, COUNTS) ? scan_decimal(line.at + strlen(COUNTS), &kept) : NULL;
    return at && *at == '/' && scan_decimal(at + 1, &written) && written > kept;
}

static NOINLINE void decode_other_line(struct line_cursor *c, struct text text) {
    struct text_piece *p = c->piece;
    struct text_loss loss;
    if (loss_line_parse(text, &loss))
        add_note(p, NOTE_LOSS, loss.count)->cpu = loss.cpu;
    else if (tells_of_overwrites(text))
        add_note(p, NOTE_OVERWRITES, 0);
    else if (!is_remark(text))
        add_note(p, looks_like_event(text) ? NOTE_DAMAGE : NOTE_OTHER_TEXT, p->lines - 1);
}

static void forget_layouts(struct text_piece *p) {
    payload_parser_deinit(&p->parser);
    string_pool_deinit(&p->signatures);
    vec_deinit(&p->layouts);
    vec_deinit(&p->layouts_of_patterns);
    p->parser = (struct payload_parser){0};
    p->signatures = (struct string_pool){0};
}

void text_piece_decode(struct text_piece *p) {
    if (p->signatures.size > MOST_SIGNATURES)
        forget_layouts(p);
    batch_clear(&p->batch);
    p->lines = p->tasks.count = 0;
    *vec_add(&p->tasks) = (struct text_piece_task){.task.tid = UNKNOWN_TID};
    memset(p->task_cache, 0, sizeof p->task_cache);
    struct text all = buffer_text(&p->text);
    for (struct line_cursor c = {p, all.at, all.at + all.size}; c.at < c.end;) {
        struct text text = next_line(&c);
        struct text_line line;
        if (likely(!text_starts_with(text, "# ") && text_line_parse(text, &line)))
            add_body(&c, &line, false);
        else if (graph_line_parse(text, &line))
            decode_graph_line(&c, &line);
        else
            decode_other_line(&c, text);
    }
}

void text_piece_deinit(struct text_piece *p) {
    forget_layouts(p);
    buffer_deinit(&p->text);
    batch_deinit(&p->batch);
    vec_deinit(&p->tasks);
    buffer_deinit(&p->signature);
}
