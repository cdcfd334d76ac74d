#include "base/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/codec.h"
#include "base/file.h"

#define MAX_WHOLE_SIZE (64 * MIB)

// Members.

char *archive_plain_name(const char *name) {
    struct buffer plain = {0};
    for (size_t size; *(name += strspn(name, "/")); name += size) {
        struct text part = {name, size = strcspn(name, "/")};
        if (text_is(part, "..")) {
            while (plain.count && plain.at[--plain.count] != '/') {
            }
        } else if (!text_is(part, ".")) {
            buffer_add_string(&plain, plain.count ? "/" : "");
            buffer_add_text(&plain, part);
        }
    }
    return buffer_string(&plain);
}

bool archive_holds(const struct unpacked_archive *archive, const char *path) {
    return archive && text_starts_with(text_of(path), archive->path) &&
           strchr("/", path[strlen(archive->path)]);
}

static char *name_in(const struct unpacked_archive *archive, const char *path) {
    return archive_plain_name(path + strlen(archive->path));
}

// The index of the first member whose name does not sort before that.
static size_t first_from(const struct unpacked_archive *archive, const char *name) {
    size_t low = 0, high = archive->members.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(archive->members.at[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct archive_member *archive_member_at(const struct unpacked_archive *archive, const char *path) {
    SCOPED(free_string) char *name = name_in(archive, path);
    size_t index = first_from(archive, name);
    return index < archive->members.count && strcmp(archive->members.at[index].name, name) == 0
               ? &archive->members.at[index]
               : NULL;
}

bool archive_read(const struct unpacked_archive *archive, const struct archive_member *member,
                  void *into, size_t size, uint64_t offset, struct error *err) {
    return !size || spool_read_settled(&archive->bytes, into, size, member->offset + offset, err);
}

bool archive_count_unpacked(struct unpacked_archive *archive, struct archive_member *member,
                            uint64_t size) {
    uint64_t growth = size - MIN(member->unpacked, size);
    member->unpacked += growth;
    return !is_unpacked_too_far(
        __atomic_add_fetch(&archive->unpacked_size, growth, __ATOMIC_RELAXED),
        archive->packed_size);
}

char *archive_top_folder(const struct unpacked_archive *archive) {
    size_t size = 0;
    const char *first = archive->members.count ? archive->members.at->name : "";
    for (size_t i = 0; first[i] && first[i] == vec_last(&archive->members)->name[i]; i++)
        size = first[i] == '/' ? i : size;
    return format_string("%s%s%.*s", archive->path, size ? "/" : "", (int)size, first);
}

// What the names of a folder's members start with.
static char *prefix_of(const struct unpacked_archive *archive, const char *path) {
    SCOPED(free_string) char *name = name_in(archive, path);
    return format_string("%s%s", name, *name ? "/" : "");
}

static bool has_prefix(const struct unpacked_archive *archive, size_t index, const char *prefix) {
    return index < archive->members.count &&
           strncmp(archive->members.at[index].name, prefix, strlen(prefix)) == 0;
}

// Folders, in an archive or not.

struct folder_entry entry_at(const struct unpacked_archive *archive, const char *path) {
    struct stat status;
    if (!archive_holds(archive, path))
        return stat(path, &status) != 0  ? (struct folder_entry){ENTRY_MISSING}
               : S_ISREG(status.st_mode) ? (struct folder_entry){ENTRY_FILE, status.st_size}
               : S_ISDIR(status.st_mode) ? (struct folder_entry){ENTRY_FOLDER}
                                         : (struct folder_entry){ENTRY_OTHER};
    const struct archive_member *member = archive_member_at(archive, path);
    if (member)
        return (struct folder_entry){ENTRY_FILE, member->size};
    SCOPED(free_string) char *prefix = prefix_of(archive, path);
    bool is_folder = !*prefix || has_prefix(archive, first_from(archive, prefix), prefix);
    errno = ENOENT;
    return (struct folder_entry){is_folder ? ENTRY_FOLDER : ENTRY_MISSING};
}

static void list_members(const struct unpacked_archive *archive, const char *path,
                         folder_entries *entries) {
    SCOPED(free_string) char *prefix = prefix_of(archive, path);
    for (size_t i = first_from(archive, prefix); has_prefix(archive, i, prefix);) {
        const struct archive_member *member = &archive->members.at[i];
        const char *rest = member->name + strlen(prefix), *slash = strchr(rest, '/');
        SCOPED(free_string) char *name = format_string("%.*s", (int)strcspn(rest, "/"), rest);
        if (*name != '.')
            *vec_add(entries) = (struct folder_entry){
                slash ? ENTRY_FOLDER : ENTRY_FILE, slash ? 0 : member->size, join_path(path, name)};
        SCOPED(free_string) char *after_folder = format_string("%s%s%c", prefix, name, '/' + 1);
        i = slash ? first_from(archive, after_folder) : i + 1;
    }
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static bool list_files(const char *path, folder_entries *entries) {
    struct dirent **found = NULL;
    int count = scandir(path, &found, is_visible, NULL);
    for (int i = 0; i < count; i++) {
        char *inner = join_path(path, found[i]->d_name);
        struct folder_entry entry = entry_at(NULL, inner);
        struct stat status;
        if (entry.kind == ENTRY_FOLDER && (lstat(inner, &status) != 0 || !S_ISDIR(status.st_mode)))
            entry.kind = ENTRY_OTHER;
        entry.path = inner;
        *vec_add(entries) = entry;
        free(found[i]);
    }
    free(found);
    return count >= 0;
}

static int compare_entries(const void *a, const void *b, void *context) {
    const struct folder_entry *first = a, *second = b;
    (void)context;
    return strverscmp(basename(first->path), basename(second->path));
}

bool list_folder(const struct unpacked_archive *archive, const char *path,
                 folder_entries *entries) {
    if (archive_holds(archive, path))
        list_members(archive, path, entries);
    else if (!list_files(path, entries))
        return false;
    vec_sort(entries, compare_entries, NULL);
    return true;
}

void folder_entries_deinit(folder_entries *entries) {
    vec_each (entry, entries)
        free(entry->path);
    vec_deinit(entries);
}

size_t read_entry_at(const struct unpacked_archive *archive, const char *path, void *into,
                     size_t size, uint64_t offset) {
    struct folder_entry file = entry_at(archive, path);
    size = MIN(size, file.size - MIN(offset, file.size));
    if (size == 0)
        return 0;
    if (archive_holds(archive, path)) {
        const struct archive_member *member = archive_member_at(archive, path);
        return archive_read(archive, member, into, size, offset, &(struct error){0}) ? size : 0;
    }
    SCOPED(close_descriptor) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t got = read_at(fd, into, size, offset);
    return MAX(got, 0);
}

void read_entry(const struct unpacked_archive *archive, const char *path, struct buffer *bytes) {
    uint64_t size = entry_at(archive, path).size;
    size = MIN(size, MAX_WHOLE_SIZE);
    bytes->count += read_entry_at(archive, path, buffer_room(bytes, size), size, 0);
}
