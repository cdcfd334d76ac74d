#include "libweft/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libweft/crashes.h"
#include "libweft/part_client.h"
#include "libweft/text.h"
#include "wire/fxt.h"

enum {
    MOST_NAMES = 100000,
    MOST_AHEAD = 32 * MIB,
    POPULATE_WRITE = 23, // madvise(2), since Linux 5.14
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

const char *weft_find_extension(const char *path) {
    const char *name = strrchr(path, '/') + 1, *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + strlen(name);
}

// The names for "app.fxt" are that, "app.PID.fxt", "app.PID-2.fxt" and so on. Those for "%p.fxt"
// are "PID.fxt", "PID-2.fxt" and so on; it has no number 0, which is the one that may be replaced.
static int choose_name(struct trace_file *file, const char *pattern, unsigned *number) {
    const char *extension = weft_find_extension(pattern), *end = extension + strlen(extension);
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

static bool is_same_file(const struct trace_file *file, int fd, struct stat *status) {
    return fstat(fd, status) == 0 && status->st_dev == file->device &&
           status->st_ino == file->inode;
}

int weft_file_open_again(struct trace_file *file) {
    int fd = open_descriptor(file->path, 0);
    if (fd < 0 || is_same_file(file, fd, &(struct stat){0}))
        return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}

// The lock survives a closed descriptor, since the mappings keep the open file alive.
int weft_file_check(struct trace_file *file) {
    uint64_t known_size = file->size;
    struct stat status;
    for (int old = file->fd; !is_same_file(file, old, &status); old = file->fd) {
        int fd = weft_file_open_again(file);
        if (fd < 0)
            return errno;
        // Another thread that was quicker may have seen this descriptor under the old number.
        if (fd != old && !atomic_compare_exchange_strong(&file->fd, &old, fd))
            close(fd);
    }
    return (uint64_t)status.st_size < known_size ? FILE_WAS_CUT : 0;
}

static int make_empty(struct trace_file *file, int fd) {
    file->size = 0;
    file->claimed = 0;
    file->reserved = 0;
    // Only if need be: ext4 flushes a truncated file when it is closed.
    return lseek(fd, 0, SEEK_END) == 0 || ftruncate(fd, 0) == 0 ? 0 : errno;
}

static bool is_at_path(const struct trace_file *file) {
    struct stat status;
    return stat(file->path, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

// Gives EAGAIN if the file has been moved aside, by this run or by one that starts with it. `mode`
// then is the one that its successor should have.
static int claim(struct trace_file *file, int fd, mode_t *mode) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return ENODEV;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return EEXIST;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    if (weft_read_unfinished_header(fd, &(struct meta_file){0})) {
        *mode = status.st_mode & ~(mode_t)S_IFMT;
        return !is_at_path(file) || weft_keep_crash(file->path) == 0 ? EAGAIN : EEXIST;
    }
    if (*mode)
        fchmod(fd, *mode);
    return make_empty(file, fd);
}

static int try_create(struct trace_file *file, bool replace) {
    int error = EAGAIN;
    for (mode_t mode = 0; error == EAGAIN;) {
        int fd = open_descriptor(file->path, O_CREAT | (replace ? 0 : O_EXCL));
        if (fd < 0)
            return errno;
        error = claim(file, fd, &mode);
        if (error)
            close(fd);
        else
            file->fd = fd;
    }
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

bool weft_file_start_again(struct trace_file *file) {
    uint64_t first_word = 0;
    file->size = 0;
    if (weft_file_check(file) != 0 || pread(file->fd, &first_word, sizeof first_word, 0) < 0 ||
        first_word == FXT_MAGIC)
        return false;
    flock(file->fd, LOCK_EX | LOCK_NB); // in case only the mappings held it
    return make_empty(file, file->fd) == 0;
}

void weft_file_close(struct trace_file *file) {
    int fd = atomic_exchange(&file->fd, -1);
    if (is_same_file(file, fd, &(struct stat){0}))
        close(fd);
}

void weft_file_discard(struct trace_file *file) {
    struct stat status;
    if (lstat(file->path, &status) == 0 && S_ISREG(status.st_mode) && is_at_path(file))
        unlink(file->path);
    weft_file_close(file);
}

void weft_file_finish(struct trace_file *file, uint64_t size) {
    if (weft_file_check(file) != 0)
        return;
    bool has_surplus = MAX(file->reserved, file->size) > size && size <= weft_file_size_limit();
    if (has_surplus && ftruncate(file->fd, (off_t)size) == 0)
        file->size = size;
    flock(file->fd, LOCK_UN); // a child that was made without fork may share the open file
    weft_file_close(file);
}

// ---- Space ----

uint64_t weft_file_size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

static int allocate(int fd, int mode, uint64_t offset, uint64_t size) {
    return fallocate(fd, mode, (off_t)offset, (off_t)size) == 0 ? 0 : errno;
}

static bool is_unsupported(int error) {
    return error == EOPNOTSUPP || error == ENOSYS;
}

// Gets space up to `end`, and half as much again within `limit`, so that this is seldom needed. A
// write into space that is already allocated costs about half as much.
static int reserve_space(struct trace_file *file, uint64_t end, uint64_t limit) {
    uint64_t from = file->reserved, to = MIN(end + MIN(end / 2, MOST_AHEAD), limit);
    if (end <= from)
        return 0;
    int error = allocate(file->fd, FALLOC_FL_KEEP_SIZE, from, to - from);
    if (error && !is_unsupported(error))
        error = allocate(file->fd, FALLOC_FL_KEEP_SIZE, from, (to = end) - from);
    if (!error)
        atomic_raise(&file->reserved, to);
    return error;
}

// The space is got first, so that a full disk leaves no hole among the parts of other writers.
static int claim_place(struct trace_file *file, size_t size, struct file_extent *place) {
    uint64_t limit = weft_file_size_limit(), offset = file->claimed;
    int error = weft_file_check(file);
    if (error || place->size == size)
        return error ? error : place->offset + size > limit ? EFBIG : 0;
    do {
        error = offset + size > limit ? EFBIG : reserve_space(file, offset + size, limit);
        if (error && !is_unsupported(error))
            return error;
    } while (!atomic_compare_exchange_strong(&file->claimed, &offset, offset + size));
    *place = (struct file_extent){offset, size};
    return 0;
}

static int write_at(int fd, const void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count <= 0)
            return count < 0 ? errno : EIO;
        done += (size_t)count;
    }
    return 0;
}

static int write_zeros(int fd, struct file_extent place) {
    static const char zeros[4 * KIB];
    int error = 0;
    for (size_t done = 0; done < place.size && !error; done += sizeof zeros)
        error = write_at(fd, zeros, MIN(sizeof zeros, place.size - done), place.offset + done);
    return error;
}

int weft_file_add_zeros(struct trace_file *file, size_t size, struct file_extent *place) {
    int error = claim_place(file, size, place);
    if (!error && is_unsupported(error = allocate(file->fd, 0, place->offset, size)))
        error = write_zeros(file->fd, *place);
    if (!error)
        atomic_raise(&file->size, place->offset + size);
    return error;
}

int weft_file_append(struct trace_file *file, const void *bytes, size_t size,
                     struct file_extent *place) {
    int error = claim_place(file, size, place);
    if (!error)
        error = write_at(file->fd, bytes, size, place->offset);
    if (error)
        return error == EFAULT ? FILE_WAS_CUT : error; // the bytes are mapped from this file
    atomic_raise(&file->size, place->offset + size);
    *place = (struct file_extent){0};
    return 0;
}

int weft_file_extend(struct trace_file *file, size_t size, uint64_t **mapping) {
    struct file_extent place = {0};
    int error = weft_file_add_zeros(file, size, &place);
    if (error)
        return error;
    *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, (off_t)place.offset);
    return *mapping == MAP_FAILED ? errno : 0;
}

int weft_file_make_sparse(struct trace_file *file, uint64_t size) {
    if (size > weft_file_size_limit())
        return EFBIG;
    if (ftruncate(file->fd, (off_t)size) != 0)
        return errno;
    file->size = size;
    return 0;
}

// Takes the faults of a write now, where they give an error and no signal. An older kernel cannot,
// and leaves them to faults.h.
static int populate(char *memory, uint64_t offset, size_t size) {
    size_t into_page = (size_t)(offset % (size_t)getpagesize());
    return madvise(memory + offset - into_page, into_page + size, POPULATE_WRITE) == 0 ||
                   errno != EFAULT
               ? 0
               : ENOSPC;
}

int weft_file_back(struct trace_file *file, void *memory, uint64_t offset, size_t size) {
    if (offset + size <= file->reserved)
        return 0;
    int error = weft_file_check(file);
    if (!error)
        error = reserve_space(file, offset + size, file->size);
    bool is_settled = !error || error == FILE_WAS_CUT || error == ENOSPC || error == EDQUOT;
    return is_settled ? error : populate(memory, offset, size);
}
