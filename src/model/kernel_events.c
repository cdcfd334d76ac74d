#include "model/kernel_events.h"

uint32_t kernel_class_add(const struct read_request *request, struct text system,
                          struct text event) {
    struct catalog *catalog = request->catalog;
    SCOPED(buffer_deinit) struct buffer name = {0};
    if (system.size) {
        buffer_add_text(&name, system);
        buffer_add_char(&name, ':');
    }
    buffer_add_text(&name, event);
    struct source *source = &catalog->sources.at[request->source];
    source->is_raw = true;
    source->registry = source->registry ?: request->registry;
    return catalog_add(&catalog->classes, .name = catalog_intern(catalog, buffer_text(&name)),
                       .source = request->source, .scopes = 1 << SCOPE_PAYLOAD, .is_kernel = true);
}

struct text kernel_event_name(const struct catalog *catalog, uint32_t class) {
    struct text name = catalog_text(catalog, catalog->classes.at[class].name);
    const char *colon = memchr(name.at, ':', name.size);
    return colon ? text_skip(name, colon + 1 - name.at) : name;
}
