"""The kernel's trace as text: its columns, its fields, the files that carry it, and damage."""

import json
import random
import zlib

from following import FEEDS, followed_lines
from ftrace_samples import COLUMNS, EVENTS, GRAPH, PROCESSES, line, marker, page, switch, text
from support import PARTIAL, TRACE, WeftTest, sweep

SCHED = "select ts, dur, cpu, tid, priority, end_state from sched join thread using (utid)"
SPANS = "select ts, dur, name, depth from slice"
ROWS = "select ts, e.name, cpu, tid from ftrace_event e join thread using (utid)"
FIELDS = """select name, key, coalesce(int_value, string_value)
    from ftrace_event join args using (arg_set_id)"""
THREADS = "select tid, thread.name, pid from thread left join process using (upid) where tid > 0"
NAMES = ["app", "a b", "x-1 [002]", "kworker/0:1", "<-transport", "a pid=3", "(sd-pam)", "7"]


def random_schedule(seed, count):
    """Switches on three CPUs, and the stays that they make."""
    rng, switches, stays, running = random.Random(seed), [], [], {}
    for us in range(1, count):
        cpu, state = rng.randrange(3), rng.choice(["S", "R", "R+", "D", "I"])
        tid = 100 * (cpu + 1) + rng.randrange(len(NAMES))
        since, prev = running.get(cpu, (0, 0))
        switches.append((us, prev, state, tid, cpu))
        if prev:
            stays.append((since * 1000, (us - since) * 1000, cpu, prev, 110, state))
        running[cpu] = us, tid
    return switches, stays + [(us * 1000, -1, cpu, tid, 110, None)
                              for cpu, (us, tid) in running.items()]


def in_form(switches, form, has_plugin=False):
    def of(us, prev, state, tid, cpu):
        before, after = NAMES[prev % 100], NAMES[tid % 100]
        rest = (f"        {before}:{prev} [120] {state} ==> {after}:{tid} [110]" if has_plugin else
                f"prev_comm={before} prev_pid={prev} prev_prio=120 prev_state={state} ==> "
                f"next_comm={after} next_pid={tid} next_prio=110")
        return line(us, f"sched_switch: {rest}", prev, cpu, before, form=form)
    return text(*(of(*each) for each in switches))


class Columns(WeftTest):
    def test_every_form_gives_the_same_stays(self):
        for seed, form in enumerate(COLUMNS):
            switches, stays = random_schedule(seed, 200)
            self.write(in_form(switches, form, form.startswith("trace-cmd")))
            sched, names = self.tables([SCHED, "select tid, name from thread where tid"])
            self.assert_same_rows(sched, stays, form)
            self.assertEqual(dict(names), {tid: NAMES[tid % 100] for *_, tid, _ in switches})

    def test_pieces_and_jobs_change_nothing(self):
        switches, stays = random_schedule(0, 5000)
        self.write(in_form(switches, "tgid") + EVENTS * 200)
        self.assertEqual(*(self.lines("print", "--jobs", jobs, TRACE) for jobs in (1, 4)))
        self.assert_rows(SCHED, stays, self.write(in_form(switches, "plain")), "--jobs", "3")

    def test_threads_and_processes(self):
        self.write(text(line(1, "a: ", 10, name="main"), line(2, "a: ", 11, name="<...>"),
                        line(3, "a: ", 12, pid=0), marker(4, "I|20|x", tid=21, pid=0)))
        self.assert_rows(THREADS, [(10, "main", 10), (11, None, 10), (12, "app", None),
                                   (21, "app", 20)])

    def test_times(self):
        self.write(text("a-1 [000] .... 538.064947: e: ", "a-1 [000] 600.000000001: e: ",
                        "a-1 [000] .... 700000000000: e: "))
        self.assert_rows("select ts from ftrace_event",
                         [(538064947000,), (600000000001,), (700000000000,)])

    def test_flags_with_no_space_before_the_time(self):
        self.write(text("a-1 [000] ....316.196720: e: ", "a-1 [000] d..1317.000001: e: "))
        self.assert_rows("select ts from ftrace_event", [(316196720000,), (317000001000,)])

    def test_flags_tell_of_interrupts(self):
        self.write(b"".join(
            text(switch(10 * n + 1, 20 + n, "S", 11),
                 line(10 * n + 2, f"sched_waking: comm=b pid={20 + n} prio=1 target_cpu=000",
                      flags=flags))
            for n, flags in enumerate(["d..2.", "dNh2.", "..s1", "d.Z2."])))
        self.assert_rows("select tid, irq_context from thread_state join thread using (utid) "
                         "where irq_context is not null", [(20, 0), (21, 1), (22, 1), (23, 1)])


class Fields(WeftTest):
    def check(self, body, name, **fields):
        self.assert_rows(FIELDS, [(name, *field) for field in fields.items()],
                         self.write(text(line(1, body))))

    def test_names_and_values(self):
        self.check("e: clk a=-1 b=0x1f, c=x y d=007 comm=12 p=0000000012345678 [v=RCU] t=5 [ns]",
                   "e",
                   text="clk", a=-1, b=31, c="x y", d=7, comm="12", p="0000000012345678", v="RCU",
                   t=5)
        self.check('e: (open+0x0/0x20) file="a b=c" n=1', "e", text="(open+0x0/0x20)", file="a b=c",
                   n=1)
        self.check("block_rq_issue: 8,0 W 4096 () 12 + 8 [a]", "block_rq_issue",
                   text="8,0 W 4096 () 12 + 8 [a]")

    def test_forms_of_their_own(self):
        for between in ("", " success=1", "<CANT FIND FIELD success>"):
            self.check(f"sched_wakeup:         a:1:5 [120]{between} CPU:003", "sched_wakeup",
                       comm="a:1", pid=5, prio=120, target_cpu=3)
        self.check("sched_blocked_reason: pid=4 iowait=1 caller=msleep+0x18/0x24",
                   "sched_blocked_reason", pid=4, io_wait=1, caller="msleep")
        self.check("sched_process_fork: comm=a pid=1 child_comm=b child_pid=2",
                   "sched_process_fork", parent_comm="a", parent_pid=1, child_comm="b", child_pid=2)
        self.check("workqueue_execute_start: work struct 000000003f5e1a0b: function flush",
                   "workqueue_execute_start", work=0x3f5e1a0b, function="flush")
        self.check("sys_read(fd: 3, count: 10)", "sys_enter_read", fd=3, count=16)
        self.check("sys_enter_read:       fd: 0x00000003, count: 0x10", "sys_enter_read", fd=3,
                   count=16)
        self.check("sys_read -> 0xfffffffffffffff5", "sys_exit_read", ret=-11)
        self.check("sys_exit: NR 0 = -11", "sys_exit", id=0, ret=-11)
        self.check("kfree <-vfs_read", "function", ip="kfree", parent_ip="vfs_read")
        self.check("print:                tracing_mark_write: B|1|a: b", "print",
                   ip="tracing_mark_write", buf="B|1|a: b")

    def test_a_stack_is_one_event(self):
        self.assert_rows(f"{FIELDS} where key = 'caller'",
                         [("kernel_stack", "caller", "ksys_read\ndo_syscall_64")],
                         self.write(EVENTS))

    def test_a_stack_is_a_sample_of_the_event_before_it(self):
        stack = " => b+0x1/0x9 [module]", " => a"
        self.write(text(line(1, "e: "), line(2, "f: ", 12, cpu=1), line(3, "<stack trace>"), *stack,
                        line(4, "<stack trace>"), *stack,
                        line(5, "<stack trace>", 13, cpu=1), *stack))
        self.assert_rows("select ts, event from perf_sample", [(1000, "ftrace:e")])
        self.assertEqual(self.lines("convert", TRACE, "--to", "folded", "-o", "-"), ["app;a;b 1"])


class Graph(WeftTest):
    def test_durations_are_exact(self):
        start = 360_000_010_000
        self.assert_rows(SPANS, [(start, 13004, "vfs_read", 0), (start, 250, "rw_verify_area", 1),
                                 (start + 250, 12125, "pipe_read", 1),
                                 (start + 1000, 1500, "tick [timers]", 2)], self.write(GRAPH))
        self.assert_rows(f"{FIELDS} where key in ('retval', 'n')",
                         [("funcgraph_exit", "retval", 0), ("funcgraph_exit", "retval", -11),
                          ("seen", "n", 3)])

    def test_lines_with_no_times_or_threads(self):
        self.write(text(" 0)   0.100 us    |    } /* earlier */", " -------------------",
                        " 0)  sh-5  =>  app-11  ", " 0)               |  a() {",
                        " 1)   9.000 us    |  other();", " 0)   1.000 us    |    b();",
                        " 0)   2.000 us    |    c();", " 0) # 1837.709 us |  }"))
        self.assert_rows("select ts, dur, slice.name, tid from slice join thread_track t on "
                         "t.id = track_id join thread using (utid)",
                         [(0, 1837709, "a", 11), (0, 1000, "b", 11), (1000, 2000, "c", 11),
                          (0, 9000, "other", -2)])
        self.assertIn("funcgraph-abstime", self.weft("top", TRACE).stderr)

    def test_as_trace_cmd_draws_it(self):
        self.write(text(line(1, "funcgraph_entry:                   |  a() {"),
                        line(2, "funcgraph_entry:        0.581 us   |    b(); (1) (ret=-5)"),
                        line(19, "funcgraph_exit:       + 18.414 us  |  } /* a */ (0) (ret=0x0)")))
        self.assert_rows(SPANS, [(1000, 18414, "a", 0), (2000, 581, "b", 1)])

    def test_a_duration_that_reaches_past_the_next_line_keeps_the_calls_apart(self):
        self.write(text(line(1, "funcgraph_entry:      + 30.000 us  |  a();"),
                        line(9, "funcgraph_entry:        2.000 us   |  b();"),
                        line(50, "funcgraph_entry:        1.000 us   |  c();")))
        self.assert_rows(SPANS, [(1000, 30000, "a", 0), (31000, 2000, "b", 0),
                                 (50000, 1000, "c", 0)])


class Containers(WeftTest):
    def test_all_have_the_same_events(self):
        rows = self.rows(ROWS, self.write(EVENTS))
        self.assertEqual(len(rows), 15)
        old_page = (b'<html>\n<title>Android System Trace</title>\n<script>\n'
                    b'var linuxPerfData = "\\\n'
                    + EVENTS.replace(b"\n", b"\\n\\\n") + b'\\n";\n</script>\n')
        for content in (page(EVENTS), page(EVENTS).replace(b"\n", b"\r\n"), old_page, EVENTS[:-1],
                        b"capturing trace... done\nTRACE:\n" + EVENTS.replace(b"\n", b"\r\r\n"),
                        b"TRACE:\n" + zlib.compress(EVENTS), EVENTS.decode().encode("utf-16"),
                        json.dumps({"traceEvents": [],
                                    "systemTraceEvents": EVENTS.decode()}).encode()):
            self.assert_rows(ROWS, rows, self.write(content))

    def test_lines_may_be_padded(self):
        queries = [SCHED, SPANS, "select ts, value from counter"]
        self.assertEqual(self.tables(queries, self.write(EVENTS.replace(b"\n", b"  \n"))),
                         self.tables(queries, self.write(EVENTS)))

    def test_a_page_lists_its_processes(self):
        self.write(page(PROCESSES) + page(text(
            line(1, "e: ", 12, name="<...>", form="plain"),
            line(2, "e: ", 13, name="kworker/0:1", form="plain"))))
        self.assert_rows("select tid, thread.name, pid, process.name from thread "
                         "join process using (upid) where tid",
                         [(12, "Jit thread pool", 10, "com.example.shop"),
                          (13, "kworker/0:1", 13, "kworker/0:1")])
        self.assert_rows("select ts from ftrace_event", [(1000,)], TRACE, "--pid", "10")

    def test_a_page_has_perfettos_times(self):
        self.assert_rows("select ts from ftrace_event", [(538064946999,)],
                         self.write(page(text(line(538064947, "e: ")))))

    def test_a_long_string_of_json_shares_its_threads(self):
        name = 'é\\n"😀'
        lines = text(*(marker(n, f"I|10|{name}") for n in range(1, 6000)))
        self.write(json.dumps({"systemTraceEvents": lines.decode(), "traceEvents": [
            {"ph": "X", "ts": 0, "dur": 9000, "name": "outer", "pid": 10, "tid": 11}]}).encode())
        self.assert_rows("select name, depth, count(*) from slice group by 1, 2",
                         [("outer", 0, 1), (name, 1, 5999)])

    def test_other_pages_are_no_traces(self):
        self.assert_refused(["info", self.write(b"<!DOCTYPE html>\n<p>hello</p>\n")], "trace|HTML")

    def test_following_gives_the_same_lines(self):
        content = in_form(random_schedule(1, 100)[0], "tgid")
        whole = self.lines("print", "--json", self.write(content))
        for seed, feed in enumerate(FEEDS):
            self.assert_same_rows(followed_lines(self, content, feed, seed, "print", "--json"),
                                  whole)


class Losses(WeftTest):
    def around(self, between):
        return self.write(text(switch(1, 0, "R", 11), marker(2, "B|10|a"), between, marker(5, "E"),
                               switch(6, 11, "S", 12), switch(8, 12, "S", 0)))

    def test_lost_events_end_what_was_open(self):
        for said, count in (("CPU:0 [LOST 7 EVENTS]", 7), ("CPU:0 [7 EVENTS DROPPED]", 7),
                            ("CPU:0 [EVENTS DROPPED]", 1)):
            spans, stays, lost = self.tables(
                ["select ts, dur from slice", "select ts, dur from sched",
                 "select value from stats where name = 'events_dropped'"], self.around(said))
            self.assertEqual((spans, sorted(stays), lost),
                             ([(2000, -1)], [(1000, -1), (6000, 2000)], [(count,)]))

    def test_a_broken_line_is_named_and_may_have_been_anything(self):
        self.around(marker(3, "E")[30:])
        self.assertRegex(self.weft("info", TRACE, status=PARTIAL).stderr,
                         "trace: line 3: the columns")
        self.assert_rows("select ts, dur from slice", [(2000, -1)], status=PARTIAL)

    def test_the_rest_of_a_message_is_no_damage(self):
        self.assert_rows("select ts, dur from slice", [(2000, 3000)], self.around("more words"))
        self.assertEqual(self.stats()["ftrace_other_lines"], 1)

    def test_a_file_that_is_cut(self):
        self.write(text(line(1, "e: ")) + line(2, "e: ").encode()[:20])
        self.assertIn("line 2: the file ends inside",
                      self.weft("info", TRACE, status=PARTIAL).stderr)
        self.write(text(switch(1, 0, "R", 11)) + switch(2, 11, "S", 123).encode()[:-15])
        self.assert_rows("select tid from thread where tid", [(11,)], status=PARTIAL)
        self.write(b"TRACE:\n" + zlib.compress(EVENTS)[:-9])
        self.assertIn("it ends too soon", self.weft("info", TRACE, status=PARTIAL).stderr)

    def test_changed_bytes_spare_the_other_lines(self):
        lines = [line(n, f"e: n={n}").encode() for n in range(1, 200)]
        for seed in sweep(4):
            rng = random.Random(seed)
            hit = rng.sample(range(20, 199), 30)
            self.write(b"\n".join(
                each[:rng.randrange(len(each))] + rng.randbytes(3) if n in hit else each
                for n, each in enumerate(lines)))
            got = {ts for ts, in self.rows("select ts from ftrace_event", status=(0, PARTIAL))}
            self.assertLessEqual({1000 * (n + 1) for n in range(199) if n not in hit}, got)
