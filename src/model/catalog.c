#include "model/catalog.h"

#include "model/stream.h"

// For a catalog that is bounded, when sweeps do not free enough.
enum {
    MOST_NAMES = 1 << 21,
    MOST_FRAMES = 1 << 20,
    MOST_CALLSITES = 1 << 21,
    MOST_MAPPINGS = 1 << 20
};
#define MOST_NAME_BYTES (256 * MIB)

static const struct diagnostic NAMES_LOST = {
    "names_lost", SEVERITY_DATA_LOSS,
    "new names after two million others, which are shown as " OTHER_NAMES};
static const struct diagnostic FRAMES_LOST = {"frames_lost", SEVERITY_DATA_LOSS,
                                              "frames of new stacks after a million others"};
static const struct diagnostic MAPPINGS_LOST = {
    "mappings_lost", SEVERITY_DATA_LOSS,
    "new mappings beyond the million that are kept, whose frames are bare addresses"};

void catalog_init(struct catalog *catalog) {
    *catalog = (struct catalog){0};
    catalog_add(&catalog->classes, 0);
    catalog_add(&catalog->labels, 0);
    catalog_add(&catalog->processes, 0);
    catalog_add(&catalog->threads, 0);
    catalog_add(&catalog->tracks, 0);
    catalog_add(&catalog->mappings, 0);
    catalog_add(&catalog->frames, 0);
    catalog_add(&catalog->symbols, 0);
    catalog_add(&catalog->callsites, 0);
    catalog_add(&catalog->sources, 0);
    catalog_add(&catalog->facts, 0);
    while (catalog->fields.count < FIRST_ARG_FIELD)
        catalog_add(&catalog->fields, 0);
}

void catalog_drop_vacancies(struct catalog *catalog) {
    struct vacancies *vacant = &catalog->live.vacant;
    id_list *lists[] = {&vacant->classes, &vacant->fields,    &vacant->tracks,
                        &vacant->threads, &vacant->processes, &vacant->mappings,
                        &vacant->frames,  &vacant->callsites, &vacant->sources};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vec_deinit(lists[i]);
}

void catalog_deinit(struct catalog *catalog) {
    string_pool_deinit(&catalog->strings);
    vec_deinit(&catalog->classes);
    vec_deinit(&catalog->fields);
    vec_deinit(&catalog->labels);
    vec_deinit(&catalog->processes);
    vec_deinit(&catalog->threads);
    vec_deinit(&catalog->tracks);
    vec_deinit(&catalog->mappings);
    vec_deinit(&catalog->frames);
    vec_deinit(&catalog->symbols);
    vec_deinit(&catalog->callsites);
    vec_deinit(&catalog->sources);
    vec_deinit(&catalog->facts);
    diagnostics_deinit(&catalog->diagnostics);
    map_deinit(&catalog->class_ids);
    map_deinit(&catalog->field_ids);
    map_deinit(&catalog->frame_ids);
    map_deinit(&catalog->callsite_ids);
    catalog_drop_vacancies(catalog);
    vec_deinit(&catalog->live.reused_frames);
    vec_deinit(&catalog->live.mapping_sources);
    vec_deinit(&catalog->live.keepers);
    *catalog = (struct catalog){0};
}

uint32_t catalog_name(struct catalog *catalog, struct text name) {
    const struct string_pool *strings = &catalog->strings;
    if (unlikely(catalog->live.is_bounded) &&
        (strings->ids.count > MOST_NAMES || strings->size > MOST_NAME_BYTES) && name.size &&
        !string_pool_find(strings, name)) {
        diagnostics_count(&catalog->diagnostics, &NAMES_LOST, 1);
        name = text_of(OTHER_NAMES);
    }
    return catalog_intern(catalog, name);
}

static bool loses_frame(struct catalog *catalog, const struct map *ids, size_t most, uint64_t a,
                        uint64_t b) {
    bool is_lost = catalog->live.is_bounded && ids->count > most && !map_get(ids, a, b);
    if (unlikely(is_lost))
        diagnostics_count(&catalog->diagnostics, &FRAMES_LOST, 1);
    return is_lost;
}

uint32_t catalog_class(struct catalog *catalog, struct event_class class) {
    uint64_t names = pack_pair(class.name, class.category),
             site = pack_pair(class.file, class.line);
    uint32_t id = map_get(&catalog->class_ids, names, site);
    if (id == 0)
        map_put(&catalog->class_ids, names, site, id = catalog_put(catalog, classes, class));
    return id;
}

// An encoded argument's field is added at the end, where the stage that decodes them looks.
uint32_t catalog_field(struct catalog *catalog, struct field field) {
    uint64_t names = pack_pair(field.name, field.prefix),
             kind = pack_pair(field.appends, field.type);
    uint32_t id = map_get(&catalog->field_ids, names, kind);
    if (id)
        return id;
    if (is_encoded_arg_name(catalog_text(catalog, field.name))) {
        id = catalog->fields.count;
        *vec_add(&catalog->fields) = field;
    } else {
        id = catalog_put(catalog, fields, field);
    }
    map_put(&catalog->field_ids, names, kind, id);
    return id;
}

uint32_t catalog_add_frame(struct catalog *catalog, struct frame frame) {
    if (catalog->live.vacant.frames.count)
        *vec_add(&catalog->live.reused_frames) = *vec_last(&catalog->live.vacant.frames);
    return catalog_put(catalog, frames, frame);
}

static uint32_t find_frame(struct catalog *catalog, struct frame frame) {
    uint32_t name = frame.is_return_address ? UINT32_MAX : frame.name;
    if (loses_frame(catalog, &catalog->frame_ids, MOST_FRAMES, pack_pair(frame.mapping, name),
                    frame.rel_pc)) {
        frame = (struct frame){frame.mapping, catalog_intern(catalog, text_of(OTHER_NAMES))};
        name = frame.name;
    }
    uint64_t owner = pack_pair(frame.mapping, name);
    uint32_t id = map_get(&catalog->frame_ids, owner, frame.rel_pc);
    if (id == 0)
        map_put(&catalog->frame_ids, owner, frame.rel_pc, id = catalog_add_frame(catalog, frame));
    return id;
}

uint32_t catalog_frame(struct catalog *catalog, uint32_t mapping, uint64_t rel_pc, uint32_t name) {
    return find_frame(catalog, (struct frame){mapping, name, rel_pc});
}

uint32_t catalog_return_frame(struct catalog *catalog, uint32_t mapping, uint64_t rel_pc) {
    return find_frame(catalog, (struct frame){mapping, 0, rel_pc, .is_return_address = true});
}

int catalog_compare_frames(const void *a, const void *b, void *catalog) {
    const struct catalog *c = catalog;
    const struct frame *first = &c->frames.at[*(const uint32_t *)a];
    const struct frame *second = &c->frames.at[*(const uint32_t *)b];
    int order = compare_modules(&c->mappings.at[first->mapping], &c->mappings.at[second->mapping]);
    return order ?: COMPARE(frame_address(first), frame_address(second));
}

uint32_t catalog_callsite(struct catalog *catalog, uint32_t parent, uint32_t frame) {
    if (loses_frame(catalog, &catalog->callsite_ids, MOST_CALLSITES, parent, frame)) {
        parent = 0;
        frame = catalog_frame(catalog, 0, 0, catalog_intern(catalog, text_of(OTHER_NAMES)));
    }
    uint32_t id = map_get(&catalog->callsite_ids, parent, frame);
    if (id)
        return id;
    struct callsite added = {parent, frame, parent ? catalog->callsites.at[parent].depth + 1 : 0};
    map_put(&catalog->callsite_ids, parent, frame, id = catalog_put(catalog, callsites, added));
    return id;
}

uint32_t catalog_add_source(struct catalog *catalog, struct source source) {
    return catalog->live.latest_source = catalog_put(catalog, sources, source);
}

static uint32_t put_mapping(struct catalog *catalog, struct mapping mapping, uint32_t source) {
    uint32_t id = catalog_put(catalog, mappings, mapping);
    if (catalog->live.is_swept)
        *vec_slot(&catalog->live.mapping_sources, id) = source;
    return id;
}

uint32_t catalog_add_mapping(struct catalog *catalog, struct mapping mapping, uint32_t source) {
    if (!catalog->live.is_bounded || catalog->live.vacant.mappings.count ||
        catalog->mappings.count <= MOST_MAPPINGS)
        return put_mapping(catalog, mapping, source);
    diagnostics_count(&catalog->diagnostics, &MAPPINGS_LOST, 1);
    return 0;
}

uint32_t catalog_unknown_mapping(struct catalog *catalog) {
    if (!catalog->unknown_mapping)
        catalog->unknown_mapping =
            put_mapping(catalog, (struct mapping){0}, catalog->live.latest_source);
    return catalog->unknown_mapping;
}

uint32_t catalog_mapping_source(const struct catalog *catalog, uint32_t mapping) {
    const id_list *known = &catalog->live.mapping_sources;
    if (mapping < known->count && known->at[mapping])
        return known->at[mapping];
    uint32_t low = 0, high = catalog->sources.count; // the answer is `low`, or between the two
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(catalog->sources.at[middle].first_mapping <= mapping ? &low : &high) = middle;
    }
    return mapping ? low : 0;
}

uint32_t catalog_stack_source(const struct catalog *catalog, uint32_t callsite) {
    const struct frame *frame = &catalog->frames.at[catalog->callsites.at[callsite].frame];
    return catalog_mapping_source(catalog, frame->mapping);
}

const struct source *catalog_wall_clock_source(const struct catalog *catalog) {
    vec_each (source, &catalog->sources)
        if (source->wall_time && source->relation.offset == 0)
            return source;
    return NULL;
}
