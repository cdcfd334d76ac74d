"""Code with no symbols is grouped by the bounds of its functions, which `nm` gives here."""

import json
import random

from perf_builder import USER_MARK, Perf
from support import TRACE
from symbol_programs import BASE, PAGE, SymbolTest

# Its CIE has a personality routine before the encoding of addresses.
THROWING = """volatile int sink;
struct Guard { ~Guard() { sink = 1; } };
extern "C" __attribute__((noinline)) void outer(int n) { Guard guard; if (n) throw n; }
int main(int argc, char **) { outer(argc); }
"""


class Stripped(SymbolTest):
    def strip(self, program):
        functions = self.functions(program)
        self.tool("strip", program)
        return [functions["outer"], functions["main"]]

    def weights(self, column="self"):
        rows = json.loads(self.weft("top", "--json", TRACE).stdout)
        return {row["function"]: row[column] for row in rows}

    def assert_grouped(self, program):
        """An address from perf.data is shown as its offset in the file."""
        offset, address, _ = self.code_segment(program)
        functions = self.strip(program)
        self.write(self.perf_trace_of(program, [each for code in functions for each in code]))
        self.assertEqual(self.weights(), {f"app+{code.start - address + offset:#x}": len(code)
                                          for code in functions})
        self.assertEqual([event["stack"] for event in self.events()],
                         [f"app+{each - address + offset:#x}"
                          for code in functions for each in code])

    def test_c(self):
        self.assert_grouped(self.build())

    def test_a_program_at_a_fixed_address(self):
        self.assert_grouped(self.build("-no-pie"))

    def test_exceptions(self):
        self.need("g++")
        self.assert_grouped(self.build(compiler="g++", source=THROWING, file="app.cc"))

    def test_a_call_that_is_the_last_instruction(self):
        program, perf = self.build(), Perf()
        (outer, main), (offset, address, size) = self.strip(program), self.code_segment(program)
        event = perf.event()
        perf.build_ids.append((program, self.build_id(program)))
        perf.mmap(0, 1, BASE + address - address % PAGE, address % PAGE + size,
                  offset - offset % PAGE, program)
        perf.sample(event, 1, chain=[USER_MARK, BASE + main.start, BASE + outer.stop])
        self.write(perf.file())
        self.assertEqual(self.weights("total"),
                         {f"app+{main.start:#x}": 1, f"app+{outer.start:#x}": 1})

    def test_a_damaged_section_loses_no_sample(self):
        program, rng = self.build(), random.Random(1)
        outer, _ = self.strip(program)
        self.write(self.perf_trace_of(program, outer))
        self.tool("objcopy", "--dump-section", ".eh_frame=section", program, "copy")
        whole, size = self.read("app"), len(self.read("section"))
        start = whole.index(self.read("section"))
        for _ in range(20):
            damaged = bytearray(whole)
            for _ in range(4):
                damaged[start + rng.randrange(size)] = rng.randrange(256)
            self.write(damaged, "app")
            self.assertEqual(sum(self.weights().values()), len(outer))
