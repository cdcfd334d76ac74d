"""Perfetto's trace_processor reads from each output what weft reads from the input."""

import unittest

import fxt_builder as fxt
from conversions import FORMATS, ConversionTest
from judge import TRACE_PROCESSOR, disagreements, judge
from random_sources import each_source
from support import TRACE


@unittest.skipUnless(TRACE_PROCESSOR, "TRACE_PROCESSOR does not give the path of trace_processor")
class Judged(ConversionTest):
    def assert_agrees(self, label=""):
        source = self.contents(TRACE)
        # Flow events outside any slice are written as they were.
        kept = ["flow_no_enclosing_slice"] if self.stats().get("flows_without_slice") else []
        for form in FORMATS:
            with self.subTest(label, form=form):
                losses = self.convert(form, "out", TRACE)
                judged, faults = judge(self.folder / "out")
                self.assertEqual([name for name, _ in faults if name not in kept], [])
                self.assert_no_differences(disagreements(source, judged, losses))

    def test_random_traces(self):
        for label, data in each_source(seeds=1):
            self.write(data)
            self.assert_agrees(label)

    def test_a_recording_of_the_example(self):
        self.record_the_example()
        self.assert_agrees()

    def test_an_empty_trace(self):
        self.write(fxt.trace())
        self.assert_agrees()
