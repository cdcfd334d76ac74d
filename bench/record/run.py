#!/usr/bin/env python3
"""Prints what a span costs, as ratios to peers that are measured in the same run."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple, Optional


class Ratio(NamedTuple):
    title: str
    case: str
    peer: str
    target: Optional[float]


PEERS = {
    "counter": "two reads of the counter",
    "ring": "one thread",
    "file": "one thread",
    "lttng_off": "an LTTng tracepoint, off",
}
RATIOS = [
    Ratio("span into a ring", "ring", "counter", 1.25),
    Ratio("span into a growing file", "file", "counter", 1.6),
    Ratio("two threads, ring", "ring_two", "ring", 1.1),
    Ratio("two threads, growing file", "file_two", "file", 1.1),
    # The machine's own share of the two above: if this is not 1, its cores are busy or shared.
    Ratio("two threads, the counter alone", "counter_two", "counter", None),
    Ratio("span switched off", "off", "lttng_off", 1.0),
    Ratio("span whose category is off", "unselected", "counter", None),
    Ratio("span with two arguments, ring", "ring_args", "counter", 1.7),
]


def best_times(build: Path, rounds: int) -> dict[str, float]:
    """Gives each case's lowest time. The cases take turns, so that noise hits all alike."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("WEFT_")}
    best: dict[str, float] = {}
    # In the build folder, since the temporary folder may be memory.
    with tempfile.TemporaryDirectory(dir=build) as folder:
        for _ in range(rounds):
            output = subprocess.check_output(
                [build / "bench/record/bench_spans", Path(folder, "bench.fxt")],
                env=environment, text=True)
            for case, time in map(str.split, output.splitlines()):
                best[case] = min(float(time), best.get(case, float("inf")))
    return best


def describe(ratio: Ratio, times: dict[str, float]) -> str:
    line = f"{ratio.title:30} {times[ratio.case]:6.2f} ns"
    if ratio.peer not in times:
        return f"{line}   not compared: liblttng-ust-dev is not installed"
    value = round(times[ratio.case] / times[ratio.peer], 2)
    line += f"  {value:5.2f} x {PEERS[ratio.peer]:25} {times[ratio.peer]:6.2f} ns"
    if ratio.target is None:
        return line
    return f"{line}   target {ratio.target:.2f}: {'met' if value <= ratio.target else 'MISSED'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a CMake build folder")
    parser.add_argument("--rounds", type=int, default=25)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    subprocess.run(["cmake", "--build", build, "--target", "bench_record"],
                   check=True, stdout=subprocess.DEVNULL)
    times = best_times(build, arguments.rounds)
    print(f"Recording: thread CPU time, best of {arguments.rounds} rounds")
    for ratio in RATIOS:
        print(describe(ratio, times))


if __name__ == "__main__":
    main()
