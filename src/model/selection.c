#include "model/selection.h"

#include <fnmatch.h>

#include "model/sampled_event.h"

static int64_t ns_of_unit(const char *name) {
    static const struct {
        const char *name;
        int64_t ns;
    } UNITS[] = {
        {"", 1},
        {"ns", 1},
        {"us", 1000},
        {"µs", 1000},
        {"ms", 1000000},
        {"s", NS_PER_SECOND},
        {"m", 60 * NS_PER_SECOND},
        {"min", 60 * NS_PER_SECOND},
        {"h", 3600 * NS_PER_SECOND},
    };
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (strcmp(name, UNITS[i].name) == 0)
            return UNITS[i].ns;
    return 0;
}

// In integers, since a double cannot hold a time since 1970 to the nanosecond.
bool parse_duration(const char *text, int64_t *ns) {
    size_t whole = strspn(text, "0123456789");
    const char *fraction = text + whole + (text[whole] == '.');
    size_t decimals = strspn(fraction, "0123456789");
    int64_t unit = ns_of_unit(fraction + decimals + (fraction[decimals] == ' '));
    if (unit == 0 || whole + decimals == 0 || (decimals && !fraction[decimals]))
        return false;
    int64_t sum = 0, part = 0;
    for (size_t i = 0; i < whole; i++)
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, text[i] - '0', &sum))
            return false;
    for (size_t i = decimals; i > 0; i--)
        part = (part + (fraction[i - 1] - '0') * unit) / 10;
    return !__builtin_mul_overflow(sum, unit, &sum) && !__builtin_add_overflow(sum, part, ns);
}

bool parse_time_bound(const char *text, struct time_bound *bound) {
    bound->kind = *text == '+'   ? BOUND_AFTER_START
                  : *text == '-' ? BOUND_BEFORE_END
                                 : BOUND_ABSOLUTE;
    return parse_duration(text + (bound->kind != BOUND_ABSOLUTE), &bound->ns);
}

static bool is_relative(struct time_bound bound) {
    return bound.kind == BOUND_AFTER_START || bound.kind == BOUND_BEFORE_END;
}

static int64_t resolve(struct time_bound bound, struct time_range trace, int64_t otherwise) {
    switch (bound.kind) {
    case BOUND_ABSOLUTE:
        return bound.ns;
    case BOUND_AFTER_START:
        return add_clamped(trace.start, bound.ns);
    case BOUND_BEFORE_END:
        return subtract_clamped(trace.end, bound.ns);
    default:
        return otherwise;
    }
}

void time_window_resolve(struct time_window *window, struct time_range trace) {
    window->range = (struct time_range){resolve(window->from, trace, INT64_MIN),
                                        resolve(window->until, trace, INT64_MAX)};
    window->is_resolved = true;
}

struct time_window time_window_of(struct time_bound from, struct time_bound until) {
    struct time_window window = {from, until};
    if (!is_relative(from) && !is_relative(until))
        time_window_resolve(&window, NO_TIME_RANGE);
    return window;
}

bool selection_range_is_reversed(const struct selection *s) {
    return s->from.kind == s->until.kind &&
           (s->from.kind == BOUND_BEFORE_END ? s->from.ns < s->until.ns : s->from.ns > s->until.ns);
}

// A name like `operator[]` is not a glob for itself, so it is also compared as it is.
static bool matches(const pattern_list *patterns, const char *text) {
    vec_each (pattern, patterns)
        if (strcmp(*pattern, text) == 0 || fnmatch(*pattern, text, 0) == 0)
            return true;
    return patterns->count == 0;
}

// An event may have several categories, joined by commas.
static bool matches_category(const pattern_list *patterns, const char *categories) {
    SCOPED(free_string) char *copy = format_string("%s", categories);
    bool found = matches(patterns, categories);
    for (char *rest = copy; rest && !found;)
        found = matches(patterns, strsep(&rest, ","));
    return found;
}

bool selection_takes_name(const struct selection *s, const struct catalog *catalog, uint32_t name,
                          uint32_t category) {
    return matches(&s->names, catalog_text(catalog, name).at) &&
           matches_category(&s->categories, catalog_text(catalog, category).at);
}

static bool lists(const number_list *numbers, bool has_number, int64_t wanted) {
    vec_each (number, numbers)
        if (has_number && *number == wanted)
            return true;
    return numbers->count == 0;
}

bool selection_takes_thread(const struct selection *s, const struct catalog *catalog,
                            uint32_t process, uint32_t thread) {
    return lists(&s->pids, process, catalog->processes.at[process].pid) &&
           lists(&s->tids, thread, catalog->threads.at[thread].tid);
}

void selection_deinit(struct selection *s) {
    vec_deinit(&s->names);
    vec_deinit(&s->categories);
    vec_deinit(&s->pids);
    vec_deinit(&s->tids);
}

bool class_test_takes(struct class_test *test, const struct catalog *catalog, uint32_t class) {
    struct class_verdict *verdict = vec_slot(&test->verdicts, class);
    const struct event_class *entry = &catalog->classes.at[class];
    if (unlikely(!verdict->is_known))
        *verdict = (struct class_verdict){
            true, selection_takes_name(test->selection, catalog, entry->name, entry->category)};
    return verdict->is_taken;
}

static bool takes_profile(const struct selection *s, const struct catalog *catalog,
                          const struct event_class *class) {
    SCOPED(buffer_deinit) struct buffer name = {0};
    sampled_event_format(&name, catalog_text(catalog, class->name));
    struct text stem = buffer_text(&name);
    bool has_name = matches(&s->names, buffer_string(&name));
    if (!has_name && sampled_event_take_unit(&stem)) {
        name.count = stem.size;
        has_name = matches(&s->names, buffer_string(&name));
    }
    return has_name && matches_category(&s->categories, catalog_text(catalog, class->category).at);
}

bool class_test_takes_event(struct class_test *test, const struct catalog *catalog,
                            const struct event *event) {
    if (class_test_takes(test, catalog, event->class))
        return true;
    if (event->kind != EVENT_SAMPLE)
        return false;
    struct class_verdict *verdict = vec_slot(&test->profile_verdicts, event->class);
    if (unlikely(!verdict->is_known))
        *verdict = (struct class_verdict){
            true, takes_profile(test->selection, catalog, &catalog->classes.at[event->class])};
    return verdict->is_taken;
}

void class_test_deinit(struct class_test *test) {
    vec_deinit(&test->verdicts);
    vec_deinit(&test->profile_verdicts);
}
