"""Clocks and counters that wrap, step back or restart. The tests make up the true times."""

import random
import struct

from ctf_builder import MAGIC, TYPES
from ctf_cases import CtfTest
from support import PARTIAL, TRACE, USAGE, WHOLE, sweep

US = 1000  # a tick
BOOT, BEGIN, END, TICK = range(4)
EVENTS = "".join(f"event {{ name = {name}; id = {number}; fields := struct {{ u32 n; }}; }};"
                 for number, name in enumerate(["boot", "job_begin", "job_end", "tick"]))
JOBS = """select extract_arg(arg_set_id, 'n'), iif(dur < 0, -1, round(dur / 1000.0))
          from slice where name = 'job' """


def field(value, bits):
    return (value % 2**bits).to_bytes(bits // 8, "little")


class Layout:
    """The bits of the timestamps of events and of packets, and of the packets' two counters."""

    def __init__(self, event_bits, packet_bits=0, counter_bits=0):
        self.event_bits, self.packet_bits, self.counter_bits = event_bits, packet_bits, counter_bits

    def __repr__(self):
        return f"Layout({self.event_bits}, {self.packet_bits}, {self.counter_bits})"

    def metadata(self):
        def members(bits, *names):
            return "".join(f"integer {{ size = {bits}; }} {name};" for name in names if bits)

        context = (members(32, "packet_size") +
                   members(self.packet_bits, "timestamp_begin", "timestamp_end") +
                   members(self.counter_bits, "events_discarded", "packet_seq_num"))
        header, context = ("packet.header := struct { u32 magic; };",
                           f"packet.context := struct {{ {context} }};")
        if not self.packet_bits:
            header = context = ""
        return f"""{TYPES} trace {{ major = 1; minor = 8; byte_order = le; {header} }};
            clock {{ name = c; freq = 1000000; }};
            stream {{ {context}
                event.header := struct {{ u8 id; {members(self.event_bits, "timestamp")} }}; }};
            {EVENTS}"""

    def packet(self, events, number=0, discarded=0):
        """Each event is its clock's reading, its id and its n."""
        body = b"".join(bytes([kind]) + field(time, self.event_bits) + field(n, 32)
                        for time, kind, n in events)
        if not self.packet_bits:
            return body
        rest = (field(events[0][0], self.packet_bits) + field(events[-1][0], self.packet_bits) +
                field(discarded, self.counter_bits) + field(number, self.counter_bits) + body)
        return MAGIC + struct.pack("<I", 8 * (8 + len(rest))) + rest

    def stream(self, events, size=20):
        return b"".join(self.packet(events[at:at + size], at // size)
                        for at in range(0, len(events), size))


LAYOUTS = [Layout(32), Layout(64), Layout(32, 32), Layout(32, 64), Layout(64, 64),
           Layout(32, 32, 8), Layout(32, 64, 32), Layout(64, 64, 64)]


def ticks(*times):
    return [(time, TICK, n) for n, time in enumerate(times)]


class Device:
    """Boots a few times, and runs jobs that interrupts sometimes overtake."""

    def __init__(self, rng, layout, bits):
        self.rng, self.period = rng, 2**min(bits, 36)
        most_laps = 3 if bits < 64 else 1
        self.jobs, self.overtaken, self.boots = {}, 0, rng.randrange(1, 4)
        # A reset comes well away from a wrap. Near one, nothing in the trace tells the two apart.
        self.bytes = b"".join(
            layout.stream(self.boot(rng.randrange(most_laps) + rng.uniform(0.2, 0.7)),
                          rng.randrange(1, 40)) for _ in range(self.boots))

    def boot(self, laps):
        rng, time = self.rng, self.rng.randrange(50, 60)
        events = [(time, BOOT, 0)]
        while time < laps * self.period:
            begin = time + rng.randrange(100, self.period // 100)
            time = begin + rng.randrange(100, self.period // 100)
            self.jobs[len(self.jobs)] = time - begin
            for edge, kind in (begin, BEGIN), (time, END):
                if rng.randrange(8) == 0:
                    events.append((edge + rng.randrange(1, 90), TICK, 0))
                    self.overtaken += 1
                events.append((edge, kind, len(self.jobs) - 1))
        events.append((time + 100, BEGIN, len(self.jobs)))
        self.jobs[len(self.jobs)] = -1
        return [(time % self.period, kind, n) for time, kind, n in events]


class Property(CtfTest):
    def test_random_traces_give_the_true_durations(self):
        for seed in sweep(96):
            rng, layout = random.Random(seed), LAYOUTS[seed % len(LAYOUTS)]
            bits = rng.choice([16, 24, 32, 32, layout.packet_bits or layout.event_bits])
            with self.subTest(seed=seed, layout=layout, bits=bits):
                device = Device(rng, layout, bits)
                self.write_trace(layout.metadata(), device.bytes)
                jobs, stats = self.tables([JOBS, "select name, value from stats"])
                self.assert_same_rows(jobs, device.jobs.items())
                self.assertEqual(dict(stats).get("clock_restarts", 0), device.boots - 1)
                self.assertEqual(dict(stats).get("ctf_clock_steps_back", 0), device.overtaken)

    def test_the_same_for_any_jobs(self):
        layout, rng = Layout(32, 64, 32), random.Random(0)
        times = [n * 1000 + rng.choice([0] * 9999 + [-1200]) for n in range(2, 60_000)]
        boot = layout.stream(ticks(*(time % 2**24 for time in times)), 100)
        self.write_trace(layout.metadata(), boot * 2)
        again = [time - times[0] + times[-1] + 1 for time in times]
        for jobs in 1, 7:
            self.assertTrue([int(line[1:line.index("]")]) for line in self.lines(
                "print", "--clock-cycles", "--jobs", jobs, TRACE)] == times + again)


class Clocks(CtfTest):
    def times(self, layout, stream, *options, status=WHOLE):
        self.write_trace(layout.metadata(), stream)
        return [event["ts"] // US for event in self.events(TRACE, *options, status=status)]

    def test_wraps_are_counted(self):
        true = [n * 10**9 for n in range(14)]
        layout = Layout(64, 64)
        self.assertEqual(self.times(layout, layout.stream(ticks(*(t % 2**32 for t in true)))), true)
        self.assertEqual(self.stats(), {"clock_wraps": 3})

    def test_a_filter_by_time_follows_wraps(self):
        true, layout = [n * 10**7 for n in range(2000)], Layout(64, 64)
        stream = layout.stream(ticks(*(time % 2**32 for time in true)))
        for first in 100, 900, 1800:
            self.assertEqual(self.times(layout, stream, "--from", true[first] * US,
                                        "--until", true[first + 99] * US), true[first:first + 100])
        self.assertEqual(self.times(layout, stream, "--from=-0"), true[-1:])

    def test_a_stated_period(self):
        true = [n * 700_000 for n in range(1, 30)]
        for layout in LAYOUTS:
            stream = layout.stream(ticks(*(time % 3_000_000 for time in true)), 3)
            for period in "3s", "3000000ticks":
                self.assertEqual(self.times(layout, stream, "--wrap", period), true, layout)
        layout = Layout(64)
        stream = layout.stream(ticks(*(time % 2**21 for time in true)))
        self.assertEqual(self.times(layout, stream, "--wrap=21bits"), true)
        self.assertIn("use --wrap", self.weft("print", TRACE).stderr)
        for wrong in "", "24", "64bits", "0ticks", "-1s", "0s":
            self.assert_refused(["print", TRACE, f"--wrap={wrong}"], "--wrap takes", USAGE)

    def test_a_silence_of_almost_a_lap_that_its_packet_bears_out(self):
        true, layout = [10, 20, 2**32 + 15, 2**32 + 30], Layout(32, 64)
        self.assertEqual(self.times(layout, layout.stream(ticks(*true))), true)

    def test_a_packet_that_starts_after_its_first_event(self):
        layout = Layout(32, 64)
        late = layout.packet(ticks(1003, 1010)).replace(field(1003, 64), field(1005, 64), 1)
        self.assertEqual(self.times(layout, layout.packet(ticks(900)) + late), [900, 1003, 1010])

    def test_one_damaged_time_moves_no_other(self):
        true, layout = [2**30 + n * 1000 for n in range(60)], Layout(64, 64)
        for place in 0, 7, 19, 20:
            for bit in 30, 45:
                times = true[:place] + [true[place] ^ 1 << bit] + true[place + 1:]
                stream = layout.stream(ticks(*times)).replace(field(times[place], 64),
                                                              field(true[place], 64),
                                                              place in (0, 20))
                got = self.times(layout, stream)
                if place or bit > 30:  # a first time that is early is only a silence
                    self.assertEqual(got[place + 1:], true[place + 1:], (place, bit))

    def test_a_reset_in_a_capture_that_began_after_the_boot(self):
        """By the specification, the job would take the 69 minutes that are left of the lap."""
        events = [*ticks(*range(10**8, 10**8 + 50_000, 1000)), (10**8 + 50_000, BEGIN, 1),
                  (300_000, BOOT, 0), (300_010, END, 1), (300_020, BEGIN, 2), (300_025, END, 2)]
        for layout in Layout(32), Layout(32, 32):
            self.write_trace(layout.metadata(), layout.stream(events, 17))
            self.assert_rows(JOBS, [(1, -1), (2, 5)])
            self.assertEqual(self.stats()["clock_restarts"], 1)
            self.assert_rows(JOBS, [(1, 2**32 + 300_010 - 10**8 - 50_000), (2, 5)],
                             TRACE, "--wrap", "32bits")

    def test_a_reset_in_the_middle_of_a_packet(self):
        for layout in Layout(32, 64), Layout(64, 64, 32):
            true = [n * 50_000 for n in range(1, 41)]
            boot, size = layout.stream(ticks(*true)), 5 + layout.event_bits // 8
            for missing in range(1, 3 * size):
                kept = true[:-((missing + size - 1) // size)]
                self.assertEqual(self.times(layout, boot[:-missing] + boot, status=PARTIAL),
                                 kept + [time - true[0] + kept[-1] + 1 for time in true], missing)

    def test_the_streams_of_a_device_stay_together_through_a_restart(self):
        layout, true = Layout(64, 64), [n * 50_000 for n in range(1, 100)]
        first, second = true[:40:2], true[1::2]
        self.write_trace(layout.metadata(), *(layout.stream(ticks(*times)) * 3
                                              for times in (first, second)))
        boot = sorted(first + second)
        length = (boot[-1] - boot[0]) * US + 1
        self.assertEqual([event["ts"] for event in self.events()],
                         [time * US + n * length for n in range(3) for time in boot])


class Counters(CtfTest):
    def losses(self, bits, *packets):
        """Each packet is its time, its number and its count of discarded events."""
        layout = Layout(64, 64, bits)
        self.write_trace(layout.metadata(), b"".join(layout.packet(ticks(time * 10**5), *counts)
                                                     for time, *counts in packets))
        stats = self.stats()
        return stats.get("events_dropped", 0), stats.get("ctf_packets_lost", 0)

    def test_they_wrap(self):
        self.assertEqual(self.losses(8, (1, 254, 200), (2, 255, 400), (3, 259, 600)), (600, 3))
        self.assertEqual(self.losses(32, (1, -1, -5), (2, 2**32 + 1, 5)), (2**32 + 5, 1))
        self.assertEqual(self.losses(64, (1, 2**32 - 1, 2**32 - 5), (2, 1, 5)), (2**32 + 5, 1))

    def test_a_restart_is_no_wrap(self):
        for bits in 8, 32, 64:
            self.assertEqual(self.losses(bits, (1, 0, 0), (2, 1, 50), (1, 0, 0), (2, 1, 7)),
                             (57, 0))
