#include "store/cache_entry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "store/archive.h"

#define MANIFEST_NAME "manifest"
#define MANIFEST_MARK                                                                              \
    "weft cache 1" // builds tidy up after each other, so a new layout needs another
#define LARGEST_MANIFEST (256 * MIB)
#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"

static const char *const FILE_NAMES[IMAGE_PARTS] = {
    [IMAGE_CELLS] = "cells",
    [IMAGE_FLOW_CELLS] = "flow-cells",
    [IMAGE_TEXTS] = "texts",
    [IMAGE_BLOCKS] = "blocks",
    [IMAGE_SPAN_PARENTS] = "span-parents",
    [IMAGE_LOG_SPANS] = "log-spans",
    [IMAGE_CATALOG] = "catalog",
};

// ---- The manifest ----

static void walk_stamps(struct archive *a, struct stamps *stamps) {
    archive_vec(a, &stamps->files);
    vec_each (file, &stamps->files)
        archive_string(a, &file->path);
}

static bool walk_mark(struct archive *a) {
    char boot[sizeof "01234567-89ab-cdef-0123-456789abcdef"];
    SCOPED(close_descriptor) int fd = open(BOOT_ID_FILE, O_RDONLY | O_CLOEXEC);
    struct text id = {boot, sizeof boot};
    return read_at(fd, boot, sizeof boot, 0) == sizeof boot &&
           text_is(archive_text(a, text_of(MANIFEST_MARK)), MANIFEST_MARK) &&
           text_equal(archive_text(a, id), id);
}

static bool walk_manifest(struct archive *a, struct manifest *m) {
    if (!walk_mark(a))
        return false;
    archive_string(a, &m->working_folder);
    archive_vec(a, &m->key);
    archive_value(a, &m->qualities);
    walk_stamps(a, &m->inputs);
    walk_stamps(a, &m->lookups);
    archive_value(a, &m->image);
    return true;
}

// Not blocking, whatever has taken the file's place.
static int open_member(int entry, const char *name) {
    return openat(entry, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static bool is_private(int entry) {
    struct stat status;
    return fstat(entry, &status) == 0 && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IRWXG | S_IRWXO));
}

bool entry_read_manifest(int entry, struct manifest *manifest) {
    SCOPED(close_descriptor) int fd = open_member(entry, MANIFEST_NAME);
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    uint64_t size = stamp_of(fd, "").size, checksum;
    if (!is_private(entry) || size < sizeof checksum || size > LARGEST_MANIFEST ||
        read_at(fd, buffer_extend(&bytes, size), size, 0) != (ssize_t)size)
        return false;
    bytes.count -= sizeof checksum;
    memcpy(&checksum, bytes.at + bytes.count, sizeof checksum);
    struct archive a = {.in = cursor_over(buffer_text(&bytes))};
    return checksum == hash_text(buffer_text(&bytes)) && walk_manifest(&a, manifest) &&
           archive_is_whole(&a);
}

uint64_t manifest_image_size(const struct manifest *manifest) {
    uint64_t size = 0;
    for (size_t part = 0; part < IMAGE_PARTS; part++)
        size += manifest->image[part].size;
    return size;
}

void manifest_deinit(struct manifest *manifest) {
    free(manifest->working_folder);
    buffer_deinit(&manifest->key);
    stamps_deinit(&manifest->inputs);
    stamps_deinit(&manifest->lookups);
    *manifest = (struct manifest){0};
}

// ---- The image ----

bool entry_restore(int entry, const struct manifest *manifest, struct store *store,
                   struct catalog *catalog, struct arena *constants) {
    int files[IMAGE_PARTS];
    bool is_untouched = true;
    for (size_t part = 0; part < IMAGE_PARTS; part++) {
        files[part] = open_member(entry, FILE_NAMES[part]);
        struct stamp now = stamp_of(files[part], "");
        is_untouched &= stamp_equal(&now, &manifest->image[part]);
    }
    bool ok = is_untouched && image_restore(files, store, catalog, constants);
    for (size_t part = 0; part < IMAGE_PARTS; part++)
        close_descriptor(&files[part]);
    return ok;
}

static bool write_member(int entry, const char *name, struct text bytes) {
    int fd = openat(entry, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return false;
    bool is_written = write_all(fd, bytes.at, bytes.size);
    return close(fd) == 0 && is_written;
}

// A temporary file on the same file system only needs a name. It is dated back, so that even a
// write within this tick of the clock changes its stamp.
static bool add_member(int entry, const char *name, struct image_file file, struct stamp *stamp) {
    static const struct timespec LONG_AGO[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = 1000000000}};
    if (!(file.fd >= 0 && link_unnamed_file(file.fd, entry, name)) &&
        !write_member(entry, name, file.bytes))
        return false;
    bool is_dated = utimensat(entry, name, LONG_AGO, 0) == 0;
    *stamp = stamp_of(entry, name);
    return is_dated && !stamp->failure && stamp->size == file.bytes.size;
}

bool entry_write(int entry, struct manifest *manifest, const struct image *image) {
    if (!is_private(entry))
        return false;
    remove_files_in(entry);
    for (size_t part = 0; part < IMAGE_PARTS; part++)
        if (!add_member(entry, FILE_NAMES[part], image->files[part], &manifest->image[part]))
            return false;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    if (!walk_manifest(&(struct archive){&bytes}, manifest))
        return false;
    uint64_t checksum = hash_text(buffer_text(&bytes));
    buffer_add(&bytes, &checksum, sizeof checksum);
    return write_member(entry, MANIFEST_NAME, buffer_text(&bytes));
}
