"""`weft sched`, and what `top` and `diff` make of threads' states."""

import json
import random
import re
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict

import fxt_builder as fb
import perfetto_builder as pb
from ctf_builder import Classes, packet
from perf_builder import SWITCH, Perf
from profile_builder import span, spans
from schedules import BLOCKED, RUNNABLE, RUNNING, Schedule, Switch, Wakeup, fxt_of
from support import TIMEOUT, TRACE, USAGE, WeftTest, environment

STATES = (RUNNING, RUNNABLE, BLOCKED)
REGRESSION = 4
PING_PONG = """import os, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # so a wakeup preempts nobody
there, back = os.pipe(), os.pipe()
os.write(there[1], b"x")
inward, outward = (there, back) if os.fork() else (back, there)
for _ in range(400):
    os.read(inward[0], 1)
    os.write(outward[1], b"x")
    sum(range(3000))
if inward is there:
    os.wait()
time.sleep(0.1)  # timehist lacks a stay that ends in an exit, so its start is kept out too
"""
TIMEHIST_LINE = re.compile(
    r"\[(\d+)\] .*\[(\d+)[/\d]*\] +\S+ +(\S+) +(\S+) +next: .*\[(\d+)\] *$", re.M)


class SchedTest(WeftTest):
    def table(self, *options, command="sched", trace=TRACE, **more):
        return json.loads(self.weft(command, "--json", *options, trace, **more).stdout)

    def columns(self, names, *options, **more):
        return [tuple(row[name] for name in names.split()) for row in self.table(*options, **more)]


def latencies(schedule, tid, start, end):
    """Each with the time of its wakeup."""
    found, woken = [], None
    for event in schedule.events:
        if isinstance(event, Wakeup) and event.tid == tid:
            woken = event.ts
        elif isinstance(event, Switch) and event.new == tid:
            found += [(event.ts - woken, woken)] if woken and start <= woken <= end else []
            woken = None
    return found


class RandomSchedules(SchedTest):
    def cases(self):
        for seed in range(12):
            rng = random.Random(seed)
            schedule = Schedule(rng)
            start, end = (rng.randrange(150), rng.randrange(250, 420)) if seed % 3 else (0, 999)
            yield rng, schedule, start, end

    def test_threads(self):
        for _, schedule, start, end in self.cases():
            self.write(schedule.fxt())
            rows = self.table("--from", start, "--until", end)
            self.assertEqual(sorted(row["tid"] for row in rows), list(schedule.tids))
            self.assertEqual(rows, sorted(rows, key=lambda row: -row["running"]))
            switches = [each for each in schedule.events
                        if isinstance(each, Switch) and start <= each.ts <= end]
            for row in rows:
                tid = row["tid"]
                waits = latencies(schedule, tid, start, end)
                times = [wait for wait, _ in waits]
                percentiles = statistics.quantiles(times, n=100, method="inclusive")
                self.assertAlmostEqual(row.pop("latency_p50"), percentiles[49], delta=0.5)
                self.assertAlmostEqual(row.pop("latency_p99"), percentiles[98], delta=0.5)
                self.assertEqual(row, {
                    "thread": f"t{tid}", "tid": tid, "pid": 1, "unknown": 0,
                    **{state: schedule.time(tid, state, start, end) for state in STATES},
                    "switches": sum(each.new == tid for each in switches),
                    "preemptions": sum((each.old, each.state) == (tid, RUNNABLE)
                                       for each in switches),
                    "wakeups": len(waits), "latency_max": max(times),
                    "latency_max_at": waits[times.index(max(times))][1]})

    def test_cpus(self):
        for _, schedule, start, end in self.cases():
            self.write(schedule.fxt())
            expected = []
            for cpu in (0, 1):
                first = next(each.ts for each in schedule.events
                             if isinstance(each, Switch) and each.cpu == cpu)
                traced = range(max(start, first), min(end, schedule.end))
                busy = len(schedule.busy[cpu].intersection(traced))
                expected.append((cpu, busy, len(traced)))
            options = ["--table", "cpus", "--from", start, "--until", end]
            self.assertEqual(self.columns("cpu threads traced", *options), expected)
            for (load,), (_, busy, traced) in zip(self.columns("load_percent", *options), expected):
                self.assertAlmostEqual(load, 100 * busy / traced, delta=0.0051)

    def test_top_splits_whole_spans_by_state(self):
        for rng, schedule, start, end in self.cases():
            made = []
            for tid in schedule.tids:
                cuts = sorted(rng.sample(range(min(schedule.states[tid]), schedule.end), 8))
                made += [(f"s{tid}", tid, *times) for times in zip(cuts[::2], cuts[1::2])]
            self.write(schedule.fxt(*(fb.complete(first, last, name, on=(1, tid))
                                      for name, tid, first, last in made)))
            expected = defaultdict(lambda: [0, 0, 0])
            for name, tid, first, last in made:
                for column, state in enumerate(STATES if first <= end and last >= start else ()):
                    expected[name][column] += schedule.time(tid, state, first, last)
            options = ["--from", start, "--until", end] if start else []
            self.assert_same_rows(
                self.columns("name running runnable blocked", *options, command="top"),
                [(name, *times) for name, times in expected.items()])


class Threads(SchedTest):
    def test_missing_switches_are_charged_to_nobody(self):
        self.write(fxt_of([Switch(100, 0, 0, RUNNABLE, 2), Switch(150, 0, 2, RUNNABLE, 4),
                           Switch(200, 0, 4, BLOCKED, 2), Switch(900, 0, 3, BLOCKED, 2),
                           Switch(950, 0, 2, BLOCKED, 0), Switch(1000, 0, 0, RUNNABLE, 3)], {}))
        self.assertEqual(self.columns("running runnable unknown", "--tid", 2), [(100, 50, 700)])
        self.assertEqual(self.columns("threads traced load_percent", "--table", "cpus"),
                         [(150, 200, 75)])

    def write_rtos(self, idle):
        names = [fb.kernel_object(2, tid, name) for tid, name in ((2, "idler"), (idle, "idle 00"))]
        self.write(fxt_of([Switch(0, 0, 0, RUNNABLE, 2), Switch(10, 0, 2, BLOCKED, idle),
                           Switch(100, 0, idle, RUNNABLE, 2)], {}, *names))

    def test_the_idle_task_of_an_rtos_stays_idle_in_a_conversion(self):
        linux = self.write(pb.kernel("6.1"), "linux.pftrace")
        for idle, output, others in ((3, "a.pftrace", []), (3, "a.ctf", []), (3, "a.fxt", []),
                                     (0x20000400, "b.pftrace", [linux])):
            self.write_rtos(idle)
            self.weft("convert", TRACE, *others, "-o", output)
            rows = json.loads(self.weft("sched", "--json", output).stdout)
            self.assertEqual([row["thread"] for row in rows], ["idler"], output)

    def test_the_idle_task_of_an_rtos_is_not_busy(self):
        self.write_rtos(idle=3)
        self.assertEqual(self.columns("thread running"), [("idler", 10)])
        self.assertEqual(self.columns("load_percent", "--table", "cpus"), [(10,)])

    def test_a_programs_thread_may_be_named_idle(self):
        self.write(fxt_of([Switch(0, 0, 0, RUNNABLE, 2), Switch(10, 0, 2, BLOCKED, 0)],
                          {2: "idle"}))
        self.assertEqual(self.columns("thread running"), [("idle", 10)])

    def test_a_task_that_is_suspended_before_it_runs_has_no_latency(self):
        classes, task = Classes(), {"task": 0x2000, "name": "t"}
        self.write(packet(b"".join(classes.event(ts, name, **fields) for ts, name, fields in (
            (0, "freertos_ready", task), (500, "freertos_suspend", task),
            (600, "freertos_ready", task), (620, "freertos_switch", task)))), "ctf/stream")
        self.write(classes.metadata(), "ctf/metadata")
        self.assertEqual(self.columns("runnable wakeups latency_p50 latency_max", "--tid=0x2000",
                                      trace="ctf"), [(520, 1, 20, 20)])

    def test_for_people(self):
        self.write(fxt_of([Wakeup(1_500_000_000, 2), Switch(1_500_002_000, 0, 0, RUNNABLE, 2),
                           Switch(1_503_002_000, 0, 2, BLOCKED, 0)], {2: "a\x1b"}))
        self.assertEqual([" ".join(line.split()) for line in self.lines("sched", TRACE)], [
            "thread tid pid running runnable blocked switches wakeups latency_p50 latency_p99 "
            "latency_max latency_max_at",
            r"a\e 2 1 3.00 ms 2.00 us 0 ns 1 1 2.00 us 2.00 us 2.00 us 1.500000000s", "",
            "cpu load_percent threads traced switches", "0 100.00 3.00 ms 3.00 ms 1"])
        self.assertIn("`weft sched`", self.weft("top", TRACE).stderr)

    def test_what_is_refused(self):
        self.write(spans(span("a", 1, 2)))
        for options in ([], ["--csv"], ["--table", "cpus"]):
            self.assert_refused(["sched", *options, TRACE], "no context switches")
        self.assert_refused(["sched", "--name", "b", TRACE], "no span is selected")
        for options in ("--table irq", "--deadline 1ms", "--name a --deadline soon",
                        "--name a --table cpus"):
            self.weft("sched", *options.split(), TRACE, status=USAGE)


class Interrupts(SchedTest):
    """CPU 1 runs a thread from 100 to 400 and from 900 to 1100. CPU 0 has no handlers."""

    def setUp(self):
        super().setUp()
        perf, vector = Perf(), [("unsigned int vec", 8, 4, 0)]
        switch = perf.tracepoint("sched", "sched_switch", SWITCH)
        entry, leave = (perf.tracepoint("irq", f"softirq_{edge}", vector)
                        for edge in ("entry", "exit"))
        events = [(100, 0, 7), (400, 7, 0), (900, 0, 7), (1100, 7, 0)]
        for vec, start, end in ((3, 50, 70), (3, 200, 250), (3, 500, 600), (9, 520, 530)):
            events += [(start, entry, vec, None), (end, leave, vec, None)]
        for ts, first, second, *is_edge in sorted(events):
            if is_edge:
                perf.sample(first, ts, pid=0, cpu=1, fields=perf.pack("I", second))
            else:
                perf.switch(switch, ts, first, second, cpu=1)
        perf.switch(switch, 1100, 0, 8, cpu=0)
        self.write(perf.file())

    def test_a_cpu_is_busy_with_handlers_whatever_they_interrupt(self):
        self.weft("convert", TRACE, "-o", "copy.pftrace")
        for trace in (TRACE, "copy.pftrace"):
            self.assertEqual(self.columns("cpu threads interrupts traced load_percent", "--table",
                                          "cpus", trace=trace),
                             [(0, 0, 0, 0, None), (1, 450, 150, 1000, 60)])

    def test_each_handler(self):
        names = "interrupt count total max load_percent"
        self.assertEqual(self.columns(names, "--table", "interrupts"),
                         [("softirq 3", 3, 170, 100, 15), ("softirq 9", 1, 10, 10, 1)])
        self.assertEqual(self.columns(names, *"--table interrupts --from 240 --until 515".split()),
                         [("softirq 3", 2, 25, 100, 9.09)])


class Periods(SchedTest):
    """A task is woken every 1000. It starts 10 later and takes 100, but once starts 300 late."""

    BEGINS = [1010, 2010, 3300, 4010, 5010]

    def setUp(self):
        super().setUp()
        self.spans = [fb.complete(begin, begin + 100, "loop") for begin in self.BEGINS]
        events = [event for begin in self.BEGINS for event in (
            Wakeup(begin // 1000 * 1000, 2), Switch(begin - 5, 0, 0, RUNNABLE, 2),
            Switch(begin + 105, 0, 2, BLOCKED, 0))]
        self.write(fxt_of(events, {2: "task"}, *self.spans))

    def test_a_late_start_misses_the_deadline(self):
        self.assertEqual(self.table("--name", "loop", "--deadline", "110"), [{
            "name": "loop", "thread": "task", "tid": 2, "count": 5, "period": 1000, "jitter": 290,
            "jitter_at": 2010, "response_max": 400, "response_max_at": 3000, "misses": 1,
            "first_miss_at": 3000, "unfinished": 0}])

    def test_without_wakeups_a_response_is_the_duration(self):
        self.write(fb.trace(*self.spans))
        for deadline, misses in (("100", 0), ("99", 5)):
            self.assertEqual(self.columns("response_max misses", "--name", "loop", "--deadline",
                                          deadline), [(100, misses)])

    def test_a_range(self):
        self.assertEqual(self.columns("count period jitter response_max misses", "--name", "loop",
                                      "--from", 3350), [(2, 1000, 0, 110, None)])

    def test_threads_are_apart_and_instants_count(self):
        self.write(fb.trace(*(fb.instant(ts, "tick", on=(1, tid))
                              for tid in (2, 3) for ts in range(0, 100, tid))))
        self.assertEqual(self.columns("tid period jitter", "--name", "tick"),
                         [(2, 2, 0), (3, 3, 0)])

    def test_lost_events_are_no_jitter(self):
        self.write(fb.trace(fb.provider(1, "p"), *(fb.instant(ts, "tick") for ts in (0, 10, 20)),
                            fb.buffer_full(1), *(fb.instant(ts, "tick") for ts in (90, 100))))
        self.assertEqual(self.columns("count period jitter", "--name", "tick"), [(5, 10, 0)])


class Top(SchedTest):
    def test_columns_come_only_with_states_and_last(self):
        self.write(spans(span("a", 10, 50), span("elsewhere", 10, 50, tid=9)), "spans")
        self.write(fxt_of([Switch(0, 0, 0, RUNNABLE, 2), Switch(20, 0, 2, BLOCKED, 0),
                           Wakeup(45, 2), Switch(60, 0, 0, RUNNABLE, 2)], {2: "t"}))
        [head, *rows] = self.lines("top", "--csv", "spans")
        cached = environment(WEFT_CACHE=str(self.folder / "cache"), WEFT_CACHE_AFTER="0")
        for env in (environment(), cached, cached):
            for options in ([], ["--until", "30"]):
                self.assertEqual(self.lines("top", "--csv", *options, "spans", TRACE, env=env), [
                    head + ",running,runnable,blocked", rows[0] + ",10,5,25", rows[1] + ",,,"])
        self.assertNotIn("weft sched", self.weft("top", "spans", TRACE).stderr)

    def test_a_first_switch_that_comes_late(self):
        perf = Perf()
        switch = perf.tracepoint("sched", "sched_switch", SWITCH)
        begin, end = (perf.tracepoint("app", f"work_{edge}", []) for edge in ("begin", "end"))
        for ts in range(10, 60_000, 10):
            perf.sample(begin, ts, pid=7)
            perf.sample(end, ts + 5, pid=7)
            perf.end_round()
        perf.switch(switch, 70_000, 0, 7)
        perf.sample(begin, 70_010, pid=7)
        perf.sample(end, 70_030, pid=7)
        perf.switch(switch, 70_040, 7, 0)
        self.assertEqual(self.columns("count running", command="top", trace="-", input=perf.pipe()),
                         [(6000, 20)])

    def test_a_span_that_never_ends_reaches_into_a_later_range(self):
        self.write(fxt_of([Switch(0, 0, 0, RUNNABLE, 2), Switch(90, 0, 2, BLOCKED, 0)], {},
                          fb.begin(5, "open"), fb.complete(10, 20, "early")))
        self.assertEqual(self.columns("name unfinished", "--from", 50, command="top"),
                         [("open", 1)])


class Diff(SchedTest):
    def write_runs(self, side, work, wait):
        """Each span runs for `work`, and is preempted for `wait` in the middle of that."""
        for run in range(5):
            events, records, ts = [Switch(0, 0, 0, RUNNABLE, 2)], [], 10
            for _ in range(20):
                end = ts + work + run + wait
                events += [Switch(ts + 50, 0, 2, RUNNABLE, 3),
                           Switch(ts + 50 + wait, 0, 3, BLOCKED, 2)]
                records.append(fb.complete(ts, end, "job"))
                ts = end + 10
            self.write(fxt_of([*events, Switch(ts, 0, 2, BLOCKED, 0)], {2: "t"}, *records),
                       f"{side}/{run}")

    def test_a_busy_machine_does_not_move_cpu_time(self):
        self.write_runs("old", 1000, 10)
        self.write_runs("new", 1000, 900)
        self.weft("diff", "--fail-above", 5, "old", "new", status=REGRESSION)
        self.assertEqual(self.columns("old_p50 new_p50 verdict", "--cpu", "--fail-above", 5, "old",
                                      command="diff", trace="new"), [(1002, 1002, "noise")])

    def test_more_work_shows_under_less_waiting(self):
        self.write_runs("old", 1000, 900)
        self.write_runs("new", 1500, 10)
        self.assertEqual(self.columns("old_p50 new_p50 verdict", "--cpu", "--fail-above", 5, "old",
                                      command="diff", trace="new", status=REGRESSION),
                         [(1002, 1502, "slower")])

    def test_a_span_with_unknown_time_is_left_out(self):
        self.write(fxt_of([Switch(50, 0, 0, RUNNABLE, 2), Switch(900, 0, 2, BLOCKED, 0)], {2: "t"},
                          fb.complete(10, 60, "job"), fb.complete(100, 300, "job")))
        result = self.weft("diff", "--cpu", "--json", TRACE, TRACE)
        [row] = json.loads(result.stdout)
        self.assertEqual((row["new_count"], row["new_total"]), (1, 200))
        self.assertIn("left out 1 span", result.stderr)

    def test_a_run_with_no_states_is_an_error(self):
        self.write_runs("old", 1000, 10)
        self.write_runs("new", 1000, 10)
        self.write(spans(span("job", 1, 2)), "new/3")
        self.assert_refused(["diff", "--cpu", "old", "new"], "new/3: .*--off-cpu")


class AgainstPerf(SchedTest):
    def perf(self, *arguments):
        return subprocess.run(["perf", *arguments], cwd=self.folder, capture_output=True, text=True,
                              errors="replace", timeout=TIMEOUT)

    def record(self):
        """Two processes that take turns on one CPU, and nothing else that runs there."""
        if not shutil.which("perf"):
            self.skipTest("perf is not installed")
        self.write(PING_PONG.encode(), "pair.py")
        if self.perf("record", "-Nq", "-e", "sched:sched_switch,sched:sched_waking", "-o", TRACE,
                     "--", sys.executable, "pair.py").returncode:
            self.skipTest("perf cannot record the scheduler's tracepoints here")

    def timehist(self):
        """It takes a stay to begin at the CPU's last switch, whoever that was to. So only the
        stays whose start was recorded count."""
        listed = self.perf("sched", "timehist", "--next", "-i", TRACE).stdout
        stays, delays, arrivals = defaultdict(list), defaultdict(list), defaultdict(int)
        incoming = {}
        for cpu, tid, delay, run, new in TIMEHIST_LINE.findall(listed):
            if incoming.get(cpu) == tid:
                stays[int(tid)].append(float(run) * 1e6)
                delays[int(tid)] += [float(delay) * 1e6] if float(delay) else []
            incoming[cpu] = new
            arrivals[int(new)] += 1
        return stays, delays, arrivals

    def test_timehist(self):
        """It cuts each time to a microsecond."""
        for _ in range(10):  # another program on that CPU may come between the two
            self.record()
            stays, delays, arrivals = self.timehist()
            pair = [tid for tid in stays if len(stays[tid]) > 100]
            if len(pair) == 2:
                break
        self.assertEqual(len(pair), 2)
        rows = {row["tid"]: row for row in self.table()}
        for tid in pair:
            row, count = rows[tid], len(stays[tid])
            self.assertEqual(row["switches"], arrivals[tid])
            self.assertAlmostEqual(row["running"], sum(stays[tid]) + 500 * count, delta=500 * count)
            self.assertAlmostEqual(row["latency_p50"], statistics.median(delays[tid]), delta=2000)
