#include "formats/ftrace/text_line.h"

#include "formats/ftrace/text_scan.h"
#include "model/event.h"

enum { SECOND_PLACES = 9, MICROSECOND_PLACES = 3, NS_PER_US = 1000 };
enum { LEAST_FLAGS = 4, MOST_FLAGS = 8, CONTEXT_FLAG = 2 };
enum { MOST_BEFORE_CPU = 256 }; // bytes; a name has 15, and trace-cmd may put an instance's first

// Columns.

static const char *scan_id(const char *at, int64_t limit, int32_t *id) {
    int64_t number;
    at = scan_decimal(at, &number);
    *id = (int32_t)number;
    return number < limit ? at : NULL;
}

// A name may hold anything, so this goes back from the column's end.
static bool parse_task(const char *start, const char *end, struct text_task *task) {
    while (end > start && end[-1] == ' ')
        end--;
    const char *digits = end;
    while (digits > start && is_digit(digits[-1]))
        digits--;
    if (digits == start || digits[-1] != '-' || scan_id(digits, INT32_MAX, &task->tid) != end)
        return false;
    task->name = text_between(skip_spaces(start), digits - 1);
    return true;
}

// Gives where the task's column ends.
static const char *parse_pid(const char *start, const char *end, int32_t *pid) {
    *pid = 0;
    if (end - start < 2 || end[-2] != ')')
        return end;
    const char *open = memrchr(start, '(', end - start);
    if (open && !scan_id(skip_spaces(open + 1), INT32_MAX, pid))
        *pid = 0;
    return open ?: end;
}

// Such as `dNh2.`: interrupts off, need to reschedule, the kind of interrupt, and some depths.
static const char *scan_flags(const char *at, unsigned *raw_flags) {
    const char *start = at;
    while (is_word_char(*at) || *at == '.')
        at++;
    if (unlikely(*at == ':')) // some of Android's kernels leave no space before the time
        at = start + MIN(at - start, LEAST_FLAGS);
    if (at - start < LEAST_FLAGS || at - start > MOST_FLAGS)
        return NULL;
    *raw_flags = start[CONTEXT_FLAG] == '.' ? 0 : RAW_IN_INTERRUPT;
    return at;
}

// A clock that is not in seconds, such as `counter`, has no point. Gives the place of the colon.
static const char *scan_time(const char *at, int64_t *ts) {
    const char *end = scan_fixed_point(at, SECOND_PLACES, ts);
    if (likely(end && *end == ':' && end - at > 7 && end[-7] == '.'))
        return end;
    const char *point = scan_decimal(at, &(int64_t){0});
    if (!point || *point == '.')
        return end;
    scan_decimal(at, ts);
    if (point[0] != 'u' || point[1] != 's')
        return point;
    *ts = multiply_clamped(*ts, NS_PER_US);
    return point + 2 + (point[2] >= ' ' && point[2] != ':'); // past the mark of a long delay
}

// From the end of the CPU's number.
static bool parse_rest(const char *at, const char *end, struct text_line *parts) {
    at = skip_spaces(at);
    parts->raw_flags = 0;
    if (!is_digit(*at) && !(at = scan_flags(at, &parts->raw_flags)))
        return false;
    at = scan_time(skip_spaces(at), &parts->ts);
    if (!at || *at != ':')
        return false;
    parts->has_time = true;
    parts->body = text_between(at + 1 + (at[1] == ' '), end);
    return true;
}

static NOINLINE bool parse_latency_line(struct text line, struct text_line *parts) {
    const char *end = line.at + line.size, *last = line.at + MIN(line.size, MOST_BEFORE_CPU);
    parts->task.pid = 0;
    for (const char *dash = line.at; (dash = memchr(dash, '-', last - dash)); dash++) {
        const char *gap = scan_decimal(dash + 1, &(int64_t){0});
        const char *flags = gap ? scan_id(skip_spaces(gap), MAX_CPUS, &parts->cpu) : NULL;
        if (flags && *flags != ' ' && parse_task(line.at, gap, &parts->task) &&
            parse_rest(flags, end, parts))
            return true;
    }
    return false;
}

bool text_line_parse(struct text line, struct text_line *parts) {
    const char *end = line.at + line.size, *last = line.at + MIN(line.size, MOST_BEFORE_CPU);
    for (const char *open = line.at; (open = memchr(open, '[', last - open)); open++) {
        const char *close = scan_id(open + 1, MAX_CPUS, &parts->cpu);
        if (close && *close == ']' &&
            parse_task(line.at, parse_pid(line.at, open, &parts->task.pid), &parts->task) &&
            parse_rest(close + 1, end, parts))
            return true;
    }
    return parse_latency_line(line, parts);
}

// function_graph.

// Gives the place after the next bar, if only spaces come before that.
static const char *skip_bar(const char *at) {
    at = at ? skip_spaces(at) : NULL;
    return at && *at == '|' ? at + 1 : NULL;
}

static const char *scan_microseconds(const char *at, int64_t *ns) {
    at = scan_fixed_point(skip_spaces(at), MICROSECOND_PLACES, ns);
    return at && at[0] == ' ' && at[1] == 'u' && at[2] == 's' ? at + 3 : NULL;
}

bool graph_line_parse(struct text line, struct text_line *parts) {
    enum { MOST_IN_TASK_COLUMN = 32 };
    const char *end = line.at + line.size;
    *parts = (struct text_line){.task.tid = UNKNOWN_TID};
    const char *at = skip_bar(scan_fixed_point(skip_spaces(line.at), SECOND_PLACES, &parts->ts));
    int64_t since_start;
    const char *after_relative = skip_bar(scan_microseconds(at ?: line.at, &since_start));
    parts->has_time = at || after_relative;
    parts->ts = at ? parts->ts : after_relative ? since_start : 0;
    at = scan_id(skip_spaces(after_relative ?: at ?: line.at), MAX_CPUS, &parts->cpu);
    if (!at || *at++ != ')')
        return false;
    const char *bar = memchr(at, '|', MIN(end - at, MOST_IN_TASK_COLUMN));
    if (bar && parse_task(at, bar, &parts->task))
        at = bar + 1;
    else
        parts->task.tid = UNKNOWN_TID;
    const char *flags = skip_spaces(at);
    unsigned raw_flags = 0;
    const char *after_flags = is_digit(*flags) ? NULL : skip_bar(scan_flags(flags, &raw_flags));
    parts->raw_flags = after_flags ? raw_flags : 0;
    parts->body = text_between(after_flags ?: at, end);
    return graph_step_parse(parts->body, &(struct graph_step){0}) ||
           graph_switch_parse(parts->body, &(struct text_task){0});
}

bool graph_switch_parse(struct text body, struct text_task *next) {
    const char *arrow = memmem(body.at, body.size, " => ", strlen(" => "));
    *next = (struct text_task){0};
    return arrow && parse_task(body.at, arrow, next) &&
           parse_task(arrow + strlen(" => "), body.at + body.size, next);
}

// Gives the place after the column, or `at` if there is none.
static const char *scan_duration(const char *at, int64_t *duration) {
    const char *start = skip_spaces(at);
    bool has_mark = *start && strchr("+!#*@$", *start);
    const char *after = skip_bar(scan_microseconds(start + has_mark, duration));
    if (!after)
        *duration = NO_DURATION;
    return after ?: skip_bar(at) ?: at;
}

// `/* = -22 */`, `/* name = 0x0 */` or `/* name ret=0x0 */`; and from trace-cmd `(ret=0x0)`.
static void parse_result(struct text tail, struct graph_step *step) {
    const char *at = memrchr(tail.at, '=', tail.size);
    if (!at)
        return;
    at = skip_spaces(at + 1);
    step->has_result =
        *at == '-' ? scan_signed(at, (int64_t *)&step->result) : scan_hex(at, &step->result);
}

// A module's function is followed by the module's name in brackets.
static bool parse_call(struct text call, struct graph_step *step) {
    const char *end = call.at + call.size, *open = memchr(call.at, '(', call.size);
    const char *close = open ? memchr(open, ')', end - open) : NULL;
    if (!close || open == call.at)
        return false;
    step->text = text_between(call.at, open);
    step->kind = close[1] == ';' ? GRAPH_LEAF : GRAPH_ENTRY;
    if (step->kind == GRAPH_LEAF)
        parse_result(text_between(close, end), step);
    return step->kind == GRAPH_LEAF || *skip_spaces(close + 1) == '{';
}

static void parse_return(struct text tail, struct graph_step *step) {
    step->kind = GRAPH_EXIT;
    if (text_starts_with(tail, " /* ")) {
        const char *name = tail.at + strlen(" /* "), *end = name;
        while (is_word_char(*end) || *end == '.')
            end++;
        step->text = text_between(name, end);
    }
    parse_result(tail, step);
}

bool graph_step_parse(struct text body, struct graph_step *step) {
    enum { INDENT = 2 };
    *step = (struct graph_step){.text = {body.at, 0}};
    const char *column = scan_duration(body.at, &step->duration), *at = skip_spaces(column);
    struct text rest = text_between(at, body.at + body.size);
    step->depth = MAX((at - column) / INDENT - 1, 0);
    if (*at == '}') {
        parse_return(text_skip(rest, 1), step);
    } else if (text_starts_with(rest, "/* ")) {
        step->kind = GRAPH_COMMENT;
        step->text = text_skip(rest, strlen("/* "));
        step->text.size -= text_ends_with(step->text, " */") ? strlen(" */") : 0;
    } else if (!text_starts_with(rest, "==========>") && !text_starts_with(rest, "<==========")) {
        return parse_call(rest, step);
    }
    return true;
}

// Other lines.

// The kernel has `CPU:2 [LOST 12 EVENTS]`, and trace-cmd `CPU:2 [12 EVENTS DROPPED]`. Neither may
// know how many.
bool loss_line_parse(struct text line, struct text_loss *loss) {
    static const char STARTED[] = "##### CPU ";
    *loss = (struct text_loss){0};
    if (text_starts_with(line, STARTED))
        return scan_id(line.at + strlen(STARTED), MAX_CPUS, &loss->cpu);
    const char *at = text_starts_with(line, "CPU:")
                         ? scan_id(line.at + strlen("CPU:"), MAX_CPUS, &loss->cpu)
                         : NULL;
    if (!at || !(text_ends_with(line, "EVENTS]") || text_ends_with(line, "EVENTS DROPPED]")))
        return false;
    while (at < line.at + line.size && !is_digit(*at))
        at++;
    int64_t count;
    loss->count = scan_decimal(at, &count) ? MAX(count, 1) : 1;
    return true;
}

bool is_remark(struct text line) {
    static const char *const STARTS[] = {
        "#", "cpus=", "version = ", "TRACE:", "----------", "(Overr", "capturing trace", "done"};
    line = without_spaces(line);
    for (size_t i = 0; i < COUNT_OF(STARTS); i++)
        if (text_starts_with(line, STARTS[i]))
            return true;
    return line.size == 0 || (text_starts_with(line, "CPU ") && text_ends_with(line, " is empty"));
}

bool looks_like_event(struct text line) {
    enum { TIME_PLACES = 6, CPU_DIGITS = 3 };
    const char *end = line.at + line.size;
    for (const char *at = line.at; at < end; at++) {
        const char *after = *at == '.' || *at == '[' ? scan_decimal(at + 1, &(int64_t){0}) : NULL;
        if ((unsigned char)*at < '\t' ||
            (after && (*at == '[' ? after - at > CPU_DIGITS && *after == ']'
                                  : after - at > TIME_PLACES && *after == ':')))
            return true;
    }
    return false;
}
