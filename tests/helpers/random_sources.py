"""Seeded traces in each format, which between them have all that a writer is given."""

import json
import random

import fxt_builder as fxt
import perfetto_builder as pb
import recording_builder as recorded
from random_traces import NAMES, SHAPES, as_fxt, category_of, random_events

THREADS = [(1, 1), (1, 2), (1, 3), (7, 8), (7, 9)]
TEXTS = ("", "plain", 'a "quote", \\ and\na line', "é€😀", "long " * 60)
SCALARS = (None, True, False, 0, -1, 2**31, -2**63, 2**63 - 1, 0.1, -1e300, 3.0, *TEXTS)
FXT_ONLY = (fxt.uint64(2**40), fxt.pointer(2**47), fxt.koid(5), b"\0\xff")


def moments(rng):
    """Times that all differ, so that a slice is known by its own."""
    ts = 0
    while True:
        yield (ts := ts + rng.randrange(1, 2000))


def some_of(rng, make):
    return {key: make() for key in rng.sample("abcdef", rng.randrange(4))}


def nested(rng, depth=0):
    match rng.randrange(3 + depth):
        case 0:
            return some_of(rng, lambda: nested(rng, depth + 1))
        case 1:
            return [nested(rng, depth + 1) for _ in range(rng.randrange(3))]
    return rng.choice(SCALARS)


def slices(rng):
    """Ties, overlaps, async spans, and begins and ends that do not pair."""
    events = [event._replace(thread=(10 * number + event.thread[0], 100 * event.thread[0]
                                     + 10 * number + event.thread[1]))
              for number, shape in enumerate(SHAPES)
              for event in random_events(shape, rng.random()) if event.thread[1] == 1]
    return as_fxt(events)


def recording(rng):
    """Ids, results, logs, and parents on other threads."""
    times, ids = moments(rng), []

    def span(on, depth=0):
        start, number = next(times), rng.getrandbits(rng.choice((20, 64, 128))) | 1
        parent = rng.choice(ids) if ids and rng.random() < 0.3 else None
        ids.append(number)
        inside = [rng.choice((
            lambda: span(on, depth + 1), lambda: fxt.instant(next(times), "mark", on=on),
            lambda: recorded.log(next(times), rng.choice(TEXTS), number % 2**64,
                                 rng.randrange(1, 7), on)))() for _ in range(3 - depth)]
        end = None if depth == 0 and rng.random() < 0.1 else next(times)
        return recorded.span(rng.choice(NAMES), start, end, number, *inside, parent=parent,
                             root=rng.choice((None, ids[0])), result=rng.choice((0, 0, -2, 2**40)),
                             on=on)

    return recorded.recording(*(span(rng.choice(THREADS)) for _ in range(30)))


def system(rng):
    """Typed arguments, flows, counters, switches and samples."""
    times, running = moments(rng), {}

    def work(on):
        flow = rng.choice((fxt.FLOW_BEGIN, fxt.FLOW_STEP, fxt.FLOW_END))
        return (fxt.begin(next(times), rng.choice(NAMES), on=on,
                          args=some_of(rng, lambda: rng.choice(SCALARS + FXT_ONLY)))
                + fxt.event(flow, next(times), "flow", rng.randrange(3), on=on)
                + fxt.end(next(times), on=on))

    def count(on):
        return fxt.counter(next(times), rng.choice(NAMES), some_of(rng, rng.random), on=on)

    def switch(on):
        old, running[on[0]] = running.get(on[0], on[1]), on[1]
        return fxt.switch(next(times), on[0], old, rng.randrange(1, 4), on[1],  # none exits
                          incoming_weight=rng.randrange(140))

    def sample(on):
        return fxt.backtrace(next(times), rng.sample(range(0x1000, 0x1080, 16), 3), on=on)

    names = (fxt.process_name(pid, f"p{pid}") + fxt.thread_name(pid, tid, f"t{tid}")
             + fxt.module(1, "lib", b"\xaa", on=(pid, tid))
             + fxt.mmap(1, 0x1000, 0x100, 0x40, on=(pid, tid)) for pid, tid in THREADS)
    return fxt.trace(*names, *(rng.choice((work, work, count, switch, sample))(rng.choice(THREADS))
                               for _ in range(150)))


def chrome(rng):
    """Nested arguments, instants of each scope, and flows between any slices."""
    times, events = moments(rng), []
    for _ in range(80):
        (pid, tid), name = rng.choice(THREADS), rng.choice(NAMES)
        events.append(
            {"pid": pid, "tid": tid, "ts": next(times) / 1000, "name": name,
             "cat": category_of(name), "args": some_of(rng, lambda: nested(rng))}
            | rng.choice(({"ph": "i", "s": rng.choice("tpg")}, {"ph": "X", "dur": rng.randrange(9)},
                          {"ph": "X", "dur": 1, "bind_id": rng.randrange(1, 4),
                           rng.choice(("flow_in", "flow_out")): True})))
    return json.dumps(events, ensure_ascii=False).encode()


def profile(rng):
    """Heap dumps, samples and symbols."""
    times, frames, stacks = moments(rng), range(1, 7), range(1, 9)
    totals = {stack: dict.fromkeys(("allocated", "freed", "allocations", "frees"), 0)
              for stack in stacks}

    def grown(stack):
        totals[stack] = {name: old + rng.randrange(1, 99) for name, old in totals[stack].items()}
        return pb.heap_sample(stack=stack, **totals[stack])

    def dump(index, ts):
        heap = pb.heap_dump(pid=7, time=ts, heap="malloc",
                            samples=list(map(grown, rng.sample(stacks, 3))))
        return pb.packet(ts=ts, profile=pb.profile_packet(dumps=heap, raw=pb.field(7, index)))

    def sample(pid, tid):
        return pb.packet(ts=next(times), perf_sample=pb.perf_sample(
            cpu=rng.randrange(4), pid=pid, tid=tid, stack=rng.choice(stacks),
            mode=rng.choice((1, 2))))

    tables = pb.interned(
        build_ids={1: b"\1\2"}, paths={1: "lib.so"}, functions={n: f"f{n}" for n in frames},
        mappings=pb.mapping(iid=1, build_id=1, start=0x1000, end=0x2000, load_bias=16, path=1,
                            exact_offset=32),
        frames=[pb.frame(iid=n, name=n, mapping=1, rel_pc=n) for n in frames],
        callstacks=[pb.callstack(iid=n, frames=rng.choices(frames, k=n)) for n in stacks])
    symbols = pb.address_symbols(address=rng.choice(frames), lines=[
        pb.line(function=f"inlined{n}", file="a.c", number=n) for n in (1, 2)])
    return b"".join((
        pb.packet(flags=pb.CLEARED, interned=tables),
        pb.snapshot((pb.BOOTTIME, 0), (pb.MONOTONIC_COARSE, 0), (pb.MONOTONIC, 0)),
        *(dump(index, next(times)) for index in range(5)),
        *(sample(*thread) for thread in rng.choices(THREADS, k=20)),
        pb.packet(thread=pb.thread_descriptor(pid=1, tid=2, reference_us=5)),
        pb.packet(streaming=pb.streaming_profile(stacks=rng.choices(stacks, k=9),
                                                 deltas_us=rng.choices(range(1, 9), k=9))),
        pb.packet(module_symbols=pb.module_symbols(path="/lib.so", build_id=b"\1\2",
                                                   addresses=symbols))))


SOURCES = (slices, recording, system, chrome, profile)


def each_source(seeds):
    """Gives a label and a trace."""
    for seed in range(seeds):
        for source in SOURCES:
            yield f"{source.__name__} {seed=}", source(random.Random(seed))
