"""SIGKILL at seeded random moments loses no acknowledged event, and doubles none."""

import signal
from concurrent.futures import ThreadPoolExecutor

from steps import EVENTS_PER_STEP, THREADS, StepsTest

KILLS = 200
RING_SIZE = 128 * 1024
RING_PADDING, GROWING_PADDING = 800, 8000  # so that each layout changes chunks often
STEP_SIZE = 200 + RING_PADDING // 2  # on average, in bytes
FITS_RING = RING_SIZE // 2 // STEP_SIZE * EVENTS_PER_STEP  # events that surely do


class Kill(StepsTest):
    def kill(self, seed, ring):
        trace, shared = f"{seed}.fxt", self.new_acknowledgements(f"{seed}.acknowledged")
        self.record("steps_until_killed", shared, RING_PADDING if ring else GROWING_PADDING, seed,
                    trace=trace, ring=ring, status=-signal.SIGKILL)
        acknowledged = self.acknowledged(shared)
        wraps = ring is not None and sum(acknowledged) > FITS_RING
        try:
            kept = self.check_at_rest(trace, acknowledged, wraps)
            if wraps:
                self.assertGreaterEqual(kept, FITS_RING - THREADS * EVENTS_PER_STEP)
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
