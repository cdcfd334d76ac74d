// A motor controller in miniature, with two tasks, a timer interrupt and a fault after 200 ms.
//
// Each event goes both to the UART, which has the whole run but for its last moments, and to a ring
// in RAM, which has those.
#include <stdbool.h>

#include "board.h"
#include "tracer-platform-ring.h"
#include "tracer-platform-sink.h"

enum { TICK_HZ = 1000, TICKS_TO_FAULT = 200, PACKET_SIZE = 256 };

// Tracing.

static uint64_t tracer_ring[512] __attribute__((section(".noinit")));
static uint8_t queue[2048];
static struct tracer_sink sink;
static struct tracer_main_ctx *to_ring, *to_uart;

#define TRACE(event, ...)                                                                          \
    TRACER_LOCKED(tracer_main_trace_##event(to_ring, __VA_ARGS__);                                 \
                  tracer_main_trace_##event(to_uart, __VA_ARGS__))

uint64_t tracer_cpu_clock(void) {
    return board_cycles();
}

uint32_t tracer_lock(void) {
    return board_mask_interrupts();
}

void tracer_unlock(uint32_t state) {
    board_restore_interrupts(state);
}

static bool start_tracing(void) {
    to_ring = tracer_main_ring_start(tracer_ring, sizeof tracer_ring, PACKET_SIZE);
    to_uart = tracer_main_sink_start(&sink, queue, sizeof queue, PACKET_SIZE);
    return to_ring && to_uart;
}

static void send_trace(void) {
    const uint8_t *bytes;
    for (uint32_t size; (size = tracer_sink_peek(&sink, &bytes));)
        tracer_sink_consume(&sink, board_send(bytes, size));
}

// Interrupts.

static volatile uint32_t ticks;

void on_timer(void) {
    TRACE(isr_enter, BOARD_TIMER_IRQ);
    ticks++;
    TRACE(isr_exit, ticks);
}

// The ring needs nothing from here: it can be read whenever the core stops.
void on_fault(void) {
    TRACE(fault, board_fault_status());
    board_reset();
}

// Tasks.

static void work(const char *name, uint32_t steps, int8_t result) {
    TRACE(span_begin, name);
    for (volatile uint32_t step = 0; step < steps; step++) {
    }
    TRACE(span_end, result);
}

static void sense(uint32_t tick) {
    enum { TIMED_OUT = -1, TICKS_BETWEEN_TIMEOUTS = 50 };
    work("read_adc", 200, tick % TICKS_BETWEEN_TIMEOUTS == 0 ? TIMED_OUT : 0);
}

static void control(uint32_t tick) {
    TRACE(span_begin, "regulate");
    work("filter", 600, 0);
    if (tick == TICKS_TO_FAULT)
        __builtin_trap();
    work("set_pwm", 100, 0);
    TRACE(span_end, 0);
}

static void idle(uint32_t tick) {
    do {
        tracer_sink_flush_if_idle(&sink);
        send_trace();
    } while (ticks == tick);
}

static const struct task {
    uint8_t id;
    const char *name;
    uint32_t period;
    void (*run)(uint32_t tick);
} TASKS[] = {{1, "sensor", 1, sense}, {2, "control", 4, control}, {3, "idle", 1, idle}};

int main(void) {
    if (!start_tracing())
        return 1;
    TRACE(boot, tracer_ring_resets(tracer_ring));
    board_start_timer(TICK_HZ);
    for (uint32_t tick = 0;; tick++)
        for (const struct task *task = TASKS; task < TASKS + sizeof TASKS / sizeof *TASKS; task++)
            if (tick % task->period == 0) {
                TRACE(thread_switched_in, task->id, task->name);
                task->run(tick);
            }
}
