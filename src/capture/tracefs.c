#include "capture/tracefs.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "wire/user_events.h"

#define ID_LINE "\nID:"

// glibc has functions for these only from 2.36 on.
static int mount_detached(void) {
    SCOPED(close_descriptor) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

int tracefs_open(void) {
    char folder[PATH_MAX];
    find_tracefs(folder);
    SCOPED(free_string) char *events = join_path(folder, "events");
    if (access(events, X_OK) == 0)
        return open(folder, O_PATH | O_CLOEXEC);
    int cause = errno, tracefs = mount_detached();
    errno = cause;
    return tracefs;
}

int tracefs_read_format(int tracefs, const char *system, const char *name, struct buffer *format,
                        uint64_t *id) {
    SCOPED(free_string) char *path = format_string("events/%s/%s/format", system, name);
    SCOPED(close_descriptor) int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    read_to_end(fd, format);
    const char *line = strstr(buffer_string(format), ID_LINE);
    if (!line)
        return ENOENT;
    *id = strtoull(line + strlen(ID_LINE), NULL, 10);
    return 0;
}
