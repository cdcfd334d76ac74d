#include "symbols/symbolizer.h"

#include "symbols/module.h"
#include "wire/functions.h"

#define HEX_DIGITS "0123456789abcdef"
#define ADDRESS_MARK "+0x"

// Frames.

// What the frames of a mapping are looked up in.
struct target {
    const struct mapping *mapping;
    struct module *module;
    uint64_t bias;
};

// Each boot moves the kernel as a whole.
static struct target kernel_target(struct symbolizer *s, const struct mapping *mapping) {
    struct module *module = modules_get(s->modules, s->catalog, mapping);
    uint64_t text = module_table(s->modules->cache, module)->kernel_text;
    return (struct target){mapping, module,
                           text && mapping->start_offset ? text - mapping->start_offset : 0};
}

// Drivers are in kallsyms too, but only until the next boot, which moves each on its own.
static struct module *kernel_of_this_boot(struct symbolizer *s) {
    vec_each (mapping, &s->catalog->mappings) {
        if (module_kind_of(catalog_text(s->catalog, mapping->name)) != MODULE_KERNEL)
            continue;
        struct target kernel = kernel_target(s, mapping);
        bool is_this_boot =
            kernel.module->is_of_running_kernel && mapping->start_offset && kernel.bias == 0;
        return is_this_boot ? kernel.module : NULL;
    }
    return NULL;
}

static struct target target_of(struct symbolizer *s, const struct mapping *mapping) {
    struct module *module = modules_get(s->modules, s->catalog, mapping);
    if (module->kind == MODULE_KERNEL)
        return kernel_target(s, mapping);
    if (module->kind == MODULE_DRIVER)
        return (struct target){mapping, kernel_of_this_boot(s) ?: module};
    return (struct target){mapping, module, module_bias(module, mapping)};
}

static bool has_source_file(const struct symbol *symbols, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (symbols[i].file)
            return true;
    return false;
}

static uint32_t import_string(struct symbolizer *s, uint32_t string) {
    return catalog_intern(s->catalog, string_pool_get(&s->modules->cache->strings, string));
}

// Gives the first of them in the catalog.
static uint32_t import_run(struct symbolizer *s, struct symbol_run run) {
    uint32_t first = s->catalog->symbols.count;
    for (const struct symbol *symbol = run.at; symbol < run.at + run.count; symbol++)
        catalog_add(&s->catalog->symbols, first, import_string(s, symbol->name),
                    import_string(s, symbol->file), symbol->line);
    return first;
}

// `imported` has the catalog's copies of the cache's runs, since many processes share a library.
static void symbolize_frame(struct symbolizer *s, struct frame *frame, struct target target,
                            struct map *imported) {
    struct module_cache *cache = s->modules->cache;
    uint64_t address = frame_address(frame) + target.bias;
    struct symbol_run run = module_lookup(cache, target.module, address);
    if (run.count == 0 && !frame->symbols && !frame->name) {
        missing_symbols_add(&s->missing, target.module);
        const struct range *function = module_function_at(target.module, address);
        if (function)
            frame->into_function = address - function->start + frame->is_return_address;
    }
    if (run.count == 0 || (frame->symbols && !has_source_file(run.at, run.count)))
        return;
    uint64_t key = run.at - cache->symbols.at;
    frame->symbols = map_get(imported, key, 0) ?: import_run(s, run);
    frame->symbol_count = run.count;
    frame->has_own_line = false;
    map_put(imported, key, 0, frame->symbols);
}

// Reading kallsyms takes a tenth of a second, and gives only names.
static bool may_have_lines(struct symbolizer *s, const struct mapping *mapping) {
    const struct module *module = modules_get(s->modules, s->catalog, mapping);
    return (module->kind != MODULE_KERNEL && module->kind != MODULE_DRIVER) || module->files.dwarf;
}

static bool wants_symbols(struct symbolizer *s, const struct frame *frame) {
    const struct mapping *mapping = &s->catalog->mappings.at[frame->mapping];
    if (!mapping->name || frame->is_settled)
        return false;
    if (!frame->symbols || (frame->has_own_line && !frame->name))
        return true;
    return !has_source_file(&s->catalog->symbols.at[frame->symbols], frame->symbol_count) &&
           may_have_lines(s, mapping);
}

void symbolize_frames(struct symbolizer *s) {
    struct catalog *catalog = s->catalog;
    VEC(uint32_t) ids = {0};
    for (; s->frames_done < catalog->frames.count; s->frames_done++)
        if (wants_symbols(s, &catalog->frames.at[s->frames_done]))
            *vec_add(&ids) = s->frames_done;
    vec_each (id, &catalog->live.reused_frames)
        if (wants_symbols(s, &catalog->frames.at[*id]))
            *vec_add(&ids) = *id;
    catalog->live.reused_frames.count = 0;
    vec_sort(&ids, catalog_compare_frames, catalog);
    VEC(struct target) targets = {0}; // by mapping
    SCOPED(map_deinit) struct map imported = {0};
    vec_each (id, &ids) {
        struct frame *frame = &catalog->frames.at[*id];
        struct target *target = vec_slot(&targets, frame->mapping);
        if (!target->module)
            *target = target_of(s, &catalog->mappings.at[frame->mapping]);
        symbolize_frame(s, frame, *target, &imported);
    }
    vec_deinit(&targets);
    vec_deinit(&ids);
}

// Function spans (wire/functions.h).

// The digits after the last mark, if nothing else follows it; or NULL.
static const char *hex_after(struct text text, const char *mark) {
    const char *at = memrchr(text.at, mark[0], text.size);
    if (!at || !text_starts_with(text_of(at), mark))
        return NULL;
    at += strlen(mark);
    return at + strspn(at, HEX_DIGITS) == text.at + text.size ? at : NULL;
}

static bool is_of_span(const struct catalog *catalog, const struct event_class *class) {
    return text_is(catalog_text(catalog, class->category), FUNCTION_CATEGORY);
}

bool class_is_function_address(const struct catalog *catalog, const struct event_class *class) {
    return class->file && class->line == 0 &&
           (is_of_span(catalog, class) ||
            text_starts_with(catalog_text(catalog, class->name), CALL_PREFIX)) &&
           hex_after(catalog_text(catalog, class->name), ADDRESS_MARK) &&
           hex_after(catalog_text(catalog, class->file), "@");
}

// Unless several builds have been at that path.
static void take_debug_link(const struct catalog *catalog, struct mapping *mapping) {
    const struct mapping *found = &catalog->mappings.at[0];
    vec_each (other, &catalog->mappings) {
        if (other->name != mapping->name || other->build_id)
            continue;
        if (found->name && found->debug_link_crc != other->debug_link_crc)
            return;
        found = other;
    }
    mapping->debug_link = found->debug_link;
    mapping->debug_link_crc = found->debug_link_crc;
}

static struct mapping mapping_of_site(struct catalog *catalog, struct text site) {
    const char *hex = hex_after(site, "@");
    uint32_t path = catalog_intern(catalog, (struct text){site.at, hex - 1 - site.at});
    SCOPED(buffer_deinit) struct buffer id = {0};
    for (; hex[0] && hex[1]; hex += 2)
        buffer_add_char(&id, (char)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16));
    struct mapping mapping = {path, catalog_intern(catalog, buffer_text(&id))};
    if (!mapping.build_id)
        take_debug_link(catalog, &mapping);
    return mapping;
}

uint32_t symbolize_class(struct symbolizer *s, struct event_class class) {
    struct catalog *catalog = s->catalog;
    struct mapping mapping = mapping_of_site(catalog, catalog_text(catalog, class.file));
    uint64_t address =
        strtoull(hex_after(catalog_text(catalog, class.name), ADDRESS_MARK), NULL, 16);
    struct module *module = modules_get_for(s->modules, catalog, &mapping, 0);
    struct symbol_run run = module_lookup(s->modules->cache, module, address);
    if (run.count == 0) {
        missing_symbols_add(&s->missing, module);
        return 0;
    }
    const struct symbol *real = &run.at[is_of_span(catalog, &class) ? run.count - 1 : 0];
    class.name = import_string(s, real->name);
    class.file = import_string(s, real->file);
    class.line = real->line;
    return catalog_class(catalog, class);
}

void symbolizer_forget(struct symbolizer *s, const struct marks *marks) {
    missing_symbols_forget(&s->missing);
    modules_forget(s->modules, marks);
}

void symbolizer_deinit(struct symbolizer *s) {
    missing_symbols_deinit(&s->missing);
}
