"""What the tests of the readers of profiles share. fixtures/profiles/remake.py has the origins."""

import gzip
import json
import random
from pathlib import Path

from support import PARTIAL, TRACE, UNUSABLE, WHOLE, WeftTest

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/profiles"
ANSWERS = json.loads((FIXTURES / "answers.json").read_text())


def fixture(name):
    return gzip.decompress((FIXTURES / name).read_bytes())


class ProfileTest(WeftTest):
    def functions(self, *source, **options):
        """The weights of each: its own and its total."""
        table = self.weft("top", "--functions", "--json", *(source or [TRACE]), **options).stdout
        return {row["function"]: [row["self"], row["total"]] for row in json.loads(table)}

    def folded(self, *source, **options):
        return self.lines("convert", *(source or [TRACE]), "--to", "folded", "-o", "-", **options)

    def flame(self, *source, **options):
        return self.weft("flame", *(source or [TRACE]), "-o", "-", **options).stdout.decode()

    def assert_same_however_saved(self, content):
        text, expected = content.decode(), self.events(self.write(content))
        for variant in (text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16"),
                        text.rstrip().encode()):
            self.assertEqual(self.events(self.write(variant)), expected)

    def assert_survives_damage(self, content, count=12):
        for seed in range(count):
            rng, damaged = random.Random(seed), bytearray(content)
            for _ in range(3):
                start = rng.randrange(len(damaged))
                damaged[start:start + rng.randrange(4)] = rng.randbytes(rng.randrange(4))
            self.weft("top", self.write(damaged), status=(WHOLE, PARTIAL, UNUSABLE))
