"""Builds small CTF 1.8 traces, from the specification. Integers are little-endian."""

import struct

MAGIC = struct.pack("<I", 0xc1fc1fc1)
TYPES = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
typealias integer { size = 64; align = 8; signed = true; } := i64;
"""
PACKETS = """
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
stream {
    packet.context := struct {
        u32 packet_size; u32 content_size; u64 timestamp_begin; u32 events_discarded; u32 cpu_id;
    };
    event.header := struct { u8 id; u64 timestamp; };
};
"""
BARE = """
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { u8 id; u32 timestamp; }; };
"""
HEAD_SIZE = 28
CONTEXT = ("vtid", "vpid", "pid_ns")


def encoded(value):
    return value.encode() + b"\0" if isinstance(value, str) else struct.pack("<q", value)


def packet(events, start=0, size=None, discarded=0, cpu=0):
    content = HEAD_SIZE + len(events)
    size = size or content
    head = MAGIC + struct.pack("<IIQII", 8 * size, 8 * content, start, discarded, cpu)
    return (head + events).ljust(size, b"\0")


class Classes:
    """Declares each event at its first use. The fields in CONTEXT are its context."""

    def __init__(self, layout=PACKETS):
        self.layout, self.declared = layout, {}

    def event(self, time, event_name, **fields):
        context = {name: value for name, value in fields.items() if name in CONTEXT}
        payload = {name: value for name, value in fields.items() if name not in context}
        number, _, _ = self.declared.setdefault(event_name,
                                                (len(self.declared) + 1, context, payload))
        header = struct.pack("<BQ" if self.layout == PACKETS else "<BI", number, time)
        return header + b"".join(map(encoded, [*context.values(), *payload.values()]))

    def metadata(self):
        def members(fields):
            return " ".join(f"{'string' if isinstance(value, str) else 'i64'} _{name};"
                            for name, value in fields.items())

        return (TYPES + self.layout + "".join(
            f'event {{ name = "{name}"; id = {number};'
            + (f" context := struct {{ {members(context)} }};" if context else "")
            + f" fields := struct {{ {members(payload)} }}; }};\n"
            for name, (number, context, payload) in self.declared.items())).encode()
