"""The built-in rules and a user's own make spans, counters, threads and scheduling of events."""

from ctf_builder import Classes, packet
from support import TRACE, UNUSABLE
from ctf_cases import CtfTest

SLICES = """select ts, dur, slice.name, tid from slice
            left join thread_track t on t.id = track_id left join thread using (utid)"""
SCHED = "select ts, dur, tid, name, end_state from sched join thread using (utid)"


class RulesTest(CtfTest):
    def record(self, *events):
        """Each event is a name and its fields; its time is ten times its place, from 10."""
        classes = Classes()
        stream = packet(b"".join(classes.event(10 * place, name, **fields)
                                 for place, (name, fields) in enumerate(events, 1)))
        self.write_trace(classes.metadata(), stream)


class BuiltIn(RulesTest):
    def test_pairs_of_names(self):
        for begin, end in (("begin", "end"), ("start", "stop"), ("enter", "exit"),
                           ("entry", "exit")):
            self.record((f"app:x_{begin}", {"vtid": 1}), ("app:tick", {"vtid": 2}),
                        (f"app:x_{end}", {"vtid": 1}), ("lone_start", {"vtid": 1}))
            self.assert_rows(SLICES, [(10, 20, "app:x", 1), (20, 0, "app:tick", 2),
                                      (40, 0, "lone_start", 1)])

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

    def test_print_selects_by_thread_and_leaves_events_as_they_are(self):
        self.record(("x_begin", {"vtid": 1}), ("x_begin", {"vtid": 2}), ("x_end", {"vtid": 2}))
        self.assertEqual([line.split()[2] for line in self.lines("print", "--tid=2", TRACE)],
                         ["x_begin:", "x_end:"])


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
