#!/usr/bin/env python3
"""Prints what everyday queries take once a trace is loaded, indexes that they need included.

TRACE_PROCESSOR may give the path of Perfetto's trace_processor, which then runs the same script.
"""

import csv
import os
import statistics
import tempfile
from pathlib import Path

from measure import Command, option_parser, run_once, verdict
from workload import GENERATOR, Workload

# Each ends in one number that depends on all of its answer.
QUERIES = {
    "group by name": """select sum(n * length(name) + total) from (
        select name, count(*) n, sum(dur) total from slice group by name)""",
    "self-join": """select sum(parent.dur - child.dur) from slice child
        join slice parent on parent.id = child.parent_id""",
    "extract_arg": "select sum(extract_arg(arg_set_id, 'bytes')) from slice",
    "join with threads": """select sum(tid * total) from (
        select tid, sum(dur) total from slice join thread_track on thread_track.id = track_id
        join thread using (utid) group by utid)""",
    "one name": "select sum(dur) from slice where name = 'handle_190'",
    "a glob": "select sum(dur) from slice where name glob '*7'",
    "the ten longest": "select sum(dur) from (select dur from slice order by dur desc limit 10)",
}
NOW = "cast((julianday('now') - 2440587.5) * 86400000 as integer)"


def script() -> str:
    """Reads SQLite's clock around each query, which is all that the two programs have in common."""
    lines = ["create temp table log (query, ms, answer)"]
    for name, query in QUERIES.items():
        lines += [f"insert into log values ('{name}', {NOW}, null)",
                  f"update log set answer = ({query}) where query = '{name}'",
                  f"update log set ms = {NOW} - ms where query = '{name}'"]
    return ";\n".join([*lines, "select * from log"])


def time_queries(command: Command, rounds: int) -> dict[str, tuple[float, str]]:
    """Each query's median time in milliseconds, and its answer."""
    runs = [{row[0]: row for row in csv.reader(run_once(command).output.splitlines()) if row}
            for _ in range(rounds)]
    return {name: (statistics.median(int(run[name][1]) for run in runs), runs[0][name][2])
            for name in QUERIES}


def main() -> None:
    parser = option_parser(__doc__, rounds=3)
    arguments = parser.parse_args()
    if not GENERATOR.exists():
        raise SystemExit(f"Queries: skipped, as the workload is not at {GENERATOR}")
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        bench = Workload(arguments.build.resolve() / "weft", Path(folder).resolve(),
                         arguments.rounds)
        path = bench.folder / "queries.sql"
        path.write_text(script())
        ours = time_queries([bench.weft, "query", "--csv", "-f", path, bench.fxt.path],
                            bench.rounds)
        peer = os.environ.get("TRACE_PROCESSOR")
        theirs = time_queries([peer, "-q", path, bench.fxt.path], bench.rounds) if peer else {}
    for name, (time, answer) in ours.items():
        print(f"{name}: {time:.0f} ms")
        if name not in theirs:
            continue
        other_time, other_answer = theirs[name]
        if answer != other_answer:
            raise SystemExit(f"{name}: weft gives {answer}, and trace_processor {other_answer}")
        print(f"  {other_time / max(time, 1):.1f} x as fast as trace_processor"
              f" ({other_time:.0f} ms); target 1: {verdict(time <= other_time)}")


if __name__ == "__main__":
    main()
