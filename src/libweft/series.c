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

// Beyond so many files only a sample is opened, or a start would take ever longer. A crash that is
// neither first nor among the latest in a sample is so in the whole.
enum { FILES_ALL_OPENED = 1024 };

struct crashed_run {
    uint64_t began;
    char name[NAME_MAX + 1];
};

struct series {
    const char *pattern;
    size_t pid_at; // in a file's name
    int folder;
    size_t count;
    struct crashed_run kept[KEPT_CRASHES + 1]; // oldest first
};

static const char *file_name(const char *path) {
    return strrchr(path, '/') + 1;
}

// Where the pattern puts the process id in a file's name, or SIZE_MAX.
static size_t find_pid(const char *pattern) {
    size_t at = 0;
    for (const char *c = file_name(pattern); *c; c++, at++) {
        if (c[0] == '%' && c[1] == 'p')
            return at;
        c += c[0] == '%' && c[1] == '%';
    }
    return SIZE_MAX;
}

static uint64_t mark_of(const char *pattern, const char *name) {
    const char *program = (const char *)getauxval(AT_EXECFN) ?: "";
    program = strchr(program, '/') ? file_name(program) : program;
    return scatter(scatter(text_hash(program)) ^ text_hash(file_name(pattern))) ^ text_hash(name);
}

uint64_t weft_series_mark(const char *pattern, const char *path) {
    return find_pid(pattern) == SIZE_MAX ? 0 : mark_of(pattern, file_name(path));
}

// A process that has called exec holds no lock. In a container, each run may have this one's id.
static bool has_ended(int fd, pid_t pid) {
    return flock(fd, LOCK_SH | LOCK_NB) == 0 &&
           (pid == getpid() || (kill(pid, 0) != 0 && errno == ESRCH));
}

// Gives when the run began, or 0 if the file is no crash of this series.
static uint64_t time_of_crash(const struct series *series, const char *name) {
    int fd =
        openat(series->folder, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return 0;
    struct meta_file header;
    pid_t pid = (pid_t)strtol(name + series->pid_at, NULL, 10);
    // The header is read again, since the run may have finished just before it ended.
    bool is_crash = weft_read_unfinished_header(fd, &header) &&
                    header.series == mark_of(series->pattern, name) && has_ended(fd, pid) &&
                    weft_read_unfinished_header(fd, &header);
    close(fd);
    return is_crash ? header.realtime : 0;
}

static void add_crash(struct series *series, const char *name, uint64_t began) {
    struct crashed_run *run = &series->kept[series->count++];
    for (; run > series->kept && run[-1].began > began; run--)
        run[0] = run[-1];
    run->began = began;
    text_copy(run->name, sizeof run->name, name);
    if (series->count <= KEPT_CRASHES)
        return;
    unlinkat(series->folder, series->kept[1].name, 0);
    memmove(&series->kept[1], &series->kept[2], (--series->count - 1) * sizeof *run);
}

void weft_series_prune(const char *pattern, const char *path) {
    // Not on the stack, which may be a small one. Only one thread starts tracing at a time.
    static struct series series;
    static char folder_path[PATH_MAX];
    const char *own_name = file_name(path);
    text_copy(folder_path, (size_t)(own_name - path) + 1, path);
    DIR *folder = opendir(folder_path);
    if (!folder)
        return;
    series = (struct series){pattern, find_pid(pattern), dirfd(folder)};
    uint64_t seed = weft_random(), seen = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, own_name, series.pid_at) != 0 ||
            (entry->d_type != DT_REG && entry->d_type != DT_UNKNOWN))
            continue;
        seen++;
        bool is_sampled = scatter(seed + seen) % seen < FILES_ALL_OPENED;
        uint64_t began = is_sampled ? time_of_crash(&series, entry->d_name) : 0;
        if (began)
            add_crash(&series, entry->d_name, began);
    }
    closedir(folder);
}
