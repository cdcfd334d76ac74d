#include "base/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/serial_port.h"
#include "base/tcp.h"

enum { CHECKED_SIZE = 256 }; // of the last bytes that were read of a file
#define READ_SIZE (128 * KIB)
// A port has no way to hold its sender back. Any other's bytes can wait where they are.
#define MOST_FROM_A_PORT (16 * MIB)
#define RETRY_NS (200 * NS_PER_MS)
#define CONNECT_NS (3 * NS_PER_SECOND)
enum { FAILURES_WORTH_SAYING = 10 };

void following_say(struct following *following, const char *format, ...) {
    SCOPED(buffer_deinit) struct buffer line = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&line, format, args);
    va_end(args);
    following->say(following, buffer_string(&line));
}

// Links that come and go.

static void close_link(struct transport *t) {
    port_restore(t->settings);
    close_descriptor(&t->fd);
    t->settings = NULL;
    t->fd = -1;
}

static void miss_link(struct transport *t, const char *cause) {
    if (!t->is_missed)
        following_say(t->following, "%s: %s; waiting for it", t->path, cause);
    t->is_missed = true;
    t->next_try = steady_time() + RETRY_NS;
}

static void lose_link(struct transport *t, const char *cause) {
    bool has_had_bytes = t->position;
    close_link(t);
    t->position = 0;
    t->copy.is_lost |= has_had_bytes;
    t->link = has_had_bytes ? LINK_SPENT : LINK_DOWN;
    miss_link(t, cause);
}

// A port that is not plugged in is no failure.
static bool open_port(struct transport *t, struct error *err) {
    t->fd = open(t->path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (t->fd >= 0)
        t->settings = port_make_raw(t->fd, t->following->baud, err);
    else if (errno == ENOENT)
        miss_link(t, "there is no such port");
    else
        fail(err, "%s", strerror(errno));
    if (!t->settings)
        close_link(t);
    t->link = t->settings ? LINK_UP : LINK_DOWN;
    return !err->failed;
}

// For a moment after it is plugged in, a port may belong to root.
static void reopen_port(struct transport *t) {
    struct error err = {0};
    t->failures = open_port(t, &err) ? 0 : t->failures + 1;
    if (t->failures == FAILURES_WORTH_SAYING)
        following_say(t->following, "%s: %s; trying again", t->path, err.message);
    t->next_try = steady_time() + RETRY_NS;
}

// A host's addresses are tried in turn, and only when the last has failed is it missed.
static void go_on_connecting(struct transport *t) {
    if (t->link == LINK_DOWN) {
        t->fd = tcp_start(t->address);
        t->next_try = steady_time() + CONNECT_NS;
    }
    int failure = t->fd < 0 ? errno : tcp_progress(t->fd);
    if (failure == EINPROGRESS && steady_time() > t->next_try)
        failure = ETIMEDOUT;
    t->link = !failure ? LINK_UP : failure == EINPROGRESS ? LINK_CONNECTING : LINK_DOWN;
    if (t->link != LINK_DOWN)
        return;
    close_link(t);
    t->next_try = 0;
    t->address = t->address->ai_next ?: t->addresses;
    if (t->address == t->addresses)
        miss_link(t, strerror(failure));
}

static void mend_link(struct transport *t) {
    if (t->link == LINK_DOWN && steady_time() < t->next_try)
        return;
    if (t->kind == BY_TCP)
        go_on_connecting(t);
    else
        reopen_port(t);
}

// Reading.

static void give_up_copy(struct transport *t) {
    following_say(t->following, "%s: cannot write: %s; the rest is not saved", t->copy_path,
                  strerror(errno));
    close(t->copy.fd);
    t->copy.fd = -1;
}

// A server that accepts and hangs up at once is not back, so only bytes tell.
static void take_bytes(struct transport *t, size_t size) {
    if (t->is_missed)
        following_say(t->following, "%s: data is coming", t->path);
    t->is_missed = false;
    struct text bytes = {t->arrived.at + t->arrived.count, size};
    if (t->copy.fd >= 0 && !link_saver_add(&t->copy, bytes))
        give_up_copy(t);
    t->arrived.count += size;
    t->position += size;
}

static void start_file_again(struct transport *t) {
    following_say(t->following, "%s: the file was truncated; starting again", t->path);
    lseek(t->fd, (off_t)(t->position = 0), SEEK_SET);
    t->link = LINK_SPENT;
}

static uint64_t hash_last_bytes(const struct transport *t) {
    char bytes[CHECKED_SIZE];
    size_t size = MIN(t->position, sizeof bytes);
    ssize_t got = read_at(t->fd, bytes, size, t->position - size);
    return hash_text((struct text){bytes, MAX(got, 0)});
}

// It may have been truncated, and have grown past the old end since.
static void take_file_bytes(struct transport *t, size_t size) {
    if (t->position && hash_last_bytes(t) != t->last_bytes)
        return start_file_again(t);
    take_bytes(t, size);
    t->last_bytes = hash_last_bytes(t);
}

static void reach_file_end(struct transport *t) {
    struct stat status;
    if (t->ends_at_its_size || fstat(t->fd, &status) != 0)
        t->link = LINK_ENDED;
    else if ((uint64_t)status.st_size < t->position)
        start_file_again(t);
}

static void reach_end(struct transport *t, int failure) {
    if (t->kind == BY_SERIAL_PORT)
        return lose_link(t, "the port is gone");
    if (t->kind == BY_TCP)
        return lose_link(t, failure ? strerror(failure) : "the connection was closed");
    if (failure)
        following_say(t->following, "%s: %s", t->path, strerror(failure));
    if (t->kind == BY_FILE && !failure)
        return reach_file_end(t);
    t->link = LINK_ENDED;
}

static bool read_backlog(struct transport *t) {
    size_t size = MIN(READ_SIZE, spool_size(&t->backlog) - t->position);
    spool_read(&t->backlog, buffer_room(&t->arrived, size), size, t->position);
    struct error err = {0};
    if (spool_ok(&t->backlog, &err)) {
        take_bytes(t, size);
    } else {
        following_say(t->following, "%s: %s", t->path, err.message);
        t->link = LINK_ENDED;
    }
    if (t->position == spool_size(&t->backlog))
        spool_deinit(&t->backlog);
    return !err.failed;
}

// Linux says that trace_pipe has something only when `buffer_percent` of it is full.
static bool can_be_polled(const struct transport *t) {
    return t->kind != BY_FILE && t->kind != BY_TRACE_PIPE;
}

// A pipe may be shared with other programs, so it is not set not to block.
static bool read_some(struct transport *t) {
    if (spool_size(&t->backlog))
        return read_backlog(t);
    if (can_be_polled(t) && poll(&(struct pollfd){t->fd, POLLIN}, 1, 0) != 1)
        return false;
    ssize_t got = read(t->fd, buffer_room(&t->arrived, READ_SIZE), READ_SIZE);
    if (got > 0)
        (t->kind == BY_FILE ? take_file_bytes : take_bytes)(t, got);
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        reach_end(t, got ? errno : 0);
    return got > 0;
}

void transport_pump(struct transport *t) {
    if (t->link == LINK_DOWN || t->link == LINK_CONNECTING)
        mend_link(t);
    size_t most = t->kind == BY_SERIAL_PORT ? MOST_FROM_A_PORT : READ_SIZE;
    // What came before Ctrl-C is still read.
    bool is_last = t->following->is_stopping && t->arrived.count < most && !spool_size(&t->backlog);
    while (t->link == LINK_UP && t->arrived.count < most && read_some(t))
        continue;
    if (is_last)
        t->link = LINK_ENDED;
}

int transport_descriptor(const struct transport *t) {
    return t->link == LINK_UP && can_be_polled(t) ? t->fd : -1;
}

uint64_t transport_file_size(const struct transport *t) {
    struct stat status;
    return fstat(t->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static bool has_news(const struct transport *t) {
    return t->arrived.count || t->link >= LINK_SPENT;
}

static bool is_ready(struct input_feed *feed) {
    struct transport *t = (struct transport *)feed;
    if (!has_news(t))
        transport_pump(t);
    return has_news(t);
}

static bool add_arrived(struct input_feed *feed, struct buffer *to) {
    struct transport *t = (struct transport *)feed;
    while (!is_ready(feed))
        poll(&(struct pollfd){transport_descriptor(t), POLLIN}, 1, FOLLOW_TICK_MS);
    size_t size = t->arrived.count;
    buffer_add(to, t->arrived.at, size);
    t->arrived.count = 0;
    return size;
}

// Opening.

bool is_endless(const char *path) {
    return is_tcp_address(path) || is_serial_port(path);
}

bool is_trace_pipe(const char *path) {
    SCOPED(free_string) char *real = realpath(strcmp(path, "-") == 0 ? "/dev/stdin" : path, NULL);
    struct statfs system;
    return real && text_ends_with(text_of(real), "/trace_pipe") && statfs(real, &system) == 0 &&
           (system.f_type == TRACEFS_MAGIC || system.f_type == DEBUGFS_MAGIC);
}

static struct transport *new_transport(const char *path, struct following *following) {
    struct transport *t = NEW(struct transport);
    *t = (struct transport){{add_arrived, is_ready},
                            .following = following,
                            .path = format_string("%s", path),
                            .fd = -1,
                            .copy.fd = -1};
    return t;
}

// A named pipe with no writer yet would block in open.
static bool open_file(struct transport *t, struct error *err) {
    t->fd = strcmp(t->path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : open(t->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (t->fd < 0 || fstat(t->fd, &status) != 0)
        return fail(err, "%s", strerror(errno));
    t->kind = !S_ISREG(status.st_mode) ? BY_PIPE : is_trace_pipe(t->path) ? BY_TRACE_PIPE : BY_FILE;
    if (t->kind == BY_TRACE_PIPE) // it may be the standard input
        fcntl(t->fd, F_SETFL, O_NONBLOCK);
    t->link = LINK_UP;
    return true;
}

struct transport *transport_open(const char *path, struct following *following, struct error *err) {
    struct transport *t = new_transport(path, following);
    struct error problem = {0};
    if (is_tcp_address(path)) {
        t->kind = BY_TCP;
        t->address = t->addresses = tcp_resolve(path, err);
    } else if (is_serial_port(path)) {
        t->kind = BY_SERIAL_PORT;
        open_port(t, &problem);
    } else {
        open_file(t, &problem);
    }
    if (problem.failed)
        fail(err, "%s: %s", path, problem.message);
    if (err->failed)
        transport_close(&t);
    return t;
}

struct transport *transport_adopt(const char *path, int fd, struct spool *first_bytes,
                                  struct following *following) {
    struct transport *t = new_transport(path, following);
    t->fd = fd;
    t->link = LINK_UP;
    spool_settle(first_bytes);
    t->backlog = *first_bytes;
    *first_bytes = (struct spool){0};
    return t;
}

bool transport_keep_copy(struct transport *t, const char *path, struct error *err) {
    t->copy.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    if (t->copy.fd < 0)
        return fail(err, "%s: %s", path, strerror(errno));
    t->copy_path = format_string("%s", path);
    return true;
}

bool transport_is_at_path(const struct transport *t) {
    struct stat own, named;
    return fstat(t->fd, &own) == 0 && stat(t->path, &named) == 0 && own.st_dev == named.st_dev &&
           own.st_ino == named.st_ino;
}

bool transport_renew(struct transport *t) {
    if (t->link != LINK_SPENT)
        return false;
    t->link = t->kind == BY_FILE ? LINK_UP : LINK_DOWN;
    return true;
}

bool transport_close(struct transport **transport) {
    struct transport *t = *transport;
    if (!t)
        return true;
    if (t->copy.fd >= 0 && !link_saver_finish(&t->copy))
        give_up_copy(t);
    bool is_kept = !t->copy_path || t->copy.fd >= 0;
    close_link(t);
    close_descriptor(&t->copy.fd);
    if (t->addresses)
        freeaddrinfo(t->addresses);
    spool_deinit(&t->backlog);
    buffer_deinit(&t->arrived);
    free(t->path);
    free(t->copy_path);
    free(t);
    *transport = NULL;
    return is_kept;
}
