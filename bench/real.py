#!/usr/bin/env python3
"""Prints what weft costs on traces of real shapes: its own recording, and PyTorch's and Chrome's
JSON. Arguments are loaded, and the cache is off.

TRACE_PROCESSOR may give the path of Perfetto's trace_processor. md5sum is the yardstick without it.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import Command, compare, option_parser, quietly, report, verdict
from workload import GENERATOR, USUAL_SPANS

ROOT = Path(__file__).resolve().parents[1]
WORKLOAD = GENERATOR.parent
LOAD = "select count(*), sum(dur) from slice; select count(*) from args"
SMALL_LOAD = "select count(*) from thread; select count(*) from (select * from args limit 1)"
JSON_MEGABYTES = 300
MANY_JOBS = 16  # so that a worker is always free, and the first thread does only what it must


class Target(NamedTuple):
    times_faster: float  # than trace_processor
    times_md5sum: float  # about the same, by the yardstick


def first_threads_share(command: Command) -> float:
    """Of the CPU time. The kernel still has the thread's own when the process has just ended."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    own = int(Path(f"/proc/{process.pid}/task/{process.pid}/schedstat").read_text().split()[0])
    _, _, usage = os.wait4(process.pid, 0)
    return own / 1e9 / float(usage.ru_utime + usage.ru_stime)


class Bench:
    def __init__(self, build: Path, folder: Path, rounds: int) -> None:
        self.build, self.weft, self.folder, self.rounds = build, build / "weft", folder, rounds

    def make_recording(self) -> Path:
        program, trace = self.folder / "requests", self.folder / "recording.fxt"
        subprocess.run(["cc", "-O2", f"-I{ROOT}/include", "-o", program, WORKLOAD / "requests.c",
                        self.build / "libweft.a", "-pthread"], check=True)
        subprocess.run([program, str(USUAL_SPANS)], env={"WEFT_TRACE": str(trace)}, check=True)
        return trace

    def make_json(self, name: str) -> Path:
        trace = self.folder / name.removesuffix(".gz")
        subprocess.run([sys.executable, WORKLOAD / "repeat_json.py",
                        WORKLOAD.parent / "corpus/json" / name, str(JSON_MEGABYTES), trace],
                       check=True, stdout=subprocess.DEVNULL)
        return trace

    def query(self, trace: Path, sql: str = LOAD, *options: str) -> Command:
        return [self.weft, "query", "--csv", "-q", sql, *options, trace]

    def load(self, trace: Path, target: Target) -> None:
        os.sync()  # or writing it back would run beside what is measured
        commands = {"weft": self.query(trace), "small": self.query(trace, SMALL_LOAD),
                    "md5sum": ["md5sum", str(trace)]}
        if peer := os.environ.get("TRACE_PROCESSOR"):
            commands["peer"] = [peer, "-Q", LOAD, trace]
        costs = compare(commands, self.rounds)
        weft, yardstick = costs["weft"], costs["md5sum"].seconds
        print(f"load {trace.name}, {trace.stat().st_size / 1e6:.0f} MB: {weft.seconds:.2f} s, "
              f"{weft.megabytes:.0f} MB")
        if peer:
            ratio = costs["peer"].seconds / weft.seconds
            print(f"  {ratio:.1f} x as fast as trace_processor; target {target.times_faster}: "
                  f"{verdict(ratio >= target.times_faster)}")
        report("md5sum", weft.seconds / yardstick, target.times_md5sum)
        print(f"  {costs['small'].seconds / yardstick:.2f} x md5sum if SQLite visits few rows")

    def use_cores(self, trace: Path) -> None:
        for what, sql in (("the load", LOAD), ("the same if SQLite visits few rows", SMALL_LOAD)):
            costs = compare({jobs: self.query(trace, sql, "--jobs", jobs) for jobs in "12"},
                            self.rounds)
            gain = costs["1"].seconds / costs["2"].seconds
            share = statistics.median(
                first_threads_share(self.query(trace, sql, f"--jobs={MANY_JOBS}"))
                for _ in range(self.rounds))
            print(f"{what}: two jobs are {gain:.2f} x as fast as one; target 1.7: "
                  f"{verdict(gain >= 1.7)}")
            report("all CPU time is serial", share, 0.25)

    def show(self, trace: Path) -> None:
        commands = {name: quietly(self.weft, *name.split(), trace)
                    for name in ("top", "top --from -10ms", "print", "tree")}
        costs = compare({"load": self.query(trace), **commands}, self.rounds)
        for name, base, most in (("top --from -10ms", "top", 0.15), ("print", "load", 2.7),
                                 ("tree", "load", 2.9)):
            print(f"{name}: {costs[name].seconds:.2f} s, {costs[name].megabytes:.0f} MB")
            report(f"{base} ({costs[base].seconds:.2f} s)",
                   costs[name].seconds / costs[base].seconds, most)


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    arguments = parser.parse_args()
    if not WORKLOAD.exists():
        raise SystemExit(f"Real shapes: skipped, as the workloads are not in {WORKLOAD}")
    print(f"Real shapes: whole process, warm page cache, median of {arguments.rounds}")
    # In the build folder, since the temporary folder may be memory.
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        bench = Bench(arguments.build.resolve(), Path(folder).resolve(), arguments.rounds)
        recording = bench.make_recording()
        bench.load(recording, Target(15, 0.9))
        bench.use_cores(recording)
        bench.show(recording)
        for name in ("real_pytorch_rocm.json", "real_chrome_116.json.gz"):
            bench.load(bench.make_json(name), Target(8, 0.6))


if __name__ == "__main__":
    main()
