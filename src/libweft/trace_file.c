#include "libweft/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libweft/part_client.h"
#include "libweft/text.h"

enum {
    MOST_NAMES = 100000,
    LEAST_AHEAD = 1 * MIB,
    MOST_AHEAD = 32 * MIB,
};

// ---- Names ----

int weft_absolute_pattern(const char *pattern, char absolute[PATH_MAX]) {
    struct builder out = builder_on(absolute, PATH_MAX);
    if (pattern[0] != '/') {
        char folder[PATH_MAX];
        if (!getcwd(folder, sizeof folder))
            return errno;
        for (const char *c = folder; *c; c++)
            builder_add_bytes(&out, *c == '%' ? "%%" : c, *c == '%' ? 2 : 1);
        builder_add(&out, "/");
    }
    builder_add(&out, pattern);
    return out.overflowed ? ENAMETOOLONG : 0;
}

// Returns whether that part of the pattern has the process id.
static bool expand(struct builder *out, const char *pattern, const char *end) {
    bool has_pid = false;
    for (const char *c = pattern; c < end; c++) {
        if (c[0] == '%' && c[1] == 'p') {
            builder_add_number(out, (unsigned)getpid());
            has_pid = true;
            c++;
        } else {
            builder_add_bytes(out, c, 1);
            c += c[0] == '%' && c[1] == '%';
        }
    }
    return has_pid;
}

static const char *find_extension(const char *pattern) {
    const char *name = strrchr(pattern, '/') + 1, *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + strlen(name);
}

// The names for "app.fxt" are that, "app.PID.fxt", "app.PID-2.fxt" and so on. Those for "%p.fxt"
// are "PID.fxt", "PID-2.fxt" and so on; it has no number 0, which is the one that may be replaced.
static int choose_name(struct trace_file *file, const char *pattern, unsigned *number) {
    const char *extension = find_extension(pattern), *end = extension + strlen(extension);
    struct builder out = builder_on(file->path, sizeof file->path);
    bool has_pid = expand(&out, pattern, extension) || strstr(extension, "%p");
    *number = MAX(*number, (unsigned)has_pid);
    if (*number > 0 && !has_pid) {
        builder_add(&out, ".");
        builder_add_number(&out, (unsigned)getpid());
    }
    if (*number > 1) {
        builder_add(&out, "-");
        builder_add_number(&out, *number);
    }
    expand(&out, extension, end);
    return out.overflowed ? ENAMETOOLONG : 0;
}

// ---- The descriptor ----

static int open_descriptor(const char *path, int flags) {
    return weft_open_part(path, O_RDWR | flags);
}

static bool is_same_file(const struct trace_file *file, int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode;
}

// The lock survives a closed descriptor, since the mappings keep the open file alive.
static int check_descriptor(struct trace_file *file) {
    if (is_same_file(file, file->fd))
        return 0;
    file->fd = open_descriptor(file->path, 0);
    if (file->fd < 0)
        return errno;
    if (is_same_file(file, file->fd))
        return 0;
    close(file->fd);
    file->fd = -1;
    return ESTALE;
}

static int claim(struct trace_file *file, int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return ENODEV;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return EEXIST;
    // Only if need be: ext4 flushes a truncated file when it is closed.
    if (lseek(fd, 0, SEEK_END) != 0 && ftruncate(fd, 0) != 0)
        return errno;
    file->fd = fd;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->size = file->reserved = 0;
    return 0;
}

static int try_create(struct trace_file *file, bool replace) {
    int fd = open_descriptor(file->path, O_CREAT | (replace ? 0 : O_EXCL));
    if (fd < 0)
        return errno;
    int error = claim(file, fd);
    if (error)
        close(fd);
    return error;
}

int weft_file_create(struct trace_file *file, const char *pattern, bool may_replace) {
    int error = EEXIST;
    for (unsigned number = !may_replace; error == EEXIST && number < MOST_NAMES; number++) {
        error = choose_name(file, pattern, &number);
        if (!error)
            error = try_create(file, number == 0);
    }
    return error;
}

void weft_file_close(struct trace_file *file) {
    if (is_same_file(file, file->fd))
        close(file->fd);
    file->fd = -1;
}

// ---- Space ----

uint64_t weft_file_size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

static int prepare_to_grow(struct trace_file *file, size_t size) {
    return file->size + size > weft_file_size_limit() ? EFBIG : check_descriptor(file);
}

// Drops all beyond the whole pieces, reserved space included.
static void trim(struct trace_file *file) {
    if (ftruncate(file->fd, (off_t)file->size) == 0)
        file->reserved = file->size;
}

static int settle(struct trace_file *file, size_t size, int error) {
    if (error)
        trim(file);
    else
        file->size += size;
    return error;
}

static int write_at(int fd, const char *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(fd, bytes + done, size - done, (off_t)(offset + done));
        if (count <= 0)
            return count < 0 ? errno : EIO;
        done += (size_t)count;
    }
    return 0;
}

static int allocate(int fd, uint64_t offset, size_t size) {
    if (fallocate(fd, 0, (off_t)offset, (off_t)size) == 0)
        return 0;
    if (errno != EOPNOTSUPP && errno != ENOSYS)
        return errno;
    static const char zeros[4 * KIB];
    int error = 0;
    for (size_t done = 0; done < size && !error; done += sizeof zeros)
        error = write_at(fd, zeros, MIN(sizeof zeros, size - done), offset + done);
    return error;
}

static int allocate_and_map(struct trace_file *file, size_t size, uint64_t **mapping) {
    int error = allocate(file->fd, file->size, size);
    if (error)
        return error;
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, (off_t)file->size);
    if (memory == MAP_FAILED)
        return errno;
    *mapping = memory;
    return 0;
}

int weft_file_extend(struct trace_file *file, size_t size, uint64_t **mapping) {
    int error = prepare_to_grow(file, size);
    return error ? error : settle(file, size, allocate_and_map(file, size, mapping));
}

// A write into space that is already allocated costs about half as much. If this fails, the write
// will say what is wrong.
static void reserve_ahead(struct trace_file *file, size_t size) {
    if (file->size + size <= file->reserved)
        return;
    uint64_t ahead = MIN(MAX(file->size, LEAST_AHEAD), MOST_AHEAD);
    ahead = MIN(ahead, weft_file_size_limit() - file->size);
    fallocate(file->fd, FALLOC_FL_KEEP_SIZE, (off_t)file->size, (off_t)ahead);
    file->reserved = file->size + ahead;
}

int weft_file_append(struct trace_file *file, const void *bytes, size_t size) {
    int error = prepare_to_grow(file, size);
    if (error)
        return error;
    reserve_ahead(file, size);
    return settle(file, size, write_at(file->fd, bytes, size, file->size));
}

void weft_file_finish(struct trace_file *file) {
    if (check_descriptor(file) != 0)
        return;
    if (file->reserved > file->size && file->size <= weft_file_size_limit())
        trim(file);
    flock(file->fd, LOCK_UN); // a child that was made without fork may share the open file
    weft_file_close(file);
}
