#include <unistd.h>

#include "base/output.h"
#include "cli/options.h"
#include "gen/code/code.h"
#include "gen/config/config.h"
#include "gen/platforms/platforms.h"
#include "gen/save.h"

struct gen_options {
    char *folders[GEN_FOLDER_COUNT], *prefix, *depfile;
    word_list operands, include_folders, platforms;
    bool ignores_missing_includes, dumps_config, only_checks, starts_config;
};

static void gen_options_deinit(struct gen_options *o) {
    vec_deinit(&o->operands);
    vec_deinit(&o->include_folders);
    vec_deinit(&o->platforms);
}

static bool has_generating_option(const struct gen_options *o) {
    for (size_t i = 0; i < GEN_FOLDER_COUNT; i++)
        if (o->folders[i])
            return true;
    return o->prefix || o->depfile || o->include_folders.count || o->platforms.count ||
           o->ignores_missing_includes || o->dumps_config || o->only_checks;
}

static void parse(struct gen_options *o, char **argv) {
    const struct cli_option options[] = {
        {"code-dir", 'c', "DIR", "where the .c files go; by default the working folder",
         .text = &o->folders[GEN_CODE_FOLDER]},
        {"headers-dir", 'H', "DIR", "where the .h files go",
         .text = &o->folders[GEN_HEADER_FOLDER]},
        {"metadata-dir", 'm', "DIR", "where the file `metadata` goes",
         .text = &o->folders[GEN_METADATA_FOLDER]},
        {"include-dir", 'I', "DIR", "look for included files here; may be repeated",
         .list = &o->include_folders},
        {"ignore-include-not-found", .help = "go on without an included file that is missing",
         .flag = &o->ignores_missing_includes},
        {"prefix", 'p', "PREFIX", "start C names and file names with this", .text = &o->prefix},
        {"platform", .value_name = "NAME", .help = "also write a platform; may be repeated",
         .choices = "file, ring, sink, freertos", .list = &o->platforms},
        {"depfile", .value_name = "FILE", .help = "write a Make rule that names the files read",
         .text = &o->depfile},
        {"dump-config", .help = "print the configuration as one version 3 file",
         .flag = &o->dumps_config},
        {"check", .help = "only check the configuration", .flag = &o->only_checks},
        {"init", .help = "write a starting configuration, by default to config.yaml",
         .flag = &o->starts_config},
        {0},
    };
    parse_options(&GEN_COMMAND, (struct option_tables){options}, argv, &o->operands);
    if (o->operands.count > 1 || (o->operands.count == 0 && !o->starts_config))
        wrong_usage(&GEN_COMMAND, "gen needs one configuration file");
    if (o->operands.count == 0)
        *vec_add(&o->operands) = "config.yaml";
    if (o->starts_config && has_generating_option(o) && strcmp(o->operands.at[0], "-") == 0)
        wrong_usage(&GEN_COMMAND, "--init needs a file to generate from, if it has other options");
    vec_each (name, &o->platforms)
        if (!gen_platform_named(*name))
            wrong_usage(&GEN_COMMAND,
                        "there is no platform \"%s\"; there are file, ring, sink and freertos",
                        *name);
}

static bool write_text(const char *path, struct text text, struct error *err) {
    SCOPED(output_deinit) struct output out = {0};
    if (!output_open(&out, path, err))
        return false;
    buffer_add_text(&out.bytes, text);
    return output_finish(&out, err);
}

static bool start_config(const struct gen_options *o, struct error *err) {
    const char *path = o->operands.at[0];
    if (strcmp(path, "-") != 0 && access(path, F_OK) == 0)
        return fail(err, "%s: the file exists already", path);
    if (!write_text(path, text_of(gen_starter_config(o->platforms.at, o->platforms.count)), err))
        return false;
    if (strcmp(path, "-") != 0 && !has_generating_option(o))
        complain("wrote %s; `weft gen %s` makes its tracer", path, path);
    return true;
}

static bool generate(const struct gen_options *o, struct error *err) {
    SCOPED(gen_tracer_deinit) struct gen_tracer tracer = {0};
    SCOPED(buffer_deinit) struct buffer effective = {0};
    SCOPED(gen_files_deinit) gen_files files = {0};
    struct error warning = {0};
    const struct gen_config_request request = {
        .path = o->operands.at[0],
        .include_folders = o->include_folders.at,
        .include_folder_count = o->include_folders.count,
        .ignores_missing_includes = o->ignores_missing_includes,
        .prefix = o->prefix,
        .effective = o->dumps_config ? &effective : NULL,
        .warning = &warning,
    };
    if (!gen_read_config(&request, &tracer, err) || !gen_add_source(&files, &tracer, err))
        return false;
    if (warning.failed)
        complain_of(&warning);
    if (o->dumps_config && !write_text("-", buffer_text(&effective), err))
        return false;
    if (o->only_checks)
        return true;
    gen_add_headers(&files, &tracer);
    gen_add_metadata(&files, &tracer);
    vec_each (name, &o->platforms)
        if (!gen_add_platform(&files, &tracer, gen_platform_named(*name), err))
            return false;
    return gen_save(&files, &tracer, o->folders, o->depfile, err);
}

static int run(char **argv) {
    SCOPED(gen_options_deinit) struct gen_options o = {0};
    struct error err = {0};
    parse(&o, argv);
    bool generates = !o.starts_config || has_generating_option(&o);
    if ((!o.starts_config || start_config(&o, &err)) && (!generates || generate(&o, &err)))
        return EXIT_WHOLE;
    complain_of(&err);
    return EXIT_UNUSABLE;
}

const struct command GEN_COMMAND = {
    .name = "gen",
    .synopsis = "[OPTION...] CONFIG.yaml",
    .summary = "Generate a C tracer for firmware from barectf's YAML",
    .details =
        "It takes the place of `barectf generate`. Nothing is written if there is an error.\n"
        "--init writes a configuration to start from. With other options, it then generates from that.",
    .example = "weft gen --platform file config.yaml",
    .run = run,
};
