"""What the events of a JSON trace mean."""

import json
import random
from collections import Counter

import fxt_builder as fxt
from json_cases import ARROWS, JsonTest, event
from slice_model import MISPLACED
from support import PARTIAL, TRACE

TREE = "select s.name, s.dur / 1000, p.name from slice s left join slice p on p.id = s.parent_id"
OWNERS = """select slice.name, pid, process.name, tid, thread.name from slice
    join thread_track t on t.id = track_id join thread using (utid) join process using (upid)"""
COUNTERS = "select name, value from counter join counter_track t on t.id = track_id"


class Owners(JsonTest):
    def test_missing_numbers_and_numbers_as_strings(self):
        self.check([{"ph": "i", "ts": 1, "name": "bare"}, event("i", 1, "zero", pid=3, tid=0),
                    event("i", 1, "null", tid=None), event("i", 1, "text", pid="1", tid="2"),
                    event("i", 1, "real", pid=1.0, tid=2.0), event("i", 1, "wide", tid=2**40),
                    event("i", 1, "negative", pid=-1)], OWNERS,
                   [(name, pid, None, tid, None) for name, pid, tid in [
                       ("bare", 0, 0), ("zero", 3, 3), ("null", 1, 1), ("text", 1, 2),
                       ("real", 1, 2), ("wide", 1, 2**40), ("negative", -1, 2)]])
        self.assert_rows("select count(*) from thread", [(6,)])

    def test_the_tid_0_is_a_thread_of_its_own_if_the_main_thread_has_spans_too(self):
        self.check([event("B", 0, "a", tid=0), event("B", 1, "b", tid=1), event("E", 2, tid=0),
                    event("E", 9, tid=1), event("M", 0, "thread_name", tid=0, args={"name": "z"})],
                   OWNERS, [("a", 1, None, 0, "z"), ("b", 1, None, 1, None)])
        self.assert_rows(TREE, [("a", 2, None), ("b", 8, None)])

    def test_and_otherwise_is_the_main_thread(self):
        for spans, others in ((0, 1), (1, 0)):
            with self.subTest(spans=spans):
                self.check([event("M", 0, "thread_name", tid=others, args={"name": "main"}),
                            event("n", 1, "async", id=1, tid=others),
                            event("i", 2, "a", tid=spans)], OWNERS, [("a", 1, None, 1, "main")])
                self.assert_rows("select tid from thread", [(1,)])
                self.assertEqual([(each["tid"], each["events"]) for each in self.info()["threads"]],
                                 [(1, 2)])

    def test_labels_tell_processes_apart(self):
        self.save([each for pid, labels in ((7, "CPU"), (8, "GPU 0")) for each in (
            event("M", 0, "process_labels", pid=pid, args={"labels": labels}),
            event("i", 1, "a", pid=pid))])
        self.assertEqual([each["labels"] for each in self.info()["threads"]], ["CPU", "GPU 0"])
        for form in ("json", "perfetto"):
            self.weft("convert", "--strict", TRACE, "--to", form, "-o", form)
            self.assert_rows("select pid, labels from process", [(7, "CPU"), (8, "GPU 0")], form)
        self.weft("convert", "--strict", TRACE, "-o", "out.fxt", status=PARTIAL)

    def test_names_as_ids(self):
        self.check([event("i", 1, "a", pid="GPU", tid="stream"), event("i", 2, "b", pid="GPU")],
                   OWNERS, [("a", 2_000_000_001, "GPU", 2_000_000_002, "stream"),
                            ("b", 2_000_000_001, "GPU", 2, None)])

    def test_the_last_name_wins_and_needs_no_time(self):
        self.check([event("M", 0, "thread_name", args={"name": "old"}), event("i", 1, "a"),
                    event("M", None, "thread_name", args={"name": "new"}),
                    {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "app"}}],
                   OWNERS, [("a", 1, "app", 2, "new")])
        self.assert_rows("select tid from thread", [(2,)])

    def test_scopes_of_instants(self):
        self.check([event("i", 1, scope, s=scope) for scope in "tpg"] + [event("R", 2, "R")],
                   """select name, track_id in (select id from thread_track),
                             track_id in (select id from process_track) from slice""",
                   [("t", 1, 0), ("R", 1, 0), ("p", 0, 1), ("g", 0, 0)])


class Ties(JsonTest):
    PAIR = [event("B", 1, "pair"), event("i", 5, "instant"), event("E", 5)]

    def test_file_order_without_complete_events(self):
        self.check(self.PAIR, TREE, [("pair", 4, None), ("instant", 0, "pair")])

    def test_one_complete_event_anywhere_puts_ends_first(self):
        self.check([*self.PAIR, event("X", 9, "x", dur=1, tid=3)], TREE,
                   [("pair", 4, None), ("instant", 0, None), ("x", 1, None)])

    def test_but_not_in_another_file(self):
        other = self.save([event("X", 5, "x", dur=1)], "other")
        for files in ([self.save(self.PAIR), other], [other, TRACE]):
            self.assert_rows(TREE, [("pair", 4, None), ("instant", 0, "pair"), ("x", 1, None)],
                             *files)

    def test_ends_then_complete_events_then_the_rest(self):
        self.check([event("B", 1, "before"), event("i", 5, "instant"),
                    event("X", 5, "short", dur=2), event("X", 5, "long", dur=3),
                    event("E", 5)], TREE,
                   [("before", 4, None), ("long", 3, None), ("short", 2, "long"),
                    ("instant", 0, "short")])

    def test_a_begin_and_its_own_end_still_pair_up(self):
        self.check([event("X", 0, "x", dur=9), event("B", 1, "outer"), event("B", 5, "empty"),
                    event("E", 5), event("E", 7), event("b", 1, "long", id=1),
                    event("b", 5, "brief", id=1), event("e", 5, "long", id=1),
                    event("e", 5, "brief", id=1)], TREE,
                   [("x", 9, None), ("outer", 6, "x"), ("empty", 0, "outer"), ("long", 4, None),
                    ("brief", 0, None)])

    def test_a_complete_event_with_no_duration_is_unfinished(self):
        self.save([event("X", 1, "open"), event("X", 2, "in", dur=1)])
        self.assert_rows("select name, dur, depth from slice", [("open", -1, 0), ("in", 1000, 1)])

    def test_a_complete_event_with_no_duration_takes_no_end(self):
        self.check([event("B", 0, "outer"), event("X", 1, "open"), event("E", 5),
                    event("X", 10, "later", dur=2), event("X", 11, "last"),
                    event("X", 20, "in", dur=1), event("X", 20, "top"), event("E", 30)],
                   "select name, dur, depth from slice",
                   [("outer", 5000, 0), ("open", -1, 1), ("later", 2000, 0), ("last", -1, 1),
                    ("top", -1, 0), ("in", 1000, 1)])

    def test_a_flow_event_binds_to_a_slice_on_a_further_track(self):
        for ts, name in ((2, "first"), (7, "moved"), (15, "moved")):
            self.check([event("X", 0, "first", dur=10), event("X", 5, "moved", dur=20),
                        event("s", ts, id=1), event("X", 60, "to", dur=9, tid=3),
                        event("f", 61, id=1, bp="e", tid=3)], ARROWS, [(name, "to")])


class Rounding(JsonTest):
    def test_a_child_may_overrun_by_the_files_last_digit(self):
        for unit in (1, 0.1, 0.001):
            for overrun, parent in ((1, "parent"), (2, None)):
                with self.subTest(unit=unit, overrun=overrun):
                    self.check([event("X", 0, "parent", dur=50),
                                event("X", 20 + unit, "child", dur=30 + (overrun - 1) * unit)],
                               "select s.name, p.name from slice s left join slice p"
                               " on p.id = s.parent_id", [("parent", None), ("child", parent)])
                    self.assertEqual(self.stats(),
                                     {"rounded_overruns" if parent else "overlapping_slices": 1})

    def test_times_since_1970_are_only_as_fine_as_a_double(self):
        start = 1_700_000_000_000_000
        self.check([event("X", start, "parent", dur=50.001),
                    event("X", start + 20.25, "child", dur=29.9)], TREE,
                   [("parent", 50, None), ("child", 29, "parent")])

    def test_either_may_be_a_begin_and_an_end(self):
        for events in ([event("B", 0, "parent"), event("X", 5, "child", dur=6), event("E", 10)],
                       [event("X", 0, "parent", dur=9), event("B", 5, "child"), event("E", 10)]):
            self.check([*events, event("X", 10, "next", dur=1)], TREE,
                       [("parent", 10, None), ("child", 5, "parent"), ("next", 1, None)])
            self.assertEqual(self.stats(), {"rounded_overruns": 1})

    def test_truncating_times_and_durations_keeps_a_tree(self):
        """As Clang's -ftime-trace does. Each span ends within a microsecond of its parent."""
        rng, events, expected = random.Random(5), [], []
        for root in range(200):
            start, stop = root * 100_000, root * 100_000 + 50_000 + rng.randrange(1000)
            for depth in range(6):
                start, stop = start + rng.randrange(1000, 5000), stop - rng.randrange(200)
                events.append(event("X", start // 1000, f"{root}", dur=(stop - start) // 1000))
                expected.append((f"{root}", depth))
        self.check(events[::-1], "select name, depth from slice", expected)
        self.assert_rows(MISPLACED, [])
        self.assertEqual(list(self.stats()), ["rounded_overruns"])


def paired_by_name(events):
    """For each begin its number, its duration and its end's number, by the format's own words."""
    rows, unclosed = [], []
    for each in events:
        fits = [begin for begin in unclosed
                if begin["id"] == each["id"] and each["name"] in ("", begin["name"])]
        if each["ph"] == "b":
            unclosed.append(each)
        elif each["ph"] == "e" and fits:
            unclosed.remove(fits[-1])
            rows.append((fits[-1]["args"]["b"], (each["ts"] - fits[-1]["ts"]) * 1000,
                         each["args"]["e"]))
    return rows + [(begin["args"]["b"], -1, None) for begin in unclosed]


class Async(JsonTest):
    def test_keys(self):
        keys = {"id": {"id": 1}, "category": {"id": 1, "cat": "c"}, "text": {"id": "one"},
                "local": {"id2": {"local": 1}}, "elsewhere": {"id2": {"local": 1}, "pid": 7},
                "scope": {"id": 1, "scope": "a"}, "other scope": {"id": 1, "scope": "b"}}
        self.check([event("b", ts, name, **key) for ts, (name, key) in enumerate(keys.items())]
                   + [event("n", 8, "global", id2={"global": "1"}, pid=9)]
                   + [event("e", 10, name, **key) for name, key in keys.items()], TREE,
                   [(name, 10 - ts, None) for ts, name in enumerate(keys)] + [("global", 0, "id")])

    def test_the_old_phases_pair_by_name_and_id_and_do_not_nest(self):
        self.check([event("S", 10, "a", id=1), event("S", 12, "a", id=2), event("S", 13, "b", id=1),
                    event("b", 14, "new", id=1, cat="a"), event("T", 15, "a", id=1, tid=7),
                    event("p", 16, "b", id=1), event("F", 20, "a", id=1, pid=8),
                    event("F", 25, "b", id=1), event("e", 29, "new", id=1, cat="a"),
                    event("F", 30, "a", id=2)], TREE,
                   [("a", 10, None), ("a", 18, None), ("b", 12, None), ("new", 15, None),
                    ("a", 0, "a"), ("b", 0, "b")])

    def test_an_old_end_that_is_lost_lets_no_other_take_its_place(self):
        self.save([event("S", 1, "a", id=1), event("F", "?", "a", id=1), event("F", 9, "a", id=1)])
        self.assert_rows("select dur from slice", [(-1,)], status=PARTIAL)

    def test_a_slice_that_outlasts_the_one_around_it_moves_aside(self):
        self.check([event(ph, ts, name, id=1) for ts, (ph, name) in enumerate(
            ["ba", "bb", "bc", "ec", "ea", "ez", "eb"])], TREE,
            [("a", 4, None), ("b", 5, None), ("c", 1, "b")])
        self.assertEqual(self.stats(), {"overlapping_slices": 1, "stray_ends": 1})

    def test_ends_of_one_time_may_come_in_any_order(self):
        self.check([event("b", ts, name, id=1) for ts, name in enumerate("abc")]
                   + [event("e", 5, name, id=1) for name in "abc"], TREE,
                   [("a", 5, None), ("b", 4, "a"), ("c", 3, "b")])
        self.assertEqual(self.stats(), {})

    def test_random_ends_by_name(self):
        sql = """select extract_arg(arg_set_id, 'args.b'), dur, extract_arg(arg_set_id, 'args.e')
                 from slice where extract_arg(arg_set_id, 'args.n') is null"""
        for seed in range(12):
            rng, events, ts = random.Random(seed), [], 0
            for number in range(900):
                ts += rng.random() < (0.1, 0.5, 1)[seed % 3]
                ph = rng.choice("bbbeeeen")
                name = rng.choice(["a", "b", "c", "d", "" if ph == "e" else "a"])
                events.append(event(ph, ts, name, id=rng.randrange(3), args={ph: number}))
            with self.subTest(seed=seed):
                self.check(events, sql, paired_by_name(events))
                self.assert_rows(MISPLACED, [])
                self.weft("convert", TRACE, "-o", "out.json")
                self.assert_rows(sql, paired_by_name(events), "out.json")


class Flows(JsonTest):
    SLICES = [event("X", 10 * tid, name, dur=5, tid=tid) for tid, name in enumerate("abcd", 1)]

    def step(self, ph, name, offset=1, **members):
        tid = "abcd".index(name) + 1
        return event(ph, 10 * tid + offset, "flow", tid=tid, id=7) | members

    def test_binding(self):
        self.check([self.step("s", "a", 0), self.step("t", "b"), self.step("f", "c", -3),
                    self.step("f", "d", bp="e", id="0x7"), *self.SLICES], ARROWS,
                   [("a", "b"), ("b", "c"), ("b", "d")])

    def test_name_and_category_are_part_of_the_key(self):
        self.check([*self.SLICES, self.step("s", "a"), self.step("t", "b", cat="other"),
                    self.step("t", "c") | {"name": "other"}, self.step("t", "d")], ARROWS,
                   [("a", "d")])

    def test_a_new_start_begins_anew(self):
        self.check([*self.SLICES, *map(self.step, "stst", "abcd")], ARROWS,
                   [("a", "b"), ("c", "d")])

    def test_a_finish_before_its_start_at_one_time(self):
        """The id is used again, and the second finish is not of the first start."""
        self.check([each for ts, names in ((10, "ab"), (20, "cd")) for each in (
            event("X", ts + 1, names[1], dur=2, tid=3), event("f", ts + 2, id=1, bp="e", tid=3),
            event("X", ts, names[0], dur=5), event("s", ts + 2, id=1))], ARROWS,
            [("a", "b"), ("c", "d")])

    def test_bind_id(self):
        ways = [(False, True), (True, True), (True, False), (True, False)]
        self.check([each | {"bind_id": "0x1", "flow_in": into, "flow_out": out}
                    for each, (into, out) in zip(self.SLICES, ways)], ARROWS,
                   [("a", "b"), ("b", "c"), ("b", "d")])

    def test_two_files_do_not_share_ids(self):
        self.assert_rows(ARROWS, [("a", "c"), ("b", "d")], *(
            self.save([*self.SLICES, *map(self.step, "st", names)], names)
            for names in ("ac", "bd")))


class Others(JsonTest):
    def test_counters(self):
        self.check([event("C", 1, "c", args={"n": 1, "s": "+.5", "t": "x", "o": {"v": 1}}),
                    event("C", 2, "c", id="a", args={"n": 2}),
                    event("C", 3, "c", id=5, args={"n": 3})], COUNTERS,
                   [("c n", 1), ("c s", 0.5), ("c id: a n", 2), ("c n", 3)])
        self.assertEqual(self.stats(), {"json_non_numeric_counters": 2})

    def test_thread_times(self):
        self.check([event("X", 1, "x", dur=9, tts="2.5", tdur=4, args={"a": 1}),
                    event("B", 20, "b", tts=7), event("E", 30, "b", tts=10),
                    event("X", 40, "none", dur=1, tts="soon"),
                    event("b", 50, "async", id=1, tts=1)],
                   "select name, thread_ts, thread_dur from slice",
                   [("x", 2500, 4000), ("b", 7000, 3000), ("none", None, None),
                    ("async", None, None)])

    def test_what_is_not_modelled_is_counted(self):
        self.save({"traceEvents": [*(event(ph, 1) for ph in "NODvb?"), event("i", 1, cname="bad"),
                                   event("M", 0, "thread_sort_index", args={"sort_index": 1})],
                   "systemTraceEvents": {"name": "ETW"}, "samples": []})
        self.assertEqual(self.stats(), {
            "json_objects": 3, "json_memory_dumps": 1,
            "json_events_without_id": 1, "json_unknown_phases": 1, "json_other_metadata": 1,
            "json_other_members": 1, "json_system_traces": 1})
        self.weft("info", "--strict", TRACE, status=PARTIAL)

    def test_what_weft_writes_reads_back(self):
        self.write(fxt.trace(
            fxt.begin(1001, "é\n", args={"k": 1.5}), fxt.end(2**60 + 1),
            fxt.event(fxt.ASYNC_BEGIN, 5, "a", 9), fxt.event(fxt.ASYNC_END, 8, "a", 9),
            fxt.event(fxt.COUNTER, 3, "c", 1, args={"v": -1e308})))
        self.weft("convert", TRACE, "-o", "out.json")
        self.assert_rows("select name, ts, dur, extract_arg(arg_set_id, 'args.k') from slice",
                         [("é\n", 1001, 2**60 - 1000, 1.5), ("a", 5, 3, None)], "out.json")
        self.assert_rows("select value from counter", [(-1e308,)], "out.json")

    def test_encoded_arguments_are_kept_when_others_are_not_needed(self):
        self.save([event("X", 1, "a", dur=1, args={"k": 1, "weft_result": 5})])
        self.assert_rows("select result from slice", [(5,)])


class LongFiles(JsonTest):
    def test_surprises_while_a_second_thread_reads(self):
        """Each part brings a name, a thread, a key and a counter, after a long time with none."""
        lines, counts, ts = [], Counter(), 0
        for part in range(6):
            name, key = f"part {part}", f"key {part}"
            kinds = [event("B", "T", name, tid=part + 1, args={key: 3}),
                     event("E", "T", tid=part + 1), event("C", "T", name, args={key: 1}),
                     event("P", "T"), event("n", "T", "async", id="T")]
            template = ",\n".join(map(json.dumps, kinds))
            lines += [template.replace('"T"', str(ts + n)) for n in range(9000)]
            lines.append(json.dumps(event("M", 0, "thread_name", tid=part + 1, args={"name": key})
                                    if part % 2 else {"ph": "B"}))
            counts[name, key if part % 2 else None, f"args.{key}"] = 9000
            ts += 9000
        self.write(("[" + ",\n".join(lines)).encode())
        slices, counters, stats = self.tables(
            ["""select slice.name, thread.name, key, count(*) from slice
                join args using (arg_set_id) join thread_track t on t.id = track_id
                join thread using (utid) group by 1, 2, 3""",
             "select count(*), count(distinct track_id) from counter",
             "select name, value from stats union select 'samples', count(*) from perf_sample"],
            status=PARTIAL)
        self.assert_same_rows(slices, [(*key, count) for key, count in counts.items()])
        self.assertEqual(counters, [(ts, 6)])
        self.assertEqual(dict(stats), {"samples": ts, "damaged_input": 3})
