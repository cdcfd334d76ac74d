// loops.h: the shape that all measured loops share.
#pragma once

// Stands for the work inside a span. It costs nothing, but no load or store moves across it.
#define WORK() __asm__ volatile("" ::: "memory")

void loop_lttng_off(long count);
