#include "cli/shell_completion.h"

#include <stdio.h>

#include "base/buffer.h"

void offer_word(const char *typed, const char *word) {
    if (text_starts_with(text_of(word), typed))
        puts(word);
}

static void offer_options(const struct cli_option *option, const char *typed) {
    for (; option && option->name; option++) {
        SCOPED(free_string) char *word = format_string("--%s", option->name);
        offer_word(typed, word);
    }
}

// The name of its value tells whether that is a path.
static void offer_values(const struct cli_option *option, const char *typed) {
    struct text kind = text_of(option->value_name);
    SCOPED(free_string) char *choices = format_string("%s", option->choices ?: "");
    for (char *rest, *word = strtok_r(choices, ", ", &rest); word;
         word = strtok_r(NULL, ", ", &rest))
        offer_word(typed, word);
    if (text_is(kind, "DIR"))
        puts(COMPLETE_FOLDERS);
    else if (text_is(kind, "FILE") || text_starts_with(kind, "OUT") ||
             text_starts_with(kind, "TRACE"))
        puts(COMPLETE_FILES);
}

// NULL unless the word is an option, and the next one its value.
static const struct cli_option *wants_value(struct option_tables tables, const char *word) {
    bool is_long = text_starts_with(text_of(word), "--");
    if (*word != '-' || !word[1] || (!is_long && word[2]))
        return NULL;
    struct text name = text_of(is_long ? word + 2 : "");
    char letter = is_long ? '\0' : word[1];
    const struct cli_option *option =
        option_find(tables.own, name, letter) ?: option_find(tables.shared, name, letter);
    return option && !option->flag && !option->implied ? option : NULL;
}

void complete_options(struct option_tables tables, char **words) {
    const struct cli_option *pending = NULL;
    bool have_ended = false;
    for (; words[1] && !have_ended; words++) {
        have_ended =
            !pending && (strcmp(*words, "--") == 0 || (tables.stops_at_operand && **words != '-'));
        pending = pending ? NULL : wants_value(tables, *words);
    }
    if (pending && !have_ended) {
        offer_values(pending, *words);
    } else if (**words == '-' && !have_ended) {
        offer_options(tables.own, *words);
        offer_options(tables.shared, *words);
        offer_word(*words, "--help");
    } else {
        puts(COMPLETE_FILES);
    }
}
