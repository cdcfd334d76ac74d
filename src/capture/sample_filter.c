#include "capture/sample_filter.h"

#include "model/profile_losses.h"
#include "model/sampled_event.h"
#include "wire/heap.h"

struct judged_stack {
    uint32_t stack; // without the heap profiler's frames
    bool is_profilers;
};

struct sample_filter {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    struct modules *modules;
    int64_t clock_ahead;
    VEC(struct judged_stack) stacks; // by callsite
};

static bool is_of_heap_profiler(const struct catalog *catalog, const struct mapping *mapping) {
    return text_ends_with(catalog_text(catalog, mapping->name), "/" HEAP_LIBRARY);
}

static bool calls_allocator(struct sample_filter *f, const struct frame *frame,
                            const struct mapping *mapping) {
    struct module *module = modules_find(f->modules, f->catalog, mapping);
    return frame->is_return_address && module &&
           module_section_has(module, HEAP_PASSING_SECTION,
                              frame_address(frame) + module_bias(module, mapping));
}

// The profiler's innermost frame decides whose work a stack is.
static struct judged_stack judge(struct sample_filter *f, uint32_t id) {
    struct catalog *catalog = f->catalog;
    struct callsite site = catalog->callsites.at[id];
    struct judged_stack caller = f->stacks.at[site.parent];
    const struct frame *frame = &catalog->frames.at[site.frame];
    const struct mapping *mapping = &catalog->mappings.at[frame->mapping];
    if (is_of_heap_profiler(catalog, mapping))
        return (struct judged_stack){caller.stack, !calls_allocator(f, frame, mapping)};
    if (caller.stack != site.parent && !caller.is_profilers)
        id = catalog_callsite(catalog, caller.stack, site.frame);
    return (struct judged_stack){id, caller.is_profilers};
}

// A callsite comes after its parent.
static struct judged_stack judged(struct sample_filter *f, uint32_t stack) {
    while (f->stacks.count <= stack) {
        struct judged_stack next =
            f->stacks.count ? judge(f, f->stacks.count) : (struct judged_stack){0};
        *vec_add(&f->stacks) = next;
    }
    return f->stacks.at[stack];
}

static uint32_t not_sampled(struct catalog *catalog) {
    uint32_t name = catalog_intern(catalog, text_of(NOT_SAMPLED_NAME));
    return catalog_callsite(catalog, 0,
                            catalog_frame(catalog, catalog_unknown_mapping(catalog), 0, name));
}

// A thread that blocks in the profiler is blocked all the same, at the program's call.
static bool keeps_sample(struct sample_filter *f, struct event *sample) {
    struct judged_stack verdict = judged(f, sample->stack ?: not_sampled(f->catalog));
    sample->stack = verdict.stack;
    return !verdict.is_profilers || sampled_event_is_switch(catalog_text(
                                        f->catalog, f->catalog->classes.at[sample->class].name));
}

static bool filter_read(struct reader *reader, struct batch *out, struct error *err) {
    struct sample_filter *f = (struct sample_filter *)reader;
    if (!reader_next(f->from, out, err))
        return false;
    out->goes_on = !batch_is_end(out);
    size_t kept = 0;
    vec_each (event, &out->events) {
        event->ts += f->clock_ahead;
        if (event->kind != EVENT_SAMPLE || keeps_sample(f, event))
            out->events.at[kept++] = *event;
    }
    diagnostics_count(&f->catalog->diagnostics, &HEAP_PROFILER_SAMPLES, out->events.count - kept);
    out->events.count = kept;
    return true;
}

static void filter_close(struct reader *reader) {
    struct sample_filter *f = (struct sample_filter *)reader;
    reader_close(&f->from);
    vec_deinit(&f->stacks);
    free(f);
}

struct reader *sample_filter_open(struct reader *from, struct catalog *catalog,
                                  struct modules *modules, int64_t clock_ahead) {
    struct sample_filter *f = NEW(struct sample_filter);
    *f = (struct sample_filter){{filter_read, filter_close}, from, catalog, modules, clock_ahead};
    return &f->reader;
}
