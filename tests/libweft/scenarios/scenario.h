// scenario.h: the programs whose recordings the Python tests read, all in one executable.
//
//     record_scenario NAME [ARGUMENT...]
//
// Most are started by WEFT_TRACE. What a test cannot know beforehand, they print.
#pragma once

#include <weft/trace.h>

#include "check.h"

struct scenario {
    const char *name;
    void (*run)(char **args);
    struct scenario *next;
};

void scenario_add(struct scenario *scenario);

#define SCENARIO(name)                                                                             \
    static void scenario_##name(char **args);                                                      \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        static struct scenario scenario = {#name, scenario_##name, NULL};                          \
        scenario_add(&scenario);                                                                   \
    }                                                                                              \
    static void scenario_##name(__attribute__((unused)) char **args)

// Records so many instants named "fill", of about 1 KiB each, and checks that errno is kept.
void fill(long count);

// Has the kernel send a signal once, after this many nanoseconds.
void signal_after(int signal, long nanoseconds);

long number_of(const char *text);
