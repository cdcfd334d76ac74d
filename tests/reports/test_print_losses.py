"""`print` shows each loss where it happened."""

import random
import re
import shutil
import subprocess

import perfetto_builder as pb
from ctf_builder import BARE, TYPES
from ctf_cases import CtfTest
from ctf_streams import METADATA, Stream, event, packet, ring
from dat_builder import Dat
from perf_builder import LOST, Perf
from support import TIMEOUT, TRACE

LTTNG = METADATA.replace("stream {", 'env { tracer_name = "lttng-ust"; }; stream {')


class Losses(CtfTest):
    def outline(self, *source):
        """Each event's n, or else its time; and the count of each loss, as a text."""
        lines = self.events(*(source or [TRACE]), "--losses")
        times = [line["ts"] for line in lines]
        self.assertEqual(times, sorted(times))
        return [str(line["count"]) if line["kind"] == "loss"
                else line.get("args", {}).get("n", line["ts"]) for line in lines]

    def test_counts_and_times_are_those_of_babeltraces_warnings(self):
        if not shutil.which("babeltrace2"):
            self.skipTest("babeltrace2 is not installed")
        rng = random.Random(3)
        streams = [Stream(rng, tid, 200, 9) for tid in (1, 2)]
        for metadata in METADATA, LTTNG:
            self.write_trace(metadata, *map(bytes, streams))
            judged = subprocess.run(["babeltrace2", TRACE], cwd=self.folder, text=True, check=True,
                                    capture_output=True, timeout=TIMEOUT)
            wanted = re.findall(r"discarded (\d+) (event|packet)s? between (\S+) and (\S+) .*"
                                r'/(stream\d)"', judged.stderr)
            self.assertGreater(len(wanted), 40)
            result = self.weft("print", TRACE)
            self.assertEqual(result.stdout.count(b"\n"), judged.stdout.count("\n"))
            told = re.findall(r'lost (?:between (\S+) and|at) (\S+) in stream "(\w+)": '
                              r"(event|packet)s .*: (\d+)", result.stderr)
            self.assert_same_rows([(count, what, start or end, end, stream)
                                   for start, end, stream, what, count in told], wanted)

    def test_they_are_where_the_events_are_missing(self):
        """LTTng counts in the packet before the gap, unless that was full to its last byte."""
        def packets(*heads):
            return b"".join(packet(event(10 * n + 1, 2 * n) + event(10 * n + 2, 2 * n + 1),
                                   10 * n, 10 * n + 5, discarded, number, padding=padding)
                            for n, (discarded, number, padding) in enumerate(heads))
        stream = packets((0, 0, 1), (3, 1, 1), (3, 4, 0), (10, 5, 1))
        self.write_trace(METADATA, stream)
        self.assertEqual(self.outline(), [0, 1, "3", 2, 3, "2", 4, 5, "7", 6, 7])
        self.write_trace(LTTNG, stream)
        self.assertEqual(self.outline(), [0, 1, 2, 3, "3", "2", 4, 5, "7", 6, 7])
        self.assertEqual(self.outline(TRACE, "--from", 22, "--until", 24), [5])
        self.assertEqual(self.outline(TRACE, "--from", 26), ["7", 6, 7])
        self.assertEqual({line["kind"] for line in self.events()}, {"instant"})
        listed = self.lines("print", "--losses", TRACE)
        plain = self.weft("print", TRACE)
        self.assertEqual([line for line in listed if not line.startswith("lost")],
                         plain.stdout.decode().splitlines())
        with open(self.folder / "both", "wb") as both:
            self.start("print", TRACE, stdout=both, stderr=both).wait(TIMEOUT)
        self.assertEqual(self.read("both").decode().replace("weft: ", "").splitlines()[:-2], listed)

    def test_packets_with_no_times_and_any_number_of_losses(self):
        metadata = TYPES + BARE.replace("stream {", """stream {
            packet.context := struct { u8 packet_size; u8 events_discarded; };""") + \
            "event { name = e; id = 0; };"
        count = 10_100
        self.write_trace(metadata, b"".join(
            bytes([56, n % 256, 0]) + (10 * n).to_bytes(4, "little") for n in range(count)))
        lines = self.events(TRACE, "--losses")
        wanted = [each for n in range(10, 10 * count, 10) for each in ((n - 10, n), (None, n))]
        self.assertTrue([(line.get("from"), line.get("until", line["ts"]))
                         for line in lines[1:]] == wanted)

    def test_a_ring(self):
        dump = bytearray(ring([packet(event(n, n), n, n) for n in (5, 6)], 0))
        dump[44] = 9
        self.write_trace(METADATA, dump)
        self.assertEqual(self.outline(), ["9", 5, 6])

    def test_perf(self):
        perf = Perf()
        sampled = perf.event()
        perf.sample(sampled, 20)
        perf.add_timed(LOST, 30, perf.pack("QQ", 1, 41))
        perf.sample(sampled, 40)
        self.write(perf.file())
        self.assertEqual([each for each in self.outline() if each != 30], [20, "41", 40])

    def test_ftrace(self):
        self.write(b"# tracer: nop\n  a-1 [001] .... 1.000000: e: x=1\nCPU:1 [LOST 7 EVENTS]\n"
                   b"  a-1 [001] .... 3.000000: e: x=2\n")
        self.assertEqual(self.outline(), [10**9, "7", 3 * 10**9])
        self.assertIn("lost between [1.000000000] and [3.000000000] on CPU 1: ",
                      self.weft("print", "--clock-seconds", TRACE).stderr)

    def test_trace_dat(self):
        dat = Dat()
        tick, buffer = dat.event("test:tick"), dat.ring(2)
        for ts, missed in (1000, 50), (2000, 7):
            buffer.miss(missed)
            buffer.add(ts, tick)
        self.write(dat.v6())
        self.assertEqual([(line["name"], line.get("cpu"), line.get("until", line["ts"]))
                          for line in self.events(TRACE, "--losses") if line["kind"] == "loss"],
                         [("rings_wrapped", 2, 999), ("events_dropped", 2, 2000)])
        self.assertEqual(self.outline(), ["1", 1000, "7", 2000])

    def test_perfetto(self):
        self.write(pb.ftrace(0, pb.switch(5, tid=1)) + pb.ftrace(0, pb.switch(9, tid=2), lost=True))
        [loss] = [line for line in self.events(TRACE, "--losses") if line["kind"] == "loss"]
        self.assertEqual(loss, {"ts": 5, "name": "perfetto_ftrace_overruns", "kind": "loss",
                                "cpu": 0, "count": 1, "from": 5, "until": 9})
