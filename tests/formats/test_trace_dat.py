"""trace.dat, from files that are built here and from two that trace-cmd recorded."""

import gzip
import random
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from dat_builder import (DATE, OFFSET, TIME_SHIFT, TSC_TO_NS, UNAME, Dat, all_kinds)
from support import PARTIAL, TRACE, UNUSABLE, WHOLE, WeftTest, sweep

FIXTURES = Path(__file__).parents[1] / "fixtures"
REPORT_LINE = re.compile(r"(?m)-(\d+) +\[(\d+)\] *(\d+)\.(\d{9}): (\w+): *(.*(?:\n=> .*)*)")
NUMBER = [("int n", 8, 4, 1)]
SPANS = """select ts, dur, slice.name, depth, result, coalesce(tid, track.name) from slice
    join track on track.id = track_id left join thread_track t on t.id = track_id
    left join thread using (utid)"""
STACKS = """select ts, event, tid, depth, f.name from perf_sample join thread using (utid)
    join stack_profile_callsite c on c.id = callsite_id
    join stack_profile_frame f on f.id = frame_id"""
TABLES = [
    SPANS, "select ts, cpu, tid, e.name from ftrace_event e join thread using (utid)",
    "select ts, dur, cpu, tid, end_state, priority from sched join thread using (utid)",
    """select s.ts, dur, t.tid, s.state, w.tid, irq_context from thread_state s
       join thread t using (utid) left join thread w on w.utid = waker_utid""",
    "select tid, thread.name, pid, process.name from thread left join process using (upid)"]


def reported(text):
    """What `trace-cmd report -t` prints, as times, CPUs, tids, names and the rest."""
    return [(int(seconds + nanoseconds), int(cpu), int(tid), name, rest)
            for tid, cpu, seconds, nanoseconds, name, rest in REPORT_LINE.findall(text)]


def random_dat(seed):
    """Gives also its events, in order of time."""
    chance = random.Random(seed)
    dat = Dat(chance.choice("<>"), chance.choice((4, 8)), cpus=5)
    note = dat.event("demo:note", NUMBER + [("__data_loc char[] text", 12, 4, 1)],
                     '"n=%d text=%s", REC->n, __get_str(text)')
    ts, events = chance.choice((0, 1 << 59)), []
    for n in range(-200, 200):
        ts += chance.choice((2, 1000, (1 << 27) - 1, 1 << 27, 1 << 40))
        cpu, tid, text = chance.choice((0, 1, 4)), chance.randrange(3), "x" * chance.randrange(200)
        is_discarded = chance.random() < 0.1
        dat.ring(cpu, chance.choice(("", "side"))).add(
            ts, note, tid, dat.pack("iI", n, len(text) + 1 << 16 | 16) + text.encode() + b"\0",
            is_absolute=chance.random() < 0.1, is_discarded=is_discarded)
        events += [] if is_discarded else [(ts, cpu, tid, "note", f"n={n} text={text}")]
    return dat, events


def timed_dat(*options):
    dat = Dat()
    tick = dat.event("demo:tick")
    for ts in 1000, 5000, 1 << 33:
        dat.ring().add(ts, tick)
    for number, data in options:
        dat.option(number, data if isinstance(data, str) else dat.pack(*data))
    return dat


TIMED = [  # options, and the times that `trace-cmd report` gives
    ([(OFFSET, "-300")], [700, 4700, (1 << 33) - 300]),
    ([(DATE, "0x10"), (OFFSET, "1")], [17001, 21001, (1 << 33) + 16001]),
    ([(TSC_TO_NS, ("IIQ", 3 << 20, 22, 0))], [750, 3750, 3 << 31]),
    ([(TIME_SHIFT, ("QIII9Q", 0, 1, 1, 3, 0, 4000, 6000, 100, 500, 500, 1, 1, 1))],
     [1200, 5500, (1 << 33) + 500]),
]


class DatTest(WeftTest):
    def kernel_events(self, *source, **options):
        return [event for event in self.events(*source, **options) if event["kind"] == "instant"]

    def notes(self, *source, **options):
        return [(event["ts"], event["cpu"], event["tid"], event["name"].removeprefix("demo:"),
                 " ".join(f"{key}={value}" for key, value in event.get("args", {}).items()))
                for event in self.kernel_events(*source, **options)]


class Recorded(DatTest):
    """Linux 6.1 and trace-cmd 3.1.6, while two processes pass a byte back and forth. The symbols
    and formats that no event needs are taken out. Each has what `trace-cmd report -t` prints."""

    def both(self, name):
        report = reported(gzip.decompress((FIXTURES / f"{name}.report.gz").read_bytes()).decode())
        events = self.kernel_events(FIXTURES / f"{name}.dat.gz")
        self.assertGreater(len(report), 600)
        self.assertEqual([(e["ts"], e["cpu"], e["tid"], e["name"].split(":")[1]) for e in events],
                         [line[:4] for line in report])
        return [(event.get("args"), *line[3:]) for event, line in zip(events, report)]

    def test_events_of_two_instances_with_stacks(self):
        texts = {"sched_waking": "comm={comm} pid={pid} prio={prio} target_cpu={target_cpu:03}",
                 "rcu_utilization": "{s}", "print": "{ip}: {buf}", "sys_exit": "NR {id} = {ret}",
                 "workqueue_execute_start": "work struct 0x{work:x}: function {function}"}
        seen = set()
        for args, name, text in self.both("relay-events"):
            seen.add(name)
            if name in texts:
                self.assertEqual(texts[name].format(**args).rstrip("\n"), text)
            if name == "kernel_stack":
                self.assertEqual(args["caller"], re.findall(r"=> (\S+)", text))
        self.assertLessEqual({*texts, "kernel_stack"}, seen)

    def test_a_cut_file_gives_each_cpu_up_to_the_cut(self):
        def of_cpu(events, cpu):
            return [event["ts"] for event in events if event["cpu"] == cpu]

        content = gzip.decompress((FIXTURES / "relay-graph.dat.gz").read_bytes())
        whole = self.kernel_events(self.write(content))
        table, second_cpu = 4608000, 4595712  # as `trace-cmd dump` has them
        for size, most in (table + 30, 0), (table, 0), (second_cpu + 6000, 200):
            left = self.kernel_events(self.write(content[:size]), status=PARTIAL)
            self.assertEqual(of_cpu(left, 0), of_cpu(whole, 0))
            self.assertEqual(of_cpu(left, 1), of_cpu(whole, 1)[:len(of_cpu(left, 1))])
            self.assertLessEqual(len(whole) - len(left), most)

    def test_function_graph(self):
        calls = [(args, dict(field.split("=") for field in text.split()))
                 for args, name, text in self.both("relay-graph") if name != "print"]
        self.assertGreater(len(calls), 500)
        for args, stated in calls:
            self.assertEqual({key: format(value, "x" if "time" in key else "")
                              for key, value in args.items()}, stated)


class Built(DatTest):
    def test_each_version_and_compression_gives_the_events(self):
        for seed in sweep(6):
            dat, events = random_dat(seed)
            for content in dat.v6(), dat.v7(), dat.v7("zlib" if seed else "zstd", 8):
                self.assertEqual(self.notes(self.write(content)), events, seed)
        self.assertEqual(self.notes("-", input=content), events)

    def test_addresses_get_names_and_messages_their_text(self):
        for order, long_size in ("<", 8), (">", 8), ("<", 4), (">", 4):
            self.write(all_kinds(order, long_size).v6())
            self.assertEqual([event["args"] for event in self.kernel_events()], [
                {"run": "inner+0x10", "why": "idle"}, {"size": 2, "caller": ["inner", "inner"]},
                {"ip": "outer", "fmt": "%s=%-4d|%llx %ps\n", "buf": "ab=-5  |10000000000 inner\n"}])
        self.weft("convert", TRACE, "-o", "out.folded", status=(WHOLE, PARTIAL))
        self.assertEqual(self.read("out.folded"), b"a name;outer;inner 1\n")

    def test_a_message_takes_its_arguments_as_the_kernel_packs_them(self):
        for release, address in ("6.1.0", b"1.2.3.4\0"), ("4.9.0", (0xabc).to_bytes(8, "little")):
            dat = Dat()
            dat.option(UNAME, f"Linux box {release} x86_64")
            dat.strings = {9: r"%c%hd %05lu%% %*.*s\t\"%pI4\""}
            message = dat.event("ftrace:bprint", [("const char * fmt", 8, 8, 0),
                                                  ("u32 buf", 16, 0, 0)])
            arguments = dat.pack("cxhQii4s", b"x", -2, 7, 4, 2, b"abc") + address
            dat.ring().add(1, message, fields=dat.pack("Q", 9) + arguments)
            dat.ring().add(2, message, fields=dat.pack("Q", 10))
            events = self.events(self.write(dat.v7()))
            printed = "1.2.3.4" if release == "6.1.0" else "0xabc"
            self.assertEqual([event["args"]["buf"] for event in events],
                             [f'x-2 00007%   ab\t"{printed}"', ""])
            self.assertEqual(self.stats()["dat_unknown_messages"], 1)

    def test_arrays_have_their_elements_whatever_their_length_is_called(self):
        dat = Dat(long_size=4)
        fields = [("u16 sum[1 + 1]", 8, 4, 0), ("unsigned long macro[COUNT]", 12, 8, 0),
                  ("s8 square[2][2]", 20, 4, 1), ("struct s64x2 odd[COUNT]", 24, 2, 0),
                  ("const char __attribute__((user)) * name", 28, 4, 0),
                  ("__data_loc unsigned long long[] more", 32, 4, 0)]
        dat.ring().add(1, dat.event("demo:all", fields), fields=dat.pack(
            "2H2I4b2s2xIIQ", 1, 2, 3, 4, -1, 0, 1, 2, b"ab", 5, 8 << 16 | 36, 1 << 40))
        self.assertEqual(self.events(self.write(dat.v6()))[0]["args"],
                         {"sum": [1, 2], "macro": [3, 4], "square": [-1, 0, 1, 2], "odd": "6162",
                          "name": 5, "more": [1 << 40]})

    def test_options_move_times(self):
        for options, times in TIMED:
            events = self.events(self.write(timed_dat(*options).v7()))
            self.assertEqual([event["ts"] for event in events], times)


class Damaged(DatTest):
    def numbered(self):
        dat = Dat(page_size=512)
        tick = dat.event("demo:tick", NUMBER)
        for n in range(180):
            dat.ring(n // 90).add(n, tick, fields=dat.pack("i", n))
            if n % 15 == 14:
                dat.ring(n // 90).end_page()
        return dat

    def numbers(self, content, message):
        self.assertRegex(self.weft("print", self.write(content), status=PARTIAL).stderr,
                         rf"\Aweft: {TRACE}: .*{message}")
        return [event["args"]["n"] for event in self.events(status=PARTIAL)]

    def test_a_cut_file_gives_all_before_the_cut(self):
        content = self.numbered().v6()[:-512 - 400]
        self.assertEqual(self.numbers(content, "CPU 1 has 2160 of its 3072"), list(range(156)))

    def test_sections_are_found_without_the_options(self):
        for compression in "none", "zlib":
            content = self.numbered().v7(compression)
            options = int.from_bytes(content[content.index(b"1\0") + 2:][:8], "little")
            self.assertEqual(self.numbers(content[:options], "ends before"), list(range(180)))

    def test_a_bad_page_or_block_takes_no_other_with_it(self):
        content = bytearray(self.numbered().v6())
        content[-2 * 512 + 10] = 0xff
        self.assertEqual(self.numbers(content, "a page of CPU 1"), [*range(150), *range(165, 180)])
        content = bytearray(self.numbered().v7("zlib", 1))
        content[content.index(b"\6\0\0\0", 512) + 40] ^= 0xff
        self.assertEqual(self.numbers(content, "cannot be read"), list(range(15, 180)))

    def test_a_bad_field_takes_no_other_with_it(self):
        for declaration in "x", "int a[", 'int a["]', "int \x01[\x01", "u8[] a", "int a[0]x(", "*":
            dat = Dat()
            tick = dat.event("demo:tick", [(declaration, 8, 4, 0), *NUMBER], '"%d", 1 / 0, (')
            dat.ring().add(1, tick, fields=dat.pack("i", 6))
            self.assertEqual(self.numbers(dat.v6(), "field 5 in the format"), [6])

    def test_an_event_with_no_format_keeps_its_bytes(self):
        dat = Dat()
        dat.ring().add(1, 9, 2)
        self.assertEqual(self.notes(self.write(dat.v6())),
                         [(1, 0, 2, "tracepoint 9", "data=0900000002000000")])

    def test_what_cannot_be_read_is_refused_with_its_cause(self):
        v6, v7 = all_kinds().v6(), all_kinds().v7()
        for content, cause in ((v6[:100], "header is cut short"),
                               (v6.replace(b"tracing6", b"tracing8"), "versions 6 and 7"),
                               (v7.replace(b"none", b"lz77"), "neither zstd nor zlib"),
                               (v7[:300], "before its first event")):
            self.assert_refused(["print", self.write(content)], cause)

    def test_damage_anywhere_is_survived(self):
        chance = random.Random(1)
        for content in all_kinds().v6(), all_kinds(">", 4).v7(), all_kinds().v7("zlib"):
            places = [at for at, byte in enumerate(content) if byte]
            for _ in range(20):
                changed = bytearray(content)
                for at in chance.sample(places, 3):
                    changed[at] = chance.choice((0, 0xff, chance.randrange(256)))
                result = self.weft("info", self.write(changed), status=(WHOLE, PARTIAL, UNUSABLE))
                self.assertTrue(result.returncode == WHOLE or TRACE in result.stderr, result.stderr)


@unittest.skipUnless(shutil.which("trace-cmd"), "there is no trace-cmd")
class Judged(DatTest):
    def trace_cmd(self, *arguments):
        return subprocess.run(["trace-cmd", *arguments], cwd=self.folder, check=True, text=True,
                              capture_output=True).stdout

    def report(self, content):
        return reported(self.trace_cmd("report", "-N", "-t", self.write(content)))

    def test_trace_cmd_reads_the_same_from_what_is_built(self):
        for seed in range(6):
            dat, events = random_dat(seed)
            if events[0][0] < 1 << 59:  # before 1.8, libtraceevent drops a stamp's upper bits
                self.assertEqual(self.report(dat.v6()), events)
                self.assertEqual(self.report(dat.v7("zstd", 64)), events)
        for options, times in TIMED:
            self.assertEqual([line[0] for line in self.report(timed_dat(*options).v7())], times)

    def both(self, name, queries, *options):
        self.write(gzip.decompress((FIXTURES / f"{name}.dat.gz").read_bytes()))
        report = self.write(self.trace_cmd("report", "-t", *options, TRACE).encode(), "report")
        for query, got, expected in zip(queries, self.tables(queries, report),
                                        self.tables(queries)):
            self.assertTrue(expected, query)
            self.assert_same_rows(got, expected, f"{options} {query}")

    def test_its_text_gives_the_same_tables(self):
        for options in ["-N"], ["-R"]:
            self.both("relay-events", TABLES, *options)
        # Its own way to print a switch has no R+, but the whole of a stack.
        without_plus = [query.replace("end_state", "trim(end_state, '+')").replace(
            "s.state", "trim(s.state, '+')") for query in TABLES]
        self.both("relay-events", [*without_plus, STACKS])

    def test_its_text_gives_the_same_calls(self):
        for options in ["-N"], ["-R"]:
            self.both("relay-graph", [SPANS], *options)
        self.both("relay-graph", ["select name, depth, row_number() over (order by ts, depth) "
                                  "from slice"])

    def test_what_it_converts_gives_the_same(self):
        self.write(gzip.decompress((FIXTURES / "relay-events.dat.gz").read_bytes()))
        expected = self.lines("print", TRACE)
        for version, compression in ("6", "none"), ("7", "zstd"):
            self.trace_cmd("convert", "--file-version", version, "--compression", compression,
                           "-i", TRACE, "-o", "converted")
            self.assertEqual(self.lines("print", "converted"), expected)
