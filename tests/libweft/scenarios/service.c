// A program that is followed. It does what each line of its input says, and then writes a line.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

// The last lane is a relay of threads that soon exit.
enum { LANES = 4, RELAY = LANES - 1, MOST_RELAY_STEPS = 40, STEP_BITS = 32, MOST_TEXT = 200 };

static struct lane {
    uint64_t id, random;
    long steps_left;
} lanes[LANES];

static pthread_barrier_t turn;

// All that a step records follows from its id.
static void take_step(uint64_t id) {
    char text[MOST_TEXT + 1] = {0};
    memset(text, (int)('a' + id % 26), id * 7 % MOST_TEXT);
    TRACE_SCOPED("test", "step", id);
    TRACE_INSTANT("test", "text", TRACE_ARG("text", text));
    TRACE_SET_RESULT((int64_t)id);
}

static void *run_leg(void *argument) {
    struct lane *lane = argument;
    for (uint64_t left = 1 + random_next(&lane->random) % MOST_RELAY_STEPS;
         left > 0 && lane->steps_left > 0; left--, lane->steps_left--)
        take_step(lane->id++);
    return NULL;
}

static void run_in_new_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, run, argument), 0);
    CHECK_EQUAL(pthread_join(thread, NULL), 0);
}

static void *run_lane(void *argument) {
    struct lane *lane = argument;
    TRACE_SCOPED("test", "lane");
    for (;;) {
        pthread_barrier_wait(&turn);
        while (lane->steps_left > 0)
            lane == &lanes[RELAY] ? run_in_new_thread(run_leg, lane) : (void)run_leg(lane);
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

static void start_lanes(uint64_t seed) {
    pthread_barrier_init(&turn, NULL, LANES + 1);
    for (uint64_t i = 0; i < LANES; i++) {
        lanes[i] = (struct lane){(i + 1) << STEP_BITS, seed * LANES + i, 0};
        CHECK_EQUAL(pthread_create(&(pthread_t){0}, NULL, run_lane, &lanes[i]), 0);
    }
}

static void take_steps(long count) {
    for (size_t i = 0; i < LANES; i++)
        lanes[i].steps_left = count;
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
}

static void *visit(void *id) {
    TRACE_SCOPED("test", "visit", *(uint64_t *)id);
    return NULL;
}

static void obey(const char *verb, uint64_t number) {
    if (strcmp(verb, "lanes") == 0) {
        start_lanes(number);
    } else if (strcmp(verb, "steps") == 0) {
        take_steps((long)number);
    } else if (strcmp(verb, "fill") == 0) {
        fill((long)number);
    } else if (strcmp(verb, "visit") == 0) {
        run_in_new_thread(visit, &number);
    } else if (strcmp(verb, "start") == 0) {
        TRACE_ASYNC_START("test", "job", number);
    } else if (strcmp(verb, "end") == 0) {
        TRACE_ASYNC_END("test", number, 0);
    } else {
        CHECK(strcmp(verb, "request") == 0 || strcmp(verb, "fail") == 0);
        TRACE_SCOPED("test", "request", number);
        TRACE_SET_RESULT(*verb == 'f');
    }
}

SCENARIO(service) {
    TRACE_SCOPED("test", "serve");
    char verb[16], number[24];
    while (scanf("%15s %23s", verb, number) == 2) {
        obey(verb, (uint64_t)number_of(number));
        CHECK_EQUAL(write(STDOUT_FILENO, "\n", 1), 1);
    }
}
