#include "formats/eventheader/eventheader.h"

#include "formats/eventheader/payload.h"

enum { KNOWN_FLAGS = HEADER_POINTER_64 | HEADER_LITTLE_ENDIAN | HEADER_HAS_EXTENSIONS };
enum { ID_SIZE = 16 };

enum member {
    MEMBER_HEADER, // holds the others
    MEMBER_LEVEL,
    MEMBER_KEYWORD,
    MEMBER_OPCODE,
    MEMBER_ID,
    MEMBER_VERSION,
    MEMBER_TAG,
    MEMBER_OPTIONS,
    MEMBER_ACTIVITY,
    MEMBER_RELATED,
    MEMBER_FIELD_ATTRIBUTES,
    MEMBER_FIELD_TAGS,
    MEMBERS,
};

static const struct {
    const char *name;
    uint8_t type, notation;
} MEMBER_FIELDS[MEMBERS] = {
    [MEMBER_HEADER] = {"eventheader", TYPE_STRUCT},
    [MEMBER_LEVEL] = {"level", TYPE_UINT},
    [MEMBER_KEYWORD] = {"keyword", TYPE_UINT, NOTATION_HEX_TEXT},
    [MEMBER_OPCODE] = {"opcode", TYPE_UINT},
    [MEMBER_ID] = {"id", TYPE_UINT},
    [MEMBER_VERSION] = {"version", TYPE_UINT},
    [MEMBER_TAG] = {"tag", TYPE_UINT, NOTATION_HEX_TEXT},
    [MEMBER_OPTIONS] = {"options", TYPE_STRING},
    [MEMBER_ACTIVITY] = {"activity", TYPE_STRING},
    [MEMBER_RELATED] = {"related_activity", TYPE_STRING},
    [MEMBER_FIELD_ATTRIBUTES] = {"field_attributes", TYPE_STRUCT},
    [MEMBER_FIELD_TAGS] = {"field_tags", TYPE_STRUCT},
};

struct named_tracepoint {
    struct text provider, options;
    uint64_t keyword;
};

struct event_header {
    uint8_t version, opcode, level;
    uint16_t id, tag;
    bool is_big_endian;
    struct text metadata, ids; // `at` is NULL if there is no such extension
};

struct eventheader_decoder {
    const struct read_request *request;
    struct arena arena;
    VEC(struct named_tracepoint) tracepoints;
    struct string_pool blocks; // of metadata
    struct map layout_numbers; // from 1; by block, and by tracepoint and byte order
    VEC(struct event_layout) layouts;
    uint32_t members[MEMBERS]; // fields
    uint64_t events;
    struct buffer text;
};

// Tracepoints.

// Takes a letter and lower-case hex digits.
static bool take_setting(const char **at, char letter, uint64_t *value) {
    static const char DIGITS[] = "0123456789abcdef";
    size_t digits = **at == letter ? strspn(*at + 1, DIGITS) : 0;
    if (digits == 0 || digits > 2 * sizeof *value)
        return false;
    *value = 0;
    for (++*at; digits > 0; digits--)
        *value = *value << 4 | (uint64_t)(strchr(DIGITS, *(*at)++) - DIGITS);
    return true;
}

// A name that is not `Provider_L4K1fGgroup` is all provider. Each event has the level too.
uint32_t eventheader_add_tracepoint(struct eventheader_decoder *d, struct text name) {
    const char *copy = arena_string(&d->arena, name), *split = strrchr(copy, '_');
    const char *at = split ? split + 1 : "";
    uint64_t level, keyword;
    *vec_add(&d->tracepoints) =
        take_setting(&at, 'L', &level) && take_setting(&at, 'K', &keyword)
            ? (struct named_tracepoint){{copy, split - copy}, text_of(at), keyword}
            : (struct named_tracepoint){text_of(copy)};
    return d->tracepoints.count - 1;
}

// Reading an event's header.

static const char *keep_extension(struct event_header *h, unsigned kind, struct text bytes) {
    if (kind == EXTENSION_INVALID)
        return "an extension has the kind 0";
    if (kind > EXTENSION_ACTIVITY)
        return NULL;
    if (kind == EXTENSION_ACTIVITY && bytes.size != ID_SIZE && bytes.size != ID_SIZE + ID_SIZE)
        return "an activity's ids are not 16 or 32 bytes";
    struct text *place = kind == EXTENSION_METADATA ? &h->metadata : &h->ids;
    if (place->at)
        return "an extension is there twice";
    *place = bytes;
    return NULL;
}

static const char *take_header(struct cursor *in, struct event_header *h) {
    uint8_t flags = take_u8(in);
    h->is_big_endian = !(flags & HEADER_LITTLE_ENDIAN);
    h->version = take_u8(in);
    h->id = take_u16(in, h->is_big_endian);
    h->tag = take_u16(in, h->is_big_endian);
    h->opcode = take_u8(in);
    h->level = take_u8(in);
    const char *damage = flags & ~KNOWN_FLAGS ? "the event has unknown flags" : NULL;
    for (bool has_more = flags & HEADER_HAS_EXTENSIONS; has_more && !damage;) {
        uint16_t size = take_u16(in, h->is_big_endian), kind = take_u16(in, h->is_big_endian);
        damage = keep_extension(h, kind & ~EXTENSION_CHAINED, cursor_take(in, size));
        has_more = kind & EXTENSION_CHAINED;
    }
    if (in->overrun)
        return "the event ends inside its header or an extension";
    return damage || h->metadata.at ? damage : "the event has no metadata";
}

// Layouts.

static void define_members(struct eventheader_decoder *d, struct catalog *catalog) {
    for (enum member m = 0; m < MEMBERS; m++)
        d->members[m] = catalog_add(
            &catalog->fields, catalog_intern(catalog, text_of(MEMBER_FIELDS[m].name)),
            MEMBER_FIELDS[m].type, .scope = m == MEMBER_HEADER ? SCOPE_HEADER : SCOPE_PAYLOAD,
            .notation = MEMBER_FIELDS[m].notation, .usual = catalog->fields.count);
}

static NOINLINE size_t add_layout(struct eventheader_decoder *d, uint32_t tracepoint,
                                  const struct event_header *h) {
    size_t index = d->layouts.count;
    if (index == 0)
        define_members(d, d->request->catalog);
    layout_compile(vec_slot(&d->layouts, index),
                   &(struct layout_request){d->request->catalog, &d->arena, d->request->source,
                                            d->tracepoints.at[tracepoint].provider, h->metadata,
                                            h->is_big_endian});
    return index + 1;
}

static struct event_layout *find_layout(struct eventheader_decoder *d, uint32_t tracepoint,
                                        const struct event_header *h) {
    uint64_t block = string_pool_intern(&d->blocks, h->metadata),
             origin = pack_pair(tracepoint, h->is_big_endian);
    size_t number = map_get(&d->layout_numbers, block, origin);
    if (unlikely(!number))
        map_put(&d->layout_numbers, block, origin, number = add_layout(d, tracepoint, h));
    return &d->layouts.at[number - 1];
}

// The header as details.

static void add_notes(const struct eventheader_decoder *d, const struct event_layout *layout,
                      enum note_kind kind, struct batch *out) {
    uint32_t field = d->members[kind == NOTE_TAG ? MEMBER_FIELD_TAGS : MEMBER_FIELD_ATTRIBUTES];
    size_t tree = 0;
    vec_each (note, &layout->notes[kind]) {
        if (layout->ops.at[note->op].last_event != d->events) // it is in an empty array
            continue;
        tree = tree ?: batch_open_tree(out, field);
        batch_copy_detail(out, note->detail);
    }
    if (tree)
        batch_close_tree(out, tree);
}

static void add_header(struct eventheader_decoder *d, const struct named_tracepoint *tracepoint,
                       const struct event_header *h, const struct event_layout *layout,
                       struct batch *out) {
    const uint64_t numbers[] = {
        [MEMBER_LEVEL] = h->level,     [MEMBER_KEYWORD] = tracepoint->keyword,
        [MEMBER_OPCODE] = h->opcode,   [MEMBER_ID] = h->id,
        [MEMBER_VERSION] = h->version, [MEMBER_TAG] = h->tag};
    size_t tree = batch_open_tree(out, d->members[MEMBER_HEADER]);
    for (enum member m = MEMBER_LEVEL; m < COUNT_OF(numbers); m++)
        if (numbers[m] || m == MEMBER_LEVEL)
            batch_add_word(out, d->members[m], numbers[m]);
    if (tracepoint->options.size)
        batch_add_text(out, d->members[MEMBER_OPTIONS], tracepoint->options);
    for (size_t at = 0; at < h->ids.size; at += ID_SIZE) {
        d->text.count = 0;
        buffer_add_uuid(&d->text, (const uint8_t *)h->ids.at + at);
        batch_add_text(out, d->members[at ? MEMBER_RELATED : MEMBER_ACTIVITY],
                       buffer_text(&d->text));
    }
    if (layout->attributes)
        batch_copy_detail(out, layout->attributes);
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++)
        add_notes(d, layout, kind, out);
    batch_close_tree(out, tree);
}

// In the order of a UUID's text. Past the end of the extension it is 0.
static struct trace_id take_id(struct cursor *ids) {
    uint64_t high = cursor_unsigned(ids, sizeof high, true);
    return (struct trace_id){cursor_unsigned(ids, sizeof high, true), high};
}

static void add_activity_mark(const struct event_header *h, struct batch *out) {
    bool is_edge = h->opcode == OPCODE_START || h->opcode == OPCODE_STOP;
    if (!h->ids.at && !is_edge)
        return;
    struct cursor ids = cursor_over(h->ids.at ? h->ids : text_of(""));
    struct activity_mark *mark = batch_add_detail(out, FIELD_ACTIVITY, sizeof *mark);
    mark->id = take_id(&ids);
    mark->related = take_id(&ids);
    mark->step = !is_edge                    ? ACTIVITY_GOES_ON
                 : h->opcode == OPCODE_START ? ACTIVITY_STARTS
                                             : ACTIVITY_STOPS;
}

const char *eventheader_decode(struct eventheader_decoder *d, uint32_t tracepoint,
                               struct text bytes, struct batch *out) {
    struct event_header header = {0};
    struct payload_reader payload = {cursor_over(bytes), .event = ++d->events, .out = out,
                                     .text = &d->text};
    const char *damage = take_header(&payload.in, &header);
    if (damage)
        return damage;
    struct event_layout *layout = find_layout(d, tracepoint, &header);
    payload.is_big_endian = header.is_big_endian;
    damage = layout->damage ?: payload_read(&payload, layout);
    if (damage)
        return damage;
    vec_last(&out->events)->class = layout->class;
    add_header(d, &d->tracepoints.at[tracepoint], &header, layout, out);
    add_activity_mark(&header, out);
    return NULL;
}

struct eventheader_decoder *eventheader_open(const struct read_request *request) {
    struct eventheader_decoder *d = NEW(struct eventheader_decoder);
    d->request = request;
    return d;
}

void eventheader_close(struct eventheader_decoder *d) {
    if (!d)
        return;
    vec_each (layout, &d->layouts)
        layout_deinit(layout);
    vec_deinit(&d->layouts);
    vec_deinit(&d->tracepoints);
    string_pool_deinit(&d->blocks);
    map_deinit(&d->layout_numbers);
    buffer_deinit(&d->text);
    arena_deinit(&d->arena);
    free(d);
}
