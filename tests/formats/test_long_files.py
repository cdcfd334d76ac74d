"""Files that are long enough to be decoded on a second thread, with surprises along the way."""

import random
import struct
from collections import Counter

import fxt_builder as fxt
from support import PARTIAL, TRACE, WeftTest

NAME, KEY, THREAD = 40, 41, 1  # indexes


def spans(start, count):
    """Each lasts 2 and has the argument 3."""
    begin = fxt.begin(0, NAME, on=THREAD, args={KEY: 3})
    end = fxt.end(0, NAME, on=THREAD)
    return b"".join(begin[:8] + struct.pack("<Q", ts) + begin[16:] + end[:8]
                    + struct.pack("<Q", ts + 2) for ts in range(start, start + 4 * count, 4))


def long_trace():
    """The indexes get new values now and then. Gives the spans' count by name and tid too."""
    rng, records, counts, ts = random.Random(0), [fxt.string(KEY, "n")], Counter(), 0
    for part in range(12):
        name, tid, count = f"part {part}", rng.randrange(1, 4), rng.choice([5, 9000, 25000])
        records += [fxt.string(NAME, name), fxt.thread(THREAD, 1, tid), spans(ts, count)]
        counts[name, tid] += count
        ts += 4 * count
    return fxt.trace(*records), counts


SUMS = """select slice.name, tid, count(*), sum(dur), sum(extract_arg(arg_set_id, 'n')) from slice
    join thread_track on thread_track.id = track_id join thread using (utid) group by 1, 2"""


class LongFiles(WeftTest):
    trace, counts = long_trace()
    sums = [(*key, count, 2 * count, 3 * count) for key, count in counts.items()]

    def test_every_span_has_the_name_and_thread_of_its_time(self):
        self.write(self.trace)
        self.assert_rows(SUMS, self.sums)

    def test_damage_at_the_end(self):
        self.write(self.trace + fxt.instant(0, "cut")[:-8])
        self.assert_rows(SUMS, self.sums, status=PARTIAL)
        self.assertIn(f"byte {len(self.trace)}", self.weft("top", TRACE, status=PARTIAL).stderr)

    def test_disorder_in_the_middle(self):
        self.write(self.trace + spans(0, 1) + spans(10**9, 30000))
        self.assert_rows("select count(*) from slice", [(self.counts.total() + 30001,)])
