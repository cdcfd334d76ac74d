#include "pipeline/inputs.h"

#include <errno.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/saved_link.h"
#include "formats/formats.h"
#include "pipeline/split_files.h"
#include "wire/cmdline.h"

// Makes the last of the list one for each of its parts, if it has any.
static void split_into_parts(const struct inputs *inputs, input_list *list, uint64_t size) {
    const struct listed_input whole = *vec_last(list);
    if (!whole.path || inputs->lists_whole_files)
        return;
    saved_parts parts = find_saved_parts(whole.input.archive, whole.path, size);
    vec_each (part, &parts) {
        if (part > parts.at)
            *vec_add(list) = (struct listed_input){
                format_string("%s", whole.path),
                whole.metadata ? format_string("%s", whole.metadata) : NULL, .run = whole.run};
        vec_last(list)->input = (struct input){.archive = whole.input.archive,
                                               .is_part = true,
                                               .start = part->start,
                                               .size = part->size,
                                               .is_cut_off = part < vec_last(&parts)};
    }
    vec_deinit(&parts);
}

// What goes with a path that the user has named.
struct search {
    struct inputs *inputs;
    struct unpacked_archive *archive; // NULL unless the path is one, or leads into one
    const char *given;                // metadata; may be NULL
};

static void add_file(const struct search *s, const struct folder_entry *file, bool was_in_folder,
                     uint32_t run) {
    input_list *list = &s->inputs->list;
    *vec_add(list) = (struct listed_input){.path = format_string("%s", file->path),
                                           .was_in_folder = was_in_folder,
                                           .run = run,
                                           .input.archive = s->archive};
    list_further_files(s->archive, file->path, &vec_last(list)->further);
    split_into_parts(s->inputs, list, file->size);
    s->inputs->total_size += file->size;
}

// For the metadata itself, or with no path, it adds only that.
static void add_stream(const struct search *s, const struct folder_entry *file,
                       const char *metadata, bool is_metadata) {
    *vec_add(&s->inputs->streams) = (struct listed_input){
        .path = file->path && !is_metadata ? format_string("%s", file->path) : NULL,
        .metadata = format_string("%s", metadata),
        .input.archive = s->archive};
    split_into_parts(s->inputs, &s->inputs->streams, file->size);
    s->inputs->total_size += file->size;
}

struct text read_head(const char *path, char head[PROBE_SIZE + INPUT_PADDING]) {
    return (struct text){head, read_entry_at(NULL, path, head, PROBE_SIZE, 0)};
}

// A stream may start with any bytes, so content alone does not make it another format. A recording
// gets its name before its head.
static bool needs_no_metadata(const struct search *s, const struct folder_entry *file) {
    const struct format *named = format_of_path(file->path);
    if (!named || named == BUNDLED.format || file->kind != ENTRY_FILE)
        return false;
    char room[PROBE_SIZE + INPUT_PADDING] = {0};
    struct text head = {room, read_entry_at(s->archive, file->path, room, PROBE_SIZE, 0)};
    return !load_le64(room) || format_of_content(head) == named ||
           compression_of_content(head) != COMPRESSION_NONE;
}

static bool is_cmdline_part(const char *name) {
    return *name >= '0' && *name <= '9' && text_ends_with(text_of(name), CMDLINE_PART_ENDING);
}

// Profiles come first, so that the names that a program gives its threads replace the kernel's.
static int in_reading_order(const void *a, const void *b, void *context) {
    const char *first = basename(((const struct folder_entry *)a)->path),
               *second = basename(((const struct folder_entry *)b)->path);
    (void)context;
    return is_profile_part(second) - is_profile_part(first) ?: strverscmp(first, second);
}

// In a folder with metadata, the other files are its streams, and further down there are only
// bundles and indexes. In any other, they are streams of the given metadata, if there is any.
static bool add_folder(const struct search *s, const char *folder, bool is_under_bundle,
                       struct error *err) {
    SCOPED(folder_entries_deinit) folder_entries entries = {0};
    if (!list_folder(s->archive, folder, &entries))
        return fail(err, "%s: %s", folder, strerror(errno));
    vec_sort(&entries, in_reading_order, NULL);
    SCOPED(free_string) char *metadata = join_path(folder, BUNDLED.metadata_name);
    bool is_bundle = entry_at(s->archive, metadata).kind == ENTRY_FILE;
    uint32_t run = entries.count && is_profile_part(entries.at->path) ? ++s->inputs->runs : 0;
    input_list *list = &s->inputs->list;
    size_t first = list->count;
    bool has_cmdlines = false;
    vec_each (file, &entries) {
        if (is_cmdline_part(basename(file->path)))
            has_cmdlines = true;
        else if (file->kind != ENTRY_FILE || (is_under_bundle && !is_bundle))
            continue;
        else if (is_bundle)
            add_stream(s, file, metadata, strcmp(file->path, metadata) == 0);
        else if (s->given && !needs_no_metadata(s, file))
            add_stream(s, file, s->given, is_same_file(file->path, s->given));
        else if (!is_further_file(s->archive, file->path))
            add_file(s, file, true, run);
    }
    for (size_t i = first; i < list->count; i++)
        list->at[i].has_cmdlines = has_cmdlines;
    vec_each (inner, &entries)
        if (inner->kind == ENTRY_FOLDER)
            add_folder(s, inner->path, is_bundle || is_under_bundle, err);
    return !err->failed;
}

// Most archives have all their files in one folder, which the archive then stands for.
static char *starting_path(const struct unpacked_archive *archive, const char *path) {
    return archive && strcmp(path, archive->path) == 0 ? archive_top_folder(archive)
                                                       : format_string("%s", path);
}

static bool add_path(struct search *s, const char *path, struct error *err) {
    struct folder_entry entry =
        strcmp(path, "-") == 0 ? (struct folder_entry){ENTRY_OTHER} : entry_at(s->archive, path);
    if (entry.kind == ENTRY_MISSING)
        return fail(err, "%s: %s", path, strerror(errno));
    SCOPED(free_string) char *start = entry.path = starting_path(s->archive, path);
    SCOPED(free_string) char *folder = format_string("%.*s.", (int)(basename(path) - path), path);
    if (entry.kind == ENTRY_FOLDER)
        add_folder(s, entry.path, false, err);
    else if (s->given && !needs_no_metadata(s, &entry))
        add_stream(s, &entry, s->given, false);
    else if (strcmp(basename(path), BUNDLED.metadata_name) == 0)
        add_folder(&(struct search){s->inputs, s->archive}, folder, false, err);
    else
        add_file(s, &entry, false, 0);
    return !err->failed;
}

static void free_list(input_list *list) {
    vec_each (listed, list) {
        input_deinit(&listed->input);
        free(listed->path);
        free(listed->metadata);
        vec_each (further, &listed->further)
            free(*further);
        vec_deinit(&listed->further);
    }
    vec_deinit(list);
}

static bool add_all(struct search *s, const char *path, struct error *err) {
    struct inputs *inputs = s->inputs;
    if (s->archive)
        *vec_add(&inputs->archives) = s->archive;
    size_t before = inputs->list.count + inputs->streams.count;
    if (!add_path(s, path, err) || inputs->list.count + inputs->streams.count > before)
        return !err->failed;
    if (s->archive && s->archive->problems.count)
        return fail(err, "%s", s->archive->problems.at[0]);
    return fail(err, "%s: the %s has no files", path, s->archive ? "archive" : "folder");
}

bool inputs_add(struct inputs *inputs, const char *path, const char *metadata, struct error *err) {
    struct search s = {inputs, .given = metadata};
    return (inputs->lists_whole_files || archive_open(&s.archive, path, err)) &&
           add_all(&s, path, err);
}

void inputs_unpack_pipe(struct inputs *inputs) {
    struct listed_input *only = inputs->list.at;
    if (inputs->list.count != 1 || inputs->streams.count ||
        (strcmp(only->path, "-") != 0 &&
         entry_at(only->input.archive, only->path).kind != ENTRY_OTHER))
        return;
    struct search s = {inputs};
    if (input_open(&only->input, only->path, &(struct error){0}))
        archive_open_input(&s.archive, &only->input, &inputs->pipe_failure);
    input_close(&only->input);
    if (!s.archive)
        return;
    free_list(&inputs->list);
    add_all(&s, s.archive->path, &inputs->pipe_failure);
}

void inputs_add_one(struct inputs *inputs, const char *path, const char *metadata) {
    const struct search s = {inputs};
    const struct folder_entry file = {.path = (char *)path};
    if (metadata)
        add_stream(&s, &file, metadata, false);
    else
        add_file(&s, &file, false, 0);
}

// Whether a folder with this entry is one trace: a bundle, or as `weft record` leaves it.
static bool is_part_of_one(const char *name, const char *metadata) {
    for (const char *const *subfolder = BUNDLED.subfolders; *subfolder; subfolder++)
        if (strcmp(name, *subfolder) == 0)
            return true;
    return (strcmp(name, BUNDLED.metadata_name) == 0 && !metadata) || is_profile_part(name);
}

void list_runs(const char *path, const char *metadata, path_list *runs) {
    SCOPED(archive_close) struct unpacked_archive *archive = NULL;
    SCOPED(folder_entries_deinit) folder_entries entries = {0};
    archive_open(&archive, path, &(struct error){0}); // it comes up again
    SCOPED(free_string) char *folder = starting_path(archive, path);
    if (strcmp(path, "-") != 0)
        list_folder(archive, folder, &entries);
    bool is_one = entries.count == 0 || strstr(basename(folder), PARTS_MARK);
    vec_each (entry, &entries)
        is_one |= is_part_of_one(basename(entry->path), metadata) ||
                  is_further_file(archive, entry->path);
    vec_each (run, &entries)
        if (!is_one && !(metadata && is_same_file(run->path, metadata)))
            *vec_add(runs) = format_string("%s", run->path);
    if (is_one)
        *vec_add(runs) = format_string("%s", path);
}

static bool list_includes(const input_list *list, const char *path) {
    vec_each (listed, list)
        if ((listed->path &&
             is_same_file(path, strcmp(listed->path, "-") == 0 ? "/dev/stdin" : listed->path)) ||
            (listed->metadata && is_same_file(path, listed->metadata)))
            return true;
    return false;
}

bool inputs_include(const struct inputs *inputs, const char *path) {
    vec_each (archive, &inputs->archives)
        if (is_same_file(path, (*archive)->path))
            return true;
    vec_each (listed, &inputs->list)
        vec_each (further, &listed->further)
            if (is_same_file(path, *further))
                return true;
    return list_includes(&inputs->list, path) || list_includes(&inputs->streams, path);
}

void inputs_deinit(struct inputs *inputs) {
    free_list(&inputs->list);
    free_list(&inputs->streams);
    vec_each (archive, &inputs->archives)
        archive_close(archive);
    vec_deinit(&inputs->archives);
    inputs->total_size = inputs->runs = 0;
    inputs->pipe_failure = (struct error){0};
}
