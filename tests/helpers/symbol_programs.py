"""Small programs to symbolize, and traces with a sample at each of some addresses."""

import os
import re
import shutil
import subprocess
from collections import namedtuple

import perfetto_builder as pb
from perf_builder import KERNEL_MARK, USER, USER_MARK, Perf
from support import TIMEOUT, WeftTest, environment

PAGE, BASE = 0x1000, 0x7f0000000000
SOURCE = """volatile int sink;
static inline __attribute__((always_inline)) void inner(int n) {
    sink += n;
}
static inline __attribute__((always_inline)) void middle(int n) {
    for (int i = 0; i < n; i++)
        inner(i);
}
__attribute__((noinline)) void outer(int n) {
    middle(n);
}
int main(int argc, char **argv) {
    outer(argc);
    return !argv;
}
"""
INLINED = [("inner", "app.c", 3), ("middle", "app.c", 7), ("outer", "app.c", 10)]
SYMBOLS = """select ts, s.name, source_file, line_number from perf_sample
    join stack_profile_callsite c on c.id = callsite_id
    join stack_profile_frame f on f.id = frame_id
    join stack_profile_symbol s using (symbol_set_id) order by ts, s.id"""

Segment = namedtuple("Segment", "offset address size")


def perfetto_trace(path, build_id, addresses, extra=b"", **mapping):
    tables = pb.interned(
        paths={1: str(path)}, build_ids={1: build_id},
        mappings=[pb.mapping(iid=1, build_id=1, path=[1], **mapping)],
        frames=[pb.frame(iid=n, mapping=1, rel_pc=each) for n, each in enumerate(addresses, 1)],
        callstacks=[pb.callstack(iid=n, frames=[n]) for n in range(1, len(addresses) + 1)])
    return pb.packet(flags=pb.CLEARED, interned=tables) + b"".join(
        pb.packet(ts=n, perf_sample=pb.perf_sample(cpu=0, pid=1, tid=1, stack=n))
        for n in range(1, len(addresses) + 1)) + extra


def perf_trace(path, build_id, addresses, start, size, offset=0, mode=USER, **identity):
    perf = Perf()
    event = perf.event()
    if build_id:
        perf.build_ids.append((path, build_id))
    if mode == USER and not build_id and os.path.isfile(path):
        status = os.stat(path)
        identity = {"device": status.st_dev, "inode": status.st_ino} | identity
        perf.mmap_of_inode(0, 1, start, size, offset, path, **identity)
    else:
        perf.mmap(0, 1, start, size, offset, path, mode)
    for n, address in enumerate(addresses, 1):
        perf.sample(event, n, chain=[USER_MARK if mode == USER else KERNEL_MARK, address],
                    misc=mode)
    return perf.file()


class SymbolTest(WeftTest):
    def process_options(self, **options):
        """No cache or server of the user's takes part."""
        alone = environment(HOME=str(self.folder), DEBUGINFOD_URLS="")
        return super().process_options(**{"env": alone} | options)

    def need(self, *tools):
        for tool in tools:
            if not shutil.which(tool):
                self.skipTest(f"{tool} is not installed")

    def tool(self, *arguments):
        result = subprocess.run(list(map(str, arguments)), cwd=self.folder, text=True,
                                capture_output=True, timeout=TIMEOUT)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def build(self, *flags, compiler="gcc", name="app", source=SOURCE, file="app.c"):
        self.write(source.encode(), file)
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        self.tool(compiler, "-O1", "-g", "-Wl,--build-id", *flags, file, "-o", name)
        return self.folder / name

    def split(self, program, debug_file):
        (self.folder / debug_file).parent.mkdir(parents=True, exist_ok=True)
        self.tool("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_file)
        self.tool("strip", program)

    def build_id(self, program):
        found = re.search(r"Build ID: (\w+)", self.tool("readelf", "-n", program))
        return bytes.fromhex(found[1]) if found else b""

    def code_segment(self, program):
        found = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E",
                          self.tool("readelf", "-lW", program))
        return Segment(*(int(number, 16) for number in found.groups()))

    def functions(self, program, *flags):
        """The addresses of each, by its name in the symbol table."""
        return {name: range(int(start, 16), int(start, 16) + int(size, 16))
                for start, size, name in re.findall(r"^(\w+) (\w+) [tTwW] (.*)",
                                                    self.tool("nm", "-S", *flags, program), re.M)}

    def perf_trace_of(self, program, addresses, path=None, build_id=None, **identity):
        """As if the kernel had mapped the program at BASE."""
        offset, address, size = self.code_segment(program)
        return perf_trace(path or program, self.build_id(program) if build_id is None else build_id,
                          [BASE + each for each in addresses], BASE + address - address % PAGE,
                          address % PAGE + size, offset - offset % PAGE, **identity)

    def stacks(self, *source, **options):
        """By each sample's number, its functions with the base names of their files, and lines."""
        found = {}
        for number, name, file, line in self.rows(SYMBOLS, *source, **options):
            found.setdefault(number, []).append((name, os.path.basename(file or ""), line or 0))
        return found

    def names(self, *source, **options):
        return {number: stack[-1][0] for number, stack in self.stacks(*source, **options).items()}

    def assert_inlined(self, *source, **options):
        self.assertIn(INLINED, self.stacks(*source, **options).values())
