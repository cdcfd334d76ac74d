#include "formats/json/lookup.h"

#include <math.h>

// Far above what systems hand out, and still within the 31 bits that other formats have.
enum { FIRST_INVENTED_NUMBER = 2000000001 };

static const struct diagnostic NUMBERS_INVENTED = {
    "json_named_ids", SEVERITY_INFO, "pids and tids that are names, and have been given numbers"};

static struct catalog *claimed_catalog(struct json_lookup *l) {
    return l->request.catalog;
}

const struct cached *json_learn_class(struct json_lookup *l, struct text name,
                                      struct text category) {
    struct catalog *catalog = claimed_catalog(l);
    struct event_class class = {.name = catalog_intern(catalog, name)};
    class.category = catalog_intern(catalog, category);
    return cache_add(&l->classes, name, category, 0,
                     (struct cached){catalog_class(catalog, class)});
}

const struct cached *json_learn_field(struct json_lookup *l, struct text name, enum value_type type,
                                      bool is_outermost) {
    struct catalog *catalog = claimed_catalog(l);
    struct field field = {catalog_intern(catalog, name), type};
    field.prefix = is_outermost ? catalog_intern(catalog, text_of("args")) : 0;
    return cache_add(&l->fields, name, JSON_NO_TEXT, pack_pair(is_outermost, type),
                     (struct cached){catalog_field(catalog, field)});
}

// Takes 7.0 too, which is what becomes of 7 in a table of reals.
static bool read_whole_number(struct text text, int64_t *number) {
    double real;
    if (json_number_form(text) == FORM_INTEGER)
        return json_integer(text, (uint64_t *)number, &(bool){false});
    if (!json_real(text, &real) || real != trunc(real) || fabs(real) >= 0x1p63)
        return false;
    *number = (int64_t)real;
    return true;
}

// The number of a pid or a tid. If that is a name, it is put in `name`.
static int64_t number_of(struct json_lookup *l, struct text text, uint32_t *name) {
    int64_t number = 0;
    if (text.size == 0 || read_whole_number(text, &number))
        return number;
    *name = catalog_intern(l->request.catalog, text);
    number = (int64_t)map_get(&l->invented_numbers, *name, 0);
    if (!number) {
        number = FIRST_INVENTED_NUMBER + (int64_t)l->invented_numbers.count;
        map_put(&l->invented_numbers, *name, 0, number);
        diagnostics_count(&l->request.catalog->diagnostics, &NUMBERS_INVENTED, 1);
    }
    return number;
}

static uint32_t find_process(struct json_lookup *l, struct text pid) {
    uint32_t name = 0, id = registry_process(l->request.registry, number_of(l, pid, &name), 0);
    struct process *process = &l->request.catalog->processes.at[id];
    process->name = process->name ? process->name : name;
    return id;
}

// With no tid or 0, it is the thread whose tid is the pid.
static uint32_t find_thread(struct json_lookup *l, uint32_t process, struct text tid) {
    struct catalog *catalog = l->request.catalog;
    uint32_t name = 0;
    int64_t number = number_of(l, tid, &name);
    uint32_t id = registry_thread(l->request.registry, process,
                                  number ? number : catalog->processes.at[process].pid);
    struct thread *thread = &catalog->threads.at[id];
    thread->name = thread->name ? thread->name : name;
    return id;
}

static uint32_t shared_track(struct json_lookup *l, enum track_kind kind, uint32_t process) {
    uint32_t track = map_get(&l->shared_tracks, kind, process);
    if (!track) {
        track = catalog_add(&l->request.catalog->tracks, .kind = kind, .process = process);
        map_put(&l->shared_tracks, kind, process, track);
    }
    return track;
}

static uint32_t track_of(struct json_lookup *l, struct cached owner, enum json_scope scope) {
    switch (scope) {
    case SCOPE_THREAD_SPANS:
        return catalog_thread_track(l->request.catalog, owner.thread);
    case SCOPE_PROCESS_INSTANTS:
        return shared_track(l, TRACK_SPANS, owner.process);
    case SCOPE_GLOBAL_INSTANTS:
        return shared_track(l, TRACK_SPANS, 0);
    case SCOPE_PROCESS_KEYS:
        return shared_track(l, TRACK_KEYS, owner.process);
    case SCOPE_GLOBAL_KEYS:
        return shared_track(l, TRACK_KEYS, 0);
    default:
        return 0;
    }
}

const struct cached *json_learn_owner(struct json_lookup *l, struct text pid, struct text tid,
                                      enum json_scope scope) {
    struct cached owner = {.process = find_process(l, pid)};
    owner.thread = scope == SCOPE_PROCESS ? 0 : find_thread(l, owner.process, tid);
    owner.id = track_of(l, owner, scope);
    return cache_add(&l->owners, pid, tid, scope, owner);
}

static bool has_string_id(const struct json_record *record) {
    return record_text(record, MEMBER_ID).size && record->members[MEMBER_ID].type == JSON_STRING;
}

// Named as Perfetto names it. An id that is a number is not in the name, but keeps series apart.
static uint32_t find_counter_track(struct json_lookup *l, const struct json_record *record,
                                   uint32_t process, struct text series) {
    struct catalog *catalog = claimed_catalog(l);
    struct text id = record_text(record, MEMBER_ID);
    SCOPED(buffer_deinit) struct buffer text = {0};
    buffer_add_text(&text, record_text(record, MEMBER_NAME));
    if (has_string_id(record)) {
        buffer_add_string(&text, " id: ");
        buffer_add_text(&text, id);
    }
    buffer_add_char(&text, ' ');
    buffer_add_text(&text, series);
    uint32_t name = catalog_intern(catalog, buffer_text(&text));
    uint64_t names = pack_pair(name, catalog_intern(catalog, id));
    uint32_t track = map_get(&l->counter_tracks, names, process);
    if (!track) {
        track =
            catalog_add(&catalog->tracks, .kind = TRACK_COUNTER, .name = name, .process = process);
        map_put(&l->counter_tracks, names, process, track);
    }
    return track;
}

uint32_t json_counter_track(struct json_lookup *l, const struct json_record *record, uint32_t class,
                            uint32_t process, struct text series) {
    struct text id = record_text(record, MEMBER_ID);
    uint64_t tag = pack_pair(process, class) << 1 | has_string_id(record);
    const struct cached *track = cache_find(&l->counters, series, id, tag);
    if (unlikely(!track))
        track = cache_add(&l->counters, series, id, tag,
                          (struct cached){find_counter_track(l, record, process, series)});
    return track->id;
}

void json_lookup_deinit(struct json_lookup *l) {
    cache_deinit(&l->classes);
    cache_deinit(&l->fields);
    cache_deinit(&l->owners);
    cache_deinit(&l->counters);
    map_deinit(&l->invented_numbers);
    map_deinit(&l->shared_tracks);
    map_deinit(&l->counter_tracks);
}
