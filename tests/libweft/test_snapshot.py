"""weft convert takes a snapshot of a recording that is still being written."""

import os
import signal
import time

from recordings import TRACE
from steps import BUSY_THREADS, EVENTS_PER_STEP, StepsTest

ENDLESS = 1 << 31
PADDING = 800
SNAPSHOT = "snapshot.fxt"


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

    def test_growing_file(self):
        self.start_steps(5000, 5000, ring=None)
        for _ in range(4):
            self.take_snapshot(wraps=False)
