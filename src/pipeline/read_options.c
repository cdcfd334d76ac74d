#include "pipeline/read_options.h"

#include <errno.h>
#include <unistd.h>

#include "base/workers.h"
#include "formats/formats.h"
#include "formats/perfetto/perfetto.h"
#include "pipeline/cache_settings.h"

void read_options_init(struct read_options *o) {
    const struct cli_option table[MAX_READ_OPTIONS] = {
        {"from", .value_name = "TIME", .text = &o->from,
         .help =
             "start here: 1.5s in the trace's time, +1s after its start, -2s before its end, or 12:30:05"},
        {"until", .value_name = "TIME", .text = &o->until,
         .help = "stop here; a span that crosses either bound is kept whole"},
        {"name", .value_name = "GLOB", .list = &o->names,
         .help = "only events of this name; these four may be repeated"},
        {"category", .value_name = "GLOB", .list = &o->categories,
         .help = "only events of this category"},
        {"pid", .value_name = "PID", .list = &o->pids, .help = "only this process"},
        {"tid", .value_name = "TID", .list = &o->tids, .help = "only this thread"},
        {"rules", .value_name = "FILE", .list = &o->rule_files,
         .help = "say which events of CTF are spans, counters and so on"},
        CLOCK_OPTIONS(o->clocks),
        {"symbols", .value_name = "DIR", .list = &o->symbols,
         .help = "look for programs and debug files here too; may be repeated"},
        {"format", .value_name = "NAME", .text = &o->format,
         .help = "the format of a TRACE whose content does not tell",
         .choices = format_names(FOR_READING)},
        {"metadata", .value_name = "FILE", .text = &o->metadata,
         .help = "the metadata of each TRACE that is a lone stream of CTF"},
        {"descriptors", .value_name = "FILE", .list = &o->descriptor_files,
         .help = "a protobuf descriptor set, for fields that a Perfetto trace does not describe"},
        {"jobs", .value_name = "N", .text = &o->jobs,
         .help = "read on N threads; by default, one for each CPU that weft may use"},
        {"strict", .flag = &o->is_strict,
         .help = "exit with 3 for any loss, and not only for damage"},
        {0},
    };
    memcpy(o->table, table, sizeof table);
}

static bool parse_bound(const char *option, const char *text, struct time_bound *bound,
                        struct error *err) {
    if (text && !parse_time_bound(text, bound))
        return fail(
            err,
            "--%s takes a time such as 1500000000, 1.5s, +20ms, -2s, 12:30:05.25 or 2024-03-01T12:30, and not \"%s\"",
            option, text);
    return true;
}

static bool parse_numbers(const char *option, const word_list *words, number_list *numbers,
                          struct error *err) {
    vec_each (word, words) {
        char *end = NULL;
        for (const char *at = *word; !end || *end; at = end + 1) {
            errno = 0;
            *vec_add(numbers) = strtoll(at, &end, strncasecmp(at, "0x", 2) == 0 ? 16 : 10);
            if (errno || end == at || (*end && *end != ','))
                return fail(err, "--%s takes numbers, and not \"%s\"", option, *word);
        }
    }
    return true;
}

static bool parse_jobs(const char *text, unsigned *count, struct error *err) {
    char *end;
    long jobs = strtol(text, &end, 10);
    if (jobs < 1 || *end)
        return fail(err, "--jobs takes a number from 1 up, and not \"%s\"", text);
    *count = MIN(jobs, MAX_JOBS);
    return true;
}

static bool parse_format(const char *name, const struct format **format, struct error *err) {
    *format = format_named(name);
    if (*format && (*format)->open_reader)
        return true;
    return fail(err, "--format takes one of %s, and not \"%s\"", format_names(FOR_READING), name);
}

static void copy_patterns(const word_list *words, pattern_list *patterns) {
    vec_each (word, words)
        *vec_add(patterns) = *word;
}

static bool parse_selection(const struct read_options *o, struct selection *s, struct error *err) {
    copy_patterns(&o->names, &s->names);
    copy_patterns(&o->categories, &s->categories);
    return parse_bound("from", o->from, &s->from, err) &&
           parse_bound("until", o->until, &s->until, err) &&
           parse_numbers("pid", &o->pids, &s->pids, err) &&
           parse_numbers("tid", &o->tids, &s->tids, err) &&
           (!selection_range_is_reversed(s) ||
            fail(err, "--from %s is after --until %s", o->from, o->until));
}

bool read_options_apply(struct read_options *o, struct pipeline *p, word_list *notes,
                        struct error *err) {
    take_cache_settings(o->table, &p->cache, notes);
    vec_each (folder, &o->symbols)
        *vec_add(&p->modules.folders) = *folder;
    return (!o->jobs || parse_jobs(o->jobs, &o->job_count, err)) &&
           (!o->format || parse_format(o->format, &p->inputs.format, err)) &&
           parse_selection(o, &p->selection, err) &&
           take_clock_options(&o->clocks, &p->clock_sync, err);
}

bool read_options_load(const struct read_options *o, struct pipeline *p, struct error *err) {
    vec_each (path, &o->rule_files) {
        cached_depend_on(&p->cache, *path);
        if (!rule_set_add_file(&p->rules, *path, err))
            return false;
    }
    vec_each (path, &o->descriptor_files) {
        cached_depend_on(&p->cache, *path);
        if (!perfetto_add_descriptor_set(&p->descriptor_sets, *path, err))
            return false;
    }
    vec_each (path, &p->modules.folders)
        if (access(*path, R_OK) != 0)
            return fail(err, "%s: %s", *path, strerror(errno));
    return true;
}

void read_options_deinit(struct read_options *o) {
    word_list *lists[] = {&o->names,      &o->categories,      &o->pids, &o->tids, &o->symbols,
                          &o->rule_files, &o->descriptor_files};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vec_deinit(lists[i]);
    clock_words_deinit(&o->clocks);
}
