// The older way in which track events give their thread's time and its count of instructions.
#include "formats/perfetto/track_event.h"

static const struct thread_clock {
    uint8_t delta_field, absolute_field;
    int64_t scale;
    const char *name, *unit;
} CLOCKS[THREAD_CLOCKS] = {
    [THREAD_CLOCK_TIME] = {TRACK_EVENT_THREAD_DELTA_US, TRACK_EVENT_THREAD_ABSOLUTE_US, 1000,
                           THREAD_TIME_COUNTER, "ns"},
    [THREAD_CLOCK_INSTRUCTIONS] = {TRACK_EVENT_INSTRUCTIONS_DELTA, TRACK_EVENT_INSTRUCTIONS, 1,
                                   THREAD_INSTRUCTIONS_COUNTER, "count"},
};

// False if the event has none, or only a step from a value that is not known.
static bool read_clock(struct perfetto_decoder *d, const struct track_event *event,
                       enum thread_clock_kind kind, int64_t *value) {
    const struct thread_clock *clock = &CLOCKS[kind];
    struct pb_field delta = track_event_field(d, event, PB_VARINT(clock->delta_field)),
                    absolute = track_event_field(d, event, PB_VARINT(clock->absolute_field));
    uint64_t count = delta.tag ? d->sequence->thread_clocks[kind] += delta.value : absolute.value;
    *value = multiply_clamped((int64_t)count, clock->scale);
    return delta.tag ? d->sequence->has_reference : absolute.tag;
}

void track_event_add_thread_clocks(struct perfetto_decoder *d, struct track_event *event) {
    uint32_t thread = track_event_uuid(d, event) ? track_event_place(d, event).thread : 0;
    thread = thread ?: d->sequence->thread;
    for (enum thread_clock_kind kind = 0; kind < THREAD_CLOCKS; kind++) {
        int64_t value;
        if (!read_clock(d, event, kind, &value) || !thread)
            continue;
        if (kind == THREAD_CLOCK_TIME)
            event->thread_time.ts = value;
        struct track track = {TRACK_COUNTER, catalog_intern(d->catalog, text_of(CLOCKS[kind].name)),
                              catalog_intern(d->catalog, text_of(CLOCKS[kind].unit)),
                              .thread = thread};
        struct event *counter = batch_start(d->out, EVENT_COUNTER, event->ts);
        counter->track = perfetto_shared_track(d, USE_THREAD_CLOCK, thread, track);
        counter->thread = thread;
        counter->value = (double)value;
    }
}
