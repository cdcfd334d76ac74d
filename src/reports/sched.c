#include "reports/sched.h"

#include <inttypes.h>

#include "analysis/loads.h"
#include "analysis/periods.h"
#include "analysis/thread_summary.h"

// Cells. People are not shown a column that has nothing to say, and programs get all of them.

static bool add_columns(struct grid *out, bool has_content, const char *const *names) {
    bool is_shown = has_content || out->style != GRID_TEXT;
    for (; is_shown && *names; names++)
        grid_add_column(out, *names);
    return is_shown;
}

#define ADD_COLUMNS(out, has_content, ...)                                                         \
    add_columns(out, has_content, (const char *const[]){__VA_ARGS__, NULL})

static void put_duration(struct grid *out, bool is_known, int64_t ns) {
    is_known ? grid_duration(out, ns) : grid_null(out);
}

static void put_integer(struct grid *out, bool is_known, int64_t value) {
    is_known ? grid_integer(out, value) : grid_null(out);
}

static void put_name(struct grid *out, const struct catalog *catalog, uint32_t name) {
    name ? grid_text(out, catalog_text(catalog, name)) : grid_null(out);
}

// For people, as --from takes it.
static void put_time(struct grid *out, bool is_known, int64_t ts) {
    if (!is_known || out->style != GRID_TEXT || ts < 0)
        return put_integer(out, is_known, ts);
    SCOPED(free_string)
    char *text =
        format_string("%" PRId64 ".%09" PRId64 "s", ts / NS_PER_SECOND, ts % NS_PER_SECOND);
    grid_text(out, text_of(text));
}

static void put_load(struct grid *out, int64_t busy, int64_t traced) {
    traced ? grid_percent(out, (double)busy / (double)traced) : grid_null(out);
}

static void put_thread(struct grid *out, const struct catalog *catalog, uint32_t id) {
    const struct thread *thread = &catalog->threads.at[id];
    const struct process *process = &catalog->processes.at[thread->process];
    put_name(out, catalog, thread->name ?: (thread->tid == process->pid ? process->name : 0));
    put_integer(out, id, thread->tid);
}

// Tables.

struct thread_columns {
    bool pid, waits, unknown, preemptions, latencies;
};

static struct thread_columns add_thread_columns(const struct catalog *catalog,
                                                const thread_summaries *threads, struct grid *out) {
    struct thread_columns has = {0};
    vec_each (sum, threads) {
        has.pid |= catalog->threads.at[sum->thread].process != 0;
        has.waits |= sum->times.runnable || sum->times.blocked;
        has.unknown |= sum->missing || sum->times.off_cpu;
        has.preemptions |= sum->preemptions != 0;
        has.latencies |= sum->latency.count != 0;
    }
    ADD_COLUMNS(out, true, "thread", "tid");
    has.pid = ADD_COLUMNS(out, has.pid, "pid");
    ADD_COLUMNS(out, true, "running");
    has.waits = ADD_COLUMNS(out, has.waits, "runnable", "blocked");
    has.unknown = ADD_COLUMNS(out, has.unknown, "unknown");
    ADD_COLUMNS(out, true, "switches");
    has.preemptions = ADD_COLUMNS(out, has.preemptions, "preemptions");
    has.latencies = ADD_COLUMNS(out, has.latencies, "wakeups", "latency_p50", "latency_p99",
                                "latency_max", "latency_max_at");
    return has;
}

static void put_latencies(struct grid *out, const struct latencies *latency) {
    grid_integer(out, latency->count);
    put_duration(out, latency->count, latency->p50);
    put_duration(out, latency->count, latency->p99);
    put_duration(out, latency->count, latency->max);
    put_time(out, latency->count, latency->max_at);
}

static void write_threads(const struct catalog *catalog, const thread_summaries *threads,
                          struct grid *out) {
    struct thread_columns has = add_thread_columns(catalog, threads, out);
    vec_each (sum, threads) {
        put_thread(out, catalog, sum->thread);
        if (has.pid)
            put_integer(out, catalog->threads.at[sum->thread].process,
                        catalog_thread_pid(catalog, sum->thread));
        grid_duration(out, sum->times.running);
        if (has.waits) {
            grid_duration(out, sum->times.runnable);
            grid_duration(out, sum->times.blocked);
        }
        if (has.unknown)
            grid_duration(out, add_clamped(sum->missing, sum->times.off_cpu));
        grid_integer(out, sum->switches);
        if (has.preemptions)
            grid_integer(out, sum->preemptions);
        if (has.latencies)
            put_latencies(out, &sum->latency);
    }
    grid_finish(out);
}

static uint32_t source_label(const struct catalog *catalog, uint32_t track) {
    return catalog->sources.at[catalog->tracks.at[track].source].label;
}

static void write_cpus(const struct catalog *catalog, const struct loads *loads, struct grid *out) {
    bool has_sources = false;
    vec_each (cpu, &loads->cpus)
        has_sources |=
            source_label(catalog, cpu->track) != source_label(catalog, loads->cpus.at->track);
    ADD_COLUMNS(out, true, "cpu", "load_percent", "threads");
    bool has_interrupts = ADD_COLUMNS(out, loads->interrupts.count, "interrupts");
    ADD_COLUMNS(out, true, "traced", "switches");
    has_sources = ADD_COLUMNS(out, has_sources, "source");
    vec_each (cpu, &loads->cpus) {
        grid_integer(out, cpu->cpu);
        put_load(out, add_clamped(cpu->threads, cpu->interrupts), cpu->traced);
        grid_duration(out, cpu->threads);
        if (has_interrupts)
            grid_duration(out, cpu->interrupts);
        grid_duration(out, cpu->traced);
        grid_integer(out, cpu->switches);
        if (has_sources)
            put_name(out, catalog, source_label(catalog, cpu->track));
    }
    grid_finish(out);
}

static void write_interrupts(const struct catalog *catalog, const struct loads *loads,
                             struct grid *out) {
    bool has_sources = false;
    vec_each (load, &loads->interrupts)
        has_sources |= source_label(catalog, load->track) !=
                       source_label(catalog, loads->interrupts.at->track);
    ADD_COLUMNS(out, true, "interrupt", "load_percent", "count", "total", "max", "track");
    has_sources = ADD_COLUMNS(out, has_sources, "source");
    vec_each (load, &loads->interrupts) {
        put_name(out, catalog, load->name);
        put_load(out, load->while_traced, load->traced);
        grid_integer(out, load->count);
        grid_duration(out, load->total);
        grid_duration(out, load->max);
        put_name(out, catalog, catalog->tracks.at[load->track].name);
        if (has_sources)
            put_name(out, catalog, source_label(catalog, load->track));
    }
    grid_finish(out);
}

static void write_periods(const struct catalog *catalog, const periodic_list *list,
                          bool has_deadline, struct grid *out) {
    bool has_unfinished = false;
    vec_each (p, list)
        has_unfinished |= p->unfinished != 0;
    ADD_COLUMNS(out, true, "name", "thread", "tid", "count", "period", "jitter", "jitter_at",
                "response_max", "response_max_at");
    bool has_misses = ADD_COLUMNS(out, has_deadline, "misses", "first_miss_at");
    has_unfinished = ADD_COLUMNS(out, has_unfinished, "unfinished");
    vec_each (p, list) {
        put_name(out, catalog, p->name);
        if (p->thread) {
            put_thread(out, catalog, p->thread);
        } else {
            put_name(out, catalog, catalog->tracks.at[p->track].name);
            grid_null(out);
        }
        grid_integer(out, p->count);
        put_duration(out, p->intervals, p->period);
        put_duration(out, p->intervals, periodic_jitter(p).value);
        put_time(out, p->intervals, periodic_jitter(p).ts);
        put_duration(out, p->count > p->unfinished, p->response.value);
        put_time(out, p->count > p->unfinished, p->response.ts);
        if (has_misses) {
            put_integer(out, has_deadline, p->misses);
            put_time(out, p->misses, p->first_miss_at);
        }
        if (has_unfinished)
            grid_integer(out, p->unfinished);
    }
    grid_finish(out);
}

// Reports.

static bool report_threads(const struct scope *scope, struct grid *out, struct error *err) {
    thread_summaries threads = {0};
    if (store_check_states(scope->store, err) && summarize_threads(&threads, scope, err))
        write_threads(scope->store->catalog, &threads, out);
    vec_deinit(&threads);
    return !err->failed;
}

static bool report_periods(const struct scope *scope, const struct sched_request *request,
                           struct grid *out, struct error *err) {
    periodic_list list = {0};
    if (find_periods(&list, scope, request->selection, request->deadline, err) &&
        (list.count || fail(err, "no span is selected; `weft top` lists their names")))
        write_periods(scope->store->catalog, &list, request->deadline != NO_DEADLINE, out);
    vec_deinit(&list);
    return !err->failed;
}

// Firmware may record its handlers and have no tasks.
static bool report_overview(const struct scope *scope, const struct loads *loads, struct grid *out,
                            struct error *err) {
    bool has_states = scope->store->tables[TABLE_THREAD_STATES].rows;
    if ((has_states || !loads->interrupts.count) && !report_threads(scope, out, err))
        return false;
    if (loads->cpus.count)
        write_cpus(scope->store->catalog, loads, out);
    if (loads->interrupts.count)
        write_interrupts(scope->store->catalog, loads, out);
    return true;
}

bool report_sched(struct store *store, const struct sched_request *request, struct grid *out,
                  struct error *err) {
    SCOPED(scope_deinit) struct scope scope;
    scope_init(&scope, store, request->selection);
    if (request->table == SCHED_THREADS)
        return report_threads(&scope, out, err);
    if (request->table == SCHED_PERIODS)
        return report_periods(&scope, request, out, err);
    SCOPED(loads_deinit) struct loads loads = {0};
    if (!find_loads(&loads, &scope, err))
        return false;
    if (request->table == SCHED_OVERVIEW)
        return report_overview(&scope, &loads, out, err);
    if (request->table == SCHED_INTERRUPTS)
        write_interrupts(store->catalog, &loads, out);
    else if (loads.cpus.count || store_check_states(store, err))
        write_cpus(store->catalog, &loads, out);
    return !err->failed;
}
