"""Builds perf.data from the layout in perf.data-file-format.txt and perf_event_open(2)."""

import os
import struct
import subprocess

MMAP, LOST, COMM, EXIT, FORK, SAMPLE, MMAP2 = 1, 2, 3, 4, 7, 9, 10
THROTTLE, LOST_SAMPLES, DEFERRED_CHAIN = 5, 13, 22
ATTR, TRACING_DATA, FINISHED_ROUND, AUXTRACE, FEATURE, COMPRESSED = 64, 66, 68, 71, 80, 81
IP, TID, TIME, CALLCHAIN, CPU, PERIOD, RAW, REGISTERS, STACK, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 5, 7, 8, 10, 12, 13, 16))
READ, BRANCHES, WEIGHT, DATA_SOURCE, WEIGHTS = (1 << bit for bit in (4, 11, 14, 15, 24))
CALL_STACK, HARDWARE_INDEX = 1 << 11, 1 << 17  # in branch_sample_type
TIME_ENABLED, ID, GROUP, LOST_COUNT = 1, 4, 8, 16  # in read_format
INHERIT, SAMPLE_ID_ALL, DEFER_CALLCHAIN = 1, 18, 38  # the numbers of an attr's flags
HARDWARE, SOFTWARE, TRACEPOINT = 0, 1, 2
KERNEL, USER, EXEC = 1, 2, 0x2000  # in a record's misc
KERNEL_MARK, USER_MARK, DEFERRED_MARK = 2 ** 64 - 128, 2 ** 64 - 512, 2 ** 64 - 640
COMMON_FIELDS = [("unsigned short common_type", 0, 2, 0), ("int common_pid", 4, 4, 1)]
SWITCH = [("char prev_comm[16]", 8, 16, 1), ("pid_t prev_pid", 24, 4, 1),
          ("int prev_prio", 28, 4, 1), ("long prev_state", 32, 8, 1),
          ("char next_comm[16]", 40, 16, 1), ("pid_t next_pid", 56, 4, 1),
          ("int next_prio", 60, 4, 1)]


def padded(data):
    return data + bytes(-len(data) % 8)


class Perf:
    """Each method that adds an event gives its id, for the records that are of it."""

    def __init__(self, order="<", attr_size=128, architecture="x86_64"):
        self.order, self.attr_size, self.architecture = order, attr_size, architecture
        self.capabilities = {}
        self.attrs, self.names, self.formats, self.build_ids, self.records = [], [], [], [], []

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def event(self, name="cpu-clock", kind=SOFTWARE, config=0, parts=IP | PERIOD | CALLCHAIN,
              registers=0, read_format=0, flags=(), branch_type=0):
        parts |= IDENTIFIER | TID | TIME | CPU
        bits = bytearray(8)
        for flag in SAMPLE_ID_ALL, *flags:
            bits[flag // 8] |= 1 << (flag % 8 if self.order == "<" else 7 - flag % 8)
        attr = self.pack("IIQQQQ", kind, self.attr_size, config, 0, parts, read_format) + bits
        if registers or branch_type:
            attr += bytes(24) + self.pack("QQ", branch_type, registers)
        self.attrs.append((attr.ljust(self.attr_size, b"\0"), parts))
        self.names.append(name)
        return len(self.attrs)

    def tracepoint(self, system, name, fields):
        """A field is its declaration, offset, size and whether it is signed."""
        config = 100 + len(self.formats)
        lines = "".join(f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
                        for field, offset, size, signed in COMMON_FIELDS + fields)
        text = f'name: {name}\nID: {config}\nformat:\n{lines}\nprint fmt: ""'
        self.formats.append((system, text))
        return self.event(f"{system}:{name}", TRACEPOINT, config, RAW)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def add_timed(self, kind, ts, body, misc=0):
        self.add(kind, padded(body) + self.pack("iiQIIQ", 0, 0, ts, 0, 0, 1), misc)

    def sample(self, event, ts, pid=1, tid=None, cpu=0, chain=(), period=1, fields=b"", misc=USER,
               user=(0, (), b""), read=(), flags=0, branches=(), weight=b""):
        """`fields` are a tracepoint's, after the common ones. `user` is an ABI, registers and a
        stack. `read` has the words of PERF_SAMPLE_READ, and `branches` those of its branch
        stack."""
        abi, registers, stack = user
        parts = self.attrs[event - 1][1]
        ip = next((address for address in chain if address < DEFERRED_MARK), 0)
        raw = self.pack("2xB5x", flags) + fields + bytes(-(len(fields) + 4) % 8)
        pieces = [(IDENTIFIER, self.pack("Q", event)), (IP, self.pack("Q", ip)),
                  (TID, self.pack("ii", pid, pid if tid is None else tid)),
                  (TIME, self.pack("Q", ts)), (CPU, self.pack("II", cpu, 0)),
                  (PERIOD, self.pack("Q", period)),
                  (READ, self.pack(f"{len(read)}Q", *read)),
                  (CALLCHAIN, self.pack(f"{len(chain) + 1}Q", len(chain), *chain)),
                  (RAW, self.pack("I", len(raw)) + raw),
                  (BRANCHES, self.pack(f"{len(branches)}Q", *branches)),
                  (REGISTERS, self.pack(f"{len(registers) + 1}Q", abi, *registers)),
                  (STACK, self.sized("Q", padded(stack) + bytes(64)) + self.pack("Q", len(stack))),
                  (WEIGHT | WEIGHTS, weight), (DATA_SOURCE, bytes(8))]
        self.add(SAMPLE, b"".join(piece for part, piece in pieces if parts & part), misc)

    def switch(self, event, ts, old, new, cpu=0):
        self.sample(event, ts, old, cpu=cpu,
                    fields=self.pack("16siiq16sii", b"", old, 0, 0, b"", new, 0))

    def comm(self, ts, pid, tid, name, misc=0):
        self.add_timed(COMM, ts, self.pack("ii", pid, tid) + name.encode() + b"\0", misc)

    def fork(self, ts, pid, tid, parent_pid, parent_tid, kind=FORK):
        self.add_timed(kind, ts, self.pack("iiiiQ", pid, parent_pid, tid, parent_tid, ts))

    def mmap(self, ts, pid, start, size, offset, path, misc=USER):
        self.add_timed(MMAP, ts, self.pack("iiQQQ", pid, pid, start, size, offset)
                       + str(path).encode() + b"\0", misc)

    def mmap_of_inode(self, ts, pid, start, size, offset, path, device, inode, generation=0):
        self.add_timed(MMAP2, ts, self.pack("iiQQQIIQQII", pid, pid, start, size, offset,
                                            os.major(device), os.minor(device), inode, generation,
                                            0, 0) + str(path).encode() + b"\0", USER)

    def deferred_chain(self, ts, cookie, chain):
        self.add_timed(DEFERRED_CHAIN, ts,
                       self.pack(f"{len(chain) + 2}Q", cookie, len(chain), *chain), USER)

    def end_round(self):
        self.add(FINISHED_ROUND)

    def compress(self, piece_size):
        """Makes all records so far into pieces of one zstd stream."""
        stream = subprocess.run(["zstd"], input=b"".join(self.records), stdout=subprocess.PIPE,
                                check=True).stdout
        self.records = [self.record(COMPRESSED, stream[at:at + piece_size])
                        for at in range(0, len(stream), piece_size)]

    def sized(self, layout, data):
        return self.pack(layout, len(data)) + data

    def tracing_data(self):
        head = b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
        head += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
        return head + self.pack("II", 0, len(self.formats)) + b"".join(
            system.encode() + b"\0" + self.pack("I", 1) + self.sized("Q", text.encode())
            for system, text in self.formats) + bytes(16)

    def features(self):
        descriptions = self.pack("II", len(self.attrs), self.attr_size) + b"".join(
            attr + self.pack("I", 1) + self.sized("I", padded(name.encode() + b"\0"))
            + self.pack("Q", number)
            for number, ((attr, _), name) in enumerate(zip(self.attrs, self.names), 1))
        build_ids = b"".join(
            self.record(0, self.pack("i", -1) + build_id.ljust(24, b"\0")
                        + padded(str(path).encode() + b"\0"), USER)
            for path, build_id in self.build_ids)
        capabilities = self.pack("I", len(self.capabilities)) + b"".join(
            self.sized("I", padded(text.encode() + b"\0"))
            for pair in self.capabilities.items() for text in pair)
        return {2: build_ids, 3: self.sized("I", b"box\0"),
                6: self.sized("I", self.architecture.encode() + b"\0"), 12: descriptions
                } | ({28: capabilities} if self.capabilities else {})

    def pipe(self):
        tracing = padded(self.tracing_data())
        return b"".join([
            self.pack("QQ", 0x32454c4946524550, 16),
            *(self.record(ATTR, attr + self.pack("Q", number))
              for number, (attr, _) in enumerate(self.attrs, 1)),
            *(self.record(FEATURE, self.pack("Q", bit) + body)
              for bit, body in self.features().items()),
            self.record(TRACING_DATA, self.pack("II", len(tracing), 0)), tracing, *self.records])

    def file(self, is_finished=True):
        count, data = len(self.attrs), b"".join(self.records)
        ids = self.pack(f"{count}Q", *range(1, count + 1))
        attrs = b"".join(attr + self.pack("QQ", 104 + 8 * index, 8)
                         for index, (attr, _) in enumerate(self.attrs))
        features = {1: self.tracing_data()} | self.features() if is_finished else {}
        start = 104 + len(ids) + len(attrs)
        at, table = start + len(data) + 16 * len(features), b""
        for body in features.values():
            table += self.pack("QQ", at, len(body))
            at += len(body)
        header = self.pack("13Q", 0x32454c4946524550, 104, self.attr_size + 16, 104 + len(ids),
                           len(attrs), start, len(data) * is_finished, 0, 0,
                           sum(1 << bit for bit in features), 0, 0, 0)
        return b"".join([header, ids, attrs, data, table, *features.values()])
