#include "formats/ctf/compiler.h"

#include <inttypes.h>

#include "formats/ctf/plain.h"

enum { MAX_SMALL_ID = 1 << 16 };

static bool is_big(const struct ctf_metadata *metadata, const struct ctf_type *type) {
    return (type->order == ORDER_NATIVE ? metadata->order : type->order) == ORDER_BIG;
}

static enum op_code code_for(const struct compiler *c, const struct ctf_type *type) {
    static const uint8_t CODES[] = {
        [CTF_VARINT] = OP_VARINT,  [CTF_STRING] = OP_STRING,  [CTF_TEXT] = OP_SIZED,
        [CTF_BLOB] = OP_SIZED,     [CTF_ARRAY] = OP_ARRAY,    [CTF_STRUCT] = OP_STRUCT,
        [CTF_VARIANT] = OP_CHOICE, [CTF_OPTIONAL] = OP_CHOICE};
    if (type->kind == CTF_STRING && type->unit_size == 1)
        return OP_UTF8;
    if (type->kind > CTF_REAL)
        return CODES[type->kind];
    bool is_whole_bytes = type->alignment >= 8 && type->length % 8 == 0;
    bool needs_no_conversion =
        type->kind == CTF_INTEGER || (type->kind == CTF_REAL && type->length == 64);
    // The byte order may not change inside a byte, which only OP_BITS checks.
    bool is_simple = is_whole_bytes || (type->length <= 64 - 7 && !c->program->has_mixed_orders);
    if (!needs_no_conversion || !is_simple || type->is_reversed)
        return OP_BITS;
    return is_big(c->metadata, type) ? OP_BIG : OP_LITTLE;
}

// In TSDL it is a field's name that gives it a meaning.
static unsigned implied_roles(struct compiler *c, const struct ctf_type *type,
                              struct op_place place) {
    static const struct {
        enum ctf_scope scope;
        const char *name;
        enum ctf_role role;
    } NAMES[] = {
        {CTF_PACKET_HEADER, "magic", ROLE_MAGIC},
        {CTF_PACKET_HEADER, "stream_id", ROLE_STREAM_CLASS},
        {CTF_PACKET_HEADER, "stream_instance_id", ROLE_STREAM},
        {CTF_PACKET_CONTEXT, "packet_size", ROLE_TOTAL_BITS},
        {CTF_PACKET_CONTEXT, "content_size", ROLE_CONTENT_BITS},
        {CTF_PACKET_CONTEXT, "timestamp_begin", ROLE_CLOCK},
        {CTF_PACKET_CONTEXT, "timestamp_end", ROLE_END_CLOCK},
        {CTF_PACKET_CONTEXT, "events_discarded", ROLE_DISCARDED},
        {CTF_PACKET_CONTEXT, "packet_seq_num", ROLE_SEQUENCE},
        {CTF_EVENT_HEADER, "id", ROLE_EVENT_CLASS},
        {CTF_EVENT_HEADER, "timestamp", ROLE_CLOCK},
    };
    struct text name = catalog_text(c->catalog, place.shown_name);
    if (type->kind == CTF_ARRAY && place.scope == CTF_PACKET_HEADER && text_is(name, "uuid"))
        return (type->length == CTF_UUID_SIZE && type->members.at->type->length == 8 &&
                type->alignment == 8)
               << ROLE_UUID;
    if (type->kind != CTF_INTEGER)
        return 0;
    if (type->clock && !c->mapped_clock)
        c->mapped_clock = type->clock;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (NAMES[i].scope == place.scope && text_is(name, NAMES[i].name))
            return 1u << NAMES[i].role;
    return (type->clock && type->clock == c->mapped_clock && place.scope >= CTF_EVENT_HEADER)
           << ROLE_CLOCK;
}

// In TSDL an option goes with the label of its name, with or without a leading underscore.
static const ctf_ranges *ranges_by_label(const struct ctf_type *tag,
                                         const struct ctf_member *option) {
    const ctf_ranges *found = NULL;
    vec_each (label, &tag->labels) {
        if (label->name == option->name)
            return &label->ranges;
        if (label->name == option->shown_name)
            found = &label->ranges;
    }
    return found;
}

static uint32_t compile_type(struct compiler *c, const struct ctf_type *type,
                             struct op_place place);

static void compile_members(struct compiler *c, uint32_t index, uint32_t selector) {
    const struct ctf_type *type = c->program->ops.at[index].type;
    vec_each (member, &type->members) {
        struct op_place place = {index, member->name, member->shown_name,
                                 c->places.at[index].scope};
        uint32_t compiled = compile_type(c, member->type, place);
        const ctf_ranges *ranges = &member->ranges;
        if (compiled && type->kind == CTF_VARIANT && c->metadata->is_tsdl)
            ranges = ranges_by_label(c->program->ops.at[selector].type, member);
        if (compiled && ranges)
            c->program->ops.at[compiled].ranges = *ranges;
    }
}

// Gives the operation's index, or 0 after a failure.
static uint32_t compile_type(struct compiler *c, const struct ctf_type *type,
                             struct op_place place) {
    uint32_t index = c->program->ops.count;
    if (index > CTF_MAX_FIELDS)
        fail_on_type(c, type, "the trace has more than %d fields in all", CTF_MAX_FIELDS);
    if (c->err->failed)
        return 0;
    struct op op = {code_for(c, type),
                    .is_signed = type->is_signed && type->kind != CTF_REAL,
                    .is_big = is_big(c->metadata, type),
                    .misalignment = type->alignment - 1,
                    .length = type->length,
                    .type = type};
    op.spare_bits = type->kind <= CTF_REAL ? 64 - type->length : 0;
    op.roles = c->metadata->is_tsdl ? implied_roles(c, type, place) : type->roles;
    *vec_add(&c->program->ops) = op;
    *vec_slot(&c->places, index) = place;
    if (place.parent)
        map_put(&c->members, place.parent, place.name, index);
    else
        c->scopes[place.scope] = index;
    uint32_t selector = type->location.path.count || op.code == OP_CHOICE ? resolve_location(c) : 0;
    compile_members(c, index, selector);
    c->program->ops.at[index].size = c->program->ops.count - index;
    return c->err->failed ? 0 : index;
}

static void compile_scopes(struct compiler *c, struct ctf_type *const *types, enum ctf_scope first,
                           enum ctf_scope last) {
    for (enum ctf_scope scope = first; scope < CTF_SCOPES; scope++)
        c->scopes[scope] = 0;
    for (enum ctf_scope scope = first; scope <= last; scope++)
        if (types[scope])
            compile_type(c, types[scope], (struct op_place){.scope = scope});
}

static unsigned roles_in(const struct ctf_program *program, uint32_t scope) {
    unsigned roles = 0;
    for (uint32_t i = scope; scope && i < scope + program->ops.at[scope].size; i++)
        roles |= program->ops.at[i].roles;
    return roles;
}

static bool has_whole_times(const struct ctf_program *program, uint32_t context) {
    const unsigned both = 1u << ROLE_CLOCK | 1u << ROLE_END_CLOCK;
    const struct op *ops = program->ops.at;
    unsigned roles = 0;
    for (uint32_t i = context + 1; context && i < context + ops[context].size; i += ops[i].size)
        roles |= ops[i].length == 64 ? ops[i].roles : 0;
    return (roles & both) == both;
}

static void measure_counters(const struct ctf_program *program, struct stream_program *stream) {
    const struct op *context = &program->ops.at[stream->scopes[CTF_PACKET_CONTEXT]],
                    *header = &program->ops.at[stream->scopes[CTF_EVENT_HEADER]];
    for (const struct op *op = context; op < context + context->size; op++)
        for (unsigned roles = op->roles; roles; roles &= roles - 1)
            stream->role_masks[__builtin_ctz(roles)] |= UINT64_MAX >> op->spare_bits;
    for (const struct op *op = header; op < header + header->size; op++) {
        if (!ctf_has_role(op->roles, ROLE_CLOCK))
            continue;
        stream->counts_wraps = stream->time_mask != 0;
        stream->time_mask |= UINT64_MAX >> op->spare_bits;
    }
    stream->time_mask = stream->time_mask ?: stream->role_masks[ROLE_CLOCK] ?: UINT64_MAX;
}

// A timestamp that names no clock counts on the only one, or else in nanoseconds.
static void choose_clock(struct compiler *c, const struct ctf_class *class,
                         struct stream_program *stream) {
    const struct ctf_metadata *m = c->metadata;
    uint32_t name = class->clock ? class->clock : c->mapped_clock;
    unsigned roles = stream->roles | roles_in(c->program, stream->scopes[CTF_EVENT_HEADER]);
    stream->has_clock = name || roles & (1u << ROLE_CLOCK | 1u << ROLE_END_CLOCK);
    struct ctf_clock clock = {.frequency = NS_PER_SECOND};
    vec_each (known, &m->clocks)
        if (name ? known->name == name : m->clocks.count == 1)
            clock = *known;
    if (name && clock.name != name)
        fail_at(c->err, &m->source, class->place, "there is no clock `%s`",
                catalog_text(c->catalog, name).at);
    int64_t frequency = (int64_t)MIN(clock.frequency, (uint64_t)INT64_MAX);
    int64_t seconds = clock.offset_cycles / frequency - (clock.offset_cycles % frequency < 0),
            offset;
    clock.offset_cycles = (int64_t)((uint64_t)clock.offset_cycles - (uint64_t)seconds * frequency);
    if (__builtin_mul_overflow(add_clamped(seconds, clock.offset_seconds), NS_PER_SECOND, &offset))
        fail_at(c->err, &m->source, class->place,
                "the clock's offset does not fit in 64 bits of nanoseconds");
    stream->clock = clock;
    stream->offset_ns = add_clamped(offset, ctf_cycles_to_ns(clock.offset_cycles, clock.frequency));
}

static void compile_stream(struct compiler *c, const struct ctf_class *class) {
    struct ctf_program *program = c->program;
    if (map_get(&program->stream_numbers, class->id, 0))
        fail_at(c->err, &c->metadata->source, class->place,
                "there are two streams with the id %" PRIu64, class->id);
    c->mapped_clock = 0;
    compile_scopes(c, class->scopes, CTF_PACKET_CONTEXT, CTF_COMMON_CONTEXT);
    struct stream_program *stream =
        vec_slot(&program->streams, (size_t)(class - c->metadata->streams.at));
    memcpy(stream->scopes, c->scopes, sizeof stream->scopes);
    stream->roles = roles_in(program, stream->scopes[CTF_PACKET_HEADER]) |
                    roles_in(program, stream->scopes[CTF_PACKET_CONTEXT]);
    stream->has_whole_times = has_whole_times(program, stream->scopes[CTF_PACKET_CONTEXT]);
    measure_counters(program, stream);
    choose_clock(c, class, stream);
    map_put(&program->stream_numbers, class->id, 0, program->streams.count);
}

static void compile_event(struct compiler *c, const struct ctf_class *class) {
    struct ctf_program *program = c->program;
    size_t number = map_get(&program->stream_numbers, class->stream_id, 0);
    if (!number)
        fail_at(c->err, &c->metadata->source, class->place,
                "there is no stream with the id %" PRIu64, class->stream_id);
    if (map_get(&program->event_numbers, number, class->id))
        fail_at(c->err, &c->metadata->source, class->place,
                "the stream has two events with the id %" PRIu64, class->id);
    if (c->err->failed)
        return;
    struct stream_program *stream = &program->streams.at[number - 1];
    memcpy(c->scopes, stream->scopes, sizeof c->scopes);
    c->mapped_clock = stream->clock.name;
    compile_scopes(c, class->scopes, CTF_SPECIFIC_CONTEXT, CTF_PAYLOAD);
    *vec_add(&program->events) = (struct event_program){0};
    memcpy(vec_last(&program->events)->scopes, c->scopes, sizeof c->scopes);
    map_put(&program->event_numbers, number, class->id, program->events.count);
    stream->only_id = class->id;
    if (class->id < MAX_SMALL_ID / program->streams.count)
        *vec_slot(&stream->events_by_id, class->id) = program->events.count;
}

static struct plain_header find_plain_header(const struct op *header) {
    struct plain_header plain = {0};
    if (header->size != 3 || header->misalignment != 7)
        return plain;
    for (const struct op *op = header + 1; op < header + header->size; op++) {
        if (op->code != OP_LITTLE || op->length % 8 || op->saves || op->is_signed)
            return (struct plain_header){0};
        if (op->roles == 1u << ROLE_EVENT_CLASS) {
            plain.id_at = plain.size;
            plain.id_mask = UINT64_MAX >> op->spare_bits;
        } else if (op->roles == 1u << ROLE_CLOCK) {
            plain.time_at = plain.size;
            plain.time_mask = UINT64_MAX >> op->spare_bits;
        }
        plain.size += op->length / 8;
    }
    return plain.id_mask && plain.time_mask ? plain : (struct plain_header){0};
}

static void copy_fields(struct compiler *c, const uint32_t *scopes, const uint32_t *earlier_scopes,
                        enum ctf_scope first, enum ctf_scope last) {
    for (enum ctf_scope scope = first; scope <= last; scope++) {
        const struct op *earlier = &c->earlier->ops.at[earlier_scopes[scope]];
        struct op *ops = &c->program->ops.at[scopes[scope]];
        for (uint32_t i = 0; i < MIN(ops->size, earlier->size); i++)
            ops[i].field = earlier[i].field;
    }
}

// A provider's name, as in `provider:event`, serves as the category.
static void define_class(struct compiler *c, const struct ctf_class *class,
                         struct event_program *event, uint32_t source) {
    const struct stream_program *stream =
        &c->program->streams.at[map_get(&c->program->stream_numbers, class->stream_id, 0) - 1];
    struct text name = catalog_text(c->catalog, class->name);
    const char *colon = memchr(name.at, ':', name.size);
    unsigned scopes = stream->shows_packet << SCOPE_PACKET |
                      (event->scopes[CTF_COMMON_CONTEXT] != 0) << SCOPE_COMMON;
    scopes |= define_fields(c, event->scopes[CTF_SPECIFIC_CONTEXT]) << SCOPE_SPECIFIC;
    scopes |= define_fields(c, event->scopes[CTF_PAYLOAD]) << SCOPE_PAYLOAD;
    uint32_t category =
        catalog_intern(c->catalog, (struct text){name.at, colon ? colon - name.at : 0});
    event->class = catalog_add(&c->catalog->classes, class->name, category, .source = source,
                               .scopes = scopes);
}

static void define_event(struct compiler *c, size_t index, uint32_t source) {
    struct event_program *event = &c->program->events.at[index];
    if (c->earlier && index < c->earlier->events.count) {
        const struct event_program *earlier = &c->earlier->events.at[index];
        copy_fields(c, event->scopes, earlier->scopes, CTF_SPECIFIC_CONTEXT, CTF_PAYLOAD);
        event->class = earlier->class;
    } else {
        define_class(c, &c->metadata->events.at[index], event, source);
    }
    ctf_compile_plain(c->program, event);
}

static void define_stream(struct compiler *c, size_t index) {
    struct stream_program *stream = &c->program->streams.at[index];
    stream->plain_header = find_plain_header(&c->program->ops.at[stream->scopes[CTF_EVENT_HEADER]]);
    if (c->earlier && index < c->earlier->streams.count) {
        const struct stream_program *earlier = &c->earlier->streams.at[index];
        copy_fields(c, stream->scopes, earlier->scopes, CTF_PACKET_CONTEXT, CTF_COMMON_CONTEXT);
        stream->shows_packet = earlier->shows_packet;
    } else {
        stream->shows_packet = define_fields(c, stream->scopes[CTF_PACKET_CONTEXT]);
        define_fields(c, stream->scopes[CTF_COMMON_CONTEXT]);
    }
}

static uint32_t define_holder(struct compiler *c, const char *name) {
    return catalog_add(&c->catalog->fields, catalog_intern(c->catalog, text_of(name)), TYPE_STRUCT,
                       .scope = SCOPE_HOLDER);
}

// Only now is it known which of a packet's fields others depend on.
static void define_all(struct compiler *c, uint32_t source) {
    struct ctf_program *program = c->program;
    program->packet_field = c->earlier ? c->earlier->packet_field : define_holder(c, "packet");
    program->context_field = c->earlier ? c->earlier->context_field : define_holder(c, "context");
    for (size_t i = 0; i < program->streams.count; i++)
        define_stream(c, i);
    for (size_t i = 0; i < program->events.count; i++)
        define_event(c, i, source);
}

static bool has_mixed_orders(const struct ctf_metadata *metadata) {
    bool seen[2] = {false, false};
    vec_each (type, &metadata->types)
        seen[is_big(metadata, *type)] |= (*type)->kind <= CTF_REAL;
    return seen[0] && seen[1];
}

bool ctf_compile(struct ctf_program *program, uint32_t source, const struct ctf_program *earlier,
                 struct error *err) {
    program->source = source;
    struct ctf_metadata *metadata = &program->metadata;
    struct compiler c = {program, metadata, metadata->catalog, err, earlier};
    program->has_mixed_orders = has_mixed_orders(metadata);
    *vec_add(&program->ops) = (struct op){0};
    compile_scopes(&c, &metadata->packet_header, CTF_PACKET_HEADER, CTF_PACKET_HEADER);
    program->packet_header = c.scopes[CTF_PACKET_HEADER];
    vec_each (stream, &metadata->streams)
        compile_stream(&c, stream);
    vec_each (event, &metadata->events)
        compile_event(&c, event);
    if (!err->failed)
        define_all(&c, source);
    vec_deinit(&c.places);
    map_deinit(&c.members);
    map_deinit(&c.label_runs);
    return !err->failed;
}

void ctf_program_deinit(struct ctf_program *program) {
    ctf_metadata_deinit(&program->metadata);
    vec_each (stream, &program->streams)
        vec_deinit(&stream->events_by_id);
    vec_deinit(&program->ops);
    vec_deinit(&program->plain_steps);
    vec_deinit(&program->streams);
    vec_deinit(&program->events);
    map_deinit(&program->stream_numbers);
    map_deinit(&program->event_numbers);
}
