// The kernel's own termios2 takes any speed, and libc's only those on a list.
#include "base/serial_port.h"

#include <asm/termbits.h>
#include <sys/ioctl.h>

struct port_settings {
    struct termios2 modes;
};

struct port_settings *port_make_raw(int fd, uint32_t baud) {
    struct termios2 before;
    if (ioctl(fd, TCGETS2, &before) != 0)
        return NULL;
    struct termios2 raw = before;
    raw.c_iflag = raw.c_oflag = raw.c_lflag = 0;
    raw.c_cflag = (raw.c_cflag & ~CSIZE) | CS8 | CREAD | CLOCAL;
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    if (baud) {
        raw.c_cflag = (raw.c_cflag & ~(CBAUD | CIBAUD)) | BOTHER;
        raw.c_ispeed = raw.c_ospeed = baud;
    }
    bool has_garbled = before.c_lflag & ICANON || before.c_iflag & (ICRNL | IXON | ISTRIP);
    if (ioctl(fd, has_garbled ? TCSETSF2 : TCSETS2, &raw) != 0)
        return NULL;
    struct port_settings *settings = NEW(struct port_settings);
    settings->modes = before;
    return settings;
}

void port_restore(int fd, struct port_settings *settings) {
    if (settings)
        ioctl(fd, TCSETS2, &settings->modes);
    free(settings);
}
