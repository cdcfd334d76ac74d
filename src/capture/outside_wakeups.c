#include "capture/outside_wakeups.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/running_process.h"
#include "wire/namespaces.h"

#define OUTERMOST_PID_NAMESPACE 0xeffffffc // PROC_PID_INIT_INO

enum { LONGEST_FILTER = 4000 }; // the kernel takes less than a page
enum { REST_PER_RENEWAL = 20 }; // times as long as it took

void outside_wakeups_init(struct outside_wakeups *w, const struct rings *rings) {
    struct stat pids;
    w->rings = rings->events->of[USE_WAKING].is_on ? rings : NULL;
    w->has_kernel_tids =
        stat(PID_NAMESPACE_PATH, &pids) != 0 || pids.st_ino == OUTERMOST_PID_NAMESPACE;
}

// Threads.

static void add(struct outside_wakeups *w, pid_t tid, pid_t kernel_tid) {
    if (map_get(&w->threads, tid, 0) == (uint64_t)kernel_tid)
        return;
    map_put(&w->threads, tid, 0, kernel_tid);
    w->has_new_threads = true;
}

void outside_wakeups_add(struct outside_wakeups *w, pid_t tid) {
    if (w->rings && w->has_kernel_tids)
        add(w, tid, tid);
}

// In a namespace, a thread's first block tells what the kernel calls it.
void outside_wakeups_take(struct outside_wakeups *w, const struct ring_record *record) {
    uint32_t type = record->header.type;
    if (!w->rings)
        return;
    if (type == PERF_RECORD_FORK)
        outside_wakeups_add(w, ring_record_task(record)->tid);
    else if (type == PERF_RECORD_COMM)
        outside_wakeups_add(w, record->origin.tid);
    else if (type == PERF_RECORD_EXIT)
        map_put(&w->threads, ring_record_task(record)->tid, 0, 0);
    else if (type == PERF_RECORD_SAMPLE && record->use == USE_BLOCKS && !w->has_kernel_tids)
        add(w, record->origin.tid, ring_record_kernel_tid(record));
}

// Filters.

static int compare_tids(const void *a, const void *b, void *unused) {
    (void)unused;
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

// Takes as many of the sorted tids as fit, from `*next` on. Its first two tests spare most of the
// machine's wakeups the rest.
static char *make_filter(const tid_list *tids, size_t *next) {
    SCOPED(buffer_deinit) struct buffer runs = {0};
    pid_t lowest = tids->at[*next], last = lowest;
    while (*next < tids->count && runs.count < LONGEST_FILTER) {
        pid_t first = last = tids->at[(*next)++];
        for (; *next < tids->count && tids->at[*next] <= last + 1; ++*next)
            last = tids->at[*next];
        buffer_add_string(&runs, runs.count ? "||" : "");
        if (first == last)
            buffer_printf(&runs, "pid==%d", (int)first);
        else
            buffer_printf(&runs, "(pid>=%d&&pid<=%d)", (int)first, (int)last);
    }
    return format_string("pid>=%d&&pid<=%d&&(%s)", (int)lowest, (int)last, buffer_string(&runs));
}

// It comes on only once it has its filter.
static void listen_on(struct outside_wakeups *w, const struct ring *ring, const char *filter) {
    int fd = open_kernel_event(&w->rings->events->of[USE_WAKING].attr, -1, ring->cpu);
    if (fd < 0)
        return;
    *vec_add(&w->events) = fd;
    if (ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) == 0 &&
        ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void listen_for_threads(struct outside_wakeups *w) {
    tid_list tids = {0};
    map_each (entry, &w->threads)
        *vec_add(&tids) = (pid_t)entry->value;
    vec_sort(&tids, compare_tids, NULL);
    for (size_t next = 0; next < tids.count;) {
        SCOPED(free_string) char *filter = make_filter(&tids, &next);
        vec_each (ring, &w->rings->list)
            if (!ring->is_for_blocks)
                listen_on(w, ring, filter);
    }
    vec_deinit(&tids);
}

static void close_first(struct outside_wakeups *w, size_t count) {
    for (size_t i = 0; i < w->events.count; i++)
        if (i < count)
            close(w->events.at[i]);
        else
            w->events.at[i - count] = w->events.at[i];
    w->events.count -= count;
}

// The old and the new overlap, so that no wakeup falls between them.
bool outside_wakeups_renew(struct outside_wakeups *w) {
    if (!w->has_new_threads)
        return true;
    if (kernel_boottime(&w->rings->clock) < w->next_renewal)
        return false;
    int64_t start = time_on(CLOCK_THREAD_CPUTIME_ID);
    size_t old = w->events.count;
    listen_for_threads(w);
    close_first(w, old);
    w->next_renewal = kernel_boottime(&w->rings->clock) +
                      REST_PER_RENEWAL * (time_on(CLOCK_THREAD_CPUTIME_ID) - start);
    w->has_new_threads = false;
    return true;
}

void outside_wakeups_deinit(struct outside_wakeups *w) {
    close_first(w, w->events.count);
    vec_deinit(&w->events);
    map_deinit(&w->threads);
    *w = (struct outside_wakeups){0};
}
