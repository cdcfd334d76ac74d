"""Samples know their span: `slice_id`, `stack_frames`, and --in and --failed."""

import json
import random
import re
from pathlib import Path

import perfetto_builder as pb
from profile_builder import Profile, span, spans
from support import TRACE, USAGE, WeftTest

SPAN_NAMES = "select s.ts, slice.name from {} s left join slice on slice.id = s.slice_id"


def random_spans(rng, start, stop, names):
    """Spans between those times, and each one's name, start and end, the outer ones first."""
    events, listed = [], []
    cuts = sorted(rng.choices(range(start, stop + 1), k=2 * rng.randrange(4)))
    for begin, end in zip(cuts[::2], cuts[1::2]):
        name = f"s{next(names)}"
        inner, inner_listed = random_spans(rng, begin, end, names) if end - begin > 4 else ([], [])
        events += span(name, begin, end, inner)
        listed += [(name, begin, end), *inner_listed]
    return events, listed


class SliceId(WeftTest):
    def test_random_spans_and_samples_in_any_order(self):
        for seed in range(8):
            rng, profile = random.Random(seed), Profile()
            events, listed = random_spans(rng, 1, 300, iter(range(10 ** 6)))
            times = rng.sample(range(1, 302), 301) if seed % 2 else range(1, 302)
            for ts in times:
                profile.sample(["f"], ts=ts)
            expected = [(ts, next((name for name, start, stop in reversed(listed)
                                   if start <= ts < stop), None)) for ts in times]
            self.assert_rows(SPAN_NAMES.format("perf_sample"), expected,
                             self.write(spans(events, span("last", 400, 401)), "spans"),
                             self.write(profile.bytes()))

    def test_own_thread_first_then_a_namesake_and_no_other(self):
        profile = Profile().thread("t")
        profile.packets.append(pb.span(10, 20, "own", 1002) + pb.instant(25, "instant", 1002))
        for ts in (15, 25, 45):
            profile.sample(["f"], ts=ts)
        profile.sample(["f"], ts=16, pid=5)
        self.assert_rows(SPAN_NAMES.format("perf_sample"),
                         [(15, "own"), (16, None), (25, "namesake"), (45, None)],
                         self.write(spans(span("namesake", 12, 30), span("other", 1, 99, tid=3)),
                                    "spans"), self.write(profile.bytes()))

    def test_a_span_that_never_ended_lasts_as_long_as_the_one_around_it(self):
        inner = span("inner", 2000, 3000)
        inner[-1]["args"] = {"weft_unfinished": True}
        profile = Profile()
        for ts in (1500, 2500, 3500, 9000):
            profile.sample(["f"], ts=ts)
        self.assert_rows(
            SPAN_NAMES.format("perf_sample"),
            [(1500, "around"), (2500, "inner"), (3500, "outer"), (9000, "outer")],
            self.write(spans(span("outer", 0, None, span("around", 1000, 3000, inner))), "spans"),
            self.write(profile.bytes()))

    def test_samples_that_a_process_took_of_itself(self):
        profile = Profile().sample(["f"], ts=5000)
        profile.packets += [
            pb.packet(thread=pb.thread_descriptor(pid=1, tid=2, reference_us=1)),
            pb.packet(streaming=pb.streaming_profile(stacks=[1, 1], deltas_us=[1, 6]))]
        self.assert_rows(SPAN_NAMES.format("cpu_profile_stack_sample"), [(2000, "a"), (8000, None)],
                         self.write(spans(span("a", 0, 3000), span("b", 4000, 6000)), "spans"),
                         self.write(profile.bytes()))


class StackFrames(WeftTest):
    def test_inlined_functions_are_spelled_out(self):
        self.write(Profile().sample(["main", ("parse", "next")]).sample([]).bytes())
        self.assertEqual(self.rows("select f.* from perf_sample, stack_frames(callsite_id) f"),
                         [(0, "next", "app.c", 10, "/app"), (1, "parse", "app.c", 11, "/app"),
                          (2, "main", None, None, "/app")])

    def test_no_such_stack(self):
        self.write(Profile().sample(["main"]).bytes())
        for argument in ("0", "-1", "2", "4294967297", "null", "'x'"):
            self.assert_rows(f"select * from stack_frames({argument})", [])
        self.assert_refused(["query", "-q", "select * from stack_frames", TRACE], "of a callsite")


class Inside(WeftTest):
    def setUp(self):
        super().setUp()
        self.write(spans(span("handle", 10, 20),
                         span("handle", 30, 60, span("db", 40, 50), result=5),
                         span("sweep", 70, 80, result=1)), "spans")
        profile = Profile()
        for ts, name in ((5, "idle"), (15, "good"), (35, "bad"), (45, "query"), (75, "swept")):
            profile.sample(["main", name], ts=ts)
        self.source = ["spans", self.write(profile.bytes())]

    def own_weights(self, *options):
        rows = json.loads(self.weft("top", "--json", *options, *self.source).stdout)
        return {row["function"]: row["self"] for row in rows if row["self"]}

    def test_the_query_in_the_manual(self):
        manual = (Path(__file__).parents[2] / "docs/sql.md").read_text()
        query = re.search(r"-- Which functions ran inside the failed.*\n([^;]*)", manual)[1]
        self.assert_rows(query, [("main", 2), ("bad", 1), ("query", 1)], *self.source)

    def test_filters_of_samples(self):
        for options, names in (("--in handle", "good bad query"),
                               ("--in h* --failed", "bad query"), ("--failed", "bad query swept"),
                               ("--in db --in sweep", "query swept"),
                               ("--in handle --from 33", "bad query")):
            self.assertEqual(self.own_weights(*options.split()), dict.fromkeys(names.split(), 1))

    def test_filters_of_spans(self):
        self.assertEqual(self.own_weights("--of", "spans", "--in", "handle", "--failed"),
                         {"handle": 20, "db": 10})
        self.assertEqual(self.own_weights("--of", "spans", "--in", "handle", "--name", "db"),
                         {"db": 10})

    def test_nothing_inside(self):
        self.assert_refused(["top", "--in", "db", "--failed", *self.source], "no failed span")
        self.assert_refused(["top", "--in", "db", "--until", "42", *self.source], "none of the sa")
        self.assertIn("do not know their span", self.weft(
            "top", "--of", "peak", "--in", "db", *self.source, status=USAGE).stderr)
