#!/usr/bin/env python3
"""Prints what questions about time cost beside a load, and how that grows with the trace."""

import os
import subprocess
import tempfile
from pathlib import Path

from measure import Cost, compare, option_parser, report
from workload import GENERATOR

ROOT = Path(__file__).resolve().parents[1]
SERVICE = GENERATOR.with_name("requests.c")
REQUESTS, SPANS_IN_REQUEST = 1_000_000, 5
LOAD = "select count(*), sum(dur) from slice; select count(*) from args"
QUERIES = {
    "a counter's value at each request": """
        select sum((select value from counter c join counter_track t on t.id = c.track_id
                    where t.name glob 'queue*' and c.ts <= s.ts order by c.ts desc limit 1))
        from slice s where s.name = 'request'""",
    "the next request": """
        select sum((select min(n.ts) from slice n
                    where n.name = 'request' and n.ts > s.ts) - s.ts)
        from slice s where s.name = 'request'""",
    "a join on overlap": """
        select count(*) from slice a join slice b on a.ts < b.ts + b.dur and b.ts < a.ts + a.dur
        where a.name = 'request' and b.name = 'render'""",
    "a join on extract_arg": """
        select count(*) from slice a join slice b
        on extract_arg(a.arg_set_id, 'request') = extract_arg(b.arg_set_id, 'request')
        where a.name = 'request' and b.name = 'query'""",
}


def measure(weft: Path, program: Path, requests: int, rounds: int) -> dict[str, Cost]:
    trace = program.with_name(f"{requests}.fxt")
    subprocess.run([program, str(requests * SPANS_IN_REQUEST)], check=True,
                   env=os.environ | {"WEFT_TRACE": str(trace)})
    os.sync()
    return compare({name: [weft, "query", "-q", sql, trace]
                    for name, sql in {"load": LOAD, **QUERIES}.items()}, rounds)


def main() -> None:
    options = option_parser(__doc__, rounds=3).parse_args()
    if not SERVICE.exists():
        raise SystemExit(f"Questions about time: skipped, as the workload is not at {SERVICE}")
    build = options.build.resolve()
    with tempfile.TemporaryDirectory(dir=build) as folder:
        program = Path(folder) / "service"
        subprocess.run(["cc", "-O2", f"-I{ROOT}/include", "-o", program, SERVICE,
                        build / "libweft.a", "-pthread"], check=True)
        few = measure(build / "weft", program, REQUESTS // 10, options.rounds)
        many = measure(build / "weft", program, REQUESTS, options.rounds)
    for name in QUERIES:
        print(f"{name}, with the load: {many[name].seconds:.2f} s")
        report(f"the load ({many['load'].seconds:.2f} s)",
               many[name].seconds / many["load"].seconds, 5)
        report("the time for a tenth of the requests", many[name].seconds / few[name].seconds, 15)


if __name__ == "__main__":
    main()
