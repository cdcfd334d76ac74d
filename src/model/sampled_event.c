#include "model/sampled_event.h"

// An event is `name:modifiers`, `name/terms/modifiers` or `pmu/terms/modifiers`. The other
// modifiers say how it is sampled or scheduled, as perf-list(1) has it.
#define COUNTING_MODIFIERS "ukhIGH"
#define MODIFIERS COUNTING_MODIFIERS "pPSDWebRX"

struct event_syntax {
    struct text head, terms;
    unsigned modifiers; // a bit for each of MODIFIERS
    struct text number; // such as " #2"
};

static struct text first_of(struct text text, const char *end) {
    return (struct text){text.at, end - text.at};
}

// Takes `size` bytes off the end, if they are all modifiers.
static bool take_modifiers(struct text *text, size_t size, unsigned *modifiers) {
    unsigned found = 0;
    for (size_t i = text->size - size; i < text->size; i++) {
        const char *letter = strchr(MODIFIERS, text->at[i]);
        if (!letter || !*letter)
            return false;
        found |= 1U << (strlen(MODIFIERS) - strlen(letter));
    }
    *modifiers |= found;
    text->size -= size;
    return true;
}

static void take_modifiers_after_colon(struct text *text, unsigned *modifiers) {
    const char *colon = text->size ? memrchr(text->at, ':', text->size) : NULL;
    if (colon && take_modifiers(text, text->at + text->size - colon - 1, modifiers))
        text->size--;
}

static struct event_syntax parse(struct text name) {
    const char *number = memmem(name.at, name.size, " #", strlen(" #")) ?: name.at + name.size;
    struct event_syntax e = {first_of(name, number), .number = text_skip(name, number - name.at)};
    take_modifiers_after_colon(&e.head, &e.modifiers);
    const char *first = memchr(e.head.at, '/', e.head.size);
    const char *last = memrchr(e.head.at, '/', e.head.size);
    if (first == last || !take_modifiers(&e.head, e.head.at + e.head.size - last - 1, &e.modifiers))
        return e;
    e.head = first_of(e.head, first);
    e.terms = (struct text){first + 1, last - first - 1};
    take_modifiers_after_colon(&e.terms, &e.modifiers);
    return e;
}

static bool is_about_sampling(const char *term) {
    static const char *const NAMES[] = {"period",     "freq",      "time",       "call-graph",
                                        "stack-size", "max-stack", "branch_type"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (text_is((struct text){term, strcspn(term, "=")}, NAMES[i]))
            return true;
    return false;
}

static void add_counting_terms(struct buffer *out, struct text terms) {
    SCOPED(buffer_deinit) struct buffer copy = {0};
    buffer_add_text(&copy, terms);
    for (char *rest = buffer_string(&copy), *term; (term = strsep(&rest, ","));)
        if (*term && !is_about_sampling(term))
            buffer_printf(out, "%s%s", out->count ? "," : "", term);
}

// As Linux names them on x86, on Arm's cores and on Apple's.
static bool is_a_core(struct text pmu) {
    return text_starts_with(pmu, "cpu_") || text_starts_with(pmu, "armv") ||
           text_starts_with(pmu, "apple_");
}

// A number, as in `r1a` or `event=0x1a`, may mean something else to each kind of core.
static bool is_numbered(const char *terms) {
    size_t digits = *terms == 'r' ? strspn(terms + 1, "0123456789abcdefx") : 0;
    return (digits && strchr(",:", terms[1 + digits])) || strstr(terms, "event=") ||
           strstr(terms, "config=");
}

void sampled_event_format(struct buffer *out, struct text name) {
    if (sampled_event_take_unit(&(struct text){name.at, name.size}))
        return buffer_add_text(out, name);
    struct event_syntax e = parse(name);
    SCOPED(buffer_deinit) struct buffer terms = {0};
    add_counting_terms(&terms, e.terms);
    const char *separator = ":";
    if (!terms.count) {
        buffer_add_text(out, e.head);
    } else if (is_a_core(e.head) && !is_numbered(buffer_string(&terms))) {
        buffer_add_text(out, buffer_text(&terms));
    } else {
        buffer_add_text(out, e.head);
        buffer_printf(out, "/%s/", buffer_string(&terms));
        separator = "";
    }
    for (size_t i = 0; i < strlen(COUNTING_MODIFIERS); i++) {
        if (e.modifiers >> i & 1) {
            buffer_printf(out, "%s%c", separator, COUNTING_MODIFIERS[i]);
            separator = "";
        }
    }
    buffer_add_text(out, e.number);
}

bool sampled_event_is_clock(struct text name) {
    return text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock") ||
           text_is(name, "cpu/nanoseconds");
}

const char *stated_unit_name(enum stated_unit unit) {
    static const char *const NAMES[STATED_UNITS] = {"", "count", "nanoseconds", "bytes"};
    return NAMES[unit];
}

enum stated_unit sampled_event_take_unit(struct text *name) {
    const char *slash = name->size ? memrchr(name->at, '/', name->size) : NULL;
    for (enum stated_unit unit = STATES_COUNT; slash && unit < STATED_UNITS; unit++) {
        if (text_is(text_skip(*name, slash + 1 - name->at), stated_unit_name(unit))) {
            *name = first_of(*name, slash);
            return unit;
        }
    }
    return STATES_NO_UNIT;
}

enum stated_unit sampled_event_unit(struct text name) {
    return sampled_event_take_unit(&name)
               ?: (sampled_event_is_clock(name) ? STATES_NANOSECONDS : STATES_COUNT);
}

bool sampled_event_follows_time(struct text name) {
    return !name.size || sampled_event_is_clock(name) ||
           memmem(name.at, name.size, "cycles", strlen("cycles"));
}

bool sampled_event_is_tracepoint(struct text name) {
    struct text head = parse(name).head;
    return memchr(head.at, ':', head.size) && !text_starts_with(head, "mem:");
}

bool sampled_event_is_switch(struct text name) {
    static const char *const NAMES[] = {"sched:sched_switch", "sched/sched_switch", "sched_switch",
                                        "context-switches", "cs"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        size_t size = strlen(NAMES[i]);
        if (text_starts_with(name, NAMES[i]) && (name.size == size || strchr(":/", name.at[size])))
            return true;
    }
    return false;
}
