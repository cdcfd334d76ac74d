#include "libweft/writer.h"

#include <pthread.h>

enum {
    WRITERS_PER_THREAD = 4,
    // More than differs between the calls of one function, and less than it takes to run a
    // signal handler, even for ThreadSanitizer, which calls handlers itself.
    DEPTH_MARGIN = 128,
    BORROW_ROUNDS = 8, // for writers that are in the middle of an event
};
static const uint64_t WAIT_STEP = 100 * MICROSECOND;

THREAD_LOCAL struct writer *weft_first_writer;
_Atomic uint64_t weft_epoch;
_Atomic uint64_t weft_lost_events, weft_unplaced_events;

static _Atomic(struct session *) present;
static _Atomic(struct writer *) all_writers;
static pthread_key_t exit_key;
static atomic_bool has_exit_key;

struct session *weft_session(void) {
    return atomic_load_explicit(&present, memory_order_acquire);
}

void weft_session_publish(struct session *session) {
    static uint64_t sessions;
    if (session)
        session->epoch = ++sessions;
    weft_epoch = session ? session->epoch : 0;
    present = session;
}

struct writer *weft_writers_next(struct writer *writer) {
    return writer ? writer->next : all_writers;
}

static void list_writer(struct writer *writer) {
    writer->loan = NULL;
    writer->is_listed = true;
    writer->next = all_writers;
    while (!atomic_compare_exchange_weak(&all_writers, &writer->next, writer))
        continue;
}

static struct writer *make_writer(void) {
    struct stack stack;
    if (!weft_stack_init(&stack))
        return NULL;
    struct writer *writer = weft_map_wiped(sizeof *writer, offsetof(struct writer, busy));
    if (!writer) {
        weft_stack_deinit(&stack);
        return NULL;
    }
    writer->stack = stack;
    writer->epoch = UINT64_MAX;
    writer->taken = true;
    list_writer(writer);
    return writer;
}

static struct writer *take_writer(void) {
    for (struct writer *writer = all_writers; writer; writer = writer->next)
        if (!writer->taken && !atomic_exchange(&writer->taken, true))
            return writer;
    return make_writer();
}

static COLD bool add_writer(struct writer **link) {
    GUARD(LOCK_NONE);
    if (*link) // a signal handler came first
        return true;
    weft_notice_fork();
    *link = take_writer();
    // glibc and musl set a key that was made as early as this one without allocating.
    if (has_exit_key)
        pthread_setspecific(exit_key, weft_first_writer);
    return *link != NULL;
}

static COLD void wait_for_borrower(const struct writer *writer) {
    GUARD(LOCK_NONE);
    while (writer->loan)
        weft_sleep(WAIT_STEP);
}

static COLD void list_in_child(struct writer *writer) {
    GUARD(LOCK_NONE);
    weft_notice_fork();
    if (!writer->is_listed)
        list_writer(writer);
}

// Marks the writer busy and brings it into the present session.
static void occupy(struct writer *writer, uintptr_t call_depth) {
    if (!LIKELY(writer->is_listed))
        list_in_child(writer);
    bool abandoned = writer_is_busy(writer);
    writer_mark_busy(writer, call_depth);
    if (atomic_load_explicit(&writer->loan, memory_order_acquire))
        wait_for_borrower(writer);
    writer->in_callback = false;
    weft_stack_settle(&writer->stack);
    struct session *session = writer->session = weft_session();
    if (!session)
        return;
    if (session->epoch != writer->epoch) {
        weft_stack_carry_over(&writer->stack);
        weft_segment_reset(&writer->segment);
        writer->epoch = session->epoch;
    } else if (abandoned && session->ops->recover) {
        session->ops->recover(session, writer);
    }
}

// A writer stays busy if a signal handler leaves by siglongjmp. That shows when the thread's call
// stack is no deeper than it was then, unless the handler now runs on a stack of its own.
static COLD bool was_abandoned(const struct writer *writer, uintptr_t call_depth) {
    const struct writer *inner = writer->inner;
    if (writer->in_callback || call_depth + DEPTH_MARGIN < writer->busy ||
        (inner && inner->stack.top != inner->stack.base))
        return false;
    return !weft_is_on_signal_stack();
}

// What the interrupted code had in force is in force outside the writer's own scopes.
static void inherit_ids(struct writer *writer, struct writer *outer) {
    struct frame *base = writer->stack.base;
    if (writer->stack.top != base)
        return;
    if (outer)
        weft_stack_settle(&outer->stack);
    frame_set_lineage(base, outer ? frame_lineage(outer->stack.top) : (struct lineage){0});
    base->implied = base->ids.current == 0 && !has_root(base->ids);
}

struct writer *weft_writer_enter(uintptr_t call_depth) {
    struct writer **link = &weft_first_writer, *outer = NULL;
    for (int level = 0; level < WRITERS_PER_THREAD && (*link || add_writer(link)); level++) {
        struct writer *writer = *link;
        if (!writer_is_busy(writer) || was_abandoned(writer, call_depth)) {
            occupy(writer, call_depth);
            inherit_ids(writer, outer);
            return writer;
        }
        outer = writer;
        link = &writer->inner;
    }
    return NULL;
}

static void set_plain_limit(struct writer *writer, uintptr_t limit) {
    atomic_store_explicit(&writer->plain_limit, limit, memory_order_relaxed);
}

void weft_writer_leave(struct writer *writer) {
    _Static_assert(IDS_IN_HAND >= FXT_MAX_WORDS / PLAIN_EVENT_WORDS, "ids outlast a block");
    set_plain_limit(writer, has_ids_in_hand(&writer->stack.span_ids)
                                ? chunk_plain_limit(&writer->segment.chunk)
                                : 0);
    writer->plain_depths =
        writer->claims.count ? (struct address_range){0} : writer->own_stack.range;
    // Either a thread that stops tracing clears the limit after this store, or this sees the stop.
    atomic_signal_fence(memory_order_seq_cst);
    if (writer->epoch != atomic_load_explicit(&weft_epoch, memory_order_relaxed) ||
        !writer->is_listed)
        set_plain_limit(writer, 0);
    writer_mark_idle(writer);
}

// Scopes that are still open, as after pthread_exit, end with the thread.
static void give_back(struct writer *writer) {
    occupy(writer, CALL_DEPTH);
    struct session *session = writer->session;
    weft_stack_unwind(writer, writer->stack.base + 1);
    if (session && session->ops->leave)
        session->ops->leave(session, writer);
    writer->own_stack = (struct own_stack){0};
    writer->claims.count = writer->stack.base->muted = 0;
    weft_writer_leave(writer);
}

static void on_thread_exit(void *unused) {
    (void)unused;
    GUARD(LOCK_NONE);
    for (struct writer *writer; (writer = weft_first_writer);) {
        give_back(writer);
        weft_first_writer = writer->inner;
        writer->inner = NULL;
        writer->taken = false;
    }
}

bool weft_writers_init(void) {
    if (!has_exit_key)
        weft_note_main_thread();
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, on_thread_exit) == 0;
    return has_exit_key;
}

void weft_writers_deinit(void) {
    if (has_exit_key)
        pthread_key_delete(exit_key);
    has_exit_key = false;
}

static bool is_own(const struct writer *writer) {
    const struct writer *own = weft_first_writer;
    while (own && own != writer)
        own = own->inner;
    return own != NULL;
}

bool weft_thread_is_busy(void) {
    for (const struct writer *writer = weft_first_writer; writer; writer = writer->inner)
        if (writer_is_busy(writer))
            return true;
    return false;
}

bool weft_writers_wait(uint64_t cancellation) {
    weft_barrier();
    for (struct writer *writer = all_writers; writer; writer = writer->next)
        set_plain_limit(writer, 0);
    weft_barrier();
    bool all_out = !weft_thread_is_busy();
    for (struct writer *writer = all_writers; writer; writer = writer->next) {
        while (!is_own(writer) && atomic_load_explicit(&writer->busy, memory_order_acquire)) {
            if (cancellation < WAIT_STEP) {
                all_out = false;
                break;
            }
            weft_sleep(WAIT_STEP);
            cancellation -= WAIT_STEP;
        }
    }
    return all_out;
}

// As when a session is withdrawn: after the barrier, a writer either shows as busy or sees the
// loan. One that has just left an event may have opened its hot path again. Returns whether all
// were free.
static bool borrow_once(const struct loan *loan) {
    bool all_free = true;
    for (struct writer *writer = all_writers; writer; writer = writer->next) {
        if (!loan->is_wanted(loan, writer) || (is_own(writer) && writer_is_busy(writer)))
            continue;
        all_free &= atomic_compare_exchange_strong(&writer->loan, &(const struct loan *){0}, loan);
        set_plain_limit(writer, 0);
    }
    weft_barrier();
    for (struct writer *writer = all_writers; writer; writer = writer->next) {
        if (writer->loan != loan)
            continue;
        if (writer->busy == 0 && writer->plain_limit == 0)
            loan->use(loan, writer);
        else
            all_free = false;
        writer->loan = NULL;
    }
    return all_free;
}

void weft_writers_borrow(const struct loan *loan) {
    GUARD(LOCK_NONE);
    for (int round = 0; round < BORROW_ROUNDS && !borrow_once(loan); round++)
        weft_sleep(WAIT_STEP << round);
}

void weft_writers_forget_others(void) {
    all_writers = NULL;
    for (struct writer *writer = weft_first_writer; writer; writer = writer->inner) {
        set_plain_limit(writer, 0);
        list_writer(writer);
    }
}
