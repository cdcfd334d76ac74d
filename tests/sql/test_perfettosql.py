"""Perfetto's statements, tables and modules, and what is said of those that are missing."""

import json
import random
import re
from pathlib import Path

import ftrace_samples as ftrace
import fxt_builder as fxt
import perfetto_builder as pb
from support import TRACE, WeftTest, sweep

MAIN, WORKER = (1, 1), (1, 2)
RUNNING, BLOCKED = 1, 3


class PerfettoTest(WeftTest):
    def setUp(self):
        super().setUp()
        self.write(fxt.trace(
            fxt.process_name(1, "app"), fxt.thread_name(*MAIN, "main"),
            fxt.thread_name(*WORKER, "worker"),
            fxt.complete(10, 50, "outer", on=MAIN, args={"n": 7}),
            fxt.complete(20, 35, "inner", on=MAIN), fxt.complete(30, 40, "work", on=WORKER),
            fxt.log(25, "hello", on=MAIN), fxt.counter(10, "queue", {"": 3}, on=MAIN),
            fxt.switch(10, 2, 2, BLOCKED, 1), fxt.switch(30, 2, 1, BLOCKED, 2),
            fxt.switch(45, 2, 2, BLOCKED, 1), fxt.switch(60, 2, 1, BLOCKED, 2)))

    def assert_answers(self, *pairs):
        """Each is a script whose last statement alone gives rows, and those rows."""
        for (sql, expected), got in zip(pairs, self.tables([p[0] for p in pairs]), strict=True):
            self.assert_same_rows(got, expected, sql)

    def assert_wrong(self, sql, message):
        self.assert_refused(["query", "-q", sql, TRACE], re.escape(message))


class Tables(PerfettoTest):
    def test_states(self):
        state = 5
        self.write(pb.track(1, name="door") + pb.track(2) + pb.instant(1, "other", 2) + b"".join(
            pb.event(state, ts, name, 1) for ts, name in ((10, "open"), (15, None), (30, "shut"))))
        self.assert_answers(("select name, ts, dur, value from state join state_track t"
                             " on t.id = track_id",
                             [("door", 10, 5, "open"), ("door", 30, -1, "shut")]))

    def test_tracks_of_cpus(self):
        self.write(ftrace.text(ftrace.line(1, "irq_handler_entry: irq=9 name=acpi", cpu=3),
                               ftrace.line(2, "irq_handler_exit: irq=9 ret=handled", cpu=3),
                               ftrace.line(3, "cpu_idle: state=1 cpu_id=3")))
        self.assert_answers(
            ("select s.name, cpu from slice s join cpu_track t on t.id = track_id",
             [("irq 9 acpi", 3)]),
            ("select count(*) from cpu_track", [(1,)]),
            ("select count(*) from cpu_counter_track", [(1,)]))

    def test_answers(self):
        self.assert_answers(
            ("include perfetto module slices.with_context; select name, thread_name, tid,"
             " is_main_thread, process_name, pid from thread_slice where depth = 0",
             [("outer", "main", 1, 1, "app", 1), ("work", "worker", 2, 0, "app", 1)]),
            ("select name, self_dur from slice join slice_self_dur using (id)",
             [("outer", 25), ("inner", 15), ("work", 10)]),
            ("select name, cpu_time from thread_slice_cpu_time",
             [("outer", 25), ("inner", 10), ("work", 10)]),
            ("select state, dur from thread_slice_time_in_state where name = 'outer'",
             [("Running", 25), ("S", 15)]),
            ("select state, time_in_state, total_runtime, percentage_in_state from"
             " sched_time_in_state_for_thread join thread using (utid) where tid = 1",
             [("Running", 35, 50, 70), ("S", 15, 50, 30)]),
            ("select running, sleeping from sched_percentage_of_time_in_state join thread"
             " using (utid) where tid = 1", [(70, 30)]),
            ("select state, s.dur from thread, sched_time_in_state_for_thread_in_interval(25, 10,"
             " utid) s where tid = 1", [("Running", 5), ("S", 5)]),
            ("select * from sched_time_in_state_for_cpu_in_interval(2, 25, 10)", [("S", 10)]),
            ("select ts, thread_name from sched_with_thread_process where dur > 15",
             [(10, "main")]),
            ("select cpu.cpu, max(ts_end) from sched join cpu using (ucpu)", [(2, 60)]),
            ("select *, trace_dur() from trace_bounds", [(10, 60, 50)]),
            ("select pid, value from counter c join process_counter_track t on t.id = c.track_id"
             " join process using (upid)", [(1, 3)]),
            ("select name from descendant_slice_by_stack((select parent_stack_id from"
             " slice_with_stack_id where name = 'inner'))", [("outer",), ("inner",)]),
            ("select time_from_ms(2), time_to_us(2999), cast_int!('4' || '2')", [(2000000, 2, 42)]),
            # The rows are those of an example in Perfetto's tests.
            ("with c(id, ts, value, track_id) as (values (1, 5, 10, 1), (2, 10, 11, 1),"
             " (3, 20, 11, 1), (4, 30, 11, 1), (5, 40, 11, 1), (6, 50, 12, 1))"
             " select id, dur, next_value, delta_value from counter_leading_intervals!(c)",
             [(1, 5, 11, None), (2, 10, 11, 1), (3, 20, 11, 0), (5, 10, 12, 0), (6, 10, None, 1)]))

    def test_arguments_are_loaded_when_they_are_needed(self):
        self.assert_rows("include perfetto module slices.*; select int_value from thread_slice"
                         " join args using (arg_set_id)", [(7,)])
        self.assert_rows("create perfetto function n() returns long as select max(int_value) from"
                         " args; select n()", [(7,)])

    def test_perfettos_columns_are_there_only_when_nothing_else_has_them(self):
        self.assert_answers(
            ("select name from log join slice on slice.id = slice_id", [("inner",)]),
            ("select (select count(*) from slice where id = slice_id) from log", [(1,)]),
            ("select name from log join slice using (slice_id)", [("inner",)]),
            ("create view v as select s.slice_id = s.id from thread, slice as s where not is_idle;"
             " select distinct * from v", [(1,)]))

    def test_a_subquery_takes_them_from_its_own_tables(self):
        self.write(fxt.trace(
            fxt.complete(10, 50, "outer", on=MAIN), fxt.complete(20, 35, "inner", on=MAIN),
            fxt.switch(10, 2, 2, BLOCKED, 1), fxt.switch(30, 2, 1, BLOCKED, 2),
            fxt.switch(10, 3, 4, BLOCKED, 3)))
        roots = "select name from slice where track_id in (select {} where parent_id is null)"
        self.assert_answers(
            ("select cpu, (select count(*) from sched where ucpu = c.ucpu) from cpu c",
             [(2, 2), (3, 1)]),
            (roots.format("id from thread_track"), [("outer",), ("inner",)]),
            (roots.format("t.id from thread_track t join slice on track_id = t.id and dur = 15"),
             []),
            ("select (select count(*) from thread where start_ts > 0) from trace_bounds", [(0,)]),
            ("with w(ts_end) as (values (20)) select (select count(*) from sched where ts < ts_end)"
             " from w", [(2,)]))

    def test_they_are_there_however_the_table_is_written(self):
        self.assert_answers(*((f"select count(slice_id) from {tables}", [(3,)]) for tables in (
            "slice first", "SLICE", "(slice join track on track.id = track_id)",
            "(trace_bounds, slice)")))

    def test_in_double_quotes_they_are_names_but_where_text_is_meant(self):
        self.assert_answers(
            ('select distinct "ucpu", max("ts_end") from sched', [(2, 60)]),
            ('select count(*) from sched where "ts_end" = 30', [(1,)]),
            ('select count(*) from slice where \'cat\' = "cat" and \'cat\' in ("a", "cat")',
             [(3,)]),
            ('select "slice_id" = slice.id from log join slice on name = \'inner\'', [(1,)]))

    def test_a_programs_thread_0_is_not_the_idle_one(self):
        self.write(b'[{"ph":"i","name":"a","ts":1,"pid":7,"tid":0},'
                   b'{"ph":"i","name":"a","ts":2,"pid":0,"tid":0}]')
        self.assert_rows("select pid, is_idle from thread join process using (upid) order by 1",
                         [(0, 1), (7, 0)])

    def test_a_users_own_table_hides_a_built_in_one(self):
        self.assert_answers(
            ("select cpu from cpu", [(2,)]),
            ("drop table if exists cpu; create table cpu as select 5; select * from cpu", [(5,)]),
            ("drop view if exists thread_slice; create view thread_slice as select 6;"
             " select * from thread_slice", [(6,)]),
            ("drop table if exists cpu; select cpu from cpu", [(2,)]))

    def test_intervals_against_each_moment(self):
        for seed in sweep(6):
            rng = random.Random(seed)
            spans = [(i, rng.randrange(30), rng.randrange(1, 6), rng.randrange(2))
                     for i in range(9)]
            start = f"with d(id, ts, dur, p) as (values {str(spans)[1:-1]}) select "
            counts, merged, pieces = self.tables([
                start + "* from intervals_overlap_count!(d, ts, dur)",
                start + "* from interval_merge_overlapping_partitioned!(d, (p))",
                start + "ts, id from interval_self_intersect!(d) where not interval_ends_at_ts"])
            times = sorted({t for _, ts, dur, _ in spans for t in (ts, ts + dur)})
            inside = [(t, i) for t in times for i, ts, dur, _ in spans if ts <= t < ts + dur]
            self.assertEqual(counts, [(t, sum(at == t for at, _ in inside)) for t in times])
            self.assert_same_rows(pieces, inside)
            covered = {(t, p) for _, ts, dur, p in spans for t in range(ts, ts + dur)}
            self.assert_same_rows([(t, p) for ts, dur, p in merged for t in range(ts, ts + dur)],
                                  covered)
            self.assertFalse([m for m in merged if (m[0] + m[1], m[2]) in covered])

    def test_all_is_listed_runs_and_is_in_the_manual(self):
        docs = Path(__file__).parents[2] / "docs"
        manual = (docs / "sql.md").read_text() + (docs / "perfettosql.md").read_text()
        listed = self.rows("select name, type, arguments, count(column_name) from weft_schema"
                           " group by 1, 2")
        tables = [row for row in listed if row[1].startswith("table")]
        answers = self.tables([f"select count(*) from {name}{re.sub('[a-z_]+', '1', f'({args})')}"
                               if args else f"select count(*) from {name}"
                               for name, _, args, _ in tables])
        self.assertEqual(len(answers), len(tables))
        self.assertEqual([name for name, _, _, columns in tables if not columns], [])
        self.assertEqual([name for name, *_ in listed
                          if f"`{name}" not in manual and not name.startswith("time_")], [])
        self.assert_answers(
            ("create view v as select ts from slice; select name, type, column_name, column_type"
             " from weft_schema where not built_in", [("v", "view", "ts", "INTEGER")]),
            ("select name from pragma_table_info('trace_bounds')", [("start_ts",), ("end_ts",)]))

    def test_a_cpus_frequencies(self):
        self.write(ftrace.text(*(
            ftrace.line(us, f"cpu_frequency: state={khz} cpu_id={cpu}")
            for us, khz, cpu in ((1, 300, 0), (2, 500, 1), (4, 900, 0), (9, 300, 0)))))
        self.assert_rows("include perfetto module linux.cpu.frequency;"
                         " select cpu, ts, dur, freq from cpu_frequency_counters",
                         [(0, 1000, 3000, 300), (0, 4000, 5000, 900), (0, 9000, 0, 300),
                          (1, 2000, 7000, 500)])


class Flows(PerfettoTest):
    SPANS = 30

    def test_against_a_search(self):
        """The span n has the name n, and every three are nested on a thread of their own."""
        rng = random.Random(1)
        flows = sorted({tuple(sorted(rng.sample(range(self.SPANS), 2))) for _ in range(20)})
        children = [(n - 1, n) for n in range(self.SPANS) if n % 3]
        events = [{"ph": "X", "name": str(n), "ts": 10 * n, "dur": 1000 - 20 * n, "pid": 1,
                   "tid": 1 + n // 3} for n in range(self.SPANS)]
        events += [events[n] | {"ph": phase, "name": "flow", "cat": "c", "id": 1 + number,
                                "bp": "e", "ts": 10 * n + 1}
                   for number, flow in enumerate(flows) for phase, n in zip("sf", flow)]
        self.write(json.dumps(events).encode())

        def found(start, steps, side):
            reached = {start}
            for _ in range(self.SPANS):
                reached |= {step[not side] for step in steps if step[side] in reached}
            return {(start, *flow) for flow in flows if flow[side] in reached}

        sql = ("select 0 + s.name, 0 + a.name, 0 + b.name from slice s, {}_flow(s.id) f"
               " join slice a on a.id = slice_out join slice b on b.id = slice_in")
        self.assert_answers(*(
            (sql.format(kind), [row for n in range(self.SPANS) for row in search(n)])
            for kind, search in (
                ("following", lambda n: found(n, flows + children, 0)),
                ("preceding", lambda n: found(n, flows + children, 1)),
                ("directly_connected", lambda n: found(n, flows, 0) | found(n, flows, 1)))))


class Statements(PerfettoTest):
    def test_tables_views_and_indexes(self):
        self.assert_answers(
            ("create perfetto table t(id ID(slice.id), -- a comment\n name STRING) as select id,"
             " name from slice; create perfetto view v as select name from t; select * from v",
             [("outer",), ("inner",), ("work",)]),
            ("create or replace perfetto table t as select * from t where name = 'work';"
             " create perfetto index i on t(name); create or replace perfetto index i on t(id);"
             " create perfetto index i on slice(name, ts); drop perfetto index i on slice;"
             " drop perfetto index i on t; select * from v", [("work",)]),
            ("create or replace perfetto view v as select 1; select * from v", [(1,)]),
            ("create table u(x); create trigger g after insert on t begin insert into u values (1);"
             " insert into u values (2); end; insert into t values (0, ''); select * from u",
             [(1,), (2,)]))

    def test_functions_and_macros(self):
        self.assert_answers(
            ("create perfetto function f(n LONG) returns LONG as select iif($n < 2, 1,"
             " $n * f($n - 1)); select f(5)", [(120,)]),
            ("create or replace perfetto function f(n LONG) returns STRING as select name from"
             " slice where dur = $n; select f(15), f(16)", [("inner", None)]),
            ("create perfetto function longer(dur LONG) returns table(name STRING, dur LONG) as"
             " select dur, name from slice where dur > $dur; select s.name, l.name from slice s,"
             " longer(s.dur + 10) l", [("inner", "outer"), ("work", "outer")]),
            ("create perfetto macro twice(x Expr) returns Expr as (($x) * 2);"
             " select twice!(twice!(max(1, 2))), 'twice!(1)'", [(8, "twice!(1)")]))

    def test_errors_point_into_the_users_text(self):
        for sql, message in (
                ("include perfetto module time.conversion;\n select durr from slice",
                 "2:9: no such column: durr; did you mean dur?"),
                ("create perfetto table t(a LONG) as\nselect nope as a",
                 "2:8: no such column: nope"),
                ("select cast_int!(1), cast_int!(nope)", "1:32: no such column: nope"),
                ("select slice_id, nope from slice", "1:18: no such column: nope"),
                ("create perfetto view v(a LONG) as select 1 b",
                 "1:35: the query gives the column b"),
                ("create perfetto view v(a) as select 1", "1:25: expected a type"),
                ("create perfetto function f() returns LONG as select $x",
                 "1:53: f has no argument"),
                ("create perfetto index i on slice(nope)", "1:34: no such column: nope"),
                ("create perfetto thing", "1:17: expected TABLE"),
                ("select cast_int!(1, 2)", "1:8: cast_int! takes 1 arguments, not 2"),
                ("select cast_int!(1", "1:19: expected )")):
            self.assert_wrong(sql, message)

    def test_what_is_missing(self):
        left_out = "; it is one of Perfetto's that weft leaves out"
        for sql, message in (
                ("select * from thread_slise",
                 "1:15: no such table: thread_slise; did you mean thread_slice?"),
                ("select * from heap_graph_object", "heap_graph_object" + left_out),
                ("select t.type from track t", "1:8: no such column: t.type" + left_out),
                ("select extract_args(1, 2)", "did you mean extract_arg?"),
                ("select to_ftrace(1)", "to_ftrace" + left_out),
                ("include perfetto module slices.selfdur", "did you mean slices.self_dur?"),
                ("include perfetto module android.binder", "android.binder" + left_out),
                ("select cast_itn!(1)", "no such macro: cast_itn; did you mean cast_int?"),
                ("selct 1", "did you mean SELECT?")):
            self.assert_wrong(sql, message)

    def test_it_fails_before_the_trace_is_read(self):
        self.assert_refused(["query", "-q", "include perfetto module sched.with_context; select x",
                             "no such file"], "no such column: x")

    def test_what_leads_to_itself_ends(self):
        self.assert_wrong("create perfetto macro m() returns Expr as m!(); select m!()", "too far")
        self.assert_wrong("create perfetto function f() returns LONG as select f(); select f()",
                          "f is nested more than 100 deep")
        function = "create or replace perfetto function f(n LONG) returns table(x LONG) as select "
        self.assert_wrong(f"{function} 1 x; {function} x from f(1); select * from f(1)", "in f: ")
