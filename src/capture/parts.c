#include "capture/parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/fxt/fxt.h"
#include "formats/fxt/soundness.h"
#include "pipeline/export.h"

static bool takes_a_recording(const struct output *out, const char *path,
                              const struct format *format) {
    return format == &FXT_FORMAT && output_is_provisional(out) &&
           compression_of_name(path, &(struct text){0}) == COMPRESSION_NONE;
}

bool parts_init(struct parts *parts, const char *output, const struct format *format,
                struct error *err) {
    SCOPED(output_deinit) struct output trial = {0};
    if (!export_open(&trial, format, output, err))
        return false;
    if (takes_a_recording(&trial, output, format))
        parts->target = format_string("%s", trial.target);
    SCOPED(free_string)
    char *folder = format_string("%s" PARTS_MARK "XXXXXX",
                                 output_is_provisional(&trial) ? trial.target : DEFAULT_OUTPUT);
    parts->folder = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
    return parts->folder || fail(err, "%s: %s", folder, strerror(errno));
}

static int is_inside(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

void parts_list(struct parts *parts) {
    struct dirent **entries = NULL;
    int count = scandir(parts->folder, &entries, is_inside, NULL);
    for (int i = 0; i < count; i++) {
        *vec_add(&parts->paths) = join_path(parts->folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

size_t parts_count(const struct parts *parts, const char *ending) {
    size_t count = 0;
    vec_each (path, &parts->paths)
        count += text_ends_with(text_of(*path), ending);
    return count;
}

static int open_to_read(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

// A writer has its file locked. It gives up a new file that it finds locked, so empty ones are not
// tried.
size_t parts_count_in_use(const struct parts *parts) {
    size_t count = 0;
    vec_each (path, &parts->paths) {
        SCOPED(close_descriptor) int fd = open_to_read(*path);
        count += fd >= 0 && lseek(fd, 0, SEEK_END) > 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 &&
                 errno == EWOULDBLOCK;
    }
    return count;
}

// The program may have run as another user, or with another umask.
static bool make_like_new_file(int fd) {
    mode_t mask = umask(0);
    umask(mask);
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
           fchmod(fd, DEFFILEMODE & ~mask) == 0;
}

bool parts_move_lone_recording(const struct parts *parts, struct diagnostics *losses) {
    const char *path = parts->target && parts->paths.count == 1 ? parts->paths.at[0] : NULL;
    SCOPED(close_descriptor) int fd = path ? open_to_read(path) : -1;
    return fd >= 0 && recording_is_sound(fd, losses) && make_like_new_file(fd) &&
           rename(path, parts->target) == 0;
}

bool parts_move_perf_file(const struct parts *parts, const char *output, struct error *err) {
    SCOPED(free_string) char *part = join_path(parts->folder, PERF_PART);
    return rename(part, output) == 0 || fail(err, "%s: %s", output, strerror(errno));
}

void parts_remove(const struct parts *parts) {
    vec_each (path, &parts->paths)
        unlink(*path);
}

bool parts_remove_folder(const struct parts *parts) {
    return rmdir(parts->folder) == 0 || errno == ENOENT;
}

void parts_deinit(struct parts *parts) {
    vec_each (path, &parts->paths)
        free(*path);
    vec_deinit(&parts->paths);
    stand_ins_deinit(&parts->stand_ins);
    free(parts->folder);
    free(parts->target);
    *parts = (struct parts){0};
}
