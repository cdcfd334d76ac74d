#include "model/sampled_event.h"

// As Linux names them on x86, on Arm's cores and on Apple's.
static bool is_of_a_core(struct text name) {
    return text_starts_with(name, "cpu_") || text_starts_with(name, "armv") ||
           text_starts_with(name, "apple_");
}

// A number, as in `r1a` or `event=0x1a`, may mean something else to each kind of core.
static bool is_numbered(const char *terms) {
    size_t digits = *terms == 'r' ? strspn(terms + 1, "0123456789abcdefx") : 0;
    return (digits && strchr(",:", terms[1 + digits])) || strstr(terms, "event=") ||
           strstr(terms, "config=");
}

void sampled_event_format(struct buffer *out, struct text name) {
    const char *first = is_of_a_core(name) ? memchr(name.at, '/', name.size) : NULL;
    const char *last = first ? memrchr(name.at, '/', name.size) : NULL;
    if (first == last)
        return buffer_add_text(out, name);
    SCOPED(free_string) char *terms = format_string("%.*s", (int)(last - first - 1), first + 1);
    if (is_numbered(terms))
        return buffer_add_text(out, name);
    struct text modifiers = text_skip(name, last + 1 - name.at);
    buffer_add_string(out, terms);
    buffer_add_string(out, modifiers.size && *modifiers.at != ':' ? ":" : "");
    buffer_add_text(out, modifiers);
}

bool sampled_event_is_clock(struct text name) {
    return text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock");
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
