#include "model/selection.h"

#include <fnmatch.h>

#include "model/sampled_event.h"
#include "model/time_of_day.h"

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
    if (parse_time_of_day(text, bound))
        return true;
    *bound = (struct time_bound){*text == '+'   ? BOUND_AFTER_START
                                 : *text == '-' ? BOUND_BEFORE_END
                                                : BOUND_ABSOLUTE};
    return parse_duration(text + (bound->kind != BOUND_ABSOLUTE), &bound->ns);
}

static bool depends_on_trace(struct time_bound bound) {
    return bound.kind != BOUND_NONE && bound.kind != BOUND_ABSOLUTE;
}

static int64_t resolve(struct time_bound bound, struct time_range trace, int64_t wall_offset,
                       int64_t otherwise) {
    struct time_range since_1970 = {add_clamped(trace.start, wall_offset),
                                    add_clamped(trace.end, wall_offset)};
    switch (bound.kind) {
    case BOUND_ABSOLUTE:
        return bound.ns;
    case BOUND_AFTER_START:
        return add_clamped(trace.start, bound.ns);
    case BOUND_BEFORE_END:
        return subtract_clamped(trace.end, bound.ns);
    case BOUND_TIME_OF_DAY:
    case BOUND_DATE:
        return subtract_clamped(place_time_of_day(bound, since_1970), wall_offset);
    default:
        return otherwise;
    }
}

void time_window_resolve(struct time_window *window, const struct catalog *catalog,
                         struct time_range trace) {
    bool from_needs_clock = bound_is_by_wall_clock(window->from),
         until_needs_clock = bound_is_by_wall_clock(window->until);
    int64_t wall_offset = 0;
    bool lacks_clock =
        (from_needs_clock || until_needs_clock) && !find_wall_offset(catalog, trace, &wall_offset);
    window->range = (struct time_range){resolve(window->from, trace, wall_offset, INT64_MIN),
                                        resolve(window->until, trace, wall_offset, INT64_MAX)};
    window->is_resolved = true;
    if (trace.start > trace.end)
        return;
    if (lacks_clock)
        window->fault = WINDOW_LACKS_WALL_CLOCK;
    else if (from_needs_clock && until_needs_clock && window->range.start > window->range.end)
        window->fault = WINDOW_IS_REVERSED;
}

bool time_window_ok(const struct time_window *window, struct error *err) {
    if (window->fault == WINDOW_IS_REVERSED)
        return fail(
            err,
            "--from is after --until, on the day of the trace; give them dates if they are on different days");
    return window->fault == WINDOW_IS_SOUND ||
           fail(
               err,
               "--%s: the trace does not know the time of day; give a time of its own such as 1.5s, as `print --clock-seconds` shows them",
               bound_is_by_wall_clock(window->from) ? "from" : "until");
}

struct time_window time_window_of(struct time_bound from, struct time_bound until) {
    struct time_window window = {from, until};
    if (!depends_on_trace(from) && !depends_on_trace(until))
        time_window_resolve(&window, NULL, NO_TIME_RANGE);
    return window;
}

bool selection_range_is_reversed(const struct selection *s) {
    return s->from.kind == s->until.kind && !bound_is_by_wall_clock(s->from) &&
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
