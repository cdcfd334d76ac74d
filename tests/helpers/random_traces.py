"""Seeded lists of slice_model's events, and the FXT for them."""

import itertools
import random
from collections import defaultdict

import fxt_builder as fxt
from slice_model import Event

NAMES = ("read", "ready", "write", "lock", "Lock")
THREADS = [(pid, tid) for pid in (1, 2, 3) for tid in range(1, 9)]


def category_of(name):
    return "sync" if name.lower() == "lock" else "io"


def clock(rng):
    """Times that often stand still."""
    return itertools.accumulate(rng.choice((0, 0, 1, 2, 7)) for _ in itertools.count())


def brackets(rng, thread):
    """Begins, ends and instants that need not pair."""
    kinds = rng.choices(("begin", "end", "instant"), (4, 4, 2), k=60)
    return [Event(kind, ts, thread, rng.choice(NAMES)) for kind, ts in zip(kinds, clock(rng))]


def calls(rng, thread, forms, times, depth=0):
    """Proper nesting, written as a program would: a complete event comes after its children."""
    events = []
    for _ in range(rng.randrange(4 - depth) if depth else 12):
        form, name, start = rng.choice(forms), rng.choice(NAMES), next(times)
        if form == "instant":
            events.append(Event(form, start, thread, name))
            continue
        inside, stop = calls(rng, thread, forms, times, depth + 1), next(times)
        if form == "begin":
            events += [Event(form, start, thread, name), *inside, Event("end", stop, thread)]
        else:
            events += [*inside, Event(form, start, thread, name, stop - start)]
    return events


def completes(rng, thread):
    return calls(rng, thread, ["complete"], clock(rng))


def mixed(rng, thread):
    return calls(rng, thread, ["begin", "complete", "instant"], clock(rng))


def overlapping(rng, thread):
    extra = [Event("complete", rng.randrange(150), thread, rng.choice(NAMES), rng.randrange(40))
             for _ in range(rng.randrange(30))]
    return brackets(rng, thread) + extra


def asynchronous(rng, thread):
    return [event._replace(ts=event.ts * 50 + rng.randrange(50), key=rng.choice([0, 2**64 - 1])
                           if rng.random() < 0.1 else rng.randrange(40))
            for event in brackets(rng, thread)]


SHAPES = (brackets, completes, mixed, overlapping, asynchronous)


def without_open_questions(events):
    """The rules do not place another kind of event among several complete events of its time.
    The model leaves a complete event that starts with a begin to SameStarts."""
    kinds, seen = defaultdict(set), set()
    for event in events:
        kinds[event.ts, event.track].add(event.kind)
    for event in events:
        moment = (event.ts, event.track)
        if event.kind == "complete" and len(kinds[moment]) > 1:
            if moment in seen or (event.dur and "begin" in kinds[moment]):
                continue
            seen.add(moment)
        yield event


def random_events(shape, seed, shuffled=False):
    """Threads have no times in common, so that a fault with ties shows on one thread."""
    rng = random.Random(seed)
    events = [event._replace(ts=event.ts * len(THREADS) + lane, dur=event.dur * len(THREADS))
              for lane, thread in enumerate(THREADS) for event in shape(rng, thread)]
    if shuffled:
        rng.shuffle(events)
    return [event._replace(serial=serial)
            for serial, event in enumerate(without_open_questions(events))]


def each_trace(seeds):
    """Gives a label and the events, for each shape, in order and shuffled."""
    for shape, seed, shuffled in itertools.product(SHAPES, range(seeds), (False, True)):
        yield f"{shape.__name__} {seed=} {shuffled=}", random_events(shape, seed, shuffled)


FXT_KINDS = {"begin": (fxt.BEGIN, fxt.ASYNC_BEGIN), "end": (fxt.END, fxt.ASYNC_END),
             "instant": (fxt.INSTANT, fxt.ASYNC_INSTANT), "complete": (fxt.COMPLETE,)}


def as_fxt(events):
    """An event's serial is its argument `n`, or for an end, `closer`."""
    def record(event):
        is_async = event.key is not None
        own = [event.key] if is_async else [event.ts + event.dur] * (event.kind == "complete")
        return fxt.event(FXT_KINDS[event.kind][is_async], event.ts, event.name, *own,
                         on=event.thread, category=category_of(event.name),
                         args={"closer" if event.kind == "end" else "n": event.serial})

    return fxt.trace(*map(record, events))
