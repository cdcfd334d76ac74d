"""weft symbolize, the symbols that a trace brings, and function spans."""

import csv
import gzip
import unittest

import perfetto_builder as pb
from judge import TRACE_PROCESSOR
from support import PARTIAL, TRACE, USAGE
from symbol_programs import SYMBOLS, SymbolTest, perfetto_trace


class Symbolize(SymbolTest):
    def setUp(self):
        super().setUp()
        self.program = self.build()
        self.id, self.outer = self.build_id(self.program), self.functions(self.program)["outer"]
        self.original = perfetto_trace("/gone/app", self.id, self.outer)
        self.write(self.original)

    def symbolize(self, trace, output, *options, **how):
        self.weft("symbolize", trace, "--symbols", "app", "-o", output, *options, **how)
        return self.read(output)

    def own_symbols(self, *lines):
        addresses = [pb.address_symbols(address=each, lines=list(lines)) for each in self.outer]
        return pb.packet(None, module_symbols=pb.module_symbols(
            path="/gone/app", build_id=self.id, addresses=addresses))

    def test_perfetto_keeps_its_bytes_and_twice_adds_nothing(self):
        once = self.symbolize(TRACE, "once")
        self.assertTrue(once.startswith(self.original))
        self.assertEqual(once[len(self.original):].count(b"/gone/app"), 1)
        self.assert_inlined("once")
        self.assertEqual(self.symbolize("once", "twice.pftrace"), once)
        self.assertEqual(self.symbolize("-", "piped", input=gzip.compress(self.original)), once)

    def test_names_alone_give_way_to_lines(self):
        self.tool("strip", "-g", "app", "-o", "bare")
        self.weft("symbolize", TRACE, "--symbols", "bare", "-o", "named")
        self.assertEqual(self.stacks("named")[1], [("outer", "", 0)])
        self.weft("symbolize", "named", "--symbols", "bare", "-o", "again")
        self.assertEqual(self.read("again"), self.read("named"))
        self.symbolize("named", "lines")
        self.assert_inlined("lines")

    def test_a_traces_own_symbols_win(self):
        whole = self.original + self.own_symbols(pb.line(function="own", file="own.c", number=1))
        self.assertEqual(self.symbolize(self.write(whole), "out"), whole)
        self.assertEqual({event["stack"] for event in self.events(TRACE, "--symbols", "app")},
                         {"own"})

    def test_symbols_go_before_a_cut_packet_or_zeros(self):
        whole = self.symbolize(TRACE, "whole")
        last = pb.instant(99, "cut short")
        for tail, status in (last[:1], PARTIAL), (last[:-3], PARTIAL), (bytes(99), 0):
            self.write(self.original + tail)
            self.assertEqual(self.symbolize(TRACE, "out", status=status), whole + tail)
            self.assert_inlined("out", status=status)
            self.assertEqual(self.symbolize("out", "again", status=status), whole + tail)

    def test_all_else_is_a_conversion(self):
        perf = self.write(self.perf_trace_of(self.program, self.outer, "/gone/app"), "perf.data")
        for trace, output, options, form in (
                (perf, "a", [], "fxt"), (perf, "b.pftrace", [], "perfetto"),
                (TRACE, "c.fxt", [], "fxt"), (TRACE, "d.pftrace", ["--pid", 1], "perfetto")):
            self.assertFalse(self.symbolize(trace, output, *options).startswith(self.original))
            self.assertRegex(self.weft("info", output).stdout.decode(), rf"\b{form}\b")
            self.assert_inlined(output)

    def test_wrong_usage(self):
        self.assert_refused(["symbolize", TRACE], "needs -o OUT", USAGE)
        self.assert_refused(["symbolize", TRACE, "-o", TRACE], "would replace an input")
        self.assert_refused(["symbolize", "absent", "-o", "out"], "absent: No such file")

    @unittest.skipUnless(TRACE_PROCESSOR, "TRACE_PROCESSOR does not give its path")
    def test_trace_processor_shows_the_same(self):
        perf = self.write(self.perf_trace_of(self.program, self.outer, "/gone/app"), "perf.data")
        cut = self.write(self.original + pb.instant(99, "cut short")[:-3], "cut")
        for trace in TRACE, perf, cut:
            self.symbolize(trace, "out.pftrace", status=(0, PARTIAL))
            _, *rows = csv.reader(self.tool(TRACE_PROCESSOR, "-Q", SYMBOLS, "out.pftrace").split())
            self.assertIn("inner", [row[1] for row in rows])
            self.assertEqual(rows, [list(map(str, row)) for row in self.rows(
                SYMBOLS, "out.pftrace", status=(0, PARTIAL))])


class FunctionSpans(SymbolTest):
    SLICES = "select name, source_file, line_number from slice order by ts"

    def calls(self, *spans):
        return self.write(pb.thread(1, 1, 1) + b"".join(
            pb.span(10 * n, 10 * n + 5, name, 1, categories=category,
                    location=pb.location(file=file))
            for n, (category, name, file) in enumerate(spans)))

    def test_with_no_build_id_the_program_must_be_given(self):
        program = self.build()
        name = f"app+{self.functions(program)['main'].start:#x}"
        self.calls(("function", name, f"{program}@"))
        self.assertEqual(self.rows(self.SLICES)[0][0], name)
        self.assertEqual(self.rows(self.SLICES, TRACE, "--symbols", program)[0][0], "main")

    def test_every_command_has_their_names(self):
        program = self.build(name="odd@name+0x")
        name = f"app+{self.functions(program)['main'].start:#x}"
        site = f"{program}@{self.build_id(program).hex()}"
        self.calls(("function", name, site), ("function", name, site),
                   ("function", name, f"{program}@abcd"), ("function", "app+0x1", site),
                   ("other", name, site))
        main = ("main", str(self.folder.resolve() / "app.c"), 12)
        self.assertEqual([row if row[2] else row[:2] for row in self.rows(self.SLICES)], [
            main, main, (name, f"{program}@abcd"), ("app+0x1", site), (name, site)])
        self.assertEqual(len(self.events(TRACE, "--name", "main")), 4)
        for command in "top", "tree":
            result = self.weft(command, TRACE)
            self.assertIn(b"main", result.stdout)
            self.assertRegex(result.stderr, r"\Aweft: note: no symbols .*build id abcd.*\n\Z")
        self.assertIn("`weft convert`", self.weft("symbolize", TRACE, "-o", "same").stderr)
        for output in "out.fxt", "out.json":
            self.weft("symbolize", TRACE, "-o", output)
        program.unlink()
        for output in "out.fxt", "out.json":
            self.assertEqual(self.rows(self.SLICES, output)[0], main)
