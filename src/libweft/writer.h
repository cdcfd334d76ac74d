// writer.h: the state with which one thread records, and how a session may end beneath it.
//
// A thread gets a writer at its first event and gives it back when it exits; writers are reused
// and never freed. A writer is busy during an event. A signal handler or a back end that traces
// meanwhile finds it so and uses the next writer of the thread, so nothing is ever reentered.
//
// A writer marks itself busy and then looks for the session. A thread that stops tracing withdraws
// the session, forces a memory barrier on all threads, and waits for those that are busy. Thus
// an event pays for neither a lock nor a barrier. The hot path looks only at `plain_limit`, which
// the thread that stops clears in every writer, and the kernel in a child process.
#pragma once

#include "libweft/claims.h"
#include "libweft/clock.h"
#include "libweft/eventheader.h"
#include "libweft/segment.h"
#include "libweft/session.h"
#include "libweft/span.h"

// For the session that writes to the kernel. A signal handler's stack may have no room for it.
struct outbox {
    uint64_t names_epoch, names_due_at;
    uint8_t bytes[EVENTHEADER_LIMIT];
};

// Work that one thread does with the writers of others, while those are outside any event.
struct loan {
    bool (*is_wanted)(const struct loan *loan, const struct writer *writer); // reads only atomics
    void (*use)(const struct loan *loan, struct writer *writer);
};

struct writer {
    // A child process finds these three zeroed, however it was made.
    _Atomic uintptr_t plain_limit;     // the hot path may add a record below this address
    struct address_range plain_depths; // from which it may be called
    bool is_listed;                    // among all the writers of this process

    // Where the thread's call stack stood as the event started, or 0.
    _Alignas(CACHE_LINE) _Atomic uintptr_t busy;
    uint64_t epoch; // of the session that the writer last worked for
    struct stack stack;
    struct clock clock;
    struct session *session; // while busy; null if tracing is off
    struct writer *inner;    // the next writer of this thread
    struct writer *next;     // in the list of all
    atomic_bool taken;       // by a thread
    bool in_callback;        // so the program's own code runs, though in no signal handler
    _Atomic(const struct loan *) loan; // while another thread has it
    struct own_stack own_stack;
    struct claims claims;
    struct segment segment; // for the session that writes a file; its large table comes last
    struct outbox outbox;
};

SHARED THREAD_LOCAL struct writer *weft_first_writer;
SHARED _Atomic uint64_t weft_epoch; // of the present session, or 0

static inline bool is_tracing(void) {
    return atomic_load_explicit(&weft_epoch, memory_order_relaxed) != 0;
}

bool weft_writers_init(void);
void weft_writers_deinit(void);

// Walks all writers, starting from null.
struct writer *weft_writers_next(struct writer *writer);

struct session *weft_session(void);

// Gives the session its epoch and makes it the present one. Null switches tracing off.
void weft_session_publish(struct session *session);

// Waits about this long at most until no other thread is inside an event of a withdrawn session.
// Returns whether all are out, this one included.
bool weft_writers_wait(uint64_t cancellation);

bool weft_thread_is_busy(void);

// A thread that starts an event meanwhile waits for its writer. Call this without LOCK_FILE.
void weft_writers_borrow(const struct loan *loan);

// For a forked child: forgets the other threads, and closes the hot path. If one of those is the
// thread that forked, its writers join the list again at its next event.
void weft_writers_forget_others(void);

// Gives this thread's first writer that is not busy, and marks it so. Null if there is none.
struct writer *weft_writer_enter(uintptr_t call_depth);

// Gives it up again, ready for the hot path.
void weft_writer_leave(struct writer *writer);

static inline void writer_mark_busy(struct writer *writer, uintptr_t call_depth) {
    atomic_store_explicit(&writer->busy, call_depth, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

static inline bool writer_is_busy(const struct writer *writer) {
    return atomic_load_explicit(&writer->busy, memory_order_relaxed) != 0;
}

static inline void writer_mark_idle(struct writer *writer) {
    atomic_store_explicit(&writer->busy, 0, memory_order_release);
}

static inline void writer_leave_scope(struct writer *const *writer) {
    if (*writer)
        weft_writer_leave(*writer);
}

// Declares a writer, or null, that is busy until the scope ends.
#define ENTER_WRITER(name, call_depth)                                                             \
    __attribute__((cleanup(writer_leave_scope))) struct writer *const name =                       \
        weft_writer_enter(call_depth)

static inline void writer_put(struct writer *writer, struct event *event) {
    writer->session->ops->put(writer->session, writer, event);
}
