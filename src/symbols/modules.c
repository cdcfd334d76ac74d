#include "symbols/modules.h"

#include <fnmatch.h>

#include "model/address_space.h"
#include "symbols/debuginfod.h"
#include "symbols/kernel.h"
#include "symbols/module.h"
#include "symbols/same_file.h"

static struct module_cache *cache_of(struct modules *modules) {
    if (!modules->cache) {
        modules->cache = NEW(struct module_cache);
        catalog_add(&modules->cache->symbols, 0); // so that no run is 0
        modules->cache->shelf.lookups = modules->lookups;
        modules->cache->shelf.stand_ins = modules->stand_ins;
        vec_each (folder, &modules->folders)
            shelf_add(&modules->cache->shelf, *folder);
    }
    return modules->cache;
}

// Perfetto puts a slash before every name.
enum module_kind module_kind_of(struct text path) {
    const char *name = basename(path.at);
    if (strcmp(name, KERNEL_MAPPING) == 0)
        return MODULE_KERNEL;
    if (strcmp(name, "[vdso]") == 0)
        return MODULE_VDSO;
    if (fnmatch("/tmp/perf-*.map", path.at, FNM_PATHNAME) == 0)
        return MODULE_JIT;
    return fnmatch("*.ko?(.gz|.xz|.zst)", name, FNM_EXTMATCH) == 0 ? MODULE_DRIVER : MODULE_FILE;
}

// A debug file's offsets are not the program's. But linkers put each segment at the first offset
// after the one before that is aligned as its address is.
static void read_segments(struct module *module) {
    const struct elf_file *file = module->files.program ?: module->files.all.at[0];
    GElf_Phdr header;
    uint64_t end = 0;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        uint64_t alignment = MAX(header.p_align, 1);
        uint64_t offset =
            file->has_code ? header.p_offset : end + (header.p_vaddr - end) % alignment;
        end = offset + header.p_memsz;
        if (!(header.p_flags & PF_X))
            continue;
        *vec_add(&module->segments) =
            (struct segment){header.p_vaddr, offset, header.p_memsz, alignment};
        ranges_add(&module->code, (struct range){header.p_vaddr, header.p_vaddr + header.p_memsz});
    }
    ranges_prepare(&module->code);
}

static void find_files(const struct shelf *shelf, struct module *module,
                       const struct catalog *catalog, const struct mapping *mapping, bool is_here) {
    struct wanted_module wanted = {
        module->path.at, module->build_id,
        .debug_link = mapping->debug_link ? catalog_text(catalog, mapping->debug_link).at : NULL,
        .debug_link_crc = mapping->debug_link_crc, .doubts_path = module->doubts_path};
    if (module->kind == MODULE_KERNEL)
        module->is_of_running_kernel = is_running_kernel(module->build_id, catalog);
    else if (module->kind == MODULE_VDSO)
        wanted.may_be_our_vdso =
            module->build_id.size || is_here || is_running_kernel(text_of(""), catalog);
    else if (module->kind == MODULE_FILE)
        wanted.offset = mapping->start_offset;
    else
        return;
    search_module(shelf, &wanted, &module->files);
    if (module->files.all.count)
        read_segments(module);
}

static bool doubts_path(struct modules *modules, const struct catalog *catalog,
                        const struct mapping *mapping, uint32_t source) {
    if (mapping->build_id || modules->is_recorded_here)
        return false;
    struct module_cache *cache = modules->cache;
    struct text path = catalog_text(catalog, mapping->name);
    struct text trace = catalog_text(
        catalog, (source ? &catalog->sources.at[source] : vec_last(&catalog->sources))->name);
    uint64_t names = pack_pair(string_pool_intern(&cache->strings, path),
                               string_pool_intern(&cache->strings, trace));
    uint64_t file = hash_of_file(mapping);
    if (!map_get(&cache->doubts, names, file)) {
        stamps_add(modules->lookups, path.at);
        map_put(&cache->doubts, names, file, 1 + !is_the_mapped_file(catalog, mapping, source));
    }
    return map_get(&cache->doubts, names, file) - 1;
}

struct module *modules_get_for(struct modules *modules, const struct catalog *catalog,
                               const struct mapping *mapping, uint32_t source) {
    struct module_cache *cache = cache_of(modules);
    struct string_pool *strings = &cache->strings;
    uint32_t path = string_pool_intern(strings, catalog_text(catalog, mapping->name));
    uint32_t id = string_pool_intern(strings, catalog_text(catalog, mapping->build_id));
    bool is_in_doubt = doubts_path(modules, catalog, mapping, source);
    uint64_t link = mapping->build_id ? 0 : mapping->debug_link_crc;
    uint64_t place = (mapping->start_offset * 2 + is_in_doubt) ^ link << 32;
    struct module *module = module_at(map_get(&cache->by_identity, pack_pair(path, id), place));
    if (module) {
        module->last_use = ++cache->uses;
        return module;
    }
    module = *vec_add(&cache->modules) = NEW(struct module);
    map_put(&cache->by_identity, pack_pair(path, id), place, (uintptr_t)module);
    module->last_use = ++cache->uses;
    module->path = string_pool_get(strings, path);
    module->build_id = string_pool_get(strings, id);
    module->doubts_path = is_in_doubt;
    module->kind = module_kind_of(module->path);
    find_files(&cache->shelf, module, catalog, mapping, modules->is_recorded_here);
    return module;
}

struct module *modules_get(struct modules *modules, const struct catalog *catalog,
                           const struct mapping *mapping) {
    return modules_get_for(modules, catalog, mapping,
                           catalog_mapping_source(catalog, mapping - catalog->mappings.at));
}

struct module *modules_find(struct modules *modules, const struct catalog *catalog,
                            const struct mapping *mapping) {
    struct module *module = modules_get(modules, catalog, mapping);
    return module->files.all.count && module->kind != MODULE_KERNEL ? module : NULL;
}

static uint64_t align_down(uint64_t value, uint64_t alignment) {
    return value - value % alignment;
}

// `rel_pc` has the recorder's idea of the load bias in it, which may be 0 or too small.
uint64_t module_bias(struct module *module, const struct mapping *mapping) {
    if (module->segments.count == 0 || mapping->is_whole_image)
        return 0;
    bool has_offset = mapping->exact_offset > mapping->start_offset;
    uint64_t offset = has_offset ? mapping->exact_offset - mapping->start_offset : 0;
    const struct segment *segment = module->segments.at;
    vec_each (other, &module->segments)
        if (align_down(other->offset, other->alignment) <= offset &&
            offset < other->offset + other->size)
            segment = other;
    if (module->files.program || !has_offset)
        offset = segment->offset;
    uint64_t address = align_down(segment->address, segment->alignment);
    offset = align_down(offset, segment->alignment);
    return address > offset + mapping->load_bias ? address - offset - mapping->load_bias : 0;
}

// Not before it is needed, since libdw decompresses all of it.
Dwarf *module_dwarf(struct module *module) {
    const struct module_files *files = &module->files;
    if (module->has_opened_dwarf || !files->dwarf)
        return module->dwarf;
    module->has_opened_dwarf = true;
    if (files->shared_dwarf &&
        !(module->shared_dwarf = dwarf_begin_elf(files->shared_dwarf->elf, DWARF_C_READ, NULL)))
        return NULL;
    module->dwarf = dwarf_begin_elf(files->dwarf->elf, DWARF_C_READ, NULL);
    if (module->dwarf && module->shared_dwarf)
        dwarf_setalt(module->dwarf, module->shared_dwarf);
    return module->dwarf;
}

Dwarf_Frame *module_frame_rules(struct module *module, uint64_t address) {
    if (!module->has_opened_eh_frame && module->files.program)
        module->eh_frame = dwarf_getcfi_elf(module->files.program->elf);
    module->has_opened_eh_frame = true;
    Dwarf_Frame *rules;
    bool is_found = dwarf_cfi_addrframe(module->eh_frame, address, &rules) == 0 ||
                    (module->files.dwarf && elf_file_section(module->files.dwarf, ".debug_frame") &&
                     dwarf_cfi_addrframe(dwarf_getcfi(module_dwarf(module)), address, &rules) == 0);
    return is_found ? rules : NULL;
}

bool module_section_has(const struct module *module, const char *name, uint64_t address) {
    GElf_Shdr header;
    return module->files.program &&
           gelf_getshdr(elf_file_section(module->files.program, name), &header) &&
           address - header.sh_addr < header.sh_size;
}

void modules_describe_search(struct buffer *out) {
    SCOPED(free_string) char *kept_by_perf = perf_cache_path(text_of(""), "");
    buffer_printf(out, "%s\n%s\n", kept_by_perf, debuginfod_servers());
}

void module_free(struct module *module) {
    dwarf_index_close(module->index);
    symbol_table_deinit(&module->table);
    dwarf_cfi_end(module->eh_frame);
    dwarf_end(module->dwarf);
    dwarf_end(module->shared_dwarf);
    module_files_deinit(&module->files);
    vec_deinit(&module->segments);
    ranges_deinit(&module->code);
    ranges_deinit(&module->functions);
    free(module);
}

void modules_deinit(struct modules *modules) {
    struct module_cache *cache = modules->cache;
    vec_deinit(&modules->folders);
    modules->cache = NULL;
    if (!cache)
        return;
    vec_each (module, &cache->modules)
        module_free(*module);
    vec_deinit(&cache->modules);
    vec_deinit(&cache->symbols);
    map_deinit(&cache->runs);
    map_deinit(&cache->names);
    map_deinit(&cache->by_identity);
    map_deinit(&cache->doubts);
    string_pool_deinit(&cache->strings);
    shelf_deinit(&cache->shelf);
    free(cache);
}
