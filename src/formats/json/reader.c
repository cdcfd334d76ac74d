// What lies around the events, and the window's way through the file.
#include "formats/json/reader.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/cut_off.h"
#include "base/escape.h"
#include "formats/json/losses.h"
#include "formats/json/pieces.h"
#include "formats/json/probe.h"
#include "formats/json/samples.h"
#include "formats/json/system_trace.h"
#include "formats/json/unmodelled.h"
#include "model/sweep.h"

#define MAX_EVENT_SIZE (64 * MIB)
#define MAX_CHECKED_SIZE MIB     // of a member beside the events
#define MAX_REPAIRED_SIZE MIB    // of the text between two sound events
#define MAX_VAIN_SIZE (64 * MIB) // of text that is read again after damage, and is no event

static const struct diagnostic HUGE_EVENTS = {"json_huge_events", SEVERITY_DATA_LOSS,
                                              "events of more than 64 MiB, which are skipped",
                                              .takes_events = true};

enum level {
    LEVEL_TOP,
    LEVEL_MEMBERS, // of the object around the array
    LEVEL_VALUE,   // of another member than the events
    LEVEL_LIST,    // a member that has samples, or what they refer to
    LEVEL_ARRAY,
    LEVEL_DAMAGE, // the next sound event is looked for
    LEVEL_ENDED,
};

struct json_reader {
    struct reader reader;
    struct json_pieces pieces;
    struct buffer window; // of the pieces that are read as text
    bool has_last_piece;
    // A live input has no more yet. Each step then stops where it can be taken up again.
    bool is_starved;
    const char *counted; // how far `place` has got
    struct text_place place;
    struct json_scanner scanner;
    struct json_decoder decoder;
    struct json_record record;
    struct json_losses losses;
    struct json_samples samples;
    enum json_list list;
    struct batch *out, first; // the second has what was repaired while the file was opened
    const char *at;
    enum level level;
    struct skipped_value {
        struct text_place start;
        struct json_passage passage;
        enum level outside;
        bool is_checked, is_system_trace;
    } value;
    struct buffer system_text;
    struct event_search {
        bool is_value, names_events; // of what is at the reader's place
    } search;
    uint64_t vain_size;
    const char *skipped_from; // in the window, while a sound event is looked for
    struct buffer skipped;    // what has left the window since
    bool is_wrapped;          // an object at the top is not an event, but holds them
    bool in_wrapper, found_events, is_damaged;
};

static struct input *input_of(const struct json_reader *r) {
    return r->decoder.lookup.request.input;
}

// Reporting.

static void report(struct json_reader *r, const struct diagnostic *diagnostic,
                   struct text_place place, const char *cause) {
    const struct read_request *request = &r->decoder.lookup.request;
    diagnostics_report(&request->catalog->diagnostics, diagnostic,
                       "%s: line %" PRIu64 ", column %" PRIu64 ": %s", request->input->name,
                       place.line, place.column, cause);
    r->is_damaged |= diagnostic == &DAMAGED_INPUT;
}

static struct text_place here(struct json_reader *r) {
    r->place = place_after(r->place, (struct text){r->counted, r->at - r->counted});
    r->counted = r->at;
    return r->place;
}

static void stop(struct json_reader *r, struct text_place place, const char *cause) {
    if (!r->has_last_piece || !input_is_cut_off(input_of(r)))
        report(r, &DAMAGED_INPUT, place, cause);
    r->level = LEVEL_ENDED;
}

static void report_syntax_error(struct json_reader *r, const char *at, const char *expected,
                                const char *outcome) {
    uint8_t found = *at;
    SCOPED(free_string)
    char *shown = format_string(isgraph(found) ? "'%c'" : "the byte 0x%02x", found);
    SCOPED(free_string)
    char *cause = format_string("expected %s but found %s; %s", expected, shown, outcome);
    report(r, &DAMAGED_INPUT, place_after(here(r), (struct text){r->at, at - r->at}), cause);
}

// The window.

static struct json_piece *next_piece(struct json_reader *r) {
    struct json_piece *piece = pieces_next(&r->pieces.pieces);
    r->has_last_piece = piece->is_last;
    return piece;
}

static void keep_skipped(struct json_reader *r) {
    if (r->skipped.count <= MAX_REPAIRED_SIZE)
        buffer_add(&r->skipped, r->skipped_from, r->at - r->skipped_from);
}

// Drops what lies before the reader's place, and gives how much is left.
static size_t drop_read_text(struct json_reader *r) {
    here(r);
    if (r->skipped_from)
        keep_skipped(r);
    r->window.count = r->scanner.end - r->at;
    memmove(r->window.at, r->at, r->window.count);
    return r->window.count;
}

static void add_as_text(struct json_reader *r, struct json_piece *piece) {
    buffer_add_text(&r->window, buffer_text(&piece->text));
    json_piece_reject(piece);
}

static void scan_window(struct json_reader *r) {
    json_pad(&r->window);
    json_scan(&r->scanner, buffer_text(&r->window));
    r->at = r->counted = r->scanner.start;
    r->skipped_from = r->skipped_from ? r->at : NULL;
}

static bool has_more_text(struct json_reader *r) {
    return !r->has_last_piece && input_is_ready(input_of(r), 1);
}

// A live input is not cut into pieces, which would have to fill first.
static void add_more_text(struct json_reader *r) {
    struct input *in = input_of(r);
    if (!input_is_live(in))
        return add_as_text(r, next_piece(r));
    r->has_last_piece = !input_read(in, &r->window, input_window(in).size);
}

// Makes what follows the reader's place longer; false if the file has no more, or none yet.
// Doubling keeps the work on a long event linear.
static bool extend(struct json_reader *r) {
    if (!has_more_text(r)) {
        r->is_starved = !r->has_last_piece;
        return false;
    }
    r->is_starved = false;
    size_t kept = drop_read_text(r);
    do
        add_more_text(r);
    while (r->window.count < MIN(2 * kept, MAX_EVENT_SIZE) && has_more_text(r));
    scan_window(r);
    return true;
}

static void take_samples(struct json_reader *r, const struct json_piece *piece, struct batch *out) {
    struct text_place place = r->place;
    const char *counted = piece->text.at;
    vec_each (event, &piece->parser.samples) {
        const char *fault = json_take_sample_event(&r->samples, *event, out);
        if (likely(!fault))
            continue;
        place = place_after(place, (struct text){counted, event->at - counted});
        counted = event->at;
        report(r, &DAMAGED_INPUT, place, fault);
    }
}

// Goes on to the next piece if the window ends between events, and gives whether it has.
static bool take_piece(struct json_reader *r, struct batch *out) {
    bool has_events = r->level == LEVEL_ARRAY || (r->level == LEVEL_TOP && !r->is_wrapped);
    if (!has_events || r->has_last_piece || input_is_live(input_of(r)) ||
        (r->at = json_skip_commas(r->at)) < r->scanner.end)
        return false;
    if (out->events.count)
        return true;
    drop_read_text(r);
    struct json_piece *piece = next_piece(r);
    if (piece->is_decoded) {
        json_piece_take(piece, &r->decoder, out);
        take_samples(r, piece, out);
        r->place = place_moved(r->place, piece->extent);
    } else {
        add_as_text(r, piece);
    }
    scan_window(r);
    return true;
}

// Goes past what `skip` takes, however long it is; false at the end of the file.
static bool find_token(struct json_reader *r, const char *(*skip)(const char *)) {
    enum { LOOK_AHEAD = 64 }; // enough to tell what starts there
    do
        r->at = skip(r->at);
    while (r->scanner.end - r->at < LOOK_AHEAD && extend(r));
    // One byte tells all but a byte order mark and a name.
    if (r->is_starved && r->at < r->scanner.end && *r->at != UTF8_BYTE_ORDER_MARK[0] &&
        !(r->level == LEVEL_DAMAGE && *r->at == JSON_EVENTS_MEMBER[0]))
        r->is_starved = false;
    return r->at < r->scanner.end && !r->is_starved;
}

// Looks for a syntax error in the value at the reader's place, unless that lies far into it.
static void check_value(struct json_reader *r) {
    struct json_scanner *s = &r->scanner;
    do {
        json_forget(s);
        json_tree(s, r->at);
    } while (s->failed_at == s->end && (size_t)(s->end - r->at) < MAX_CHECKED_SIZE && extend(r));
    if (s->failed_at && s->failed_at != s->end)
        report_syntax_error(r, s->failed_at, s->expected, "the member is passed over");
}

static void enter_value(struct json_reader *r, bool is_checked) {
    r->value = (struct skipped_value){here(r), .outside = r->level, .is_checked = is_checked};
    r->level = LEVEL_VALUE;
}

static void pass_over_window(struct json_reader *r) {
    const char *start = r->at;
    r->at = json_pass_over(&r->scanner, start, &r->value.passage);
    if (r->value.is_system_trace)
        json_add_system_text(&r->system_text, (struct text){start, r->at - start},
                             r->value.passage.is_over || r->has_last_piece,
                             r->decoder.lookup.request.embedded);
}

// Holds only a window of it at a time.
static void step_in_value(struct json_reader *r) {
    struct skipped_value *value = &r->value;
    if (!value->is_checked)
        check_value(r);
    if (r->is_starved)
        return;
    value->is_checked = true;
    do
        pass_over_window(r);
    while (!value->passage.is_over && extend(r));
    if (value->passage.is_over)
        r->level = value->outside;
    else if (!r->is_starved)
        stop(r, value->start, "the file ends inside the value that starts here");
}

// After a syntax error.

static const char *skip_blanks(const char *at) {
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

static bool is_event(const struct json_record *record) {
    return record->phase && (record_has(record, MEMBER_TS) || record->phase == 'M');
}

// An event that is cut inside a list has swallowed those on the lines after it. Nothing else puts a
// whole event at the start of a line inside another. Gives the first of those, or NULL.
static const char *swallowed_event(struct json_reader *r) {
    struct json_scanner *s = &r->scanner;
    const char *line = memmem(r->at, s->end - r->at, "\n{", strlen("\n{"));
    if (!line)
        return NULL;
    json_read_record(s, line + 1, &r->record);
    return !s->failed_at && is_event(&r->record) ? line + 1 : NULL;
}

// Whether a sound event starts at the reader's place, which is a bracket. If not, it moves on: past
// a whole value, since what is inside that is no event either, unless it is a file that was joined
// on.
static bool try_event(struct json_reader *r, bool is_value) {
    struct json_scanner *s = &r->scanner;
    const char *end;
    do {
        json_forget(s);
        end = is_value ? json_tree(s, r->at) : json_read_record(s, r->at, &r->record);
    } while (s->failed_at == s->end && (size_t)(s->end - r->at) < MAX_EVENT_SIZE && extend(r));
    if (!s->failed_at && !is_value && is_event(&r->record))
        return true;
    if (r->is_starved) {
        const char *event = swallowed_event(r);
        r->at = event ?: r->at;
        r->is_starved = !event;
        return event;
    }
    end = s->failed_at ?: end;
    bool looks_inside =
        s->failed_at || memmem(r->at, end - r->at, JSON_EVENTS_MEMBER, strlen(JSON_EVENTS_MEMBER));
    r->vain_size += looks_inside ? end - r->at : 0;
    r->at = looks_inside && r->vain_size < MAX_VAIN_SIZE ? r->at + 1 : MAX(end, r->at + 1);
    return false;
}

// False at the end of the file.
static bool find_event(struct json_reader *r) {
    struct event_search *search = &r->search;
    while (find_token(r, skip_blanks)) {
        char first = *r->at;
        search->names_events |=
            text_starts_with((struct text){r->at, r->scanner.end - r->at}, JSON_EVENTS_MEMBER);
        if (first != '{' && !(first == '[' && search->is_value && !search->names_events))
            r->at++;
        else if (try_event(r, search->is_value))
            return true;
        if (r->is_starved)
            break;
        search->is_value = first == ':';
        search->names_events &= first != '[';
    }
    return false;
}

// From `skipped_from` to the reader's place.
static void lose_skipped(struct json_reader *r) {
    keep_skipped(r);
    json_pad(&r->skipped);
    if (r->skipped.count <= MAX_REPAIRED_SIZE)
        json_lose_text(&r->losses, buffer_text(&r->skipped), r->out);
    else
        json_lose_anything(&r->losses, r->out);
    r->skipped_from = NULL;
    r->skipped.count = 0;
}

// The search starts inside what is at the reader's place, and not at the error: a string that lacks
// its end has swallowed the start of the next event.
static void skip_to_event(struct json_reader *r, const char *error, const char *expected) {
    report_syntax_error(r, error, expected, "reading goes on at the next sound event");
    r->skipped_from = r->at;
    r->at += *r->at == '{';
    r->search = (struct event_search){0};
    r->level = LEVEL_DAMAGE;
}

static void step_in_damage(struct json_reader *r) {
    bool is_found = find_event(r);
    if (r->is_starved)
        return;
    lose_skipped(r);
    r->in_wrapper = r->is_wrapped;
    r->found_events |= r->is_wrapped;
    r->level = !is_found ? LEVEL_ENDED : r->found_events ? LEVEL_ARRAY : LEVEL_TOP;
}

static bool skip_cut_event(struct json_reader *r) {
    const char *next = swallowed_event(r);
    if (!next)
        return false;
    report(r, &DAMAGED_INPUT, here(r), "an event has no end; reading goes on at the next line");
    json_lose_anything(&r->losses, r->out);
    r->at = next;
    r->is_starved = false;
    return true;
}

// Deals with the scanner's failure to read what starts at the reader's place. If that was only for
// lack of text, there is more now, or the reader is starved. False if it is too large for that.
static bool recover(struct json_reader *r, const char *cause_if_cut) {
    if (r->scanner.failed_at != r->scanner.end)
        skip_to_event(r, r->scanner.failed_at, r->scanner.expected);
    else if ((size_t)(r->scanner.end - r->at) >= MAX_EVENT_SIZE)
        return skip_cut_event(r);
    else if (!extend(r) && !skip_cut_event(r) && !r->is_starved)
        stop(r, here(r), cause_if_cut);
    return true;
}

// The levels.

// Reads on while events follow, and no further than the window.
static void read_events(struct json_reader *r, struct batch *out) {
    do {
        const char *end = json_read_record(&r->scanner, r->at, &r->record);
        if (unlikely(r->scanner.failed_at)) {
            char phase = r->record.phase;
            if (recover(r, "the file ends inside an event"))
                return;
            if (!phase || json_phase_pairs(phase))
                json_lose_anything(&r->losses, out);
            diagnostics_count(&r->decoder.tallies, &HUGE_EVENTS, 1);
            return enter_value(r, true);
        }
        const char *fault = json_decode(&r->decoder, &r->scanner, &r->record, out);
        if (unlikely(r->record.phase == SAMPLE_PHASE) && !fault)
            fault = json_take_sample_event(&r->samples, (struct text){r->at, end - r->at}, out);
        if (unlikely(fault)) {
            report(r, &DAMAGED_INPUT, here(r), fault);
            json_lose_record(&r->losses, &r->record, out);
        }
        r->at = json_skip_commas(end);
    } while (*r->at == '{' && !batch_is_full(out));
}

static void enter(struct json_reader *r, enum level level) {
    r->at++;
    r->level = level;
    r->found_events |= level == LEVEL_ARRAY;
}

// Passes over an item that has a syntax error, unless it only lacks text.
static void skip_item(struct json_reader *r) {
    struct json_scanner *s = &r->scanner;
    if (s->failed_at == s->end) {
        if ((size_t)(s->end - r->at) >= MAX_EVENT_SIZE)
            stop(r, here(r), "a value has more than 64 MiB; the rest is not read");
        else if (!extend(r) && !r->is_starved)
            stop(r, here(r), "the file ends inside the value that starts here");
        return;
    }
    report_syntax_error(r, s->failed_at, s->expected, "the item is passed over");
    json_take_item(&r->samples, r->list, NULL);
    r->level = r->list == LIST_START ? LEVEL_MEMBERS : LEVEL_LIST;
    if (*r->at == '"' && r->list == LIST_STACK_FRAMES)
        r->at += strcspn(r->at, "{,");
    if (*r->at == '{' || *r->at == '[')
        enter_value(r, true);
    else if (r->at < s->end)
        r->at += 1 + strcspn(r->at + 1, ",]}");
}

static void step_in_list(struct json_reader *r) {
    struct json_scanner *s = &r->scanner;
    bool has_names = r->list == LIST_STACK_FRAMES;
    if (*r->at == (has_names ? '}' : ']'))
        return enter(r, LEVEL_MEMBERS);
    json_forget(s);
    struct text name = JSON_NO_TEXT;
    const char *end = r->at;
    if (has_names)
        end = *end == '"' ? json_name(s, end, &name) : json_fail(s, end, "a name in double quotes");
    end = json_tree(s, end);
    if (end == s->end) // so a number may have more digits
        json_fail(s, end, "a comma");
    if (unlikely(s->failed_at))
        return skip_item(r);
    s->values.at->name = name;
    const char *fault = json_take_item(&r->samples, r->list, s->values.at);
    if (unlikely(fault))
        report(r, &DAMAGED_INPUT, here(r), fault);
    r->at = end;
    r->level = r->list == LIST_START ? LEVEL_MEMBERS : LEVEL_LIST;
}

static bool is_empty(const char *value) {
    char next = *json_skip_space(value + 1);
    return *value == '"' ? value[1] == '"' : *value == 'n' || next == ']' || next == '}';
}

static void read_member(struct json_reader *r) {
    struct text name;
    json_forget(&r->scanner);
    const char *end = json_name(&r->scanner, r->at, &name);
    if (r->scanner.failed_at) {
        if (!recover(r, "the file ends inside a name"))
            stop(r, here(r), "a name has no end; the rest is not read");
        return;
    }
    if (json_skip_space(end) == r->scanner.end && (extend(r) || r->is_starved))
        return;
    bool has_events = text_is(name, JSON_EVENTS_MEMBER);
    bool is_system_trace = text_is(name, JSON_SYSTEM_MEMBER);
    r->list = json_list_named(&r->samples, name, *json_skip_space(end));
    const struct diagnostic *unmodelled = json_unmodelled_member(name);
    r->at = end;
    if (!find_token(r, json_skip_space) && r->at == r->scanner.end)
        return stop(r, here(r), "the file ends before a value");
    if (has_events && *r->at == '[')
        return enter(r, LEVEL_ARRAY);
    if (has_events)
        return skip_to_event(r, r->at, "an array of events");
    if (is_system_trace && *r->at == '"') {
        enter_value(r, true);
        r->value.is_system_trace = true;
        return;
    }
    if (r->list) {
        r->at += r->list != LIST_START;
        r->level = LEVEL_LIST;
        return;
    }
    if (unmodelled && !is_empty(r->at))
        diagnostics_count(&r->decoder.tallies, unmodelled, 1);
    else
        r->decoder.other_members += !r->samples.is_cpuprofile;
    enter_value(r, false);
}

static void step_in_members(struct json_reader *r) {
    r->in_wrapper = *r->at != '}';
    if (!r->in_wrapper) {
        json_samples_end_object(&r->samples);
        enter(r, LEVEL_TOP);
    } else if (*r->at == '"') {
        read_member(r);
    } else {
        skip_to_event(r, r->at, "a name in double quotes, or '}'");
    }
}

// Files that were joined end to end read as one.
static void step_at_top(struct json_reader *r, struct batch *out) {
    if (*r->at == '[')
        enter(r, LEVEL_ARRAY);
    else if (*r->at == '{' && r->is_wrapped)
        enter(r, LEVEL_MEMBERS);
    else if (*r->at == '{')
        read_events(r, out);
    else if (text_starts_with((struct text){r->at, r->scanner.end - r->at}, UTF8_BYTE_ORDER_MARK))
        r->at += strlen(UTF8_BYTE_ORDER_MARK);
    else
        skip_to_event(r, r->at, "an event or the end of the file");
}

static void step_in_array(struct json_reader *r, struct batch *out) {
    if (*r->at == '{')
        read_events(r, out);
    else if (*r->at == ']')
        enter(r, r->in_wrapper ? LEVEL_MEMBERS : LEVEL_TOP);
    else
        skip_to_event(r, r->at, "an event or ']'");
}

// The format lets a bare array stay open.
static void reach_end(struct json_reader *r) {
    if (r->level == LEVEL_LIST || (r->in_wrapper && r->samples.is_cpuprofile))
        return stop(r, here(r), "the file ends inside a profile");
    r->level = LEVEL_ENDED;
    if (input_is_cut_off(input_of(r)))
        return;
    if (r->in_wrapper && r->found_events)
        report(r, &ENDS_EARLY, here(r), "the file ends before its closing brace");
    else if (r->is_wrapped && !r->found_events && input_is_live(input_of(r)))
        report(r, &DAMAGED_INPUT, here(r), "the JSON object has no member " JSON_EVENTS_MEMBER);
}

static void step(struct json_reader *r, struct batch *out) {
    r->out = out;
    if (r->level == LEVEL_VALUE) {
        step_in_value(r);
    } else if (r->level == LEVEL_DAMAGE) {
        step_in_damage(r);
    } else if (!find_token(r, json_skip_commas)) {
        if (!r->is_starved)
            reach_end(r);
    } else if (r->level == LEVEL_ARRAY) {
        step_in_array(r, out);
    } else if (r->level == LEVEL_LIST) {
        step_in_list(r);
    } else if (r->level == LEVEL_MEMBERS) {
        step_in_members(r);
    } else {
        step_at_top(r, out);
    }
    if (r->level != LEVEL_ENDED)
        return;
    json_samples_end_object(&r->samples);
    json_losses_finish(&r->losses, out);
    json_decoder_finish(&r->decoder);
    if (!r->has_last_piece) // how far the cutting has got beyond here depends on the number of jobs
        input_of(r)->problem = (struct error){0};
}

static bool json_read(struct reader *reader, struct batch *out, struct error *err) {
    struct json_reader *r = (struct json_reader *)reader;
    if (unlikely(r->first.events.count))
        batch_swap(out, &r->first);
    r->is_starved = false;
    while (r->level != LEVEL_ENDED && !batch_is_full(out) && !out->goes_on) {
        if (take_piece(r, out))
            out->goes_on = true;
        else
            step(r, out);
        if (r->is_starved)
            batch_catch_up(out);
    }
    if (input_is_live(input_of(r)))
        json_decoder_tell(&r->decoder, out);
    json_losses_end_batch(&r->losses, out);
    return r->level != LEVEL_ENDED || json_give_samples(&r->samples, out, err);
}

// Metadata names a thread or a process only once.
static void mark(void *reader, struct marks *marks) {
    registry_mark_latest(((struct json_reader *)reader)->decoder.lookup.request.registry, marks);
}

static void forget(void *reader, const struct marks *marks) {
    struct json_reader *r = reader;
    json_lookup_forget(&r->decoder.lookup, marks);
    json_losses_forget(&r->losses, marks);
}

// Pieces have catalogs of their own, which map to this one.
static bool is_read_in_pieces(const void *reader) {
    return !input_is_live(input_of(reader));
}

static void json_close(struct reader *reader) {
    struct json_reader *r = (struct json_reader *)reader;
    catalog_remove_keeper(r->decoder.lookup.request.catalog, r);
    json_decoder_deinit(&r->decoder);
    json_scanner_deinit(&r->scanner);
    json_pieces_deinit(&r->pieces);
    json_losses_deinit(&r->losses);
    json_samples_deinit(&r->samples);
    buffer_deinit(&r->window);
    buffer_deinit(&r->skipped);
    buffer_deinit(&r->system_text);
    batch_deinit(&r->first);
    free(r);
}

// The probe cannot see past a long first member, so an object may yet turn out to be no trace.
static bool reach_events(struct json_reader *r) {
    while (r->is_wrapped && !r->found_events && r->level != LEVEL_ENDED)
        step(r, &r->first);
    return !r->is_wrapped || r->found_events || r->is_damaged;
}

struct reader *json_reader_open(const struct read_request *request, struct error *err) {
    struct json_reader *r = NEW(struct json_reader);
    r->reader = (struct reader){json_read, json_close};
    r->found_events = json_is_cpuprofile(input_window(request->input));
    r->is_wrapped = r->found_events || json_form_of(input_window(request->input)) == JSON_WRAPPED;
    json_decoder_init(&r->decoder, request);
    json_samples_init(&r->samples, &r->decoder, r->found_events);
    json_record_init(&r->record);
    r->losses.decoder = &r->decoder;
    input_as_text(request->input);
    json_pieces_init(&r->pieces, &r->decoder.lookup.request);
    catalog_add_keeper(request->catalog, (struct keeper){r, mark, forget, is_read_in_pieces});
    r->place = FIRST_PLACE;
    scan_window(r);
    if (input_is_live(request->input) || reach_events(r))
        return &r->reader;
    fail(err, "%s: not a trace: the JSON object has no member " JSON_EVENTS_MEMBER,
         request->input->name);
    json_close(&r->reader);
    return NULL;
}
