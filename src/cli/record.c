#include <ctype.h>
#include <limits.h>

#include "base/file.h"
#include "capture/attach.h"
#include "capture/kernel_events.h"
#include "capture/listener.h"
#include "cli/convert.h"
#include "cli/last_words.h"
#include "cli/record_view.h"
#include "formats/formats.h"
#include "wire/sizes.h"

#define DEFAULT_HZ "997" // a prime, so as not to keep step with the program's timers
#define LARGEST_HEAP_INTERVAL (1024 * MIB)

static int status_of(const struct error *err) {
    if (err->failed)
        complain_of(err);
    return err->failed ? EXIT_UNUSABLE : EXIT_WHOLE;
}

// With no format, the output is perf's own file.
static int write_output(const struct parts *parts, const char *output, const struct format *format,
                        struct outcome outcome) {
    SCOPED(reading_deinit) struct reading reading = {0};
    SCOPED(diagnostics_deinit) struct diagnostics losses = {0};
    if (!format) {
        parts_move_perf_file(parts, output, &reading.err);
        return status_of(&reading.err);
    }
    if (!outcome.unfinished && !outcome.dropped && parts_move_lone_recording(parts, &losses)) {
        complain_of_diagnostics(&losses, true);
        return EXIT_WHOLE;
    }
    *vec_add(&reading.paths) = parts->folder;
    reading.pipeline.modules.is_recorded_here = true;
    reading.pipeline.modules.stand_ins = &parts->stand_ins;
    reading.pipeline.still_running = outcome.unfinished;
    reading.pipeline.dropped = outcome.dropped;
    return convert_traces(&reading, format, output);
}

static void clean_up(const struct capture *capture, const struct parts *parts,
                     struct outcome outcome) {
    bool may_be_written = !capture->user_events; // otherwise only perf had a part
    if (outcome.unfinished && may_be_written)
        return complain("recording goes on in %s; `weft convert` joins that folder later",
                        parts->folder);
    parts_remove(parts);
    if ((outcome.survivors && may_be_written) || !parts_remove_folder(parts))
        complain("whatever is recorded from now on goes to %s", parts->folder);
}

static int join(const struct parts *parts, const char *output, const struct format *format,
                struct outcome outcome) {
    SCOPED(free_string) char *kept = format_string("the recordings are kept in %s", parts->folder);
    set_last_words(kept);
    int status = write_output(parts, output, format, outcome);
    set_last_words(NULL);
    if (status != EXIT_WHOLE)
        complain("%s", kept);
    return status;
}

// One run of the command.
struct job {
    const struct capture *capture;
    const char *output;
    const struct format *format;
    const struct serving *serving; // NULL without --view
    struct parts parts;
    struct record_view view;
};

static void job_deinit(struct job *job) {
    record_view_close(&job->view);
    parts_deinit(&job->parts);
}

static bool prepare(struct job *job, struct error *err) {
    for (char *const *word = job->capture->program; *word; word++)
        if (is_same_file(*word, job->output))
            return fail(err, "%s: the trace would replace a file of the program's command line",
                        job->output);
    if (!parts_init(&job->parts, job->output, job->format, err))
        return false;
    if (job->serving &&
        !record_view_open(&job->view, *job->serving, job->parts.folder, job->output, err))
        parts_remove_folder(&job->parts);
    return !err->failed;
}

static int finish(struct job *job, struct outcome outcome) {
    int status = join(&job->parts, job->output, job->format, outcome);
    record_view_finish(&job->view, status == EXIT_UNUSABLE ? NULL : job->format, job->output);
    if (status == EXIT_WHOLE)
        clean_up(job->capture, &job->parts, outcome);
    if (!outcome.is_terminated)
        record_view_wait(&job->view);
    return status;
}

static int record(struct job *job) {
    const struct capture *capture = job->capture;
    struct error err = {0};
    if (!prepare(job, &err))
        return status_of(&err);
    struct outcome outcome = capture_run(capture, &job->parts, &err);
    bool has_parts = status_of(&err) == EXIT_WHOLE && capture_check(capture, &job->parts, outcome);
    int status = has_parts ? finish(job, outcome) : EXIT_UNUSABLE;
    if (!has_parts)
        clean_up(capture, &job->parts, outcome);
    record_view_close(&job->view);
    return outcome.ending ? follow_child(outcome.ending) : status;
}

static int attach(struct job *job) {
    struct error err = {0};
    if (!prepare(job, &err))
        return status_of(&err);
    if (capture_attach(job->capture, &job->parts, job->output, &err))
        return finish(job, (struct outcome){0});
    int status = status_of(&err);
    clean_up(job->capture, &job->parts, (struct outcome){0});
    return status;
}

static int print_listener_command(void) {
    struct error err = {0};
    SCOPED(output_deinit) struct output out = {0};
    if (output_open(&out, "-", &err) && listener_command(&out.bytes, &err)) {
        buffer_add_char(&out.bytes, '\n');
        output_finish(&out, &err);
    }
    return status_of(&err);
}

static const struct format *choose_format(const char *output, const char *name, bool user_events) {
    if (user_events && !name && text_ends_with(text_of(output), PERF_ENDING))
        return NULL;
    name = name || format_of_path(output) ? name : "fxt";
    return choose_output_format(&RECORD_COMMAND, name, output);
}

static unsigned parse_rate(const char *text) {
    char *end;
    long hz = strtol(text, &end, 10);
    if (hz < 1 || hz > MAX_SAMPLE_HZ || *end)
        wrong_usage(&RECORD_COMMAND, "--cpu takes from 1 to %d samples a second, and not \"%s\"",
                    MAX_SAMPLE_HZ, text);
    return hz;
}

static uint64_t parse_interval(const char *text) {
    uint64_t bytes;
    if (!parse_size(text, &bytes) || bytes > LARGEST_HEAP_INTERVAL)
        wrong_usage(&RECORD_COMMAND, "--heap takes a size up to 1G, such as 64K, and not \"%s\"",
                    text);
    return bytes;
}

static pid_t parse_pid(const char *text) {
    char *end;
    long pid = strtol(text, &end, 10);
    if (pid < 1 || pid > INT_MAX || *end)
        wrong_usage(&RECORD_COMMAND, "-p takes the number of a process, and not \"%s\"", text);
    return (pid_t)pid;
}

static int64_t parse_length(const char *text) {
    int64_t ns;
    if (!parse_duration(text, &ns) || ns <= 0 || !isalpha((unsigned char)text[strlen(text) - 1]))
        wrong_usage(&RECORD_COMMAND, "--duration takes a time such as 500ms or 10s, and not \"%s\"",
                    text);
    return ns;
}

// A running process was started without weft's libraries and variables.
static void check_attaching(const struct capture *c) {
    if (c->program[0])
        wrong_usage(&RECORD_COMMAND, "record takes a program or -p, and not both");
    if (c->has_heap)
        wrong_usage(&RECORD_COMMAND, "--heap does not go with -p: the heap profiler must be loaded "
                                     "as the program starts");
    if (c->ring || c->has_cmdlines || c->waits || c->user_events)
        wrong_usage(&RECORD_COMMAND,
                    "--ring, --cmdline, --wait and --user-events do not go with -p");
}

struct record_words {
    char *output, *format, *ring, *cpu, *heap, *pid, *duration;
    bool off_cpu, user_events, waits, cmdline, view;
    struct serving_words page;
};

static void take_words(char **argv, struct record_words *w, word_list *program) {
    const struct cli_option options[] = {
        {"output", 'o', "FILE", "the trace to write; " DEFAULT_OUTPUT " by default",
         .text = &w->output},
        {"to", .value_name = "FORMAT", .help = "by default from the ending of FILE, or fxt",
         .choices = format_names(FOR_WRITING), .text = &w->format},
        {"ring", .value_name = "SIZE",
         .help = "keep only each process's newest events, in SIZE such as 16M", .text = &w->ring},
        {"cpu", .value_name = "HZ", .text = &w->cpu, .implied = DEFAULT_HZ,
         .help = "sample the stacks too, " DEFAULT_HZ " times in each second of CPU time"},
        {"off-cpu", .help = "record when and where threads block too, and who wakes them",
         .flag = &w->off_cpu},
        {"heap", .value_name = "SIZE", .text = &w->heap, .implied = "0",
         .help = "record allocations too: all of them, or one in each SIZE bytes, such as 64K"},
        {"pid", 'p', "PID", "attach to a running process; by default with --cpu and --off-cpu",
         .text = &w->pid},
        {"duration", .value_name = "TIME", .text = &w->duration,
         .help = "stop after so long, such as 10s; a program that weft started gets SIGTERM"},
        {"cmdline", .help = "put each process's arguments, which may be private, in the trace",
         .flag = &w->cmdline},
        {"wait", .help = "go on until every descendant, such as a daemon, has ended",
         .flag = &w->waits},
        {"user-events", .help = "record through the kernel, with perf; FILE may end in .data",
         .flag = &w->user_events},
        {"view",
         .help = "show the timeline in the browser as it grows, and afterwards until Ctrl-C",
         .flag = &w->view},
        SERVING_OPTIONS(w->page),
        {0},
    };
    parse_options(&RECORD_COMMAND, (struct option_tables){options, NULL, true}, argv, program);
    if (w->user_events && (w->ring || w->cpu || w->off_cpu || w->heap || w->cmdline || w->view))
        wrong_usage(
            &RECORD_COMMAND,
            "--ring, --cpu, --off-cpu, --heap, --cmdline and --view do not go with --user-events");
    if (!w->view && (w->page.port || w->page.no_open || w->page.history))
        wrong_usage(&RECORD_COMMAND, "--port, --no-open and --history go with --view");
    if (w->view && w->pid)
        wrong_usage(
            &RECORD_COMMAND,
            "--view does not go with -p; `weft view --follow` shows the recording of a running process");
}

static int run(char **argv) {
    struct record_words w = {0};
    word_list program = {0};
    take_words(argv, &w, &program);
    if (w.pid && !w.cpu && !w.off_cpu) {
        w.cpu = DEFAULT_HZ;
        w.off_cpu = true;
    }
    if (program.count == 0 && !w.pid && w.user_events && !w.output && !w.format)
        return print_listener_command();
    if (program.count == 0 && !w.pid)
        wrong_usage(&RECORD_COMMAND, "record needs a program to run, or -p PID");
    uint64_t ring_size;
    if (w.ring && !parse_ring_size(w.ring, &ring_size))
        wrong_usage(&RECORD_COMMAND, "--ring takes " RING_SIZE_ADVICE ", and not \"%s\"", w.ring);
    *vec_add(&program) = NULL;
    struct capture capture = {program.at,
                              w.ring,
                              .user_events = w.user_events,
                              .has_heap = w.heap,
                              .has_cmdlines = w.cmdline,
                              .waits = w.waits,
                              .heap_interval = w.heap ? parse_interval(w.heap) : 0,
                              .sample_hz = w.cpu ? parse_rate(w.cpu) : 0,
                              .off_cpu = w.off_cpu,
                              .pid = w.pid ? parse_pid(w.pid) : 0,
                              .duration = w.duration ? parse_length(w.duration) : 0,
                              .note = complain};
    if (w.pid)
        check_attaching(&capture);
    const char *path = w.output ?: DEFAULT_OUTPUT;
    struct serving serving = serving_of(&RECORD_COMMAND, &w.page);
    SCOPED(job_deinit)
    struct job job = {&capture, path, choose_format(path, w.format, w.user_events),
                      w.view ? &serving : NULL};
    int status = (w.pid ? attach : record)(&job);
    vec_deinit(&program);
    return status;
}

const struct command RECORD_COMMAND = {
    .name = "record",
    .synopsis = "[-o FILE] [OPTION...] (-- PROGRAM [ARGUMENT...] | -p PID)",
    .summary = "Run a program, and write one trace of its and its children's spans and profiles",
    .details = "It passes on signals to the program, and ends as the program did. With -p, it\n"
               "records a running process until Ctrl-C, and lets it go on. With only\n"
               "--user-events, it prints the perf command that records programs that are running.",
    .example = "weft record -o app.fxt -- ./app --port 8080",
    .run = run,
};
