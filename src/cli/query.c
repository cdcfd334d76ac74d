#include <unistd.h>

#include "base/text_file.h"
#include "cli/reading.h"
#include "cli/shell.h"
#include "sql/database.h"

static bool reads_stdin(const struct reading *reading) {
    vec_each (path, &reading->paths)
        if (strcmp(*path, "-") == 0)
            return true;
    return false;
}

static bool read_sql(const char *file, struct buffer *sql, struct error *err) {
    return read_text_file(file, sql, err) && (strlen(buffer_string(sql)) == sql->count ||
                                              fail(err, "%s: not SQL: it has a NUL byte", file));
}

// `sql` is NULL for a shell.
static int answer(struct reading *reading, const char *sql, const char *origin,
                  enum grid_style style) {
    SCOPED(store_deinit) struct store store = {0};
    SCOPED(database_close) sqlite3 *db = NULL;
    SCOPED(grid_deinit) struct grid grid = {.output = &reading->out, .style = style};
    bool reads_args = true;
    if (reading->err.failed ||
        (sql && !database_foresee(sql, origin, &reads_args, &reading->err)) ||
        !reading_open(reading, "-") ||
        !reading_load(reading, &store, !reads_args, SYMBOLS_BY_THE_END) ||
        !(db = database_open(&store, &reading->err)))
        return reading_finish(reading);
    if (sql) {
        database_run(db, sql, origin, &grid, &reading->err);
        return reading_finish(reading);
    }
    int status = reading_report(reading);
    run_shell(db, &grid);
    return status;
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    struct style_flags flags = {0};
    char *sql = NULL, *file = NULL;
    const struct cli_option options[] = {
        {"query", 'q', "SQL", "the statements to run", .text = &sql},
        {"file", 'f', "FILE", "a file that has them, or -", .text = &file},
        STYLE_OPTIONS(flags),
        {0},
    };
    reading_parse(&reading, &QUERY_COMMAND, options, argv);
    enum grid_style style = chosen_style(&QUERY_COMMAND, flags);
    if (sql && file)
        wrong_usage(&QUERY_COMMAND, "give either -q or -f");
    if (sql)
        return answer(&reading, sql, "query", style);
    if ((!file || strcmp(file, "-") == 0) && reads_stdin(&reading))
        wrong_usage(&QUERY_COMMAND,
                    "the trace is the standard input, so the SQL needs -q or -f FILE");
    if (!file && isatty(STDIN_FILENO))
        return answer(&reading, NULL, NULL, style);
    SCOPED(buffer_deinit) struct buffer text = {0};
    read_sql(file ? file : "-", &text, &reading.err);
    return answer(&reading, buffer_string(&text), file ? file : "query", style);
}

const struct command QUERY_COMMAND = {
    .name = "query",
    .synopsis = "[--csv|--json] [-q SQL|-f FILE] TRACE...",
    .summary = "Run SQL over a trace",
    .details =
        "With neither -q nor -f, it reads SQL from the standard input, in a shell if that is a terminal.\n"
        "The tables are those of Perfetto's trace processor; .tables in the shell lists them.",
    .example = "weft query -q 'select name, dur from slice where result != 0' app.fxt",
    .run = run,
};
