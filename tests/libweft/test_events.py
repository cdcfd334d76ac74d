"""What is recorded can be read back, also beyond the sizes of FXT's tables and of a ring."""

import json
import signal

from everything import EverythingTest
from layout import count_fills
from recordings import TRACE, RecordingTest

LAYOUTS = {"growing": None, "ring": "16M"}


class Everything(EverythingTest):
    def test_growing_file(self):
        self.record("everything", 1000)
        self.check_everything(TRACE)
        self.assertEqual(self.counts()["fill"], 1000)
        self.assertEqual(self.stats(), {})

    def test_killed_and_converted(self):
        self.record("everything", 1000, "kill", ring="64K", status=-signal.SIGKILL)
        self.check_everything(TRACE, killed=True)
        self.weft("convert", TRACE, "-o", "converted.fxt")
        self.check_everything("converted.fxt", killed=True)

    def test_wrapped_ring(self):
        self.record("everything", 1000, ring="64K")
        self.check_everything(TRACE)
        self.assertEqual((self.folder / TRACE).stat().st_size, 64 * 1024)
        self.assertIn(self.counts()["fill"], range(32, 64))

    def test_a_finished_file_is_plain_fxt(self):
        for ring in None, "16K", "100K", "1M", "16M":
            with self.subTest(ring=ring):
                self.record("everything", 2000, ring=ring)
                self.assertEqual(count_fills((self.folder / TRACE).read_bytes()),
                                 self.counts()["fill"])


class Limits(RecordingTest):
    def test_more_threads_than_fxt_has_indexes(self):
        for layout, ring in LAYOUTS.items():
            with self.subTest(layout):
                self.record("many_threads", 300, ring=ring)
                self.assert_rows("""
                    select count(*), count(distinct tid) from slice
                    join thread_track on thread_track.id = track_id join thread using (utid)
                    where slice.name = thread.name and dur >= 0""", [(300, 300)])

    def test_more_threads_than_a_ring_has_chunks(self):
        result = self.record("many_threads", 20, ring="16K")
        self.assertEqual(result.stderr.count("too small for so many threads"), 1)
        self.assertGreaterEqual(self.stats()["events_dropped"], 20 - 12)

    def test_more_strings_than_fxt_has_indexes(self):
        self.record("many_sites")
        self.assert_rows("""
            select count(*), count(distinct name) from slice
            where name = 'name ' || line_number and category = 'category ' || line_number""",
                         [(40000, 20000)])

    def test_thread_name_outlives_its_chunk(self):
        self.record("renamed_thread", 100, ring="16K")
        self.assert_rows("select name from thread where tid > 0", [("renamed",)])

    def test_spans_that_began_earlier_take_their_place_in_time(self):
        self.record("queued_jobs", 50000)
        self.assert_rows("select count(*), count(distinct s.ts), sum(s.ts + s.dur between p.ts and "
                         "p.ts + p.dur) from slice s join slice p on p.id = s.parent_span",
                         [(50, 1, 50)])
        times = [json.loads(line)["ts"]
                 for line in self.weft("print", "--json", TRACE).stdout.splitlines()]
        self.assertEqual(times, sorted(times))
        self.assert_rows("select count(*) from slice where name = 'wait'", [(50,)],
                         "--from=+1us", "--until=+2us", TRACE)

    def test_many_names_made_at_run_time(self):
        self.record("many_names", 40000)
        self.assert_rows("select count(*) from slice where name = 'name ' || trace_id", [(40000,)])

    def test_ids_that_the_file_implies_are_the_programs(self):
        """There are more spans than a thread takes ids for at one time."""
        output = self.record("many_spans", (1 << 20) + 100, ring="64K").stdout
        current, root = map(int, output.split())
        self.assert_rows("""
            select trace_id, parent_trace_id, root_trace_id from slice
            where name != 'span' order by ts""", [(root, 0, root), (current, root, root)])
        self.assert_rows("select count(*) - count(distinct trace_id) from slice", [(0,)])

    def test_long_texts_are_cut_and_counted(self):
        for ring in (None, "16K"):
            with self.subTest(ring=ring):
                self.record("long_texts", ring=ring)
                self.assert_rows("""
                    select length(name), length(extract_arg(arg_set_id, 'text')) > 1000,
                           extract_arg(arg_set_id, 'after')
                    from slice order by ts""", [(255, None, None), (len("long value"), 1, 1)])
                self.assert_rows("select length(message) between 1900 and 2047 from log", [(1,)])
                self.assertEqual(self.stats(), {"texts_truncated": 3})

    def test_deep_stack_in_a_growing_file(self):
        self.record("deep_stack", 1000)
        self.assert_rows("""
            select count(*) from slice where dur >= 0 and root_trace_id = 1
            and depth = parent_trace_id and depth = trace_id - iif(name = 'level', 1, 1000)""",
                         [(2000,)])

    def test_stack_too_deep_to_restate_keeps_true_parents(self):
        self.record("deep_stack", 100, ring="64K")
        self.assert_rows("""
            select count(*) from slice
            where name = 'child' and parent_trace_id = trace_id - 100 and root_trace_id = 1""",
                         [(100,)])
        self.assertEqual(self.counts()["level"] + self.stats()["lost_begins"], 100)

    def test_async_span_whose_end_is_overwritten_is_not_shown_as_open(self):
        self.record("overwritten_async_end", ring="64K")
        self.assert_rows("select name, dur from slice where name != 'fill'", [("open", -1)])
