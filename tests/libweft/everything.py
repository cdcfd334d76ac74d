"""What a recording of the scenario "everything" holds, by the rules that trace.h states."""

from recordings import RecordingTest

FOREIGN_ROOT = "4bf92f35-77b3-4da6-a3ce-929d0e0e4736"


class EverythingTest(RecordingTest):
    # These depend on the format.
    POINTER, COUNTER = ("pointer", "0x7f00"), "level:value:0"

    def check_everything(self, trace, killed=False):
        self.check_spans(trace, None if killed else 0)
        self.check_values(trace)
        self.assert_rows("select name from stats where value > 0 and severity != 'info'", [], trace)

    def check_spans(self, trace, last_result):
        self.assert_rows("""
            select category, name, trace_id, parent_trace_id, root_trace_id, result, dur >= 0
            from slice where trace_id between 1 and 99 order by trace_id""", [
            ("app", "main", 1, 0, 1, last_result, last_result is not None),
            ("net", "connection", 2, 0, 2, last_result, last_result is not None),
            ("app", "outer", 7, 1, 1, 0, 1),
            ("app", "middle", 8, 7, 1, 0, 1),
            ("app", "inner", 9, 8, 1, 0, 1),
            ("net", "accept", 19, 1, 1, 0, 1),
            ("net", "request", 20, 19, 1, 503, 1),
            ("db", "query", 21, 20, 1, -7, 1),
            ("net", "foreign child", 30, 0x00f067aa0ba902b7, FOREIGN_ROOT, 0, 1),
        ], trace)
        self.assert_rows("""
            select child.name, parent.name, child.root_trace_id, child.depth
            from slice child join slice parent on parent.trace_id = child.parent_trace_id
            where child.name like 'automatic%' order by child.depth""",
                         [("automatic", "inner", 1, 4), ("automatic child", "automatic", 1, 5)],
                         trace)
        self.assert_rows("""
            select s.name, thread.name, process.name from flow
            join slice s on s.id in (slice_out, slice_in)
            join thread_track on thread_track.id = s.track_id
            join thread using (utid) join process using (upid) order by s.ts""",
                         [("accept", "first", "sample"), ("query", "worker", "sample")], trace)
        self.assert_rows("""
            select count(*) from slice
            where source_file is null or source_file not like '%.c' or line_number < 1""",
                         [(0,)], trace)

    def check_values(self, trace):
        self.assert_rows("""
            select key, value_type, iif(key = 'bytes', null, display_value)
            from slice join args using (arg_set_id) where name = 'made at run time' order by key
            """, [("bool", "bool", "true"), ("bytes", "blob", None), ("int", "int", -3),
                  ("pointer", *self.POINTER), ("real", "real", 0.5),
                  ("string", "string", "text"), ("uint", "uint", 4)], trace)
        self.assert_rows(f"""
            select value from counter join counter_track on counter_track.id = track_id
            where name = '{self.COUNTER}' order by ts, counter.id""", [(-2,), (0.25,), (1,)], trace)
        self.assert_rows("select level, message, name from log join slice on slice.id = slice_id",
                         [("error", "3 rows are locked", "query")], trace)
