#!/usr/bin/env python3
"""Prints what `record --off-cpu` costs, beside Linux's perf with the same events and stacks."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import Command, option_parser, report, run_once

SOURCE = Path(__file__).resolve().parent / "profile/relay.c"
SECONDS = 3
# It copies 8 KiB of each stack, to weft's 32, and has rings of the same size.
PERF = ["perf", "record", "-N", "-m", "16M", "--switch-events",
        "-e", "sched:sched_switch/call-graph=dwarf/", "--filter", "prev_state & 255",
        "-e", "sched:sched_waking,sched:sched_wakeup_new,irq:softirq_raise,irq:softirq_entry"]
BLOCKS = "select count(*) as count from thread_state where state = 'S' and callsite_id"


def count_blocks(weft: Path, trace: Path) -> int:
    output = run_once([weft, "query", "--json", "-q", BLOCKS, trace]).output
    return int(json.loads(output)[0]["count"])


def measure(weft: Path, folder: Path, rounds: int) -> None:
    subprocess.run(["cc", "-O2", "-g", "-pthread", "-o", folder / "relay", SOURCE], check=True)
    work: Command = [folder / "relay", str(SECONDS)]
    ours, theirs = folder / "waits.fxt", folder / "waits.data"
    commands: dict[str, Command] = {"plain": work,
                                    "weft": [weft, "record", "--off-cpu", "-o", ours, "--", *work],
                                    "perf": [*PERF, "-o", theirs, *work]}
    runs = []
    for _ in range(rounds):
        theirs.unlink(missing_ok=True)
        runs.append({name: run_once(command).cpu_seconds for name, command in commands.items()})
    added = {name: statistics.median(run[name] - run["plain"] for run in runs) for name in commands}
    print(f"record --off-cpu for {SECONDS} s, of a program that takes"
          f" {statistics.median(run['plain'] for run in runs):.2f} s of CPU time")
    for name, trace in (("weft", ours), ("perf", theirs)):
        print(f"  {name} adds {added[name]:.2f} s, and has {count_blocks(weft, trace):,} blocking"
              f" stacks in {trace.stat().st_size / 1e6:.1f} MB")
    report("perf's CPU time", added["weft"] / added["perf"], 1)
    report("perf's file", ours.stat().st_size / theirs.stat().st_size, 0.1)


def main() -> None:
    options = option_parser(__doc__, rounds=3).parse_args()
    if os.geteuid() != 0:
        print("record --off-cpu: skipped, as only root may record tracepoints")
        return
    with tempfile.TemporaryDirectory(dir=options.build) as folder:
        measure(options.build.resolve() / "weft", Path(folder).resolve(), options.rounds)


if __name__ == "__main__":
    main()
