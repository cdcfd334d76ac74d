#include "cli/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define FIRST_DELAY NS_PER_SECOND
#define INTERVAL (NS_PER_SECOND / 10)

static int64_t due;
static bool is_shown;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

void progress_show(uint64_t done, uint64_t total) {
    if (due == 0)
        due = isatty(STDERR_FILENO) ? now() + FIRST_DELAY : INT64_MAX;
    if (now() < due)
        return;
    due = now() + INTERVAL;
    is_shown = true;
    if (total >= done)
        fprintf(stderr, "\rweft: reading, %.0f%% of %.0f MB\033[K",
                100.0 * (double)done / (double)total, (double)total / 1e6);
    else
        fprintf(stderr, "\rweft: reading, %.0f MB\033[K", (double)done / 1e6);
}

void progress_clear(void) {
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
}
