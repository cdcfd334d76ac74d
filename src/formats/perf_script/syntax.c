#include "formats/perf_script/syntax.h"

#include <ctype.h>

#include "formats/text_profile.h"
#include "model/ids.h"

enum { PERIOD_WIDTH = 10, US_DIGITS = 6, NS_DIGITS = 9, ADDRESS_DIGITS = 16 };

// The word in hand, and what follows it.
struct words {
    struct text word, rest;
    size_t blanks; // before it
};

static void next_word(struct words *w) {
    struct text rest = without_first_blanks(w->rest);
    size_t size = 0;
    while (size < rest.size && !is_blank(rest.at[size]))
        size++;
    *w = (struct words){{rest.at, size}, text_skip(rest, size), w->rest.size - rest.size};
}

static bool parse_id(struct text text, int64_t *id) {
    *id = -1;
    return text_is(text, "-1") || parse_digits(text, id);
}

// A number that is wider is a period.
static bool parse_task(const struct words *w, struct script_head *head) {
    struct text word = w->word;
    const char *slash = memchr(word.at, '/', word.size);
    if (!slash && w->blanks + word.size > PERIOD_WIDTH && head->comm.size)
        return false;
    return (!slash || parse_id((struct text){word.at, slash - word.at}, &head->pid)) &&
           parse_id(text_skip(word, slash ? slash + 1 - word.at : 0), &head->tid);
}

static bool parse_cpu(struct text word, struct script_head *head) {
    int64_t cpu;
    if (!text_starts_with(word, "[") || !text_ends_with(word, "]"))
        return false;
    struct text inside = {word.at + 1, word.size - strlen("[]")};
    if (text_is(inside, "-01"))
        return true;
    if (!parse_digits(inside, &cpu) || cpu >= MAX_CPUS)
        return false;
    head->cpu = (int32_t)cpu;
    return true;
}

static bool parse_mode(struct text word, struct script_head *head) {
    static const char LETTERS[CPU_MODES] = {[MODE_KERNEL] = 'K',
                                            [MODE_USER] = 'U',
                                            [MODE_HYPERVISOR] = 'H',
                                            [MODE_GUEST_KERNEL] = 'G',
                                            [MODE_GUEST_USER] = 'g'};
    const char *letter = word.size == 1 ? memchr(LETTERS, *word.at, sizeof LETTERS) : NULL;
    head->mode = letter ? letter - LETTERS : MODE_UNKNOWN;
    return letter;
}

static bool parse_time(struct text word, int64_t *ts) {
    const char *point = text_ends_with(word, ":") ? memchr(word.at, '.', word.size) : NULL;
    if (!point)
        return false;
    struct text decimals = {point + 1, word.at + word.size - point - strlen(".:")};
    int64_t seconds, fraction;
    if ((decimals.size != US_DIGITS && decimals.size != NS_DIGITS) ||
        !parse_digits((struct text){word.at, point - word.at}, &seconds) ||
        !parse_digits(decimals, &fraction) || seconds >= INT64_MAX / NS_PER_SECOND)
        return false;
    *ts = seconds * NS_PER_SECOND + fraction * (decimals.size == US_DIGITS ? 1000 : 1);
    return true;
}

// An address, too, may be all decimal digits, but it is wider. Without a time, only its width tells
// a period from the tid of a thread whose name ends in a number.
static bool take_period(const struct words *w, struct script_head *head) {
    size_t width = w->blanks + w->word.size;
    struct words next = *w;
    next_word(&next);
    bool has_event = text_ends_with(next.word, ":");
    bool fits = has_event ? head->has_time || width > PERIOD_WIDTH : width <= ADDRESS_DIGITS;
    int64_t period;
    if (!fits || !parse_digits(w->word, &period))
        return false;
    head->period = period;
    return true;
}

// And not a time that is damaged.
static bool is_event_name(struct text word) {
    return word.size > 1 && text_ends_with(word, ":") &&
           !(isdigit((uint8_t)*word.at) && memchr(word.at, '.', word.size));
}

// The word in hand is the first after the thread's name. Without a task, a word and a colon are too
// little to go by.
static bool parse_fields(struct words w, struct script_head *head) {
    if ((head->has_task = parse_task(&w, head)))
        next_word(&w);
    if (parse_cpu(w.word, head))
        next_word(&w);
    if (parse_mode(w.word, head))
        next_word(&w);
    if ((head->has_time = parse_time(w.word, &head->ts)))
        next_word(&w);
    if (take_period(&w, head))
        next_word(&w);
    if (is_event_name(w.word)) {
        head->event = (struct text){w.word.at, w.word.size - 1};
        next_word(&w);
    }
    head->rest = (struct text){w.word.at - w.blanks, w.blanks + w.word.size + w.rest.size};
    return head->has_time || (head->event.size && (head->has_task || head->period));
}

// A thread's name may have blanks and numbers, so each word in turn is tried as the first field.
bool parse_script_head(struct text line, struct script_head *head) {
    enum { MAX_COMM_SIZE = 64 };
    struct words w = {.rest = line};
    next_word(&w);
    for (const char *start = w.word.at; w.word.size && w.word.at - start <= MAX_COMM_SIZE;
         next_word(&w)) {
        *head = (struct script_head){without_last_blanks((struct text){start, w.word.at - start}),
                                     .pid = -1, .cpu = NO_CPU};
        if (parse_fields(w, head))
            return true;
    }
    return false;
}

// Both a module and a symbol may have parentheses: `f(int) (/bin/app (deleted))`. What follows a
// module, such as `insn: 48 89 c8`, goes with it.
static struct text take_module(struct text *text) {
    const char *close = memrchr(text->at, ')', text->size);
    size_t end = close ? close + 1 - text->at : 0;
    for (size_t at = end, depth = 0; at-- > 1;) {
        depth += (text->at[at] == ')') - (text->at[at] == '(');
        if (depth)
            continue;
        struct text module = {text->at + at + 1, end - at - strlen("()")};
        bool is_plain = text_starts_with(module, "/") || text_starts_with(module, "[");
        if (!is_blank(text->at[at - 1]) || (end < text->size && !is_plain))
            break;
        text->size = at;
        return module;
    }
    return text_of("");
}

static struct text without_offset(struct text symbol) {
    struct text stem = symbol;
    while (stem.size && isxdigit((uint8_t)stem.at[stem.size - 1]))
        stem.size--;
    return text_ends_with(stem, "+0x") ? (struct text){stem.at, stem.size - strlen("+0x")} : symbol;
}

static struct text if_known(struct text name) {
    return text_is(name, "[unknown]") ? text_of("") : name;
}

static bool parse_address(const struct words *w, struct script_frame *frame) {
    struct trace_id number;
    if (w->word.size > ADDRESS_DIGITS || !trace_id_from_hex(w->word, &number))
        return false;
    frame->address = number.low;
    frame->is_aligned = w->blanks + w->word.size > ADDRESS_DIGITS;
    frame->symbol = if_known(without_offset(without_last_blanks(without_first_blanks(w->rest))));
    return true;
}

// With `-F +addr` there are two addresses, and the code's is the later.
bool parse_script_frame(struct text line, struct script_frame *frame) {
    frame->module = if_known(take_module(&line));
    struct words w = {.rest = line};
    next_word(&w);
    if (!parse_address(&w, frame))
        return false;
    for (next_word(&w); w.word.size; next_word(&w))
        if (w.blanks + w.word.size > ADDRESS_DIGITS)
            parse_address(&w, frame);
    return true;
}
