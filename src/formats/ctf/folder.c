#include "formats/ctf/folder.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

// A file system may give two changes the same time, if they are closer than this.
#define COARSEST_TIME_NS (2 * NS_PER_SECOND)

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static void open_file(struct stream_folder *folder, const char *path, struct file_key key) {
    struct error err = {0};
    struct transport *transport = transport_open(path, folder->following, &err);
    if (!transport)
        return diagnostics_report(folder->diagnostics, &DAMAGED_INPUT, "%s", err.message);
    struct stream_file *file = *vec_add(&folder->open) = NEW(struct stream_file);
    *file = (struct stream_file){format_string("%s", path), transport, .key = key};
    input_init_live(&file->input, file->path, &transport->feed);
}

static void consider(struct stream_folder *folder, const char *name, struct map *present) {
    SCOPED(free_string) char *path = join_path(folder->path, name);
    struct stat status;
    struct file_key key;
    if (!file_key_of(path, &key))
        return;
    if (!map_get(&folder->known, key.inode, key.origin)) {
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
            strcmp(name, basename(folder->metadata)) == 0 || is_same_file(path, folder->metadata))
            return;
        open_file(folder, path, key);
    }
    map_put(present, key.inode, key.origin, true);
}

static void list_files(struct stream_folder *folder) {
    struct dirent **entries;
    int count = scandir(folder->path, &entries, is_visible, versionsort);
    if (count < 0)
        return;
    struct map present = {0};
    for (int i = 0; i < count; i++) {
        consider(folder, entries[i]->d_name, &present);
        free(entries[i]);
    }
    free(entries);
    map_deinit(&folder->known);
    folder->known = present;
    vec_each (file, &folder->open)
        (*file)->transport->ends_at_its_size |=
            !map_get(&present, (*file)->key.inode, (*file)->key.origin);
}

void stream_folder_look(struct stream_folder *folder) {
    struct stat status;
    struct file_key key;
    folder->is_gone = stat(folder->path, &status) != 0 || !file_key_of(folder->path, &key) ||
                      (folder->changed && memcmp(&key, &folder->key, sizeof key) != 0);
    if (folder->is_gone)
        return;
    int64_t changed = status.st_ctim.tv_sec * NS_PER_SECOND + status.st_ctim.tv_nsec;
    if (changed != folder->changed || time_on(CLOCK_REALTIME) - changed < COARSEST_TIME_NS)
        list_files(folder);
    folder->key = key;
    folder->changed = changed;
}

static bool has_bytes(const struct stream_file *file) {
    return transport_file_size(file->transport) > 0;
}

// Through an input of its own, so that a file which must wait for its turn takes no memory.
static bool identify(struct stream_file *file, const struct ctf_program *program, bool is_patient) {
    SCOPED(input_deinit) struct input head = {0};
    file->identity = (struct ctf_file){&head, file->path, program};
    enum ctf_cause_kind cause = ctf_identify(&file->identity);
    file->identity.input = &file->input;
    return cause == CAUSE_OTHER || (cause == CAUSE_NOT_IN_METADATA && !is_patient);
}

static int by_start(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct stream_file *a = *(struct stream_file *const *)a_,
                             *b = *(struct stream_file *const *)b_;
    return COMPARE(a->identity.start, b->identity.start) ?: strverscmp(a->path, b->path);
}

void stream_folder_claim(struct stream_folder *folder, const struct ctf_program *program,
                         bool is_patient, stream_files *claimed) {
    for (size_t i = folder->open.count; i-- > 0;) {
        struct stream_file *file = folder->open.at[i];
        if (file->is_claimed)
            continue;
        bool is_final = file->transport->ends_at_its_size || folder->following->is_stopping;
        file->is_claimed = has_bytes(file) && (identify(file, program, is_patient) || is_final);
        if (file->is_claimed)
            *vec_add(claimed) = file;
        else if (is_final)
            stream_folder_close(folder, file);
    }
    vec_sort(claimed, by_start, NULL);
}

const struct stream_file *stream_folder_unclaimed(const struct stream_folder *folder) {
    vec_each (file, &folder->open)
        if (!(*file)->is_claimed && has_bytes(*file))
            return *file;
    return NULL;
}

void stream_folder_close(struct stream_folder *folder, struct stream_file *file) {
    struct stream_file **place = folder->open.at;
    while (*place != file)
        place++;
    *place = folder->open.at[--folder->open.count];
    input_deinit(&file->input);
    transport_close(&file->transport);
    free(file->path);
    free(file);
}

void stream_folder_deinit(struct stream_folder *folder) {
    while (folder->open.count)
        stream_folder_close(folder, *folder->open.at);
    vec_deinit(&folder->open);
    map_deinit(&folder->known);
}
