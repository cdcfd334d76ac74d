"""Random schedules whose truth is known tick by tick, and the traces that a kernel would give."""

from collections import defaultdict
from typing import NamedTuple

import fxt_builder as fb

RUNNING, RUNNABLE, BLOCKED = "running", "runnable", "blocked"
PID = 1
FXT_STATES = {RUNNABLE: 1, BLOCKED: 3}


class Switch(NamedTuple):
    ts: int
    cpu: int
    old: int
    state: str
    new: int


class Wakeup(NamedTuple):
    ts: int
    tid: int


class Schedule:
    """`states[tid][ts]` holds from `ts` to `ts + 1`, and is missing before the thread's first
    event. At most one thing happens at a time. The last is at `end`."""

    def __init__(self, rng, tids=(2, 3, 4, 5), cpus=2, ticks=400):
        self.tids, self.events, self.states = tids, [], defaultdict(dict)
        self.busy = defaultdict(set)  # the times, by CPU
        now, on_cpu = {}, [0] * cpus
        for ts in range(1, ticks):
            if rng.random() < 0.4:
                self.act(rng, ts, now, on_cpu)
            for tid, state in now.items():
                self.states[tid][ts] = state
            for cpu, tid in enumerate(on_cpu):
                self.busy[cpu] |= {ts} if tid else set()
        self.start, self.end = self.events[0].ts, self.events[-1].ts

    def act(self, rng, ts, now, on_cpu):
        asleep = [tid for tid in self.tids if now.get(tid, BLOCKED) == BLOCKED]
        if asleep and rng.random() < 0.4:
            tid = rng.choice(asleep)
            now[tid] = RUNNABLE
            self.events.append(Wakeup(ts, tid))
            return
        cpu = rng.randrange(len(on_cpu))
        old, new = on_cpu[cpu], rng.choice([tid for tid in now if now[tid] == RUNNABLE] or [0])
        if old or new:
            state = rng.choice([RUNNABLE, BLOCKED, BLOCKED]) if old and new else BLOCKED
            self.events.append(Switch(ts, cpu, old, state if old else RUNNABLE, new))
            now.update({tid: then for tid, then in ((old, state), (new, RUNNING)) if tid})
            on_cpu[cpu] = new

    def time(self, tid, state, start=0, end=None):
        end = self.end if end is None else min(end, self.end)
        return sum(self.states[tid].get(ts) == state for ts in range(start, end))

    def fxt(self, *more):
        return fxt_of(self.events, {tid: f"t{tid}" for tid in self.tids}, *more)


def record_of(event):
    if isinstance(event, Wakeup):
        return fb.wakeup(event.ts, 0, event.tid)
    idle = {f"{side}_weight": fb.IDLE_WEIGHT
            for side, tid in (("outgoing", event.old), ("incoming", event.new)) if not tid}
    return fb.switch(event.ts, event.cpu, event.old, FXT_STATES[event.state], event.new, **idle)


def fxt_of(events, names, *more):
    """Switches and wakeups, the threads' names by tid, and other records."""
    return fb.trace(
        *(fb.thread_name(PID, tid, name) for tid, name in names.items()),
        *map(record_of, events), *more)
