"""perf.data: its containers, its order, processes and their mappings, and tracepoints."""

import random
import shutil
import subprocess
import unittest

from perf_builder import AUXTRACE, EXEC, EXIT, KERNEL, KERNEL_MARK, LOST, USER_MARK, Perf
from perf_builder import SWITCH
from support import PARTIAL, TRACE, USAGE, WeftTest

LEAVES = """select ts, m.name, rel_pc from perf_sample join stack_profile_callsite c
    on c.id = callsite_id join stack_profile_frame f on f.id = frame_id
    join stack_profile_mapping m on m.id = mapping"""


def small_profile(*form):
    perf = Perf(*form)
    clock, faults = perf.event("cpu-clock:u"), perf.event("faults", config=2)
    perf.build_ids.append(("/bin/app", bytes(range(1, 21))))
    perf.comm(0, 7, 8, "worker")
    perf.mmap(0, 7, 0x5000, 0x1000, 0x2000, "/bin/app")
    perf.mmap(0, -1, 0xff00, 0x100, 0xff00, "[kernel.kallsyms]_text", KERNEL)
    perf.sample(faults, 20, 7, 8, 1, [KERNEL_MARK, 0xff10, USER_MARK, 0x5010, 0x5020], 3,
                misc=KERNEL)
    perf.sample(clock, 10, 7, 8, 0, [USER_MARK, 0x5010, 0x9000], 250)
    return perf


class Containers(WeftTest):
    PLACE = {"kind": "sample", "pid": 7, "tid": 8}
    SAMPLES = [
        PLACE | {"ts": 10, "name": "cpu-clock:u", "cpu": 0, "cpu_mode": "user", "period": 250,
                 "stack": "app+0x2010 < 0x9000"},
        PLACE | {"ts": 20, "name": "faults", "cpu": 1, "cpu_mode": "kernel", "period": 3,
                 "stack": "[kernel.kallsyms]+0xff10 < app+0x2010 < app+0x2020"}]

    def test_every_form_gives_the_same_samples(self):
        for form in ("<", 128), (">", 128), ("<", 64), (">", 200):
            for piece_size in None, 7, 60000:
                perf = small_profile(*form)
                if piece_size:
                    perf.compress(piece_size)
                with self.subTest(form=form, piece_size=piece_size):
                    self.assertEqual(self.events(self.write(perf.file())), self.SAMPLES)
                    self.assertEqual(self.events("-", input=perf.pipe()), self.SAMPLES)

    def test_sql_has_the_samples_and_their_mappings(self):
        self.write(small_profile().file())
        self.assert_rows("select ts, event, period, cpu, cpu_mode, name from perf_sample"
                         " join thread using (utid)",
                         [(10, "cpu-clock:u", 250, 0, "user", "worker"),
                          (20, "faults", 3, 1, "kernel", "worker")])
        self.assert_rows("select build_id, start, end, exact_offset from stack_profile_mapping"
                         " where name = '/bin/app'",
                         [(bytes(range(1, 21)).hex(), 0x5000, 0x6000, 0x2000)])

    def test_a_file_whose_recorder_died_is_whole_up_to_its_last_record(self):
        data = small_profile().file(is_finished=False)
        self.assertIn("did not finish", self.weft("info", self.write(data)).stderr)
        self.assertEqual([event["name"] for event in self.events()], ["cpu-clock", "page-faults"])
        self.assertEqual([event["ts"] for event in self.events(self.write(data[:-1]),
                                                               status=PARTIAL)], [20])

    def test_losses_are_counted(self):
        perf = small_profile()
        perf.add_timed(LOST, 30, perf.pack("QQ", 1, 41))
        perf.records.insert(0, perf.record(AUXTRACE, perf.pack("Q", 3) + bytes(32)) + b"\xff" * 3)
        self.write(perf.file())
        self.assertLessEqual({"events_dropped": 41, "perf_auxtrace": 1}.items(),
                             self.stats().items())
        self.weft("print", "--strict", TRACE, status=PARTIAL)

    def test_reading_goes_on_after_damage(self):
        perf = small_profile()
        perf.records.insert(4, bytes(11))
        perf.records.insert(0, perf.record(9, perf.pack("Q", 1)))
        result = self.weft("print", "--json", self.write(perf.file()), status=PARTIAL)
        self.assertEqual(len(result.stdout.splitlines()), 2)
        self.assertRegex(result.stderr, r"byte \d+: there is no record here; 11 bytes")
        self.assertRegex(result.stderr, r"byte 408: the sample is too short")

    def test_no_cut_or_changed_byte_crashes(self):
        chance = random.Random(6)
        perf = small_profile()
        perf.sample(perf.tracepoint("sched", "sched_switch", SWITCH), 30, fields=bytes(56))
        for data in perf.file(), perf.pipe():
            for number in range(150):
                broken = bytearray(data[:chance.randrange(len(data))] if number < 30 else data)
                for _ in range(3 * (number >= 30)):
                    broken[chance.randrange(8, len(data))] = chance.choice((0, 1, 0x7f, 0xff))
                self.write(broken, f"broken/{len(data)}-{number}")
        self.weft("print", "broken", status=PARTIAL)
        self.weft("info", "broken", status=PARTIAL)

    def test_what_is_not_usable_is_refused(self):
        self.assert_refused(["info", self.write(small_profile().file()[:50])], "inside its header")
        self.assert_refused(["convert", TRACE, "--to", "perf", "-o", "x"], "to write", USAGE)


class Order(WeftTest):
    def test_rounds_come_out_in_order_of_time_and_then_of_the_file(self):
        for seed in range(5):
            chance, perf, written = random.Random(seed), Perf(), []
            event, floor, newest = perf.event(), 0, 0
            for _ in range(30):
                times = [floor + chance.randrange(50) for _ in range(chance.randrange(80))]
                for ts in times:
                    perf.sample(event, ts, period=len(written) + 1)
                    written.append((ts, len(written) + 1))
                if seed:
                    perf.end_round()
                floor, newest = newest, max([newest, *times])
            events = self.events("-", input=perf.pipe())
            self.assertEqual([(event["ts"], event["period"]) for event in events], sorted(written))

    def test_a_sample_that_breaks_the_rounds_is_kept(self):
        perf = Perf()
        event = perf.event()
        for ts in 50, 60, 10:
            perf.sample(event, ts)
            perf.end_round()
            perf.end_round()
        self.write(perf.file())
        self.assert_rows("select ts from perf_sample", [(10,), (50,), (60,)])
        self.assertEqual(self.stats()["perf_late_samples"], 1)


class Processes(WeftTest):
    def test_mappings_follow_mmap_fork_and_exec(self):
        perf = Perf()
        event = perf.event()
        for ts, pid in (2, 1), (5, 1), (6, 2), (8, 2):  # before the records that they depend on
            perf.sample(event, ts, pid, chain=[0x1150])
        perf.sample(event, 9, 1, chain=[0x1250])
        perf.mmap(1, 1, 0x1000, 0x1000, 0, "/old")
        perf.fork(3, 2, 2, 1, 1)
        perf.mmap(4, 1, 0x1100, 0x100, 0x4000, "/new")
        perf.comm(7, 2, 2, "other", EXEC)
        self.assert_rows(LEAVES, [(2, "/old", 0x150), (5, "/new", 0x4050), (6, "/old", 0x150),
                                  (8, "", 0x1150), (9, "/old", 0x250)], self.write(perf.file()))

    def test_threads_inherit_names_and_numbers_are_used_again(self):
        perf = Perf()
        event = perf.event()
        perf.comm(1, 1, 1, "first")
        perf.fork(2, 2, 2, 1, 1)
        perf.sample(event, 3, 2)
        perf.fork(4, 2, 2, 1, 1, EXIT)
        perf.comm(5, 1, 1, "second")
        perf.fork(6, 2, 2, 1, 1)
        perf.sample(event, 7, 2)
        perf.sample(event, 8, 0)
        self.assert_rows("""select ts, t.name, parent.pid from perf_sample
            join thread t using (utid) join process p using (upid)
            left join process parent on parent.upid = p.parent_upid""",
                         [(3, "first", 1), (7, "second", 1), (8, "swapper", None)],
                         self.write(perf.file()))


class Tracepoints(WeftTest):
    def test_fields_are_read_by_their_format(self):
        fields = [("s16 small", 8, 2, 1), ("u16 pair[2]", 10, 4, 0), ("char label[]", 14, 2, 1),
                  ("__data_loc char[] path", 16, 4, 1), ("__rel_loc u32[] more", 20, 4, 0),
                  ("struct odd odd", 24, 3, 0), ("const char * pointer", 32, 8, 0)]
        for order in "<>":
            perf = Perf(order)
            body = perf.pack("h2H2sII3s5xQ4s2I", -2, 3, 65535, b"ab", 4 << 16 | 40, 8 << 16 | 20,
                             b"\1\2\3", 2 ** 64 - 1, b"/x\0y", 5, 6)
            event = perf.tracepoint("demo", "all", fields)
            perf.sample(event, 1, fields=body)
            perf.sample(event, 2, fields=body[:-8])
            self.assertEqual(self.events(self.write(perf.file()), status=PARTIAL), [{
                "ts": 1, "name": "demo:all", "kind": "instant", "pid": 1, "tid": 1, "cpu": 0,
                "args": {"small": -2, "pair": [3, 65535], "label": "ab", "path": "/x",
                         "more": [5, 6], "odd": "010203", "pointer": 2 ** 64 - 1}}])

    def test_sched_switch_fills_sched_with_the_samples_threads(self):
        perf = Perf()
        switch, clock = perf.tracepoint("sched", "sched_switch", SWITCH), perf.event()
        perf.sample(switch, 10, 0, fields=perf.pack("16siiq16sii", b"idle", 0, 120, 0, b"a", 6, 99))
        perf.sample(clock, 15, 5, 6)
        perf.comm(16, 5, 6, "renamed")
        perf.sample(switch, 30, 5, 6, fields=perf.pack("16siiq16sii", b"", 6, 99, 1, b"", 0, 120))
        self.assert_rows("""select sched.ts, dur, priority, end_state, thread.name, pid from sched
            join perf_sample using (utid) join thread using (utid) join process using (upid)""",
                         [(10, 20, 99, "S", "renamed", 5)], self.write(perf.file()))

    def test_rules_make_spans(self):
        perf = Perf()
        names = "syscalls:sys_enter_read app:job_in syscalls:sys_exit_read app:job_out".split()
        enter, job_in, leave, job_out = (
            perf.tracepoint(*name.split(":"), [("long ret", 8, 8, 1)]) for name in names)
        for ts, event in enumerate((job_in, enter, leave, job_out)):
            perf.sample(event, ts * 10, fields=perf.pack("q", -4))
        self.write(b'- {begin: "app:job_in", end: "app:job_out", name: job}', "rules.yaml")
        self.assert_rows("select name, ts, dur, depth, result from slice",
                         [("job", 0, 30, 0, None), ("sys_read", 10, 10, 1, -4)],
                         "--rules", "rules.yaml", self.write(perf.file()))

    def test_each_cpu_has_an_idle_thread_of_its_own(self):
        perf = Perf()
        enter, leave = (perf.tracepoint("irq", name, [("int vec", 8, 4, 1)])
                        for name in ("softirq_entry", "softirq_exit"))
        for ts, event, cpu in (1, enter, 0), (2, enter, 1), (4, leave, 0), (8, leave, 1):
            perf.sample(event, ts, 0, cpu=cpu, fields=perf.pack("i", cpu))
        self.assert_rows("select name, dur from slice", [("softirq 0", 3), ("softirq 1", 6)],
                         self.write(perf.file()))

    def test_a_tracepoint_with_no_format_keeps_its_bytes(self):
        perf = Perf()
        perf.sample(perf.tracepoint("a", "b", []), 1, fields=b"\1\2\3\4")
        [event] = self.events(self.write(perf.file(is_finished=False)))
        self.assertEqual((event["name"], event["args"]),
                         ("tracepoint 100", {"data": "00" * 8 + "01020304"}))


@unittest.skipUnless(shutil.which("perf"), "there is no perf")
class Judged(WeftTest):
    def test_samples_are_those_of_perf_script(self):
        def perf(*arguments):
            return subprocess.run(["perf", *arguments], cwd=self.folder, capture_output=True)

        work = "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"
        recording = perf("record", "-N", "-z", "-m", "4", "-e", "cpu-clock:u", "-c", "100000", "-o",
                         TRACE, "--", "sh", "-c", f"({work}) & {work}; wait")
        if recording.returncode:
            self.skipTest("perf may not record here")
        lines = perf("script", "-i", TRACE, "--ns", "-F", "tid,time").stdout.decode().splitlines()
        expected = [(int(time.strip(":").replace(".", "")), int(tid))
                    for tid, time in map(str.split, lines)]
        self.assertGreater(len(expected), 50)
        self.assert_same_rows([(event["ts"], event["tid"]) for event in self.events()], expected)
