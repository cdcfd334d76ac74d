"""Measures whether `weft top --follow` keeps up with a ring, and whether its memory stays level."""

import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from measure import option_parser, report, verdict

# Spans a second. Churning is there for memory, so its rate is near the most that weft reads.
RATES = {"steady": 2_000_000, "churning": 750_000}
RING = "64M"
EVENTS_IN_SPAN = 2
FIRST_EVENTS, ALL_EVENTS = 10_000_000, 100_000_000


class Followed(NamedTuple):
    spans: int  # in the last table
    rate: float  # at which they were written
    load: float  # the share of a core that weft took
    megabytes: float
    said: str


def peak_megabytes(pid: int) -> float:
    """Unlike that of wait4, it leaves out what the process had before it became weft."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def last_table(output: str) -> list[dict[str, int]]:
    table: list[dict[str, int]] = json.loads(output[output.rfind("\n[") + 1:])
    return table


def follow(build: Path, events: int, manner: str) -> Followed:
    """weft has one core, and the program another."""
    cores = sorted(os.sched_getaffinity(0))
    spans = events // EVENTS_IN_SPAN
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        ring = Path(folder, "ring.fxt")
        program = subprocess.Popen(
            [build / "bench/record/bench_paced", str(spans), str(RATES[manner]), manner],
            env=os.environ | {"WEFT_TRACE": str(ring), "WEFT_RING": RING}, stdin=subprocess.PIPE,
            preexec_fn=lambda: os.sched_setaffinity(0, cores[:1]))
        weft = subprocess.Popen([build / "weft", "top", "--follow", "--json", ring], stdout=output,
                                stderr=subprocess.PIPE, text=True,
                                preexec_fn=lambda: os.sched_setaffinity(0, cores[-1:]))
        while not os.fstat(output.fileno()).st_size:
            time.sleep(0.01)
        start = time.perf_counter()
        program.communicate(b"\n")
        seconds = time.perf_counter() - start
        time.sleep(1)
        megabytes = peak_megabytes(weft.pid)
        weft.send_signal(signal.SIGTERM)
        assert weft.stderr
        said = weft.stderr.read()
        usage = os.wait4(weft.pid, 0)[2]
        output.seek(0)
        return Followed(sum(row["count"] for row in last_table(output.read())), spans / seconds,
                        (usage.ru_utime + usage.ru_stime) / seconds, megabytes, said)


def show(run: Followed, events: int, rate: int) -> None:
    spans = events // EVENTS_IN_SPAN
    keeps_up = run.spans == spans and run.rate > 0.99 * rate
    print(f"  {events:>11,} events at {run.rate / 1e6:.2f} M spans/s: {run.load:.0%} of a core, "
          f"{run.megabytes:.1f} MB, {spans - run.spans:,} spans missing: {verdict(keeps_up)}")
    if not keeps_up:
        print(run.said, end="")


def main() -> None:
    build = option_parser(__doc__, 1).parse_args().build
    subprocess.run(["cmake", "--build", build, "--target", "bench_paced"], check=True,
                   stdout=subprocess.DEVNULL)
    for manner, rate in RATES.items():
        print(f"top --follow on a ring of {RING}, {manner}")
        first, whole = (follow(build, events, manner) for events in (FIRST_EVENTS, ALL_EVENTS))
        show(first, FIRST_EVENTS, rate)
        show(whole, ALL_EVENTS, rate)
        report("the memory of the shorter run", whole.megabytes / first.megabytes, 1.1)


if __name__ == "__main__":
    main()
