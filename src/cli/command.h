// command.h: what the commands share: their table, exit statuses and messages.
#pragma once

#include "base/error.h"

enum exit_status {
    EXIT_WHOLE = 0,
    EXIT_UNUSABLE = 1, // nothing could be read, or the output could not be written
    EXIT_USAGE = 2,
    EXIT_PARTIAL = 3,
    EXIT_REGRESSION = 4,
};

struct command {
    const char *name, *synopsis, *summary;
    const char *details; // for --help; may be NULL
    const char *example;
    // `argv` is what follows the command's name, up to a NULL. Gives the exit status.
    int (*run)(char **argv);
};

extern const struct command RECORD_COMMAND, INFO_COMMAND, PRINT_COMMAND, TOP_COMMAND, FLAME_COMMAND,
    TREE_COMMAND, WHY_COMMAND, SCHED_COMMAND, QUERY_COMMAND, DIFF_COMMAND, VIEW_COMMAND,
    CONVERT_COMMAND, CATCH_COMMAND, SYMBOLIZE_COMMAND, GEN_COMMAND;

// One line on stderr, with nothing in it that a terminal would act on.
PRINTF_LIKE(1, 2) void complain(const char *format, ...);
void complain_of(const struct error *err);
// After printf and the like. Gives the exit status.
int finish_stdout(void);
// Complains, points to the command's help, and exits.
_Noreturn PRINTF_LIKE(2, 3) void wrong_usage(const struct command *command, const char *format,
                                             ...);
