// Each process records into a file of its own, in a folder beside the output. They are joined when
// the program has ended. If weft itself is killed, the folder stays, and is a trace.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/child.h"
#include "cli/convert.h"
#include "formats/formats.h"
#include "wire/ring_size.h"

#define DEFAULT_OUTPUT "trace.fxt"

// The path is absolute, since the program may change its working folder.
static char *make_parts_folder(const char *output, const struct format *format, struct error *err) {
    SCOPED(output_deinit) struct output trial = {0};
    if (!(format->features & IS_ORDERED_FOLDER ? output_open_folder : output_open)(&trial, output,
                                                                                   err))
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
    if (ring)
        setenv("WEFT_RING", ring, true);
}

static int join_parts(char *folder, const struct format *format, const char *output,
                      const char *program) {
    if (rmdir(folder) == 0) {
        complain("%s recorded nothing: is it linked with libweft?", program);
        return EXIT_UNUSABLE;
    }
    SCOPED(reading_deinit) struct reading reading = {0};
    *vec_add(&reading.paths) = folder;
    int status = convert_traces(&reading, format, output);
    if (status == EXIT_WHOLE)
        remove_parts(folder);
    else
        complain("the recordings are kept in %s", folder);
    return status;
}

static int record(char *const *program, const struct format *format, const char *output,
                  const char *ring) {
    struct error err = {0};
    for (char *const *word = program; *word; word++)
        if (is_same_file(*word, output))
            fail(&err, "%s: the trace would replace a file of the program's command line", output);
    SCOPED(free_string) char *folder = err.failed ? NULL : make_parts_folder(output, format, &err);
    if (!folder) {
        complain("%s", err.message);
        return EXIT_UNUSABLE;
    }
    ask_for_recording(folder, ring);
    int ending = run_child(program, &err);
    if (err.failed) {
        complain("%s", err.message);
        rmdir(folder);
        return follow_child(ending);
    }
    if (WIFSIGNALED(ending))
        complain("%s was ended by a signal: %s", program[0], strsignal(WTERMSIG(ending)));
    int status = join_parts(folder, format, output, program[0]);
    return ending ? follow_child(ending) : status;
}

static int run(char **argv) {
    char *output = NULL, *format = NULL, *ring = NULL;
    const struct cli_option options[] = {
        {"output", 'o', "FILE", "the trace to write; " DEFAULT_OUTPUT " by default",
         .text = &output},
        {"to", .value_name = "FORMAT",
         .help = "as for convert; by default from the ending of FILE, or fxt", .text = &format},
        {"ring", .value_name = "SIZE",
         .help = "keep only each process's newest events, in SIZE such as 16M", .text = &ring},
        {0},
    };
    word_list program = {0};
    parse_options(&RECORD_COMMAND, (struct option_tables){options, NULL, true}, argv, &program);
    if (program.count == 0)
        wrong_usage(&RECORD_COMMAND, "record needs a program to run");
    uint64_t ring_size;
    if (ring && !parse_ring_size(ring, &ring_size))
        wrong_usage(&RECORD_COMMAND, "--ring takes " RING_SIZE_ADVICE ", and not \"%s\"", ring);
    *vec_add(&program) = NULL;
    output = output ? output : DEFAULT_OUTPUT;
    format = format || format_of_path(output) ? format : "fxt";
    int status =
        record(program.at, choose_output_format(&RECORD_COMMAND, format, output), output, ring);
    vec_deinit(&program);
    return status;
}

const struct command RECORD_COMMAND = {
    .name = "record",
    .synopsis = "[-o FILE] [--ring SIZE] -- PROGRAM [ARGUMENT...]",
    .summary = "Run a program that uses libweft, and write one trace of it and its children",
    .details = "It passes on signals to the program, and ends as the program did.",
    .example = "weft record -o app.fxt -- ./app --port 8080",
    .run = run,
};
