"""The scheduler's events as Perfetto records them, and random runs of a kernel that makes them."""

from collections import defaultdict
from typing import NamedTuple

import perfetto_builder as pb

BITS = {"R": 0, "S": 1, "D": 2, "T": 4, "t": 8, "X": 0x10, "Z": 0x20, "P": 0x40, "I": 0x80,
        "R+": 0x100, "": 2**64 - 1}
HARDIRQ, CONTEXT_SWITCHES, SAMPLES = 0x08, 4, 2
WORDS = ["lock", "disk", "pipe"]  # the names of functions and of objects


class Event(NamedTuple):
    """`other` is the thread that leaves or wakes. `word` is its state, or one of WORDS."""
    ts: int
    cpu: int
    kind: str
    tid: int = 0
    other: int = 0
    word: str = ""


def packet_of(event):
    ts, cpu, kind, tid, other, word = event
    iid = WORDS.index(word) + 1 if word in WORDS else 0
    if kind == "loss":
        return pb.ftrace(cpu, lost=True)
    if kind == "stack":
        return pb.packet(SAMPLES, ts=ts, perf_sample=pb.perf_sample(
            cpu=cpu, pid=pid_of(tid), tid=tid, stack=iid))
    if kind == "switch":
        body = pb.switch(ts, prev_tid=other, state=BITS[word], tid=tid)
    elif kind == "object":
        body = pb.ftrace_event(ts=ts, tid=tid, generic=pb.field(1, "weft_wait")
                               + pb.field(2, pb.field(3, word)))
    elif kind in ("function", "io"):
        body = pb.ftrace_event(ts=ts, blocked=pb.blocked_reason(tid=tid, caller=iid,
                                                                io_wait=kind == "io"))
    else:
        body = pb.waking(ts, tid, other, HARDIRQ if kind == "interrupt" else None,
                         "wakeup" if kind == "completion" else "waking",
                         target_cpu=-1 if cpu is None else None)
    return pb.ftrace(cpu or 0, body)


def pid_of(tid):
    return 100 + tid % 2


def perfetto_of(events):
    names = dict(enumerate(WORDS, 1))
    tids = {tid for event in events for tid in (event.tid, event.other) if tid}
    stacks = pb.interned(functions=names, mappings=pb.mapping(iid=1),
                         frames=[pb.frame(iid=n, name=n, mapping=1) for n in names],
                         callstacks=[pb.callstack(iid=n, frames=n) for n in names])
    sampled = pb.sample_defaults(timebase=pb.timebase(counter=CONTEXT_SWITCHES))
    return b"".join([
        pb.kernel("6.1"), pb.packet(interned=pb.interned(kernel_symbols=names)),
        pb.packet(SAMPLES, interned=stacks, defaults=pb.packet_defaults(samples=sampled)),
        pb.packet(process_tree=pb.process_tree(
            threads=[pb.tree_thread(tid=tid, tgid=pid_of(tid)) for tid in sorted(tids)])),
        *map(packet_of, events)])


class Kernel:
    """One thing happens at a time. `states[tid][ts]` is "Running" or a key of BITS. Unless it
    `is_linux`, a wakeup may have no CPU, and a switch no state."""

    def __init__(self, rng, tids=range(2, 9), cpus=3, ticks=1500, is_linux=False):
        self.is_linux = is_linux
        self.rng, self.events, self.states = rng, [], defaultdict(dict)
        self.now, self.on_cpu = dict.fromkeys(tids, "S"), [0] * cpus
        self.steps = iter(())
        for self.ts in range(1, ticks):
            if not next(self.steps, None):
                self.steps = rng.choice([self.wake, self.switch, self.switch])(rng.randrange(cpus))
            for tid, state in self.now.items():
                self.states[tid][self.ts] = state

    def emit(self, *fields, **more):
        self.events.append(Event(self.ts, *fields, **more))
        return True

    def choose(self, *states):
        return self.rng.choice([tid for tid in self.now if self.now[tid] in states] or [0])

    def wake(self, cpu):
        rng, tid, waker = self.rng, self.choose(*"SDTtPI", ""), self.on_cpu[cpu]
        if not tid:
            return
        if self.now[tid] == "D":
            yield self.emit(cpu, rng.choice(["function", "io"]), tid, word=rng.choice(WORDS))
        self.now[tid] = "R"
        yield self.emit(cpu if self.is_linux or rng.random() < 0.9 else None,
                        rng.choice(["waking", "interrupt"]) if waker else "interrupt", tid, waker)
        if waker and rng.random() < 0.5:
            yield self.emit(cpu, "completion", tid, waker)

    def switch(self, cpu):
        rng, old, new = self.rng, self.on_cpu[cpu], self.choose("R", "R+")
        state = rng.choice([*"SSSDDTtPIR", "R+", "S" if self.is_linux else ""]) if old else "R"
        for kind in ("object", "stack"):
            if old and rng.random() < 0.4:
                yield self.emit(cpu, kind, old, word=rng.choice(WORDS))
        is_undone = old and state == "S" and rng.random() < 0.2
        if is_undone:
            yield self.emit(cpu, "interrupt", old, old)
        # As in a recording of one process, half of them come in two parts.
        for leaves, comes in rng.choice([[(old, new)], [(old, 0), (0, new)]]):
            self.now.update({leaves: "R" if is_undone else state, comes: "Running"})
            self.now.pop(0, None)
            self.on_cpu[cpu] = comes
            if leaves or comes:
                yield self.emit(cpu, "switch", comes, leaves, state if leaves else "R")

    def with_losses(self, count):
        """Each takes a run of one CPU's events."""
        events = self.events
        for _ in range(count):
            cpu, start = self.rng.randrange(len(self.on_cpu)), self.rng.randrange(self.ts)
            end = start + self.rng.randrange(1, 40)
            events = [event._replace(kind="loss") if event.cpu == cpu and start <= event.ts < end
                      else event for event in events]
        return events
