// What the decoder keeps through a sweep of the catalog (model/sweep.h).
//
// A trace never says that a writer, a thread or a track has ended. So of each kind, those stay that
// were used last.
#include "formats/perfetto/decoder.h"
#include "model/sweep.h"

enum { KEPT_SEQUENCES = 1 << 14, KEPT_DESCRIPTORS = 1 << 14, KEPT_ID_SPACES = 1 << 14 };
#define MOST_INTERNED (32 * MIB) // by one writer

static const struct diagnostic TRACKS_FORGOTTEN = {
    "tracks_forgotten", SEVERITY_INFO,
    "tracks that had been idle longest, whose descriptors were let go"};
static const struct diagnostic INTERNED_FORGOTTEN = {
    "interned_forgotten", SEVERITY_INFO, "old interned entries of writers that had too many"};
static const struct diagnostic ID_SPACES_FORGOTTEN = {
    "legacy_names_forgotten", SEVERITY_INFO,
    "names of legacy flows and async spans that had been idle longest"};

// Sequences.

static void drop_idle_sequences(struct perfetto_decoder *d) {
    d->sequence->last_use = ++d->catalog->live.uses;
    use_list uses = {0};
    vec_each (sequence, &d->sequences)
        *vec_add(&uses) = (*sequence)->last_use;
    int64_t oldest = oldest_kept_use(&uses, KEPT_SEQUENCES);
    vec_each (cpu, &d->cpus)
        if (cpu->sequence && cpu->sequence->last_use < oldest)
            cpu->sequence = NULL;
    vec_each (sequence, &d->sequences) {
        if ((*sequence)->last_use >= oldest)
            continue;
        if ((*sequence)->dump)
            perfetto_count(d, &PERFETTO_DUMPS_INCOMPLETE);
        perfetto_count(d, &WRITERS_FORGOTTEN);
        perfetto_free_sequence(*sequence);
        *sequence = NULL;
    }
    numbered_keep_if(number, sequence, &d->sequence_numbers, &d->sequences, *sequence);
    clocks_forget(&d->clocks, &d->sequence_numbers);
}

static bool is_new_or_used(const void *tables_, uint64_t iid, const struct interned *entry) {
    (void)iid;
    const struct interned_tables *tables = tables_;
    return entry->is_resolved || entry->offset >= tables->bytes.count - MOST_INTERNED / 2;
}

static void forget_interned(struct perfetto_decoder *d, struct interned_tables *tables) {
    size_t before = tables->entries.count;
    if (tables->bytes.count > MOST_INTERNED)
        interned_keep(tables, is_new_or_used, tables);
    diagnostics_count(&d->catalog->diagnostics, &INTERNED_FORGOTTEN,
                      before - tables->entries.count);
    vec_each (entry, &tables->entries)
        *entry = (struct interned){entry->offset, entry->size};
}

static void forget_ids(struct perfetto_decoder *d, struct sequence *sequence,
                       const struct marks *marks) {
    forget_interned(d, &sequence->interned);
    numbered_keep_if(number, sum, &sequence->sum_numbers, &sequence->counter_sums,
                     map_get(&sequence->machine->descriptor_numbers, number->a, 0));
    map_keep_if(track, &sequence->tracks, marks->tracks[track->a]);
    sequence->last_track = sequence->last_clock_id = sequence->last_clock = 0;
    sequence->last_counter.uuid = 0;
}

// Descriptors.

// A flood of one kind does not push out the others, whose loss would do more harm.
enum descriptor_kind { OF_TRACK, OF_THREAD, OF_PROCESS, OF_SCALED_COUNTER, DESCRIPTOR_KINDS };

static enum descriptor_kind kind_of(const struct descriptor *track) {
    if (track->is_owner)
        return track->thread ? OF_THREAD : OF_PROCESS;
    return track->is_incremental || track->multiplier > 1 ? OF_SCALED_COUNTER : OF_TRACK;
}

// These have been used without being looked up.
static void note_cached_uses(struct perfetto_decoder *d) {
    size_t number = map_get(&d->machine->descriptor_numbers, d->last_uuid, 0);
    if (number)
        d->descriptors.at[number - 1].last_use = ++d->descriptor_uses;
    vec_each (sequence, &d->sequences)
        if ((*sequence)->last_counter.uuid)
            d->descriptors.at[(*sequence)->last_counter.descriptor].last_use = ++d->descriptor_uses;
}

static void mark_descriptors(struct perfetto_decoder *d, struct marks *marks) {
    note_cached_uses(d);
    use_list uses[DESCRIPTOR_KINDS] = {0};
    vec_each (track, &d->descriptors)
        *vec_add(&uses[kind_of(track)]) = (int64_t)track->last_use;
    uint64_t oldest[DESCRIPTOR_KINDS];
    for (size_t kind = 0; kind < DESCRIPTOR_KINDS; kind++)
        oldest[kind] = oldest_kept_use(&uses[kind], KEPT_DESCRIPTORS);
    vec_each (track, &d->descriptors) {
        marks->strings[track->name] = marks->strings[track->unit] = true;
        mark_track(marks, track->parent);
        track->is_kept = track->last_use >= oldest[kind_of(track)];
        if (!track->is_kept)
            continue;
        mark_track(marks, track->span_track);
        mark_track(marks, track->counter_track);
        mark_thread(marks, track->thread);
        mark_process(marks, track->process);
    }
}

static bool is_awaited(const void *decoder, uint64_t uuid, const struct interned *entry) {
    (void)entry;
    const struct perfetto_decoder *d = decoder;
    size_t number = map_get(&d->machine->descriptor_numbers, uuid, 0);
    return !(number && d->descriptors.at[number - 1].is_described);
}

static void forget_foreseen(struct perfetto_decoder *d) {
    struct machine *current = d->machine;
    vec_each (machine, &d->machines) {
        d->machine = *machine;
        interned_keep(&d->machine->foreseen, is_awaited, d);
    }
    d->machine = current;
}

// A second descriptor for a thread or a process that is still known would make a new one.
static bool is_in_use(const struct descriptor *track) {
    return track->is_kept || track->span_track || track->counter_track ||
           (track->is_owner && (track->thread || track->process));
}

static void forget_descriptors(struct perfetto_decoder *d, const struct marks *marks) {
    __typeof__(d->descriptors) kept = {0};
    vec_each (machine, &d->machines) {
        struct map numbers = {0};
        map_each (number, &(*machine)->descriptor_numbers) {
            struct descriptor track = d->descriptors.at[number->value - 1];
            track.span_track = marks->tracks[track.span_track] ? track.span_track : 0;
            track.counter_track = marks->tracks[track.counter_track] ? track.counter_track : 0;
            track.thread = marks->threads[track.thread] ? track.thread : 0;
            track.process = marks->processes[track.process] ? track.process : 0;
            if (!is_in_use(&track))
                continue;
            *vec_add(&kept) = track;
            map_put(&numbers, number->a, 0, kept.count);
        }
        map_deinit(&(*machine)->descriptor_numbers);
        (*machine)->descriptor_numbers = numbers;
    }
    diagnostics_count(&d->catalog->diagnostics, &TRACKS_FORGOTTEN,
                      d->descriptors.count - kept.count);
    vec_deinit(&d->descriptors);
    d->descriptors = kept;
    d->last_place.track = 0;
}

// Legacy events.

static void forget_id_spaces(struct perfetto_decoder *d) {
    use_list uses = {0};
    map_each (use, &d->id_space_uses)
        *vec_add(&uses) = (int64_t)use->value;
    uint64_t oldest = oldest_kept_use(&uses, KEPT_ID_SPACES);
    SCOPED(map_deinit) struct map with_scopes = {0};
    vec_each (machine, &d->machines)
        map_each (shared, &(*machine)->shared_tracks)
            map_put(&with_scopes, shared->b >> 32, 0, true);
    size_t before = d->id_spaces.count;
    map_keep_if(use, &d->id_space_uses, use->value >= oldest || map_get(&with_scopes, use->a, 0));
    map_keep_if(space, &d->id_spaces, map_get(&d->id_space_uses, space->value, 0));
    diagnostics_count(&d->catalog->diagnostics, &ID_SPACES_FORGOTTEN, before - d->id_spaces.count);
}

// All together.

static void mark(void *decoder, struct marks *marks) {
    struct perfetto_decoder *d = decoder;
    drop_idle_sequences(d);
    vec_each (sequence, &d->sequences) {
        mark_thread(marks, (*sequence)->thread);
        mark_class(marks, (*sequence)->defaults.timebase.class);
    }
    vec_each (machine, &d->machines) {
        registry_mark((*machine)->registry, marks);
        registry_mark_latest((*machine)->registry, marks);
    }
    vec_each (cpu, &d->cpus) {
        mark_thread(marks, cpu->running);
        marks->strings[cpu->name] = true;
    }
    mark_descriptors(d, marks);
    mark_mapping(marks, d->unknown_mapping);
    perfetto_mark_symbols(d, marks);
    perfetto_mark_heaps(d, marks);
    map_each (space, &d->id_spaces)
        marks->strings[space->a >> 32] = marks->strings[(uint32_t)space->a] =
            marks->strings[space->b] = true;
}

static void forget(void *decoder, const struct marks *marks) {
    struct perfetto_decoder *d = decoder;
    forget_foreseen(d);
    vec_each (machine, &d->machines)
        map_keep_marked(&(*machine)->shared_tracks, marks->tracks);
    forget_descriptors(d, marks);
    vec_each (sequence, &d->sequences)
        forget_ids(d, *sequence, marks);
    forget_id_spaces(d);
    perfetto_forget_tasks(d, marks);
    perfetto_forget_stacks(d, marks);
    perfetto_forget_heap_losses(d, marks);
    perfetto_move_symbols(d, marks);
}

struct keeper perfetto_keeper(struct perfetto_decoder *d) {
    return (struct keeper){d, mark, forget};
}
