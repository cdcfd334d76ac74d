#include "formats/json/lookup.h"

#include <math.h>

#include "model/sweep.h"

// Far above what systems hand out, and still within the 31 bits that other formats have.
enum { FIRST_INVENTED_NUMBER = 2000000001 };

static const struct diagnostic NUMBERS_INVENTED = {
    "json_named_ids", SEVERITY_INFO, "pids and tids that are names, and have been given numbers"};

const struct cached *json_learn_class(struct json_lookup *l, struct text name,
                                      struct text category) {
    struct catalog *catalog = l->request.catalog;
    struct event_class class = {.name = catalog_name(catalog, name)};
    class.category = catalog_name(catalog, category);
    return cache_add(&l->classes, name, category, 0,
                     (struct cached){catalog_class(catalog, class)});
}

const struct cached *json_learn_field(struct json_lookup *l, struct text name, enum value_type type,
                                      bool is_outermost) {
    struct catalog *catalog = l->request.catalog;
    struct field field = {catalog_name(catalog, name), type};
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

// A live input's events cannot wait for json_number_named_ids.
static int64_t invent_number(struct json_lookup *l, uint32_t name) {
    uint64_t count = map_get(&l->invented, name, 0);
    if (!count) {
        map_put(&l->invented, name, 0, count = ++l->invented_count);
        diagnostics_count(&l->request.catalog->diagnostics, &NUMBERS_INVENTED, 1);
    }
    return FIRST_INVENTED_NUMBER + (int64_t)count - 1;
}

// 0 unless the text is a name that has been given a number.
static uint32_t name_behind(const struct json_lookup *l, struct text text) {
    uint32_t name = l->invented.count ? string_pool_find(&l->request.catalog->strings, text) : 0;
    return map_get(&l->invented, name, 0) ? name : 0;
}

static int64_t number_of(struct json_lookup *l, struct text text) {
    int64_t number = 0;
    if (text.size == 0 || (read_whole_number(text, &number) && !is_named_id(number)))
        return number;
    uint32_t name = catalog_intern(l->request.catalog, text);
    return l->request.following ? invent_number(l, name) : named_id(name);
}

// With no tid, it is the thread whose tid is the pid.
static uint32_t find_thread(struct json_lookup *l, uint32_t process, struct text tid) {
    return registry_thread(l->request.registry, process,
                           tid.size ? number_of(l, tid)
                                    : l->request.catalog->processes.at[process].pid);
}

static uint32_t shared_track(struct json_lookup *l, enum track_kind kind, uint32_t process) {
    return registry_track(l->request.registry, kind, 0, process, 0);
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

// What json_find_main_threads would find if the input ended here.
static void guess_main_thread(struct json_lookup *l, uint32_t process) {
    struct catalog *catalog = l->request.catalog;
    int64_t pid = catalog->processes.at[process].pid;
    uint32_t zero = registry_find_thread(l->request.registry, process, 0),
             by_pid = registry_find_thread(l->request.registry, process, pid);
    if (zero)
        catalog->threads.at[zero].tid = catalog->threads.at[by_pid].track ? 0 : pid;
}

const struct cached *json_learn_owner(struct json_lookup *l, struct text pid, struct text tid,
                                      enum json_scope scope) {
    struct cached owner = {.process = registry_process(l->request.registry, number_of(l, pid), 0)};
    owner.thread = scope == SCOPE_PROCESS ? 0 : find_thread(l, owner.process, tid);
    owner.id = track_of(l, owner, scope);
    struct catalog *catalog = l->request.catalog;
    if (!catalog->processes.at[owner.process].name)
        catalog->processes.at[owner.process].name = name_behind(l, pid);
    if (owner.thread && !catalog->threads.at[owner.thread].name)
        catalog->threads.at[owner.thread].name = name_behind(l, tid.size ? tid : pid);
    if (l->request.following && owner.thread)
        guess_main_thread(l, owner.process);
    return cache_add(&l->owners, pid, tid, scope, owner);
}

static bool has_string_id(const struct json_record *record) {
    return record_text(record, MEMBER_ID).size && record->members[MEMBER_ID].type == JSON_STRING;
}

// Named as Perfetto names it. An id that is a number is not in the name, but keeps series apart.
static uint32_t find_counter_track(struct json_lookup *l, const struct json_record *record,
                                   uint32_t process, struct text series) {
    struct catalog *catalog = l->request.catalog;
    struct text id = record_text(record, MEMBER_ID);
    SCOPED(buffer_deinit) struct buffer text = {0};
    buffer_add_text(&text, record_text(record, MEMBER_NAME));
    if (has_string_id(record)) {
        buffer_add_string(&text, " id: ");
        buffer_add_text(&text, id);
    }
    buffer_add_char(&text, ' ');
    buffer_add_text(&text, series);
    return registry_track(l->request.registry, TRACK_COUNTER,
                          catalog_intern(catalog, buffer_text(&text)), process, hash_text(id));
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

// The one that has a track stays, since tracks cannot be joined.
static void join_threads(struct catalog *catalog, uint32_t zero, uint32_t by_pid) {
    struct thread *threads = catalog->threads.at;
    uint32_t kept = threads[zero].track ? zero : by_pid, other = kept == zero ? by_pid : zero;
    threads[kept].tid = threads[by_pid].tid;
    threads[kept].name = threads[by_pid].name ?: threads[zero].name;
    threads[other] = (struct thread){.source = threads[other].source, .same_as = kept};
}

void json_find_main_threads(struct json_lookup *l, uint32_t first_thread) {
    struct catalog *catalog = l->request.catalog;
    for (uint32_t id = first_thread; id < catalog->threads.count; id++) {
        struct thread *thread = &catalog->threads.at[id];
        int64_t pid = catalog->processes.at[thread->process].pid;
        if (thread->tid != 0 || pid == 0)
            continue;
        uint32_t by_pid = registry_find_thread(l->request.registry, thread->process, pid);
        if (!by_pid)
            thread->tid = pid;
        else if (!thread->track || !catalog->threads.at[by_pid].track)
            join_threads(catalog, id, by_pid);
    }
}

struct named_owner {
    int64_t *number;
    uint32_t *name;
};

static int by_number(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct named_owner *a = a_, *b = b_;
    return COMPARE(*a->number, *b->number);
}

void json_number_named_ids(struct catalog *catalog, uint32_t first_process, uint32_t first_thread) {
    VEC(struct named_owner) owners = {0};
    for (struct process *p = catalog->processes.at + first_process;
         p <= vec_last(&catalog->processes); p++)
        if (is_named_id(p->pid))
            *vec_add(&owners) = (struct named_owner){&p->pid, &p->name};
    for (struct thread *t = catalog->threads.at + first_thread; t <= vec_last(&catalog->threads);
         t++)
        if (is_named_id(t->tid))
            *vec_add(&owners) = (struct named_owner){&t->tid, &t->name};
    vec_sort(&owners, by_number, NULL);
    uint32_t name = 0, names = 0;
    vec_each (owner, &owners) {
        names += name_of_id(*owner->number) != name;
        name = name_of_id(*owner->number);
        *owner->name = *owner->name ?: name;
        *owner->number = FIRST_INVENTED_NUMBER + (int64_t)names - 1;
    }
    diagnostics_count(&catalog->diagnostics, &NUMBERS_INVENTED, names);
    vec_deinit(&owners);
}

void json_lookup_forget(struct json_lookup *l, const struct marks *marks) {
    struct json_lookup fresh = {l->request, .invented_count = l->invented_count};
    map_each (entry, &l->invented)
        if (marks->strings[entry->a])
            map_put(&fresh.invented, entry->a, 0, entry->value);
    json_lookup_deinit(l);
    *l = fresh;
}

void json_lookup_deinit(struct json_lookup *l) {
    cache_deinit(&l->classes);
    cache_deinit(&l->fields);
    cache_deinit(&l->owners);
    cache_deinit(&l->counters);
    vec_deinit(&l->guesses);
    map_deinit(&l->invented);
}
