// The kernel's events as raw events (model/kernel_events.h), with all their fields.
#include <inttypes.h>

#include "formats/perfetto/ftrace.h"
#include "formats/perfetto/typed_args.h"
#include "model/kernel_events.h"

enum { SMALL_NUMBERS = 1024, MAX_EVENT_FIELDS = 256 };
#define UNKNOWN_EVENT "ftrace_event_"

// How the events of one name are read. It gets a new class whenever it learns of another field.
struct kernel_type {
    const char *name;
    schema_fields fields; // in the order of their numbers
    uint32_t class;       // made on first use
    uint64_t hash;        // of the descriptor that it was made of
};

static int by_number(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE((*(struct schema_field *const *)a)->number,
                   (*(struct schema_field *const *)b)->number);
}

// `described` may be NULL.
static struct kernel_type *add_type(struct perfetto_decoder *d, struct text name,
                                    const struct schema_type *described) {
    struct kernel_type *type = *vec_add(&d->kernel.types) = NEW(struct kernel_type);
    type->name = arena_string(&perfetto_schema(d)->arena, name);
    d->schema.size += sizeof *type + sizeof(struct event_class) + name.size;
    for (size_t i = 0; described && i < MIN(described->fields.count, MAX_EVENT_FIELDS); i++)
        *vec_add(&type->fields) = described->fields.at[i];
    d->schema.size += type->fields.count * sizeof(void *);
    vec_sort(&type->fields, by_number, NULL);
    return type;
}

static struct kernel_type *find_type(const struct perfetto_decoder *d, const struct map *numbers,
                                     uint64_t a, uint64_t b) {
    size_t number = map_get(numbers, a, b);
    return number ? d->kernel.types.at[number - 1] : NULL;
}

// Events that a descriptor in their bundle describes. Each recording numbers them anew.

static void describe_event(struct perfetto_decoder *d, uint32_t machine, struct text message,
                           bool is_foreseen, bool *is_malformed) {
    struct pb_field fields[EVENT_DESCRIPTOR_SYSTEM + 1];
    pb_index(message, fields, COUNT_OF(fields), is_malformed);
    uint64_t number = fields[EVENT_DESCRIPTOR_NUMBER].value, hash = hash_text(message);
    const struct kernel_type *known = find_type(d, &d->kernel.by_number, number, machine);
    if ((known && (is_foreseen || known->hash == hash)) || !perfetto_may_describe(d))
        return;
    struct schema_type *described = schema_add_unnamed_type(&d->schema);
    struct text event =
        schema_describe(&d->schema, described, fields[EVENT_DESCRIPTOR_TYPE].bytes, is_malformed);
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_add_text(&name, fields[EVENT_DESCRIPTOR_SYSTEM].bytes);
    buffer_add_string(&name, name.count ? ":" : "");
    buffer_add_text(&name, event);
    add_type(d, buffer_text(&name), described)->hash = hash;
    map_put(&d->kernel.by_number, number, machine, d->kernel.types.count);
}

void perfetto_describe_kernel_events(struct perfetto_decoder *d, uint32_t machine,
                                     struct text bundle, bool is_foreseen) {
    bool *is_malformed = is_foreseen ? &(bool){false} : &d->is_malformed;
    struct pb_repeated all = pb_repeated(bundle, PB_BYTES(BUNDLE_DESCRIPTORS), is_malformed);
    for (struct text message; pb_next_bytes(&all, &message);)
        describe_event(d, machine, message, is_foreseen, is_malformed);
}

// Events with a number.

// The one for all that there is no room for.
static struct kernel_type *other_type(struct perfetto_decoder *d) {
    return d->kernel.other = d->kernel.other ?: add_type(d, text_of(OTHER_NAMES), NULL);
}

static NOINLINE struct kernel_type *type_of_number(struct perfetto_decoder *d, uint64_t number) {
    struct kernel_type *type;
    do
        type = find_type(d, &d->kernel.by_number, number, d->machine->id);
    while (!type && number >= FTRACE_FIRST_DESCRIBED && perfetto_look_further(d));
    if (type || !perfetto_may_describe(d))
        return type ?: other_type(d);
    const struct schema_field *event =
        schema_find(&d->schema, perfetto_type(d, "FtraceEvent"), number);
    SCOPED(free_string) char *numbered = format_string(UNKNOWN_EVENT "%" PRIu64, number);
    type = event ? add_type(d, event->name, event->type) : add_type(d, text_of(numbered), NULL);
    map_put(&d->kernel.by_number, number, d->machine->id, d->kernel.types.count);
    if (event && number < SMALL_NUMBERS)
        *vec_slot(&d->kernel.by_small_number, number) = type;
    return type;
}

static ALWAYS_INLINE struct kernel_type *type_of(struct perfetto_decoder *d, uint64_t number) {
    struct kernel_type *type =
        number < d->kernel.by_small_number.count ? d->kernel.by_small_number.at[number] : NULL;
    return likely(type) ? type : type_of_number(d, number);
}

// Adding events.

static ALWAYS_INLINE uint32_t class_of(struct perfetto_decoder *d, struct kernel_type *type) {
    if (unlikely(!type->class))
        type->class = kernel_class_add(&d->request, text_of(""), text_of(type->name));
    return type->class;
}

// Gives whether its fields are wanted.
static ALWAYS_INLINE bool start_event(struct perfetto_decoder *d, struct kernel_type *type,
                                      const struct ftrace_event *event) {
    uint32_t class = class_of(d, type);
    unsigned flags = kernel_raw_flags(event->flags) | (event->is_modelled ? RAW_IS_MODELLED : 0);
    struct kernel_origin origin = {event->ts, (int32_t)event->cpu->number, event->thread, flags};
    batch_start_kernel_event(d->out, class, origin)->flags =
        event->cpu->has_unmarked_gap ? EVENT_FOLLOWS_GAP : 0;
    event->cpu->has_unmarked_gap = false;
    return kernel_wants_fields(&d->catalog->classes.at[class], flags);
}

// Puts a guess at the value's field at that place among the type's. A value that comes twice is an
// array's.
static bool learn_field(struct perfetto_decoder *d, struct kernel_type *type, size_t place,
                        struct pb_field value, bool is_repeated) {
    if (type->fields.count == MAX_EVENT_FIELDS || !perfetto_may_describe(d))
        return false;
    struct schema_field guess = perfetto_guess_field(d, value);
    guess.kind = guess.kind == KIND_MESSAGE ? KIND_BYTES : guess.kind;
    guess.is_repeated = is_repeated;
    (void)vec_add(&type->fields);
    memmove(&type->fields.at[place + 1], &type->fields.at[place],
            (type->fields.count - 1 - place) * sizeof(void *));
    type->fields.at[place] = schema_new_field(&d->schema, guess);
    d->schema.size += sizeof(struct event_class);
    type->class = 0;
    return true;
}

// Copies a sorted message so that it fits the type's fields, which are added to as need be.
static void fit_message(struct perfetto_decoder *d, struct kernel_type *type, struct text message,
                        struct buffer *fitted) {
    struct pb_in in = pb_over(message, &d->is_malformed);
    struct pb_field value, next;
    size_t place = 0;
    uint64_t last_tag = 0;
    for (const char *start = in.at; pb_next(&in, &value); start = in.at) {
        while (place < type->fields.count &&
               type->fields.at[place]->number <= pb_number_of(value.tag) &&
               !field_takes(type->fields.at[place], value.tag))
            place++;
        struct pb_in ahead = in;
        bool is_repeated = pb_next(&ahead, &next) && next.tag == value.tag;
        bool is_known =
            place < type->fields.count && field_takes(type->fields.at[place], value.tag);
        if (is_known ? value.tag == last_tag && !type->fields.at[place]->is_repeated
                     : !learn_field(d, type, place, value, is_repeated))
            perfetto_count(d, &PERFETTO_ARGS_CUT);
        else
            buffer_add(fitted, start, in.at - start);
        last_tag = value.tag;
    }
    memset(buffer_room(fitted, PB_PADDING), 0, PB_PADDING);
}

static NOINLINE void add_unusual_fields(struct perfetto_decoder *d, struct kernel_type *type,
                                        struct text message) {
    SCOPED(buffer_deinit) struct buffer sorted = {0};
    SCOPED(buffer_deinit) struct buffer fitted = {0};
    fit_message(d, type, perfetto_sort_fields(d, message, &sorted), &fitted);
    vec_last(&d->out->events)->class = class_of(d, type);
    perfetto_add_record(d, &type->fields, buffer_text(&fitted), 0);
}

// Generic events, which have the names of their fields with them.

static enum field_kind generic_kind(const struct pb_field *fields) {
    return fields[GENERIC_FIELD_INT].tag    ? KIND_INT64
           : fields[GENERIC_FIELD_UINT].tag ? KIND_UINT64
                                            : KIND_STRING;
}

static struct kernel_type *add_generic_type(struct perfetto_decoder *d, struct text name,
                                            struct pb_repeated all) {
    struct kernel_type *type = add_type(d, name, NULL);
    for (struct text bytes; type->fields.count < MAX_EVENT_FIELDS && pb_next_bytes(&all, &bytes);) {
        INDEX_FIELDS(d, fields, bytes, GENERIC_FIELD_UINT);
        struct schema_field field = {.kind = generic_kind(fields),
                                     .name = fields[GENERIC_FIELD_NAME].bytes};
        *vec_add(&type->fields) = schema_new_field(&d->schema, field);
    }
    return type;
}

// There is one for each name and list of fields.
static struct kernel_type *generic_type(struct perfetto_decoder *d, struct text name,
                                        const struct pb_repeated *all) {
    uint64_t shape = 0;
    struct pb_repeated each = *all;
    for (struct text bytes; pb_next_bytes(&each, &bytes);) {
        INDEX_FIELDS(d, fields, bytes, GENERIC_FIELD_UINT);
        shape =
            hash_word(shape + generic_kind(fields)) ^ hash_text(fields[GENERIC_FIELD_NAME].bytes);
    }
    struct kernel_type *type = find_type(d, &d->kernel.by_shape, hash_text(name), shape);
    if (type || !perfetto_may_describe(d))
        return type;
    type = add_generic_type(d, name, *all);
    map_put(&d->kernel.by_shape, hash_text(name), shape, d->kernel.types.count);
    return type;
}

static NOINLINE void add_generic(struct perfetto_decoder *d, const struct ftrace_event *event,
                                 struct text message) {
    struct text name = pb_find(message, PB_BYTES(GENERIC_NAME), &d->is_malformed).bytes;
    struct pb_repeated all = pb_repeated(message, PB_BYTES(GENERIC_FIELDS), &d->is_malformed);
    struct kernel_type *type = generic_type(d, name, &all);
    if (!start_event(d, type ?: other_type(d), event) || !type)
        return;
    struct text bytes;
    for (size_t i = 0; pb_next_bytes(&all, &bytes); i++) {
        if (i == type->fields.count)
            return perfetto_count(d, &PERFETTO_ARGS_CUT);
        INDEX_FIELDS(d, fields, bytes, GENERIC_FIELD_UINT);
        struct schema_field *field = type->fields.at[i];
        uint32_t arg = perfetto_field_arg(d, field);
        if (field->kind == KIND_STRING)
            batch_add_text(d->out, arg, fields[GENERIC_FIELD_STRING].bytes);
        else
            batch_add_word(d->out, arg,
                           fields[GENERIC_FIELD_INT].value | fields[GENERIC_FIELD_UINT].value);
    }
}

void kernel_add_event(struct perfetto_decoder *d, const struct ftrace_event *event,
                      struct pb_field body) {
    if (body.tag == PB_BYTES(FTRACE_GENERIC))
        return add_generic(d, event, body.bytes);
    struct kernel_type *type = type_of(d, pb_number_of(body.tag));
    if (start_event(d, type, event) && !perfetto_add_record(d, &type->fields, body.bytes, 0))
        add_unusual_fields(d, type, body.bytes);
}

// Compact events.

// It has those fields of the plain event that are in `numbers`, as FIELD_BITs.
static NOINLINE struct kernel_type *add_compact_type(struct perfetto_decoder *d, unsigned number,
                                                     uint64_t numbers) {
    const struct schema_field *event =
        schema_find(&d->schema, perfetto_type(d, "FtraceEvent"), number);
    struct kernel_type *type = add_type(d, event->name, NULL);
    vec_each (field, &event->type->fields) {
        if ((*field)->number < LAST_FIELD_BIT && numbers & FIELD_BIT((*field)->number)) {
            perfetto_field_arg(d, *field);
            *vec_add(&type->fields) = *field;
        }
    }
    return type;
}

void kernel_add_compact_event(struct perfetto_decoder *d, const struct ftrace_event *event,
                              enum compact_form form, const uint64_t *values) {
    static const struct {
        uint8_t number, first, last;
    } FORMS[COMPACT_FORMS] = {
        [COMPACT_SWITCH] = {FTRACE_SCHED_SWITCH, SWITCH_PREV_COMM, SWITCH_NEXT_PRIO},
        [COMPACT_FIRST_SWITCH] = {FTRACE_SCHED_SWITCH, SWITCH_PREV_STATE, SWITCH_NEXT_PRIO},
        [COMPACT_WAKING] = {FTRACE_SCHED_WAKING, WAKING_COMM, WAKING_TARGET_CPU},
    };
    struct kernel_type **type = &d->kernel.compact[form];
    if (unlikely(!*type))
        *type = add_compact_type(d, FORMS[form].number,
                                 FIELD_BIT(FORMS[form].last + 1) - FIELD_BIT(FORMS[form].first));
    if (!start_event(d, *type, event))
        return;
    vec_each (field, &(*type)->fields) {
        uint64_t value = values[(*field)->number];
        if ((*field)->kind == KIND_STRING)
            batch_add_text(d->out, (*field)->arg, catalog_text(d->catalog, value));
        else
            batch_add_word(d->out, (*field)->arg,
                           (*field)->kind == KIND_INT32 ? (uint64_t)(int32_t)value : value);
    }
}

void perfetto_free_kernel_types(struct kernel_types *kernel) {
    vec_each (type, &kernel->types) {
        vec_deinit(&(*type)->fields);
        free(*type);
    }
    vec_deinit(&kernel->types);
    vec_deinit(&kernel->by_small_number);
    map_deinit(&kernel->by_number);
    map_deinit(&kernel->by_shape);
}
