// Each process records into a file of its own, in a folder beside the output. They are joined when
// the program has ended. If weft itself is killed, the folder stays, and is a trace.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/preload.h"
#include "capture/rings.h"
#include "capture/sampler.h"
#include "cli/child.h"
#include "cli/convert.h"
#include "cli/last_words.h"
#include "cli/listener.h"
#include "formats/formats.h"
#include "pipeline/export.h"
#include "wire/sizes.h"
#include "wire/user_events.h"

#define DEFAULT_OUTPUT "trace.fxt"
#define PERF_ENDING ".data"
#define PERF_PART "perf" PERF_ENDING
#define DEFAULT_HZ "997" // a prime, so as not to keep step with the program's timers
#define LARGEST_HEAP_INTERVAL (1024 * MIB)

struct request {
    char *const *program;
    const char *output, *ring;
    const struct format *format; // NULL keeps perf's own file
    bool user_events, has_heap;
    uint64_t heap_interval; // 0 for every allocation
    unsigned sample_hz;     // 0 for no samples
};

// The path is absolute, since the program may change its working folder.
static char *make_parts_folder(const char *output, const struct format *format, struct error *err) {
    SCOPED(output_deinit) struct output trial = {0};
    if (!export_open(&trial, format, output, err))
        return NULL;
    SCOPED(free_string)
    char *folder = format_string("%s.parts-XXXXXX",
                                 output_is_provisional(&trial) ? trial.target : DEFAULT_OUTPUT);
    char *absolute = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
    if (!absolute)
        fail(err, "%s: %s", folder, strerror(errno));
    return absolute;
}

static void remove_parts(const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
    rmdir(folder);
}

static void ask_for_recording(const char *folder, const char *ring) {
    SCOPED(buffer_deinit) struct buffer pattern = {0};
    for (const char *c = folder; *c; c++)
        buffer_repeat(&pattern, *c, *c == '%' ? 2 : 1);
    buffer_add_string(&pattern, "/%p.fxt");
    setenv("WEFT_TRACE", buffer_string(&pattern), true);
    unsetenv(USER_EVENTS_VARIABLE);
    if (ring)
        setenv("WEFT_RING", ring, true);
}

// These give waitpid's status.

static int run_heard(const struct request *request, const char *folder, struct error *err) {
    SCOPED(free_string) char *part = format_string("%s/" PERF_PART, folder);
    SCOPED(listener_deinit) struct listener listener = {0};
    if (!listener_start(&listener, part, err))
        return W_EXITCODE(EXIT_UNUSABLE, 0);
    return run_child(request->program, err);
}

// The program's other recordings are worth keeping even if its samples could not be written.
static int run_sampled(const struct request *request, const char *folder, struct error *err) {
    SCOPED(free_string) char *part = format_string("%s/cpu" PROFILE_PART_ENDING, folder);
    struct sampler *sampler = sampler_start(part, request->sample_hz, err);
    if (!sampler)
        return W_EXITCODE(EXIT_UNUSABLE, 0);
    int ending = run_child(request->program, err);
    SCOPED(diagnostics_deinit) struct diagnostics losses = {0};
    struct error failure = {0};
    if (!sampler_stop(sampler, &losses, &failure))
        complain("the samples are lost: %s", failure.message);
    complain_of_diagnostics(&losses, false);
    return ending;
}

static int run_recorded(const struct request *request, const char *folder, struct error *err) {
    if (request->user_events)
        return run_heard(request, folder, err);
    ask_for_recording(folder, request->ring);
    if (request->has_heap && !preload_heap_profiler(folder, request->heap_interval, err))
        return W_EXITCODE(EXIT_UNUSABLE, 0);
    return request->sample_hz ? run_sampled(request, folder, err)
                              : run_child(request->program, err);
}

static int keep_perf_file(const char *folder, const char *output) {
    SCOPED(free_string) char *part = format_string("%s/" PERF_PART, folder);
    if (rename(part, output) == 0)
        return EXIT_WHOLE;
    complain("%s: %s", output, strerror(errno));
    return EXIT_UNUSABLE;
}

static int join_parts(const struct request *request, char *folder, int ending) {
    if (request->has_heap && !has_heap_parts(folder))
        complain(
            "%s recorded no heap: is it static, set-user-ID or sanitized, or for another libc?",
            request->program[0]);
    if (rmdir(folder) == 0) {
        if (!request->has_heap && ending != W_EXITCODE(EXIT_NOT_FOUND, 0)) // as the loader exits
            complain("%s recorded nothing: is it linked with libweft?", request->program[0]);
        return EXIT_UNUSABLE;
    }
    SCOPED(free_string) char *kept = format_string("the recordings are kept in %s", folder);
    set_last_words(kept);
    SCOPED(reading_deinit) struct reading reading = {0};
    *vec_add(&reading.paths) = folder;
    reading.pipeline.modules.is_recorded_here = true;
    int status = request->format ? convert_traces(&reading, request->format, request->output)
                                 : keep_perf_file(folder, request->output);
    set_last_words(NULL);
    if (status == EXIT_WHOLE)
        remove_parts(folder);
    else
        complain("%s", kept);
    return status;
}

static int record(const struct request *request) {
    const char *output = request->output, *name = request->program[0];
    struct error err = {0};
    for (char *const *word = request->program; *word; word++)
        if (is_same_file(*word, output))
            fail(&err, "%s: the trace would replace a file of the program's command line", output);
    SCOPED(free_string)
    char *folder = err.failed ? NULL : make_parts_folder(output, request->format, &err);
    if (!folder) {
        complain("%s", err.message);
        return EXIT_UNUSABLE;
    }
    int ending = run_recorded(request, folder, &err);
    if (err.failed) {
        complain("%s", err.message);
        remove_parts(folder);
        return follow_child(ending);
    }
    if (WIFSIGNALED(ending))
        complain("%s was ended by a signal: %s", name, strsignal(WTERMSIG(ending)));
    int status = join_parts(request, folder, ending);
    return ending ? follow_child(ending) : status;
}

static const struct format *choose_format(const struct request *request, const char *name) {
    const char *ending = strrchr(request->output, '.');
    if (request->user_events && !name && ending && strcmp(ending, PERF_ENDING) == 0)
        return NULL;
    name = name || format_of_path(request->output) ? name : "fxt";
    return choose_output_format(&RECORD_COMMAND, name, request->output);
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

static int run(char **argv) {
    char *output = NULL, *format = NULL, *ring = NULL, *cpu = NULL, *heap = NULL;
    bool user_events = false;
    const struct cli_option options[] = {
        {"output", 'o', "FILE", "the trace to write; " DEFAULT_OUTPUT " by default",
         .text = &output},
        {"to", .value_name = "FORMAT",
         .help = "as for convert; by default from the ending of FILE, or fxt", .text = &format},
        {"ring", .value_name = "SIZE",
         .help = "keep only each process's newest events, in SIZE such as 16M", .text = &ring},
        {"cpu", .value_name = "HZ", .text = &cpu, .implied = DEFAULT_HZ,
         .help = "sample the stacks too, " DEFAULT_HZ " times in each second of CPU time"},
        {"heap", .value_name = "SIZE", .text = &heap, .implied = "0",
         .help = "record allocations too: all of them, or one in each SIZE bytes, such as 64K"},
        {"user-events", .help = "record through the kernel, with perf; FILE may end in .data",
         .flag = &user_events},
        {0},
    };
    word_list program = {0};
    parse_options(&RECORD_COMMAND, (struct option_tables){options, NULL, true}, argv, &program);
    if (user_events && (ring || cpu || heap))
        wrong_usage(&RECORD_COMMAND, "--ring, --cpu and --heap do not go with --user-events");
    if (program.count == 0 && user_events && !output && !format)
        return print_listener_command();
    if (program.count == 0)
        wrong_usage(&RECORD_COMMAND, "record needs a program to run");
    uint64_t ring_size;
    if (ring && !parse_ring_size(ring, &ring_size))
        wrong_usage(&RECORD_COMMAND, "--ring takes " RING_SIZE_ADVICE ", and not \"%s\"", ring);
    *vec_add(&program) = NULL;
    struct request request = {program.at,
                              output ? output : DEFAULT_OUTPUT,
                              ring,
                              .user_events = user_events,
                              .has_heap = heap,
                              .heap_interval = heap ? parse_interval(heap) : 0,
                              .sample_hz = cpu ? parse_rate(cpu) : 0};
    request.format = choose_format(&request, format);
    int status = record(&request);
    vec_deinit(&program);
    return status;
}

const struct command RECORD_COMMAND = {
    .name = "record",
    .synopsis = "[-o FILE] [OPTION...] -- PROGRAM [ARGUMENT...]",
    .summary = "Run a program, and write one trace of its and its children's spans and profiles",
    .details = "It passes on signals to the program, and ends as the program did. With only\n"
               "--user-events, it prints the perf command that records programs that are running.",
    .example = "weft record -o app.fxt -- ./app --port 8080",
    .run = run,
};
