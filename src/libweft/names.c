#include "libweft/names.h"

#include <sys/prctl.h>

#include "libweft/system.h"
#include "libweft/text.h"

static THREAD_LOCAL char thread_name[THREAD_NAME_SIZE];
static char process_name[THREAD_NAME_SIZE]; // under LOCK_FILE

void weft_set_thread_name(const char *name) {
    text_copy(thread_name, sizeof thread_name, name);
}

void weft_set_process_name(const char *name) {
    GUARD(LOCK_FILE);
    text_copy(process_name, sizeof process_name, name);
}

bool weft_get_given_thread_name(char name[THREAD_NAME_SIZE]) {
    text_copy(name, THREAD_NAME_SIZE, thread_name);
    return name[0];
}

bool weft_get_given_process_name(char name[THREAD_NAME_SIZE]) {
    GUARD(LOCK_FILE);
    text_copy(name, THREAD_NAME_SIZE, process_name);
    return name[0];
}

void weft_get_thread_name(char name[THREAD_NAME_SIZE]) {
    if (!weft_get_given_thread_name(name))
        prctl(PR_GET_NAME, name);
}

void weft_get_process_name(char name[THREAD_NAME_SIZE]) {
    GUARD(LOCK_NONE);
    if (!weft_get_given_process_name(name))
        weft_read_text("/proc/self/comm", name, THREAD_NAME_SIZE);
    if (!name[0]) // as after chroot; a thread has its process's name unless it was given another
        prctl(PR_GET_NAME, name);
}
