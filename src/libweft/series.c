#include "libweft/series.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <unistd.h>

#include "libweft/crashes.h"
#include "libweft/system.h"
#include "libweft/text.h"
#include "libweft/trace_file.h"

// Beyond so many files only a sample is opened, or a start would take ever longer. A crash that is
// neither first nor among the latest in a sample is so in the whole.
enum { FILES_ALL_OPENED = 1024 };

static const struct bits MARK_WIDTH = {0, 15}, MARK_HASH = {16, 63};

struct crashed_run {
    uint64_t began;
    char name[NAME_MAX + 1];
};

struct series {
    const char *pattern;
    size_t pid_at; // in a file's name
    int folder;
    size_t living, width; // runs; and the most that a crashed one saw living
    struct crashed_run *crashes;
    size_t count, capacity;
};

static const char *file_name(const char *path) {
    return strrchr(path, '/') + 1;
}

// Where a file's name has the process id: at %p, or else after a dot before the extension.
static size_t find_pid(const char *pattern) {
    const char *extension = weft_find_extension(pattern);
    size_t at = 0, added_at = SIZE_MAX;
    for (const char *c = file_name(pattern);; c++, at++) {
        if (c == extension)
            added_at = at + 1;
        if (!*c)
            return added_at;
        if (c[0] == '%' && c[1] == 'p')
            return at;
        c += c[0] == '%' && c[1] == '%';
    }
}

static pid_t pid_in(const char *name, size_t pid_at) {
    return pid_at < strlen(name) ? (pid_t)strtol(name + pid_at, NULL, 10) : 0;
}

static uint64_t hash_of(const char *pattern, const char *name) {
    const char *program = (const char *)getauxval(AT_EXECFN) ?: "";
    program = strchr(program, '/') ? file_name(program) : program;
    uint64_t family = scatter(scatter(text_hash(program)) ^ text_hash(file_name(pattern)));
    return bits_get(MARK_HASH, scatter(family ^ text_hash(name)));
}

uint64_t weft_series_mark(const char *pattern, const char *path) {
    const char *name = file_name(path);
    return pid_in(name, find_pid(pattern)) == getpid() ? bits_put(MARK_HASH, hash_of(pattern, name))
                                                       : 0;
}

// A process that has called exec holds no lock. In a container, each run may have this one's id.
static bool has_ended(int fd, pid_t pid) {
    return flock(fd, LOCK_SH | LOCK_NB) == 0 &&
           (pid == getpid() || (kill(pid, 0) != 0 && errno == ESRCH));
}

// With no memory for it, a crash just stays.
static void add_crash(struct series *series, const char *name, const struct meta_file *header) {
    series->width = MAX(series->width, (size_t)bits_get(MARK_WIDTH, header->series));
    if (series->count == series->capacity) {
        size_t capacity = 2 * series->capacity + KEPT_CRASHES;
        struct crashed_run *crashes = realloc(series->crashes, capacity * sizeof *crashes);
        if (!crashes)
            return;
        series->crashes = crashes;
        series->capacity = capacity;
    }
    struct crashed_run *run = &series->crashes[series->count++];
    run->began = header->realtime;
    text_copy(run->name, sizeof run->name, name);
}

static void examine(struct series *series, const char *name) {
    int fd =
        openat(series->folder, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return;
    struct meta_file header;
    if (weft_read_unfinished_header(fd, &header) &&
        bits_get(MARK_HASH, header.series) == hash_of(series->pattern, name)) {
        if (!has_ended(fd, pid_in(name, series->pid_at)))
            series->living++;
        else if (weft_read_unfinished_header(fd, &header)) // it may have finished meanwhile
            add_crash(series, name, &header);
    }
    close(fd);
}

static void survey(struct series *series, DIR *folder, const char *own_name) {
    uint64_t seed = weft_random(), seen = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, own_name, series->pid_at) != 0 ||
            strcmp(entry->d_name, own_name) == 0 ||
            (entry->d_type != DT_REG && entry->d_type != DT_UNKNOWN))
            continue;
        seen++;
        if (scatter(seed + seen) % seen < FILES_ALL_OPENED)
            examine(series, entry->d_name);
    }
}

static int compare_beginnings(const void *a, const void *b) {
    const struct crashed_run *left = a, *right = b;
    return (left->began > right->began) - (left->began < right->began);
}

static void remove_middle_crashes(const struct series *series) {
    if (series->count <= KEPT_CRASHES * series->width)
        return;
    qsort(series->crashes, series->count, sizeof *series->crashes, compare_beginnings);
    for (size_t i = series->width; i < series->count - (KEPT_CRASHES - 1) * series->width; i++)
        unlinkat(series->folder, series->crashes[i].name, 0);
}

uint64_t weft_series_join(const char *pattern, const char *path) {
    // Not on the stack, which may be a small one. Only one thread starts tracing at a time.
    static char folder_path[PATH_MAX];
    const char *own_name = file_name(path);
    text_copy(folder_path, (size_t)(own_name - path) + 1, path);
    struct series series = {pattern, find_pid(pattern), .living = 1, .width = 1};
    DIR *folder = opendir(folder_path);
    if (folder) {
        series.folder = dirfd(folder);
        survey(&series, folder, own_name);
        remove_middle_crashes(&series);
        free(series.crashes);
        closedir(folder);
    }
    return weft_series_mark(pattern, path) |
           bits_put(MARK_WIDTH, MIN((uint64_t)series.living, bits_max(MARK_WIDTH)));
}
