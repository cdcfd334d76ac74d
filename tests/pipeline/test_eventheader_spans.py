"""Makes spans of EventHeader's activities, and of libweft's events."""

import csv
import random
import unittest
import uuid

from eventheader_builder import (
    BINARY, BOOLEAN, SIGNED, START, STOP, VALUE8, VALUE64, Encoder, Sample, recording)
from support import TRACE, WeftTest

E = Encoder()
BASE = 0xFEED << 112
# In JSON, an instant with an arrow is a span of no length, and comes back with the id 0.
SPANS = """select s.ts, s.dur, s.name, nullif(s.trace_id, 0), s.parent_trace_id, s.root_trace_id,
           p.ts from slice s left join slice p on p.id = s.parent_span"""
ARROWS = """select a.ts, b.ts
            from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"""
OUTPUTS = "out.fxt", "out.pftrace", "out.json", "out.ctf"


def text(id):
    return str(uuid.UUID(int=BASE + id)) if id else 0


def event(ts, name, id=0, parent=0, opcode=0, tid=10, pid=10, **fields):
    data = E.event(name, *(E.plain(*field) for field in fields.items()), opcode=opcode,
                   activity=BASE + id if id else None, related=BASE + parent if parent else None)
    return Sample(ts, data, pid=pid, tid=tid)


def start(ts, name, id, parent=0, **rest):
    return event(ts, name, id, parent, START, **rest)


def stop(ts, id, name="Done", **rest):
    return event(ts, name, id, 0, STOP, **rest)


def random_activities(seed):
    """The samples, and the rows of SPANS and of ARROWS."""
    rng, samples, spans, roots, open_ids, instants = random.Random(seed), [], {}, {}, [], []
    for ts in range(1, 1500):
        pid = rng.choice([10, 20])
        place = {"pid": pid, "tid": pid + rng.randrange(3)}
        choice = rng.random()
        if choice < 0.4 or not open_ids:
            parent = rng.choice([0, *list(spans)[-20:]])
            name, roots[ts] = rng.choice("ABC"), roots.get(parent, ts)
            spans[ts] = [ts, -1, f"Shop:{name}", text(ts), text(parent), text(roots[ts]),
                         parent or None]
            open_ids.append(ts)
            samples.append(start(ts, name, ts, parent, **place))
        elif choice < 0.8:
            id = open_ids.pop(rng.randrange(len(open_ids)))
            spans[id][1] = ts - id
            samples.append(stop(ts, id, **place))
        else:
            id = rng.choice(open_ids)
            instants.append((ts, 0, "Shop:Note", None, text(id), text(roots[id]), id))
            samples.append(event(ts, "Note", id, **place))
    arrows = [(row[6], row[0]) for row in spans.values() if row[6]]
    return samples, [*map(tuple, spans.values()), *instants], arrows


class Activities(WeftTest):
    def record(self, *samples):
        self.write(recording(samples))

    def test_random_activities_and_their_conversions(self):
        samples, spans, arrows = random_activities(seed=1)
        self.record(*samples)
        self.assert_rows(SPANS, spans)
        self.assert_rows(ARROWS, arrows)
        for output in OUTPUTS:
            self.weft("convert", TRACE, "-o", output)
            self.assert_rows(SPANS, spans, output)
        self.assertLessEqual(set(arrows), set(self.rows(ARROWS, "out.pftrace")))

    def test_several_files_in_any_order(self):
        samples, spans, arrows = random_activities(seed=2)
        rng = random.Random(2)
        cuts = [number // 500 for number in range(len(samples))]
        for places in cuts, [rng.randrange(3) for _ in samples]:
            files = [self.write(recording([sample for sample, place in zip(samples, places)
                                           if place == file]), str(file)) for file in range(3)]
            for order in files, files[::-1]:
                rows, links = self.tables([SPANS, ARROWS], *order, *(
                    f"--offset={file}=0" for file in files))
                self.assert_same_rows(rows, spans)
                self.assert_same_rows(links, arrows)

    def test_a_stop_has_the_clock_of_its_own_file(self):
        files = [self.write(recording([sample]), name)
                 for name, sample in (("late", stop(5, 1)), ("early", start(10, "A", 1)))]
        self.assert_rows("select ts, dur from slice", [(10, 95)], "--offset=late=100", *files)

    def test_a_stop_prefers_a_start_in_its_own_file(self):
        files = [self.write(recording([start(first, "A", 1), stop(last, 1), stop(9, 2)]), name)
                 for name, first, last in (("a", 1, 5), ("b", 2, 7))]
        self.assert_rows("select ts, dur from slice", [(1, 4), (2, 5), (9, 0), (9, 0)], *files)

    def test_tree_and_top(self):
        self.record(start(100, "Serve", 1), start(200, "Parse", 2, 1, tid=11),
                    event(250, "Token", 2), stop(300, 1, pid=20, tid=20), start(400, "Parse", 3, 2),
                    stop(500, 2), stop(900, 3))
        self.assertEqual([line.split("  ")[:line.index("S") // 2 + 1]
                          for line in self.lines("tree", TRACE)[1:]],
                         [["Shop:Serve"], ["", "Shop:Parse"], ["", "", "Shop:Token"],
                          ["", "", "Shop:Parse"]])
        top = {row["name"]: row for row in csv.DictReader(self.lines("top", "--csv", TRACE))}
        self.assertEqual([(top[name]["count"], top[name]["total"])
                          for name in ("Shop:Serve", "Shop:Parse")],
                         [("1", "200"), ("2", "800")])

    def test_a_span_has_both_sets_of_fields_and_the_header_of_its_start(self):
        self.record(start(1, "A", 1, a=1, both=2), stop(2, 1, b=3, both=4))
        self.assert_rows("select key, int_value from args where int_value", [
            ("a", 1), ("b", 3), ("both", 4), ("eventheader.level", 4), ("eventheader.keyword", 1),
            ("eventheader.opcode", 1)])

    def test_what_does_not_pair(self):
        self.record(stop(1, 1), start(2, "NoId", 0), stop(3, 0),
                    Sample(4, E.event("Zero", opcode=START, activity=0)),
                    event(5, "x_begin"), event(6, "x_end"), start(7, "Orphan", 2, 99), stop(8, 2),
                    stop(9, 2), start(10, "Early", 3, 4), start(11, "Late", 4),
                    start(12, "Own", 5, 5))
        self.assert_rows("select ts, dur from slice", [(ts, 0) for ts in (1, 2, 3, 4, 5, 6, 9)] + [
            (7, 1), (10, -1), (11, -1), (12, -1)])
        self.assert_rows("select root_trace_id, parent_span from slice where ts = 7",
                         [(text(99), None)])
        self.assert_rows(ARROWS, [])

    def test_an_id_that_is_used_again(self):
        self.record(start(1, "A", 1), stop(2, 1), start(3, "B", 1), start(4, "C", 2, 1),
                    start(5, "D", 1), stop(6, 1), stop(8, 1))
        self.assert_rows("select ts, dur from slice", [(1, 1), (3, 5), (4, -1), (5, 1)])
        self.assert_rows(ARROWS, [(3, 4)])

    def test_only_the_latest_stopped_parents_give_their_roots(self):
        kept = 65536
        filler = [sample for i in range(kept - 1)
                  for sample in (start(10, "F", 100 + i), stop(10, 100 + i))]
        self.record(start(1, "Root", 1), start(2, "Old", 2, 1), start(2, "New", 3, 1), stop(3, 2),
                    stop(4, 3), *filler, start(20, "OfOld", 4, 2), start(21, "OfNew", 5, 3),
                    start(22, "OfRoot", 6, 1))
        roots, stats = self.tables([
            "select root_trace_id, parent_span is not null from slice where ts >= 20 order by ts",
            "select value from stats where name = 'doubtful_roots'"])
        self.assertEqual((roots, stats), ([(text(2), 1), (text(1), 1), (text(1), 1)], [(1,)]))

    def test_rules_need_not_have_met_the_end(self):
        self.write(b"- {begin: 'Shop:Ask', end: 'Shop:Reply', key: $n, name: ask $n}", "rules.yaml")
        for distance in 0, 3000:
            self.record(event(1, "Ask", n=7), *[event(2, "Tick")] * distance,
                        event(5, "Reply", n=7, tid=11))
            self.assert_rows("select ts, dur, name from slice where dur", [(1, 4, "ask 7")],
                             "--rules", "rules.yaml", TRACE)

    def test_rules_take_values_whose_type_varies(self):
        self.write(b"- {counter: 'Shop:E', value: $n}\n- {counter: 'Shop:E', value: $b}",
                   "rules.yaml")
        self.record(*(Sample(ts, E.event("E", E.field("n", BINARY, E.counted(n), SIGNED),
                                         E.field("b", VALUE8, b, BOOLEAN)))
                      for ts, n, b in [(1, b"", b"\2"), (2, b"\xff", b"\1"), (3, b"odd", b"\0"),
                                       (4, b"\0\1", b"\3")]))
        self.assert_rows("select ts, value from counter",
                         [(1, 2), (2, -1), (2, 1), (3, 0), (4, 256), (4, 3)],
                         "--rules", "rules.yaml", TRACE)

    def test_a_counter_rule_leaves_the_span(self):
        self.write(b"- {counter: 'Shop:*', value: $n, name: n}", "rules.yaml")
        self.record(start(1, "A", 1, n=5), event(2, "B", 1, n=6), stop(3, 1, n=7))
        self.assertEqual(self.tables(["select value from counter order by ts",
                                      "select ts, dur from slice"],
                                     "--rules", "rules.yaml", TRACE),
                         [[(5,), (6,), (7,)], [(1, 2)]])


class OwnEvents(WeftTest):
    SCOPED = ";weft_scoped=1"

    def test_spans_and_logs(self):
        self.write(recording([
            start(1, "handle" + self.SCOPED, 1, weft_id=71, weft_parent=0, weft_root=71,
                  weft_file="a.c", weft_line=3),
            start(2, "span;weft=1", 2, 1, weft_name="a;b", weft_category="db", size=5, weft_id=72,
                  weft_parent=71, weft_root=71),
            event(3, "log;weft=1", 1, weft_message="hi", weft_level="error", weft_parent=71,
                  weft_root=71),
            event(4, "mark;weft=1", 1, weft_parent=71, weft_root=71),
            stop(5, 1, "span" + self.SCOPED, weft_result=-2),
            stop(7, 2, "span;weft=1", tid=11, weft_result=0),
            stop(8, 9, "span;weft=1"), stop(9, 9, "span" + self.SCOPED)]))
        self.assert_rows(SPANS, [(1, 4, "handle", 71, 0, 71, None), (2, 5, "a;b", 72, 71, 71, 1),
                                 (4, 0, "mark", None, 71, 71, 1)])
        self.assert_rows("""select category, result, source_file, line_number,
                            track_id in (select id from thread_track) from slice where dur""",
                         [("Shop", -2, "a.c", 3, 1), ("db", 0, None, None, 0)])
        self.assert_rows("select level, message, name from log join slice on slice.id = slice_id",
                         [("error", "hi", "handle")])
        self.assert_rows("select key from args", [("size",)])
        self.assertEqual(self.stats()["stray_ends"], 2)

    def test_a_lost_start_or_stop_leaves_the_other_spans_right(self):
        name = "s" + self.SCOPED
        self.write(recording([start(1, name, 1), stop(2, 9, name), start(3, name, 2, 1),
                              start(4, name, 3, 2), stop(6, 2, name), stop(9, 1, name)]))
        self.assert_rows("select ts, dur from slice", [(1, 8), (3, 3), (4, -1)])

    def test_counters_flows_names_and_losses(self):
        name = "s" + self.SCOPED
        dropped = E.field("weft_dropped", VALUE64, E.pack("Q", 3))
        self.write(recording([
            event(1, "n;weft=1;weft_thread_name=1", text="a thread with a long name"),
            event(1, "n;weft_process_name=1", text="shop"),
            event(2, "depth;weft_counter=1;weft=1", value=2.5),
            event(3, "c;weft_counter=1", value=-1, weft_name="depth"),
            event(4, "text;weft_counter=1", value="no number"),
            Sample(5, E.event("late;weft=1", dropped)),
            *(sample for ts, step in [(10, "begin"), (20, "step"), (30, "end")] for sample in (
                start(ts, name, ts, tid=ts), event(ts + 1, f"f;weft_flow={step}", tid=ts, flow=7),
                stop(ts + 2, ts, name, tid=ts)))]))
        self.assert_rows(
            "select name, ts, value from counter join counter_track t on t.id = track_id",
            [("depth", 2, 2.5), ("depth", 3, -1)])
        self.assert_rows("select name from slice where dur = 0", [("text",), ("late",)])
        self.assert_rows(ARROWS, [(10, 20), (20, 30)])
        self.assert_rows(
            "select t.name, p.name from thread t join process p using (upid) where tid = 10",
            [("a thread with a long name", "shop")])
        self.assertEqual(self.stats()["events_dropped"], 3)


if __name__ == "__main__":
    unittest.main()
