#include "formats/json/record.h"

static const char MEMBER_NAMES[MEMBER_OTHER][sizeof "flow_out"] = {
    [MEMBER_PH] = "ph",
    [MEMBER_TS] = "ts",
    [MEMBER_PID] = "pid",
    [MEMBER_TID] = "tid",
    [MEMBER_NAME] = "name",
    [MEMBER_CAT] = "cat",
    [MEMBER_ARGS] = "args",
    [MEMBER_DUR] = "dur",
    [MEMBER_ID] = "id",
    [MEMBER_ID2] = "id2",
    [MEMBER_S] = "s",
    [MEMBER_BP] = "bp",
    [MEMBER_BIND_ID] = "bind_id",
    [MEMBER_FLOW_IN] = "flow_in",
    [MEMBER_FLOW_OUT] = "flow_out",
};

enum json_member json_member_named(struct text name) {
#pragma GCC unroll 16
    for (enum json_member member = 0; member < MEMBER_OTHER; member++)
        if (text_is(name, MEMBER_NAMES[member]))
            return member;
    return MEMBER_OTHER;
}

// Takes the member's name and colon, if they are written plainly. It is one comparison of words.
static ALWAYS_INLINE bool take_name(const char **at, enum json_member member) {
    size_t size = strlen(MEMBER_NAMES[member]), whole = size + strlen("\"\":");
    uint64_t wanted =
        '"' | load_le64(MEMBER_NAMES[member]) << 8 | (uint64_t)('"' | ':' << 8) << 8 * (size + 1);
    if ((load_le64(*at) ^ wanted) << 8 * (sizeof wanted - whole))
        return false;
    *at += whole;
    return true;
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

static ALWAYS_INLINE const char *read_phase(struct json_scanner *s, const char *at,
                                            struct json_record *record) {
    at = json_skip_one_space(at);
    if (likely(at[0] == '"' && at[1] >= 'A' && at[1] != '\\' && at[2] == '"')) {
        record->phase = at[1];
        record->present |= 1U << MEMBER_PH;
        return at + strlen("\"B\"");
    }
    at = read_scalar(s, at, record, MEMBER_PH);
    struct text text = record_text(record, MEMBER_PH);
    record->phase = text.size == 1 ? *text.at : '\0';
    return at;
}

// Whole microseconds, or those and three decimals. NULL for any other form.
static ALWAYS_INLINE const char *read_plain_time(const char *at, int64_t *ns) {
    uint64_t us, fraction = 0;
    const char *end = read_digits(at = json_skip_one_space(at), &us);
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

static const char *read_id2(struct json_scanner *s, const char *at, struct json_record *record) {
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

static ALWAYS_INLINE const char *read_value(struct json_scanner *s, const char *at,
                                            struct json_record *record, enum json_member member) {
    switch (member) {
    case MEMBER_PH:
        return read_phase(s, at, record);
    case MEMBER_TS:
    case MEMBER_DUR:
        return read_time(s, at, record, member);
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

static NOINLINE const char *read_any_member(struct json_scanner *s, const char *at,
                                            struct json_record *record) {
    struct text name;
    at = json_name(s, at, &name);
    return read_value(s, at, record, json_member_named(name));
}

// Each of the members that most events have gets code of its own, whose branches the CPU learns.
static ALWAYS_INLINE const char *read_member(struct json_scanner *s, const char *at,
                                             struct json_record *record) {
#define READ_IF_NAMED(member) take_name(&at, member) ? read_value(s, at, record, member)
    // clang-format off
    return READ_IF_NAMED(MEMBER_PH) : READ_IF_NAMED(MEMBER_TS) : READ_IF_NAMED(MEMBER_PID) :
           READ_IF_NAMED(MEMBER_TID) : READ_IF_NAMED(MEMBER_NAME) : READ_IF_NAMED(MEMBER_CAT) :
           READ_IF_NAMED(MEMBER_ARGS) : READ_IF_NAMED(MEMBER_DUR) : read_any_member(s, at, record);
    // clang-format on
#undef READ_IF_NAMED
}

const char *json_read_record(struct json_scanner *s, const char *at, struct json_record *record) {
    json_forget(s);
    record->present = record->bad_times = record->other_members = 0;
    record->is_id_local = false;
    record->phase = '\0';
    for (at = json_skip_commas(at + 1); *at == '"'; at = json_next_item(s, at, '}'))
        at = read_member(s, at, record);
    return json_end_object(s, at);
}
