#include "stages/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "formats/formats.h"
#include "stages/ahead.h"

static const struct anomaly OTHER_FILES = {"other_files", SEVERITY_INFO,
                                           "files in a folder that are not traces"};

static void add_file(struct inputs *inputs, const char *path, uint64_t size, bool was_in_folder) {
    *vec_add(&inputs->list) =
        (struct listed_input){.path = format_string("%s", path), .was_in_folder = was_in_folder};
    inputs->total_size += size;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

// Links to folders are not followed, so there are no cycles.
static bool add_folder(struct inputs *inputs, const char *folder, struct error *err) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return fail(err, "%s: %s", folder, strerror(errno));
    const char *slash = text_ends_with(text_of(folder), "/") ? "" : "/";
    for (int i = 0; i < count; i++) {
        SCOPED(free_string) char *path = format_string("%s%s%s", folder, slash, entries[i]->d_name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            add_folder(inputs, path, err);
        else if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            add_file(inputs, path, status.st_size, true);
        free(entries[i]);
    }
    free(entries);
    return !err->failed;
}

bool inputs_add(struct inputs *inputs, const char *path, struct error *err) {
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && stat(path, &status) != 0)
        return fail(err, "%s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode)) {
        add_file(inputs, path, status.st_size, false);
        return true;
    }
    size_t before = inputs->list.count;
    return add_folder(inputs, path, err) &&
           (inputs->list.count > before || fail(err, "%s: the folder has no files", path));
}

bool inputs_include(const struct inputs *inputs, const char *path) {
    vec_each (listed, &inputs->list)
        if (is_same_file(path, strcmp(listed->path, "-") == 0 ? "/dev/stdin" : listed->path))
            return true;
    return false;
}

void inputs_deinit(struct inputs *inputs) {
    vec_each (listed, &inputs->list) {
        input_deinit(&listed->input);
        free(listed->path);
    }
    vec_deinit(&inputs->list);
}

struct chain {
    struct reader reader;
    struct inputs *inputs;
    struct read_request request;
    struct roster roster;
    struct input *file, embedded;
    char *embedded_name;
    struct reader *current;
    size_t next, usable;
    uint64_t bytes_done, position;
    struct error first_refusal;
};

static const struct format *probe(struct input *in, struct error *err) {
    input_fill(in, PROBE_SIZE);
    struct text head = input_window(in);
    const struct format *format = head.size ? format_of_content(head) : NULL;
    if (format)
        return format;
    SCOPED(buffer_deinit) struct buffer formats = {0};
    list_formats(&formats);
    if (in->problem.failed)
        fail(err, "%s: %s", in->name, in->problem.message);
    else if (head.size == 0)
        fail(err, "%s: the file is empty", in->name);
    else
        fail(err, "%s: not a trace in a format that weft reads (%s)", in->name,
             buffer_string(&formats));
    return NULL;
}

static struct reader *open_as(struct chain *c, const struct format *format, struct input *in,
                              struct error *err) {
    struct catalog *catalog = c->request.catalog;
    uint32_t name = catalog_intern(catalog, text_of(in->name));
    c->roster = (struct roster){.catalog = catalog};
    c->embedded_name = format_string("%s, in its Perfetto blobs", in->name);
    input_init_pieces(&c->embedded, c->embedded_name);
    c->request.input = c->file = in;
    c->request.source =
        catalog_add(&catalog->sources, .name = name, .format = format->name,
                    .compression = in->compression ? compression_name(in->compression) : NULL);
    return ahead_open(format, c->request, &c->position, err);
}

static void close_file(struct chain *c, struct input *in) {
    c->bytes_done += in->size;
    input_close(in);
    input_deinit(&c->embedded);
    free(c->embedded_name);
    c->embedded_name = NULL;
    roster_deinit(&c->roster);
}

static void open_next(struct chain *c) {
    struct listed_input *listed = &c->inputs->list.at[c->next++];
    struct error refusal = {0};
    bool is_open = input_open(&listed->input, listed->path, &refusal);
    const struct format *format = is_open ? probe(&listed->input, &refusal) : NULL;
    c->current = format ? open_as(c, format, &listed->input, &refusal) : NULL;
    if (c->current) {
        c->usable++;
        return;
    }
    bool is_other = listed->was_in_folder && is_open && !format && !listed->input.problem.failed;
    journal_report(&c->request.catalog->journal, is_other ? &OTHER_FILES : &DAMAGED_INPUT, "%s",
                   refusal.message);
    fail(&c->first_refusal, "%s", refusal.message);
    close_file(c, &listed->input);
}

// Goes on to what was embedded in the file, if there is any.
static bool end_current(struct chain *c, struct error *err) {
    struct input *in = c->request.input;
    reader_close(&c->current);
    if (in->problem.failed)
        journal_report(&c->request.catalog->journal, &DAMAGED_INPUT, "%s: %s", in->name,
                       in->problem.message);
    if (in == c->file && input_has_pieces(&c->embedded) &&
        input_open(&c->embedded, c->embedded_name, err)) {
        c->request.input = &c->embedded;
        input_fill(&c->embedded, PROBE_SIZE);
        c->current = ahead_open(format_named("perfetto"), c->request, &c->position, err);
    }
    if (!c->current)
        close_file(c, c->file);
    return !err->failed;
}

static bool chain_read(struct reader *reader, struct batch *out, struct error *err) {
    struct chain *c = (struct chain *)reader;
    while (c->current || c->next < c->inputs->list.count) {
        if (!c->current) {
            open_next(c);
            continue;
        }
        if (!reader_next(c->current, out, err))
            return false;
        if (c->inputs->on_progress)
            c->inputs->on_progress(c->bytes_done + c->position, c->inputs->total_size);
        if (out->events.count)
            return true;
        if (!end_current(c, err))
            return false;
    }
    return c->usable || fail(err, "%s", c->first_refusal.message);
}

static void chain_close(struct reader *reader) {
    struct chain *c = (struct chain *)reader;
    if (c->current) {
        reader_close(&c->current);
        close_file(c, c->file);
    }
    free(c);
}

struct reader *inputs_open(struct inputs *inputs, struct catalog *catalog, bool skip_args) {
    struct chain *c = NEW(struct chain);
    c->reader = (struct reader){chain_read, chain_close};
    c->inputs = inputs;
    c->request = (struct read_request){
        .catalog = catalog, .roster = &c->roster, .embedded = &c->embedded, .skip_args = skip_args};
    return &c->reader;
}
