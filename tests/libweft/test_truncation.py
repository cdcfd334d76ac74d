"""A program lives through the truncation of its recording, and SIGBUS is otherwise its own."""

import os
import signal
import subprocess

from recordings import SCENARIO, TIMEOUT, TRACE, RecordingTest, environment

LAYOUTS = None, "4M"


class Truncation(RecordingTest):
    def check_said_once(self, result, trace=TRACE):
        self.assertRegex(result.stderr, r"\Aweft: .*trace.fxt was (truncated|cut short).*\n\Z")
        self.assertIn("truncated", self.weft("top", trace).stderr)
        self.assertLessEqual(set(self.stats(trace)), {"recording_gaps", "rings_wrapped"})

    def check_goes_on(self, trace):
        self.assert_rows("select name, dur > 0 from slice where name != 'fill' order by ts",
                         [("async", 1), ("open", 1), ("after", 0)], trace)
        self.assertIn(self.counts(trace)["fill"], (99, 100))

    def test_recording_starts_again_with_the_open_spans(self):
        for ring in LAYOUTS:
            for size in 0, 1:
                with self.subTest(ring=ring, size=size):
                    self.check_said_once(self.record("truncated", size, ring=ring))
                    self.check_goes_on(TRACE)
                    self.assertEqual(self.traces(), [TRACE])

    def test_what_is_left_of_a_recording_stays(self):
        for ring in LAYOUTS:
            with self.subTest(ring=ring):
                result = self.record("truncated", 65536, ring=ring)
                beside, _ = self.traces()
                self.check_said_once(result, beside)
                self.check_goes_on(beside)
                self.assertEqual((self.folder / TRACE).stat().st_size, 65536)
                for path in self.folder.iterdir():
                    path.unlink()

    def test_idle_threads_keep_their_open_spans(self):
        for ring in LAYOUTS:
            for ending, status in ("exit", 0), ("kill", -signal.SIGKILL):
                with self.subTest(ending, ring=ring):
                    self.record("truncated_while_threads_idle", ending, ring=ring, status=status)
                    self.assert_rows("""
                        select s.name, depth, dur, count(distinct tid) from slice s
                        join thread_track k on k.id = track_id join thread using (utid)
                        where thread.name = 'idler' group by 1, 2, 3 order by depth""",
                                     [("outer", 0, -1, 3), ("inner", 1, -1, 3)])

    def test_async_spans_are_restated_at_the_exit(self):
        for ring in LAYOUTS:
            with self.subTest(ring=ring):
                self.record("truncated_while_connections_idle", ring=ring)
                self.assert_rows("select name, dur, count(*), count(distinct trace_id) from slice "
                                 "group by 1, 2", [("connection", -1, 200, 200)])

    def test_inside_guards(self):
        for ring in LAYOUTS:
            with self.subTest(ring=ring):
                self.check_said_once(self.record("truncated_at_the_end", ring=ring))
                self.assert_rows("select name from process where pid > 0", [("renamed",)])
                self.check_said_once(self.record("truncated_as_threads_exit", ring=ring))
                self.assertIn("after", self.counts())

    def test_at_any_moment_among_threads_that_block_all_signals(self):
        for ring in LAYOUTS:
            with self.subTest(ring=ring):
                self.check_said_once(self.record("truncated_among_threads", 200, ring=ring))
                self.assert_rows("""
                    select name, count(*), min(dur) >= 0 from slice
                    where name in ('after', 'open') group by name order by name""",
                                 [("after", 3, 1), ("open", 3, 1)])


class OwnSignal(RecordingTest):
    """The same program without a recording gives the expected outcome."""

    def outcome(self, *scenario, trace=None):
        variables = environment(trace=trace)
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
            variables[name] = variables.get(name, "") + " handle_sigbus=0"
        result = subprocess.run(["sh", "-c", 'ulimit -c 0 && exec "$@"', "sh", SCENARIO, *scenario],
                                cwd=self.folder, env=variables, capture_output=True, text=True,
                                timeout=TIMEOUT)
        return result.returncode, result.stdout

    def test_faults(self):
        for handler in "plain", "info", "once", "restores", "chains", "ignore", "default":
            expected = self.outcome("own_faults", handler, "never")
            self.assertIn("lives", expected[1])
            for start in "before", "after":
                with self.subTest(handler, start=start):
                    self.assertEqual(self.outcome("own_faults", handler, start), expected)
                    self.assertIn("after", self.counts())

    def test_signals_that_are_sent(self):
        for action in "default", "ignore", "restores", "blocked", "thread":
            with self.subTest(action):
                self.assertEqual(self.outcome("sent_sigbus", action, trace=TRACE),
                                 self.outcome("sent_sigbus", action))

    def test_a_second_copy_of_libweft_comes_and_goes(self):
        outcome = self.outcome("two_copies", os.environ["PLUGIN_WITH_LIBRARY"], trace=TRACE)
        self.assertEqual(outcome, (0, "handled\n"))
        self.assertIn("after", self.counts())
        self.assertEqual(len(self.traces()), 2)
