#include "pipeline/rules/objects.h"

static uint64_t scope_of(const struct catalog *catalog, const struct event *raw, uint32_t kind) {
    uint32_t process = catalog->threads.at[raw->thread].process;
    return pack_pair(kind,
                     process ? process << 1 : catalog->classes.at[raw->class].source << 1 | 1);
}

void objects_set_name(struct objects *objects, const struct catalog *catalog,
                      const struct event *raw, struct object_id id, uint32_t name) {
    map_put(&objects->names, id.number, scope_of(catalog, raw, id.kind), name);
}

uint32_t objects_name(const struct objects *objects, const struct catalog *catalog,
                      const struct event *raw, struct object_id id) {
    return map_get(&objects->names, id.number, scope_of(catalog, raw, id.kind));
}

void objects_mark(const struct objects *objects, struct marks *marks) {
    map_each (name, &objects->names)
        marks->strings[name->value] = true;
}

// 0 if it is that of a source.
static uint32_t process_of_scope(uint64_t scope) {
    return scope & 1 ? 0 : (uint32_t)scope >> 1;
}

void objects_forget(struct objects *objects, const struct marks *marks) {
    map_keep_if(name, &objects->names, marks->processes[process_of_scope(name->b)]);
}

void objects_deinit(struct objects *objects) {
    map_deinit(&objects->names);
}
