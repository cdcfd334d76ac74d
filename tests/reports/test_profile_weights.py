"""What a sample or an allocation weighs, in each report and after each conversion."""

import random
from collections import Counter

import perfetto_builder as pb
from perf_builder import Perf
from profile_builder import Profile
from support import TRACE, WeftTest, json_tables


def sampled(*samples):
    """Each is the name of its event, an address and a period."""
    perf = Perf()
    pmus = [name.rpartition("/")[0].partition("/")[0] for name, *_ in samples]
    events = {name: perf.event(name, config=pmus.index(pmu) << 32)
              for name, pmu in dict(zip((name for name, *_ in samples), pmus)).items()}
    for ts, (name, address, period) in enumerate(samples, 1):
        perf.sample(events[name], ts, cpu=ts % 3, chain=[address], period=period)
    return perf.file()


class WeightTest(WeftTest):
    def weights(self, *arguments):
        [table] = json_tables(self.weft("top", "--functions", "--json", *arguments).stdout)
        return {name: own for name, own, *_ in table if own}

    def flame(self, *arguments):
        return self.weft("flame", "-o", "-", *arguments).stdout.decode()


class Periods(WeightTest):
    def test_samples_weigh_their_periods(self):
        self.write(sampled(*[("faults", 1, 1)] * 9, ("faults", 2, 991)))
        self.assertEqual(self.lines("top", "--csv", TRACE)[1:],
                         ["0x2,991,99.1,991,99.1", "0x1,9,0.9,9,0.9"])
        self.assertEqual(self.lines("convert", TRACE, "--to", "folded", "-o", "-"),
                         ["thread 1;0x1 9", "thread 1;0x2 991"])
        for options in [], ["--inverted"]:
            self.assertIn("0x2\n991 events, 99.10%", self.flame(TRACE, *options))

    def test_equal_periods_are_counted_and_those_of_a_clock_are_time(self):
        self.write(sampled(("cpu-clock", 1, 500), ("cpu-clock", 1, 500)))
        self.assertIn("0x1\n2 samples", self.flame(TRACE))
        self.write(sampled(("cpu-clock", 1, 500), ("cpu-clock", 1, 200)))
        self.assertIn("0x1\n700 ns", self.flame(TRACE))

    def test_a_sample_with_no_period_weighs_the_mean(self):
        self.write(sampled(("faults", 1, 10), ("faults", 2, 30), ("faults", 3, 0)))
        self.assertEqual(self.weights(TRACE), {"0x1": 10, "0x2": 30, "0x3": 20})

    def test_another_rate_is_no_change(self):
        self.write(sampled(*[("cycles", 1, 400)] * 2), "slow")
        self.write(sampled(*[("cycles", 1, 100)] * 8), "fast")
        self.assertIn("800 events → 800 events, +0.0%", self.flame("--base", "slow", "fast"))
        self.assertIn("2 samples → 2 samples", self.flame("--base", "slow", "slow"))

    def test_a_profile_with_no_periods_is_compared_by_samples(self):
        self.write(sampled(("cycles", 1, 100), ("cycles", 1, 300)), "with")
        self.write(sampled(*[("cycles", 1, 0)] * 4), "without")
        self.assertIn("400 events → 800 events", self.flame("--base", "with", "without"))
        self.assertIn("4 samples → 2 samples", self.flame("--base", "without", "with"))

    def test_events_and_periods_survive_conversions(self):
        rng = random.Random(1)
        samples = [(rng.choice(["cycles:u", "faults"]), rng.randrange(1, 9), rng.randrange(1000))
                   for _ in range(500)]
        source = self.write(sampled(*samples))
        for name in "out.pftrace", "out.fxt":
            self.weft("convert", "--strict", source, "-o", name)
            self.assertEqual(
                self.rows("select event, ifnull(period, 0) from perf_sample order by ts", name),
                [(event, period) for event, _, period in samples])
            source = name

    def test_perfettos_timebases(self):
        def sequence(number, counts, **timebase):
            defaults = pb.packet_defaults(samples=pb.sample_defaults(
                timebase=pb.timebase(**timebase)))
            return pb.packet(sequence=number, flags=pb.CLEARED, defaults=defaults) + b"".join(
                pb.packet(sequence=number, ts=10 * number + n,
                          perf_sample=pb.perf_sample(cpu=n % 2, pid=1, tid=1, count=count))
                for n, count in enumerate(counts))
        self.write(sequence(1, [7], counter=1, frequency=100)
                   + sequence(2, [9], counter=2, period=3)
                   + sequence(3, [5000, 100, 5040, 170], counter=10, frequency=100))
        self.assertEqual(self.rows("select event, ifnull(period, 0) from perf_sample order by ts"),
                         [("cpu-clock", 10_000_000), ("page-faults", 3),
                          ("cycles", 0), ("cycles", 0), ("cycles", 40), ("cycles", 70)])


class Events(WeightTest):
    def test_the_cores_of_a_hybrid_cpu_make_one_profile(self):
        for big, little in (("cpu_core/cycles/", "cpu_atom/cycles/"),
                            ("cpu_core/cycles:ppp/", "cpu_atom/cycles/ppp"),
                            ("armv8_cortex_a76/cycles/u", "armv8_cortex_a55/cycles/u")):
            self.write(sampled((big, 1, 60), (little, 2, 30), (little, 1, 10)))
            self.weft("convert", TRACE, "-o", "out.fxt")
            for trace in TRACE, "out.fxt":
                self.assertEqual(self.weights("--strict", trace), {"0x1": 70, "0x2": 30})
            self.assertEqual(self.weights("--name", big, TRACE), {"0x1": 1})

    def test_how_an_event_is_sampled_does_not_make_it_another(self):
        for profile, other in (("cpu-clock", "cpu-clock:ppp"), ("cycles:uk", "cycles:kPDu"),
                               ("cpu-clock:u", "cpu-clock/period=100,call-graph=fp/uS"),
                               ("cycles", "cpu_core/cycles,freq=99/P"),
                               ("cpu/mem-loads,ldlat=30/", "cpu/mem-loads,ldlat=30/pp")):
            files = (self.write(sampled((profile, 1, 60)), "a"),
                     self.write(sampled((other, 2, 30)), "b"))
            self.assertEqual(self.weights("--strict", *files), {"0x1": 60, "0x2": 30}, other)
            self.flame("--base", *files)
            if "/" not in profile:
                self.assertEqual(self.weights("--name", profile, "b"), {"0x2": 1})
                self.assertEqual(len(self.events("--name", profile, "b")), 1)

    def test_an_event_that_is_recorded_in_two_ways_is_not_counted_twice(self):
        self.write(sampled(("cycles:pp", 1, 5), ("cycles:pp", 1, 5), ("cycles", 2, 5)))
        self.assertEqual(self.weights(TRACE), {"0x1": 2})
        self.assertEqual(self.weights("--name", "cycles #2", TRACE), {"0x2": 1})

    def test_other_events_stay_apart(self):
        for first, second in (("cpu_core/cycles/u", "cpu_atom/cycles/k"),
                              ("cycles:pp", "cycles:upp"),
                              ("cpu_core/cycles/", "cpu_atom/instructions/"),
                              ("cpu_core/r1a/", "cpu_atom/r1a/"),
                              ("cpu_core/event=0x1a/", "cpu_atom/event=0x1a/"),
                              ("cpu_core/cycles/", "arm_dsu_0/cycles/")):
            self.write(sampled((first, 1, 5), (first, 1, 5), (second, 2, 5)))
            self.weft("convert", TRACE, "-o", "out.fxt")
            for trace in TRACE, "out.fxt":
                self.assertEqual(self.weights(trace), {"0x1": 2}, second)


class Heaps(WeightTest):
    def test_ranking_by_number_of_allocations(self):
        profile = Profile()
        samples = [pb.heap_sample(stack=profile.stack([name]), allocated=size, allocations=count)
                   for name, size, count in (("few", 9000, 2), ("many", 70, 70))]
        profile.packets.append(pb.packet(ts=1, profile=pb.profile_packet(
            dumps=pb.heap_dump(pid=1, time=1, heap="malloc", samples=samples))))
        self.write(profile.bytes())
        self.assertEqual(list(self.weights("--of", "allocations", TRACE).items()),
                         [("many", 70), ("few", 2)])
        self.assertIn("many\n70 allocations", self.flame("--of", "allocations", TRACE))

    def test_what_grew_after_a_time(self):
        self.write(Profile().dump(100, {("cache",): (900, 0), ("leak",): (50, 0)})
                   .dump(100, {("done",): (70, 30)}, pid=2)
                   .dump(300, {("cache",): (1000, 100), ("leak",): (80, 0)}).bytes())
        later = ["--from", "200", TRACE]
        self.assertEqual(self.weights("--of", "leaked", *later), {"leak": 30})
        self.assertEqual(self.weights("--of", "allocated", *later), {"cache": 100, "leak": 30})
        self.assertEqual(self.weights("--of", "peak", *later),
                         {"cache": 900, "leak": 80, "done": 40})

    def test_a_random_piece_starts_with_what_was_live(self):
        rng, profile, history = random.Random(2), Profile(), {}
        allocated, live = Counter(), Counter()
        for ts in range(10, 300, 10):
            pid, name = rng.choice([1, 2]), rng.choice("abcd")
            size = 10 * rng.randrange(1, 20)
            allocated[pid, name] += size
            live[pid, name] = 10 * rng.randrange((live[pid, name] + size) // 10 + 1)
            profile.dump(ts, {(name,): (allocated[pid, name],
                                        allocated[pid, name] - live[pid, name])}, pid)
            history[ts] = dict(live)
        self.write(profile.bytes())
        for start in 15, 100, 285:
            self.weft("convert", "--from", start, TRACE, "-o", "piece.fxt")
            for ts in (ts for ts in history if ts >= start):
                self.assertEqual(
                    self.rows("select total(size), total(count) from heap_profile_allocation"
                              f" where ts between {start} and {ts}", "piece.fxt"),
                    [(sum(history[ts].values()), sum(history[ts].values()) // 10)])
