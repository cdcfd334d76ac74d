// build_id.h: finds GNU's build id among ELF notes that are in memory.
#pragma once

#include <link.h>
#include <string.h>

struct build_id {
    const unsigned char *bytes;
    size_t size; // 0 if there is none
};

static inline struct build_id find_build_id(const void *notes, size_t size, size_t alignment) {
    const size_t slack = alignment == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)((const char *)notes + at);
        size_t content = (at + sizeof *note + note->n_namesz + slack) & ~slack;
        if (content > size || note->n_descsz > size - content)
            break;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return (struct build_id){(const unsigned char *)notes + content, note->n_descsz};
        at = (content + note->n_descsz + slack) & ~slack;
    }
    return (struct build_id){0};
}

static inline struct build_id loaded_build_id(const struct dl_phdr_info *module) {
    struct build_id id = {0};
    for (size_t i = 0; i < module->dlpi_phnum && !id.size; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            id = find_build_id((const void *)(module->dlpi_addr + segment->p_vaddr),
                               segment->p_memsz, segment->p_align);
    }
    return id;
}
