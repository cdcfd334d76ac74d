#include "cli/convert.h"
#include "formats/formats.h"
#include "formats/fxt/fxt.h"
#include "formats/perfetto/perfetto.h"
#include "formats/perfetto/symbol_writer.h"
#include "symbols/symbolizer.h"

static const struct diagnostic SPANS_UNNAMED = {"function_spans_unnamed", SEVERITY_INFO,
                                                "traces whose function spans keep their addresses"};

static bool read_through(struct reader *events, struct catalog *catalog, void *context,
                         struct error *err) {
    (void)catalog, (void)context;
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err))
        if (batch_is_end(&batch))
            return true;
    return false;
}

static void find_new_symbols(struct pipeline *pipeline, frame_list *frames) {
    struct catalog *catalog = &pipeline->catalog;
    size_t first_new = catalog->symbols.count;
    SCOPED(symbolizer_deinit) struct symbolizer symbolizer = {&pipeline->modules, catalog};
    symbolize_frames(&symbolizer);
    missing_symbols_report(&symbolizer.missing, &catalog->diagnostics);
    for (uint32_t id = 1; id < catalog->frames.count; id++)
        if (catalog->frames.at[id].symbols >= first_new)
            *vec_add(frames) = id;
}

static void note_function_spans(struct catalog *catalog, const char *trace) {
    vec_each (class, &catalog->classes)
        if (class_is_function_address(catalog, class))
            return diagnostics_report(
                &catalog->diagnostics, &SPANS_UNNAMED,
                "%s: its bytes are kept, so function spans keep their addresses; "
                "`weft convert` writes their names",
                trace);
}

static int add_to_perfetto_trace(struct reading *reading, const char *path) {
    struct pipeline *pipeline = &reading->pipeline;
    struct listed_input *trace = pipeline->inputs.list.at;
    struct consumer reading_only = {read_through, .skip_args = true, .symbols = NO_SYMBOLS};
    // What is copied is then what was decoded, even if the file changes meanwhile.
    if (open_trace_output(reading, path) &&
        input_keep_bytes(&trace->input, trace->path, &reading->err) &&
        reading_run(reading, reading_only) &&
        input_open(&trace->input, trace->path, &reading->err)) {
        frame_list frames = {0};
        find_new_symbols(pipeline, &frames);
        perfetto_copy_with_symbols(&trace->input, &reading->out, &pipeline->catalog, &frames);
        note_function_spans(&pipeline->catalog, trace->input.name);
        vec_deinit(&frames);
    }
    return reading_finish(reading);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    char *path = NULL;
    const struct cli_option options[] = {
        {"output", 'o', "OUT", "the file to write, or -; its ending may choose a format",
         .text = &path},
        {0},
    };
    reading_parse(&reading, &SYMBOLIZE_COMMAND, options, argv);
    if (!path)
        wrong_usage(&SYMBOLIZE_COMMAND, "symbolize needs -o OUT");
    const struct format *format =
        format_of_path(path) ? choose_output_format(&SYMBOLIZE_COMMAND, NULL, path) : NULL;
    if (!reading_find_inputs(&reading))
        return reading_finish(&reading);
    if ((!format || format == &PERFETTO_FORMAT) &&
        selection_takes_all(&reading.pipeline.selection) &&
        !clock_sync_has_requests(&reading.pipeline.clock_sync) &&
        !reading.pipeline.clock_sync.wrap.ns &&
        inputs_only_format(&reading.pipeline.inputs) == &PERFETTO_FORMAT)
        return add_to_perfetto_trace(&reading, path);
    return convert_traces(&reading, format ?: &FXT_FORMAT, path);
}

const struct command SYMBOLIZE_COMMAND = {
    .name = "symbolize",
    .synopsis = "TRACE [--symbols DIR] -o OUT",
    .summary = "Add function names and source lines, so that a trace needs no binaries",
    .details = "A Perfetto trace keeps its bytes, and gets the symbols at its end.\n"
               "Any other is converted: to FXT, unless the ending of OUT names a format.",
    .example = "weft symbolize field.pftrace --symbols build/ -o named.pftrace",
    .run = run,
};
