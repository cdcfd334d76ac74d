"""Recordings that earlier releases wrote open whole. Fixtures are added, and never made again."""

import gzip
import json
from pathlib import Path

from everything import EverythingTest

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"


class Version1(EverythingTest):
    def check(self, name, killed=False):
        """Gives the number of fills. A plain file is read in another way than a compressed one."""
        packed, plain = FIXTURES / f"v1-{name}.fxt.gz", self.folder / "plain.fxt"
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
        self.assertEqual(self.check("ring"), 39)  # as Perfetto's trace_processor counts them

    def test_a_converted_recording_still_says_what_it_lacks(self):
        for name, expected in (("clean", set()), ("killed", {"ends_early"}),
                               ("ring", {"rings_wrapped"})):
            original, converted = FIXTURES / f"v1-{name}.fxt.gz", self.folder / "converted.fxt"
            self.weft("convert", original, "-o", converted)
            for path in (original, converted):
                self.assertEqual({"ends_early", "rings_wrapped"} & set(self.stats(path)), expected)
