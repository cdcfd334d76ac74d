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
    char *folder = format_string("%s.parts-XXXXXX",
                                 output_is_provisional(&trial) ? trial.target : DEFAULT_OUTPUT);
    parts->folder = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
    return parts->folder || fail(err, "%s: %s", folder, strerror(errno));
}

bool parts_remove_if_empty(const struct parts *parts) {
    return rmdir(parts->folder) == 0;
}

static int is_inside(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

// NULL if there are several. The caller frees it.
static char *only_part(const struct parts *parts) {
    struct dirent **entries = NULL;
    int count = scandir(parts->folder, &entries, is_inside, NULL);
    char *path = count == 1 ? join_path(parts->folder, entries[0]->d_name) : NULL;
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return path;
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
    SCOPED(free_string) char *path = parts->target ? only_part(parts) : NULL;
    SCOPED(close_descriptor) int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW) : -1;
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0 && recording_is_sound(fd, losses) &&
           make_like_new_file(fd) && rename(path, parts->target) == 0;
}

bool parts_move_perf_file(const struct parts *parts, const char *output, struct error *err) {
    SCOPED(free_string) char *part = join_path(parts->folder, PERF_PART);
    return rename(part, output) == 0 || fail(err, "%s: %s", output, strerror(errno));
}

void parts_remove(const struct parts *parts) {
    remove_flat_folder(parts->folder);
}

void parts_deinit(struct parts *parts) {
    free(parts->folder);
    free(parts->target);
    *parts = (struct parts){0};
}
