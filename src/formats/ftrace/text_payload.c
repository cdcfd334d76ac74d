#include "formats/ftrace/text_payload.h"

#include "formats/ftrace/text_scan.h"

// A field is {name} for a decimal, {name:x} for hexadecimal, and {name:s} for the shortest text
// that lets the rest fit. One with no name is passed over. The patterns of a row are tried in turn.
static const struct {
    const char *events; // each between spaces
    const char *patterns[4];
} KNOWN[] = {
    {" sched_switch ",
     {"prev_comm={prev_comm:s} prev_pid={prev_pid} prev_prio={prev_prio} prev_state={prev_state:s} "
      "==> next_comm={next_comm:s} next_pid={next_pid} next_prio={next_prio}",
      "{prev_comm:s}:{prev_pid} [{prev_prio}] {prev_state:s} ==> {next_comm:s}:{next_pid} "
      "[{next_prio}]"}},
    {" sched_waking sched_wakeup sched_wakeup_new ",
     {"comm={comm:s} pid={pid} prio={prio} target_cpu={target_cpu}",
      "{comm:s}:{pid} [{prio}]{:s} CPU:{target_cpu}"}},
    {" sched_blocked_reason ",
     {"pid={pid} iowait={io_wait} caller={caller:s}+{:s}",
      "pid={pid} iowait={io_wait} caller={caller:s}"}},
    {" cpu_idle cpu_frequency ", {"state={state} cpu_id={cpu_id}"}},
    {" sys_enter ", {"NR {id} ({arg0:x}, {arg1:x}, {arg2:x}, {arg3:x}, {arg4:x}, {arg5:x})"}},
    {" sys_exit ", {"NR {id} = {ret}"}},
    {" sys_exit_* ", {"0x{ret:X}"}},
    {" print bprint bputs ",
     {"ip={ip:s} fmt={fmt:s} buf={:s}", "ip={ip:s} buf={buf:s}", "{ip:s}: {buf:s}", "{buf:s}"}},
    {" funcgraph_entry ", {"--> {func:s} ({depth}){:s}"}},
    {" funcgraph_exit ",
     {"<-- {func:s} ({depth}) (start: {calltime:x}  end: {rettime:x}){:s}",
      "<-- {func:s} ({depth}){:s}"}},
    {" sched_process_fork ",
     {"comm={parent_comm:s} pid={parent_pid} child_comm={child_comm:s} child_pid={child_pid}"}},
    {" workqueue_execute_start workqueue_execute_end ",
     {"work struct {work:x}: function {function:s}"}},
    {" function ",
     {"ip={ip:s} parent_ip={parent_ip:s}", "{ip:s} <-- {parent_ip:s}", "{ip:s} <-{parent_ip:s}",
      "{ip:s}"}},
};

enum { PATTERNS = COUNT_OF(KNOWN->patterns) };
enum { MOST_INNER_TEXT = 128 }; // of a field that is not the last, which bounds the search

// A literal, and the field after it. The last step of a pattern has only the first.
struct pattern_step {
    struct text literal, name;
    enum { STEP_DECIMAL, STEP_HEX, STEP_SIGNED_HEX, STEP_TEXT, STEP_END } kind;
};

struct event_syntax {
    bool is_known, has_colons;
    size_t steps[PATTERNS]; // one more than the index of each pattern's first
};

// Patterns.

static void compile(struct payload_parser *p, const char *pattern) {
    for (const char *open; (open = strchr(pattern, '{')); pattern = strchr(open, '}') + 1) {
        struct text name = {open + 1, strcspn(open + 1, ":}")};
        char type = name.at[name.size] == ':' ? name.at[name.size + 1] : 'd';
        *vec_add(&p->steps) = (struct pattern_step){text_between(pattern, open), name,
                                                    type == 's'   ? STEP_TEXT
                                                    : type == 'x' ? STEP_HEX
                                                    : type == 'X' ? STEP_SIGNED_HEX
                                                                  : STEP_DECIMAL};
    }
    *vec_add(&p->steps) = (struct pattern_step){text_of(pattern), .kind = STEP_END};
}

static NOINLINE void learn(struct payload_parser *p, struct text event,
                           struct event_syntax *syntax) {
    syntax->is_known = true;
    syntax->has_colons = text_starts_with(event, "sys_enter_");
    if (text_starts_with(event, "sys_exit_"))
        event = text_of("sys_exit_*");
    SCOPED(free_string) char *word = format_string(" %.*s ", (int)event.size, event.at);
    for (size_t row = 0; row < COUNT_OF(KNOWN); row++) {
        for (size_t i = 0; strstr(KNOWN[row].events, word) && i < PATTERNS; i++) {
            if (!KNOWN[row].patterns[i])
                break;
            syntax->steps[i] = p->steps.count + 1;
            compile(p, KNOWN[row].patterns[i]);
        }
    }
}

static inline bool has_literal(const char *at, const char *end, struct text literal) {
    return (size_t)(end - at) >= literal.size && memcmp(at, literal.at, literal.size) == 0;
}

// `at` is past the step's literal. Gives the place after the last value, or NULL.
__attribute__((nonnull)) static struct text_value *
match(const struct pattern_step *step, const char *at, const char *end, struct text_value *value) {
    for (; step->kind != STEP_END; step++) {
        struct text next = step[1].literal;
        struct text_value *after = value + (step->name.size > 0);
        const char *start = at;
        if (step->kind == STEP_TEXT) {
            const char *last = MIN(end - at, MOST_INNER_TEXT) + at;
            struct text_value *done = next.size ? NULL : after;
            for (at = next.size ? at : end; !done && at < last; at += !done)
                if (*at == *next.at && has_literal(at, end, next))
                    done = match(step + 1, at + next.size, end, after);
            if (step->name.size)
                *value = (struct text_value){step->name, text_between(start, at), 0, TYPE_STRING};
            return done;
        }
        value->name = step->name;
        value->type = step->kind == STEP_HEX ? TYPE_POINTER : TYPE_INT;
        at = step->kind == STEP_DECIMAL ? scan_signed(at, (int64_t *)&value->word)
                                        : scan_hex(at, &value->word);
        if (!at || at > end || !has_literal(at, end, next))
            return NULL;
        at += next.size;
        value = after;
    }
    return at == end ? value : NULL;
}

// Names and values.

// Digits with many zeros before them are a pointer's, in hexadecimal.
static bool is_plain_decimal(struct text text) {
    enum { MOST_PADDED = 3 };
    return text.size <= MOST_PADDED || *text.at != '0';
}

static bool scan_unsigned(struct text text, uint64_t *word) {
    *word = 0;
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.at[i]) || __builtin_mul_overflow(*word, 10, word) ||
            __builtin_add_overflow(*word, text.at[i] - '0', word))
            return false;
    return true;
}

// A number may be followed by its unit, as in `3621 [ns]`.
static enum value_type type_of(struct text text, uint64_t *word) {
    const char *end = text.at + text.size;
    if (text_starts_with(text, "0x"))
        return scan_hex(text.at, word) == end ? TYPE_POINTER : TYPE_STRING;
    if (!text.size || !is_plain_decimal(text))
        return TYPE_STRING;
    const char *after = scan_signed(text.at, (int64_t *)word);
    if (after)
        return after == end || text_is(text_between(after, end), " [ns]") ? TYPE_INT : TYPE_STRING;
    if (!scan_unsigned(text, word))
        return TYPE_STRING;
    return *word > INT64_MAX ? TYPE_UINT : TYPE_INT;
}

static void add_value(struct payload *payload, struct text name, struct text text,
                      bool is_in_brackets) {
    text = without_spaces(text);
    text.size -= text_ends_with(text, ",");
    text.size -= is_in_brackets && (text_ends_with(text, "]") || text_ends_with(text, ")"));
    struct text_value *value = &payload->values[payload->count++];
    *value = (struct text_value){name, text, 0, TYPE_STRING};
    if (text.size >= 2 && *text.at == '"' && text_ends_with(text, "\""))
        value->text = (struct text){text.at + 1, text.size - 2};
    else if (!text_ends_with(name, "comm") && !text_ends_with(name, "name"))
        value->type = type_of(text, &value->word);
}

// The start of the name before `sign`, or NULL if there is none.
static const char *name_before(const char *start, const char *sign) {
    const char *name = sign;
    while (name > start && is_word_char(name[-1]))
        name--;
    bool is_apart =
        name == start || name[-1] == ' ' || name[-1] == ',' || name[-1] == '[' || name[-1] == '(';
    return name < sign && !is_digit(*name) && is_apart ? name : NULL;
}

// A value goes on up to the next name. What comes before the first is the field `text`.
static void split(struct text text, char sign, struct payload *payload) {
    const char *end = text.at + text.size, *value = text.at;
    struct text name = text_of("text");
    bool is_in_brackets = false;
    for (const char *at = value;
         payload->count < MOST_VALUES - 1 && (at = memchr(at, sign, end - at));) {
        const char *next = name_before(value, at++);
        if (!next || (next == value && value > text.at))
            continue;
        bool opens = next > value && (next[-1] == '[' || next[-1] == '(');
        if (value > text.at || next - opens > value)
            add_value(payload, name, text_between(value, next - opens), is_in_brackets);
        name = text_between(next, at - 1);
        is_in_brackets = opens;
        value = at;
        if (at < end && *at == '"')
            at = memchr(at + 1, '"', end - at - 1) ?: at;
    }
    if (text.size)
        add_value(payload, name, text_between(value, end), is_in_brackets);
}

// The arguments of a system call are in hexadecimal, which older kernels do not say.
static void split_arguments(struct text text, struct payload *payload) {
    split(text, ':', payload);
    for (struct text_value *value = payload->values; value < payload->values + payload->count;
         value++)
        if (scan_hex(value->text.at, &value->word) == value->text.at + value->text.size)
            value->type = TYPE_POINTER;
}

void payload_parse(struct payload_parser *p, struct text event, struct text text,
                   struct payload *payload) {
    uint32_t id = string_pool_intern(&p->events, event);
    struct event_syntax *syntax = vec_slot(&p->syntaxes, id);
    if (unlikely(!syntax->is_known))
        learn(p, event, syntax);
    const char *end = text.at + text.size;
    for (size_t i = 0; i < PATTERNS && syntax->steps[i]; i++) {
        const struct pattern_step *first = &p->steps.at[syntax->steps[i] - 1];
        const struct text_value *after =
            has_literal(text.at, end, first->literal)
                ? match(first, text.at + first->literal.size, end, payload->values)
                : NULL;
        if (after) {
            payload->pattern = syntax->steps[i];
            payload->misfits = false;
            payload->count = after - payload->values;
            return;
        }
    }
    payload->pattern = payload->count = 0;
    payload->misfits = syntax->steps[0];
    if (syntax->has_colons && !memchr(text.at, '=', text.size))
        split_arguments(text, payload);
    else
        split(text, '=', payload);
}

void payload_parser_deinit(struct payload_parser *p) {
    string_pool_deinit(&p->events);
    vec_deinit(&p->syntaxes);
    vec_deinit(&p->steps);
}
