"""JSON, perf's pipe format, plain FXT and Perfetto, followed as their bytes come."""

import gzip
import json
import random
import shutil
import subprocess
import sys
import time
import zlib

import fxt_builder as fxt
import perfetto_builder as pf
import random_traces
from following import (FEEDS, FileFeed, FolderFeed, Following, PipeFeed, PlainPipeFeed,
                       TcpFeed, followed_lines)
from json_cases import event
from perf_builder import Perf
from support import PARTIAL, TRACE, UNUSABLE, WHOLE, WeftTest, sweep


def program_events(seed):
    """As threads write them, whose complete events follow those inside."""
    rng = random.Random(seed)
    times = iter(range(1, 10**6))
    return [each._replace(serial=serial) for serial, each in enumerate(
        each for thread in random_traces.THREADS[:3]
        for each in random_traces.calls(rng, thread, ["begin", "complete", "instant"], times))]


def as_json(events, seed):
    """In one of the forms that the format has."""
    phases = {"begin": "B", "end": "E", "instant": "i", "complete": "X"}
    listed = [event(phases[each.kind], each.ts, each.name, pid=each.thread[0], tid=each.thread[1],
                    args={"n": each.serial, "text": 'é"}\n{', "list": [True, None, 1.5]})
              | ({"dur": each.dur} if each.kind == "complete" else {}) for each in events]
    wrapped = {"otherData": {"a": [1, {"b": "]"}]}, "traceEvents": listed, "version": 12}
    return [json.dumps(listed).encode(),
            json.dumps(wrapped, indent=1, ensure_ascii=False).encode("utf-16"),
            ("[\n" + "".join(json.dumps(each) + ",\n" for each in listed)).encode(),
            json.dumps(wrapped, ensure_ascii=False).encode("utf-8-sig"),
            "\n".join(map(json.dumps, listed)).encode()][seed % 5]


def as_perfetto(seed):
    rng = random.Random(seed)
    packets = [pf.thread(uuid, 1, uuid) for uuid in (1, 2, 3)]
    for ts in range(10, 3000, 10):
        some = pf.span(ts, ts + 5, "s" * rng.choice((1, 9, 200)), rng.randint(1, 3))
        packets.append(pf.deflated(some) if rng.random() < 0.1 else some)
    return b"".join(packets)


def as_perf(seed):
    rng, perf = random.Random(seed), Perf(order="<>"[seed % 2])
    clock = perf.event()
    point = perf.tracepoint("app", "tick", [("int n", 8, 4, 1)])
    for start in range(100, 2100, 100):
        for cpu in (0, 1):
            for ts in sorted(rng.sample(range(start + cpu, start + 100, 2), 4)):
                perf.sample(clock, ts, cpu=cpu, chain=[ts])
            perf.sample(point, start + 98 + cpu, cpu=cpu, fields=perf.pack("i", start))
        perf.end_round()
    if seed % 3 == 0:
        perf.compress(200)
    return perf.pipe()


class Pieces(WeftTest):
    def check(self, make, status=WHOLE, feeds=FEEDS, seeds=1):
        for number, feed in enumerate(feeds):
            for seed in (each * len(feeds) + number for each in sweep(seeds)):
                content = make(seed)
                whole = self.lines("print", "--json", self.write(content), status=status)
                self.assertGreater(len(whole), 50)
                self.assert_same_rows(
                    followed_lines(self, content, feed, seed, "print", "--json", status=status),
                    whole, f"{feed.__name__} {seed=}")

    def test_fxt(self):
        self.check(lambda seed: random_traces.as_fxt(program_events(seed)))

    def test_json(self):
        self.check(lambda seed: as_json(program_events(seed), seed), seeds=2)

    def test_perfetto(self):
        self.check(as_perfetto)

    def test_perf(self):
        self.check(as_perf)

    def test_compressed(self):
        self.check(lambda seed: gzip.compress(as_json(program_events(seed), seed)))

    def test_ctrl_c_inside_an_event_is_no_damage(self):
        events = program_events(1)
        for content in (random_traces.as_fxt(events), as_json(events, 3), as_perfetto(1),
                        as_perf(1), gzip.compress(as_json(events, 0))):
            cut = self.write(content[:-35])
            with Following(self, PipeFeed, "print", "--json") as run:
                run.send(self.read(cut))
                run.interrupt()
                self.assert_same_rows(run.wait_for_exit(),
                                      self.lines("print", "--json", cut, status=PARTIAL))
                self.assertEqual([line for line in run.errors if "note:" not in line], [])

    def test_damaged_json(self):
        def make(seed):
            lines = [json.dumps(event("i", ts, args={"a": [ts]})) for ts in range(80)]
            for number, at in enumerate(random.Random(seed).sample(range(5, 75, 3), 6)):
                lines[at] = ["a line of the log", lines[at][:-3], lines[at][:12]][number % 3]
            return ("[" + ",\n".join(lines) + "]").encode()
        self.check(make, PARTIAL, [PipeFeed], seeds=4)

    def test_damaged_perf(self):
        def make(seed):
            perf = Perf()
            clock = perf.event()
            for ts in range(1, 80):
                perf.sample(clock, ts, chain=[ts])
            perf.records.insert(random.Random(seed).randrange(5, 70), bytes(24))
            return perf.pipe()
        self.check(make, PARTIAL, [PipeFeed], seeds=4)

    def test_json_cut_at_every_byte(self):
        events = [event("i", ts, "é", args={"a": [True, -1.5e3, "\u2028"]}) for ts in (1, 2)]
        content = json.dumps({"traceEvents": events, "x": [None, "}"], "y": 12}).encode() * 2
        with Following(self, PipeFeed, "print", "--json") as run:
            for at in range(len(content)):
                run.send(content[at:at + 1])
            self.assert_same_rows(run.finish(), self.lines("print", "--json", self.write(content)))


class Promptness(WeftTest):
    """Nothing follows an event until it has been printed."""

    def check(self, pieces, feed=PipeFeed, status=WHOLE):
        with Following(self, feed, "print", "--json") as run:
            for count, piece in enumerate(pieces, 1):
                run.send(piece)
                run.wait_for_lines(count)
            self.assertEqual(len(run.finish(status)), count)
            return run

    def test_json(self):
        one, two, three = (json.dumps(event("i", ts)).encode() for ts in (1, 2, 3))
        self.check([b'{"traceEvents":[' + one, b"," + two + b"," + three[:9], three[9:]], FileFeed)
        self.check([one, two, three], PlainPipeFeed)

    def test_json_goes_on_after_damage(self):
        one, two, three = (json.dumps(event("i", ts)).encode() for ts in (1, 2, 3))
        self.check([one, b"\nprose\n" + two, b'\n{"ph":"i","args":{"a":[1,\n' + three],
                   status=PARTIAL)

    def test_compressed(self):
        packer = zlib.compressobj(wbits=31)
        pieces = [packer.compress(json.dumps(event("i", ts)).encode())
                  + packer.flush(zlib.Z_FINISH if ts == 3 else zlib.Z_SYNC_FLUSH)
                  for ts in (1, 2, 3)]
        self.check(pieces)

    def test_fxt(self):
        self.check([fxt.trace(fxt.begin(1, "a")), fxt.complete(2, 3, "b"), fxt.end(4)])

    def test_perfetto(self):
        self.check([pf.thread(1, 1, 1) + pf.begin(1, "a", 1), pf.instant(2, "b", 99),
                    pf.ftrace(0, pf.atrace(3, 7, "S|7|async|1")), pf.end(4, uuid=1)])

    def test_perfetto_goes_on_after_damage(self):
        self.check([pf.thread(1, 1, 1) + pf.instant(1, "a", 1),
                    b"\xff" * 30 + pf.instant(2, "b", 1), pf.instant(3, "c", 1)], status=PARTIAL)

    def test_perf(self):
        perf, streams = Perf(), [b""]
        clock = perf.event()
        for ts in 1, 2, 3:
            perf.sample(clock, ts)
            perf.end_round()
            streams.append(perf.pipe())
        self.check([after[len(before):] for before, after in zip(streams, streams[1:])])

    def test_perf_file_through_a_pipe_is_refused(self):
        perf = Perf()
        perf.sample(perf.event(), 1)
        self.assert_refused(["print", "--follow", "-"], "perf record -o -", UNUSABLE,
                            input=perf.file())

    def test_real_perf(self):
        if not shutil.which("perf"):
            self.skipTest("perf is not installed")
        spin = "import select\nwhile not select.select([0], [], [], 0.002)[0]: sum(range(50000))"
        with subprocess.Popen(
                ["perf", "record", "-qN", "--no-buffering", "-e", "cpu-clock:u", "-F", "200", "-o",
                 "-", sys.executable, "-c", spin], cwd=self.folder, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as perf:
            with Following(self, PipeFeed, "print", "--json") as run:
                content = b""
                while piece := perf.stdout.read1():
                    run.send(piece)
                    content += piece
                    if len(run.lines) >= 5:
                        perf.stdin.close()
                if perf.wait():
                    self.skipTest("perf cannot record here")
                times = [json.loads(line)["ts"] for line in run.finish()]
        self.assert_same_rows(times, [each["ts"] for each in self.events(self.write(content))])

    def test_late_events_keep_their_times_and_are_counted(self):
        run = self.check([json.dumps(each).encode() for each in (
            event("X", 20, "child", dur=5), event("X", 10, "parent", dur=30),
            event("C", 50, "depth", args={"n": 1}), event("C", 45, "depth", tid=3, args={"n": 2}),
            event("b", 60, "job", id=1, cat="c"), event("e", 70, "job", id=1, cat="c"),
            event("b", 55, "job", id=2, cat="c", tid=3))])
        self.assertEqual([each["ts"] // 1000 for each in run.events()],
                         [20, 10, 50, 45, 60, 70, 55])
        self.assertEqual(run.errors,
                         ["weft: note: events that came after later ones had been shown: 2"])

    def test_json_threads_are_numbered_as_in_a_file(self):
        pieces = [json.dumps(each).encode() for each in (
            event("i", 1, pid="db", tid="writer"), event("i", 2, pid=7, tid=0))]
        self.assertEqual(self.check(pieces).events(), self.events(self.write(b"".join(pieces))))


class Folders(WeftTest):
    def test_a_file_that_is_no_trace_is_no_damage(self):
        self.write(b"prose " * 1000, f"{TRACE}/a.txt")
        self.write(fxt.trace(fxt.instant(1, "a")), f"{TRACE}/b.fxt")
        with Following(self, FolderFeed, "print") as run:
            run.wait_for_lines(1)
            run.wait_for_error(f"note: {TRACE}/a.txt: not a trace")
            self.assertEqual(len(run.finish(WHOLE)), 1)

    def test_a_run_of_record_is_shown_once(self):
        content = fxt.trace(fxt.instant(1, "a"))
        for part in "1.fxt", "2.fxt":
            self.write(content, f"{TRACE}/run.fxt.parts-a1B2c3/{part}")
        with Following(self, FolderFeed, "print") as run:
            run.wait_for_error(f"to watch it, follow {TRACE}/run.fxt.parts-a1B2c3")
            self.write(content, f"{TRACE}/run.fxt")
            run.wait_for_lines(1)
            self.assertEqual(len(run.finish(WHOLE)), 1)
        self.assertEqual(sum("to watch it" in line for line in run.errors), 1)


class Connections(WeftTest):
    def test_each_is_a_trace_of_its_own_also_when_saved(self):
        for make in (lambda *names: fxt.trace(*(fxt.instant(1, name) for name in names)),
                     lambda *names: b"".join(json.dumps(event("i", 1, n)).encode() for n in names),
                     lambda *names: b"".join(pf.instant(1, name, 1) for name in names)):
            with Following(self, TcpFeed, "print", "--json") as run:
                run.send(make("a", "cut short")[:-3])
                run.feed.reconnect(run)
                run.send(b"no trace " * 500)
                run.wait_for_error("not a trace")
                run.feed.reconnect(run)
                run.send(make("b"))
                run.finish(PARTIAL)
                for events in run.events(), self.events(run.feed.copy, status=PARTIAL):
                    self.assertEqual([each["name"] for each in events], ["a", "b"])
                self.assertEqual(self.stats(run.feed.copy, status=PARTIAL)["links_lost"], 2)
                packed = gzip.compress(run.feed.copy.read_bytes())
                self.assertIn("saved from several connections",
                              self.weft("print", "-", input=packed, status=PARTIAL).stderr)


class PipeWithoutFollow(WeftTest):
    def test_ctrl_c_prints_what_has_come(self):
        events = program_events(1)
        for content in (random_traces.as_fxt(events), as_json(events, 3), as_perfetto(1),
                        as_perf(1), gzip.compress(as_json(events, 0))):
            for options in (), ("--until", "-1ns"):
                cut = self.write(content[:-35])
                with Following(self, PlainPipeFeed, "print", "--json", *options) as run:
                    run.send(self.read(cut))
                    run.interrupt()
                    self.assert_same_rows(run.wait_for_exit(), self.lines(
                        "print", "--json", *options, cut, status=PARTIAL))
                    self.assertEqual([line for line in run.errors if "note:" not in line], [])

    def test_any_that_stalls_shows_what_has_come(self):
        def lines(count, size):
            return b"".join(json.dumps(event("i", ts)).encode().ljust(size - 1) + b"\n"
                            for ts in range(count))

        noise = [json.dumps(event("i", ts, random.Random(ts).randbytes(500).hex())).encode()
                 for ts in range(64)]
        packer = zlib.compressobj(wbits=31)
        packed = packer.compress(b"".join(noise)) + packer.flush(zlib.Z_SYNC_FLUSH)
        runs = []
        for content, *options in ([lines(64, 512)], [lines(64, 9 << 14)], [packed],
                                  [lines(64, 100), "--from", "-1s"]):
            runs.append(Following(self, PlainPipeFeed, "print", "--json", *options))
            runs[-1].send(content)
        for run in runs:
            run.wait_for_lines(64)
            self.assertEqual([each["ts"] // 1000 for each in run.events()], list(range(64)))
        runs[1].send(json.dumps(event("i", 64)).encode())
        self.assertEqual(len(runs[1].finish()), 65)

    def test_a_copy_that_stalls_is_not_taken_for_live(self):
        """Its events are in reverse, so any that were printed early would show."""
        self.write(json.dumps([event("BE"[ts % 2], ts, "a") for ts in range(2000)][::-1]).encode())
        with Following(self, PlainPipeFeed, "print") as run:
            run.send(self.read(TRACE)[:32768])
            time.sleep(1.3)  # the stall, which is longer than its patience with a program
            run.send(self.read(TRACE)[32768:])
            self.assertEqual(run.finish(), self.lines("print", TRACE))
            self.assertEqual(run.errors, [])
