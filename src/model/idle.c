#include "model/idle.h"

#include "model/linux_state.h"

// Zephyr has "idle" or "idle 01", and FreeRTOS "IDLE" or "IDLE1".
static bool is_idle_name(struct text name) {
    if (!text_starts_with(name, "idle") && !text_starts_with(name, "IDLE"))
        return false;
    const char *number = name.at + strlen("idle");
    return number[strspn(number, " 0123456789")] == '\0';
}

// A conversion may have put a device's tasks, whose tids are often addresses, beside Linux's.
static bool is_of_linux(const struct catalog *catalog, const struct thread *thread) {
    enum { PID_MAX_LIMIT = 1 << 22 };
    uint32_t release = catalog->sources.at[thread->source].kernel;
    return release && !text_is(catalog_text(catalog, release), UNKNOWN_RELEASE) &&
           (uint64_t)thread->tid < PID_MAX_LIMIT;
}

bool thread_is_idle(const struct catalog *catalog, uint32_t id) {
    const struct thread *thread = &catalog->threads.at[id];
    if (thread->tid == 0)
        return id != 0;
    return catalog_thread_pid(catalog, id) == 0 && !is_of_linux(catalog, thread) &&
           is_idle_name(catalog_text(catalog, thread->name));
}
