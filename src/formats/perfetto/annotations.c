// Debug annotations, which become an event's arguments.
#include "formats/perfetto/track_event.h"
#include "formats/perfetto/typed_args.h"

#define MAX_DETAILS_SIZE (64 * MIB) // of one event, in which an interned string can recur

// Names.

// The characters that spell nesting in a key become underscores.
static uint32_t key_string(struct perfetto_decoder *d, struct text name) {
    d->scratch.count = 0;
    buffer_add_text(&d->scratch, name);
    vec_each (c, &d->scratch)
        if (*c == '.' || *c == '[' || *c == ']')
            *c = '_';
    return catalog_name(d->catalog, buffer_text(&d->scratch));
}

static ALWAYS_INLINE uint32_t entry_key(struct perfetto_decoder *d, struct interned *entry) {
    if (unlikely(!entry->is_resolved)) {
        entry->id = key_string(d, interned_bytes(&d->sequence->interned, entry));
        entry->is_resolved = true;
    }
    return entry->id;
}

static uint32_t name_of(struct perfetto_decoder *d, const struct annotation *annotation) {
    struct interned *entry = perfetto_lookup(d, IID_ANNOTATION_NAMES, annotation->name_iid);
    return entry && annotation->name_iid ? entry_key(d, entry) : key_string(d, annotation->name);
}

uint32_t perfetto_arg_field(struct perfetto_decoder *d, struct arg_key key, enum value_type type) {
    return catalog_field(d->catalog,
                         (struct field){key.name, type, key.prefix, .appends = type == TYPE_ARRAY});
}

// Values.

bool perfetto_has_room(struct perfetto_decoder *d, struct arg_key key) {
    if (key.depth < MAX_ARG_DEPTH && vec_last(&d->out->events)->details_size < MAX_DETAILS_SIZE)
        return true;
    perfetto_count(d, &PERFETTO_ARGS_CUT);
    return false;
}

void perfetto_add_word(struct perfetto_decoder *d, struct arg_key key, enum value_type type,
                       uint64_t word) {
    batch_add_word(d->out, perfetto_arg_field(d, key, type), type == TYPE_BOOL ? word != 0 : word);
}

void perfetto_add_text(struct perfetto_decoder *d, struct arg_key key, enum value_type type,
                       struct text text) {
    batch_add_text(d->out, perfetto_arg_field(d, key, type), text);
}

static void add_nested_value(struct perfetto_decoder *d, struct arg_key key, struct text message);

static void add_nested_members(struct perfetto_decoder *d, struct arg_key key, struct text message,
                               bool is_dict) {
    struct pb_repeated names = pb_repeated(message, PB_BYTES(NESTED_DICT_KEYS), &d->is_malformed);
    struct pb_repeated values = pb_repeated(
        message, PB_BYTES(is_dict ? NESTED_DICT_VALUES : NESTED_ARRAY_VALUES), &d->is_malformed);
    size_t tree =
        batch_open_tree(d->out, perfetto_arg_field(d, key, is_dict ? TYPE_STRUCT : TYPE_ARRAY));
    for (struct text name, value; pb_next_bytes(&values, &value);) {
        struct arg_key inner = {.depth = key.depth + 1};
        if (is_dict && pb_next_bytes(&names, &name))
            inner.name = key_string(d, name);
        add_nested_value(d, inner, value);
    }
    batch_close_tree(d->out, tree);
}

// The older form of dictionaries and arrays.
static void add_nested_value(struct perfetto_decoder *d, struct arg_key key, struct text message) {
    if (!perfetto_has_room(d, key))
        return;
    INDEX_FIELDS(d, fields, message, NESTED_STRING);
    uint64_t type = fields[NESTED_TYPE].value;
    if (type == PB_NESTED_DICT || type == PB_NESTED_ARRAY)
        add_nested_members(d, key, message, type == PB_NESTED_DICT);
    else if (fields[NESTED_INT].tag)
        perfetto_add_word(d, key, TYPE_INT, fields[NESTED_INT].value);
    else if (fields[NESTED_DOUBLE].tag)
        perfetto_add_word(d, key, TYPE_REAL, fields[NESTED_DOUBLE].value);
    else if (fields[NESTED_BOOL].tag)
        perfetto_add_word(d, key, TYPE_BOOL, fields[NESTED_BOOL].value);
    else
        perfetto_add_text(d, key, fields[NESTED_STRING].tag ? TYPE_STRING : TYPE_NULL,
                          fields[NESTED_STRING].bytes);
}

static struct text text_of_value(struct perfetto_decoder *d, struct pb_field value) {
    return value.tag == PB_VARINT(ANNOTATION_STRING_IID)
               ? perfetto_interned_text(d, IID_ANNOTATION_STRINGS, value.value)
               : value.bytes;
}

static ALWAYS_INLINE void add_leaf(struct perfetto_decoder *d, uint32_t field, enum value_type type,
                                   struct pb_field value) {
    if (type >= TYPE_INT && type <= TYPE_REAL)
        batch_add_word(d->out, field, type == TYPE_BOOL ? value.value != 0 : value.value);
    else
        batch_add_text(d->out, field, text_of_value(d, value));
}

// A message with no name for its type stays bytes.
static void add_proto(struct perfetto_decoder *d, struct arg_key key, struct text annotation,
                      struct text message) {
    INDEX_FIELDS(d, fields, annotation, ANNOTATION_TYPE_NAME);
    struct text name =
        fields[ANNOTATION_TYPE_NAME_IID].tag
            ? perfetto_interned_text(d, IID_TYPE_NAMES, fields[ANNOTATION_TYPE_NAME_IID].value)
            : fields[ANNOTATION_TYPE_NAME].bytes;
    if (name.size == 0)
        return perfetto_add_text(d, key, TYPE_BYTES, message);
    size_t tree = batch_open_tree(d->out, perfetto_arg_field(d, key, TYPE_STRUCT));
    perfetto_add_message(d, perfetto_may_describe(d) ? schema_type_named(&d->schema, name) : NULL,
                         message, 0, key.depth + 1);
    batch_close_tree(d->out, tree);
}

static void add_value(struct perfetto_decoder *d, struct arg_key key, struct text message,
                      struct pb_field value) {
    if (value.tag == PB_BYTES(ANNOTATION_NESTED))
        return add_nested_value(d, key, value.bytes);
    if (!perfetto_has_room(d, key))
        return;
    if (value.tag == PB_BYTES(ANNOTATION_JSON))
        return perfetto_add_json(d, key, value.bytes);
    if (value.tag == PB_BYTES(ANNOTATION_PROTO))
        return add_proto(d, key, message, value.bytes);
    enum value_type type = annotation_type(value);
    if (type < TYPE_STRUCT)
        return add_leaf(d, perfetto_arg_field(d, key, type), type, value);
    size_t tree = batch_open_tree(d->out, perfetto_arg_field(d, key, type));
    struct pb_repeated members = pb_repeated(message, value.tag, &d->is_malformed);
    for (struct text member; pb_next_bytes(&members, &member);) {
        struct annotation inner = read_annotation(member, &d->is_malformed);
        uint32_t name = type == TYPE_STRUCT ? name_of(d, &inner) : 0;
        add_value(d, (struct arg_key){name, .depth = key.depth + 1}, member, inner.value);
    }
    batch_close_tree(d->out, tree);
}

// Outermost annotations.

// Gives the field if it is one that an interned name can remember, and otherwise 0.
static NOINLINE uint32_t add_any(struct perfetto_decoder *d, struct text message) {
    struct annotation annotation = read_annotation(message, &d->is_malformed);
    struct arg_key key = {.name = name_of(d, &annotation)};
    key.prefix = catalog_intern(d->catalog, text_of("debug"));
    add_value(d, key, message, annotation.value);
    enum value_type type = annotation_type(annotation.value);
    return type < TYPE_UNKNOWN ? perfetto_arg_field(d, key, type) : 0;
}

static ALWAYS_INLINE bool knows_field(const struct interned *name, enum value_type type) {
    return name->meta && name->meta_key == type;
}

static NOINLINE void add_outermost(struct perfetto_decoder *d, struct text message) {
    struct annotation annotation = read_annotation(message, &d->is_malformed);
    struct interned *name =
        annotation.name_iid
            ? interned_find(&d->sequence->interned, IID_ANNOTATION_NAMES, annotation.name_iid)
            : NULL;
    enum value_type type = annotation_type(annotation.value);
    if (likely(name && knows_field(name, type))) {
        if (perfetto_has_room(d, (struct arg_key){0}))
            add_leaf(d, name->meta, type, annotation.value);
        return;
    }
    uint32_t field = add_any(d, message);
    if (name) {
        name->meta = field;
        name->meta_key = type;
    }
}

// Reads no further than the name.
static ALWAYS_INLINE bool is_encoded_arg(const struct perfetto_decoder *d, struct text message) {
    const struct interned_tables *tables = &d->sequence->interned;
    for (struct pb_in in = {message.at, message.at + message.size}; in.at < in.end;) {
        uint64_t tag = pb_read_varint(&in);
        if (tag == PB_VARINT(ANNOTATION_NAME_IID)) {
            const struct interned *name =
                interned_find(tables, IID_ANNOTATION_NAMES, pb_read_varint(&in));
            return name && is_encoded_arg_name(interned_bytes(tables, name));
        }
        if (tag == PB_BYTES(ANNOTATION_NAME))
            return is_encoded_arg_name(pb_read_bytes(&in));
        pb_skip(&in, tag);
    }
    return false;
}

void perfetto_add_annotations(struct perfetto_decoder *d, struct text fields) {
    struct text message;
    for (struct pb_in in = pb_over(fields, NULL); next_annotation(&in, &message);)
        if (!d->request.skip_args || is_encoded_arg(d, message))
            add_outermost(d, message);
}

static ALWAYS_INLINE void add_parsed(struct perfetto_decoder *d,
                                     const struct parsed_annotation *parsed) {
    const struct interned *name =
        parsed->name_iid
            ? interned_find(&d->sequence->interned, IID_ANNOTATION_NAMES, parsed->name_iid)
            : NULL;
    const char *message = parsed_bytes(&d->queue.current.parser, d->packet).at + parsed->start;
    if (unlikely(!name || !knows_field(name, parsed->type)))
        return add_outermost(d, (struct text){message, parsed->size});
    struct pb_field value = {PB_VARINT(ANNOTATION_STRING_IID), parsed->value};
    if (parsed->string_start)
        value = (struct pb_field){.bytes = {message + parsed->string_start, parsed->value}};
    if (perfetto_has_room(d, (struct arg_key){0}))
        add_leaf(d, name->meta, parsed->type, value);
}

void perfetto_add_parsed_annotations(struct perfetto_decoder *d,
                                     const struct parsed_annotation *first, size_t count) {
    for (size_t i = 0; i < count; i++)
        add_parsed(d, &first[i]);
}

struct text perfetto_annotation_text(struct perfetto_decoder *d, struct text fields) {
    struct pb_repeated annotations =
        pb_repeated(fields, PB_BYTES(TRACK_EVENT_ANNOTATIONS), &d->is_malformed);
    struct text first = {0};
    pb_next_bytes(&annotations, &first);
    struct pb_field value = read_annotation(first, &d->is_malformed).value;
    return annotation_type(value) == TYPE_STRING ? text_of_value(d, value) : text_of("");
}
