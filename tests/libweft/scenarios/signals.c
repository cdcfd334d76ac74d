// Signal handlers that trace while their thread is inside the recorder.
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static void handle(int signal, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    CHECK_EQUAL(sigaction(signal, &action, NULL), 0);
}

// ---- At any instruction ----

static atomic_long handled;

static void trace_and_count(int signal) {
    TRACE_SCOPED("test", "handler");
    TRACE_SET_RESULT(signal);
    handled++;
}

// Prints how many spans the loop made.
SCENARIO(timer_signals) {
    handle(SIGALRM, trace_and_count);
    TRACE_SCOPED("test", "main", 1);
    long spans = 0;
    for (long round = 0; round < number_of(args[0]); round++) {
        signal_after(SIGALRM, 5000 + 37 * round);
        for (int i = 0; handled == round && i < 1000; i++, spans++) {
            TRACE_SCOPED("test", "loop");
        }
        while (handled == round)
            usleep(1);
    }
    printf("%ld\n", spans);
}

// ---- In the middle of a record, whose argument cannot be read ----

enum { PAGE_BYTES = 4096 };
static void *page;
static sigjmp_buf landing;
static pid_t child = -1;

static void trace_and_repair(int signal) {
    TRACE_SCOPED("test", "handler", signal);
    CHECK_EQUAL(mprotect(page, PAGE_BYTES, PROT_READ), 0);
}

static void trace_and_jump(int signal) {
    { TRACE_SCOPED("test", "handler", signal); }
    siglongjmp(landing, 1);
}

static void repair_and_fork(int signal) {
    trace_and_repair(signal);
    child = fork();
}

static void trace_and_exit(int signal) {
    trace_and_repair(signal);
    exit(0);
}

static void fault_inside_record(void (*handler)(int)) {
    page = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, handler);
    TRACE_SCOPED("test", "main", 1);
    if (sigsetjmp(landing, true) == 0)
        TRACE_INSTANT("test", "interrupted", TRACE_BYTES("page", page, 64));
    TRACE_SCOPED("test", child == 0 ? "child" : "after", 2);
}

SCENARIO(handler_returns) {
    fault_inside_record(trace_and_repair);
}

SCENARIO(handler_on_own_stack) {
    char stack[256 * 1024]; // above the frames that the handler interrupts
    stack_t before;
    CHECK_EQUAL(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &before), 0);
    fault_inside_record(trace_and_repair);
    CHECK_EQUAL(sigaltstack(&before, NULL), 0);
}

SCENARIO(handler_jumps) {
    fault_inside_record(trace_and_jump);
}

SCENARIO(handler_exits) {
    fault_inside_record(trace_and_exit);
}

SCENARIO(handler_forks) {
    fault_inside_record(repair_and_fork);
    int status = 0;
    CHECK(child == 0 || wait(&status) == child);
    CHECK_EQUAL(status, 0);
}

SCENARIO(crash) {
    fault_inside_record(SIG_DFL);
}
