// The readers and events of <weft/read.h>: the pipeline, pulled one event at a time.
#include <errno.h>
#include <unistd.h>

#include "api/guard.h"
#include "api/problems.h"
#include "api/values.h"
#include "base/workers.h"
#include "pipeline/pipeline.h"
#include "pipeline/sorted_events.h"
#include "reports/properties.h"
#include "wire/sizes.h"

struct weft_event {
    struct weft_reader *reader;
    const struct event *event;
};

struct weft_reader {
    struct guard guard;
    struct pipeline pipeline;
    struct error err;
    char *symbols;
    message_list problems;
    struct reader *events; // NULL after the last
    struct batch batch;
    size_t next;
    struct weft_event current;
    struct describer describer;
    struct arena values; // of the current event
};

// Stands in for one that there is no memory for.
static struct weft_reader no_reader = {.err = {true, OUT_OF_MEMORY}};

struct opening {
    struct weft_reader *reader;
    const char *path;
    const struct weft_reader_options *options;
};

static bool find_inputs(struct weft_reader *r, const char *path,
                        const struct weft_reader_options *given) {
    struct weft_reader_options options = {0};
    if (given && !copy_sized(&options, sizeof options, given))
        return fail(&r->err, "the options have no size, or a member that this release lacks");
    if (options.symbols && access(options.symbols, R_OK) != 0)
        return fail(&r->err, "%s: %s", options.symbols, strerror(errno));
    if (options.symbols)
        *vec_add(&r->pipeline.modules.folders) = r->symbols = format_string("%s", options.symbols);
    return (!options.rules || rule_set_add_file(&r->pipeline.rules, options.rules, &r->err)) &&
           inputs_add(&r->pipeline.inputs, path, options.metadata, &r->err);
}

static void start_reading(void *opening) {
    const struct opening *o = opening;
    struct weft_reader *r = o->reader;
    r->describer.catalog = &r->pipeline.catalog;
    workers_hire(0);
    if (find_inputs(r, o->path, o->options))
        r->events = sorting_open(
            pipeline_open(&r->pipeline, &(struct consumer){.lacks_kernel_tables = true}));
    // All input has been read by the first event, so the problems are known.
    if (r->events && !reader_next(r->events, &r->batch, &r->err))
        reader_close(&r->events);
    if (r->events)
        r->problems = diagnostics_summary(&r->pipeline.catalog.diagnostics, false);
}

struct weft_reader *weft_reader_open(const char *path, const struct weft_reader_options *options) {
    struct weft_reader *r = guarded_new(sizeof *r);
    if (r)
        guard_run(&r->guard, start_reading, &(struct opening){r, path, options}, &r->err);
    return r ?: &no_reader;
}

static void read_batch(void *reader) {
    struct weft_reader *r = reader;
    if (r->next == 0 || !reader_next(r->events, &r->batch, &r->err) || !r->batch.events.count)
        reader_close(&r->events);
    r->next = 0;
}

const struct weft_event *weft_reader_next(struct weft_reader *r) {
    if (r->err.failed)
        return NULL;
    arena_deinit(&r->values);
    if (r->events && r->next == r->batch.events.count)
        guard_run(&r->guard, read_batch, r, &r->err);
    if (!r->events || r->err.failed)
        return NULL;
    r->current = (struct weft_event){r, &r->batch.events.at[r->next++]};
    return &r->current;
}

const char *weft_reader_error(const struct weft_reader *r) {
    return r->err.failed ? r->err.message : NULL;
}

const char *weft_reader_problem(const struct weft_reader *r, size_t index,
                                enum weft_read_severity *severity) {
    return problem_at(&r->problems, index, severity);
}

static void deinit(void *reader) {
    struct weft_reader *r = reader;
    reader_close(&r->events);
    message_list_deinit(&r->problems);
    arena_deinit(&r->values);
    describer_deinit(&r->describer);
    batch_deinit(&r->batch);
    pipeline_deinit(&r->pipeline);
    free(r->symbols);
}

void weft_reader_close(struct weft_reader *r) {
    if (r && r != &no_reader)
        guarded_free(r, deinit);
}

enum weft_read_kind weft_event_kind(const struct weft_event *event) {
    static const enum weft_read_kind KINDS[EVENT_KINDS] = {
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

struct listing {
    const struct weft_event *event;
    bool is_of_properties;
    const struct weft_value *first;
};

static void list(void *listing) {
    struct listing *l = listing;
    struct weft_reader *r = l->event->reader;
    const struct event *event =
        l->is_of_properties ? describe_event(&r->describer, l->event->event) : l->event->event;
    l->first = list_values(&r->values, &r->pipeline.catalog, event->details, event->details_size);
}

static const struct weft_value *values_of(struct listing listing) {
    struct weft_reader *r = listing.event->reader;
    guard_run(&r->guard, list, &listing, &r->err);
    return listing.first;
}

const struct weft_value *weft_event_args(const struct weft_event *event) {
    return values_of((struct listing){event});
}

const struct weft_value *weft_event_properties(const struct weft_event *event) {
    return values_of((struct listing){event, .is_of_properties = true});
}
