#include "gen/save.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/output.h"

struct saving {
    const struct gen_tracer *tracer;
    VEC(struct output) outputs; // none has its name yet
    struct arena paths;
};

static void saving_deinit(struct saving *s) {
    vec_each (out, &s->outputs)
        output_deinit(out);
    vec_deinit(&s->outputs);
    arena_deinit(&s->paths);
}

// Whether the paths name one entry of one folder. It need not exist yet.
static bool is_same_place(struct arena *arena, const char *a, const char *b) {
    char *first = arena_string(arena, text_of(a)), *second = arena_string(arena, text_of(b));
    struct stat one, other;
    return strcmp(basename(first), basename(second)) == 0 && stat(dirname(first), &one) == 0 &&
           stat(dirname(second), &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static bool prepare(struct saving *s, const char *path, struct text text, struct error *err) {
    vec_each (source, &s->tracer->sources)
        if (is_same_file(*source, path))
            return fail(err, "%s: this is part of the configuration, and is not replaced", path);
    vec_each (earlier, &s->outputs)
        if (is_same_place(&s->paths, earlier->name, path))
            return fail(err, "%s: this is one of the generated files already", path);
    struct output *out = vec_add(&s->outputs);
    if (!output_open(out, path, err))
        return false;
    buffer_add_text(&out->bytes, text);
    output_flush(out);
    return output_ok(out, err);
}

static void add_make_word(struct buffer *rule, const char *path) {
    for (; *path; path++) {
        if (strchr(" \t#:", *path))
            buffer_add_char(rule, '\\');
        else if (*path == '$')
            buffer_add_char(rule, '$');
        buffer_add_char(rule, *path);
    }
}

static void add_make_rule(struct buffer *rule, const struct saving *s) {
    vec_each (out, &s->outputs) {
        add_make_word(rule, out->name);
        buffer_add_char(rule, out == vec_last(&s->outputs) ? ':' : ' ');
    }
    vec_each (source, &s->tracer->sources) {
        if (strcmp(*source, "-") == 0) // standard input
            continue;
        buffer_add_string(rule, " \\\n  ");
        add_make_word(rule, *source);
    }
    buffer_add_char(rule, '\n');
    // With a rule of its own, an included file can be deleted and Make goes on.
    for (size_t i = 1; i < s->tracer->sources.count; i++) {
        add_make_word(rule, s->tracer->sources.at[i]);
        buffer_add_string(rule, ":\n");
    }
}

bool gen_save(const gen_files *files, const struct gen_tracer *tracer,
              char *const folders[GEN_FOLDER_COUNT], const char *depfile, struct error *err) {
    SCOPED(saving_deinit) struct saving s = {tracer};
    vec_each (file, files) {
        SCOPED(free_string) char *joined = join_path(folders[file->folder] ?: "", file->name);
        const char *path = arena_string(&s.paths, text_of(joined));
        if (!prepare(&s, path, buffer_text(&file->text), err))
            return false;
    }
    if (depfile) {
        SCOPED(buffer_deinit) struct buffer rule = {0};
        add_make_rule(&rule, &s);
        if (!prepare(&s, depfile, buffer_text(&rule), err))
            return false;
    }
    vec_each (out, &s.outputs)
        if (!output_finish(out, err))
            return false;
    return true;
}
