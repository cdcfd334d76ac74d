#!/usr/bin/env python3
"""Prints how long `weft sched` takes beside `perf sched latency`, on one perf.data."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from measure import compare, option_parser, run_once, verdict

ROOT = Path(__file__).resolve().parents[1]
REQUESTS = 2_000_000
TIMES_FASTER = 5
# What `perf sched record` takes, but of one program.
EVENTS = ("switch", "stat_runtime", "process_fork", "wakeup_new", "migrate_task", "waking")
RECORD = ["perf", "record", "-N", "-R", "-m", "1024", "-c", "1",
          "-e", ",".join(f"sched:sched_{event}" for event in EVENTS)]


def record(folder: Path) -> Path:
    """On one CPU the service's threads follow each other, so the file has all their switches."""
    program, trace = folder / "service", folder / "sched.data"
    subprocess.run(["cc", "-O2", "-DWEFT_DISABLE", f"-I{ROOT}/include", "-o", program,
                    ROOT / "bench/profile/service.c", "-pthread"], check=True)
    cpu = min(os.sched_getaffinity(0))
    run_once([*RECORD, "-o", trace, "taskset", "-c", str(cpu), program, str(REQUESTS)])
    return trace


def main() -> None:
    options = option_parser(__doc__, rounds=5).parse_args()
    weft = options.build.resolve() / "weft"
    with tempfile.TemporaryDirectory(dir=options.build) as folder:
        trace = record(Path(folder).resolve())
        costs = compare({"weft": [weft, "sched", trace],
                         "perf": ["perf", "sched", "latency", "-i", trace]}, options.rounds)
        threads = json.loads(run_once([weft, "sched", "--json", trace]).output)
        size = trace.stat().st_size
    ours, theirs = costs["weft"], costs["perf"]
    ratio = theirs.seconds / ours.seconds
    print(f"sched over {sum(thread['switches'] for thread in threads):,} switches,"
          f" {size / 1e6:.0f} MB: {ours.seconds:.3f} s, {ours.megabytes:.0f} MB")
    print(f"  {ratio:.1f} times as fast as perf sched latency, {theirs.seconds:.3f} s and"
          f" {theirs.megabytes:.0f} MB (target {TIMES_FASTER}: {verdict(ratio >= TIMES_FASTER)})")
    [perfs_ms] = re.findall(r"service:\(\d+\) *\| *([\d.]+) ms", theirs.output)
    print(f"  its threads ran for {sum(thread['running'] for thread in threads) / 1e6:.0f} ms;"
          f" perf says {float(perfs_ms):.0f} ms")


if __name__ == "__main__":
    main()
