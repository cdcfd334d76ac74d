#include "pipeline/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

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
    saved_parts parts = find_saved_parts(whole.path, size);
    vec_each (part, &parts) {
        if (part > parts.at)
            *vec_add(list) = (struct listed_input){
                format_string("%s", whole.path),
                whole.metadata ? format_string("%s", whole.metadata) : NULL, .run = whole.run};
        vec_last(list)->input = (struct input){.is_part = true,
                                               .start = part->start,
                                               .size = part->size,
                                               .is_cut_off = part < vec_last(&parts)};
    }
    vec_deinit(&parts);
}

static void add_file(struct inputs *inputs, const char *path, uint64_t size, bool was_in_folder,
                     uint32_t run) {
    *vec_add(&inputs->list) = (struct listed_input){
        .path = format_string("%s", path), .was_in_folder = was_in_folder, .run = run};
    list_further_files(path, &vec_last(&inputs->list)->further);
    split_into_parts(inputs, &inputs->list, size);
    inputs->total_size += size;
}

// `path` is NULL to add only the metadata.
static void add_stream(struct inputs *inputs, const char *path, uint64_t size,
                       const char *metadata) {
    *vec_add(&inputs->streams) = (struct listed_input){
        .path = path ? format_string("%s", path) : NULL, .metadata = format_string("%s", metadata)};
    split_into_parts(inputs, &inputs->streams, size);
    inputs->total_size += size;
}

static bool is_file(const char *path, struct stat *status) {
    return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

struct text read_head(const char *path, char head[PROBE_SIZE + INPUT_PADDING]) {
    SCOPED(close_descriptor) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read_at(fd, head, PROBE_SIZE, 0);
    return (struct text){head, MAX(size, 0)};
}

// A stream may start with any bytes, so content alone does not make it another format. A recording
// gets its name before its head.
static bool needs_no_metadata(const char *path) {
    const struct format *named = format_of_path(path);
    if (!named || named == BUNDLED.format || !is_file(path, &(struct stat){0}))
        return false;
    char room[PROBE_SIZE + INPUT_PADDING] = {0};
    struct text head = read_head(path, room);
    return !load_le64(room) || format_of_content(head) == named ||
           compression_of_content(head) != COMPRESSION_NONE;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static bool is_cmdline_part(const char *name) {
    return *name >= '0' && *name <= '9' && text_ends_with(text_of(name), CMDLINE_PART_ENDING);
}

// Profiles come first, so that the names that a program gives its threads replace the kernel's.
static int in_reading_order(const struct dirent **a, const struct dirent **b) {
    return is_profile_part((*b)->d_name) - is_profile_part((*a)->d_name) ?: versionsort(a, b);
}

// In a folder with metadata, the other files are its streams, and further down there are only
// bundles and indexes. In any other, they are streams of the `given` metadata, if there is any.
// Links to folders are not followed, so there are no cycles.
static bool add_folder(struct inputs *inputs, const char *folder, const char *given,
                       bool is_under_bundle, struct error *err) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, in_reading_order);
    if (count < 0)
        return fail(err, "%s: %s", folder, strerror(errno));
    SCOPED(free_string) char *metadata = join_path(folder, BUNDLED.metadata_name);
    struct stat status;
    bool is_bundle = is_file(metadata, &status);
    uint32_t run = count && is_profile_part(entries[0]->d_name) ? ++inputs->runs : 0;
    size_t first = inputs->list.count;
    bool has_cmdlines = false;
    for (int i = 0; i < count; i++) {
        SCOPED(free_string) char *path = join_path(folder, entries[i]->d_name);
        if (is_cmdline_part(entries[i]->d_name))
            has_cmdlines = true;
        else if (is_file(path, &status) && is_bundle)
            add_stream(inputs, strcmp(path, metadata) ? path : NULL, status.st_size, metadata);
        else if (is_file(path, &status) && !is_under_bundle && given && !needs_no_metadata(path))
            add_stream(inputs, is_same_file(path, given) ? NULL : path, status.st_size, given);
        else if (is_file(path, &status) && !is_under_bundle && !is_further_file(path))
            add_file(inputs, path, status.st_size, true, run);
    }
    for (size_t i = first; i < inputs->list.count; i++)
        inputs->list.at[i].has_cmdlines = has_cmdlines;
    for (int i = 0; i < count; i++) {
        SCOPED(free_string) char *path = join_path(folder, entries[i]->d_name);
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            add_folder(inputs, path, given, is_bundle || is_under_bundle, err);
        free(entries[i]);
    }
    free(entries);
    return !err->failed;
}

bool inputs_add(struct inputs *inputs, const char *path, const char *metadata, struct error *err) {
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && stat(path, &status) != 0)
        return fail(err, "%s: %s", path, strerror(errno));
    size_t before = inputs->list.count + inputs->streams.count;
    SCOPED(free_string) char *folder = format_string("%.*s.", (int)(basename(path) - path), path);
    if (S_ISDIR(status.st_mode))
        add_folder(inputs, path, metadata, false, err);
    else if (metadata && !needs_no_metadata(path))
        add_stream(inputs, path, status.st_size, metadata);
    else if (strcmp(basename(path), BUNDLED.metadata_name) == 0)
        add_folder(inputs, folder, NULL, false, err);
    else
        add_file(inputs, path, status.st_size, false, 0);
    return !err->failed && (inputs->list.count + inputs->streams.count > before ||
                            fail(err, "%s: the folder has no files", path));
}

void inputs_add_one(struct inputs *inputs, const char *path, const char *metadata) {
    if (metadata)
        add_stream(inputs, path, 0, metadata);
    else
        add_file(inputs, path, 0, false, 0);
}

// Whether a folder with this entry is one trace: a bundle, or as `weft record` leaves it.
static bool is_part_of_one(const char *name, const char *metadata) {
    for (const char *const *subfolder = BUNDLED.subfolders; *subfolder; subfolder++)
        if (strcmp(name, *subfolder) == 0)
            return true;
    return (strcmp(name, BUNDLED.metadata_name) == 0 && !metadata) || is_profile_part(name);
}

void list_runs(const char *path, const char *metadata, path_list *runs) {
    struct dirent **entries = NULL;
    int count = strcmp(path, "-") == 0 ? 0 : scandir(path, &entries, is_visible, versionsort);
    bool is_one = count <= 0 || strstr(basename(path), ".parts-");
    for (int i = 0; i < count; i++) {
        SCOPED(free_string) char *entry = join_path(path, entries[i]->d_name);
        is_one |= is_part_of_one(entries[i]->d_name, metadata) || is_further_file(entry);
    }
    for (int i = 0; i < count; i++) {
        SCOPED(free_string) char *run = join_path(path, entries[i]->d_name);
        if (!is_one && !(metadata && is_same_file(run, metadata)))
            *vec_add(runs) = format_string("%s", run);
        free(entries[i]);
    }
    free(entries);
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
    vec_each (listed, &inputs->list)
        vec_each (further, &listed->further)
            if (is_same_file(path, *further))
                return true;
    return list_includes(&inputs->list, path) || list_includes(&inputs->streams, path);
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

void inputs_deinit(struct inputs *inputs) {
    free_list(&inputs->list);
    free_list(&inputs->streams);
    inputs->total_size = inputs->runs = 0;
}
