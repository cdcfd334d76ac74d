#include "formats/json/record.h"

#include "base/map.h"

static const char MEMBER_NAMES[MEMBER_OTHER][sizeof "flow_out"] = {
    [MEMBER_PH] = "ph",           [MEMBER_TS] = "ts",
    [MEMBER_PID] = "pid",         [MEMBER_TID] = "tid",
    [MEMBER_NAME] = "name",       [MEMBER_CAT] = "cat",
    [MEMBER_ARGS] = "args",       [MEMBER_DUR] = "dur",
    [MEMBER_ID] = "id",           [MEMBER_ID2] = "id2",
    [MEMBER_SCOPE] = "scope",     [MEMBER_S] = "s",
    [MEMBER_BP] = "bp",           [MEMBER_BIND_ID] = "bind_id",
    [MEMBER_FLOW_IN] = "flow_in", [MEMBER_FLOW_OUT] = "flow_out",
    [MEMBER_TTS] = "tts",         [MEMBER_TDUR] = "tdur",
};

enum json_member json_member_named(struct text name) {
#pragma GCC unroll 18
    for (enum json_member member = 0; member < MEMBER_OTHER; member++)
        if (text_is(name, MEMBER_NAMES[member]))
            return member;
    return MEMBER_OTHER;
}

static ALWAYS_INLINE const char *read_scalar(struct json_scanner *s, const char *at,
                                             struct json_record *record, enum json_member member) {
    struct json_value *value = &record->members[member];
    at = json_value(s, at, value, 0);
    if (likely(value->type != JSON_NULL && value->type < JSON_OBJECT)) {
        record->present |= 1U << member;
    } else {
        record->present &= ~(1U << member);
        record->other_members += value->type != JSON_NULL;
    }
    return at;
}

static bool has_line_break(struct text text) {
    return memchr(text.at, '\n', text.size);
}

static ALWAYS_INLINE const char *read_phase(struct json_scanner *s, const char *at,
                                            struct json_record *record) {
    if (likely(at[0] == '"' && at[1] >= 'A' && at[1] != '\\' && at[2] == '"')) {
        record->phase = at[1];
        record->present |= 1U << MEMBER_PH;
        return at + strlen("\"B\"");
    }
    at = read_scalar(s, at, record, MEMBER_PH);
    struct text text = record_text(record, MEMBER_PH);
    record->phase = text.size == 1 ? *text.at : '\0';
    record->is_torn |= has_line_break(text);
    return at;
}

// Whole microseconds, or those and three decimals. NULL for any other form.
static ALWAYS_INLINE const char *read_plain_time(const char *at, int64_t *ns) {
    uint64_t us, fraction = 0;
    const char *end = read_digits(at, &us);
    if (end == at || us >= INT64_MAX / NS_PER_US)
        return NULL;
    if (*end == '.') {
        uint64_t word = load_le64(end + 1);
        if (leading_digits(word) != US_DECIMALS)
            return NULL;
        fraction = value_of_digits(word, US_DECIMALS);
        end += 1 + US_DECIMALS;
    }
    *ns = (int64_t)(us * NS_PER_US + fraction);
    return json_ends_item(*end) ? end : NULL;
}

static NOINLINE const char *read_any_time(struct json_scanner *s, const char *at,
                                          struct json_record *record, enum json_member member,
                                          int64_t *ns) {
    at = read_scalar(s, at, record, member);
    if (record_has(record, member) && !json_nanoseconds(record->members[member].text, ns))
        record->bad_times |= 1U << member;
    return at;
}

static ALWAYS_INLINE const char *read_time(struct json_scanner *s, const char *at,
                                           struct json_record *record, enum json_member member) {
    int64_t *ns = member == MEMBER_TS ? &record->ts : &record->dur;
    const char *end = read_plain_time(at, ns);
    if (unlikely(!end))
        return read_any_time(s, at, record, member, ns);
    record->present |= 1U << member;
    return end;
}

static ALWAYS_INLINE const char *read_args(struct json_scanner *s, const char *at,
                                           struct json_record *record) {
    size_t root = s->values.count;
    at = json_tree(s, at);
    enum json_type type = s->values.count > root ? s->values.at[root].type : JSON_NULL;
    if (likely(type == JSON_OBJECT)) {
        record->args = root;
        record->present |= 1U << MEMBER_ARGS;
    } else {
        record->other_members += type != JSON_NULL;
    }
    return at;
}

static NOINLINE const char *read_id2(struct json_scanner *s, const char *at,
                                     struct json_record *record) {
    size_t root = s->values.count;
    at = json_tree(s, at);
    if (s->values.count == root || record_has(record, MEMBER_ID))
        return at;
    json_each_child (id, &s->values.at[root]) {
        bool is_local = text_is(id->name, "local");
        if ((is_local || text_is(id->name, "global")) && id->type >= JSON_INTEGER &&
            id->type <= JSON_STRING) {
            record->members[MEMBER_ID] = *id;
            record->present |= 1U << MEMBER_ID;
            record->is_id_local = is_local;
        }
    }
    return at;
}

static const char *read_other(struct json_scanner *s, const char *at, struct json_record *record) {
    size_t values = s->values.count;
    at = json_value(s, at, &(struct json_value){0}, 0);
    s->values.count = values;
    record->other_members++;
    return at;
}

// Each of the members that most events have gets code of its own, whose branches the CPU learns.
static ALWAYS_INLINE const char *read_value(struct json_scanner *s, const char *at,
                                            struct json_record *record, enum json_member member) {
    switch (member) {
    case MEMBER_PH:
        return read_phase(s, at, record);
    case MEMBER_TS:
        return read_time(s, at, record, MEMBER_TS);
    case MEMBER_DUR:
        return read_time(s, at, record, MEMBER_DUR);
    case MEMBER_PID:
        return read_scalar(s, at, record, MEMBER_PID);
    case MEMBER_TID:
        return read_scalar(s, at, record, MEMBER_TID);
    case MEMBER_NAME:
        return read_scalar(s, at, record, MEMBER_NAME);
    case MEMBER_CAT:
        return read_scalar(s, at, record, MEMBER_CAT);
    case MEMBER_ARGS:
        return read_args(s, at, record);
    case MEMBER_ID2:
        return read_id2(s, at, record);
    case MEMBER_OTHER:
        return read_other(s, at, record);
    default:
        record->is_id_local &= member != MEMBER_ID;
        return read_scalar(s, at, record, member);
    }
}

static const struct lead_text NO_GUESS = {.words = {1}}; // which nothing gives under no mask

static ALWAYS_INLINE bool starts_with(const char *at, const struct lead_text *text) {
    uint64_t words[2];
    memcpy(&words[0], at, sizeof *words);
    memcpy(&words[1], at + sizeof *words, sizeof *words);
    return (words[0] & text->mask[0]) == text->words[0] &&
           (words[1] & text->mask[1]) == text->words[1];
}

static struct lead_text lead_text_of(const char *at, size_t size) {
    struct lead_text text = {.size = size};
    memcpy(text.words, at, size);
    memset(text.mask, UINT8_MAX, size);
    return text;
}

void json_record_init(struct json_record *record) {
    *record = (struct json_record){.first_lead = {NO_GUESS}};
    for (size_t i = 0; i < COUNT_OF(record->leads); i++)
        record->leads[i].text = NO_GUESS;
}

// Reads the name at `at`, and keeps all from `from` to its value as the guess for next time.
static NOINLINE const char *learn_lead(struct json_scanner *s, const char *from, const char *at,
                                       struct json_record *record, struct member_lead *lead) {
    struct text name;
    at = json_name(s, at, &name);
    lead->member = json_member_named(name);
    size_t other = lead->member == MEMBER_OTHER ? hash_text(name) % OTHER_LEADS : 0;
    lead->next = &record->leads[lead->member + other];
    record->is_torn |= lead->member == MEMBER_OTHER && name.size && has_line_break(name);
    // At the end of the text, it has failed or may lack some of its space.
    bool fits = (size_t)(at - from) <= sizeof lead->text.words && at != s->end && !record->is_torn;
    lead->text = fits ? lead_text_of(from, at - from) : NO_GUESS;
    return at;
}

const char *json_read_record(struct json_scanner *s, const char *at, struct json_record *record) {
    json_forget(s);
    record->present = record->bad_times = record->other_members = 0;
    record->is_id_local = record->is_torn = false;
    record->phase = '\0';
    for (struct member_lead *lead = &record->first_lead; *at != '}'; lead = lead->next) {
        if (likely(starts_with(at, &lead->text))) {
            at += lead->text.size;
        } else {
            const char *from = at;
            at =
                lead == &record->first_lead ? json_skip_commas(at + 1) : json_next_item(s, at, '}');
            if (*at != '"')
                break;
            at = learn_lead(s, from, at, record, lead);
        }
        at = read_value(s, at, record, lead->member);
    }
    return json_end_object(s, at);
}
