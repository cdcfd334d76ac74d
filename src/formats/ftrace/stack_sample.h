// stack_sample.h: the sample that is made of an event and the kernel's stack that follows it.
#pragma once

#include "model/catalog.h"
#include "model/event.h"

// It has no stack yet. `event` is a kernel event.
struct event stack_sample_of(struct catalog *catalog, const struct event *event);
// `mapping` is the caller's to keep, and starts as 0.
uint32_t stack_sample_frame(struct catalog *catalog, uint32_t *mapping, uint64_t address,
                            struct text function);
