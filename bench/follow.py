#!/usr/bin/env python3
"""Prints what following a recording costs: the delay, weft's CPU time, and the program's."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measure import option_parser, report, verdict

LAYOUTS: dict[str, dict[str, str]] = {"ring": {"WEFT_RING": "256M"}, "growing file": {}}
DROPS, MOST_DELAY_MS = 1000, 100
IDLE_THREADS, IDLE_SPANS, IDLE_SECONDS, MOST_IDLE_PERCENT = 500, 20_000, 5, 1
# Bursts, the spans in each, and the pause after each in microseconds.
LOADS = {"up to 4,000,000 spans a second": (250, 8000, 2000), "flat out": (10, 800_000, 0)}
MOST_COST = 1.1
WARM_BYTES = 1 << 30


class Program:
    def __init__(self, process: "subprocess.Popen[bytes]", weft: Path, trace: Path) -> None:
        assert process.stdin and process.stdout
        self.orders, self.answers = process.stdin, process.stdout
        self.weft, self.trace = weft, trace
        self.answers.readline()

    def start_work(self) -> None:
        self.orders.write(b"\n")
        self.orders.flush()

    def work(self) -> float:
        self.start_work()
        return float(self.answers.readline())


class Follower:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        self.process, self.lines = process, process.stdout

    def next_time(self) -> int:
        return int(json.loads(self.lines.readline())["ts"])

    def catch_up(self, since: int) -> None:
        while self.next_time() < since:
            pass

    def cpu_seconds(self) -> float:
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def finish(self) -> str:
        self.process.send_signal(signal.SIGINT)
        return self.process.communicate()[1].decode()


def now() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


@contextlib.contextmanager
def running(build: Path, layout: str, *arguments: object) -> Iterator[Program]:
    # In the build folder, since the temporary folder may be memory.
    with tempfile.TemporaryDirectory(dir=build) as folder:
        trace = Path(folder, "followed.fxt")
        variables = os.environ | LAYOUTS[layout] | {"WEFT_TRACE": str(trace)}
        with subprocess.Popen([build / "bench/record/bench_followed", *map(str, arguments)],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              env=variables) as process:
            yield Program(process, build / "weft", trace)


@contextlib.contextmanager
def following(program: Program) -> Iterator[Follower]:
    """It decodes every event, and prints those that are not spans."""
    with subprocess.Popen([program.weft, "print", "--json", "--follow", "--jobs", "1", "--name",
                           "ready", "--name", "drop", program.trace],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as weft:
        try:
            yield Follower(weft)
        finally:
            weft.kill()


def measure_delay(build: Path, layout: str) -> None:
    with running(build, layout, "trickle", DROPS) as program, following(program) as weft:
        weft.catch_up(0)
        program.start_work()
        delays = sorted((-weft.next_time() + now()) / 1e6 for _ in range(DROPS))
    p99 = delays[DROPS * 99 // 100]
    print(f"  an event is printed after {statistics.median(delays):.0f} ms, and {p99:.0f} ms at p99"
          f" (target {MOST_DELAY_MS}: {verdict(p99 <= MOST_DELAY_MS)})")


def measure_idleness(build: Path, layout: str) -> None:
    with running(build, layout, "idle", IDLE_THREADS, IDLE_SPANS) as program, \
            following(program) as weft:
        weft.catch_up(0)
        time.sleep(0.5)
        before, start = weft.cpu_seconds(), time.monotonic()
        time.sleep(IDLE_SECONDS)
        percent = (weft.cpu_seconds() - before) / (time.monotonic() - start) * 100
    print(f"  {IDLE_THREADS} idle threads cost {percent:.2f}% of a core"
          f" (target {MOST_IDLE_PERCENT}: {verdict(percent < MOST_IDLE_PERCENT)})")


def warm_up(program: Program, layout: str, spans: int) -> None:
    """A ring's first lap has page faults."""
    ring_spans = (256 << 20) // 32
    for _ in range(ring_spans // spans + 1 if layout == "ring" else 0):
        program.work()


def warm_memory() -> None:
    """A virtual machine's host takes back free pages, and their first use then costs several times
    what a span does. That would go by which round was last to free some."""
    bytearray(b"x") * WARM_BYTES


def measure_cost(build: Path, layout: str, load: str, rounds: int) -> None:
    spans = LOADS[load][0] * LOADS[load][1]
    alone, followed, rates, has_lost = [], [], [], False
    with running(build, layout, "bursts", *LOADS[load]) as program:
        warm_up(program, layout, spans)
        for _ in range(rounds):
            start = now()
            warm_memory()
            alone.append(program.work())
            with following(program) as weft:
                weft.catch_up(start)
                warm_memory()
                before, start = weft.cpu_seconds(), now()
                followed.append(program.work())
                weft.catch_up(start)
                rates.append(spans / (weft.cpu_seconds() - before))
                has_lost |= "lost:" in weft.finish()
    ours, theirs = statistics.median(followed), statistics.median(alone)
    print(f"  {load}, a span costs the program {theirs:.1f} ns, and {ours:.1f} ns when followed")
    report("that", ours / theirs, MOST_COST)
    print("  weft was lapped" if has_lost else
          f"  weft reads {statistics.median(rates):,.0f} spans in a second of its CPU time")


def main() -> None:
    options = option_parser(__doc__, rounds=5).parse_args()
    build = options.build.resolve()
    for layout in LAYOUTS:
        print(f"Following a {layout}")
        measure_delay(build, layout)
        measure_idleness(build, layout)
        for load in LOADS:
            measure_cost(build, layout, load, options.rounds)


if __name__ == "__main__":
    main()
