#include "formats/eventheader/layout.h"

#define SIZE(bytes) (1u << (bytes))
#define INTEGER_SIZES (SIZE(1) | SIZE(2) | SIZE(4) | SIZE(8))

static const struct {
    uint8_t type, notation;
    unsigned sizes; // of the values that can have it
    bool is_for_strings;
} FORMATS[FIELD_FORMATS] = {
    [FORMAT_UNSIGNED] = {TYPE_UINT, NOTATION_PLAIN, INTEGER_SIZES},
    [FORMAT_SIGNED] = {TYPE_INT, NOTATION_PLAIN, INTEGER_SIZES},
    [FORMAT_HEX] = {TYPE_UINT, NOTATION_HEX_TEXT, INTEGER_SIZES},
    [FORMAT_ERRNO] = {TYPE_INT, NOTATION_ERRNO, SIZE(4)},
    [FORMAT_PID] = {TYPE_INT, NOTATION_PLAIN, SIZE(4)},
    [FORMAT_TIME] = {TYPE_INT, NOTATION_TIME, SIZE(4) | SIZE(8)},
    [FORMAT_BOOLEAN] = {TYPE_BOOL, NOTATION_PLAIN, SIZE(1) | SIZE(2) | SIZE(4)},
    [FORMAT_FLOAT] = {TYPE_REAL, NOTATION_DOUBLE, SIZE(4) | SIZE(8)},
    [FORMAT_BYTES] = {TYPE_BYTES, NOTATION_SPACED, INTEGER_SIZES | SIZE(16), true},
    [FORMAT_LATIN1] = {TYPE_STRING, NOTATION_PLAIN, SIZE(1), true},
    [FORMAT_UTF] = {TYPE_STRING, NOTATION_PLAIN, SIZE(2) | SIZE(4), true},
    [FORMAT_MARKED_UTF... FORMAT_JSON] = {TYPE_STRING, NOTATION_PLAIN, 0, true},
    [FORMAT_UUID] = {TYPE_STRING, NOTATION_PLAIN, SIZE(16)},
    [FORMAT_PORT] = {TYPE_UINT, NOTATION_PLAIN, SIZE(2)},
    [FORMAT_IP... FORMAT_OLD_IP] = {TYPE_STRING, NOTATION_PLAIN, SIZE(4) | SIZE(16)},
};

static const struct {
    const char *key, *value;
    enum event_role role;
} ROLES[] = {
    {"weft", "1", ROLE_PLAIN},
    {"weft_scoped", "1", ROLE_SCOPED},
    {"weft_counter", "1", ROLE_COUNTER},
    {"weft_flow", "begin", ROLE_FLOW_BEGIN},
    {"weft_flow", "step", ROLE_FLOW_STEP},
    {"weft_flow", "end", ROLE_FLOW_END},
    {"weft_thread_name", "1", ROLE_THREAD_NAME},
    {"weft_process_name", "1", ROLE_PROCESS_NAME},
};

struct layout_compiler {
    struct event_layout *layout;
    const struct layout_request *request;
    struct catalog *catalog;
    struct cursor in;
    size_t cost;
    uint32_t objects;     // so far, each of which has names of its own
    struct map name_uses; // by object and name
    struct buffer path, text;
    struct batch scratch; // has one event, for its details
};

bool format_takes_size(enum field_format format, size_t size) {
    return size <= 16 && FORMATS[format].sizes & SIZE(size);
}

static bool refuse(struct layout_compiler *c, const char *cause) {
    c->layout->damage = cause;
    return false;
}

// Names and attributes.

// Takes what comes before the first of the characters. The text is part of a terminated one.
static struct text take_until(struct text *text, const char *characters) {
    struct text before = {text->at, strcspn(text->at, characters)};
    *text = text_skip(*text, before.size);
    return before;
}

// Within one object, `n` is followed by `n#2` and `n#3`.
static uint32_t unique_name(struct layout_compiler *c, uint32_t object, struct text wanted) {
    uint32_t first = catalog_intern(c->catalog, wanted), name = first;
    while (map_get(&c->name_uses, object, name)) {
        size_t uses = map_get(&c->name_uses, object, first) + 1;
        map_put(&c->name_uses, object, first, uses);
        SCOPED(free_string)
        char *numbered = format_string("%.*s#%zu", (int)wanted.size, wanted.at, uses);
        name = catalog_intern(c->catalog, text_of(numbered));
    }
    map_put(&c->name_uses, object, name, 1);
    return name;
}

// Takes `;key=value` and gives the key. The value, in which `;;` is `;`, goes into `c->text`.
static struct text take_attribute(struct layout_compiler *c, struct text *rest) {
    *rest = text_skip(*rest, 1);
    struct text key = take_until(rest, "=;");
    c->text.count = 0;
    if (!text_starts_with(*rest, "="))
        return key;
    *rest = text_skip(*rest, 1);
    buffer_add_text(&c->text, take_until(rest, ";"));
    while (text_starts_with(*rest, ";;")) {
        *rest = text_skip(*rest, 2);
        buffer_add_char(&c->text, ';');
        buffer_add_text(&c->text, take_until(rest, ";"));
    }
    return key;
}

static void start_detail(struct layout_compiler *c) {
    batch_clear(&c->scratch);
    batch_start(&c->scratch, EVENT_INSTANT, 0);
}

static const struct detail *keep_detail(struct layout_compiler *c) {
    struct text bytes = buffer_text(&c->scratch.details);
    return memcpy(arena_allocate(c->request->arena, bytes.size), bytes.at, bytes.size);
}

static uint32_t add_field(struct layout_compiler *c, struct field field) {
    *vec_add(&c->catalog->fields) = field;
    return c->catalog->fields.count - 1;
}

// A struct of strings, or NULL if there are none.
static const struct detail *compile_attributes(struct layout_compiler *c, struct text name,
                                               struct text rest) {
    if (rest.size <= strlen(";"))
        return NULL;
    uint32_t object = ++c->objects;
    start_detail(c);
    size_t tree = batch_open_tree(
        &c->scratch, add_field(c, (struct field){catalog_intern(c->catalog, name), TYPE_STRUCT}));
    while (rest.size) {
        struct text key = take_attribute(c, &rest);
        if (key.size || c->text.count)
            batch_add_text(&c->scratch,
                           add_field(c, (struct field){unique_name(c, object, key), TYPE_STRING}),
                           buffer_text(&c->text));
    }
    batch_close_tree(&c->scratch, tree);
    return keep_detail(c);
}

static enum event_role role_from(struct layout_compiler *c, struct text attributes) {
    enum event_role role = ROLE_FOREIGN;
    while (attributes.size) {
        struct text key = take_attribute(c, &attributes);
        for (size_t i = 0; i < COUNT_OF(ROLES); i++)
            if (text_is(key, ROLES[i].key) && text_is(buffer_text(&c->text), ROLES[i].value))
                role = MAX(role, ROLES[i].role);
    }
    return role;
}

// These are for the next operation, whose path is in hand.
static void add_notes(struct layout_compiler *c, struct text attributes, uint16_t tag) {
    struct event_layout *layout = c->layout;
    const struct detail *detail = compile_attributes(c, buffer_text(&c->path), attributes);
    if (detail)
        *vec_add(&layout->notes[NOTE_ATTRIBUTES]) = (struct field_note){layout->ops.count, detail};
    if (!tag)
        return;
    struct field field = {catalog_intern(c->catalog, buffer_text(&c->path)), TYPE_UINT,
                          .notation = NOTATION_HEX_TEXT};
    start_detail(c);
    batch_add_word(&c->scratch, add_field(c, field), tag);
    *vec_add(&layout->notes[NOTE_TAG]) = (struct field_note){layout->ops.count, keep_detail(c)};
}

// Fields.

// A format that is unknown or does not fit gives way to the encoding's default.
static void choose_format(struct field_op *op, unsigned wanted) {
    bool is_value = op->encoding <= ENCODING_VALUE128;
    op->unit = 1u << (is_value ? op->encoding - ENCODING_VALUE8
                               : (op->encoding - ENCODING_TERMINATED8) % 3);
    op->format = op->default_format =
        op->encoding == ENCODING_VALUE128 || op->encoding == ENCODING_BINARY ? FORMAT_BYTES
        : is_value                                                           ? FORMAT_UNSIGNED
                                                                             : FORMAT_UTF;
    if (wanted == FORMAT_DEFAULT || wanted >= FIELD_FORMATS)
        return;
    bool is_for_strings = FORMATS[wanted].is_for_strings;
    op->is_nullable = op->encoding >= ENCODING_COUNTED8 && op->unit == 1 && !is_for_strings;
    if (is_value
            ? format_takes_size(wanted, op->unit)
            : op->is_nullable || (is_for_strings && (wanted != FORMAT_LATIN1 || op->unit == 1)))
        op->format = wanted;
}

static struct field field_in_format(uint32_t name, enum field_format format, uint32_t usual) {
    return (struct field){name, FORMATS[format].type, .notation = FORMATS[format].notation,
                          .usual = usual};
}

static void define_forms(struct layout_compiler *c, struct field_op *op, uint32_t name) {
    bool has_other = op->format == FORMAT_FLOAT || op->format == FORMAT_BOOLEAN;
    uint32_t usual = has_other || op->is_nullable ? c->catalog->fields.count : 0;
    op->fields[FORM_USUAL] = add_field(c, field_in_format(name, op->format, usual));
    if (has_other)
        op->fields[FORM_OTHER] = add_field(
            c, op->format == FORMAT_FLOAT
                   ? (struct field){name, TYPE_REAL, .notation = NOTATION_SINGLE, .usual = usual}
                   : field_in_format(name, FORMAT_SIGNED, usual));
    if (op->is_nullable) {
        op->fields[FORM_NULL] = add_field(c, (struct field){name, TYPE_NULL, .usual = usual});
        op->fields[FORM_MISFIT] = add_field(c, field_in_format(name, op->default_format, usual));
    }
}

struct field_definition {
    struct text name, attributes;
    uint8_t encoding, array_flags, format;
    uint16_t tag, count;
};

static bool take_definition(struct layout_compiler *c, struct field_definition *f) {
    f->attributes = take_terminated(&c->in, 1);
    uint8_t encoding = take_u8(&c->in), format = encoding & HAS_FORMAT ? take_u8(&c->in) : 0;
    f->tag = format & HAS_TAG ? take_u16(&c->in, c->request->is_big_endian) : 0;
    f->count = encoding & IS_CONSTANT_ARRAY ? take_u16(&c->in, c->request->is_big_endian) : 0;
    if (c->in.overrun)
        return refuse(c, "the metadata ends inside a field or a struct");
    f->name = take_until(&f->attributes, ";");
    f->encoding = encoding & ENCODING_MASK;
    f->array_flags = encoding & (IS_CONSTANT_ARRAY | IS_VARIABLE_ARRAY);
    f->format = format & FORMAT_MASK;
    if (f->encoding == 0 || f->encoding > ENCODING_BINARY)
        return refuse(c, "a field has an unknown encoding");
    if (f->array_flags == (IS_CONSTANT_ARRAY | IS_VARIABLE_ARRAY))
        return refuse(c, "an array is both constant and variable");
    if (f->array_flags == IS_CONSTANT_ARRAY && f->count == 0)
        return refuse(c, "a constant array has no elements");
    return f->encoding != ENCODING_STRUCT || f->format || refuse(c, "a struct has no fields");
}

static struct field_op define_field(struct layout_compiler *c, const struct field_definition *f,
                                    uint32_t name) {
    struct field_op op = {f->encoding, .count = f->count, .cost = c->path.count + VALUE_COST};
    if (f->array_flags)
        op.array = add_field(c, (struct field){name, TYPE_ARRAY});
    if (f->encoding == ENCODING_STRUCT) {
        op.fields[FORM_USUAL] = add_field(c, (struct field){op.array ? 0 : name, TYPE_STRUCT});
    } else {
        choose_format(&op, f->format);
        define_forms(c, &op, op.array ? 0 : name);
    }
    return op;
}

static bool compile_field(struct layout_compiler *c, uint32_t object, unsigned depth) {
    struct field_definition f;
    if (!take_definition(c, &f))
        return false;
    if (depth > MAX_STRUCT_DEPTH)
        return refuse(c, "structs are nested more than 32 deep");
    size_t outer_path = c->path.count, index = c->layout->ops.count;
    uint32_t name = unique_name(c, object, f.name), inner = ++c->objects;
    buffer_repeat(&c->path, '.', depth > 0);
    buffer_add_text(&c->path, catalog_text(c->catalog, name));
    c->cost += c->path.count + VALUE_COST;
    if (c->cost > MAX_EVENT_COST)
        return refuse(c, "the paths of the fields are too long");
    add_notes(c, f.attributes, f.tag);
    *vec_add(&c->layout->ops) = define_field(c, &f, name);
    // LinuxTracepoints lets the metadata end before a struct has all the fields that it announces.
    for (unsigned left = f.encoding == ENCODING_STRUCT ? f.format : 0; left > 0; left--) {
        if (!compile_field(c, inner, depth + 1))
            return false;
        if (cursor_left(&c->in) == 0)
            break;
    }
    c->layout->ops.at[index].size = c->layout->ops.count - index;
    c->path.count = outer_path;
    return true;
}

static bool compile_event(struct layout_compiler *c) {
    struct text attributes = take_terminated(&c->in, 1);
    if (c->in.overrun)
        return refuse(c, "the event's name has no end");
    struct text name = take_until(&attributes, ";");
    while (cursor_left(&c->in))
        if (!compile_field(c, 0, 0))
            return false;
    c->layout->attributes = compile_attributes(c, text_of("attributes"), attributes);
    buffer_add_text(&c->path, c->request->provider);
    buffer_add_char(&c->path, ':');
    buffer_add_text(&c->path, name);
    struct event_class class = {.source = c->request->source,
                                .scopes = 1 << SCOPE_PAYLOAD | 1 << SCOPE_HEADER,
                                .role = role_from(c, attributes)};
    class.name = catalog_intern(c->catalog, buffer_text(&c->path));
    class.category = catalog_intern(c->catalog, c->request->provider);
    c->layout->class = c->catalog->classes.count;
    *vec_add(&c->catalog->classes) = class;
    return true;
}

void layout_compile(struct event_layout *layout, const struct layout_request *request) {
    struct layout_compiler c = {layout, request, request->catalog, cursor_over(request->metadata)};
    compile_event(&c);
    map_deinit(&c.name_uses);
    buffer_deinit(&c.path);
    buffer_deinit(&c.text);
    batch_deinit(&c.scratch);
}

void layout_deinit(struct event_layout *layout) {
    vec_deinit(&layout->ops);
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++)
        vec_deinit(&layout->notes[kind]);
}
