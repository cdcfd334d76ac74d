"""Simulates CPUs that run threads, and records that with losses. The truth is kept beside it."""

from collections import namedtuple

import fxt_builder as fxt
import perfetto_builder as pb
from ctf_builder import Classes, packet
from perf_builder import LOST, SWITCH, Perf

NAMES = "ab"  # few, so that an end could well be taken for another's
# `what` is the outgoing thread of a switch, and otherwise a name.
Event = namedtuple("Event", "ts cpu kind tid what follows_gap")


class Run:
    """`spans` and `stays` are the true durations, by their starts. `events` is what was kept."""

    def __init__(self, rng, cpus, loss_rate, step=50, has_handlers=False):
        self.rng, self.step, self.ts = rng, step, 0
        self.spans, self.stays, self.events = {}, {}, []
        self.running, self.since = {}, {}
        self.open = {tid: [] for tid in range(1, cpus + 4)}
        self.to_lose, self.has_lost = [0] * cpus, [False] * cpus
        for cpu in range(cpus):
            self.switch(cpu)
            self.call(cpu)
        for _ in range(1500):
            cpu = rng.randrange(cpus)
            if rng.random() < loss_rate:
                self.to_lose[cpu] = rng.randrange(1, 8)
            rng.choices((self.switch, self.call, self.interrupt), (2, 7, has_handlers))[0](cpu)
        self.to_lose = [0] * cpus
        for cpu in range(cpus):  # so that each loss is told
            self.call(cpu)

    def add(self, cpu, kind, tid, what):
        self.ts += self.rng.randrange(2, self.step)
        is_lost = self.to_lose[cpu] > 0
        if not is_lost:
            self.events.append(Event(self.ts, cpu, kind, tid, what, self.has_lost[cpu]))
        self.to_lose[cpu] -= is_lost
        self.has_lost[cpu] = is_lost

    def switch(self, cpu):
        # No trace can tell of a thread that comes to a CPU and leaves it, all within its loss.
        if len(self.to_lose) > 1 and self.to_lose[cpu]:
            tid = self.running[cpu] if self.rng.random() < 0.5 else 0
        else:
            tid = self.rng.choice([tid for tid in self.open if tid not in self.running.values()])
        self.add(cpu, "switch", tid, self.running.get(cpu, 0))
        if cpu in self.since:
            self.stays[self.since[cpu]] = self.ts - self.since[cpu]
        self.running[cpu], self.since[cpu] = tid, self.ts

    def begin(self, cpu, stack, name):
        self.add(cpu, "begin", self.running[cpu], name)
        stack.append((name, self.ts))

    def end(self, cpu, stack):
        name, start = stack.pop()
        self.add(cpu, "end", self.running[cpu], name)
        self.spans[start] = self.ts - start

    def call(self, cpu):
        if not self.running[cpu]:
            return self.switch(cpu)
        stack = self.open[self.running[cpu]]
        if self.rng.random() < len(stack) / 3:
            return self.end(cpu, stack)
        return self.begin(cpu, stack, self.rng.choice(NAMES))

    def interrupt(self, cpu):
        stack = []
        for name in ("isr", self.rng.choice(NAMES)):
            self.begin(cpu, stack, name)
        while stack:
            self.end(cpu, stack)

    def stretches(self, cpu):
        """The CPU's events, cut at each loss."""
        stretches = []
        for event in (event for event in self.events if event.cpu == cpu):
            if event.follows_gap or not stretches:
                stretches.append([])
            stretches[-1].append(event)
        return stretches


def ctf_event(classes, event, is_linux):
    if event.kind == "switch" and is_linux:
        return classes.event(event.ts, "sched_switch", prev_tid=event.what, next_tid=event.tid)
    if event.kind == "switch":
        return classes.event(event.ts, "thread_switched_in", thread_id=event.tid)
    edge = "enter" if event.kind == "begin" else "exit"
    context = {"vtid": event.tid} if is_linux else {}
    return classes.event(event.ts, f"{event.what}_{edge}", **context)


def as_ctf(run, is_linux=True, clock_bits=64, boots=1):
    """The metadata and a stream for each CPU. A loss is counted in the packet after it."""
    classes = Classes()

    def packet_of(events, **context):
        events = [event._replace(ts=event.ts % 2 ** clock_bits) for event in events]
        return packet(b"".join(ctf_event(classes, event, is_linux) for event in events),
                      events[0].ts, **context)

    streams = [b"".join(packet_of(events, discarded=losses, cpu=cpu)
                        for losses, events in enumerate(run.stretches(cpu))) * boots
               for cpu in run.running]
    return classes.metadata(), *streams


def as_perf(run):
    perf = Perf()
    switch = perf.tracepoint("sched", "sched_switch", SWITCH)
    edges = {(name, kind): perf.tracepoint("app", f"{name}_{kind}", [])
             for name in NAMES for kind in ("begin", "end")}
    for event in sorted(run.events, key=lambda event: event.cpu):
        if event.follows_gap:
            perf.add_timed(LOST, event.ts + 1, perf.pack("QQ", switch, 1))
        if event.kind == "switch":
            perf.switch(switch, event.ts, event.what, event.tid, event.cpu)
        else:
            perf.sample(edges[event.what, event.kind], event.ts, event.tid, cpu=event.cpu)
    return perf.file()


def ftrace_event(event):
    if event.kind == "switch":
        return pb.switch(event.ts, prev_tid=event.what, tid=event.tid)
    return pb.atrace(event.ts, event.tid, f"B|1|{event.what}" if event.kind == "begin" else "E|1")


def as_ftrace(run):
    """In the order in which a recorder would have read the bundles."""
    bundles = sorted((events for cpu in run.running for events in run.stretches(cpu)),
                     key=lambda events: events[0].ts)
    return b"".join(pb.ftrace(events[0].cpu, *map(ftrace_event, events),
                              lost=events[0].follows_gap) for events in bundles)


def fxt_record(event):
    if event.kind == "switch":
        return fxt.switch(event.ts, event.cpu, event.what, 0, event.tid)
    if event.kind == "begin":
        return fxt.begin(event.ts, event.what, on=(1, event.tid))
    return fxt.end(event.ts, on=(1, event.tid))


def as_fxt(run):
    """A provider has one buffer, so this is for one CPU."""
    return fxt.trace(fxt.provider(1, "p"), *(
        fxt.buffer_full(1) * event.follows_gap + fxt_record(event) for event in run.events))
