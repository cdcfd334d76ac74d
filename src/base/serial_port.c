// The kernel's own termios2 takes any speed, and libc's only those on a list.
#include "base/serial_port.h"

#include <asm/termbits.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/major.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/buffer.h"

enum { TOLERATED_PERCENT = 3 }; // of a speed: a UART finds the bits of a frame up to about that

// They are used again and never freed, so that a signal handler can go through them at any time.
struct port_settings {
    _Atomic int fd; // -1 while it is not in use
    struct termios2 modes;
    struct port_settings *next;
};

static struct port_settings *_Atomic all_settings;

bool is_serial_port(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT && (text_starts_with(text_of(path), "/dev/tty") ||
                                   text_starts_with(text_of(path), "/dev/serial/"));
    if (!S_ISCHR(status.st_mode) || major(status.st_rdev) == MEM_MAJOR)
        return false;
    SCOPED(free_string)
    char *class = format_string("/sys/dev/char/%u:%u/subsystem", major(status.st_rdev),
                                minor(status.st_rdev));
    SCOPED(free_string) char *target = realpath(class, NULL);
    return !target || strcmp(basename(target), "tty") == 0; // a pseudoterminal is not listed
}

static struct port_settings *remember(int fd, const struct termios2 *modes) {
    struct port_settings *settings = all_settings;
    while (settings && settings->fd >= 0)
        settings = settings->next;
    if (!settings) {
        if (!all_settings)
            atexit(ports_restore_all);
        settings = NEW(struct port_settings);
        settings->fd = -1;
        settings->next = all_settings;
        all_settings = settings;
    }
    settings->modes = *modes;
    settings->fd = fd;
    return settings;
}

// As cfmakeraw, but parity and stop bits stay as stty has set them, and a break, which a device
// makes as it resets, is not read as a zero. IXOFF would send bytes to the device.
static struct termios2 raw_modes(struct termios2 modes, uint32_t baud) {
    modes.c_iflag = IGNBRK;
    modes.c_oflag = modes.c_lflag = 0;
    modes.c_cflag = (modes.c_cflag & ~CSIZE) | CS8 | CREAD | CLOCAL;
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    if (baud) {
        modes.c_cflag = (modes.c_cflag & ~(CBAUD | CIBAUD)) | BOTHER;
        modes.c_ispeed = modes.c_ospeed = baud;
    }
    return modes;
}

// A driver takes the nearest speed that it has, and reports success.
static bool set_modes(int fd, const struct termios2 *before, uint32_t baud, struct error *err) {
    struct termios2 modes = raw_modes(*before, baud);
    bool has_garbled = before->c_lflag & (ICANON | ISIG) || (baud && baud != before->c_ispeed) ||
                       before->c_iflag & (ICRNL | INLCR | IGNCR | IXON | ISTRIP | PARMRK);
    if (ioctl(fd, has_garbled ? TCSETSF2 : TCSETS2, &modes) != 0 || ioctl(fd, TCGETS2, &modes) != 0)
        return fail(err, "%s", strerror(errno));
    uint64_t off_by = MAX(baud, modes.c_ospeed) - MIN(baud, modes.c_ospeed);
    return !baud || off_by * 100 <= (uint64_t)baud * TOLERATED_PERCENT ||
           fail(err, "the port cannot run at %" PRIu32 " baud, and offers %u", baud,
                modes.c_ospeed);
}

struct port_settings *port_make_raw(int fd, uint32_t baud, struct error *err) {
    struct termios2 before;
    if (ioctl(fd, TIOCGSID, &(pid_t){0}) == 0) // Ctrl-C would stop working
        fail(err, "that is weft's own terminal, and not a device's port");
    else if (ioctl(fd, TCGETS2, &before) != 0)
        fail(err, "%s", strerror(errno));
    if (err->failed)
        return NULL;
    struct port_settings *settings = remember(fd, &before);
    if (set_modes(fd, &before, baud, err))
        return settings;
    port_restore(settings);
    return NULL;
}

void port_restore(struct port_settings *settings) {
    if (!settings || settings->fd < 0)
        return;
    ioctl(settings->fd, TCSETS2, &settings->modes);
    settings->fd = -1;
}

void ports_restore_all(void) {
    for (struct port_settings *settings = all_settings; settings; settings = settings->next)
        port_restore(settings);
}
