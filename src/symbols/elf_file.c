#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/codec.h"
#include "base/file.h"

#define LARGEST_MINI_DEBUG_INFO (256 * MIB)

enum { XXHASH_ID_SIZE = 8, MD5_ID_SIZE = 16, PERF_ID_SIZE = 20 };

FILE *open_regular_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // in case it has just been replaced
    return fd < 0 ? NULL : fdopen(fd, "r");
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name) {
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            strcmp(elf_strptr(file->elf, names, header.sh_name) ?: "", name) == 0)
            return section;
    return NULL;
}

static bool lacks_code(Elf *elf) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            return header.sh_type == SHT_NOBITS;
    return false;
}

// Takes over the mapped image. libelf writes to it when it decompresses a section.
static struct elf_file *open_image(const char *path, char *image, size_t size, uint64_t offset) {
    struct elf_file *file = NEW(struct elf_file);
    file->path = format_string("%s", path);
    file->image = (struct text){image, size};
    elf_version(EV_CURRENT);
    file->elf = elf_memory(image + offset, size - offset);
    if (elf_kind(file->elf) != ELF_K_ELF) {
        elf_file_close(file);
        return NULL;
    }
    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = id_size > 0 ? (struct text){id, id_size} : text_of("");
    file->has_code = !lacks_code(file->elf);
    file->has_symtab = elf_file_section(file, ".symtab");
    file->has_dwarf =
        elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
    return file;
}

struct elf_file *elf_file_open(const char *path, uint64_t offset) {
    SCOPED(close_stream) FILE *stream = open_regular_file(path);
    struct stat status;
    if (!stream || fstat(fileno(stream), &status) != 0 || offset >= (uint64_t)status.st_size)
        return NULL;
    char *image = map_file(fileno(stream), status.st_size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_NORESERVE);
    return image ? open_image(path, image, status.st_size, offset) : NULL;
}

struct elf_file *elf_file_open_vdso(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    size_t size = header->e_shoff + header->e_shnum * header->e_shentsize; // they come last
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return copy == MAP_FAILED ? NULL : open_image("[vdso]", memcpy(copy, header, size), size, 0);
}

// GDB's manual, "MiniDebugInfo": an ELF file, compressed by xz. Memory is taken only as it fills.
struct elf_file *elf_file_open_mini_debug_info(const struct elf_file *file) {
    Elf_Data *data = elf_getdata(elf_file_section(file, ".gnu_debugdata"), NULL);
    if (!data || !data->d_buf)
        return NULL;
    size_t room = MIN((uint64_t)data->d_size * MAX_COMPRESSION_RATIO, LARGEST_MINI_DEBUG_INFO);
    uint8_t *image = mmap(NULL, room, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (image == MAP_FAILED)
        return NULL;
    size_t used = 0, size = 0;
    if (lzma_stream_buffer_decode(&(uint64_t){LARGEST_MINI_DEBUG_INFO}, 0, NULL, data->d_buf, &used,
                                  data->d_size, image, &size, room) == LZMA_OK &&
        mremap(image, room, size, 0) != MAP_FAILED)
        return open_image(file->path, (char *)image, size, 0);
    munmap(image, room);
    return NULL;
}

void elf_file_close(struct elf_file *file) {
    if (!file)
        return;
    elf_end(file->elf);
    munmap((void *)file->image.at, file->image.size);
    free(file->path);
    free(file);
}

struct text build_id_unpadded(struct text recorded) {
    size_t used = recorded.size;
    while (used && recorded.at[used - 1] == 0)
        used--;
    if (recorded.size == PERF_ID_SIZE && used <= MD5_ID_SIZE)
        recorded.size = used > XXHASH_ID_SIZE ? MD5_ID_SIZE : used ? XXHASH_ID_SIZE : 0;
    return recorded;
}

bool build_id_matches(struct text recorded, struct text actual) {
    if (recorded.size != PERF_ID_SIZE || actual.size == 0)
        return text_equal(recorded, actual);
    char fitted[PERF_ID_SIZE] = {0};
    memcpy(fitted, actual.at, MIN(actual.size, sizeof fitted));
    return memcmp(recorded.at, fitted, sizeof fitted) == 0;
}
