"""Perfetto's trace_processor reads from each output what weft reads from the input."""

import unittest
from pathlib import Path

import fxt_builder as fxt
from conversions import FORMATS, ConversionTest
from judge import TRACE_PROCESSOR, disagreements, judge
from random_sources import each_source
from support import TRACE

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Judged(ConversionTest):
    def assert_agrees(self, label="", is_repeatable=True):
        source = self.contents(TRACE)
        # Flow events outside any slice are written as they were.
        kept = ["flow_no_enclosing_slice"] if self.stats().get("flows_without_slice") else []
        for form in FORMATS:
            with self.subTest(label, form=form):
                losses = self.convert(form, "out", TRACE)
                judged, faults = judge(self.folder / "out", is_repeatable)
                self.assertEqual([name for name, _ in faults if name not in kept], [])
                self.assert_no_differences(disagreements(source, judged, losses))

    def test_random_traces(self):
        for label, data in each_source(seeds=1):
            self.write(data)
            self.assert_agrees(label)

    def test_stored_recordings(self):
        for name in "clean", "killed":
            self.write((FIXTURES / f"v2-{name}.fxt.gz").read_bytes())
            self.assert_agrees(name)

    @unittest.skipUnless(TRACE_PROCESSOR, "TRACE_PROCESSOR does not give its path")
    def test_a_new_recording_of_the_example(self):
        self.record_the_example()
        self.assert_agrees(is_repeatable=False)

    def test_flows_whose_ids_are_large_or_used_again(self):
        steps = [(kind, number) for number in (2**62, 2**62 + 1, 5, 5)
                 for kind in (fxt.FLOW_BEGIN, fxt.FLOW_END)]
        steps += [(fxt.FLOW_BEGIN, 6), (fxt.FLOW_BEGIN, 6), (fxt.FLOW_END, 6)]
        self.write(fxt.trace(*(
            fxt.begin(10 * i, f"s{i}") + fxt.event(kind, 10 * i + 1, "flow", number)
            + fxt.end(10 * i + 2) for i, (kind, number) in enumerate(steps, 1))))
        self.assert_agrees()

    def test_an_empty_trace(self):
        self.write(fxt.trace())
        self.assert_agrees()
