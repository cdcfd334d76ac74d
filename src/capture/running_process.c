#include "capture/running_process.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/processes.h"
#include "model/names.h"
#include "wire/namespaces.h"

// The entries of such a folder as /proc/PID/task.
static tid_list list_numbers(pid_t pid, const char *name) {
    SCOPED(free_string) char *path = format_string("/proc/%d/%s", (int)pid, name);
    tid_list numbers = {0};
    DIR *folder = opendir(path);
    if (!folder)
        return numbers;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            *vec_add(&numbers) = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(folder);
    return numbers;
}

// Threads.

tid_list list_threads(pid_t pid) {
    return list_numbers(pid, "task");
}

static enum thread_state state_lettered(char letter) {
    for (enum thread_state state = STATE_RUNNABLE; state < STATE_RUNNING; state++)
        if (text_equal(text_of(thread_state_name(state)), (struct text){&letter, 1}))
            return state;
    return STATE_UNKNOWN;
}

// The fields are numbered as in proc_pid_stat(5). The name may have brackets of its own.
bool read_running_thread(pid_t pid, pid_t tid, struct running_thread *thread) {
    enum { STATE_FIELD = 3, PROCESSOR_FIELD = 39 };
    SCOPED(free_string) char *name = format_string("task/%d/stat", (int)tid);
    SCOPED(buffer_deinit) struct buffer text = {0};
    process_read_file(pid, name, &text);
    const char *start = strchr(buffer_string(&text), '('), *end = strrchr(text.at, ')');
    if (!start || !end || strlen(end) < strlen(") R"))
        return false;
    const char *field = end + strlen(") ");
    *thread = (struct running_thread){.state = state_lettered(*field)};
    memcpy(thread->name, start + 1, MIN((size_t)(end - start - 1), sizeof thread->name - 1));
    for (int i = STATE_FIELD; i < PROCESSOR_FIELD && *field; i++)
        field = strchrnul(field + 1, ' ');
    thread->cpu = (int)strtol(field, NULL, 10);
    return true;
}

// The file ends with the two registers, or else says "running".
bool read_blocked_stack(pid_t tid, size_t size, uint64_t *sp, uint64_t *pc, struct buffer *stack) {
    SCOPED(buffer_deinit) struct buffer text = {0};
    process_read_file(tid, "syscall", &text);
    const char *last = strrchr(buffer_string(&text), ' ');
    const char *before = last ? memrchr(text.at, ' ', last - text.at) : NULL;
    if (!before)
        return false;
    *sp = strtoull(before, NULL, 16);
    *pc = strtoull(last, NULL, 16);
    SCOPED(free_string) char *path = format_string("/proc/%d/mem", (int)tid);
    SCOPED(close_descriptor) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = pread(fd, buffer_room(stack, size), size, (off_t)*sp);
    stack->count += MAX(got, 0);
    return got > 0;
}

int64_t running_clock_ahead(pid_t pid) {
    SCOPED(buffer_deinit) struct buffer offsets = {0};
    process_read_file(pid, "timens_offsets", &offsets);
    return parse_clock_offset(buffer_string(&offsets), "boottime");
}

// Mappings.

// Passes over the character that ends it too.
static uint64_t take_number(char **at, int base) {
    uint64_t number = strtoull(*at, at, base);
    *at += **at != '\0';
    return number;
}

// Such as "7f10-7f20 r-xp 00026000 fe:00 1234   /usr/lib/libc.so.6".
static struct running_mapping parse_mapping(char *at) {
    struct running_mapping mapping = {0};
    mapping.start = take_number(&at, 16);
    mapping.end = take_number(&at, 16);
    size_t letters = strcspn(at, " ");
    mapping.is_writable = memchr(at, 'w', letters);
    mapping.is_code = memchr(at, 'x', letters);
    mapping.is_shared = memchr(at, 's', letters);
    at += letters;
    mapping.offset = take_number(&at, 16);
    mapping.major = take_number(&at, 16);
    mapping.minor = take_number(&at, 16);
    mapping.inode = take_number(&at, 10);
    mapping.path = at + strspn(at, " ");
    return mapping;
}

void running_mappings_read(struct running_mappings *mappings, pid_t pid) {
    process_read_file(pid, "maps", &mappings->text);
    for (char *line = buffer_string(&mappings->text), *end; (end = strchr(line, '\n'));
         line = end + 1) {
        *end = '\0';
        *vec_add(&mappings->list) = parse_mapping(line);
    }
}

void running_mappings_deinit(struct running_mappings *mappings) {
    buffer_deinit(&mappings->text);
    vec_deinit(&mappings->list);
}

// Frees the path if it leads to no regular file, or with an inode, to another.
static char *checked(char *path, uint64_t inode) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (!inode || status.st_ino == inode))
        return path;
    free(path);
    return NULL;
}

// Only root may follow the links in map_files.
char *find_mapped_file(pid_t pid, const struct running_mapping *m) {
    if (!m->inode)
        return NULL;
    char *path = checked(format_string("/proc/%d/root%s", (int)pid, m->path), m->inode)
                     ?: checked(format_string("/proc/%d/map_files/%jx-%jx", (int)pid,
                                              (uintmax_t)m->start, (uintmax_t)m->end), 0)
                     ?: checked(format_string("/proc/%d/exe", (int)pid), m->inode);
    tid_list descriptors = path ? (tid_list){0} : list_numbers(pid, "fd");
    vec_each (fd, &descriptors)
        path = path ?: checked(format_string("/proc/%d/fd/%d", (int)pid, (int)*fd), m->inode);
    vec_deinit(&descriptors);
    return path;
}
