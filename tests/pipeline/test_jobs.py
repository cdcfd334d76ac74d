"""Inputs that are decoded in pieces give the right answer, and the same for any number of jobs."""

import gzip
import json
import random

import fxt_builder as fxt
from chunked_recordings import CHUNK_SIZE, HEADER_SIZE, SPANS, Recorder
from support import PARTIAL, TRACE, WHOLE, WeftTest, sweep

JOBS = (1, 2, 7)
TABLES = ("slice", "args", "flow", "counter", "track", "thread", "process", "stats")
COMMANDS = (["query", "--csv", "-q", ";".join(f"select * from {table}" for table in TABLES)],
            ["print"], ["top", "--from", "-20us"], ["convert", "--to", "perfetto", "-o", "-"])
ASYNC_JOBS = "select ts, dur from slice where name = 'job'"


def damaged(rng, content, start):
    content = bytearray(content)
    for _ in range(rng.choice([1, 3, 30])):
        content[rng.randrange(start, len(content))] = rng.choice([0, 34, 125, rng.randrange(256)])
    return bytes(content[:rng.choice([None, rng.randrange(len(content) // 2, len(content))])])


class JobsTest(WeftTest):
    def assert_same_for_any_jobs(self, commands, status=WHOLE):
        for command in commands:
            results = [self.weft(*command, "--jobs", jobs, TRACE, status=status) for jobs in JOBS]
            outcomes = {(result.returncode, result.stderr, result.stdout) for result in results}
            self.assertEqual(len(outcomes), 1, command)


class Recordings(JobsTest):
    def test_whole(self):
        for seed in sweep(3):
            with self.subTest(seed=seed):
                recorder = Recorder(seed, 12_000)
                self.write(recorder.file())
                self.assert_rows(SPANS, recorder.spans)
                self.assert_rows(ASYNC_JOBS, recorder.jobs)
                times = [event["ts"] for event in self.events()]
                self.assertEqual(times, sorted(times))
                self.assert_same_for_any_jobs(COMMANDS)

    def test_a_time_filter_keeps_every_span_that_reaches_into_it(self):
        for seed in range(4):
            recorder = Recorder(seed, 12_000)
            self.write(recorder.file())
            first = min(ts for ts, *_ in recorder.jobs + [(span.ts,) for span in recorder.spans])
            start = random.Random(seed).randrange(first, recorder.now - 3000)
            end = start + (0, 50, 500, 3000)[seed]

            def reaches(ts, dur):
                return ts <= end and (dur < 0 or ts + dur >= start)

            for bounds in ((start, end), (f"+{start - first}", f"-{recorder.now - end}")):
                with self.subTest(seed=seed, bounds=bounds):
                    source = (TRACE, f"--from={bounds[0]}", f"--until={bounds[1]}")
                    self.assert_rows(SPANS, [span for span in recorder.spans
                                             if reaches(span.ts, span.dur)], *source)
                    self.assert_rows(ASYNC_JOBS, [job for job in recorder.jobs if reaches(*job)],
                                     *source)

    def test_an_end_that_is_damaged_before_the_range(self):
        """It passes for another event, so only the next segment's count of open spans shows it."""
        recorder = Recorder(0, 12_000)
        whole, start = recorder.file(), recorder.now * 3 // 4
        later = [span for span in recorder.spans if span.ts >= start]
        parents = {span.id: span.parent for span in recorder.spans}

        def depth(span_id):
            return 1 + depth(parents[span_id]) if parents[span_id] else 0

        depths = f"select trace_id, depth from slice where parent_trace_id and ts >= {start}"
        ends = [span.ts + span.dur for span in recorder.spans if span.result == 0]
        for ts, kind in zip(ends[500::500], (fxt.INSTANT, fxt.COUNTER, fxt.BEGIN)):
            self.write(whole.replace(fxt.end(ts, on=1), fxt.event(kind, ts, on=1)))
            for source in ((TRACE,), (TRACE, "--from", start)):
                with self.subTest(kind=kind, source=source):
                    self.assert_rows(f"{SPANS} and ts >= {start}", later, *source, status=PARTIAL)
                    self.assert_rows(depths, [(s.id, depth(s.id)) for s in later if s.parent],
                                     *source, status=PARTIAL)

    def assert_printed_in_order(self):
        lines = self.weft("print", "--json", TRACE, status=(WHOLE, PARTIAL)).stdout
        times = [json.loads(line)["ts"] for line in lines.splitlines()]
        self.assertGreater(len(times), 3000)
        self.assertTrue(times == sorted(times))

    def test_one_with_part_of_a_chunk_wiped_is_still_printed_in_order_of_time(self):
        whole = Recorder(0, 6000).file()
        for start in range(HEADER_SIZE, len(whole), 7 * CHUNK_SIZE):
            for kept, pack in (32, bytes), (32, gzip.compress), (CHUNK_SIZE // 4, bytes):
                with self.subTest(start=start, kept=kept, pack=pack):
                    self.write(pack(whole[:start + kept] + bytes(CHUNK_SIZE - kept)
                                    + whole[start + CHUNK_SIZE:]))
                    self.assert_printed_in_order()

    def test_one_that_lacks_chunks_is_still_printed_in_order_of_time(self):
        whole = Recorder(1, 6000).file()
        for size in (len(whole) - 9 * CHUNK_SIZE, len(whole) - CHUNK_SIZE + 600):
            for pack in (bytes, gzip.compress):
                with self.subTest(size=size, pack=pack):
                    self.write(pack(whole[:size]))
                    self.assert_printed_in_order()

    def test_damaged(self):
        whole = Recorder(0, 6000).file()
        for seed in range(12):
            with self.subTest(seed=seed):
                self.write(damaged(random.Random(seed), whole, HEADER_SIZE))
                self.assert_same_for_any_jobs([COMMANDS[0], COMMANDS[1 + seed % 3]],
                                              (WHOLE, PARTIAL))


def json_events(rng, count):
    """Out of order, with new names throughout, and with what looks like events inside others."""
    decoy = {"ph": "X", "name": "decoy", "ts": 1, "dur": 1, "pid": 1, "tid": 1}
    for n in range(count):
        where = {"pid": rng.choice([1, 2, "GPU"]), "ts": n * 10 + rng.randrange(-3000, 1, 2),
                 "tid": rng.choice([1, 2, f"stream {n // 900}"])}
        text = rng.choice([json.dumps([decoy] * 2), "é" * 40, "", "a" * 300_000 * (n == 4000)])
        args = {"n": n, f"key{n // 500}": text, "list": [decoy] * rng.choice([0] * 9 + [6])}
        yield {"ph": "X", "name": f"step {n // 300}", "dur": rng.randrange(2, 9, 2), "args": args,
               **where}  # even, so that no overlap passes for rounding
        if n % 10 == 0:
            yield {"ph": rng.choice("sf"), "name": "link", "id": n // 40, "bp": "e", **where}
            yield {"ph": "C", "name": "level", "args": {"value": n}, **where}
        if n % 1000 == 0:
            yield {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1,
                   "args": {"name": f"at {n}"}}


class Json(JobsTest):
    events = list(json_events(random.Random(0), 8000))
    lines = ("[" + ",\n".join(map(json.dumps, events)) + "]").encode()

    def test_whole(self):
        expected = [(event["name"], event["ts"] * 1000, event["dur"] * 1000, event["args"]["n"])
                    for event in self.events if event["ph"] == "X"]
        wrapped = json.dumps({"traceEvents": self.events, "other": self.events[:3000]},
                             separators=(",", ":"), ensure_ascii=False)
        bare = "\n".join(map(json.dumps, self.events))
        for number, content in enumerate((self.lines, gzip.compress(wrapped.encode(), 1),
                                          bare.encode("utf-16"))):
            with self.subTest(form=number):
                self.write(content)
                self.assert_rows("select name, ts, dur, extract_arg(arg_set_id, 'args.n') "
                                 "from slice", expected)
                self.assert_rows("select name from thread where tid = 1 and name is not null",
                                 [("at 7000",)])
                self.assert_same_for_any_jobs([COMMANDS[0], COMMANDS[1 + number]])

    def test_the_place_of_a_late_error(self):
        lines = self.lines.split(b"\n")
        one_line = b"".join(lines)
        cases = {f"line {len(lines) - 8}, column 2": b"\n".join(lines[:-9]) + b"\n ?",
                 f"line 1, column {len(one_line)}": one_line[:-1] + b"?"}
        for place, content in cases.items():
            self.write(content)
            self.assertIn(f"{place}: expected", self.weft("top", TRACE, status=PARTIAL).stderr)

    def test_damaged(self):
        packed = gzip.compress(self.lines, 1)
        for seed in range(8):
            with self.subTest(seed=seed):
                whole = packed if seed % 3 == 0 else self.lines
                self.write(damaged(random.Random(seed), whole, len(whole) // 3))
                self.assert_same_for_any_jobs([COMMANDS[seed % 2]], (WHOLE, PARTIAL))
