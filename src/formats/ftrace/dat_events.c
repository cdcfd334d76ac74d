#include "formats/ftrace/dat_events.h"

#include "formats/ftrace/print_format.h"
#include "formats/ftrace/stack_sample.h"
#include "model/kernel_events.h"

static const struct diagnostic
    NO_FORMAT = {"dat_unknown_events", SEVERITY_DATA_LOSS,
                 "the names and fields of events whose format the file lacks",
                 .takes_events = true},
    NO_MESSAGE = {"dat_unknown_messages", SEVERITY_DATA_LOSS,
                  "texts of trace_printk whose format the file lacks, or which do not fit it"},
    ECHOES = {"dat_repeated_events", SEVERITY_INFO,
              "events that several instances recorded, which are taken once"};

enum { LONGEST_ECHO_NS = 1000 * 1000 };
enum { MAX_STACK_DEPTH = 1024 }; // four times what the kernel records

struct dat_type {
    const struct format_text *text; // NULL if the file lacks it
    uint32_t class;                 // 0 until it is compiled
    enum { PLAIN, MARKER, MESSAGE, STACK } kind;
    struct event_format format;
    // What is taken out of the format, since it is no plain field: a message's arguments or a
    // stack's addresses. And where their format or their number is.
    struct format_field tail, key;
};

// The last event of one type on one CPU.
struct echo {
    uint64_t hash, instances; // the second has a bit for each that has given it
    int64_t ts;
};

void dat_events_init(struct dat_events *events, struct dat_file *file) {
    const struct catalog *catalog = file->request.catalog;
    struct text release = catalog_text(catalog, catalog->sources.at[file->request.source].kernel);
    *events =
        (struct dat_events){file, .has_pointers_printed = strverscmp(release.at, "4.16") >= 0};
    vec_each (text, &file->tracing.formats)
        if (text->id <= UINT16_MAX && text->name.size)
            vec_slot(&events->types, text->id)->text = text;
}

// Types.

// The tail goes on to the record's end, whatever its declaration says. It is given as `as`.
static bool split_tail(struct dat_type *type, struct catalog *catalog, const char *key_name,
                       const char *tail_name, enum value_type as) {
    const struct format_field *key = event_format_find(&type->format, catalog, key_name);
    const struct format_field *tail = event_format_find(&type->format, catalog, tail_name);
    if (!key || !tail || tail != vec_last(&type->format.fields) || tail->placement)
        return false;
    type->key = *key;
    type->tail = (struct format_field){
        catalog_field(catalog, (struct field){catalog->fields.at[tail->field].name, as}),
        catalog_field(catalog, (struct field){0, TYPE_STRING}), tail->offset};
    type->format.fields.count--;
    return true;
}

static void add_unknown_type(struct dat_events *events, struct dat_type *type, uint16_t id) {
    struct catalog *catalog = events->file->request.catalog;
    SCOPED(free_string) char *name = format_string("tracepoint %u", id);
    struct field data = {catalog_intern(catalog, text_of("data")), TYPE_BYTES};
    type->class = kernel_class_add(&events->file->request, text_of(""), text_of(name));
    *vec_add(&type->format.fields) =
        (struct format_field){catalog_field(catalog, data), .type = TYPE_BYTES};
}

static NOINLINE void compile(struct dat_events *events, struct dat_type *type, uint16_t id) {
    struct dat_file *file = events->file;
    struct catalog *catalog = file->request.catalog;
    const struct format_text *text = type->text;
    type->format = (struct event_format){.abi = file->tracing.abi, .names = &file->names};
    if (!text)
        return add_unknown_type(events, type, id);
    type->class = kernel_class_add(&file->request, text->system, text->name);
    event_format_compile(&type->format, text, catalog, file->request.input->name);
    if (!text_is(text->system, "ftrace"))
        return;
    if (text_is(text->name, "print"))
        type->kind = MARKER;
    else if (text_is(text->name, "bprint") && split_tail(type, catalog, "fmt", "buf", TYPE_STRING))
        type->kind = MESSAGE;
    else if (text_is(text->name, "kernel_stack") &&
             split_tail(type, catalog, "size", "caller", TYPE_ARRAY))
        type->kind = STACK;
}

static uint64_t common_field(const struct dat_events *events, struct text record, size_t offset,
                             size_t size) {
    return load_unsigned(record.at + offset, size, events->file->tracing.abi.is_big_endian);
}

static ALWAYS_INLINE const struct dat_type *type_of(struct dat_events *events, struct text record) {
    uint16_t id = common_field(events, record, COMMON_TYPE_AT, sizeof id);
    struct dat_type *type = vec_slot(&events->types, id);
    if (unlikely(!type->class))
        compile(events, type, id);
    return type;
}

// Threads.

static uint32_t idle_thread(struct dat_events *events, int32_t cpu) {
    struct thread_registry *registry = events->file->request.registry;
    uint32_t *idle = vec_slot(&events->idle_threads, (size_t)cpu);
    if (unlikely(!*idle)) {
        *idle = registry_new_thread(registry, registry_process(registry, 0, 0), 0);
        registry->catalog->threads.at[*idle].name =
            catalog_intern(registry->catalog, text_of("swapper"));
    }
    return *idle;
}

// The saved name is the thread's last, so events that name it know better.
static uint32_t thread_of(struct dat_events *events, const struct dat_ring *ring) {
    struct dat_file *file = events->file;
    struct catalog *catalog = file->request.catalog;
    int32_t tid = (int32_t)common_field(events, ring->record, COMMON_PID_AT, sizeof tid);
    if (tid == 0)
        return idle_thread(events, ring->buffer.cpu);
    uint32_t thread = registry_thread_by_tid(file->request.registry, tid);
    if (unlikely(!catalog->threads.at[thread].name))
        catalog->threads.at[thread].name =
            catalog_intern(catalog, kernel_task_name(&file->names, tid));
    return thread;
}

static unsigned raw_flags_of(const struct dat_ring *ring) {
    return kernel_raw_flags((uint8_t)ring->record.at[COMMON_FLAGS_AT]);
}

// Tails.

static struct text tail_of(const struct dat_type *type, struct text record) {
    return text_skip(record, MIN(type->tail.offset, record.size));
}

static void add_message(struct dat_events *events, const struct dat_type *type, struct text record,
                        struct batch *out) {
    struct dat_file *file = events->file;
    struct packed_message packed = {event_format_integer(&type->format, &type->key, record),
                                    tail_of(type, record), file->tracing.abi,
                                    events->has_pointers_printed};
    events->message.count = 0;
    if (!print_format_unpack(&events->message, &packed, &file->names))
        diagnostics_count(&file->request.catalog->diagnostics, &NO_MESSAGE, 1);
    batch_add_text(out, type->tail.field, buffer_text(&events->message));
}

// Old kernels leave the size 0, and end a stack with all ones.
static size_t depth_of(const struct dat_type *type, struct text record, uint64_t *addresses) {
    struct kernel_abi abi = type->format.abi;
    struct cursor c = cursor_over(tail_of(type, record));
    uint64_t stated = event_format_integer(&type->format, &type->key, record) ?: UINT64_MAX;
    size_t depth = 0;
    while (depth < MIN(stated, MAX_STACK_DEPTH)) {
        uint64_t address = cursor_unsigned(&c, abi.long_size, abi.is_big_endian);
        if (address == 0 || address == UINT64_MAX >> (64 - 8 * abi.long_size))
            break;
        addresses[depth++] = address;
    }
    return depth;
}

static void add_callers(const struct dat_type *type, struct text record, struct batch *out) {
    uint64_t addresses[MAX_STACK_DEPTH];
    size_t depth = depth_of(type, record, addresses);
    size_t array = batch_open_tree(out, type->tail.field);
    for (size_t i = 0; i < depth; i++)
        batch_add_text(out, type->tail.element,
                       kernel_names_of(type->format.names, addresses[i], ADDRESS_OF_FUNCTION));
    batch_close_tree(out, array);
}

// Events.

// A tracepoint gives each instance that has it the same event, one after the other. Taken twice,
// a switch or an interrupt would not fit what came before it.
static NOINLINE bool is_echo(struct dat_events *events, const struct dat_ring *ring,
                             const struct event *event) {
    size_t number = map_get(&events->echoes, event->class, event->cpu);
    if (!number) {
        *vec_add(&events->echo_list) = (struct echo){0};
        map_put(&events->echoes, event->class, event->cpu, number = events->echo_list.count);
    }
    struct echo *last = &events->echo_list.at[number - 1];
    struct text details = {event->details_size ? (const char *)event->details : "",
                           event->details_size};
    uint64_t hash = hash_text(details) + event->thread;
    uint64_t instance = UINT64_C(1) << ring->buffer.instance % 64;
    bool is_same = last->hash == hash && !(last->instances & instance) &&
                   subtract_clamped(event->ts, last->ts) < LONGEST_ECHO_NS;
    *last = (struct echo){hash, (is_same ? last->instances : 0) | instance, event->ts};
    diagnostics_count(&events->file->request.catalog->diagnostics, &ECHOES, is_same);
    return is_same;
}

static const char *add_fields(struct dat_events *events, const struct dat_type *type,
                              struct text record, struct batch *out) {
    const char *damage = event_format_decode(&type->format, record, out);
    if (type->kind == MESSAGE)
        add_message(events, type, record, out);
    else if (type->kind == STACK)
        add_callers(type, record, out);
    return damage;
}

bool dat_events_add(struct dat_events *events, struct dat_ring *ring, struct batch *out) {
    struct dat_file *file = events->file;
    struct catalog *catalog = file->request.catalog;
    const struct dat_type *type = type_of(events, ring->record);
    struct kernel_origin origin = {ring->ts, ring->buffer.cpu, thread_of(events, ring),
                                   raw_flags_of(ring)};
    struct event *event = batch_start_kernel_event(out, type->class, origin);
    bool may_echo = file->instances > 1 && type->kind != MARKER;
    if (unlikely(!type->text))
        diagnostics_count(&catalog->diagnostics, &NO_FORMAT, 1);
    const char *damage = add_fields(events, type, ring->record, out);
    if (unlikely(damage)) {
        dat_damage(file, ring->offset, "%s: %s",
                   catalog_text(catalog, catalog->classes.at[type->class].name).at, damage);
        ring->follows_gap = true;
    }
    if (unlikely(damage || (may_echo && is_echo(events, ring, event)))) {
        batch_cancel(out);
        return false;
    }
    event->flags |= ring->follows_gap ? EVENT_FOLLOWS_GAP : 0;
    ring->follows_gap = false;
    return true;
}

// Samples.

static uint32_t frame_at(struct dat_events *events, uint64_t address) {
    // It is a return address, which after a last call is in the next function.
    struct kernel_names *names = &events->file->names;
    bool is_known = kernel_symbol_at(names, address - 1);
    struct text name = kernel_names_of(names, address - is_known, ADDRESS_OF_FUNCTION);
    return stack_sample_frame(events->file->request.catalog, &events->kernel_mapping, address,
                              name);
}

void dat_events_add_stack(struct dat_events *events, const struct dat_ring *ring,
                          const struct event *event, struct batch *out) {
    const struct dat_type *type = type_of(events, ring->record);
    if (likely(type->kind != STACK) || ring->follows_gap || event->class == type->class ||
        event->thread != thread_of(events, ring) || event->subtype != raw_flags_of(ring))
        return;
    struct catalog *catalog = events->file->request.catalog;
    struct event sample = stack_sample_of(catalog, event);
    uint64_t addresses[MAX_STACK_DEPTH];
    for (size_t i = depth_of(type, ring->record, addresses); i > 0; i--)
        sample.stack = catalog_callsite(catalog, sample.stack, frame_at(events, addresses[i - 1]));
    batch_borrow(out, &sample);
}

void dat_events_deinit(struct dat_events *events) {
    vec_each (type, &events->types)
        event_format_deinit(&type->format);
    vec_deinit(&events->types);
    vec_deinit(&events->idle_threads);
    map_deinit(&events->echoes);
    vec_deinit(&events->echo_list);
    buffer_deinit(&events->message);
}
