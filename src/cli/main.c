#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>

#include "cli/shell_completion.h"

static const struct command *const COMMANDS[] = {
    &RECORD_COMMAND, &INFO_COMMAND,    &PRINT_COMMAND, &TOP_COMMAND,       &FLAME_COMMAND,
    &TREE_COMMAND,   &WHY_COMMAND,     &SCHED_COMMAND, &QUERY_COMMAND,     &DIFF_COMMAND,
    &VIEW_COMMAND,   &CONVERT_COMMAND, &CATCH_COMMAND, &SYMBOLIZE_COMMAND, &GEN_COMMAND,
};

static void list_commands(FILE *to) {
    fputs(
        "Usage: weft COMMAND [OPTION...]\n\nRecords programs, and answers questions about traces.\n\nCommands:\n",
        to);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(to, "  %-11s%s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs(
        "\nEach has its own --help.\n\nExample:\n  weft record -o app.fxt -- ./app && weft top app.fxt\n",
        to);
}

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (strcmp(COMMANDS[i]->name, name) == 0)
            return COMMANDS[i];
    wrong_usage(NULL, "there is no command \"%s\"", name);
}

static int complete(char **words) {
    if (words[1] && strcmp(*words, "help") != 0) {
        const struct command *command = find_command(*words);
        *words = COMPLETING;
        return command->run(words);
    }
    const char *typed = words[1] ?: *words;
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        offer_word(typed, COMMANDS[i]->name);
    if (*typed == '-') {
        offer_word(typed, "--help");
        offer_word(typed, "--version");
    }
    return finish_stdout();
}

static void do_nothing(int signal) {
    (void)signal;
}

int main(int argc, char **argv) {
    // A file that outgrows its limit is then an error like a full disk. A program that `record`
    // runs does not inherit a handler, as it would SIG_IGN.
    signal(SIGXFSZ, do_nothing);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); // it would take a lock for each allocation
    if (argc < 2) {
        list_commands(stderr);
        return EXIT_USAGE;
    }
    struct text first = text_of(argv[1]);
    if (text_is(first, "help") && argc > 2)
        return find_command(argv[2])->run((char *[]){"--help", NULL});
    if (text_is(first, COMPLETING) && argc > 2)
        return complete(argv + 2);
    if (text_is(first, "--version"))
        puts("weft " WEFT_VERSION);
    else if (text_is(first, "help") || text_is(first, "--help") || text_is(first, "-h"))
        list_commands(stdout);
    else
        return find_command(argv[1])->run(argv + 2);
    return finish_stdout();
}
