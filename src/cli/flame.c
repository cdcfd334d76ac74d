#include "cli/profiling.h"
#include "model/sampled_event.h"
#include "reports/flame/layout.h"
#include "reports/flame/svg.h"

static const char *short_name(const char *path) {
    return *basename(path) ? basename(path) : path;
}

static void describe(struct buffer *out, const word_list *paths,
                     const struct profile_request *request) {
    vec_each (path, paths)
        buffer_printf(out, "%s%s", path == paths->at ? "" : ", ", short_name(*path));
    if (request_has_spans(request))
        buffer_printf(out, " · inside %s%s", request->only_failed ? "failed " : "",
                      request->in.count ? "" : "spans");
    vec_each (name, &request->in)
        buffer_printf(out, "%s%s", name == request->in.at ? "" : " or ", *name);
}

static bool are_comparable(const struct call_tree *tree, uint32_t old, uint32_t new) {
    return !old || !new || old == new ||
           (sampled_event_is_clock(string_pool_get(&tree->names, old)) &&
            sampled_event_is_clock(string_pool_get(&tree->names, new)));
}

// The last of the reading's paths is the base. Gives the exit status that reading it calls for.
static int read_with_base(struct profiling *profiling, struct reading *reading) {
    struct call_tree *tree = &profiling->tree;
    const char *base = reading->paths.at[--reading->paths.count];
    tree->merges_unnamed = true;
    if (!reading_switch(reading, base) || !profiling_run(profiling, reading))
        return EXIT_UNUSABLE;
    int status = reading_report_part(reading);
    uint32_t event = tree->event;
    call_tree_end_base(tree);
    pipeline_forget(&reading->pipeline);
    if (reading_add_paths(reading) && profiling_run(profiling, reading) &&
        !are_comparable(tree, event, tree->event))
        fail(&reading->err, "%s has samples of another event; --name chooses one", base);
    return status;
}

static void draw(struct profiling *profiling, struct reading *reading, const char *base,
                 bool is_inverted) {
    struct call_tree *tree = &profiling->tree;
    if (is_inverted)
        call_tree_invert(tree, flame_bounds(tree));
    SCOPED(buffer_deinit) struct buffer subtitle = {0};
    if (base)
        buffer_printf(&subtitle, "%s → ", short_name(base));
    describe(&subtitle, &reading->paths, &profiling->request);
    flame_draw(&(struct flame_graph){tree, profiling->request.measure, is_inverted, base != NULL,
                                     buffer_text(&subtitle)},
               &reading->out);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    SCOPED(profiling_deinit) struct profiling profiling = {.request.marks_blocked = true};
    char *path = NULL, *base = NULL;
    bool is_inverted = false;
    const struct cli_option options[] = {
        {"output", 'o', "OUT.svg", "the file to write, or -", .text = &path},
        {"inverted", .help = "start from the innermost functions, with their callers below",
         .flag = &is_inverted},
        {"base", .value_name = "TRACE", .text = &base,
         .help = "draw what has changed since this one"},
        PROFILING_OPTIONS(profiling),
        {0},
    };
    reading_parse(&reading, &FLAME_COMMAND, options, argv);
    profiling_settle(&profiling, &FLAME_COMMAND);
    if (!path)
        wrong_usage(&FLAME_COMMAND, "flame needs -o OUT.svg");
    if (base) // so that the output does not replace it either
        *vec_add(&reading.paths) = base;
    if (!reading_open(&reading, path))
        return reading_finish(&reading);
    int status = EXIT_WHOLE;
    if (base)
        status = read_with_base(&profiling, &reading);
    else
        profiling_run(&profiling, &reading);
    if (!reading.err.failed)
        draw(&profiling, &reading, base, is_inverted);
    return reading_finish(&reading) ?: status;
}

const struct command FLAME_COMMAND = {
    .name = "flame",
    .synopsis = "TRACE... -o OUT.svg [--of WHAT] [--inverted] [--base TRACE]",
    .summary = "Draw a flame graph of samples, waits, allocations or spans",
    .details = "Open the file in a browser. A click zooms, / searches, and Escape undoes both.",
    .example = "weft flame --in handle --failed app.fxt -o failures.svg",
    .run = run,
};
