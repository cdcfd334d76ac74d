#include "base/stamps.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"

#define MILLISECOND (NS_PER_SECOND / 1000)
#define LONGEST_KERNEL_TICK (10 * MILLISECOND)
#define LONGEST_FILE_TICK (2 * NS_PER_SECOND) // FAT's

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec);
}

struct stamp stamp_of(int folder, const char *path) {
    struct stat s;
    if (fstatat(folder, path, &s, *path ? 0 : AT_EMPTY_PATH) != 0)
        return (struct stamp){.failure = errno};
    return (struct stamp){
        s.st_dev, s.st_ino, s.st_size, nanoseconds(s.st_mtim), nanoseconds(s.st_ctim), s.st_mode};
}

static struct stamp stamp_of_generated(const char *path) {
    char head[KIB];
    SCOPED(close_descriptor) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read_at(fd, head, sizeof head, 0);
    return size < 0 ? (struct stamp){.failure = errno}
                    : (struct stamp){.inode = hash_text((struct text){head, size})};
}

static void add(struct stamps *stamps, const char *path, bool is_generated, struct stamp stamp) {
    *vec_add(&stamps->files) =
        (struct stamped_file){format_string("%s", path), is_generated, stamp};
}

void stamps_add(struct stamps *stamps, const char *path) {
    if (!stamps || !*path)
        return;
    add(stamps, path, false, stamp_of(AT_FDCWD, path));
    stamps_settle(stamps);
}

void stamps_add_generated(struct stamps *stamps, const char *path) {
    if (stamps)
        add(stamps, path, true, stamp_of_generated(path));
}

void stamps_add_all(struct stamps *stamps, const struct stamps *others) {
    vec_each (file, &others->files)
        add(stamps, file->path, file->is_generated, file->stamp);
    stamps->are_unsure |= others->are_unsure;
}

// A lease is refused while anyone has the file open for writing, and on a network for other
// reasons too. Only the file's owner can ask for one, but anyone sees a recorder's lock.
bool file_is_at_rest(int fd) {
    struct statfs system;
    if (fstatfs(fd, &system) != 0 || system.f_blocks == 0) // such as /proc
        return false;
    if (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return false;
    uint32_t type = system.f_type;
    if (type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC)
        return true;
    // A writer who comes before the file is closed causes a signal. This one is ignored.
    fcntl(fd, F_SETSIG, SIGURG);
    return fcntl(fd, F_SETLEASE, F_RDLCK) == 0 || errno != EAGAIN;
}

void stamps_add_at_rest(struct stamps *stamps, const char *path) {
    bool is_regular = strcmp(path, "-") != 0 && S_ISREG(stamp_of(AT_FDCWD, path).mode);
    SCOPED(close_descriptor) int fd = is_regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0 && file_is_at_rest(fd))
        add(stamps, path, false, stamp_of(fd, ""));
    else
        stamps->are_unsure = true;
}

// By the clock that files get their times from.
static int64_t age_of(const struct stamp *stamp) {
    return subtract_clamped(time_on(CLOCK_REALTIME_COARSE), stamp->changed);
}

void stamps_settle(struct stamps *stamps) {
    int64_t waited = 0; // bounded, since a server's clock may be ahead
    for (; stamps->settled < stamps->files.count; stamps->settled++) {
        const struct stamp *stamp = &stamps->files.at[stamps->settled].stamp;
        bool has_long_ticks = stamp->changed % LONGEST_KERNEL_TICK == 0;
        stamps->are_unsure |= has_long_ticks && age_of(stamp) <= LONGEST_FILE_TICK;
        for (; age_of(stamp) <= 0 && waited <= LONGEST_KERNEL_TICK; waited += MILLISECOND)
            nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
}

bool stamps_hold(const struct stamps *stamps, int folder) {
    vec_each (file, &stamps->files) {
        struct stamp now =
            file->is_generated ? stamp_of_generated(file->path) : stamp_of(folder, file->path);
        if (!stamp_equal(&now, &file->stamp))
            return false;
    }
    return !stamps->are_unsure;
}

void stamps_deinit(struct stamps *stamps) {
    vec_each (file, &stamps->files)
        free(file->path);
    vec_deinit(&stamps->files);
    *stamps = (struct stamps){0};
}
