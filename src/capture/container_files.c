#include "capture/container_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "capture/processes.h"
#include "formats/perf/layout.h"
#include "model/address_space.h"
#include "symbols/elf_file.h"

enum { MOST_ANCESTORS = 16 }; // which also ends a cycle of pids that were used again

// Half of the descriptors are left for the parts.
static bool hold(struct container_files *files, const char *path, const char *recorded_path,
                 struct text build_id) {
    struct rlimit limit;
    if (is_same_file(path, recorded_path) || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        files->held->count >= limit.rlim_cur / 2)
        return true;
    SCOPED(close_stream) FILE *stream = open_regular_file(path);
    int fd = stream ? fcntl(fileno(stream), F_DUPFD_CLOEXEC, 0) : -1;
    if (fd >= 0)
        stand_ins_add(files->held, recorded_path, build_id, fd);
    return fd >= 0;
}

// Programs and libraries.

static bool has_inode(const char *path, uint64_t inode) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == inode;
}

// False unless the file at `path` is the one that was mapped.
static bool try_file(struct container_files *files, const struct ring_record *record,
                     const char *path) {
    const struct ring_mapping *mapping = ring_record_mapping(record);
    struct text build_id = {mapping->build_id, mapping->build_id_size};
    struct elf_file *file = elf_file_open(path, 0);
    bool is_right = file && (record->header.misc & PERF_MISC_BUILD_ID_IN_MMAP
                                 ? build_id_matches(build_id, file->build_id)
                                 : has_inode(path, mapping->inode));
    is_right = is_right && hold(files, path, mapping->path, file->build_id);
    elf_file_close(file);
    return is_right;
}

// A process that has ended already is likely to have seen what its parent sees. One that has
// deleted its own program still has a link to it, and for root, to any library.
static bool find_file(struct container_files *files, const struct ring_record *record) {
    const struct ring_mapping *mapping = ring_record_mapping(record);
    if (try_file(files, record, mapping->path))
        return true;
    pid_t pid = mapping->pid;
    for (int i = 0; pid && i < MOST_ANCESTORS; i++, pid = (pid_t)map_get(&files->parents, pid, 0)) {
        SCOPED(free_string) char *path = format_string("/proc/%d/root%s", (int)pid, mapping->path);
        if (try_file(files, record, path))
            return true;
    }
    SCOPED(free_string) char *program = format_string("/proc/%d/exe", (int)mapping->pid);
    SCOPED(free_string)
    char *mapped = format_string("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)mapping->pid,
                                 mapping->start, mapping->start + mapping->size);
    return try_file(files, record, program) || try_file(files, record, mapped);
}

// A JIT names its map by the pid that it knows, in its own /tmp.
static bool find_jit_map(struct container_files *files, pid_t pid) {
    struct process_status status;
    if (!process_read_status(pid, &status))
        return false;
    SCOPED(free_string) char *recorded_path = format_string(JIT_MAPPING, (int)pid);
    SCOPED(free_string)
    char *path = format_string("/proc/%d/root" JIT_MAPPING, (int)pid, (int)status.own_pid);
    return hold(files, path, recorded_path, text_of(""));
}

// Records.

struct file_key {
    uint64_t path, identity;
};

// All the code that a process makes has one map, and the path 0.
static struct file_key key_of(const struct ring_mapping *mapping) {
    struct text path = text_of(mapping->path);
    if (is_anonymous_mapping(path))
        return (struct file_key){0, mapping->pid};
    struct text identity = {(const char *)&mapping->major,
                            offsetof(struct ring_mapping, protection) -
                                offsetof(struct ring_mapping, major)};
    return (struct file_key){hash_text(path), hash_text(identity)};
}

void container_files_take(struct container_files *files, const struct ring_record *record) {
    const struct ring_task *task = ring_record_task(record);
    if (record->header.type == PERF_RECORD_FORK && task->pid != task->parent_pid)
        map_put(&files->parents, task->pid, 0, task->parent_pid);
    const struct ring_mapping *mapping = ring_record_mapping(record);
    if (mapping && mapping->path[0] == '/')
        buffer_add_text(&files->waiting, ring_record_bytes(record));
}

void container_files_end_round(struct container_files *files) {
    SCOPED(map_deinit) struct map tried = {0}; // by file and process
    struct ring_record record;
    for (size_t at = 0; at < files->waiting.count; at += record.header.size) {
        record = ring_record_at(files->waiting.at + at);
        const struct ring_mapping *mapping = ring_record_mapping(&record);
        struct file_key key = key_of(mapping);
        if (map_get(&files->found, key.path, key.identity) ||
            map_get(&tried, key.path ^ key.identity, mapping->pid))
            continue;
        map_put(&tried, key.path ^ key.identity, mapping->pid, true);
        if (key.path ? find_file(files, &record) : find_jit_map(files, mapping->pid))
            map_put(&files->found, key.path, key.identity, true);
    }
    files->waiting.count = 0;
}

void container_files_deinit(struct container_files *files) {
    map_deinit(&files->parents);
    map_deinit(&files->found);
    buffer_deinit(&files->waiting);
}
