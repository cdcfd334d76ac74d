#include "model/private_catalog.h"

enum { MAX_ENTRIES = 1 << 15, MAX_THREADS = 1 << 12 };

struct read_request private_catalog_lend(struct private_catalog *own,
                                         const struct read_request *request) {
    if (!own->registry.catalog) {
        catalog_init(&own->catalog);
        own->registry.catalog = &own->catalog;
    }
    return (struct read_request){.input = request->input,
                                 .catalog = &own->catalog,
                                 .registry = &own->registry,
                                 .source = request->source,
                                 .skip_args = request->skip_args};
}

// Translating.

// The members of a tree follow its header, so one walk reaches them all.
static void translate_details(const struct private_catalog *own, const struct event *event) {
    const struct field *fields = own->catalog.fields.at;
    const uint32_t *real = own->fields.at;
    char *at = (char *)event->details, *end = at + event->details_size;
    while (at < end) {
        struct detail *detail = (struct detail *)at;
        at += detail_footprint(fields[detail->field].type >= TYPE_STRUCT ? 0 : detail->size);
        detail->field = real[detail->field];
    }
}

static bool is_identity(const id_list *ids) {
    for (size_t id = 0; id < ids->count; id++)
        if (ids->at[id] != id)
            return false;
    return true;
}

static void translate(struct private_catalog *own, struct batch *batch) {
    const uint32_t *classes = own->classes.at, *tracks = own->tracks.at, *threads = own->threads.at;
    vec_each (event, &batch->events) {
        event->class = classes[event->class];
        event->track = tracks[event->track];
        event->thread = threads[event->thread];
    }
    if (!is_identity(&own->fields))
        vec_each (event, &batch->events)
            if (event->details_size)
                translate_details(own, event);
    own->is_translated = true;
}

void private_catalog_hand_in(struct private_catalog *own, struct batch *events) {
    const struct catalog *c = &own->catalog;
    own->is_translated = false;
    if (own->classes.count == c->classes.count && own->fields.count == c->fields.count &&
        own->threads.count == c->threads.count && own->tracks.count == c->tracks.count)
        translate(own, events);
}

// Publishing.

static int64_t real_number(const struct private_catalog *own, int64_t number) {
    return own->has_named_ids && is_named_id(number) ? named_id(own->strings.at[name_of_id(number)])
                                                     : number;
}

static void publish_values(struct private_catalog *own, struct catalog *real) {
    const struct catalog *c = &own->catalog;
    for (size_t id = own->strings.count; id < c->strings.texts.count; id++)
        *vec_add(&own->strings) = catalog_intern(real, catalog_text(c, id));
    const uint32_t *strings = own->strings.at;
    for (size_t id = own->classes.count; id < c->classes.count; id++) {
        const struct event_class *class = &c->classes.at[id];
        *vec_add(&own->classes) =
            catalog_class(real, (struct event_class){strings[class->name], strings[class->category],
                                                     strings[class->file], class->line});
    }
    for (size_t id = own->fields.count; id < c->fields.count; id++) {
        struct field field = c->fields.at[id];
        field.name = strings[field.name];
        field.prefix = strings[field.prefix];
        *vec_add(&own->fields) = catalog_field(real, field);
    }
}

static void publish_owners(struct private_catalog *own, struct thread_registry *real) {
    const struct catalog *c = &own->catalog;
    for (size_t id = own->processes.count; id < c->processes.count; id++)
        *vec_add(&own->processes) =
            registry_process(real, real_number(own, c->processes.at[id].pid), 0);
    for (size_t id = own->threads.count; id < c->threads.count; id++)
        *vec_add(&own->threads) =
            registry_thread(real, own->processes.at[c->threads.at[id].process],
                            real_number(own, c->threads.at[id].tid));
    for (size_t id = own->tracks.count; id < c->tracks.count; id++) {
        const struct track *track = &c->tracks.at[id];
        *vec_add(&own->tracks) =
            track->thread ? catalog_thread_track(real->catalog, own->threads.at[track->thread])
                          : registry_track(real, track->kind, own->strings.at[track->name],
                                           own->processes.at[track->process], track->instance);
    }
}

// A name is taken off, so that it is published again only if it is given again.
static void publish_name(const struct private_catalog *own, uint32_t *name, uint32_t *real) {
    *real = *name ? own->strings.at[*name] : *real;
    *name = 0;
}

// What every catalog starts with keeps its ids.
static void publish_first_entries(struct private_catalog *own) {
    *vec_add(&own->strings) = *vec_add(&own->classes) = *vec_add(&own->processes) = 0;
    *vec_add(&own->threads) = *vec_add(&own->tracks) = 0;
    for (uint32_t id = 0; id < FIRST_ARG_FIELD; id++)
        *vec_add(&own->fields) = id;
}

void private_catalog_publish(struct private_catalog *own, const struct read_request *request,
                             struct batch *events) {
    struct catalog *c = &own->catalog, *real = request->catalog;
    if (own->strings.count == 0)
        publish_first_entries(own);
    publish_values(own, real);
    publish_owners(own, request->registry);
    for (size_t id = 1; id < c->processes.count; id++) {
        struct process *process = &real->processes.at[own->processes.at[id]];
        publish_name(own, &c->processes.at[id].name, &process->name);
        publish_name(own, &c->processes.at[id].cmdline, &process->cmdline);
        publish_name(own, &c->processes.at[id].labels, &process->labels);
    }
    for (size_t id = 1; id < c->threads.count; id++)
        publish_name(own, &c->threads.at[id].name, &real->threads.at[own->threads.at[id]].name);
    diagnostics_add_all(&real->diagnostics, &c->diagnostics);
    diagnostics_deinit(&c->diagnostics);
    if (!own->is_translated)
        translate(own, events);
}

bool private_catalog_is_large(const struct private_catalog *own) {
    const struct catalog *c = &own->catalog;
    return c->strings.texts.count + c->classes.count + c->fields.count + c->tracks.count >
               MAX_ENTRIES ||
           c->threads.count + c->processes.count > MAX_THREADS;
}

void private_catalog_deinit(struct private_catalog *own) {
    id_list *lists[] = {&own->strings,   &own->classes, &own->fields,
                        &own->processes, &own->threads, &own->tracks};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vec_deinit(lists[i]);
    registry_deinit(&own->registry);
    catalog_deinit(&own->catalog);
    *own = (struct private_catalog){0};
}
