#!/usr/bin/env python3
"""Prints how long a trace's spans take to reach DuckDB through Arrow, against their load."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import duckdb

import weft
from measure import option_parser, report
from workload import Trace, Workload

MOST_SHARE = 0.5
# The stream has every column, whichever of them DuckDB then looks at.
SPANS = "select * from slice"
IN_DUCKDB = "select name, count(*), sum(dur) from spans group by name"


def time_once(trace: Trace) -> tuple[float, float]:
    engine = duckdb.connect()
    start = time.perf_counter()
    with weft.open(trace.path) as opened:
        loaded = time.perf_counter()
        engine.register("spans", opened.query(SPANS))
        groups = engine.sql(IN_DUCKDB).fetchall()
        end = time.perf_counter()
    sums = ",".join(str(sum(group[column] for group in groups)) for column in (1, 2))
    if sums != trace.answer:
        raise SystemExit(f"DuckDB has {sums}, and the generator made {trace.answer}")
    return loaded - start, end - loaded


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("--spans", type=int, default=5_000_000)
    arguments = parser.parse_args()
    os.environ["WEFT_CACHE"] = "off"
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        bench = Workload(arguments.build / "weft", Path(folder).resolve(), arguments.rounds)
        for form in ("fxt", "json"):
            trace = bench.make_trace(form, arguments.spans)
            rounds = [time_once(trace) for _ in range(bench.rounds)]
            trace.path.unlink()
            load, handing = (statistics.median(times) for times in zip(*rounds))
            print(f"{arguments.spans:,} spans of {form}: {load * 1e3:.0f} ms to load,"
                  f" {handing * 1e3:.0f} ms through Arrow and a GROUP BY in DuckDB")
            report("the load", handing / load, MOST_SHARE)


if __name__ == "__main__":
    main()
