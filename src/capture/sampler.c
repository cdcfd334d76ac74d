#include "capture/sampler.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/rings.h"
#include "formats/perf/live.h"
#include "formats/perf/perf.h"
#include "formats/perfetto/perfetto.h"
#include "symbols/running_kernel.h"
#include "symbols/unwind.h"

#define SOURCE_NAME "the kernel's samples"

struct sampler {
    struct input_feed feed;
    struct rings rings;
    VEC(struct pollfd) watched; // the first says when to stop, and the rest are the rings
    bool has_begun, has_ended;
    pthread_t thread;
    struct catalog catalog;
    struct output out;
    struct error err;
};

static void wait_for_records(struct sampler *s) {
    poll(s->watched.at, s->watched.count, -1);
    s->has_ended = s->watched.at->revents;
    vec_each (watched, &s->watched)
        if (watched->revents & POLLHUP) // nothing more will come, and it would say so for ever
            watched->fd = -1;
}

static void add_preamble(struct sampler *s, struct buffer *to) {
    perf_live_begin(to, &s->rings.attr);
    if (s->rings.attr.exclude_kernel)
        return;
    SCOPED(buffer_deinit) struct buffer build_id = {0};
    running_kernel_build_id(&build_id);
    perf_live_map_kernel(to, buffer_text(&build_id), running_kernel_text());
}

static bool add_round(struct input_feed *feed, struct buffer *to) {
    struct sampler *s = (struct sampler *)feed;
    if (s->has_ended)
        return false;
    if (s->has_begun)
        wait_for_records(s);
    else
        add_preamble(s, to);
    s->has_begun = true;
    rings_drain(&s->rings, to);
    perf_live_end_round(to);
    return true;
}

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static void *write_samples(void *sampler) {
    struct sampler *s = sampler;
    SCOPED(modules_deinit) struct modules modules = {0};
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
        .source = catalog_add(&s->catalog.sources, .format = PERF_FORMAT.name,
                              .moment = now(CLOCK_BOOTTIME), .wall_time = now(CLOCK_REALTIME)),
    };
    SCOPED(reader_close) struct reader *samples = PERF_FORMAT.open_reader(&request, &s->err);
    SCOPED(sink_close) struct sink *writer = PERFETTO_FORMAT.open_writer(&s->out, &s->catalog);
    if (samples && stream_copy(samples, writer, &s->err))
        output_finish(&s->out, &s->err);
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
    rings_deinit(&s->rings);
    catalog_deinit(&s->catalog);
    output_deinit(&s->out);
    free(s);
}

struct sampler *sampler_start(const char *path, unsigned hz, struct error *err) {
    struct sampler *s = NEW(struct sampler);
    s->feed.add = add_round;
    catalog_init(&s->catalog);
    if (rings_open(&s->rings, hz, err) && output_open(&s->out, path, err) && start_thread(s, err))
        return s;
    sampler_free(s);
    return NULL;
}

bool sampler_stop(struct sampler *s, struct error *err) {
    eventfd_write(s->watched.at->fd, 1);
    pthread_join(s->thread, NULL);
    bool ok = !s->err.failed || fail_as(err, &s->err);
    sampler_free(s);
    return ok;
}
