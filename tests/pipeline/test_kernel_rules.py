"""What the rules make of the kernel's events, whichever container they came in."""

import json
import random

import perfetto_builder as pb
from ftrace_samples import EVENTS, line, marker, switch, text
from support import TRACE, WeftTest, sweep

SPANS = """select ts, dur, slice.name, coalesce(tid, track.name) from slice
    join track on track.id = track_id left join thread_track t on t.id = track_id
    left join thread using (utid)"""
CPU_COUNTERS = """select ts, name, cpu, value from counter
    join cpu_counter_track t on t.id = track_id"""


def in_us(*rows):
    return [(ts * 1000, dur * 1000 if dur > 0 else dur, *rest) for ts, dur, *rest in rows]


class Spans(WeftTest):
    def test_system_calls_follow_their_thread(self):
        self.write(text(line(1, "sys_read(fd: 3)"),
                        line(2, "sys_enter: NR 7 (0, 0, 0, 0, 0, 0)", 12),
                        line(4, "sys_read -> 0xfffffffffffffff5", cpu=1),
                        line(5, "sys_exit: NR 7 = 1", 12)))
        self.assert_rows(SPANS, in_us((1, 3, "sys_read", 11), (2, 3, "syscall 7", 12)))
        self.assert_rows("select result from slice", [(-11,), (0,)])

    def test_an_event_without_its_partner_is_only_a_row(self):
        self.write(text(*(line(n, body) for n in (1, 2) for body in (
            "sys_read(fd: 3)", "irq_handler_entry: irq=1 name=a", "timer_start: timer=1",
            "ext4_da_write_begin: ino=1"))))
        self.assertEqual(self.tables([SPANS, "select count(*) from ftrace_event"]), [[], [(8,)]])

    def test_handlers_have_a_track_for_each_cpu_and_do_the_waking(self):
        def on(cpu, us, body):
            return line(us, body, cpu=cpu, form="no flags")
        self.write(text(
            switch(1, 12, "S", 11, form="no flags"),
            on(0, 2, "softirq_entry: vec=1 [action=TIMER]"),
            on(1, 3, "local_timer_entry: vector=236"),
            on(0, 4, "softirq_exit: vec=1 [action=TIMER]"),
            on(1, 5, "local_timer_exit: vector=236"),
            on(0, 6, "softirq_entry: vec=3 [action=NET_RX]"),
            on(0, 7, "sched_waking: comm=b pid=12 prio=120 target_cpu=001"),
            on(0, 8, "softirq_exit: vec=3 [action=NET_RX]")))
        self.assert_rows(SPANS, in_us((2, 2, "softirq 1", "Interrupts on CPU 0"),
                                      (6, 2, "softirq 3", "Interrupts on CPU 0"),
                                      (3, 2, "irq local_timer", "Interrupts on CPU 1")))
        self.assert_rows("select ts from thread_state where irq_context", [(7000,)])

    def test_a_loss_ends_only_its_own_cpus_handler(self):
        entry, leave = "irq_handler_entry: irq=1 name=a", "irq_handler_exit: irq=1 ret=handled"
        self.write(text(line(1, entry), line(2, entry, cpu=1), "CPU:0 [LOST 2 EVENTS]",
                        line(5, leave), line(6, leave, cpu=1)))
        self.assert_rows("select ts, dur from slice", in_us((1, -1), (2, 4)))

    def test_a_users_rule(self):
        self.write(text(line(1, "job_in: id=4"), line(3, "job_out: id=4", 12),
                        line(4, "heat: n=9")))
        rules = self.write(b"- {begin: job_in, end: job_out, key: $id, name: job $id}\n"
                           b"- {counter: heat, value: $n, name: heat}\n", "rules.yaml")
        self.assertEqual(self.tables(["select ts, dur, name from slice",
                                      "select value from counter"],
                                     TRACE, "--rules", rules), [[(1000, 2000, "job 4")], [(9,)]])


class Markers(WeftTest):
    def test_perfettos_bundles_give_what_text_in_order_does(self):
        for seed in sweep(4):
            rng = random.Random(seed)
            written = [(us, rng.randrange(3), rng.choice((11, 12)), rng.choice((
                f"B|10|s{us}", "E|10", "E", f"I|10|i{us}", f"C|10|c|{us}", f"S|10|a|{us % 3}",
                f"F|10|a|{us % 3}", f"G|10|t|g{us}|{us % 2}", f"H|10|t|{us % 2}", "N|10|t|n",
                "hi")))
                for us in range(1, 300)]
            queries = ["select ts, dur, name, depth from slice", "select ts, value from counter",
                       "select ts, message from log", "select ts, cpu, name from ftrace_event"]
            in_order = self.tables(queries, self.write(text(*(
                marker(us, what, tid=tid, cpu=cpu) for us, cpu, tid, what in written))))
            self.write(b"".join(pb.ftrace(n, *(pb.atrace(us * 1000, tid, what)
                                               for us, cpu, tid, what in written if cpu == n))
                                for n in range(3)))
            for got, expected in zip(self.tables(queries), in_order):
                self.assertTrue(expected)
                self.assert_same_rows(got, expected)

    def test_a_span_outlasts_the_call_that_wrote_its_marker(self):
        self.write(text(line(1, "sys_write(fd: 3)"), marker(2, "B|10|a"),
                        line(3, "sys_write -> 0x6"),
                        line(7, "sys_write(fd: 3)"), marker(8, "E"), line(9, "sys_write -> 0x1")))
        self.assert_rows(SPANS, in_us((1, 2, "sys_write", 11), (2, 6, "a", 11),
                                      (7, 2, "sys_write", 11)))


class Threads(WeftTest):
    def test_a_tid_that_is_used_again(self):
        self.write(text(switch(1, 0, "R", 12, "old", form="plain"),
                        switch(2, 12, "X", 11, form="plain"),
                        line(3, "task_newtask: pid=12 comm=app clone_flags=0", form="plain"),
                        line(4, "task_rename: pid=12 oldcomm=app newcomm=new", form="plain"),
                        marker(5, "hello", tid=12, form="plain")))
        self.assert_rows("select name from thread where tid = 12", [("old",), ("new",)])
        self.assert_rows("select name, message from log join thread using (utid)",
                         [("new", "hello")])

    def test_a_tid_that_runs_after_its_exit_is_used_again(self):
        def life(start, name):
            return [switch(start, 0, "R", 12, name, form="plain"),
                    marker(start + 1, f"B|12|in {name}", tid=12, form="plain"),
                    marker(start + 2, "E|12", tid=12, form="plain"),
                    switch(start + 3, 12, "Z", 0, form="plain")]

        self.write(text(*life(1, "old"), *life(10, "new")))
        self.assert_rows("select name, thread_name, process_name from thread_slice",
                         [("in old", "old", "old"), ("in new", "new", "new")])

    def test_a_pid_in_its_column_is_used_again(self):
        between = [line(5, "tick: n=1", 7)] * 5000
        self.write(text(switch(1, 0, "R", 12, "old"), line(2, "tick: n=2", 12, pid=12),
                        switch(3, 12, "Z", 0, pid=12), *between, line(6, "tick: n=3", 12, pid=12),
                        line(7, "tick: n=3", 13, pid=12)))
        self.assertEqual(self.rows("""select count(*), count(distinct upid) from thread
                                      join process using (upid) where pid = 12"""), [(3, 2)])

    def test_letters_of_states(self):
        of_kernels = {"D|K": "D", "D|N": "I", "x": "x", "t": "t", "Z": "Z", "?": None}
        of_old_trace_cmd = {"W": "I", "x": "P", "X": "Z", "Z": "X", "D": "D"}
        for letters in of_kernels, of_old_trace_cmd:
            self.write(text(switch(0, 0, "R", 1), *(switch(n, n, state, n + 1)
                                                    for n, state in enumerate(letters, 1))))
            self.assertEqual(self.rows("select end_state from sched where dur > 0 order by ts"),
                             [(state,) for state in letters.values()])


class Tables(WeftTest):
    COUNTERS = text(line(1, "cpu_frequency: state=300000 cpu_id=4"),
                    line(2, "cpu_frequency: state=400000 cpu_id=0"),
                    line(3, "cpu_idle: state=4294967295 cpu_id=0", tid=0))

    def test_counters_of_cpus(self):
        self.assert_rows(CPU_COUNTERS, [(1000, "cpufreq", 4, 300000), (2000, "cpufreq", 0, 400000),
                                        (3000, "cpuidle", 0, 4294967295)],
                         self.write(self.COUNTERS))
        for name in "out.pftrace", "out.fxt", "out.json":
            self.weft("convert", TRACE, "-o", name)
            self.assert_rows("select substr(name, 1, 16) from counter_track", [
                ("cpufreq on CPU 4",), ("cpufreq on CPU 0",), ("cpuidle on CPU 0",)], name)

    def test_rows_are_filtered(self):
        self.write(EVENTS)
        for options, count in ((["--name", "irq_*"], 2), (["--tid", "0"], 2),
                               (["--from", "-1us"], 2)):
            self.assert_rows("select count(*) from ftrace_event", [(count,)], TRACE, *options)

    def test_a_conversion_has_each_event_once(self):
        self.write(text(switch(1, 0, "R", 11), marker(2, "B|10|a"), line(3, "heat: n=9"),
                        marker(4, "E"),
                        switch(5, 11, "S", 0)))
        queries = ["select ts, dur, name from slice order by ts", "select ts, dur from sched"]
        source = TRACE
        for name in ("a.pftrace", "b.pftrace", "c.fxt"):
            self.weft("convert", "--strict", source, "-o", name)
            self.assertEqual(self.tables(queries, source := name),
                             [in_us((2, 2, "a"), (3, 0, "heat")), in_us((1, 4))])

    def test_every_command(self):
        self.write(EVENTS)
        [thread] = [row for row in json.loads(self.weft("sched", "--json", TRACE).stdout)
                    if row["tid"] == 11]
        self.assertEqual(thread["thread"], "app")
        for command in (["top"], ["tree"], ["flame", "-o", "-"], ["why", "--name", "draw"],
                        ["print"]):
            self.assertIn(b"draw", self.weft(*command, TRACE).stdout, command)
