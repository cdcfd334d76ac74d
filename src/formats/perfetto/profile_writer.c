// Samples and heap dumps, with their stacks and symbols.
#include "formats/perfetto/symbol_writer.h"
#include "formats/perfetto/writer.h"

static const struct diagnostic TIMES_ROUNDED = {
    "perfetto_sample_times", SEVERITY_DATA_LOSS,
    "nanoseconds of in-process samples, which Perfetto times in microseconds"};
static const struct diagnostic WEIGHTS_LOST = {"weights_not_written", SEVERITY_DATA_LOSS,
                                               "weights of samples, which the format cannot hold"};
static const struct diagnostic MAPPINGS_RENAMED = {
    "perfetto_mappings_renamed", SEVERITY_DATA_LOSS,
    "exact names of mappings, which Perfetto starts with a slash"};

enum { NS_PER_US = 1000 };

// A dump gives running totals.
struct heap_total {
    uint32_t stack;
    bool has_changed;
    struct heap_change allocated, freed;
};

struct profile_writer {
    struct map interned; // by sequence and table, and iid
    VEC(bool) written_frames;
    VEC(uint32_t) path;

    uint32_t further_sequences;
    VEC(uint32_t) event_sequences; // by name
    struct map counts;             // the sums of periods, by sequence and CPU

    bool has_monotonic_clock;
    int64_t monotonic_zero; // in the trace's time
    VEC(struct sampled_thread {
        uint32_t sequence;
        int64_t last_us;
    })
    threads;

    VEC(struct heap_total) totals;
    struct map total_numbers; // by track and stack; one more than the index
    VEC(uint32_t) changed;    // since the last dump
    uint32_t dump_track;
    int64_t dump_time;
    uint64_t dumps;
};

// Stacks.

static bool is_new(struct perfetto_writer *w, uint32_t sequence, unsigned table, uint32_t iid) {
    if (map_get(&w->profiles->interned, pack_pair(sequence, table), iid))
        return false;
    map_put(&w->profiles->interned, pack_pair(sequence, table), iid, true);
    return true;
}

static uint64_t string_iid(struct perfetto_writer *w, uint32_t sequence, unsigned table,
                           uint32_t string) {
    if (is_new(w, sequence, table, string))
        intern_text(w->out, sequence, table, string + 1, catalog_text(w->catalog, string));
    return string + 1;
}

static void intern_mapping(struct perfetto_writer *w, uint32_t sequence, uint32_t id) {
    const struct mapping *mapping = &w->catalog->mappings.at[id];
    uint32_t path = perfetto_mapping_path(w->catalog, mapping);
    bool is_path = !text_starts_with(catalog_text(w->catalog, mapping->name), "["); // as [vdso]
    diagnostics_count(&w->catalog->diagnostics, &MAPPINGS_RENAMED,
                      path != mapping->name && is_path);
    uint64_t build_id = string_iid(w, sequence, INTERNED_BUILD_IDS, mapping->build_id);
    uint64_t path_id = path ? string_iid(w, sequence, INTERNED_MAPPING_PATHS, path) : 0;
    struct interning interning = start_interning(w->out, sequence, INTERNED_MAPPINGS, id);
    pb_varint(w->out, MAPPING_BUILD_ID, build_id);
    if (path_id)
        pb_varint(w->out, MAPPING_PATH_IDS, path_id);
    pb_varint(w->out, MAPPING_START, mapping->start);
    pb_varint(w->out, MAPPING_END, mapping->end);
    pb_varint(w->out, MAPPING_EXACT_OFFSET, mapping->exact_offset);
    pb_varint(w->out, MAPPING_START_OFFSET, mapping->start_offset);
    pb_varint(w->out, MAPPING_LOAD_BIAS, mapping->load_bias);
    end_interning(w->out, interning);
}

static void intern_frame(struct perfetto_writer *w, uint32_t sequence, uint32_t id) {
    const struct frame *frame = &w->catalog->frames.at[id];
    if (is_new(w, sequence, INTERNED_MAPPINGS, frame->mapping))
        intern_mapping(w, sequence, frame->mapping);
    uint64_t name = string_iid(w, sequence, INTERNED_FUNCTION_NAMES, frame->name);
    const struct symbol *own = frame->has_own_line ? &w->catalog->symbols.at[frame->symbols] : NULL;
    uint64_t file = own ? string_iid(w, sequence, INTERNED_SOURCE_PATHS, own->file) : 0;
    struct interning interning = start_interning(w->out, sequence, INTERNED_FRAMES, id);
    if (own) {
        pb_varint(w->out, FRAME_SOURCE_PATH_IID, file);
        pb_varint(w->out, FRAME_LINE, own->line);
    }
    pb_varint(w->out, FRAME_NAME_ID, name);
    pb_varint(w->out, FRAME_MAPPING_ID, frame->mapping);
    pb_varint(w->out, FRAME_REL_PC, frame_address(frame)); // as its own unwinder gives them
    end_interning(w->out, interning);
    *vec_slot(&w->profiles->written_frames, id) = true;
}

static void intern_stack(struct perfetto_writer *w, uint32_t sequence, uint32_t stack) {
    struct profile_writer *p = w->profiles;
    if (!stack || !is_new(w, sequence, INTERNED_CALLSTACKS, stack))
        return;
    p->path.count = 0;
    for (uint32_t site = stack; site; site = w->catalog->callsites.at[site].parent)
        *vec_add(&p->path) = w->catalog->callsites.at[site].frame;
    vec_each (frame, &p->path)
        if (is_new(w, sequence, INTERNED_FRAMES, *frame))
            intern_frame(w, sequence, *frame);
    struct interning interning = start_interning(w->out, sequence, INTERNED_CALLSTACKS, stack);
    for (size_t i = p->path.count; i > 0; i--)
        pb_varint(w->out, CALLSTACK_FRAME_IDS, p->path.at[i - 1]);
    end_interning(w->out, interning);
}

// Samples.

static int64_t pid_of(const struct catalog *catalog, uint32_t thread) {
    return written_pid(catalog, catalog->threads.at[thread].process);
}

// Starts its first packet too.
static size_t start_sequence(struct perfetto_writer *w, uint32_t *sequence) {
    *sequence = MAIN_SEQUENCE + ++w->profiles->further_sequences;
    size_t packet = start_packet(w->out, *sequence);
    pb_varint(w->out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
    return packet;
}

// Perfetto takes a sample's event from its sequence.
static uint32_t event_sequence(struct perfetto_writer *w, uint32_t name) {
    uint32_t *sequence = vec_slot(&w->profiles->event_sequences, name);
    if (*sequence)
        return *sequence;
    size_t packet = start_sequence(w, sequence), defaults = pb_open(w->out, PACKET_DEFAULTS);
    size_t samples = pb_open(w->out, DEFAULTS_PERF_SAMPLE);
    size_t timebase = pb_open(w->out, SAMPLE_DEFAULTS_TIMEBASE);
    pb_text(w->out, TIMEBASE_NAME, catalog_text(w->catalog, name));
    pb_close(w->out, timebase);
    pb_close(w->out, samples);
    pb_close(w->out, defaults);
    pb_close(w->out, packet);
    return *sequence;
}

// Perfetto has no periods, but the value of each CPU's counter, which grows by them.
static void put_period(struct perfetto_writer *w, uint32_t sequence, const struct event *event) {
    uint64_t cpu = event->cpu == NO_CPU ? 0 : event->cpu;
    uint64_t count = map_get(&w->profiles->counts, sequence, cpu) + event_period(event);
    map_put(&w->profiles->counts, sequence, cpu, count);
    pb_varint(w->out, PERF_SAMPLE_TIMEBASE_COUNT, count);
}

static void write_perf_sample(struct perfetto_writer *w, const struct event *event) {
    struct buffer *out = w->out;
    uint32_t name = w->catalog->classes.at[event->class].name;
    uint32_t sequence = name ? event_sequence(w, name) : MAIN_SEQUENCE;
    intern_stack(w, sequence, event->stack);
    size_t packet = start_packet(out, sequence);
    pb_varint(out, PACKET_TIMESTAMP, event->ts);
    size_t sample = pb_open(out, PACKET_PERF_SAMPLE);
    if (event->cpu != NO_CPU)
        pb_varint(out, PERF_SAMPLE_CPU, event->cpu);
    pb_varint(out, PERF_SAMPLE_PID, pid_of(w->catalog, event->thread));
    pb_varint(out, PERF_SAMPLE_TID, written_tid(w->catalog, event->thread));
    if (event->stack)
        pb_varint(out, PERF_SAMPLE_CALLSTACK_IID, event->stack);
    pb_varint(out, PERF_SAMPLE_CPU_MODE, event->subtype); // numbered alike
    if (event_period(event))
        put_period(w, sequence, event);
    if (unlikely(event_word(event, FIELD_WEIGHT)))
        diagnostics_count(&w->catalog->diagnostics, &WEIGHTS_LOST, 1);
    pb_close(out, sample);
    pb_close(out, packet);
}

static void start_sampled_thread(struct perfetto_writer *w, uint32_t thread) {
    size_t packet = start_sequence(w, &w->profiles->threads.at[thread].sequence);
    size_t descriptor = pb_open(w->out, PACKET_THREAD_DESCRIPTOR);
    pb_varint(w->out, THREAD_PID, pid_of(w->catalog, thread));
    pb_varint(w->out, THREAD_TID, written_tid(w->catalog, thread));
    pb_varint(w->out, THREAD_REFERENCE_US, 0);
    pb_close(w->out, descriptor);
    pb_close(w->out, packet);
}

// Samples that came from whole microseconds of another clock all have the same remainder.
static int64_t monotonic_us(struct perfetto_writer *w, int64_t ts) {
    struct profile_writer *p = w->profiles;
    if (!p->has_monotonic_clock) {
        p->has_monotonic_clock = true;
        p->monotonic_zero = ts % NS_PER_US;
        relate_clock(w->out, PB_CLOCK_MONOTONIC, 0, p->monotonic_zero);
    }
    diagnostics_count(&w->catalog->diagnostics, &TIMES_ROUNDED,
                      ts % NS_PER_US != p->monotonic_zero);
    return (ts - p->monotonic_zero) / NS_PER_US;
}

static void write_streaming_sample(struct perfetto_writer *w, const struct event *event) {
    struct sampled_thread *thread = vec_slot(&w->profiles->threads, event->thread);
    int64_t us = monotonic_us(w, event->ts);
    if (!thread->sequence)
        start_sampled_thread(w, event->thread);
    intern_stack(w, thread->sequence, event->stack);
    size_t packet = start_packet(w->out, thread->sequence),
           sample = pb_open(w->out, PACKET_STREAMING_PROFILE);
    pb_varint(w->out, STREAMING_CALLSTACK_IID, event->stack);
    pb_varint(w->out, STREAMING_DELTA_US, us - thread->last_us);
    pb_close(w->out, sample);
    pb_close(w->out, packet);
    thread->last_us = us;
}

// Heaps.

static void put_heap_sample(struct buffer *out, const struct heap_total *total) {
    size_t sample = pb_open(out, DUMP_SAMPLES);
    pb_varint(out, HEAP_SAMPLE_CALLSTACK_ID, total->stack);
    pb_varint(out, HEAP_SAMPLE_ALLOCATED, total->allocated.size);
    pb_varint(out, HEAP_SAMPLE_FREED, total->freed.size);
    pb_varint(out, HEAP_SAMPLE_ALLOC_COUNT, total->allocated.count);
    pb_varint(out, HEAP_SAMPLE_FREE_COUNT, total->freed.count);
    pb_close(out, sample);
}

static void write_dump(struct perfetto_writer *w) {
    struct profile_writer *p = w->profiles;
    struct buffer *out = w->out;
    if (p->changed.count == 0)
        return;
    if (p->dumps == 0)
        relate_clock(out, PB_CLOCK_MONOTONIC_COARSE, 0, 0);
    const struct track *heap = &w->catalog->tracks.at[p->dump_track];
    describe_process(w, heap->process);
    size_t packet = start_packet(out, MAIN_SEQUENCE);
    pb_varint(out, PACKET_TIMESTAMP, p->dump_time);
    size_t profile = pb_open(out, PACKET_PROFILE), dump = pb_open(out, PROFILE_PROCESS_DUMPS);
    pb_varint(out, DUMP_PID, written_pid(w->catalog, heap->process));
    pb_varint(out, DUMP_TIMESTAMP, p->dump_time);
    pb_text(out, DUMP_HEAP_NAME, catalog_text(w->catalog, heap->name));
    vec_each (number, &p->changed) {
        put_heap_sample(out, &p->totals.at[*number]);
        p->totals.at[*number].has_changed = false;
    }
    pb_close(out, dump);
    pb_varint(out, PROFILE_INDEX, p->dumps++);
    pb_close(out, profile);
    pb_close(out, packet);
    p->changed.count = 0;
}

// The changes of one heap at one time make a dump.
static void add_heap_change(struct perfetto_writer *w, const struct event *event) {
    struct profile_writer *p = w->profiles;
    if (event->track != p->dump_track || event->ts != p->dump_time)
        write_dump(w);
    p->dump_track = event->track;
    p->dump_time = event->ts;
    intern_stack(w, MAIN_SEQUENCE, event->stack);
    size_t number = map_get(&p->total_numbers, event->track, event->stack);
    if (!number) {
        *vec_add(&p->totals) = (struct heap_total){.stack = event->stack};
        map_put(&p->total_numbers, event->track, event->stack, number = p->totals.count);
    }
    struct heap_total *total = &p->totals.at[number - 1];
    if (!total->has_changed)
        *vec_add(&p->changed) = number - 1;
    total->has_changed = true;
    struct heap_change change = event_heap_change(event);
    total->allocated.count = add_clamped(total->allocated.count, MAX(change.count, 0));
    total->allocated.size = add_clamped(total->allocated.size, MAX(change.size, 0));
    total->freed.count = subtract_clamped(total->freed.count, MIN(change.count, 0));
    total->freed.size = subtract_clamped(total->freed.size, MIN(change.size, 0));
}

void write_profile_event(struct perfetto_writer *w, const struct event *event) {
    if (!w->profiles)
        w->profiles = NEW(struct profile_writer);
    if (event->kind == EVENT_HEAP)
        return add_heap_change(w, event);
    describe_thread(w, event->thread);
    (event->flags & EVENT_IN_PROCESS && event->stack && event->thread
         ? write_streaming_sample
         : write_perf_sample)(w, event);
}

uint64_t span_stack_iid(struct perfetto_writer *w, uint32_t stack) {
    w->profiles = w->profiles ?: NEW(struct profile_writer);
    intern_stack(w, MAIN_SEQUENCE, stack);
    return stack;
}

// Symbols must come after the samples.
void finish_profiles(struct perfetto_writer *w) {
    if (!w->profiles)
        return;
    write_dump(w);
    frame_list frames = {0};
    for (uint32_t id = 1; id < w->profiles->written_frames.count; id++)
        if (w->profiles->written_frames.at[id] && w->catalog->frames.at[id].symbol_count &&
            !w->catalog->frames.at[id].has_own_line)
            *vec_add(&frames) = id;
    perfetto_write_symbols(w->output, w->catalog, &frames);
    vec_deinit(&frames);
}

void profile_writer_free(struct profile_writer *p) {
    if (!p)
        return;
    map_deinit(&p->interned);
    vec_deinit(&p->written_frames);
    vec_deinit(&p->path);
    vec_deinit(&p->event_sequences);
    map_deinit(&p->counts);
    vec_deinit(&p->threads);
    vec_deinit(&p->totals);
    map_deinit(&p->total_numbers);
    vec_deinit(&p->changed);
    free(p);
}
