"""Perfetto traces that are long enough to be decoded on a second thread."""

import perfetto_builder as pb
from support import PARTIAL, WeftTest

SPANS = 12_000  # to a part
SUMS = """select slice.name, tid, count(*), sum(dur), sum(extract_arg(arg_set_id, 'debug.n'))
    from slice join thread_track t on t.id = track_id join thread using (utid) group by 1, 2"""
# Each comes after many batches that did not need the catalog.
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
    return start + (plain + end + inline + end + pb.packet(raw=pb.field(7, b""))) * (SPANS // 2)


class LongFiles(WeftTest):
    def test_every_span_has_the_name_and_thread_of_its_time(self):
        numbers = range(len(SURPRISES))
        self.write(b"".join(part(number) + SURPRISES[number] for number in numbers)
                   + b"".join(pb.thread(number + 1, 1, number + 10) for number in numbers))
        self.assert_rows(SUMS, [(f"part {number}", number + 10, SPANS, 2 * SPANS, 3 * SPANS)
                                for number in numbers], status=PARTIAL)
        self.assertEqual(self.stats(status=PARTIAL)["perfetto_skipped_sys_stats"],
                         len(numbers) * SPANS // 2)
