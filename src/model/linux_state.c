#include "model/linux_state.h"

static const uint16_t MODERN_BITS[THREAD_STATES] = {
    [STATE_ASLEEP] = 0x1,   [STATE_UNINTERRUPTIBLE] = 0x2, [STATE_STOPPED] = 0x4,
    [STATE_TRACED] = 0x8,   [STATE_DEAD] = 0x10,           [STATE_ZOMBIE] = 0x20,
    [STATE_PARKED] = 0x40,  [STATE_IDLE] = 0x80,           [STATE_PREEMPTED] = 0x100,
    [STATE_EXITING] = 0x10,
};

bool has_modern_states(const char *kernel_release) {
    return strverscmp(kernel_release, "4.14") >= 0;
}

uint64_t linux_prev_state(const struct event *change) {
    return change->outgoing && change->subtype == STATE_UNKNOWN ? UNKNOWN_PREV_STATE
                                                                : MODERN_BITS[change->subtype];
}

// Before 4.14. Preemption was the bit above all the flags, which moved as they were added.
enum { OLD_DEAD = 0x40, OLD_PARKED = 0x200, OLD_NO_LOAD = 0x400 };

bool is_timeless_state(uint64_t bits) {
    return bits < OLD_DEAD;
}

enum thread_state linux_state_of(uint64_t bits, bool is_modern) {
    if (bits == 0)
        return STATE_RUNNABLE;
    if (bits == UNKNOWN_PREV_STATE)
        return STATE_UNKNOWN;
    if (bits == (OLD_NO_LOAD | MODERN_BITS[STATE_UNINTERRUPTIBLE]))
        return STATE_IDLE;
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        if (bits & MODERN_BITS[state] && (is_modern || is_timeless_state(MODERN_BITS[state])))
            return state;
    if (bits & OLD_DEAD)
        return STATE_DEAD;
    if (bits & OLD_PARKED)
        return STATE_PARKED;
    return bits >= OLD_NO_LOAD ? STATE_PREEMPTED : STATE_UNKNOWN;
}

enum thread_state linux_task_state_of(uint64_t bits) {
    enum { TASK_PARKED = 0x40, TASK_DEAD = 0x80 };
    if (bits & TASK_DEAD)
        return STATE_DEAD;
    return bits & TASK_PARKED ? STATE_PARKED : linux_state_of(bits, false);
}

// trace-cmd takes its letters from before 4.14, so it prints a later kernel's I as W.
enum thread_state linux_state_named(struct text letters) {
    static const uint8_t STATES[UINT8_MAX + 1] = {
        ['R'] = STATE_RUNNABLE, ['S'] = STATE_ASLEEP,  ['D'] = STATE_UNINTERRUPTIBLE,
        ['T'] = STATE_STOPPED,  ['t'] = STATE_TRACED,  ['X'] = STATE_DEAD,
        ['Z'] = STATE_ZOMBIE,   ['x'] = STATE_EXITING, ['P'] = STATE_PARKED,
        ['I'] = STATE_IDLE,     ['W'] = STATE_IDLE,
    };
    if (text_starts_with(letters, "R+"))
        return STATE_PREEMPTED;
    if (text_starts_with(letters, "D|N"))
        return STATE_IDLE;
    return letters.size ? STATES[(uint8_t)*letters.at] : STATE_UNKNOWN;
}
