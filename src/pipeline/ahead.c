#include "pipeline/ahead.h"

#include <locale.h>
#include <pthread.h>
#include <sched.h>

enum {
    SLOTS = 32,
    WAKE_AT = SLOTS / 2, // waking a thread costs about as much as a batch, so it gets several
    QUIET_BATCHES = 32,  // with no claim, before the second thread takes over
};

struct slot {
    struct batch batch;
    uint64_t position;
    bool is_last; // for the second thread: the input has ended or failed, or there was a claim
};

struct ahead {
    struct reader reader;
    struct catalog_turn turn;
    struct reader *from;
    const struct input *input;
    uint64_t *position;
    unsigned quiet_batches;
    bool has_cores, is_running;
    pthread_t thread;
    locale_t locale; // the first thread's, which a new one does not inherit
    struct error err;

    pthread_mutex_t lock; // for the rest
    pthread_cond_t changed;
    struct slot slots[SLOTS];
    uint64_t filled, taken;
    bool is_awaited, must_stop;
};

// The second thread.

static void wait_for_turn(struct catalog_turn *turn) {
    struct ahead *a = (struct ahead *)((char *)turn - offsetof(struct ahead, turn));
    if (!a->is_running)
        return;
    pthread_mutex_lock(&a->lock);
    pthread_cond_signal(&a->changed);
    while (!a->must_stop && !(a->is_awaited && a->taken == a->filled))
        pthread_cond_wait(&a->changed, &a->lock);
    pthread_mutex_unlock(&a->lock);
}

// Hands over the slot, and waits until the next is free. False if there is to be no next.
static bool publish(struct ahead *a, bool is_last) {
    pthread_mutex_lock(&a->lock);
    if (++a->filled - a->taken == WAKE_AT || is_last)
        pthread_cond_signal(&a->changed);
    while (!is_last && !a->must_stop && a->filled - a->taken == SLOTS)
        pthread_cond_wait(&a->changed, &a->lock);
    bool goes_on = !is_last && !a->must_stop;
    pthread_mutex_unlock(&a->lock);
    return goes_on;
}

static void *read_ahead(void *ahead) {
    struct ahead *a = ahead;
    uselocale(a->locale);
    struct slot *slot;
    do {
        slot = &a->slots[a->filled % SLOTS];
        a->turn.is_claimed = false;
        slot->is_last = !reader_next(a->from, &slot->batch, &a->err) ||
                        slot->batch.events.count == 0 || a->turn.is_claimed;
        slot->position = a->input->position;
    } while (publish(a, slot->is_last));
    return NULL;
}

// The pipeline's thread.

static void stop(struct ahead *a) {
    pthread_mutex_lock(&a->lock);
    a->must_stop = true;
    pthread_cond_signal(&a->changed);
    pthread_mutex_unlock(&a->lock);
    pthread_join(a->thread, NULL);
    a->is_running = a->must_stop = false;
    a->quiet_batches = 0;
}

static bool take_batch(struct ahead *a, struct batch *out, struct error *err) {
    pthread_mutex_lock(&a->lock);
    while (a->taken == a->filled) {
        a->is_awaited = true;
        pthread_cond_signal(&a->changed);
        pthread_cond_wait(&a->changed, &a->lock);
    }
    a->is_awaited = false;
    struct slot *slot = &a->slots[a->taken % SLOTS], taken = *slot;
    slot->batch = *out;
    if (a->filled - ++a->taken == WAKE_AT)
        pthread_cond_signal(&a->changed);
    pthread_mutex_unlock(&a->lock);
    *out = taken.batch;
    *a->position = taken.position;
    if (!taken.is_last)
        return true;
    stop(a);
    return !a->err.failed || fail_as(err, &a->err);
}

static bool ahead_read(struct reader *reader, struct batch *out, struct error *err) {
    struct ahead *a = (struct ahead *)reader;
    if (a->quiet_batches >= QUIET_BATCHES && a->has_cores && !a->is_running) {
        a->is_running = true;
        if (pthread_create(&a->thread, NULL, read_ahead, a) != 0)
            a->is_running = a->has_cores = false;
    }
    if (a->is_running)
        return take_batch(a, out, err);
    a->turn.is_claimed = false;
    bool ok = a->from->read(a->from, out, err);
    a->quiet_batches = a->turn.is_claimed ? 0 : a->quiet_batches + 1;
    *a->position = a->input->position;
    return ok;
}

static void ahead_close(struct reader *reader) {
    struct ahead *a = (struct ahead *)reader;
    if (a->is_running)
        stop(a);
    reader_close(&a->from);
    for (size_t i = 0; i < SLOTS; i++)
        batch_deinit(&a->slots[i].batch);
    pthread_mutex_destroy(&a->lock);
    pthread_cond_destroy(&a->changed);
    free(a);
}

static bool has_second_core(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1;
}

struct reader *ahead_open(const struct format *format, struct read_request request,
                          uint64_t *position, struct error *err) {
    struct ahead *a = NEW(struct ahead);
    a->reader = (struct reader){ahead_read, ahead_close};
    a->turn.wait = wait_for_turn;
    a->input = request.input;
    a->position = position;
    a->has_cores = has_second_core();
    a->locale = uselocale(NULL);
    pthread_mutex_init(&a->lock, NULL);
    pthread_cond_init(&a->changed, NULL);
    request.turn = &a->turn;
    a->from = format->open_reader(&request, err);
    if (a->from)
        return &a->reader;
    ahead_close(&a->reader);
    return NULL;
}
