"""Spans of coroutines and fibres. The programs say in arguments what is right."""

import os
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recordings import RecordingTest

HERE = Path(__file__).parent
FLAGS = ["-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Werror", "-pthread", "-D_GNU_SOURCE",
         f"-I{HERE.parent}/helpers", f"-I{HERE.parent.parent}/include"]

PARENT = "coalesce((select p.name from slice p where p.id = s.parent_span), '')"
SAID = "coalesce(extract_arg(s.arg_set_id, 'in'), '')"
WRONG_SPANS = f"""
    select s.name, s.dur, s.result, {PARENT} from slice s
    where s.dur < 0 or s.result != extract_arg(s.arg_set_id, 'gives') or {PARENT} != {SAID}"""
WRONG_LOGS = """
    select message, s.name from log left join slice s on s.id = slice_id
    where message is not s.name or log.ts < s.ts or log.ts > s.ts + s.dur"""
OUTSIDE_PARENTS = """
    select s.name from slice s join slice p on p.id = s.parent_span
    where s.ts < p.ts or s.ts + s.dur > p.ts + p.dur"""


class StrandTest(RecordingTest):
    """Where a compiler puts a variable matters here, so each is tried at two levels."""

    @classmethod
    def build(cls, source, compilers, standard):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.missing = [name for name in compilers if not shutil.which(name)]

        def compile_with(options):
            program = folder / "".join(options)
            subprocess.run([*options, standard, *FLAGS, HERE / "scenarios" / source,
                            os.environ["LIBWEFT"], "-o", program], check=True)
            return program

        with ThreadPoolExecutor(2) as pool:
            cls.programs = list(pool.map(compile_with, [
                (name, level) for name in compilers if name not in cls.missing
                for level in ("-O0", "-O2")]))

    def each_run(self, scenario, check, **options):
        for seed, program in enumerate(self.programs):
            with self.subTest(program.name):
                self.execute(program, scenario, seed, categories="on", **options)
                check()
        if self.missing:
            self.skipTest(f"{self.missing} is not installed")

    def assert_right(self, scenario, spans, logs, unplaced=0, **options):
        def check():
            self.assert_rows(WRONG_SPANS, [])
            self.assert_rows(WRONG_LOGS, [])
            self.assert_rows(OUTSIDE_PARENTS, [])
            self.assert_rows("select count(*), (select count(*) from log) from slice "
                             "where name != 'helper'", [(spans, logs)])
            self.assertEqual(self.stats(), {"unplaced_events": unplaced} if unplaced else {})
        self.each_run(scenario, check, **options)


class Coroutines(StrandTest):
    @classmethod
    def setUpClass(cls):
        cls.build("coroutines.cc", ["g++", "clang++"], "-std=c++20")

    def test_started_at_once(self):
        self.assert_right("eager", 80, 80)

    def test_started_by_a_loop(self):
        self.assert_right("lazy", 80, 80)

    def test_resumed_on_other_threads(self):
        self.assert_right("moving", 80, 80, ring="1M")

    def test_lambdas(self):
        self.assert_right("lambdas", 41, 20)

    def test_lambdas_inside_a_coroutine(self):
        self.assert_right("nested_lambdas", 21, 0)

    def test_an_awaited_task_is_given_its_parent(self):
        self.assert_right("awaiting", 4, 0)

    def test_one_that_could_be_inlined_in_its_consumer(self):
        self.assert_right("generator", 3, 0)

    def test_a_loop_says_that_the_last_task_has_been_suspended(self):
        self.assert_right("announcing", 1, 0, unplaced=1)

    def test_a_result_that_cannot_reach_its_coroutine_is_counted(self):
        self.assert_right("unheard", 1, 0, unplaced=1)

    def test_an_untraced_task_follows_one_that_is_suspended(self):
        def check():
            self.assert_rows(WRONG_SPANS, [])
            self.assertEqual(self.counts(), {"waiting": 1, "helper": 1})
        self.each_run("untraced", check)

    def test_its_deep_calls_are_given_to_no_span_and_counted(self):
        self.assert_right("deep", 1, 0, unplaced=2)

    def test_results_in_a_fold(self):
        self.assert_right("folding", 4, 0)

    def test_with_many_variables(self):
        self.assert_right("wordy", 3, 75)

    def test_tracing_starts_while_they_are_suspended(self):
        self.assert_right("late", 60, 60, trace=None)

    def test_a_call_is_not_charged_to_another_coroutine(self):
        self.each_run("silent", lambda: self.assert_rows(
            f"select {PARENT}, {SAID} from slice s where {PARENT} not in ('', {SAID})", []))

    def test_each_hands_on_its_own_header_while_tracing_is_off(self):
        self.each_run("forward", lambda: self.assertEqual(self.traces(), []), trace=None)

    def test_one_is_destroyed_and_one_is_open_at_a_crash(self):
        def check():
            self.assert_rows("select dur >= 0 from slice where name = 'cancelled' order by ts",
                             [(1,), (0,)])
            self.assert_rows(f"select {PARENT} from slice s where name = 'flow'",
                             [("cancelled",)] * 2)
        self.each_run("crash", check, status=-signal.SIGABRT)


class Fibres(StrandTest):
    @classmethod
    def setUpClass(cls):
        cls.build("fibres.c", ["gcc", "clang"], "-std=c11")

    def test_on_one_thread(self):
        self.assert_right("staying", 100, 80)

    def test_resumed_on_other_threads(self):
        self.assert_right("moving", 100, 80)

    def test_just_below_a_threads_stack_that_has_no_guard_page(self):
        self.assert_right("supplied", 100, 80)

    def test_a_call_far_below_its_span_is_given_to_no_other_and_counted(self):
        self.assert_right("deep", 4, 0, unplaced=2)
        self.weft("convert", "trace.fxt", "-o", "copy.fxt")
        self.assertEqual(self.stats("copy.fxt"), {"unplaced_events": 2})

    def test_a_deep_stack_is_still_the_threads(self):
        self.each_run("large_frames", lambda: self.assert_rows(
            "select count(*), max(depth) from slice join thread_track t on t.id = track_id "
            "group by utid", [(6, 5)] * 2))

    def test_a_span_that_is_cut_short_on_a_stack_inside_the_threads_is_counted(self):
        self.each_run("inside", lambda: self.assertIn("events_dropped", self.stats()))
