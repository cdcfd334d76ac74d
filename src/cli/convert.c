#include "cli/convert.h"

#include "formats/formats.h"
#include "pipeline/export.h"

const struct format *choose_output_format(const struct command *command, const char *name,
                                          const char *path) {
    const struct format *format = name ? format_named(name) : format_of_path(path);
    if (format && format_is_written(format))
        return format;
    const char *known = format_names(FOR_WRITING);
    if (name)
        wrong_usage(command, "there is no format \"%s\" to write; there are %s", name, known);
    wrong_usage(command, "\"%s\" does not say which format to write; --to takes %s", path, known);
}

bool open_trace_output(struct reading *reading, const char *path) {
    if (reading_open(reading, path) && reading->out.is_terminal)
        fail(&reading->err, "a trace cannot be written to a terminal; `weft print` shows one");
    return !reading->err.failed;
}

int convert_traces(struct reading *reading, const struct format *format, const char *path) {
    reading->is_converting = true;
    reading->output_format = format;
    if (open_trace_output(reading, path))
        export_traces(&reading->pipeline, format, reading->source_id, &reading->out, &reading->err);
    return reading_finish(reading);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    char *path = NULL, *format = NULL;
    const struct cli_option options[] = {
        {"output", 'o', "OUT", "the file to write, or -; .gz or .zst at its end compresses it",
         .text = &path},
        {"to", .value_name = "FORMAT", .help = "by default from OUT's ending",
         .choices = format_names(FOR_WRITING), .text = &format},
        {"source-id", .value_name = "NAME", .text = &reading.source_id,
         .help = "for parquet: what each row has as its source_id, in place of the trace's path"},
        {0},
    };
    reading_parse(&reading, &CONVERT_COMMAND, options, argv);
    if (!path)
        wrong_usage(&CONVERT_COMMAND, "convert needs -o OUT");
    const struct format *chosen = choose_output_format(&CONVERT_COMMAND, format, path);
    if (reading.source_id && (!(chosen->features & HOLDS_TABLES) || !*reading.source_id))
        wrong_usage(&CONVERT_COMMAND, "--source-id takes a name, and goes with --to parquet");
    return convert_traces(&reading, chosen, path);
}

const struct command CONVERT_COMMAND = {
    .name = "convert",
    .synopsis = "TRACE... -o OUT [--to FORMAT]",
    .summary = "Write traces, or a part of them, as one file",
    .details =
        "This also makes the recording of a crashed or running program into one that Perfetto opens.",
    .example = "weft convert --from -2s ring.fxt -o last-seconds.fxt",
    .run = run,
};
