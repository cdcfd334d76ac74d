// Heap dumps, whose running totals become the changes since the dump before.
#include "formats/perfetto/decoder.h"
#include "model/sweep.h"

struct heap_total {
    uint32_t stack;
    struct heap_change allocated, freed;
};

// A dump's tables can come after its samples, in a packet that continues it.
struct heap_dump {
    struct interned_tables tables;
    VEC(struct heap_sample {
        int64_t ts;
        uint32_t heap; // a track
        uint64_t stack_iid;
        struct heap_change allocated, freed;
    })
    samples;
};

void heap_dump_free(struct heap_dump *dump) {
    if (!dump)
        return;
    interned_deinit(&dump->tables);
    vec_deinit(&dump->samples);
    free(dump);
}

static struct heap_change change_of(struct pb_field count, struct pb_field size) {
    return (struct heap_change){(int64_t)count.value, (int64_t)size.value};
}

// Writers that do not give their original interval count the allocations at the peak wrongly.
static void read_sample(struct perfetto_decoder *d, struct text message, bool counts_at_peak,
                        struct heap_sample *sample) {
    INDEX_FIELDS(d, fields, message, HEAP_SAMPLE_MAX_COUNT);
    sample->stack_iid = fields[HEAP_SAMPLE_CALLSTACK_ID].value;
    if (fields[HEAP_SAMPLE_MAX].tag) {
        sample->allocated =
            change_of(counts_at_peak ? fields[HEAP_SAMPLE_MAX_COUNT] : (struct pb_field){0},
                      fields[HEAP_SAMPLE_MAX]);
    } else {
        sample->allocated =
            change_of(fields[HEAP_SAMPLE_ALLOC_COUNT], fields[HEAP_SAMPLE_ALLOCATED]);
        sample->freed = change_of(fields[HEAP_SAMPLE_FREE_COUNT], fields[HEAP_SAMPLE_FREED]);
    }
}

static void read_heap(struct perfetto_decoder *d, struct heap_dump *dump, struct text message) {
    INDEX_FIELDS(d, fields, message, DUMP_CLIENT_ERROR);
    struct text name = fields[DUMP_HEAP_NAME].bytes;
    struct track track = {.kind = TRACK_HEAP,
                          .name =
                              catalog_intern(d->catalog, name.size ? name : text_of("unknown"))};
    track.process = perfetto_any_process(d, (int64_t)fields[DUMP_PID].value);
    perfetto_count_heap_losses(d, track.process, fields);
    uint32_t heap = perfetto_shared_track(d, USE_PLAIN, 0, track);
    int64_t ts =
        perfetto_implied_time(d, PB_CLOCK_MONOTONIC_COARSE, (int64_t)fields[DUMP_TIMESTAMP].value);
    struct pb_repeated samples = pb_repeated(message, PB_BYTES(DUMP_SAMPLES), &d->is_malformed);
    for (struct text bytes; pb_next_bytes(&samples, &bytes);) {
        struct heap_sample *sample = vec_add(&dump->samples);
        *sample = (struct heap_sample){ts, heap};
        read_sample(d, bytes, fields[DUMP_ORIGINAL_INTERVAL].value, sample);
    }
}

// A sequence's packets count from 0.
static void check_index(struct perfetto_decoder *d, uint64_t index) {
    if (index && index != d->sequence->next_profile_index)
        perfetto_count(d, &PERFETTO_DUMPS_INCOMPLETE);
    d->sequence->next_profile_index = index + 1;
}

void perfetto_decode_profile(struct perfetto_decoder *d, struct text profile) {
    static const uint8_t TABLES[] = {[PROFILE_STRINGS] = IID_FUNCTION_NAMES,
                                     [PROFILE_FRAMES] = IID_FRAMES,
                                     [PROFILE_CALLSTACKS] = IID_CALLSTACKS,
                                     [PROFILE_MAPPINGS] = IID_MAPPINGS};
    if (!d->sequence->dump)
        d->sequence->dump = NEW(struct heap_dump);
    struct heap_dump *dump = d->sequence->dump;
    bool is_continued = false;
    struct pb_field field;
    for (struct pb_in in = pb_over(profile, &d->is_malformed); pb_next(&in, &field);) {
        uint64_t number = pb_number_of(field.tag);
        if (field.tag == PB_VARINT(PROFILE_CONTINUED))
            is_continued = field.value;
        else if (field.tag == PB_VARINT(PROFILE_INDEX))
            check_index(d, field.value);
        else if (field.tag == PB_BYTES(PROFILE_PROCESS_DUMPS))
            read_heap(d, dump, field.bytes);
        else if (field.tag == PB_BYTES(number) && number < COUNT_OF(TABLES))
            interned_add(&dump->tables, TABLES[number], field.bytes, &d->is_malformed);
    }
    if (!is_continued)
        perfetto_end_dump(d);
}

// Starts from zero when the id has come to mean another stack.
static struct heap_total *total_of(struct perfetto_decoder *d, const struct heap_sample *sample,
                                   uint32_t stack) {
    uint64_t heap = pack_pair((uint32_t)d->sequence->id, sample->heap); // a track has one machine
    size_t number = map_get(&d->heap_total_numbers, heap, sample->stack_iid);
    if (!number) {
        map_put(&d->heap_total_numbers, heap, sample->stack_iid, number = d->heap_totals.count + 1);
        d->catalog->live.added_elsewhere++;
    }
    struct heap_total *total = vec_slot(&d->heap_totals, number - 1);
    if (total->stack != stack)
        *total = (struct heap_total){stack};
    return total;
}

static void add_difference(struct perfetto_decoder *d, const struct heap_sample *sample,
                           uint32_t stack, struct heap_change plus, struct heap_change minus) {
    struct heap_change change = {subtract_clamped(plus.count, minus.count),
                                 subtract_clamped(plus.size, minus.size)};
    if (!change.count && !change.size)
        return;
    struct event *event = batch_start(d->out, EVENT_HEAP, sample->ts);
    event->track = sample->heap;
    event->stack = stack;
    memcpy(batch_add_detail(d->out, FIELD_HEAP_CHANGE, sizeof change), &change, sizeof change);
}

void perfetto_end_dump(struct perfetto_decoder *d) {
    struct heap_dump *dump = d->sequence->dump;
    if (!dump)
        return;
    vec_each (sample, &dump->samples) {
        uint32_t stack = perfetto_stack(d, &dump->tables, sample->stack_iid);
        struct heap_total *total = total_of(d, sample, stack);
        add_difference(d, sample, stack, sample->allocated, total->allocated);
        add_difference(d, sample, stack, total->freed, sample->freed);
        *total = (struct heap_total){stack, sample->allocated, sample->freed};
    }
    heap_dump_free(dump);
    d->sequence->dump = NULL;
}

void perfetto_cut_dump(struct perfetto_decoder *d) {
    if (d->sequence->dump)
        perfetto_count(d, &PERFETTO_DUMPS_INCOMPLETE);
    perfetto_end_dump(d);
}

// Sweeps.

enum { KEPT_HEAPS = 1 << 10 };

static const struct diagnostic HEAPS_FORGOTTEN = {
    "heaps_forgotten", SEVERITY_INFO,
    "heaps that had gone longest without a dump, whose totals were let go"};

// `heap` is the first half of a total's key.
static int64_t last_use_of(const struct perfetto_decoder *d, uint64_t heap) {
    return d->catalog->processes.at[d->catalog->tracks.at[(uint32_t)heap].process].last_use;
}

static int64_t oldest_kept_heap(struct perfetto_decoder *d) {
    SCOPED(map_deinit) struct map heaps = {0};
    map_each (total, &d->heap_total_numbers)
        map_put(&heaps, total->a, 0, true);
    use_list uses = {0};
    map_each (heap, &heaps)
        *vec_add(&uses) = last_use_of(d, heap->a);
    int64_t oldest = oldest_kept_use(&uses, KEPT_HEAPS);
    map_each (heap, &heaps)
        diagnostics_count(&d->catalog->diagnostics, &HEAPS_FORGOTTEN,
                          last_use_of(d, heap->a) < oldest);
    return oldest;
}

void perfetto_mark_heaps(struct perfetto_decoder *d, struct marks *marks) {
    int64_t oldest = oldest_kept_heap(d);
    numbered_keep_if(number, total, &d->heap_total_numbers, &d->heap_totals,
                     last_use_of(d, number->a) >= oldest);
    map_each (number, &d->heap_total_numbers)
        mark_track(marks, (uint32_t)number->a);
    vec_each (total, &d->heap_totals)
        mark_stack(marks, total->stack);
    vec_each (sequence, &d->sequences)
        if ((*sequence)->dump)
            vec_each (sample, &(*sequence)->dump->samples)
                mark_track(marks, sample->heap);
}
