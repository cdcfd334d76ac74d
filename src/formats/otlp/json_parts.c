// The objects and arrays around the parts are entered and left one by one. A step reads one member
// or element of those, and has no effect unless all of that is in the window.
#include "base/cut_off.h"
#include "base/protobuf_in.h"
#include "formats/otlp/decoder.h"
#include "formats/otlp/schema.h"

enum level {
    NOWHERE,
    BETWEEN_REQUESTS,
    // Each array is followed by what its elements are.
    IN_REQUESTS,
    IN_REQUEST,
    IN_RESOURCES,
    IN_RESOURCE,
    IN_SCOPES,
    IN_SCOPE,
    IN_SPANS,
    IN_LOGS,
    IN_METRICS,
    // These are not entered.
    AT_RESOURCE_HEAD,
    AT_SCOPE_HEAD,
};

// clang-format off
static const struct way {
    enum level from;
    const char *name;
    enum level to;
} WAYS[] = {
    {IN_REQUEST,  "resourceSpans",               IN_RESOURCES},
    {IN_REQUEST,  "resourceLogs",                IN_RESOURCES},
    {IN_REQUEST,  "resourceMetrics",             IN_RESOURCES},
    {IN_RESOURCE, "resource",                    AT_RESOURCE_HEAD},
    {IN_RESOURCE, "scopeSpans",                  IN_SCOPES},
    {IN_RESOURCE, "scopeLogs",                   IN_SCOPES},
    {IN_RESOURCE, "scopeMetrics",                IN_SCOPES},
    {IN_SCOPE,    "scope",                       AT_SCOPE_HEAD},
    {IN_SCOPE,    "spans",                       IN_SPANS},
    {IN_SCOPE,    "logRecords",                  IN_LOGS},
    {IN_SCOPE,    "metrics",                     IN_METRICS},
    // Up to version 0.18.
    {IN_RESOURCE, "instrumentationLibrarySpans", IN_SCOPES},
    {IN_RESOURCE, "instrumentationLibraryLogs",  IN_SCOPES},
    {IN_SCOPE,    "instrumentationLibrary",      AT_SCOPE_HEAD},
    // What Jaeger's and Tempo's APIs answer.
    {IN_REQUEST,  "result",                      IN_REQUEST},
    {IN_REQUEST,  "trace",                       IN_REQUEST},
    {IN_REQUEST,  "batches",                     IN_RESOURCES},
};
// clang-format on

enum { MAX_WRAPPERS = 3, MAX_LEVELS = MAX_WRAPPERS + IN_SPANS, MAX_NAME_SIZE = 64 };

struct json_cutter {
    struct cutter cutter;
    struct json_scanner scanner;
    const char *at; // in the scanned text, which the window starts with
    struct text_place place;
    enum level levels[MAX_LEVELS];
    size_t depth;
    bool is_lost, has_all;
    struct buffer message;
};

static enum level way_from(enum level from, struct text name) {
    for (const struct way *way = WAYS; way < WAYS + COUNT_OF(WAYS); way++)
        if (way->from == from && is_member_name(name, text_of(way->name)))
            return way->to;
    return NOWHERE;
}

static bool is_object(enum level level) {
    return level == IN_REQUEST || level == IN_RESOURCE || level == IN_SCOPE ||
           level >= AT_RESOURCE_HEAD;
}

// Recognizing.

// The name of an object's first member, or nothing; `at` moves on to its value.
static struct text first_name(struct json_scanner *s, const char **at) {
    struct text name = JSON_NO_TEXT;
    const char *quote = **at == '{' ? json_skip_space(*at + 1) : s->end;
    *at = *quote == '"' ? json_name(s, quote, &name) : s->end;
    return s->failed_at ? JSON_NO_TEXT : name;
}

bool starts_like_otlp_json(struct text head) {
    enum encoding encoding = take_encoding(&head);
    SCOPED(buffer_deinit) struct buffer text = {0};
    take_as_utf8(&text, &head, encoding, false, &(struct error){0});
    json_pad(&text);
    SCOPED(json_scanner_deinit) struct json_scanner s = {0};
    json_scan(&s, buffer_text(&text));
    const char *at = json_skip_space(text.at);
    at = json_skip_space(at + (*at == '['));
    struct text name = first_name(&s, &at);
    if (way_from(IN_REQUEST, name) == IN_REQUEST)
        name = first_name(&s, &at);
    if (way_from(IN_REQUEST, name) != IN_RESOURCES || *at != '[')
        return false;
    at = json_skip_space(at + 1);
    return text_starts_with(name, "resource") || way_from(IN_RESOURCE, first_name(&s, &at));
}

// Moving.

static enum level level_of(const struct json_cutter *c) {
    return c->levels[c->depth];
}

static struct text_place place_of(const struct json_cutter *c, const char *at) {
    return place_after(c->place, (struct text){c->at, at - c->at});
}

static void move_to(struct json_cutter *c, const char *at) {
    c->place = place_of(c, at);
    input_consume(c->cutter.input, at - c->at);
    c->at = at;
}

static void leave(struct json_cutter *c) {
    enum level level = c->levels[c->depth--];
    if (level == IN_RESOURCE || level == IN_SCOPE)
        otlp_take_part(c->cutter.decoder,
                       (struct part){level == IN_SCOPE ? PART_SCOPE_END : PART_RESOURCE_END});
}

// The window doubles, so that a long part is not parsed again for each read.
static enum progress read_more(struct json_cutter *c) {
    struct input *in = c->cutter.input;
    size_t had = c->scanner.end - c->at;
    enum progress progress = input_need(in, 2 * had + 1);
    c->has_all = progress == HAS_ENDED;
    json_scan(&c->scanner, input_window(in));
    c->at = c->scanner.start;
    return progress == IS_STARVED && input_window(in).size == had ? IS_STARVED : GOES_ON;
}

// Steps. Each gives the place after what it has read, unless the scanner has failed.

static const char *read_tree(struct json_scanner *s, const char *at) {
    const char *end = json_tree(s, at);
    if (!s->failed_at && s->repairs.control_bytes)
        return json_fail(s, at, "no control characters in its strings");
    return end == s->end && s->values.at->type < JSON_STRING ? json_fail(s, end, "more") : end;
}

static const char *take_part(struct json_cutter *c, const char *at, enum part_kind kind) {
    static const struct member *const MEMBERS[] = {[PART_RESOURCE] = OTLP_RESOURCE,
                                                   [PART_SCOPE] = OTLP_SCOPE,
                                                   [PART_SPAN] = OTLP_SPAN,
                                                   [PART_LOG] = OTLP_LOG};
    struct json_scanner *s = &c->scanner;
    const char *end = read_tree(s, at);
    if (s->failed_at)
        return end;
    move_to(c, at);
    c->message.count = 0;
    const struct member *fault =
        kind == PART_METRIC ? NULL : json_to_protobuf(&c->message, MEMBERS[kind], s->values.at);
    if (fault)
        otlp_report(c->cutter.decoder, c->place, "\"%s\" has a wrong value", fault->name.at);
    diagnostics_count(&c->cutter.decoder->catalog->diagnostics, &OTLP_VALUES_LEFT_OUT,
                      s->values_left_out);
    memset(buffer_room(&c->message, PB_PADDING), 0, PB_PADDING);
    otlp_take_part(c->cutter.decoder, (struct part){kind, buffer_text(&c->message), c->place});
    return end;
}

static const char *enter(struct json_cutter *c, const char *at, enum level level) {
    if (*at != (is_object(level) ? '{' : '[') || (level == IN_REQUEST && c->depth > MAX_WRAPPERS))
        return json_fail(&c->scanner, at, is_object(level) ? "'{'" : "'['");
    if (level >= AT_RESOURCE_HEAD)
        return take_part(c, at, level == AT_SCOPE_HEAD ? PART_SCOPE : PART_RESOURCE);
    c->levels[++c->depth] = level;
    return at + 1;
}

static const char *read_member(struct json_cutter *c, const char *at) {
    struct json_scanner *s = &c->scanner;
    if (*at != '"')
        return json_fail(s, at, "a name in double quotes, or '}'");
    struct text name;
    at = json_name(s, at, &name);
    if (s->failed_at)
        return at;
    enum level to = way_from(level_of(c), name);
    if (to && *at != 'n') // as in null
        return enter(c, at, to);
    const char *end = read_tree(s, at);
    if (!s->failed_at && !to && s->values.at->descendants)
        diagnostics_count(&c->cutter.decoder->catalog->diagnostics, &OTLP_UNKNOWN_FIELDS, 1);
    return end;
}

static const char *read_next(struct json_cutter *c, const char *at) {
    enum level level = level_of(c);
    if (level == BETWEEN_REQUESTS)
        return enter(c, at, *at == '[' ? IN_REQUESTS : IN_REQUEST);
    if (*at == (is_object(level) ? '}' : ']')) {
        leave(c);
        return at + 1;
    }
    if (is_object(level))
        return read_member(c, at);
    if (level < IN_SPANS)
        return enter(c, at, level + 1);
    return *at == '{' ? take_part(c, at, PART_SPAN + level - IN_SPANS)
                      : json_fail(&c->scanner, at, "'{' or ']'");
}

// After damage.

// The array that an object with this first member is in, if only such objects have one.
static enum level array_around(struct text name) {
    if (way_from(IN_REQUEST, name) == IN_RESOURCES)
        return BETWEEN_REQUESTS;
    return way_from(IN_RESOURCE, name) ? IN_RESOURCES
           : way_from(IN_SCOPE, name)  ? IN_SCOPES
                                       : NOWHERE;
}

static bool has_member(const struct json_value *object, const char *name) {
    json_each_child (member, object)
        if (is_member_name(member->name, text_of(name)))
            return true;
    return false;
}

// The same for a span or a log, unlike an attribute, a link, a span's event or a metric's point.
static enum level array_around_part(const struct json_value *object) {
    if (has_member(object, "spanId") && has_member(object, "startTimeUnixNano"))
        return IN_SPANS;
    return has_member(object, "body") ? IN_LOGS : NOWHERE;
}

// Leaves what is inside that array, and enters what the damage has hidden of the way to it.
static void resume_in(struct json_cutter *c, enum level array) {
    while (level_of(c) != array && level_of(c) > MIN(array, IN_SCOPE))
        leave(c);
    while (level_of(c) != array) {
        enum level next = level_of(c) == IN_SCOPE ? array : MAX(level_of(c) + 1, IN_REQUEST);
        c->levels[++c->depth] = next;
    }
    c->is_lost = false;
}

// Looks at the next object. One that is not whole is passed up to its fault, so that no text is
// parsed again and again.
static const char *find_way(struct json_cutter *c, const char *at) {
    struct json_scanner *s = &c->scanner;
    const char *brace = memchr(at, '{', s->end - at), *value = brace;
    if (brace != at)
        return brace ?: s->end;
    struct text name = first_name(s, &value);
    if ((s->failed_at ?: json_skip_space(at + 1)) == s->end && s->end - at < MAX_NAME_SIZE)
        return json_fail(s, s->end, "more");
    json_forget(s);
    if (!name.size)
        return at + 1;
    enum level array = array_around(name);
    const char *end = array ? at : json_tree(s, at);
    if (s->failed_at && s->failed_at < s->end) {
        end = memchr(at, '\n', s->failed_at - at) ?: s->failed_at;
        s->failed_at = NULL;
        return end;
    }
    array = array || s->failed_at ? array : array_around_part(s->values.at);
    if (array)
        resume_in(c, array);
    return array ? at : end;
}

static COLD void get_lost(struct json_cutter *c) {
    struct json_scanner *s = &c->scanner;
    struct otlp_decoder *decoder = c->cutter.decoder;
    bool is_cut = s->failed_at == s->end;
    if (!c->is_lost && !is_cut)
        otlp_report(decoder, place_of(c, s->failed_at), "expected %s", s->expected);
    else if (!c->is_lost && !c->has_all)
        otlp_report(decoder, c->place, "a span or a log is larger than 64 MiB");
    else if (!c->is_lost && !input_is_cut_off(c->cutter.input))
        otlp_report(decoder, place_of(c, s->end), "the file ends inside a request");
    move_to(c, is_cut && c->is_lost ? s->end : c->at + (c->at < s->end));
    c->is_lost = true;
}

static enum progress step(struct cutter *cutter) {
    struct json_cutter *c = (struct json_cutter *)cutter;
    struct json_scanner *s = &c->scanner;
    json_forget(s);
    move_to(c, json_skip_commas(c->at));
    if (c->at == s->end && c->has_all && (c->is_lost || c->depth == 0)) {
        resume_in(c, BETWEEN_REQUESTS);
        return HAS_ENDED;
    }
    const char *end = c->at == s->end ? json_fail(s, c->at, "more")
                      : c->is_lost    ? find_way(c, c->at)
                                      : read_next(c, c->at);
    if (!s->failed_at)
        move_to(c, end);
    else if (s->failed_at == s->end && !c->has_all && (size_t)(s->end - c->at) < MAX_PART_SIZE)
        return read_more(c);
    else
        get_lost(c);
    return GOES_ON;
}

static void close_cutter(struct cutter *cutter) {
    struct json_cutter *c = (struct json_cutter *)cutter;
    json_scanner_deinit(&c->scanner);
    buffer_deinit(&c->message);
    free(c);
}

struct cutter *json_cutter_open(struct input *input, struct otlp_decoder *decoder) {
    struct json_cutter *c = NEW(struct json_cutter);
    *c = (struct json_cutter){
        {step, close_cutter, input, decoder}, .place = FIRST_PLACE, .levels = {BETWEEN_REQUESTS}};
    input_as_text(input);
    json_scan(&c->scanner, input_window(input));
    c->at = c->scanner.start;
    return &c->cutter;
}
