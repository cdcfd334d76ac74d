"""Perfetto's framing: telling a trace from other bytes, compression, cuts and damage."""

import itertools
import random
import zlib

import perfetto_builder as pb
import test_perfetto_events as events
import test_perfetto_kernel as kernel
import test_perfetto_profiles as profiles
from support import PARTIAL, TRACE, WHOLE, WeftTest, json_tables

FIRST = pb.thread(1, 10, 11) + pb.instant(1, "first")
LAST = pb.instant(9, "last")
NOT_A_TRACE = "not a trace in a format"


class Framing(WeftTest):
    def names(self, data, status=WHOLE):
        result = self.weft("query", "--json", "-q", "select name from slice order by ts",
                           self.write(data), status=status)
        return [name for name, in json_tables(result.stdout)[0]], result.stderr


class Recognition(Framing):
    def test_other_files_are_refused(self):
        rng = random.Random(0)
        others = [b"\n", b"\n" * 5000, b"\n\tP1P2P3P4 \n", b"\nHello, world\n" * 999,
                  "\né jour\n".encode() * 999, b'\n{"name": "x"}', "\nhi\n".encode("utf-16-le"),
                  *(b"\n" + rng.randbytes(rng.choice([20, 5000])) for _ in range(200))]
        for number, data in enumerate(others):
            self.write(data, f"others/{number}")
        self.write(FIRST, "others/trace")
        self.assertEqual(self.stats("others"), {"other_files": len(others)})
        self.assert_refused(["info", "others/0"], NOT_A_TRACE)

    def test_pprof_starts_alike_and_is_told_apart(self):
        self.write(pb.field(1, pb.field(1, 1) + pb.field(2, 2)) + pb.field(6, ["", "cpu", "ns"]))
        self.assertEqual(self.info()["sources"][0]["format"], "pprof")

    def test_a_large_first_packet(self):
        names = pb.interned(names={iid: f"name {iid}" for iid in range(1, 50_000)})
        noise = random.Random(0).randbytes(500_000)
        for first in (pb.packet(interned=names, raw=pb.field(5000, bytes(999))),
                      pb.packet(raw=pb.field(5000, noise)),
                      pb.packet(raw=pb.field(33, b"x" * 10**6)),
                      pb.deflated(pb.packet(raw=pb.field(5000, noise)))):
            self.assertEqual(self.names(first + LAST)[0], ["last"])

    def test_padded_lengths_empty_packets_and_other_fields(self):
        body = pb.packet_body(ts=2, event=pb.track_event(type=pb.INSTANT, name="padded"))
        padded = bytes([0x0a, 0x80 | len(body), 0x80, 0x80, 0]) + body
        data = b"\n\0" * 3 + FIRST + padded + pb.field(2, "other") + pb.field(9, 1) + LAST
        self.assertEqual(self.names(data + bytes(300_000))[0], ["first", "padded", "last"])
        self.assertEqual(self.stats(), {"perfetto_other_fields": 2, "ends_early": 1})


class Compression(Framing):
    def test_state_carries_into_and_out_of_compressed_packets(self):
        inner = pb.packet(interned=pb.interned(names={1: "a"})) + pb.instant(2, name_iid=1)
        nested = pb.packet(zstd=pb.zstd_frame(pb.instant(3, name_iid=1)))
        data = pb.deflated(inner + nested) + pb.instant(4, name_iid=1)
        self.assertEqual(self.names(data)[0], ["a"] * 3)

    def test_a_long_stream_whose_end_is_cut_off(self):
        data = pb.deflated(b"".join(pb.instant(ts, str(ts)) for ts in range(30_000)))
        self.assertEqual(self.names(data)[0], [str(ts) for ts in range(30_000)])
        names, stderr = self.names(FIRST + data[:len(data) // 2], PARTIAL)
        self.assertGreater(len(names), 10_000)
        self.assertIn(f"trace: byte {len(FIRST)}: the data ends inside a compressed packet", stderr)

    def test_bad_compression_spoils_only_its_packet(self):
        filler = pb.packet(raw=pb.field(5000, b"x" * 10**6))
        cases = {
            "incorrect header": pb.packet(zlib=b"not zlib"),
            "ends too soon": pb.packet(zlib=zlib.compress(pb.packet())[:-1]),
            "nested more than": pb.deflated(pb.deflated(pb.deflated(LAST))),
            "unpacks to more": pb.deflated(pb.deflated(filler) * 2000),
        }
        for cause, bad in cases.items():
            with self.subTest(cause):
                names, stderr = self.names(FIRST + bad + LAST, PARTIAL)
                self.assertEqual(names, ["first", "last"])
                self.assertIn(f"trace: byte {len(FIRST)}: in compressed packets, ", stderr)
                self.assertIn(cause, stderr)


EVERYTHING = b"".join([
    FIRST, profiles.CLOCKS, profiles.START, profiles.sample(1, 2), profiles.module(b"\x00\xff"),
    profiles.dump(1, profiles.totals(1, 2), continued=True, frames=pb.frame(iid=1, mapping=1)),
    pb.packet(streaming=pb.streaming_profile(stacks=[1, 2], deltas_us=[1, 2])),
    pb.packet(frame_symbols=pb.frame_symbols(frame=2, functions=[1], lines=[1])),
    pb.snapshot((pb.BOOTTIME, 9), pb.clock(id=pb.PRIVATE, time=7, incremental=1, unit=10)),
    pb.span(2, 3, "a", 3, at={"clock": pb.PRIVATE}, extra_uuids=4, extra_values=1, annotations=[
        pb.annotation(name="a", entries=pb.annotation(name="b", elements=pb.annotation(int=1))),
        pb.annotation(json='{"a": [1.5, "\\n"]}'),
        pb.annotation(nested=pb.nested_value(type=1, keys="k", values=pb.nested_value(int=1)))]),
    pb.track(3, parent=1, name="late"), pb.track(4, counter=pb.counter_descriptor(incremental=1)),
    events.Extras.FLOWS, *(pb.legacy(phase, 5, "n", id=1, duration_us=1) for phase in "BXbsfeEM"),
    kernel.compact(1, deltas=[1], states=[0x100], tids=[7], priorities=[1], name_indexes=[1]),
    pb.ftrace(0, pb.switch(1, tid=5), *(pb.atrace(2, 11, f"{c}|10|t|1|2") for c in "BECSFGHN")),
    pb.packet(process_tree=pb.process_tree(processes=pb.tree_process(pid=10, cmdline="a"))),
    pb.deflated(LAST), pb.packet(zstd=pb.zstd_frame(LAST)), pb.kernel("4.4"),
])


class Damage(Framing):
    def test_cut_at_every_length(self):
        packets = [FIRST, pb.instant(2, "b"), pb.instant(3, "c" * 130)]
        data, ends = b"".join(packets), list(itertools.accumulate(map(len, packets)))
        for size in range(len(FIRST), len(data) + 1):
            with self.subTest(size=size):
                names, stderr = self.names(data[:size], WHOLE if size in ends else PARTIAL)
                whole = [end for end in ends if end <= size]
                self.assertEqual(names, ["first", "b", "c" * 130][:len(whole)])
                self.assertRegex(stderr, r"\A\Z" if size in ends else
                                 rf"\Aweft: trace: byte {whole[-1]}: .*ends inside a packet.*\n\Z")

    def test_a_cpu_that_no_machine_has(self):
        def idle_on(cpu):
            return pb.ftrace(cpu, pb.kernel_event(2, 13, (1, 1), (2, 0)))

        self.names(FIRST + idle_on(2**16 - 1))
        for cpu in 2**16, 2**31 - 1, 2**32 - 2, 2**32:
            names, stderr = self.names(FIRST + idle_on(cpu) + pb.instant(3, "last"), PARTIAL)
            self.assertEqual(names, ["first", "last"])
            self.assertIn(f"trace: byte {len(FIRST)}: ", stderr)

    def test_reading_goes_on_after_damage(self):
        good = pb.instant(5, "bad")
        cases = {
            "size too small": good[:1] + b"\x01" + good[2:],
            "size too large": good[:1] + bytes([good[1] + 7]) + good[2:],
            "size past the end": good[:1] + b"\x7f" + good[2:],
            "size beyond belief": b"\n" + pb.varint(2**62) + good[2:],
            "no tag": b"\xff" + good[1:],
            "zeros": bytes(200_000),
            "noise": b"\x07" + random.Random(0).randbytes(200_000),
            "no such wire type": pb.packet(raw=b"\x47"),
            "varint too long": pb.packet(raw=b"\x40" + b"\x80" * 10 + b"\0"),
            "name past its event": pb.instant(5, raw=b"\xba\x01\x09bad"),
        }
        for case, bad in cases.items():
            with self.subTest(case):
                names, stderr = self.names(FIRST + bad + LAST * 3, PARTIAL)
                self.assertEqual(names, ["first"] + ["last"] * 3)
                self.assertRegex(stderr, rf"\Aweft: trace: byte {len(FIRST)}: \w")

    def test_a_damaged_first_packet(self):
        self.assertEqual(self.names(b"\n\x03\xff\xff\xff" + LAST * 9, PARTIAL)[0], ["last"] * 9)

    def test_flipped_bytes_never_crash(self):
        self.weft("print", self.write(EVERYTHING))
        rng = random.Random(1)
        for run in range(10):
            for number in range(50):
                data = bytearray(EVERYTHING)
                for _ in range(rng.choice([1, 3, 20])):
                    data[rng.randrange(len(data))] ^= rng.choice([1 << rng.randrange(8), 0xff])
                self.write(data, f"flipped/{number}")
            with self.subTest(run=run):
                self.weft("query", "-q", "select count(*) from args", "flipped", status=PARTIAL)
                self.weft("convert", "flipped", "-o", f"{run}.pftrace", status=PARTIAL)
                self.weft("info", f"{run}.pftrace", status=WHOLE)


class OtherProtobufs(WeftTest):
    def test_opentelemetrys_requests_are_not_taken_for_packets(self):
        """By the numbers of opentelemetry/proto/trace/v1/trace.proto."""
        attribute = pb.field(1, "service.name") + pb.field(2, pb.field(1, "shop"))
        span = pb.field(1, bytes(range(1, 17))) + pb.field(2, bytes(range(8))) + pb.field(5, "GET")
        span += pb.field(7, pb.Fixed64(1)) + pb.field(8, pb.Fixed64(2))
        for attributes, spans, resources in ((1, 1, 1), (0, 1, 1), (50, 1, 1), (1, 500, 1),
                                             (0, 500, 1), (1, 1, 200)):
            with self.subTest(attributes=attributes, spans=spans, resources=resources):
                resource = pb.field(1, pb.field(1, [attribute] * attributes) or None)
                scope = pb.field(1, pb.field(1, "lib")) + pb.field(2, [span] * spans)
                self.write(pb.field(1, resource + pb.field(2, scope)) * resources)
                self.assert_rows("select name, count(*) from slice", [("GET", spans * resources)])

    def test_nor_is_any_list_of_records(self):
        for record in (pb.field(1, "name"), pb.field(3, 7), pb.field(2, "a") + pb.field(4, "b")):
            self.write(pb.field(1, [record] * 30))
            self.assert_refused(["info", TRACE], NOT_A_TRACE)

    def test_packets_that_have_only_their_content_are_a_trace(self):
        for data in (pb.packet(None, ftrace=pb.bundle(cpu=0)),
                     pb.packet(None, process_tree=pb.process_tree(threads=pb.tree_thread(tid=1))),
                     pb.snapshot((pb.BOOTTIME, 1), sequence=None)):
            self.write(data)
            self.assertEqual(self.info()["sources"][0]["format"], "perfetto")
