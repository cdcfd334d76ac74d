"""Seeded recordings in the growing layout, from docs/recording-format.md, with what they hold."""

import random
from typing import NamedTuple

import fxt_builder as fxt
from recording_builder import index_of

HEADER_SIZE = 512
CHUNK_SIZE = 4096
PID = 7
NAMES = ("request", "parse", "query")
FIRST_NAME_INDEX = 32
FILE, CHUNK, SEGMENT, OPEN_SPAN = 1, 2, 3, 5
ASYNC_BEGIN, ASYNC_END = 5, 7


class Span(NamedTuple):
    name: str
    ts: int
    dur: int  # -1 if it never ended
    id: int
    parent: int
    result: int | None
    tid: int
    n: int  # its argument


SPANS = """select s.name, ts, dur, trace_id, parent_trace_id, result, tid,
                  extract_arg(arg_set_id, 'n')
           from slice s join thread_track t on t.id = track_id join thread using (utid)
           where s.name != 'job'"""


def metadata(tag, *words):
    return fxt.blob("weft", fxt.words(tag, *words))


def filled(content, size):
    return content + fxt.record(2, 0, bytes(size - len(content) - 8))


class Writer:
    def __init__(self, number, tid, recorder):
        self.number, self.tid, self.recorder = number, tid, recorder
        self.segments, self.next_id = 0, number << 32
        self.open, self.chunk = [], None

    def start_segment(self, chunk):
        self.chunk = chunk
        self.segments += 1
        chunk += fxt.thread(1, PID, self.tid)
        chunk += metadata(SEGMENT | len(self.open) << 32, self.number, self.segments, self.next_id)
        for index, name in enumerate(NAMES, FIRST_NAME_INDEX):
            chunk += fxt.string(index, name)
        for level, span in enumerate(self.open[:self.recorder.most_restated]):
            chunk += metadata(OPEN_SPAN | level << 32, span.ts, span.id, span.parent,
                              self.open[0].id, 0, self.index_of(span.name) << 16)
        chunk += fxt.thread_name(PID, self.tid, f"worker {self.tid}")

    def index_of(self, name):
        return FIRST_NAME_INDEX + NAMES.index(name)

    def put(self, record):
        if self.chunk is None or len(self.chunk) + len(record) + 8 > CHUNK_SIZE:
            self.start_segment(self.recorder.take_chunk(is_first=self.chunk is None))
        self.chunk += record

    def begin(self, ts, name, n):
        self.put(fxt.begin(ts, self.index_of(name), on=1, args={"n": fxt.uint64(n)}))
        parent = self.open[-1].id if self.open else 0
        self.open.append(Span(name, ts, -1, self.next_id, parent, None, self.tid, n))
        self.next_id += 1

    def end(self, ts, result):
        self.put(fxt.end(ts, on=1, args={index_of("result"): result} if result else {}))
        span = self.open.pop()
        self.recorder.spans.append(span._replace(dur=ts - span.ts, result=result))


class Recorder:
    """Threads that are busy, that mostly wait, that exit and leave their chunks to others, and
    that signal handlers interrupt. Async jobs begin and end on any of them."""

    def __init__(self, seed, steps):
        self.rng = rng = random.Random(seed)
        self.most_restated = rng.choice([2, 99])
        self.chunks, self.parked, self.spans, self.jobs = [], [], [], []
        self.writers, self.now, self.open_jobs = 0, 1000, {}
        threads = [self.new_writer() for _ in range(5)]
        for _ in range(steps):
            [place] = rng.choices(range(len(threads)), (200, 200, 100, 10, 1))
            threads[place] = self.step(threads[place])
        self.spans += [span for thread in threads for span in thread.open]
        self.jobs += [(ts, -1) for ts in self.open_jobs.values()]

    def new_writer(self, tid=None):
        self.writers += 1
        return Writer(self.writers, tid or 100 + self.writers, self)

    def take_chunk(self, is_first):
        if is_first and self.parked:
            return self.parked.pop()
        self.chunks.append(bytearray(metadata(CHUNK, len(self.chunks) + 1)))
        return self.chunks[-1]

    def tick(self):
        self.now += self.rng.randrange(1, 9)
        return self.now

    def leave(self, writer):
        while writer.open:
            writer.end(self.tick(), 0)
        if writer.chunk and len(writer.chunk) < CHUNK_SIZE // 2:
            self.parked.append(writer.chunk)

    def move_job(self, thread):
        key, ts = self.rng.randrange(1, 20), self.tick()
        began = self.open_jobs.pop(key, None)
        thread.put(fxt.event(ASYNC_END if began else ASYNC_BEGIN, ts, "job", key, on=1))
        if began:
            self.jobs.append((began, ts - began))
        else:
            self.open_jobs[key] = ts

    def step(self, thread):
        """Gives the thread, or the one that takes its place."""
        rng = self.rng
        [action] = rng.choices(("span", "counter", "job", "signal", "exit"), (1000, 10, 10, 1, 1))
        if action == "span" and rng.randrange(6) < len(thread.open):
            thread.end(self.tick(), rng.choice([0] * 9 + [5]))
        elif action == "span":
            thread.begin(self.tick(), rng.choice(NAMES), rng.randrange(1000))
        elif action == "counter":
            thread.put(fxt.counter(self.tick(), "queue", {"value": rng.randrange(9)}, on=1))
        elif action == "job":
            self.move_job(thread)
        elif action == "signal":
            handler = self.new_writer(thread.tid)
            handler.begin(self.tick(), "query", 0)
            self.leave(handler)
        else:
            self.leave(thread)
            return self.new_writer()
        return thread

    def file(self):
        header = metadata(FILE | 1 << 16 | 1 << 32, HEADER_SIZE, CHUNK_SIZE, 1, *[0] * 7)
        chunks = self.rng.sample(self.chunks, len(self.chunks))
        return filled(fxt.trace(header), HEADER_SIZE) + b"".join(
            filled(bytes(chunk), CHUNK_SIZE) for chunk in chunks)
