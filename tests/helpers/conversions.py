"""What the tests of `weft convert` share."""

import os
import subprocess

from comparing import differences, losses_in
from contents import TABLES, contents_from
from support import TRACE, WeftTest, environment

FORMATS = ("fxt", "perfetto", "json")


class ConversionTest(WeftTest):
    def contents(self, *source):
        answers = self.tables([each.query() for each in TABLES.values()], *source)
        return contents_from(dict(zip(TABLES, answers, strict=True)))

    def convert(self, form, output, *source):
        """Gives the losses that it reports."""
        return losses_in(self.weft("convert", *source, "--to", form, "-o", output).stderr)

    def assert_no_differences(self, found):
        for name, (missing, unexpected) in found.items():
            self.fail(f"{name}\nunexpected: {unexpected[:3]}\nmissing: {missing[:3]}")

    def assert_converts(self, before, form, output, *source):
        """`before` is the contents of the source. Gives those of the output, and the losses."""
        losses = self.convert(form, output, *source)
        after = self.contents(output)
        self.assert_no_differences(differences(before, after, losses))
        return after, losses

    def record_the_example(self):
        subprocess.run([os.environ["EXAMPLE_SERVER"]], cwd=self.folder, check=True,
                       env=environment(WEFT_TRACE=TRACE), stdout=subprocess.DEVNULL)
