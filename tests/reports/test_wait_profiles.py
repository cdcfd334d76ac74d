"""`--of blocked` and `--of wall`."""

import json
import random
from collections import Counter

import fxt_builder as fb
from profile_builder import CONTEXT_SWITCHES, CPU_CLOCK, Profile, span, spans
from recording_builder import recording, span as id_span
from schedules import BLOCKED, RUNNABLE, RUNNING, Schedule, Switch, Wakeup, fxt_of, record_of
from support import TRACE, WeftTest, environment

PERFETTO_BLOB = 3
WAITING = "(waiting for a CPU)"


def blob(profile):
    return fb.blob("perfetto", profile.bytes(), PERFETTO_BLOB)


class WaitTest(WeftTest):
    def weights(self, *options, column="self", **more):
        rows = json.loads(self.weft("top", "--json", *options, TRACE, **more).stdout)
        return {row["function"]: row[column] for row in rows if row[column]}


class OneThread(WaitTest):
    """It runs from 100, blocks in `lock` from 200 to 500, runs from 520, is preempted in `sum`
    from 700 to 740, blocks in `read` from 800 to 1800, and runs from 1805 to 1900."""

    EVENTS = [Switch(100, 0, 0, RUNNABLE, 2), Switch(200, 0, 2, BLOCKED, 0), Wakeup(500, 2),
              Switch(520, 0, 0, RUNNABLE, 2), Switch(700, 0, 2, RUNNABLE, 0),
              Switch(740, 0, 0, RUNNABLE, 2), Switch(800, 0, 2, BLOCKED, 0), Wakeup(1800, 2),
              Switch(1805, 0, 0, RUNNABLE, 2), Switch(1900, 0, 2, BLOCKED, 0)]

    def setUp(self):
        super().setUp()
        self.profile = Profile().event(CONTEXT_SWITCHES)
        for ts, name in ((199, "lock"), (699, "sum"), (799, "read"), (1899, "read")):
            self.profile.sample(["main", name], ts=ts)
        self.write_trace()

    def write_trace(self):
        self.write(fxt_of(self.EVENTS, {2: "app"}, blob(self.profile),
                          fb.complete(150, 600, "first"), fb.complete(750, 1000, "second")))

    def add_cpu_samples(self):
        self.profile.event(CPU_CLOCK).sample(["main", "parse"], ts=160)
        self.profile.sample(["main", "sum"], ts=650, count=2)
        self.write_trace()

    def test_blocked_time_goes_to_the_stack_that_blocked(self):
        self.assertEqual(self.weights("--of", "blocked"), {"lock": 300, "read": 1000})
        self.assertEqual(self.weights("--of", "blocked", column="total")["main"], 1300)

    def test_filters_clip_the_waits(self):
        for options, expected in (("--in first", {"lock": 300}), ("--in second", {"read": 200}),
                                  ("--from 450 --until 810", {"lock": 50, "read": 10}),
                                  ("--from 900 --until 950", {"read": 50}),
                                  ("--from +350 --until -1000", {"lock": 50, "read": 100}),
                                  ("--in second --from 990", {"read": 10})):
            self.assertEqual(self.weights("--of", "blocked", *options.split()), expected, options)

    def test_wall_time_without_samples(self):
        self.assertEqual(self.weights("--of", "wall"),
                         {"lock": 300, "read": 1000, WAITING: 65, "(running)": 435})

    def test_samples_share_the_running_time(self):
        self.add_cpu_samples()
        self.assertEqual(self.weights("--of", "wall"),
                         {"lock": 300, "read": 1000, WAITING: 65, "parse": 145, "sum": 290})
        totals = self.weights("--of", "wall", column="total")
        self.assertEqual([totals[name] for name in ("main", "lock", "sum", "read")],
                         [1800, 320, 330, 1005])
        self.assertEqual(self.weights("--of", "wall", "--in", "first"),
                         {"lock": 300, WAITING: 20, "parse": 130})

    def test_a_flame_graph_marks_where_it_blocked(self):
        graph = self.weft("flame", "--of", "wall", TRACE, "-o", "-").stdout.decode()
        self.assertRegex(graph, r'data-weight="1000"><title>\(blocked\)')
        self.assertIn("<title>Wall time</title>", graph)

    def test_samples_at_switches_give_way_to_any_others(self):
        self.assertEqual(self.weights("--functions"), {"lock": 1, "sum": 1, "read": 2})
        self.add_cpu_samples()
        self.assertEqual(self.weights("--functions", "--strict"), {"parse": 1, "sum": 2})
        self.assertEqual(self.weft("top", "--functions", TRACE).stderr, "")
        self.assertEqual(self.weights("--functions", "--name", "context-switches"),
                         {"lock": 1, "sum": 1, "read": 2})

    def test_a_whole_load_is_not_kept_for_a_filtered_one(self):
        cached = {"env": environment(WEFT_CACHE=str(self.folder / "cache"), WEFT_CACHE_AFTER="0")}
        self.weights("--of", "blocked", "--until", "700", **cached)
        self.assertEqual(self.weights("--of", "spans", "--until", "700", **cached), {"first": 450})


class Missing(WaitTest):
    def test_no_switches(self):
        self.write(spans(span("a", 1, 2)))
        for measure in ("blocked", "wall"):
            self.assert_refused(["top", "--of", measure, TRACE], "weft record --off-cpu")

    def test_no_stacks(self):
        self.write(fxt_of(OneThread.EVENTS, {2: "app"}))
        self.assertEqual(self.weights("--of", "blocked"), {"(no stack)": 1300})
        self.assertRegex(self.weft("top", "--of", "blocked", TRACE).stderr, "no stacks.*--off-cpu")

    def test_a_stay_whose_end_is_missing_adds_nothing(self):
        self.write(fxt_of([Switch(100, 0, 0, RUNNABLE, 2), Switch(900, 0, 3, BLOCKED, 4),
                           Switch(950, 0, 4, BLOCKED, 0)], {}))
        self.assertEqual(self.weights("--of", "wall"), {"(running)": 50, "(blocked)": 50})


class RandomSchedules(WaitTest):
    def test_each_tick_is_counted_once(self):
        names = {RUNNING: "(running)", RUNNABLE: WAITING, BLOCKED: "(blocked)"}
        for seed in range(10):
            rng = random.Random(seed)
            schedule, tid = Schedule(rng), rng.randrange(2, 6)
            cuts = sorted(rng.sample(range(schedule.start, schedule.end), 10))
            inside = list(zip(cuts[::2], cuts[1::2]))
            self.write(schedule.fxt(*(fb.complete(*times, "s", on=(1, tid)) for times in inside)))
            start, end = rng.randrange(cuts[2]), rng.randrange(cuts[7], 450)
            in_spans, in_range, of_all = Counter(), Counter(), Counter()
            for state, name in names.items():
                in_spans[name] = sum(schedule.time(tid, state, max(first, start), min(last, end))
                                     for first, last in inside)
                in_range[name] = schedule.time(tid, state, start, end)
                of_all[name] = sum(schedule.time(each, state) for each in schedule.tids)
            options = ["--of", "wall", "--from", start, "--until", end]
            self.assertEqual(self.weights(*options, "--in", "s"), +in_spans, seed)
            self.assertEqual(self.weights(*options, "--tid", tid), +in_range, seed)
            self.assertEqual(self.weights("--of", "wall"), +of_all, seed)


class Causes(WaitTest):
    """Thread 2 has two requests. Each hands a job to thread 3, which outlasts it."""

    def setUp(self):
        super().setUp()
        pool, profile = (1, 3), Profile()
        for ts, name in ((35, "good"), (45, "inner"), (65, "bad"), (85, "other")):
            profile.sample([name], ts=ts, tid=3)
        self.write(recording(
            id_span("job", 30, 50, 11, fb.complete(40, 48, "plain", on=pool), parent=1, on=pool),
            id_span("job", 60, 70, 12, parent=2, on=pool), id_span("job", 80, 90, 13, on=pool),
            id_span("request", 10, 15, 1), id_span("request", 20, 25, 2, result=5), blob(profile),
            *map(record_of, [Switch(1, 0, 3, BLOCKED, 0), Wakeup(100, 3)])))

    def test_samples(self):
        for options, names in (("--in request", "good inner bad"), ("--failed", "bad"),
                               ("--in request --tid 3 --from 40", "inner bad")):
            self.assertEqual(self.weights(*options.split()), dict.fromkeys(names.split(), 1))

    def test_waits_and_spans(self):
        self.assertEqual(self.weights("--of", "blocked", "--in", "request"), {"(no stack)": 30})
        self.assertEqual(self.weights("--of", "spans", "--failed"), {"request": 5, "job": 10})
