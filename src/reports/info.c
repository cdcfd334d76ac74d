#include "reports/info.h"

#include <inttypes.h>
#include <time.h>

#include "base/grid.h"
#include "model/names.h"

enum { MAX_LISTED_THREADS = 50 }; // in text; JSON has them all

// What the events of each kind are called. Ends are not counted, since their spans are.
static const char *const COUNTED[EVENT_KINDS] = {
    [EVENT_BEGIN] = "spans",
    [EVENT_INSTANT] = "instants",
    [EVENT_COUNTER] = "counter_values",
    [EVENT_FLOW] = "flow_steps",
    [EVENT_LOG] = "logs",
    [EVENT_SWITCH] = "switches",
    [EVENT_WAKEUP] = "wakeups",
    [EVENT_SAMPLE] = "samples",
    [EVENT_BLOB] = "blobs",
    [EVENT_OBJECT] = "objects",
    [EVENT_HEAP] = "heap_changes",
    [EVENT_WAIT] = "waits",
    [EVENT_KERNEL] = "kernel_events",
};

struct info {
    struct catalog *catalog;
    struct time_range range;
    uint64_t counts[EVENT_KINDS];
    VEC(uint64_t) thread_events;
    struct grid grid;
};

static void count_batch(struct info *info, const struct batch *batch) {
    (void)vec_slot(&info->thread_events, info->catalog->threads.count);
    struct time_range range = info->range;
    vec_each (event, &batch->events) {
        if (event->flags & EVENT_SPANLESS)
            continue;
        bool is_empty_span = event->kind == EVENT_INSTANT && event->flags & EVENT_WAS_COMPLETE;
        uint64_t count = unlikely(event_is_sum(event)) ? event_word(event, FIELD_SAMPLES) ?: 1 : 1;
        info->counts[is_empty_span ? EVENT_BEGIN : event->kind] += count;
        info->thread_events.at[event->thread] +=
            COUNTED[event->kind] && event->kind != EVENT_KERNEL ? count : 0;
        time_range_include(&range, event);
    }
    info->range = range;
}

static void add_columns(struct grid *grid, const char *const *names) {
    while (*names)
        grid_add_column(grid, *names++);
}

static void put_label(struct grid *grid, const char *label) {
    if (label && *label)
        grid_text(grid, text_of(label));
    else
        grid_null(grid);
}

static void put_string(struct info *info, uint32_t string) {
    put_label(&info->grid, catalog_text(info->catalog, string).at);
}

static void put_wall_time(struct grid *grid, const struct source *source) {
    time_t seconds = source->wall_time / NS_PER_SECOND;
    struct tm parts;
    char text[sizeof "-2147483648-12-31T23:59:59Z"] = "";
    if (source->wall_time && gmtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    put_label(grid, text);
}

static void write_sources(struct info *info) {
    struct grid *grid = &info->grid;
    add_columns(grid, (const char *[]){"file", "format", "compression", "clock", "recorded",
                                       "description", NULL});
    for (size_t i = 1; i < info->catalog->sources.count; i++) {
        const struct source *source = &info->catalog->sources.at[i];
        put_string(info, source->name);
        put_label(grid, source->format);
        put_label(grid, source->compression);
        put_label(grid, source->clock);
        put_wall_time(grid, source);
        put_string(info, source->description);
    }
    grid_finish(grid);
}

static void write_clocks(struct info *info) {
    struct grid *grid = &info->grid;
    add_columns(grid, (const char *[]){"file", "related_by", "offset", "drift_ppm", "error", NULL});
    for (size_t i = 1; i < info->catalog->sources.count; i++) {
        const struct clock_relation *relation = &info->catalog->sources.at[i].relation;
        put_string(info, info->catalog->sources.at[i].name);
        put_label(grid, relation_basis_name(relation->basis));
        grid_duration(grid, relation->offset);
        grid_real(grid, relation_drift_ppm(relation));
        if (relation->has_error)
            grid_duration(grid, relation->error);
        else
            grid_null(grid);
    }
    grid_finish(grid);
}

static bool has_labels(const struct catalog *catalog) {
    vec_each (process, &catalog->processes)
        if (process->labels)
            return true;
    return false;
}

static size_t count_threads(const struct catalog *catalog) {
    size_t count = 0;
    for (size_t i = 1; i < catalog->threads.count; i++)
        count += !catalog->threads.at[i].same_as;
    return count;
}

static void write_threads(struct info *info, size_t limit) {
    const struct catalog *catalog = info->catalog;
    struct grid *grid = &info->grid;
    add_columns(grid, (const char *[]){"pid", "process", "tid", "thread", "events", NULL});
    bool shows_labels = has_labels(catalog);
    if (shows_labels)
        grid_add_column(grid, "labels");
    for (size_t i = 1, listed = 0; i < catalog->threads.count && listed < limit; i++) {
        const struct thread *thread = &catalog->threads.at[i];
        if (thread->same_as)
            continue;
        listed++;
        const struct process *process = &catalog->processes.at[thread->process];
        if (thread->process)
            grid_integer(grid, process->pid);
        else
            grid_null(grid);
        put_string(info, process->name);
        grid_integer(grid, thread->tid);
        put_string(info, thread->name);
        grid_integer(grid, (int64_t)*vec_slot(&info->thread_events, i));
        if (shows_labels)
            put_string(info, process->labels);
    }
    grid_finish(grid);
}

static void write_stats(struct info *info) {
    struct grid *grid = &info->grid;
    add_columns(grid, (const char *[]){"name", "value", "severity", "description", NULL});
    vec_each (tally, &info->catalog->diagnostics.tallies) {
        put_label(grid, tally->diagnostic->name);
        grid_integer(grid, (int64_t)tally->count);
        put_label(grid, severity_name(tally->diagnostic->severity));
        put_label(grid, tally->diagnostic->description);
    }
    grid_finish(grid);
}

static void write_text(struct info *info, struct buffer *out) {
    size_t threads = count_threads(info->catalog);
    write_sources(info);
    if (info->catalog->sources.count > 2 || vec_last(&info->catalog->sources)->relation.basis)
        write_clocks(info);
    buffer_add_char(out, '\n');
    if (info->range.start <= info->range.end) {
        buffer_printf(out, "%-16s%" PRId64 " to %" PRId64 " ns (", "time", info->range.start,
                      info->range.end);
        buffer_add_duration(out, subtract_clamped(info->range.end, info->range.start));
        buffer_add_string(out, ")\n");
    }
    for (int kind = 0; kind < EVENT_KINDS; kind++)
        if (COUNTED[kind] && (info->counts[kind] || kind == EVENT_BEGIN))
            buffer_printf(out, "%-16s%" PRIu64 "\n", COUNTED[kind], info->counts[kind]);
    if (threads)
        write_threads(info, MAX_LISTED_THREADS);
    if (threads > MAX_LISTED_THREADS)
        buffer_printf(out, "and %zu more threads, which --json lists\n",
                      threads - MAX_LISTED_THREADS);
    if (info->catalog->diagnostics.tallies.count)
        write_stats(info);
}

static void write_json(struct info *info, struct buffer *out) {
    if (info->range.start <= info->range.end)
        buffer_printf(out, "{\"start\": %" PRId64 ", \"end\": %" PRId64, info->range.start,
                      info->range.end);
    else
        buffer_add_string(out, "{\"start\": null, \"end\": null");
    buffer_add_string(out, ",\n\"counts\": {");
    for (int kind = 0; kind < EVENT_KINDS; kind++)
        if (COUNTED[kind])
            buffer_printf(out, "%s\"%s\": %" PRIu64, kind ? ", " : "", COUNTED[kind],
                          info->counts[kind]);
    buffer_add_string(out, "},\n\"sources\": ");
    write_sources(info);
    buffer_add_string(out, ", \"clocks\": ");
    write_clocks(info);
    buffer_add_string(out, ", \"threads\": ");
    write_threads(info, SIZE_MAX);
    buffer_add_string(out, ", \"stats\": ");
    write_stats(info);
    buffer_add_string(out, ", \"messages\": ");
    add_columns(&info->grid, (const char *[]){"severity", "text", NULL});
    vec_each (message, &info->catalog->diagnostics.messages) {
        put_label(&info->grid, severity_name(message->severity));
        put_label(&info->grid, message->text);
    }
    grid_finish(&info->grid);
    buffer_add_string(out, "}\n");
}

static void info_deinit(struct info *info) {
    vec_deinit(&info->thread_events);
    grid_deinit(&info->grid);
}

bool report_info(struct reader *events, struct catalog *catalog, bool as_json, struct output *out,
                 struct error *err) {
    SCOPED(info_deinit)
    struct info info = {catalog, NO_TIME_RANGE,
                        .grid = {.output = out, .style = as_json ? GRID_JSON : GRID_TEXT}};
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch))
        count_batch(&info, &batch);
    if (err->failed)
        return false;
    (as_json ? write_json : write_text)(&info, &out->bytes);
    return true;
}
