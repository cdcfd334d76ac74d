#include "base/watched_file.h"

#include <endian.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAPPING_STEP (16 * MIB) // so that a file that grows is seldom mapped anew
#define MOST_RESIDENT (16 * MIB)

static _Thread_local struct watched_file *volatile in_hand;
static struct sigaction displaced;
static uintptr_t page_size;

static void mend_fault(int signal, siginfo_t *info, void *unused) {
    (void)unused;
    struct watched_file *file = in_hand;
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (file && info->si_code > 0 && (uintptr_t)page - (uintptr_t)file->at < file->mapped &&
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page) {
        file->faults++;
        return;
    }
    sigaction(signal, &displaced, NULL);
    raise(signal);
}

static void catch_faults(void) {
    page_size = getpagesize();
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = mend_fault, .sa_flags = SA_SIGINFO},
              &displaced);
}

void watched_file_init(struct watched_file *file, int fd) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_faults);
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
    *file = (struct watched_file){.fd = fd};
}

void watched_file_deinit(struct watched_file *file) {
    if (file->at)
        munmap(file->at, file->mapped);
    *file = (struct watched_file){.fd = file->fd};
    in_hand = NULL;
}

bool watched_file_refresh(struct watched_file *file) {
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return false;
    uint64_t size = status.st_size;
    if (size > file->mapped || file->faults) {
        watched_file_deinit(file);
        size_t wanted = MIN((size / MAPPING_STEP + 1) * MAPPING_STEP, (uint64_t)SIZE_MAX);
        void *at = mmap(NULL, wanted, PROT_READ, MAP_SHARED, file->fd, 0);
        if (at == MAP_FAILED)
            return false;
        madvise(at, wanted, MADV_RANDOM); // reading ahead would fill a sparse file's holes
        file->at = at;
        file->mapped = wanted;
    }
    file->size = size;
    file->changed = status.st_ctim.tv_sec * NS_PER_SECOND + status.st_ctim.tv_nsec;
    return true;
}

uint64_t watched_file_word(struct watched_file *file, uint64_t offset) {
    if (offset + sizeof(uint64_t) > file->size)
        return 0;
    in_hand = file;
    atomic_signal_fence(memory_order_seq_cst);
    return le64toh(
        atomic_load_explicit((_Atomic uint64_t *)(file->at + offset), memory_order_acquire));
}

void watched_file_copy(struct watched_file *file, void *into, uint64_t offset, size_t size) {
    size_t there = offset < file->size ? MIN(size, file->size - offset) : 0;
    in_hand = file;
    atomic_signal_fence(memory_order_seq_cst);
    if (there)
        memcpy(into, file->at + offset, there);
    if (there < size)
        memset((char *)into + there, 0, size - there);
    __sync_synchronize();
}

void watched_file_pass(struct watched_file *file, size_t size) {
    file->passed += size;
    if (file->passed < MOST_RESIDENT)
        return;
    madvise(file->at, file->mapped, MADV_DONTNEED);
    file->passed = 0;
}

bool tripwires_check(struct tripwires *wires, struct watched_file *file, size_t most) {
    bool has_tripped = false;
    for (size_t left = MIN(most, wires->list.count); left > 0; left--) {
        if (wires->next >= wires->list.count)
            wires->next = 0;
        const struct tripwire *wire = &wires->list.at[wires->next++];
        has_tripped |= watched_file_word(file, wire->offset) != wire->word;
    }
    return has_tripped;
}
