#!/usr/bin/env python3
"""Prints what `weft why` costs beside a load, on a service that `record --off-cpu` has recorded."""

import subprocess
import tempfile
from pathlib import Path

from measure import Cost, compare, option_parser, report

ROOT = Path(__file__).resolve().parents[1]
REQUESTS = 1_000_000
# It loads the arguments, and SQLite visits few rows.
LOAD = "select count(*) from thread; select count(*) from (select * from args limit 1)"


def measure(weft: Path, program: Path, requests: int, rounds: int) -> dict[str, Cost]:
    trace = program.with_suffix(".fxt")
    subprocess.run([weft, "record", "--off-cpu", "-o", trace, program, str(requests)], check=True)
    costs = compare({"load": [weft, "query", "-q", LOAD, trace],
                     "why": [weft, "why", "--name", "request", trace]}, rounds)
    print(f"why over {requests:,} requests, {trace.stat().st_size / 1e6:.0f} MB: "
          f"{costs['why'].seconds:.2f} s, {costs['why'].megabytes:.0f} MB")
    return costs


def main() -> None:
    options = option_parser(__doc__, rounds=3).parse_args()
    build = options.build.resolve()
    with tempfile.TemporaryDirectory(dir=build) as folder:
        program = Path(folder) / "service"
        subprocess.run(["cc", "-O2", "-g", f"-I{ROOT}/include", "-o", program,
                        ROOT / "bench/profile/service.c", build / "libweft.a", "-pthread"],
                       check=True)
        few = measure(build / "weft", program, REQUESTS // 10, options.rounds)
        many = measure(build / "weft", program, REQUESTS, options.rounds)
    load = many["load"].seconds
    report(f"the load ({load:.2f} s)", many["why"].seconds / load, 3)
    print(f"  {many['why'].seconds / few['why'].seconds:.1f} x as long as over a tenth of them")


if __name__ == "__main__":
    main()
