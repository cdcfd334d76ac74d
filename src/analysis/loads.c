#include "analysis/loads.h"

#include "model/idle.h"

struct track_work {
    uint32_t cpu; // one more than the index of its own, or of the one that its handlers run on
    bool is_for_handlers;
    // Of a CPU, one of its tracks of handlers; of such a track, the next.
    uint32_t next_handlers;
    struct row_list spans; // of handlers, from the first that may reach into the next stay
};

struct load_finder {
    const struct scope *scope;
    const struct store *store;
    struct loads *loads;
    VEC(struct track_work) tracks;
    struct index spans, stretches; // by track
    struct map numbers;            // of interrupts, by track and name
};

static struct time_range span_times(const struct store *store, uint32_t span) {
    int64_t ts = span_get(store, SPAN_TS, span);
    return (struct time_range){ts, add_clamped(ts, MAX(span_get(store, SPAN_DUR, span), 0))};
}

static struct time_range stretch_times(const struct store *store, uint32_t row) {
    return (struct time_range){store_get(store, TABLE_CPU_STRETCHES, STRETCH_TS, row),
                               store_get(store, TABLE_CPU_STRETCHES, STRETCH_END, row)};
}

static int64_t common_time(const struct scope *scope, struct time_range a, struct time_range b) {
    return scope_overlap(scope, MAX(a.start, b.start), MIN(a.end, b.end));
}

static struct cpu_load *cpu_of(const struct load_finder *f, uint32_t track) {
    uint32_t number = f->tracks.at[track].cpu;
    return number ? &f->loads->cpus.at[number - 1] : NULL;
}

static void list_cpus(struct load_finder *f) {
    for (uint32_t row = 1; row <= f->store->tables[TABLE_CPU_STRETCHES].rows; row++) {
        uint32_t track = store_get(f->store, TABLE_CPU_STRETCHES, STRETCH_TRACK, row);
        int32_t number = (int32_t)store_get(f->store, TABLE_CPU_STRETCHES, STRETCH_CPU, row);
        if (number == NO_CPU)
            continue;
        if (!cpu_of(f, track)) {
            *vec_add(&f->loads->cpus) = (struct cpu_load){track, number};
            f->tracks.at[track].cpu = f->loads->cpus.count;
        }
        struct cpu_load *cpu = cpu_of(f, track);
        struct time_range times = stretch_times(f->store, row);
        cpu->traced = add_clamped(cpu->traced, scope_overlap(f->scope, times.start, times.end));
    }
}

// Handlers.

// The one that its name ends in, or else the only one of its source. It may be NULL.
static const struct cpu_load *find_cpu_of_handlers(const struct load_finder *f,
                                                   const struct track *handlers) {
    const struct catalog *catalog = f->store->catalog;
    struct text name = catalog_text(catalog, handlers->name);
    const struct cpu_load *only = NULL;
    size_t count = 0;
    vec_each (cpu, &f->loads->cpus) {
        const struct track *track = &catalog->tracks.at[cpu->track];
        if (track->source != handlers->source)
            continue;
        if (text_ends_with(name, catalog_text(catalog, track->name).at))
            return cpu;
        only = cpu;
        count++;
    }
    return count == 1 && !strstr(name.at, " on CPU ") ? only : NULL;
}

static bool list_handlers(struct load_finder *f, struct error *err) {
    const struct catalog *catalog = f->store->catalog;
    for (uint32_t id = 1; id < catalog->tracks.count; id++) {
        if (!catalog_is_for_handlers(catalog, id))
            continue;
        if (!f->spans.rows &&
            (!index_column(&f->spans, &f->store->tables[TABLE_SPANS], SPAN_TRACK, err) ||
             !index_column(&f->stretches, &f->store->tables[TABLE_CPU_STRETCHES], STRETCH_TRACK,
                           err)))
            return false;
        struct track_work *work = &f->tracks.at[id];
        *work =
            (struct track_work){.is_for_handlers = true, .spans = index_find_key(&f->spans, id)};
        const struct cpu_load *cpu = find_cpu_of_handlers(f, &catalog->tracks.at[id]);
        if (!cpu)
            continue;
        work->cpu = f->tracks.at[cpu->track].cpu;
        work->next_handlers = f->tracks.at[cpu->track].next_handlers;
        f->tracks.at[cpu->track].next_handlers = id;
    }
    return true;
}

// An unfinished span has no time, and so does not hide those inside it.
static bool is_outermost(const struct store *store, uint32_t span) {
    uint32_t around = span_get(store, SPAN_PARENT, span);
    return !around || span_get(store, SPAN_DUR, around) < 0;
}

// Spans come in order, so this drops from the stretches those that have ended.
static int64_t time_while_traced(const struct load_finder *f, struct row_list *stretches,
                                 struct time_range span) {
    while (stretches->at < stretches->end &&
           stretch_times(f->store, *stretches->at).end <= span.start)
        stretches->at++;
    int64_t sum = 0;
    for (const uint32_t *row = stretches->at;
         row < stretches->end && stretch_times(f->store, *row).start < span.end; row++)
        sum = add_clamped(sum, common_time(f->scope, span, stretch_times(f->store, *row)));
    return sum;
}

static struct interrupt_load *interrupt_of(struct load_finder *f, uint32_t track, uint32_t span) {
    uint32_t name = f->store->catalog->classes.at[span_get(f->store, SPAN_CLASS, span)].name;
    size_t number = map_get(&f->numbers, track, name);
    if (!number) {
        *vec_add(&f->loads->interrupts) = (struct interrupt_load){track, name};
        map_put(&f->numbers, track, name, number = f->loads->interrupts.count);
    }
    return &f->loads->interrupts.at[number - 1];
}

static void add_handlers(struct load_finder *f, uint32_t track, int64_t whole_range) {
    struct cpu_load *cpu = cpu_of(f, track);
    struct row_list spans = f->tracks.at[track].spans,
                    stretches = index_find_key(&f->stretches, cpu ? cpu->track : 0);
    for (; spans.at < spans.end; spans.at++) {
        uint32_t span = *spans.at;
        int64_t dur = span_get(f->store, SPAN_DUR, span), has = span_get(f->store, SPAN_HAS, span);
        struct time_range times = span_times(f->store, span);
        if (dur < 0 || (has & (SPAN_IS_INSTANT | SPAN_WAS_COMPLETE)) == SPAN_IS_INSTANT ||
            times.start > f->scope->range.end || times.end < f->scope->range.start)
            continue;
        int64_t time = scope_overlap(f->scope, times.start, times.end),
                while_traced = cpu ? time_while_traced(f, &stretches, times) : time;
        struct interrupt_load *load = interrupt_of(f, track, span);
        load->count++;
        load->total = add_clamped(load->total, time);
        load->max = MAX(load->max, dur);
        load->traced = cpu ? cpu->traced : whole_range;
        load->while_traced = add_clamped(load->while_traced, while_traced);
        if (cpu && is_outermost(f->store, span))
            cpu->interrupts = add_clamped(cpu->interrupts, while_traced);
    }
}

// Threads.

// Stays come in order, so this drops from the spans those that have ended.
static int64_t time_interrupted(const struct load_finder *f, struct row_list *spans,
                                struct time_range stay) {
    while (spans->at < spans->end && span_times(f->store, *spans->at).end <= stay.start)
        spans->at++;
    int64_t sum = 0;
    for (const uint32_t *span = spans->at;
         span < spans->end && span_get(f->store, SPAN_TS, *span) < stay.end; span++)
        if (is_outermost(f->store, *span))
            sum = add_clamped(sum, common_time(f->scope, stay, span_times(f->store, *span)));
    return sum;
}

static void add_stay(struct load_finder *f, uint32_t track, uint32_t row) {
    struct time_range stay = {thread_state_get(f->store, THREAD_STATE_TS, row),
                              thread_state_end(f->store, row)};
    int64_t time = scope_overlap(f->scope, stay.start, stay.end);
    for (uint32_t id = f->tracks.at[track].next_handlers; id; id = f->tracks.at[id].next_handlers)
        time -= MIN(time, time_interrupted(f, &f->tracks.at[id].spans, stay));
    struct cpu_load *cpu = cpu_of(f, track);
    cpu->threads = add_clamped(cpu->threads, time);
    cpu->switches += scope_has_time(f->scope, stay.start);
}

static void add_stays(struct load_finder *f) {
    const struct catalog *catalog = f->store->catalog;
    VEC(bool) counts = {0};
    (void)vec_slot(&counts, catalog->threads.count);
    for (uint32_t id = 0; id < catalog->threads.count; id++)
        counts.at[id] = scope_has_thread(f->scope, id) && !thread_is_idle(catalog, id);
    for (uint32_t row = 1; row <= f->store->tables[TABLE_THREAD_STATES].rows; row++) {
        uint32_t track = thread_state_get(f->store, THREAD_STATE_CPU_TRACK, row);
        if (cpu_of(f, track) && counts.at[thread_state_get(f->store, THREAD_STATE_THREAD, row)])
            add_stay(f, track, row);
    }
    vec_deinit(&counts);
}

// The whole.

static int by_source_and_number(const void *a_, const void *b_, void *catalog) {
    const struct cpu_load *a = a_, *b = b_;
    const struct track *tracks = ((const struct catalog *)catalog)->tracks.at;
    return COMPARE(tracks[a->track].source, tracks[b->track].source)
               ?: COMPARE(a->cpu, b->cpu) ?: COMPARE(a->track, b->track);
}

static int largest_first(const void *a_, const void *b_, void *catalog) {
    const struct interrupt_load *a = a_, *b = b_;
    return COMPARE(b->total, a->total)
               ?: text_compare(catalog_text(catalog, a->name), catalog_text(catalog, b->name))
               ?: COMPARE(a->track, b->track);
}

static void finder_deinit(struct load_finder *f) {
    vec_deinit(&f->tracks);
    index_deinit(&f->spans);
    index_deinit(&f->stretches);
    map_deinit(&f->numbers);
}

bool find_loads(struct loads *loads, const struct scope *scope, struct error *err) {
    struct catalog *catalog = scope->store->catalog;
    SCOPED(finder_deinit) struct load_finder f = {scope, scope->store, loads};
    (void)vec_slot(&f.tracks, catalog->tracks.count - 1);
    list_cpus(&f);
    if (!list_handlers(&f, err))
        return false;
    struct time_range trace = store_time_range(f.store);
    for (uint32_t id = 1; id < f.tracks.count; id++)
        if (f.tracks.at[id].is_for_handlers)
            add_handlers(&f, id, scope_overlap(scope, trace.start, trace.end));
    add_stays(&f);
    vec_sort(&loads->cpus, by_source_and_number, catalog);
    vec_sort(&loads->interrupts, largest_first, catalog);
    return true;
}

void loads_deinit(struct loads *loads) {
    vec_deinit(&loads->cpus);
    vec_deinit(&loads->interrupts);
}
