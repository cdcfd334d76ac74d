#include <math.h>

#include "cli/reading.h"
#include "reports/diff/write.h"

struct diff_job {
    struct reading reading;
    struct runs runs;
    comparisons rows;
    double threshold;
    int status; // of the reading so far
};

static void job_deinit(struct diff_job *job) {
    reading_deinit(&job->reading);
    runs_deinit(&job->runs);
    comparisons_deinit(&job->rows);
}

// Among several, a run that cannot be read is damage, and a file that is no trace gets a note.
static void add_run(struct diff_job *job, enum side side, const char *path, bool is_alone) {
    struct reading *reading = &job->reading;
    bool is_found = reading_switch(reading, path);
    if (is_found && runs_add(&job->runs, side, &reading->pipeline, &reading->err)) {
        job->status = reading_report_part(reading) ?: job->status;
    } else if (!is_alone && !job->runs.lacks_states) {
        bool is_other = is_found && inputs_are_no_trace(&reading->pipeline.inputs);
        complain("%s%s", is_other ? "note: " : "", reading->err.message);
        job->status = is_other ? job->status : EXIT_PARTIAL;
        reading->err = (struct error){0};
        diagnostics_deinit(&reading->pipeline.catalog.diagnostics);
    }
}

static bool has_spans(const struct runs *runs, enum side side) {
    vec_each (subject, &runs->figures)
        if (subject->sides[side].count)
            return true;
    return false;
}

static bool add_side(struct diff_job *job, enum side side) {
    struct reading *reading = &job->reading;
    const char *path = reading->paths.at[side];
    path_list runs = {0};
    list_runs(path, reading->options.metadata, &runs);
    vec_each (run, &runs) {
        if (!reading->err.failed)
            add_run(job, side, *run, strcmp(*run, path) == 0);
        free(*run);
    }
    vec_deinit(&runs);
    return !reading->err.failed && (has_spans(&job->runs, side) ||
                                    fail(&reading->err, "%s: there are no spans to compare", path));
}

static double parse_threshold(const char *text) {
    if (!text)
        return INFINITY;
    char *end;
    double percent = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !isfinite(percent) || percent < 0)
        wrong_usage(&DIFF_COMMAND, "--fail-above takes a percentage such as 5, and not \"%s\"",
                    text);
    return percent;
}

static void name_regression(const struct comparison *c) {
    static const char *const HOW[BANDS] = {"got slower", "got slower in its tail",
                                           "got slower on average", "got slower in total",
                                           "fails more often"};
    if (c->verdict == VERDICT_NEVER_ENDS)
        return complain("%s got slower: it never ends", c->name);
    SCOPED(buffer_deinit) struct buffer change = {0};
    change_format(&change, c);
    complain("%s %s: %s", c->name, HOW[c->band], buffer_string(&change));
}

static int judge(const struct diff_job *job) {
    int status = job->status;
    bool has_interval = false;
    size_t doubts = 0;
    vec_each (c, &job->rows) {
        has_interval |= c->changes[BAND_TYPICAL].has_interval;
        doubts += c->is_in_doubt;
        if (c->is_regression) {
            name_regression(c);
            status = EXIT_REGRESSION;
        }
    }
    if (!isfinite(job->threshold))
        return status;
    if (!has_interval)
        complain("inconclusive: no name has enough spans on both sides; record several runs");
    else if (doubts)
        complain("inconclusive: noise or losses could hide %g%% in %zu of %zu; record more runs",
                 job->threshold, doubts, job->rows.count);
    return status;
}

static void write_report(struct diff_job *job, enum grid_style style, bool as_markdown) {
    struct diff_report report = {&job->rows, &job->runs, job->threshold};
    SCOPED(grid_deinit) struct grid grid = {.output = &job->reading.out, .style = style};
    if (as_markdown)
        diff_write_markdown(&report, grid.output);
    else
        diff_write_grid(&report, &grid);
}

static int run(char **argv) {
    SCOPED(job_deinit) struct diff_job job = {0};
    struct style_flags flags = {0};
    char *by = NULL, *threshold = NULL;
    bool as_markdown = false;
    const struct cli_option options[] = {
        {"fail-above", .value_name = "PERCENT", .text = &threshold,
         .help = "exit with 4 if time or failures grew by more than this, and beyond noise"},
        {"by", .value_name = "WHAT", .text = &by,
         .help = "with path, spans are told apart by those around them", .choices = "name, path"},
        {"cpu", .flag = &job.runs.of_cpu_time,
         .help = "compare the CPU time in spans, which needs context switches"},
        {"markdown", .help = "write a comment for a pull request", .flag = &as_markdown},
        STYLE_OPTIONS(flags),
        {0},
    };
    reading_parse(&job.reading, &DIFF_COMMAND, options, argv);
    enum grid_style style = chosen_style(&DIFF_COMMAND, flags);
    job.threshold = parse_threshold(threshold);
    job.runs.by_path = by && strcmp(by, "path") == 0;
    if (by && !job.runs.by_path && strcmp(by, "name") != 0)
        wrong_usage(&DIFF_COMMAND, "--by takes name or path, and not \"%s\"", by);
    if (as_markdown && style != GRID_TEXT)
        wrong_usage(&DIFF_COMMAND, "choose one of Markdown, JSON and CSV");
    if (job.reading.paths.count != SIDES)
        wrong_usage(&DIFF_COMMAND, "diff takes OLD and NEW; put several runs in a folder");
    if (reading_open(&job.reading, "-") && add_side(&job, OLD_SIDE) && add_side(&job, NEW_SIDE)) {
        compare_runs(&job.runs, job.threshold, &job.rows);
        write_report(&job, style, as_markdown);
    }
    return reading_finish(&job.reading) ?: judge(&job);
}

const struct command DIFF_COMMAND = {
    .name = "diff",
    .synopsis = "[--fail-above PERCENT] OLD NEW",
    .summary = "Show which spans got slower, and whether that is more than noise",
    .details =
        "Each side is a trace, or a folder in which each trace is one run. Only several runs,\n"
        "best five or more, show how much runs differ by chance.",
    .example = "weft diff --fail-above 5 --markdown main-runs/ branch-runs/",
    .run = run,
};
