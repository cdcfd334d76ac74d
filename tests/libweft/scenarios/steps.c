// Threads that number their events, and acknowledge each in a shared file once its macro returns.
//
// A step is six events, which steps.py knows in this order: a begin with an id, a plain begin and
// its end, an instant, a log, and the step's end.
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"
#include "workers.h"

// After the busy threads come those that go idle, and a relay of threads that soon exit.
enum { THREADS = 3, IDLE_THREADS = 4, RELAY = THREADS + IDLE_THREADS, LANES };
enum { MOST_IDLE_STEPS = 30, MOST_RELAY_STEPS = 5 };
enum { STEP_BITS = 32, STEPS_PER_TURN = 30, MOST_PADDING = 8000 };

static _Atomic uint64_t *acknowledged; // how many events, for each lane
static pthread_barrier_t all_started;
static atomic_long steps;
static uint64_t seed, padding_limit;
static long fatal_step = -1, fatal_delay, most_steps, pause_microseconds;

static void acknowledge(int thread) {
    atomic_fetch_add_explicit(&acknowledged[thread], 1, memory_order_release);
}

static void take_step(int thread, uint64_t id, size_t padding_size) {
    static const char padding[MOST_PADDING];
    {
        TRACE_SCOPED("test", "step", id);
        acknowledge(thread);
        {
            TRACE_SCOPED("test", "plain");
            acknowledge(thread);
        }
        acknowledge(thread);
        TRACE_INSTANT("test", "instant", TRACE_BYTES("padding", padding, padding_size));
        acknowledge(thread);
        TRACE_LOG("test", WEFT_LOG_INFO, "%" PRIu64, id);
        acknowledge(thread);
    }
    acknowledge(thread);
}

struct lane {
    int number;
    uint64_t random, id;
};

// Takes so many steps, unless the run ends first.
static bool take_steps(struct lane *lane, uint64_t count) {
    for (; count > 0; count--) {
        long step = atomic_fetch_add_explicit(&steps, 1, memory_order_relaxed);
        if (step >= most_steps)
            return false;
        if (step == fatal_step)
            signal_after(SIGKILL, fatal_delay);
        take_step(lane->number, lane->id++, random_next(&lane->random) % padding_limit);
        if (lane->id % STEPS_PER_TURN == 0)
            (void)(pause_microseconds ? usleep((unsigned)pause_microseconds) : sched_yield());
    }
    return true;
}

static void *run_leg(void *argument) {
    struct lane *lane = argument;
    return take_steps(lane, 1 + random_next(&lane->random) % MOST_RELAY_STEPS) ? lane : NULL;
}

static void run_relay(struct lane *lane) {
    for (void *goes_on = lane; goes_on;) {
        pthread_t thread;
        CHECK_EQUAL(pthread_create(&thread, NULL, run_leg, lane), 0);
        CHECK_EQUAL(pthread_join(thread, &goes_on), 0);
    }
}

static void run_lane(int number) {
    struct lane lane = {number, seed * LANES + (uint64_t)number,
                        (uint64_t)(number + 1) << STEP_BITS};
    {
        TRACE_ASYNC_START("test", "open async", number + 1);
    }
    TRACE_SCOPED("test", "open", LANES + number + 1);
    pthread_barrier_wait(&all_started);
    if (number == RELAY)
        run_relay(&lane);
    else
        take_steps(&lane,
                   number < THREADS ? UINT64_MAX : random_next(&lane.random) % MOST_IDLE_STEPS);
    for (;;)
        pause();
}

// The first two arguments of each scenario are the shared file and the most padding for an instant.
static void run_threads(char **args, int count) {
    padding_limit = (uint64_t)number_of(args[1]);
    CHECK(padding_limit <= MOST_PADDING);
    acknowledged = mmap(NULL, LANES * sizeof *acknowledged, PROT_READ | PROT_WRITE, MAP_SHARED,
                        open(args[0], O_RDWR), 0);
    CHECK(acknowledged != MAP_FAILED);
    pthread_barrier_init(&all_started, NULL, (unsigned)count);
    workers_run(count, run_lane);
}

// Also takes a seed. A timer sends SIGKILL, so it may come at any instruction.
SCENARIO(steps_until_killed) {
    enum { LATEST_STEP = 1500, LONGEST_DELAY = 100000 };
    uint64_t random = seed = (uint64_t)number_of(args[2]);
    fatal_step = (long)(random_next(&random) % LATEST_STEP);
    fatal_delay = (long)(random_next(&random) % LONGEST_DELAY) + 1;
    most_steps = 2L * LATEST_STEP;
    run_threads(args, LANES);
}

// Also takes the number of steps, and the length of a pause between turns.
SCENARIO(steps) {
    most_steps = number_of(args[2]);
    pause_microseconds = number_of(args[3]);
    run_threads(args, THREADS);
}
