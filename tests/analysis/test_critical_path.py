"""critical_path(), against the rule applied to each nanosecond by itself."""

import json
import random

import perfetto_builder as pb
from schedule_builder import ASLEEP, RUNNABLE, Schedule
from support import WeftTest

THREADS, CPUS = range(1, 6), range(2)
PIECES = """select s.name, p.ts, p.dur, t.name, p.state, inside.name
    from slice s, critical_path(s.id) p left join thread t using (utid)
    left join slice inside on inside.id = p.slice_id"""


class RandomRun:
    """Each nanosecond has at most one event, and keeps what each thread was doing."""

    def __init__(self, seed, length):
        self.random = random.Random(seed)
        self.schedule = Schedule(*map(str, THREADS))
        self.state = dict.fromkeys(THREADS)
        self.on_cpu = dict.fromkeys(CPUS, 0)
        self.open = {thread: [] for thread in THREADS}
        self.waits = {thread: {} for thread in THREADS}
        self.spans, self.history = {}, []
        for ts in range(length):
            self.step(ts, self.random.choice(CPUS))
            self.history.append({
                thread: (self.state[thread], self.waits[thread],
                         self.open[thread][-1][0] if self.open[thread] else None)
                for thread in THREADS})
        for cpu, thread in self.on_cpu.items():
            self.schedule.switch(length, cpu, thread, 0 if thread else THREADS[0], ASLEEP)

    def some(self, *states):
        threads = [thread for thread in THREADS if self.state[thread] in states]
        return self.random.choice(threads) if threads else 0

    def step(self, ts, cpu):
        running, dice = self.on_cpu[cpu], self.random.random()
        if dice < 0.25:
            self.switch(ts, cpu, running, self.some("R"))
        elif dice < 0.4 and (woken := self.some("S", None)):
            in_interrupt = not running or self.random.random() < 0.3
            self.schedule.wake(ts, woken, running, cpu, in_interrupt)
            self.waits[woken]["waker"] = None if in_interrupt else running
            self.state[woken] = "R"
        elif dice < 0.55 and running:
            self.open[running].append((f"at {ts}", ts))
            self.schedule.packets.append(pb.begin(ts, f"at {ts}", running))
        elif dice < 0.75 and running and self.open[running]:
            name, start = self.open[running].pop()
            self.spans[name] = (running, start, ts)
            self.schedule.packets.append(pb.end(ts, uuid=running))

    def switch(self, ts, cpu, old, new):
        if not old and not new:
            return
        sleeps = self.random.random() < 0.7
        self.schedule.switch(ts, cpu, old, new, ASLEEP if sleeps else RUNNABLE)
        self.on_cpu[cpu] = new
        if old:
            self.state[old], self.waits[old] = "S" if sleeps else "R", {}
        if new:
            self.state[new] = "Running"

    def doing(self, thread, ts):
        state, wait, span = self.history[ts][thread]
        waker = wait.get("waker")
        if state == "S" and waker and self.history[ts][waker][0]:
            return self.doing(waker, ts)
        return str(thread), state, span


def spans_with_ids(*spans):
    """Each is its name, start, stop and parent, and has a thread of its own."""
    ids = {name: number for number, (name, *_) in enumerate(spans, 1)}
    return json.dumps([
        {"ph": "X", "name": name, "ts": start, "dur": stop - start, "pid": 1, "tid": ids[name],
         "args": {"weft_id": ids[name], "weft_parent": ids.get(parent, 0), "weft_root": 1}}
        for name, start, stop, parent in spans]).encode()


class CriticalPathTest(WeftTest):
    def test_each_nanosecond_is_where_the_rule_puts_it(self):
        followed = 0
        for seed in range(8):
            run = RandomRun(seed, 1500)
            self.write(run.schedule.bytes())
            got = [(name, ts, *rest) for name, start, dur, *rest in self.rows(PIECES)
                   for ts in range(start, start + dur)]
            expected = [(name, ts, *run.doing(thread, ts))
                        for name, (thread, start, stop) in run.spans.items()
                        for ts in range(start, stop)]
            self.assert_same_rows(got, expected, f"seed {seed}")
            followed += sum(thread != str(run.spans[name][0]) for name, _, thread, *_ in expected)
        self.assertGreater(followed, 1000)

    def path(self, name):
        return [row[1:] for row in self.rows(PIECES) if row[0] == name]

    def test_time_that_is_not_known_has_no_state(self):
        schedule = Schedule("main")
        schedule.span(1, 10, 50, "request")
        schedule.run(1, 30, 60)
        self.write(schedule.bytes())
        self.assertEqual(self.path("request"), [(10, 20, "main", None, "request"),
                                                (30, 20, "main", "Running", "request")])

    def test_threads_that_wake_each_other_while_asleep_end_the_walk(self):
        schedule = Schedule("a", "b")
        schedule.span(1, 10, 60, "request")
        for thread in (1, 2):
            schedule.run(thread, 0, 20)
            schedule.wake(50, thread, by=3 - thread)
            schedule.run(thread, 50, 70)
        self.write(schedule.bytes())
        self.assertEqual(sum(dur for _, dur, *_ in self.path("request")), 50)

    def test_with_no_states_it_follows_the_child_that_finished_last(self):
        cases = {
            "in turn": ([("a", 10, 40), ("b", 50, 90)],
                        [("root", 10), ("a", 30), ("root", 10), ("b", 40), ("root", 10)]),
            "at once": ([("a", 10, 80), ("b", 20, 90)], [("root", 20), ("b", 70), ("root", 10)]),
            "ends just after its parent": ([("a", 10, 105)], [("root", 10), ("a", 90)]),
            "not waited for": ([("a", 10, 40), ("b", 90, 500)],
                               [("root", 10), ("a", 30), ("root", 60)]),
            "of no length": ([("a", 10, 10)], [("root", 100)]),
        }
        for case, (children, expected) in cases.items():
            with self.subTest(case):
                self.write(spans_with_ids(("root", 0, 100, None),
                                          *((*child, "root") for child in children)))
                self.assertEqual([(span, dur // 1000) for _, dur, _, _, span in self.path("root")],
                                 expected)

    def test_an_unfinished_span_and_an_id_of_none_have_no_pieces(self):
        self.write(b'[{"ph": "B", "name": "open", "ts": 1, "pid": 1, "tid": 1}]')
        for argument in ("1", "0", "-1", "2", "null", "'text'"):
            self.assertEqual(self.rows(f"select count(*) from critical_path({argument})"), [(0,)])
