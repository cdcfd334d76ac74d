"""Builds records of the Fuchsia trace format as bytes, from its specification.

A text is inline if it is str or bytes, and an index if it is an int. A thread is inline if it is
(pid, tid), and an index if it is an int. Arguments are a dict of plain values or of Value.
"""

import struct
from typing import NamedTuple

THREAD = (1, 2)
(INSTANT, COUNTER, BEGIN, END, COMPLETE, ASYNC_BEGIN, ASYNC_INSTANT, ASYNC_END,
 FLOW_BEGIN, FLOW_STEP, FLOW_END) = range(11)
IDLE_WEIGHT = -2**31


def words(*values):
    return b"".join(struct.pack("<Q", value % 2**64) for value in values)


MAGIC = words(0x0016547846040010)


def trace(*records):
    return MAGIC + b"".join(records)


def encoded(text):
    return text.encode() if isinstance(text, str) else text


def padded(text):
    data = encoded(text)
    return data + bytes(-len(data) % 8)


def record(kind, head, body=b""):
    """Arguments have this shape too. `head` has the bits from 16 up."""
    return words(kind | (1 + len(body) // 8) << 4 | head) + body


def lengthened(item, extra):
    """A record or an argument with more words at its end, as a later version might write."""
    return words(int.from_bytes(item[:8], "little") + (len(extra) // 8 << 4)) + item[8:] + extra


def text_ref(text):
    if isinstance(text, int):
        return text
    return 0x8000 | len(encoded(text)) if text else 0


def inline_text(*texts):
    return b"".join(padded(text) for text in texts if not isinstance(text, int))


def thread_ref(thread):
    return thread if isinstance(thread, int) else 0


def inline_thread(thread):
    return b"" if isinstance(thread, int) else words(*thread)


class Value(NamedTuple):
    kind: int
    in_head: int = 0
    body: bytes = b""


def int32(number):
    return Value(1, number % 2**32)


def uint32(number):
    return Value(2, number)


def uint64(number):
    return Value(4, body=words(number))


def string_value(text):
    return Value(6, text_ref(text), inline_text(text))


def pointer(address):
    return Value(7, body=words(address))


def koid(number):
    return Value(8, body=words(number))


def typed(value):
    match value:
        case None:
            return Value(0)
        case bool():
            return Value(9, int(value))
        case int():
            return Value(3, body=words(value))
        case float():
            return Value(5, body=struct.pack("<d", value))
        case str():
            return string_value(value)
        case bytes():
            return Value(10, len(value), padded(value))
    return value


def argument(name, value):
    kind, in_head, body = typed(value)
    return record(kind, text_ref(name) << 16 | in_head << 32, inline_text(name) + body)


def arguments(args):
    return b"".join(argument(name, value) for name, value in args.items())


def provider(number, name):
    return record(0, 1 << 16 | number << 20 | len(encoded(name)) << 52, padded(name))


def section(number):
    return record(0, 2 << 16 | number << 20)


def buffer_full(number):
    return record(0, 3 << 16 | number << 20)


def tick_rate(per_second):
    return record(1, 0, words(per_second))


def string(index, text):
    return record(2, index << 16 | len(encoded(text)) << 32, padded(text))


def thread(index, pid, tid):
    return record(3, index << 16, words(pid, tid))


def event(kind, ticks, name="", *own_word, on=THREAD, category="", args={}):
    head = (kind << 16 | len(args) << 20 | thread_ref(on) << 24 | text_ref(category) << 32
            | text_ref(name) << 48)
    return record(4, head, words(ticks) + inline_thread(on) + inline_text(category, name)
                  + arguments(args) + words(*own_word))


def instant(ticks, name, **rest):
    return event(INSTANT, ticks, name, **rest)


def begin(ticks, name, **rest):
    return event(BEGIN, ticks, name, **rest)


def end(ticks, name="", **rest):
    return event(END, ticks, name, **rest)


def complete(ticks, end_ticks, name, **rest):
    return event(COMPLETE, ticks, name, end_ticks, **rest)


def counter(ticks, name, series, number=0, **rest):
    return event(COUNTER, ticks, name, number, args=series, **rest)


def blob(name, data, kind=1):
    return record(5, text_ref(name) << 16 | len(data) << 32 | kind << 48,
                  inline_text(name) + padded(data))


def userspace_object(address, name, on=THREAD, args={}):
    return record(6, thread_ref(on) << 16 | text_ref(name) << 24 | len(args) << 40,
                  words(address) + inline_thread(on)[:8] + inline_text(name) + arguments(args))


def kernel_object(kind, number, name, args={}):
    return record(7, kind << 16 | text_ref(name) << 24 | len(args) << 40,
                  words(number) + inline_text(name) + arguments(args))


def process_name(pid, name):
    return kernel_object(1, pid, name)


def thread_name(pid, tid, name):
    return kernel_object(2, tid, name, {"process": koid(pid)})


def switch(ticks, cpu, old_tid, state, new_tid, **weights):
    args = {name: int32(weight) for name, weight in weights.items()}
    return record(8, len(args) << 16 | cpu << 20 | state << 36 | 1 << 60,
                  words(ticks, old_tid, new_tid) + arguments(args))


def wakeup(ticks, cpu, tid, args={}):
    return record(8, len(args) << 16 | cpu << 20 | 2 << 60, words(ticks, tid) + arguments(args))


def old_switch(ticks, cpu, old, state, new, priority):
    head = cpu << 16 | state << 24 | thread_ref(old) << 28 | thread_ref(new) << 36 | priority << 52
    return record(8, head, words(ticks) + inline_thread(old) + inline_thread(new))


def log(ticks, message, on=THREAD):
    return record(9, len(encoded(message)) << 16 | thread_ref(on) << 32,
                  words(ticks) + inline_thread(on) + padded(message))


def profiler(kind, ticks, on, head, body):
    return record(10, kind << 16 | thread_ref(on) << 20 | head,
                  words(ticks) + inline_thread(on) + body)


def module(number, name, build_id, on=THREAD):
    return profiler(0, 0, on, number << 28 | len(encoded(name)) << 44 | len(build_id) << 52,
                    padded(name) + padded(build_id))


def mmap(number, start, length, module_address, on=THREAD):
    return profiler(1, 0, on, number << 28, words(start, length, module_address))


def backtrace(ticks, frames, on=THREAD):
    return profiler(2, ticks, on, len(frames) << 28, words(*frames))


def large_blob(name, data, category="", ticks=None, on=THREAD, args={}):
    """With `ticks`, it has the form with metadata."""
    refs, metadata = text_ref(category) | text_ref(name) << 16, b""
    if ticks is not None:
        refs |= len(args) << 32 | thread_ref(on) << 36
        metadata = words(ticks) + inline_thread(on) + arguments(args)
    return record(15, (ticks is None) << 40, words(refs) + inline_text(category, name) + metadata
                  + words(len(data)) + padded(data))
