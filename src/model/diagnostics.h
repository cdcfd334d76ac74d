// diagnostics.h: nothing is dropped in silence. Whatever is skipped, lost or repaired is counted
// here under a name, for `weft info`, the `stats` table and the summary on stderr.
#pragma once

#include <stdarg.h>

#include "base/vec.h"

enum severity {
    SEVERITY_INFO,    // the answers are whole
    SEVERITY_SKIPPED, // weft has no place for it: the answers are whole, but a conversion lacks it
    SEVERITY_DATA_LOSS, // something was not recorded, or cannot be kept
    SEVERITY_ERROR,     // the input is damaged
};

// Each module declares its own, as constants.
struct diagnostic {
    const char *name;
    enum severity severity;
    const char *description;
    bool takes_events; // unlike the loss of a text's end or of a stack's top, which changes no span
    bool is_noted;     // its count is told, though it is only information
};

// Whether spans may be missing.
static inline bool loses_events(const struct diagnostic *diagnostic) {
    return diagnostic->takes_events || diagnostic->severity == SEVERITY_ERROR;
}

struct tally {
    const struct diagnostic *diagnostic;
    uint64_t count;
};

enum { DIAGNOSTICS_MESSAGES = 20 }; // later ones are only counted

struct diagnostic_message {
    enum severity severity;
    char *text;
};

// Where events are missing: somewhere from `start` to `end`. They are moved along with the
// source's events.
struct lost_range {
    const struct diagnostic *diagnostic;
    uint32_t source, thread; // the thread is 0 if it is not known
    int64_t start, end;
    uint64_t count;
    int64_t likely_after; // how long after `start` they most likely went missing
    uint32_t stream;      // a track, or 0
    bool has_cpu;
    int32_t cpu;
};

enum { DIAGNOSTICS_LOST_RANGES = 10000 }; // likewise

typedef VEC(struct diagnostic_message) message_list;

struct diagnostics {
    VEC(struct tally) tallies;
    message_list messages;
    VEC(struct lost_range) lost_ranges;
    bool is_drained;       // messages are taken as they come, so only those that wait are limited
    bool keeps_all_ranges; // for one who takes them away as they come
};

void diagnostics_count(struct diagnostics *diagnostics, const struct diagnostic *diagnostic,
                       uint64_t count);
// Counts one, and keeps a line that says where it is and why: "boot.fxt: byte 16: ...".
COLD PRINTF_LIKE(3, 4) void diagnostics_report(struct diagnostics *diagnostics,
                                               const struct diagnostic *diagnostic,
                                               const char *format, ...);
// Reports DAMAGED_INPUT at a byte of a file. The format gives the cause.
COLD PRINTF_LIKE(4, 0) void diagnostics_damage_at(struct diagnostics *diagnostics, const char *file,
                                                  uint64_t offset, const char *format,
                                                  va_list args);
// Counts a loss whose time is known, and keeps the range for a timeline to mark.
void diagnostics_count_range(struct diagnostics *diagnostics, struct lost_range range);
void diagnostics_mark(struct diagnostics *diagnostics,
                      struct lost_range range); // without counting it
// Unmarks the losses that end before then. They stay counted.
void diagnostics_forget_ranges(struct diagnostics *diagnostics, int64_t before);
void diagnostics_add_all(struct diagnostics *diagnostics, const struct diagnostics *other);
uint64_t diagnostics_count_of(const struct diagnostics *diagnostics,
                              const struct diagnostic *diagnostic);
bool diagnostics_has(const struct diagnostics *diagnostics, enum severity severity);
// What a user is told: the messages, and then the counts. What was skipped may count as a loss.
message_list diagnostics_summary(const struct diagnostics *diagnostics, bool is_skipped_lost);
void message_list_deinit(message_list *messages);
void diagnostics_deinit(struct diagnostics *diagnostics);

// Those that several formats have.
// The ranges of CLOCK_RESTARTS go from the last event before to the first after.
extern const struct diagnostic CLOCK_WRAPS, CLOCK_RESTARTS;
extern const struct diagnostic DAMAGED_INPUT, ENDS_EARLY, RINGS_WRAPPED, STILL_RUNNING, STRAY_ENDS,
    EVENTS_DROPPED, TEXTS_TRUNCATED, VALUES_RETYPED, KEYS_RENAMED, COUNTERS_RENAMED, FLOWS_LOST;
