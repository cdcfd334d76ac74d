#!/usr/bin/env python3
"""Prints what reading and converting cost, as ratios to peers that are measured in the same run.

TRACE_PROCESSOR may give the path of Perfetto's trace_processor. Without it, md5sum of the FXT
file is the yardstick.
"""

import gzip
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import Command, Cost, compare, option_parser, quietly, run_once, verdict
from workload import GENERATOR, LARGE_SPANS, QUERY, USUAL_SPANS, Trace, Workload

CORPUS = GENERATOR.parents[1] / "corpus"
SMALLEST_REAL_TRACE = 150_000
MEGABYTES_TO_LOAD = 400
MEGABYTES_TO_CONVERT = 128
LOADS_TO_CONVERT = 2
MEGABYTES_TO_PRINT = 64
MANY_TRACES = 100
MEGABYTES_TO_MERGE = 256
DATA_LIMIT = 256 << 20


class Target(NamedTuple):
    format: str
    times_faster: float  # than trace_processor
    times_md5sum: float  # about the same, by the yardstick


LOAD_TARGETS = [Target("fxt", 20, 2.2), Target("perfetto", 20, 2.2), Target("json", 8, 4.2)]


class Bench(Workload):
    def load(self, target: Target) -> None:
        trace = self.fxt if target.format == "fxt" else self.make_trace(target.format, USUAL_SPANS)
        commands = {"weft": self.query(trace), "md5sum": ["md5sum", str(self.fxt.path)]}
        if peer := os.environ.get("TRACE_PROCESSOR"):
            commands["trace_processor"] = [peer, "-Q", QUERY, trace.path]
        costs = compare(commands, self.rounds)
        weft = checked(costs["weft"], trace)
        print(f"load {USUAL_SPANS:,} spans of {target.format} and query: {weft.seconds:.2f} s")
        if peer:
            other = checked(costs["trace_processor"], trace)
            ratio = other.seconds / weft.seconds
            print(f"  {ratio:.1f} x faster than trace_processor ({other.seconds:.1f} s, "
                  f"{other.megabytes:.0f} MB); target {target.times_faster}: "
                  f"{verdict(ratio >= target.times_faster)}")
        ratio = weft.seconds / costs["md5sum"].seconds
        print(f"  {ratio:.2f} x md5sum" + ("" if peer else (
            f"; target about {target.times_md5sum}: {verdict(ratio <= target.times_md5sum)}")))
        print_memory(weft, MEGABYTES_TO_LOAD)
        if trace is not self.fxt:
            trace.path.unlink()

    def load_large(self, large: Trace) -> None:
        limited = ["prlimit", f"--data={DATA_LIMIT}", *self.query(large)]
        costs = compare({"large": limited, "usual": self.query(self.fxt)}, self.rounds)
        seconds = checked(costs["large"], large).seconds
        ratio = seconds / costs["usual"].seconds
        print(f"load {LARGE_SPANS:,} spans with {DATA_LIMIT >> 20} MiB of data: {seconds:.2f} s")
        print(f"  {ratio:.1f} x the time for {USUAL_SPANS:,}; target 12: {verdict(ratio <= 12)}")

    def convert(self, large: Trace) -> None:
        output = Trace(self.folder / "converted.pftrace", large.answer)
        # The last output is removed as a step of its own, or replacing it would be measured too.
        costs = compare({"remove": ["rm", "-f", output.path], "load": self.query(large),
                         "convert": [self.weft, "convert", large.path, "-o", output.path]},
                        self.rounds)
        checked(run_once(self.query(output)), output)
        seconds = costs["convert"].seconds
        ratio = seconds / checked(costs["load"], large).seconds
        print(f"convert {LARGE_SPANS:,} spans from fxt to perfetto: {seconds:.2f} s")
        print(f"  {ratio:.2f} x the time to load them; target {LOADS_TO_CONVERT}: "
              f"{verdict(ratio <= LOADS_TO_CONVERT)}")
        print_memory(costs["convert"], MEGABYTES_TO_CONVERT)

    def convert_to_parquet(self) -> None:
        output = self.folder / "tables.parquet"
        with_args: Command = [self.weft, "query", "-q", f"{QUERY}; select count(*) from args",
                              self.fxt.path]
        costs = compare({"remove": ["rm", "-rf", output], "load": self.query(self.fxt),
                         "all": with_args,
                         "convert": [self.weft, "convert", self.fxt.path, "-o", output]},
                        self.rounds)
        seconds, size = costs["convert"].seconds, sum(f.stat().st_size for f in output.iterdir())
        ratio = seconds / costs["load"].seconds
        print(f"convert {USUAL_SPANS:,} spans to parquet: {seconds:.2f} s, "
              f"{costs['convert'].megabytes:.0f} MB, into {size / 1e6:.0f} MB")
        print(f"  {ratio:.2f} x the time to load them; target 3: {verdict(ratio <= 3)}")
        print(f"  {seconds / costs['all'].seconds:.2f} x the time to load their arguments too")

    def load_real(self, peer: str) -> None:
        """They are small, so the time to start counts too."""
        for path in sorted(CORPUS.glob("*/real_*")):
            if "expected" in path.name:
                continue
            trace = Trace(self.folder / path.name.removesuffix(".gz"), "")
            unpack(path, trace.path)
            size = trace.path.stat().st_size
            if size < SMALLEST_REAL_TRACE:
                continue
            costs = compare({"weft": self.query(trace), "peer": [peer, "-Q", QUERY, trace.path]},
                            3 * self.rounds)
            ratio = costs["peer"].seconds / costs["weft"].seconds
            print(f"load {trace.path.name}, {size / 1e6:.1f} MB, and query: "
                  f"{costs['weft'].seconds * 1e3:.0f} ms, {ratio:.1f} x as fast as trace_processor")

    def merge(self) -> None:
        folder = self.folder / "many"
        folder.mkdir()
        for seed in range(MANY_TRACES):
            subprocess.run([self.generator, "fxt", str(USUAL_SPANS // MANY_TRACES),
                            folder / f"{seed}.fxt", str(seed + 1)],
                           check=True, stdout=subprocess.DEVNULL)
        os.sync()
        output = self.folder / "merged.fxt"
        jobs: dict[str, Command] = {"query": ["query", "-q", QUERY], "print": ["print"],
                                    "convert": ["convert", "-o", output]}
        for job, options in jobs.items():
            costs = compare({"many": quietly(self.weft, *options, folder),
                             "one": quietly(self.weft, *options, self.fxt.path)}, self.rounds)
            ratio = costs["many"].seconds / costs["one"].seconds
            print(f"{job} of {MANY_TRACES} traces: {costs['many'].seconds:.2f} s")
            print(f"  {ratio:.2f} x the time for one as large; target 2: {verdict(ratio <= 2)}")
            print_memory(costs["many"], MEGABYTES_TO_MERGE)

    def read_ctf(self) -> None:
        trace = self.make_trace("ctf", USUAL_SPANS)
        checked(run_once(self.query(trace)), trace)
        jobs: list[tuple[str, list[str], int]] = [("info", ["-o", "dummy"], 14),
                                                  ("print", [], 8)]
        for job, options, target in jobs:
            costs = compare({"weft": quietly(self.weft, job, trace.path),
                             "peer": quietly("babeltrace2", *options, trace.path)}, self.rounds)
            ratio = costs["peer"].seconds / costs["weft"].seconds
            print(f"{job} of {USUAL_SPANS:,} spans of ctf: {costs['weft'].seconds:.2f} s")
            print(f"  {ratio:.1f} x faster than babeltrace2 {' '.join(options)} "
                  f"({costs['peer'].seconds:.1f} s); target {target}: {verdict(ratio >= target)}")
        print_memory(costs["weft"], MEGABYTES_TO_PRINT)
        large = run_once(quietly(self.weft, "print", self.make_trace("ctf", LARGE_SPANS).path))
        print(f"print of {LARGE_SPANS:,} spans of ctf: {large.seconds:.2f} s")
        print_memory(large, MEGABYTES_TO_PRINT)


def unpack(source: Path, target: Path) -> None:
    """In pieces, since a child's peak memory starts at this process's own."""
    opened = gzip.GzipFile(source) if source.suffix == ".gz" else source.open("rb")
    with opened as content, target.open("wb") as copy:
        shutil.copyfileobj(content, copy)


def checked(cost: Cost, trace: Trace) -> Cost:
    if trace.answer not in cost.output.split():
        raise SystemExit(f"wrong answer for {trace.path.name}: {cost.output!r}")
    return cost


def print_memory(cost: Cost, target: int) -> None:
    print(f"  {cost.megabytes:.0f} MB; target {target}: {verdict(cost.megabytes <= target)}")


def main() -> None:
    parser = option_parser(__doc__, rounds=3)
    arguments = parser.parse_args()
    if not GENERATOR.exists():
        raise SystemExit(f"Reading: skipped, as the workload is not at {GENERATOR}")
    print(f"Reading: whole process, warm page cache, median of {arguments.rounds}")
    # In the build folder, since the temporary folder may be memory.
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        bench = Bench(arguments.build.resolve() / "weft", Path(folder).resolve(), arguments.rounds)
        for target in LOAD_TARGETS:
            bench.load(target)
        if peer := os.environ.get("TRACE_PROCESSOR"):
            bench.load_real(peer)
        large = bench.make_trace("fxt", LARGE_SPANS)
        bench.load_large(large)
        bench.convert(large)
        bench.convert_to_parquet()
        bench.merge()
        bench.read_ctf()


if __name__ == "__main__":
    main()
