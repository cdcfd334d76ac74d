#include "model/idle.h"

// Zephyr has "idle" or "idle 01", and FreeRTOS "IDLE" or "IDLE1".
static bool is_idle_name(struct text name) {
    if (!text_starts_with(name, "idle") && !text_starts_with(name, "IDLE"))
        return false;
    const char *number = name.at + strlen("idle");
    return number[strspn(number, " 0123456789")] == '\0';
}

bool thread_is_idle(const struct catalog *catalog, uint32_t id) {
    const struct thread *thread = &catalog->threads.at[id];
    if (thread->tid == 0)
        return id != 0;
    return catalog_thread_pid(catalog, id) == 0 && !catalog->sources.at[thread->source].kernel &&
           is_idle_name(catalog_text(catalog, thread->name));
}
