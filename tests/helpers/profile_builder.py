"""Builds traces with profiles from stacks that are lists of names, outermost first.

A frame is a name, or a tuple of names of which each is inlined into the one before.
"""

import json

import perfetto_builder as pb

BUILD_ID = b"\xab\xcd"
CPU_CLOCK, CONTEXT_SWITCHES = 1, 4  # PerfEvents.Counter


class Profile:
    """A Perfetto trace. Its frames are in /app, and have addresses from 1 up."""

    def __init__(self):
        self.frames, self.stacks, self.packets = {}, {}, []

    def stack(self, frames):
        ids = tuple(self.frames.setdefault(frame, len(self.frames) + 1) for frame in frames)
        return self.stacks.setdefault(ids, len(self.stacks) + 1) if ids else None

    def thread(self, name, pid=1, tid=2):
        self.packets.append(pb.thread(1000 + tid, pid, tid, name))
        return self

    def event(self, counter):
        """The samples that follow are of this one."""
        samples = pb.sample_defaults(timebase=pb.timebase(counter=counter))
        self.packets.append(pb.packet(defaults=pb.packet_defaults(samples=samples)))
        return self

    def sample(self, frames, count=1, ts=1, pid=1, tid=2):
        sample = pb.perf_sample(pid=pid, tid=tid, stack=self.stack(frames))
        self.packets.append(pb.packet(ts=ts, perf_sample=sample) * count)
        return self

    def dump(self, ts, totals, pid=1):
        """`totals` has the bytes allocated and freed so far, in blocks of 10, by stack."""
        samples = [pb.heap_sample(stack=self.stack(frames), allocated=allocated, freed=freed,
                                  allocations=allocated // 10, frees=freed // 10)
                   for frames, (allocated, freed) in totals.items()]
        heap = pb.heap_dump(pid=pid, time=ts, heap="malloc", samples=samples)
        self.packets.append(pb.packet(ts=ts, profile=pb.profile_packet(dumps=heap)))
        return self

    def bytes(self):
        plain = {iid: frame for frame, iid in self.frames.items() if not isinstance(frame, tuple)}
        symbols = [pb.address_symbols(address=iid, lines=[
            pb.line(function=name, file="app.c", number=10 + depth)
            for depth, name in enumerate(reversed(frame))])
            for frame, iid in self.frames.items() if iid not in plain]
        tables = pb.interned(
            build_ids={1: BUILD_ID}, paths={1: "app"}, functions=plain,
            mappings=pb.mapping(iid=1, build_id=1, start=0x1000, end=0x100000, path=1),
            frames=[pb.frame(iid=iid, name=iid if iid in plain else None, mapping=1, rel_pc=iid)
                    for iid in self.frames.values()],
            callstacks=[pb.callstack(iid=iid, frames=list(ids))
                        for ids, iid in self.stacks.items()])
        return b"".join((
            pb.packet(flags=pb.CLEARED, interned=tables),
            pb.snapshot((pb.BOOTTIME, 0), (pb.MONOTONIC_COARSE, 0), (pb.MONOTONIC, 0)),
            *self.packets,
            pb.packet(module_symbols=pb.module_symbols(path="/app", build_id=BUILD_ID,
                                                       addresses=symbols))))


def span(name, start, stop, *inner, result=0, tid=2):
    """The events of a span and of those inside it, in nanoseconds. With no `stop` it never ends."""
    def event(phase, ts, **more):
        return [{"ph": phase, "name": name, "ts": ts / 1000, "pid": 1, "tid": tid, **more}]
    end = [] if stop is None else event("E", stop, args={"weft_result": result})
    return event("B", start) + sum(inner, []) + end


def spans(*outermost):
    """A JSON trace."""
    return json.dumps(sum(outermost, [])).encode()
