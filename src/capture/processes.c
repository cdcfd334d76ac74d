#include "capture/processes.h"

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/map.h"
#include "wire/part_server.h"

// ---- One process ----

bool process_read_file(pid_t pid, const char *name, struct buffer *text) {
    SCOPED(free_string) char *path = format_string("/proc/%d/%s", (int)pid, name);
    return read_whole_file(path, text);
}

// The last number on a line of proc_pid_status(5), which has a tab before each; or 0.
static pid_t last_number(const char *text, const char *label) {
    const char *line = strstr(text, label);
    const char *tab = line ? memrchr(line, '\t', strchrnul(line + 1, '\n') - line) : NULL;
    return tab ? (pid_t)strtol(tab, NULL, 10) : 0;
}

bool process_read_status(pid_t pid, struct process_status *status) {
    SCOPED(buffer_deinit) struct buffer file = {0};
    if (!process_read_file(pid, "status", &file))
        return false;
    const char *text = buffer_string(&file);
    *status = (struct process_status){
        .pid = pid,
        .leader = last_number(text, "\nTgid:"),
        .parent = last_number(text, "\nPPid:"),
        .own_pid = last_number(text, "\nNSpid:") ?: pid,
        // A process also shows as a zombie if only its main thread has ended.
        .has_ended = strstr(text, "\nState:\tZ") && last_number(text, "\nThreads:") <= 1};
    const char *name = text + strcspn(text, "\t");
    name += *name != '\0';
    memcpy(status->name, name, MIN(strcspn(name, "\n"), sizeof status->name - 1));
    return true;
}

bool process_may_trace(pid_t pid) {
    SCOPED(buffer_deinit) struct buffer maps = {0};
    return !process_read_file(pid, "maps", &maps) ||
           strstr(buffer_string(&maps), "/memfd:" TRACING_MARK);
}

// ---- All of them ----

static bool has_children(void) {
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static bool is_other(const struct family *family, pid_t child) {
    vec_each (other, &family->others)
        if (other->pid == child)
            return true;
    return false;
}

// If an ancestor ends meanwhile, its children get a new parent, and the walk starts again.
bool family_has(const struct family *family, pid_t pid, struct process_status *status) {
    enum { MOST_WALKS = 16 };
    for (unsigned walk = 0; walk < MOST_WALKS && process_read_status(pid, status); walk++) {
        struct process_status step = *status;
        do {
            if (step.parent == getpid())
                return !is_other(family, step.pid);
            if (step.parent == 0)
                return false;
        } while (process_read_status(step.parent, &step));
    }
    return false;
}

// With those that have ended.
static process_list list_all(const struct family *family) {
    process_list list = {0};
    DIR *entries = has_children() ? opendir("/proc") : NULL;
    if (!entries)
        return list;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct process_status status;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && family_has(family, pid, &status))
            *vec_add(&list) = status;
    }
    closedir(entries);
    return list;
}

void family_init(struct family *family) {
    const struct family whole = {0};
    family->others = list_all(&whole);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void family_forget(struct family *family, pid_t child) {
    vec_each (other, &family->others)
        if (other->pid == child)
            other->pid = 0;
}

bool family_is_gone(const struct family *family) {
    if (family->others.count == 0)
        return !has_children();
    process_list all = list_all(family);
    bool is_gone = all.count == 0;
    vec_deinit(&all);
    return is_gone;
}

process_list family_list(const struct family *family) {
    process_list all = list_all(family), alive = {0};
    SCOPED(map_deinit) struct map parents = {0};
    vec_each (process, &all)
        map_put(&parents, process->parent, 0, true);
    vec_each (process, &all) {
        process->has_children = map_get(&parents, process->pid, 0);
        if (!process->has_ended)
            *vec_add(&alive) = *process;
    }
    vec_deinit(&all);
    return alive;
}

void family_deinit(struct family *family) {
    vec_deinit(&family->others);
}
