#include <errno.h>
#include <signal.h>
#include <time.h>

#include "scenario.h"

static struct scenario *scenarios;

void scenario_add(struct scenario *scenario) {
    scenario->next = scenarios;
    scenarios = scenario;
}

void fill(long count) {
    static const char padding[1000];
    for (long i = 0; i < count; i++) {
        errno = EDOM;
        TRACE_INSTANT("test", "fill", TRACE_BYTES("padding", padding, sizeof padding));
        CHECK_EQUAL(errno, EDOM);
    }
}

void signal_after(int signal, long nanoseconds) {
    static timer_t timer;
    static bool has_timer;
    if (has_timer) // qemu-user has only 32
        timer_delete(timer);
    has_timer = true;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
    struct itimerspec when = {.it_value.tv_nsec = nanoseconds};
    CHECK_EQUAL(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    CHECK_EQUAL(timer_settime(timer, 0, &when, NULL), 0);
}

long number_of(const char *text) {
    CHECK(text);
    return strtol(text, NULL, 10);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    const struct scenario *scenario = scenarios;
    while (scenario && strcmp(scenario->name, argv[1]) != 0)
        scenario = scenario->next;
    CHECK(scenario);
    scenario->run(argv + 2);
    return 0;
}
