#include "model/linux_state.h"

static const uint16_t MODERN_BITS[THREAD_STATES] = {
    [STATE_ASLEEP] = 0x1,  [STATE_UNINTERRUPTIBLE] = 0x2, [STATE_STOPPED] = 0x4,
    [STATE_TRACED] = 0x8,  [STATE_DEAD] = 0x10,           [STATE_ZOMBIE] = 0x20,
    [STATE_PARKED] = 0x40, [STATE_IDLE] = 0x80,           [STATE_PREEMPTED] = 0x100,
};

bool has_modern_states(const char *kernel_release) {
    return strverscmp(kernel_release, "4.14") >= 0;
}

uint64_t linux_state_bits(enum thread_state state) {
    return MODERN_BITS[state];
}
