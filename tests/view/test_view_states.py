"""Threads' states and critical paths on the timeline, served and as a single file."""

import random
from urllib.parse import urlencode

import fxt_builder as fxt
import perf_builder
from ctf_builder import Classes, packet
from pages import HOSTILE, LANE, PageTest
from schedules import BLOCKED, PID, RUNNABLE, RUNNING, Schedule, Switch, fxt_of

ASLEEP, UNINTERRUPTIBLE, PREEMPTED = 1, 2, 256  # as Linux has them
HARD_INTERRUPT = 0x08
CONTEXT_SWITCHES = 3
CLIENT, HOLDER, HOG = 1, 2, 3


def scheduling():
    """The client has each state in turn, and the switch that takes it off its CPU is lost."""
    perf = perf_builder.Perf()
    switch = perf.tracepoint("sched", "sched_switch", perf_builder.SWITCH)
    leaving = perf.event("context-switches", config=CONTEXT_SWITCHES)
    waking = perf.tracepoint("sched", "sched_waking", [("pid_t pid", 8, 4, 1)])
    names = {0: "", CLIENT: "client", HOLDER: "holder", HOG: "hog"}
    for tid in CLIENT, HOLDER, HOG:
        perf.comm(1, PID, tid, names[tid])

    def swap(ts, old, new, state=0, cpu=0):
        perf.sample(switch, ts, old and PID, old, cpu, fields=perf.pack(
            "16siiq16sii", names[old].encode(), old, 0, state, names[new].encode(), new, 0))

    def wake(ts, flags=0):
        perf.sample(waking, ts, PID, HOLDER, 1, fields=perf.pack("i", CLIENT), flags=flags)

    swap(100, 0, CLIENT)
    swap(100, 0, HOLDER, cpu=1)
    perf.sample(leaving, 200, PID, CLIENT, chain=[0xa, 0xb])
    swap(200, CLIENT, 0, ASLEEP)
    wake(500)
    swap(600, 0, CLIENT)
    swap(700, CLIENT, HOG, PREEMPTED)
    swap(800, HOG, CLIENT, ASLEEP)
    swap(900, CLIENT, 0, UNINTERRUPTIBLE)
    wake(1000, HARD_INTERRUPT)
    swap(1050, 0, CLIENT)
    swap(1200, HOG, 0, ASLEEP)
    swap(1300, HOLDER, 0, ASLEEP, cpu=1)
    return perf.file()


def spans():
    return fxt.trace(fxt.thread_name(PID, CLIENT, "front"), fxt.thread_name(PID, HOLDER, "holder"),
                     fxt.complete(100, 900, "request", on=(PID, CLIENT)),
                     fxt.complete(100, 500, HOSTILE, on=(PID, HOLDER)))


class StatesTest(PageTest):
    def open_at(self, address, **view):
        self.browser.open(f"{address}#{urlencode(view)}")

    def go(self, **view):
        self.browser.value(f"location.hash = '{urlencode(view)}'")
        self.browser.settle()

    def lane(self, label, first, last):
        """Gives the point of a time, while those times are shown."""
        canvas, row = self.browser.bounds(".lanes"), self.browser.bounds(".label", label)
        return lambda time: (canvas["x"] + (time - first) / (last - first) * canvas["width"],
                             row["y"] + 3 + LANE / 2)

    def coloured_share(self, left, right):
        """Of a lane's area between two points, how much is neither blank nor grey."""
        canvas = self.browser.bounds(".lanes")
        return self.browser.value(f"""(() => {{
            const {{ data }} = document.querySelector(".lanes").getContext("2d").getImageData(
                {left[0] - canvas['x']}, {left[1] - canvas['y'] - LANE / 2},
                {right[0] - left[0]}, {LANE - 1});
            let coloured = 0;
            for (let i = 0; i < data.length; i += 4) {{
              const rgb = data.slice(i, i + 3);
              coloured += data[i + 3] > 127 && Math.max(...rgb) - Math.min(...rgb) > 30;
            }}
            return coloured / (data.length / 4); }})()""")


class EitherWay:
    def test_a_request_and_its_states_from_two_files(self):
        self.open_at(self.address(self.write(spans()), self.write(scheduling(), "perf.data")),
                     time="100_1300")
        labels = self.browser.texts(".label")
        self.assertEqual(labels[labels.index("front1"):][:4],
                         ["front1", "State", "holder2", "State"])
        at = self.lane("State", 100, 1300)
        for check in self.check_colours, self.check_states, self.check_story, self.check_ranges:
            with self.subTest(check.__name__):
                check(at)

    def check_colours(self, at):
        for theme in "dark", "light":
            self.browser.set_theme(theme)
            self.browser.settle()
            x, y = at(0)
            *known, unknown = (self.colour(at(time)[0], y - 8)
                               for time in (150, 350, 550, 750, 950, 1130))
            self.assertEqual([colour[3] for colour in (*known, unknown)], [255] * 5 + [0])
            self.assertEqual(len(set(map(tuple, known))), 5)
            self.assertEqual(self.coloured_share(at(400), at(490)), 0)

    def inked_between(self, point):
        """How much of an arrow is in the gap under the client's states, just before the point."""
        x, y = point
        return sum(self.colour(x - back, y + LANE / 2 + 1)[3] > 127 for back in range(4, 24))

    def check_states(self, at):
        def select(time):
            self.browser.click_at(*at(time))
            facts = self.facts()
            return self.title(), facts["Duration"], facts.get("Woken by")

        self.assertEqual(select(550), ("Waiting for a CPU", "100 ns", "holder 2"))
        self.assertEqual(select(650), ("Running on CPU 0", "100 ns", "holder 2"))
        self.assertEqual(select(750), ("Preempted", "100 ns", None))
        self.assertEqual(select(950), ("Uninterruptible", "100 ns", "a timer or an interrupt"))
        self.browser.press("[")
        self.assertEqual((self.title(), self.browser.texts("dd .link")), ("Uninterruptible", []))
        self.assertEqual(self.inked_between(at(500)), 0)
        self.assertEqual(select(350)[1:], ("300 ns", "holder 2"))
        self.assertGreater(self.inked_between(at(500)), 0)
        self.assertRegex(self.title(), "^Blocked in 0xa")
        self.assertEqual([row[0] for row in self.cells()], ["0xa", "0xb"])
        self.browser.press("[")
        self.assertEqual(self.title(), "Running on CPU 1")
        select(550)
        self.browser.click("dd .link", "holder 2")
        self.assertEqual(self.title(), "Running on CPU 1")

    def check_story(self, at):
        self.go(time="100_1300", span=1)
        story = self.cells(".story")
        self.assertRegex(story[1].pop(), "^request blocked in 0xa")
        self.assertEqual(story, [
            ["0 ns", "100 ns", "12.5%", "request running"],
            ["100 ns", "300 ns", "37.5%"],
            ["", "300 ns", "37.5%", f'for thread "holder" in {HOSTILE}, running'],
            ["400 ns", "100 ns", "12.5%", "request waiting for a CPU"],
            ["500 ns", "100 ns", "12.5%", "request running"],
            ["600 ns", "100 ns", "12.5%", "request waiting for a CPU"],
            ["", "100 ns", "12.5%", 'that thread "hog" has'],
            ["700 ns", "100 ns", "12.5%", "request running"]])
        x, y = at(350)
        edge = x, y + 2 * (LANE + 6) - LANE / 2 - 1  # above the holder's states
        self.assertEqual(self.colour(*edge)[3], 0)
        self.browser.click(".story .detail")
        self.assertGreater(self.colour(*edge)[3], 0)
        self.browser.press("f")
        first, last = self.times()
        self.assertEqual((self.title(), round((first + last) / 2, -1)), ("request", 350))

    def check_ranges(self, at):
        labels = self.browser.texts(".label")
        state, cpu = labels.index("State"), labels.index("CPU 0")
        self.go(range=f"150_1130_{state}_{state}")
        self.assertEqual([row[:2] for row in self.cells()], [
            ["Running", "250 ns"], ["Waiting for a CPU", "150 ns"], ["Preempted", "100 ns"],
            ["Uninterruptible", "100 ns"], ["Blocked", "300 ns"], ["Not known", "80 ns"]])
        self.go(range=f"150_750_{cpu}_{cpu + 1}")
        self.assertEqual([[row[0], *row[2:]] for row in self.cells()], [
            ["holder 2", "600 ns", "100.0%"], ["client 1", "150 ns", "25.0%"],
            ["hog 3", "50 ns", "8.3%"]])

    def test_a_thread_that_leaves_its_cpu_runnable_is_preempted(self):
        events = [Switch(0, 0, 0, RUNNABLE, 2), Switch(100, 0, 2, RUNNABLE, 3),
                  Switch(300, 0, 3, BLOCKED, 2), Switch(400, 0, 2, BLOCKED, 0)]
        self.open_at(self.address(self.write(fxt_of(events, {2: "t", 3: "u"}))), time="0_400")
        self.browser.click_at(*self.lane("t2", 0, 400)(200))
        self.assertEqual(self.title(), "Preempted")

    def test_what_is_mostly_asleep_looks_so(self):
        """For a twentieth of the time in the first half, and all but that in the second."""
        events = []
        for ts in range(0, 400_000, 100):
            events += [Switch(ts, 0, 0, RUNNABLE, 2),
                       Switch(ts + (5 if ts < 200_000 else 95), 0, 2, BLOCKED, 0)]
        self.open_at(self.address(self.write(fxt_of(events, {2: "t"}))), time="0_400000")
        for label in "CPU 0", "t2":
            at = self.lane(label, 0, 400_000)
            self.assertTrue(0.03 < self.coloured_share(at(5000), at(195_000)) < 0.15)
            self.assertGreater(self.coloured_share(at(205_000), at(395_000)), 0.9)

    def test_an_idle_task_looks_idle_and_a_task_waits_for_an_object(self):
        classes = Classes()
        work, idle = {"thread_id": 1, "name": "work"}, {"thread_id": 2, "name": "idle"}
        self.write(packet(b"".join(classes.event(ts, name, **fields) for ts, name, fields in (
            (0, "thread_switched_in", work), (100, "mutex_lock_blocking", {"id": 7}),
            (100, "thread_switched_out", work), (100, "thread_switched_in", idle),
            (400, "thread_switched_out", idle), (400, "thread_switched_in", work)))), "ctf/stream")
        self.write(classes.metadata(), "ctf/metadata")
        self.open_at(self.address("ctf"), time="0_400")
        cpu, task = self.lane("CPU 0", 0, 400), self.lane("idle2", 0, 400)
        self.assertGreater(self.coloured_share(cpu(60), cpu(95)), 0.9)
        self.assertEqual([self.coloured_share(at(200), at(390)) for at in (cpu, task)], [0, 0])
        self.browser.drag(cpu(50), cpu(250))
        self.assertIn("Busy for 50 ns, which is 25.0%", self.browser.texts(".panel p")[0])
        self.browser.click_at(*self.lane("work1", 0, 400)(250))
        self.assertEqual((self.title(), self.facts()["Blocked on"]),
                         ("Blocked on mutex 7", "mutex 7"))


class Served(EitherWay, StatesTest):
    address = PageTest.served_address


class SingleFile(EitherWay, StatesTest):
    address = PageTest.file_address

    def test_it_says_when_it_lacks_a_path(self):
        """Long names use up the room for them."""
        records = [fxt.complete(1000 * i + start, 1000 * i + end, name)
                   for i in range(100) for start, end, name in
                   ((0, 900 - i, "x" * 30000), (100, 300, "part"))]
        self.open_at(self.address(self.write(fxt.trace(*records))), span=1)
        self.assertEqual([row[1] for row in self.cells(".story")], ["100 ns", "200 ns", "600 ns"])
        self.go(span=199)
        self.assertIn("only those of slower spans", self.browser.texts(".rest section")[0])

    def test_ranges_are_clipped_exactly(self):
        rng = random.Random(1)
        schedule = Schedule(rng)
        self.open_at(self.address(self.write(schedule.fxt())))
        for _ in range(3):
            start, end = sorted(rng.sample(range(100, schedule.end), 2))
            self.go(range=f"{start}_{end}_0_2")
            times = {f"t{tid} {tid}": schedule.time(tid, RUNNING, start, end)
                     for tid in schedule.tids}
            self.assertEqual({row[0]: row[2] for row in self.cells()},
                             {thread: f"{time} ns" for thread, time in times.items() if time})
