#include "cli/profiling.h"
#include "reports/flame/layout.h"
#include "reports/flame/svg.h"

static void describe(struct buffer *out, const word_list *paths,
                     const struct profile_request *request) {
    vec_each (path, paths)
        buffer_printf(out, "%s%s", path == paths->at ? "" : ", ",
                      *basename(*path) ? basename(*path) : *path);
    if (request_has_spans(request))
        buffer_printf(out, " · inside %s%s", request->only_failed ? "failed " : "",
                      request->in.count ? "" : "spans");
    vec_each (name, &request->in)
        buffer_printf(out, "%s%s", name == request->in.at ? "" : " or ", *name);
}

static void draw(struct profiling *profiling, struct reading *reading, bool is_inverted) {
    struct call_tree *tree = &profiling->tree;
    if (is_inverted)
        call_tree_invert(tree, flame_bounds(tree));
    SCOPED(buffer_deinit) struct buffer subtitle = {0};
    describe(&subtitle, &reading->paths, &profiling->request);
    flame_draw(&(struct flame_graph){tree, profiling->request.measure, is_inverted,
                                     buffer_text(&subtitle)},
               &reading->out);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    SCOPED(profiling_deinit) struct profiling profiling = {0};
    char *path = NULL;
    bool is_inverted = false;
    const struct cli_option options[] = {
        {"output", 'o', "OUT.svg", "the file to write, or -", .text = &path},
        {"inverted", .help = "start from the innermost functions, with their callers below",
         .flag = &is_inverted},
        PROFILING_OPTIONS(profiling),
        {0},
    };
    reading_parse(&reading, &FLAME_COMMAND, options, argv);
    profiling_settle(&profiling, &FLAME_COMMAND);
    if (!path)
        wrong_usage(&FLAME_COMMAND, "flame needs -o OUT.svg");
    if (reading_open(&reading, path) && profiling_run(&profiling, &reading))
        draw(&profiling, &reading, is_inverted);
    return reading_finish(&reading);
}

const struct command FLAME_COMMAND = {
    .name = "flame",
    .synopsis = "TRACE... -o OUT.svg [--of WHAT] [--inverted]",
    .summary = "Draw a flame graph of samples, allocations or spans",
    .details = "Open the file in a browser. A click zooms, / searches, and Escape undoes both.",
    .example = "weft flame --in handle --failed app.fxt -o failures.svg",
    .run = run,
};
