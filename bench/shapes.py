#!/usr/bin/env python3
"""Prints how time and memory grow on traces of awkward shapes.

Each command runs on a trace and on one of a tenth of its size, so a growth of 10 is linear.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import Command, quietly, run_once, verdict

ROOT = Path(__file__).resolve().parents[1]
MILLION = 1_000_000
SHAPES = {
    "plain": MILLION, "names": MILLION, "keys": MILLION, "threads": 100_000, "processes": 100_000,
    "counters": 100_000, "deep": 100_000, "async": MILLION, "overlapping": MILLION,
    "reversed": MILLION, "simultaneous": MILLION, "chain": MILLION, "files": 10_000,
}
SPANS_IN_FILE = 10
JOIN = "select count(*), count(p.id) from slice s left join slice p on p.id = s.parent_span"
REPORTS = {"info": ["info"], "print": ["print"], "top": ["top"], "tree": ["tree"],
           "query": ["query", "-q", JOIN], "flame": ["flame", "-o", "-"]}
FORMATS = ["fxt", "perfetto", "json", "ctf"]
PROFILES = ["pprof", "folded"]
GROWTH = 25  # sorting, and a table that outgrows the CPU's cache, take it above 10
NOISE = 0.02  # seconds; a shorter run counts as this long


class Figures(NamedTuple):
    job: str
    seconds: float
    megabytes: float
    growth: float


class Bench:
    def __init__(self, weft: Path, folder: Path, reads_all: bool) -> None:
        self.weft = weft
        self.folder = folder
        self.reads_all = reads_all
        self.generator = folder.parent / "make_shape"
        subprocess.run(["cc", "-O2", "-I", ROOT / "src", "-o", self.generator,
                        ROOT / "bench/shapes/make_shape.c"], check=True)

    def generate(self, shape: str, count: int, path: Path) -> None:
        with path.open("wb") as file:
            subprocess.run([self.generator, shape, str(count)], stdout=file, check=True)

    def make_trace(self, shape: str, count: int) -> Path:
        path = self.folder / str(count)
        if shape != "files":
            self.generate(shape, count, path)
            return path
        path.mkdir()
        self.generate("plain", SPANS_IN_FILE, path / "0")
        for number in range(1, count):
            os.link(path / "0", path / str(number))
        return path

    def jobs(self, trace: Path) -> dict[str, Command]:
        """A format is read after it has been written."""
        jobs: dict[str, Command] = {name: [*words, trace] for name, words in REPORTS.items()}
        for form in FORMATS + PROFILES:
            jobs[f"to {form}"] = ["convert", trace, "--to", form, "-o", f"{trace}.{form}"]
        for form in FORMATS[1:]:
            for name in REPORTS if self.reads_all else ["query"]:
                jobs[f"{name} of {form}"] = [*REPORTS[name], f"{trace}.{form}"]
            for other in FORMATS if self.reads_all else []:
                jobs[f"{form} to {other}"] = ["convert", f"{trace}.{form}", "--to", other,
                                              "-o", f"{trace}.{form}.{other}"]
        return jobs

    def measure(self, shape: str, count: int) -> list[Figures]:
        self.folder.mkdir()
        small, large = (self.jobs(self.make_trace(shape, size)) for size in (count // 10, count))
        figures = []
        for job in large:
            tenth, whole = (run_once(quietly(self.weft, *jobs[job])) for jobs in (small, large))
            figures.append(Figures(job, whole.cpu_seconds, whole.megabytes,
                                   whole.cpu_seconds / max(tenth.cpu_seconds, NOISE)))
        shutil.rmtree(self.folder)
        return figures


def print_worst(shape: str, count: int, figures: list[Figures]) -> None:
    slowest = max(figures, key=lambda each: each.seconds)
    largest = max(figures, key=lambda each: each.megabytes)
    steepest = max(figures, key=lambda each: each.growth)
    print(f"{shape:13}{count:>9,}  {slowest.seconds:5.2f} s {slowest.job:18}"
          f"{largest.megabytes:4.0f} MB {largest.job:18}{steepest.growth:4.0f} x "
          f"{steepest.job:18}{verdict(steepest.growth <= GROWTH)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a CMake build folder")
    parser.add_argument("shapes", nargs="*", help=f"some of: {', '.join(SHAPES)}")
    parser.add_argument("--all", action="store_true", help="run every command on every format")
    parser.add_argument("--each", action="store_true", help="print each command's figures")
    parser.add_argument("--divide", type=int, default=1, help="make the traces this much smaller")
    arguments = parser.parse_intermixed_args()
    print(f"Shapes: the most CPU time, memory, and growth of time from a tenth; target {GROWTH} x")
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        bench = Bench(arguments.build.resolve() / "weft", Path(folder).resolve() / "traces",
                      arguments.all)
        for shape in arguments.shapes or SHAPES:
            count = SHAPES[shape] // arguments.divide
            figures = bench.measure(shape, count)
            print_worst(shape, count, figures)
            for each in figures if arguments.each else []:
                print(f"  {each.job:22}{each.seconds:5.2f} s{each.megabytes:5.0f} MB"
                      f"{each.growth:4.0f} x", flush=True)


if __name__ == "__main__":
    main()
