"""Samples that perf.data holds in other ways than one to a record, and those that it lacks."""

import itertools
import random

import perf_builder as pb
from perf_builder import DEFERRED_MARK, KERNEL_MARK, Perf
from support import PARTIAL, TRACE, WeftTest

SAMPLES = "select ts, event, period from perf_sample order by ts, id"


class Groups(WeftTest):
    def group(self, order="<", flags=()):
        perf = Perf(order)
        for name in "cycles", "instructions":
            perf.event(name, parts=pb.IP | pb.PERIOD | pb.READ | pb.CALLCHAIN, flags=flags,
                       read_format=pb.GROUP | pb.ID | pb.TIME_ENABLED | pb.LOST_COUNT)
        return perf

    def add(self, perf, ts, cycles, instructions, tid=1, member=2):
        perf.sample(1, ts, tid=tid, chain=[ts], period=7,
                    read=[2, 999, cycles, 1, 0, instructions, member, 0])

    def test_each_member_that_has_grown_has_a_sample(self):
        for order in "<>":
            perf = self.group(order)
            for ts, cycles, instructions in (1, 100, 40), (2, 250, 40), (3, 300, 90):
                self.add(perf, ts, cycles, instructions, tid=ts)
            self.write(perf.file())
            self.assertEqual(self.rows(SAMPLES), [
                (1, "cycles", 100), (1, "instructions", 40), (2, "cycles", 150),
                (3, "cycles", 50), (3, "instructions", 50)])
            self.assertEqual(self.lines("top", "--csv", "--name", "instructions", TRACE)[1:],
                             ["0x3,50,55.56,50,55.56", "0x1,40,44.44,40,44.44"])

    def test_threads_that_inherit_a_group_count_for_themselves(self):
        perf = self.group(flags=[pb.INHERIT])
        for ts, tid, cycles in (1, 1, 100), (2, 2, 110), (3, 1, 130):
            self.add(perf, ts, cycles, 0, tid)
        self.write(perf.file())
        self.assertEqual([period for *_, period in self.rows(SAMPLES)], [100, 110, 30])

    def test_a_lone_counter(self):
        perf = Perf()
        event = perf.event("cycles", parts=pb.IP | pb.READ, read_format=pb.ID | pb.TIME_ENABLED)
        for ts, value in (1, 10), (2, 35):
            perf.sample(event, ts, read=[value, 999, event])
        self.write(perf.file())
        self.assertEqual(self.rows(SAMPLES), [(1, "cycles", 10), (2, "cycles", 25)])

    def test_an_unknown_member_loses_no_other(self):
        perf = self.group()
        self.add(perf, 1, 100, 40, member=9)
        result = self.weft("query", "--csv", "-q", SAMPLES, self.write(perf.file()), status=PARTIAL)
        self.assertEqual(result.stdout.split()[1:], [b"1,cycles,100"])
        self.assertRegex(result.stderr, r"trace: byte \d+: the sample has a count of no event")


class Branches(WeftTest):
    def record(self, chain, calls, order="<", kind=pb.CALL_STACK | pb.HARDWARE_INDEX):
        perf = Perf(order)
        perf.capabilities = {"max_precise": "3", "branches": "4"}
        event = perf.event(parts=pb.IP | pb.CALLCHAIN | pb.BRANCHES, branch_type=kind)
        perf.sample(event, 1, chain=chain, branches=[
            len(calls), 0, *(word for call in calls for word in (call, call + 0x1000, 0))])
        self.write(perf.file())
        return [name for name, in self.rows(
            "select f.name from perf_sample, stack_frames(callsite_id) f order by depth")]

    def test_the_calls_of_the_lbr_replace_the_users_callers(self):
        for order in "<>":
            self.assertEqual(
                self.record([KERNEL_MARK, 0xf0, pb.USER_MARK, 0x10, 0xbad], [0x20, 0x30], order),
                ["0xf0", "0x10", "0x20", "0x30"])
            self.assertEqual(self.stats(), {})
        self.assertEqual(self.record([KERNEL_MARK, 0xf0], [0x20]), ["0xf0"])

    def test_a_full_lbr_has_lost_outer_frames(self):
        self.assertEqual(len(self.record([pb.USER_MARK, 0x10], [1, 2, 3, 4])), 5)
        self.assertEqual(self.stats(), {"stacks_cut_short": 1})

    def test_other_branches_are_counted(self):
        self.assertEqual(self.record([pb.USER_MARK, 0x10], [0x20], kind=pb.HARDWARE_INDEX),
                         ["0x10"])
        self.assertEqual(self.stats(), {"perf_branch_stacks": 1})


class Weights(WeftTest):
    def test_a_weight_follows_any_other_parts(self):
        others = 0, pb.BRANCHES, pb.REGISTERS, pb.STACK, pb.BRANCHES | pb.REGISTERS | pb.STACK
        for order, parts in itertools.product("<>", others):
            perf = Perf(order)
            in_struct = perf.pack("IHH", 300, 2, 3) if order == "<" else perf.pack("HHI", 3, 2, 300)
            for part, weight in (pb.WEIGHT, perf.pack("Q", 1 << 40)), (pb.WEIGHTS, in_struct):
                perf.sample(perf.event(parts=pb.IP | parts | part | pb.DATA_SOURCE), 1,
                            branches=[1, 7, 8, 9], user=(0, (), b"stack..."), weight=weight)
            self.write(perf.file())
            self.assert_rows("select weight from perf_sample", [(1 << 40,), (300,)])
        self.assertEqual([event["weight"] for event in self.events()], [1 << 40, 300])
        self.assertEqual(self.stats()["perf_data_accesses"], 2)
        self.assertRegex(self.weft("convert", TRACE, "-o", "out.fxt").stderr,
                         "weights of samples.*: 2")


class Names(WeftTest):
    def test_two_events_of_one_name_stay_apart_unless_their_cores_differ(self):
        for configs, names in (((0, 0), ["cycles", "cycles #2"]),
                               ((4 << 32, 8 << 32), ["cycles", "cycles"])):
            perf = Perf()
            for ts, config in enumerate(configs, 1):
                perf.sample(perf.event("", pb.HARDWARE, config), ts)
            self.write(perf.file())
            self.assertEqual([name for _, name, _ in self.rows(SAMPLES)], names)


class Folders(WeftTest):
    def setUp(self):
        super().setUp()
        head = Perf()
        event = head.event()
        head.comm(0, 1, 1, "app")
        head.end_round()
        head.end_round()
        features = head.features() | {24: head.pack("Q", 1)}
        head.features = lambda: features
        self.write(head.file(), "t.data/data")
        for number, times in (0, [3, 6]), (1, []), (2, [1, 5]), (10, [2, 4]):
            part = Perf()
            part.attrs = head.attrs
            for ts in times:
                part.sample(event, ts)
            if number > 1:
                part.compress(20)
            self.write(b"".join(part.records), f"t.data/data.{number}")

    def times(self, path, **options):
        return [event["ts"] for event in self.events(path, **options)]

    def test_the_files_are_one_trace(self):
        for path in "t.data", "t.data/data":
            self.assertEqual(self.times(path), [1, 2, 3, 4, 5, 6])
            self.assertEqual(self.weft("info", "--strict", path).stderr, "")
        self.assert_refused(["convert", "t.data", "--to", "fxt", "-o", "t.data/data.1"], "input")

    def test_damage_names_its_file(self):
        short = Perf().record(pb.SAMPLE, Perf().pack("QQQQ", 1, 0, 0, 9))
        self.write(self.read("t.data/data.0")[:-1], "t.data/data.0")
        self.write(short, "t.data/data.1")
        said = self.weft("info", "t.data", status=PARTIAL).stderr
        self.assertRegex(said, r"data\.0: byte \d+: the data ends inside a record")
        self.assertIn("data.1: byte 0: the sample is too short", said)
        self.assertEqual(self.times("t.data", status=PARTIAL), [1, 2, 3, 4, 5])

    def test_a_head_alone_is_not_taken_for_an_empty_trace(self):
        self.write(self.read("t.data/data"))
        self.assertIn("samples are in data.0", self.weft("info", TRACE, status=PARTIAL).stderr)


class DeferredChains(WeftTest):
    def folded(self):
        return self.lines("convert", TRACE, "--to", "folded", "-o", "-")

    def test_the_users_frames_come_later(self):
        for order in "<>":
            perf = Perf(order)
            event = perf.event(flags=[pb.DEFER_CALLCHAIN])
            for ts, cookie in (1, 0xb00000006), (2, 0xb00000006), (3, 0xb00000007):
                perf.sample(event, ts, chain=[KERNEL_MARK, 0xa0 + ts, DEFERRED_MARK, cookie],
                            misc=pb.KERNEL)
                perf.end_round()
            perf.deferred_chain(4, 0xb00000006, [0x10, 0x21])
            self.write(perf.file())
            self.assertEqual(self.folded(), ["thread 1;0x21;0x10;0xa1 1",
                                             "thread 1;0x21;0x10;0xa2 1", "thread 1;0xa3 1"])
            self.assertEqual(self.stats(), {"stacks_cut_short": 1})

    def test_in_any_order_that_rounds_allow(self):
        rng, perf, rounds = random.Random(4), Perf(), [[] for _ in range(300)]
        event = perf.event(flags=[pb.DEFER_CALLCHAIN])
        for number in range(2, 290):
            rounds[number].append((perf.sample, event, number, 1, 1, 0, [DEFERRED_MARK, number]))
            chain_round = number + rng.choice([-1, -1, -1, 0, 0, 1, 5])
            rounds[chain_round].append((perf.deferred_chain, number + 1, number, [number]))
        for records in rounds:
            for add, *arguments in rng.sample(records, len(records)):
                add(*arguments)
            perf.end_round()
        self.write(perf.pipe())
        self.assertEqual([(event["ts"], event["stack"]) for event in self.events()],
                         [(number, hex(number)) for number in range(2, 290)])


class Losses(WeftTest):
    def lost(self, *records):
        perf = Perf()
        perf.sample(perf.event(read_format=pb.ID | pb.LOST_COUNT), 1)
        for kind, ts, count, *misc in records:
            body = perf.pack("QQ", 1, count) if kind == pb.LOST else perf.pack("Q", count)
            perf.add_timed(kind, ts, body, *misc)
        self.write(perf.file())
        return sum(self.stats().values())

    def test_perfs_total_has_what_the_kernel_told_of(self):
        told = (pb.LOST, 2, 30), (pb.LOST, 3, 10)
        self.assertEqual(self.lost(*told, (pb.LOST_SAMPLES, 0, 40)), 40)
        self.assertEqual(self.lost(*told, (pb.LOST_SAMPLES, 0, 20), (pb.LOST_SAMPLES, 0, 25)), 45)
        self.assertEqual(self.lost(*told, (pb.LOST_SAMPLES, 4, 5)), 45)
        self.assertEqual(self.lost((pb.LOST_SAMPLES, 0, 9, 1 << 15)), 0)

    def test_losses_and_throttles_stay_in_a_converted_trace(self):
        for kind in pb.LOST, pb.LOST_SAMPLES, pb.THROTTLE:
            self.assertEqual(self.lost((kind, 2, 1)), 1)
            for name in "out.fxt", "out.pftrace":
                self.weft("convert", TRACE, "-o", name)
                self.assertEqual(sum(self.stats(name).values()), 1, (kind, name))
                self.weft("info", "--strict", name, status=PARTIAL)
