#include "capture/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/attachment.h"
#include "capture/container_files.h"
#include "capture/descriptors.h"
#include "capture/outside_wakeups.h"
#include "capture/sample_filter.h"
#include "capture/thread_marks.h"
#include "capture/unsampled.h"
#include "formats/perf/live.h"
#include "formats/perf/perf.h"
#include "formats/perfetto/kept_counts.h"
#include "formats/perfetto/perfetto.h"
#include "model/profile_losses.h"
#include "symbols/unwind.h"
#include "wire/namespaces.h"

#define SOURCE_NAME "the kernel's samples"
#define SAMPLES_PART "cpu" PROFILE_PART_ENDING

// A kill of weft loses a few rounds, and a container's files must be found while it is there.
enum { LONGEST_ROUND_MS = 50 };

struct sampler {
    struct input_feed feed;
    struct ring_watcher watcher;
    struct sampling wanted;
    struct kernel_events events;
    struct rings rings;
    VEC(struct pollfd) watched; // the first says when to stop, and the rest are the rings
    bool has_begun, has_ended;
    int64_t end; // in the kernel's CLOCK_BOOTTIME
    struct attachment attachment;
    struct buffer opening; // records of what a running process has already
    struct unsampled unsampled;
    struct container_files files;
    struct outside_wakeups wakeups;
    int round_ms;
    // Of this round: the kernel's records, the samples that they call for, and threads' marks.
    struct buffer records, made_up, marks;

    pthread_t thread;
    struct catalog catalog;
    const char *folder;
    struct output out; // on its way to the part
    struct error err;
};

// Files.

// It grows in place, so that it outlasts weft, and only by all of `bytes`.
static bool append(struct sampler *s, const char *name, struct buffer *bytes) {
    if (bytes->count == 0)
        return true;
    SCOPED(free_string) char *path = join_path(s->folder, name);
    SCOPED(close_descriptor)
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, DEFFILEMODE);
    off_t size = lseek(fd, 0, SEEK_END);
    if (fd >= 0 && write_all(fd, bytes->at, bytes->count)) {
        bytes->count = 0;
        return true;
    }
    fail(&s->err, "%s: cannot write: %s", path, strerror(errno));
    return fd >= 0 && ftruncate(fd, size) != 0 && fail(&s->err, "%s: it is damaged", path);
}

// Rounds.

static void mark_new_thread(struct sampler *s, const struct ring_record *record) {
    const struct ring_task *task = ring_record_task(record);
    if (record->header.type == PERF_RECORD_FORK && task->pid == s->wanted.pid)
        mark_attached_thread(task->pid, task->tid, s->rings.clock.boottime_ahead, &s->marks);
}

// The events go off one by one, so what comes after the end is not whole.
static bool keeps_record(struct ring_watcher *watcher, const struct ring_record *record) {
    struct sampler *s = (struct sampler *)((char *)watcher - offsetof(struct sampler, watcher));
    outside_wakeups_take(&s->wakeups, record);
    if (!attachment_keeps(&s->attachment, record))
        return false;
    if (s->has_ended && record->origin.time > s->end)
        return record->header.type == PERF_RECORD_LOST ||
               record->header.type == PERF_RECORD_LOST_SAMPLES;
    if (record->use != USE_TASKS || record->header.type == PERF_RECORD_LOST_SAMPLES)
        return true;
    if (s->wanted.hz)
        unsampled_take(&s->unsampled, record, &s->made_up);
    if (record->header.type == PERF_RECORD_SWITCH)
        return s->wanted.off_cpu;
    if (take_thread_mark(record, &s->marks))
        return false;
    mark_new_thread(s, record);
    container_files_take(&s->files, record);
    return true;
}

// The first rounds are short, so that the first program is heard of early.
static void wait_for_records(struct sampler *s) {
    s->round_ms = outside_wakeups_renew(&s->wakeups) ? MIN(2 * s->round_ms, LONGEST_ROUND_MS) : 0;
    s->round_ms = MAX(s->round_ms, 1);
    poll(s->watched.at, s->watched.count, s->round_ms);
    s->has_ended = s->watched.at->revents;
}

static void stop_events(struct sampler *s) {
    s->end = kernel_boottime(&s->rings.clock);
    rings_stop(&s->rings);
    outside_wakeups_deinit(&s->wakeups);
}

static void add_ending(struct sampler *s) {
    rings_add_last_losses(&s->rings, s->end, &s->made_up);
    ring_record_add(&s->made_up, PERF_LIVE_RECORD_END, 0, text_of(""),
                    (struct ring_origin){-1, -1, s->end});
}

static void add_beginning(struct sampler *s, struct buffer *to) {
    kernel_events_describe(&s->events, to);
    buffer_add_text(to, buffer_text(&s->opening));
    buffer_deinit(&s->opening);
}

static void add_records(struct sampler *s, struct buffer *to) {
    s->records.count = s->made_up.count = 0;
    if (s->has_ended)
        stop_events(s);
    rings_drain(&s->rings, &s->watcher, &s->records);
    if (!s->has_begun)
        attachment_add_states(&s->attachment, &s->made_up);
    container_files_end_round(&s->files);
    unsampled_end_round(&s->unsampled, s->has_ended, &s->made_up);
    if (s->has_ended)
        add_ending(s);
    append(s, OUTER_IDS_FILE, &s->marks);
    buffer_add_text(to, buffer_text(&s->records));
    buffer_add_text(to, buffer_text(&s->made_up));
}

static bool add_round(struct input_feed *feed, struct buffer *to) {
    struct sampler *s = (struct sampler *)feed;
    if (s->has_ended)
        return false;
    if (s->has_begun)
        wait_for_records(s);
    else
        add_beginning(s, to);
    add_records(s, to);
    s->has_begun = true;
    perf_live_end_round(to);
    return true;
}

// The thread.

// Until its end is written, the part says that it was cut off.
static void copy_samples(struct sampler *s, struct reader *samples) {
    SCOPED(sink_close) struct sink *writer = PERFETTO_FORMAT.open_writer(&s->out, &s->catalog);
    SCOPED(batch_deinit) struct batch batch = {0};
    kept_count_write(&s->out.bytes, &SAMPLING_CUT_OFF, 1);
    do {
        perfetto_write_losses(writer);
        if (!append(s, SAMPLES_PART, &s->out.bytes) || !reader_next(samples, &batch, &s->err) ||
            !writer->put(writer, &batch, &s->err))
            return;
    } while (!batch_is_end(&batch));
    kept_count_write(&s->out.bytes, &SAMPLING_CUT_OFF, -1);
    if (writer->finish(writer, &s->err))
        append(s, SAMPLES_PART, &s->out.bytes);
}

static void *write_samples(void *sampler) {
    struct sampler *s = sampler;
    SCOPED(modules_deinit) struct modules modules = {.stand_ins = s->files.held};
    SCOPED(unwinder_close) struct unwinder *unwinder = unwinder_open(&modules);
    SCOPED(registry_deinit) struct thread_registry registry = {&s->catalog};
    SCOPED(input_deinit) struct input in;
    input_init_feed(&in, SOURCE_NAME, &s->feed);
    input_fill(&in, 1);
    struct read_request request = {
        .input = &in,
        .catalog = &s->catalog,
        .registry = &registry,
        .unwinder = unwinder,
        .source =
            catalog_add(&s->catalog.sources, .format = PERF_FORMAT.name,
                        .moment = time_on(CLOCK_BOOTTIME), .wall_time = time_on(CLOCK_REALTIME)),
    };
    SCOPED(reader_close)
    struct reader *samples = perf_live_reader_open(&request, s->wanted.off_cpu, &s->err);
    if (!samples)
        return NULL;
    samples = sample_filter_open(samples, &s->catalog, &modules, s->rings.clock.boottime_ahead);
    copy_samples(s, samples);
    return NULL;
}

// Signals are for the thread that waits for the program.
static bool start_thread(struct sampler *s, struct error *err) {
    *vec_add(&s->watched) = (struct pollfd){eventfd(0, EFD_CLOEXEC), POLLIN};
    int failure = s->watched.at->fd < 0 ? errno : 0;
    vec_each (ring, &s->rings.list)
        *vec_add(&s->watched) = (struct pollfd){ring->fd, POLLIN};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    failure = failure ?: pthread_create(&s->thread, NULL, write_samples, s);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure || fail(err, "cannot sample: %s", strerror(failure));
}

static void sampler_free(struct sampler *s) {
    if (s->watched.count)
        close(s->watched.at->fd);
    vec_deinit(&s->watched);
    outside_wakeups_deinit(&s->wakeups);
    rings_deinit(&s->rings);
    kernel_events_deinit(&s->events);
    attachment_deinit(&s->attachment);
    buffer_deinit(&s->opening);
    unsampled_deinit(&s->unsampled);
    container_files_deinit(&s->files);
    buffer_deinit(&s->records);
    buffer_deinit(&s->made_up);
    buffer_deinit(&s->marks);
    catalog_deinit(&s->catalog);
    output_deinit(&s->out);
    free(s);
}

static bool watch_children(struct sampler *s, struct error *err) {
    size_t cpus = sysconf(_SC_NPROCESSORS_CONF), rings_for_each = 2;
    SCOPED(high_descriptors_end) struct high_descriptors high = {0};
    high_descriptors_begin(&high, cpus * (rings_for_each + kernel_events_count(&s->events)));
    if (!rings_open(&s->rings, err))
        return false;
    ask_for_thread_marks(s->rings.clock.boottime_ahead);
    outside_wakeups_init(&s->wakeups, &s->rings);
    int cause = rings_watch(&s->rings, 0);
    return !cause || explain_refusal(cause, err);
}

static bool attach(struct sampler *s, struct error *err) {
    raise_descriptor_limit();
    if (!rings_open(&s->rings, err) || !attachment_open(&s->attachment, s->wanted.note, err))
        return false;
    outside_wakeups_init(&s->wakeups, &s->rings);
    vec_each (thread, &s->attachment.threads) {
        outside_wakeups_add(&s->wakeups, thread->origin.tid);
        mark_attached_thread(s->wanted.pid, thread->origin.tid, s->rings.clock.boottime_ahead,
                             &s->marks);
    }
    outside_wakeups_renew(&s->wakeups);
    attachment_start(&s->attachment, &s->opening);
    struct ring_record record;
    for (size_t at = 0; at < s->opening.count; at += record.header.size) {
        record = ring_record_at(s->opening.at + at);
        container_files_take(&s->files, &record);
    }
    return true;
}

struct sampler *sampler_start(struct parts *parts, const struct sampling *wanted,
                              struct error *err) {
    struct sampler *s = NEW(struct sampler);
    s->feed.add = add_round;
    s->watcher.keeps = keeps_record;
    s->wanted = *wanted;
    s->rings.events = &s->events;
    s->attachment = (struct attachment){wanted->pid, &s->rings};
    s->unsampled.attr = &s->events.of[USE_TASKS].attr;
    s->files.held = &parts->stand_ins;
    s->folder = parts->folder;
    s->out = output_to_memory();
    catalog_init(&s->catalog);
    if (kernel_events_choose(&s->events, wanted, err) &&
        (wanted->pid ? attach : watch_children)(s, err) && start_thread(s, err))
        return s;
    sampler_free(s);
    return NULL;
}

bool sampler_stop(struct sampler *s, struct time_range *period, struct error *err) {
    eventfd_write(s->watched.at->fd, 1);
    pthread_join(s->thread, NULL);
    *period = (struct time_range){s->attachment.start, s->end ?: kernel_boottime(&s->rings.clock)};
    bool ok = !s->err.failed || fail_as(err, &s->err);
    sampler_free(s);
    return ok;
}
