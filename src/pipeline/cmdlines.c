#include "pipeline/cmdlines.h"

#include <inttypes.h>

#include "wire/cmdline.h"

// The last that a process with this pid had left by then, or 0.
static uint32_t cmdline_at(struct catalog *catalog, const struct unpacked_archive *archive,
                           const char *part, int64_t pid, uint64_t time) {
    SCOPED(free_string)
    char *path =
        format_string("%.*s%" PRId64 CMDLINE_PART_ENDING, (int)(basename(part) - part), part, pid);
    SCOPED(buffer_deinit) struct buffer entries = {0};
    read_entry(archive, path, &entries);
    struct text found = {0};
    uint64_t left_at;
    for (struct text rest = buffer_text(&entries); rest.size > sizeof left_at;) {
        memcpy(&left_at, rest.at, sizeof left_at);
        rest = text_skip(rest, sizeof left_at);
        struct text line = {rest.at, strnlen(rest.at, rest.size)};
        if (left_at > time || line.size == rest.size)
            break;
        found = line;
        rest = text_skip(rest, line.size + 1);
    }
    return found.size ? catalog_intern(catalog, found) : 0;
}

// A recording is of one image, which had begun when the file was made. A profile follows a process
// through exec to its last image, unless several processes had the pid: then none is known to fit.
void attach_cmdlines(const struct thread_registry *registry, const struct unpacked_archive *archive,
                     const char *path) {
    struct catalog *catalog = registry->catalog;
    uint64_t time =
        registry->is_profile ? UINT64_MAX : (uint64_t)catalog->sources.at[registry->source].moment;
    SCOPED(map_deinit) struct map uses = {0};
    vec_each (id, &registry->own_processes) {
        int64_t pid = catalog->processes.at[*id].pid;
        map_put(&uses, pid, 0, map_get(&uses, pid, 0) + 1);
    }
    vec_each (id, &registry->own_processes) {
        struct process *process = &catalog->processes.at[*id];
        if (map_get(&uses, process->pid, 0) == 1)
            process->cmdline =
                cmdline_at(catalog, archive, path, registry_own_pid(registry, process->pid), time)
                    ?: process->cmdline;
    }
}
