#include "formats/ftrace/text_classes.h"

#include "model/kernel_events.h"

#define MOST_SIGNATURES (4 * MIB) // raw classes are never freed

static const struct diagnostic MANY_LAYOUTS = {
    "ftrace_too_many_layouts", SEVERITY_DATA_LOSS,
    "names and fields of events, after too many different ones; they are shown as " OTHER_NAMES};

static void add_name(struct buffer *signature, struct text name) {
    char *room = buffer_extend(signature, name.size + 1);
    *(char *)mempcpy(room, name.at, name.size) = '\0';
}

struct text text_signature(struct buffer *room, struct text event, const struct payload *payload) {
    room->count = 0;
    add_name(room, event);
    for (size_t i = 0; i < payload->count; i++) {
        buffer_add_char(room, (char)payload->values[i].type);
        add_name(room, payload->values[i].name);
    }
    return buffer_text(room);
}

struct text_class text_classes_find(const struct text_classes *c, struct text signature) {
    uint32_t id = string_pool_find(&c->signatures, signature);
    return id ? c->classes.at[id] : (struct text_class){0};
}

static struct text_class add_class(const struct read_request *request, struct text signature) {
    struct catalog *catalog = request->catalog;
    struct text_class added = {kernel_class_add(request, text_of(""), text_of(signature.at)),
                               catalog->fields.count};
    const char *end = signature.at + signature.size;
    for (const char *at = strchr(signature.at, '\0') + 1; at < end; at = strchr(at, '\0') + 1)
        catalog_add(&catalog->fields, catalog_intern(catalog, text_of(at + 1)), (uint8_t)*at);
    return added;
}

struct text_class text_classes_add(struct text_classes *c, const struct read_request *request,
                                   struct text signature) {
    if (c->signatures.size > MOST_SIGNATURES && !string_pool_find(&c->signatures, signature)) {
        diagnostics_count(&request->catalog->diagnostics, &MANY_LAYOUTS, 1);
        c->other = c->other ?: kernel_class_add(request, text_of(""), text_of(OTHER_NAMES));
        return (struct text_class){c->other};
    }
    struct text_class *class = vec_slot(&c->classes, string_pool_intern(&c->signatures, signature));
    if (!class->id)
        *class = add_class(request, signature);
    return *class;
}

void text_classes_deinit(struct text_classes *c) {
    string_pool_deinit(&c->signatures);
    vec_deinit(&c->classes);
}
