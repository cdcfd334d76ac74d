#include "pipeline/trim.h"

#include "model/distinct_ids.h"

#define LOSS(name, what)                                                                           \
    { name "_not_written", SEVERITY_DATA_LOSS, what ", which the format cannot hold" }

// Not a feature that formats declare: all have it but those with HOLDS_NO_TIMES.
enum { HOLDS_TIMES = 1 << 30 };

static const struct {
    unsigned feature;
    struct diagnostic loss;
} NEEDS[EVENT_KINDS] = {
    [EVENT_INSTANT] = {HOLDS_TIMES, LOSS("instants", "instants")},
    [EVENT_COUNTER] = {HOLDS_TIMES, LOSS("counters", "values of counters")},
    [EVENT_FLOW] = {HOLDS_TIMES, LOSS("flows", "flow events")},
    [EVENT_LOG] = {HOLDS_TIMES, LOSS("logs", "logs")},
    [EVENT_SWITCH] = {HOLDS_SCHEDULING, LOSS("switches", "context switches")},
    [EVENT_WAKEUP] = {HOLDS_SCHEDULING, LOSS("wakeups", "wakeups")},
    [EVENT_WAIT] = {HOLDS_SCHEDULING, LOSS("waits", "reasons for waits")},
    [EVENT_SAMPLE] = {HOLDS_PROFILES, LOSS("samples", "samples")},
    [EVENT_HEAP] = {HOLDS_PROFILES, LOSS("heap_changes", "allocations and frees")},
    [EVENT_BLOB] = {HOLDS_BLOBS, LOSS("blobs", "blobs")},
    [EVENT_OBJECT] = {HOLDS_BLOBS, LOSS("objects", "names of objects")},
};

static const struct diagnostic TRACK_DETAILS = LOSS(
    "track_details", "units and parents of tracks, and command lines and parents of processes");
static const struct diagnostic SPAN_STACKS = LOSS("span_stacks", "call stacks of spans");
static const struct diagnostic RESOURCES = LOSS("resources", "attributes of processes");
static const struct diagnostic SUMS = LOSS("sums", "samples and allocations that have no times");
// Left only where a damaged file broke its promise of order, or has absurd times (shift.c).
static const struct diagnostic NEGATIVE_TIMES = {"negative_times", SEVERITY_DATA_LOSS,
                                                 "times before 0, which are written as 0"};

struct trimmer {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    unsigned features;
    struct batch in;
    VEC(struct due_ends { VEC(struct event) ends; }) tracks;
    size_t due; // on all tracks
};

static bool is_unfinished_end(const struct event *event) {
    return event->kind == EVENT_END && event->flags & EVENT_UNFINISHED;
}

static bool fits_as_it_is(const struct trimmer *f, const struct event *event) {
    return event->ts >= 0 && !(NEEDS[event->kind].feature & ~f->features) &&
           event->kind != EVENT_STRAY_END && !(event->flags & EVENT_UNFINISHED) &&
           !event_is_sum(event);
}

static void trim(struct trimmer *f, struct event event, struct batch *out) {
    if (NEEDS[event.kind].feature & ~f->features)
        return diagnostics_count(&f->catalog->diagnostics, &NEEDS[event.kind].loss, 1);
    if (event_is_sum(&event))
        return diagnostics_count(&f->catalog->diagnostics, &SUMS, 1);
    if (event.kind == EVENT_STRAY_END) // the nesting stage has counted it
        return;
    diagnostics_count(&f->catalog->diagnostics, &NEGATIVE_TIMES,
                      event.ts < 0 && !(event.flags & EVENT_TIMELESS));
    event.ts = MAX(event.ts, 0);
    struct due_ends *track = vec_slot(&f->tracks, event.track);
    if (is_unfinished_end(&event)) {
        event.details_size = 0;
        *vec_add(&track->ends) = event;
        f->due++;
        return;
    }
    vec_each (end, &track->ends)
        batch_borrow(out, end);
    f->due -= track->ends.count;
    track->ends.count = 0;
    batch_borrow(out, &event);
}

static void count_track_details(const struct trimmer *f) {
    struct catalog *catalog = f->catalog;
    uint64_t count = 0;
    vec_each (track, &catalog->tracks)
        count += track->unit || (track->parent && !track->thread);
    // A profile brings Perfetto's description of processes with it.
    if (catalog->frames.count == 1 || !(f->features & HOLDS_PROFILES))
        vec_each (process, &catalog->processes)
            count += process->parent || (!(f->features & HOLDS_CMDLINES) && process->cmdline &&
                                         process->cmdline != process->name);
    diagnostics_count(&catalog->diagnostics, &TRACK_DETAILS, count);
}

static void count_span_stacks(const struct trimmer *f, const struct batch *batch) {
    vec_each (event, &batch->events)
        diagnostics_count(&f->catalog->diagnostics, &SPAN_STACKS,
                          event->kind <= EVENT_INSTANT && event_stack(event));
}

static bool trim_read(struct reader *reader, struct batch *out, struct error *err) {
    struct trimmer *f = (struct trimmer *)reader;
    if (!reader_next(f->from, out, err))
        return false;
    if (batch_is_end(out) && !(f->features & HOLDS_TRACKS))
        count_track_details(f);
    if (batch_is_end(out) && !(f->features & HOLDS_RESOURCES))
        vec_each (process, &f->catalog->processes)
            diagnostics_count(&f->catalog->diagnostics, &RESOURCES, process->attributes != 0);
    if (batch_is_end(out))
        count_machines_renumbered(f->catalog);
    if (!(f->features & HOLDS_SPAN_STACKS) && f->catalog->callsites.count > 1)
        count_span_stacks(f, out);
    bool all_fit = f->due == 0;
    vec_each (event, &out->events)
        all_fit &= fits_as_it_is(f, event);
    if (all_fit)
        return true;
    batch_hand_over(out, &f->in);
    vec_each (event, &f->in.events)
        trim(f, *event, out);
    return true;
}

// That a profile has no times, arguments or tracks is what was asked for, and is no loss.
static bool count_read(struct reader *reader, struct batch *out, struct error *err) {
    struct trimmer *f = (struct trimmer *)reader;
    if (!reader_next(f->from, out, err))
        return false;
    vec_each (event, &out->events)
        if (unlikely(NEEDS[event->kind].feature & ~f->features))
            diagnostics_count(&f->catalog->diagnostics, &NEEDS[event->kind].loss, 1);
    return true;
}

static void trim_close(struct reader *reader) {
    struct trimmer *f = (struct trimmer *)reader;
    reader_close(&f->from);
    batch_deinit(&f->in);
    vec_each (track, &f->tracks)
        vec_deinit(&track->ends);
    vec_deinit(&f->tracks);
    free(f);
}

struct reader *trim_open(struct reader *from, struct catalog *catalog, unsigned features) {
    struct trimmer *f = NEW(struct trimmer);
    bool only_counts = features & (HOLDS_NO_TIMES | HOLDS_TABLES);
    *f = (struct trimmer){{only_counts ? count_read : trim_read, trim_close},
                          from,
                          catalog,
                          features & HOLDS_NO_TIMES ? features : features | HOLDS_TIMES};
    return &f->reader;
}
