"""The built-in rules and a user's own make spans, counters, threads and scheduling of events."""

from ctf_builder import BARE, PACKETS, Classes, packet
from support import TRACE, UNUSABLE
from ctf_cases import CtfTest

SLICES = """select ts, dur, slice.name, tid from slice
            left join thread_track t on t.id = track_id left join thread using (utid)"""
SCHED = "select ts, dur, tid, name, end_state from sched join thread using (utid)"


class RulesTest(CtfTest):
    def record(self, *events, layout=PACKETS):
        """Each event is a name and its fields; its time is ten times its place, from 10."""
        classes = Classes(layout)
        stream = b"".join(classes.event(10 * place, name, **fields)
                          for place, (name, fields) in enumerate(events, 1))
        self.write_trace(classes.metadata(), packet(stream) if layout == PACKETS else stream)


class BuiltIn(RulesTest):
    def test_pairs_of_names(self):
        for begin, end in (("begin", "end"), ("start", "stop"), ("enter", "exit"),
                           ("entry", "exit")):
            self.record((f"app:x_{begin}", {"vtid": 1}), ("app:tick", {"vtid": 2}),
                        (f"app:x_{end}", {"vtid": 1}), ("lone_start", {"vtid": 1}))
            self.assert_rows(SLICES, [(10, 20, "app:x", 1), (20, 0, "app:tick", 2),
                                      (40, 0, "lone_start", 1)])

    def test_the_return_from_a_signal_holds_nothing(self):
        for begin, end in (("syscall_entry_", "syscall_exit_"),
                           ("syscalls:sys_enter_", "syscalls:sys_exit_")):
            self.record(*((name, {"vtid": 1}) for name in (
                f"{begin}rt_sigreturn", f"{begin}read", f"{end}read", f"{end}rt_sigreturn")))
            self.assert_rows("select ts, dur, depth from slice",
                             [(10, 0, 0), (20, 10, 0), (40, 0, 0)])

    def test_containers_have_their_own_numbers(self):
        host, first, second = ({"vtid": 1, "vpid": 1, "pid_ns": number}
                               for number in (0xEFFFFFFC, 4026532300, 4026532400))
        self.record(("x_begin", first), ("x_begin", second), ("x_begin", host), ("x_end", first),
                    ("tick", {"vtid": 1, "vpid": 1}), ("x_end", host), ("x_end", second))
        self.assert_rows("select ts, dur, depth from slice",
                         [(10, 30, 0), (20, 50, 0), (30, 30, 0), (50, 0, 1)])
        self.assert_rows("select count(*) from process where pid = 1", [(3,)])

    def test_a_field_names_the_span_and_gives_its_result(self):
        self.record(("job_begin", {"name": "load", "size": 3}), ("job_end", {"result": 5}))
        self.assert_rows("select name, result, extract_arg(arg_set_id, 'size') from slice",
                         [("load", 5, 3)])

    def test_an_end_closes_only_its_own_begin(self):
        self.record(("a_begin", {}), ("b_begin", {}), ("c_end", {}), ("a_end", {}), ("b_end", {}),
                    ("c_begin", {}))
        self.assert_rows("select ts, dur, name from slice",
                         [(10, 30, "a"), (20, 30, "b"), (60, -1, "c")])
        self.assertEqual(self.stats()["stray_ends"], 1)

    def test_linux(self):
        def switch(tid, name, state):
            return "sched_switch", {"prev_state": state, "next_comm": name, "next_tid": tid}
        self.record(switch(7, "cat", 0), ("syscall_entry_read", {"fd": 0}),
                    switch(8, "ls", 1), ("syscall_entry_open", {}),
                    ("irq_handler_entry", {"irq": 4, "name": "serial"}),
                    ("irq_handler_exit", {"ret": 1}), ("syscall_exit_open", {"ret": -2}),
                    switch(7, "cat", 2), ("syscall_exit_read", {"ret": 12}), switch(0, "idle", 0))
        self.assert_rows(SLICES, [(20, 70, "sys_read", 7), (40, 30, "sys_open", 8),
                                  (50, 10, "irq 4 serial", None)])
        self.assert_rows("select name, result from slice where name glob 'sys*'",
                         [("sys_read", 0), ("sys_open", -2)])
        self.assert_rows(SCHED, [(10, 20, 7, "cat", "S"), (30, 50, 8, "ls", "D"),
                                 (80, 20, 7, "cat", "R")])

    def test_zephyr(self):
        main = {"thread_id": 0x2000_0100, "name": "main"}
        self.record(("thread_switched_in", main), ("mutex_lock_enter", {}), ("isr_enter", {}),
                    ("isr_exit_to_scheduler", {}), ("mutex_lock_exit", {}),
                    ("thread_switched_out", main))
        self.assert_rows(SLICES, [(20, 30, "mutex_lock", 0x2000_0100), (30, 10, "isr", None)])
        self.assert_rows(SCHED, [(10, 50, 0x2000_0100, "main", None)])

    def test_pairs_with_dots(self):
        self.record(("a.begin", {}), ("b.enter", {}), ("b.exit", {}), ("a.end", {}))
        self.assert_rows("select name, dur, depth from slice", [("a", 30, 0), ("b", 10, 1)])

    def test_zephyr_fails_only_with_a_negative_errno(self):
        """Its metadata has `uint32_t ret` for GPIO and for queues, which give a pointer."""
        calls = [("gpio_pin_configure", "ret", 2 ** 32 - 22, -22),
                 ("queue_get", "ret", 0x8000_1000, 0), ("socket_recvfrom", "result", 64, 0),
                 ("socket_accept", "result", 2 ** 32 - 11, -11), ("job", "result", 3, 3),
                 ("timer_status_sync", "result", 2, None)]
        for name, field, value, result in calls:
            classes = Classes(BARE)
            stream = classes.event(1, f"{name}_enter") + classes.event(2, f"{name}_exit",
                                                                       **{field: value})
            self.write_trace(classes.metadata().replace(b"i64 _", b"u32 _"), stream[:-4])
            self.assert_rows("select name, result from slice", [(name, result)])

    def test_print_selects_by_thread_and_leaves_events_as_they_are(self):
        self.record(("x_begin", {"vtid": 1}), ("x_begin", {"vtid": 2}), ("x_end", {"vtid": 2}))
        self.assertEqual([line.split()[2] for line in self.lines("print", "--tid=2", TRACE)],
                         ["x_begin:", "x_end:"])


def comes_on(thread, **fields):
    return "thread_switched_in", {"thread_id": thread, "name": f"t{thread}"} | fields


class Owners(RulesTest):
    def test_a_core_in_the_payload(self):
        for core in ("cpu_id", "core_id"):
            self.record(comes_on(1, **{core: 0}), comes_on(2, **{core: 1}), ("a", {core: 0}),
                        ("isr_enter", {core: 1}), ("b", {core: 0}), ("isr_exit", {core: 1}),
                        ("of_either", {}), comes_on(3, **{core: 0}), layout=BARE)
            self.assert_rows("select cpu, tid, dur from sched join thread using (utid)",
                             [(0, 1, 70), (1, 2, -1), (0, 3, -1)])
            self.assert_rows(SLICES, [(30, 0, "a", 1), (40, 20, "isr", None), (50, 0, "b", 1),
                                      (70, 0, "of_either", None)])

    def test_a_core_that_an_event_is_only_about(self):
        self.record(comes_on(1), ("load", {"cpu_id": 3, "percent": 5}), layout=BARE)
        rules = self.write(b"- {counter: load, value: $percent}", "r.yaml")
        self.assert_rows(SLICES, [(20, 0, "load", 1)], "--rules", rules, TRACE)

    def test_a_thread_in_the_payload(self):
        one, two = {"thread_id": 1}, {"thread_id": 2}
        self.record(("x_begin", one), ("x_begin", two), ("x_end", one), ("x_end", one),
                    ("x_end", two), ("y_begin", one), ("y_end", {}), ("z_begin", {}),
                    ("z_end", two))
        self.assert_rows(SLICES, [(10, 20, "x", 1), (20, 30, "x", 2), (60, 10, "y", 1),
                                  (80, 10, "z", None)])

    def test_a_thread_that_a_call_only_acts_on(self):
        other = {"thread_id": 2}
        self.record(("thread_join_enter", other), ("thread_join_exit", other), comes_on(1),
                    ("wake_begin", other), ("wake_end", other))
        self.assert_rows(SLICES, [(10, 10, "thread_join", None), (40, 10, "wake", 1)])

    def test_a_thread_at_a_used_address_is_new(self):
        def life(name):
            thread = {"thread_id": 5, "name": name}
            return [(event, thread) for event in ("thread_name_set", "thread_create",
                                                  "thread_switched_in", "thread_switched_out")]
        self.record(*life("ota"), *life("shell")[1:])
        self.assert_rows(SCHED, [(30, 10, 5, "ota", None), (60, 10, 5, "shell", None)])
        self.assert_rows("select name from thread", [("ota",), ("shell",)])
        for copy in ("copy.pftrace", "copy.fxt", "copy.ctf"):
            self.weft("convert", TRACE, "-o", copy)
            self.assert_rows("select ts, name from sched join thread using (utid)",
                             [(30, "ota"), (60, "shell")], copy)

    def test_a_pid_that_is_used_again_is_a_new_process(self):
        def life(name):
            return [("sched_process_fork", {"child_tid": 5, "child_pid": 5, "child_comm": name}),
                    (f"in_{name}", {"vtid": 5, "vpid": 5})]
        self.record(*life("cat"), *life("ls"))
        self.assert_rows("""select s.name, p.name from slice s join thread_track t
                            on t.id = track_id join thread using (utid) join process p
                            using (upid)""", [("in_cat", "cat"), ("in_ls", "ls")])


class Nesting(RulesTest):
    PARENTS = """select s.name, s.dur, p.name from slice s left join slice p
                 on p.id = s.parent_id where s.name not in ('a', 'b')"""
    # After these, begins are held until their ends.
    OVERLAP = [(name, {}) for name in ("a_begin", "b_begin", "a_end", "b_end")]

    @staticmethod
    def calls(*addresses, **context):
        """A negative address returns."""
        return [(f"lttng_ust_cyg_profile:func_{'entry' if address > 0 else 'exit'}",
                 context | {"addr": abs(address)}) for address in addresses]

    def test_an_exit_after_longjmp(self):
        for context in ({}, {"vtid": 1}):
            calls = self.calls(1, 2, 3, 3, -2, -9, 3, -3, -1, **context)
            for events in (calls, self.OVERLAP + calls, calls + self.OVERLAP):
                self.record(*events)
                self.assert_rows(self.PARENTS, [("1", 80, None), ("2", 30, "1"), ("3", -1, "2"),
                                                ("3", -1, "3"), ("3", 10, "1")])
                self.assertEqual(self.stats()["stray_ends"], 1)

    def test_a_longjmp_out_of_deep_recursion(self):
        self.record(*self.calls(1, *[2] * 200, -1, 3, -3))
        self.assert_rows("select name, dur, depth from slice where dur > 0",
                         [("1", 2010, 0), ("3", 10, 0)])

    def test_another_span_may_outlast_a_function(self):
        self.record(*self.calls(1), ("x_begin", {}), *self.calls(-1), ("x_end", {}))
        self.assert_rows("select name, dur from slice", [("1", 20), ("x", 20)])

    def test_a_handler_has_what_it_records(self):
        for context in ({}, {"vtid": 1}):
            work = [("work_begin", context), ("mark", context), ("work_end", context)]
            self.record(comes_on(1), ("task_begin", context), *work, ("isr_enter", {"irq": 9}),
                        ("isr_enter", {"irq": 15}), ("isr_exit", {}), *work, ("isr_exit", {}),
                        ("task_end", context))
            self.assert_rows(self.PARENTS, [
                ("task", 110, None), ("work", 20, "task"), ("isr 9", 60, None),
                ("isr 15", 10, "isr 9"), ("work", 20, "isr 9"), *[("mark", 0, "work")] * 2])

    def test_linux_handlers_too(self):
        self.record(("irq_handler_entry", {"irq": 4, "name": "serial"}), ("sched_waking", {}),
                    ("irq_handler_exit", {}))
        self.assert_rows(self.PARENTS, [("irq 4 serial", 20, None),
                                        ("sched_waking", 0, "irq 4 serial")])

    def test_a_span_may_begin_or_end_in_a_handler(self):
        self.record(comes_on(1), *((name, {}) for name in (
            "dma_start", "isr_enter", "dma_stop", "rx_start", "isr_exit", "rx_stop")))
        self.assert_rows("select name, dur from slice", [("dma", 20), ("isr", 30), ("rx", 20)])

    def test_a_handler_without_its_exit_does_not_take_the_next_thread(self):
        self.record(("isr_exit", {}), ("isr_enter", {}), comes_on(1), ("mark", {}))
        self.assert_rows(SLICES, [(20, -1, "isr", None), (40, 0, "mark", 1)])


class Own(RulesTest):
    RULES = b"""
- begin: sent
  end: answered
  name: to $peer
  key: $number
  result: $status
- begin: motor_on
  end: motor_off
  name: running
  track: motor ${which}
- counter: battery
  name: volts
  value: $level
- log: said
  message: $text
"""

    def test_spans_counters_and_logs(self):
        self.record(("sent", {"peer": "a", "number": 1}), ("sent", {"peer": "b", "number": 2}),
                    ("answered", {"number": 1, "status": 0}), ("motor_on", {"which": 3}),
                    ("answered", {"number": 2, "status": 404}), ("motor_off", {"which": 3}),
                    ("battery", {"level": 12}), ("said", {"text": "hello"}))
        source = "--rules", self.write(self.RULES, "rules.yaml"), TRACE
        self.assert_rows("""select ts, dur, s.name, result, t.name from slice s
                            join track t on t.id = track_id""",
                         [(10, 20, "to a", 0, "to a"), (20, 30, "to b", 404, "to b"),
                          (40, 20, "running", None, "motor 3")], *source)
        self.assert_rows("""select ts, name, value from counter
                            join counter_track t on t.id = track_id""",
                         [(70, "volts", 12)], *source)
        self.assert_rows("select ts, message from log", [(80, "hello")], *source)

    def test_a_rule_that_does_not_fit_gets_a_note(self):
        self.record(("battery", {"charge": 12}))
        notes = self.weft("top", "--rules", self.write(self.RULES, "r.yaml"), TRACE).stderr
        self.assertIn("r.yaml:2: the rule fits no event", notes)
        self.assertIn("r.yaml:11: battery has no field that fits `value`", notes)

    def test_errors_have_a_place(self):
        self.record(("e", {}))
        for text, message in (
                ("- begin: a\n  end: b\n  nmae: x", "3:3: a rule with `begin` has no `nmae`"),
                ("- begin: a", "1:3: the rule needs `end` too"),
                ("- counter: a\n  value: level", "2:10: `value` takes a field"),
                ("- begin: *_on", "needs quotes"),
                ("begin: a", "1:1: expected a list"), ("# nothing", "has no rules")):
            result = self.weft("top", "--rules", self.write(text.encode(), "r.yaml"), TRACE,
                               status=UNUSABLE)
            self.assertIn(message, result.stderr)

    def test_a_field_or_a_name_that_fits_nothing_gets_a_note(self):
        self.record(("a", {"task": 1}), ("b", {}))
        rules = self.write(b"- {events: '*', tid: $tsak}\n- {begin: a, end: [b, c]}", "r.yaml")
        notes = self.weft("top", "--rules", rules, TRACE).stderr
        self.assertIn("r.yaml:1: no event has a field that fits `tid`", notes)
        self.assertIn("r.yaml:2: the metadata has no event c", notes)

    def test_a_counter_does_not_take_other_fields_with_it(self):
        self.record(("battery", {"level": 12, "note": "cold"}))
        self.assert_rows("select name, extract_arg(arg_set_id, 'note') from slice",
                         [("battery", "cold")], "--rules", self.write(self.RULES, "r.yaml"), TRACE)


class Doubts(RulesTest):
    def test_spans_are_not_paired_across_lost_events(self):
        for overlapping in ([], ["a_begin", "b_begin", "a_end", "b_end"]):
            classes = Classes()
            first = [classes.event(time, name) for time, name in enumerate(overlapping)]
            stream = (packet(b"".join(first) + classes.event(10, "x_begin"))
                      + packet(classes.event(50, "x_end") + classes.event(60, "x_begin")
                               + classes.event(65, "x_end"), start=50, discarded=2))
            self.write_trace(classes.metadata(), stream)
            self.assert_rows("select ts, dur from slice where name = 'x'", [(10, -1), (60, 5)])

    def test_lttng_without_threads_gets_a_warning(self):
        for context, expected in (({}, True), ({"vtid": 1}, False)):
            self.record(("x_begin", context), ("x_end", context))
            metadata = self.read(f"{TRACE}/metadata") + b'env { tracer_name = "lttng-ust"; };'
            self.write_trace(metadata)
            self.assertEqual("add-context" in self.weft("top", TRACE).stderr, expected)
