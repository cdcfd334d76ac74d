"""`weft top` against the model of slices."""

import statistics
from collections import Counter, defaultdict

import fxt_builder as fxt
import recording_builder as recorded
from random_traces import as_fxt, each_trace
from slice_model import slices_of
from support import TRACE, WeftTest, json_tables


def summaries(model):
    """By name: count, total, self, unfinished, and the durations."""
    inner, groups = Counter(), defaultdict(list)
    for each in model:
        if each.event.kind != "instant":
            groups[each.event.name].append(each)
            inner[id(each.parent)] += max(each.dur, 0)
    for name, group in groups.items():
        done = [each for each in group if each.dur >= 0]
        yield (name, len(group), sum(each.dur for each in done),
               sum(each.dur - inner[id(each)] for each in done), len(group) - len(done),
               [each.dur for each in done])


class Top(WeftTest):
    def top(self, *options):
        return json_tables(self.weft("top", "--json", *options, TRACE).stdout)[0]

    def assert_matches(self, row, summary, is_tangled):
        _, count, total, own, unfinished, durations = summary
        self.assertEqual((row[1], row[2], *row[6:]), (count, total, max(durations), 0, unfinished))
        cuts = statistics.quantiles(durations, n=100, method="inclusive")
        self.assertAlmostEqual(row[4], cuts[49], delta=0.501)
        self.assertAlmostEqual(row[5], cuts[98], delta=0.501)
        if not is_tangled:
            self.assertEqual(row[3], own)

    def test_against_the_model(self):
        for label, events in each_trace(seeds=1):
            with self.subTest(label):
                self.write(as_fxt(events))
                model, rows = slices_of(events), self.top()
                self.assertEqual(rows, sorted(rows, key=lambda row: -row[2]))
                for row, summary in zip(sorted(rows), sorted(summaries(model)), strict=True):
                    self.assertEqual(row[0], summary[0])
                    self.assert_matches(row, summary, any(each.is_tangled for each in model))

    def test_failures_and_unfinished_spans_as_csv(self):
        self.write(recorded.recording(recorded.span("a", 0, 10, 1, result=-1),
                                      recorded.span("a", 10, 110, 2),
                                      recorded.span("open", 200, None, 3)))
        self.assertEqual(self.lines("top", "--csv", TRACE),
                         ["name,count,total,self,p50,p99,max,failures,unfinished",
                          "a,2,110,110,55,99,100,1,0", "open,1,0,0,,,,0,1"])

    def test_self_time_leaves_out_spans_that_are_not_shown(self):
        self.write(fxt.trace(fxt.complete(2, 5, "inner"), fxt.complete(0, 10, "outer")))
        self.assertEqual([row[:4] for row in self.top("--name=outer")], [("outer", 1, 10, 7)])

    def test_text_has_units(self):
        self.write(fxt.trace(fxt.complete(0, 12_345_678, "slow")))
        self.assertEqual(self.lines("top", TRACE)[1].split(),
                         ["slow", "1", *["12.3", "ms"] * 5, "0", "0"])
