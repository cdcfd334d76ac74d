"""Perfetto traces that are long enough to be cut into pieces, which workers parse."""

import functools
import itertools
import random

import perfetto_builder as pb
from support import PARTIAL, WHOLE, WeftTest

SPANS = 12_000  # to a part
SUMS = """select slice.name, tid, count(*), sum(dur), sum(extract_arg(arg_set_id, 'debug.n'))
    from slice join thread_track t on t.id = track_id join thread using (utid) group by 1, 2"""
# Each comes after many plain events.
SURPRISES = [
    b"", pb.ftrace(0, pb.switch(1, tid=5, name="t"), pb.atrace(1, 5, "S|5|a|1")),
    pb.legacy("b", 1, "async", id=1), pb.packet(ts=1, perf_sample=pb.perf_sample(pid=1, tid=2)),
    pb.packet(raw=b"\x47"), pb.event(pb.COUNTER, 1, uuid=77, value=1)]


def part(number):
    """Each span lasts 2, on an incremental clock, and has the argument 3."""
    at = {"sequence": 2, "flags": pb.NEEDS_STATE}
    start = pb.snapshot(
        (pb.BOOTTIME, number * 10**6), pb.clock(id=pb.PRIVATE, time=0, incremental=True),
        sequence=2, flags=pb.CLEARED,
        defaults=pb.packet_defaults(clock=pb.PRIVATE, event=pb.track_event(uuid=number + 1)),
        interned=pb.interned(names={1: f"part {number}"}, annotation_names={1: "n"}))
    plain = pb.begin(1, name_iid=1, annotations=pb.annotation(name_iid=1, int=3), at=at)
    inline = pb.begin(1, f"part {number}", annotations=pb.annotation(name="n", int=3), at=at)
    end = pb.end(2, at=at)
    return start + (plain + end + inline + end + pb.packet(raw=pb.field(69, b""))) * (SPANS // 2)


class LongFiles(WeftTest):
    def test_every_span_has_the_name_and_thread_of_its_time(self):
        numbers = range(len(SURPRISES))
        self.write(b"".join(part(number) + SURPRISES[number] for number in numbers)
                   + b"".join(pb.thread(number + 1, 1, number + 10) for number in numbers))
        self.assert_rows(SUMS, [(f"part {number}", number + 10, SPANS, 2 * SPANS, 3 * SPANS)
                                for number in numbers], status=PARTIAL)
        self.assertEqual(self.stats(status=PARTIAL)["perfetto_skipped_service_event"],
                         len(numbers) * SPANS // 2)


class Writer:
    """A sequence like Chrome's: all is interned, and the clock and the thread's time are deltas."""

    def __init__(self, rng, number, rows):
        self.rng, self.number, self.rows = rng, number, rows
        self.now = 0

    def clear(self):
        self.names, self.thread_time = {}, 0
        counter = self.number + 100
        return [
            pb.snapshot((pb.BOOTTIME, self.now), pb.clock(id=pb.PRIVATE, time=0, incremental=True),
                        sequence=self.number, flags=pb.CLEARED, defaults=pb.packet_defaults(
                            clock=pb.PRIVATE,
                            event=pb.track_event(uuid=self.number, extra_uuids=counter)),
                        interned=pb.interned(annotation_names={1: "v"},
                                             annotation_strings={1: "interned"})),
            pb.track(counter, name="time", counter=pb.counter_descriptor(incremental=True))]

    def instant(self):
        rng, at = self.rng, {"sequence": self.number, "flags": pb.NEEDS_STATE}
        name, delta, spent = f"name {rng.randrange(300)}", rng.randrange(1, 999), rng.randrange(200)
        if name not in self.names:
            self.names[name] = len(self.names) + 1
            at["interned"] = pb.interned(names={self.names[name]: name})
        field, value = rng.choice([("int", -delta), ("double", delta / 4), ("string", "s" * spent),
                                   ("string_iid", 1)])
        named = {"name": name} if rng.random() < 0.1 else {"name_iid": self.names[name]}
        self.now += delta
        self.thread_time += spent
        shown = "interned" if field == "string_iid" else value
        self.rows.append((self.number, self.now, name, shown, self.thread_time))
        return pb.instant(delta, **named, at=at, extra_values=spent,
                          annotations=pb.annotation(name_iid=1, **{field: value}))


@functools.cache
def interleaved():
    """The packets, of some ten pieces, and the rows that they stand for."""
    rng, rows = random.Random(13), []
    writers = [Writer(rng, number, rows) for number in range(1, 7)]
    packets = [packet for writer in writers for packet in writer.clear()]
    late = {0: 1, 40: 2, 41: 3, 150: 4, 260: 5, 299: 6}  # the turn that a thread is described after
    for turn in range(300):
        writer = rng.choice(writers[:turn // 30 + 2])
        if rng.random() < 0.05:
            packets += writer.clear()
        packets += [writer.instant() for _ in range(rng.randrange(150))]
        if turn in late:
            packets.append(pb.thread(late[turn], 1, late[turn]))
    return packets, rows


def compressed(rng, packets):
    """Some are larger than a piece, and some unpack to more than a worker takes at once."""
    filler, rest = pb.packet(raw=pb.field(7, bytes(3 << 20))), iter(packets)
    while group := list(itertools.islice(rest, rng.choice([1, 50, 2000, 9000]))):
        if len(group) > 50:
            group.insert(rng.randrange(len(group)), filler)
        data = b"".join(group)
        yield rng.choice([pb.deflated(data), pb.deflated(pb.deflated(data)), data])


INSTANTS = """select tid, s.ts, s.name, extract_arg(s.arg_set_id, 'debug.v') from slice s
    join thread_track t on t.id = s.track_id join thread using (utid)"""


class Jobs(WeftTest):
    def assert_same_for_any_jobs(self, status):
        results = [self.weft("print", "--jobs", jobs, "trace", status=status) for jobs in (1, 2, 7)]
        self.assertEqual(len({(each.returncode, each.stdout, each.stderr) for each in results}), 1)

    def test_whole_traces(self):
        packets, rows = interleaved()
        for parts in (packets, compressed(random.Random(1), packets)):
            self.write(b"".join(parts))
            instants, times = self.tables([INSTANTS, "select ts, value from counter"],
                                          "--jobs", 7, "trace")
            self.assert_same_rows(instants, [row[:4] for row in rows])
            self.assert_same_rows(times, [(row[1], row[4]) for row in rows])
            self.assert_same_for_any_jobs(WHOLE)

    def test_damaged_traces(self):
        for seed, places in enumerate([300, 5]):
            rng, packets = random.Random(seed), interleaved()[0]
            data = bytearray(b"".join(compressed(rng, packets) if seed % 2 else packets))
            for _ in range(places):
                at = rng.randrange(5000, len(data))
                data[at:at + rng.choice([1, 99])] = rng.randbytes(rng.choice([1, 1, 99]))
            with self.subTest(seed=seed):
                self.write(data[:-3])
                self.assert_same_for_any_jobs(PARTIAL)

    def test_a_wrong_size_costs_only_its_packet(self):
        rng = random.Random(2)
        times = range(100_000, 120_000)
        spoilt, packets = times[500::1111], {ts: pb.instant(ts, "?" * 25) for ts in times}
        for ts in spoilt:  # no such size leads to the start of a field
            size = rng.choice([1, 140, 3020, 200_020, 5_000_000, 2**40])
            packets[ts] = b"\n" + pb.varint(size) + b"\x07" + packets[ts][3:]
        self.write(b"".join(packets.values()))
        self.assert_rows("select ts from slice", [(ts,) for ts in times if ts not in spoilt],
                         status=PARTIAL)

    def test_huge_packets_before_a_descriptor(self):
        huge = pb.packet(raw=pb.field(7, bytes(9 << 20)))
        self.write(b"".join(pb.instant(ts, "a", 1) + huge for ts in range(5)) + pb.thread(1, 1, 7))
        for jobs in (1, 7):
            self.assert_rows(INSTANTS, [(7, ts, "a", None) for ts in range(5)],
                             "--jobs", jobs, "trace")

    def test_a_snapshot_far_ahead(self):
        events = [pb.instant(ts, "a", 1, at={"clock": pb.MONOTONIC}) for ts in range(30_000)]
        self.write(b"".join([pb.instant(0, "b", 1), *events[:15_000], pb.thread(1, 1, 7),
                             *events[15_000:], pb.snapshot((pb.MONOTONIC, 0), (pb.BOOTTIME, 5))]))
        self.assert_rows(INSTANTS, [(7, 0, "b", None)] + [(7, ts + 5, "a", None)
                                                          for ts in range(30_000)])
