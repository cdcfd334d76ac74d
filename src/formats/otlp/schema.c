#include "formats/otlp/schema.h"

#include <ctype.h>

#include "base/protobuf_in.h"

// clang-format off
#define M(number, name, ...) {number, {name, sizeof(name) - 1}, __VA_ARGS__}
#define ATTRIBUTES(number, dropped)                                                                \
    M(number, "attributes", MEMBER_MESSAGES, OTLP_PAIR),                                           \
    M(dropped, "droppedAttributesCount", MEMBER_COUNT)
#define GROUP(head_name, head, members_name, members) {                                            \
    M(GROUP_HEAD, head_name, MEMBER_MESSAGE, head),                                                \
    M(GROUP_MEMBERS, members_name, MEMBER_MESSAGES, members), {0}}

const char *const SPAN_KINDS[] = {"internal", "server", "client", "producer", "consumer", NULL};
const char *const STATUS_CODES[] = {"OK", "ERROR", NULL};

enum { ANY_MEMBERS = ANY_BYTES + 1 };
static const struct member ANY[ANY_MEMBERS];
static const struct member ARRAY[] = {M(LIST_VALUES, "values", MEMBER_MESSAGES, ANY), {0}};
static const struct member PAIRS[] = {M(LIST_VALUES, "values", MEMBER_MESSAGES, OTLP_PAIR), {0}};

static const struct member ANY[ANY_MEMBERS] = {
    M(ANY_STRING, "stringValue", MEMBER_STRING),
    M(ANY_BOOL,   "boolValue",   MEMBER_BOOL),
    M(ANY_INT,    "intValue",    MEMBER_INT64),
    M(ANY_DOUBLE, "doubleValue", MEMBER_DOUBLE),
    M(ANY_ARRAY,  "arrayValue",  MEMBER_MESSAGE, ARRAY),
    M(ANY_PAIRS,  "kvlistValue", MEMBER_MESSAGE, PAIRS),
    M(ANY_BYTES,  "bytesValue",  MEMBER_BYTES),
};

const struct member OTLP_PAIR[] = {
    M(PAIR_KEY,   "key",   MEMBER_STRING),
    M(PAIR_VALUE, "value", MEMBER_MESSAGE, ANY),
    {0},
};

const struct member OTLP_RESOURCE[] = {
    ATTRIBUTES(RESOURCE_ATTRIBUTES, RESOURCE_DROPPED_ATTRIBUTES),
    {0},
};

const struct member OTLP_SCOPE[] = {
    M(SCOPE_NAME,    "name",    MEMBER_STRING),
    M(SCOPE_VERSION, "version", MEMBER_STRING),
    ATTRIBUTES(SCOPE_ATTRIBUTES, SCOPE_DROPPED_ATTRIBUTES),
    {0},
};

static const struct member SPAN_EVENT[] = {
    M(SPAN_EVENT_TIME, "timeUnixNano", MEMBER_TIME),
    M(SPAN_EVENT_NAME, "name",         MEMBER_STRING),
    ATTRIBUTES(SPAN_EVENT_ATTRIBUTES, SPAN_EVENT_DROPPED_ATTRIBUTES),
    {0},
};

static const struct member LINK[] = {
    M(LINK_TRACE_ID,    "traceId",    MEMBER_TRACE_ID),
    M(LINK_SPAN_ID,     "spanId",     MEMBER_SPAN_ID),
    M(LINK_TRACE_STATE, "traceState", MEMBER_STRING),
    ATTRIBUTES(LINK_ATTRIBUTES, LINK_DROPPED_ATTRIBUTES),
    {0},
};

static const struct member STATUS[] = {
    M(STATUS_MESSAGE, "message", MEMBER_STRING),
    M(STATUS_CODE,    "code",    MEMBER_COUNT, .labels = STATUS_CODES),
    {0},
};

const struct member OTLP_SPAN[] = {
    M(SPAN_TRACE_ID,       "traceId",            MEMBER_TRACE_ID),
    M(SPAN_SPAN_ID,        "spanId",             MEMBER_SPAN_ID),
    M(SPAN_TRACE_STATE,    "traceState",         MEMBER_STRING),
    M(SPAN_PARENT_SPAN_ID, "parentSpanId",       MEMBER_SPAN_ID),
    M(SPAN_NAME,           "name",               MEMBER_STRING),
    M(SPAN_KIND,           "kind",               MEMBER_COUNT, .labels = SPAN_KINDS),
    M(SPAN_START_TIME,     "startTimeUnixNano",  MEMBER_TIME),
    M(SPAN_END_TIME,       "endTimeUnixNano",    MEMBER_TIME),
    ATTRIBUTES(SPAN_ATTRIBUTES, SPAN_DROPPED_ATTRIBUTES),
    M(SPAN_EVENTS,         "events",             MEMBER_MESSAGES, SPAN_EVENT),
    M(SPAN_DROPPED_EVENTS, "droppedEventsCount", MEMBER_COUNT),
    M(SPAN_LINKS,          "links",              MEMBER_MESSAGES, LINK),
    M(SPAN_DROPPED_LINKS,  "droppedLinksCount",  MEMBER_COUNT),
    M(SPAN_STATUS,         "status",             MEMBER_MESSAGE, STATUS),
    {0},
};

static const char *const SEVERITIES[] = {
    "TRACE", "TRACE2", "TRACE3", "TRACE4", "DEBUG", "DEBUG2", "DEBUG3", "DEBUG4",
    "INFO",  "INFO2",  "INFO3",  "INFO4",  "WARN",  "WARN2",  "WARN3",  "WARN4",
    "ERROR", "ERROR2", "ERROR3", "ERROR4", "FATAL", "FATAL2", "FATAL3", "FATAL4", NULL};

const struct member OTLP_LOG[] = {
    M(RECORD_TIME,          "timeUnixNano",         MEMBER_TIME),
    M(RECORD_SEVERITY,      "severityNumber",       MEMBER_COUNT, .labels = SEVERITIES),
    M(RECORD_SEVERITY_TEXT, "severityText",         MEMBER_STRING),
    M(RECORD_BODY,          "body",                 MEMBER_MESSAGE, ANY),
    ATTRIBUTES(RECORD_ATTRIBUTES, RECORD_DROPPED_ATTRIBUTES),
    M(RECORD_TRACE_ID,      "traceId",              MEMBER_TRACE_ID),
    M(RECORD_SPAN_ID,       "spanId",               MEMBER_SPAN_ID),
    M(RECORD_OBSERVED_TIME, "observedTimeUnixNano", MEMBER_TIME),
    M(RECORD_EVENT_NAME,    "eventName",            MEMBER_STRING),
    {0},
};

const struct member OTLP_SCOPE_SPANS[] = GROUP("scope", OTLP_SCOPE, "spans", OTLP_SPAN);
const struct member OTLP_SCOPE_LOGS[] = GROUP("scope", OTLP_SCOPE, "logRecords", OTLP_LOG);
const struct member OTLP_RESOURCE_SPANS[] =
    GROUP("resource", OTLP_RESOURCE, "scopeSpans", OTLP_SCOPE_SPANS);
const struct member OTLP_RESOURCE_LOGS[] =
    GROUP("resource", OTLP_RESOURCE, "scopeLogs", OTLP_SCOPE_LOGS);
// clang-format on

const struct member *member_numbered(const struct member *members, uint64_t number) {
    while (members->number && members->number != number)
        members++;
    return members->number ? members : NULL;
}

bool is_member_name(struct text name, struct text wanted) {
    size_t at = 0;
    for (size_t i = 0; i < wanted.size; i++, at++) {
        bool is_snake = at + 1 < name.size && name.at[at] == '_';
        at += is_snake;
        if (at == name.size ||
            (is_snake ? toupper((uint8_t)name.at[at]) : name.at[at]) != wanted.at[i])
            return false;
    }
    return at == name.size;
}

const char *label_of(const char *const *labels, uint64_t number) {
    for (; *labels && number != 1; labels++)
        number--;
    return *labels;
}

uint64_t number_of_label(const char *const *labels, struct text label) {
    for (size_t i = 0; labels[i]; i++)
        if (strlen(labels[i]) == label.size && strncasecmp(labels[i], label.at, label.size) == 0)
            return i + 1;
    return 0;
}

// Recognizing. Writers differ in the order of fields, so this goes by what any field gives away.

enum { ENOUGH_EVIDENCE = 3, MAX_STEPS = 512, MAX_DEPTH = 12 };

struct inspection {
    unsigned evidence, steps, depth;
    bool is_faulty;
};

static bool is_dotted_name(struct text key) {
    for (size_t i = 0; i < key.size; i++)
        if (!isalnum((uint8_t)key.at[i]) && key.at[i] != '.' && key.at[i] != '_')
            return false;
    return memchr(key.at, '.', key.size);
}

static unsigned evidence_in(const struct member *member, struct text content) {
    if (member == OTLP_PAIR)
        return text_is(content, KEY_SERVICE_NAME) ? ENOUGH_EVIDENCE : is_dotted_name(content);
    if (member->type == MEMBER_TRACE_ID || member->type == MEMBER_SPAN_ID)
        return content.size == id_size_of(member->type);
    return member->type == MEMBER_TIME || member == &OTLP_LOG[RECORD_SEVERITY - 1];
}

// `missing` bytes of the message are not at hand.
static void inspect(struct inspection *look, const struct member *members, struct text message,
                    uint64_t missing) {
    struct pb_in in = pb_over(message, NULL);
    struct pb_field field;
    while (in.at < in.end && !look->is_faulty && look->evidence < ENOUGH_EVIDENCE) {
        bool has_head = pb_read_head(&in, &field);
        if (!has_head && missing && in.at > in.end)
            return;
        const struct member *member = member_numbered(members, pb_number_of(field.tag));
        size_t left = in.end - in.at, at_hand = MIN(field.bytes.size, left);
        look->is_faulty = !has_head || look->steps++ > MAX_STEPS || look->depth > MAX_DEPTH ||
                          field.bytes.size - at_hand > missing ||
                          (member && pb_type_of(field.tag) != wire_type_of(member->type));
        if (look->is_faulty)
            return;
        struct text content = {in.at, at_hand};
        look->evidence += member ? evidence_in(member, content) : 0;
        look->depth++;
        if (member && member->members)
            inspect(look, member->members, content, field.bytes.size - at_hand);
        look->depth--;
        in.at += at_hand;
    }
}

bool starts_like(const struct member *members, struct text bytes) {
    struct inspection look = {0};
    inspect(&look, members, bytes, UINT32_MAX);
    return look.evidence >= ENOUGH_EVIDENCE;
}
