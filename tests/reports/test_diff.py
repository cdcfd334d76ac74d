"""`weft diff`, on runs whose true durations the tests choose."""

import json
import math
import random
import re
import statistics
import struct
from functools import cache

import fxt_builder as fxt
from profile_builder import span, spans
from support import PARTIAL, USAGE, WHOLE, WeftTest, sweep

REGRESSION = 4
NAMES = [f"step {number}" for number in range(50)]
PAIRS = sweep(200)


@cache
def complete(name):
    """The bytes of a complete event, before and after its start."""
    event = fxt.complete(0, 0, name)
    return event[:8], event[16:-8]


def run_of(durations):
    """Takes a list for each name."""
    records, now = [], 0
    for name, some in durations.items():
        head, middle = complete(name)
        for duration in map(round, some):
            records += head, struct.pack("<Q", now), middle, struct.pack("<Q", now + duration)
            now += duration + 1
    return fxt.trace(b"".join(records))


@cache
def deviates():
    """Log-normal with a spread of 20%, and one in a hundred held up tenfold."""
    rng = random.Random(0)
    return [rng.lognormvariate(0, 0.2) * (10 if rng.random() < 0.01 else 1) for _ in range(10**5)]


def noisy_run(rng, count, slower=(), jitter=0.005, pace=1):
    """Each name is also a little off for the whole run."""
    scales = {name: 10_000 * (1 + number) * rng.lognormvariate(0, jitter) * pace
              * (1.15 if name in slower else 1) for number, name in enumerate(NAMES)}
    return run_of({name: map(scale.__mul__, rng.choices(deviates(), k=count))
                   for name, scale in scales.items()})


class DiffTest(WeftTest):
    def diff(self, *options, status=WHOLE):
        output = self.weft("diff", "--json", "old", "new", *options, status=status).stdout
        return {row["name"]: row for row in json.loads(output)}

    def gate(self):
        """The names that it fires for."""
        result = self.weft("diff", "--fail-above", "5", "old", "new", status=(WHOLE, REGRESSION))
        named = re.findall(r"(?m)^weft: (.*) (?:got slower|fails more)", result.stderr)
        self.assertEqual(bool(named), result.returncode == REGRESSION)
        return named

    def write_runs(self, side, runs):
        for number, run in enumerate(runs):
            self.write(run, f"{side}/{number}")


class Gate(DiffTest):
    def test_it_keeps_quiet_without_a_change_and_finds_one_name_in_fifty(self):
        false_alarms = found = 0
        for seed in PAIRS:
            rng = random.Random(seed)
            self.write(noisy_run(rng, 300), "old")
            self.write(noisy_run(rng, 300), "new")
            false_alarms += bool(self.gate())
            slower = rng.choice(NAMES)
            self.write(noisy_run(rng, 300, [slower]), "new")
            found += slower in self.gate()
        print(f"of {len(PAIRS)} pairs: {false_alarms} false alarms, {found} found")
        self.assertLessEqual(false_alarms, 2)
        self.assertGreaterEqual(found, len(PAIRS) - 2)

    def test_the_spread_between_runs_is_noise(self):
        """Within a run, each of these differences is certain."""
        rng, alarms = random.Random(1), 0
        for _ in range(20):
            for side in ("old", "new"):
                self.write_runs(side, [noisy_run(rng, 20, pace=rng.lognormvariate(0, 0.3))
                                       for _ in range(3)])
            alarms += bool(self.gate())
        self.assertEqual(alarms, 0)

    def test_several_runs_find_what_one_cannot(self):
        rng = random.Random(2)
        self.write_runs("old", [noisy_run(rng, 40) for _ in range(8)])
        self.write_runs("new", [noisy_run(rng, 40, ["step 7"]) for _ in range(8)])
        self.assertEqual(self.gate(), ["step 7"])

    def test_names_that_stray_both_ways_show_the_noise_of_single_runs(self):
        rng = random.Random(3)
        for side in ("old", "new"):
            self.write(noisy_run(rng, 1000, jitter=0.05), side)
        self.assertGreater(sum(row["change"] > 8 for row in self.diff().values()), 2)
        self.assertEqual(self.gate(), [])

    def test_a_change_in_most_names_is_no_noise(self):
        rng = random.Random(4)
        self.write(noisy_run(rng, 1000), "old")
        self.write(noisy_run(rng, 1000, NAMES[:40]), "new")
        self.assertEqual(sorted(self.gate()), sorted(NAMES[:40]))

    def test_a_slow_stretch_of_one_run_is_noise(self):
        self.write(run_of({"a": [1000] * 3000}), "old")
        self.write(run_of({"a": [1000] * 2500 + [3000] * 500}), "new")
        row = self.diff()["a"]
        self.assertGreater(row["change"], 5)
        self.assertLess(row["change_low"], 0)

    def test_a_tail(self):
        rng = random.Random(5)
        usual = rng.choices(deviates(), k=4000)
        self.write(run_of({"a": [1000 * one for one in usual]}), "old")
        self.write(run_of({"a": [1000 * one * (3 if one > 1.35 else 1) for one in usual]}), "new")
        self.assertEqual(self.diff()["a"]["verdict"], "slower tail")
        self.assertEqual(self.gate(), ["a"])

    def test_a_few_very_slow_spans(self):
        rng = random.Random(6)
        for side, factor in (("old", 1), ("new", 100)):
            self.write_runs(side, [run_of({"a": [rng.gauss(1000, 20) * (factor if i < 8 else 1)
                                                 for i in range(100)]}) for _ in range(5)])
        self.assertEqual((self.diff()["a"]["verdict"], self.gate()), ("slower mean", ["a"]))

    def test_large_changes_both_ways_are_no_noise(self):
        self.write(run_of({name: [1000] * 30 for name in NAMES[:10]}), "old")
        self.write(run_of({name: [2000 if name < "step 5" else 500] * 30 for name in NAMES[:10]}),
                   "new")
        self.assertEqual(sorted(self.gate()), NAMES[:5])

    def test_a_span_that_no_longer_ends(self):
        self.write(spans(span("job", 0, 5)), "old")
        self.write(spans(span("job", 0, None)), "new")
        self.assertEqual((self.diff()["job"]["verdict"], self.gate()), ("never ends", ["job"]))

    def test_a_certain_change_must_also_be_large(self):
        self.write(run_of({"a": [1000] * 20, "b": [1000] * 20}), "old")
        self.write(run_of({"a": [1040] * 20, "b": [500] * 20}), "new")
        self.assertEqual([row["verdict"] for row in self.diff().values()], ["faster", "slower"])
        self.assertEqual(self.gate(), [])
        self.assertEqual(self.diff("--fail-above", "3.9%", status=REGRESSION)["a"]["regression"], 1)

    def test_one_span_cannot_be_judged(self):
        self.write(run_of({"a": [10]}), "old")
        self.write(run_of({"a": [1000]}), "new")
        self.assertEqual(self.diff()["a"]["verdict"], "too few")
        self.assertIn("several runs", self.weft("diff", "--fail-above=5", "old", "new").stderr)


def requests(outcomes):
    """Takes a duration and a result for each."""
    made, now = [], 0
    for duration, result in outcomes:
        made.append(span("query", now, now + round(duration), result=result))
        now += round(duration) + 1
    return spans(*made)


class WorkAndFailures(DiffTest):
    def compare(self, old, new, runs):
        for side, make in (("old", old), ("new", new)):
            self.write_runs(side, [requests(make()) for _ in range(runs)])
        return self.gate()

    def verdict(self, *options, status=(WHOLE, REGRESSION)):
        return self.diff("--fail-above=5", *options, status=status)["query"]["verdict"]

    def test_ten_times_the_queries(self):
        rng = random.Random(7)
        for runs in (1, 5):
            self.assertEqual(self.compare(lambda: [(rng.gauss(1000, 50), 0) for _ in range(30)],
                                          lambda: [(rng.gauss(1000, 50), 0) for _ in range(300)],
                                          runs), ["query"])
            self.assertEqual(self.verdict(), "more time")
            self.assertAlmostEqual(self.diff()["query"]["total_change"], 900, delta=40)

    def test_queries_that_are_quick_because_they_fail(self):
        for runs in (1, 5):
            self.assertEqual(self.compare(lambda: [(1000, 0)] * 100, lambda: [(20, 5)] * 100, runs),
                             ["query"])
            self.assertEqual(self.verdict(), "more failures")

    def test_a_few_in_a_hundred_fail(self):
        rng = random.Random(8)
        self.assertEqual(self.compare(
            lambda: [(1000, int(rng.random() < 0.005)) for _ in range(1000)],
            lambda: [(1000, int(rng.random() < 0.04)) for _ in range(1000)], 3), ["query"])

    def test_counts_and_failures_that_vary_by_chance(self):
        rng, alarms = random.Random(9), 0

        def run():
            count = sum(rng.random() < 0.2 for _ in range(1000))
            return [(rng.choice(deviates()) * 1000, int(rng.random() < 0.02)) for _ in range(count)]

        for runs in (1, 4):
            alarms += sum(bool(self.compare(run, run, runs)) for _ in sweep(60))
        self.assertLessEqual(alarms, 2)

    def test_noise_that_could_hide_the_threshold(self):
        for spread, verdict in ((1, "noise"), (300, "inconclusive")):
            for side in ("old", "new"):
                self.write_runs(side, [requests([(1000 + i * spread, 0)] * 9) for i in (-1, 0, 1)])
            self.assertEqual(self.verdict(status=WHOLE), verdict)
            self.assertEqual("inconclusive" in self.weft("diff", "--fail-above=5", "old",
                                                         "new").stderr, verdict != "noise")

    def test_a_run_with_a_loss_is_not_faster(self):
        whole, quick = run_of({"query": [1000] * 400}), run_of({"query": [500] * 400})
        self.write(whole, "old")
        for new, verdict in ((quick, "faster"), (quick[:-4], "inconclusive"),
                             (whole[:len(whole) // 16 * 8 + 4], "inconclusive")):
            self.write(new, "new")
            self.assertEqual(self.verdict(status=(WHOLE, PARTIAL)), verdict)
        self.assertEqual(self.weft("diff", "--fail-above=5", "new", "old", status=PARTIAL)
                         .stderr.count("got slower"), 0)


def lossy(trace):
    return trace + fxt.buffer_full(0)


class Losses(DiffTest):
    def compare(self, old, new):
        self.write(old, "old")
        self.write(new, "new")
        return self.diff()["query"]["verdict"], self.gate()

    def test_the_same_run_less_some_spans_is_no_finding(self):
        whole = run_of({"query": [1000, 1000, 1000, 2000] * 300})
        for left in ([1000, 1000, 1000], [1000, 1000, 2000]):
            part = lossy(run_of({"query": left * 300}))
            self.assertEqual(self.compare(whole, part), ("inconclusive", []))
            self.assertEqual(self.compare(part, whole), ("inconclusive", []))

    def test_a_loss_does_not_hide_a_larger_change(self):
        old, new = lossy(run_of({"query": [1000] * 390})), lossy(run_of({"query": [1200] * 400}))
        self.assertEqual(self.compare(old, new), ("slower", ["query"]))

    def test_a_span_that_a_loss_cuts_may_have_ended(self):
        begin, end = fxt.begin(0, "query"), fxt.end(50)
        self.assertEqual(self.compare(fxt.trace(begin, end), lossy(fxt.trace(begin)) + end),
                         ("inconclusive", []))

    def test_a_loss_of_no_span_does_not_open_the_gate(self):
        def run(count):
            dump = {"ph": "v", "name": "dump", "ts": 0, "pid": 1, "tid": 1}
            return json.dumps([dump] + [dict(dump, ph="X", name="query", ts=20 * i, dur=10)
                                        for i in range(count)]).encode()

        self.assertEqual(self.compare(run(30), run(300)), ("more time", ["query"]))
        self.assertIn("json_memory_dumps", self.stats("old"))

    def test_a_conversion_keeps_the_loss(self):
        quick = run_of({"query": [500] * 400})
        self.write(run_of({"query": [1000] * 400}), "old")
        for source in (lossy(quick), quick[:-4]):
            for ending in ("fxt", "pftrace", "json", "ctf"):
                self.write(source, "source")
                self.weft("convert", "source", "-o", f"once.{ending}", status=(WHOLE, PARTIAL))
                self.weft("convert", f"once.{ending}", "-o", "new", "--to", "fxt")
                self.assertEqual(self.stats("new")["earlier_losses"], 1, ending)
                self.assertEqual(self.diff()["query"]["verdict"], "inconclusive", ending)


class Figures(DiffTest):
    def test_the_interval_between_runs_is_students(self):
        old, new = [1000, 1100, 950], [1300, 1210, 1450]
        self.write_runs("old", [run_of({"a": [one]}) for one in old])
        self.write_runs("new", [run_of({"a": [one]}) for one in new])
        logs = [list(map(math.log, side)) for side in (old, new)]
        shift = statistics.mean(logs[1]) - statistics.mean(logs[0])
        t = 5.597568  # for 0.9975 and 4 degrees of freedom: the mean is a second test
        margin = t * math.sqrt(sum(map(statistics.variance, logs)) / 3)
        row = self.diff()["a"]
        for key, value in (("change", 0), ("change_low", -margin), ("change_high", margin)):
            self.assertAlmostEqual(row[key], 100 * math.expm1(shift + value), 2)
        self.assertEqual((row["old_p50"], row["new_p50"], row["time"]), (1000, 1300, 303))

    def test_the_change_leaves_out_a_tenth_at_each_end(self):
        self.write(run_of({"a": [100] * 10}), "old")
        self.write(run_of({"a": [1, 10**9] + [100] * 4 + [400] * 4}), "new")
        self.assertAlmostEqual(self.diff()["a"]["change"], 100)

    def test_names_and_paths(self):
        self.write(spans(span("get", 0, 100, span("read", 10, 40)), span("read", 200, 210),
                         span("legacy", 300, 307)), "old")
        self.write(spans(span("get", 0, 150, span("read", 10, 100, result=5),
                              span("zip", 100, 100)),
                         span("read", 200, 210), span("open", 300, None)), "new")
        keys = ("verdict", "time", "old_count", "new_count", "old_self", "new_self", "new_failures",
                "new_unfinished")
        self.assertEqual([(name, *map(row.get, keys)) for name, row in self.diff().items()], [
            ("legacy", "gone", -7, 1, 0, 7, 0, 0, 0), ("open", "new", 0, 0, 1, 0, 0, 0, 1),
            ("zip", "new", 0, 0, 1, 0, 0, 0, 0), ("read", "noise", 60, 2, 2, 40, 100, 1, 0),
            ("get", "too few", 50, 1, 1, 70, 60, 0, 0)])
        by_path = {name: row["time"] for name, row in self.diff("--by", "path").items()}
        self.assertEqual(by_path, {"legacy": -7, "open": 0, "get > zip": 0, "get > read": 60,
                                   "get": 50, "read": 0})
        self.assertEqual(list(self.diff("--by=path", "--name=re*")), ["get > read", "read"])

    def test_markdown_keeps_names_as_text(self):
        names = {"a|b": "`a\\|b`", "`x` @me": "`` `x` @me ``", "</details>\n#": "`</details>\\n#`",
                 "c\\|d": "`c\\\\x7cd`"}
        self.write(run_of({name: [100] * 9 for name in [*names, "same"]}), "old")
        self.write(run_of({name: [200] * 9 for name in names} | {"same": [100] * 9}), "new")
        lines = self.lines("diff", "--markdown", "--fail-above=5", "old", "new", status=REGRESSION)
        self.assertEqual(lines[0], "**4 of 5 got more than 5% worse.**")
        for cell in names.values():
            self.assertIn(f"| {cell} | **slower** | +900 ns | +100% (+100% to +100%)"
                          " | 100 ns → 200 ns | 100 ns → 200 ns | 900 ns → 1.80 us | 9 | 0 |",
                          lines)


class Sides(DiffTest):
    def test_a_folder_with_other_files_and_damage(self):
        run = run_of({"a": [100] * 9})
        self.write_runs("old", [run, run])
        self.write_runs("new", [run])
        self.write(b"\xff notes", "new/README")
        self.assertRegex(self.weft("diff", "old", "new").stderr,
                         r"\Aweft: note: new/README: .*\n\Z")
        self.write(run[:-4], "new/cut")
        result = self.weft("diff", "old", "new", status=PARTIAL)
        self.assertEqual(result.stderr.count("new/cut"), 1)
        self.assertIn(b"2 old and 2 new", result.stdout)
        self.write(b"", "new/cut")
        self.assertIn("cut: the file is empty",
                      self.weft("diff", "old", "new", status=PARTIAL).stderr)

    def test_a_folder_of_ctf_is_one_run(self):
        self.write(run_of({"a": [100] * 9}), "old")
        for path in ("new", "runs/first", "runs/second", "session/ust", "session/kernel"):
            (self.folder / path).parent.mkdir(exist_ok=True)
            self.weft("convert", "old", "--to", "ctf", "-o", path)
        self.assertIn(b"1 old and 2 new", self.weft("diff", "new", "runs").stdout)
        self.assertIn(b"1 old and 1 new", self.weft("diff", "new", "session").stdout)

    def test_nothing_to_compare_does_not_pass_the_gate(self):
        self.write(run_of({"a": [1]}), "old")
        self.write(fxt.trace(), "new")
        self.assert_refused(["diff", "--fail-above=5", "old", "new"], "new: there are no spans")
        self.assert_refused(["diff", "old", "missing"], "missing: No such")

    def test_usage(self):
        for words, pattern in (("old", "OLD and NEW"), ("a b --by x", "name or path"),
                               ("a b --fail-above nan", "percentage"),
                               ("a b --markdown --json", "choose")):
            self.assert_refused(["diff", *words.split()], pattern, status=USAGE)
