"""A damaged stream gives back all that is not damaged, and says what it skipped."""

import random

from ctf_builder import BARE, HEAD_SIZE, Classes, packet
from support import PARTIAL, TRACE, WHOLE
from ctf_cases import CtfTest

PACKETS, EVENTS, SIZE = 6, 5, 256


def flip_bit(rng, data):
    at = rng.randrange(rng.choice([HEAD_SIZE, len(data)]))
    return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1:]


def drop_bytes(rng, data):
    at = rng.randrange(len(data))
    return data[:at] + data[at + rng.randrange(1, 60):]


def insert_noise(rng, data):
    at = rng.randrange(len(data))
    return data[:at] + rng.randbytes(rng.randrange(1, 300)) + data[at:]


def overwrite(rng, data):
    at = rng.randrange(len(data))
    return (data[:at] + rng.choice([b"\0", b"\xff"]) * 40 + data[at + 40:])[:len(data)]


def lose_start(rng, data):
    return data[rng.randrange(1, len(data)):]


def grow_size(rng, data):
    return data[:4] + (8 * SIZE * rng.randrange(2, 9)).to_bytes(4, "little") + data[8:]


class Packets(CtfTest):
    def setUp(self):
        super().setUp()
        classes = Classes()
        self.packets = [
            packet(b"".join(classes.event(100 * p + e, "e", n=100 * p + e, s="text" * e)
                            for e in range(EVENTS)), start=100 * p, size=SIZE)
            for p in range(PACKETS)]
        self.write_trace(classes.metadata())

    def read_back(self, stream, status):
        self.write(stream, f"{TRACE}/stream")
        return [(event["ts"], event["args"]["n"]) for event in self.events(status=status)]

    def test_every_other_packet_comes_back(self):
        rng = random.Random(0)
        for damage in (flip_bit, drop_bytes, insert_noise, overwrite, lose_start, grow_size):
            for trial in range(60):
                hit = rng.randrange(PACKETS)
                stream = b"".join(damage(rng, data) if p == hit else data
                                  for p, data in enumerate(self.packets))
                got = self.read_back(stream, (WHOLE, PARTIAL))
                for n in (100 * p + e for p in range(PACKETS) if p != hit for e in range(EVENTS)):
                    self.assertEqual(got.count((n, n)), 1, (damage.__name__, trial, hit, n))

    def test_the_skipped_bytes_are_named(self):
        unknown_id = self.packets[1][:HEAD_SIZE] + b"\x63" + self.packets[1][HEAD_SIZE + 1:]
        self.write(self.packets[0] + unknown_id + self.packets[2], f"{TRACE}/stream")
        self.assertEqual(self.weft("print", TRACE, status=PARTIAL).stderr,
                         "weft: trace/stream: byte 284: the metadata has no event with the id 99; "
                         "bytes 284 to 511 are skipped\n")

    def test_zeros_after_the_last_packet_are_no_damage(self):
        self.assertEqual(len(self.read_back(self.packets[0] + bytes(999), WHOLE)), EVENTS)
        self.assertIn("note: trace/stream: byte 256: only zeros", self.weft("info", TRACE).stderr)

    def test_a_cut_at_any_length(self):
        stream = self.packets[0] + self.packets[1]
        for size in range(SIZE + 1, 2 * SIZE, 3):
            self.assertGreaterEqual(len(self.read_back(stream[:size], PARTIAL)), EVENTS)

    def test_packets_that_all_lack_their_end(self):
        stream = b"".join(data[:HEAD_SIZE + 20] for data in self.packets) * 50
        firsts = [(100 * p, 100 * p) for p in range(PACKETS)]
        self.assertEqual([event for event in self.read_back(stream, PARTIAL) if event in firsts],
                         firsts * 50)

    def test_packets_inside_one_another_are_not_read_over_and_over(self):
        classes, count = Classes(), 1000
        head = packet(bytes(1 << 20))[:HEAD_SIZE]
        event = classes.event(1, "e", n=0, a=0, b=0, c=0)[:-HEAD_SIZE] + head
        self.write(classes.metadata(), f"{TRACE}/metadata")
        self.assertIn(len(self.read_back(head + event * count, PARTIAL)), range(count, 20 * count))


class NoPackets(CtfTest):
    def test_a_recovery_is_marked_as_a_guess(self):
        classes = Classes(BARE)
        events = [classes.event(1000 + n, "e", s=f"number {n}") for n in range(40)]
        self.write_trace(classes.metadata(),
                         b"".join(events[:20]) + b"\xee" * 7 + b"".join(events[20:]))
        self.assertEqual([event["ts"] for event in self.events(status=PARTIAL)],
                         list(range(1000, 1040)))
        self.assertIn("is a guess", self.weft("info", TRACE, status=PARTIAL).stderr)

    def test_a_start_inside_an_event_invents_none(self):
        classes = Classes(BARE)
        true = [(1000 + 10 * n, 1 << 8 * (n % 8)) for n in range(30)]  # each has a byte like an id
        events = [classes.event(time, "e", v=value) for time, value in true]
        for first in range(8):
            for cut in range(1, len(events[0])):
                self.write_trace(classes.metadata(), b"".join(events[first:])[cut:])
                self.assertEqual([(e["ts"], e["args"]["v"]) for e in self.events(status=PARTIAL)],
                                 true[first + 1:], (first, cut))

    def test_early_damage_costs_no_event_before_it(self):
        classes = Classes(BARE)
        events = [classes.event(1000 + n, "e", s=f"number {n}") for n in range(20)]
        for sound in range(1, 9):
            self.write_trace(classes.metadata(),
                             b"".join(events[:sound]) + b"\xee" + b"".join(events[sound:]))
            self.assertEqual(len(self.events(status=PARTIAL)), len(events))
