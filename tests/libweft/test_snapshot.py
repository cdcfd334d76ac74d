"""weft convert takes a snapshot of a recording that is still being written."""

import fcntl
import os
import signal
import struct
import subprocess
import time

from recordings import TRACE, WEFT, environment
from steps import BUSY_THREADS, EVENTS_PER_STEP, StepsTest

ENDLESS = 1 << 31
PADDING = 800
SNAPSHOT = "snapshot.fxt"
HORIZON_AT = 9 * 8  # the magic word, and eight words of the file metadata record


class Snapshot(StepsTest):
    def start_steps(self, steps, pause, ring):
        process = self.start("steps", self.new_acknowledgements(), PADDING, steps, pause, ring=ring)
        while sum(self.acknowledged()) < 2000 * EVENTS_PER_STEP:
            self.assertIsNone(process.poll())
            time.sleep(0.001)
        return process

    def take_snapshot(self, wraps):
        """Gives how many events it holds."""
        before = self.acknowledged()
        self.assertIn("snapshot", self.weft("convert", TRACE, "-o", SNAPSHOT).stderr)
        ranges, others = self.read_steps(SNAPSHOT, wraps)
        # The ring may come round while it is copied, and take the restatements with it.
        self.assertLessEqual(set(others), {"open", "open async", "open_spans_lost"})
        for events, count in zip(ranges, before):
            if not wraps:
                self.assertEqual(events.start, 0)
            if events or not wraps:
                self.assertGreaterEqual(events.stop, count)
        return sum(map(len, ranges))

    def test_ring_at_full_speed(self):
        """On a busy machine the ring may come round before any of it is copied."""
        self.start_steps(ENDLESS, 0, ring="512K")
        with_events = 0
        for _ in range(200):
            with_events += self.take_snapshot(wraps=True) > 0
            if with_events == 8:
                return
        self.fail("nearly all snapshots are empty")

    def test_ring_of_a_stopped_program(self):
        process = self.start_steps(ENDLESS, 0, ring="256K")
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        self.weft("convert", TRACE, "-o", SNAPSHOT)
        kept = self.check_at_rest(SNAPSHOT, self.acknowledged(), True, BUSY_THREADS)
        self.assertGreater(kept, 1000)

    def test_ring_that_comes_round_when_most_is_copied(self):
        self.record("open_async_spans", 30, 100000, ring="1M", status=-signal.SIGKILL)
        variables = environment(trace=None) | {
            "LD_PRELOAD": os.environ["SLOW_READER"], "STOP_AT": "200",  # of 255 chunks
            "ASAN_OPTIONS": "verify_asan_link_order=0"}
        with open(self.folder / TRACE, "r+b") as ring:
            fcntl.flock(ring, fcntl.LOCK_EX)  # as the recorder does
            with subprocess.Popen([WEFT, "convert", TRACE, "-o", SNAPSHOT], cwd=self.folder,
                                  env=variables, stderr=subprocess.DEVNULL) as reader:
                state = os.waitid(os.P_PID, reader.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                if state.si_code != os.CLD_STOPPED:
                    self.skipTest("nothing can be preloaded into weft")
                os.pwrite(ring.fileno(), struct.pack("<Q", 1 << 62), HORIZON_AT)
                reader.send_signal(signal.SIGCONT)
        self.assertEqual(reader.returncode, 0)
        self.assertEqual(self.counts(SNAPSHOT).get("open"), 30)
        self.assertNotIn("open_spans_lost", self.stats(SNAPSHOT))

    def test_growing_file(self):
        self.start_steps(5000, 5000, ring=None)
        for _ in range(4):
            self.take_snapshot(wraps=False)
