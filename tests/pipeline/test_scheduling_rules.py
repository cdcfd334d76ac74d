"""Rules make thread states of switches, wakeups and waits, and name objects."""

import random

from ctf_builder import BARE, PACKETS, Classes, packet
from ctf_cases import CtfTest
from perf_builder import SWITCH, Perf
from support import TRACE, UNUSABLE

STATES = """select ts, dur, state, blocked_on from thread_state join thread using (utid)
            where tid = 1"""
WAKERS = """select ts, w.tid, irq_context from thread_state left join thread w
            on w.utid = waker_utid where irq_context is not null"""
END_STATES = "select tid, end_state from sched join thread using (utid) where dur > 0"


class SchedulingTest(CtfTest):
    def record(self, *events, layout=PACKETS, env=""):
        """Each event is a name and its fields; its time is ten times its place, from 10."""
        classes = Classes(layout)
        stream = b"".join(classes.event(10 * place, name, **fields)
                          for place, (name, fields) in enumerate(events, 1))
        self.write_trace(classes.metadata() + (f"env {{ {env} }};".encode() if env else b""),
                         packet(stream) if layout == PACKETS else stream)

    def with_rules(self, text):
        return "--rules", self.write(text.encode(), "r.yaml"), TRACE


def switch(old, state, new, priority=20):
    return "sched_switch", {"prev_tid": old, "prev_state": state, "next_tid": new,
                            "next_prio": priority}


class Linux(SchedulingTest):
    def test_sched_waking_has_the_waker(self):
        self.record(switch(0, 0, 1), switch(1, 1, 2), ("sched_waking", {"tid": 1}),
                    switch(2, 1, 3), ("sched_wakeup", {"tid": 1}), switch(3, 0, 1))
        self.assert_rows(STATES, [(10, 10, "Running", None), (20, 10, "S", None),
                                  (30, 30, "R", None), (60, -1, "Running", None)])
        self.assert_rows(WAKERS, [(30, 2, 0)])

    def test_a_wakeup_with_other_fields_is_an_instant_too(self):
        self.record(("sched_waking", {"tid": 1, "target_cpu": 3}))
        self.assert_rows("select name, extract_arg(arg_set_id, 'target_cpu') from slice",
                         [("sched_waking", 3)])

    def test_a_handler_is_the_waker(self):
        for name in ("irq_handler", "irq_softirq", "timer_hrtimer_expire", "hrtimer_expire",
                     "x86_irq_vectors_call_function_single"):
            self.record(switch(1, 1, 2), (f"{name}_entry", {}), ("sched_waking", {"tid": 1}),
                        (f"{name}_exit", {}), ("sched_wakeup_new", {"tid": 5}))
            self.assert_rows(WAKERS, [(30, 2, 1), (50, 2, 0)])

    def test_an_idle_cpu_wakes_nobody_by_itself(self):
        self.record(switch(1, 1, 0), ("sched_waking", {"tid": 1}))
        self.assert_rows(WAKERS, [(20, None, 1)])

    def test_flags(self):
        """The bits are `enum trace_flag_type`: irqs off, need_resched, hardirq, softirq, NMI."""
        for flags, is_interrupt in ((0x01, 0), (0x04, 0), (0x09, 1), (0x10, 1), (0x40, 1)):
            self.record(switch(1, 1, 2), ("sched:sched_waking", {"pid": 1, "common_flags": flags}))
            self.assert_rows(WAKERS, [(20, 2, is_interrupt)])
            perf = Perf()
            perf.switch(perf.tracepoint("sched", "sched_switch", SWITCH), 10, 0, 2)
            waking = perf.tracepoint("sched", "sched_waking", [("pid_t pid", 8, 4, 1)])
            perf.sample(waking, 20, 2, fields=perf.pack("i", 1), flags=flags)
            self.assert_rows(WAKERS, [(20, 2, is_interrupt)], self.write(perf.file(), "p.data"))

    def test_the_reason_comes_afterwards(self):
        self.record(switch(1, 2, 2), ("sched_waking", {"tid": 1}),
                    ("sched_blocked_reason", {"tid": 1, "caller": "read_page", "io_wait": 1}))
        self.assert_rows("select blocked_function, io_wait from thread_state where state = 'D'",
                         [("read_page", 1)])

    def test_a_waker_in_a_container(self):
        self.record(switch(1, 1, 2), ("sched_waking", {"vtid": 7, "vpid": 2, "tid": 1}))
        self.write_trace(self.read(f"{TRACE}/metadata").replace(b"_vpid", b"_tid"))
        self.assert_rows(WAKERS, [(20, 2, 0)])

    def test_lttng_takes_100_off_priorities(self):
        for tracer, priority in (("lttng-modules", 120), ("perf", 20)):
            self.record(switch(0, 0, 1), env=f'tracer_name = "{tracer}";')
            self.assert_rows("select priority from sched", [(priority,)])

    def test_states_by_release(self):
        """The values are those of include/linux/sched.h."""
        lttng = ('tracer_name = "lttng-modules"; kernel_release = "4.15.0"; tracer_major = 2;'
                 "tracer_minor = 10; tracer_patchlevel = ")
        for env, states in ((lttng + "8;", {128: "X", 258: "D", 1026: "I", 4096: "R+", 64: "P"}),
                            (lttng + "12;", {128: "I", 256: "R+", 16: "X"}),
                            ('tracer_name = "perf"; release = "3.10.92";', {64: "X", 130: "D"})):
            self.record(switch(0, 0, 1), *(switch(tid, bits, tid + 1)
                                           for tid, bits in enumerate(states, 1)), env=env)
            self.assert_rows(END_STATES, list(enumerate(states.values(), 1)))

    def test_a_loss_on_an_idle_cpu_may_hide_a_stay(self):
        classes = Classes()

        def events(*timed):
            return b"".join(classes.event(ts, name, **fields) for ts, (name, fields) in timed)
        self.write_trace(b"", packet(events((10, switch(1, 1, 2)), (90, switch(2, 1, 1)))),
                         packet(events((5, switch(3, 1, 0))), cpu=1)
                         + packet(events((50, switch(0, 0, 3))), 50, cpu=1, discarded=2))
        self.write_trace(classes.metadata())
        self.assert_rows(STATES, [(10, -1, "S", None), (90, -1, "Running", None)])


def zephyr(name, thread):
    return name, {"thread_id": thread, "name": f"t{thread}"}


def swap(old, new):
    return [zephyr("thread_switched_out", old), zephyr("thread_switched_in", new)]


class Zephyr(SchedulingTest):
    FIRST = zephyr("thread_switched_in", 1)
    BLOCKING = ("mutex_lock_blocking", {"id": 7, "timeout": 0})

    def test_a_mutex(self):
        for pend, ready in (("thread_pending", "thread_ready"),
                            ("thread_sched_pend", "thread_sched_ready")):
            self.record(self.FIRST, self.BLOCKING, zephyr(pend, 1), *swap(1, 2), zephyr(ready, 1),
                        *swap(2, 1), layout=BARE)
            self.assert_rows(STATES, [(10, 30, "Running", None), (40, 20, "S", "mutex 7"),
                                      (60, 20, "R", None), (80, -1, "Running", None)])
            self.assert_rows(END_STATES, [(1, "S"), (2, "R+")])
            self.assert_rows(WAKERS, [(60, 2, 0)])

    def test_a_release_with_no_wakeups_does_not_show_preemption(self):
        """From 2.6 to 4.2, nothing is traced of a thread that sleeps or becomes ready."""
        self.record(self.FIRST, self.BLOCKING, *swap(1, 2), *swap(2, 1), *swap(1, 2))
        self.assert_rows(END_STATES, [(1, "S"), (2, None), (1, None)])

    def test_a_call_that_did_not_block_after_all(self):
        self.record(self.FIRST, ("queue_get_blocking", {"id": 7}), ("queue_get_exit", {"id": 7}),
                    *swap(1, 2), *swap(2, 1), *swap(1, 2), zephyr("thread_sched_ready", 1))
        self.assert_rows(f"{STATES} and state glob '[RS]*' and state != 'Running'",
                         [(40, 30, "R+", None), (80, 20, "S", None), (100, -1, "R", None)])

    def test_a_thread_that_another_stops_is_no_longer_runnable(self):
        self.record(self.FIRST, *swap(1, 2), zephyr("thread_suspend", 1),
                    zephyr("thread_sched_ready", 1), zephyr("thread_abort", 1))
        self.assert_rows(f"{STATES} and ts > 20",
                         [(40, 10, "T", None), (50, 10, "R", None), (60, -1, "X", None)])

    def test_priorities_suspension_and_exit(self):
        name, fields = zephyr("thread_priority_set", 2)
        self.record(self.FIRST, (name, fields | {"prio": -3}), zephyr("thread_suspend", 1),
                    *swap(1, 2), zephyr("thread_abort", 2), *swap(2, 3))
        self.assert_rows("select priority, end_state from sched where dur > 0",
                         [(0, "T"), (-3, "X")])


OWN = """
- {switch: run, tid: $task}
- {wakeup: ready, tid: $task, in_interrupt: $from_isr}
- {wait: block, name: "lock ${lock[address]}"}
- {object: create, end: destroy, kind: lock, id: $address, name: $name}
"""


def run(task):
    return "run", {"task": task}


def ready(task, from_isr=0):
    return "ready", {"task": task, "from_isr": from_isr}


class Own(SchedulingTest):
    def test_a_wakeup_before_the_switch_undoes_the_wait(self):
        self.record(run(1), ("block", {"address": 5}), ready(1, from_isr=1), run(2), run(1))
        self.assert_rows(END_STATES, [(1, "R+"), (2, "R+")], *self.with_rules(OWN))

    def test_waits_alone_show_preemption(self):
        self.record(run(1), ("block", {"address": 5}), run(2), run(1))
        self.assert_rows(END_STATES, [(1, "S"), (2, "R+")], *self.with_rules(OWN))

    def test_states_in_the_users_terms(self):
        rules = self.with_rules("- {switch: go, tid: $to, state: $why,"
                                " states: {0: runnable, 0x10: blocked, GONE: dead}}")
        for values, states in (((0, 16, 3), ("R", "S", None)), (("GONE", "0"), ("X", "R"))):
            self.record(*(("go", {"to": tid, "why": why})
                          for tid, why in enumerate((values[0], *values), 1)))
            self.assert_rows(END_STATES, list(enumerate(states, 1)), *rules)

    def test_errors(self):
        self.record(run(1))
        for text, message in (
                ("- wakeup: a", "1:3: the rule needs `tid` too"),
                ("- {wait: a, state: asleep}", "1:20: expected a state, which is one of runnable,"),
                ("- {wait: a, state: preempted}", "a thread that waits is not preempted"),
                ("- {switch: a, states: {0: dead}}", "the rule needs `state` too"),
                ("- {switch: a, state: $s, states: [dead]}", "1:34: `states` says what"),
                ("- {object: a, id: $i, name: $n}", "the rule needs `kind` too"),
                ("- {instant: a, name: '${q[}'}", "{kind[field]}"),
                ("- {wakeup: a, tid: '${q[t]}'}", "`tid` takes a field")):
            self.assertIn(message, self.weft("top", *self.with_rules(text), status=UNUSABLE).stderr)
        notes = self.weft("top", *self.with_rules("- {instant: run, name: '${q[task]}'}")).stderr
        self.assertIn("r.yaml:1: no `object` rule has `kind: q`", notes)


class Objects(SchedulingTest):
    def test_a_name_lasts_until_its_address_is_freed_or_used_again(self):
        use, lock = ("use", {"address": 5}), {"address": 5}
        self.record(use, ("create", lock | {"name": "spi"}), use, ("use", {"address": 6}),
                    ("create", lock | {"name": "i2c"}), use, ("destroy", lock), use)
        rules = self.with_rules(OWN + "- {instant: [use, destroy], name: 'on ${lock[address]}'}")
        self.assert_rows("select ts, name from slice where name glob 'on *'",
                         [(10, "on 5"), (30, "on spi"), (40, "on 6"), (60, "on i2c"),
                          (70, "on i2c"), (80, "on 5")], *rules)

    def test_each_process_has_its_own_callbacks(self):
        def event(name, pid, **fields):
            return f"ros2:{name}", {"vpid": pid, "vtid": pid, "callback": 5} | fields
        self.record(event("rclcpp_callback_register", 1, symbol="on_scan"),
                    event("rclcpp_callback_register", 2, symbol="on_timer"),
                    *(event(f"callback_{edge}", pid) for pid in (1, 2, 3)
                      for edge in ("start", "end")))
        self.assert_rows("select ts, name from slice where dur > 0",
                         [(30, "on_scan"), (50, "on_timer"), (70, "5")])


class RandomKernel(SchedulingTest):
    """Tasks on one core block, wake and preempt each other."""

    @staticmethod
    def simulate(rng, tells_waits):
        """Gives the events, and each task's states by their starts."""
        events, rows, blocked, current = [run(1)], [(1, 10, "Running")], set(), 1

        def add(event, *changes):
            events.append(event)
            rows.extend((task, 10 * len(events), state) for task, state in changes)
        for _ in range(300):
            others = [task for task in range(1, 6) if task != current and task not in blocked]
            if blocked and (not others or rng.random() < 0.4):
                task = rng.choice(sorted(blocked))
                blocked.remove(task)
                add(ready(task), (task, "R"))
                continue
            if rng.random() < 0.5:
                blocked.add(current)
                add(("block" if rng.random() < tells_waits else "other", {"address": 5}))
            old, current = current, rng.choice(others)
            add(run(current), (old, "S" if old in blocked else "R+"), (current, "Running"))
        ended = {(task, ts, end - ts, state) for task in range(1, 6)
                 for mine in [[row for row in rows if row[0] == task]]
                 for (_, ts, state), (_, end, _) in zip(mine, mine[1:])}
        return events, ended

    def test_finished_rows_are_true_whatever_is_told_or_lost(self):
        for seed in range(6):
            rng = random.Random(seed)
            events, truth = self.simulate(rng, tells_waits=(1, 0.5, 0)[seed % 3])
            classes, stream, losses = Classes(), b"", 0
            for start in range(0, len(events), 40):
                lost = rng.randrange(6) if seed >= 3 and start else 0
                losses += lost
                timed = list(enumerate(events, 1))[start + lost:start + 40]
                stream += packet(b"".join(classes.event(10 * place, name, **fields)
                                          for place, (name, fields) in timed),
                                 10 * (start + lost + 1), discarded=losses)
            self.write_trace(classes.metadata(), stream)
            [rows] = self.tables(["""select tid, ts, dur, state from thread_state
                                     join thread using (utid) where dur >= 0"""],
                                 *self.with_rules(OWN))
            self.assertEqual(set(rows) - truth, set(), seed)
            self.assertGreaterEqual(len(rows), len(truth) * (0.7 if losses else 1))
