#include "model/diagnostics.h"

#include <inttypes.h>
#include <stdio.h>

const struct diagnostic DAMAGED_INPUT = {"damaged_input", SEVERITY_ERROR,
                                         "places where the input could not be read as it should"};
const struct diagnostic ENDS_EARLY = {"ends_early", SEVERITY_INFO,
                                      "recordings that were not finished, but are whole"};
const struct diagnostic STILL_RUNNING = {
    "still_running", SEVERITY_DATA_LOSS,
    "later events of processes that were still running when the trace was written",
    .takes_events = true};
const struct diagnostic RINGS_WRAPPED = {"rings_wrapped", SEVERITY_INFO,
                                         "rings that have overwritten their oldest events"};
const struct diagnostic CLOCK_WRAPS = {"clock_wraps", SEVERITY_INFO,
                                       "wraps of a counter that is narrower than its timestamps"};
const struct diagnostic CLOCK_RESTARTS = {"clock_restarts", SEVERITY_INFO,
                                          "restarts of a device or of its clock"};
const struct diagnostic STRAY_ENDS = {"stray_ends", SEVERITY_INFO,
                                      "ends with no begin in the trace"};
const struct diagnostic EVENTS_DROPPED = {"events_dropped", SEVERITY_DATA_LOSS,
                                          "events that the recorder could not write",
                                          .takes_events = true};
const struct diagnostic TEXTS_TRUNCATED = {
    "texts_truncated", SEVERITY_DATA_LOSS,
    "names, messages and values that were cut to fit a record"};
const struct diagnostic VALUES_RETYPED = {
    "values_retyped", SEVERITY_DATA_LOSS,
    "types of arguments, where the format has only a similar one"};
const struct diagnostic KEYS_RENAMED = {
    "keys_renamed", SEVERITY_DATA_LOSS,
    "names of arguments that the format cannot spell as they are"};
const struct diagnostic COUNTERS_RENAMED = {
    "counters_renamed", SEVERITY_DATA_LOSS,
    "exact names of counters, to which the format adds a part"};
const struct diagnostic FLOWS_LOST = {
    "arrows_lost", SEVERITY_DATA_LOSS,
    "arrows that the format cannot tie to a slice which is not on a thread"};

static struct tally *find(const struct diagnostics *diagnostics,
                          const struct diagnostic *diagnostic) {
    vec_each (tally, &diagnostics->tallies)
        if (tally->diagnostic == diagnostic)
            return tally;
    return NULL;
}

void diagnostics_count(struct diagnostics *diagnostics, const struct diagnostic *diagnostic,
                       uint64_t count) {
    struct tally *tally = find(diagnostics, diagnostic);
    if (tally)
        tally->count += count;
    else if (count)
        *vec_add(&diagnostics->tallies) = (struct tally){diagnostic, count};
}

void diagnostics_report(struct diagnostics *diagnostics, const struct diagnostic *diagnostic,
                        const char *format, ...) {
    diagnostics_count(diagnostics, diagnostic, 1);
    uint64_t count = diagnostics->is_drained ? diagnostics->messages.count + 1
                                             : diagnostics_count_of(diagnostics, diagnostic);
    if (count > DIAGNOSTICS_MESSAGES)
        return;
    struct diagnostic_message *message = vec_add(&diagnostics->messages);
    message->severity = diagnostic->severity;
    va_list args;
    va_start(args, format);
    if (vasprintf(&message->text, format, args) < 0)
        out_of_memory();
    va_end(args);
}

void diagnostics_damage_at(struct diagnostics *diagnostics, const char *file, uint64_t offset,
                           const char *format, va_list args) {
    char cause[256];
    vsnprintf(cause, sizeof cause, format, args);
    diagnostics_report(diagnostics, &DAMAGED_INPUT, "%s: byte %" PRIu64 ": %s", file, offset,
                       cause);
}

void diagnostics_mark(struct diagnostics *diagnostics, struct lost_range range) {
    if (range.count &&
        (diagnostics->keeps_all_ranges || diagnostics->lost_ranges.count < DIAGNOSTICS_LOST_RANGES))
        *vec_add(&diagnostics->lost_ranges) = range;
}

void diagnostics_count_range(struct diagnostics *diagnostics, struct lost_range range) {
    diagnostics_count(diagnostics, range.diagnostic, range.count);
    diagnostics_mark(diagnostics, range);
}

void diagnostics_forget_ranges(struct diagnostics *diagnostics, int64_t before) {
    size_t kept = 0;
    vec_each (range, &diagnostics->lost_ranges)
        if (range->end >= before)
            diagnostics->lost_ranges.at[kept++] = *range;
    diagnostics->lost_ranges.count = kept;
}

void diagnostics_add_all(struct diagnostics *diagnostics, const struct diagnostics *other) {
    vec_each (tally, &other->tallies)
        diagnostics_count(diagnostics, tally->diagnostic, tally->count);
    vec_each (message, &other->messages)
        if (!diagnostics->is_drained || diagnostics->messages.count < DIAGNOSTICS_MESSAGES)
            *vec_add(&diagnostics->messages) =
                (struct diagnostic_message){message->severity, format_string("%s", message->text)};
}

uint64_t diagnostics_count_of(const struct diagnostics *diagnostics,
                              const struct diagnostic *diagnostic) {
    const struct tally *tally = find(diagnostics, diagnostic);
    return tally ? tally->count : 0;
}

bool diagnostics_has(const struct diagnostics *diagnostics, enum severity severity) {
    vec_each (tally, &diagnostics->tallies)
        if (tally->diagnostic->severity == severity)
            return true;
    return false;
}

message_list diagnostics_summary(const struct diagnostics *diagnostics, bool is_skipped_lost) {
    message_list lines = {0};
    vec_each (message, &diagnostics->messages)
        *vec_add(&lines) = (struct diagnostic_message){
            message->severity,
            format_string("%s%s", message->severity == SEVERITY_INFO ? "note: " : "",
                          message->text)};
    vec_each (tally, &diagnostics->tallies) {
        enum severity severity = tally->diagnostic->severity;
        const char *what = tally->diagnostic->description;
        if (severity == SEVERITY_DATA_LOSS || (severity == SEVERITY_SKIPPED && is_skipped_lost))
            *vec_add(&lines) = (struct diagnostic_message){
                SEVERITY_DATA_LOSS, format_string("lost: %s: %" PRIu64, what, tally->count)};
        else if (tally->diagnostic->is_noted)
            *vec_add(&lines) = (struct diagnostic_message){
                severity, format_string("note: %s: %" PRIu64, what, tally->count)};
        else if (severity == SEVERITY_ERROR && tally->count > DIAGNOSTICS_MESSAGES)
            *vec_add(&lines) = (struct diagnostic_message){
                severity, format_string("%s: %" PRIu64 " in all", what, tally->count)};
    }
    return lines;
}

void message_list_deinit(message_list *messages) {
    vec_each (message, messages)
        free(message->text);
    vec_deinit(messages);
}

void diagnostics_deinit(struct diagnostics *diagnostics) {
    message_list_deinit(&diagnostics->messages);
    vec_deinit(&diagnostics->tallies);
    vec_deinit(&diagnostics->lost_ranges);
}
