#include "libweft-heap/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "libweft-heap/sampling.h"
#include "libweft/text.h"
#include "wire/build_id.h"

struct image {
    const struct link_map *map;
    const Elf64_Phdr *segments, *segments_end;
    struct build_id id;
};

static uint64_t round_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & -alignment;
}

static void find_segments(struct image *image, const Elf64_Ehdr *header) {
    if (!image->map->l_prev && !*image->map->l_name) { // the program, which may be in pieces
        image->segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
        image->segments_end = image->segments + getauxval(AT_PHNUM);
    } else if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0) {
        image->segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
        image->segments_end = image->segments + header->e_phnum;
    }
}

// Tools that patch a file may leave its headers or notes where they are not mapped.
static bool is_loaded(const struct image *image, const Elf64_Phdr *part) {
    for (const Elf64_Phdr *load = image->segments; load < image->segments_end; load++)
        if (load->p_type == PT_LOAD && load->p_flags & PF_R && part->p_vaddr >= load->p_vaddr &&
            part->p_vaddr + part->p_filesz <= load->p_vaddr + load->p_filesz)
            return true;
    return false;
}

static char *put_address(char *at, uint64_t address) {
    return text_put_hex(at, address, (64 - __builtin_clzll(address | 1) + 3) / 4);
}

// The kernel's path is absolute. The loader's may be relative to a folder that has been left.
static const char *find_path(const struct image *image, struct address_range pages,
                             char path[PATH_MAX]) {
    char link[sizeof "/proc/self/map_files/0123456789abcdef-0123456789abcdef"];
    char *dash = put_address(stpcpy(link, "/proc/self/map_files/"), pages.start);
    *put_address(stpcpy(dash, "-"), pages.end) = '\0';
    const char *name = image->map->l_name;
    ssize_t size = readlink(link, path, PATH_MAX - 1);
    if (size <= 0 && !*name)
        size = readlink("/proc/self/exe", path, PATH_MAX - 1);
    if (size <= 0)
        return name;
    path[size] = '\0';
    return path;
}

static void write_mapping(struct part *part, const struct image *image, const Elf64_Phdr *code) {
    uint64_t page = getauxval(AT_PAGESZ), start = image->map->l_addr + code->p_vaddr;
    struct address_range pages = {start & -page, round_up(start + code->p_filesz, page)};
    const char *path = find_path(image, pages, part->scratch);
    size_t path_size = strlen(path);
    struct heap_mapping *record =
        part_start_record(part, HEAP_MAPPING, sizeof *record + image->id.size + path_size);
    if (!record)
        return;
    *record = (struct heap_mapping){record->head,
                                    pages.start,
                                    pages.end,
                                    .exact_offset = code->p_offset & -page,
                                    .load_bias = code->p_vaddr - code->p_offset,
                                    .build_id_size = image->id.size,
                                    .path_size = path_size};
    if (image->id.size)
        memcpy(record->bytes, image->id.bytes, image->id.size);
    mempcpy(record->bytes + image->id.size, path, path_size);
    part_finish_record(part);
}

void modules_note(struct modules *modules, struct part *part, uintptr_t address) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return;
    uintptr_t key = (uintptr_t)found.dlfo_link_map;
    if (modules_have(modules, key) ||
        !lookup_put(&modules->ends, key, (uintptr_t)found.dlfo_map_end) ||
        !lookup_put(&modules->starts, key, (uintptr_t)found.dlfo_map_start))
        return;
    sampling_watch(key);
    struct image image = {found.dlfo_link_map};
    find_segments(&image, found.dlfo_map_start);
    for (const Elf64_Phdr *segment = image.segments; segment < image.segments_end; segment++)
        if (segment->p_type == PT_NOTE && !image.id.size && is_loaded(&image, segment))
            image.id = find_build_id((const void *)(image.map->l_addr + segment->p_vaddr),
                                     segment->p_filesz, segment->p_align);
    for (const Elf64_Phdr *segment = image.segments; segment < image.segments_end; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            write_mapping(part, &image, segment);
}

struct address_range modules_remove(struct modules *modules, uintptr_t link_map) {
    struct address_range range = {lookup_get(&modules->starts, link_map),
                                  lookup_get(&modules->ends, link_map)};
    lookup_put(&modules->starts, link_map, 0);
    sampling_unwatch(link_map);
    return range;
}
