#include "libweft/faults.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "libweft/mapping.h"

typedef void fault_handler(int signal, siginfo_t *info, void *context);

// A program's handler may call or restore the one that it found, which was libweft's, after libweft
// has stepped in front of it again. To keep that from looping, each displaced action gets an entry
// point of its own.
enum { FAULT_ENTRIES = 8 };
static struct sigaction displaced[FAULT_ENTRIES];
static size_t entries_used; // under LOCK_FILE

// ---- Signal masks ----

enum { STANDARD_SIGNALS = 31 };

static uint32_t signal_bit(int signal) {
    return UINT32_C(1) << signal;
}

// The standard signals in the mask, and those that libweft or the kernel leave out of any.
static uint32_t blocked_signals(const sigset_t *mask) {
    uint32_t bits = signal_bit(0) | signal_bit(SIGBUS) | signal_bit(SIGKILL) | signal_bit(SIGSTOP);
    for (int signal = 1; signal <= STANDARD_SIGNALS; signal++)
        bits |= sigismember(mask, signal) == 1 ? signal_bit(signal) : 0;
    return bits;
}

// As they were when libweft last found SIGBUS blocked in this thread.
static THREAD_LOCAL uint32_t blocked_with_sigbus;

static void unblock_faults(void) {
    sigset_t bus, old;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus, &old);
    if (sigismember(&old, SIGBUS) == 1)
        blocked_with_sigbus = blocked_signals(&old);
}

// A mask that has all other signals is a guard's, or is inherited from a thread that blocked all.
static bool would_block_sigbus(const sigset_t *mask) {
    uint32_t blocked = blocked_signals(mask);
    return blocked == blocked_with_sigbus || blocked == UINT32_MAX;
}

// ---- A SIGBUS that is not libweft's ----

static bool is_fault(const siginfo_t *info) {
    return info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
}

// It arrives once this handler has returned, or later if it is blocked then.
static void send_again(siginfo_t *info, bool to_this_thread) {
    if (to_this_thread) {
        if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), SIGBUS, info) != 0)
            raise(SIGBUS);
    } else if (syscall(SYS_rt_sigqueueinfo, getpid(), SIGBUS, info) != 0) {
        kill(getpid(), SIGBUS); // only the first thread may pass on another sender's name
    }
}

// As the kernel would have called it.
static void call_displaced(struct sigaction *kept, siginfo_t *info, ucontext_t *context) {
    struct sigaction action = *kept;
    if (action.sa_flags & SA_RESETHAND)
        kept->sa_handler = SIG_DFL;
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, SIGBUS);
    sigset_t own;
    pthread_sigmask(SIG_BLOCK, NULL, &own);
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(context ? &context->uc_sigmask : &own, signal) == 1)
            sigaddset(&action.sa_mask, signal);
    pthread_sigmask(SIG_SETMASK, &action.sa_mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(SIGBUS, info, context);
    else
        action.sa_handler(SIGBUS);
    pthread_sigmask(SIG_SETMASK, &own, NULL);
}

static void pass_on(struct sigaction *action, siginfo_t *info, ucontext_t *context) {
    int saved_errno = errno;
    if (!is_fault(info) && context && would_block_sigbus(&context->uc_sigmask)) {
        sigaddset(&context->uc_sigmask, SIGBUS);
        send_again(info, info->si_code == SI_TKILL);
    } else if (action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
        return call_displaced(action, info, context);
    } else if (action->sa_handler == SIG_DFL || is_fault(info)) { // a fault cannot be ignored
        sigaction(SIGBUS, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        send_again(info, true);
    }
    errno = saved_errno;
}

// ---- The handler ----

// With signal 0, any copy of libweft in the process asks what this entry has displaced.
static void on_sigbus(size_t entry, int signal, siginfo_t *info, void *context) {
    if (signal == 0)
        *(struct sigaction **)context = &displaced[entry];
    else if (!info) // from a handler that passes the signal on without its details
        pass_on(&displaced[entry], &(siginfo_t){.si_signo = SIGBUS}, NULL);
    else if (!is_fault(info) || !weft_mapping_mend(info->si_addr))
        pass_on(&displaced[entry], info, context);
}

#define EACH_FAULT_ENTRY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE_FAULT_ENTRY(n)                                                                      \
    static void on_sigbus_##n(int signal, siginfo_t *info, void *context) {                        \
        on_sigbus(n, signal, info, context);                                                       \
    }
#define LIST_FAULT_ENTRY(n) on_sigbus_##n,
EACH_FAULT_ENTRY(DEFINE_FAULT_ENTRY)
static fault_handler *const fault_entries[FAULT_ENTRIES] = {EACH_FAULT_ENTRY(LIST_FAULT_ENTRY)};

// FAULT_ENTRIES if the action is not this copy's.
static size_t entry_of(const struct sigaction *action) {
    size_t entry = 0;
    while (entry < FAULT_ENTRIES && fault_entries[entry] != action->sa_sigaction)
        entry++;
    return entry;
}

// A plugin may have its own copy of libweft. The copies know each other's actions by a hash of the
// handler's address, which is spelled in the mask with these real-time signals.
enum { FIRST_MARK_SIGNAL = 40, MARK_SIGNALS = 20 };

static bool has_mark_bit(const struct sigaction *action, int bit) {
    return scatter((uintptr_t)action->sa_sigaction) >> bit & 1;
}

static bool is_marked(const struct sigaction *action) {
    bool marked = action->sa_flags & SA_SIGINFO && action->sa_handler != SIG_DFL;
    for (int bit = 0; marked && bit < MARK_SIGNALS; bit++)
        marked =
            sigismember(&action->sa_mask, FIRST_MARK_SIGNAL + bit) == has_mark_bit(action, bit);
    return marked;
}

// This copy's action, if only those of other copies are in front of it.
static struct sigaction *find_own_action(struct sigaction *action) {
    while (is_marked(action)) {
        if (entry_of(action) < FAULT_ENTRIES)
            return action;
        action->sa_sigaction(0, NULL, &action);
    }
    return NULL;
}

static struct sigaction action_for_entry(size_t entry) {
    const struct sigaction *behind = &displaced[entry];
    bool has_handler = behind->sa_handler != SIG_DFL && behind->sa_handler != SIG_IGN;
    int shared_flags = (SA_ONSTACK | SA_RESTART) & (has_handler ? behind->sa_flags : ~0);
    struct sigaction action = {.sa_sigaction = fault_entries[entry],
                               .sa_flags = SA_SIGINFO | shared_flags};
    sigfillset(&action.sa_mask);
    for (int bit = 0; bit < MARK_SIGNALS; bit++)
        if (!has_mark_bit(&action, bit))
            sigdelset(&action.sa_mask, FIRST_MARK_SIGNAL + bit);
    return action;
}

// When the entries run out, the last serves for all further actions.
static size_t entry_to_displace(const struct sigaction *action) {
    size_t entry = entry_of(action); // signal(2) restores a handler without its flags
    if (entry < FAULT_ENTRIES)
        return entry;
    for (entry = 0; entry < MIN(entries_used, FAULT_ENTRIES - 1); entry++)
        if (displaced[entry].sa_handler == action->sa_handler)
            break;
    entries_used = MAX(entries_used, entry + 1);
    displaced[entry] = *action;
    return entry;
}

static COLD void step_in_front(void) {
    GUARD(LOCK_FILE);
    struct sigaction found, replaced;
    if (sigaction(SIGBUS, NULL, &found) != 0 || find_own_action(&found))
        return;
    struct sigaction own = action_for_entry(entry_to_displace(&found));
    if (sigaction(SIGBUS, &own, &replaced) == 0 && replaced.sa_handler != found.sa_handler)
        sigaction(SIGBUS, &replaced, NULL); // the program has just set it; the next check sees that
    weft_guards_admit_faults = true;
}

void weft_faults_catch(void) {
    int saved_errno = errno;
    struct sigaction action;
    if (sigaction(SIGBUS, NULL, &action) == 0 && !find_own_action(&action))
        step_in_front();
    unblock_faults();
    errno = saved_errno;
}

void weft_faults_release(void) {
    GUARD(LOCK_FILE);
    struct sigaction first;
    if (entries_used == 0 || sigaction(SIGBUS, NULL, &first) != 0)
        return;
    weft_guards_admit_faults = false;
    struct sigaction *own = find_own_action(&first);
    if (own)
        *own = displaced[entry_of(own)];
    if (own == &first)
        sigaction(SIGBUS, &first, NULL);
}
