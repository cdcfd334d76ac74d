"""SIGKILL at seeded random moments loses no acknowledged event, and doubles none.

The variable KILLS sets how many there are for each layout.
"""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

from steps import EVENTS_PER_STEP, LANES, StepsTest

KILLS = int(os.environ.get("KILLS", 200))
RING_SIZE = 256 * 1024
RING_PADDING, GROWING_PADDING = 800, 4000  # so that each layout changes chunks often
STEP_SIZE = 200 + RING_PADDING // 2  # on average, in bytes
FITS_RING = RING_SIZE // 3 // STEP_SIZE * EVENTS_PER_STEP  # events that surely do


class Kill(StepsTest):
    def kill(self, seed, ring):
        trace, shared = f"{seed}.fxt", self.new_acknowledgements(f"{seed}.acknowledged")
        self.record("steps_until_killed", shared, RING_PADDING if ring else GROWING_PADDING, seed,
                    trace=trace, ring=ring, status=-signal.SIGKILL)
        acknowledged = self.acknowledged(shared)
        wraps = self.horizon(trace) != 0
        try:
            kept = self.check_at_rest(trace, acknowledged, wraps, LANES)
            if wraps:
                self.assertGreaterEqual(kept, FITS_RING - LANES * EVENTS_PER_STEP)
        except AssertionError as failure:
            raise AssertionError(f"seed {seed}, acknowledged {acknowledged}") from failure
        (self.folder / trace).unlink()

    def kill_often(self, ring):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda seed: self.kill(seed, ring), range(KILLS)))

    def test_growing_file(self):
        self.kill_often(None)

    def test_ring(self):
        self.kill_often(str(RING_SIZE))
