#!/usr/bin/env python3
"""Prints what recording allocations adds to a program's time, beside heaptrack in the same run."""

import json
import subprocess
import tempfile
from pathlib import Path

from measure import Command, compare, option_parser, run_once, verdict

SOURCE = Path(__file__).resolve().parent / "profile/documents.cc"
DOCUMENTS = 20_000
TARGETS = {"--heap": 0.5, "--heap=512K": 0.1}


def measure(weft: Path, program: Path, threads: int, rounds: int) -> None:
    work: Command = [program, str(DOCUMENTS), str(threads)]
    traces = {option: program.with_name(f"{number}.fxt") for number, option in enumerate(TARGETS)}
    # With --raw, heaptrack leaves its symbolizing and summing for later, which flatters it.
    commands: dict[str, Command] = {
        "plain": work, "heaptrack": ["heaptrack", "--raw", "-o", program.with_name("peer"), *work]}
    commands |= {option: [weft, "record", option, "-o", trace, "--", *work]
                 for option, trace in traces.items()}
    costs = compare(commands, rounds)
    plain = costs["plain"].seconds
    theirs = costs["heaptrack"].seconds - plain
    print(f"{threads} of the program's threads take {plain:.2f} s; heaptrack adds {theirs:.2f} s")
    query = "select sum(max(count, 0)) as count from heap_profile_allocation"
    for option, target in TARGETS.items():
        [row] = json.loads(run_once([weft, "query", "--json", "-q", query, traces[option]]).output)
        ours = costs[option].seconds - plain
        print(f"  {option} adds {ours:.2f} s, {ours / theirs:.2f} of that, and counts"
              f" {row['count']:,} allocations"
              f" (target {target}: {verdict(ours <= target * theirs)})")


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.build) as folder:
        program = Path(folder).resolve() / "documents"
        subprocess.run(["c++", "-O2", "-g", "-pthread", "-o", program, SOURCE], check=True)
        for threads in (1, 2):
            measure(options.build.resolve() / "weft", program, threads, options.rounds)


if __name__ == "__main__":
    main()
