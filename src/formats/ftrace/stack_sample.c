#include "formats/ftrace/stack_sample.h"

#include "model/address_space.h"
#include "model/sampled_event.h"

// A profile knows a tracepoint by the colon after its system, which text does not tell.
static uint32_t sampled_name(struct catalog *catalog, uint32_t name) {
    struct text text = catalog_text(catalog, name);
    if (sampled_event_is_tracepoint(text))
        return name;
    SCOPED(free_string)
    char *whole =
        format_string("%s:%s", text_is(text, "sched_switch") ? "sched" : "ftrace", text.at);
    return catalog_intern(catalog, text_of(whole));
}

struct event stack_sample_of(struct catalog *catalog, const struct event *event) {
    struct event_class class = {sampled_name(catalog, catalog->classes.at[event->class].name)};
    return (struct event){event->ts,
                          .kind = EVENT_SAMPLE,
                          .subtype = MODE_KERNEL,
                          .cpu = event->cpu,
                          .class = catalog_class(catalog, class),
                          .thread = event->thread};
}

uint32_t stack_sample_frame(struct catalog *catalog, uint32_t *mapping, uint64_t address,
                            struct text function) {
    if (!*mapping)
        *mapping =
            catalog_add(&catalog->mappings, catalog_intern(catalog, text_of(KERNEL_MAPPING)));
    uint32_t frame = catalog_frame(catalog, *mapping, address, catalog_name(catalog, function));
    catalog->frames.at[frame].is_settled = true; // this machine's kernel may be another
    return frame;
}
