#include "symbols/kernel.h"

#include <sys/utsname.h>

#include "base/cursor.h"
#include "symbols/elf_file.h"

static struct text read_start(const char *path, char *into, size_t size) {
    SCOPED(close_stream) FILE *stream = open_regular_file(path);
    return (struct text){into, stream ? fread(into, 1, size, stream) : 0};
}

static struct text take_padded(struct cursor *c, size_t size) {
    struct text bytes = cursor_take(c, size);
    cursor_take(c, MIN(-size % sizeof(Elf64_Word), cursor_left(c)));
    return bytes;
}

static bool has_build_id(struct text build_id) {
    char notes[4 * KIB];
    struct cursor c = cursor_over(read_start("/sys/kernel/notes", notes, sizeof notes));
    for (Elf64_Nhdr note; cursor_left(&c) >= sizeof note;) {
        memcpy(&note, cursor_take(&c, sizeof note).at, sizeof note);
        struct text name = take_padded(&c, note.n_namesz);
        struct text content = take_padded(&c, note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && text_starts_with(name, ELF_NOTE_GNU))
            return build_id_matches(build_id, content);
    }
    return false;
}

static bool is_of_this_boot(const struct source *source) {
    char text[sizeof "01234567-89ab-cdef-0123-456789abcdef"] = "";
    uint8_t boot_id[sizeof source->boot_id];
    read_start("/proc/sys/kernel/random/boot_id", text, sizeof text - 1);
    return parse_uuid(text, boot_id) && memcmp(boot_id, source->boot_id, sizeof boot_id) == 0;
}

static bool is_from_here(const struct catalog *catalog, const struct source *source) {
    struct utsname system;
    if (source->kernel)
        return uname(&system) == 0 &&
               text_is(catalog_text(catalog, source->kernel), system.release);
    return is_of_this_boot(source);
}

bool is_of_this_machine(const struct catalog *catalog, const struct source *source) {
    struct utsname system;
    return is_of_this_boot(source) ||
           (is_from_here(catalog, source) && uname(&system) == 0 &&
            text_is(catalog_text(catalog, source->host), system.nodename));
}

bool is_running_kernel(struct text build_id, const struct catalog *catalog) {
    if (build_id.size)
        return has_build_id(build_id);
    vec_each (source, &catalog->sources)
        if (is_from_here(catalog, source))
            return true;
    return false;
}
