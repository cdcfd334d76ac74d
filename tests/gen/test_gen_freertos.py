"""The hooks for FreeRTOS, called by a mock that has the kernel's names and its order of calls."""

import subprocess

from support import TIMEOUT, TRACE, WeftTest

WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
SOURCES = ["tracer.c", "tracer-platform-ring.c", "tracer-platform-freertos.c"]

KERNEL = r"""
#include <stdio.h>
#include <stdlib.h>
#define configQUEUE_REGISTRY_SIZE 2
#define configIDLE_TASK_NAME "IDLE"
#include "tracer-platform-freertos.h"
#include "tracer-platform-ring.h"

typedef struct { int is_ready; } Item;
typedef struct { const char *pcTaskName; unsigned long uxPriority; Item xStateListItem; } Task;
typedef struct {
    const char *name, *pcHead;
    unsigned long uxItemSize, uxLength, uxMessagesWaiting;
    struct { struct { Task *xMutexHolder; } xSemaphore; } u;
} Queue;
#define pdFALSE 0
#define listIS_CONTAINED_WITHIN(list, item) ((void)(list), (item)->is_ready)
#define pcTaskGetName(task) (task)->pcTaskName
#define pcQueueGetName(queue) (queue)->name
static int pxReadyTasksLists[4], uxSchedulerSuspended;
static Task idle = {"IDLE", 0, {0}}, low = {"low", 1, {0}}, high = {"high", 3, {0}},
            spare = {"spare", 0, {0}}, *pxCurrentTCB;
static Queue spi = {"spi", NULL, 0, 1, 0, {{NULL}}}, rx = {NULL, "", 4, 8, 0, {{NULL}}};

static uint64_t now, memory[256];
static uint32_t locks;
uint64_t tracer_cpu_clock(void) { if (now && !locks) abort(); return now; }
uint32_t tracer_lock(void) { return locks++; }
void tracer_unlock(uint32_t state) { locks = state; }

static void make_ready(Task *task) {
    traceMOVED_TASK_TO_READY_STATE(task);
    task->xStateListItem.is_ready = 1;
}
static void create(Task *task) { traceTASK_CREATE(task); make_ready(task); }
static void run(Task *task) {
    if (pxCurrentTCB) traceTASK_SWITCHED_OUT();
    pxCurrentTCB = task;
    traceTASK_SWITCHED_IN();
}
static void block_for(Task *next) { pxCurrentTCB->xStateListItem.is_ready = 0; run(next); }
static void take(void) { traceQUEUE_RECEIVE(&spi); spi.u.xSemaphore.xMutexHolder = pxCurrentTCB; }
static void give(void) { traceQUEUE_SEND(&spi); spi.u.xSemaphore.xMutexHolder = NULL; }
static void set_priority(unsigned long priority) { low.uxPriority = priority; make_ready(&low); }

/* 100 microseconds, from when `high` runs and `low` is ready. */
static void invert(void) {
    traceTASK_DELAY(); block_for(&low);
    now += 10; take(); tracer_freertos_span_begin("write");
    now += 10; traceISR_ENTER(); traceTASK_INCREMENT_TICK(0); make_ready(&high);
    now += 1; traceISR_EXIT_TO_SCHEDULER(); run(&high); tracer_freertos_span_begin("step");
    now += 9; traceBLOCKING_ON_QUEUE_RECEIVE(&spi); set_priority(3);
    traceTASK_PRIORITY_INHERIT(&low, 3); block_for(&low);
    now += 10; run(&low);
    now += 20; tracer_freertos_span_end(0); give();
    traceTASK_PRIORITY_DISINHERIT(&low, 1); set_priority(1); make_ready(&high); run(&high);
    take();
    now += 10; give(); tracer_freertos_span_end(-1);
    traceBLOCKING_ON_QUEUE_RECEIVE(&rx); block_for(&low);
    /* An interrupt sends while the scheduler is suspended, and has not reported its entry. */
    now += 10; uxSchedulerSuspended = 1; traceQUEUE_SEND_FROM_ISR(&rx); traceISR_EXIT();
    now += 20; uxSchedulerSuspended = 0; make_ready(&high); run(&high);
}

int main(int argc, char **argv) {
    int rounds = atoi(argv[argc - 1]);
    FILE *dump = fopen("trace/ring", "wb");
    tracer_freertos_span_begin("before the start");
    tracer_freertos_start(tracer_main_ring_start(memory, sizeof memory, 256));
    give();
    create(&low); create(&high); create(&spare); create(&idle);
    run(&high);
    while (rounds--) invert();
    traceTASK_SUSPEND(&spare);
    now += 5; traceTASK_DELETE(&spare); traceTASK_NOTIFY_TAKE_BLOCK(2); block_for(&low);
    now += 5; traceTASK_DELETE(&low); block_for(&idle);
    now += 50; traceTASK_NOTIFY_FROM_ISR(2); make_ready(&high); run(&high);
    return !fwrite(memory, sizeof memory, 1, dump) || fclose(dump) || locks;
}
"""

STATES = """select ts / 1000, dur / 1000, state, blocked_on from thread_state
            join thread using (utid) where dur > 0 and name = """


class FreeRtos(WeftTest):
    def run_program(self, *command):
        result = subprocess.run(command, timeout=TIMEOUT, text=True, **self.process_options())
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stderr}")

    def setUp(self):
        super().setUp()
        (self.folder / TRACE).mkdir()
        self.weft("gen", "--init", "--platform=freertos", "--platform=ring", "-m", TRACE)
        self.write(KERNEL.encode(), "kernel.c")

    def test_a_priority_inversion(self):
        self.run_program("cc", "-std=c89", *WARNINGS, "-o", "kernel", "kernel.c", *SOURCES)
        self.run_program("./kernel", "1")
        self.check_one_round(TRACE)
        self.assert_rows("select name from stats", [])
        self.assertIn(b'thread "low" in write', self.weft("why", "--name=step", TRACE).stdout)
        for copy in ("copy.fxt", "copy.pftrace", "copy.ctf"):
            self.weft("convert", TRACE, "-o", copy)
            self.check_one_round(copy)

        self.run_program("./kernel", "50")
        self.assertIn("ctf_ring_overwritten_packets", self.stats())
        self.assert_rows("select name from thread", [("low",), ("high",), ("spare",)])
        self.assert_rows("select distinct blocked_on from thread_state where blocked_on glob 'm*'",
                         [("mutex spi (held by low)",)])

    def check_one_round(self, trace):
        [(queue,)] = self.rows("select blocked_on from thread_state where ts = 70000"
                               " and state = 'S'", trace)
        self.assertRegex(queue, "^queue 0x[0-9a-f]+$")
        self.assert_rows(f"{STATES} 'high'", [
            (0, 20, "S", "delay"), (20, 1, "R", None), (21, 9, "Running", None),
            (30, 30, "S", "mutex spi (held by low)"), (60, 10, "Running", None),
            (70, 30, "S", queue), (100, 5, "Running", None), (105, 55, "S", "notification 2")],
            trace)
        self.assert_rows(f"{STATES} 'spare'", [(0, 100, "R", None), (100, 5, "T", None)], trace)
        self.assert_rows("""select ts / 1000, w.name, irq_context from thread_state left join
                            thread w on w.utid = waker_utid where ts > 0 and irq_context >= 0""",
                         [(20, "low", 1), (60, "low", 0), (100, "low", 1), (160, None, 1)], trace)
        self.assert_rows("""select ts / 1000, dur / 1000, priority, end_state from sched
                            join thread using (utid) where name = 'low'""",
                         [(0, 21, 1, "R+"), (30, 30, 3, "R+"), (70, 30, 1, "R+"),
                          (105, 5, 1, "X")], trace)
        self.assert_rows("select name, ts / 1000, dur / 1000 from slice where dur > 0",
                         [("write", 10, 50), ("mutex spi", 10, 50), ("isr 0", 20, 1),
                          ("step", 21, 49), ("mutex spi", 60, 10)], trace)
        self.assert_rows("""select s.name, thread.name from slice s join thread_track t on t.id =
                            track_id join thread using (utid) where s.name glob 'priority *'""",
                         [("priority inherited", "low"), ("priority restored", "low")], trace)
        self.assert_rows("select ts / 1000, value from counter", [(30, 3), (60, 1), (80, 1)], trace)

    def test_cxx_with_the_frequent_events_left_out(self):
        self.run_program("c++", "-xc++", "-fsyntax-only", *WARNINGS, "-DTRACER_FREERTOS_QUEUES=0",
                         "-DTRACER_FREERTOS_INTERRUPTS=0", "kernel.c", SOURCES[-1])

    def test_a_configuration_without_its_events_is_refused(self):
        self.weft("gen", "--init", "plain.yaml")
        self.assert_refused(["gen", "--platform=freertos", "plain.yaml"], r"\[freertos.yaml\]")
