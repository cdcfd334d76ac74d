#include "formats/perfetto/decoder.h"

#define MAX_JOINED_SIZE (64 * KIB)

const struct diagnostic PERFETTO_UNKNOWN_IDS = {
    "perfetto_unknown_ids", SEVERITY_DATA_LOSS,
    "uses of interned names, values and stacks that the trace does not define"};
const struct diagnostic PERFETTO_PACKETS_LOST = {
    "perfetto_packets_lost", SEVERITY_DATA_LOSS,
    "places where the recorder lost one or more packets"};
const struct diagnostic PERFETTO_UNTIMED = {
    "perfetto_untimed_events", SEVERITY_DATA_LOSS,
    "events with no time, or with one that nothing ties to the trace's clock"};

// The catalog's texts never move or change, so they can be compared without a claim.
uint32_t perfetto_string(struct perfetto_decoder *d, struct text text) {
    if (text.size == 0)
        return 0;
    uint64_t hash = hash_text(text);
    size_t number = map_get(&d->string_numbers, hash, text.size);
    if (likely(number && text_equal(d->strings.at[number - 1].text, text)))
        return d->strings.at[number - 1].id;
    struct catalog *catalog = perfetto_catalog(d);
    uint32_t id = catalog_intern(catalog, text);
    if (!number) {
        *vec_add(&d->strings) = (struct known_string){catalog_text(catalog, id), id};
        map_put(&d->string_numbers, hash, text.size, d->strings.count);
    }
    return id;
}

uint32_t perfetto_class(struct perfetto_decoder *d, struct event_class class) {
    uint64_t names = pack_pair(class.name, class.category),
             site = pack_pair(class.file, class.line);
    uint32_t id = map_get(&d->classes, names, site);
    if (unlikely(!id))
        map_put(&d->classes, names, site, id = catalog_class(perfetto_catalog(d), class));
    return id;
}

uint32_t perfetto_field(struct perfetto_decoder *d, struct field field) {
    uint64_t names = pack_pair(field.name, field.prefix),
             type = pack_pair(field.appends, field.type);
    uint32_t id = map_get(&d->fields, names, type);
    if (unlikely(!id))
        map_put(&d->fields, names, type, id = catalog_field(perfetto_catalog(d), field));
    return id;
}

uint32_t perfetto_shared_track(struct perfetto_decoder *d, enum track_use use, uint32_t key,
                               struct track track) {
    uint64_t group = pack_pair(use << 16 | track.kind, track.process),
             names = pack_pair(key, track.name);
    uint32_t id = map_get(&d->shared_tracks, group, names);
    if (unlikely(!id)) {
        struct catalog *catalog = perfetto_catalog(d);
        map_put(&d->shared_tracks, group, names, id = catalog->tracks.count);
        *vec_add(&catalog->tracks) = track;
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
    *d = (struct perfetto_decoder){.request = *request};
    packets_init(&d->packets, request->input, &d->request);
    perfetto_enter_sequence(d, 0);
}

void perfetto_decoder_deinit(struct perfetto_decoder *d) {
    struct map *const maps[] = {&d->sequence_numbers,  &d->string_numbers,
                                &d->classes,           &d->fields,
                                &d->shared_tracks,     &d->descriptor_numbers,
                                &d->process_instances, &d->listed_pids,
                                &d->id_spaces,         &d->running,
                                &d->open_cookies,      &d->mappings,
                                &d->modules,           &d->symbol_runs,
                                &d->heap_total_numbers};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_deinit(maps[i]);
    packets_deinit(&d->packets);
    diagnostics_deinit(&d->counts);
    buffer_deinit(&d->scratch);
    perfetto_free_sequences(d);
    json_annotations_free(d->json);
    clocks_deinit(&d->clocks);
    interned_deinit(&d->foreseen);
    vec_deinit(&d->strings);
    vec_deinit(&d->descriptors);
    vec_deinit(&d->claimed_processes);
    vec_deinit(&d->threads);
    vec_deinit(&d->held);
    vec_deinit(&d->heap_totals);
}
