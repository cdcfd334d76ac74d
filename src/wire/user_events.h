// user_events.h: libweft's tracepoints, and how to register them with Linux 6.4 or later.
//
// perf must find a tracepoint as it starts, so a provider always has the same six, and `weft
// record` can register them before the program runs. The kernel's side is described in its
// Documentation/trace/user_events.rst. Debian 12's headers lack <linux/user_events.h>.
#pragma once

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

// ---- Names ----

// The tracepoints from 1 up have the logs of that EventHeader level, and the first has all else.
enum { SPAN_TRACEPOINT = 0, FIRST_LOG_TRACEPOINT = 1, TRACEPOINTS = 6 };
enum { SPAN_LEVEL = 4, SPAN_KEYWORD = 1, LOG_KEYWORD = 2 };
enum { LONGEST_PROVIDER = 200, TRACEPOINT_NAME_SIZE = LONGEST_PROVIDER + sizeof "_L4K1" };

#define USER_EVENTS_VARIABLE "WEFT_USER_EVENTS"
#define DEFAULT_PROVIDER "weft"
#define PROVIDER_ADVICE "1 or a name of up to 200 letters, digits and _ that starts with a letter"

static inline unsigned tracepoint_level(unsigned tracepoint) {
    return tracepoint == SPAN_TRACEPOINT ? SPAN_LEVEL : tracepoint;
}

// As in "weft_L4K1". The provider must be valid.
static inline char *tracepoint_name(char *at, const char *provider, unsigned tracepoint) {
    at = stpcpy(stpcpy(at, provider), "_L");
    *at++ = (char)('0' + tracepoint_level(tracepoint));
    *at++ = 'K';
    *at++ = (char)('0' + (tracepoint == SPAN_TRACEPOINT ? SPAN_KEYWORD : LOG_KEYWORD));
    *at = '\0';
    return at;
}

// What both tracefs and perf's command line take as part of a name.
static inline bool is_valid_provider(const char *name) {
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
    size_t length = strspn(name, LETTERS "0123456789_");
    return strspn(name, LETTERS) > 0 && name[length] == '\0' && length <= LONGEST_PROVIDER;
#undef LETTERS
}

// The provider that a value of the variable asks for, or null.
static inline const char *provider_of_variable(const char *value) {
    if (!value || !*value || strcmp(value, "0") == 0)
        return NULL;
    return strcmp(value, "1") == 0 ? DEFAULT_PROVIDER : value;
}

// ---- The kernel's file ----

#define USUAL_TRACEFS "/sys/kernel/tracing"
#define USER_EVENTS_FILE "/user_events_data"

// Gives the usual place if tracefs is mounted there, or nowhere.
static inline void find_tracefs(char folder[PATH_MAX]) {
    stpcpy(folder, USUAL_TRACEFS);
    FILE *mounts = access(USUAL_TRACEFS "/events", F_OK) ? setmntent("/proc/mounts", "re") : NULL;
    if (!mounts)
        return;
    char line[PATH_MAX - sizeof USER_EVENTS_FILE];
    for (struct mntent mount; getmntent_r(mounts, &mount, line, sizeof line);) {
        if (strcmp(mount.mnt_type, "tracefs") == 0) {
            stpcpy(folder, mount.mnt_dir);
            break;
        }
    }
    endmntent(mounts);
}

static inline void find_user_events(char path[PATH_MAX]) {
    find_tracefs(path);
    stpcpy(path + strlen(path), USER_EVENTS_FILE);
}

// To follow the text of an error from opening that file or registering with it.
static inline const char *user_events_advice(int error) {
    if (error == ENOENT)
        return " (it takes Linux 6.4 or later with CONFIG_USER_EVENTS, and tracefs mounted)";
    return error == EACCES ? " (by default only root may)" : "";
}

// ---- Enable bits ----

// Has the kernel keep a bit of `word` set while anyone listens to the tracepoint, which it makes if
// need be. Events that are written to `fd` for it start with `index`. Returns 0 or an errno value.
static inline int user_events_register(int fd, const char *provider, unsigned tracepoint,
                                       uint32_t *word, unsigned bit, uint32_t *index) {
    static const char FIELDS[] = " u8 eventheader_flags; u8 version; u16 id; u16 tag;"
                                 " u8 opcode; u8 level";
    char command[TRACEPOINT_NAME_SIZE + sizeof FIELDS];
    stpcpy(tracepoint_name(command, provider, tracepoint), FIELDS);
    struct __attribute__((packed)) {
        uint32_t size;
        uint8_t enable_bit, enable_size;
        uint16_t flags;
        uint64_t enable_addr, name_args;
        uint32_t write_index;
    } request = {.size = sizeof request,
                 .enable_bit = (uint8_t)bit,
                 .enable_size = sizeof *word,
                 .enable_addr = (uintptr_t)word,
                 .name_args = (uintptr_t)command};
    if (ioctl(fd, _IOWR('*', 0, void *), &request) != 0)
        return errno;
    *index = request.write_index;
    return 0;
}

// Clears the bit, and makes the kernel forget it. Any descriptor of the file will do.
static inline void user_events_unregister(int fd, uint32_t *word, unsigned bit) {
    struct __attribute__((packed)) {
        uint32_t size;
        uint8_t disable_bit, reserved[3];
        uint64_t disable_addr;
    } request = {
        .size = sizeof request, .disable_bit = (uint8_t)bit, .disable_addr = (uintptr_t)word};
    ioctl(fd, _IOW('*', 2, void *), &request);
}
