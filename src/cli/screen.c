#include "cli/screen.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/terminal.h"

// ECMA-48, and xterm's private modes.
#define ENTER "\033[?1049h"
#define LEAVE "\033[?1049l"
#define GO_TO_LINE "\033[%zuH"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"
#define BOLD "\033[1m"
#define PLAIN "\033[0m"

static const struct screen_size USUAL_SIZE = {24, 80};

static _Atomic bool is_entered, is_stale;

bool screen_is_there(void) {
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && kind && *kind && strcmp(kind, "dumb") != 0;
}

void screen_leave(void) {
    if (is_entered)
        write_all(STDOUT_FILENO, LEAVE, strlen(LEAVE));
    is_entered = false;
}

static void enter(void) {
    write_all(STDOUT_FILENO, ENTER, strlen(ENTER));
    is_entered = is_stale = true;
}

static void note_resize(int number) {
    (void)number;
    is_stale = true;
}

// Lets the signal do what it would have done, with the user's own screen back meanwhile.
static void step_aside(int number) {
    int saved_errno = errno;
    bool was_entered = is_entered;
    screen_leave();
    struct sigaction own;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
    raise(number);
    sigaction(number, &own, NULL);
    if (was_entered)
        enter();
    errno = saved_errno;
}

static void handle(int number, void (*handler)(int)) {
    struct sigaction before, action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER};
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

void screen_enter(void) {
    handle(SIGWINCH, note_resize);
    handle(SIGTSTP, step_aside);
    handle(SIGQUIT, step_aside);
    enter();
}

struct screen_size screen_size(void) {
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col
               ? (struct screen_size){size.ws_row, size.ws_col}
               : USUAL_SIZE;
}

bool screen_is_stale(void) {
    return is_stale;
}

void screen_draw(struct text lines, size_t bold_line) {
    is_stale = false;
    struct screen_size size = screen_size();
    SCOPED(buffer_deinit) struct buffer picture = {0};
    size_t number = 0;
    for (; number < size.lines && lines.size; number++) {
        const char *end = memchr(lines.at, '\n', lines.size);
        struct text line = {lines.at, end ? (size_t)(end - lines.at) : lines.size};
        bool is_bold = number == bold_line && !getenv("NO_COLOR");
        buffer_printf(&picture, GO_TO_LINE ERASE_LINE "%s", number + 1, is_bold ? BOLD : "");
        buffer_add_text(&picture, terminal_prefix(line, size.columns));
        buffer_add_string(&picture, is_bold ? PLAIN : "");
        lines = text_skip(lines, line.size + (end != NULL));
    }
    if (number < size.lines)
        buffer_printf(&picture, GO_TO_LINE ERASE_BELOW, number + 1);
    if (is_entered)
        write_all(STDOUT_FILENO, picture.at, picture.count);
}
