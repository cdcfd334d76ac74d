// The state that a sequence's packets build up: defaults and interned data.
#include "formats/perfetto/decoder.h"
#include "model/sweep.h"

void perfetto_enter_sequence(struct perfetto_decoder *d, uint64_t id) {
    size_t number = map_get(&d->sequence_numbers, id, 0);
    if (!number) {
        struct sequence *sequence = NEW(struct sequence);
        sequence->id = id;
        sequence->machine = perfetto_machine(d, machine_of_sequence(id));
        *vec_add(&d->sequences) = sequence;
        map_put(&d->sequence_numbers, id, 0, number = d->sequences.count);
        d->catalog->live.added_elsewhere++;
    }
    d->sequence = d->sequences.at[number - 1];
    d->sequence->last_use = ++d->catalog->live.uses;
    if (unlikely(d->sequence->machine != d->machine))
        perfetto_enter_machine(d, d->sequence->machine);
}

static void forget_defaults(struct sequence_defaults *defaults) {
    for (size_t kind = 0; kind < EXTRA_KINDS; kind++)
        vec_deinit(&defaults->extra_uuids[kind]);
    *defaults = (struct sequence_defaults){0};
}

static void forget_state(struct sequence *sequence) {
    interned_deinit(&sequence->interned);
    forget_defaults(&sequence->defaults);
    map_deinit(&sequence->timebase_counts);
    map_deinit(&sequence->own_frames);
    map_deinit(&sequence->early_symbols);
    vec_deinit(&sequence->named_frames);
    vec_deinit(&sequence->counter_sums);
    map_deinit(&sequence->sum_numbers);
    sequence->last_counter.uuid = 0;
    sequence->has_reference = sequence->names_encoded_args = sequence->has_changed_category = false;
}

void perfetto_clear_sequence(struct perfetto_decoder *d) {
    perfetto_end_dump(d);
    forget_state(d->sequence);
    d->sequence->is_whole = true;
}

void perfetto_start_gap(struct perfetto_decoder *d) {
    perfetto_cut_cpus(d);
    d->sequence->follows_gap = d->sequence->is_seen;
    d->sequence->damages = d->queue.damages;
}

// Recorders also say this of the first packet of every sequence.
void perfetto_lose_packets(struct perfetto_decoder *d) {
    struct sequence *sequence = d->sequence;
    if (sequence->is_seen)
        perfetto_count(d, &PERFETTO_PACKETS_LOST);
    sequence->unmarked_losses += sequence->is_seen;
    perfetto_start_gap(d);
    sequence->is_whole = sequence->has_reference = false;
}

void perfetto_decode_defaults(struct perfetto_decoder *d, struct text message) {
    static const uint8_t UUID_FIELDS[EXTRA_KINDS] = {TRACK_EVENT_EXTRA_UUIDS,
                                                     TRACK_EVENT_EXTRA_DOUBLE_UUIDS};
    struct sequence_defaults *defaults = &d->sequence->defaults;
    forget_defaults(defaults);
    perfetto_decode_timebase(d, message);
    perfetto_keep_stack_defaults(d, message);
    defaults->clock_id = pb_find(message, PB_VARINT(DEFAULTS_CLOCK_ID), &d->is_malformed).value;
    struct text event = pb_find(message, PB_BYTES(DEFAULTS_TRACK_EVENT), &d->is_malformed).bytes;
    defaults->track_uuid =
        pb_find(event, PB_VARINT(TRACK_EVENT_TRACK_UUID), &d->is_malformed).value;
    for (size_t kind = 0; kind < EXTRA_KINDS; kind++) {
        struct pb_repeated uuids =
            pb_repeated(event, PB_VARINT(UUID_FIELDS[kind]), &d->is_malformed);
        for (uint64_t uuid; pb_next_number(&uuids, &uuid);)
            *vec_add(&defaults->extra_uuids[kind]) = uuid;
    }
}

// IID_TABLES for those that only packets refer to which weft does not read.
static enum interned_table table_of(uint64_t tag) {
    static const uint8_t FIELDS[] = {
        [IID_CATEGORIES] = INTERNED_CATEGORIES,
        [IID_EVENT_NAMES] = INTERNED_EVENT_NAMES,
        [IID_ANNOTATION_NAMES] = INTERNED_ANNOTATION_NAMES,
        [IID_ANNOTATION_STRINGS] = INTERNED_ANNOTATION_STRINGS,
        [IID_LOG_BODIES] = INTERNED_LOG_BODIES,
        [IID_FUNCTION_NAMES] = INTERNED_FUNCTION_NAMES,
        [IID_BUILD_IDS] = INTERNED_BUILD_IDS,
        [IID_MAPPING_PATHS] = INTERNED_MAPPING_PATHS,
        [IID_SOURCE_PATHS] = INTERNED_SOURCE_PATHS,
        [IID_KERNEL_SYMBOLS] = INTERNED_KERNEL_SYMBOLS,
        [IID_HISTOGRAM_NAMES] = INTERNED_HISTOGRAM_NAMES,
        [IID_CORRELATION_IDS] = INTERNED_CORRELATION_IDS,
        [IID_TYPE_NAMES] = INTERNED_TYPE_NAMES,
        [IID_LOCATIONS] = INTERNED_SOURCE_LOCATIONS,
        [IID_MAPPINGS] = INTERNED_MAPPINGS,
        [IID_FRAMES] = INTERNED_FRAMES,
        [IID_CALLSTACKS] = INTERNED_CALLSTACKS,
        [IID_SAMPLED_TASKS] = INTERNED_SAMPLED_TASKS,
        [IID_EXECUTIONS] = INTERNED_EXECUTIONS,
        [IID_SAMPLED_COUNTERS] = INTERNED_SAMPLED_COUNTERS,
        [IID_ASYNC_CONTEXTS] = INTERNED_ASYNC_CONTEXTS,
    };
    for (enum interned_table table = 0; table < COUNT_OF(FIELDS); table++)
        if (tag == PB_BYTES((uint64_t)FIELDS[table]))
            return table;
    return IID_TABLES;
}

static void add_interned(struct perfetto_decoder *d, enum interned_table table,
                         struct text message) {
    struct sequence *sequence = d->sequence;
    size_t count = sequence->interned.entries.count, size = sequence->interned.bytes.count;
    const struct interned *entry =
        interned_add(&sequence->interned, table, message, &d->is_malformed);
    d->catalog->live.added_elsewhere += 1 + message.size / BYTES_FOR_AN_ENTRY;
    if (table == IID_ANNOTATION_NAMES)
        sequence->names_encoded_args |=
            is_encoded_arg_name(interned_bytes(&sequence->interned, entry));
    else if (table == IID_CATEGORIES && sequence->interned.entries.count == count)
        sequence->has_changed_category |= entry->offset == size; // so its text is new
}

void perfetto_decode_interned_data(struct perfetto_decoder *d, struct text data) {
    struct pb_field field;
    for (struct pb_in in = pb_over(data, &d->is_malformed); pb_next(&in, &field);) {
        enum interned_table table = table_of(field.tag);
        if (table != IID_TABLES)
            add_interned(d, table, field.bytes);
    }
    // These refer to the other entries.
    struct pb_repeated frames =
        pb_repeated(data, PB_BYTES(INTERNED_FRAME_SYMBOLS), &d->is_malformed);
    for (struct text symbols; pb_next_bytes(&frames, &symbols);)
        perfetto_decode_frame_symbols(d, symbols);
}

void perfetto_free_sequence(struct sequence *sequence) {
    forget_state(sequence);
    map_deinit(&sequence->tracks);
    heap_dump_free(sequence->dump);
    free(sequence);
}

void perfetto_free_sequences(struct perfetto_decoder *d) {
    vec_each (sequence, &d->sequences)
        perfetto_free_sequence(*sequence);
    vec_deinit(&d->sequences);
}
