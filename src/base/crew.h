// crew.h: workers (workers.h) for one object of a library, whose calls outlive a lack of memory.
//
// Crews share no lock and keep no thread between calls, so they suit a process that forks.
#pragma once

#include "base/base.h"

struct crew;

// NULL if there is no memory.
struct crew *crew_open(void);
void crew_close(struct crew *crew);

// Calls `work`, whose tasks go to this crew, and dismisses the workers that it has hired.
//
// If memory runs out on any of its threads, each stops where it next waits for a task. Once all
// have, so that none looks at another's stack, they jump out, and this gives false. All that the
// work changed may then be half made, and must be neither used nor released.
bool crew_run(struct crew *crew, void (*work)(void *context), void *context);
// Does that jump. It returns if the thread is in no crew. The caller holds no lock.
void crew_give_up(void);
