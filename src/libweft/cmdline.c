#include "libweft/cmdline.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "libweft/part_client.h"
#include "libweft/system.h"
#include "libweft/text.h"
#include "wire/cmdline.h"

enum { LONGEST_CMDLINE = 6 * MIB }; // execve(2) takes no more

// It is kept, since the program may overwrite its arguments, or lose /proc by chroot.
static struct kept_cmdline {
    char folder[PATH_MAX], path[PATH_MAX];
    size_t length;
    uint64_t time; // the entry starts here
    char text[LONGEST_CMDLINE + 1];
} * kept_cmdline;

static size_t read_cmdline(char *text) {
    int fd = weft_open_descriptor("/proc/self/cmdline", O_RDONLY);
    if (fd < 0)
        return 0;
    size_t length = 0;
    for (ssize_t got; (got = read(fd, text + length, LONGEST_CMDLINE - length)) > 0;)
        length += (size_t)got;
    close(fd);
    length -= length > 0 && text[length - 1] == '\0';
    for (size_t i = 0; i < length; i++)
        text[i] = text[i] ? text[i] : ' ';
    return length;
}

// A write beyond RLIMIT_FSIZE would end the program.
static void append_cmdline(int fd, struct kept_cmdline *kept) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    kept->time = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
    size_t size = sizeof kept->time + kept->length + 1;
    off_t end = lseek(fd, 0, SEEK_END);
    struct rlimit limit;
    if (end < 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0 || (uint64_t)end + size > limit.rlim_cur ||
        write(fd, (char *)kept + offsetof(struct kept_cmdline, time), size) != (ssize_t)size)
        WARN("cannot write the command line to ", kept->path);
}

static void leave_cmdline(void) {
    GUARD(LOCK_NONE);
    struct builder path = builder_on(kept_cmdline->path, sizeof kept_cmdline->path);
    builder_add(&path, kept_cmdline->folder);
    builder_add(&path, "/");
    builder_add_number(&path, (unsigned)getpid());
    builder_add(&path, CMDLINE_PART_ENDING);
    if (path.overflowed)
        return;
    int fd = weft_open_part(path.text, O_RDWR | O_CREAT | O_EXCL);
    fd = fd >= 0 ? fd : weft_open_part(path.text, O_RDWR);
    if (fd < 0)
        return;
    append_cmdline(fd, kept_cmdline);
    close(fd);
}

void weft_cmdline_init(void) {
    GUARD(LOCK_NONE);
    const char *folder = secure_getenv(CMDLINE_FOLDER_VARIABLE);
    if (!folder || *folder != '/' || !(kept_cmdline = weft_map(sizeof *kept_cmdline)))
        return;
    kept_cmdline->length = read_cmdline(kept_cmdline->text);
    if (!text_copy(kept_cmdline->folder, sizeof kept_cmdline->folder, folder) ||
        kept_cmdline->length == 0)
        return;
    leave_cmdline();
    pthread_atfork(NULL, NULL, leave_cmdline);
}
