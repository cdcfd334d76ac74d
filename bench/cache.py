#!/usr/bin/env python3
"""Prints what the cache saves a second command, and what filling it costs the first."""

import os
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import Command, option_parser, run_once, verdict
from workload import GENERATOR, USUAL_SPANS, Workload

SMALL_QUERY = "select count(*) from thread; select name, dur from slice where id = 1000"
WARM_ROUNDS = 15  # they are short, and so noisy
MOST_WARM_SHARE, MOST_FILL_COST = 0.1, 0.15
MOST_GROWTH = 1.25  # what still counts as no slower, for a time of a few milliseconds


class Times(NamedTuple):
    off: float
    cold: float
    warm: float

    def __str__(self) -> str:
        return (f"{self.off * 1e3:.0f} ms with no cache, {self.cold * 1e3:.0f} ms to fill it"
                f" ({self.cold / self.off - 1:+.0%}), {self.warm * 1e3:.1f} ms from it"
                f" ({self.warm / self.cold:.3f} of the first)")


def time_states(command: Command, cache: Path, rounds: int, warm_rounds: int) -> Times:
    answers = set()

    def seconds(setting: str | Path) -> float:
        os.environ["WEFT_CACHE"] = str(setting)
        cost = run_once(command)
        answers.add(cost.output)
        return cost.seconds

    off, cold = [], []
    for _ in range(rounds):
        shutil.rmtree(cache, ignore_errors=True)
        off.append(seconds("off"))
        cold.append(seconds(cache))
    warm = [seconds(cache) for _ in range(warm_rounds)]
    if len(answers) != 1:
        raise SystemExit(f"the cache changes the answer: {answers}")
    return Times(*(statistics.median(each) for each in (off, cold, warm)))


def report(bench: Workload, spans: int) -> None:
    def times(*words: str | Path, warm_rounds: int = WARM_ROUNDS) -> Times:
        return time_states([bench.weft, *words], bench.folder / "cache", bench.rounds, warm_rounds)

    trace, tenfold = (bench.make_trace("fxt", count).path for count in (spans, 10 * spans))
    small, large = (times("query", "-q", SMALL_QUERY, path) for path in (trace, tenfold))
    print(f"A small query of {spans:,} spans: {small}")
    print(f"  target {MOST_WARM_SHARE}: {verdict(small.warm <= MOST_WARM_SHARE * small.cold)}")
    print(f"The same of ten times as many: {large}")
    print(f"  target no slower: {verdict(large.warm <= MOST_GROWTH * small.warm)}")
    print(f"  target at most {MOST_FILL_COST:.0%} to fill:",
          verdict(all(each.cold <= (1 + MOST_FILL_COST) * each.off for each in (small, large))))
    for form in ("fxt", "json"):
        path = bench.make_trace(form, spans).path
        print(f"top of {form}: {times('top', path, warm_rounds=bench.rounds)}")


def main() -> None:
    parser = option_parser(__doc__, rounds=3)
    parser.add_argument("--spans", type=int, default=USUAL_SPANS)
    arguments = parser.parse_args()
    if not GENERATOR.exists():
        raise SystemExit(f"Cache: skipped, as the workload is not at {GENERATOR}")
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        report(Workload(arguments.build.resolve() / "weft", Path(folder).resolve(),
                        arguments.rounds), arguments.spans)


if __name__ == "__main__":
    main()
