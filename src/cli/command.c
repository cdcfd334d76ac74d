#include "cli/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "cli/progress.h"

static PRINTF_LIKE(1, 0) void say(const char *format, va_list args, const char *ending) {
    SCOPED(free_string) char *message = NULL;
    SCOPED(buffer_deinit) struct buffer safe = {0};
    if (vasprintf(&message, format, args) < 0)
        out_of_memory();
    escape_for_terminal(&safe, text_of(message));
    progress_clear();
    fprintf(stderr, "weft: %s%s\n", buffer_string(&safe), ending);
}

void complain(const char *format, ...) {
    va_list args;
    va_start(args, format);
    say(format, args, "");
    va_end(args);
}

void complain_of(const struct error *err) {
    complain("%s", err->message);
    fputs(err->excerpt, stderr);
}

void wrong_usage(const struct command *command, const char *format, ...) {
    char *hint =
        format_string(" (see weft %s%s--help)", command ? command->name : "", command ? " " : "");
    va_list args;
    va_start(args, format);
    say(format, args, hint);
    va_end(args);
    free(hint);
    exit(EXIT_USAGE);
}

int finish_stdout(void) {
    if (fflush(stdout) == 0)
        return EXIT_WHOLE;
    complain("standard output: cannot write: %s", strerror(errno));
    return EXIT_UNUSABLE;
}
