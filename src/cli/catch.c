#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "cli/progress.h"
#include "cli/reading.h"
#include "formats/fxt/fxt.h"
#include "model/ids.h"
#include "model/names.h"
#include "pipeline/live/catcher.h"

enum { MOST_OF_NAME = 64 }; // bytes of a span's, in its snapshot's

struct catch_job {
    struct reading *reading;
    struct catch_options options;
    struct selection selection;
    char *folder, *path; // the second is the last snapshot's
};

static void catch_job_deinit(struct catch_job *job) {
    selection_deinit(&job->selection);
    free(job->path);
}

// Files.

// So that no run replaces the snapshots of another.
static uint64_t next_number(const char *folder) {
    uint64_t highest = 0;
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char *end;
        uint64_t number = strtoull(entry->d_name, &end, 10);
        if (isdigit((unsigned char)*entry->d_name) && *end == '-' && number < UINT64_MAX)
            highest = MAX(highest, number);
    }
    if (entries)
        closedir(entries);
    return highest + 1;
}

static struct text name_of(const struct catalog *catalog, const struct bad_span *span) {
    return catalog_text(catalog, catalog->classes.at[span->class].name);
}

static bool open_snapshot(void *job_, const struct snapshot *snapshot, struct output *out,
                          struct error *err) {
    struct catch_job *job = job_;
    struct text name = name_of(&job->reading->pipeline.catalog, &snapshot->cause);
    SCOPED(buffer_deinit) struct buffer file = {0};
    buffer_printf(&file, "%04" PRIu64 "-", next_number(job->folder));
    for (size_t i = 0; i < MIN(name.size, MOST_OF_NAME); i++)
        buffer_add_char(&file, isascii(name.at[i]) && isalnum(name.at[i]) ? name.at[i] : '_');
    buffer_add_string(&file, ".fxt");
    free(job->path);
    job->path = join_path(job->folder, buffer_string(&file));
    return output_open(out, job->path, err);
}

static void describe(struct buffer *line, const struct catalog *catalog,
                     const struct snapshot *snapshot) {
    const struct bad_span *cause = &snapshot->cause;
    escape_for_terminal(line, name_of(catalog, cause));
    buffer_add_string(line, " took ");
    buffer_add_duration(line, subtract_clamped(cause->end, cause->start));
    if (cause->result)
        buffer_printf(line, ", result %" PRId64, cause->result);
    if (cause->has_id) {
        buffer_add_string(line, ", id ");
        trace_id_show(line, cause->id);
    }
    if (snapshot->others)
        buffer_printf(line, ", and %" PRIu64 " more", snapshot->others);
    if (snapshot->is_short) {
        buffer_add_string(line, "; there was room for only ");
        buffer_add_duration(line, subtract_clamped(snapshot->range.end, snapshot->range.start));
    }
}

static bool announce(void *job_, const struct snapshot *snapshot, struct error *err) {
    struct catch_job *job = job_;
    struct output *out = &job->reading->out;
    progress_clear();
    escape_for_terminal(&out->bytes, text_of(job->path));
    buffer_add_string(&out->bytes, ": ");
    describe(&out->bytes, &job->reading->pipeline.catalog, snapshot);
    buffer_add_char(&out->bytes, '\n');
    output_flush(out);
    return output_ok(out, err);
}

static bool is_inside(const char *path, const char *folder) {
    SCOPED(free_string) char *inner = realpath(path, NULL);
    SCOPED(free_string) char *outer = realpath(folder, NULL);
    if (!inner || !outer)
        return false;
    SCOPED(free_string) char *entry = join_path(inner, "");
    SCOPED(free_string) char *start = join_path(outer, "");
    return text_starts_with(text_of(entry), start);
}

// A failure shows now, and not in a week.
static bool prepare_folder(const char *folder, const word_list *traces, struct error *err) {
    bool is_new = mkdir(folder, ACCESSPERMS) == 0;
    SCOPED(free_string) char *itself = join_path(folder, ".");
    if ((!is_new && errno != EEXIST) || access(itself, W_OK) != 0)
        return fail(err, "%s: %s", folder, strerror(errno));
    vec_each (trace, traces) {
        if (!is_inside(folder, *trace))
            continue;
        if (is_new)
            rmdir(folder);
        return fail(err, "%s: it is in %s, so the snapshots would be read as traces", folder,
                    *trace);
    }
    return true;
}

// Options.

// Names and threads pick the spans that are judged, and take nothing out of a snapshot.
static void take_selection(struct catch_job *job, struct selection *given) {
    job->selection = *given;
    *given = (struct selection){given->from, given->until};
    job->options.selection = &job->selection;
}

static bool catch (struct reader *events, struct catalog *catalog, void *job, struct error *err) {
    return catch_bad_spans(events, catalog, &((struct catch_job *)job)->options, err);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    SCOPED(catch_job_deinit)
    struct catch_job job = {&reading,
                            {.format = &FXT_FORMAT, .open = open_snapshot, .announce = announce}};
    char *slower_than = NULL, *around = NULL, *interval = NULL, *count = NULL;
    const struct cli_option options[] = {
        {"output", 'o', "DIR", "the folder for the snapshots", .text = &job.folder},
        {"failed", .flag = &job.options.takes_failures,
         .help = "catch spans whose result is not 0"},
        {"slower-than", .value_name = "TIME", .text = &slower_than,
         .help = "catch spans that take longer"},
        {"around", .value_name = "TIME", .text = &around,
         .help = "keep this much before and after the span; by default 2s"},
        {"interval", .value_name = "TIME", .text = &interval,
         .help = "at most one snapshot in this time; by default 10s"},
        {"count", .value_name = "N", .text = &count,
         .help = "end after so many snapshots; by default 100"},
        FOLLOW_OPTIONS(reading.follow),
        {0},
    };
    reading_parse(&reading, &CATCH_COMMAND, options, argv);
    if (!job.folder || !*job.folder)
        wrong_usage(&CATCH_COMMAND, "catch needs -o DIR");
    if (!job.options.takes_failures && !slower_than)
        wrong_usage(&CATCH_COMMAND, "catch needs --failed, --slower-than TIME or both");
    job.options.slower_than =
        slower_than ? parse_time_option(&CATCH_COMMAND, "slower-than", slower_than) : INT64_MAX;
    job.options.around = parse_time_option(&CATCH_COMMAND, "around", around ?: "2s");
    job.options.interval = parse_time_option(&CATCH_COMMAND, "interval", interval ?: "10s");
    job.options.count = parse_count_option(&CATCH_COMMAND, "count", count ?: "100");
    job.options.context = &job;
    take_selection(&job, &reading.pipeline.selection);
    if (reading_open(&reading, "-") && prepare_folder(job.folder, &reading.paths, &reading.err)) {
        struct consumer catching = {catch,
                                    &job,
                                    .needs_time_order = true,
                                    .keeps_open_states = true,
                                    .takes_late_events = true,
                                    .forgets = true,
                                    .symbols = SYMBOLS_WITH_EACH_BATCH};
        follow_slow_pipe(&reading.pipeline, &catching);
        reading_run(&reading, catching);
    }
    return reading_finish(&reading);
}

const struct command CATCH_COMMAND = {
    .name = "catch",
    .synopsis = "[--follow] [--failed] [--slower-than TIME] TRACE... -o DIR",
    .summary = "Save the seconds around each span that fails or is slow",
    .details =
        "--name, --category, --pid and --tid pick the spans to watch. A snapshot has all events.",
    .example = "weft catch --name request --slower-than 50ms app.fxt -o slow",
    .run = run,
};
