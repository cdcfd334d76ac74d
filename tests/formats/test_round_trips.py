"""Any writer after any other keeps the tables the same, apart from the losses that it reports."""

import json
import math
import random

import fxt_builder as fxt
import perfetto_builder as pb
import recording_builder as recorded
from comparing import count_of
from conversions import FORMATS, ConversionTest
from fxt_samples import EVERYTHING, spans
from random_sources import each_source, profile, system
from support import PARTIAL, TRACE

SAMPLES = "(select ts from perf_sample union all select ts from cpu_profile_stack_sample)"


class RoundTrips(ConversionTest):
    def assert_every_pair_converts(self, label=""):
        source = self.contents(TRACE)
        for first in FORMATS:
            with self.subTest(label, first=first):
                middle, _ = self.assert_converts(source, first, "middle", TRACE)
                for second in FORMATS:
                    with self.subTest(second=second):
                        self.assert_converts(middle, second, "last", "middle")
        return source

    def test_random_traces(self):
        filled = set()
        for label, data in each_source(seeds=2):
            self.write(data)
            contents = self.assert_every_pair_converts(label)
            filled |= {name for name, rows in contents.items() if rows}
        self.assertEqual(filled, set(contents))

    def test_every_kind_of_fxt_record(self):
        self.write(EVERYTHING)
        self.assert_every_pair_converts()

    def test_a_parent_on_another_thread_gets_one_arrow(self):
        self.write(recorded.recording(recorded.span("parent", 1, 9, 7),
                                      recorded.span("child", 4, 12, 8, parent=7, on=(1, 3))))
        for source, output in ((TRACE, "a.pftrace"), (TRACE, "b.json"), ("b.json", "c.pftrace")):
            self.weft("convert", source, "-o", output)
            self.assertEqual(self.contents(output)["flows"], [(1, 8, "parent", 4, 8, "child")])

    def test_arguments_that_only_look_like_wefts_stay(self):
        args = {"weft_id": "mine", "weft_parent": 1, "weft_level": "high", "weft_track": "t"}
        self.write(fxt.trace(fxt.instant(1, "a", args=args)))
        source = self.assert_every_pair_converts()
        self.assertEqual({row.key: row.value for row in source["args"]}, args)

    def test_a_piece_opens_alone(self):
        self.write(fxt.trace(
            fxt.process_name(1, "app"), fxt.thread_name(1, 2, "main"), fxt.begin(1, "across"),
            fxt.complete(2, 3, "early"), fxt.complete(20, 21, "inside"), fxt.end(40),
            fxt.complete(20, 21, "elsewhere", on=(5, 6)), fxt.complete(50, 51, "late")))
        for form in FORMATS:
            self.convert(form, "piece", "--from=10", "--until=30", "--pid=1", TRACE)
            piece = self.contents("piece")
            self.assert_same_rows([(s.name, s.ts, s.dur, s.tid) for s in piece["slices"]],
                                  [("across", 1, 39, 2), ("inside", 20, 1, 2)], form)
            self.assertIn((1, 2, "app", "main"), piece["threads"])

    def test_counters_of_one_name_stay_apart(self):
        self.write(b"".join(pb.track(uuid, name="load", counter=b"")
                            + pb.event(pb.COUNTER, 5, uuid=uuid, value=uuid) for uuid in (1, 2)))
        for form in FORMATS:
            self.convert(form, "out", TRACE)
            self.assert_rows("select count(distinct track_id) from counter", [(2,)], "out")

    def test_a_reused_tid_stays_another_thread(self):
        self.write(b"".join(pb.thread(n, 5, 6) + pb.begin(n, "open", n) for n in (1, 2)))
        for form in FORMATS:
            losses = self.convert(form, "out", TRACE)
            self.assertEqual(count_of(losses, "pids and tids"), form != "perfetto")
            self.assert_rows("select depth from slice", [(0,), (0,)], "out")


class NegativeTimes(ConversionTest):
    SPANS = [("early", -30.5, 30.5), ("across", -10, 15), ("late", 0, 100)]
    TIMES = "select name, ts, dur from slice"

    def save(self, spans, name=TRACE):
        return self.write(json.dumps([
            {"ph": phase, "name": label, "pid": 1, "tid": tid, "ts": at}
            for tid, (label, ts, dur) in reversed(list(enumerate(spans, 1)))
            for phase, at in (("B", ts), ("E", ts + dur))]).encode(), name)

    def test_all_times_move_by_whole_microseconds(self):
        self.save(self.SPANS)
        for form in (*FORMATS, "ctf"):
            with self.subTest(form):
                stderr = self.weft("convert", TRACE, "--to", form, "-o", form).stderr
                self.assertIn("31000 ns later", stderr)
                self.assert_rows(self.TIMES, [(name, (ts + 31) * 1000, dur * 1000)
                                              for name, ts, dur in self.SPANS], form)

    def test_a_piece_that_has_none_keeps_its_times(self):
        self.save(self.SPANS)
        self.assertEqual(self.convert("fxt", "out", "--name=late", TRACE), {})
        self.assert_rows(self.TIMES, [("late", 0, 100_000)], "out")

    def test_a_later_input_that_an_offset_moves(self):
        self.save([("first", 5, 1)] * 2000, "first")
        self.save([("moved", 1, 4)], "second")
        self.convert("fxt", "out", "first", "second", "--offset", "second=-3us")
        self.assert_rows("select distinct name, ts, dur from slice",
                         [("first", 7000, 1000), ("moved", 0, 4000)], "out")

    def test_the_time_of_day_stays(self):
        self.write(pb.snapshot((pb.BOOTTIME, 0), (pb.REALTIME, 10**18)) + pb.span(-7000, 9, "a"))
        for form in ("fxt", "perfetto"):
            self.convert(form, "out", TRACE)
            before, after = ([line[:21] for line in self.lines("print", name)]
                             for name in (TRACE, "out"))
            self.assertEqual(after, before)


class Strict(ConversionTest):
    def assert_loses(self, form, what, count):
        self.assertEqual(count_of(self.convert(form, "lax", TRACE), what), count)
        self.weft("convert", "--strict", TRACE, "--to", form, "-o", "strict", status=PARTIAL)
        self.assertEqual(self.read("strict"), self.read("lax"))

    def test_passes_when_nothing_is_lost(self):
        self.write(spans(3, args={"n": 1}))
        for form in FORMATS:
            self.assertEqual(self.convert(form, "out", "--strict", TRACE), {})

    def test_profiles_and_switches_are_lost_only_in_json(self):
        for source, what, table in ((profile, "samples", SAMPLES),
                                    (profile, "allocations", "heap_profile_allocation"),
                                    (system, "context switches", "sched")):
            self.write(source(random.Random(0)))
            [(count,)] = self.rows(f"select count(*) from {table}")
            self.assert_loses("json", what, count)
            for form in ("fxt", "perfetto"):
                self.assertEqual(count_of(self.convert(form, "out", TRACE), what), 0)

    def test_what_each_format_cannot_hold(self):
        def begin_and_end(args, ts=1):
            return json.dumps([{"ph": phase, "pid": 1, "tid": 1, "ts": ts + n, "name": "a",
                                "args": args} for n, phase in enumerate("BE")]).encode()

        for data, form, what, count in (
                (fxt.trace(fxt.blob("b", b"abc")), "perfetto", "blobs", 1),
                (fxt.trace(fxt.instant(1, "a", args={"p": fxt.pointer(1)})), "json", "types", 1),
                (fxt.trace(fxt.instant(1, b"\xff")), "json", "exact bytes", 1),
                (fxt.trace(fxt.counter(1, "c", {"v": math.inf})), "json", "values of counters", 1),
                (begin_and_end({"weft_message": "m", "n": 1}).replace(b'"B"', b'"i"'), "fxt",
                 "arguments of logs", 1),
                (begin_and_end({"list": [0] * 17}), "fxt", "arguments beyond", 4),
                (begin_and_end({"list": [0]}), "perfetto", "arrays whose key", 1),
                (begin_and_end({"a.b": 0}), "perfetto", "names of arguments", 1),
                (begin_and_end({}, ts=-1), "fxt", "the origin of a trace", 1)):
            with self.subTest(what):
                self.write(data)
                self.assert_loses(form, what, count)
