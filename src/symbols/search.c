#include "symbols/search.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/file.h"
#include "symbols/debuginfod.h"

#define SYSTEM_FOLDER "/usr/lib/debug"
#define PERF_CACHE "/.debug" // in the home folder

// The user's folders.

static void shelve(struct shelf *shelf, const char *path) {
    stamps_add(shelf->lookups, path);
    struct elf_file *file = elf_file_open(path, 0);
    struct text id = file ? file->build_id : text_of("");
    *vec_add(&shelf->files) = (struct shelved){arena_string(&shelf->texts, text_of(path)),
                                               {arena_string(&shelf->texts, id), id.size}};
    elf_file_close(file);
}

static int is_inside(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

// Not with fts, which in a 32-bit glibc finds nothing in a folder whose offsets need 64 bits.
void shelf_add(struct shelf *shelf, const char *folder_or_file) {
    stamps_add(shelf->lookups, folder_or_file);
    struct dirent **entries;
    int count = scandir(folder_or_file, &entries, is_inside, versionsort);
    if (count < 0)
        return shelve(shelf, folder_or_file);
    for (int i = 0; i < count; i++) {
        SCOPED(free_string) char *path = join_path(folder_or_file, entries[i]->d_name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            shelf_add(shelf, path);
        else
            shelve(shelf, path);
        free(entries[i]);
    }
    free(entries);
}

void shelf_deinit(struct shelf *shelf) {
    vec_deinit(&shelf->files);
    arena_deinit(&shelf->texts);
}

// Judging a file.

struct search {
    const struct shelf *shelf;
    struct module_files *found;
    struct text build_id; // the trace's, and later the first file's
    // Of a file that a debug link names, where there is no build id to go by.
    bool has_checksum;
    uint32_t checksum;
    bool wants_shared_dwarf;
};

static bool is_done(const struct search *s) {
    return s->wants_shared_dwarf ? s->found->shared_dwarf != NULL
                                 : s->found->program && s->found->dwarf;
}

static bool is_right(const struct search *s, const struct elf_file *file) {
    if (s->build_id.size)
        return build_id_matches(s->build_id, file->build_id);
    if (s->has_checksum)
        return crc32_z(0, (const Bytef *)file->image.at, file->image.size) == s->checksum;
    return s->found->all.count == 0;
}

// The addresses in an object file, such as a module of the kernel, are not final.
static bool is_linked(const struct elf_file *file) {
    GElf_Ehdr header;
    return gelf_getehdr(file->elf, &header) && header.e_type != ET_REL;
}

static bool fill(struct elf_file **role, struct elf_file *file, bool is_fit) {
    if (*role || !is_fit)
        return false;
    *role = file;
    return true;
}

static bool fill_roles(const struct search *s, struct elf_file *file) {
    struct module_files *found = s->found;
    if (s->wants_shared_dwarf)
        return fill(&found->shared_dwarf, file, true);
    if (!is_linked(file))
        return false;
    bool is_used = fill(&found->program, file, file->has_code);
    is_used |= fill(&found->symtab, file, file->has_symtab);
    is_used |= fill(&found->dwarf, file, file->has_dwarf);
    return is_used;
}

// Takes over the file, which may be NULL.
static void offer(struct search *s, struct elf_file *file) {
    if (!file)
        return;
    if (!is_right(s, file)) {
        s->found->other_build = s->found->other_build ?: format_string("%s", file->path);
    } else if (fill_roles(s, file)) {
        *vec_add(&s->found->all) = file;
        s->build_id = file->build_id;
        return;
    }
    elf_file_close(file);
}

static struct elf_file *look_at(const struct search *s, const char *path, uint64_t offset) {
    stamps_add(s->shelf->lookups, path);
    return elf_file_open(path, offset);
}

// Takes over the path, which may be NULL.
static void try_path(struct search *s, char *path) {
    if (path && !is_done(s))
        offer(s, look_at(s, path, 0));
    free(path);
}

// Places.

// Some recorders give an offset for a library that is a file of its own.
static void try_container(struct search *s, const char *path, uint64_t offset) {
    if (!is_done(s))
        offer(s, look_at(s, path, offset) ?: elf_file_open(path, 0));
}

static void try_same_name(struct search *s, const char *name, uint64_t offset) {
    vec_each (file, &s->shelf->files)
        if (strcmp(basename(file->path), name) == 0)
            try_container(s, file->path, offset);
}

static char *path_by_build_id(const char *folder, struct text id, const char *ending) {
    struct buffer path = {0};
    id = build_id_unpadded(id);
    buffer_printf(&path, "%s/.build-id/", folder);
    buffer_add_hex(&path, (struct text){id.at, MIN(id.size, 1)}, 0);
    buffer_add_char(&path, '/');
    buffer_add_hex(&path, text_skip(id, MIN(id.size, 1)), 0);
    buffer_add_string(&path, ending);
    return buffer_string(&path);
}

char *perf_cache_path(struct text build_id, const char *name) {
    SCOPED(free_string) char *folder = format_string("%s" PERF_CACHE, getenv("HOME") ?: "");
    SCOPED(free_string) char *ending = format_string("/%s", name);
    return path_by_build_id(folder, build_id, ending);
}

static void try_build_id(struct search *s) {
    static const char *const IN_PERF_CACHE[] = {"elf", "debug", "vdso"};
    if (s->build_id.size == 0)
        return;
    vec_each (file, &s->shelf->files)
        if (build_id_matches(s->build_id, file->build_id))
            try_path(s, format_string("%s", file->path));
    try_path(s, path_by_build_id(SYSTEM_FOLDER, s->build_id, ".debug"));
    try_path(s, path_by_build_id(SYSTEM_FOLDER, s->build_id, ""));
    for (size_t i = 0; i < COUNT_OF(IN_PERF_CACHE); i++)
        try_path(s, perf_cache_path(s->build_id, IN_PERF_CACHE[i]));
}

// What a server lacks now it may have later, and no stamp would show that.
static void try_server(struct search *s, enum served_file kind) {
    char *path = debuginfod_fetch(kind, build_id_unpadded(s->build_id));
    if (!path && s->shelf->lookups && debuginfod_is_wanted())
        s->shelf->lookups->are_unsure = true;
    try_path(s, path);
}

static void try_servers(struct search *s) {
    if (s->build_id.size && !is_done(s) && (s->wants_shared_dwarf || !s->found->dwarf))
        try_server(s, SERVED_DEBUG_FILE);
    if (s->build_id.size && !s->wants_shared_dwarf && !s->found->program)
        try_server(s, SERVED_PROGRAM);
}

// With a slash at its end, and no links. The caller frees it.
static char *folder_of(const struct shelf *shelf, const struct elf_file *file) {
    SCOPED(free_string) char *real = realpath(file->path, NULL);
    const char *path = real ?: file->path;
    stamps_add(shelf->lookups, path);
    return format_string("%.*s", (int)(basename(path) - path), path);
}

// The places are GDB's.
static void try_linked_file(struct search *s, const char *folder, const char *name) {
    s->has_checksum = true;
    try_path(s, format_string("%s%s", folder, name));
    try_path(s, format_string("%s.debug/%s", folder, name));
    try_path(s, format_string(SYSTEM_FOLDER "%s%s", folder, name));
    try_same_name(s, name, 0);
}

// Its CRC shows that the file is right, whatever has become of the program.
static void try_recorded_link(struct search *s, const struct wanted_module *wanted) {
    const char *path = wanted->path;
    SCOPED(free_string) char *folder = format_string("%.*s", (int)(basename(path) - path), path);
    s->checksum = wanted->debug_link_crc;
    try_linked_file(s, folder, wanted->debug_link);
    s->has_checksum = false;
}

static void try_debug_link(struct search *s) {
    const struct elf_file *program = s->found->program;
    const char *name = program ? dwelf_elf_gnu_debuglink(program->elf, &s->checksum) : NULL;
    if (!name)
        return;
    SCOPED(free_string) char *folder = folder_of(s->shelf, program);
    try_linked_file(s, folder, name);
}

// The section has a path, a terminator and a build id. If that file is missing, libdw would take
// whatever is at the path, so the DWARF that needs it is given up.
static void find_shared_dwarf(const struct shelf *shelf, struct module_files *found) {
    Elf_Data *link = elf_getdata(elf_file_section(found->dwarf, ".gnu_debugaltlink"), NULL);
    if (!link || !link->d_buf)
        return;
    const char *path = link->d_buf;
    size_t path_size = strnlen(path, link->d_size) + 1;
    if (path_size < link->d_size) {
        struct text id = text_skip((struct text){path, link->d_size}, path_size);
        struct search s = {shelf, found, id, .wants_shared_dwarf = true};
        SCOPED(free_string) char *folder = folder_of(shelf, found->dwarf);
        try_path(&s, format_string("%s%s", path[0] == '/' ? "" : folder, path));
        try_build_id(&s);
        try_servers(&s);
    }
    if (!found->shared_dwarf)
        found->dwarf = NULL;
}

// It is part of the program, and so needs no build id.
static void find_mini_debug_info(struct module_files *found) {
    struct elf_file *file = elf_file_open_mini_debug_info(found->program);
    if (file && fill(&found->symtab, file, file->has_symtab))
        *vec_add(&found->all) = file;
    else
        elf_file_close(file);
}

void search_module(const struct shelf *shelf, const struct wanted_module *wanted,
                   struct module_files *found) {
    struct search s = {shelf, found, wanted->build_id};
    const char *stand_in = stand_ins_find(shelf->stand_ins, wanted->path, wanted->build_id);
    if (stand_in)
        try_container(&s, stand_in, wanted->offset);
    if (wanted->debug_link && !s.build_id.size)
        try_recorded_link(&s, wanted);
    try_same_name(&s, basename(wanted->path), wanted->offset);
    // A debug file of the user's may have given a build id to go by.
    if (!wanted->doubts_path || s.build_id.size)
        try_container(&s, wanted->path, wanted->offset);
    if (wanted->may_be_our_vdso)
        offer(&s, elf_file_open_vdso());
    try_build_id(&s);
    try_debug_link(&s);
    try_servers(&s);
    if (found->program && !found->symtab)
        find_mini_debug_info(found);
    if (found->dwarf)
        find_shared_dwarf(shelf, found);
}

void module_files_deinit(struct module_files *files) {
    vec_each (file, &files->all)
        elf_file_close(*file);
    vec_deinit(&files->all);
    free(files->other_build);
}
