// board.h: the little that the example needs of Arm's MPS2 with the AN385 image, a Cortex-M3.
#pragma once

#include <stdint.h>

enum { BOARD_HZ = 25000000, BOARD_TIMER_IRQ = 8 };

// The application defines these.
int main(void);
void on_timer(void);
void on_fault(void);

// Cycles since the reset. Call it with interrupts masked, and at least once in 171 seconds.
uint64_t board_cycles(void);
void board_start_timer(uint32_t hz);
// Gives how many of the bytes the UART took, without waiting.
uint32_t board_send(const uint8_t *bytes, uint32_t size);
uint32_t board_mask_interrupts(void);
void board_restore_interrupts(uint32_t state);
// Why the core faulted: its Configurable Fault Status Register.
uint32_t board_fault_status(void);
_Noreturn void board_reset(void);
