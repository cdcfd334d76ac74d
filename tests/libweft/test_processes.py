"""Fork, exec, exit, threads, libraries and signal handlers."""

import os
import signal
from pathlib import Path

from recordings import SCENARIO, TRACE, RecordingTest

SPANS = "select name, parent_trace_id, dur >= 0 from slice order by ts"


class Processes(RecordingTest):
    def test_fork(self):
        for ring in (None, "64K"):
            with self.subTest(ring=ring):
                parent, child = map(int, self.record("fork", ring=ring).stdout.split())
                childs = f"trace.{child}.fxt"
                self.assert_rows(SPANS, [("before", 0, 1), ("after", 1, 1)])
                self.assert_rows(SPANS, [("child", 1, 1)], childs)
                self.assert_rows("""
                    select slice.name, pid, tid from slice
                    join thread_track on thread_track.id = track_id
                    join thread using (utid) join process using (upid) group by trace_id
                    order by ts""", [("before", parent, parent), ("child", child, child),
                                     ("after", parent, parent)], TRACE, childs)

    def test_fork_while_threads_trace(self):
        self.record("fork_among_threads", 30)
        children = [name for name in self.traces() if name != TRACE]
        self.assertEqual(self.counts(*children), {"child": 30})
        self.assertEqual(set(self.counts()), {"busy", "fill"})
        self.assertEqual(self.stats(*self.traces()), {})

    def test_clone_while_threads_hold_locks(self):
        self.skip_under_tsan()
        self.record("fork_among_threads", 30, "unannounced")
        children = [name for name in self.traces() if name != TRACE]
        self.assertEqual(self.counts(*children), {"child": 30})
        self.assertEqual(set(self.counts()), {"busy", "fill"})
        self.assertEqual(self.stats(*self.traces()), {})

    def test_a_child_of_clone_records_as_a_forked_one(self):
        self.skip_under_tsan()
        for first, ring, files, expected in [
                ("span", None, 2, {"span": 5000}), ("span", "4M", 2, {"span": 5000}),
                ("thread", None, 2, {"span": 5000, "thread": 2}),
                ("fork", None, 3, {"span": 5000}), ("exit", None, 1, None)]:
            with self.subTest(first=first, ring=ring):
                for name in self.traces():
                    (self.folder / name).unlink()
                childs = f"trace.{int(self.record('clone', first, ring=ring).stdout)}.fxt"
                self.assertEqual(self.counts(), {"before": 1, "span": 15000})
                self.assertEqual(len(self.traces()), files)
                self.assertEqual(self.stats(*self.traces()), {})
                if expected:
                    self.assertEqual(self.counts(childs), expected)
                    self.assert_rows("""select distinct parent_trace_id from slice
                                        where name = 'span'""", [(1,)], childs)

    def skip_under_tsan(self):
        if b"__tsan_init" in Path(SCENARIO).read_bytes():
            self.skipTest("ThreadSanitizer does not follow a raw clone")

    def test_exec(self):
        self.record("exec")
        self.assert_rows(SPANS, [("first image", 0, 0)])
        self.assertCountEqual([self.counts(name) for name in self.traces()],
                              [{"first image": 1}, {"child": 1}, {"second image": 1}])

    def test_exit_from_a_thread_while_others_trace(self):
        for ring in (None, "16M"):
            with self.subTest(ring=ring):
                self.record("exit_from_thread", status=42, ring=ring)
                self.assert_rows("""
                    select name, dur >= 0 from slice where name not in ('busy', 'fill')
                    order by ts""", [("main", 0), ("exit", 0), ("atexit", 1)])
                self.assertNotIn("ends_early", self.stats())

    def test_threads_that_exit_leave_their_chunk_to_the_next(self):
        for ring in (None, "1M"):
            with self.subTest(ring=ring):
                self.record("short_threads", 300, ring=ring)
                self.assert_rows("""
                    select name, count(*), count(distinct track_id) from slice
                    where dur >= 0 and depth = 0 group by name order by name""",
                                 [("destructor", 300, 300), ("thread", 300, 300)])
                self.assertLessEqual((self.folder / TRACE).stat().st_size, 1 << 20)

    def test_start_and_stop_while_threads_trace(self):
        self.record("start_and_stop", 20, trace=None)
        names = [f"{number}.fxt" for number in range(20)]
        self.assertCountEqual(self.traces(), names)
        self.assertEqual(set(self.counts(*names)), {"outer", "async", "inner", *names})
        self.assertNotIn("ends_early", self.stats(*names))

    def test_dlclose_of_a_plugin(self):
        self.record("dlclose", os.environ["PLUGIN"])
        self.assertEqual(self.counts(), {"run": 3, "outlives": 3, "unload": 3})
        self.assert_rows("select result from slice where name = 'outlives' order by ts",
                         [(1,), (2,), (3,)])

    def test_dlclose_of_the_library_itself(self):
        self.execute(os.environ["PLUGIN_HOST"], os.environ["PLUGIN_WITH_LIBRARY"])
        self.assertEqual([self.counts(name) for name in self.traces()],
                         [{"run": 1, "outlives": 1, "unload": 1}] * 2)
        self.assertNotIn("ends_early", self.stats(*self.traces()))


class Signals(RecordingTest):
    HANDLED = [("main", 0, 1), ("interrupted", 1, 1), ("handler", 1, 1), ("after", 1, 1)]

    def test_at_any_instruction(self):
        for ring in (None, "64M"):
            with self.subTest(ring=ring):
                spans = int(self.record("timer_signals", 300, ring=ring).stdout)
                self.assert_rows("""
                    select name, result, count(distinct trace_id) from slice
                    where root_trace_id = 1 group by name, result order by name""",
                                 [("handler", signal.SIGALRM, 300), ("loop", 0, spans),
                                  ("main", 0, 1)])
                self.assertEqual(self.stats(), {})

    def test_inside_a_record(self):
        for scenario in ("handler_returns", "handler_on_own_stack"):
            with self.subTest(scenario):
                self.record(scenario)
                self.assert_rows(SPANS, self.HANDLED)
                self.assertEqual(self.stats(), {})

    def test_jump_out_of_a_record(self):
        self.record("handler_jumps")
        self.assert_rows(SPANS, [("main", 0, 1), ("handler", 1, 1), ("after", 1, 1)])
        self.assertEqual(self.stats(), {"recording_gaps": 1})

    def test_exit_inside_a_record(self):
        self.record("handler_exits")
        self.assert_rows(SPANS, [("main", 0, 0), ("handler", 1, 1)])
        self.assertNotIn("ends_early", self.stats())

    def test_fork_inside_a_record(self):
        # After a fork, ThreadSanitizer itself allocates, and then reports that.
        self.execute("env", "TSAN_OPTIONS=report_signal_unsafe=0 atexit_sleep_ms=0",
                     SCENARIO, "handler_forks")
        childs, _ = self.traces()
        self.assert_rows(SPANS, self.HANDLED)
        self.assert_rows(SPANS, [("child", 1, 1)], childs)

    def test_crash_inside_a_record(self):
        self.execute("sh", "-c", 'ulimit -c 0 && exec "$0" crash', SCENARIO,
                     status=-signal.SIGSEGV)
        self.assert_rows(SPANS, [("main", 0, 0)])
