#include "capture/attachment.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "capture/descriptors.h"
#include "formats/perf/layout.h"
#include "formats/perf/live.h"
#include "symbols/elf_file.h"

enum { SPARE_DESCRIPTORS = 64 }; // for parts, programs and containers' files
enum { MOST_LOOKS = 8, CLONE_TAKES_US = 2000 };

static struct attached_thread *thread_of(struct attachment *a, pid_t pid, pid_t tid) {
    uint64_t number = map_get(&a->thread_by_tid, tid, 0);
    if (!number) {
        *vec_add(&a->threads) = (struct attached_thread){{pid, tid}};
        map_put(&a->thread_by_tid, tid, 0, number = a->threads.count);
    }
    return &a->threads.at[number - 1];
}

// Opening the events.

// The rings, and the events for wakeups from outside, take as many as a thread or two.
static uint64_t descriptors_for(const struct attachment *a, size_t threads) {
    return (threads + 2) * rings_count_events(a->rings) + SPARE_DESCRIPTORS;
}

static bool make_room(struct attachment *a, note_function *note, struct error *err) {
    tid_list tids = list_threads(a->pid);
    size_t threads = tids.count;
    vec_deinit(&tids);
    uint64_t limit = raise_descriptor_limit(), wanted = descriptors_for(a, threads);
    if (wanted > limit)
        kernel_events_give_up_wakers(a->rings->events);
    if (descriptors_for(a, threads) > limit)
        return fail(err,
                    "the %zu threads of process %d take %" PRIu64
                    " descriptors, and `ulimit -Hn` is %" PRIu64,
                    threads, (int)a->pid, wanted, limit);
    if (wanted > limit)
        note("wakers are missing: for %zu threads they take %" PRIu64
             " descriptors, and `ulimit -Hn` is %" PRIu64,
             threads, wanted, limit);
    return true;
}

// Gives 0 or an errno value. A thread may end meanwhile.
static int watch_new_threads(struct attachment *a) {
    tid_list tids = list_threads(a->pid);
    int cause = 0;
    vec_each (tid, &tids) {
        if (cause || map_get(&a->thread_by_tid, *tid, 0))
            continue;
        thread_of(a, a->pid, *tid);
        cause = rings_watch(a->rings, *tid);
        cause = cause == ESRCH ? 0 : cause;
    }
    vec_deinit(&tids);
    return cause;
}

static bool explain(const struct attachment *a, int cause, struct error *err) {
    if (cause == EACCES || cause == EPERM)
        return fail(
            err,
            "cannot attach to process %d: only root may, if it is another user's or is not dumpable",
            (int)a->pid);
    return fail(err, "cannot attach to process %d: %s", (int)a->pid, strerror(cause));
}

// A thread that starts meanwhile inherits all of its parent's events, or some, or none. It gets its
// own in any case. Each further look is only for the children of those that the last one found.
bool attachment_open(struct attachment *a, note_function *note, struct error *err) {
    if (!make_room(a, note, err))
        return false;
    for (int look = 0; look < MOST_LOOKS; look++) {
        size_t known = a->threads.count;
        int cause = watch_new_threads(a);
        if (cause)
            return explain(a, cause, err);
        if (a->threads.count == known)
            break;
        a->rings->may_have_doubles = look > 0;
        usleep(CLONE_TAKES_US); // /proc has a thread only some time after it has inherited
    }
    return a->rings->opened.count || explain(a, ESRCH, err);
}

// What /proc has, as records. They have the time 0, so that the kernel's own come after them.

static void add_name(const struct attached_thread *thread, const char *name, struct buffer *to) {
    SCOPED(buffer_deinit) struct buffer body = {0};
    buffer_add(&body, (const int32_t[]){thread->origin.pid, thread->origin.tid},
               2 * sizeof(int32_t));
    buffer_add(&body, name, strlen(name) + 1);
    ring_record_add(to, PERF_RECORD_COMM, 0, buffer_text(&body), thread->origin);
}

static void add_mapping(struct ring_origin origin, const struct running_mapping *found,
                        struct buffer *to) {
    struct ring_mapping mapping = {origin.pid,    origin.tid,
                                   found->start,  found->end - found->start,
                                   found->offset, .major = found->major,
                                   found->minor,  found->inode};
    SCOPED(free_string) char *path = find_mapped_file(origin.tid, found);
    struct elf_file *file = path ? elf_file_open(path, 0) : NULL;
    uint16_t misc = PERF_RECORD_MISC_USER;
    if (file && file->build_id.size) {
        misc |= PERF_MISC_BUILD_ID_IN_MMAP;
        mapping.major = mapping.minor = mapping.inode = 0;
        mapping.build_id_size = MIN(file->build_id.size, sizeof mapping.build_id);
        memcpy(mapping.build_id, file->build_id.at, mapping.build_id_size);
    }
    elf_file_close(file);
    const char *name = *found->path ? found->path : "//anon";
    SCOPED(buffer_deinit) struct buffer body = {0};
    buffer_add(&body, &mapping, offsetof(struct ring_mapping, path));
    buffer_add(&body, name, strlen(name) + 1);
    ring_record_add(to, PERF_RECORD_MMAP2, misc, buffer_text(&body), origin);
}

// False if the thread has ended.
static bool add_mappings(struct ring_origin origin, struct buffer *to) {
    SCOPED(running_mappings_deinit) struct running_mappings mappings = {0};
    running_mappings_read(&mappings, origin.tid);
    vec_each (mapping, &mappings.list)
        if (mapping->is_code)
            add_mapping(origin, mapping, to);
    return mappings.list.count;
}

static void copy_stack(const struct attachment *a, struct attached_thread *thread) {
    const struct perf_event_attr *attr = &a->rings->events->of[USE_BLOCKS].attr;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    struct blocked_thread blocked;
    if (!attr->sample_stack_user || !read_blocked_stack(thread->origin.tid, attr->sample_stack_user,
                                                        &blocked.sp, &blocked.pc, &bytes))
        return;
    blocked.stack = buffer_text(&bytes);
    ring_record_add_block(&thread->stack, attr, thread->origin, &blocked);
}

static void look_at(struct attachment *a, struct attached_thread *thread, struct buffer *to) {
    struct running_thread found;
    if (!read_running_thread(a->pid, thread->origin.tid, &found)) {
        thread->state = STATE_DEAD;
        return;
    }
    thread->origin.cpu = found.cpu;
    thread->state = found.state;
    add_name(thread, found.name, to);
    if (state_is_blocked(found.state))
        copy_stack(a, thread);
    else if (rings_has_run(a->rings, thread->origin.tid, found.cpu))
        thread->state = STATE_RUNNING;
}

void attachment_start(struct attachment *a, struct buffer *to) {
    rings_start(a->rings);
    bool has_mappings = false;
    vec_each (thread, &a->threads) {
        look_at(a, thread, to);
        has_mappings = has_mappings || add_mappings(thread->origin, to);
    }
    a->start = kernel_boottime(&a->rings->clock);
}

// The kernel's records from before the start. Those of different CPUs come in any order.

static enum thread_state state_after(const struct ring_record *record) {
    if (record->header.type == PERF_RECORD_EXIT)
        return STATE_DEAD;
    if (!(record->header.misc & PERF_RECORD_MISC_SWITCH_OUT))
        return STATE_RUNNING;
    return record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? STATE_RUNNABLE
                                                                     : STATE_ASLEEP;
}

static void take_stack(struct attached_thread *thread, const struct ring_record *sample) {
    if (sample->origin.time < thread->stack_time)
        return;
    thread->stack.count = 0;
    buffer_add_text(&thread->stack, ring_record_bytes(sample));
    thread->stack_time = sample->origin.time;
}

bool attachment_keeps(struct attachment *a, const struct ring_record *record) {
    uint32_t type = record->header.type;
    if (likely(record->origin.time >= a->start))
        return true;
    if (type == PERF_RECORD_SAMPLE && record->use == USE_BLOCKS)
        take_stack(thread_of(a, record->origin.pid, record->origin.tid), record);
    if (type != PERF_RECORD_SWITCH && type != PERF_RECORD_EXIT)
        return type != PERF_RECORD_SAMPLE;
    struct attached_thread *thread = thread_of(a, record->origin.pid, record->origin.tid);
    if (record->origin.time >= thread->origin.time) {
        thread->origin = record->origin;
        thread->state = state_after(record);
    }
    return type == PERF_RECORD_EXIT;
}

static void add_state(const struct attachment *a, const struct attached_thread *thread,
                      struct buffer *to) {
    struct ring_origin origin = thread->origin;
    origin.time = a->start;
    if (state_is_blocked(thread->state) && thread->stack.count) {
        buffer_add_text(to, buffer_text(&thread->stack));
        ring_record_delay(to->at + to->count - thread->stack.count, a->start - thread->stack_time);
    }
    const uint64_t state = thread->state;
    ring_record_add(to, PERF_LIVE_RECORD_STATE, 0,
                    (struct text){(const char *)&state, sizeof state}, origin);
}

// The running come last, since a switch that takes another thread off their CPU would cut their
// stay.
void attachment_add_states(const struct attachment *a, struct buffer *to) {
    vec_each (thread, &a->threads)
        if (state_is_blocked(thread->state) || state_is_runnable(thread->state))
            add_state(a, thread, to);
    vec_each (thread, &a->threads)
        if (thread->state == STATE_RUNNING)
            add_state(a, thread, to);
}

void attachment_deinit(struct attachment *a) {
    vec_each (thread, &a->threads)
        buffer_deinit(&thread->stack);
    vec_deinit(&a->threads);
    map_deinit(&a->thread_by_tid);
}
