#include "cli/sql_completion.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "sql/listing.h"

struct choices {
    struct text typed;
    VEC(char *) names;
};

static void offer(void *choices_, const char *name) {
    struct choices *choices = choices_;
    if (strncasecmp(name, choices->typed.at, choices->typed.size) != 0)
        return;
    vec_each (known, &choices->names)
        if (strcasecmp(*known, name) == 0)
            return;
    *vec_add(&choices->names) = format_string("%s", name);
}

static void offer_keywords(struct choices *choices) {
    for (int i = 0; i < sqlite3_keyword_count(); i++) {
        const char *at;
        int size;
        sqlite3_keyword_name(i, &at, &size);
        SCOPED(free_string) char *word = format_string("%.*s", size, at);
        for (char *c = word; *c && islower((uint8_t)*choices->typed.at); c++)
            *c = (char)tolower(*c);
        offer(choices, word);
    }
}

// Columns are those of the tables that the statement names, or while it names none, of `slice`.
static void offer_names(struct choices *choices, sqlite3 *db, const char *sql, bool is_qualified) {
    offer_columns(db, strcasestr(sql, "from") ? sql : "slice", offer, choices);
    if (is_qualified)
        return;
    SCOPED(listing_deinit) struct listing listing;
    listing_init(&listing, db);
    vec_each (listed, &listing.all)
        offer(choices, listed->name);
    if (choices->names.count == 0)
        offer_keywords(choices);
}

static unsigned char apply(EditLine *editor, const struct choices *choices) {
    if (choices->names.count == 0)
        return CC_ERROR;
    char *first = choices->names.at[0];
    size_t common = strlen(first);
    vec_each (name, &choices->names)
        while (strncasecmp(*name, first, common) != 0)
            common--;
    if (common > choices->typed.size || choices->names.count == 1) {
        first[common] = '\0';
        el_insertstr(editor, first + choices->typed.size);
        return CC_REFRESH;
    }
    vec_each (name, &choices->names)
        fprintf(stderr, "%s%s", name == choices->names.at ? "\n" : "  ", *name);
    fputc('\n', stderr);
    return CC_REDISPLAY;
}

// A tab that more input follows at once was pasted.
static bool is_pasted(void) {
    int waiting = 0;
    return ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0;
}

unsigned char complete_name(EditLine *editor, sqlite3 *db, struct text earlier) {
    const LineInfo *line = el_line(editor);
    const char *start = line->cursor;
    while (start > line->buffer && (isalnum((uint8_t)start[-1]) || start[-1] == '_'))
        start--;
    bool is_qualified = start > line->buffer && start[-1] == '.';
    if ((start == line->cursor && !is_qualified) || is_pasted()) {
        el_insertstr(editor, "\t");
        return CC_REFRESH;
    }
    struct choices choices = {{start, line->cursor - start}};
    SCOPED(free_string)
    char *sql = format_string("%.*s%.*s", (int)earlier.size, earlier.at,
                              (int)(line->lastchar - line->buffer), line->buffer);
    if (is_qualified && start - 1 == line->buffer) {
        static const char *const COMMANDS[] = {"help", "quit", "schema", "tables"};
        for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
            offer(&choices, COMMANDS[i]);
    } else {
        offer_names(&choices, db, sql, is_qualified);
    }
    unsigned char result = apply(editor, &choices);
    vec_each (name, &choices.names)
        free(*name);
    vec_deinit(&choices.names);
    return result;
}
