#include "pipeline/split_files.h"

#include <dirent.h>
#include <sys/stat.h>

#include "formats/formats.h"

static bool is_head(const char *path) {
    struct stat status;
    for (const struct format *const *format = FORMATS; *format; format++) {
        if (!(*format)->head_name || strcmp(basename(path), (*format)->head_name) != 0 ||
            stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        SCOPED(input_deinit) struct input in = {0};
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

void list_further_files(const char *path, path_list *further) {
    if (!is_head(path))
        return;
    const char *head = basename(path);
    SCOPED(free_string) char *folder = format_string("%.*s.", (int)(head - path), path);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        if (text_is(stem_of(entries[i]->d_name), head))
            *vec_add(further) = format_string("%s%s", path, entries[i]->d_name + strlen(head));
        free(entries[i]);
    }
    free(entries);
}

bool is_further_file(const char *path) {
    SCOPED(free_string) char *head = format_string("%.*s", (int)stem_of(path).size, path);
    return is_head(head);
}
