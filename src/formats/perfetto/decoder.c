#include "formats/perfetto/decoder.h"

#define MAX_JOINED_SIZE (64 * KIB)

const struct diagnostic PERFETTO_UNKNOWN_IDS = {
    "perfetto_unknown_ids", SEVERITY_DATA_LOSS,
    "uses of interned names, values and stacks that the trace does not define"};
const struct diagnostic PERFETTO_UNTIMED = {
    "perfetto_untimed_events", SEVERITY_DATA_LOSS,
    "events with no time, or with one that nothing ties to the trace's clock",
    .takes_events = true};
const struct diagnostic PERFETTO_ARGS_CUT = {
    "perfetto_arguments_cut", SEVERITY_DATA_LOSS,
    "arguments that are nested too deep, or that an event has too many of"};

uint32_t perfetto_shared_track(struct perfetto_decoder *d, enum track_use use, uint32_t key,
                               struct track track) {
    uint64_t group = pack_pair(use << 16 | track.kind, track.process),
             names = pack_pair(key, track.name);
    uint32_t id = map_get(&d->machine->shared_tracks, group, names);
    if (unlikely(!id)) {
        if (d->catalog->live.is_swept) // the chain of inputs gives it only to those at the end
            track.source = d->request.source;
        track.machine = d->request.registry->machine;
        id = catalog_put(d->catalog, tracks, track);
        map_put(&d->machine->shared_tracks, group, names, id);
    }
    return id;
}

void perfetto_join(struct perfetto_decoder *d, const char *separator, struct text part) {
    if (d->scratch.count + part.size >= MAX_JOINED_SIZE)
        return perfetto_count(d, &TEXTS_TRUNCATED);
    buffer_add_string(&d->scratch, separator);
    buffer_add_text(&d->scratch, part);
}

void perfetto_decoder_init(struct perfetto_decoder *d, const struct read_request *request) {
    *d = (struct perfetto_decoder){.request = *request, .catalog = request->catalog};
    packet_queue_init(&d->queue, &d->request);
    perfetto_enter_sequence(d, 0);
}

void perfetto_decoder_deinit(struct perfetto_decoder *d) {
    struct map *const maps[] = {
        &d->sequence_numbers, &d->totals,  &d->id_spaces,   &d->cpu_numbers,
        &d->mappings,         &d->modules, &d->symbol_runs, &d->heap_total_numbers,
        &d->id_space_uses};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_deinit(maps[i]);
    packet_queue_deinit(&d->queue);
    buffer_deinit(&d->scratch);
    perfetto_free_sequences(d);
    perfetto_free_machines(d);
    perfetto_free_kernel_types(&d->kernel);
    schema_deinit(&d->schema);
    json_annotations_free(d->json);
    v8_samples_free(d->v8);
    recorded_frames_deinit(&d->recorded_frames);
    clocks_deinit(&d->clocks);
    interned_deinit(&d->foreseen);
    vec_deinit(&d->later_fields);
    vec_deinit(&d->descriptors);
    vec_deinit(&d->claimed_processes);
    vec_deinit(&d->threads);
    vec_deinit(&d->cpus);
    vec_deinit(&d->heap_totals);
}
