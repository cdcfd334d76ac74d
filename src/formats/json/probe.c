#include "formats/json/probe.h"

#include "base/escape.h"
#include "formats/json/record.h"
#include "formats/json/source.h"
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
    return is_trace ? JSON_EVENTS : JSON_NO_TRACE;
}

static enum json_form form_of_object(struct json_scanner *s, const char *at, bool may_go_on) {
    static const char QUOTED[] = "\"" JSON_EVENTS_MEMBER "\"";
    struct clues clues = {0};
    search_object(s, at, &clues);
    if (clues.has_phase || clues.has_events)
        return clues.has_phase ? JSON_EVENTS : JSON_WRAPPED;
    if (!s->failed_at || !clues.has_names)
        return JSON_NO_TRACE;
    bool is_wrapped =
        s->failed_at == s->end ? may_go_on : memmem(at, s->end - at, QUOTED, strlen(QUOTED)) != 0;
    return is_wrapped ? JSON_WRAPPED : JSON_NO_TRACE;
}

enum json_form json_form_of(struct text head) {
    bool may_go_on = head.size >= PROBE_SIZE;
    enum text_encoding encoding = take_encoding(&head);
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (encoding == ENCODING_UTF8)
        buffer_add_text(&text, head);
    else
        utf16_to_utf8(&text, head, encoding == ENCODING_UTF16_BE, !may_go_on);
    memset(buffer_room(&text, STOP_BLOCK), 0, STOP_BLOCK);
    SCOPED(json_scanner_deinit) struct json_scanner scanner = {0};
    json_scan(&scanner, buffer_text(&text));
    const char *at = json_skip_space(text.at);
    if (*at == '[')
        return form_of_array(&scanner, at);
    return *at == '{' ? form_of_object(&scanner, at, may_go_on) : JSON_NO_TRACE;
}
