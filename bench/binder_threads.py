"""A schedule like an Android system's, for the benchmarks of kernel events."""

import random
from collections.abc import Iterator

CPUS, THREADS_ON_EACH = 8, 60


def thread_name(cpu: int, tid: int) -> str:
    return f"Binder:{tid // 10}_{tid % 10}" if tid else f"swapper/{cpu}"


def switches(cpu: int, rng: random.Random) -> Iterator[tuple[int, int, int]]:
    """The running thread, one that it calls, and the next to run. 0 is the idle thread."""
    running = 0
    while True:
        woken = 1000 + cpu * 100 + rng.randrange(THREADS_ON_EACH)
        tid = woken if woken != running and (not running or rng.random() < 0.6) else 0
        yield running, woken, tid
        running = tid
