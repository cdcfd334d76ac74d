// The readers and events of <weft/read.h>: the pipeline, pulled one event at a time.
#include <inttypes.h>

#include "read/values.h"
#include "reports/precedences.h"
#include "reports/properties.h"

struct weft_event {
    struct weft_reader *reader;
    const struct event *event;
};

struct weft_reader {
    struct pipeline pipeline;
    struct error err;
    VEC(char *) problems;
    struct reader *events; // NULL after the last
    struct batch batch;
    size_t next;
    struct weft_event current;
    struct describer describer;
    struct arena values; // of the current event
};

static bool read_first(struct reader *events, struct catalog *catalog, void *reader,
                       struct error *err) {
    (void)catalog;
    return reader_next(events, &((struct weft_reader *)reader)->batch, err);
}

static void list_problems(struct weft_reader *r) {
    const struct journal *journal = &r->pipeline.catalog.journal;
    vec_each (message, &journal->messages)
        if (message->severity >= SEVERITY_DATA_LOSS)
            *vec_add(&r->problems) = format_string("%s", message->text);
    vec_each (tally, &journal->tallies)
        if (tally->anomaly->severity == SEVERITY_DATA_LOSS)
            *vec_add(&r->problems) =
                format_string("lost: %s: %" PRIu64, tally->anomaly->description, tally->count);
}

struct weft_reader *weft_reader_open(const char *path) {
    struct weft_reader *r = NEW(struct weft_reader);
    struct consumer first = {read_first, r, .rest = &r->events};
    r->pipeline.fit_clocks = fit_clocks_to_events;
    r->describer.catalog = &r->pipeline.catalog;
    if (inputs_add(&r->pipeline.inputs, path, NULL, &r->err) &&
        pipeline_run(&r->pipeline, &first, &r->err))
        list_problems(r);
    return r;
}

const struct weft_event *weft_reader_next(struct weft_reader *r) {
    arena_deinit(&r->values);
    if (r->events && r->next == r->batch.events.count) {
        if (r->next == 0 || !reader_next(r->events, &r->batch, &r->err) || !r->batch.events.count)
            reader_close(&r->events);
        r->next = 0;
    }
    if (!r->events)
        return NULL;
    r->current = (struct weft_event){r, &r->batch.events.at[r->next++]};
    return &r->current;
}

const char *weft_reader_error(const struct weft_reader *r) {
    return r->err.failed ? r->err.message : NULL;
}

const char *weft_reader_problem(const struct weft_reader *r, size_t index) {
    return index < r->problems.count ? r->problems.at[index] : NULL;
}

void weft_reader_close(struct weft_reader *r) {
    if (!r)
        return;
    reader_close(&r->events);
    vec_each (problem, &r->problems)
        free(*problem);
    vec_deinit(&r->problems);
    arena_deinit(&r->values);
    describer_deinit(&r->describer);
    batch_deinit(&r->batch);
    pipeline_deinit(&r->pipeline);
    free(r);
}

enum weft_event_kind weft_event_kind(const struct weft_event *event) {
    static const enum weft_event_kind KINDS[EVENT_KINDS] = {
        [EVENT_BEGIN] = WEFT_EVENT_BEGIN,     [EVENT_END] = WEFT_EVENT_END,
        [EVENT_INSTANT] = WEFT_EVENT_INSTANT, [EVENT_COUNTER] = WEFT_EVENT_COUNTER,
        [EVENT_LOG] = WEFT_EVENT_LOG,         [EVENT_SAMPLE] = WEFT_EVENT_SAMPLE,
    };
    return event->event->flags & EVENT_UNFINISHED ? WEFT_EVENT_NO_END
                                                  : KINDS[event->event->kind] ?: WEFT_EVENT_OTHER;
}

int64_t weft_event_time(const struct weft_event *event) {
    return event->event->ts;
}

const char *weft_event_name(const struct weft_event *event) {
    return event_display_name(&event->reader->pipeline.catalog, event->event).at;
}

uint32_t weft_event_track(const struct weft_event *event) {
    return event->event->track;
}

static const struct weft_value *values_of(struct weft_reader *r, const struct event *event) {
    return list_values(&r->values, &r->pipeline.catalog, event->details, event->details_size);
}

const struct weft_value *weft_event_args(const struct weft_event *event) {
    return values_of(event->reader, event->event);
}

const struct weft_value *weft_event_properties(const struct weft_event *event) {
    return values_of(event->reader, describe_event(&event->reader->describer, event->event));
}
