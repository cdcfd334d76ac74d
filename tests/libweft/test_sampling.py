"""`weft record --cpu` on a program with no frame pointers, which spins for known CPU times."""

import os
import shlex
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from recordings import TRACE, WEFT, RecordingTest, environment

PROGRAM = os.environ["PROFILED"]
SHARE = 60  # samples, at 1,000 Hz
SHARES = {"answer": 3, "apologize": 1, "in_child": 1, "in_thread": 2, "in_handler": 1,
          "at_bottom": 1}


class Sampling(RecordingTest):
    @classmethod
    def setUpClass(cls):
        cls.trace = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / TRACE
        result = subprocess.run([WEFT, "record", "--cpu=1000", "-o", cls.trace, PROGRAM],
                                env=environment(), capture_output=True, text=True)
        if "forbids" in result.stderr or "CONFIG_PERF_EVENTS" in result.stderr:
            raise unittest.SkipTest(result.stderr)
        assert result.returncode == 0, result.stderr
        lines = subprocess.check_output([WEFT, "convert", cls.trace, "--to", "folded", "-o", "-"],
                                        text=True, stderr=subprocess.DEVNULL).splitlines()
        cls.stacks = [(stack.split(";"), int(count))
                      for stack, _, count in (line.rpartition(" ") for line in lines)]

    def stacks_through(self, function):
        found = [frames for frames, _ in self.stacks if function in frames]
        self.assertTrue(found, function)
        return found

    # A virtual CPU that its host holds up takes no samples, and yet its clock goes on.
    def test_samples_follow_cpu_time(self):
        for function, shares in SHARES.items():
            count = sum(count for frames, count in self.stacks if function in frames)
            self.assertTrue(0.4 < count / (shares * SHARE) < 1.6, (function, count))

    def test_stacks_are_whole(self):
        for function in ("answer", "in_child", "in_handler", "at_bottom"):
            for frames in self.stacks_through(function):
                self.assertEqual(frames[1], "_start")
                self.assertIn("main", frames)
        self.assertEqual({frames.count("descend") for frames in self.stacks_through("at_bottom")},
                         {101})

    def test_samples_have_the_threads_of_the_spans(self):
        self.assertEqual({frames[0] for frames in self.stacks_through("in_thread")},
                         {"a name too long for the kernel"})
        for table, number, own in (("process", "pid", 2), ("thread", "tid", 3)):
            [(rows, numbers)] = self.rows(f"select count(*), count(distinct {number}) from {table}",
                                          self.trace)
            self.assertEqual(rows, numbers)
            self.assertGreaterEqual(rows, own)  # a sanitizer may add its own

    def test_which_functions_ran_inside_the_failed_span(self):
        names = self.rows("""
            select distinct frame.name
            from slice span, descendant_span(span.id) inside
            join perf_sample on slice_id = inside.id, stack_frames(callsite_id) frame
            where span.name = 'handle' and span.result != 0""", self.trace)
        self.assertEqual({name for name, in names} & set(SHARES), {"apologize"})

    def test_a_program_that_does_not_start(self):
        result = self.weft("record", "--cpu", "./absent", status=127)
        self.assertEqual(result.stderr, "weft: cannot run ./absent: No such file or directory\n")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_the_rate_is_checked(self):
        for rate in ("0", "10001", "fast", "99x", ""):
            result = self.weft("record", f"--cpu={rate}", "true", status=2)
            self.assertIn("--cpu takes", result.stderr)


class Namespaces(RecordingTest):
    """The scenario's threads and its child must each be one with their samples."""

    PIDS, TIME = ("--pid", "--fork"), ("--time", "--boottime", "100000", "--fork")

    def unshare(self, *flags):
        command = ["unshare", "--map-root-user", *flags]
        if subprocess.run([*command, "true"], capture_output=True).returncode:
            self.skipTest(f"{' '.join(command)} is not allowed")
        return command

    def check(self, *arguments, runs=1, around=()):
        variables = environment() | {"LSAN_OPTIONS": "detect_leaks=0"}  # which starts a process
        began = time.monotonic()
        result = subprocess.run([*around, WEFT, "record", "--cpu=1000", "-o", TRACE, *arguments],
                                cwd=self.folder, env=variables, capture_output=True, text=True)
        took = time.monotonic() - began
        if "forbids" in result.stderr or "CONFIG_PERF_EVENTS" in result.stderr:
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)
        by_function = """select frame.name, count(distinct s.utid), count(distinct slice_id)
            from perf_sample s, stack_frames(callsite_id) frame
            where frame.name in ('answer', 'apologize') group by 1"""
        self.assertEqual(sorted(self.rows(by_function, TRACE)),
                         [("answer", runs, runs), ("apologize", runs, runs)])
        self.assertEqual(self.rows("""select distinct thread.name
            from perf_sample join thread using (utid), stack_frames(callsite_id) frame
            where frame.name = 'in_thread'""", TRACE), [("a name too long for the kernel",)])
        self.assertEqual(self.rows("select count(*) from process where name like 'record_prof%'",
                                   TRACE), [(2 * runs,)])
        [(nanoseconds,)] = self.rows("""select max(ts) - min(ts) from (
            select ts from slice union all select ts from perf_sample)""", TRACE)
        self.assertLess(nanoseconds / 1e9, took)

    def test_two_containers_with_the_same_pids(self):
        one = shlex.join([*self.unshare(*self.PIDS, "--mount-proc", "--net"), PROGRAM])
        self.check("sh", "-c", f"{one} & {one}; wait", runs=2)

    def test_a_container_with_another_clock(self):
        self.check(*self.unshare(*self.TIME), PROGRAM)

    def test_weft_has_another_clock_than_the_kernel(self):
        self.check(PROGRAM, around=self.unshare(*self.TIME))
