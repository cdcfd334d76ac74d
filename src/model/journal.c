#include "model/journal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

const struct anomaly DAMAGED_INPUT = {"damaged_input", SEVERITY_ERROR,
                                      "places where the input could not be read as it should"};
const struct anomaly ENDS_EARLY = {"ends_early", SEVERITY_INFO,
                                   "recordings that were not finished, but are whole"};
const struct anomaly STRAY_ENDS = {"stray_ends", SEVERITY_INFO, "ends with no begin in the trace"};
const struct anomaly EVENTS_DROPPED = {"events_dropped", SEVERITY_DATA_LOSS,
                                       "events that the recorder could not write"};
const struct anomaly TEXTS_TRUNCATED = {"texts_truncated", SEVERITY_DATA_LOSS,
                                        "names, messages and values that were cut to fit a record"};
const struct anomaly VALUES_RETYPED = {
    "values_retyped", SEVERITY_DATA_LOSS,
    "types of arguments, where the format has only a similar one"};
const struct anomaly KEYS_RENAMED = {"keys_renamed", SEVERITY_DATA_LOSS,
                                     "names of arguments that the format cannot spell as they are"};
const struct anomaly COUNTERS_RENAMED = {
    "counters_renamed", SEVERITY_DATA_LOSS,
    "exact names of counters, to which the format adds a part"};
const struct anomaly ARROWS_LOST = {
    "arrows_lost", SEVERITY_DATA_LOSS,
    "arrows that the format cannot tie to a slice which is not on a thread"};

static struct tally *find(const struct journal *journal, const struct anomaly *anomaly) {
    vec_each (tally, &journal->tallies)
        if (tally->anomaly == anomaly)
            return tally;
    return NULL;
}

void journal_count(struct journal *journal, const struct anomaly *anomaly, uint64_t count) {
    struct tally *tally = find(journal, anomaly);
    if (tally)
        tally->count += count;
    else if (count)
        *vec_add(&journal->tallies) = (struct tally){anomaly, count};
}

void journal_report(struct journal *journal, const struct anomaly *anomaly, const char *format,
                    ...) {
    journal_count(journal, anomaly, 1);
    if (journal_count_of(journal, anomaly) > JOURNAL_MESSAGES)
        return;
    struct journal_message *message = vec_add(&journal->messages);
    message->severity = anomaly->severity;
    va_list args;
    va_start(args, format);
    if (vasprintf(&message->text, format, args) < 0)
        out_of_memory();
    va_end(args);
}

void journal_mark(struct journal *journal, struct lost_range range) {
    if (range.count && journal->lost_ranges.count < JOURNAL_LOST_RANGES)
        *vec_add(&journal->lost_ranges) = range;
}

void journal_count_range(struct journal *journal, struct lost_range range) {
    journal_count(journal, range.anomaly, range.count);
    journal_mark(journal, range);
}

void journal_add_all(struct journal *journal, const struct journal *other) {
    vec_each (tally, &other->tallies)
        journal_count(journal, tally->anomaly, tally->count);
    vec_each (message, &other->messages)
        *vec_add(&journal->messages) =
            (struct journal_message){message->severity, format_string("%s", message->text)};
}

uint64_t journal_count_of(const struct journal *journal, const struct anomaly *anomaly) {
    const struct tally *tally = find(journal, anomaly);
    return tally ? tally->count : 0;
}

bool journal_has(const struct journal *journal, enum severity severity) {
    vec_each (tally, &journal->tallies)
        if (tally->anomaly->severity == severity)
            return true;
    return false;
}

message_list journal_summary(const struct journal *journal, bool is_skipped_lost) {
    message_list lines = {0};
    vec_each (message, &journal->messages)
        *vec_add(&lines) = (struct journal_message){
            message->severity,
            format_string("%s%s", message->severity == SEVERITY_INFO ? "note: " : "",
                          message->text)};
    vec_each (tally, &journal->tallies) {
        enum severity severity = tally->anomaly->severity;
        const char *what = tally->anomaly->description;
        if (severity == SEVERITY_DATA_LOSS || (severity == SEVERITY_SKIPPED && is_skipped_lost))
            *vec_add(&lines) = (struct journal_message){
                SEVERITY_DATA_LOSS, format_string("lost: %s: %" PRIu64, what, tally->count)};
        else if (severity == SEVERITY_ERROR && tally->count > JOURNAL_MESSAGES)
            *vec_add(&lines) = (struct journal_message){
                severity, format_string("%s: %" PRIu64 " in all", what, tally->count)};
    }
    return lines;
}

void message_list_deinit(message_list *messages) {
    vec_each (message, messages)
        free(message->text);
    vec_deinit(messages);
}

void journal_deinit(struct journal *journal) {
    message_list_deinit(&journal->messages);
    vec_deinit(&journal->tallies);
    vec_deinit(&journal->lost_ranges);
}
