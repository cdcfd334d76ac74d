#include "formats/otlp/attributes.h"

const struct diagnostic OTLP_VALUES_LEFT_OUT = {
    "otlp_values_left_out", SEVERITY_DATA_LOSS,
    "values of attributes that are nested too deep, or are too many"};

enum { MAX_DEPTH = 30 }; // as deep as their JSON can be read

// clang-format off
#define KEY(name) {name, sizeof(name) - 1}
static const struct convention {
    struct text key;
    unsigned type;
    enum meaning meaning;
} CONVENTIONS[] = {
    {KEY(KEY_TID),              PB_VARINT(ANY_INT),   MEANS_TID},
    {KEY(KEY_THREAD_NAME),      PB_BYTES(ANY_STRING), MEANS_THREAD_NAME},
    {KEY(KEY_FILE),             PB_BYTES(ANY_STRING), MEANS_FILE},
    {KEY(KEY_OLD_FILE),         PB_BYTES(ANY_STRING), MEANS_FILE},
    {KEY(KEY_LINE),             PB_VARINT(ANY_INT),   MEANS_LINE},
    {KEY(KEY_OLD_LINE),         PB_VARINT(ANY_INT),   MEANS_LINE},
    {KEY(KEY_SCOPE_NAME),       PB_BYTES(ANY_STRING), MEANS_CATEGORY},
    {KEY(KEY_SERVICE_NAME),     PB_BYTES(ANY_STRING), MEANS_SERVICE},
    {KEY(KEY_SERVICE_INSTANCE), PB_BYTES(ANY_STRING), MEANS_INSTANCE},
    {KEY(KEY_PID),              PB_VARINT(ANY_INT),   MEANS_PID},
    {KEY(KEY_COMMAND_LINE),     PB_BYTES(ANY_STRING), MEANS_COMMAND_LINE},
    {KEY(KEY_RESULT),           PB_VARINT(ANY_INT),   MEANS_RESULT},
    {KEY(KEY_UNFINISHED),       PB_VARINT(ANY_BOOL),  MEANS_UNFINISHED},
    {KEY(KEY_LEVEL),            PB_BYTES(ANY_STRING), MEANS_LEVEL},
};
// clang-format on

uint32_t arg_field(struct arg_maker *m, struct text name, enum value_type type) {
    return catalog_field(m->catalog, (struct field){catalog_name(m->catalog, name), type});
}

void add_text_arg(struct arg_maker *m, const char *name, struct text text) {
    if (text.size && !m->skips_args)
        batch_add_text(&m->batch, arg_field(m, text_of(name), TYPE_STRING), text);
}

void add_count_arg(struct arg_maker *m, const char *name, uint64_t count) {
    if (count && !m->skips_args)
        batch_add_word(&m->batch, arg_field(m, text_of(name), TYPE_INT), count);
}

struct pair {
    struct text key, any;
};

static struct pair pair_of(struct arg_maker *m, struct text message) {
    struct pair pair = {text_of("")};
    struct pb_field field;
    for (struct pb_in in = pb_over(message, &m->is_malformed); pb_next(&in, &field);) {
        if (field.tag == PB_BYTES(PAIR_KEY))
            pair.key = field.bytes;
        else if (field.tag == PB_BYTES(PAIR_VALUE))
            pair.any = field.bytes;
    }
    return pair;
}

static void add_tree(struct arg_maker *m, struct text name, enum value_type type, struct text list,
                     unsigned depth) {
    if (depth == MAX_DEPTH)
        return diagnostics_count(&m->catalog->diagnostics, &OTLP_VALUES_LEFT_OUT, 1);
    size_t start = batch_open_tree(&m->batch, arg_field(m, name, type));
    struct pb_repeated members = pb_repeated(list, PB_BYTES(LIST_VALUES), &m->is_malformed);
    for (struct text member; pb_next_bytes(&members, &member);) {
        struct pair pair =
            type == TYPE_ARRAY ? (struct pair){text_of(""), member} : pair_of(m, member);
        add_any_arg(m, pair.key, pair.any, depth + 1);
    }
    batch_close_tree(&m->batch, start);
}

void add_any_arg(struct arg_maker *m, struct text name, struct text any, unsigned depth) {
    struct pb_field value = value_of_any(any, &m->is_malformed);
    switch (value.tag) {
    case PB_BYTES(ANY_STRING):
        return batch_add_text(&m->batch, arg_field(m, name, TYPE_STRING), value.bytes);
    case PB_BYTES(ANY_BYTES):
        return batch_add_text(&m->batch, arg_field(m, name, TYPE_BYTES), value.bytes);
    case PB_VARINT(ANY_BOOL):
        return batch_add_word(&m->batch, arg_field(m, name, TYPE_BOOL), value.value != 0);
    case PB_VARINT(ANY_INT):
        return batch_add_word(&m->batch, arg_field(m, name, TYPE_INT), value.value);
    case PB_FIXED64(ANY_DOUBLE):
        return batch_add_word(&m->batch, arg_field(m, name, TYPE_REAL), value.value);
    case PB_BYTES(ANY_ARRAY):
        return add_tree(m, name, TYPE_ARRAY, value.bytes, depth);
    case PB_BYTES(ANY_PAIRS):
        return add_tree(m, name, TYPE_STRUCT, value.bytes, depth);
    default:
        batch_add_detail(&m->batch, arg_field(m, name, value.tag ? TYPE_UNKNOWN : TYPE_NULL), 0);
    }
}

// Gives whether it is weft's own, and so no argument.
static bool find_meaning(struct arg_maker *m, struct pair pair, meanings found) {
    for (const struct convention *c = CONVENTIONS; c < CONVENTIONS + COUNT_OF(CONVENTIONS); c++) {
        if (c->key.size != pair.key.size || *c->key.at != *pair.key.at ||
            !text_equal(c->key, pair.key))
            continue;
        struct pb_field value = value_of_any(pair.any, &m->is_malformed);
        if (value.tag != c->type)
            return false;
        found[c->meaning] = value;
        return c->meaning >= MEANS_RESULT || c->meaning == MEANS_CATEGORY;
    }
    return false;
}

void add_attributes(struct arg_maker *m, struct text message, unsigned number, meanings found) {
    struct pb_repeated attributes = pb_repeated(message, PB_BYTES(number), &m->is_malformed);
    for (struct text attribute; pb_next_bytes(&attributes, &attribute);) {
        struct pair pair = pair_of(m, attribute);
        if (!(found && find_meaning(m, pair, found)) && !m->skips_args)
            add_any_arg(m, pair.key, pair.any, 0);
    }
}
