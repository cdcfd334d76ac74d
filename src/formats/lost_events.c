#include "formats/lost_events.h"

const struct diagnostic EARLIER_LOSSES = {
    "earlier_losses", SEVERITY_DATA_LOSS,
    "events or stretches that were missing or damaged before the trace was converted"};

const struct diagnostic *const KEPT_EVERYWHERE[] = {&STILL_RUNNING, &EVENTS_DROPPED, &ENDS_EARLY,
                                                    &RINGS_WRAPPED, &EARLIER_LOSSES, NULL};

// By the names that `stats` shows, since each reader keeps its diagnostics to itself.
static const char *const LOSSES_OF_EVENTS[] = {
    "ctf_packets_lost",
    "earlier_losses",
    "events_dropped",
    "fxt_buffer_full",
    "json_events_without_id",
    "json_huge_events",
    "lost_begins",
    "open_spans_lost",
    "perf_lost_samples", // they may be those of tracepoints
    "perf_unknown_tracepoints",
    "perfetto_abi_violations",
    "perfetto_chunks_discarded",
    "perfetto_chunks_refused",
    "perfetto_final_flush_failed",
    "perfetto_flushes_failed",
    "perfetto_ftrace_commits_failed",
    "perfetto_ftrace_events_dropped",
    "perfetto_ftrace_events_overwritten",
    "perfetto_ftrace_overruns",
    "perfetto_ftrace_parse_errors",
    "perfetto_invalid_packets",
    "perfetto_packets_lost",
    "perfetto_packets_without_state",
    "perfetto_patches_failed",
    "perfetto_patches_refused",
    "perfetto_untimed_events",
    "perfetto_unusable_legacy_events",
    "perfetto_writer_losses",
    "recording_gaps",
    "still_running",
};

bool loses_events(const struct diagnostic *diagnostic) {
    for (size_t i = 0; i < COUNT_OF(LOSSES_OF_EVENTS); i++)
        if (!strcmp(diagnostic->name, LOSSES_OF_EVENTS[i]))
            return true;
    return diagnostic->severity == SEVERITY_ERROR;
}

static bool is_kept_everywhere(const struct diagnostic *diagnostic) {
    const struct diagnostic *const *kept = KEPT_EVERYWHERE;
    while (*kept && *kept != diagnostic)
        kept++;
    return *kept;
}

uint64_t count_to_keep(const struct diagnostics *all, const struct diagnostic *kept,
                       bool (*has_name_for)(const struct diagnostic *)) {
    uint64_t count = diagnostics_count_of(all, kept);
    if (kept != &EARLIER_LOSSES)
        return count;
    vec_each (tally, &all->tallies) {
        const struct diagnostic *kind = tally->diagnostic;
        if (loses_events(kind) && !is_kept_everywhere(kind) &&
            !(has_name_for && has_name_for(kind)))
            count += tally->count;
    }
    return count;
}

const struct diagnostic *kept_under(struct text key) {
    if (!text_starts_with(key, KEPT_COUNT_PREFIX))
        return NULL;
    const struct diagnostic *const *kept = KEPT_EVERYWHERE;
    while (*kept && !text_is(text_skip(key, strlen(KEPT_COUNT_PREFIX)), (*kept)->name))
        kept++;
    return *kept;
}
