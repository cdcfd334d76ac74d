"""Writes down what threads do as a Perfetto trace: their spans, switches and wakeups."""

from collections import defaultdict

import perfetto_builder as pb

PID = 100
RUNNABLE, ASLEEP = 0, 1
HARD_INTERRUPT = 0x08
waking_event = pb.message_type(ts=1, tid=2, flags=5, waking=20)


class Schedule:
    """Threads are numbers from 1, and by default each has a CPU of its own."""

    def __init__(self, *names):
        self.packets = [pb.kernel("6.1.0")]
        self.names = dict(enumerate(names, 1))
        self.kernel_events = defaultdict(list)
        self.packets += [pb.thread(thread, PID, PID + thread, name)
                         for thread, name in self.names.items()]

    def tid(self, thread):
        return thread and PID + thread

    def switch(self, ts, cpu, old, new, state=RUNNABLE):
        self.kernel_events[cpu].append((ts, pb.switch(
            ts, prev_tid=self.tid(old), prev_name=self.names.get(old), state=state,
            tid=self.tid(new), name=self.names.get(new))))

    def run(self, thread, start, stop, state=ASLEEP, cpu=None):
        self.switch(start, cpu or thread, 0, thread)
        self.switch(stop, cpu or thread, thread, 0, state)

    def wake(self, ts, thread, by, cpu=None, in_interrupt=False):
        woken = pb.field(1, self.names[thread]) + pb.field(2, self.tid(thread))
        self.kernel_events[by if cpu is None else cpu].append((ts, waking_event(
            ts=ts, tid=self.tid(by), flags=HARD_INTERRUPT if in_interrupt else 0, waking=woken)))

    def span(self, thread, start, stop, name):
        self.packets.append(pb.span(start, stop, name, thread))

    def bytes(self):
        bundles = (pb.ftrace(cpu, *(event for _, event in sorted(events, key=lambda e: e[0])))
                   for cpu, events in self.kernel_events.items())
        return b"".join([*self.packets, *bundles])
