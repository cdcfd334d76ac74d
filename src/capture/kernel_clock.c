#include "capture/kernel_clock.h"

#include "base/clock.h"
#include "base/file.h"
#include "wire/namespaces.h"

enum { SHORTEST_SUSPENSION_NS = 1000 * 1000, CLOSE_ENOUGH_NS = 200, MOST_READINGS = 16 };

void kernel_clock_init(struct kernel_clock *clock) {
    SCOPED(buffer_deinit) struct buffer offsets = {0};
    read_whole_file(TIME_OFFSETS_PATH, &offsets);
    *clock = (struct kernel_clock){parse_clock_offset(buffer_string(&offsets), "boottime"),
                                   parse_clock_offset(buffer_string(&offsets), "monotonic")};
}

int64_t kernel_boottime(const struct kernel_clock *clock) {
    return time_on(CLOCK_BOOTTIME) - clock->boottime_ahead;
}

int64_t kernel_time_suspended(struct kernel_clock *clock) {
    int64_t difference = 0, doubt = INT64_MAX;
    for (int i = 0; i < MOST_READINGS && doubt > CLOSE_ENOUGH_NS; i++) {
        int64_t before = time_on(CLOCK_MONOTONIC), boottime = kernel_boottime(clock);
        int64_t length = time_on(CLOCK_MONOTONIC) - before;
        if (length < doubt)
            difference = boottime - (before + length / 2 - clock->monotonic_ahead);
        doubt = MIN(doubt, length);
    }
    if (difference - clock->suspended >= SHORTEST_SUSPENSION_NS)
        clock->suspended = difference;
    return clock->suspended;
}
