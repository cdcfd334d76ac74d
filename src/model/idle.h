// idle.h: the threads that a CPU runs when it has nothing to do.
#pragma once

#include "model/catalog.h"

// Linux's has the tid 0. Those of an RTOS are known only by their names.
bool thread_is_idle(const struct catalog *catalog, uint32_t thread);
