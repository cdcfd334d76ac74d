// cpu_counters.h: the stage that names a CPU's counter `cpufreq on CPU 2`, for a consumer that has
// no other place for the CPU.
#pragma once

#include "model/stream.h"

// Owns `from`.
struct reader *cpu_counters_open(struct reader *from, struct catalog *catalog);
