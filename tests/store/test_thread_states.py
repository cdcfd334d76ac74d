"""The table thread_state: drawn timelines, and what holds for any run of a kernel."""

import json
import random
import re
from itertools import pairwise

import perfetto_builder as pb
from kernel_events import Event, Kernel, perfetto_of, pid_of
from support import TRACE, WeftTest

STATES = """select thread.tid, ts, dur, state, cpu, waker.tid, irq_context, woken_early, io_wait,
        blocked_function, blocked_on,
        (select name from stack_frames(callsite_id) limit 1)
    from thread_state join thread using (utid) left join thread waker on waker.utid = waker_utid
    order by thread.tid, ts, thread_state.id"""

# A column is a time. On a CPU:
#   aS>b  a leaves in state S, and b comes      b!a   b wakes a     b*a  an interrupt of b does
#   ~     events are lost                       b=a   that wakeup is complete
#   a@f   a's stack is f        a:x  a waits for x        a^f  a was blocked in the function f
# A thread's line has the start of each row: its state or # for running, then ? if it is unfinished,
# ' if it was woken early, and what else the row has, marked as above.
TIMELINES = {
    "a sleep and a preemption": """
        0  >a  aS>b  b!a  bR+>a  aZ>b
        a  #   S     R!b  #      Z?
        b  .   #     .    R+     #?""",
    "an interrupt is not the thread's doing": """
        0  aD>b  b*a  bS>a
        a  D     R*b  #?""",
    "sched_waking has the waker, and its completion does not": """
        0  aS>c  .    c=a  cR>a
        1  >b    b!a  .    .
        a  S     R!b  .    #?""",
    "a completion alone wakes": """
        0  aS>c  c=a  cR>a
        a  S     R!c  #?""",
    "a wakeup before the switch that it undoes": """
        0  >a  .    aS>  >a
        1  >b  b!a  .    .
        a  #   .    S'   #?""",
    "the same, and completed": """
        0  >a  .    aS>c  c=a  cS>a
        1  >b  b!a  .     .    .
        a  #   .    S'    .    #?""",
    "a wakeup of a thread that then does not sleep": """
        0  >a  .    .    aS>  >a
        1  >b  b!a  b=a  .    .
        a  #   .    .    S    #?""",
    "a later wakeup shows that the early one was not for this sleep": """
        0  >a  .    aS>  .    >a
        1  >b  b!a  .    b*a  .
        a  #   .    S    R*b  #?""",
    "a wakeup at the time of the switch, from the CPU of the last event": """
        0  >a  .   aS>  >a
        1  .   >b  b!a  .
        a  #   .   S'   #?""",
    "a wakeup of a runnable thread": """
        0  aR+>b  b!a  bS>a
        a  R+     .    #?""",
    "a recording of one process": """
        0  >a  aR+>  .   .    >a
        1  .   .     >a  aS>  .
        a  #   R+    #   S    #?""",
    "a switch that does not say why": """
        0  a>b  b!a  b>a
        a  S    R!b  #?""",
    "a migration within one tick": """
        0  .   >a    aS>
        1  >a  aR>   .
        a  #   #     S?""",
    "stacks and reasons": """
        0  >a  a:lock  a@pipe  aS>b         b!a  bS>a  aD>     a^disk
        a  #   .       .       S:lock@pipe  R!b  #     D?^disk .""",
    "a reason outlasts a preemption, but not a wakeup": """
        0  >a  a:lock  aR+>  >a  aS>     >a  a:disk  *a  aS>
        a  #   .       R+    #   S:lock  #   .       .   S?""",
    "a missing switch": """
        0  >a  bS>  >a
        a  #?  .    #?""",
    "a loss on another CPU": """
        0  >a  .    .  .   aS>  !a  >a
        1  .   bS>  ~  !b  .    .   .
        a  #   .    .  .   S    R   #?
        b  .   S?   .  R?  .    .   .""",
    "a loss on the thread's own CPU": """
        0  >a  ~  aS>  >a
        a  #?  .  S    #?""",
    "a thread's end": """
        0  aX>  !a  >a
        a  X?   R   #?""",
}
KINDS = {"!": "waking", "*": "interrupt", "=": "completion", "@": "stack", ":": "object",
         "^": "function"}


def tid_of(letter):
    return ord(letter) if letter else 0


def event_of(ts, cpu, token):
    if token == "~":
        return Event(ts, cpu, "loss")
    left, state, sign, right = re.fullmatch(r"([a-z]?)([A-Z+]*)(\W)(\w*)", token).groups()
    if sign == ">":
        return Event(ts, cpu, "switch", tid_of(right), tid_of(left), state if left else "R")
    if sign in "!*=":
        return Event(ts, cpu, KINDS[sign], tid_of(right), tid_of(left))
    return Event(ts, cpu, KINDS[sign], tid_of(left), word=right)


def token_of(row):
    _, _, dur, state, _, waker, irq, early, _, function, reason, frame = row
    marks = [("*" if irq else "!", waker and chr(waker)), ("^", function), (":", reason),
             ("@", frame)]
    return (state.replace("Running", "#") + "?" * (dur < 0) + "'" * early
            + "".join(sign + text for sign, text in marks if text))


class Timelines(WeftTest):
    def test_each(self):
        for name, drawing in TIMELINES.items():
            lines = {line.split()[0]: line.split()[1:] for line in drawing.strip().splitlines()}
            self.write(perfetto_of(sorted(
                event_of(ts, int(cpu), token) for cpu, tokens in lines.items() if cpu.isdigit()
                for ts, token in enumerate(tokens) if token != ".")))
            rows = self.rows(STATES)
            for thread in filter(str.isalpha, lines):
                with self.subTest(name, thread=thread):
                    own = [row for row in rows if row[0] == ord(thread)]
                    self.assertEqual([(row[1], token_of(row)) for row in own],
                                     [pair for pair in enumerate(lines[thread]) if pair[1] != "."])
                    for row, following in pairwise(own):
                        self.assertIn(row[2], (-1, following[1] - row[1]))

    def test_a_state_is_not_taken_to_last_beyond_a_filters_end(self):
        self.write(perfetto_of([event_of(ts, cpu, token) for ts, cpu, token in (
            (1, 0, ">a"), (1, 1, ">b"), (2, 0, "aS>"), (4, 1, "b!c"), (6, 1, "b!a"), (7, 0, ">a"),
            (20, 1, "bS>"))]) + pb.thread(1, pid_of(ord("a")), ord("a")) + pb.span(1, 9, "s", 1))
        asleep = "select p.ts, p.dur from slice, critical_path(slice.id) p where state = 'S'"
        self.assert_rows(asleep, [(2, 2)], "--until=5", TRACE)

    def test_a_thread_that_was_woken_early_waits_for_a_cpu(self):
        self.write(perfetto_of([event_of(ts, cpu, token) for ts, cpu, token in (
            (1, 0, ">a"), (2, 1, "b!a"), (3, 0, "aS>c"), (8, 0, "cS>a"), (9, 0, "aS>"))])
            + pb.thread(1, pid_of(ord("a")), ord("a")) + pb.span(1, 9, "request", 1))
        self.assert_rows("select p.ts, p.dur, state from slice, critical_path(slice.id) p",
                         [(1, 2, "Running"), (3, 5, "R"), (8, 1, "Running")])


class RandomRuns(WeftTest):
    def runs(self, losses, seeds=2, **options):
        for seed in range(seeds):
            kernel = Kernel(random.Random(seed), **options)
            self.write(perfetto_of(kernel.with_losses(losses)))
            yield kernel

    def assert_true_to(self, kernel, rows):
        """Each finished row has the state that the thread had, for exactly as long."""
        for tid, ts, dur, state, _, _, _, early, *_ in rows:
            truth = kernel.states[tid]
            wanted = {"R"} if early else {"S", ""} if state == "S" else {state or ""}
            self.assertLessEqual({truth[t] for t in range(ts, ts + dur)}, wanted, (tid, ts))
            self.assertTrue(dur < 0 or truth[ts + dur] != truth[ts], (tid, ts))
        for row, following in pairwise(rows):
            self.assertTrue(row[0] != following[0] or row[1] + row[2] <= following[1], row)

    def test_with_no_loss_only_each_threads_last_row_is_unfinished(self):
        for kernel in self.runs(losses=0):
            rows = self.rows(STATES)
            self.assert_true_to(kernel, rows)
            self.assertEqual(sum(row[2] < 0 for row in rows), len(kernel.now))

    def test_a_loss_makes_no_row_longer(self):
        for kernel in self.runs(losses=6, seeds=5):
            rows, stays = self.tables([
                STATES, "select tid, ts, dur, cpu from sched join thread using (utid)"])
            self.assert_true_to(kernel, rows)
            self.assertGreater(sum(row[2] >= 0 for row in rows), len(rows) / 2)
            running = [(*row[:3], row[4]) for row in rows if row[3] == "Running"]
            self.assert_same_rows(running, stays)

    def test_conversions_keep_them(self):
        for _ in self.runs(losses=6):
            expected, source = self.rows(STATES), TRACE
            for output in ("a.fxt", "b.pftrace", "c.pftrace", "d.fxt", "e.fxt"):
                self.weft("convert", source, "-o", output)
                self.assert_same_rows(self.rows(STATES, output), expected, output)
                source = output

    def test_ctf_keeps_all_but_the_stacks(self):
        for _ in self.runs(losses=6, is_linux=True):
            self.weft("convert", TRACE, "-o", "out.ctf")
            self.assert_same_rows([row[:-1] for row in self.rows(STATES, "out.ctf")],
                                  [row[:-1] for row in self.rows(STATES)])

    def test_ctf_keeps_the_process_of_each_thread(self):
        self.write(perfetto_of([event_of(ts, 0, token) for ts, token in enumerate(
            ["aS>b", "c!d", "e:lock", "f^disk"])]) + pb.process(1, 100, "server"))
        self.weft("convert", TRACE, "-o", "out.ctf")
        self.assert_rows(
            "select tid, pid, process.name from thread join process using (upid) order by tid",
            [(tid, pid_of(tid), {100: "server"}.get(pid_of(tid))) for tid in b"abcdef"], "out.ctf")

    def test_ctf_does_not_make_up_a_state(self):
        self.write(perfetto_of([
            Event(10, 0, "switch", 2, 0, "R"), Event(20, 0, "switch", 3, 2, ""),
            Event(25, 0, "waking", 4, 3), Event(30, 0, "switch", 2, 3, "S")]))
        self.weft("convert", TRACE, "-o", "out.ctf")
        self.assert_rows("select state from thread_state where ts = 20 and dur = 10 order by 1",
                         [(None,), ("Running",)], "out.ctf")

    def test_two_inputs_keep_their_cpus_apart(self):
        for first in (2, 12):
            kernel = Kernel(random.Random(first), range(first, first + 5), ticks=200)
            self.write(perfetto_of(kernel.events), f"{first}.pftrace")
        inputs = ["2.pftrace", "12.pftrace"]
        expected = [row[:4] + row[5:] for row in self.rows(STATES, *inputs)]
        for output in ("both.fxt", "both.pftrace"):
            self.assertRegex(self.weft("convert", *inputs, "-o", output).stderr, "CPUs.*: 3")
            rows = self.rows(STATES, output)
            self.assert_same_rows([row[:4] + row[5:] for row in rows], expected)

    def test_a_filter_by_thread_keeps_its_rows(self):
        for _ in self.runs(losses=6):
            whole = self.rows(STATES)
            for option, is_wanted in (("--tid=3", lambda tid: tid == 3),
                                      ("--pid=100", lambda tid: pid_of(tid) == 100)):
                self.weft("convert", option, TRACE, "-o", "out.fxt")
                for source in ([option, TRACE], ["out.fxt"]):
                    self.assert_same_rows(self.rows(STATES, *source),
                                          [row for row in whole if is_wanted(row[0])], option)

    def test_a_filter_by_time_keeps_the_states_that_are_open_at_its_start(self):
        for losses, output, options in ((0, "out.fxt", []), (6, "out.pftrace", []),
                                        (3, "out.fxt", ["--pid=100"])):
            for kernel in self.runs(losses, seeds=1, ticks=600):
                whole = self.rows(STATES, *options, TRACE)
                for start in random.Random(losses).sample(range(20, 550), 6):
                    self.weft("convert", f"--from={start}", *options, TRACE, "-o", output)
                    rows = self.rows(STATES, f"--from={start}", *options, TRACE)
                    self.assert_same_rows(self.rows(STATES, output), rows, start)
                    self.assert_same_rows(*([row for row in of if row[2] > max(start - row[1], 0)]
                                            for of in (rows, whole)), start)
                    self.assert_true_to(kernel, rows)

    def test_a_cpu_is_not_idle_since_a_thread_that_still_waits_left_it(self):
        self.write(perfetto_of([event_of(ts, cpu, token) for ts, cpu, token in (
            (1, 0, "aS>b"), (50, 0, "bR>"), (60, 1, ">b"), (100, 0, ">c"), (110, 0, "cS>"),
            (110, 1, "bS>"))]))
        self.weft("convert", "--from=90", TRACE, "-o", "out.fxt")
        cpus = json.loads(self.weft("sched", "--table=cpus", "--json", "out.fxt").stdout)
        self.assertEqual([(cpu["traced"], cpu["threads"]) for cpu in cpus], [(60, 10), (50, 50)])

    def test_a_filter_by_time_keeps_the_rows_inside_and_makes_none_wrong(self):
        for kernel in self.runs(losses=6):
            whole = {row[:5] for row in self.rows(STATES)}
            for start in range(50, 1400, 230):
                end = start + 150
                rows = self.rows(STATES, f"--from={start}", f"--until={end}", TRACE)
                inside = {row for row in whole if start <= row[1] < row[1] + row[2] <= end}
                self.assertLessEqual(inside, {row[:5] for row in rows}, start)
                self.assert_true_to(kernel, rows)
