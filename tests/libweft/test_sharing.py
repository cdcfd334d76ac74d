"""Idle threads, open async spans and forked children leave room in a ring and on the disk."""

import os
import re
import signal
import struct

from recordings import TRACE, RecordingTest

MIB = 1 << 20
SPAN_SIZE = 32
LAYOUTS = None, "16M"
HORIZON_AT = 9 * 8  # the magic word, and eight words of the file metadata record
WRAPPED_AND_KILLED = {"rings_wrapped", "ends_early", "unfinished_spans"}
PAGE = os.sysconf("SC_PAGESIZE")


class SharingTest(RecordingTest):
    def run_until_killed(self, *scenario, ring):
        (self.folder / TRACE).unlink(missing_ok=True)
        result = self.record(*scenario, ring=ring, status=-signal.SIGKILL)
        self.assertEqual(result.stderr, "")

    def disk_used(self):
        return sum(path.stat().st_blocks * 512 for path in self.folder.iterdir())


class IdleThreads(SharingTest):
    def test_take_little_room(self):
        for ring in LAYOUTS:
            with self.subTest(ring=ring):
                self.run_until_killed("idle_threads", 600, 1, 1000, ring=ring)
                self.assertEqual(self.counts(),
                                 {"idle": 600, "early": 600, "newest": 600, "work": 1000})
                self.assertLess(self.disk_used(), 600 * 2 * PAGE)

    def test_that_were_busy_keep_their_newest_events_and_leave_half_a_ring(self):
        self.run_until_killed("idle_threads", 300, 2000, 300000, ring="4M")
        self.assert_rows("""
            select name, count(distinct track_id), max(dur) < 0 from slice where name != 'work'
            group by name order by name""",
                         [("early", 300, 0), ("idle", 300, 1), ("newest", 300, 0)])
        self.assertGreater(self.counts()["work"], 2 * MIB * 3 // 4 // SPAN_SIZE)
        self.assertEqual(set(self.stats()), WRAPPED_AND_KILLED)

    def test_top_says_from_when_all_are_covered(self):
        self.run_until_killed("idle_threads", 2, 5, 100000, ring="1M")
        [since] = re.findall(r"all threads are covered with --from (\S+)",
                             self.weft("top", TRACE).stderr)
        lines = self.weft("top", "--csv", "--from", since, TRACE).stdout.splitlines()
        counts = dict(line.split(",")[:2] for line in lines[1:])
        self.assertEqual(counts.keys(), {"work", "idle"})
        self.assertEqual(int(counts["work"]), self.counts()["work"])

    def test_a_conversion_says_from_when_all_rings_cover_them(self):
        rings = ["early.fxt", "late.fxt"]
        for name in rings:
            self.record("fill", 10000, trace=name, ring="64K")
        [horizon] = struct.unpack_from("<Q", (self.folder / "late.fxt").read_bytes(), HORIZON_AT)
        self.weft("convert", *rings, "-o", "joined.fxt")
        self.weft("convert", "joined.fxt", "-o", "again.fxt")
        self.weft("convert", "joined.fxt", "--offset", "joined.fxt=5s", "-o", "moved.fxt")
        for name, offset in ("joined.fxt", 0), ("again.fxt", 0), ("moved.fxt", 5 * 10**9):
            [since] = re.findall(r"covered with --from (\d+)\.(\d{9})s",
                                 self.weft("top", name).stderr)
            self.assertEqual(int("".join(since)), horizon + 1 + offset, name)


class AsyncSpans(SharingTest):
    def test_stay_while_they_fit_wherever_the_ring_stops(self):
        for work in range(100000, 133000, 3000):  # a lap in all
            with self.subTest(work=work):
                self.run_until_killed("open_async_spans", 3000, work, ring="1M")
                self.assertEqual(self.counts()["open"], 3000)
                self.assertEqual(set(self.stats()), WRAPPED_AND_KILLED)

    def test_those_that_do_not_fit_are_counted(self):
        self.run_until_killed("open_async_spans", 20000, 100000, ring="1M")
        self.weft("convert", TRACE, "-o", "converted.fxt")
        for trace in TRACE, "converted.fxt":
            counts = self.counts(trace)
            self.assertEqual(counts["open"] + self.stats(trace)["open_spans_lost"], 20000)
            self.assertGreater(counts["open"], 3000)
            self.assertGreater(counts["work"], MIB // 4 // SPAN_SIZE)

    def test_an_end_closes_its_own_span_though_an_inner_end_is_overwritten(self):
        self.record("nested_async_spans", ring="64K")
        self.assert_rows("select name, dur > 0, result from slice where name != 'fill' order by ts",
                         [("outermost", 0, None), ("outer", 1, 7)])

    def test_a_begin_counts_from_when_it_was_written(self):
        self.record("late_begin", ring="64K")
        self.assert_rows("select name, dur from slice where name != 'fill'", [("queued", -1)])


class Children(SharingTest):
    def test_leave_small_files(self):
        for ring in LAYOUTS:
            for ending in (), ("crash",):
                with self.subTest(ending, ring=ring):
                    self.record("forking_server", 20, *ending, ring=ring)
                    self.assertEqual(self.counts(*self.traces()), {"request": 20})
                    self.assertLess(self.disk_used(), 21 * 4 * PAGE)
                    for path in self.folder.iterdir():
                        path.unlink()

    def test_without_files_count_their_events_in_the_parents(self):
        for ring in LAYOUTS:
            with self.subTest(ring=ring):
                result = self.record("children_without_files", ring=ring)
                self.assertEqual(result.stderr.count("Too many open files"), 2)
                self.assertEqual((self.traces(), self.stats()), ([TRACE], {"events_dropped": 7}))
