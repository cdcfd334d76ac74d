"""What a death or damage can leave in a file, made on purpose by docs/recording-format.md."""

import struct

from recordings import TRACE, RecordingTest

# Byte offsets: of the file record's fields in the file, and of a chunk record's in its chunk.
VERSION, FIRST_CHUNK, CHUNK_SIZE, HORIZON = 26, 32, 40, 72
SEQUENCE, CHUNK_MEMO_SIZE = 24, 32
FILLER_OVER_CHUNK_MEMO = struct.pack("<Q", 2 | 4 << 4)
SPANS = 20000


class Chunks(RecordingTest):
    def load(self, ring=None):
        self.record("many_names", SPANS, ring=ring)
        self.data = bytearray((self.folder / TRACE).read_bytes())
        self.size = self.word(CHUNK_SIZE)
        self.chunks = sorted(range(self.word(FIRST_CHUNK), len(self.data), self.size),
                             key=lambda start: self.word(start + SEQUENCE))

    def word(self, offset):
        return struct.unpack_from("<Q", self.data, offset)[0]

    def ids(self, status=0):
        (self.folder / TRACE).write_bytes(self.data)
        sql = "select trace_id from slice order by 1"
        output = self.weft("query", "--csv", "-q", sql, TRACE, status=status).stdout
        return list(map(int, output.split()[1:]))

    def test_append_cut_short_or_not_followed_up(self):
        for kept in (4096, None):
            with self.subTest(kept=kept):
                self.load()
                live = self.chunks[-1]
                self.data += self.data[live:live + (kept or self.size)]
                self.assertEqual(self.ids(), list(range(1, SPANS + 1)))

    def test_places_that_are_not_yet_chunks(self):
        self.load()
        stale = self.data[self.chunks[0]:][:self.size]
        self.data += bytes(self.size) + FILLER_OVER_CHUNK_MEMO + stale[8:]
        self.assertEqual(self.ids(), list(range(1, SPANS + 1)))

    def test_damage_spoils_only_its_chunk(self):
        self.load()
        start = self.chunks[1] + CHUNK_MEMO_SIZE
        self.data[start:start + 8] = bytes(8)
        found = self.ids(status=3)
        lost = sorted(set(range(1, SPANS + 1)) - set(found))
        self.assertEqual(lost, list(range(lost[0], lost[-1] + 1)))
        self.assertLess(len(lost), self.size // 32)
        self.assertEqual((found[0], found[-1]), (1, SPANS))

    def test_chunk_that_outlasts_its_successor_in_a_ring(self):
        self.load(ring="64K")
        whole = self.ids()
        [(latest,)] = self.rows("select max(ts) from slice")
        struct.pack_into("<Q", self.data, HORIZON, latest)
        self.data[self.chunks[1]:self.chunks[1] + 8] = FILLER_OVER_CHUNK_MEMO
        found = self.ids()
        self.assertEqual(found, whole[-len(found):])
        self.assertAlmostEqual(len(found) / len(whole), 1 - 2 / len(self.chunks), delta=0.02)
        self.assertEqual(self.stats(), {"rings_wrapped": 1})

    def test_newer_version_is_refused(self):
        self.load()
        self.data[VERSION] = 2
        self.assertEqual(self.ids(status=1), [])
