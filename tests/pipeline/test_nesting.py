"""Slices against a model of their rules, and the flows that join them."""

import itertools
import json
import random

import fxt_builder as fxt
import perfetto_builder as pb
from random_traces import as_fxt, each_trace
from slice_model import MISPLACED, Event, slices_of
from support import WeftTest

SLICES = """
    select extract_arg(s.arg_set_id, 'n'), s.name, s.ts, s.dur, extract_arg(s.arg_set_id, 'closer'),
           pid, tid
    from slice s left join thread_track t on t.id = s.track_id left join thread using (utid)
    left join process using (upid)"""
PHASES = {"begin": "B", "end": "E", "complete": "X"}
PLACES = """select extract_arg(s.arg_set_id, 'n'), s.depth, extract_arg(p.arg_set_id, 'n')
            from slice s left join slice p on p.id = s.parent_id"""


def slice_row(each):
    event = each.event
    owner = event.thread if event.key is None else (None, None)
    return (event.serial, event.name, event.ts, each.dur, each.closer and each.closer.serial,
            *owner)


class RandomTraces(WeftTest):
    def test_against_the_model(self):
        for label, events in each_trace(seeds=3):
            with self.subTest(label):
                self.write(as_fxt(events))
                slices, places, misplaced = self.tables([SLICES, PLACES, MISPLACED])
                model = slices_of(events)
                self.assert_same_rows(slices, map(slice_row, model))
                self.assertEqual(misplaced, [])
                known = {s.event.serial: (s.depth, s.parent and s.parent.event.serial)
                         for s in model if not s.is_tangled}
                self.assertTrue(known or "overlapping" in label)
                self.assert_same_rows([row for row in places if row[0] in known],
                                      [(serial, *place) for serial, place in known.items()])


def as_json(events):
    return json.dumps([{"ph": PHASES[event.kind], "ts": event.ts / 1000, "name": event.name,
                        "dur": event.dur / 1000, "tid": event.thread[1]}
                       for event in events]).encode()


def as_perfetto(events):
    return b"".join(pb.legacy(PHASES[event.kind], event.ts, event.name or None, pid=1,
                              tid=event.thread[1], duration_us=event.dur // 1000)
                    for event in events)


class SameStarts(WeftTest):
    """Trees whose children often start with their parent, or when their sibling ends."""

    def grow(self, rng, thread, start, stop, parent):
        events = []
        while start < stop - 1000 and rng.random() < 0.9:
            end = rng.randrange(start + 1000, stop, 1000)
            name = str(next(self.names))
            self.expected.append((name, end - start, parent))
            inside = self.grow(rng, thread, start, end, name)
            complete = Event("complete", start, thread, name, end - start)
            events += rng.choice([
                [*inside, complete], [complete, *inside],
                [Event("begin", start, thread, name), *inside, Event("end", end, thread)]])
            start = end + rng.choice([0, 1000])
        return events

    def test_the_longer_holds_the_other(self):
        rng, self.names, self.expected = random.Random(1), itertools.count(), []
        events = [event for tid in range(2, 60)
                  for event in self.grow(rng, (1, tid), 0, 40_000, None)]
        for build in (as_fxt, as_json, as_perfetto):
            with self.subTest(build.__name__):
                self.write(build(events))
                self.assert_rows("""select s.name, s.dur, p.name from slice s
                                    left join slice p on p.id = s.parent_id""", self.expected)

    def test_a_begin_that_never_ends_is_the_longer(self):
        self.write(fxt.trace(fxt.complete(5, 9, "child"), fxt.begin(5, "open")))
        self.assert_rows("select name, depth from slice", [("open", 0), ("child", 1)])

    def test_perfettos_legacy_durations_are_rounded_to_microseconds(self):
        self.write(as_perfetto([Event("complete", 0, (1, 2), "parent", 9000),
                                Event("complete", 4700, (1, 2), "child", 5000)]))
        self.assert_rows("select name, depth from slice", [("parent", 0), ("child", 1)])


class Rules(WeftTest):
    def assert_slices(self, records, expected):
        self.write(fxt.trace(*records))
        self.assert_rows("""select s.name, s.dur, p.name from slice s
                            left join slice p on p.id = s.parent_id""", expected)

    def test_a_complete_event_does_not_hold_what_starts_at_its_end(self):
        self.assert_slices([fxt.instant(5, "after"), fxt.complete(1, 5, "a")],
                           [("a", 4, None), ("after", 0, None)])

    def test_a_begin_holds_what_is_filed_before_its_end(self):
        self.assert_slices([fxt.begin(5, "a"), fxt.instant(5, "in"), fxt.end(5),
                            fxt.instant(5, "after")],
                           [("a", 0, None), ("in", 0, "a"), ("after", 0, None)])

    def test_instants_of_one_time_make_a_chain(self):
        self.assert_slices([fxt.instant(5, "a"), fxt.instant(5, "b"), fxt.instant(5, "c"),
                            fxt.instant(6, "d")],
                           [("a", 0, None), ("b", 0, "a"), ("c", 0, "b"), ("d", 0, None)])

    def test_another_thread_does_not_reorder_a_tie(self):
        self.assert_slices([fxt.complete(5, 9, "outer"), fxt.begin(5, "inner"), fxt.end(7),
                            fxt.complete(5, 50, "elsewhere", on=(1, 3))],
                           [("outer", 4, None), ("inner", 2, "outer"), ("elsewhere", 45, None)])

    def test_async_instants_of_different_ids_do_not_nest(self):
        self.assert_slices([fxt.event(fxt.ASYNC_INSTANT, 5, "a", key) for key in (1, 2)],
                           [("a", 0, None)] * 2)

    def test_deep_nesting(self):
        self.write(fxt.trace(*(fxt.complete(n, 20_000 - n, "a") for n in reversed(range(10_000)))))
        self.assert_rows("select count(*) from slice where depth = ts", [(10_000,)])

    def test_repairs_are_counted(self):
        self.write(fxt.trace(fxt.end(1), fxt.end(2), fxt.complete(3, 6, "a"),
                             fxt.complete(4, 8, "b"), *(fxt.begin(9, "c") for _ in range(3))))
        self.assertEqual(self.stats(),
                         {"stray_ends": 2, "overlapping_slices": 1, "unfinished_spans": 3})


def flow(kind, ts, key, on=fxt.THREAD):
    return fxt.event(kind, ts, "flow", key, on=on)


def hop(name, ts, kind, key=1, on=fxt.THREAD):
    return flow(kind, ts, key, on) + fxt.complete(ts, ts + 1, name, on=on)


class Flows(WeftTest):
    def assert_arrows(self, records, expected):
        self.write(fxt.trace(*records))
        self.assert_rows("""select a.name, b.name from flow join slice a on a.id = slice_out
                            join slice b on b.id = slice_in""", expected)

    def test_random_chains_with_reused_ids(self):
        rng, records, expected, last = random.Random(1), [], [], {}
        for ts in range(0, 9000, 3):
            key, on = rng.randrange(20), (1, rng.randrange(5))
            kind = rng.choice([fxt.FLOW_STEP, fxt.FLOW_END]) if key in last else fxt.FLOW_BEGIN
            if key in last:
                expected.append((last.pop(key), str(ts)))
            if kind != fxt.FLOW_END:
                last[key] = str(ts)
            records.append(hop(str(ts), ts, kind, key, on))
        self.assert_arrows(records, expected)
        self.assert_arrows(rng.sample(records, len(records)), expected)

    def test_binds_to_the_innermost_slice_that_covers_its_time(self):
        self.assert_arrows([fxt.complete(2, 3, "over"), flow(fxt.FLOW_BEGIN, 4, 1),
                            fxt.complete(1, 5, "inner"), fxt.complete(0, 6, "outer"),
                            hop("target", 9, fxt.FLOW_END)], [("inner", "target")])

    def test_the_slice_that_starts_first_is_the_source(self):
        self.assert_arrows([hop("late", 5, fxt.FLOW_BEGIN), fxt.begin(1, "early", on=(1, 3)),
                            flow(fxt.FLOW_END, 8, 1, on=(1, 3))], [("early", "late")])

    def test_an_event_with_no_slice_adds_nothing(self):
        self.assert_arrows([hop("a", 1, fxt.FLOW_BEGIN), flow(fxt.FLOW_STEP, 5, 1),
                            hop("b", 7, fxt.FLOW_END)], [("a", "b")])

    def test_an_end_before_its_begin_at_one_time(self):
        self.assert_arrows([fxt.complete(1, 9, "a"), hop("b", 5, fxt.FLOW_END, on=(1, 3)),
                            flow(fxt.FLOW_BEGIN, 5, 1)], [("a", "b")])

    def test_but_an_open_flow_ends_before_its_id_is_used_again(self):
        self.assert_arrows([hop("a", 1, fxt.FLOW_BEGIN), hop("b", 5, fxt.FLOW_END, on=(1, 3)),
                            hop("c", 5, fxt.FLOW_BEGIN), hop("d", 7, fxt.FLOW_END)],
                           [("a", "b"), ("c", "d")])

    def test_an_end_frees_the_id(self):
        self.assert_arrows([hop("a", 1, fxt.FLOW_BEGIN), hop("b", 3, fxt.FLOW_END),
                            hop("c", 5, fxt.FLOW_END)], [("a", "b")])

    def test_an_id_crosses_processes_unless_each_has_it_open(self):
        steps = [("a", fxt.FLOW_BEGIN, 1), ("b", fxt.FLOW_END, 2), ("c", fxt.FLOW_BEGIN, 1),
                 ("d", fxt.FLOW_BEGIN, 2), ("e", fxt.FLOW_END, 1), ("f", fxt.FLOW_END, 2)]
        self.assert_arrows([hop(name, 2 * number, kind, on=(pid, pid))
                            for number, (name, kind, pid) in enumerate(steps)],
                           [("a", "b"), ("c", "e"), ("d", "f")])
