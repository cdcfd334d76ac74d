#!/usr/bin/env python3
"""Prints how fast a Perfetto trace of kernel events loads, with plain and with compact scheduling.

TRACE_PROCESSOR may give the path of Perfetto's trace_processor. md5sum is the yardstick without it.
"""

import os
import random
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from binder_threads import CPUS, switches, thread_name
from measure import Command, compare, option_parser, verdict

TIMES_FASTER = 8
EVENTS_IN_BUNDLE = 300
DISTINCT_ROUNDS = 20  # of bundles, which then recur at later times
QUERY = "select (select count(*) from sched) + (select count(*) from ftrace_event) as n"
WITH_FIELDS = "select count(*) from (select * from args limit 1)"
PRINT, SWITCH, FREQUENCY, IDLE, WAKING, IRQ_ENTRY, IRQ_EXIT, BINDER = 3, 4, 11, 13, 20, 36, 37, 50

Value = int | str | bytes
Event = tuple[int, int, list[Value]]  # the running thread, FtraceEvent's field, and the values


def varint(number: int) -> bytes:
    groups = bytearray()
    while number >= 0x80:
        groups.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes(groups) + bytes([number])


def field(number: int, value: Value) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def nested(number: int, size: int) -> bytes:
    """The head of a message, whose size the recorder always writes in four bytes."""
    return varint(number << 3 | 2) + bytes([size & 0x7f | 0x80, size >> 7 & 0x7f | 0x80,
                                            size >> 14 & 0x7f | 0x80, size >> 21])


def events_of_cpu(cpu: int, rng: random.Random) -> Iterator[Event]:
    name = partial(thread_name, cpu)
    for running, woken, tid in switches(cpu, rng):
        if not running:
            yield 0, IDLE, [2**32 - 1, cpu]
            yield 0, IRQ_ENTRY, [5, "arch_timer"]
        if tid:
            yield running, WAKING, [name(tid), tid, 120, 1, cpu]
        if not running:
            yield 0, IRQ_EXIT, [5, 1]
        if rng.random() < 0.05:
            yield running, FREQUENCY, [rng.randrange(3, 28) * 100_000, cpu]
        if running and rng.random() < 0.3:
            yield running, PRINT, [0, f"B|{running // 10 * 10}|step {rng.randrange(200)}\n"]
            yield running, BINDER, [rng.randrange(10**6), 88, woken, 0, 0, 3, 16]
            yield running, PRINT, [0, f"E|{running // 10 * 10}\n"]
        state = rng.choice([1, 1, 1, 0, 2]) if running else 0
        yield running, SWITCH, [name(running), running, 120, state, name(tid), tid, 120]
        if not tid:
            yield 0, IDLE, [1, cpu]


class Bundle:
    """One CPU's events from idle to idle, with times from its start."""

    def __init__(self, cpu: int, events: Iterator[Event], rng: random.Random, compact: bool):
        self.cpu = cpu
        self.plain: list[tuple[int, bytes]] = []
        self.rows: dict[int, list[list[int]]] = {SWITCH: [], WAKING: []}
        self.names: dict[Value, int] = {}
        self.count = self.ns = 0
        for tid, kind, values in events:
            self.count += 1
            self.ns += rng.randrange(1000, 60_000)
            if compact and kind in self.rows:
                self.add_row(kind, values)
            else:
                body = b"".join(field(number, value) for number, value in enumerate(values, 1))
                self.plain.append((self.ns, field(2, tid) + nested(kind, len(body)) + body))
            if self.count >= EVENTS_IN_BUNDLE and (kind, values[0]) == (IDLE, 1):
                break

    def add_row(self, kind: int, values: list[Value]) -> None:
        name = self.names.setdefault(values[4 if kind == SWITCH else 0], len(self.names))
        columns = (3, 5, 6) if kind == SWITCH else (1, 4, 2)
        self.rows[kind].append([self.ns, *(int(values[i]) for i in columns), name])

    def columns(self, start: int) -> bytes:
        data = b"".join(field(5, name) for name in self.names)
        for kind, numbers in ((SWITCH, (1, 2, 3, 4, 6)), (WAKING, (7, 8, 9, 10, 11))):
            times, *others = zip(*self.rows[kind])
            deltas = [b - a for a, b in zip((-start, *times), times)]
            for number, column in zip(numbers, (deltas, *others)):
                data += field(number, b"".join(map(varint, column)))
        return field(4, data)

    def packet(self, start: int) -> bytes:
        parts = [field(1, self.cpu), self.columns(start) if self.names else b""]
        for ns, rest in self.plain:
            time = field(1, start + ns)
            parts += nested(2, len(time) + len(rest)), time, rest
        return field(1, field(1, b"".join(parts)) + field(10, 2))


def write_trace(path: Path, size: int, compact: bool) -> int:
    """Gives the number of events."""
    rng = random.Random(1)
    cpus = [events_of_cpu(cpu, rng) for cpu in range(CPUS)]
    rounds = [[Bundle(cpu, cpus[cpu], rng, compact) for cpu in range(CPUS)]
              for _ in range(DISTINCT_ROUNDS)]
    start, count = 500 * 10**9, 0
    with path.open("wb") as file:
        file.write(field(1, field(45, field(1, field(1, "Linux") + field(3, "6.1.0")))))
        while file.tell() < size:
            bundles = rng.choice(rounds)
            file.writelines(bundle.packet(start) for bundle in bundles)
            start += max(bundle.ns for bundle in bundles)
            count += sum(bundle.count for bundle in bundles)
    return count


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("--megabytes", type=int, default=200)
    options = parser.parse_args()
    weft, peer = options.build.resolve() / "weft", os.environ.get("TRACE_PROCESSOR")
    for form in ("plain", "compact"):
        with tempfile.TemporaryDirectory(dir=options.build) as folder:
            trace = Path(folder) / "kernel.pftrace"
            count = write_trace(trace, options.megabytes * 10**6, form == "compact")
            commands: dict[str, Command] = {
                "load": [weft, "query", "-q", QUERY, trace], "md5sum": ["md5sum", trace],
                "with fields": [weft, "query", "-q", WITH_FIELDS, trace]}
            if peer:
                commands["peer"] = [peer, "-Q", QUERY, trace]
            costs = compare(commands, options.rounds)
        print(f"Perfetto, {count:,} kernel events, {form} scheduling, {options.megabytes} MB")
        for what in ("load", "with fields"):
            seconds = costs[what].seconds
            print(f"  {what}: {seconds:.2f} s, {costs[what].megabytes:.0f} MB;"
                  f" {seconds / costs['md5sum'].seconds:.2f} x md5sum")
            if peer:
                ratio = costs["peer"].seconds / seconds
                print(f"    {ratio:.1f} x as fast as trace_processor; target {TIMES_FASTER}:"
                      f" {verdict(ratio >= TIMES_FASTER)}")


if __name__ == "__main__":
    main()
