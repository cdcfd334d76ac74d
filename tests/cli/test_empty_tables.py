"""An empty table says why, and what to try."""

import fxt_builder as fxt
from support import TRACE, UNUSABLE, WeftTest


class EmptyTables(WeftTest):
    def test_the_note_names_the_cause(self):
        self.write(fxt.trace(fxt.complete(10, 20, "work"), fxt.counter(90, "load", {"": 1})))
        counters = self.write(fxt.trace(fxt.counter(5, "load", {"": 1})), "counters.fxt")
        for command in "top", "tree":
            self.assertEqual(self.weft(command, TRACE).stderr, "")
            for words, cause in (([counters], "has no spans; `weft info`"),
                                 ([TRACE, "--name", "wrok"], "without --name"),
                                 ([TRACE, "--tid", "99"], "pids and tids"),
                                 ([TRACE, "--from", "50"], "range of time")):
                self.assertIn(cause, self.weft(command, *words).stderr)

    def test_spans_that_never_end_are_spans(self):
        self.write(fxt.trace(fxt.begin(10, "work")))
        for command in "top", "tree":
            self.assertNotIn("no span", self.weft(command, TRACE).stderr)

    def test_a_profile_names_the_option_that_records_it(self):
        self.write(fxt.trace(fxt.complete(10, 20, "work")))
        for measure, option in ("cpu", "--cpu"), ("allocations", "--heap"):
            self.assertIn(f"`weft record {option}`",
                          self.weft("top", "--of", measure, TRACE, status=UNUSABLE).stderr)
