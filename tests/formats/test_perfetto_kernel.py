"""Perfetto's scheduling events, atrace text and process trees."""

import perfetto_builder as pb
from perfetto_builder import atrace, ftrace, packed, switch, waking
from support import PARTIAL, WHOLE, WeftTest

SCHED = "select ts, dur, cpu, tid, priority, end_state from sched join thread using (utid)"
WOKEN = """select ts, woken.tid, waker.tid, irq_context from thread_state join thread woken
    using (utid) left join thread waker on waker.utid = waker_utid where irq_context is not null"""
NAMES = "select tid, thread.name, pid from thread left join process using (upid) where tid"


def compact(cpu, **columns):
    return ftrace(cpu, compact=pb.compact_sched(names=["idle", "a", "b"], **{
        name: packed(column) for name, column in columns.items()}))


class Tasks(WeftTest):
    def test_new_and_renamed_tasks(self):
        new_task, rename, free, clone_thread = 235, 236, 240, 0x10000
        listed = pb.process_tree(processes=[pb.tree_process(pid=5, cmdline=["sh"])])
        self.write(pb.packet(process_tree=listed) + ftrace(
            0, pb.kernel_event(10, new_task, (1, 6), (2, "sh"), (3, 0)),
            pb.kernel_event(20, rename, (3, "make"), tid=6),
            pb.kernel_event(30, new_task, (1, 7), (2, "make"), (3, clone_thread), tid=6),
            pb.kernel_event(40, rename, (1, 7), (3, "job"), tid=6),
            pb.kernel_event(50, free, (1, "make"), (2, 6))))
        threads, processes = self.tables([
            "select tid, t.name, pid, t.start_ts from thread t join process using (upid)",
            "select p.name, p.start_ts, p.end_ts, parent.name from process p"
            " join process parent on parent.upid = p.parent_upid"])
        self.assert_same_rows(threads, [(5, None, 5, None), (6, "make", 6, 10), (7, "job", 6, 30)])
        self.assertEqual(processes, [("make", 10, 50, "sh")])

    def test_threads_that_start_before_their_process_is_listed(self):
        def cloned(ts, creator, tid):
            return pb.kernel_event(ts, 235, (1, tid), (2, "job"), (3, 0x10000), tid=creator)

        def listed(pid):
            tree = pb.process_tree(processes=[pb.tree_process(pid=pid, cmdline=["sh"])])
            return pb.packet(process_tree=tree)

        self.write(ftrace(0, cloned(10, 5, 6), cloned(20, 6, 7), cloned(30, 8, 9))
                   + listed(3) + listed(5))
        self.assert_rows("select tid, pid from thread left join process using (upid)",
                         [(5, 5), (6, 5), (7, 5), (8, None), (9, None)])

    def test_a_number_that_is_used_again(self):
        def born(ts, name):
            return pb.kernel_event(ts, 235, (1, 6), (2, name), (3, 0))

        # Another CPU tells of the third thread before it is seen to start.
        self.write(ftrace(0, born(10, "a"), born(20, "b"))
                   + ftrace(1, pb.kernel_event(31, 236, (1, 7), (3, "c")))
                   + ftrace(0, pb.kernel_event(30, 235, (1, 7), (2, "sh"), (3, 0))))
        self.assert_rows("select tid, t.name, p.name from thread t join process p using (upid)",
                         [(6, "a", "a"), (6, "b", "b"), (7, "c", "c")])

    def test_a_thread_that_has_exited_does_not_run_again(self):
        zombie = 0x20
        info = pb.packet(raw=pb.field(45, pb.field(1, pb.field(3, "6.1.0"))))
        # The second CPU tells late of what came before the exit.
        self.write(info + ftrace(0, switch(10, tid=6), switch(20, prev_tid=6, state=zombie))
                   + ftrace(1, switch(1, tid=6), switch(5, prev_tid=6, state=1))
                   + ftrace(0, switch(30, tid=6), switch(40, prev_tid=6, state=1)))
        self.assert_rows("""select min(ts), count(*) from sched join thread using (utid)
                            where tid = 6 group by utid""", [(1, 2), (30, 1)])

    def test_another_command_with_another_parent_is_another_process(self):
        def listed(*processes):
            return pb.packet(process_tree=pb.process_tree(processes=[
                pb.tree_process(pid=pid, ppid=ppid, cmdline=[name])
                for pid, ppid, name in processes]))

        self.write(listed((2, 1, "session"), (3, 2, "sh"), (4, 1, "cron"), (5, 3, "a"),
                          (6, 3, "b"), (7, 3, "c"), (8, 3, "d"))
                   + listed((5, 3, "exec"), (6, 1, "daemon"), (7, 2, "adopted"), (8, 4, "job")))
        self.assert_rows("""select p.pid, p.name, parent.pid from process p
                            join process parent on parent.upid = p.parent_upid where p.pid > 4""",
                         [(5, "exec", 3), (6, "daemon", 3), (7, "adopted", 3), (8, "d", 3),
                          (8, "job", 4)])

    def test_the_system(self):
        info = pb.field(1, pb.field(3, "6.1.0") + pb.field(4, "aarch64")) + pb.field(7, -60)
        self.write(pb.packet(raw=pb.field(45, info)) * 2)
        self.assert_rows("select name, int_value, str_value from metadata", [
            ("system_release", None, "6.1.0"), ("system_machine", None, "aarch64"),
            ("timezone_off_mins", -60, None)])


class Scheduling(WeftTest):
    def assert_states(self, release, states):
        switches = [switch(ts, prev_tid=5, state=bits, tid=5)
                    for ts, bits in enumerate([0, *states])]
        self.write(ftrace(0, *switches) + pb.kernel(release))
        self.assertEqual(self.rows("select end_state from sched order by ts"),
                         [(state,) for state in [*states.values(), None]])

    def test_states_since_4_14(self):
        self.assert_states("5.10.43-android", {0: "R", 1: "S", 2: "D", 4: "T", 8: "t", 0x10: "X",
                                               0x20: "Z", 0x40: "P", 0x80: "I", 0x100: "R+"})

    def test_states_before(self):
        self.assert_states("4.9.1", {1: "S", 0x40: "X", 0x82: "D", 0x200: "P", 0x402: "I",
                                     0x1000: "R+"})

    def test_compact_switches(self):
        self.write(compact(1, deltas=[10, 5, 5], states=[0, 1, 2], tids=[7, 8, 0],
                           priorities=[100, -1, 120], name_indexes=[1, 2, 0])
                   + compact(1, deltas=[50], states=[0], tids=[7], priorities=[9],
                             name_indexes=[1]))
        self.assert_rows(SCHED, [(10, 5, 1, 7, 100, "S"), (15, 5, 1, 8, -1, "D"),
                                 (50, -1, 1, 7, 9, None)])
        self.assert_rows(NAMES, [(7, "a", None), (8, "b", None)])
        self.assertEqual(self.stats(), {})

    def test_a_compact_waker_is_the_thread_that_runs(self):
        switches = dict(deltas=[10, 10], states=[0, 1], tids=[7, 8], priorities=[1, 1],
                        name_indexes=[1, 2], waking_deltas=[5, 10, 10], waking_tids=[3, 4, 5])
        for flags, irqs in (({}, [0, 0, 0]), ({"waking_flags": [0x08, 0x01, 0x10]}, [1, 0, 1])):
            self.write(compact(1, **switches, **flags))
            self.assert_rows(WOKEN, zip([5, 15, 25], [3, 4, 5], [None, 7, 8], irqs))

    def test_every_kind_of_wakeup(self):
        new_task = pb.ftrace_event(ts=4, tid=9, new_task=pb.field(1, 5) + pb.field(2, "child"))
        self.write(ftrace(0, waking(1, 2, 9, name="a"), waking(2, 3, 9, 0x08, "wakeup"),
                          waking(3, 4, 9, kind="wakeup_new"), new_task,
                          waking(5, 5, 9, kind="wakeup_new")))
        self.assert_rows(WOKEN, [(1, 2, 9, 0), (2, 3, 9, 1), (3, 4, 9, 0), (4, 5, 9, 0)])
        self.assert_rows("select tid, name from thread where name is not null",
                         [(2, "a"), (5, "child")])
        shown = [[e.get(key) for key in ("tid", "waker_tid", "irq_context", "completion")]
                 for e in self.events()]
        self.assertEqual(shown[:2], [[2, 9, None, None], [3, 9, True, True]])

    def test_a_reason_without_the_kernels_symbols(self):
        reason = pb.blocked_reason(tid=2, caller=0xffffffc000123456, io_wait=1)
        self.write(ftrace(0, switch(1, prev_tid=2, state=2), pb.ftrace_event(ts=2, blocked=reason)))
        self.assert_rows("select state, io_wait, blocked_function from thread_state",
                         [("D", 1, None)])
        self.assertEqual(self.stats(), {})

    def test_every_loss_cuts_an_idle_cpu(self):
        """The thread may have been woken, and have run, on that CPU."""
        start = ftrace(1, switch(1, prev_tid=3, state=1))
        sleep = ftrace(0, switch(2, prev_tid=2, state=1), waking(8, 2))
        later = switch(9, tid=3)
        for name, trace, dur in (
                ("none", start + sleep + ftrace(1, later), 6),
                ("overrun", start + sleep + ftrace(1, later, lost=True), -1),
                ("before its first event", sleep + ftrace(1, later, lost=True), -1),
                ("packets", start + sleep + pb.packet(dropped=True), -1),
                ("a page", start + sleep + ftrace(1, later, errors=pb.field(1, 4)), -1),
                ("damage", start + sleep + ftrace(1, raw=b"\x12\x7f"), -1)):
            with self.subTest(name):
                self.write(trace)
                self.assert_rows("select dur from thread_state where ts = 2", [(dur,)],
                                 status=(WHOLE, PARTIAL))

    def test_a_compact_switch_to_idle_is_no_loss_and_ends_one(self):
        def to_idle(ts, **more):
            return ftrace(1, compact=pb.compact_sched(
                deltas=ts, states=1, tids=0, priorities=1, name_indexes=0), **more)

        sleep = ftrace(0, switch(2, prev_tid=2, state=1), waking(8, 2))
        for other in (to_idle(5), to_idle(1, lost=True)):
            self.write(sleep + other)
            self.assert_rows("select dur from thread_state where ts = 2", [(6,)])

    def test_other_events_decide_a_tie_as_in_perfetto(self):
        clocks = pb.snapshot((pb.BOOTTIME, 0), (pb.REALTIME, 100))
        tie = (ftrace(1, switch(1, tid=2), switch(5, prev_tid=2, state=1), switch(9, tid=2))
               + ftrace(0, waking(5, 2, 3)))
        for between, early in ((b"", 0), (ftrace(2, pb.ftrace_event(ts=3, idle=b"")), 1),
                               (pb.packet(android_log=pb.field(1, pb.field(5, 103))), 1)):
            self.write(clocks + tie + between)
            self.assert_rows("select sum(woken_early) from thread_state", [(early,)])
            self.assertEqual([e["kind"] for e in self.events()].count("wakeup"), 1)

    def test_columns_of_unequal_length_are_damage(self):
        self.write(compact(0, deltas=[1, 1], states=[0, 0], tids=[7], priorities=[1, 1],
                           name_indexes=[9, 9]))
        self.assert_rows(SCHED, [(1, -1, 0, 7, 1, None)], status=PARTIAL)

    def test_the_kernels_clock_and_its_losses(self):
        self.write(pb.snapshot((pb.BOOTTIME, 1000), (pb.MONOTONIC_RAW, 0))
                   + ftrace(0, switch(5, tid=1), clock=4, lost=True)
                   + ftrace(1, switch(5, tid=2), clock=2, ftrace_time=3, boot_time=103))
        self.assert_rows("select cpu, ts from sched", [(0, 1005), (1, 105)])
        self.assertEqual(self.stats(), {"perfetto_ftrace_overruns": 1})

    def test_names_and_process_trees(self):
        tree = pb.process_tree(
            processes=[pb.tree_process(pid=10, ppid=1, cmdline=["/bin/a", "-v"]),
                       pb.tree_process(pid=20, ppid=10, cmdline="b --in-one")],
            threads=pb.tree_thread(tid=11, name="listed", tgid=10))
        self.write(ftrace(0, switch(9, tid=10, name="later")) + pb.packet(process_tree=tree)
                   + ftrace(1, switch(1, prev_tid=10, prev_name="earlier", tid=11, name="short"),
                            switch(2, tid=20, name="main")))
        self.assert_rows(NAMES, [(10, "later", 10), (11, "listed", 10), (20, "main", 20)])
        self.assert_rows("""select a.name, a.cmdline, b.pid from process a
                            join process b on b.upid = a.parent_upid""",
                         [("/bin/a", "/bin/a -v", 1), ("b", "b --in-one", 10)])


class Atrace(WeftTest):
    def write_lines(self, *lines):
        self.write(ftrace(0, *(atrace(ts, 11, line) for ts, line in enumerate(lines))))

    def test_on_the_writing_thread(self):
        self.write_lines("B|10|a|b\n", "B|10|c", "I|10|d\n", "E", "C|10|n|-3", "E|10\n", "hello",
                         "B|x|y", "C|10|n|many", "")
        self.assert_rows("select ts, dur, name from slice", [(0, 5, "a|b"), (1, 2, "c"),
                                                             (2, 0, "d")])
        self.assert_rows(NAMES, [(11, None, 10)])
        self.assert_rows("select name, value from counter join counter_track t on t.id = track_id",
                         [("n", -3)])
        self.assert_rows("select message from log", [("hello",), ("B|x|y",), ("C|10|n|many",)])

    ASYNC = """select ts, dur, slice.name, t.name, pid, extract_arg(arg_set_id, 'cookie') from slice
        join process_track t on t.id = track_id join process using (upid)"""

    def test_named_tracks(self):
        self.write_lines("G|20|t|a|1", "G|20|t|b|2", "N|20|t|c", "H|20|t|1", "H|20|t|b|2")
        self.assert_rows(self.ASYNC, [(0, 3, "a", "t", 20, 1), (1, 3, "b", "t", 20, 2),
                                      (2, 0, "c", "t", 20, None)])

    def test_a_second_start_is_ignored_in_order_of_time(self):
        self.write(ftrace(0, atrace(2, 11, "S|10|a|7"), atrace(6, 11, "S|10|a|7"))
                   + ftrace(1, atrace(1, 12, "S|10|a|7"), atrace(3, 12, "S|10|a|-8"),
                            atrace(5, 12, "F|10|a|7"), atrace(9, 12, "F|10|a|7")))
        self.assert_rows(self.ASYNC, [(1, 4, "a", "a", 10, 7), (3, -1, "a", "a", 10, -8),
                                      (6, 3, "a", "a", 10, 7)])

    def test_a_threads_track_is_shared_unless_its_descriptor_forbids_that(self):
        for separate, depth in ((None, 1), (True, 0)):
            self.write(pb.thread(1, 10, 11, separate=separate) + pb.span(1, 9, "outer", 1)
                       + ftrace(0, atrace(2, 11, "I|10|inner")))
            self.assert_rows("select depth from slice where name = 'inner'", [(depth,)])
