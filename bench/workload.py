"""Writes traces of nested spans, with the generator that lies beside the checkout."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from measure import Command

GENERATOR = Path(__file__).resolve().parents[2] / "shared/workload/make_trace.c"
QUERY = "select count(*), sum(dur) from slice"
USUAL_SPANS = 5_000_000
LARGE_SPANS = 50_000_000


class Trace(NamedTuple):
    path: Path
    answer: str


class Workload:
    def __init__(self, weft: Path, folder: Path, rounds: int) -> None:
        self.weft = weft
        self.folder = folder
        self.rounds = rounds
        self.generator = folder / "make_trace"
        subprocess.run(["cc", "-O2", "-o", self.generator, GENERATOR], check=True)
        self.fxt = self.make_trace("fxt", USUAL_SPANS)

    def make_trace(self, form: str, spans: int) -> Trace:
        path = self.folder / f"{spans}.{form}"
        sums = subprocess.check_output([self.generator, form, str(spans), path], text=True)
        os.sync()  # or writing it back would run beside what is measured
        return Trace(path, ",".join(sums.split(",")[:2]))

    def query(self, trace: Trace) -> Command:
        return [self.weft, "query", "--csv", "-q", QUERY, trace.path]
