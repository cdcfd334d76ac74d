"""Small FXT traces that several tests share."""

import struct

import fxt_builder as fxt

# One or more of each kind of record, event and argument.
EVERYTHING = fxt.trace(
    fxt.provider(1, "p"), fxt.tick_rate(500_000_000), fxt.string(1, "name"), fxt.thread(1, 1, 2),
    fxt.process_name(1, "app"), fxt.thread_name(1, 2, "main"), fxt.thread_name(1, 3, "worker"),
    fxt.begin(10, 1, on=1, category="c",
              args={"n": None, "i": fxt.int32(-1), "u": fxt.uint32(1), "l": -2, "d": 0.25,
                    "U": fxt.uint64(2**64 - 1), 1: "text", "p": fxt.pointer(16),
                    "k": fxt.koid(3), "b": True, "B": b"\0\1"}),
    fxt.event(fxt.FLOW_BEGIN, 11, "flow", 7, on=1), fxt.instant(12, "mark", on=1),
    fxt.log(13, "hello", on=1), fxt.counter(14, "queue", {"size": 3, "load": 0.5}, 4, on=1),
    fxt.event(fxt.ASYNC_BEGIN, 15, "job", 9, on=1), fxt.end(20, on=1, args={"late": 1}),
    fxt.event(fxt.ASYNC_INSTANT, 21, "step", 9, on=1), fxt.section(1),
    fxt.event(fxt.FLOW_STEP, 23, "flow", 7, on=(1, 3)), fxt.complete(22, 25, "work", on=(1, 3)),
    fxt.event(fxt.ASYNC_END, 26, "job", 9, on=(1, 3)), fxt.begin(27, "open", on=1),
    fxt.event(fxt.FLOW_END, 28, "flow", 7, on=1),
    fxt.switch(30, 0, 2, 3, 3, incoming_weight=5), fxt.wakeup(31, 0, 2),
    fxt.old_switch(32, 0, (1, 3), 2, 1, 6),
    fxt.module(1, "lib", b"\xaa", on=1), fxt.mmap(1, 0x1000, 0x100, 0x40, on=1),
    fxt.backtrace(33, [0x1010, 0x1020, 0x9000], on=1),
    fxt.blob("blob", b"abc"), fxt.large_blob("large", b"abc", ticks=34, on=1, args={"k": 1}),
    fxt.userspace_object(0x10, "object", on=1))


def spans(count, name="span", start=0, **rest):
    """Spans of 5 ns, 10 ns apart."""
    begin, end = fxt.begin(0, name, **rest), fxt.end(0, **rest)
    pair = struct.Struct(f"<8sQ{len(begin) - 8}sQ{len(end) - 16}s")  # a time is the second word
    return fxt.trace(*(pair.pack(begin, ts, begin[16:] + end[:8], ts + 5, end[16:])
                       for ts in range(start, start + 10 * count, 10)))
