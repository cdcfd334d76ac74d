"""The functions, files and lines at an address, from each kind of program."""

import ctypes
import os
import re
from pathlib import Path

import fxt_builder as fxt
from perf_builder import KERNEL
from support import TRACE
from symbol_programs import BASE, PAGE, SOURCE, SymbolTest, perf_trace, perfetto_trace

CPLUSPLUS = """#define KEEP __attribute__((noinline, used))
volatile int sink;
namespace geo {
template <class T, int N> struct Grid {
    KEEP T *fill(T, const char *) const { sink = 1; return nullptr; }
    __attribute__((always_inline)) void operator+=(int n) { sink = n; }
};
template <class T> KEEP long scale(T) { return sink = 2; }
KEEP static void hidden(int n) { Grid<double, 3>() += n; }
}
namespace { KEEP void render() { struct Local { KEEP static void go() { sink = 3; } }; } }
int main() { geo::Grid<double, 3>().fill(1, ""); return geo::scale(1.f); }
"""
RUST = """mod shapes {
    pub struct Circle;
    impl Circle { #[inline(never)] pub fn draw(&self) { std::process::exit(0) } }
}
fn main() { shapes::Circle.draw() }
"""
ASSEMBLY = """.text
.globl __sized, sized
.type sized, @function
__sized: sized: .skip 4
label: .skip 4
.size sized, 8
.size __sized, 8
unsized: .skip 16
.type part.cold, @function
part.cold: .skip 8
.size part.cold, 8
.skip 8
.globl _start
_start: .skip 8
"""


class Dwarf(SymbolTest):
    def addr2line(self, program, addresses):
        blocks = re.split(r"^0x\w+\n", self.tool("addr2line", "-aifs", "-e", program,
                                                 *map(hex, addresses)), flags=re.M)
        return {number: [(name, file, int(line))
                         for name, file, line in re.findall(r"(.*)\n(.*):(\d+).*\n", block)]
                for number, block in enumerate(blocks[1:], 1)}

    def trace_all_code(self, program):
        functions = self.functions(program)
        addresses = [*functions["outer"], *functions["main"]]
        self.write(self.perf_trace_of(program, addresses))
        return addresses

    def test_gcc_agrees_with_addr2line(self):
        for flags in ["-gdwarf-5"], ["-gdwarf-4", "-no-pie"], ["-gz", "-Wl,-z,noseparate-code"]:
            with self.subTest(flags):
                program = self.build(*flags)
                expected = self.addr2line(program, self.trace_all_code(program))
                self.assertEqual(self.stacks(), expected)
                self.assert_inlined()

    def test_clang_and_lld(self):
        self.need("clang", "ld.lld")
        for flags in ["-gdwarf-5"], ["-gdwarf-4", "-no-pie"]:
            with self.subTest(flags):
                self.trace_all_code(self.build("-fuse-ld=lld", *flags, compiler="clang"))
                self.assert_inlined()

    def test_other_ways_to_build(self):
        for flag in "-gsplit-dwarf", "-flto", "-gdwarf-3", "-gdwarf64", "-gz=zlib-gnu":
            with self.subTest(flag):
                self.trace_all_code(self.build(flag, "-rdynamic"))
                self.assert_inlined()

    def test_a_file_has_its_whole_path(self):
        program = self.build(file="src/app.c")
        self.trace_all_code(program)
        self.assert_rows("select distinct source_file from stack_profile_symbol",
                         [(str(self.folder.resolve() / "src/app.c"),)])

    def test_a_function_that_the_linker_dropped_names_nothing(self):
        source = SOURCE + "void dropped(void) {\n" + "sink++;\n" * 1000 + "}"
        program = self.build("-ffunction-sections", "-Wl,--gc-sections", source=source)
        self.trace_all_code(program)
        self.assert_inlined()
        self.assertLessEqual(max(line for stack in self.stacks().values() for *_, line in stack),
                             SOURCE.count("\n"))


class Names(SymbolTest):
    def names_in(self, program, pattern):
        self.write(self.perf_trace_of(program, [
            address for name, addresses in self.functions(program).items()
            if re.search(pattern, name) for address in addresses]))
        return {name for stack in self.stacks().values() for name, _, _ in stack}

    def test_cplusplus_has_no_parameters_or_return_types(self):
        real = {"geo::Grid<double, 3>::fill", "geo::scale<float>", "geo::hidden",
                "(anonymous namespace)::render", "(anonymous namespace)::render()::Local::go"}
        for flag, inlined in ("-g", {"geo::Grid<double, 3>::operator+="}), ("-g0", set()):
            program = self.build(flag, compiler="g++", source=CPLUSPLUS, file="app.cc")
            self.assertEqual(self.names_in(program, "^_Z"), real | inlined)

    def test_rust_has_no_hashes(self):
        self.need("rustc")
        self.write(RUST.encode(), "app.rs")
        self.tool("rustc", "-g", "-Csymbol-mangling-version=v0", "-Cprefer-dynamic", "app.rs")
        self.assertEqual(self.names_in(self.folder / "app", "6Circle4draw"),
                         {"<app::shapes::Circle>::draw"})

    def test_rusts_older_names_and_very_long_ones(self):
        names = {"_ZN3app6shapes4draw17h0123456789abcdefE.llvm.77": "app::shapes::draw",
                 "_ZN" + "5outer" * 300 + "1fEv": "outer::" * 300 + "f",
                 "_Znot_mangled": "_Znot_mangled", "main.(*T).part1": "main.(*T).part1"}
        source = "".join(f'"{name}": nop\n.size "{name}", 1\n' for name in names)
        program = self.build("-g0", "-shared", "-nostdlib", source=source, file="app.s")
        self.assertEqual(self.names_in(program, ""), set(names.values()))

    def test_a_symbol_names_only_what_it_covers(self):
        program = self.build("-g0", "-nostdlib", "-static", source=ASSEMBLY, file="app.s")
        start = self.functions(program)["sized"].start
        self.write(self.perf_trace_of(program, [start + n for n in (0, 7, 8, 23, 24, 32, 47, 48)]))
        self.assertEqual(self.names(), {1: "sized", 2: "sized", 3: "unsized", 4: "unsized",
                                        5: "part", 7: "_start"})

    def test_stubs_and_the_exports_of_a_stripped_library(self):
        if os.uname().machine != "x86_64":
            self.skipTest("stubs have names only on x86-64")
        source = "int other(void), third(void); int api(void) { return other() + third(); }"
        for flags in [], ["-fcf-protection", "-Wl,-z,ibtplt"]:
            program = self.build("-shared", "-fPIC", "-s", *flags, source=source)
            labels = re.findall(r"^(\w+) <(\w+@plt|api)(?:@@Base)?>:",
                                self.tool("objdump", "-d", program), re.M)
            self.assertGreaterEqual(len(labels), 3)
            self.write(self.perf_trace_of(program, [int(at, 16) + 1 for at, _ in labels]))
            self.assertEqual(list(self.names().values()), [name for _, name in labels])


class Addresses(SymbolTest):
    def assert_biases(self, program):
        """`rel_pc` lacks whatever the recorder's bias does."""
        outer, build_id = self.functions(program)["outer"], self.build_id(program)
        offset, address, _ = self.code_segment(program)
        bias, exact = address - offset, offset - offset % PAGE
        self.tool("objcopy", "--only-keep-debug", program, "debug")
        self.write(bytes(3 * PAGE) + program.read_bytes(), "app.apk")
        for given in bias, 0:
            for path, options, start in ((program, [], 0), ("/gone", ["--symbols", "debug"], 0),
                                         (self.folder / "app.apk", [], 3 * PAGE),
                                         ("/gone/app.apk", ["--symbols", "app.apk"], 3 * PAGE)):
                for exact_offset in start + exact, None:
                    with self.subTest(given=given, path=path, exact_offset=exact_offset):
                        trace = self.write(perfetto_trace(
                            path, build_id, [each - bias + given for each in outer],
                            load_bias=given, start_offset=start, exact_offset=exact_offset))
                        self.assertEqual(list(self.names(trace, *options).values()),
                                         ["outer"] * len(outer))

    def test_biases_of_gnu_ld(self):
        self.assert_biases(self.build("-no-pie"))

    def test_biases_of_lld(self):
        self.need("ld.lld")
        self.assert_biases(self.build("-fuse-ld=lld"))

    def test_fxt_gives_the_modules_own_address(self):
        program = self.build("-no-pie")
        address, outer = self.code_segment(program).address, self.functions(program)["outer"]
        self.write(fxt.trace(fxt.module(1, "app", self.build_id(program)),
                             fxt.mmap(1, BASE, PAGE, address),
                             fxt.backtrace(1, [BASE + outer.start - address])))
        self.assertEqual(list(self.names(TRACE, "--symbols", ".").values()), ["outer"])


class OtherCode(SymbolTest):
    def test_a_jit_map(self):
        self.write(b"1000 100 old\n1020 10 JS:~f a@b.cold\r\n\nnonsense\n0x2000 0x8 last",
                   "maps/perf-1.map")
        trace = self.write(perf_trace("//anon", b"", [0x1000, 0x102f, 0x1030, 0x1100, 0x2007],
                                      0x1000, 0x2000))
        self.assertEqual(self.names(trace, "--symbols", "maps"),
                         {1: "old", 2: "JS:~f a@b.cold", 3: "old", 5: "last"})

    def kernel_trace(self, build_id, text, addresses):
        """As if the kernel had been somewhere else then."""
        moved = 0xffffffff00000000
        trace = perf_trace("[kernel.kallsyms]", build_id,
                           [each - text + moved for each in addresses], moved, 1 << 30, moved,
                           KERNEL)
        return self.write(trace)

    def test_the_running_kernel_and_no_other(self):
        try:
            notes = Path("/sys/kernel/notes").read_bytes()
            table = Path("/proc/kallsyms").read_text()
        except OSError as error:
            self.skipTest(error)
        text, schedule = (int(address, 16) for address in re.findall(
            r"^(\w+) T (?:_text|schedule)$", table, re.M))
        if not text:
            self.skipTest("kallsyms hides its addresses from this user")
        build_id = notes.partition(b"\3\0\0\0GNU\0")[2][:20]
        self.assertEqual(self.names(self.kernel_trace(build_id, text, [schedule + 1])),
                         {1: "schedule"})
        self.assertEqual(self.names(self.kernel_trace(b"other", text, [schedule + 1])), {})
        self.assertEqual(self.names(self.kernel_trace(b"", text, [schedule + 1])), {})

    def test_the_kallsyms_that_perf_has_kept(self):
        self.write(b"1000 T _text\n1100 t first\n1200 D data\n1300 T second\t[driver]\n",
                   f".debug/.build-id/ab/{'ab' * 19}/kallsyms")
        self.assertEqual(self.names(self.kernel_trace(b"\xab" * 20, 0x1000, [0x1101, 0x1300])),
                         {1: "first", 2: "second"})

    def test_a_kernels_image(self):
        program = self.build("-no-pie", "-Wl,--defsym=_text=_start")
        functions = self.functions(program)
        trace = self.kernel_trace(self.build_id(program), functions["_start"].start,
                                  functions["outer"])
        self.assert_inlined(trace, "--symbols", program)

    def test_the_vdso(self):
        mapped = re.search(r"(\w+)-(\w+) .*\[vdso]", Path("/proc/self/maps").read_text())
        if not mapped:
            self.skipTest("there is no vdso")
        start, end = (int(address, 16) for address in mapped.groups())
        copy = self.write(ctypes.string_at(start, end - start), "copy")
        name, code = next((name, code) for name, code in self.functions(copy, "-D").items()
                          if "clock_gettime" in name)
        for build_id, count in (self.build_id(copy), 1), (b"other", 0), (b"", 0):
            self.write(perfetto_trace("[vdso]", build_id, [code.start], start=BASE))
            self.assertEqual(["clock_gettime" in name for name in self.names().values()],
                             [True] * count)
