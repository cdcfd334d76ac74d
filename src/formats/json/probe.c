#include "formats/json/probe.h"

#include "base/lines.h"
#include "formats/json/record.h"
#include "model/stream.h"

// What the names of objects' members give away.
struct clues {
    bool has_names, has_event_names, has_phase, has_events;
};

// Stops early at a name that settles the matter.
static const char *search_object(struct json_scanner *s, const char *at, struct clues *clues) {
    for (at = json_skip_commas(at + 1); *at == '"'; at = json_next_item(s, at, '}')) {
        struct text name;
        at = json_name(s, at, &name);
        if (s->failed_at)
            break;
        enum json_member member = json_member_named(name);
        clues->has_names = true;
        clues->has_event_names |= member != MEMBER_OTHER;
        clues->has_phase = member == MEMBER_PH;
        clues->has_events = text_is(name, JSON_EVENTS_MEMBER);
        if (clues->has_phase || clues->has_events)
            return at;
        at = json_tree(s, at);
    }
    return json_end_object(s, at);
}

// Where the text goes on after `word` in quotes of either kind, or NULL.
static const char *skip_quoted(const char *at, const char *word) {
    size_t size = strlen(word);
    bool fits = (*at == '"' || *at == '\'') && !strncmp(at + 1, word, size) && at[size + 1] == *at;
    return fits ? json_skip_space(at + size + 2) : NULL;
}

static bool is_phase_member(const char *at) {
    at = skip_quoted(at, "ph");
    if (!at)
        return false;
    at = json_skip_space(at + (*at == ':'));
    return (*at == '"' || *at == '\'') && at[1] && at[2] == *at;
}

// What text with a syntax error was meant to be. A control character gives away a binary format.
static enum json_form form_of_damaged(const struct json_scanner *s, bool may_be_wrapped) {
    if (!s->failed_at || s->failed_at == s->end)
        return JSON_NO_TRACE;
    for (const char *at = s->start; at < s->end; at++) {
        if ((unsigned char)*at < ' ' && json_skip_space(at) == at)
            break;
        if (may_be_wrapped && skip_quoted(at, JSON_EVENTS_MEMBER))
            return JSON_WRAPPED;
        if (is_phase_member(at))
            return JSON_EVENTS;
    }
    return JSON_NO_TRACE;
}

// Whether an object after the first, which ends at `at`, has a phase.
static bool has_later_event(struct json_scanner *s, const char *at) {
    struct clues clues = {0};
    for (at = json_skip_commas(at); *at == '{' && !clues.has_phase; at = json_skip_commas(at))
        at = search_object(s, at, &clues);
    return clues.has_phase;
}

static enum json_form form_of_array(struct json_scanner *s, const char *at) {
    struct clues clues = {0};
    bool has_other_objects = false;
    for (at = json_skip_commas(at + 1); *at == '{'; at = json_skip_commas(at)) {
        has_other_objects = clues.has_names;
        at = search_object(s, at, &clues);
        if (clues.has_phase)
            return JSON_EVENTS;
    }
    // The first event may be long or damaged, and a trace may have none.
    bool is_trace = s->failed_at ? clues.has_event_names && !has_other_objects
                                 : !clues.has_names && json_skip_space(at + (*at == ']')) == s->end;
    return is_trace ? JSON_EVENTS : form_of_damaged(s, false);
}

static enum json_form form_of_object(struct json_scanner *s, const char *at, bool may_go_on) {
    static const char QUOTED[] = "\"" JSON_EVENTS_MEMBER "\"";
    struct clues clues = {0};
    const char *after = search_object(s, at, &clues);
    if (clues.has_phase || clues.has_events)
        return clues.has_phase ? JSON_EVENTS : JSON_WRAPPED;
    if (!s->failed_at)
        return has_later_event(s, after) ? JSON_EVENTS : form_of_damaged(s, false);
    bool is_wrapped =
        s->failed_at == s->end ? may_go_on : memmem(at, s->end - at, QUOTED, strlen(QUOTED)) != 0;
    return is_wrapped && clues.has_names ? JSON_WRAPPED : form_of_damaged(s, true);
}

enum json_form json_form_of(struct text head) {
    bool may_go_on = head.size >= PROBE_SIZE;
    enum encoding encoding = take_encoding(&head);
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (!take_as_utf8(&text, &head, encoding, !may_go_on, &(struct error){0}))
        return JSON_EVENTS; // for the reader to say what is wrong
    memset(buffer_room(&text, STOP_BLOCK), 0, STOP_BLOCK);
    SCOPED(json_scanner_deinit) struct json_scanner scanner = {0};
    json_scan(&scanner, buffer_text(&text));
    const char *at = json_skip_space(text.at);
    if (*at == '[')
        return form_of_array(&scanner, at);
    return *at == '{' ? form_of_object(&scanner, at, may_go_on) : JSON_NO_TRACE;
}

// Its lists are long, so the first of them has to tell.
static bool is_list_of_v8(struct text name, const char *value, bool has_start) {
    if (*value != '[')
        return false;
    const char *first = json_skip_space(value + 1);
    if (text_is(name, "nodes"))
        return *first == '{' && strstr(first, "\"callFrame\"");
    return text_is(name, "timeDeltas") ||
           (has_start && text_is(name, "samples") && skip_digits(first) > first);
}

bool json_is_cpuprofile(struct text head) {
    SCOPED(buffer_deinit) struct buffer room = {0};
    SCOPED(json_scanner_deinit) struct json_scanner s = {0};
    json_scan(&s, head_as_text((struct text){head.at, MIN(head.size, PROBE_SIZE)}, &room));
    const char *at = json_skip_space(s.start);
    bool has_start = false;
    if (*at != '{')
        return false;
    for (at = json_skip_commas(at + 1); *at == '"';
         at = json_next_item(&s, json_tree(&s, at), '}')) {
        struct text name;
        at = json_name(&s, at, &name);
        if (s.failed_at || text_is(name, JSON_EVENTS_MEMBER) ||
            json_member_named(name) == MEMBER_PH)
            return false;
        has_start |= text_is(name, "startTime");
        if (is_list_of_v8(name, at, has_start))
            return true;
    }
    return false;
}

bool json_has_head(struct text head) {
    static const char PHASE[] = "\"ph\"";
    enum encoding encoding = take_encoding(&head);
    SCOPED(buffer_deinit) struct buffer text = {0};
    take_as_utf8(&text, &head, encoding, false, &(struct error){0});
    return text.count && memmem(text.at, text.count, PHASE, strlen(PHASE));
}
