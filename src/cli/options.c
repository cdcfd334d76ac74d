#include "cli/options.h"

#include <errno.h>
#include <stdio.h>

#include "cli/shell_completion.h"
#include "model/selection.h"

char COMPLETING[] = "--complete";

static void list_options(const char *heading, const struct cli_option *option) {
    enum { HELP_COLUMN = 22 };
    if (option && option->name)
        printf("\n%s:\n", heading);
    for (; option && option->name; option++) {
        int used = printf("  ") + (option->letter ? printf("-%c, ", option->letter) : 0);
        used += printf(option->implied ? "--%s[=%s]" : "--%s %s", option->name,
                       option->value_name ?: "");
        printf("%*s%s", MAX(HELP_COLUMN - used, 1), "", option->help);
        printf(option->choices ? " [%s]\n" : "\n", option->choices);
    }
}

static _Noreturn void show_help(const struct command *command, struct option_tables tables) {
    printf("Usage: weft %s %s\n\n%s.\n", command->name, command->synopsis, command->summary);
    if (command->details)
        printf("%s\n", command->details);
    list_options("Options", tables.own);
    list_options("Options of all commands that read traces", tables.shared);
    printf("\nExample:\n  %s\n", command->example);
    exit(finish_stdout());
}

// Gives the arguments that follow the option and its value.
static char **take_option(const struct command *command, struct option_tables tables, char **argv) {
    char *word = *argv++, letter = word[1] == '-' ? '\0' : word[1];
    struct text name = {word + 2, letter ? 0 : strcspn(word + 2, "=")};
    if (letter == 'h' || text_is(name, "help"))
        show_help(command, tables);
    const struct cli_option *option = option_find(tables.own, name, letter);
    if (!option && !(option = option_find(tables.shared, name, letter)))
        wrong_usage(command, "%s has no option %.*s", command->name, (int)strcspn(word, "="), word);
    char *value = word + 2 + name.size;
    value = *value ? value + !letter : option->implied;
    if (!option->flag && !value && !(value = *argv++))
        wrong_usage(command, "%s needs a value, %s", word, option->value_name);
    struct error err = {0};
    if (!option_set(option, value, &err))
        wrong_usage(command, "%s", err.message);
    return argv;
}

void parse_options(const struct command *command, struct option_tables tables, char **argv,
                   word_list *operands) {
    if (*argv == COMPLETING) {
        complete_options(tables, argv + 1);
        exit(finish_stdout());
    }
    bool options_ended = false;
    while (*argv) {
        if (options_ended || argv[0][0] != '-' || argv[0][1] == '\0') {
            *vec_add(operands) = *argv++;
            options_ended |= tables.stops_at_operand;
        } else if (strcmp(*argv, "--") == 0) {
            options_ended = true;
            argv++;
        } else {
            argv = take_option(command, tables, argv);
        }
    }
}

enum grid_style chosen_style(const struct command *command, struct style_flags flags) {
    if (flags.json && (flags.csv || flags.excel))
        wrong_usage(command, "choose either JSON or CSV");
    return flags.json ? GRID_JSON : flags.excel ? GRID_EXCEL : flags.csv ? GRID_CSV : GRID_TEXT;
}

int64_t parse_time_option(const struct command *command, const char *option, const char *text) {
    int64_t ns;
    if (!parse_duration(text, &ns) || ns < 0)
        wrong_usage(command, "--%s takes a time such as 50ms or 2s, and not \"%s\"", option, text);
    return ns;
}

uint64_t parse_count_option(const struct command *command, const char *option, const char *text) {
    char *end;
    errno = 0;
    long long count = strtoll(text, &end, 10);
    if (errno || *end || count < 1)
        wrong_usage(command, "--%s takes a number from 1 up, and not \"%s\"", option, text);
    return count;
}
