#include "api/trace.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "api/cells.h"
#include "api/problems.h"
#include "base/workers.h"

// The cache must know the build, and the file may be replaced while the process runs.
static char library[PATH_MAX];
static struct stamp library_stamp;

static __attribute__((constructor)) void find_library(void) {
    Dl_info info;
    if (dladdr(library, &info) && realpath(info.dli_fname, library))
        library_stamp = stamp_of(AT_FDCWD, library);
}

// ---- Opening ----

struct opening {
    struct weft_trace *trace;
    const char *const *paths, *const *options;
};

static bool take_option(struct weft_trace *t, const char *word) {
    struct text name = {word, strcspn(word, "=")};
    const struct cli_option *option = option_find(t->options.table, name, 0);
    if (!option || option->flag) // the only flag is about the program's exit status
        return fail(&t->err, "there is no option \"%.*s\"", (int)name.size, name.at);
    if (!word[name.size])
        return fail(&t->err, "the option %s needs a value: %s=%s", word, word, option->value_name);
    return option_set(option, arena_string(&t->words, text_of(word + name.size + 1)), &t->err);
}

static bool take_options(struct weft_trace *t, const char *const *words) {
    read_options_init(&t->options);
    for (; words && *words; words++)
        if (!take_option(t, *words))
            return false;
    word_list notes = {0};
    bool ok = read_options_apply(&t->options, &t->pipeline, &notes, &t->err);
    vec_each (note, &notes)
        *vec_add(&t->problems) = (struct diagnostic_message){SEVERITY_INFO, *note};
    vec_deinit(&notes);
    return ok && read_options_load(&t->options, &t->pipeline, &t->err);
}

static bool take_paths(struct weft_trace *t, const char *const *paths) {
    if (!paths || !*paths)
        return fail(&t->err, "no trace is given");
    for (; *paths; paths++)
        if (!inputs_add(&t->pipeline.inputs, *paths, t->options.metadata, &t->err))
            return false;
    return true;
}

static void load(void *opening) {
    const struct opening *o = opening;
    struct weft_trace *t = o->trace;
    t->pipeline.cache.library = library;
    t->pipeline.cache.library_stamp = library_stamp;
    if (!take_options(t, o->options))
        return;
    workers_hire(t->options.job_count);
    const struct consumer wishes = {.keeps_open_states = true, .symbols = SYMBOLS_BY_THE_END};
    if (!take_paths(t, o->paths) || !cached_load(&t->pipeline, &wishes, &t->store, &t->err))
        return;
    message_list lines = diagnostics_summary(&t->pipeline.catalog.diagnostics, false);
    vec_each (line, &lines)
        *vec_add(&t->problems) = *line;
    vec_deinit(&lines);
}

struct weft_trace *weft_trace_open(const char *const *paths, const char *const *options,
                                   const volatile int *cancel) {
    struct weft_trace *t = guarded_new(sizeof *t);
    if (!t)
        return NULL;
    t->users = 1;
    t->pipeline.cancel = cancel;
    if (!guard_run(&t->guard, load, &(struct opening){t, paths, options}, &t->err))
        t->problems = (message_list){0};
    t->pipeline.cancel = NULL;
    return t;
}

const char *weft_trace_error(const struct weft_trace *t) {
    return !t ? OUT_OF_MEMORY : t->err.failed ? t->err.message : NULL;
}

const char *weft_trace_problem(const struct weft_trace *t, size_t index,
                               enum weft_read_severity *severity) {
    return t ? problem_at(&t->problems, index, severity) : NULL;
}

// ---- What queries need ----

// SQLite's connections must not be used, or even closed, on the far side of a fork.
static void forget_foreign_database(struct weft_trace *t) {
    if (t->db_process == getpid())
        return;
    t->db = NULL;
    t->has_definitions = false;
    t->db_process = getpid();
}

sqlite3 *trace_database(struct weft_trace *t, struct error *err) {
    forget_foreign_database(t);
    return t->db = t->db ?: database_open(&t->store, err);
}

bool trace_names_are_utf8(struct weft_trace *t) {
    if (t->names == NAMES_UNSEEN) {
        const struct string_pool *strings = &t->pipeline.catalog.strings;
        t->names = NAMES_UTF8;
        for (uint32_t id = 1; id < strings->texts.count; id++)
            t->names = is_utf8(string_pool_get(strings, id)) ? t->names : NAMES_RAW;
    }
    return t->names == NAMES_UTF8;
}

// ---- Closing ----

static void deinit(void *trace) {
    struct weft_trace *t = trace;
    forget_foreign_database(t);
    database_close(&t->db);
    store_deinit(&t->store);
    pipeline_deinit(&t->pipeline);
    read_options_deinit(&t->options);
    message_list_deinit(&t->problems);
    arena_deinit(&t->words);
}

void trace_release(struct weft_trace *t) {
    if (t && --t->users == 0)
        guarded_free(t, deinit);
}

void weft_trace_close(struct weft_trace *t) {
    trace_release(t);
}
