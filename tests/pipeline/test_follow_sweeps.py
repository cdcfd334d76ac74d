"""Following with ever new names, threads, processes and ids, which the catalog lets go of."""

import json
import random

import fxt_builder as fxt
import perf_builder
import perfetto_builder as pb
from ctf_builder import Classes, packet
from ctf_cases import CtfTest
from following import Following, PipeFeed
from json_cases import event
from support import PARTIAL, TRACE, WHOLE, WeftTest, json_tables

REQUESTS, ROUNDS = 12000, 4  # enough for several sweeps
KINDS = {"B": fxt.BEGIN, "E": fxt.END, "b": fxt.ASYNC_BEGIN, "e": fxt.ASYNC_END, "C": fxt.COUNTER}


def requests(seed):
    """A few stay open for long, and one thread is there throughout."""
    rng, due = random.Random(seed), {}
    for n in range(REQUESTS):
        ts, own = 10 * n, {"pid": 1000 + n // 2, "tid": 100000 + n}
        yield event("B", ts, f"request {n}", cat=f"c{n % 999}", args={f"key{n}": f"v{n}"}, **own)
        yield event("b", ts + 1, f"job {n}", cat="jobs", id=n, **own)
        yield event("C", ts + 2, f"gauge {n}", args={"level": n}, **own)
        yield from (event(ph, ts + at, "steady", args={"n": n}) for ph, at in (("B", 3), ("E", 4)))
        due.setdefault(min(n + rng.choice([0] * 30 + [rng.randrange(REQUESTS)]), REQUESTS - 1),
                       []).append((n, own))
        for begun, where in due.pop(n, []):
            yield event("e", ts + 5, f"job {begun}", cat="jobs", id=begun, **where)
            yield event("E", ts + 6, **where)


def as_json(each):
    return json.dumps(each).encode()


def as_fxt(each):
    own = [each.get("id", 0)] * (each["ph"] in "beC")
    return fxt.event(KINDS[each["ph"]], each["ts"], each["name"], *own, args=each.get("args", {}),
                     on=(each["pid"], each["tid"]), category=each.get("cat", ""))


def followed_in_rounds(test, head, pieces, *arguments):
    with Following(test, PipeFeed, *arguments) as run:
        run.send(head)
        step = len(pieces) // ROUNDS + 1
        for start in range(0, len(pieces), step):
            before = len(run.lines)
            run.send(b"".join(pieces[start:start + step]))
            run.wait_for_lines(before + 1)
        return run.finish()


class Sweeps(WeftTest):
    def check_print(self, head, encode, *options):
        pieces = list(map(encode, requests(1)))
        whole = self.lines("print", "--json", *options, self.write(head + b"".join(pieces)))
        self.assert_same_rows(
            followed_in_rounds(self, head, pieces, "print", "--json", *options), whole)

    def test_print_of_json(self):
        self.check_print(b"[", as_json)

    def test_print_of_fxt_with_a_filter(self):
        self.check_print(fxt.MAGIC, as_fxt, "--name", "*7")

    def test_print_of_fxt_with_scheduling(self):
        """A thread that is named only at the start is known by its tid at the end."""
        def scheduled(each):
            ts, tid = each["ts"], each.get("tid")
            is_new = each["ph"] == "C"
            return as_fxt(each) + is_new * (fxt.wakeup(ts, 0, tid, {f"why{ts}": "work"})
                                            + fxt.switch(ts, 0, tid - 1, 3, tid))

        head = fxt.MAGIC + fxt.process_name(5, "app") + fxt.thread_name(5, 7, "sleeper")
        pieces = [*map(scheduled, requests(4)), fxt.switch(10 * REQUESTS, 1, 8, 3, 7)]
        whole = self.lines("print", "--json", self.write(head + b"".join(pieces)))
        self.assert_same_rows(followed_in_rounds(self, head, pieces, "print", "--json"), whole)
        self.assertEqual(json.loads(whole[-1])["pid"], 5)

    def test_print_of_fxt_with_samples(self):
        """A process has its modules from the start, and is sampled at the end."""
        own = {"on": (5, 7)}
        head = (fxt.MAGIC + fxt.module(1, "early", b"1", **own) + fxt.module(2, "late", b"2", **own)
                + fxt.mmap(1, 0x1000, 0x1000, 0, **own) + fxt.backtrace(0, [0x1010], **own))
        pieces = [*map(as_fxt, requests(5)), fxt.mmap(2, 0x4000, 0x1000, 0, **own),
                  fxt.backtrace(10 * REQUESTS, [0x4020, 0x1030], **own)]
        whole = self.lines("print", "--json", self.write(head + b"".join(pieces)))
        self.assert_same_rows(followed_in_rounds(self, head, pieces, "print", "--json"), whole)
        self.assertEqual(json.loads(whole[-1])["stack"], "late+0x20 < early+0x30")

    def top(self, content, *options):
        result = self.weft("top", "--follow", "--json", *options, "-", input=content)
        return json_tables(result.stdout)[-1], result.stderr

    def test_top_keeps_the_heavy_names_and_all_the_time(self):
        content = fxt.trace(*map(as_fxt, requests(2)))
        [whole] = json_tables(self.weft("top", "--json", self.write(content)).stdout)
        rows, said = self.top(content)
        self.assertLessEqual(len(rows), 4096)
        self.assertEqual([row for row in rows if row[0] != "(other)"][:500], whole[:500])
        for column in 1, 2, 3:
            self.assertEqual(sum(row[column] for row in rows), sum(row[column] for row in whole))
        self.assertIn("joined as (other)", said)

    def test_a_snapshot_after_sweeps_is_that_of_the_file(self):
        content = fxt.trace(*map(as_fxt, requests(3)))
        options = "--name", f"request {REQUESTS - 100}", "--slower-than", "0", "--around", "500ns"
        self.weft("catch", *options, "-o", "whole", self.write(content))
        self.weft("catch", *options, "-o", "live", "--follow", "-", input=content)
        # How much it has from after the span depends on when it is written.
        live, whole = ([line for line in self.lines("print", "--json", folder)
                        if json.loads(line)["ts"] <= 10 * (REQUESTS - 100)]
                       for folder in ("live", "whole"))
        self.assertGreater(len(whole), 300)
        self.assert_same_rows(live, whole)

    def test_spans_that_never_end_are_given_up(self):
        count = 100000
        for kind, own in (fxt.BEGIN, 0), (fxt.ASYNC_BEGIN, 1):
            leaks = (fxt.event(kind, n, "leak", *[n] * own) for n in range(count))
            rows, said = self.top(fxt.trace(*leaks, fxt.begin(count, "a"), fxt.end(count + 3)))
            self.assertEqual([(row[0], row[1], row[2], row[-1]) for row in rows],
                             [("a", 1, 3, 0), ("leak", count, 0, count)])
            self.assertIn("lost: ends of old spans", said)


RULES = """
- {begin: job_sent, end: job_done, name: job $label, key: $id}
- {begin: motor_on, end: motor_off, name: turn $unit, track: motor $unit}
- {counter: gauge, name: gauge $unit, value: $level}
- {object: queue_made, kind: queue, id: $handle, name: $label}
- {instant: queue_used, name: "use of ${queue[handle]}"}
"""
SLEEPER, DEAD = 7, 16


def switch(old, state, new):
    return "sched_switch", {"prev_tid": old, "prev_state": state, "next_tid": new}


def fork(pid, tid, name):
    return "sched_process_fork", {"child_tid": tid, "child_pid": pid, "child_comm": name}


def kernel(seed, count=REQUESTS):
    """Each process runs once, and exits. Its pid is used again. One that is named only at the
    start sleeps in a span until the end."""
    rng, due = random.Random(seed), {}
    yield from (fork(5, SLEEPER, "sleeper"), fork(5, 6, "idler"), switch(0, 0, SLEEPER))
    yield "queue_made", {"handle": 1, "label": "the first queue"}
    yield from (("request_begin", {"name": "long sleep"}), switch(SLEEPER, 1, 0))
    for n in range(count):
        tid = 1000 + n % (count * 3 // 4)
        yield from (fork(tid, tid, f"worker {n}"), switch(0, 0, tid))
        yield "request_begin", {"name": f"request {n}"}
        yield "queue_made", {"handle": 1, "label": f"queue {n}"}
        yield "gauge", {"unit": n, "level": n}
        yield from (("motor_on", {"unit": n}), ("queue_used", {"handle": 1 + n % 2}))
        yield from (("request_end", {}), switch(tid, DEAD, 6))
        yield "job_sent", {"id": n, "label": str(n)}
        due.setdefault(min(n + rng.choice([0] * 30 + [rng.randrange(count)]), count - 1),
                       []).append(n)
        for begun in due.pop(n, []):
            yield from (("job_done", {"id": begun}), ("motor_off", {"unit": begun}))
        yield switch(6, 1, 0)
    yield from (switch(0, 0, SLEEPER), ("queue_used", {"handle": 1}), ("request_end", {}))


def threads_of_programs(count):
    """They never exit, as far as the trace says, and each has spans that cross."""
    for n in range(count):
        own = {"vpid": 1000 + n, "vtid": 1000 + n}
        yield from (("a_begin", {**own, "name": f"a{n}"}), ("b_begin", {**own, "name": f"b{n}"}),
                    ("a_end", own), ("b_end", own))


class Rules(CtfTest):
    def write_events(self, events):
        classes = Classes()
        encoded = [classes.event(10 * place, name, **fields)
                   for place, (name, fields) in enumerate(events)]
        self.packets = [packet(b"".join(encoded[at:at + 500]), 10 * at)
                        for at in range(0, len(encoded), 500)]
        self.write_trace(classes.metadata(), b"".join(self.packets))
        self.rules = "--rules", self.write(RULES.encode(), "rules.yaml")

    def printed(self, *options):
        return followed_in_rounds(self, b"", self.packets, "print", "--json", *self.rules,
                                  "--metadata", f"{TRACE}/metadata", *options)

    def test_print_of_a_kernel(self):
        self.write_events(kernel(1))
        for options in (), ("--pid", "5"):
            whole = [line.replace('"stream0"', '"standard input"')
                     for line in self.lines("print", "--json", *self.rules, *options, TRACE)]
            self.assert_same_rows(self.printed(*options), whole)
        self.assertIn("use of the first queue", whole[-2])
        self.assertIn("long sleep", whole[-1])

    def test_objects_that_never_end(self):
        def queues(count):
            for n in range(count):
                yield "queue_made", {"handle": n, "label": f"queue {n}"}
                if n % 50000 == 0:
                    yield "queue_used", {"handle": 0}
            yield from (("queue_used", {"handle": n}) for n in (0, 1, count - 65000))

        self.write_events(queues(135000))
        result = self.weft("print", "--follow", "--json", *self.rules, "--metadata",
                           f"{TRACE}/metadata", "--name", "use of *", "-",
                           input=b"".join(self.packets))
        self.assertEqual([json.loads(line)["name"] for line in result.stdout.splitlines()],
                         ["use of queue 0"] * 4 + ["use of 1", "use of queue 70000"])

    def test_threads_that_never_exit(self):
        count = 30000  # more than are kept
        self.write_events(threads_of_programs(count))
        shown = [(each["kind"], each["name"], each["tid"])
                 for each in map(json.loads, self.printed())]
        self.assert_same_rows(shown, [(kind, f"{stem}{n}", 1000 + n) for n in range(count)
                                      for kind in ("begin", "end") for stem in "ab"])


def processes(count):
    """perf's pipe, as its head and its rounds. Each process maps a file, makes a system call and
    exits, and pids are used again. One that is named at the start is sampled at the end."""
    perf = perf_builder.Perf()
    clock = perf.event()
    enter, leave = (perf.tracepoint("raw_syscalls", name, [("long id", 8, 8, 1)])
                    for name in ("sys_enter", "sys_exit"))
    head, rounds = perf.pipe(), []
    perf.comm(1, 5, 5, "shell")
    perf.mmap(2, 5, 0x1000, 0x1000, 0, "/no/shell")
    for n in range(count):
        ts, pid = 10 * (n + 1), 1000 + n % (count * 3 // 4)
        perf.fork(ts, pid, pid, 5, 5)
        perf.comm(ts + 1, pid, pid, f"worker {n}")
        perf.mmap(ts + 2, pid, 0x4000, 0x1000, 0, f"/no/library{n % 7}")
        perf.sample(enter, ts + 3, pid, fields=perf.pack("q", n))
        perf.sample(clock, ts + 4, pid, chain=[0x4000 + n % 5, 0x1010])
        perf.sample(leave, ts + 5, pid, fields=perf.pack("q", n))
        perf.fork(ts + 6, pid, pid, 5, 5, perf_builder.EXIT)
        if n == count - 1:
            perf.sample(clock, ts + 7, 5, chain=[0x1020])
        if n % 100 == 99:
            perf.end_round()
            rounds.append(b"".join(perf.records))
            perf.records.clear()
    return head, rounds


class Perf(WeftTest):
    def test_print_and_top(self):
        head, rounds = processes(2 * REQUESTS)
        path = self.write(head + b"".join(rounds))
        options = "print", "--json", "--rules", self.write(b"- {events: '*'}", "rules.yaml")
        whole = self.lines(*options, path)
        self.assert_same_rows(followed_in_rounds(self, head, rounds, *options), whole)
        self.assertIn("shell+0x20", whole[-1])
        top = "top", "--json", "--functions"
        followed = self.weft(*top, "--follow", "-", input=self.read(path))
        self.assertEqual(json_tables(followed.stdout)[-1],
                         json_tables(self.weft(*top, path).stdout)[-1])

    def test_mappings_beyond_a_million_are_unknown(self):
        perf = perf_builder.Perf()
        clock = perf.event()
        head = perf.pipe()
        perf.mmap(1, 1, 0x1000, 0x1000, 0x7777, "/no/first")
        before, after = perf.records.pop().split(perf.pack("Q", 0x7777))
        perf.end_round()
        end = perf.records.pop()
        maps = b"".join(before + (n << 12).to_bytes(8, "little") + after + end * (n % 999 == 0)
                        for n in range(2**20))
        for ts, path in (2, "/no/new"), (4, "/no/first"):
            perf.mmap(ts, 1, 0x1000, 0x1000, 0, path)
            perf.sample(clock, ts + 1, chain=[0x1020])
        result = self.weft("print", "--follow", "--json", "-", status=(WHOLE, PARTIAL),
                           input=head + maps + b"".join(perf.records))
        self.assertEqual([json.loads(line)["stack"] for line in result.stdout.splitlines()],
                         ["0x1020", "first+0x20"])
        self.assertIn("new mappings", result.stderr)

    def test_frames_beyond_a_million_are_joined(self):
        perf, depth = perf_builder.Perf(), 1024
        clock = perf.event()
        for ts, n in enumerate([*range(1026), 0], 1):
            perf.sample(clock, ts, chain=range(1 + n * depth, 1 + (n + 1) * depth))
        result = self.weft("print", "--follow", "--json", "--from", "1026ns", "-",
                           input=perf.pipe(), status=(WHOLE, PARTIAL))
        new, known = (json.loads(line)["stack"].split(" < ") for line in result.stdout.splitlines())
        self.assertEqual(new, ["(other)"] * depth)
        self.assertEqual(len(set(known)), depth)
        self.assertIn("frames of new stacks", result.stderr)


def tracks(seed, count):
    """Each request has a track and names of its own, and a few stay open for long. Interned names,
    a thread and a counter that adds up are given only at the start."""
    rng, due = random.Random(seed), {}
    yield (pb.packet(flags=1, interned=pb.interned(names={1: "steady"})) + pb.process(1, 5, "app")
           + pb.thread(2, 5, 6, "main") + pb.track(3, name="requests", parent=1)
           + pb.track(4, name="sum", counter=pb.counter_descriptor(incremental=1))
           + pb.event(pb.COUNTER, 0, uuid=4, value=2))
    for n in range(count):
        ts = 10 * (n + 1)
        yield pb.track(100 + n, name=f"track {n}", parent=3) + pb.begin(ts, f"job {n}", 100 + n)
        if n % 100 == 0:
            yield pb.instant(ts + 1, uuid=2, name_iid=1)
        due.setdefault(min(n + rng.choice([0] * 30 + [rng.randrange(count)]), count - 1),
                       []).append(n)
        yield from (pb.end(ts + 2, uuid=100 + begun) for begun in due.pop(n, []))
    yield pb.event(pb.COUNTER, ts + 3, uuid=4, value=3)


class Perfetto(WeftTest):
    def test_print(self):
        head, *pieces = tracks(1, 40000)  # more than are kept
        whole = self.lines("print", "--json", self.write(head + b"".join(pieces)))
        self.assert_same_rows(followed_in_rounds(self, head, pieces, "print", "--json"), whole)
        self.assertEqual(json.loads(whole[-1])["value"], 5)
        self.assertEqual(sum("steady" in line for line in whole), 400)

    def test_print_of_atrace(self):
        """Each request has a counter and tracks of its own, and some stay open for long."""
        def lines(n):
            yield from (f"C|5|gauge {n}|{n}", f"S|5|job {n}|1", f"G|5|lane {n}|step {n}|2")
            for ended in [n] * (n % 50 > 0) + [n - 9001] * (n > 9000 and n % 50 == 1):
                yield from (f"F|5|job {ended}|1", f"H|5|lane {ended}|2")

        pieces = [pb.ftrace(0, *(pb.atrace(10 * n + at + 1, 6, line)
                                 for at, line in enumerate(lines(n)))) for n in range(REQUESTS)]
        whole = self.lines("print", "--json", self.write(b"".join(pieces)))
        self.assertGreater(len(whole), 4 * REQUESTS)
        self.assert_same_rows(followed_in_rounds(self, b"", pieces, "print", "--json"), whole)

    def test_names_beyond_256_mib_are_joined_beside_a_profile(self):
        def named(ts, n):
            return pb.instant(ts, str(n).ljust(2**20))

        with Following(self, PipeFeed, "print", "--json", "--from", "260ns") as run:
            run.send(pb.packet(module_symbols=pb.field(1, "/no/module")))
            for n in range(260):
                run.send(named(n, n))
            run.send(named(260, 260) + named(261, 0))
            lines = run.finish((WHOLE, PARTIAL))
            self.assertEqual([json.loads(line)["name"].strip() for line in lines], ["(other)", "0"])
            self.assertIn("new names", str(run.errors))
