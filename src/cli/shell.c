#include "cli/shell.h"

#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/sql_completion.h"
#include "sql/database.h"
#include "sql/listing.h"

enum { HISTORY_SIZE = 1000 };

// For the signal handler and the prompt, which take no context.
static sqlite3 *database;
static volatile sig_atomic_t was_interrupted;
static struct buffer statement;

static void interrupt(int signal) {
    (void)signal;
    was_interrupted = true;
    sqlite3_interrupt(database); // only sets a flag
}

static char *prompt(EditLine *editor) {
    (void)editor;
    return statement.count ? "  ... " : "weft> ";
}

static const char HELP[] =
    "End a statement with a semicolon. Tab completes a name, Ctrl-C stops a query, and Ctrl-D leaves.\n"
    ".tables [GLOB]  lists the tables and their columns\n"
    ".schema [GLOB]  lists them with their types, and the functions and macros too\n"
    ".quit           leaves\n";

static void describe(struct buffer *out, const struct listed *listed, bool has_types) {
    buffer_add_string(out, listed->name);
    if (listed->kind >= LISTED_TABLE_FUNCTION)
        buffer_printf(out, "%s(%s)", listed->kind == LISTED_MACRO ? "!" : "", listed->arguments.at);
    sqlite3_stmt *columns = listed_columns(database, listed);
    for (int i = 0; i < sqlite3_column_count(columns); i++) {
        const char *type = has_types ? sqlite3_column_decltype(columns, i) : NULL;
        buffer_printf(out, "%s%s%s%s", i ? ", " : ": ", sqlite3_column_name(columns, i) ?: "",
                      type ? " " : "", type ?: "");
    }
    sqlite3_finalize(columns);
    buffer_add_char(out, '\n');
}

static void list_names(struct buffer *out, const char *rest, bool is_schema) {
    rest += strspn(rest, " \t");
    int size = (int)strcspn(rest, " \t\r\n;");
    SCOPED(free_string) char *glob = format_string("%.*s%s", size, rest, size ? "" : "*");
    SCOPED(listing_deinit) struct listing listing;
    listing_init(&listing, database);
    size_t before = out->count;
    vec_each (listed, &listing.all)
        if ((is_schema || listed->kind <= LISTED_TABLE_FUNCTION) &&
            sqlite3_strglob(glob, listed->name) == 0)
            describe(out, listed, is_schema);
    if (out->count == before)
        complain("nothing has the name %s", glob);
}

// False for the one that leaves.
static bool run_dot_command(const char *line, struct output *out) {
    struct text word = {line, strcspn(line, " \t\r\n;")};
    if (text_is(word, ".quit") || text_is(word, ".exit") || text_is(word, ".q"))
        return false;
    if (text_is(word, ".tables") || text_is(word, ".schema"))
        list_names(&out->bytes, line + word.size, text_is(word, ".schema"));
    else
        buffer_add_string(&out->bytes, HELP);
    output_flush(out);
    return true;
}

static unsigned char complete(EditLine *editor, int key) {
    (void)key;
    return complete_name(editor, database, buffer_text(&statement));
}

static void run_statement(History *past, struct grid *out) {
    HistEvent event;
    statement.count -= *vec_last(&statement) == '\n';
    history(past, &event, H_ENTER, buffer_string(&statement));
    struct error err = {0};
    out->tables = 0;
    database_run(database, buffer_string(&statement), "query", out, &err);
    output_flush(out->output);
    if (err.failed)
        complain("%s", err.message);
    statement.count = 0;
}

// False at the end of the input.
static bool take_line(EditLine *editor, History *past, struct grid *out) {
    int size;
    was_interrupted = false;
    const char *line = el_gets(editor, &size);
    if (!line) {
        statement.count = 0;
        fputc('\n', stderr);
        return was_interrupted;
    }
    const char *start = line + strspn(line, " \t\r\n");
    if (statement.count == 0 && (*start == '.' || !*start))
        return !*start || run_dot_command(start, out->output);
    buffer_add_string(&statement, line);
    if (sqlite3_complete(buffer_string(&statement)))
        run_statement(past, out);
    return true;
}

void run_shell(sqlite3 *db, struct grid *out) {
    database = db;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
    setlocale(LC_CTYPE, "");
    HistEvent event;
    History *past = history_init();
    EditLine *editor = el_init("weft", stdin, stderr, stderr);
    if (!past || !editor)
        out_of_memory();
    history(past, &event, H_SETSIZE, HISTORY_SIZE);
    el_set(editor, EL_HIST, history, past);
    el_set(editor, EL_PROMPT, prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_wset(editor, EL_ADDFN, L"complete", L"Complete a name", complete); // el_set would leak them
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_source(editor, NULL);
    fputs("Type SQL, or .help\n", stderr);
    while (take_line(editor, past, out))
        continue;
    signal(SIGINT, SIG_DFL);
    el_end(editor);
    history_end(past);
    buffer_deinit(&statement);
}
