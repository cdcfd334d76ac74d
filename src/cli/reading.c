#include "cli/reading.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/workers.h"
#include "cli/cache_settings.h"
#include "cli/clock_options.h"
#include "cli/progress.h"
#include "formats/formats.h"
#include "formats/perfetto/perfetto.h"
#include "pipeline/export.h"

static void parse_bound(const struct command *command, const char *option, const char *text,
                        struct time_bound *bound) {
    if (text && !parse_time_bound(text, bound))
        wrong_usage(command,
                    "--%s takes a time such as 1500000000, 1.5s, +20ms or -2s, and not \"%s\"",
                    option, text);
}

static void parse_numbers(const struct command *command, const char *option, word_list *words,
                          number_list *numbers) {
    vec_each (word, words) {
        char *end = NULL;
        for (const char *at = *word; !end || *end; at = end + 1) {
            errno = 0;
            *vec_add(numbers) = strtoll(at, &end, strncasecmp(at, "0x", 2) == 0 ? 16 : 10);
            if (errno || end == at || (*end && *end != ','))
                wrong_usage(command, "--%s takes numbers, and not \"%s\"", option, *word);
        }
    }
    vec_deinit(words);
}

static unsigned parse_jobs(const struct command *command, const char *text) {
    char *end;
    long jobs = strtol(text, &end, 10);
    if (jobs < 1 || *end)
        wrong_usage(command, "--jobs takes a number from 1 up, and not \"%s\"", text);
    return MIN(jobs, MAX_JOBS);
}

static const struct format *parse_format(const struct command *command, const char *name) {
    const struct format *format = format_named(name);
    if (format && format->open_reader)
        return format;
    SCOPED(buffer_deinit) struct buffer names = {0};
    list_formats(&names, FOR_READING);
    wrong_usage(command, "--format takes one of %s, and not \"%s\"", buffer_string(&names), name);
}

static void copy_patterns(word_list *words, pattern_list *patterns) {
    vec_each (word, words)
        *vec_add(patterns) = *word;
    vec_deinit(words);
}

void reading_parse(struct reading *reading, const struct command *command,
                   const struct cli_option *own, char **argv) {
    char *from = NULL, *until = NULL, *jobs = NULL, *format = NULL;
    word_list names = {0}, categories = {0}, pids = {0}, tids = {0}, symbols = {0};
    struct clock_words clocks = {0};
    const struct cli_option shared[] = {
        {"from", .value_name = "TIME", .text = &from,
         .help = "start here: 1.5s in the trace's time, +1.5s after its start, -2s before its end"},
        {"until", .value_name = "TIME", .text = &until,
         .help = "stop here; a span that crosses either bound is kept whole"},
        {"name", .value_name = "GLOB", .list = &names,
         .help = "only events of this name; these four may be repeated"},
        {"category", .value_name = "GLOB", .list = &categories,
         .help = "only events of this category"},
        {"pid", .value_name = "PID", .list = &pids, .help = "only this process"},
        {"tid", .value_name = "TID", .list = &tids, .help = "only this thread"},
        {"rules", .value_name = "FILE", .list = &reading->rule_files,
         .help = "say which events of CTF are spans, counters and so on"},
        CLOCK_OPTIONS(clocks),
        {"symbols", .value_name = "DIR", .list = &symbols,
         .help = "look for programs and debug files here too; may be repeated"},
        {"format", .value_name = "NAME", .text = &format,
         .help = "the format of a TRACE whose content does not tell"},
        {"metadata", .value_name = "FILE", .text = &reading->metadata,
         .help = "the metadata of each TRACE that is a lone stream of CTF"},
        {"descriptors", .value_name = "FILE", .list = &reading->descriptor_files,
         .help = "a protobuf descriptor set, for fields that a Perfetto trace does not describe"},
        {"jobs", .value_name = "N", .text = &jobs,
         .help = "read on N threads; by default, one for each CPU that weft may use"},
        {"strict", .flag = &reading->is_strict,
         .help = "exit with 3 for any loss, and not only for damage"},
        {0},
    };
    parse_options(command, (struct option_tables){own, shared, false}, argv, &reading->paths);
    take_cache_settings(shared, &reading->pipeline.cache);
    struct selection *selection = &reading->pipeline.selection;
    reading->jobs = jobs ? parse_jobs(command, jobs) : 0;
    reading->pipeline.inputs.format = format ? parse_format(command, format) : NULL;
    parse_bound(command, "from", from, &selection->from);
    parse_bound(command, "until", until, &selection->until);
    copy_patterns(&names, &selection->names);
    copy_patterns(&categories, &selection->categories);
    parse_numbers(command, "pid", &pids, &selection->pids);
    parse_numbers(command, "tid", &tids, &selection->tids);
    take_clock_options(command, &clocks, &reading->pipeline.clock_sync);

    vec_each (folder, &symbols)
        *vec_add(&reading->pipeline.modules.folders) = *folder;
    vec_deinit(&symbols);
    if (selection_range_is_reversed(selection))
        wrong_usage(command, "--from %s is after --until %s", from, until);
    if (reading->paths.count == 0)
        wrong_usage(command, "%s needs a trace: a file, a folder or -", command->name);
    settle_following(command, &reading->follow, &reading->paths, &reading->pipeline);
}

struct id_readings parse_id_option(const struct command *command, const char *text) {
    struct id_readings readings = text ? id_readings_of(text) : (struct id_readings){0};
    if (text && !readings.count)
        wrong_usage(command, "--id takes a number, hex digits or a traceparent, and not \"%s\"",
                    text);
    return readings;
}

// Each stream of a CTF trace is open at once.
static void allow_many_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

bool reading_add_paths(struct reading *reading) {
    vec_each (path, &reading->paths)
        if (!inputs_add(&reading->pipeline.inputs, *path, reading->metadata, &reading->err))
            return false;
    return true;
}

bool reading_find_inputs(struct reading *reading) {
    struct inputs *inputs = &reading->pipeline.inputs;
    if (inputs->list.count || inputs->streams.count || reading->pipeline.follow.paths.count)
        return true;
    vec_each (path, &reading->rule_files) {
        cached_depend_on(&reading->pipeline.cache, *path);
        if (!rule_set_add_file(&reading->pipeline.rules, *path, &reading->err))
            return false;
    }
    vec_each (path, &reading->descriptor_files) {
        cached_depend_on(&reading->pipeline.cache, *path);
        if (!perfetto_add_descriptor_set(&reading->pipeline.descriptor_sets, *path, &reading->err))
            return false;
    }
    vec_each (path, &reading->pipeline.modules.folders)
        if (access(*path, R_OK) != 0)
            return fail(&reading->err, "%s: %s", *path, strerror(errno));
    if (reading->pipeline.follow.following)
        return start_following(&reading->follow, &reading->paths, reading->metadata,
                               &reading->pipeline, &reading->err);
    return reading_add_paths(reading);
}

bool reading_open(struct reading *reading, const char *output_path) {
    struct inputs *inputs = &reading->pipeline.inputs;
    if (!reading_find_inputs(reading))
        return false;
    SCOPED(free_string) char *metadata = format_string("%s/metadata", output_path);
    if (inputs_include(inputs, strcmp(output_path, "-") == 0 ? "/dev/stdout" : output_path) ||
        inputs_include(inputs, metadata))
        return fail(&reading->err, "%s: the output would replace an input", output_path);
    allow_many_files();
    if (!reading->has_workers)
        workers_hire(reading->jobs);
    reading->has_workers = true;
    inputs->on_progress = progress_show;
    return export_open(&reading->out, reading->output_format, output_path, &reading->err);
}

bool reading_switch(struct reading *reading, const char *path) {
    pipeline_forget(&reading->pipeline);
    return inputs_add(&reading->pipeline.inputs, path, reading->metadata, &reading->err);
}

bool reading_run(struct reading *reading, struct consumer consumer) {
    bool ok = pipeline_run(&reading->pipeline, &consumer, &reading->err);
    progress_clear();
    return ok;
}

bool reading_load(struct reading *reading, struct store *store, bool skip_args,
                  enum symbols_wanted symbols) {
    struct consumer wishes = {
        .skip_args = skip_args, .keeps_open_states = true, .symbols = symbols};
    bool ok = cached_load(&reading->pipeline, &wishes, store, &reading->err);
    progress_clear();
    return ok;
}

bool reading_load_whole(struct reading *reading, struct store *store, struct consumer wishes) {
    bool ok = cached_load_whole(&reading->pipeline, &wishes, store, &reading->err);
    progress_clear();
    return ok;
}

void complain_of_diagnostics(const struct diagnostics *diagnostics, bool is_skipped_lost) {
    SCOPED(message_list_deinit)
    message_list lines = diagnostics_summary(diagnostics, is_skipped_lost);
    vec_each (line, &lines)
        complain("%s", line->text);
}

int reading_report(struct reading *reading) {
    const struct diagnostics *diagnostics = &reading->pipeline.catalog.diagnostics;
    complain_of_diagnostics(diagnostics, reading->is_converting);
    bool has_loss = diagnostics_has(diagnostics, SEVERITY_DATA_LOSS) ||
                    (reading->is_converting && diagnostics_has(diagnostics, SEVERITY_SKIPPED));
    bool is_partial = diagnostics_has(diagnostics, SEVERITY_ERROR) ||
                      reading->pipeline.follow.has_lost_copy || (reading->is_strict && has_loss);
    return is_partial ? EXIT_PARTIAL : EXIT_WHOLE;
}

int reading_report_part(struct reading *reading) {
    int status = reading_report(reading);
    diagnostics_deinit(&reading->pipeline.catalog.diagnostics);
    return status;
}

int reading_finish(struct reading *reading) {
    progress_clear();
    end_following();
    if (!reading->err.failed && output_finish(&reading->out, &reading->err))
        return reading_report(reading);
    if (reading->out.name && !output_is_provisional(&reading->out))
        output_flush(&reading->out);
    complain_of(&reading->err);
    return EXIT_UNUSABLE;
}

void reading_deinit(struct reading *reading) {
    pipeline_deinit(&reading->pipeline);
    output_deinit(&reading->out);
    vec_deinit(&reading->paths);
    vec_deinit(&reading->follow.copies);
    vec_deinit(&reading->rule_files);
    vec_deinit(&reading->descriptor_files);
    if (reading->has_workers)
        workers_dismiss();
}
