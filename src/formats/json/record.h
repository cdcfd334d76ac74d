// record.h: the members of one event as they are written, before any is given a meaning.
//
// Reading a record tells nobody else of it, so one that the window cuts is read again.
#pragma once

#include "base/json_scanner.h"

enum json_member {
    MEMBER_PH,
    MEMBER_TS,
    MEMBER_PID,
    MEMBER_TID,
    MEMBER_NAME,
    MEMBER_CAT,
    MEMBER_ARGS,
    MEMBER_DUR,
    MEMBER_ID,
    MEMBER_ID2,
    MEMBER_SCOPE,
    MEMBER_S,
    MEMBER_BP,
    MEMBER_BIND_ID,
    MEMBER_FLOW_IN,
    MEMBER_FLOW_OUT,
    MEMBER_TTS,
    MEMBER_TDUR,
    MEMBER_OTHER,
};

// What leads up to a value, such as `, "pid": `. A writer keeps to one order and spacing, so what
// followed a member last time is a good guess, and one comparison checks it.
struct member_lead {
    struct lead_text {
        uint64_t words[2], mask[2];
        size_t size;
    } text;
    enum json_member member;
    struct member_lead *next;
};

enum { OTHER_LEADS = 32 }; // which the other members share by their hashes

// It stays in place, and is used again for each event.
struct json_record {
    unsigned present;       // a bit for each member that is there, and is not null
    unsigned bad_times;     // likewise, for `ts` and `dur` if they are not times
    unsigned other_members; // that weft has no use for, or not with a value of that type
    int64_t ts, dur;        // nanoseconds
    uint32_t args;          // in the scanner's values: an object
    bool is_id_local;       // `id2` stands in for a missing `id`
    bool is_torn;           // a line was printed into a member's name, or into `ph`
    char phase;             // 0 unless `ph` is one character
    struct json_value members[MEMBER_OTHER];
    struct member_lead first_lead, leads[MEMBER_OTHER + OTHER_LEADS]; // by the member before
};

enum json_member json_member_named(struct text name);
void json_record_init(struct json_record *record);
// `at` is the opening brace.
const char *json_read_record(struct json_scanner *s, const char *at, struct json_record *record);

static inline bool record_has(const struct json_record *record, enum json_member member) {
    return record->present >> member & 1;
}

// Empty if the member is missing.
static inline struct text record_text(const struct json_record *record, enum json_member member) {
    return record_has(record, member) ? record->members[member].text : JSON_NO_TEXT;
}
