#include "formats/lost_events.h"

const struct diagnostic EARLIER_LOSSES = {
    "earlier_losses", SEVERITY_DATA_LOSS,
    "events or stretches that were missing or damaged before the trace was converted",
    .takes_events = true};

const struct diagnostic *const KEPT_EVERYWHERE[] = {&STILL_RUNNING, &EVENTS_DROPPED, &ENDS_EARLY,
                                                    &RINGS_WRAPPED, &EARLIER_LOSSES, NULL};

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
