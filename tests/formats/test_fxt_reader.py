"""Each record and argument type of FXT, and the rules for its tables of strings and threads."""

import random

import fxt_builder as fxt
from support import PARTIAL, WeftTest

THREAD_SLICES = """from slice s join thread_track t on t.id = s.track_id join thread using (utid)
                   join process using (upid)"""
ARGS = "select key, value_type, int_value, real_value, string_value, display_value from args"


class FxtTest(WeftTest):
    def given(self, *records):
        self.write(fxt.trace(*records))


class References(FxtTest):
    def assert_instants(self, expected):
        self.assert_rows(f"select ts, category, s.name, pid, tid {THREAD_SLICES}", expected)

    def test_inline_and_indexed(self):
        self.given(fxt.string(1, "cat"), fxt.string(0x7fff, "8 bytes!"), fxt.thread(255, 10, 11),
                   fxt.instant(1, 0x7fff, category=1, on=255),
                   fxt.instant(2, "nine byte", category="c", on=(20, 21)),
                   fxt.instant(3, 1, category="mixed", on=(2**40, 2**41)))
        self.assert_instants([(1, "cat", "8 bytes!", 10, 11), (2, "c", "nine byte", 20, 21),
                              (3, "mixed", "cat", 2**40, 2**41)])

    def test_redefined_indexes_resolve_in_file_order(self):
        self.given(fxt.string(1, "c"), fxt.string(2, "old"), fxt.thread(1, 1, 2),
                   fxt.instant(30, 2, category=1, on=1, args={2: 1}),
                   fxt.string(2, "new"), fxt.thread(1, 3, 4),
                   fxt.instant(20, 2, category=1, on=1, args={2: fxt.string_value(1)}),
                   fxt.string(1, "d"), fxt.instant(10, 2, category=1, on=1, args={2: 3}))
        self.assert_instants([(30, "c", "old", 1, 2), (20, "c", "new", 3, 4),
                              (10, "d", "new", 3, 4)])
        self.assert_rows("select ts, key, display_value from slice join args using (arg_set_id)",
                         [(30, "old", "1"), (20, "new", "c"), (10, "new", "3")])

    def test_index_zero_cannot_be_defined(self):
        self.given(fxt.string(0, "no"), fxt.thread(0, 8, 9), fxt.instant(1, "a", category=0))
        self.assert_rows(f"select ifnull(category, ''), tid {THREAD_SLICES}", [("", 2)])

    def test_each_provider_has_its_own_tables_and_rate(self):
        def start(number, name, *rate):
            return (fxt.provider(number, name) + b"".join(map(fxt.tick_rate, rate))
                    + fxt.string(1, name) + fxt.thread(1, number, number + 1))

        tick = fxt.instant(5, 1, category="c", on=1)
        self.given(start(10, "a", 1000), tick, start(20, "b"), tick, fxt.section(10),
                   fxt.buffer_full(20), fxt.instant(6, 1, category="c", on=1))
        self.assert_instants([(5_000_000, "c", "a", 10, 11), (5, "c", "b", 20, 21),
                              (6_000_000, "c", "a", 10, 11)])

    def test_ticks_convert_exactly_at_both_ends(self):
        rng, records, expected = random.Random(1), [], []
        for tid, rate in enumerate([1, 3, 32768, 19_200_000, 10**9, 2_600_000_001, 2**63 + 1] * 20):
            limit = min(2**64, 2**62 * rate // 10**9)
            ticks = sorted(rng.randrange(limit) >> rng.randrange(30) for _ in "ab")
            start, end = (tick * 10**9 // rate for tick in ticks)
            records += [fxt.tick_rate(rate), fxt.complete(*ticks, "a", on=(1, tid))]
            expected.append((start, end - start))
        self.given(*records)
        self.assert_rows("select ts, dur from slice", expected)

    def test_names_come_late_and_the_last_wins(self):
        self.given(fxt.thread_name(1, 2, "early"), fxt.instant(1, "a"),
                   fxt.instant(2, "b", on=(1, 1)), fxt.instant(3, "c", on=(7, 2)),
                   fxt.thread_name(1, 2, "late"), fxt.process_name(1, "app"))
        self.assert_rows(
            f"select s.name, pid, process.name, tid, thread.name, is_main_thread {THREAD_SLICES}",
            [("a", 1, "app", 2, "late", 0), ("b", 1, "app", 1, None, 1),
             ("c", 7, None, 2, None, 0)])


class Arguments(FxtTest):
    VALUES = {
        "null": (None, "null", None, None, None, None),
        "int32": (fxt.int32(-2**31), "int", -2**31, None, None, "-2147483648"),
        "uint32": (fxt.uint32(2**32 - 1), "uint", 2**32 - 1, None, None, "4294967295"),
        "int64": (-2**63, "int", -2**63, None, None, "-9223372036854775808"),
        "uint64": (fxt.uint64(2**63 - 1), "uint", 2**63 - 1, None, None, "9223372036854775807"),
        "double": (0.1, "real", None, 0.1, None, "0.1"),
        "string": ("é\0x", "string", None, None, "é\0x", "é\0x"),
        "empty": ("", "string", None, None, "", ""),
        "pointer": (fxt.pointer(0x7f00), "pointer", 0x7f00, None, None, "0x7f00"),
        "koid": (fxt.koid(77), "koid", 77, None, None, "77"),
        "true": (True, "bool", 1, None, None, "true"),
        "false": (False, "bool", 0, None, None, "false"),
    }

    def test_each_type_with_inline_and_indexed_names(self):
        inline = {name: value for name, (value, *_) in self.VALUES.items()}
        indexed = dict(enumerate(inline.values(), 1))
        self.given(*(fxt.string(i, name) for i, name in enumerate(inline, 1)),
                   *(fxt.instant(1, "a", args=args) for args in (inline, indexed, indexed)))
        self.assert_rows(ARGS, [(name, *row) for name, (_, *row) in self.VALUES.items()] * 3)

    def test_one_name_with_several_types(self):
        self.given(fxt.string(1, "k"), *(fxt.instant(1, "a", args={1: v}) for v in (1, 2.5, "x")))
        self.assert_rows("select extract_arg(arg_set_id, 'k') from slice", [(1,), (2.5,), ("x",)])

    def test_large_unsigned_shows_in_full(self):
        self.given(fxt.instant(1, "a", args={"k": fxt.uint64(2**64 - 1)}))
        self.assert_rows("select display_value from args", [(str(2**64 - 1),)])

    def test_steps_over_blobs_unknown_types_and_extra_words(self):
        args = {"blob": b"123456789", "new": fxt.Value(13, 5, bytes(16)),
                "long": fxt.Value(3, body=fxt.words(4, 5, 6)), "last": 7}
        self.given(fxt.complete(10, 25, "a", args=args))
        self.assert_rows(
            "select dur, key, value_type, int_value from slice join args using (arg_set_id)",
            [(15, "blob", "blob", None), (15, "new", "unknown", None), (15, "long", "int", 4),
             (15, "last", "int", 7)])

    def test_begin_and_end_make_one_set_in_which_the_later_wins(self):
        self.given(fxt.begin(1, "outer", args={"a": 1, "b": 2}), fxt.begin(2, "in", args={"a": 9}),
                   fxt.end(3), fxt.end(4, "other name", args={"b": "new", "c": 3}))
        self.assert_rows("select name, key, display_value from slice join args using (arg_set_id)",
                         [("outer", "a", "1"), ("outer", "b", "new"), ("outer", "c", "3"),
                          ("in", "a", "9")])


class OtherRecords(FxtTest):
    def test_steps_over_filler_unknown_records_and_extra_words(self):
        decoy = fxt.instant(1, "decoy")
        self.given(fxt.record(0, 0, decoy), fxt.record(2, 0, decoy), fxt.record(12, 0, decoy),
                   fxt.event(14, 2, "unknown kind"), fxt.MAGIC,
                   fxt.lengthened(fxt.complete(3, 7, "long"), decoy), fxt.instant(9, "last"))
        self.assert_rows("select name, ts, dur from slice", [("long", 3, 4), ("last", 9, 0)])
        self.assert_rows("select sum(value) from stats", [(2,)])

    def test_a_loss_is_reported_and_fails_only_when_strict(self):
        self.given(fxt.provider(1, "p"), fxt.buffer_full(1), fxt.instant(1, "a"))
        self.assertRegex(self.weft("top", "trace").stderr, "lost")
        self.assert_rows("select severity, value from stats", [("data_loss", 1)],
                         "--strict", "trace", status=PARTIAL)

    def test_logs(self):
        self.given(fxt.thread(1, 5, 6), fxt.log(1, "outside", on=1),
                   fxt.begin(2, "span"), fxt.log(3, "inside"), fxt.end(4))
        self.assert_rows("""select log.ts, tid, message, slice.name from log
                            join thread using (utid) left join slice on slice.id = slice_id""",
                         [(1, 6, "outside", None), (3, 2, "inside", "span")])

    def test_blobs_and_objects(self):
        self.given(fxt.thread(1, 5, 6), fxt.blob("small", b"abc"),
                   fxt.large_blob("bare", bytes(40_001), category="c"),
                   fxt.large_blob("timed", bytes(300_000), ticks=5, on=1, args={"k": 1}),
                   fxt.userspace_object(0x10, "inline", args={"k": 2}),
                   fxt.userspace_object(0x20, "indexed", on=1), fxt.instant(9, "last"))
        keys = ("name", "kind", "size")
        events = {event["name"]: event for event in self.events()}
        self.assert_same_rows(
            [tuple(map(event.get, keys)) for event in events.values()],
            [("small", "blob", 3), ("bare", "blob", 40_001), ("timed", "blob", 300_000),
             ("inline", "object", None), ("indexed", "object", None), ("last", "instant", None)])
        self.assertEqual([events["timed"][key] for key in ("ts", "tid", "args")], [5, 6, {"k": 1}])
        self.assertEqual(events["inline"]["args"], {"k": 2})

    def test_backtraces_become_stacks(self):
        self.given(fxt.module(3, "libc.so", b"\xab\x01"), fxt.mmap(3, 0x5000, 0x1000, 0x200),
                   fxt.backtrace(7, [0x5010, 0x6000, 0x5fff]))
        self.assert_rows("""
            with recursive up(id) as (
                select callsite_id from (select ts, callsite_id from perf_sample union all
                    select ts, callsite_id from cpu_profile_stack_sample) where ts = 7
                union all select parent_id from stack_profile_callsite join up using (id))
            select depth, m.name, build_id, rel_pc from up join stack_profile_callsite using (id)
            join stack_profile_frame f on f.id = frame_id
            join stack_profile_mapping m on m.id = mapping""",
                         [(2, "libc.so", "ab01", 0x210), (1, "", "", 0x6000),
                          (0, "libc.so", "ab01", 0x11ff)])


class Counters(FxtTest):
    VALUES = "select name, ts, value from counter join counter_track t on t.id = track_id"

    def test_each_numeric_argument_is_a_series(self):
        series = {"a": fxt.int32(-1), "text": "no", "b": fxt.uint32(2**32 - 1), "c": -3,
                  "flag": True, "d": fxt.uint64(2**63), "at": fxt.pointer(1), "e": 0.5}
        self.given(fxt.counter(9, "n", series, 2**64 - 1))
        values = {"a": -1, "b": 2**32 - 1, "c": -3, "d": 2**63, "e": 0.5}
        self.assert_rows(self.VALUES, [(f"n:{k}:{2**64 - 1}", 9, v) for k, v in values.items()])
        self.assert_rows("select distinct typeof(value) from counter", [("real",)])

    def test_threads_share_a_track_and_ids_do_not(self):
        rng = random.Random(2)
        points = [(rng.randrange(3), rng.randrange(10**6), rng.random()) for _ in range(5000)]
        self.given(*(fxt.counter(ts, "n", {"v": value}, number, on=(1, rng.randrange(4)))
                     for number, ts, value in points))
        self.assert_rows(self.VALUES, [(f"n:v:{number}", *rest) for number, *rest in points])
        self.assert_rows("select count(*) from counter_track", [(3,)])


class Scheduling(FxtTest):
    STAYS = """select cpu, ts, dur, tid, priority, end_state from sched join thread using (utid)
               where tid != 0"""
    STATES = "RRTSZX"

    def test_random_switches_in_any_order(self):
        rng, records, expected = random.Random(3), [], []
        for cpu in (0, 1, 300):
            times = sorted(rng.sample(range(10**6), 200))
            tids = [rng.randrange(1, 9) for _ in times]
            states = [rng.randrange(6) for _ in times]
            for i, ts in enumerate(times):
                weight = rng.randrange(-5, 5)
                weights = {"incoming_weight": weight} if weight else {}
                records.append(fxt.switch(ts, cpu, tids[i - 1], states[i], tids[i], **weights))
                is_last = ts == times[-1]
                expected.append((cpu, ts, -1 if is_last else times[i + 1] - ts, tids[i], weight,
                                 None if is_last else self.STATES[states[i + 1]]))
        for order in (records, rng.sample(records, len(records))):
            self.given(*order)
            self.assert_rows(self.STAYS, expected)

    def test_idle_threads_and_old_switches(self):
        self.given(fxt.thread(1, 5, 6), fxt.old_switch(10, 2, (0, 99), 0, 1, 20),
                   fxt.old_switch(15, 2, 1, 3, (0, 99), 0), fxt.switch(20, 3, 1, 0, 7),
                   fxt.switch(28, 3, 7, 5, 98, incoming_weight=fxt.IDLE_WEIGHT))
        self.assert_rows(self.STAYS, [(2, 10, 5, 6, 20, "S"), (3, 20, 8, 7, 0, "X")])

    def test_a_switch_finds_the_thread_that_is_named_later(self):
        self.given(fxt.switch(1, 0, 9, 0, 2), fxt.thread_name(1, 2, "worker"))
        self.assert_rows("""select thread.name, pid from sched join thread using (utid)
                            join process using (upid)""", [("worker", 1)])

    def test_wakers(self):
        self.given(fxt.wakeup(5, 3, 42, {"weight": fxt.int32(8), "waker": fxt.koid(7)}),
                   fxt.wakeup(6, 3, 43), fxt.wakeup(7, 3, 44, {"weight": fxt.IDLE_WEIGHT}))
        self.assert_rows("""select ts, woken.tid, waker.tid from thread_state join thread woken
                            using (utid) left join thread waker on waker.utid = waker_utid""",
                         [(5, 42, 7), (6, 43, None)])

    def test_a_full_buffer_cuts_an_idle_cpu(self):
        idle = {"incoming_weight": fxt.IDLE_WEIGHT}
        self.given(fxt.provider(1, "kernel"), fxt.switch(1, 0, 2, 3, 0, **idle), fxt.buffer_full(1),
                   fxt.wakeup(5, 0, 2), fxt.wakeup(6, 0, 3), fxt.switch(9, 0, 4, 1, 3))
        self.assert_rows("select ts, dur from thread_state where ts < 9",
                         [(1, -1), (5, -1), (6, 3)])

    def test_wakeup(self):
        self.given(fxt.wakeup(5, 3, 42, {"weight": fxt.int32(8)}))
        [event] = self.events()
        self.assertEqual([event[key] for key in ("ts", "kind", "cpu", "tid", "args")],
                         [5, "wakeup", 3, 42, {"weight": 8}])
