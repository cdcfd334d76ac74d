#include "pipeline/split_files.h"

#include "formats/formats.h"

static bool is_head(struct unpacked_archive *archive, const char *path) {
    for (const struct format *const *format = FORMATS; *format; format++) {
        if (!(*format)->head_name || strcmp(basename(path), (*format)->head_name) != 0 ||
            entry_at(archive, path).kind != ENTRY_FILE)
            continue;
        SCOPED(input_deinit) struct input in = {.archive = archive};
        struct error ignored = {0}; // it comes up again
        if (!input_open(&in, path, &ignored))
            return false;
        input_fill(&in, PROBE_SIZE);
        return (*format)->probe(input_window(&in));
    }
    return false;
}

// What comes before a dot and a number at its end; empty if there are none.
static struct text stem_of(const char *name) {
    const char *dot = strrchr(name, '.');
    bool is_numbered = dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")];
    return (struct text){name, is_numbered ? dot - name : 0};
}

void list_further_files(struct unpacked_archive *archive, const char *path, path_list *further) {
    if (!is_head(archive, path))
        return;
    const char *head = basename(path);
    SCOPED(free_string) char *folder = format_string("%.*s.", (int)(head - path), path);
    SCOPED(folder_entries_deinit) folder_entries entries = {0};
    list_folder(archive, folder, &entries);
    vec_each (entry, &entries)
        if (text_is(stem_of(basename(entry->path)), head))
            *vec_add(further) = format_string("%s%s", path, basename(entry->path) + strlen(head));
}

bool is_further_file(struct unpacked_archive *archive, const char *path) {
    SCOPED(free_string) char *head = format_string("%.*s", (int)stem_of(path).size, path);
    return is_head(archive, head);
}
