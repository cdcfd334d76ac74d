#include "formats/perfetto/typed_args.h"

#include "base/escape.h"
#include "formats/perfetto/track_event.h"

#define MAX_SORTED_SIZE MIB

// Fields of the catalog.

static enum value_type value_type_of(enum field_kind kind) {
    static const uint8_t TYPES[FIELD_KINDS] = {
        [KIND_DOUBLE] = TYPE_REAL,    [KIND_FLOAT] = TYPE_REAL,
        [KIND_INT64] = TYPE_INT,      [KIND_UINT64] = TYPE_UINT,
        [KIND_INT32] = TYPE_INT,      [KIND_UINT32] = TYPE_UINT,
        [KIND_SFIXED64] = TYPE_INT,   [KIND_FIXED64] = TYPE_UINT,
        [KIND_SFIXED32] = TYPE_INT,   [KIND_FIXED32] = TYPE_UINT,
        [KIND_SINT64] = TYPE_INT,     [KIND_SINT32] = TYPE_INT,
        [KIND_BOOL] = TYPE_BOOL,      [KIND_BYTES] = TYPE_BYTES,
        [KIND_STRING] = TYPE_STRING,  [KIND_INTERNED_TEXT] = TYPE_STRING,
        [KIND_MESSAGE] = TYPE_STRUCT, [KIND_INTERNED_MESSAGE] = TYPE_STRUCT,
        [KIND_ENUM] = TYPE_STRING};
    return TYPES[kind];
}

// They are added anew, so that no sweep frees them.
static NOINLINE void add_to_catalog(struct perfetto_decoder *d, struct schema_field *field) {
    enum value_type type = value_type_of(field->kind);
    if (field->is_repeated)
        field->element = catalog_add(&d->catalog->fields, .type = type);
    field->arg = catalog_add(&d->catalog->fields, catalog_intern(d->catalog, field->name),
                             field->is_repeated ? TYPE_ARRAY : type);
    static const uint8_t SHORTCUTS[FIELD_KINDS] = {[KIND_INT64] = SHORTCUT_WORD,
                                                   [KIND_UINT64] = SHORTCUT_WORD,
                                                   [KIND_UINT32] = SHORTCUT_WORD,
                                                   [KIND_INT32] = SHORTCUT_INT32,
                                                   [KIND_STRING] = SHORTCUT_STRING};
    if (!field->is_repeated && field->tag <= INT8_MAX)
        field->shortcut = SHORTCUTS[field->kind];
}

uint32_t perfetto_field_arg(struct perfetto_decoder *d, struct schema_field *field) {
    if (unlikely(!field->arg))
        add_to_catalog(d, field);
    return field->arg;
}

// Values.

static uint64_t word_of(enum field_kind kind, uint64_t value) {
    switch (kind) {
    case KIND_INT32:
    case KIND_SFIXED32:
        return (int32_t)value;
    case KIND_SINT32:
    case KIND_SINT64:
        return value >> 1 ^ -(value & 1);
    case KIND_BOOL:
        return value != 0;
    case KIND_FLOAT:
        return bits_of_real(real_from_float_bits(value));
    default:
        return value;
    }
}

// A value with no name stays a number.
static void add_enum(struct perfetto_decoder *d, const struct schema_field *field, uint32_t arg,
                     int32_t number) {
    const struct schema_field *value = schema_find(&d->schema, field->type, (uint32_t)number);
    if (value)
        batch_add_text(d->out, arg, value->name);
    else
        perfetto_add_word(d, (struct arg_key){d->catalog->fields.at[arg].name}, TYPE_INT, number);
}

// A recorder that was not asked for the kernel's symbols leaves their iids undefined.
static struct text interned_text(struct perfetto_decoder *d, enum interned_table table,
                                 uint64_t iid) {
    if (table != IID_KERNEL_SYMBOLS || !iid || interned_find(&d->sequence->interned, table, iid))
        return perfetto_interned_text(d, table, iid);
    d->scratch.count = 0;
    buffer_add_uint(&d->scratch, iid);
    return buffer_text(&d->scratch);
}

static void add_struct(struct perfetto_decoder *d, const struct schema_field *field, uint32_t arg,
                       struct pb_field value, unsigned depth) {
    size_t tree = batch_open_tree(d->out, arg);
    bool is_interned = field->kind == KIND_INTERNED_MESSAGE;
    if (is_interned)
        value.bytes = perfetto_interned_text(d, field->table, value.value);
    if (value.bytes.size &&
        !(is_interned && perfetto_add_record(d, &field->type->fields, value.bytes, depth + 1)))
        perfetto_add_message(d, field->type, value.bytes, 0, depth + 1);
    batch_close_tree(d->out, tree);
}

static void add_value(struct perfetto_decoder *d, const struct schema_field *field, uint32_t arg,
                      struct pb_field value, unsigned depth) {
    if (!perfetto_has_room(d, (struct arg_key){.depth = depth}))
        return;
    switch (field->kind) {
    case KIND_STRING:
    case KIND_BYTES:
        return batch_add_text(d->out, arg, value.bytes);
    case KIND_INTERNED_TEXT:
        return batch_add_text(d->out, arg, interned_text(d, field->table, value.value));
    case KIND_ENUM:
        return add_enum(d, field, arg, (int32_t)value.value);
    case KIND_MESSAGE:
    case KIND_INTERNED_MESSAGE:
        return add_struct(d, field, arg, value, depth);
    default:
        return batch_add_word(d->out, arg, word_of(field->kind, value.value));
    }
}

// Runs: the values of one field, which follow each other.

// Takes the next value if it is of this field.
static bool take_value(struct pb_in *in, const struct schema_field *field, struct pb_field *value) {
    struct pb_in ahead = *in;
    struct pb_field next;
    if (!pb_next(&ahead, &next) || !field_takes(field, next.tag))
        return false;
    *in = ahead;
    *value = next;
    return true;
}

static void add_packed(struct perfetto_decoder *d, const struct schema_field *field,
                       struct text bytes, unsigned depth) {
    struct pb_in in = pb_over(bytes, &d->is_malformed);
    for (struct pb_field value; in.at < in.end && pb_read_value(&in, field->tag, &value);)
        add_value(d, field, field->element, value, depth);
    pb_end(&in);
}

// Of a field that is not repeated, the last value holds.
static NOINLINE void add_run(struct perfetto_decoder *d, struct schema_field *field,
                             struct pb_in *in, unsigned depth) {
    struct pb_field value = {0};
    if (!field->is_repeated) {
        while (take_value(in, field, &value)) {
        }
        if (field->kind != KIND_OMITTED)
            add_value(d, field, perfetto_field_arg(d, field), value, depth);
        return;
    }
    size_t array = batch_open_tree(d->out, perfetto_field_arg(d, field));
    while (take_value(in, field, &value)) {
        if (value.tag == field->tag)
            add_value(d, field, field->element, value, depth + 1);
        else
            add_packed(d, field, value.bytes, depth + 1);
    }
    batch_close_tree(d->out, array);
}

// Fields that nothing describes.

static bool is_text(struct text bytes) {
    for (uint32_t c; bytes.size;) {
        size_t size = utf8_decode(bytes, &c);
        if (!size || (c < ' ' && c != '\t' && c != '\n' && c != '\r'))
            return false;
        bytes = text_skip(bytes, size);
    }
    return true;
}

// A message whose first field is a string starts with a line feed, which few texts do.
static enum field_kind guess_kind(struct pb_field value) {
    static const uint8_t KINDS[] = {
        [WIRE_VARINT] = KIND_INT64, [WIRE_FIXED64] = KIND_FIXED64, [WIRE_FIXED32] = KIND_FIXED32};
    if (pb_type_of(value.tag) != WIRE_BYTES)
        return KINDS[pb_type_of(value.tag)];
    if (!text_starts_with(value.bytes, "\n") && is_text(value.bytes))
        return KIND_STRING;
    return pb_is_message(value.bytes) ? KIND_MESSAGE
           : is_text(value.bytes)     ? KIND_STRING
                                      : KIND_BYTES;
}

struct schema_field perfetto_guess_field(struct perfetto_decoder *d, struct pb_field value) {
    d->scratch.count = 0;
    buffer_add_string(&d->scratch, "field_");
    buffer_add_uint(&d->scratch, pb_number_of(value.tag));
    return (struct schema_field){pb_number_of(value.tag), guess_kind(value),
                                 .name = buffer_text(&d->scratch), .tag = value.tag};
}

static void add_guessed(struct perfetto_decoder *d, struct arg_key key, struct pb_field value) {
    struct schema_field field = {.kind = guess_kind(value)};
    add_value(d, &field, perfetto_arg_field(d, key, value_type_of(field.kind)), value, key.depth);
}

// `in` is past the first value. It is an array if more follow.
static NOINLINE void add_numbered_run(struct perfetto_decoder *d, struct pb_field value,
                                      struct pb_in *in, unsigned depth) {
    struct schema_field field = perfetto_guess_field(d, value);
    struct arg_key key = {catalog_name(d->catalog, field.name), .depth = depth};
    struct pb_field next;
    if (!take_value(in, &field, &next))
        return add_guessed(d, key, value);
    size_t array = batch_open_tree(d->out, perfetto_arg_field(d, key, TYPE_ARRAY));
    key = (struct arg_key){.depth = depth + 1};
    add_guessed(d, key, value);
    do
        add_guessed(d, key, next);
    while (take_value(in, &field, &next));
    batch_close_tree(d->out, array);
}

// Messages.

struct placed_field {
    uint64_t number;
    struct text bytes; // with its tag
};

static int by_number(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct placed_field *a = a_, *b = b_;
    return COMPARE(a->number, b->number) ?: COMPARE(a->bytes.at, b->bytes.at);
}

struct text perfetto_sort_fields(struct perfetto_decoder *d, struct text message,
                                 struct buffer *sorted) {
    if (message.size > MAX_SORTED_SIZE) {
        perfetto_count(d, &PERFETTO_ARGS_CUT);
        return message;
    }
    VEC(struct placed_field) fields = {0};
    struct pb_in in = pb_over(message, &d->is_malformed);
    struct pb_field field;
    for (const char *start = in.at; pb_next(&in, &field); start = in.at)
        *vec_add(&fields) = (struct placed_field){pb_number_of(field.tag), {start, in.at - start}};
    vec_sort(&fields, by_number, NULL);
    vec_each (placed, &fields)
        buffer_add_text(sorted, placed->bytes);
    memset(buffer_room(sorted, PB_PADDING), 0, PB_PADDING);
    vec_deinit(&fields);
    return buffer_text(sorted);
}

static bool is_omitted(uint64_t omitted, uint64_t number) {
    return number < LAST_FIELD_BIT && omitted & FIELD_BIT(number);
}

// Whether the values of some field may lie apart, which is rare.
static bool is_scattered(struct text message, uint64_t omitted) {
    uint64_t seen = 0, last = 0;
    struct pb_field field;
    for (struct pb_in in = pb_over(message, &(bool){false}); pb_next(&in, &field);) {
        uint64_t number = pb_number_of(field.tag), bit = FIELD_BIT(number % 64);
        if (number != last && !is_omitted(omitted, number)) {
            if (seen & bit)
                return true;
            seen |= bit;
        }
        last = number;
    }
    return false;
}

void perfetto_add_message(struct perfetto_decoder *d, const struct schema_type *type,
                          struct text message, uint64_t omitted, unsigned depth) {
    SCOPED(buffer_deinit) struct buffer sorted = {0};
    if (unlikely(is_scattered(message, omitted)))
        message = perfetto_sort_fields(d, message, &sorted);
    struct pb_in in = pb_over(message, &d->is_malformed);
    struct pb_field value;
    for (struct pb_in ahead = in; pb_next(&ahead, &value); in = ahead) {
        if (is_omitted(omitted, pb_number_of(value.tag)))
            continue;
        struct schema_field *field = perfetto_described_field(d, type, pb_number_of(value.tag));
        if (field && field_takes(field, value.tag)) {
            ahead = in;
            add_run(d, field, &ahead, depth);
        } else {
            add_numbered_run(d, value, &ahead, depth);
        }
    }
}

// Records.

// Takes the field if it is the next, and is of a kind that nearly all the kernel's fields are.
static ALWAYS_INLINE bool take_shortcut(struct batch *out, const struct schema_field *field,
                                        struct pb_in *in) {
    if (!field->shortcut || !pb_take_tag(in, field->tag))
        return false;
    if (field->shortcut == SHORTCUT_STRING) {
        batch_add_text(out, field->arg, pb_read_bytes(in));
        return true;
    }
    uint64_t word = pb_read_varint(in);
    batch_add_word(out, field->arg,
                   field->shortcut == SHORTCUT_INT32 ? (uint64_t)(int32_t)word : word);
    return true;
}

bool perfetto_add_record(struct perfetto_decoder *d, const schema_fields *fields,
                         struct text message, unsigned depth) {
    struct batch *out = d->out;
    size_t start = out->details.count;
    struct pb_in in = pb_over(message.size ? message : text_of(""), &d->is_malformed);
    for (size_t i = 0; i < fields->count; i++) { // a look ahead may add to them
        if (likely(take_shortcut(out, fields->at[i], &in)))
            continue;
        if (in.at > in.end)
            break;
        struct pb_in rest = in; // so that `in` can stay in registers
        add_run(d, fields->at[i], &rest, depth);
        in.at = rest.at;
    }
    if (likely(in.at == in.end))
        return true;
    vec_last(&out->events)->details_size -= out->details.count - start;
    out->details.count = start;
    return false;
}
