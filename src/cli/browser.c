#include "cli/browser.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "base/file.h"

#define OPENER "xdg-open"
#define ENDING ".html"

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

bool browser_is_at_hand(void) {
    return isatty(STDOUT_FILENO) && (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY"));
}

static bool write_redirection(struct browser *browser, const char *address, struct error *err) {
    const char *folder = is_set("XDG_RUNTIME_DIR") ? getenv("XDG_RUNTIME_DIR") : temporary_folder();
    SCOPED(free_string) char *path = format_string("%s/weft-view-XXXXXX" ENDING, folder);
    SCOPED(free_string)
    char *page = format_string(
        "<!doctype html>\n<title>weft</title>\n<meta http-equiv=\"refresh\" content=\"0;url=%s\">\n",
        address);
    int fd = mkostemps(path, strlen(ENDING), O_CLOEXEC); // only its owner can read it
    if (fd >= 0)
        browser->path = realpath(path, NULL);
    if (!browser->path || !write_all(fd, page, strlen(page)))
        fail(err, "%s: %s", path, strerror(errno));
    close(fd);
    return !err->failed;
}

// In a session of its own and away from the terminal, so that a browser which starts now neither
// writes there nor ends with Ctrl-C. Returns an errno.
static int spawn_detached(char **argv) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(NULL, argv[0], &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

bool browser_open(struct browser *browser, const char *address, struct error *err) {
    if (!write_redirection(browser, address, err))
        return false;
    int failure = spawn_detached((char *[]){OPENER, browser->path, NULL});
    return !failure || fail(err, OPENER ": %s", strerror(failure));
}

void browser_deinit(struct browser *browser) {
    if (browser->path)
        unlink(browser->path);
    free(browser->path);
}
