// The decoder's tables, and the records other than events.
#include "formats/fxt/decoder.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "model/sweep.h"

const struct diagnostic FXT_UNKNOWN_RECORDS = {"fxt_unknown_records", SEVERITY_DATA_LOSS,
                                               "FXT records of a kind that weft does not know"};
static const struct diagnostic BUFFER_FULL = {
    "fxt_buffer_full", SEVERITY_DATA_LOSS, "times that a provider's buffer filled and lost events",
    .takes_events = true};
static const struct diagnostic OTHER_OBJECTS = {
    "fxt_kernel_objects", SEVERITY_SKIPPED,
    "kernel objects that are neither processes nor threads"};
static const struct diagnostic EMBEDDED_LOST = {
    "fxt_embedded_lost", SEVERITY_DATA_LOSS,
    "Perfetto blobs after the first 256 MiB, which would have to wait for the stream's end"};

#define MOST_EMBEDDED_LIVE (256 * MIB)

void fxt_damage(struct fxt_decoder *d, const char *format, ...) {
    d->has_given_up = d->is_guessing;
    if (d->is_guessing)
        return;
    va_list args;
    va_start(args, format);
    diagnostics_damage_at(&d->catalog->diagnostics, d->request.input->name, d->offset, format,
                          args);
    va_end(args);
}

void fxt_report_cut(struct fxt_decoder *d, uint64_t size, uint64_t have) {
    fxt_damage(d, "the file ends inside a record: need %" PRIu64 " bytes, have %" PRIu64, size,
               have);
}

static void provider_clear(struct fxt_provider *provider) {
    for (size_t page = 0; page < COUNT_OF(provider->string_pages); page++) {
        for (size_t i = 0; provider->string_pages[page] && i < FXT_STRING_PAGE; i++)
            free(provider->string_pages[page][i].text);
        free(provider->string_pages[page]);
    }
    *provider = (struct fxt_provider){.rate = NS_PER_SECOND};
}

static void switch_provider(struct fxt_decoder *d, uint64_t id) {
    size_t number = map_get(&d->provider_numbers, id, 0);
    if (!number) {
        *vec_add(&d->providers) = NEW(struct fxt_provider);
        provider_clear(*vec_last(&d->providers));
        map_put(&d->provider_numbers, id, 0, number = d->providers.count);
        d->catalog->live.added_elsewhere += sizeof(struct fxt_provider) / BYTES_FOR_AN_ENTRY;
    }
    if (d->provider)
        d->provider->last_time = d->last_time;
    d->provider = d->providers.at[number - 1];
    d->provider->last_use = ++d->provider_switches;
}

void fxt_decoder_init(struct fxt_decoder *d, const struct read_request *request) {
    *d = (struct fxt_decoder){
        .request = *request, .catalog = request->catalog, .most_batches = 1, .generation = 1};
    switch_provider(d, 0); // many writers name none
}

void fxt_decoder_guess(struct fxt_decoder *d, const struct read_request *request,
                       size_t most_batches) {
    if (!d->is_guessing)
        fxt_decoder_init(d, request);
    provider_clear(d->provider);
    recording_deinit(&d->recording);
    d->recording = (struct recording){RECORDING_VERSION, LAYOUT_GROWING};
    d->most_batches = most_batches;
    d->is_guessing = true;
}

static void mark_provider(struct fxt_provider *provider, struct marks *marks) {
    for (size_t page = 0; page < COUNT_OF(provider->string_pages); page++) {
        for (size_t i = 0; provider->string_pages[page] && i < FXT_STRING_PAGE; i++) {
            struct fxt_string *string = &provider->string_pages[page][i];
            *string = (struct fxt_string){string->text, string->size, .file = string->file,
                                          .line = string->line};
            marks->strings[string->file] = true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(provider->threads); i++)
        mark_thread(marks, provider->threads[i].id);
}

static void forget_provider(const struct fxt_provider **all, size_t count, int64_t oldest) {
    for (size_t i = 0; i < count; i++)
        if (all[i] && all[i]->last_use < oldest)
            all[i] = NULL;
}

static void drop_idle_providers(struct fxt_decoder *d) {
    enum { KEPT_PROVIDERS = 1 << 12 };
    d->provider->last_use = ++d->provider_switches;
    use_list uses = {0};
    vec_each (provider, &d->providers)
        *vec_add(&uses) = (*provider)->last_use;
    int64_t oldest = oldest_kept_use(&uses, KEPT_PROVIDERS);
    forget_provider(d->thread_providers.at, d->thread_providers.count, oldest);
    forget_provider(d->cpu_providers.at, d->cpu_providers.count, oldest);
    vec_each (provider, &d->providers) {
        if ((*provider)->last_use >= oldest)
            continue;
        diagnostics_count(&d->catalog->diagnostics, &WRITERS_FORGOTTEN, 1);
        provider_clear(*provider);
        free(*provider);
        *provider = NULL;
    }
    numbered_keep_if(number, provider, &d->provider_numbers, &d->providers, *provider);
}

void fxt_decoder_mark(struct fxt_decoder *d, struct marks *marks) {
    // A stream names a thread only once, and its ids follow from its thread's last ones. A wakeup
    // or a switch may know a thread only by its tid, and a sample needs what its process has
    // mapped.
    struct recording *recording = &d->recording;
    bool has_thread_writers = recording->layout == LAYOUT_STREAM && recording->writers.count;
    if (recording->layout == LAYOUT_STREAM || d->request.registry->cpus.count || d->modules.count ||
        d->mappings.count || input_has_pieces(d->request.embedded))
        registry_mark_latest(d->request.registry, marks);
    drop_idle_providers(d);
    map_each (module, &d->modules)
        marks->strings[module->value >> 32] = marks->strings[(uint32_t)module->value] = true;
    vec_each (list, &d->mappings)
        vec_each (id, &list->ids)
            mark_mapping(marks, *id);
    vec_each (provider, &d->providers)
        mark_provider(*provider, marks);
    if (!has_thread_writers)
        vec_each (writer, &recording->writers)
            mark_thread(marks, writer->thread);
    mark_track(marks, d->async_scope);
    map_deinit(&d->counter_tracks);
    memset(d->known_fields, 0, sizeof d->known_fields);
    d->generation++;
}

// The mappings of a process that is forgotten are freed by the next sweep.
void fxt_decoder_forget(struct fxt_decoder *d, const struct marks *marks) {
    map_keep_if(module, &d->modules, marks->processes[module->a]);
    vec_each (list, &d->mappings)
        if (!marks->processes[list - d->mappings.at])
            vec_deinit(&list->ids);
    vec_each (provider, &d->thread_providers)
        *provider = marks->threads[provider - d->thread_providers.at] ? *provider : NULL;
    if (d->recording.layout != LAYOUT_STREAM)
        return;
    vec_each (writer, &d->recording.writers)
        if (!marks->threads[writer - d->recording.writers.at])
            *writer = (struct recording_writer){{writer->open.at, 0, writer->open.capacity}};
}

void fxt_decoder_deinit(struct fxt_decoder *d) {
    vec_each (provider, &d->providers) {
        provider_clear(*provider);
        free(*provider);
    }
    vec_deinit(&d->providers);
    vec_deinit(&d->thread_providers);
    vec_deinit(&d->cpu_providers);
    vec_each (list, &d->mappings)
        vec_deinit(&list->ids);
    vec_deinit(&d->mappings);
    map_deinit(&d->modules);
    map_deinit(&d->provider_numbers);
    map_deinit(&d->counter_tracks);
    recording_deinit(&d->recording);
    *d = (struct fxt_decoder){0};
}

struct text fxt_read_text(struct fxt_decoder *d, unsigned ref, struct cursor *c) {
    const struct fxt_string *string = fxt_string_at(d, ref);
    if (string)
        return (struct text){string->text, string->size};
    if (ref & FXT_INLINE)
        return fxt_read_bytes(c, ref - FXT_INLINE);
    if (ref)
        fxt_damage(d, "string %u is used before it is defined", ref);
    return text_of("");
}

uint32_t fxt_read_string(struct fxt_decoder *d, unsigned ref, struct cursor *c) {
    struct fxt_string *string = fxt_string_at(d, ref);
    if (string && string->id)
        return string->id;
    uint32_t id = catalog_name(d->catalog, fxt_read_text(d, ref, c));
    if (string)
        string->id = id;
    return id;
}

uint32_t fxt_read_new_class(struct fxt_decoder *d, unsigned category_ref, unsigned name_ref,
                            struct cursor *c) {
    struct event_class class = {.category = fxt_read_string(d, category_ref, c)};
    class.name = fxt_read_string(d, name_ref, c);
    struct fxt_string *name = fxt_string_at(d, name_ref);
    if (!name)
        return catalog_class(d->catalog, class);
    class.file = name->file;
    class.line = name->line;
    name->class_category = class.category;
    return name->class = catalog_class(d->catalog, class);
}

uint32_t fxt_class_at_site(struct fxt_decoder *d, uint32_t class, unsigned site_ref) {
    const struct fxt_string *site = fxt_string_at(d, site_ref);
    if (!site)
        return class;
    struct event_class placed = d->catalog->classes.at[class];
    placed.file = site->file;
    placed.line = site->line;
    return catalog_class(d->catalog, placed);
}

uint32_t fxt_read_unlisted_thread(struct fxt_decoder *d, unsigned ref, struct cursor *c) {
    if (ref)
        fxt_damage(d, "thread %u is used before it is defined", ref);
    uint64_t pid = ref ? 0 : cursor_le64(c);
    uint64_t tid = ref ? 0 : cursor_le64(c);
    uint32_t thread =
        c->overrun ? 0 : registry_thread(d->request.registry, fxt_process(d, pid), (int64_t)tid);
    *vec_slot(&d->thread_providers, thread) = d->provider;
    return thread;
}

int64_t fxt_scale_time(struct fxt_decoder *d, uint64_t ticks) {
    int64_t ns;
    if (ticks_to_ns(ticks, d->provider->rate, &ns))
        return ns;
    fxt_damage(d, "a time of %" PRIu64 " ticks is out of range", ticks);
    return d->last_time;
}

static void decode_metadata(struct fxt_decoder *d, uint64_t head) {
    switch (bits_get(FXT_METADATA_KIND, head)) {
    case FXT_PROVIDER_INFO:
        switch_provider(d, bits_get(FXT_PROVIDER_ID, head));
        provider_clear(d->provider);
        break;
    case FXT_PROVIDER_SECTION:
        switch_provider(d, bits_get(FXT_PROVIDER_ID, head));
        break;
    case FXT_PROVIDER_EVENT:
        if (bits_get(FXT_PROVIDER_EVENT_KIND, head) != FXT_PROVIDER_BUFFER_FULL)
            break;
        fxt_cut_provider(d, bits_get(FXT_PROVIDER_ID, head));
        diagnostics_count_range(
            &d->catalog->diagnostics,
            (struct lost_range){&BUFFER_FULL, d->request.source, 0, d->last_time, d->last_time, 1});
        break;
    default: // the magic word, or filler
        break;
    }
}

static void decode_rate(struct fxt_decoder *d, struct cursor *c) {
    uint64_t rate = cursor_le64(c);
    if (rate)
        d->provider->rate = rate;
    else if (!c->overrun)
        fxt_damage(d, "the tick rate is 0");
}

static void decode_string(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    unsigned index = bits_get(FXT_STRING_INDEX, head);
    if (index == 0)
        return;
    struct text text = fxt_read_bytes(c, bits_get(FXT_STRING_LENGTH, head));
    struct fxt_string **page = &d->provider->string_pages[index / FXT_STRING_PAGE];
    if (!*page)
        *page = allocate_zeroed(FXT_STRING_PAGE * sizeof **page);
    struct fxt_string *string = &(*page)[index % FXT_STRING_PAGE];
    char *copy = memcpy(reallocate(string->text, text.size, 1), text.at, text.size);
    *string = (struct fxt_string){.text = copy, .size = text.size};
}

static void decode_thread(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    unsigned index = bits_get(FXT_THREAD_INDEX, head);
    if (index)
        d->provider->threads[index] = (struct fxt_thread){fxt_read_unlisted_thread(d, 0, c)};
}

static uint32_t thread_of_object(struct fxt_decoder *d, int64_t tid, unsigned args,
                                 struct cursor *c) {
    struct fxt_argument arg;
    for (int64_t pid; args > 0 && fxt_next_argument(c, &arg); args--) {
        struct text name = fxt_read_text(d, bits_get(FXT_ARG_NAME, arg.head), &arg.body);
        if (text_is(name, "process") && fxt_argument_integer(&arg, &pid))
            return registry_thread(d->request.registry, fxt_process(d, pid), tid);
    }
    return registry_thread_by_tid(d->request.registry, tid);
}

static uint32_t cmdline_of_object(struct fxt_decoder *d, unsigned args, struct cursor *c) {
    struct fxt_argument arg;
    for (; args > 0 && fxt_next_argument(c, &arg); args--) {
        struct text name = fxt_read_text(d, bits_get(FXT_ARG_NAME, arg.head), &arg.body);
        if (text_is(name, "cmdline") && bits_get(FXT_TYPE, arg.head) == FXT_ARG_STRING)
            return fxt_read_string(d, bits_get(FXT_ARG_STRING_REF, arg.head), &arg.body);
    }
    return 0;
}

static void decode_kernel_object(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    int64_t id = (int64_t)cursor_le64(c);
    uint32_t name = fxt_read_string(d, bits_get(FXT_OBJECT_NAME, head), c);
    unsigned kind = bits_get(FXT_OBJECT_KIND, head);
    if (c->overrun)
        return;
    if (kind == FXT_OBJECT_PROCESS) {
        uint32_t process = fxt_process(d, id);
        d->catalog->processes.at[process].name = name;
        uint32_t cmdline = cmdline_of_object(d, bits_get(FXT_OBJECT_ARGS, head), c);
        if (cmdline)
            d->catalog->processes.at[process].cmdline = cmdline;
    } else if (kind == FXT_OBJECT_THREAD) {
        uint32_t thread = thread_of_object(d, id, bits_get(FXT_OBJECT_ARGS, head), c);
        d->catalog->threads.at[thread].name = name;
    } else {
        diagnostics_count(&d->catalog->diagnostics, &OTHER_OBJECTS, 1);
    }
}

static struct event *start_timeless(struct fxt_decoder *d, enum event_kind kind) {
    struct event *event = batch_start(d->out, kind, d->last_time);
    event->flags = EVENT_TIMELESS;
    return event;
}

static void decode_user_object(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    struct event *event = start_timeless(d, EVENT_OBJECT);
    event->key = cursor_le64(c);
    unsigned thread_ref = bits_get(FXT_OBJECT_THREAD_REF, head);
    if (thread_ref) {
        event->thread = fxt_read_thread(d, thread_ref, c);
    } else {
        uint64_t pid = cursor_le64(c);
        event->thread = registry_thread(d->request.registry, fxt_process(d, pid), (int64_t)pid);
    }
    event->class = fxt_read_class(d, 0, bits_get(FXT_OBJECT_NAME, head), c);
    fxt_add_args(d, bits_get(FXT_OBJECT_ARGS, head), c);
}

static void keep_for_the_end(struct fxt_decoder *d, struct text packets) {
    struct input *embedded = d->request.embedded;
    if (input_is_live(d->request.input) && spool_size(&embedded->piped) > MOST_EMBEDDED_LIVE)
        diagnostics_count(&d->catalog->diagnostics, &EMBEDDED_LOST, 1);
    else
        input_add_piece(embedded, packets);
}

static void decode_blob(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    if (recording_decode_meta(d, c))
        return;
    if (bits_get(FXT_BLOB_KIND, head) == FXT_BLOB_PERFETTO) {
        fxt_read_text(d, bits_get(FXT_BLOB_NAME, head), c);
        return keep_for_the_end(d, fxt_read_bytes(c, bits_get(FXT_BLOB_BYTES, head)));
    }
    struct event *event = start_timeless(d, EVENT_BLOB);
    event->subtype = bits_get(FXT_BLOB_KIND, head);
    event->class = fxt_read_class(d, 0, bits_get(FXT_BLOB_NAME, head), c);
    batch_add_text(d->out, FIELD_DATA, fxt_read_bytes(c, bits_get(FXT_BLOB_BYTES, head)));
}

static void decode_large(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    unsigned form = bits_get(FXT_LARGE_FORM, head);
    if (bits_get(FXT_LARGE_KIND, head) != FXT_LARGE_BLOB || form > FXT_WITHOUT_METADATA) {
        diagnostics_count(&d->catalog->diagnostics, &FXT_UNKNOWN_RECORDS, 1);
        return;
    }
    struct event *event = start_timeless(d, EVENT_BLOB);
    uint64_t refs = cursor_le64(c);
    event->class =
        fxt_read_class(d, bits_get(FXT_LARGE_CATEGORY, refs), bits_get(FXT_LARGE_NAME, refs), c);
    if (form == FXT_WITH_METADATA) {
        event->flags = 0;
        event->ts = fxt_read_time(d, c);
        event->thread = fxt_read_thread(d, bits_get(FXT_LARGE_THREAD, refs), c);
        fxt_add_args(d, bits_get(FXT_LARGE_ARGS, refs), c);
    }
    uint64_t size = cursor_le64(c);
    batch_add_text(d->out, FIELD_DATA, fxt_read_bytes(c, size));
}

static void decode_log(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    if (d->recording.in_prologue)
        recording_end_prologue(d);
    struct event *event = batch_start(d->out, EVENT_LOG, fxt_read_time(d, c));
    event->thread = fxt_read_thread(d, bits_get(FXT_LOG_THREAD, head), c);
    event->track = event->thread ? catalog_thread_track(d->catalog, event->thread) : 0;
    struct text message = fxt_read_bytes(c, bits_get(FXT_LOG_LENGTH, head));
    if (d->recording.version && cursor_left(c))
        recording_decode_log(d, event, c);
    batch_add_text(d->out, FIELD_MESSAGE, message);
}

static void dispatch(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    switch (bits_get(FXT_TYPE, head)) {
    case FXT_METADATA:
        return decode_metadata(d, head);
    case FXT_INITIALIZATION:
        return decode_rate(d, c);
    case FXT_STRING:
        return decode_string(d, head, c);
    case FXT_THREAD:
        return decode_thread(d, head, c);
    case FXT_BLOB:
        return decode_blob(d, head, c);
    case FXT_USER_OBJECT:
        return decode_user_object(d, head, c);
    case FXT_KERNEL_OBJECT:
        return decode_kernel_object(d, head, c);
    case FXT_SCHEDULING:
        return fxt_decode_scheduling(d, head, c);
    case FXT_LOG:
        return decode_log(d, head, c);
    case FXT_PROFILER:
        return fxt_decode_profiler(d, head, c);
    case FXT_LARGE:
        return decode_large(d, head, c);
    default:
        return diagnostics_count(&d->catalog->diagnostics, &FXT_UNKNOWN_RECORDS, 1);
    }
}

// Whether it needs nothing from earlier chunks, and only what a private catalog holds.
static bool suits_a_guess(uint64_t head, struct cursor body) {
    enum {
        TYPES = 1 << FXT_STRING | 1 << FXT_THREAD | 1 << FXT_KERNEL_OBJECT | 1 << FXT_LOG,
        TAGS = 1 << META_CHUNK | 1 << META_SEGMENT | 1 << META_SITE | 1 << META_OPEN_SPAN |
               1 << META_OPEN_ASYNC
    };
    enum meta_tag tag =
        meta_tag_of((struct text){body.at - FXT_WORD, cursor_left(&body) + FXT_WORD});
    return TYPES >> bits_get(FXT_TYPE, head) & 1 || (tag <= META_OPEN_ASYNC && TAGS >> tag & 1);
}

// A record that is too short still gives what it has.
void fxt_decode_other(struct fxt_decoder *d, uint64_t head, struct cursor body) {
    if (d->is_guessing && !suits_a_guess(head, body)) {
        d->has_given_up = true;
        return;
    }
    dispatch(d, head, &body);
    if (!body.overrun)
        return;
    fxt_damage(d, "a record of type %u is too short for what it holds",
               (unsigned)bits_get(FXT_TYPE, head));
}
