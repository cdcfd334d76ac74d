#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

ssize_t read_at(int fd, void *into, size_t size, uint64_t offset) {
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)into + done, size - done, (off_t)(offset + done));
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += MAX(got, 0);
    }
    return (ssize_t)done;
}

static bool write_fully(int fd, const char *bytes, size_t size, const uint64_t *offset) {
    for (size_t done = 0; done < size;) {
        ssize_t put = offset ? pwrite(fd, bytes + done, size - done, (off_t)(*offset + done))
                             : write(fd, bytes + done, size - done);
        if (put < 0 && errno != EINTR)
            return false;
        done += MAX(put, 0);
    }
    return true;
}

bool read_to_end(int fd, struct buffer *bytes) {
    const size_t step = 4 * KIB, before = bytes->count;
    for (ssize_t got; (got = read(fd, buffer_room(bytes, step), step)) > 0;)
        bytes->count += got;
    return bytes->count > before;
}

bool read_whole_file(const char *path, struct buffer *bytes) {
    SCOPED(close_descriptor) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd >= 0 && read_to_end(fd, bytes);
}

bool write_at(int fd, const void *bytes, size_t size, uint64_t offset) {
    return write_fully(fd, bytes, size, &offset);
}

bool write_all(int fd, const void *bytes, size_t size) {
    return write_fully(fd, bytes, size, NULL);
}

void *map_file(int fd, uint64_t size, int protection, int flags) {
    errno = ENOMEM;
    void *at = size == (size_t)size ? mmap(NULL, size, protection, flags, fd, 0) : MAP_FAILED;
    return at == MAP_FAILED ? NULL : at;
}

void close_descriptor(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

char *join_path(const char *folder, const char *name) {
    bool needs_slash = *folder && !text_ends_with(text_of(folder), "/");
    return format_string("%s%s%s", folder, needs_slash ? "/" : "", name);
}

bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && S_ISREG(first.st_mode) && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void remove_files_in(int folder) {
    SCOPED(close_descriptor) int own = openat(folder, ".", O_RDONLY | O_CLOEXEC);
    DIR *entries = own < 0 ? NULL : fdopendir(own);
    if (!entries)
        return;
    own = -1;
    for (const struct dirent *entry; (entry = readdir(entries));)
        unlinkat(folder, entry->d_name, 0);
    closedir(entries);
}

void remove_flat_folder(const char *path) {
    SCOPED(close_descriptor) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    remove_files_in(fd);
    rmdir(path);
}

const char *temporary_folder(void) {
    const char *chosen = getenv("TMPDIR");
    if (chosen && *chosen)
        return chosen;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

int open_unnamed_file(const char *folder) {
    return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

int open_temporary_file(void) {
    int fd = open_unnamed_file(temporary_folder());
    if (fd >= 0)
        return fd;
    SCOPED(free_string) char *path = format_string("%s/weft-XXXXXX", temporary_folder());
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

// Through /proc, it needs no privilege.
bool link_unnamed_file(int fd, int folder, const char *name) {
    SCOPED(free_string) char *unnamed = format_string("/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, unnamed, folder, name, AT_SYMLINK_FOLLOW) == 0;
}
