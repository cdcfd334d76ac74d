"""CTF that is long enough to be decoded in runs and shares, on any number of jobs."""

import gzip
import random
import shutil
import struct

from ctf_cases import CtfTest
from ctf_streams import HEAD, METADATA, Stream, event, packet, ring
from support import PARTIAL, TRACE, WHOLE


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randrange(1, 30)):
        at = rng.randrange(len(data))
        if rng.randrange(2):
            at = max(data.rfind(data[:4], 0, at), 0) + rng.randrange(HEAD.size)
        size = rng.choice([1, 1, 4, 300])
        data[at:at + size] = rng.choice([b"", rng.randbytes(size), rng.randbytes(size)])
    return bytes(data[:rng.choice([None, -rng.randrange(1, 5000)])])


class Jobs(CtfTest):
    def same_for_any_jobs(self, *arguments, status=WHOLE, **options):
        one, *others = (self.weft(*arguments, "--jobs", jobs, status=status, **options)
                        for jobs in (1, 2, 7))
        for other in others:
            self.assertEqual((other.stderr, other.returncode), (one.stderr, one.returncode))
            self.assertTrue(other.stdout == one.stdout, arguments)
        return one

    def assert_printed(self, streams, *source, **options):
        output = self.same_for_any_jobs("print", "--clock-cycles", *(source or [TRACE]), **options)
        got = [(int(line[1:line.index(b"]")]), int(line.split(b"n = ")[1].split(b",")[0]))
               for line in output.stdout.splitlines()]
        merged = sorted((time, number, n) for number, stream in enumerate(streams)
                        for time, n in stream.events)
        self.assertTrue(got == [(time, n) for time, _, n in merged])

    def test_sound_streams(self):
        rng = random.Random(1)
        for count, packets, most_events in (1, 150, 200), (3, 4, 5000), (40, 8, 100):
            with self.subTest(count=count):
                streams = [Stream(rng, tid, packets, most_events) for tid in range(1, count + 1)]
                self.write_trace(METADATA, *map(bytes, streams))
                self.assert_printed(streams)
                stats = self.stats("--jobs", 7, TRACE)
                self.assertEqual(
                    (stats.get("events_dropped", 0), stats.get("ctf_packets_lost", 0)),
                    (sum(s.discarded for s in streams), sum(s.lost_packets for s in streams)))

    def test_compressed_piped_and_in_a_ring(self):
        stream = Stream(random.Random(2), 1, 120, 200)
        for data in gzip.compress(bytes(stream), 1), ring(stream.packets, 77):
            self.write_trace(METADATA, data)
            self.assert_printed([stream])
            self.assert_printed([stream], "--metadata", f"{TRACE}/metadata", "-", input=data)

    def test_damaged_streams(self):
        rng = random.Random(3)
        streams = [Stream(rng, tid, 120, 200) for tid in (1, 2)]
        forms = [lambda s: damaged(rng, bytes(s)),
                 lambda s: gzip.compress(damaged(rng, bytes(s)), 1)[:-999],
                 lambda s: damaged(rng, bytes(s))[9:] + bytes(s),
                 lambda s: ring([damaged(rng, p * 2) if n % 9 == 0 and len(p) > 5000 else p
                                 for n, p in enumerate(s.packets)], 5)]
        for number, form in enumerate(forms):
            with self.subTest(number):
                self.write_trace(METADATA, *map(form, streams[:1 + number % 2]))
                self.same_for_any_jobs("print", TRACE, status=PARTIAL)
                self.same_for_any_jobs("query", "-q", "select count(*), total(dur) from slice; "
                                       "select * from stats", TRACE, status=PARTIAL)
                shutil.rmtree(self.folder / TRACE)

    def test_a_short_clock_that_wraps_inside_packets(self):
        """A packet's start says too little, so guesses at it go wrong."""
        metadata = METADATA.replace("u64 timestamp_begin; u64 timestamp_end;",
                                    "u32 timestamp_begin; u32 a; u64 b;")
        stream = Stream(random.Random(4), 1, 0, 0)
        stream.events = [(n * 2**26, n) for n in range(10_000)]
        stream.packets = [packet(b"".join(event(*e) for e in stream.events[at:at + 100]),
                                 stream.events[at][0], 0) for at in range(0, 10_000, 100)]
        self.write_trace(metadata, bytes(stream))
        self.assert_printed([stream])


class PlainEvents(CtfTest):
    """Events of whole bytes take shortcuts, in the decoder and in the rules."""

    METADATA = METADATA[:METADATA.index("event { name")].replace(
        "event.header", "event.context := struct { i64 vpid; "
        "integer { size = 8; encoding = UTF8; } procname[17]; }; event.header") + """
        event { name = job_begin; id = 1; fields := struct { string name; string text; }; };
        event { name = job_end; id = 2;
                fields := struct { integer { size = 24; signed = true; } n; }; };"""

    def test_fields_spans_and_threads(self):
        rng, time = random.Random(8), 0
        packets, fields, spans, threads = [], [], [], {}
        for number in range(30):
            tid, body, begins = rng.randrange(1, 4), b"", []
            for step in range(rng.randrange(600), -1000, -1):
                if step < 0 and not begins:
                    break
                if tid not in threads or rng.randrange(100) == 0:
                    threads[tid] = "t" * rng.randrange(1, 18)
                time += 1
                is_end = bool(begins) and (step < 0 or rng.randrange(2))
                body += struct.pack("<BIq17s", 1 + is_end, time, 9, threads[tid].encode())
                if is_end:
                    fields.append({"n": rng.randrange(-2**23, 2**23)})
                    body += fields[-1]["n"].to_bytes(3, "little", signed=True)
                    start, name = begins.pop()
                    spans.append((start, time - start, name, tid))
                else:
                    fields.append({"name": "n" * rng.randrange(1, 40),
                                   "text": "é" * rng.choice([0, 4, 8, 300])})
                    body += "{name}\0{text}\0".format(**fields[-1]).encode()
                    begins.append((time, fields[-1]["name"]))
            packets.append(packet(body, 0, time, number=number, tid=tid))
        self.write_trace(self.METADATA, b"".join(packets))
        self.assertTrue([{key: value for key, value in event["args"].items()
                          if key in ("n", "name", "text")} for event in self.events()] == fields)
        self.assert_rows("""select ts, dur, slice.name, tid from slice join thread_track
                            on track_id = thread_track.id join thread using (utid)""", spans)
        self.assert_rows("select tid, name from thread where tid between 1 and 3", threads.items())


def totals(result):
    return frozenset(line for line in result.stderr.splitlines() if " in stream " not in line)


class TimeFilters(CtfTest):
    def assert_filtered(self, streams, rng):
        """Gives what weft says of the losses in all."""
        times = sorted(time for stream in streams for time, _ in stream.events)
        first, last = sorted(rng.sample(times, 2))
        said = set()
        for bounds in ((first, last), (f"+{first - times[0]}", f"-{times[-1] - last}")):
            result = self.weft("print", "--clock-cycles", f"--from={bounds[0]}",
                               f"--until={bounds[1]}", TRACE)
            got = [int(line[1:line.index(b"]")]) for line in result.stdout.splitlines()]
            self.assertTrue(got == [time for time in times if first <= time <= last], bounds)
            said.add(totals(result))
        return said

    def test_events_and_losses_are_as_if_all_were_read(self):
        rng = random.Random(5)
        for packets, most_events, form in ((100, 300, bytes), (300, 9, bytes),
                                           (40, 300, lambda s: gzip.compress(bytes(s), 1))):
            streams = [Stream(rng, tid, packets, most_events) for tid in (1, 2)]
            self.write_trace(METADATA, *map(form, streams))
            losses = totals(self.weft("print", TRACE))
            for _ in range(4):
                self.assertEqual(self.assert_filtered(streams, rng), {losses})

    def test_packets_whose_times_are_wrong(self):
        rng = random.Random(6)
        stream = Stream(rng, 1, 0, 0)
        stream.events = [(1000 + 10 * n, n) for n in range(12_000)]
        groups = [stream.events[at:at + 150] for at in range(0, len(stream.events), 150)]
        metadata = METADATA.replace("u32 timestamp;", "u64 timestamp;")
        for fault in (lambda begin, end: (0, 0), lambda begin, end: (begin, 0),
                      lambda begin, end: (begin, end - 900), lambda begin, end: (begin + 900, end)):
            for sound in (0, 3):
                spans = [(group[0][0], group[-1][0]) for group in groups]
                spans[sound:] = [fault(*span) for span in spans[sound:]]
                self.write_trace(metadata, b"".join(
                    packet(b"".join(event(*e, "Q") for e in group), *span, number=number)
                    for number, (group, span) in enumerate(zip(groups, spans))))
                self.assert_filtered([stream], rng)

    def test_excluded_packets_are_not_decoded(self):
        stream = Stream(random.Random(7), 1, 100, 300)
        for number in 20, 80:
            data = stream.packets[number]
            stream.packets[number] = data[:HEAD.size] + b"\xee" * (len(data) - HEAD.size)
        self.write_trace(METADATA, bytes(stream))
        self.weft("print", TRACE, status=PARTIAL)
        self.assertEqual(len(self.lines("print", "--from=-0", TRACE)),
                         sum(time == stream.events[-1][0] for time, _ in stream.events))
        self.weft("print", "--until", stream.events[9][0], TRACE)
        self.weft("top", "--until", stream.events[9][0], TRACE, status=PARTIAL)
