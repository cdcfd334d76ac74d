// run.h: some of one stream's events, decoded ahead of the merge, and its diagnostics among them.
//
// A diagnostic is published only when the merge gets to its place. So no result depends on
// how far the decoding is ahead, or on where one run ends and the next starts.
#pragma once

#include "model/batch.h"
#include "model/diagnostics.h"

struct ctf_note {
    size_t place; // how many of the run's events come before it
    // The last of those is damaged, and is there only to give this its place in order of time.
    bool cancels_event;
    struct lost_range what; // if it is not `is_range`, only a diagnostic and a count
    bool is_range;          // which is marked, and not counted
    bool lacks_end;         // of that range: it is the stream's next event
    bool is_shared;         // a restart that the trace's other streams will have too
    int64_t uptime;         // of the event after such a restart
    char *message;          // or NULL
};

// A zeroed run is empty.
struct ctf_run {
    struct batch batch;
    VEC(struct ctf_note) notes;
};

// Whether it has this many events, or as much memory as those would usually take.
static inline bool ctf_run_holds(const struct ctf_run *run, size_t events) {
    enum { USUAL_DETAILS = 128 };
    return run->batch.events.count + run->notes.count >= events ||
           run->batch.details.count >= events * USUAL_DETAILS;
}

// As diagnostics_count, diagnostics_report and diagnostics_mark, after the events so far.
void ctf_run_count(struct ctf_run *run, const struct diagnostic *diagnostic, uint64_t count);
PRINTF_LIKE(3, 4)
void ctf_run_report(struct ctf_run *run, const struct diagnostic *diagnostic, const char *format,
                    ...);
void ctf_run_mark(struct ctf_run *run, struct lost_range range, bool lacks_end);
// Marks a restart before the last event, and does not count it.
struct ctf_note *ctf_run_mark_restart(struct ctf_run *run, struct lost_range range);
// Adds an event that had a time, but turned out to be damaged.
void ctf_run_add_damaged(struct ctf_run *run, int64_t ts);

// Makes all later from this event and this note on.
void ctf_run_delay(struct ctf_run *run, size_t event, size_t note, int64_t delay);

void ctf_note_publish(const struct ctf_note *note, struct diagnostics *diagnostics);
// Leaves only that many.
void ctf_run_drop_notes(struct ctf_run *run, size_t kept);
void ctf_run_clear(struct ctf_run *run);
void ctf_run_deinit(struct ctf_run *run);
