"""CTF that is followed gives the events of the finished file, however its bytes are cut."""

import json
import os
import random
import struct

import ctf_streams
from ctf_builder import BARE, HEAD_SIZE, MAGIC, TYPES, Classes, packet
from ctf_cases import CtfTest
from following import FEEDS, FolderFeed, Following, PipeFeed, TcpFeed, cut_at_random
from support import PARTIAL, TRACE, WHOLE, sweep

METADATA = f"{TRACE}/metadata"
PRINT = ("print", "--json", "--metadata", METADATA)


def numbers(run):
    return [event["args"]["n"] for event in run.events()]


def without_tracks(lines):
    """A stream's track is named by its file."""
    return [json.dumps({key: value for key, value in json.loads(line).items()
                        if key not in ("track", "stream")}) for line in lines]


class NumberedTest(CtfTest):
    """Event n has the time 10 * n."""

    def setUp(self):
        super().setUp()
        self.classes = Classes()
        self.event(0)
        self.write_trace(self.classes.metadata())

    def event(self, n, name="e"):
        return self.classes.event(10 * n, name, n=n)

    def packet(self, *ns, **options):
        return packet(b"".join(map(self.event, ns)), start=10 * ns[0], **options)


class Pieces(CtfTest):
    def assert_as_the_file(self, feed, content, seed):
        whole = self.lines(*PRINT, self.write(content, "whole"))
        with Following(self, feed, *PRINT) as run:
            run.send_in_pieces(content, seed)
            run.wait_for_lines(len(whole))
            self.assertEqual(without_tracks(run.finish()), without_tracks(whole), (feed, seed))
            if "--save" in run.feed.arguments:
                self.assertEqual(run.feed.copy.read_bytes(), content)

    def test_packets(self):
        self.write_trace(ctf_streams.METADATA)
        for seed in sweep(4):
            stream = ctf_streams.Stream(random.Random(seed), 1, 12, 20)
            for feed in FEEDS:
                self.assert_as_the_file(feed, bytes(stream), seed)

    def test_no_packets(self):
        classes = Classes(BARE)
        content = b"".join(classes.event(1000 + n, "e", n=n, s="x" * n) for n in range(60))
        self.write_trace(classes.metadata())
        for seed in sweep(2):
            for feed in FEEDS:
                self.assert_as_the_file(feed, content, seed)

    def test_the_dump_of_a_ring(self):
        self.write_trace(ctf_streams.METADATA)
        packets = ctf_streams.Stream(random.Random(1), 1, 5, 20).packets
        for seed, feed in enumerate(FEEDS):
            self.assert_as_the_file(feed, ctf_streams.ring(packets, 2), seed)

    def test_damage_is_met_as_in_the_file(self):
        def damaged(rng, data):
            at = rng.randrange(len(data))
            noise = rng.randbytes(rng.randrange(1, 99))
            return rng.choice([data[:at], data[at:], data[:at] + noise + data[at:], data + noise,
                               data[:at] + data[at + len(noise):], data + MAGIC, data, data, data])

        self.write_trace(ctf_streams.METADATA)
        for seed in range(25):
            rng = random.Random(seed)
            packets = ctf_streams.Stream(rng, 1, 8, 6).packets
            content = b"".join(damaged(rng, data) for data in packets)
            whole = self.weft(*PRINT, "-", input=content, status=(WHOLE, PARTIAL))
            with Following(self, PipeFeed, *PRINT) as run:
                run.send_in_pieces(content, seed, 30)
                run.finish(whole.returncode)
            self.assert_same_rows(
                [json.dumps(event["args"]) for event in run.events()],
                [json.dumps(json.loads(line)["args"]) for line in whole.stdout.splitlines()], seed)
            self.assertEqual([line for line in run.errors if "byte" in line],
                             [line for line in whole.stderr.splitlines() if "byte" in line], seed)


class Streams(NumberedTest):
    def test_an_event_shows_before_its_packet_is_whole(self):
        data, size = self.packet(1, 2, 3, size=256), len(self.event(1))
        with Following(self, PipeFeed, *PRINT) as run:
            run.send(data[:HEAD_SIZE + 1])
            for n in range(1, 4):
                run.send(data[run.sent:HEAD_SIZE + n * size + 1])
                run.wait_for_lines(n)
            self.assertEqual(numbers(run), [1, 2, 3])

    def test_a_few_events_with_no_packets_show(self):
        classes = Classes(BARE)
        first, second = (classes.event(n, "e", n=n) for n in (1, 2))
        self.write_trace(classes.metadata())
        with Following(self, TcpFeed, *PRINT) as run:
            for n, event in enumerate([first, second], 1):
                run.send(event)
                run.wait_for_lines(n)

    def test_an_event_may_end_as_the_magic_number_starts(self):
        n = struct.unpack("<q", bytes(5) + MAGIC[:3])[0]
        with Following(self, TcpFeed, *PRINT) as run:
            run.send(packet(self.classes.event(1, "e", n=n)))
            run.wait_for_lines(1)
            self.assertEqual(numbers(run), [n])

    def test_joining_in_the_middle_of_a_packet_is_no_damage(self):
        with Following(self, TcpFeed, *PRINT) as run:
            run.send(self.packet(1, 2)[-20:] + self.packet(3, 4))
            run.wait_for_error("joined in the middle of a packet; 20 bytes are skipped")
            run.finish()
            self.assertEqual((numbers(run), len(run.errors)), ([3, 4], 1))

    def test_noise_that_is_longer_than_what_is_kept(self):
        with Following(self, PipeFeed, *PRINT) as run:
            run.send(self.packet(1) + b"\x55" * 2000)
            run.wait_for_error("nothing that comes fits the metadata")
            run.send(b"\x55" * (5 << 20))
            run.send(self.packet(2))
            run.wait_for_lines(2)
            run.finish(PARTIAL)
            start = len(self.packet(1))
            self.assertEqual(numbers(run), [1, 2])
            self.assertIn(f"bytes {start} to {start + 2000 + (5 << 20) - 1} are", run.errors[-1])

    def test_a_reset_at_any_byte_invents_no_event(self):
        old = [10 ** 9 + n for n in range(3)]
        before, after = self.packet(*old), self.packet(1, 2) + self.packet(3, 4)
        size = len(self.event(1))
        for cut in range(HEAD_SIZE + size, len(before)):
            with Following(self, PipeFeed, *PRINT) as run:
                for piece in before[:cut], *(after[at:at + 1] for at in range(6)), after[6:]:
                    run.send(piece)
                run.finish(PARTIAL)
            self.assertCountEqual(numbers(run), old[:(cut - HEAD_SIZE) // size] + [1, 2, 3, 4])

    def test_a_restart_is_said_and_time_goes_on(self):
        with Following(self, TcpFeed, *PRINT) as run:
            run.send(self.packet(10 ** 9, 10 ** 9 + 1))
            run.wait_for_lines(2)
            run.send(self.packet(1, 2))
            run.wait_for_error("the device or its clock restarts")
            run.finish()
            self.assertEqual([event["ts"] - 10 ** 10 for event in run.events()], [0, 10, 11, 21])
            self.assertEqual(len(run.errors), 1)

    def test_two_connections_make_no_event_between_them(self):
        with Following(self, TcpFeed, *PRINT) as run:
            run.send(self.packet(1, 2, 3)[:-5])
            run.feed.connection.close()
            run.wait_for_error("the connection was closed; waiting for it")
            run.feed.connect(run)
            run.send(self.packet(4, 5 << 32)[-5:] + self.packet(6, 7))
            run.wait_for_lines(4)
            run.finish()
            self.assertEqual([(event["ts"], event["args"]["n"]) for event in run.events()],
                             [(10 * n, n) for n in (1, 2, 6, 7)])
            self.assertRegex("\n".join(run.errors),
                             r"\A.*closed.*\n.*data is coming\n.*joined.*\n.*lost: ends of.*: 1\Z")

    def test_what_is_saved_of_several_connections_gives_what_was_shown(self):
        content = b"".join(self.packet(*range(n, n + 4)) for n in range(1, 80, 4))
        for seed in sweep(3):
            cuts = sorted(random.Random(seed).sample(range(1, len(content) - 200), 4))
            parts = [content[:cuts[0]], content[cuts[1]:cuts[2]], content[cuts[3]:]]
            with Following(self, TcpFeed, *PRINT) as run:
                for number, part in enumerate(parts):
                    if number:
                        run.feed.reconnect(run)
                    run.send_in_pieces(part, seed, 3)
                shown = run.finish((WHOLE, PARTIAL))
                saved = self.weft(*PRINT, run.feed.copy, status=run.process.returncode)
            self.assertEqual(without_tracks(saved.stdout.splitlines()), without_tracks(shown))
            self.assertTrue(all(e["ts"] == 10 * e["args"]["n"] for e in run.events()), seed)
            self.assertIn("lost: times that the port or the connection was gone: 2", saved.stderr)

    def test_no_saved_span_lasts_through_a_lost_connection(self):
        begin, end = self.event(1, "job_begin"), self.event(2, "job_end")
        self.write_trace(self.classes.metadata())
        os.mkfifo(self.folder / "fifo")

        class SavesToPipe(TcpFeed):
            def __init__(self, *arguments):
                super().__init__(*arguments)
                self.arguments[1] = "fifo"

            def has_taken(self, run):
                return True

        fifo = os.open(self.folder / "fifo", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, fifo)
        with Following(self, SavesToPipe, *PRINT) as run:
            run.send(packet(begin, start=10))
            run.feed.reconnect(run)
            run.send(packet(end, start=20))
            run.wait_for_lines(2)
            run.finish()
        self.assert_rows("select name, dur from slice", [("job", -1)], "--metadata", METADATA,
                         self.write(os.read(fifo, 4096), "saved"))

    def test_ctrl_c_inside_a_packet_is_no_damage(self):
        for feed in FEEDS:
            with Following(self, feed, *PRINT) as run:
                run.send(self.packet(1, 2)[:-3])
                run.wait_for_lines(1)
                run.interrupt()
                run.wait_for_exit(WHOLE)
                self.assertEqual(numbers(run), [1])

    def test_metadata_that_is_replaced_is_read_again(self):
        with Following(self, TcpFeed, *PRINT) as run:
            run.send(self.packet(1))
            run.wait_for_lines(1)
            new = packet(self.event(2, "new"), start=20)
            self.write_trace(self.classes.metadata())
            run.send(new)
            run.finish()
            self.assertEqual([event["name"] for event in run.events()], ["e", "new"])


LTTNG = TYPES + """
trace { major = 1; minor = 8; byte_order = le;
        packet.header := struct { u32 magic; u32 stream_id; u64 stream_instance_id; }; };
env { tracer_name = "lttng-ust"; };
stream {
    id = 0;
    packet.context := struct {
        u64 timestamp_begin; u64 content_size; u64 packet_size; u64 events_discarded; u32 cpu_id;
    };
    event.header := struct { u8 id; u64 timestamp; };
};
"""


def declaration(number):
    return (f'event {{ name = "e{number}"; id = {number}; stream_id = 0; '
            "fields := struct { i64 n; }; };\n")


def metadata_packet(text, size=4096):
    """CTF 1.8, section 7.1."""
    head = struct.pack("<I16sIII5B", 0x75d11d57, bytes(16), 0, 8 * (37 + len(text)), 8 * size,
                       0, 0, 0, 1, 8)
    return (head + text.encode()).ljust(size, b"\0")


def lttng_packet(cpu, *ns, event_id=0, discarded=0):
    body = b"".join(struct.pack("<BQq", event_id, 10 * n, n) for n in ns)
    content = 52 + len(body)
    size = content + -content % 128
    head = struct.pack("<IQQQQQI", 0, cpu, 10 * ns[0], 8 * content, 8 * size, discarded, cpu)
    return (MAGIC + head + body).ljust(size, b"\0")


class Folders(NumberedTest):
    def setUp(self):
        super().setUp()
        self.write_trace(metadata_packet(LTTNG + declaration(0)))

    def append(self, name, content):
        with open(self.folder / TRACE / name, "ab") as file:
            file.write(content)

    def follow(self, *options):
        return Following(self, FolderFeed, "print", "--json", *options)

    def test_streams_that_grow_side_by_side(self):
        for seed in sweep(4):
            rng = random.Random(seed)
            for path in self.folder.glob(f"{TRACE}/chan*"):
                path.unlink()
            pieces = [cut_at_random(b"".join(lttng_packet(cpu, *range(n + cpu, n + 30, 3))
                                             for n in range(0, 300, 30)), seed + cpu)
                      for cpu in range(3)]
            with self.follow() as run:
                self.append("chan_9", lttng_packet(9, 300))
                run.wait_for_lines(1)
                while left := [cpu for cpu in range(3) if pieces[cpu]]:
                    cpu = rng.choice(left)
                    self.append(f"chan_{cpu}", pieces[cpu].pop(0))
                run.wait_for_lines(301)
                self.assert_same_rows(run.finish(), self.lines("print", "--json", TRACE))

    def test_a_quiet_stream_does_not_hold_the_others_back(self):
        self.append("empty", b"")
        self.append("half_a_header", lttng_packet(2, 1)[:9])
        self.append("half_an_event", lttng_packet(1, 1, 2)[:75])
        with self.follow() as run:
            for n in range(3, 6):
                self.append("busy", lttng_packet(0, n))
                run.wait_for_lines(n - 1)
            self.assertEqual(numbers(run), [1, 3, 4, 5])

    def test_events_wait_for_their_metadata(self):
        self.write_trace(b"")
        self.append("chan_0", lttng_packet(0, 1) + lttng_packet(0, 2, 3, event_id=1))
        with self.follow() as run:
            run.wait_for_error("the metadata is empty; waiting for more metadata")
            text = LTTNG + declaration(0)
            for part in text[:99], text[99:len(LTTNG)], text[len(LTTNG):]:
                for piece in cut_at_random(metadata_packet(part), 0):
                    self.append("metadata", piece)
            run.wait_for_error("no event with the id 1; waiting for more metadata")
            self.append("metadata", metadata_packet(declaration(1)))
            self.append("chan_0", lttng_packet(0, 4))
            run.wait_for_lines(4)
            self.assertEqual(run.finish(), self.lines("print", "--json", TRACE))

    def test_an_id_that_is_never_described_is_damage_in_the_end(self):
        self.append("chan_0", lttng_packet(0, 1) + lttng_packet(0, 2, event_id=7))
        self.append("chan_0", lttng_packet(0, 3))
        with self.follow() as run:
            run.wait_for_lines(1)
            run.finish(PARTIAL)
            self.assertEqual(numbers(run), [1, 3])

    def test_a_stream_goes_on_in_files_that_take_turns(self):
        with self.follow() as run:
            for n in range(1, 7):
                (self.folder / TRACE / f"chan_0_{n % 2}").unlink(missing_ok=True)
                self.append(f"chan_0_{n % 2}", lttng_packet(0, n, discarded=5))
                run.wait_for_lines(n)
            run.finish()
            self.assertEqual(numbers(run), list(range(1, 7)))
            self.assertEqual([line for line in run.errors if "lost" in line],
                             ['weft: lost at [00:00:00.000000010] in stream "chan_0_1": '
                              "events that the recorder could not write: 5",
                              "weft: lost: events that the recorder could not write: 5"])

    def test_the_streams_of_metadata_that_lies_elsewhere_have_one_clock(self):
        (self.folder / METADATA).rename(self.folder / "elsewhere")
        self.append("a", lttng_packet(0, 1, 4))
        self.append("b", lttng_packet(1, 2, 3))
        with self.follow("--metadata", "elsewhere") as run:
            run.wait_for_lines(4)
            self.assertEqual([event["ts"] for event in run.events()], [10, 20, 30, 40])
