"""Builds trace.dat from the layouts in trace-cmd.dat.v6(5), .v7(5) and Linux's ring_buffer.h."""

import struct
import subprocess
import zlib

DATE, STATISTICS, BUFFER, CLOCK, UNAME, OFFSET, TIME_SHIFT, TSC_TO_NS = 1, 2, 3, 4, 5, 7, 12, 14
CPU_COUNT, FIRST_PART = 8, 16
PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31
DELTA_BITS = 27
MISSED, MISSED_COUNT = 1 << 31, 1 << 30
COMMON = [("unsigned short common_type", 0, 2, 0), ("unsigned char common_flags", 2, 1, 0),
          ("unsigned char common_preempt_count", 3, 1, 0), ("int common_pid", 4, 4, 1)]


def declarations(fields):
    return "".join(f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
                   for field, offset, size, signed in fields)


class Ring:
    """One CPU's pages. Events are added in order of time."""

    def __init__(self, dat):
        self.dat, self.pages, self.data, self.start, self.last = dat, [], None, 0, 0
        self.missed = None

    def entry(self, kind, delta, body=b""):
        head = delta << 5 | kind if self.dat.order == "<" else kind << DELTA_BITS | delta
        self.data += self.dat.pack("I", head) + body

    def time_entry(self, kind, time):
        self.entry(kind, time % (1 << DELTA_BITS), self.dat.pack("I", (time >> DELTA_BITS) % 2**32))

    def end_page(self):
        if self.data is None:
            return
        commit, count = len(self.data), b""
        if self.missed is not None:
            count = self.dat.pack("L", self.missed) if self.missed else b""
            commit |= MISSED | (MISSED_COUNT if count else 0)
        page = self.dat.pack("QL", self.start, commit) + self.data + count
        self.pages.append(page.ljust(self.dat.page_size, b"\0"))
        self.data = self.missed = None

    def miss(self, count):
        """With 0, the page does not say how many."""
        self.end_page()
        self.missed = count

    def add(self, ts, event, tid=1, fields=b"", flags=0, is_absolute=False, is_discarded=False):
        record = self.dat.pack("HBxi", event, flags, tid) + fields + bytes(-len(fields) % 4)
        if self.data is not None and len(self.data) + len(record) + 40 > self.dat.page_size:
            self.end_page()
        if self.data is None:
            self.data, self.start, self.last = b"", ts, ts
        delta, self.last = ts - self.last, ts
        if is_absolute or delta >> DELTA_BITS:
            self.time_entry(*((TIME_STAMP, ts) if is_absolute else (TIME_EXTEND, delta)))
            delta = 0
        if is_discarded:
            self.entry(PADDING, delta or 1, self.dat.pack("I", len(record)) + record[4:])
            self.last += not delta
        elif len(record) <= 28 * 4:
            self.entry(len(record) // 4, delta, record)
        else:
            self.entry(0, delta, self.dat.pack("I", len(record) + 4) + record)


class Dat:
    """In `pack`, L is the kernel's long. `symbols`, `strings` and `tasks` are names by number."""

    def __init__(self, order="<", long_size=8, page_size=4096, cpus=4):
        self.order, self.long_size, self.page_size, self.cpus = order, long_size, page_size, cpus
        self.systems, self.instances, self.options = {"ftrace": []}, {"": {}}, []
        self.symbols, self.strings, self.tasks, self.clock = {}, {}, {}, "local"

    def pack(self, layout, *values):
        return struct.pack(self.order + layout.replace("L", "IQ"[self.long_size == 8]), *values)

    def sized(self, layout, data):
        return self.pack(layout, len(data)) + data

    def event(self, name, fields=(), printed='""'):
        """A field is its declaration, offset, size and whether it is signed. Gives the id."""
        number = 1 + sum(map(len, self.systems.values()))
        system, name = name.split(":")
        self.systems.setdefault(system, []).append(
            f"name: {name}\nID: {number}\nformat:\n{declarations(COMMON)}\n"
            f"{declarations(fields)}\nprint fmt: {printed}\n".encode())
        return number

    def ring(self, cpu=0, instance=""):
        return self.instances.setdefault(instance, {}).setdefault(cpu, Ring(self))

    def option(self, number, data):
        self.options.append((number, data.encode() + b"\0" if isinstance(data, str) else data))

    def head(self, version):
        return (b"\x17\x08\x44tracing%d\0" % version
                + self.pack("BBI", self.order == ">", self.long_size, self.page_size))

    def parts(self):
        def formats(system):
            return self.pack("I", len(system)) + b"".join(self.sized("Q", text) for text in system)

        def lines(layout, pattern, names):
            return self.sized(layout, "".join(pattern % item for item in names.items()).encode())

        start = 8 + self.long_size
        page = declarations([("u64 timestamp", 0, 8, 0), ("local_t commit", 8, self.long_size, 1),
                             ("int overwrite", 8, 1, 1),
                             ("char data", start, self.page_size - start, 1)])
        others = {name: system for name, system in self.systems.items() if name != "ftrace"}
        return [b"header_page\0" + self.sized("Q", page.encode()) + b"header_event\0" + bytes(8),
                formats(self.systems["ftrace"]),
                self.pack("I", len(others)) + b"".join(name.encode() + b"\0" + formats(system)
                                                       for name, system in others.items()),
                lines("I", "%x T %s\n", self.symbols), lines("I", '0x%x : "%s"\n', self.strings),
                lines("Q", "%d %s\n", self.tasks)]

    def packed_options(self, options):
        return b"".join(self.pack("H", number) + self.sized("I", data) for number, data in options)

    def pages(self, instance, cpu):
        ring = self.instances[instance].get(cpu, Ring(self))
        ring.end_page()
        return ring.pages

    def aligned(self, size):
        return size + -size % self.page_size

    def v6(self):
        def head(offsets):
            buffers = [(BUFFER, self.pack("Q", offsets.get(name, 0)) + name.encode() + b"\0")
                       for name in self.instances if name]
            return (self.head(6) + b"".join(self.parts()) + self.pack("I", self.cpus)
                    + b"options  \0" + self.packed_options([(CLOCK, b""), *self.options, *buffers])
                    + bytes(2))

        size, rest, offsets = len(head({})), b"", {}
        clock = self.sized("Q", f"[{self.clock}]".encode())
        for name in self.instances:
            offsets[name] = size + len(rest)
            start = self.aligned(offsets[name] + 10 + 16 * self.cpus + len(clock))
            table, data = b"flyrecord\0", b""
            for cpu in range(self.cpus):
                pages = b"".join(self.pages(name, cpu))
                table += self.pack("QQ", start + len(data), len(pages))
                data += pages
            rest += (table + clock).ljust(start - offsets[name], b"\0") + data
        return head(offsets) + rest

    def v7(self, compression="none", pages_per_block=2):
        def block(data):
            packed = zlib.compress(data) if compression == "zlib" else subprocess.run(
                ["zstd"], input=data, stdout=subprocess.PIPE, check=True).stdout
            return self.pack("II", len(packed), len(data)) + packed

        def section(number, data, is_compressed):
            return self.pack("HHI", number, is_compressed, 0) + self.sized("Q", data)

        def buffer(pages):
            if not is_compressed:
                return b"".join(pages)
            starts = range(0, len(pages), pages_per_block)
            return self.pack("I", len(starts)) + b"".join(
                block(b"".join(pages[at:at + pages_per_block])) for at in starts)

        is_compressed = compression != "none"
        head = self.head(7) + compression.encode() + b"\0" + b"1\0"
        file = bytearray(head + bytes(8))
        options = [(CPU_COUNT, self.pack("I", self.cpus)), *self.options]
        for number, part in enumerate(self.parts(), FIRST_PART):
            options.append((number, self.pack("Q", len(file))))
            file += section(number, block(part) if is_compressed else part, is_compressed)
        for name, rings in self.instances.items():
            start, data = len(file) + 16, b""
            option = (self.pack("Q", len(file)) + f"{name}\0{self.clock}\0".encode()
                      + self.pack("II", self.page_size, len(rings)))
            for cpu in sorted(rings):
                data += bytes(-(start + len(data)) % self.page_size)
                stored = buffer(self.pages(name, cpu))
                option += self.pack("IQQ", cpu, start + len(data), len(stored) - 4 * is_compressed)
                data += stored
            options.append((BUFFER, option))
            file += section(BUFFER, data, is_compressed)
        file[len(head):len(head) + 8] = self.pack("Q", len(file))
        return bytes(file + section(0, self.packed_options([*options, (0, bytes(8))]), False))


def all_kinds(order="<", long_size=8):
    """A few events of each kind that the reader tells apart, on two CPUs and in two instances."""
    dat = Dat(order, long_size, page_size=512, cpus=2)
    long, second = long_size, 8 + long_size
    dat.symbols, dat.tasks = {0x1000: "outer", 0x1100: "inner\t[module]"}, {7: "a name"}
    dat.strings = {0x2000: r"%s=%-4d|%llx %ps\n", 0x2100: "idle"}
    dat.option(UNAME, "Linux box 6.1.0 riscv64")
    work = dat.event("demo:work", [("void * run", 8, long, 0), ("char * why", second, long, 0)],
                     '"%pS %s", REC->run, REC->why')
    message = dat.event("ftrace:bprint", [("unsigned long ip", 8, long, 0),
                                          ("const char * fmt", second, long, 0),
                                          ("u32 buf[]", second + long, 0, 0)],
                        '"%ps: %s", (void *)REC->ip, REC->fmt')
    stack = dat.event("ftrace:kernel_stack", [("int size", 8, 4, 1),
                                              ("unsigned long caller[8]", second, 8 * long, 0)])
    dat.ring().add(10, work, 7, dat.pack("LL", 0x1110, 0x2100))
    dat.ring().add(11, stack, 7, dat.pack(f"i{long - 4}xLL", 2, 0x1104, 0x1100))
    dat.ring(1, "side").add(12, message, 0, dat.pack("LL4siQL", 0x1004, 0x2000, b"ab", -5, 1 << 40,
                                                     0x1100))
    return dat
