#include "board.h"

#include <string.h>

struct timer {
    uint32_t control, value, reload, clear_interrupt;
};

struct uart {
    uint32_t data, state, control, clear_interrupt, baud_divider;
};

#define TICK_TIMER ((volatile struct timer *)0x40000000)
#define CYCLE_TIMER ((volatile struct timer *)0x40001000)
#define UART ((volatile struct uart *)0x40004000)
#define NVIC_ENABLE (*(volatile uint32_t *)0xe000e100)
#define RESET_CONTROL (*(volatile uint32_t *)0xe000ed0c)
#define FAULT_STATUS (*(volatile uint32_t *)0xe000ed28)

enum { TIMER_RUNS = 1, TIMER_INTERRUPTS = 8 };
enum { UART_SENDS = 1, UART_IS_FULL = 1, BAUD = 921600 };
enum { REQUEST_RESET = 0x05fa0004 };

uint64_t board_cycles(void) {
    static uint64_t cycles;
    uint32_t low_half = ~CYCLE_TIMER->value; // it counts down
    cycles += low_half - (uint32_t)cycles;
    return cycles;
}

void board_start_timer(uint32_t hz) {
    TICK_TIMER->reload = BOARD_HZ / hz - 1;
    TICK_TIMER->control = TIMER_RUNS | TIMER_INTERRUPTS;
    NVIC_ENABLE = 1u << BOARD_TIMER_IRQ;
}

uint32_t board_send(const uint8_t *bytes, uint32_t size) {
    uint32_t sent = 0;
    while (sent < size && !(UART->state & UART_IS_FULL))
        UART->data = bytes[sent++];
    return sent;
}

uint32_t board_mask_interrupts(void) {
    uint32_t state;
    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(state)::"memory");
    return state;
}

void board_restore_interrupts(uint32_t state) {
    __asm__ volatile("msr primask, %0" ::"r"(state) : "memory");
}

uint32_t board_fault_status(void) {
    return FAULT_STATUS;
}

void board_reset(void) {
    __asm__ volatile("dsb" ::: "memory");
    RESET_CONTROL = REQUEST_RESET;
    for (;;) {
    }
}

// Start-up.

extern char data_image[], data_start[], data_end[], bss_start[], bss_end[];

void on_reset(void) {
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    CYCLE_TIMER->reload = UINT32_MAX;
    CYCLE_TIMER->control = TIMER_RUNS;
    UART->baud_divider = BOARD_HZ / BAUD;
    UART->control = UART_SENDS;
    main();
    board_reset();
}

static void on_tick_timer(void) {
    TICK_TIMER->clear_interrupt = 1;
    on_timer();
}

// By the exceptions' numbers. The linker script puts the stack pointer in the place of number 0.
enum { RESET = 1, HARD_FAULT = 3, FIRST_IRQ = 16 };
__attribute__((section(".vectors"), used)) static void (*const VECTORS[])(void) = {
    [RESET - 1] = on_reset,
    [HARD_FAULT - 1] = on_fault,
    [FIRST_IRQ + BOARD_TIMER_IRQ - 1] = on_tick_timer,
};
