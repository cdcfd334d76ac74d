"""A new run keeps the recording of one that died."""

import signal
import stat
from concurrent.futures import ThreadPoolExecutor

from recordings import SCENARIO, TRACE, RecordingTest


class Restart(RecordingTest):
    def crash(self, fills, **variables):
        self.record("everything", fills, "kill", status=-signal.SIGKILL, **variables)

    def fills(self):
        return {name: self.counts(name).get("fill") for name in self.traces()}

    def test_a_crash_loop_keeps_the_first_and_the_latest(self):
        for ring in None, "1M":
            with self.subTest(ring=ring):
                for path in self.folder.iterdir():
                    path.unlink()
                for run in range(1, 9):
                    self.crash(run, ring=ring)
                self.record("fill", 9, ring=ring)
                self.record("fill", 10, ring=ring)
                self.assertEqual(self.fills(), {
                    "trace.crash-1.fxt": 1, "trace.crash-2.fxt": 6, "trace.crash-3.fxt": 7,
                    "trace.crash-4.fxt": 8, TRACE: 10})

    def test_so_does_one_whose_path_has_the_pid(self):
        for run in range(1, 9):
            self.crash(run, trace="run-%p.fxt")
            self.record("fill", 10 + run, trace="run-%p.fxt")
        self.assertEqual(sorted(self.fills().values()), [1, 6, 7, 8, *range(11, 19)])

    def test_so_does_one_beside_a_run_that_has_the_file(self):
        self.start("fill_and_wait", 20).stdout.readline()
        for run in range(1, 9):
            self.crash(run)
        self.assertEqual(sorted(self.fills().values()), [1, 5, 6, 7, 8, 20])

    def test_workers_that_die_together_are_kept_together(self):
        workers = 5
        for job in range(1, 7):
            running = [self.start("fill_and_wait", job, trace="run-%p.fxt") for _ in range(workers)]
            for process in running:
                process.stdout.readline()
            for process in running:
                process.kill()
                process.wait()
        self.record("fill", 7, trace="run-%p.fxt")
        self.assertEqual(sorted(self.fills().values()), sorted([1, 4, 5, 6] * workers + [7]))

    def test_files_of_others_are_not_removed(self):
        pattern = "run-%p.fxt"
        self.crash(1, trace=pattern)
        first = self.traces()
        self.crash(2, trace=pattern)
        [second] = set(self.traces()) - set(first)
        (self.folder / second).rename(self.folder / "run-99999998.fxt")
        self.crash(3, trace="run-99999999.fxt")
        other_program = self.folder / "other"
        other_program.symlink_to(SCENARIO)
        self.execute(other_program, "everything", 4, "kill", status=-signal.SIGKILL, trace=pattern)
        living = self.start("exec_and_wait", 5, trace=pattern)
        living.stdout.readline()
        for run in range(6, 15):  # with that one, two run at once
            self.crash(run, trace=pattern)
        self.assertEqual(sorted(self.fills().values()), [*range(1, 7), *range(8, 15)])

    def test_weft_record_gets_every_crash(self):
        self.weft("record", "-o", TRACE, "--", "sh", "-c",
                  'for run in 1 2 3 4 5 6 7; do "$0" everything 1 kill; done; true', SCENARIO)
        self.assertEqual(self.counts()["fill"], 7)

    def test_crashes_stay_in_order_when_one_is_removed(self):
        for run in range(1, 6):
            self.crash(run)
        (self.folder / "trace.crash-2.fxt").unlink()
        self.crash(6)
        self.record("fill", 7)
        self.assertEqual(self.fills(), {
            "trace.crash-1.fxt": 1, "trace.crash-2.fxt": 4, "trace.crash-3.fxt": 5,
            "trace.crash-4.fxt": 6, TRACE: 7})

    def test_runs_that_start_at_once(self):
        for _ in range(20):
            self.crash(1)
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda _: self.record("fill", 2), range(4)))
            self.assertEqual([name for name in self.traces() if "crash" in name],
                             ["trace.crash-1.fxt"])
            self.assertIn("ends_early", self.stats("trace.crash-1.fxt"))
            (self.folder / "trace.crash-1.fxt").unlink()

    def test_a_link_and_a_mode_stay(self):
        real = self.folder / "real.fxt"
        real.touch(0o600)
        (self.folder / "link").symlink_to(real)
        self.crash(1, trace="link")
        self.record("fill", 2, trace="link")
        self.assertEqual(self.fills(), {"real.crash-1.fxt": 1, "real.fxt": 2})
        self.assertEqual(stat.S_IMODE(real.stat().st_mode), 0o600)

    def test_a_child_that_lives_on_does_not_hold_the_file(self):
        parent = self.start("die_and_leave_a_child")
        self.assertEqual(parent.wait(), -signal.SIGKILL)
        self.record("fill", 2)
        self.assertEqual(self.fills(), {"trace.crash-1.fxt": 1, TRACE: 2})
