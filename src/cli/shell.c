#include "cli/shell.h"

#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "cli/command.h"
#include "sql/database.h"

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
    "End a statement with a semicolon. Ctrl-C stops a query, and Ctrl-D leaves.\n"
    ".tables  lists the tables and their columns\n"
    ".quit    leaves\n";

// False for the one that leaves.
static bool run_dot_command(const char *line, struct output *out) {
    struct text word = {line, strcspn(line, " \t\r\n;")};
    if (text_is(word, ".quit") || text_is(word, ".exit") || text_is(word, ".q"))
        return false;
    if (text_is(word, ".tables") || text_is(word, ".schema"))
        database_describe(&out->bytes);
    else
        buffer_add_string(&out->bytes, HELP);
    output_flush(out);
    return true;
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
    el_source(editor, NULL);
    fputs("Type SQL, or .help\n", stderr);
    while (take_line(editor, past, out))
        continue;
    signal(SIGINT, SIG_DFL);
    el_end(editor);
    history_end(past);
    buffer_deinit(&statement);
}
