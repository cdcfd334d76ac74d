"""Numbers that mean different things in one Perfetto trace: on machines, and in pid namespaces."""

import perfetto_builder as pb
from perfetto_builder import BOOTTIME, MONOTONIC, REALTIME, packet
from support import TRACE, WeftTest

GUEST = {"machine": 77}
TIMES = "select name, ts, dur from slice"
OWNERS = """select slice.name, pid, process.name, tid from slice
    join thread_track t on t.id = track_id join thread using (utid) join process using (upid)"""
STAYS = """select process.name, ts, dur from sched join thread using (utid)
    join process using (upid) where dur > 0"""


def span(start, stop, name, uuid=None, **at):
    return pb.begin(start, name, uuid, at=at) + pb.end(stop, uuid=uuid, at=at)


def thread(uuid, pid, tid, **at):
    return packet(track=pb.track_descriptor(
        uuid=uuid, thread=pb.thread_descriptor(pid=pid, tid=tid)), **at)


def boot_time(time):
    return pb.clock_snapshot(clocks=pb.clock(id=BOOTTIME, time=time))


class Machines(WeftTest):
    def test_tracks_have_their_machine(self):
        self.write(pb.track(1, name="here") + span(1, 2, "a", 1) + thread(2, 5, 6, **GUEST)
                   + packet(track=pb.track_descriptor(uuid=3, name="there"), **GUEST)
                   + span(1, 2, "b", 2, **GUEST) + span(1, 2, "c", 3, **GUEST))
        self.assert_rows("select s.name, machine_id from slice s join track t on t.id = track_id",
                         [("a", 0), ("b", 1), ("c", 1)])

    def test_a_snapshot_is_of_its_own_machine(self):
        self.write(pb.snapshot((BOOTTIME, 5000), (MONOTONIC, 1000))
                   + pb.snapshot((BOOTTIME, 90_000), (MONOTONIC, 1500), primary=MONOTONIC, **GUEST)
                   + span(1200, 2200, "host", clock=MONOTONIC))
        self.assert_rows(TIMES, [("host", 5200, 1000)])
        self.assertEqual(self.info()["sources"][0]["clock"], "boottime")

    def test_clocks_are_related_by_the_round_trips_at_the_end(self):
        """The guest's boot time is 10,000 ahead, and a message takes 50 either way."""
        trips = [pb.synced_clocks(client=boot_time(10_000 + at), host=boot_time(at + 50))
                 for at in (100, 200, 60 * 10**9, 60 * 10**9 + 100)]
        self.write(pb.snapshot((BOOTTIME, 10_000), (MONOTONIC, 0), **GUEST)
                   + span(10_500, 10_600, "plain", **GUEST)
                   + span(700, 900, "monotonic", clock=MONOTONIC, **GUEST) + span(1, 2, "host")
                   + packet(remote_sync=pb.field(1, trips), **GUEST))
        self.assert_rows(TIMES, [("plain", 500, 100), ("monotonic", 700, 200), ("host", 1, 1)])
        self.assertEqual(self.stats(), {})

    def test_or_else_by_the_time_of_day(self):
        self.write(pb.snapshot((BOOTTIME, 100), (REALTIME, 10**18))
                   + pb.snapshot((BOOTTIME, 9000), (REALTIME, 10**18 + 20), **GUEST)
                   + span(9005, 9007, "guest", **GUEST))
        self.assert_rows(TIMES, [("guest", 125, 2)])
        self.assertEqual(self.stats(), {"perfetto_unsynced_machines": 1})

    def write_twins(self):
        """Both machines use the same numbers for everything, and their packets take turns."""
        def packets(name, start, **at):
            yield packet(flags=pb.CLEARED, interned=pb.interned(names={1: name}), **at)
            yield packet(process_tree=pb.process_tree(
                processes=pb.tree_process(pid=5, cmdline=name)), **at)
            yield thread(1, 5, 5, **at)
            for ts in (start, start + 100):
                yield pb.begin(ts, uuid=1, name_iid=1, at=at)
                yield packet(ftrace=pb.bundle(cpu=0, events=[
                    pb.switch(ts, prev_tid=0, tid=5), pb.switch(ts + 30, prev_tid=5, tid=0)]), **at)
                yield pb.end(ts + 30, uuid=1, at=at)

        self.write(b"".join(map(bytes.__add__, packets("host", 10), packets("guest", 20, **GUEST))))
        return [("host", 10, 30), ("guest", 20, 30), ("host", 110, 30), ("guest", 120, 30)]

    def test_each_has_its_own_sequences_tracks_processes_and_cpus(self):
        expected = self.write_twins()
        self.assert_rows(TIMES, expected)
        self.assert_rows(STAYS, expected)
        self.assert_rows(OWNERS, [(name, 5, name, 5) for name, _, _ in expected])
        self.assert_rows("select distinct machine_id, cpu from sched join thread using (utid)",
                         [(0, 0), (1, 1024)])

    def test_they_stay_apart_in_a_conversion(self):
        expected = self.write_twins()
        for form in ("perfetto", "fxt"):
            with self.subTest(form):
                self.weft("convert", TRACE, "--to", form, "-o", form)
                self.assert_rows(TIMES, expected, form)
                self.assert_rows(STAYS, expected, form)


class Namespaces(WeftTest):
    TREE = packet(process_tree=pb.process_tree(
        processes=[pb.tree_process(pid=100, cmdline="boxed", inner=[40, 5]),
                   pb.tree_process(pid=200, cmdline="second", inner=5),
                   pb.tree_process(pid=5, cmdline="outside")],
        threads=pb.tree_thread(tid=101, tgid=100, inner=[41, 6])))

    def test_descriptors_before_or_after_the_tree_and_their_events(self):
        threads = (thread(1, 5, 5, producer=100) + thread(2, 5, 6, producer=100)
                   + thread(3, 5, 5, producer=200) + thread(4, 5, 5, producer=5))
        events = b"".join(pb.instant(uuid, name, uuid) for uuid, name in enumerate("abcd", 1))
        for parts in ((self.TREE, threads, events), (threads, events, self.TREE),
                      (events, threads, self.TREE)):
            self.write(b"".join(parts))
            self.assert_rows(OWNERS, [("a", 100, "boxed", 100), ("b", 100, "boxed", 101),
                                      ("c", 200, "second", 200), ("d", 5, "outside", 5)])

    def test_a_tid_that_no_tree_lists_is_not_the_kernels(self):
        self.write(self.TREE + pb.ftrace(0, pb.switch(1, tid=9, name="stranger"))
                   + thread(1, 5, 9, producer=100) + pb.instant(2, "a", 1))
        self.assert_rows(OWNERS, [("a", 100, "boxed", 9)])
        self.assert_rows("select name, upid from sched join thread using (utid)",
                         [("stranger", None)])

    def test_a_producer_may_describe_another_process(self):
        self.write(self.TREE + thread(1, 5, 5, producer=300) + pb.instant(2, "a", 1))
        self.assert_rows(OWNERS, [("a", 5, "outside", 5)])

    def test_old_descriptors_and_atrace(self):
        self.write(self.TREE + packet(thread=pb.thread_descriptor(pid=5, tid=6), producer=100)
                   + pb.instant(1, "old") + pb.ftrace(0, pb.atrace(2, 101, "I|5|text")))
        self.assert_rows(OWNERS, [(name, 100, "boxed", 101) for name in ("old", "text")])
