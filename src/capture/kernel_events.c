#include "capture/kernel_events.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/tracefs.h"
#include "formats/perf/layout.h"
#include "formats/perf/live.h"
#include "symbols/running_kernel.h"
#include "wire/user_events.h"

// The highest kernel.perf_event_paranoid that lets any user have each.
enum { PARANOID_FOR_SAMPLES = 2, PARANOID_FOR_KERNEL = 1, PARANOID_FOR_TRACEPOINTS = -1 };

// A wakeup has no stack, which may well be a stranger's (outside_wakeups.h).
static const struct {
    const char *system, *name, *filter;
} KERNEL_TRACEPOINTS[EVENT_USES] = {
    // The low byte has the states that block, so a thread that is preempted costs no stack.
    [USE_BLOCKS] = {"sched", "sched_switch", "prev_state & 255"},
    [USE_WAKING] = {"sched", "sched_waking"},
    [USE_WAKEUP_NEW] = {"sched", "sched_wakeup_new"},
    [USE_SOFTIRQ_RAISE] = {"irq", "softirq_raise"},
    [USE_SOFTIRQ_ENTRY] = {"irq", "softirq_entry"},
};

int open_kernel_event(const struct perf_event_attr *attr, pid_t tid, int cpu) {
    return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

// Refusals.

static bool is_forbidden(int cause) {
    return cause == EACCES || cause == EPERM;
}

static int paranoid_level(void) {
    SCOPED(buffer_deinit) struct buffer text = {0};
    read_whole_file("/proc/sys/kernel/perf_event_paranoid", &text);
    return (int)strtol(buffer_string(&text), NULL, 10);
}

bool explain_refusal(int cause, struct error *err) {
    if (is_forbidden(cause) && paranoid_level() > PARANOID_FOR_SAMPLES)
        return fail(err,
                    "the kernel forbids sampling, as kernel.perf_event_paranoid is %d; "
                    "`sudo sysctl kernel.perf_event_paranoid=%d` allows it",
                    paranoid_level(), PARANOID_FOR_SAMPLES);
    if (is_forbidden(cause))
        return fail(err, "a seccomp filter or a security module forbids perf_event_open, which "
                         "sampling needs; Docker allows it with --cap-add PERFMON");
    if (cause == ENOSYS)
        return fail(err, "sampling needs a kernel with CONFIG_PERF_EVENTS, and no seccomp filter "
                         "that hides perf_event_open");
    return fail(err, "cannot sample: perf_event_open: %s", strerror(cause));
}

static void note_missing(const struct kernel_events *events, int cause, note_function *note) {
    if (!events->of[USE_BLOCKS].is_on)
        note("blocking stacks and wakers are missing: `sudo sysctl kernel.perf_event_paranoid=%d` "
             "gives the stacks, and running as root gives both",
             PARANOID_FOR_KERNEL);
    else if ((cause == ENOENT || is_forbidden(cause)) && geteuid() != 0)
        note("wakers are missing: run as root, or with kernel.perf_event_paranoid=%d and access "
             "to tracefs, mounted on " USUAL_TRACEFS,
             PARANOID_FOR_TRACEPOINTS);
    else if (cause == ENOENT)
        note("wakers are missing: they need the kernel's tracepoints; in a container, mount "
             "the host's " USUAL_TRACEFS);
    else
        note("wakers are missing: cannot open a tracepoint: %s", strerror(cause));
}

// Choosing.

static struct perf_event_attr plain_attr(uint32_t type, uint64_t config) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .sample_period = 1,
        .sample_type = RING_SAMPLE_PARTS,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_READ_LOST,
        .disabled = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC, // tracepoints cannot have CLOCK_BOOTTIME
    };
}

// How much of the stack is copied is the rings' to say.
static void ask_for_stacks(struct perf_event_attr *attr) {
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN |
                         (USER_REGISTERS ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0);
    attr->sample_regs_user = USER_REGISTERS;
}

// Gives 0 or an errno value. It gives up the count of losses before Linux 6.0, and build ids
// before 5.12.
static int try_event(struct kernel_event *event) {
    struct perf_event_attr *attr = &event->attr;
    while ((event->trial = open_kernel_event(attr, 0, -1)) < 0) {
        if (errno == EINVAL && attr->read_format & PERF_READ_LOST)
            attr->read_format &= ~(uint64_t)PERF_READ_LOST;
        else if (errno == EINVAL && attr->build_id)
            attr->build_id = false;
        else
            return errno;
    }
    event->is_on = true;
    return 0;
}

static bool choose_tasks(struct kernel_event *event, unsigned hz, struct error *err) {
    struct perf_event_attr *attr = &event->attr;
    *attr = plain_attr(PERF_TYPE_SOFTWARE, hz ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY);
    attr->mmap = attr->mmap2 = attr->build_id = true;
    attr->comm = attr->comm_exec = attr->task = attr->context_switch = true;
    if (hz) {
        attr->sample_period = NS_PER_SECOND / hz;
        ask_for_stacks(attr);
    }
    int cause = try_event(event);
    if (is_forbidden(cause)) {
        attr->exclude_kernel = attr->exclude_callchain_kernel = attr->exclude_hv = true;
        cause = try_event(event);
    }
    return !cause || explain_refusal(cause, err);
}

static int choose_tracepoint(struct kernel_event *event, enum event_use use, int tracefs) {
    uint64_t id;
    int cause = tracefs_read_format(tracefs, KERNEL_TRACEPOINTS[use].system,
                                    KERNEL_TRACEPOINTS[use].name, &event->format, &id);
    if (cause)
        return cause;
    event->attr = plain_attr(PERF_TYPE_TRACEPOINT, id);
    event->attr.sample_type |= PERF_SAMPLE_RAW;
    event->filter = KERNEL_TRACEPOINTS[use].filter;
    event->attr.wakeup_events = use == USE_WAKEUP_NEW; // weft must hear of a new thread at once
    if (use == USE_BLOCKS)
        ask_for_stacks(&event->attr);
    return try_event(event);
}

static int choose_tracepoints(struct kernel_events *events) {
    SCOPED(close_descriptor) int tracefs = tracefs_open();
    int cause = tracefs < 0 ? errno : 0;
    for (enum event_use use = USE_BLOCKS; !cause && use < EVENT_USES; use++)
        cause = choose_tracepoint(&events->of[use], use, tracefs);
    return cause;
}

static void give_up(struct kernel_event *event) {
    if (event->is_on)
        close(event->trial);
    buffer_deinit(&event->format);
    *event = (struct kernel_event){0};
}

// This needs less privilege than the tracepoint, and does not tell how a thread sleeps.
static void choose_context_switches(struct kernel_event *event) {
    give_up(event);
    event->attr = plain_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    ask_for_stacks(&event->attr);
    try_event(event);
}

void kernel_events_give_up_wakers(struct kernel_events *events) {
    for (enum event_use use = USE_WAKING; use < EVENT_USES; use++)
        give_up(&events->of[use]);
}

bool kernel_events_choose(struct kernel_events *events, const struct sampling *wanted,
                          struct error *err) {
    if (!choose_tasks(&events->of[USE_TASKS], wanted->hz, err))
        return false;
    int cause = wanted->off_cpu ? choose_tracepoints(events) : 0;
    if (!cause)
        return true;
    kernel_events_give_up_wakers(events);
    if (!events->of[USE_BLOCKS].is_on)
        choose_context_switches(&events->of[USE_BLOCKS]);
    note_missing(events, cause, wanted->note);
    return true;
}

size_t kernel_events_count(const struct kernel_events *events) {
    size_t count = 0;
    for (enum event_use use = 0; use < EVENT_USES; use++)
        count += events->of[use].is_on;
    return count;
}

void kernel_events_describe(const struct kernel_events *events, struct buffer *to) {
    perf_live_begin(to);
    for (enum event_use use = 0; use < EVENT_USES; use++) {
        const struct kernel_event *event = &events->of[use];
        if (event->is_on)
            perf_live_add_event(to, &event->attr, id_of_use(use));
        if (event->format.count)
            perf_live_add_format(to, KERNEL_TRACEPOINTS[use].system, buffer_text(&event->format));
    }
    if (events->of[USE_TASKS].attr.exclude_kernel)
        return;
    SCOPED(buffer_deinit) struct buffer build_id = {0};
    running_kernel_build_id(&build_id);
    perf_live_map_kernel(to, buffer_text(&build_id), running_kernel_text());
}

void kernel_events_deinit(struct kernel_events *events) {
    for (enum event_use use = 0; use < EVENT_USES; use++)
        give_up(&events->of[use]);
}
