#include "model/sweep.h"

#include "base/quantile.h"

enum { LEAST_ADDED = 1 << 15, STACK_PARTS_FOR_AN_ENTRY = 4 };

const struct diagnostic THREADS_FORGOTTEN = {
    "threads_forgotten", SEVERITY_INFO,
    "threads that had been idle longest, whose names and processes were let go"};
const struct diagnostic WRITERS_FORGOTTEN = {
    "writers_forgotten", SEVERITY_INFO,
    "writers that had been idle longest, whose state was let go"};

void catalog_add_keeper(struct catalog *catalog, struct keeper keeper) {
    if (catalog->live.is_swept)
        *vec_add(&catalog->live.keepers) = keeper;
}

static bool always(const void *owner) {
    (void)owner;
    return true;
}

void catalog_keep_all(struct catalog *catalog, void *owner) {
    catalog_add_keeper(catalog, (struct keeper){owner, .keeps_all = always});
    catalog_drop_vacancies(catalog);
}

void catalog_remove_keeper(struct catalog *catalog, const void *owner) {
    vec_keep_if(keeper, &catalog->live.keepers, keeper->owner != owner);
}

// What was used last.

void catalog_note_uses(struct catalog *catalog, const struct batch *batch) {
    struct thread *threads = catalog->threads.at;
    int64_t now = ++catalog->live.uses;
    vec_each (event, &batch->events) {
        threads[event->thread].last_use = now;
        if (likely(event->kind != EVENT_SWITCH))
            continue;
        threads[event->outgoing].last_use = now;
        threads[event->outgoing].has_exited = state_has_exited(event->subtype);
        threads[event->thread].has_exited = false;
    }
}

int64_t oldest_kept_use(use_list *uses, size_t most) {
    int64_t oldest =
        uses->count > most ? select_rank(uses->at, uses->count, uses->count - most) : 0;
    vec_deinit(uses);
    return oldest;
}

// Marking.

void mark_source(struct marks *m, uint32_t id) {
    if (m->sources[id])
        return;
    m->sources[id] = true;
    const struct source *source = &m->catalog->sources.at[id];
    const uint32_t strings[] = {source->name,    source->label,  source->kernel,     source->host,
                                source->program, source->tracer, source->description};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        m->strings[strings[i]] = true;
}

void mark_class(struct marks *m, uint32_t id) {
    const struct event_class *class = &m->catalog->classes.at[id];
    m->classes[id] = m->strings[class->name] = m->strings[class->category] = true;
    m->strings[class->file] = true;
    mark_source(m, class->source);
}

void mark_field(struct marks *m, uint32_t id) {
    const struct field *field = &m->catalog->fields.at[id];
    m->fields[id] = m->strings[field->name] = m->strings[field->prefix] = true;
}

// Not its parent, or a program that restarts itself would keep all its ancestors.
void mark_process(struct marks *m, uint32_t id) {
    const struct process *process = &m->catalog->processes.at[id];
    m->processes[id] = m->strings[process->name] = m->strings[process->cmdline] = true;
    m->strings[process->labels] = m->strings[process->attributes] = true;
    mark_source(m, process->source);
}

void mark_thread(struct marks *m, uint32_t id) {
    if (m->threads[id])
        return;
    const struct thread *thread = &m->catalog->threads.at[id];
    m->threads[id] = m->strings[thread->name] = true;
    mark_process(m, thread->process);
    mark_track(m, thread->track);
    mark_source(m, thread->source);
}

void mark_track(struct marks *m, uint32_t id) {
    for (; !m->tracks[id]; id = m->catalog->tracks.at[id].parent) {
        const struct track *track = &m->catalog->tracks.at[id];
        m->tracks[id] = m->strings[track->name] = m->strings[track->unit] = true;
        mark_process(m, track->process);
        mark_thread(m, track->thread);
        mark_source(m, track->source);
    }
}

void mark_mapping(struct marks *m, uint32_t id) {
    if (m->mappings[id])
        return;
    const struct mapping *mapping = &m->catalog->mappings.at[id];
    m->mappings[id] = m->strings[mapping->name] = m->strings[mapping->build_id] = true;
    m->strings[mapping->debug_link] = true;
    mark_source(m, catalog_mapping_source(m->catalog, id));
}

void mark_symbols(struct marks *m, uint32_t first, uint32_t count) {
    for (uint32_t id = first; id < first + count; id++) {
        const struct symbol *symbol = &m->catalog->symbols.at[id];
        m->symbols[id] = m->strings[symbol->name] = m->strings[symbol->file] = true;
    }
}

void mark_frame(struct marks *m, uint32_t id) {
    const struct frame *frame = &m->catalog->frames.at[id];
    m->frames[id] = m->strings[frame->name] = true;
    mark_mapping(m, frame->mapping);
    mark_symbols(m, frame->symbols, frame->symbol_count);
}

void mark_stack(struct marks *m, uint32_t id) {
    for (; !m->callsites[id]; id = m->catalog->callsites.at[id].parent) {
        m->callsites[id] = true;
        mark_frame(m, m->catalog->callsites.at[id].frame);
    }
}

static void mark_details(struct marks *m, const struct detail *first, size_t size) {
    details_each (detail, first, size) {
        mark_field(m, detail->field);
        if (detail->field == FIELD_STACK)
            mark_stack(m, detail->data->natural);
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
        if (event->kind == EVENT_SAMPLE || event->kind == EVENT_HEAP)
            mark_stack(m, event->stack);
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

// What the catalog never frees.
static void mark_lasting(struct marks *m, const struct catalog *c) {
    mark_stack(m, 0);
    mark_source(m, c->live.latest_source);
    mark_mapping(m, c->unknown_mapping);
    mark_class(m, 0);
    mark_thread(m, 0);
    mark_raw(m, c);
    vec_each (fact, &c->facts) {
        m->strings[fact->key] = m->strings[fact->value] = true;
        mark_source(m, fact->source);
    }
    vec_each (range, &c->diagnostics.lost_ranges)
        mark_source(m, range->source);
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

// A run of them has to stay in one piece, so their ids cannot be given out one by one.
static void move_symbols(struct catalog *c, uint32_t *moves) {
    uint32_t kept = 1;
    moves[0] = 0;
    for (uint32_t id = 1; id < c->symbols.count; id++) {
        if (!moves[id])
            continue;
        moves[id] = kept++;
        struct symbol *moved = &c->symbols.at[moves[id]];
        *moved = c->symbols.at[id];
        moved->set = moves[moved->set];
    }
    c->symbols.count = kept;
    vec_each (frame, &c->frames)
        frame->symbols = moves[frame->symbols];
}

static void free_unmarked(struct catalog *c, const struct marks *m) {
    move_symbols(c, m->symbols);
    vec_each (keeper, &c->live.keepers)
        if (keeper->forget)
            keeper->forget(keeper->owner, m);
    VACATE(c, m, classes);
    VACATE(c, m, fields);
    VACATE(c, m, tracks);
    VACATE(c, m, threads);
    VACATE(c, m, processes);
    VACATE(c, m, mappings);
    VACATE(c, m, frames);
    VACATE(c, m, callsites);
    VACATE(c, m, sources);
    vec_each (process, &c->processes)
        process->parent = m->processes[process->parent] ? process->parent : 0;
    vec_keep_if(frame, &c->live.reused_frames, m->frames[*frame]);
    map_keep_marked(&c->frame_ids, m->frames);
    map_keep_marked(&c->callsite_ids, m->callsites);
    map_keep_marked(&c->class_ids, m->classes);
    map_keep_marked(&c->field_ids, m->fields);
    keep_strings(c, m->strings);
    vec_each (range, &c->diagnostics.lost_ranges) {
        range->thread = m->threads[range->thread] ? range->thread : 0;
        range->stream = m->tracks[range->stream] ? range->stream : 0;
    }
}

// In entries that are in use.
static size_t size_of(const struct catalog *c) {
    const struct vacancies *vacant = &c->live.vacant;
    size_t of_stacks =
        (c->frames.count - vacant->frames.count) + c->callsite_ids.count + c->symbols.count;
    return c->strings.ids.count + c->strings.size / BYTES_FOR_AN_ENTRY + c->class_ids.count +
           c->field_ids.count + (c->tracks.count - vacant->tracks.count) +
           (c->threads.count - vacant->threads.count) +
           (c->processes.count - vacant->processes.count) +
           (c->mappings.count - vacant->mappings.count) + of_stacks / STACK_PARTS_FOR_AN_ENTRY;
}

static bool is_due(const struct catalog *c) {
    size_t before = c->live.size_when_swept;
    if (size_of(c) + c->live.added_elsewhere < before + MAX(before / 2, LEAST_ADDED))
        return false;
    vec_each (keeper, &c->live.keepers)
        if (keeper->keeps_all && keeper->keeps_all(keeper->owner))
            return false;
    return true;
}

void catalog_sweep(struct catalog *c) {
    if (likely(!c->live.is_swept || !is_due(c)))
        return;
    struct marks m = {c,
                      allocate_zeroed(c->strings.texts.count + 1),
                      allocate_zeroed(c->classes.count),
                      allocate_zeroed(c->fields.count),
                      allocate_zeroed(c->tracks.count),
                      allocate_zeroed(c->threads.count),
                      allocate_zeroed(c->processes.count),
                      allocate_zeroed(c->mappings.count),
                      allocate_zeroed(c->frames.count),
                      allocate_zeroed(c->callsites.count),
                      allocate_zeroed(c->sources.count),
                      allocate_zeroed(c->symbols.count * sizeof *m.symbols)};
    mark_lasting(&m, c);
    vec_each (keeper, &c->live.keepers)
        if (keeper->mark)
            keeper->mark(keeper->owner, &m);
    free_unmarked(c, &m);
    c->live.size_when_swept = size_of(c);
    c->live.added_elsewhere = 0;
    void *all[] = {m.strings,  m.classes, m.fields,    m.tracks,  m.threads, m.processes,
                   m.mappings, m.frames,  m.callsites, m.sources, m.symbols};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        free(all[i]);
}
