"""Perfetto's trace_processor, which TRACE_PROCESSOR names, sees in a recording what weft does."""

import os
import signal
import unittest

from recordings import TRACE, RecordingTest, table

TRACE_PROCESSOR = os.environ.get("TRACE_PROCESSOR")
QUERIES = [
    "select ts, dur, category, name, depth from slice order by 1, 2, 4",
    "select ts, value from counter order by 1, 2",
    """select a.name, b.name from flow
       join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1, 2""",
    """select tid, thread.name, process.name from thread join process using (upid)
       where thread.name != '' and tid > 0 order by 1""",
]


@unittest.skipUnless(TRACE_PROCESSOR, "TRACE_PROCESSOR is not set")
class Perfetto(RecordingTest):
    def peer_rows(self, sql, trace):
        return table(self.execute(TRACE_PROCESSOR, "-Q", sql, trace).stdout)

    def check_same(self, trace, original=TRACE):
        self.assertEqual(self.peer_rows(
            "select name, value from stats where value > 0 and severity != 'info'", trace), [])
        for sql in QUERIES:
            self.assertEqual(self.peer_rows(sql, trace), self.rows(sql, original), sql)

    def test_finished(self):
        for ring in (None, "4M"):
            with self.subTest(ring=ring):
                self.record("everything", 1000, ring=ring)
                self.check_same(TRACE)

    def test_example(self):
        self.execute(os.environ["EXAMPLE_SERVER"])
        self.check_same(TRACE)

    def test_more_threads_and_strings_than_indexes(self):
        for scenario in (["many_threads", 300], ["many_sites"]):
            with self.subTest(scenario[0]):
                self.record(*scenario)
                self.check_same(TRACE)

    def test_wrapped_ring_lacks_only_what_is_restated(self):
        self.record("everything", 1000, ring="64K")
        sql = "select ts, dur, name from slice where name not in ('main', 'connection') order by 1"
        self.assertEqual(self.peer_rows(sql, TRACE), self.rows(sql))

    def test_killed_and_converted(self):
        for ring in (None, "64K", "4M"):
            with self.subTest(ring=ring):
                self.record("everything", 1000, "kill", ring=ring, status=-signal.SIGKILL)
                self.weft("convert", TRACE, "-o", "converted.fxt")
                self.check_same("converted.fxt")
