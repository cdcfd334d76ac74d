#include "formats/otlp/encoder.h"

#include "base/escape.h"
#include "base/json_scanner.h"
#include "model/distinct_ids.h"
#include "model/names.h"

// A receiver refuses a whole request for one string that is not UTF-8.
void otlp_put_string(struct buffer *out, unsigned field, struct text text) {
    size_t start = pb_open(out, field);
    escape_as_utf8(out, text);
    pb_close(out, start);
}

void otlp_put_id(struct buffer *out, unsigned field, struct trace_id id, size_t size) {
    const uint64_t words[] = {htobe64(id.high), htobe64(id.low)};
    if (trace_id_is_set(id))
        pb_text(out, field, (struct text){(const char *)words + sizeof words - size, size});
}

// Pairs.

struct open_pair {
    size_t pair, value;
};

static struct open_pair open_pair(struct buffer *out, unsigned field, struct text key) {
    size_t pair = pb_open(out, field);
    otlp_put_string(out, PAIR_KEY, key);
    return (struct open_pair){pair, pb_open(out, PAIR_VALUE)};
}

// An array's elements are bare values.
static struct open_pair open_member(struct buffer *out, bool is_element, struct text key) {
    return is_element ? (struct open_pair){0, pb_open(out, LIST_VALUES)}
                      : open_pair(out, LIST_VALUES, key);
}

static void close_pair(struct buffer *out, struct open_pair open) {
    pb_close(out, open.value);
    if (open.pair)
        pb_close(out, open.pair);
}

// Arguments.

static const struct field *field_of(const struct otlp_encoder *e, const struct detail *arg) {
    return &e->catalog->fields.at[arg->field];
}

static struct text name_of(const struct otlp_encoder *e, const struct detail *arg) {
    return catalog_text(e->catalog, field_of(e, arg)->name);
}

static void put_value(struct otlp_encoder *e, const struct detail *arg);

static void put_tree(struct otlp_encoder *e, const struct detail *tree, bool is_array) {
    size_t start = pb_open(e->out, is_array ? ANY_ARRAY : ANY_PAIRS);
    detail_each_child (member, tree) {
        struct open_pair open = open_member(e->out, is_array, name_of(e, member));
        put_value(e, member);
        close_pair(e->out, open);
    }
    pb_close(e->out, start);
}

static void put_as_text(struct otlp_encoder *e, enum value_type type, uint64_t word) {
    e->text.count = 0;
    word_value_format(&e->text, type, word);
    pb_text(e->out, ANY_STRING, buffer_text(&e->text));
    diagnostics_count(&e->catalog->diagnostics, &VALUES_RETYPED, 1);
}

static void put_value(struct otlp_encoder *e, const struct detail *arg) {
    enum value_type type = field_of(e, arg)->type;
    switch (type) {
    case TYPE_INT ... TYPE_KOID:
        if (type == TYPE_POINTER || (type != TYPE_INT && arg->data->integer < 0))
            return put_as_text(e, type, arg->data->natural);
        return pb_varint(e->out, ANY_INT, arg->data->natural);
    case TYPE_BOOL:
        return pb_varint(e->out, ANY_BOOL, arg->data->natural != 0);
    case TYPE_REAL:
        return pb_fixed64(e->out, ANY_DOUBLE, arg->data->natural);
    case TYPE_STRING:
        return otlp_put_string(e->out, ANY_STRING, detail_text(arg));
    case TYPE_BYTES:
        return pb_text(e->out, ANY_BYTES, detail_text(arg));
    case TYPE_STRUCT:
    case TYPE_ARRAY:
        return put_tree(e, arg, type == TYPE_ARRAY);
    default:
        return;
    }
}

void otlp_clear_args(struct otlp_encoder *e) {
    vec_each (arg, &e->args)
        if (*arg)
            e->places.at[field_of(e, *arg)->name] = 0;
    e->args.count = 0;
}

void otlp_gather_args(struct otlp_encoder *e, const struct detail *details, size_t size) {
    details_each (arg, details, size) {
        if (arg->field < FIRST_ARG_FIELD)
            continue;
        uint32_t *place = vec_slot(&e->places, field_of(e, arg)->name);
        *place = *place ?: e->args.count + 1;
        *vec_slot(&e->args, *place - 1) = arg;
    }
}

// NULL if no argument has the name.
static uint32_t *place_of(struct otlp_encoder *e, const char *name) {
    uint32_t string = e->args.count ? string_pool_find(&e->catalog->strings, text_of(name)) : 0;
    return string && *vec_slot(&e->places, string) ? &e->places.at[string] : NULL;
}

const struct detail *otlp_take_arg(struct otlp_encoder *e, const char *name, enum value_type type) {
    uint32_t *place = place_of(e, name);
    const struct detail *arg = place ? e->args.at[*place - 1] : NULL;
    if (!arg || field_of(e, arg)->type != type)
        return NULL;
    e->args.at[*place - 1] = NULL;
    *place = 0;
    return arg;
}

void otlp_put_args(struct otlp_encoder *e, unsigned field) {
    vec_each (arg, &e->args) {
        if (!*arg)
            continue;
        struct open_pair open = open_pair(e->out, field, name_of(e, *arg));
        put_value(e, *arg);
        close_pair(e->out, open);
    }
}

void otlp_put_text(struct otlp_encoder *e, unsigned field, const char *key, struct text value) {
    if (place_of(e, key))
        return;
    struct open_pair open = open_pair(e->out, field, text_of(key));
    otlp_put_string(e->out, ANY_STRING, value);
    close_pair(e->out, open);
}

static void put_varint_pair(struct otlp_encoder *e, unsigned field, const char *key, unsigned type,
                            uint64_t value) {
    if (place_of(e, key))
        return;
    struct open_pair open = open_pair(e->out, field, text_of(key));
    pb_varint(e->out, type, value);
    close_pair(e->out, open);
}

void otlp_put_integer(struct otlp_encoder *e, unsigned field, const char *key, int64_t value) {
    put_varint_pair(e, field, key, ANY_INT, value);
}

void otlp_put_true(struct otlp_encoder *e, unsigned field, const char *key) {
    put_varint_pair(e, field, key, ANY_BOOL, true);
}

// Processes.

static void put_json_value(struct buffer *out, const struct json_value *value);

static void put_json_members(struct buffer *out, const struct json_value *parent) {
    json_each_child (member, parent) {
        struct open_pair open = open_member(out, parent->type == JSON_ARRAY, member->name);
        put_json_value(out, member);
        close_pair(out, open);
    }
}

static void put_json_value(struct buffer *out, const struct json_value *value) {
    uint64_t integer;
    double real;
    if (value->type >= JSON_OBJECT) {
        size_t start = pb_open(out, value->type == JSON_ARRAY ? ANY_ARRAY : ANY_PAIRS);
        put_json_members(out, value);
        pb_close(out, start);
    } else if (value->type == JSON_STRING) {
        otlp_put_string(out, ANY_STRING, value->text);
    } else if (value->type == JSON_INTEGER && json_integer(value->text, &integer, &(bool){0})) {
        pb_varint(out, ANY_INT, integer);
    } else if (value->type >= JSON_INTEGER && json_real(value->text, &real)) {
        pb_fixed64(out, ANY_DOUBLE, bits_of_real(real));
    } else if (value->type != JSON_NULL) {
        pb_varint(out, ANY_BOOL, value->type == JSON_TRUE);
    }
}

static void put_json_attributes(struct otlp_encoder *e, struct text object) {
    static_assert((int)LIST_VALUES == RESOURCE_ATTRIBUTES, "a resource is a list of pairs");
    SCOPED(json_scanner_deinit) struct json_scanner scanner = {0};
    e->text.count = 0;
    buffer_add_text(&e->text, object);
    json_pad(&e->text);
    json_scan(&scanner, buffer_text(&e->text));
    json_tree(&scanner, scanner.start);
    put_json_members(e->out, scanner.values.at);
}

static void put_name(struct otlp_encoder *e, const char *key, uint32_t string) {
    if (string)
        otlp_put_text(e, RESOURCE_ATTRIBUTES, key, catalog_text(e->catalog, string));
}

void otlp_put_process(struct otlp_encoder *e, uint32_t id) {
    const struct process *process = &e->catalog->processes.at[id];
    if (process->attributes)
        return put_json_attributes(e, catalog_text(e->catalog, process->attributes));
    otlp_put_text(e, RESOURCE_ATTRIBUTES, KEY_SERVICE_NAME,
                  process->name ? catalog_text(e->catalog, process->name)
                                : text_of("unknown_service"));
    if (id)
        otlp_put_integer(e, RESOURCE_ATTRIBUTES, KEY_PID, written_pid(e->catalog, id));
    put_name(e, KEY_COMMAND_LINE, process->cmdline);
    put_name(e, KEY_SERVICE_INSTANCE, process->labels);
    put_name(e, KEY_HOST_NAME, e->catalog->sources.at[process->source].host);
}

void otlp_encoder_deinit(struct otlp_encoder *e) {
    vec_deinit(&e->args);
    vec_deinit(&e->places);
    buffer_deinit(&e->text);
}
