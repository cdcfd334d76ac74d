#include "cli/reading.h"

#include <sys/resource.h>

#include "base/workers.h"
#include "cli/progress.h"
#include "pipeline/export.h"

void reading_parse(struct reading *reading, const struct command *command,
                   const struct cli_option *own, char **argv) {
    read_options_init(&reading->options);
    parse_options(command, (struct option_tables){own, reading->options.table, false}, argv,
                  &reading->paths);
    word_list notes = {0};
    bool is_right =
        read_options_apply(&reading->options, &reading->pipeline, &notes, &reading->err);
    vec_each (note, &notes) {
        complain("%s", *note);
        free(*note);
    }
    vec_deinit(&notes);
    if (!is_right)
        wrong_usage(command, "%s", reading->err.message);
    if (reading->paths.count == 0)
        wrong_usage(command, "%s needs a trace: a file, a folder or -", command->name);
    settle_following(command, &reading->follow, &reading->paths, &reading->pipeline);
}

// Each stream of a CTF trace is open at once.
static void allow_many_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

bool reading_add_paths(struct reading *reading) {
    vec_each (path, &reading->paths)
        if (!inputs_add(&reading->pipeline.inputs, *path, reading->options.metadata, &reading->err))
            return false;
    return true;
}

bool reading_find_inputs(struct reading *reading) {
    struct inputs *inputs = &reading->pipeline.inputs;
    if (inputs->list.count || inputs->streams.count || reading->pipeline.follow.paths.count)
        return true;
    if (!read_options_load(&reading->options, &reading->pipeline, &reading->err))
        return false;
    if (reading->pipeline.follow.following)
        return start_following(&reading->follow, &reading->paths, reading->options.metadata,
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
        workers_hire(reading->options.job_count);
    reading->has_workers = true;
    inputs->on_progress = progress_show;
    return export_open(&reading->out, reading->output_format, output_path, &reading->err);
}

bool reading_switch(struct reading *reading, const char *path) {
    pipeline_forget(&reading->pipeline);
    return inputs_add(&reading->pipeline.inputs, path, reading->options.metadata, &reading->err);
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
                      reading->pipeline.follow.has_lost_copy ||
                      (reading->options.is_strict && has_loss);
    return is_partial ? EXIT_PARTIAL : EXIT_WHOLE;
}

int reading_report_part(struct reading *reading) {
    int status = reading_report(reading);
    diagnostics_deinit(&reading->pipeline.catalog.diagnostics);
    return status;
}

static const char *why_no_spans(const struct selection *selection) {
    if (selection_has_names(selection))
        return "no span passes the filters; without --name and --category, `weft top` lists all";
    if (selection_has_threads(selection))
        return "no span passes the filters; SQL's table `thread` has the pids and tids";
    if (selection_has_times(selection))
        return "no span is in that range of time; `weft info` gives the trace's own";
    return "the trace has no spans; `weft info` counts what it has, "
           "and --rules makes spans of other events";
}

int reading_finish(struct reading *reading) {
    progress_clear();
    end_following();
    if (!reading->err.failed && output_finish(&reading->out, &reading->err)) {
        if (reading->found_no_spans)
            complain("note: %s", why_no_spans(&reading->pipeline.selection));
        return reading_report(reading);
    }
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
    read_options_deinit(&reading->options);
    if (reading->has_workers)
        workers_dismiss();
}
