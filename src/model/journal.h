// journal.h: nothing is dropped in silence. Whatever is skipped, lost or repaired is counted here
// under a name, for `weft info`, the `stats` table and the summary on stderr.
#pragma once

#include "base/vec.h"

enum severity {
    SEVERITY_INFO,    // the answers are whole
    SEVERITY_SKIPPED, // weft has no place for it: the answers are whole, but a conversion lacks it
    SEVERITY_DATA_LOSS, // something was not recorded, or cannot be kept
    SEVERITY_ERROR,     // the input is damaged
};

// Each module declares its own, as constants.
struct anomaly {
    const char *name;
    enum severity severity;
    const char *description;
};

struct tally {
    const struct anomaly *anomaly;
    uint64_t count;
};

enum { JOURNAL_MESSAGES = 20 }; // later ones are only counted

struct journal_message {
    enum severity severity;
    char *text;
};

// Where events are missing: somewhere from `start` to `end`, on the source's own clock.
struct lost_range {
    const struct anomaly *anomaly;
    uint32_t source, thread; // the thread is 0 if it is not known
    int64_t start, end;
    uint64_t count;
};

enum { JOURNAL_LOST_RANGES = 10000 }; // likewise

typedef VEC(struct journal_message) message_list;

struct journal {
    VEC(struct tally) tallies;
    message_list messages;
    VEC(struct lost_range) lost_ranges;
};

void journal_count(struct journal *journal, const struct anomaly *anomaly, uint64_t count);
// Counts one, and keeps a line that says where it is and why: "boot.fxt: byte 16: ...".
COLD PRINTF_LIKE(3, 4) void journal_report(struct journal *journal, const struct anomaly *anomaly,
                                           const char *format, ...);
// Counts a loss whose time is known, and keeps the range for a timeline to mark.
void journal_count_range(struct journal *journal, struct lost_range range);
void journal_mark(struct journal *journal, struct lost_range range); // without counting it
void journal_add_all(struct journal *journal, const struct journal *other);
uint64_t journal_count_of(const struct journal *journal, const struct anomaly *anomaly);
bool journal_has(const struct journal *journal, enum severity severity);
// What a user is told: the messages, and then the counts. What was skipped may count as a loss.
message_list journal_summary(const struct journal *journal, bool is_skipped_lost);
void message_list_deinit(message_list *messages);
void journal_deinit(struct journal *journal);

// Those that several formats have.
extern const struct anomaly DAMAGED_INPUT, ENDS_EARLY, STRAY_ENDS, EVENTS_DROPPED, TEXTS_TRUNCATED,
    VALUES_RETYPED, KEYS_RENAMED, COUNTERS_RENAMED, ARROWS_LOST;
