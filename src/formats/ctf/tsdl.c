// TSDL's top level: the trace, env, clock, stream and event blocks.
#include "formats/ctf/tsdl.h"

// `name = value;` or `name := type;`
struct entry {
    struct text name;
    struct tsdl_value value;
    struct ctf_type *type;
};

// Those that are not known are no error.
typedef void take_entry(struct tsdl *p, const struct entry *entry);

static void take_block(struct tsdl *p, take_entry *take) {
    size_t outer = tsdl_open_scope(p);
    for (tsdl_expect(p, "{"); tsdl_block_goes_on(p);) {
        if (tsdl_accept_definition(p))
            continue;
        struct entry entry = {catalog_text(p->catalog, tsdl_text(p, tsdl_value(p)))};
        entry.value.place = p->token.place;
        if (tsdl_accept(p, ":=")) {
            entry.type = tsdl_type(p);
        } else {
            tsdl_expect(p, "=");
            entry.value = tsdl_value(p);
        }
        tsdl_expect(p, ";");
        if (!p->err->failed)
            take(p, &entry);
    }
    tsdl_close_scope(p, outer);
    tsdl_expect(p, ";");
}

static void take_scope(struct tsdl *p, const struct entry *entry, const char *name,
                       struct ctf_type **scope) {
    if (!text_is(entry->name, name))
        return;
    if (!entry->type || entry->type->kind != CTF_STRUCT)
        tsdl_fail(p, entry->value.place, "%s must be a struct", name);
    else if (*scope)
        tsdl_fail(p, entry->value.place, "%s is given twice", name);
    *scope = entry->type;
}

static void take_trace_entry(struct tsdl *p, const struct entry *entry) {
    struct ctf_metadata *m = p->metadata;
    take_scope(p, entry, "packet.header", &m->packet_header);
    if (text_is(entry->name, "major") || text_is(entry->name, "minor"))
        tsdl_natural(p, entry->value);
    else if (text_is(entry->name, "byte_order"))
        m->order = tsdl_byte_order(p, entry->value);
    else if (text_is(entry->name, "uuid") &&
             !(m->has_uuid = parse_uuid(tsdl_string(p, entry->value.string), m->uuid)))
        tsdl_fail(p, entry->value.place, "this is not a UUID");
}

static void take_env_entry(struct tsdl *p, const struct entry *entry) {
    *vec_add(&p->metadata->environment) =
        (struct ctf_setting){ctf_intern(p->metadata, entry->name), entry->value.string,
                             entry->value.kind == TOKEN_NUMBER, (int64_t)entry->value.number};
}

static int64_t integer_of(struct tsdl *p, struct tsdl_value value) {
    if (value.kind != TOKEN_NUMBER)
        tsdl_fail(p, value.place, "expected an integer");
    return (int64_t)value.number;
}

static void take_clock_entry(struct tsdl *p, const struct entry *entry) {
    struct ctf_clock *clock = vec_last(&p->metadata->clocks);
    if (text_is(entry->name, "name"))
        clock->name = tsdl_text(p, entry->value);
    else if (text_is(entry->name, "offset_s"))
        clock->offset_seconds = integer_of(p, entry->value);
    else if (text_is(entry->name, "offset"))
        clock->offset_cycles = integer_of(p, entry->value);
    else if (text_is(entry->name, "freq") && !(clock->frequency = tsdl_natural(p, entry->value)))
        tsdl_fail(p, entry->value.place, "a clock's frequency cannot be 0");
}

static void take_id(struct tsdl *p, const struct entry *entry, const char *name, uint64_t *id,
                    bool *has_id) {
    if (!text_is(entry->name, name))
        return;
    *id = tsdl_natural(p, entry->value);
    *has_id = true;
}

static void take_stream_entry(struct tsdl *p, const struct entry *entry) {
    struct ctf_class *stream = vec_last(&p->metadata->streams);
    take_id(p, entry, "id", &stream->id, &stream->has_id);
    take_scope(p, entry, "packet.context", &stream->scopes[CTF_PACKET_CONTEXT]);
    take_scope(p, entry, "event.header", &stream->scopes[CTF_EVENT_HEADER]);
    take_scope(p, entry, "event.context", &stream->scopes[CTF_COMMON_CONTEXT]);
}

static void take_event_entry(struct tsdl *p, const struct entry *entry) {
    struct ctf_class *event = vec_last(&p->metadata->events);
    take_id(p, entry, "id", &event->id, &event->has_id);
    take_id(p, entry, "stream_id", &event->stream_id, &event->has_stream_id);
    take_scope(p, entry, "context", &event->scopes[CTF_SPECIFIC_CONTEXT]);
    take_scope(p, entry, "fields", &event->scopes[CTF_PAYLOAD]);
    if (text_is(entry->name, "name"))
        event->name = tsdl_text(p, entry->value);
}

static void ignore_entry(struct tsdl *p, const struct entry *entry) {
    (void)p, (void)entry;
}

static void take_trace(struct tsdl *p, size_t place) {
    if (p->has_trace)
        tsdl_fail(p, place, "there are two trace blocks");
    p->has_trace = true;
    take_block(p, take_trace_entry);
    if (p->metadata->order == ORDER_NATIVE)
        tsdl_fail(p, place, "the trace needs a byte_order of le or be");
}

static void take_declaration(struct tsdl *p) {
    struct ctf_metadata *m = p->metadata;
    size_t place = p->token.place;
    if (tsdl_accept(p, "trace")) {
        take_trace(p, place);
    } else if (tsdl_accept(p, "env")) {
        take_block(p, take_env_entry);
    } else if (tsdl_accept(p, "clock")) {
        *vec_add(&m->clocks) = (struct ctf_clock){.frequency = NS_PER_SECOND};
        take_block(p, take_clock_entry);
    } else if (tsdl_accept(p, "stream")) {
        *vec_add(&m->streams) = (struct ctf_class){place};
        take_block(p, take_stream_entry);
    } else if (tsdl_accept(p, "event")) {
        *vec_add(&m->events) = (struct ctf_class){place};
        take_block(p, take_event_entry);
    } else if (tsdl_accept(p, "callsite")) {
        take_block(p, ignore_entry);
    } else if (!tsdl_accept_definition(p)) {
        // As in C, `struct a {} struct b {};` is one declaration.
        while (tsdl_type(p) && !tsdl_accept(p, ";"))
            if (!tsdl_is(p, "struct") && !tsdl_is(p, "variant") && !tsdl_is(p, "enum"))
                tsdl_unexpected(p, "`;`");
    }
}

// With only one stream, its block and its id may be left out.
static void imply_stream(struct tsdl *p) {
    struct ctf_metadata *m = p->metadata;
    if (m->streams.count == 0)
        *vec_add(&m->streams) = (struct ctf_class){0};
    vec_each (event, &m->events) {
        if (!event->has_stream_id && m->streams.count > 1)
            tsdl_fail(p, event->place, "there are several streams, so the event needs a stream_id");
        if (!event->has_stream_id)
            event->stream_id = m->streams.at->id;
    }
}

bool ctf_parse_tsdl(struct ctf_metadata *metadata, struct error *err) {
    struct tsdl p = {metadata, metadata->catalog, err};
    for (tsdl_advance(&p); p.token.kind != TOKEN_END && !err->failed;)
        take_declaration(&p);
    if (!p.has_trace)
        tsdl_fail(&p, p.token.place, "the metadata has no trace block");
    imply_stream(&p);
    buffer_deinit(&p.scratch);
    vec_deinit(&p.names);
    map_deinit(&p.visible);
    return !err->failed;
}
