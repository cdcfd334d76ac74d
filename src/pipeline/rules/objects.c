#include "pipeline/rules/objects.h"

enum { KEPT_OBJECTS = 1 << 16 };

static const struct diagnostic OBJECTS_FORGOTTEN = {
    "objects_forgotten", SEVERITY_INFO,
    "objects that had been idle longest, whose names were let go"};

static uint64_t scope_of(const struct catalog *catalog, const struct event *raw, uint32_t kind) {
    uint32_t process = catalog->threads.at[raw->thread].process;
    return pack_pair(kind,
                     process ? process << 1 : catalog->classes.at[raw->class].source << 1 | 1);
}

// Objects may all have one name, so this cannot wait for the catalog to need a sweep.
static void forget_older(struct objects *objects, struct catalog *catalog) {
    diagnostics_count(&catalog->diagnostics, &OBJECTS_FORGOTTEN, objects->older.count);
    map_deinit(&objects->older);
    *objects = (struct objects){.older = objects->recent};
}

void objects_set_name(struct objects *objects, struct catalog *catalog, const struct event *raw,
                      struct object_id id, uint32_t name) {
    uint64_t scope = scope_of(catalog, raw, id.kind);
    if (objects->older.count)
        map_put(&objects->older, id.number, scope, 0);
    map_put(&objects->recent, id.number, scope, name);
    if (unlikely(objects->recent.count >= KEPT_OBJECTS && catalog->live.is_swept))
        forget_older(objects, catalog);
}

uint32_t objects_name(struct objects *objects, struct catalog *catalog, const struct event *raw,
                      struct object_id id) {
    uint64_t scope = scope_of(catalog, raw, id.kind);
    uint32_t name = map_get(&objects->recent, id.number, scope);
    if (!name && (name = map_get(&objects->older, id.number, scope)))
        objects_set_name(objects, catalog, raw, id, name);
    return name;
}

void objects_mark(const struct objects *objects, struct marks *marks) {
    map_each (name, &objects->recent)
        marks->strings[name->value] = true;
    map_each (name, &objects->older)
        marks->strings[name->value] = true;
}

// 0 if it is that of a source.
static uint32_t process_of_scope(uint64_t scope) {
    return scope & 1 ? 0 : (uint32_t)scope >> 1;
}

void objects_forget(struct objects *objects, const struct marks *marks) {
    map_keep_if(name, &objects->recent, marks->processes[process_of_scope(name->b)]);
    map_keep_if(name, &objects->older, marks->processes[process_of_scope(name->b)]);
}

void objects_deinit(struct objects *objects) {
    map_deinit(&objects->recent);
    map_deinit(&objects->older);
}
