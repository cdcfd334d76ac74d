#include "model/catalog.h"

#include "model/event.h"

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
    *catalog = (struct catalog){0};
}

// The id that `ids` has for the key, or else `next`, which it has from now on.
static uint32_t find_or_assign(struct map *ids, uint64_t a, uint64_t b, size_t next) {
    uint32_t id = map_get(ids, a, b);
    if (id == 0)
        map_put(ids, a, b, id = next);
    return id;
}

uint32_t catalog_class(struct catalog *catalog, struct event_class class) {
    uint32_t id = find_or_assign(&catalog->class_ids, pack_pair(class.name, class.category),
                                 pack_pair(class.file, class.line), catalog->classes.count);
    if (id == catalog->classes.count)
        *vec_add(&catalog->classes) = class;
    return id;
}

uint32_t catalog_field(struct catalog *catalog, struct field field) {
    uint32_t id = find_or_assign(&catalog->field_ids, pack_pair(field.name, field.prefix),
                                 pack_pair(field.appends, field.type), catalog->fields.count);
    if (id == catalog->fields.count)
        *vec_add(&catalog->fields) = field;
    return id;
}

static uint32_t find_frame(struct catalog *catalog, struct frame frame) {
    uint32_t name = frame.is_return_address ? UINT32_MAX : frame.name;
    uint32_t id = find_or_assign(&catalog->frame_ids, pack_pair(frame.mapping, name), frame.rel_pc,
                                 catalog->frames.count);
    if (id == catalog->frames.count)
        *vec_add(&catalog->frames) = frame;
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
    uint32_t id = find_or_assign(&catalog->callsite_ids, parent, frame, catalog->callsites.count);
    if (id == catalog->callsites.count)
        catalog_add(&catalog->callsites, .parent = parent, .frame = frame,
                    .depth = parent ? catalog->callsites.at[parent].depth + 1 : 0);
    return id;
}

uint32_t catalog_unknown_mapping(struct catalog *catalog) {
    if (!catalog->unknown_mapping)
        catalog->unknown_mapping = catalog_add(&catalog->mappings, 0);
    return catalog->unknown_mapping;
}

uint32_t catalog_mapping_source(const struct catalog *catalog, uint32_t mapping) {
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
