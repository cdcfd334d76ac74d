"""What a death or damage can leave in a file, made on purpose by docs/recording-format.md."""

import gzip

from layout import (CHUNK_RECORD_SIZE, CLOSED, HORIZON, SEQUENCE, SIZE, VERSION, chunks_of,
                    put_word, word)
from recordings import TRACE, RecordingTest

SPANS = 20000
ALL = list(range(1, SPANS + 1))


class Chunks(RecordingTest):
    def load(self, ring=None):
        self.record("many_names", SPANS, ring=ring)
        self.data = bytearray((self.folder / TRACE).read_bytes())
        self.chunks = chunks_of(self.data)

    def ids(self, status=0):
        """A plain file is read in another way than a compressed one."""
        outputs = []
        for data in self.data, gzip.compress(self.data, 1):
            (self.folder / "changed").write_bytes(data)
            sql = "select trace_id from slice order by 1"
            outputs.append(self.weft("query", "--csv", "-q", sql, "changed", status=status).stdout)
        self.assertEqual(*outputs)
        return list(map(int, outputs[0].split()[1:]))

    def test_append_cut_short_or_not_followed_up(self):
        """Another thread's append may have ended the file beyond it."""
        for kept, is_last in (4096, True), (4096, False), (None, True):
            with self.subTest(kept=kept, is_last=is_last):
                self.load()
                whole = self.data[self.chunks[-1]]
                self.data += whole[:kept].ljust(0 if is_last else len(whole), b"\0")
                self.assertEqual(self.ids(), ALL)

    def test_places_that_are_not_yet_chunks(self):
        self.load()
        last = self.chunks[-2]
        void = self.data[last]
        put_word(void, SEQUENCE, 0)
        self.data[last.start:last.start] = bytes(len(void)) + void
        self.data += void[:len(void) // 2]
        self.assertEqual(self.ids(), ALL)

    def test_damage_spoils_only_its_chunk(self):
        for offset, value in (CHUNK_RECORD_SIZE, 0), (SIZE, 8), (SIZE, 1 << 60), (0, 1):
            with self.subTest(offset=offset, value=value):
                self.load()
                chunk = self.chunks[3]
                put_word(self.data, chunk.start + offset, value)
                found = self.ids(status=3)
                lost = sorted(set(ALL) - set(found))
                self.assertEqual(lost, list(range(lost[0], lost[-1] + 1)))
                self.assertLess(len(lost), (chunk.stop - chunk.start) // 32)
                self.assertEqual((found[0], found[-1]), (1, SPANS))

    def test_chunks_behind_the_horizon_may_hold_anything(self):
        self.load(ring="64K")
        whole, second = self.ids(), self.chunks[1]
        put_word(self.data, HORIZON, word(self.data, second.start + CLOSED))
        self.data[second.start + CHUNK_RECORD_SIZE:second.stop] = b"\xff" * (
            second.stop - second.start - CHUNK_RECORD_SIZE)
        found = self.ids()
        self.assertEqual(found, whole[-len(found):])
        self.assertAlmostEqual(len(found) / len(whole), 1 - 2 / len(self.chunks), delta=0.05)
        self.assertEqual(self.stats("changed"), {"rings_wrapped": 1})

    def test_newer_version_is_refused(self):
        self.load()
        self.data[VERSION] = 3
        self.assertEqual(self.ids(status=1), [])
