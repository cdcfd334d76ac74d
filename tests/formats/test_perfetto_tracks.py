"""Perfetto's track events: their tracks, sequences and clocks."""

import gzip

import fxt_builder as fxt
import perfetto_builder as pb
from support import TRACE, WeftTest

SLICES = "select ts, dur, name from slice"
OWNERS = """select slice.name, track.name, tid, coalesce(thread.upid, process_track.upid) = upid_
    from (select min(upid) as upid_ from process), slice join track on track.id = track_id
    left join thread_track on thread_track.id = track_id left join thread using (utid)
    left join process_track on process_track.id = track_id"""
THREADS = """select slice.name, thread.name, process.name from slice
    join thread_track on thread_track.id = track_id join thread using (utid)
    left join process using (upid)"""
COUNTERS = "select ts, name, value, unit from counter join counter_track t on t.id = track_id"


class Tracks(WeftTest):
    DESCRIPTORS = [pb.process(1, 10), pb.thread(2, 10, 11), pb.track(3, parent=2, name="a"),
                   pb.track(4, parent=3, static_name="b"), pb.track(5, parent=1, atrace_name="c"),
                   pb.track(6, name="d")]
    EVENTS = [pb.instant(uuid, f"on {uuid}", uuid) for uuid in range(1, 8)]
    PLACES = [("on 1", None, None, 1), ("on 2", None, 11, 1), ("on 3", "a", 11, 1),
              ("on 4", "b", 11, 1), ("on 5", "c", None, 1), ("on 6", "d", None, None),
              ("on 7", None, None, None)]

    def test_a_track_has_the_owner_of_its_nearest_ancestor(self):
        self.write(b"".join(self.DESCRIPTORS + self.EVENTS))
        self.assert_rows(OWNERS, self.PLACES)
        self.assert_rows("select a.name, b.name from track a join track b on b.id = a.parent_id",
                         [("b", "a")])

    def test_descriptors_may_come_late_in_any_input(self):
        filler = pb.packet(raw=pb.field(5000, bytes(300_000)))
        data = b"".join([*self.EVENTS, filler, pb.deflated(b"".join(self.DESCRIPTORS[::-1]))])
        for source, options in [(self.write(data), {}), (self.write(gzip.compress(data), "z"), {}),
                                ("-", {"input": data})]:
            self.assert_rows(OWNERS, self.PLACES, source, **options)
        self.assert_rows("select name from slice", [("on 2",), ("on 3",), ("on 4",)],
                         TRACE, "--tid", "11")

    def test_a_cycle_of_parents_keeps_its_events(self):
        self.write(pb.track(1, parent=2) + pb.track(2, parent=1) + pb.instant(5, "a", 1))
        self.assert_rows(SLICES, [(5, 0, "a")])
        self.assertEqual(self.stats(), {"perfetto_track_cycles": 1})

    def test_a_repeated_descriptor_brings_a_late_name(self):
        self.write(pb.process(1, 10) + pb.thread(2, 10, 11) + pb.instant(1, "a", 2)
                   + pb.thread(2, 10, 11, "t") + pb.process(1, 10, "p") + pb.thread(2, 10, 11))
        self.assert_rows(THREADS, [("a", "t", "p")])
        self.assert_rows("select count(*) from thread", [(1,)])

    def test_a_second_uuid_is_a_reused_number(self):
        self.write(pb.process(1, 10, "old") + pb.process(2, 10, "new")
                   + pb.thread(3, 10, 11, "x", parent=1) + pb.thread(4, 10, 11, "y")
                   + pb.thread(5, 10, 11, "z")
                   + b"".join(pb.instant(1, str(uuid), uuid) for uuid in (3, 4, 5)))
        self.assert_rows(THREADS, [("3", "x", "old"), ("4", "y", "new"), ("5", "z", "new")])

    def test_traces_that_are_joined_may_share_uuids(self):
        self.write(pb.thread(1, 10, 11, "x") + pb.instant(1, "a", 1)
                   + pb.thread(1, 20, 21, "y") + pb.instant(2, "b", 1))
        self.assert_rows(THREADS, [("a", "x", None), ("b", "y", None)])

    def test_an_event_with_no_track_is_on_its_sequences_thread(self):
        self.write(pb.packet(thread=pb.thread_descriptor(pid=10, tid=11, name="t"))
                   + pb.packet(process=pb.process_descriptor(pid=10, cmdline=["p", "-v"]))
                   + pb.instant(1, "own") + pb.instant(2, "other", at={"sequence": 2})
                   + pb.instant(3, "global", 0))
        self.assert_rows(THREADS, [("own", "t", "p")])
        self.assert_rows("select count(*), count(distinct track_id) from slice", [(3, 2)])

    def test_a_named_end_closes_only_its_namesake(self):
        self.write(pb.begin(1, "a", 1) + pb.begin(2, "b", 1) + pb.end(3, "c", 1)
                   + pb.end(4, "a", 1) + pb.begin(5, "d", 1) + pb.end(7, "d", 1))
        self.assert_rows("select name, dur, depth from slice",
                         [("a", 3, 0), ("b", -1, 1), ("d", 2, 0)])

    def test_a_named_end_may_be_written_before_its_begin(self):
        other = {"sequence": 2}
        self.write(pb.begin(1, "a", 1) + pb.end(3, "b", 1, at=other) + pb.begin(2, "b", 1)
                   + pb.end(4, "a", 1))
        self.assert_rows(SLICES, [(1, 3, "a"), (2, 1, "b")])

    def test_named_ends_pair_in_order_of_time(self):
        other = {"sequence": 2}
        for events in (pb.end(20, "b", 1) + pb.end(30, "a", 1) + pb.begin(15, "b", 1, at=other),
                       pb.begin(15, "b", 1) + pb.end(30, "a", 1) + pb.end(20, "b", 1, at=other)):
            self.write(pb.begin(10, "a", 1) + events)
            self.assert_rows(SLICES, [(10, 20, "a"), (15, 5, "b")])

    def test_counters(self):
        def counter(uuid, name=None, **fields):
            return pb.track(uuid, name=name, counter=pb.counter_descriptor(**fields))

        defaults = pb.packet_defaults(event=pb.track_event(extra_uuids=[2], extra_real_uuids=[3]))
        self.write(counter(1, "kib", multiplier=1024, unit=3) + counter(2, type=1, incremental=True)
                   + pb.packet(flags=pb.CLEARED, defaults=defaults)
                   + pb.event(pb.COUNTER, 1, uuid=1, value=-2)
                   + pb.instant(2, "a", extra_values=[5], extra_reals=[0.5])
                   + pb.instant(3, "b", extra_values=[1, 6], extra_uuids=[1, 2])
                   + pb.event(pb.COUNTER, 4, uuid=2, value=7, at={"sequence": 2})
                   + pb.event(pb.COUNTER, 5, uuid=2, value=1, at={"flags": pb.CLEARED})
                   + pb.instant(6, "c", extra_values=[9]) + counter(3, "load", unit_name="%"))
        self.assert_rows(COUNTERS, [
            (1, "kib", -2048, "bytes"), (2, "thread_time", 5, "ns"), (2, "load", 0.5, "%"),
            (3, "kib", 1024, "bytes"), (3, "thread_time", 11, "ns"), (4, "thread_time", 7, "ns"),
            (5, "thread_time", 1, "ns")])
        self.assertEqual(self.stats(), {"perfetto_unpaired_counter_values": 1})

    def test_packets_inside_fxt_share_its_threads(self):
        inner = pb.instant(2, "inner", 1) + pb.thread(1, 1, 2, "t")
        self.write(fxt.trace(fxt.instant(1, "outer", on=(1, 2)), fxt.blob("p", inner[:9], kind=3),
                             fxt.blob("p", inner[9:], kind=3)))
        self.assert_rows(THREADS, [("outer", "t", None), ("inner", "t", None)])


def named(ts, iid, **at):
    return pb.instant(ts, name_iid=iid, at={"flags": pb.NEEDS_STATE} | at)


def names(by_iid, **at):
    return pb.packet(interned=pb.interned(names=by_iid), **{"flags": pb.CLEARED} | at)


class Sequences(WeftTest):
    def test_interned_names_are_a_sequences_own_until_it_is_cleared(self):
        self.write(names({1: "a", 2**63: "large"}) + names({1: "b"}, sequence=2) + named(1, 1)
                   + named(2, 1, sequence=2) + named(3, 2**63)
                   + names({2: "c"}, flags=None, cleared=True) + named(4, 1) + named(5, 2))
        self.assert_rows("select ts, name from slice",
                         [(1, "a"), (2, "b"), (3, "large"), (4, None), (5, "c")])
        self.assertEqual(self.stats(), {"perfetto_unknown_ids": 1})

    def test_state_is_applied_before_the_event_wherever_it_lies(self):
        self.write(pb.thread(7, 1, 2, "t") + pb.packet(
            event=pb.track_event(type=pb.INSTANT, name_iid=1), ts=5,
            interned=pb.interned(names={1: "a"}),
            defaults=pb.packet_defaults(event=pb.track_event(uuid=7)), flags=3, sequence=2))
        self.assert_rows(THREADS, [("a", "t", None)])

    def test_categories_are_joined(self):
        self.write(pb.packet(interned=pb.interned(categories={1: "x", 2: "y"}, names={1: "a"}))
                   + b"".join(pb.instant(1, name_iid=1, category_iids=iids)
                              for iids in (1, 2, None, [2, 1], pb.packed([1, 2])))
                   + pb.instant(1, "a", category_iids=1, categories=["z", "w"]))
        self.assert_rows("select category from slice",
                         [("x",), ("y",), (None,), ("y,x",), ("x,y",), ("x,z,w",)])

    def test_lost_packets(self):
        self.write(named(1, 1, dropped=True) + names({1: "a"}) + named(2, 1)
                   + named(3, 1, dropped=True) + named(4, 1) + pb.instant(5, "stateless")
                   + names({1: "b"}) + named(6, 1))
        self.assert_rows("select ts, name from slice", [(2, "a"), (5, "stateless"), (6, "b")])
        self.assert_rows("select name, value from stats where severity = 'data_loss'",
                         [("perfetto_packets_lost", 1), ("perfetto_packets_without_state", 3)])

    def test_what_is_not_modelled_is_counted_by_name(self):
        frame_timeline, trace_config = pb.field(76, b""), pb.field(33, b"")
        self.write(pb.packet(raw=frame_timeline) * 2 + pb.packet(raw=trace_config)
                   + pb.instant(1, "a", at={"raw": pb.field(5000, 1.5) + pb.field(5001, b"")})
                   + pb.event(9, 2, "of no known type"))
        self.assert_rows("select name, value from stats where severity = 'info'", [
            ("perfetto_skipped_frame_timeline_event", 2), ("perfetto_skipped_trace_config", 1),
            ("perfetto_unknown_packets", 2)])
        self.assert_rows(SLICES, [(1, 0, "a"), (2, 0, "of no known type")])


def on_clock(clock, ts, name, **at):
    return pb.instant(ts, name, at={"clock": clock} | at)


class Clocks(WeftTest):
    def assert_times(self, *packets, **times):
        self.assert_rows("select name, ts from slice", times.items(), self.write(b"".join(packets)))

    def test_the_latest_snapshot_that_is_not_after_the_time(self):
        self.assert_times(
            pb.snapshot((pb.BOOTTIME, 9000), (pb.MONOTONIC, 600)),
            pb.snapshot((pb.BOOTTIME, 1000), (pb.MONOTONIC, 100)),
            pb.snapshot((pb.MONOTONIC, 200), (pb.REALTIME, 10**18)),
            on_clock(pb.MONOTONIC, 50, "a"), on_clock(pb.MONOTONIC, 599, "b"),
            on_clock(pb.MONOTONIC, 600, "c"), on_clock(pb.REALTIME, 10**18 + 399, "d"),
            on_clock(pb.REALTIME, 10**18 + 400, "e"), on_clock(pb.REALTIME, 10**18, "f"),
            a=950, b=1499, c=9000, d=1499, e=9000, f=1100)

    def test_a_late_snapshot_and_its_primary_clock(self):
        self.assert_times(
            on_clock(pb.BOOTTIME, 5200, "a"), pb.instant(7, "b"),
            pb.snapshot((pb.BOOTTIME, 5000), (pb.MONOTONIC, 1000), primary=pb.MONOTONIC),
            a=1200, b=7)
        self.assertIn("monotonic", self.weft("info", TRACE).stdout.decode())

    def test_a_clock_that_nothing_ties_loses_its_events(self):
        self.assert_times(on_clock(pb.MONOTONIC, 1, "a"), pb.instant(None, "b"), pb.instant(2, "c"),
                          c=2)
        self.assertEqual(self.stats(), {"perfetto_untimed_events": 2})

    def test_an_incremental_clock_is_private_and_moved_only_by_its_packets(self):
        def start(sequence, boottime, unit):
            return pb.snapshot(
                (pb.BOOTTIME, boottime), pb.clock(id=pb.PRIVATE, time=7, incremental=1, unit=unit),
                sequence=sequence, defaults=pb.packet_defaults(clock=pb.PRIVATE))

        self.assert_times(
            start(1, 100, 1), start(2, 50_000, 1000), pb.instant(5, "a"),
            pb.instant(5, "b", at={"sequence": 2}), on_clock(pb.BOOTTIME, 999, "c"),
            pb.packet(ts=10), pb.instant(1, "d"), start(1, 2000, 1), pb.instant(3, "e"),
            a=105, b=55_000, c=999, d=116, e=2003)

    def test_microseconds_add_up_from_the_threads_reference(self):
        self.assert_times(
            pb.snapshot((pb.BOOTTIME, 5), (pb.MONOTONIC, 0)),
            pb.packet(thread=pb.thread_descriptor(pid=1, tid=2, reference_us=100)),
            pb.instant(None, "a", delta_us=10), pb.instant(None, "b", absolute_us=500),
            pb.instant(None, "c", delta_us=-3), a=110_005, b=500_005, c=107_005)

    def test_a_snapshot_at_the_end_gives_the_time_of_day(self):
        noon = 1_700_049_600 * 10**9
        self.write(pb.instant(2 * 10**9, "a")
                   + pb.snapshot((pb.BOOTTIME, 10**9), (pb.REALTIME, noon)))
        self.assertIn("2023-11-15 12:00:01.000000000",
                      self.lines("print", "--clock-gmt", "--clock-date", TRACE)[0])
