"""Recordings that earlier releases wrote open whole. Fixtures are added, and never made again."""

import gzip
import json
from pathlib import Path

from everything import EverythingTest
from layout import FIRST_CHUNK, HORIZON, SEQUENCE, count_fills, put_word, word

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"


class Version1(EverythingTest):
    VERSION = 1

    def fixture(self, name):
        return FIXTURES / f"v{self.VERSION}-{name}.fxt.gz"

    def check(self, name, killed=False):
        """Gives the number of fills. A plain file is read in another way than a compressed one."""
        packed, plain = self.fixture(name), self.folder / "plain.fxt"
        plain.write_bytes(gzip.decompress(packed.read_bytes()))
        self.check_everything(plain, killed)
        events = [self.weft("print", "--json", "--strict", path).stdout for path in (plain, packed)]
        self.assertEqual(*events)
        self.assertEqual("ends_early" in self.stats(packed), killed)
        return sum(json.loads(line)["name"] == "fill" for line in events[0].splitlines())

    def test_clean(self):
        self.assertEqual(self.check("clean"), 300)

    def test_killed(self):
        self.assertEqual(self.check("killed", killed=True), 300)

    def test_wrapped_ring(self):
        expected = count_fills(gzip.decompress(self.fixture("ring").read_bytes()))
        self.assertEqual(self.check("ring"), expected)
        self.assertGreater(expected, 30)

    def test_a_converted_recording_still_says_what_it_lacks(self):
        for name, expected in (("clean", set()), ("killed", {"ends_early"}),
                               ("ring", {"rings_wrapped"})):
            original, converted = self.fixture(name), self.folder / "converted.fxt"
            self.weft("convert", original, "-o", converted)
            for path in (original, converted):
                self.assertEqual({"ends_early", "rings_wrapped"} & set(self.stats(path)), expected)


class Version2(Version1):
    VERSION = 2


class Version1Ring(EverythingTest):
    def test_chunk_that_outlasts_its_successor(self):
        size, filler_over_chunk_record = 4096, 2 | 4 << 4
        data = bytearray(gzip.decompress((FIXTURES / "v1-ring.fxt.gz").read_bytes()))
        starts = sorted(range(word(data, FIRST_CHUNK), len(data), size),
                        key=lambda start: word(data, start + SEQUENCE))
        expected = sum(count_fills(data[start:start + size]) for start in starts[2:])
        [(latest,)] = self.rows("select max(ts) from slice", FIXTURES / "v1-ring.fxt.gz")
        put_word(data, HORIZON, latest)
        put_word(data, starts[1], filler_over_chunk_record)
        (self.folder / "changed.fxt").write_bytes(data)
        self.assertEqual(self.counts("changed.fxt")["fill"], expected)
