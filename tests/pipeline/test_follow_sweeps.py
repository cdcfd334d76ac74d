"""Following with ever new names, threads, processes and ids, which the catalog lets go of."""

import json
import os
import random

import eventheader_builder as eh
import fxt_builder as fxt
import perf_builder
import perfetto_builder as pb
from ctf_builder import Classes, packet
from ctf_cases import CtfTest
from following import FolderFeed, Following, PipeFeed
from json_cases import event
from support import PARTIAL, TRACE, WEFT, WHOLE, WeftTest, json_tables
from sweeping import SweepTest, as_json, ballast, followed, in_rounds, json_name, perfetto_name

REQUESTS = 1000
KEPT = 2**14  # threads, writers and descriptors
MARK = 0x1abcde  # stands for a number in bytes that are built once
KINDS = {"B": fxt.BEGIN, "E": fxt.END, "b": fxt.ASYNC_BEGIN, "e": fxt.ASYNC_END, "C": fxt.COUNTER}


def requests(seed, count=REQUESTS):
    """A few stay open for long, and one thread is there throughout."""
    rng, due = random.Random(seed), {}
    for n in range(count):
        ts, own = 10 * n, {"pid": 1000 + n // 2, "tid": 100000 + n}
        yield event("B", ts, f"request {n}", cat=f"c{n % 999}", args={f"key{n}": f"v{n}"}, **own)
        yield event("b", ts + 1, f"job {n}", cat="jobs", id=n, **own)
        yield event("C", ts + 2, f"gauge {n}", args={"level": n}, **own)
        yield from (event(ph, ts + at, "steady", args={"n": n}) for ph, at in (("B", 3), ("E", 4)))
        due.setdefault(min(n + rng.choice([0] * 30 + [rng.randrange(count)]), count - 1),
                       []).append((n, own))
        for begun, where in due.pop(n, []):
            yield event("e", ts + 5, f"job {begun}", cat="jobs", id=begun, **where)
            yield event("E", ts + 6, **where)


def as_fxt(each):
    own = [each.get("id", 0)] * (each["ph"] in "beC")
    return fxt.event(KINDS[each["ph"]], each["ts"], each["name"], *own, args=each.get("args", {}),
                     on=(each["pid"], each["tid"]), category=each.get("cat", ""))


def fxt_name(name):
    return fxt.thread_name(9, 9, name)


class Sweeps(SweepTest):
    def test_print_of_json(self):
        self.check_print(b"[", list(map(as_json, requests(1))), json_name)

    def test_print_of_fxt_with_a_filter(self):
        self.check_print(fxt.MAGIC, list(map(as_fxt, requests(1))), fxt_name, "--name", "*7")

    def test_print_of_fxt_with_scheduling(self):
        """A thread that is named only at the start is known by its tid at the end."""
        def scheduled(each):
            ts, tid = each["ts"], each.get("tid")
            is_new = each["ph"] == "C"
            return as_fxt(each) + is_new * (fxt.wakeup(ts, 0, tid, {f"why{ts}": "work"})
                                            + fxt.switch(ts, 0, tid - 1, 3, tid))

        head = fxt.MAGIC + fxt.process_name(5, "app") + fxt.thread_name(5, 7, "sleeper")
        pieces = [*map(scheduled, requests(4)), fxt.switch(10 * REQUESTS, 1, 8, 3, 7)]
        self.assertEqual(json.loads(self.check_print(head, pieces, fxt_name)[-1])["pid"], 5)

    def test_a_thread_is_known_though_a_sweep_comes_before_the_first_switch(self):
        pieces = [fxt.instant(1, "a"), fxt.instant(2, "b"), fxt.switch(3, 1, 8, 3, 7)]
        whole = self.check_print(fxt.MAGIC + fxt.thread_name(5, 7, "sleeper"), pieces, fxt_name)
        self.assertEqual(json.loads(whole[-1])["pid"], 5)

    def test_print_of_fxt_with_samples(self):
        """A process has its modules from the start, and is sampled at the end."""
        def sampled(n):
            new = {"on": (1000 + n, 1000 + n)}
            return (fxt.module(1, f"m{n}", b"1", **new) + fxt.mmap(1, 0x1000, 0x1000, n, **new)
                    + fxt.backtrace(n, [0x1000 + n % 7, 0x1010], **new))

        own = {"on": (5, 7)}
        head = (fxt.MAGIC + fxt.module(1, "early", b"1", **own) + fxt.module(2, "late", b"2", **own)
                + fxt.mmap(1, 0x1000, 0x1000, 0, **own) + fxt.backtrace(0, [0x1010], **own))
        pieces = [*map(sampled, range(REQUESTS)), fxt.mmap(2, 0x4000, 0x1000, 0, **own),
                  fxt.backtrace(10 * REQUESTS, [0x4020, 0x1030], **own)]
        whole = self.check_print(head, pieces, fxt_name)
        self.assertEqual(json.loads(whole[-1])["stack"], "late+0x20 < early+0x30")

    def test_fxt_with_more_processes_and_providers_than_are_kept(self):
        """One that is sampled now and then keeps its mappings, and an idle one loses them."""
        def mapped(name, pid):
            return (fxt.module(1, name, b"1", on=(pid, pid))
                    + fxt.mmap(1, 0x1000, 0x1000, 0, on=(pid, pid)))

        def sample(ts, pid):
            return fxt.backtrace(ts, [0x1010], on=(pid, pid))

        other, count = mapped("other", MARK) + sample(MARK, MARK), 2 * KEPT
        pieces = [fxt.section(min(n, 5000)) + other.replace(fxt.words(MARK), fxt.words(n))
                  + (n % 1000 == 0) * sample(n, 5) for n in range(10, count)]
        content = fxt.trace(mapped("busy", 5), mapped("idle", 6), *pieces,
                            ballast(fxt_name, 0, mib=12), sample(count, 5))
        with Following(self, PipeFeed, "print", "--json") as run:
            run.send(content)
            run.wait_for_lines(count - 10 + count // 1000 + 1)
            run.send(sample(count + 1, 6))
            shown = {(each["pid"] if each["pid"] < 10 else 10, each["stack"])
                     for each in map(json.loads, run.finish())}
        self.assertEqual(shown, {(5, "busy+0x10"), (6, "0x1010"), (10, "other+0x10")})

    def top(self, content, *options):
        result = self.weft("top", "--follow", "--json", *options, "-", input=content)
        return json_tables(result.stdout)[-1], result.stderr

    def test_top_keeps_the_heavy_names_and_all_the_time(self):
        content = fxt.trace(*in_rounds(list(map(as_fxt, requests(2, 2500))), fxt_name))
        [whole] = json_tables(self.weft("top", "--json", self.write(content)).stdout)
        rows, said = self.top(content)
        self.assertLessEqual(len(rows), 4096)
        self.assertEqual([row for row in rows if row[0] != "(other)"][:500], whole[:500])
        for column in 1, 2, 3:
            self.assertEqual(sum(row[column] for row in rows), sum(row[column] for row in whole))
        self.assertIn("joined as (other)", said)

    def test_a_snapshot_after_sweeps_is_that_of_the_file(self):
        content = fxt.trace(*in_rounds(list(map(as_fxt, requests(3))), fxt_name))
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
            leak = fxt.event(kind, MARK, "leak", *[MARK] * own)
            leaks = (leak.replace(fxt.words(MARK), fxt.words(n)) for n in range(count))
            rows, said = self.top(fxt.trace(*leaks, fxt.begin(count, "a"), fxt.end(count + 3)))
            self.assertEqual([(row[0], row[1], row[2], row[-1]) for row in rows],
                             [("a", 1, 3, 0), ("leak", count, 0, count)])
            self.assertIn("lost: ends of old spans", said)


class Folder(WeftTest):
    def test_a_new_trace_takes_nothing_from_one_that_is_gone(self):
        """Each is placed by its arrival, so with an earlier one's offset it would be hours off.
        With a profile in it, the folder is one run."""
        def trace(n):
            own = {"on": (100 + n, 100 + n)}
            return fxt.trace(fxt.instant(n * 10**13, f"first {n}", **own), ballast(fxt_name, n),
                             fxt.instant(n * 10**13 + 1, f"last {n}", **own))

        folder = self.folder / TRACE
        folder.mkdir()
        with Following(self, FolderFeed, "print", "--json") as run:
            (folder / "cpu.profile.pftrace").write_bytes(pb.process(1, 5))
            for n in range(6):
                (folder / f".{n}").write_bytes(trace(n))
                (folder / f".{n}").rename(folder / "app.fxt")
                run.wait_for_lines(2 * n + 2)
            shown = list(map(json.loads, run.finish()))
        self.assertEqual([(each["name"], each["pid"]) for each in shown],
                         [(f"{name} {n}", 100 + n) for n in range(6) for name in ("first", "last")])
        self.assertLess(max(abs(each["ts"]) for each in shown), 10**13 // 2)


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


def kernel(seed, count=6000):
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
        return followed(self, b"", in_rounds(self.packets, None), "print", "--json", *self.rules,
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
        count = 20000  # more than are kept
        self.write_events(threads_of_programs(count))
        shown = [(each["kind"], each["name"], each["tid"])
                 for each in map(json.loads, self.printed())]
        self.assert_same_rows(shown, [(kind, f"{stem}{n}", 1000 + n) for n in range(count)
                                      for kind in ("begin", "end") for stem in "ab"])


def perf_name(name):
    perf = perf_builder.Perf()
    perf.event()
    perf.comm(0, 9, 9, name)
    return perf.records.pop()


def take_round(perf):
    perf.end_round()
    records, perf.records = b"".join(perf.records), []
    return records


def processes(count):
    """perf's pipe, as its head and its rounds. Each process maps files at new addresses, makes a
    system call and exits, and pids are used again. One from the start is sampled at the end."""
    perf = perf_builder.Perf()
    clock = perf.event()
    enter, leave = (perf.tracepoint("raw_syscalls", name, [("long id", 8, 8, 1)])
                    for name in ("sys_enter", "sys_exit"))
    head, rounds = perf.pipe(), []
    perf.comm(1, 5, 5, "shell")
    perf.mmap(2, 5, 0x1000, 0x1000, 0, "/no/shell")
    for n in range(count):
        ts, pid, base = 10 * (n + 1), 1000 + n % (count * 3 // 4), (n + 1) << 32
        perf.fork(ts, pid, pid, 5, 5)
        perf.comm(ts + 1, pid, pid, f"worker {n}")
        perf.mmap(ts + 2, pid, base, 0x1000, 0, f"/no/library{n}")
        perf.mmap(ts + 2, pid, base + 0x1000, 0x1000, 0, "/no/common")
        perf.mmap(ts + 2, pid, base + 2**30, 2**29, 0, os.path.realpath(WEFT))
        perf.sample(enter, ts + 3, pid, fields=perf.pack("q", n))
        perf.sample(clock, ts + 4, pid, period=1 + n % 3,
                    chain=[base + n % 5, base + 2**30 + 0x80000 + 0x400 * (n % 11),
                           *[base + 0x1010] * (n % 3), 0x1010])
        perf.sample(leave, ts + 5, pid, fields=perf.pack("q", n))
        perf.fork(ts + 6, pid, pid, 5, 5, perf_builder.EXIT)
        if n == count - 1:
            perf.sample(clock, ts + 7, 5, chain=[0x1020])
        if n % 20 == 19:
            rounds.append(take_round(perf))
    return head, rounds


class Perf(SweepTest):
    def test_print_and_top(self):
        head, rounds = processes(2 * REQUESTS)
        rules = "--rules", self.write(b"- {events: '*'}", "rules.yaml")
        self.assertIn("shell+0x20", self.check_print(head, rounds, perf_name, *rules)[-1])
        self.check_functions(head, rounds, perf_name)

    def test_top_joins_the_lightest_of_too_many_functions(self):
        perf, depth, count = perf_builder.Perf(), 1000, 150
        clock = perf.event()
        head, rounds = perf.pipe(), []
        for n in range(count):
            perf.sample(clock, 2 * n + 1, chain=[*range(9 + n * depth, 9 + (n + 1) * depth), 2])
            perf.sample(clock, 2 * n + 2, chain=[1, 2])
            rounds.append(take_round(perf))
        result = self.weft("top", "--follow", "--json", "--functions", "-",
                           input=head + b"".join(rounds))
        rows = {row[0]: (row[1], row[3]) for row in json_tables(result.stdout)[-1]}
        self.assertEqual((rows["0x1"], rows["0x2"]), ((count, count), (0, 2 * count)))
        self.assertEqual(sum(own for own, _ in rows.values()), 2 * count)
        self.assertIn("(other)", rows)
        self.assertIn("joined as (other)", result.stderr)

    def test_events_that_describe_themselves(self):
        """Each span has a name and a thread of its own, and the first lasts to the end."""
        def edge(ts, n, opcode):
            fields = e.plain("weft_name", f"job {n}"), e.plain(f"key{n % 50}", n)
            perf.sample(tracepoint, ts, 10, 100 + n,
                        fields=e.event("span;weft=1", *fields, opcode=opcode, activity=n + 1))

        perf, e = perf_builder.Perf(), eh.Encoder()
        tracepoint = perf.tracepoint("user_events", "Shop_L4K1", eh.HEADER_FIELDS)
        head, rounds = perf.pipe(), []
        for n in range(REQUESTS):
            edge(10 * n + 1, n, eh.START)
            for ended in [n] * (n > 0) + [0] * (n == REQUESTS - 1):
                edge(10 * n + 2, ended, eh.STOP)
            rounds.append(take_round(perf))
        self.assertIn('"job 0"', self.check_print(head, rounds, perf_name)[-1])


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


def writers(count):
    """Each has a process, a thread, a clock, a counter that adds up, and a stack. The first is used
    all along, and says all that only once."""
    def first(n):
        return (pb.snapshot((6, 0), pb.clock(id=64, time=5), sequence=n, flags=1)
                + pb.process(n + 1, n, "app") + pb.thread(n + 2, n, n, "main", parent=n + 1)
                + pb.track(n + 3, parent=n + 2, counter=pb.counter_descriptor(incremental=1))
                + pb.packet(n, interned=pb.interned(
                    names={1: "work"}, paths={1: "lib"},
                    mappings=pb.mapping(iid=1, start=n, path=1),
                    frames=pb.frame(iid=1, mapping=1, rel_pc=n),
                    callstacks=pb.callstack(iid=1, frames=1))))

    def used(n, ts):
        at = {"sequence": n, "clock": 64, "flags": 2}
        return (pb.instant(ts, uuid=n + 2, name_iid=1, at=at)
                + pb.event(pb.COUNTER, ts, uuid=n + 3, value=2, at=at)
                + pb.packet(ts=ts, perf_sample=pb.perf_sample(pid=n, tid=n, stack=1), **at))

    yield first(100)
    template = first(MARK) + used(MARK, MARK)
    for n in range(KEPT, KEPT + 4 * count, 4):
        piece = template
        for offset in range(4):
            piece = piece.replace(pb.varint(MARK + offset), pb.varint(n + offset))
        yield piece + (used(100, n + 1) if n % 4000 == 0 else b"")


def profiles(count):
    """Frames with lines, symbols that come once, and a heap whose totals go on growing."""
    yield pb.packet(flags=1, interned=pb.interned(
        functions={1: "named once"}, frames=pb.frame(iid=1, rel_pc=1),
        frame_symbols=pb.frame_symbols(frame=1, functions=1)))
    for n in range(2, count):
        tables = pb.interned(functions={n: f"f{n}"}, source_paths={n: f"{n}.py"},
                             frames=pb.frame(iid=n, name=n, file=n, line=n),
                             callstacks=pb.callstack(iid=n, frames=[1, n // 2, n]))
        yield pb.packet(ts=10 * n, interned=tables,
                        perf_sample=pb.perf_sample(pid=n, tid=n, stack=n))
        totals = pb.heap_sample(stack=2 + n % 3 * (n > 4), allocated=n * n, allocations=n)
        yield pb.packet(profile=pb.profile_packet(
            dumps=pb.heap_dump(pid=1, time=10 * n + 1, samples=totals)))


class Perfetto(SweepTest):
    def test_print(self):
        head, *pieces = tracks(1, 22000)  # more than are kept
        whole = self.check_print(head, pieces, perfetto_name)
        self.assertEqual(json.loads(whole[-1])["value"], 5)
        self.assertEqual(sum("steady" in line for line in whole), 220)

    def test_more_writers_than_are_kept(self):
        head, *pieces = writers(2 * KEPT)
        whole = self.check_print(head, pieces, None)
        last = [each for each in map(json.loads, whole) if each["pid"] == 100][-3:]
        self.assertEqual([each.get("value") or each.get("stack") or each["name"] for each in last],
                         ["work", 2 * 32, "lib+0x64"])

    def test_profiles(self):
        head, *pieces = profiles(REQUESTS)
        whole = self.check_print(head, pieces, perfetto_name)
        self.assertEqual(json.loads(whole[-2])["stack"], "f999 < f499 < named once")
        self.check_functions(head, pieces, perfetto_name)

    def test_legacy_flows_and_async_spans(self):
        def edges(n):
            yield from (pb.legacy(phase, 10 * n, f"job {n}", f"c{n}", id=1) for phase in "bs")
            for ended in [n] * (n > 0) + [0] * (n == REQUESTS - 1):
                yield from (pb.legacy(phase, 10 * n + 1, f"job {ended}", f"c{ended}", id=1)
                            for phase in "fe")

        head = pb.packet(thread=pb.thread_descriptor(pid=5, tid=6))
        pieces = [b"".join(edges(n)) for n in range(REQUESTS)]
        self.assertIn('"job 0"', self.check_print(head, pieces, perfetto_name)[-1])

    def test_a_writer_that_interns_without_end_keeps_what_it_uses(self):
        def interned(n):
            return (pb.packet(interned=pb.interned(names={n: str(n).ljust(2**20)}))
                    + pb.instant(n, name_iid=1))

        with Following(self, PipeFeed, "print", "--json") as run:
            run.send(pb.packet(flags=1, interned=pb.interned(names={1: "steady", 2: "idle"})))
            for n in range(3, 45):
                run.send(interned(n))
            run.wait_for_lines(42)
            run.send(pb.instant(50, name_iid=2))
            names = [json.loads(line)["name"] for line in run.finish((WHOLE, PARTIAL))]
        self.assertEqual(names, ["steady"] * 42 + [""])
        self.assertIn("interned names", str(run.errors))

    def test_print_of_atrace(self):
        """Each request has a counter and tracks of its own, and some stay open for long."""
        def lines(n):
            yield from (f"C|5|gauge {n}|{n}", f"S|5|job {n}|1", f"G|5|lane {n}|step {n}|2")
            for ended in [n] * (n % 50 > 0) + [n - 701] * (n > 700 and n % 50 == 1):
                yield from (f"F|5|job {ended}|1", f"H|5|lane {ended}|2")

        pieces = [pb.ftrace(0, *(pb.atrace(10 * n + at + 1, 6, line)
                                 for at, line in enumerate(lines(n)))) for n in range(REQUESTS)]
        self.assertGreater(len(self.check_print(b"", pieces, perfetto_name)), 4 * REQUESTS)
