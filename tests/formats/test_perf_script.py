"""Reading the text of `perf script`. `perf report` has judged the same recordings."""

from collections import Counter

from following import PipeFeed, followed_lines
from profile_reading import ANSWERS, FIXTURES, ProfileTest, fixture
from support import PARTIAL, TRACE

# perf report leaves out inlined functions, which have no module.
BY_FUNCTION = """
    select event, thread.name, frame.name, sum(multiplicity), sum(period) from perf_sample
    join thread using (utid) join stack_profile_callsite leaf on leaf.id = callsite_id
    join stack_profile_frame own on own.id = leaf.frame_id
    left join stack_profile_callsite caller on caller.id = leaf.parent_id
    join stack_profile_frame frame on frame.id = iif(own.name = 'mix', caller.frame_id, own.id)
    group by 1, 2, 3"""


class Recorded(ProfileTest):
    def test_functions_weigh_what_perf_report_says(self):
        for run in "chains", "inlined", "flat":
            expected = [(key.split(" ", 1)[1], *row) for key, rows in ANSWERS.items()
                        if key.startswith(run) for row in rows]
            self.assert_rows(BY_FUNCTION, expected, "--strict", FIXTURES / f"{run}.txt.gz")

    def test_stacks_start_at_the_thread(self):
        stacks = Counter()
        for line in self.folded(FIXTURES / "inlined.txt.gz"):
            stack, count = line.rsplit(" ", 1)
            self.assertRegex(stack, r"^(work;.*;main(;descend)+|my worker 2;.*;work);spin(;mix)?$")
            stacks[stack.split(";")[0]] += int(count)
        self.assertEqual(stacks,
                         {comm: count for comm, _, count, _ in ANSWERS["inlined cpu-clock:u"]})

    def test_however_it_is_saved_or_sent(self):
        content = fixture("chains.txt.gz")
        self.assert_same_however_saved(content)
        self.assertEqual(followed_lines(self, content, PipeFeed, 1, "print"),
                         self.lines("print", TRACE))

    def test_any_damage(self):
        self.assert_survives_damage(fixture("inlined.txt.gz"))


class Lines(ProfileTest):
    def test_the_fields_of_a_sample(self):
        self.write(b"""\
  Web 7 [x] 10/11 [003] K 5.000000001:        42 cycles:ppp:  ffff8100 f(int)+0x1f (/a b (deleted))
             :12    12     5.000002: cycles:ppp:      1234 [unknown] (/bin/app)
              dd    13     5.000003:          7      1234 (anonymous namespace)::g() (/bin/dd)
""")
        self.assert_rows(
            """select ts, pid, tid, thread.name, cpu, cpu_mode, event, period, f.name, m.name
               from perf_sample join thread using (utid) left join process using (upid)
               join stack_profile_callsite c on c.id = callsite_id
               join stack_profile_frame f on f.id = frame_id
               join stack_profile_mapping m on m.id = mapping""",
            [(5000000001, 10, 11, "Web 7 [x]", 3, "kernel", "cycles:ppp", 42, "f(int)",
              "/a b (deleted)"),
             (5000002000, None, 12, None, None, "unknown", "cycles:ppp", None, "", "/bin/app"),
             (5000003000, None, 13, "dd", None, "unknown", None, 7, "(anonymous namespace)::g()",
              "/bin/dd")])

    def test_further_fields_are_no_part_of_a_name(self):
        self.write(b"""\
 a 1 1.000001: 1 faults:     7fcd2f68a110 data+0x0 (/ld.so) ffffffff8187cfb8 f+0x2 ([kernel])
 a 1 1.000002: 1 faults:     7ffc6005f2a9 [unknown] ([stack])     55a9ba45418c f+0x4 (/a)
|7            sink = 1;
 a 1 1.000003: 1 faults:      55a9ba45418c f+0x23 (/a) insn: 48 89 c8
 a 1 1.000004: 1 faults:      55a9ba45418c g(int) const
a 1 1.000005: 1 faults:
\t            118c f+0x23 (/a)
 insn: 41 39 df
""")
        self.assertEqual(self.folded(), ["a;f 4", "a;g(int) const 1"])

    def test_fields_may_be_left_out(self):
        for head, tid, period in (("work [001]  1139.450843:     500000 cpu-clock: ", None, 500000),
                                  ("work     500000 cpu-clock: ", None, 500000),
                                  ("work 23143  1140.663160: ", 23143, None)):
            for frame in "      55a9ba45418c spin (/a)", "\n\t            118c spin":
                [sample] = self.events(self.write(f"{head}{frame}\n".encode()))
                self.assertEqual((sample.get("tid"), sample.get("period")), (tid, period))
                self.assertEqual(self.folded(), ["work;spin 1"])
        self.write(b"work 23069\n\t            118c spin\n")
        self.assert_refused(["flame", TRACE, "-o", "-"], r"trace: line 1: .*-F \+time")

    def test_samples_without_times_are_given_none(self):
        self.write(b"pool 2  1234 cpu-clock: \n\t  10 f (/a)\n\t  20 main (/a)\n\n"
                   b"pool 2  1234        500 cycles: \n\t  20 main (/a)\n")
        self.assertEqual([(e["ts"], e["tid"], e.get("period"), e["stack"]) for e in self.events()],
                         [(None, 1234, None, "f < main"), (None, 1234, 500, "main")])

    def test_tracepoints_records_and_source_lines(self):
        self.write(b"a 1 [000] 1.000000: PERF_RECORD_COMM exec: a:1/1\n"
                   b"a 1 [000] 1.000001: kmem:kfree: ptr=0x1\n"
                   b"a 1 [000] 1.000002: PERF_RECORD_LOST lost 9\n"
                   b"a 1 [000] 1.000003: kmem:kfree: ptr=0x2\n"
                   b"\t 10 f (/a)\n  a.c:7\n\t 20 g (/a)\n")
        self.assert_rows("select name, extract_arg(arg_set_id, 'ptr') from slice",
                         [("kmem:kfree", 1), ("kmem:kfree", 2)])
        self.assertIn("lost at [00:00:01.000002000] on CPU 0", self.weft("print", TRACE).stderr)
        self.assert_rows("select ts from perf_sample", [(1000003000,)])
        self.assertEqual(self.functions(), {"f": [1, 1], "g": [0, 1]})
        self.assertEqual(self.stats(), {"perf_script_other_lines": 2, "events_dropped": 9})

    def test_a_zero_in_the_name_of_a_tracepoint(self):
        self.write(b"a 1 [000] 1.000001: kmem:kfree: n=1\na 1 [000] 1.000002: kmem:k\0\7ree: n=2\n")
        self.assert_rows("select key, int_value from args join slice using (arg_set_id)",
                         [("n", 1), ("n", 2)])

    def test_tracepoints_give_scheduling(self):
        def switch(us, prev, state, tid):
            return (f"t{prev} {prev} [000] 1.{us:06}: sched:sched_switch: prev_comm=t{prev}"
                    f" prev_pid={prev} prev_prio=120 prev_state={state} ==> next_comm=t{tid}"
                    f" next_pid={tid} next_prio=120\n").encode()

        stays = """select tid, dur, end_state from sched join thread using (utid)
                   where tid and dur > 0"""
        lines = switch(2, 5, "S", 6) + switch(5, 6, "D", 5) + switch(9, 5, "R", 7)
        self.write(switch(1, 0, "R", 5) + lines + switch(10, 7, "S", 0))
        self.assert_rows(stays, [(5, 1000, "S"), (6, 3000, "D"), (5, 4000, "R"), (7, 1000, "S")])
        self.write(lines + b"t5 5 [001] 2.000000: kmem:kfree: ptr=0x1\n")  # of 5 and 6 alone
        self.assert_rows("select tid, dur from sched join thread using (utid) where tid",
                         [(5, 4000)])

    def test_the_frames_of_a_damaged_sample_join_no_other(self):
        self.write(b"a 1 1.000001: cycles:\n\t10 f (/a)\na 1 1.0#0002: cyc\n\t20 lost (/a)\n\n"
                   b"a 1 1.000003: cycles:\n\t30 g (/a)\n\t?? (/a)\n\t40 main (/a)\n")
        self.assertRegex(self.weft("top", TRACE, status=PARTIAL).stderr,
                         "trace: line 3: expected a sample.*\n.*trace: line 8: expected a frame")
        self.assertEqual(self.folded(status=PARTIAL), ["a;f 1", "a;main;0x0;g 1"])

    def test_other_logs_are_not_taken(self):
        for text in (b"worker 12 started: ok\nworker 13 started: ok\n", b"job 12 1.5: done: yes\n",
                     b"INFO 1698765432.123456: server: up\n", b"Totals\n\t10 apples\n",
                     b"# ========\n# captured on : x\n#\n  50.00%  app  app  [.] main\n"):
            self.assert_refused(["top", self.write(text)], "")
