#include "model/sweep.h"

enum { LEAST_ADDED = 1 << 15, BYTES_FOR_AN_ENTRY = 128 };

void catalog_add_keeper(struct catalog *catalog, struct keeper keeper) {
    if (catalog->live.is_swept)
        *vec_add(&catalog->live.keepers) = keeper;
}

void catalog_remove_keeper(struct catalog *catalog, const void *owner) {
    size_t kept = 0;
    vec_each (keeper, &catalog->live.keepers)
        if (keeper->owner != owner)
            catalog->live.keepers.at[kept++] = *keeper;
    catalog->live.keepers.count = kept;
}

// Marking.

void mark_class(struct marks *m, uint32_t id) {
    const struct event_class *class = &m->catalog->classes.at[id];
    m->classes[id] = m->strings[class->name] = m->strings[class->category] = true;
    m->strings[class->file] = true;
}

void mark_field(struct marks *m, uint32_t id) {
    const struct field *field = &m->catalog->fields.at[id];
    m->fields[id] = m->strings[field->name] = m->strings[field->prefix] = true;
}

void mark_process(struct marks *m, uint32_t id) {
    for (; !m->processes[id]; id = m->catalog->processes.at[id].parent) {
        const struct process *process = &m->catalog->processes.at[id];
        m->processes[id] = m->strings[process->name] = m->strings[process->cmdline] = true;
        m->strings[process->labels] = m->strings[process->attributes] = true;
    }
}

void mark_thread(struct marks *m, uint32_t id) {
    if (m->threads[id])
        return;
    const struct thread *thread = &m->catalog->threads.at[id];
    m->threads[id] = m->strings[thread->name] = true;
    mark_process(m, thread->process);
    mark_track(m, thread->track);
}

void mark_track(struct marks *m, uint32_t id) {
    for (; !m->tracks[id]; id = m->catalog->tracks.at[id].parent) {
        const struct track *track = &m->catalog->tracks.at[id];
        m->tracks[id] = m->strings[track->name] = m->strings[track->unit] = true;
        mark_process(m, track->process);
        mark_thread(m, track->thread);
    }
}

static void mark_details(struct marks *m, const struct detail *first, size_t size) {
    details_each (detail, first, size) {
        mark_field(m, detail->field);
        if (m->catalog->fields.at[detail->field].type >= TYPE_STRUCT)
            mark_details(m, (const struct detail *)detail->data, detail->size);
    }
}

void mark_args(struct marks *m, const struct event *event) {
    mark_details(m, event->details, event->details_size);
}

void mark_events(struct marks *m, const struct batch *batch, size_t first) {
    for (size_t i = first; i < batch->events.count; i++) {
        const struct event *event = &batch->events.at[i];
        mark_class(m, event->class);
        mark_track(m, event->track);
        mark_thread(m, event->thread);
        if (event->kind == EVENT_SWITCH || event->kind == EVENT_WAKEUP)
            mark_thread(m, event->outgoing);
        if (event->kind == EVENT_SAMPLE)
            m->strings[event->thread_name] = true;
        mark_args(m, event);
    }
}

// Readers and rules keep these by id, and find the new ones at the end of the arrays.
static void mark_raw(struct marks *m, const struct catalog *c) {
    for (uint32_t id = 0; id < c->classes.count; id++)
        if (c->classes.at[id].source)
            mark_class(m, id);
    bool *is_ordinary = allocate_zeroed(c->fields.count);
    map_each (entry, &c->field_ids)
        is_ordinary[entry->value] = true;
    vec_each (id, &c->live.vacant.fields)
        is_ordinary[*id] = true;
    for (uint32_t id = 0; id < c->fields.count; id++)
        if (!is_ordinary[id])
            mark_field(m, id);
    free(is_ordinary);
    vec_each (label, &c->labels)
        m->strings[label->name] = true;
}

static void mark_stacks(struct marks *m, const struct catalog *c) {
    vec_each (mapping, &c->mappings)
        m->strings[mapping->name] = m->strings[mapping->build_id] = true;
    vec_each (frame, &c->frames)
        m->strings[frame->name] = true;
    vec_each (symbol, &c->symbols)
        m->strings[symbol->name] = m->strings[symbol->file] = true;
}

// What the catalog never frees.
static void mark_lasting(struct marks *m, const struct catalog *c) {
    mark_stacks(m, c);
    mark_class(m, 0);
    mark_thread(m, 0);
    mark_raw(m, c);
    vec_each (source, &c->sources) {
        const uint32_t strings[] = {source->name,       source->label,   source->kernel,
                                    source->host,       source->program, source->tracer,
                                    source->description};
        for (size_t i = 0; i < COUNT_OF(strings); i++)
            m->strings[strings[i]] = true;
    }
    vec_each (fact, &c->facts)
        m->strings[fact->key] = m->strings[fact->value] = true;
}

// Freeing.

void map_keep_marked(struct map *map, const bool *marked) {
    map_keep_if(entry, map, marked[entry->value]);
}

static void vacate(void *entries, size_t count, size_t size, const bool *marked, id_list *vacant) {
    vacant->count = 0;
    for (size_t id = count; id-- > 0;) {
        if (marked[id])
            continue;
        memset((char *)entries + id * size, 0, size);
        *vec_add(vacant) = id;
    }
}

#define VACATE(catalog, marks, what)                                                               \
    vacate((catalog)->what.at, (catalog)->what.count, sizeof *(catalog)->what.at, (marks)->what,   \
           &(catalog)->live.vacant.what)

// A source's clock may be named by one of the strings, which move.
static void keep_strings(struct catalog *c, bool *marked) {
    id_list clocks = {0};
    vec_each (source, &c->sources) {
        uint32_t name = source->clock ? string_pool_find(&c->strings, text_of(source->clock)) : 0;
        *vec_add(&clocks) = name;
        marked[name] = true;
    }
    string_pool_keep(&c->strings, marked);
    for (size_t id = 0; id < clocks.count; id++)
        if (clocks.at[id])
            c->sources.at[id].clock = catalog_text(c, clocks.at[id]).at;
    vec_deinit(&clocks);
}

static void free_unmarked(struct catalog *c, const struct marks *m) {
    vec_each (keeper, &c->live.keepers)
        if (keeper->forget)
            keeper->forget(keeper->owner, m);
    VACATE(c, m, classes);
    VACATE(c, m, fields);
    VACATE(c, m, tracks);
    VACATE(c, m, threads);
    VACATE(c, m, processes);
    map_keep_marked(&c->class_ids, m->classes);
    map_keep_marked(&c->field_ids, m->fields);
    keep_strings(c, m->strings);
    vec_each (range, &c->diagnostics.lost_ranges)
        range->thread = m->threads[range->thread] ? range->thread : 0;
}

// In entries that are in use.
static size_t size_of(const struct catalog *c) {
    const struct vacancies *vacant = &c->live.vacant;
    return c->strings.ids.count + c->strings.size / BYTES_FOR_AN_ENTRY + c->class_ids.count +
           c->field_ids.count + (c->tracks.count - vacant->tracks.count) +
           (c->threads.count - vacant->threads.count) +
           (c->processes.count - vacant->processes.count);
}

void catalog_sweep(struct catalog *c) {
    size_t before = c->live.size_when_swept;
    if (likely(!c->live.is_swept || size_of(c) < before + MAX(before / 2, LEAST_ADDED)))
        return;
    struct marks m = {.catalog = c,
                      allocate_zeroed(c->strings.texts.count + 1),
                      allocate_zeroed(c->classes.count),
                      allocate_zeroed(c->fields.count),
                      allocate_zeroed(c->tracks.count),
                      allocate_zeroed(c->threads.count),
                      allocate_zeroed(c->processes.count)};
    mark_lasting(&m, c);
    vec_each (keeper, &c->live.keepers)
        if (keeper->mark && !m.keeps_all)
            keeper->mark(keeper->owner, &m);
    if (!m.keeps_all)
        free_unmarked(c, &m);
    c->live.size_when_swept = size_of(c);
    bool *all[] = {m.strings, m.classes, m.fields, m.tracks, m.threads, m.processes};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        free(all[i]);
}
