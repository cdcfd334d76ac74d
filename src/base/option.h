// option.h: an option by its name, and the place for what is given for it.
#pragma once

#include "base/error.h"
#include "base/vec.h"

typedef VEC(char *) word_list;

// Exactly one of `flag`, `text` and `list` is set. A table ends with an option that has no name.
struct cli_option {
    const char *name; // without its dashes
    char letter;
    const char *value_name, *help;
    bool *flag;
    char **text;
    word_list *list;     // for one that may be repeated
    char *implied;       // if set, a value is optional, and is given only with `=`
    const char *choices; // if its values are few: all of them, with commas between
};

// By its letter, unless that is 0. NULL if there is none, or no table.
const struct cli_option *option_find(const struct cli_option *table, struct text name, char letter);
// Borrows the value, which is NULL for a flag.
bool option_set(const struct cli_option *option, char *value, struct error *err);
