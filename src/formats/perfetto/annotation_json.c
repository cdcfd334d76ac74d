// Annotations whose value is JSON text, which become trees of arguments.
#include "base/json_scanner.h"
#include "formats/perfetto/track_event.h"

struct json_annotations {
    struct json_scanner scanner;
    struct buffer text;
};

void json_annotations_free(struct json_annotations *json) {
    if (!json)
        return;
    json_scanner_deinit(&json->scanner);
    buffer_deinit(&json->text);
    free(json);
}

static void add_number(struct perfetto_decoder *d, struct arg_key key,
                       const struct json_value *value) {
    uint64_t integer;
    bool is_unsigned;
    if (value->type == JSON_INTEGER && json_integer(value->text, &integer, &is_unsigned))
        return perfetto_add_word(d, key, is_unsigned ? TYPE_UINT : TYPE_INT, integer);
    double real = 0;
    json_real(value->text, &real);
    perfetto_add_word(d, key, TYPE_REAL, bits_of_real(real));
}

static void add_value(struct perfetto_decoder *d, struct arg_key key,
                      const struct json_value *value) {
    if (!perfetto_has_room(d, key))
        return;
    switch (value->type) {
    case JSON_NULL:
        return perfetto_add_text(d, key, TYPE_NULL, text_of(""));
    case JSON_FALSE:
    case JSON_TRUE:
        return perfetto_add_word(d, key, TYPE_BOOL, value->type == JSON_TRUE);
    case JSON_INTEGER:
    case JSON_REAL:
        return add_number(d, key, value);
    case JSON_STRING:
        return perfetto_add_text(d, key, TYPE_STRING, value->text);
    default:
        break;
    }
    bool is_object = value->type == JSON_OBJECT;
    size_t tree =
        batch_open_tree(d->out, perfetto_arg_field(d, key, is_object ? TYPE_STRUCT : TYPE_ARRAY));
    json_each_child (child, value) {
        uint32_t name = is_object ? catalog_intern(d->catalog, child->name) : 0;
        add_value(d, (struct arg_key){name, .depth = key.depth + 1}, child);
    }
    batch_close_tree(d->out, tree);
}

void perfetto_add_json(struct perfetto_decoder *d, struct arg_key key, struct text text) {
    if (!d->json)
        d->json = NEW(struct json_annotations);
    struct buffer *copy = &d->json->text;
    copy->count = 0;
    buffer_add_text(copy, text);
    buffer_add_char(copy, '\n'); // the scanner takes a number at the very end for a cut one
    memset(buffer_room(copy, STOP_BLOCK), 0, STOP_BLOCK);
    struct json_scanner *scanner = &d->json->scanner;
    json_scan(scanner, buffer_text(copy));
    const char *end = json_skip_space(json_tree(scanner, json_skip_space(copy->at)));
    if (scanner->failed_at || end != scanner->end || scanner->values_left_out)
        perfetto_add_text(d, key, TYPE_STRING, text);
    else
        add_value(d, key, scanner->values.at);
}
