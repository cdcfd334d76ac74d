"""Builds EventHeader events from the layout in LinuxTracepoints' eventheader.h."""

import struct
from dataclasses import dataclass

from perf_builder import Perf

(STRUCT, VALUE8, VALUE16, VALUE32, VALUE64, VALUE128, ZSTRING8, ZSTRING16, ZSTRING32,
 STRING8, STRING16, STRING32, BINARY) = range(1, 14)
CONSTANT, VARIABLE, HAS_FORMAT, HAS_TAG = 0x20, 0x40, 0x80, 0x80
(UNSIGNED, SIGNED, HEX, ERRNO, PID, TIME, BOOLEAN, FLOAT, BYTES, LATIN1, UTF, MARKED_UTF, XML, JSON,
 UUID, PORT, IP) = range(1, 18)
METADATA, ACTIVITY, CHAINED = 1, 2, 0x8000
START, STOP = 1, 2
HEADER_FIELDS = [("u8 eventheader_flags", 8, 1, 0), ("u8 version", 9, 1, 0), ("u16 id", 10, 2, 0),
                 ("u16 tag", 12, 2, 0), ("u8 opcode", 14, 1, 0), ("u8 level", 15, 1, 0)]


@dataclass
class Field:
    definition: bytes
    value: bytes


class Encoder:
    """`order` is as for `struct`."""

    def __init__(self, order="<"):
        self.order = order

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def counted(self, data, unit=1):
        return self.pack("H", len(data) // unit) + data

    def field(self, name, encoding, value=b"", form=0, tag=0, count=None):
        """A `count` makes a constant array."""
        flags = (HAS_FORMAT if form or tag else 0) | (0 if count is None else CONSTANT)
        definition = name.encode() + bytes([0, encoding | flags])
        definition += bytes([form | (HAS_TAG if tag else 0)]) if form or tag else b""
        definition += self.pack("H", tag) if tag else b""
        return Field(definition + (b"" if count is None else self.pack("H", count)), value)

    def plain(self, name, value):
        """A field of the type that suits a Python value."""
        if isinstance(value, str):
            return self.field(name, STRING8, self.counted(value.encode()))
        if isinstance(value, float):
            return self.field(name, VALUE64, self.pack("d", value), FLOAT)
        return self.field(name, VALUE64, self.pack("q", value), SIGNED)

    def chain(self, extensions, payload=b"", opcode=0, level=4, id=0, version=0, tag=0, flags=0):
        """`extensions` are pairs of a kind and bytes."""
        flags |= 1 | (2 if self.order == "<" else 0) | (4 if extensions else 0)
        data = self.pack("BBHHBB", flags, version, id, tag, opcode, level)
        for left, (kind, content) in zip(reversed(range(len(extensions))), extensions):
            data += self.pack("HH", len(content), kind | (CHAINED if left else 0)) + content
        return data + payload

    def event(self, name, *fields, activity=None, related=None, **header):
        """Ids are integers of 128 bits."""
        ids = b"".join(id.to_bytes(16, "big") for id in (activity, related) if id is not None)
        metadata = name.encode() + b"\0" + b"".join(field.definition for field in fields)
        return self.chain([(ACTIVITY, ids)] * bool(ids) + [(METADATA, metadata)],
                          b"".join(field.value for field in fields), **header)


@dataclass
class Sample:
    ts: int
    event: bytes
    tracepoint: str = "Shop_L4K1"
    pid: int = 10
    tid: int = 10


def recording(samples):
    """A perf.data file."""
    perf, events = Perf(), {}
    for sample in samples:
        if sample.tracepoint not in events:
            events[sample.tracepoint] = perf.tracepoint("user_events", sample.tracepoint,
                                                        HEADER_FIELDS)
        perf.sample(events[sample.tracepoint], sample.ts, sample.pid, sample.tid,
                    fields=sample.event)
    return perf.file()
