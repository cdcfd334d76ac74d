"""The rules of the slice table, for any format. It compares intervals, where weft keeps stacks."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

# Wherever an overlapping slice was put, each track must be a proper tree.
MISPLACED = """
    with span as materialized (select *, iif(dur < 0, 1e18, ts + dur) stop from slice)
    select s.id from span s left join span p on p.id = s.parent_id
    where s.depth != ifnull(p.depth + 1, 0) or s.track_id != p.track_id
          or s.ts < p.ts or s.stop > p.stop
    union all
    select a.id from span a join span b on b.track_id = a.track_id and b.depth = a.depth
    where a.id != b.id and b.ts < a.stop and a.ts < b.stop"""


class Event(NamedTuple):
    kind: str  # begin, end, instant or complete
    ts: int
    thread: tuple  # (pid, tid)
    name: str = ""
    dur: int = 0
    key: int | None = None  # the id of an async event
    serial: int = 0  # unique in a trace

    @property
    def track(self):
        return self.thread if self.key is None else self.key


@dataclass
class Slice:
    event: Event
    # Moments are (time, place in the order of effect). It holds what starts between the two.
    start: tuple
    stop: tuple = (math.inf, 0)
    closer: Event | None = None
    parent: "Slice | None" = None
    depth: int = 0
    is_tangled: bool = False  # some slices of its track overlap, so the rules give no depth

    @property
    def dur(self):
        return -1 if self.stop[0] == math.inf else self.stop[0] - self.start[0]


def in_order_of_effect(events):
    ordered = sorted(events, key=lambda event: event.ts)
    completes = iter(sorted((event for event in ordered if event.kind == "complete"),
                            key=lambda event: (event.ts, -event.dur)))
    return [next(completes) if event.kind == "complete" else event for event in ordered]


def without_stray_ends(events):
    depth = 0
    for event in events:
        if event.kind != "end" or depth:
            depth += {"begin": 1, "end": -1}.get(event.kind, 0)
            yield event


def is_point(event):
    return event.kind in ("instant", "complete") and event.dur == 0


def paired(events):
    slices, unclosed = [], []
    for place, event in enumerate(events):
        moment = (event.ts, place)
        if event.kind == "end":
            closed = unclosed.pop()
            closed.stop, closed.closer = moment, event
        elif event.kind == "begin":
            unclosed.append(Slice(event, moment))
            slices.append(unclosed[-1])
        elif is_point(event):
            holds_next = place + 1 < len(events) and is_point(events[place + 1])
            slices.append(Slice(event, moment, (event.ts, place + (1.5 if holds_next else 0))))
        else:
            slices.append(Slice(event, moment, (event.ts + event.dur, -1)))
    return slices


def slices_of_track(events):
    slices = paired(list(without_stray_ends(in_order_of_effect(events))))
    is_tangled = False
    for number, inner in enumerate(slices):
        around = [outer for outer in slices[:number] if inner.start < outer.stop]
        is_tangled |= any(outer.stop[0] < inner.stop[0] for outer in around)
        if around:
            inner.parent, inner.depth = around[-1], around[-1].depth + 1
    for each in slices:
        each.is_tangled = is_tangled
    return slices


def slices_of(events):
    """`events` are in file order."""
    tracks = defaultdict(list)
    for event in events:
        tracks[event.track].append(event)
    return [each for track in tracks.values() for each in slices_of_track(track)]
