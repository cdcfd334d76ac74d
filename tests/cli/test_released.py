"""A release's programs still compile, and its firmware's traces open, with the same answers.

Recordings of each version are in libweft/test_fixtures.py.
"""

import json
import re
import shutil
from pathlib import Path

from released import answers_of
from support import WEFT, WeftTest

ROOT = Path(__file__).resolve().parents[2]
# All that CHANGELOG.md announces for these: an interrupt's span has its number in its name, and
# the result of a span whose category is off does not go to the span around it.
UPGRADE_STEPS = [(r"(?<=[<>] isr)(?= )", " 8"), (r"(\[video\] decode .*)result=-1", r"\1result=0")]


class Released(WeftTest):
    maxDiff = 1500

    def test_0_1_0(self):
        shutil.unpack_archive(ROOT / "tests/fixtures/released/0.1.0.tar.gz", self.folder)
        expected = json.loads(self.read("answers.json"))
        answers = answers_of(self.folder, ROOT, Path(WEFT).parent)
        for name, text in expected.items():
            with self.subTest(name):
                for old, new in UPGRADE_STEPS:
                    text = re.sub(old, new, text)
                self.assertEqual(answers[name].splitlines(), text.splitlines())
