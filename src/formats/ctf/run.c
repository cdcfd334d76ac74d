#include "formats/ctf/run.h"

static struct ctf_note *add_note(struct ctf_run *run, struct lost_range what) {
    struct ctf_note *note = vec_add(&run->notes);
    *note = (struct ctf_note){run->batch.events.count, .what = what};
    return note;
}

void ctf_run_count(struct ctf_run *run, const struct diagnostic *diagnostic, uint64_t count) {
    if (count)
        add_note(run, (struct lost_range){diagnostic, .count = count});
}

void ctf_run_report(struct ctf_run *run, const struct diagnostic *diagnostic, const char *format,
                    ...) {
    struct buffer message = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&message, format, args);
    va_end(args);
    add_note(run, (struct lost_range){diagnostic, .count = 1})->message = buffer_string(&message);
}

void ctf_run_mark(struct ctf_run *run, struct lost_range range, bool lacks_end) {
    if (!range.count)
        return;
    struct ctf_note *note = add_note(run, range);
    note->is_range = true;
    note->lacks_end = lacks_end;
}

struct ctf_note *ctf_run_mark_restart(struct ctf_run *run, struct lost_range range) {
    struct ctf_note *note = add_note(run, range);
    note->place--;
    note->is_range = true;
    return note;
}

void ctf_run_add_damaged(struct ctf_run *run, int64_t ts) {
    batch_start(&run->batch, EVENT_INSTANT, ts);
    add_note(run, (struct lost_range){0})->cancels_event = true;
}

void ctf_run_delay(struct ctf_run *run, size_t event, size_t note, int64_t delay) {
    for (; event < run->batch.events.count; event++)
        run->batch.events.at[event].ts = add_clamped(run->batch.events.at[event].ts, delay);
    for (; note < run->notes.count; note++) {
        struct lost_range *range = &run->notes.at[note].what;
        range->start = range->start == INT64_MIN ? INT64_MIN : add_clamped(range->start, delay);
        range->end = add_clamped(range->end, delay);
    }
}

void ctf_note_publish(const struct ctf_note *note, struct diagnostics *diagnostics) {
    if (note->message)
        diagnostics_report(diagnostics, note->what.diagnostic, "%s", note->message);
    else if (note->is_range)
        diagnostics_mark(diagnostics, note->what);
    else if (note->what.count)
        diagnostics_count(diagnostics, note->what.diagnostic, note->what.count);
}

void ctf_run_drop_notes(struct ctf_run *run, size_t kept) {
    while (run->notes.count > kept)
        free(run->notes.at[--run->notes.count].message);
}

void ctf_run_clear(struct ctf_run *run) {
    ctf_run_drop_notes(run, 0);
    batch_clear(&run->batch);
}

void ctf_run_deinit(struct ctf_run *run) {
    ctf_run_clear(run);
    vec_deinit(&run->notes);
    batch_deinit(&run->batch);
}
