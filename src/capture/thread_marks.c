#include "capture/thread_marks.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "capture/processes.h"
#include "capture/running_process.h"
#include "wire/namespaces.h"

#define MARK_PATH "/memfd:" THREAD_MARK

void ask_for_thread_marks(int64_t clock_ahead) {
    struct stat pids;
    uint64_t inode = stat(PID_NAMESPACE_PATH, &pids) == 0 ? pids.st_ino : 0;
    SCOPED(free_string) char *value = format_string("%" PRIu64 " %" PRId64, inode, clock_ahead);
    setenv(NAMESPACES_VARIABLE, value, true);
}

bool take_thread_mark(const struct ring_record *record, struct buffer *lines) {
    const struct ring_mapping *mapping = ring_record_mapping(record);
    if (!mapping || !text_starts_with(text_of(mapping->path), MARK_PATH))
        return false;
    const char *mark = mapping->path + strlen(MARK_PATH);
    buffer_printf(lines, "%x %x %.*s\n", (unsigned)mapping->pid, (unsigned)mapping->tid,
                  (int)strcspn(mark, "\n"), mark);
    return true;
}

void mark_attached_thread(pid_t pid, pid_t tid, int64_t wefts_clock_ahead, struct buffer *lines) {
    struct process_status process, thread;
    int64_t ahead = running_clock_ahead(tid) - wefts_clock_ahead;
    if (process_read_status(pid, &process) && (process.own_pid != pid || ahead) &&
        process_read_status(tid, &thread))
        buffer_printf(lines, "%x %x %x %x %" PRIx64 " " ATTACHED_PART "\n", (unsigned)pid,
                      (unsigned)tid, (unsigned)process.own_pid, (unsigned)thread.own_pid,
                      (uint64_t)ahead);
}
