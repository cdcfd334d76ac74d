#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define FIRST_DELAY NS_PER_SECOND
#define INTERVAL (NS_PER_SECOND / 10)

static int64_t due;
static bool is_shown;

void progress_show(uint64_t done, uint64_t total) {
    if (due == 0)
        due = isatty(STDERR_FILENO) ? steady_time() + FIRST_DELAY : INT64_MAX;
    if (steady_time() < due)
        return;
    due = steady_time() + INTERVAL;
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
