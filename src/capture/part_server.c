#include "capture/part_server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "wire/part_server.h"
#include "wire/recording.h"

enum { CALLERS_PLACE, SOCKET_PLACE, FIRST_CONNECTION };
enum { MOST_CONNECTIONS = 64 }; // others wait in the socket's backlog

// ---- Requests ----

// A part's name starts with its process's id.
static bool is_named_for(const struct part_server *s, const struct process_status *peer,
                         const char *path) {
    SCOPED(free_string) char *start = format_string("%s/%d", s->folder, (int)peer->own_pid);
    if (!text_starts_with(text_of(path), start))
        return false;
    const char *rest = path + strlen(start);
    return (*rest == '.' || *rest == '-') && !strchr(rest, '/');
}

// In a namespace, a process can choose its pid, so there the name does not tell whose a file is.
static bool may_reopen(const struct part_server *s, const struct process_status *peer,
                       const struct stat *file) {
    pid_t maker = (pid_t)map_get(&s->makers, file->st_dev, file->st_ino);
    return S_ISREG(file->st_mode) && (maker ? maker == peer->pid : peer->own_pid == peer->pid);
}

// Sets errno if it gives -1.
static int open_part(struct part_server *s, const struct process_status *peer, const char *path,
                     enum part_request request) {
    int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int fd = open(path, request == PART_CREATE ? flags | O_CREAT | O_EXCL : flags, DEFFILEMODE);
    struct stat file;
    if (fd < 0)
        return -1;
    bool is_known = fstat(fd, &file) == 0;
    if (is_known && request == PART_CREATE)
        map_put(&s->makers, file.st_dev, file.st_ino, peer->pid);
    if (is_known && may_reopen(s, peer, &file))
        return fd;
    close(fd);
    errno = EACCES;
    return -1;
}

// It is in memory, since the disk may be what is full. Sets errno if it gives -1.
static int open_tally(struct part_server *s) {
    if (!s->tally) {
        SCOPED(close_descriptor)
        int fd = memfd_create("weft-tally", MFD_CLOEXEC | MFD_ALLOW_SEALING);
        if (fd < 0 || ftruncate(fd, RECORDING_START_SIZE) != 0 ||
            fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
            return -1;
        int kept = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        s->tally = MAX(kept, 0);
    }
    return s->tally ? fcntl(s->tally, F_DUPFD_CLOEXEC, 0) : -1;
}

uint64_t part_server_count_dropped(const struct part_server *s) {
    uint64_t count = 0;
    if (s->tally)
        read_at(s->tally, &count, sizeof count, FXT_WORD + offsetof(struct meta_file, dropped));
    return count;
}

static void send_reply(int link, int fd, int error) {
    struct part_reply reply = {.error = error};
    struct msghdr message = part_reply_message(&reply);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    if (fd < 0)
        message.msg_controllen = 0;
    sendmsg(link, &message, MSG_NOSIGNAL);
}

static void answer(struct part_server *s, int link, const struct process_status *peer) {
    char request[1 + PATH_MAX];
    ssize_t size = recv(link, request, sizeof request, 0);
    if (size <= 0 || size == sizeof request)
        return;
    request[size] = '\0';
    const char *path = request + 1;
    if (*request < PART_CREATE || *request > PART_TALLY || !is_named_for(s, peer, path))
        return;
    SCOPED(close_descriptor)
    int fd = *request == PART_TALLY ? open_tally(s) : open_part(s, peer, path, *request);
    send_reply(link, fd, fd < 0 ? errno : 0);
}

// ---- Connections ----

static void watch(struct part_server *s, size_t place, int fd) {
    *vec_slot(&s->watched, place) = (struct pollfd){fd, POLLIN};
}

int part_server_listen(struct part_server *s) {
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        random = getpid();
    SCOPED(free_string) char *name = format_string("%u.weft.%" PRIx64, geteuid(), random);
    struct sockaddr_un address;
    socklen_t size = part_server_address(name, &address);
    setenv(PART_SERVER_VARIABLE, name, true);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0) {
        int error = errno;
        close_descriptor(&fd);
        return error;
    }
    watch(s, SOCKET_PLACE, fd);
    return 0;
}

// unix(7): the kernel gives the pid that the peer had when it connected, in weft's namespace.
static void admit(struct part_server *s, const struct family *family) {
    int link = accept4(s->watched.at[SOCKET_PLACE].fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer;
    struct process_status status;
    if (link < 0 ||
        getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        !family_has(family, peer.pid, &status))
        return close_descriptor(&link);
    size_t place = s->watched.count;
    watch(s, place, link);
    *vec_slot(&s->peers, place) = status;
}

void part_server_poll(struct part_server *s, const struct family *family, int fd, int ms) {
    watch(s, CALLERS_PLACE, fd);
    bool is_listening = s->watched.count > SOCKET_PLACE;
    if (is_listening)
        s->watched.at[SOCKET_PLACE].events = s->watched.count < MOST_CONNECTIONS ? POLLIN : 0;
    if (poll(s->watched.at, s->watched.count, ms) <= 0)
        return;
    for (size_t place = s->watched.count; place-- > FIRST_CONNECTION;) {
        if (!s->watched.at[place].revents)
            continue;
        answer(s, s->watched.at[place].fd, &s->peers.at[place]);
        close(s->watched.at[place].fd);
        s->watched.at[place] = s->watched.at[--s->watched.count];
        s->peers.at[place] = s->peers.at[s->watched.count];
    }
    if (is_listening && s->watched.at[SOCKET_PLACE].revents)
        admit(s, family);
}

void part_server_deinit(struct part_server *s) {
    for (size_t place = SOCKET_PLACE; place < s->watched.count; place++)
        close(s->watched.at[place].fd);
    if (s->tally)
        close(s->tally);
    vec_deinit(&s->watched);
    vec_deinit(&s->peers);
    map_deinit(&s->makers);
}
