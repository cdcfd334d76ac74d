#!/usr/bin/env python3
"""Prints what taking and reading CPU samples cost, beside Linux's perf in the same run."""

import json
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import Command, compare, option_parser, run_once, verdict

SOURCE = Path(__file__).resolve().parent / "profile/work.c"
MANY_SAMPLES = 1_000_000
TREES_TO_SAMPLE = 200_000
FIELDS = "time,event,pid,tid,cpu,period,ip,sym"
TIMES_FASTER = 5
TIMES_SMALLER = 10


class Bench:
    def __init__(self, weft: Path, folder: Path, rounds: int) -> None:
        self.weft, self.folder, self.rounds = weft, folder, rounds

    def compile(self, name: str, option: str) -> Path:
        subprocess.run(["cc", "-O2", "-g", option, "-o", self.folder / name, SOURCE], check=True)
        return self.folder / name

    def count(self, trace: Path) -> int:
        query = "select count(*) as count from perf_sample"
        output = run_once([self.weft, "query", "--json", "-q", query, trace]).output
        return int(json.loads(output)[0]["count"])

    def record(self, program: Path, samples: int) -> Path:
        """Runs the program for longer until there are that many."""
        trace, trees = self.folder / f"{samples}.data", TREES_TO_SAMPLE // 4
        while True:
            run_once(["perf", "record", "-N", "-e", "cpu-clock", "-c", "25000", "--sample-cpu",
                      "-P", "-g", "--user-callchains", "-o", trace, program, str(trees)])
            if (count := self.count(trace)) >= samples:
                return trace
            trees = int(trees * 1.1 * samples / count)

    def read(self) -> None:
        program = self.compile("framed", "-fno-omit-frame-pointer")
        small, large = (self.record(program, count) for count in (MANY_SAMPLES // 5, MANY_SAMPLES))
        costs = compare({
            "print": [self.weft, "print", large],
            "perf script, same fields": ["perf", "script", "-F", FIELDS, "-i", large],
            "folded": [self.weft, "convert", large, "-o", self.folder / "out.folded"],
            "perf script": ["perf", "script", "-i", large],
        }, self.rounds)
        print(f"{self.count(large):,} samples with call chains")
        for job, peer in (("print", "perf script, same fields"), ("folded", "perf script")):
            ratio = costs[peer].seconds / costs[job].seconds
            print(f"  {job}: {costs[job].seconds:.2f} s, {ratio:.1f} times as fast as {peer}"
                  f" (target {TIMES_FASTER}: {verdict(ratio >= TIMES_FASTER)})")
        print(f"  print takes {costs['print'].megabytes:.0f} MB, and"
              f" {run_once([self.weft, 'print', small]).megabytes:.0f} MB for"
              f" {self.count(small):,} samples")

    def sample(self) -> None:
        work: Command = [self.compile("frameless", "-fomit-frame-pointer"), str(TREES_TO_SAMPLE)]
        ours, theirs = self.folder / "cpu.fxt", self.folder / "dwarf.data"
        commands: dict[str, Command] = {
            "plain": work,
            "weft": [self.weft, "record", "--cpu=1000", "-o", ours, "--", *work],
            "perf": ["perf", "record", "-N", "-e", "cpu-clock", "-F", "1000", "--call-graph",
                     "dwarf", "-o", theirs, *work]}
        runs = [{name: cpu_seconds(command) for name, command in commands.items()}
                for _ in range(3 * self.rounds)]
        plain = statistics.median(run["plain"] for run in runs)
        weft, perf = (statistics.median(run[name] - run["plain"] for run in runs)
                      for name in ("weft", "perf"))
        print(f"record --cpu at 1,000 Hz adds {weft:.3f} s of CPU time to {plain:.2f} s;"
              f" perf adds {perf:.3f} s (target no more: {verdict(weft <= perf)})")
        ratio = theirs.stat().st_size / ours.stat().st_size
        print(f"  its file is {ratio:.0f} times smaller, with {self.count(ours):,} samples to"
              f" {self.count(theirs):,}"
              f" (target {TIMES_SMALLER}: {verdict(ratio >= TIMES_SMALLER)})")


def cpu_seconds(command: Command) -> float:
    """Of the command and all that it starts, in the kernel too."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run_once(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = option_parser(__doc__, rounds=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.build) as folder:
        bench = Bench(options.build.resolve() / "weft", Path(folder).resolve(), options.rounds)
        bench.read()
        bench.sample()


if __name__ == "__main__":
    main()
