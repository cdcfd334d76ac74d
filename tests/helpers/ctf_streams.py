"""Long CTF streams whose packets say their times and losses, as LTTng's do."""

import struct

from ctf_builder import MAGIC, TYPES

METADATA = TYPES + """
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
stream {
    packet.context := struct {
        u32 packet_size; u32 content_size; u64 timestamp_begin; u64 timestamp_end;
        u32 events_discarded; u32 packet_seq_num; u32 tid;
    };
    event.header := struct { u8 id; u32 timestamp; };
};
event { name = job_begin; id = 1; fields := struct { u32 n; string text; }; };
event { name = job_end; id = 2; fields := struct { u32 n; u8 size; u8 data[size]; }; };
"""
HEAD = struct.Struct("<4sIIQQIII")


def event(time, n, time_format="I"):
    head = struct.pack(f"<B{time_format}I", 1 + n % 2, time % 2**32, n)
    return head + (bytes([n % 5, *range(n % 5)]) if n % 2 else b"x" * (n % 199) + b"\0")


def packet(body, begin, end, discarded=0, number=0, tid=1, padding=0):
    content = HEAD.size + len(body)
    return (HEAD.pack(MAGIC, 8 * (content + padding), 8 * content, begin, end, discarded, number,
                      tid) + body + bytes(padding))


class Stream:
    """Random packets. `events` has each event's time and its field n."""

    def __init__(self, rng, tid, packets, most_events):
        self.packets, self.events, self.discarded, self.lost_packets = [], [], 0, 0
        time = 2**32 - 10_000  # so that the events' short timestamps wrap
        for number in range(packets):
            begin, body = time, []
            for _ in range(rng.randrange(most_events) if rng.randrange(10) else 0):
                time += rng.randrange(20)
                self.events.append((time, len(self.events)))
                body.append(event(*self.events[-1]))
            time += rng.randrange(1, 20)
            self.discarded += 3 * (rng.randrange(10) == 0)
            self.lost_packets += number > 0 and rng.randrange(20) == 0
            self.packets.append(packet(b"".join(body), begin, time, self.discarded,
                                       number + self.lost_packets, tid, rng.choice([0, 0, 99])))

    def __bytes__(self):
        return b"".join(self.packets)


def ring(packets, newest):
    """The dump of a ring, as src/gen/platforms/ring.c.in lays it out. All packets are closed."""
    size, slots_at = max(map(len, packets)), 52
    head = b"weftring" + struct.pack("<11I", 1, 0, 0, len(packets), size, slots_at,
                                     slots_at + 8 * len(packets), 48, newest, 0, 0)
    oldest = len(packets) - newest - 1
    return head + struct.pack("<II", 2, 0) * len(packets) + b"".join(
        data.ljust(size, b"\0") for data in packets[oldest:] + packets[:oldest])
