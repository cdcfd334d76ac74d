// The readers and events of <weft/read.h>: the pipeline, pulled one event at a time.
#include <errno.h>
#include <locale.h>
#include <unistd.h>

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
    struct pipeline pipeline;
    struct error err;
    locale_t locale; // the caller's might read 1.5 as 1
    char *symbols;
    message_list problems;
    struct reader *events; // NULL after the last
    struct batch batch;
    size_t next;
    struct weft_event current;
    struct describer describer;
    struct arena values; // of the current event
};

static void restore_locale(const locale_t *before) {
    uselocale(*before);
}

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

struct weft_reader *weft_reader_open(const char *path, const struct weft_reader_options *options) {
    struct weft_reader *r = NEW(struct weft_reader);
    r->locale = newlocale(LC_ALL_MASK, "C", NULL);
    if (!r->locale)
        out_of_memory();
    SCOPED(restore_locale) locale_t callers = uselocale(r->locale);

    r->describer.catalog = &r->pipeline.catalog;
    workers_hire(0); // only for now, so that no thread is left behind in the caller's process
    if (find_inputs(r, path, options))
        r->events = sorting_open(
            pipeline_open(&r->pipeline, &(struct consumer){.lacks_kernel_tables = true}));
    // All input has been read by the first event, so the problems are known.
    if (r->events && !reader_next(r->events, &r->batch, &r->err))
        reader_close(&r->events);
    if (r->events)
        r->problems = diagnostics_summary(&r->pipeline.catalog.diagnostics, false);
    workers_dismiss();
    return r;
}

static void read_batch(struct weft_reader *r) {
    SCOPED(restore_locale) locale_t callers = uselocale(r->locale);
    if (r->next == 0 || !reader_next(r->events, &r->batch, &r->err) || !r->batch.events.count)
        reader_close(&r->events);
    r->next = 0;
}

const struct weft_event *weft_reader_next(struct weft_reader *r) {
    arena_deinit(&r->values);
    if (r->events && r->next == r->batch.events.count)
        read_batch(r);
    if (!r->events)
        return NULL;
    r->current = (struct weft_event){r, &r->batch.events.at[r->next++]};
    return &r->current;
}

const char *weft_reader_error(const struct weft_reader *r) {
    return r->err.failed ? r->err.message : NULL;
}

const char *weft_reader_problem(const struct weft_reader *r, size_t index,
                                enum weft_read_severity *severity) {
    static const enum weft_read_severity SEVERITIES[] = {
        [SEVERITY_INFO] = WEFT_PROBLEM_NOTE,
        [SEVERITY_SKIPPED] = WEFT_PROBLEM_NOTE,
        [SEVERITY_DATA_LOSS] = WEFT_PROBLEM_LOSS,
        [SEVERITY_ERROR] = WEFT_PROBLEM_DAMAGE,
    };
    if (index >= r->problems.count)
        return NULL;
    if (severity)
        *severity = SEVERITIES[r->problems.at[index].severity];
    return r->problems.at[index].text;
}

void weft_reader_close(struct weft_reader *r) {
    if (!r)
        return;
    reader_close(&r->events);
    message_list_deinit(&r->problems);
    arena_deinit(&r->values);
    describer_deinit(&r->describer);
    batch_deinit(&r->batch);
    pipeline_deinit(&r->pipeline);
    free(r->symbols);
    freelocale(r->locale);
    free(r);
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

static const struct weft_value *values_of(struct weft_reader *r, const struct event *event) {
    return list_values(&r->values, &r->pipeline.catalog, event->details, event->details_size);
}

const struct weft_value *weft_event_args(const struct weft_event *event) {
    return values_of(event->reader, event->event);
}

const struct weft_value *weft_event_properties(const struct weft_event *event) {
    return values_of(event->reader, describe_event(&event->reader->describer, event->event));
}
