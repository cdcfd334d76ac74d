// Is built with -finstrument-functions. Each function prints its name and its caller's, as it knows
// them from its arguments. They call each other at random, and leave by return or by longjmp.
#include <alloca.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

enum { DEEPEST = 7, ROUNDS = 300 };

struct caller {
    const char *name;
    int depth;
    jmp_buf *landing;
};

#define ENTER(caller)                                                                              \
    printf("%s %s\n", __func__, (caller)->name);                                                   \
    struct caller self = {__func__, (caller)->depth + 1, (caller)->landing}

typedef void step(const struct caller *caller);
static step small, large, lands, hosts, jumps;
static step *const STEPS[] = {small, large, lands, hosts, jumps};

// All of a function's calls through this have one return address.
#define GO_ON()                                                                                    \
    while (self.depth < DEEPEST && rand() % 3)                                                     \
    STEPS[rand() % 5](&self)

static APART void small(const struct caller *caller) {
    ENTER(caller);
    GO_ON();
}

static APART void large(const struct caller *caller) {
    volatile char room[3000];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
    ENTER(caller);
    GO_ON();
}

static APART void jumps(const struct caller *caller) {
    ENTER(caller);
    longjmp(*self.landing, 1);
}

static INLINED void guest(const struct caller *caller) {
    ENTER(caller);
    GO_ON();
}

static APART void hosts(const struct caller *caller) {
    ENTER(caller);
    guest(&self);
    guest(&self);
}

// It may also return at once, when the jump has skipped other calls of itself.
static APART void lands(const struct caller *caller) {
    ENTER(caller);
    jmp_buf landing;
    if (rand() % 2)
        self.landing = &landing;
    setjmp(landing);
    GO_ON();
}

static void grows(const struct caller *caller);

static INLINED void after_alloca(const struct caller *caller) {
    ENTER(caller);
    if (self.depth < 2 * DEEPEST)
        grows(&self);
}

// Nothing jumps here, but the inlined call is at another distance from its slot each time.
static APART void grows(const struct caller *caller) {
    ENTER(caller);
    volatile char *room = alloca(1 + (size_t)rand() % 400);
    *room = 0;
    after_alloca(&self);
}

static ucontext_t thread, fibre;

static APART void on_fibre(void) {
    printf("on_fibre switches\n");
}

// The fibre's stack is above this call, which has not been skipped for all that.
static APART void switches(const struct caller *caller) {
    ENTER(caller);
    swapcontext(&thread, &fibre);
    self.depth = DEEPEST;
    small(&self);
}

int main(int argc, char **argv) {
    (void)argc;
    srand((unsigned)strtoul(argv[1], NULL, 10));
    jmp_buf landing;
    const struct caller self = {"main", 0, &landing};
    // A function's first call is from a place of its own, whose address is not yet on the stack.
    step *const volatile *first = STEPS;
    const struct caller full = {"main", DEEPEST, &landing};
    first[0](&full), first[1](&full), first[2](&full), first[3](&full);
    if (!setjmp(landing))
        first[4](&full);
    for (volatile int round = 0; round < ROUNDS; round++)
        if (!setjmp(landing))
            STEPS[rand() % 5](&self);
    for (int round = 0; round < ROUNDS / 10; round++)
        grows(&self);

    char stack[1 << 16];
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fibre.uc_link = &thread;
    makecontext(&fibre, on_fibre, 0);
    switches(&self);
    return 0;
}
