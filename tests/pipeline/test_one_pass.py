"""No command reads a file twice. The kernel counts the bytes that a process reads, and the traces
here are small enough that all working data stays in memory."""

import json
import os
import random
import subprocess
import unittest
from pathlib import Path

import fxt_builder as fxt
from chunked_recordings import Recorder
from ctf_builder import Classes, packet
from recording_builder import recording, span
from support import IS_EMULATED, TRACE, WeftTest

PROBED = 3 * 128 * 1024  # of each file's head, at most
REAL_JSON = Path(__file__).parents[3] / "shared/corpus/json/real_pytorch_rocm.json"
PADDING = "x" * 80


def torch_like(count):
    rng = random.Random(0)
    for n in range(count):
        where = {"pid": 1, "tid": n % 3, "ts": n * 10 - rng.randrange(500)}
        yield {"ph": "X", "name": "op", "dur": 5, "args": {"n": n, "text": PADDING}, **where}
        yield {"ph": "sf"[n % 2], "name": "launch", "id": n // 2, "bp": "e", **where}


@unittest.skipIf(IS_EMULATED or not os.path.exists("/proc/self/io"), "no count of bytes read")
class OnePass(WeftTest):
    def bytes_read(self, *arguments):
        running = self.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.waitid(os.P_PID, running.pid, os.WEXITED | os.WNOWAIT)
        counts = dict(map(str.split, Path(f"/proc/{running.pid}/io").read_text().splitlines()))
        self.assertEqual(running.wait(), 0, arguments)
        return int(counts["rchar:"])

    def assert_read_once(self, traces, *commands):
        files = [path for trace in traces for path in self.folder.glob(f"{trace}*")
                 for path in ([path] if path.is_file() else path.iterdir())]
        size = sum(path.stat().st_size for path in files)
        probed = sum(min(PROBED, 3 * path.stat().st_size) for path in files)
        self.assertLess(probed, size // 2)
        at_start = self.bytes_read("--help")
        for command in commands:
            with self.subTest(command=command):
                read = self.bytes_read(*command, *traces) - at_start
                self.assertTrue(size * 0.9 < read < size * 1.3 + probed, f"{read} of {size}")

    def assert_all_read_once(self, *traces, options=()):
        self.assert_read_once(traces, *([*command, *options] for command in (
            ["query", "-q", "select count(*) from flow"], ["print"], ["info"], ["tree"],
            ["top", "--from", "-1us", "--name", "*"], ["flame", "--in", "*", "-o", "out.svg"],
            ["convert", "--from", "+1us", "-o", "out.pftrace"],
            ["convert", "--to", "json", "-o", "-"])))

    def test_json_with_flows(self):
        self.write(json.dumps(list(torch_like(6000))).encode())
        self.assert_all_read_once(TRACE)

    @unittest.skipUnless(REAL_JSON.exists(), "the corpus is not beside the checkout")
    def test_real_json_with_flows(self):
        events = json.loads(REAL_JSON.read_text())["traceEvents"]
        self.write(json.dumps([event | {"ts": event["ts"] + copy * 10**5}
                               for copy in range(30) for event in events]).encode())
        self.assert_read_once([TRACE], ["convert", "--from", "+1ms", "-o", "out.pftrace"],
                              ["convert", "--to", "fxt", "-o", "-"], ["top"])

    def test_perfetto(self):
        self.write(json.dumps(list(torch_like(10_000))).encode(), "source")
        self.weft("convert", "source", "--to", "perfetto", "-o", TRACE)
        self.assert_all_read_once(TRACE)
        self.assert_read_once([TRACE], ["symbolize", "-o", "named.pftrace"])

    def test_a_recording(self):
        self.write(Recorder(0, 30_000).file())
        self.assert_all_read_once(TRACE)

    def test_a_merge_with_a_clock_fit(self):
        starts = range(1000, 8 * 10**6, 1000)
        self.write(recording(*(span("call " + PADDING, ts, ts + 900, ts) for ts in starts)), "a")
        self.write(recording(*(span("serve " + PADDING, ts + 10**9, ts + 10**9 + 100, ts + 1,
                                    parent=ts, on=(8, 8)) for ts in starts)), "b")
        self.assertEqual(self.info("a", "b")["clocks"][1]["related_by"], "parents")
        self.assert_read_once(["a", "b"], ["top"], ["print"], ["info", "--from", "-1ms"])

    def test_a_merge_by_named_events(self):
        for name, event, offset in (("a", "tx", 0), ("b", "rx", 10**9)):
            self.write(fxt.trace(*(fxt.instant(offset + n * 1000, event, args={"n": n, "": PADDING})
                                   for n in range(8000))), name)
        self.assert_read_once(["a", "b"], ["print", "--message", "tx,rx,n"],
                              ["convert", "--message", "tx,rx", "-o", "out.json"])

    def test_ctf_with_spans_that_overlap_only_at_its_end(self):
        classes, count = Classes(), 9000
        names = ["a_begin", "a_end"] * count + ["a_begin", "b_begin", "a_end", "b_end"]
        events = [classes.event(ts, name, text=PADDING) for ts, name in enumerate(names)]
        self.write(b"".join(packet(b"".join(events[first:first + 100]), first)
                            for first in range(0, len(events), 100)), f"{TRACE}/stream")
        self.write(classes.metadata(), f"{TRACE}/metadata")
        self.assert_rows("select name, dur, count(*) from slice group by 1, 2",
                         [("a", 1, count), ("a", 2, 1), ("b", 2, 1)])
        self.assert_all_read_once(TRACE)
