#include "cli/id_option.h"

#include "store/short_ids.h"
#include "store/spans.h"

// A double click selects a short id without its dots.
struct id_option parse_id_option(const struct command *command, const char *text) {
    struct id_option option = {0};
    if (!text)
        return option;
    bool is_marked = text_starts_with(text_of(text), SHORT_ID_MARK);
    struct text tail = text_skip(text_of(text), is_marked ? strlen(SHORT_ID_MARK) : 0);
    if (!is_marked)
        option.whole = id_readings_of(text);
    if (tail.size >= LEAST_ID_DIGITS && trace_id_from_hex(tail, &option.completed))
        option.tail = tail;
    if (!option.whole.count && !option.tail.size)
        wrong_usage(command, "--id takes a number, hex digits or a traceparent, and not \"%s\"",
                    text);
    return option;
}

const struct trace_id *pick_id(struct id_option *option, const struct store *store,
                               struct error *err) {
    const struct trace_id *whole = store_pick_id(store, &option->whole);
    if (!option->tail.size || (whole && store_has_id(store, *whole)))
        return whole;
    return short_id_complete(store, option->tail, &option->completed, err) ? &option->completed
                                                                           : NULL;
}
