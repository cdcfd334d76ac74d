// Fibres that trace, on stacks that lie side by side. Their spans and logs say what is right as
// those of coroutines.cc do.
#include <pthread.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <weft/trace.h>

#include "check.h"

#define SPAN(category, name, parent, result)                                                       \
    TRACE_SCOPED(category, name, TRACE_ARG("in", parent), TRACE_ARG("gives", result))
#define NOINLINE __attribute__((noinline))

enum { FIBRES = 20, STACK_SIZE = 64 * 1024 };

static struct fibre {
    ucontext_t context, resumer;
    bool is_done;
} fibres[FIBRES];

static NOINLINE void step(struct fibre *fibre, const char *caller, int result) {
    SPAN("on", "step", caller, result);
    swapcontext(&fibre->context, &fibre->resumer);
    TRACE_LOG("on", WEFT_LOG_INFO, "step");
    TRACE_SET_RESULT(result);
    SPAN("off", "hidden", "step", 1);
    swapcontext(&fibre->context, &fibre->resumer);
    TRACE_SET_RESULT(1);
}

static NOINLINE void jump_out(const char *caller, jmp_buf landing) {
    SPAN("on", "skipped", caller, 0);
    longjmp(landing, 1);
}

static NOINLINE void skip_a_scope(const char *caller) {
    jmp_buf landing;
    if (setjmp(landing) == 0)
        jump_out(caller, landing);
}

static NOINLINE void request(int number) {
    char name[32];
    snprintf(name, sizeof name, "request %d", number);
    SPAN("on", name, "", number);
    for (int round = 0; round < 3; round++)
        step(&fibres[number], name, -number);
    TRACE_LOG("on", WEFT_LOG_INFO, "%s", name);
    TRACE_SET_RESULT(number);
    skip_a_scope(name);
}

static void run_fibre(int number) {
    request(number);
    fibres[number].is_done = true;
}

static void *resume(void *chosen) {
    struct fibre *fibre = chosen;
    swapcontext(&fibre->resumer, &fibre->context);
    return NULL;
}

static NOINLINE void make_fibre(int number, char *stack, void (*run)(void)) {
    ucontext_t *context = &fibres[number].context;
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    context->uc_link = &fibres[number].resumer;
    makecontext(context, run, 1, number);
}

static void run_all(char *stacks, unsigned seed, bool moves) {
    for (int i = 0; i < FIBRES; i++)
        make_fibre(i, stacks + (size_t)i * STACK_SIZE, (void (*)(void))run_fibre);
    for (int left = FIBRES; left > 0;) {
        struct fibre *fibre = &fibres[rand_r(&seed) % FIBRES];
        pthread_t thread;
        if (fibre->is_done)
            continue;
        if (moves && pthread_create(&thread, NULL, resume, fibre) == 0)
            pthread_join(thread, NULL);
        else
            resume(fibre);
        left -= fibre->is_done;
        SPAN("on", "helper", "", 0);
    }
}

static NOINLINE void use_large_frame(int depth) {
    volatile char buffer[200 * 1024];
    buffer[0] = (char)depth;
    SPAN("on", "large", depth ? "large" : "", buffer[0] - depth);
    if (depth < 5)
        use_large_frame(depth + 1);
}

static void *use_large_frames(void *unused) {
    use_large_frame(0);
    return unused;
}

static void large_frames(void) {
    pthread_t thread;
    use_large_frames(NULL);
    CHECK_EQUAL(pthread_create(&thread, NULL, use_large_frames, NULL), 0);
    pthread_join(thread, NULL);
}

static NOINLINE void inside_own_stack(unsigned seed) {
    char stacks[FIBRES * STACK_SIZE];
    run_all(stacks, seed, false);
}

static void *run_on_stacks(void *stacks) {
    run_all(stacks, 1, false);
    return NULL;
}

// No guard page lies between the thread's stack and those of the fibres.
static void below_supplied_stack(void) {
    static struct {
        char fibres[FIBRES * STACK_SIZE];
        _Alignas(64) char thread[4 * STACK_SIZE];
    } stacks;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK_EQUAL(pthread_attr_setstack(&attributes, stacks.thread, sizeof stacks.thread), 0);
    CHECK_EQUAL(pthread_create(&thread, &attributes, run_on_stacks, stacks.fibres), 0);
    pthread_join(thread, NULL);
}

static NOINLINE void call_from_far_below(void) {
    char buffer[STACK_SIZE / 2];
    snprintf(buffer, sizeof buffer, "far %d", getpid());
    { SPAN("on", buffer, "", 0); }
    TRACE_SET_RESULT(1);
}

static void run_deep_fibre(void) {
    SPAN("on", "deep", "scheduler", 0);
    call_from_far_below();
    swapcontext(&fibres[1].context, &fibres[1].resumer);
}

static void run_other_fibre(void) {
    SPAN("on", "other", "scheduler", 0);
}

// A guard page shows that the second fibre is no call of the first.
static void deep_and_guarded(void) {
    size_t page = (size_t)getpagesize();
    char *stacks = mmap(NULL, 2 * STACK_SIZE + page, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK_EQUAL(mprotect(stacks + STACK_SIZE, page, PROT_NONE), 0);
    make_fibre(0, stacks, run_other_fibre);
    make_fibre(1, stacks + STACK_SIZE + page, run_deep_fibre);
    SPAN("on", "scheduler", "", 0);
    resume(&fibres[1]);
    resume(&fibres[0]);
    resume(&fibres[1]);
}

int main(int count, char **args) {
    static char stacks[FIBRES * STACK_SIZE];
    CHECK_EQUAL(count, 3);
    unsigned seed = (unsigned)atoi(args[2]);
    if (strcmp(args[1], "large_frames") == 0)
        large_frames();
    else if (strcmp(args[1], "supplied") == 0)
        below_supplied_stack();
    else if (strcmp(args[1], "deep") == 0)
        deep_and_guarded();
    else if (strcmp(args[1], "inside") == 0)
        inside_own_stack(seed);
    else
        run_all(stacks, seed, strcmp(args[1], "moving") == 0);
    return 0;
}
