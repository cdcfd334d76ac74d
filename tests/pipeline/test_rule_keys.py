"""Which process's span a `key` belongs to."""

from ctf_builder import PACKETS, Classes, packet
from ctf_cases import CtfTest
from support import TRACE

SPANS = "select ts, dur from slice order by ts"
# The process and the key of each. Two processes have the key 7 open at once.
STEPS = [("begin", 1, 7), ("begin", 2, 7), ("begin", 1, 8), ("end", 3, 8), ("end", 1, 7),
         ("end", 3, 7), ("end", 3, 7)]
ACROSS, WITHIN = [(10, 40), (20, 40), (30, 10)], [(10, 40), (20, -1), (30, -1)]


class Keys(CtfTest):
    def spans(self, tracer, begin, end, more="", steps=STEPS):
        classes = Classes(PACKETS)
        stream = b"".join(
            classes.event(10 * place, begin if step == "begin" else end, vpid=pid, vtid=pid, id=key)
            for place, (step, pid, key) in enumerate(steps, 1))
        self.write_trace(classes.metadata() + f'env {{ tracer_name = "{tracer}"; }};'.encode(),
                         packet(stream))
        rule = f'- {{begin: "{begin}", end: "{end}", key: $id{more}}}'
        return self.rows(SPANS, "--rules", self.write(rule.encode(), "r.yaml"), TRACE)

    def test_the_kernel_ends_a_request_in_any_process(self):
        for tracer, system in (("lttng-modules", ""), ("perf", "block:")):
            self.assertEqual(
                self.spans(tracer, f"{system}block_rq_issue", f"{system}block_rq_complete"), ACROSS)

    def test_a_programs_keys_are_its_own_unless_the_rule_says_otherwise(self):
        for names in (("lttng-ust", "app:sent", "app:done"),
                      ("perf", "syscalls:sys_exit_open", "syscalls:sys_enter_close"),
                      ("perf", "probe_app:sent", "probe_app:done")):
            self.assertEqual(self.spans(*names), WITHIN)
            self.assertEqual(self.spans(*names, ", across_processes: true"), ACROSS)

    def test_a_third_process_ends_the_spans_of_two(self):
        steps = [("begin", 1, 7), ("begin", 2, 7), ("end", 3, 7), ("end", 3, 7)]
        self.assertEqual(self.spans("perf", "block:issue", "block:complete", steps=steps),
                         [(10, 30), (20, 10)])
