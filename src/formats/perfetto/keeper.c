// What the decoder keeps through a sweep of the catalog (model/sweep.h).
//
// A trace says neither that a thread has ended nor that a track has. Threads and processes all
// stay, since a writer's later packets cannot be read without its state. Of the other tracks that
// have descriptors, those stay that were used last.
#include "base/quantile.h"
#include "formats/perfetto/decoder.h"
#include "model/sweep.h"

enum { KEPT_DESCRIPTORS = 1 << 14 };

static const struct diagnostic TRACKS_FORGOTTEN = {
    "tracks_forgotten", SEVERITY_INFO,
    "tracks that had been idle longest, whose descriptors were let go"};

// Marking.

// Without the descriptor of such a counter, its later values would be wrong.
static bool is_lasting(const struct descriptor *track) {
    return track->is_owner || track->is_incremental || track->multiplier > 1;
}

static uint64_t oldest_kept_use(const struct perfetto_decoder *d) {
    VEC(int64_t) uses = {0};
    vec_each (track, &d->descriptors)
        if (!is_lasting(track))
            *vec_add(&uses) = (int64_t)track->last_use;
    uint64_t oldest = uses.count > KEPT_DESCRIPTORS
                          ? select_rank(uses.at, uses.count, uses.count - KEPT_DESCRIPTORS)
                          : 0;
    vec_deinit(&uses);
    return oldest;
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
    uint64_t oldest = oldest_kept_use(d);
    vec_each (track, &d->descriptors) {
        marks->strings[track->name] = marks->strings[track->unit] = true;
        mark_track(marks, track->parent);
        track->is_kept = is_lasting(track) || track->last_use >= oldest;
        if (!track->is_kept)
            continue;
        mark_track(marks, track->span_track);
        mark_track(marks, track->counter_track);
    }
}

static void mark_tasks(const struct perfetto_decoder *d, struct marks *marks) {
    for (uint32_t id = 0; id < d->catalog->threads.count; id++)
        if (d->catalog->threads.at[id].source == d->request.source)
            mark_thread(marks, id);
    for (uint32_t id = 0; id < d->catalog->processes.count; id++)
        if (d->catalog->processes.at[id].source == d->request.source)
            mark_process(marks, id);
}

// Their tables hold ids of many kinds until the end of the input.
static bool has_profiles(const struct perfetto_decoder *d) {
    bool has_any = d->catalog->frames.count > 1 || d->catalog->mappings.count > 1 ||
                   d->catalog->symbols.count > 1 || d->modules.count || d->heap_totals.count;
    vec_each (sequence, &d->sequences)
        has_any |= (*sequence)->dump || (*sequence)->early_symbols.count;
    return has_any;
}

static void mark(void *decoder, struct marks *marks) {
    struct perfetto_decoder *d = decoder;
    marks->keeps_all |= has_profiles(d);
    mark_tasks(d, marks);
    mark_descriptors(d, marks);
    vec_each (cpu, &d->cpus)
        marks->strings[cpu->name] = true;
    vec_each (machine, &d->machines)
        registry_mark((*machine)->registry, marks);
    vec_each (sequence, &d->sequences)
        mark_class(marks, (*sequence)->defaults.timebase.class);
    map_each (space, &d->id_spaces)
        marks->strings[space->a >> 32] = marks->strings[(uint32_t)space->a] =
            marks->strings[space->b] = true;
}

// Forgetting.

static void keep_if_awaited(const struct perfetto_decoder *d, const struct machine *machine,
                            uint64_t uuid, struct interned_tables *kept) {
    const struct interned *entry = interned_find(&machine->foreseen, IID_DESCRIPTORS, uuid);
    size_t number = map_get(&machine->descriptor_numbers, uuid, 0);
    if (entry && !(number && d->descriptors.at[number - 1].is_described))
        interned_put(kept, IID_DESCRIPTORS, uuid, interned_bytes(&machine->foreseen, entry))->meta =
            entry->meta;
}

static void forget_foreseen(const struct perfetto_decoder *d, struct machine *machine) {
    struct interned_tables kept = {0};
    for (size_t uuid = 0; uuid < machine->foreseen.by_small_id[IID_DESCRIPTORS].count; uuid++)
        keep_if_awaited(d, machine, uuid, &kept);
    map_each (entry, &machine->foreseen.by_large_id)
        keep_if_awaited(d, machine, entry->a, &kept);
    interned_deinit(&machine->foreseen);
    machine->foreseen = kept;
}

static void forget_descriptors(struct perfetto_decoder *d, const struct marks *marks) {
    __typeof__(d->descriptors) kept = {0};
    vec_each (machine, &d->machines) {
        struct map numbers = {0};
        map_each (number, &(*machine)->descriptor_numbers) {
            struct descriptor track = d->descriptors.at[number->value - 1];
            track.span_track = marks->tracks[track.span_track] ? track.span_track : 0;
            track.counter_track = marks->tracks[track.counter_track] ? track.counter_track : 0;
            if (!track.is_kept && !track.span_track && !track.counter_track)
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

static void forget_ids(struct sequence *sequence, const struct marks *marks) {
    vec_each (entry, &sequence->interned.entries)
        *entry = (struct interned){entry->offset, entry->size};
    map_keep_if(track, &sequence->tracks, marks->tracks[track->a]);
    sequence->last_track = 0;
    sequence->last_counter.uuid = 0;
}

static void forget(void *decoder, const struct marks *marks) {
    struct perfetto_decoder *d = decoder;
    vec_each (machine, &d->machines) {
        forget_foreseen(d, *machine);
        map_keep_marked(&(*machine)->shared_tracks, marks->tracks);
    }
    forget_descriptors(d, marks);
    vec_each (sequence, &d->sequences)
        forget_ids(*sequence, marks);
}

struct keeper perfetto_keeper(struct perfetto_decoder *d) {
    return (struct keeper){d, mark, forget};
}
