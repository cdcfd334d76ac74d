// options.h: parses a command's options from a table, which also gives its --help.
//
// Unlike getopt_long, it takes no abbreviations, which a new option could break.
#pragma once

#include "base/grid.h"
#include "base/option.h"
#include "cli/command.h"

struct option_tables {
    const struct cli_option *own, *shared; // the second may be NULL
    bool stops_at_operand;                 // what follows is another program's
};

// As a command's first argument, this very string has the others completed, and not run.
extern char COMPLETING[];

// Exits after --help, a completion or wrong usage.
void parse_options(const struct command *command, struct option_tables tables, char **argv,
                   word_list *operands);

// These two exit on wrong usage. A count is from 1 up.
int64_t parse_time_option(const struct command *command, const char *option, const char *text);
uint64_t parse_count_option(const struct command *command, const char *option, const char *text);

// The options of commands whose result is a table.
struct style_flags {
    bool csv, excel, json;
};

// clang-format off
#define STYLE_OPTIONS(flags)                                                                       \
    {"csv", .help = "write CSV (RFC 4180)", .flag = &(flags).csv},                                 \
    {"excel", .help = "write CSV that is safe to open in a spreadsheet", .flag = &(flags).excel},  \
    {"json", .help = "write a JSON array of objects", .flag = &(flags).json}
// clang-format on

enum grid_style chosen_style(const struct command *command, struct style_flags flags);
