"""`weft convert --to folded`."""

import random
from collections import Counter

import perf_builder
from profile_builder import Profile, span, spans
from support import PARTIAL, TRACE, WeftTest


class Folded(WeftTest):
    def folded(self, *source, **options):
        return self.lines("convert", *(source or [TRACE]), "--to", "folded", "-o", "-", **options)

    def test_inlined_functions_are_frames_and_equal_lines_are_merged(self):
        self.write(Profile().thread("io worker").thread("io worker", tid=3)
                   .sample(["main", ("parse", "next")], 2)
                   .sample(["main", "parse", "next"], 3, tid=3)
                   .sample(["main"]).sample([], 4).sample(["main"], tid=9).bytes())
        self.assertEqual(self.weft("convert", "--strict", TRACE, "-o", "out.folded").stderr
                         .count("lost"), 0)
        self.assertEqual(self.read("out.folded"), b"io worker 4\nio worker;main 1\n"
                         b"io worker;main;parse;next 5\nthread 9;main 1\n")

    def test_recorded_names_are_demangled(self):
        self.write(Profile().thread("t").sample(["_ZN3geo4GridIdLi3EE4fillEd", "_Zebra"]).bytes())
        self.assertEqual(self.folded(), ["t;geo::Grid<double, 3>::fill;_Zebra 1"])

    def test_no_name_breaks_a_line(self):
        self.write(Profile().thread("a;b\n").sample(["[u8; 4]"]).sample(["[u8: 4]"])
                   .sample([b"x\r\n\xff"]).bytes())
        self.assertEqual(self.folded(), [r"a:b\n;[u8: 4] 2", r"a:b\n;x\r\n\xff 1"])

    def test_random_stacks_are_counted_and_sorted(self):
        rng, profile, counts = random.Random(1), Profile().thread("t"), Counter()
        for _ in range(2000):
            stack = rng.choices(["f", "f2", "f<x>", "f g", "g", "é"], k=rng.randrange(5))
            profile.sample(stack)
            counts[";".join(["t", *stack])] += 1
        self.write(profile.bytes())
        self.assertEqual(self.folded(), [f"{stack} {counts[stack]}" for stack in sorted(counts)])

    def test_a_thread_has_the_name_that_it_had_then(self):
        perf = perf_builder.Perf()
        clock = perf.event()
        for ts, name in ((10, "sh"), (20, "make")):
            perf.comm(ts, 1, 1, name)
            perf.sample(clock, ts + 1, chain=[0x10], period=500)
        self.write(perf.file())
        self.assertEqual(self.folded(), ["make;0x10 1", "sh;0x10 1"])

    def test_events_of_different_kinds_are_not_summed(self):
        perf = perf_builder.Perf()
        cycles, instructions = perf.event("cycles"), perf.event("instructions")
        for ts, event in enumerate([instructions, cycles, cycles], 1):
            perf.sample(event, ts, chain=[event])
        self.write(perf.file())
        result = self.weft("convert", "--strict", TRACE, "-o", "out.folded", status=PARTIAL)
        self.assertRegex(result.stderr, r'shows "cycles"; --name .*\n(.*\n)*.*other events.*: 1\n')
        self.assertEqual(self.read("out.folded"), b"thread 1;0x1 2\n")
        self.assertEqual(self.folded("--strict", "--name", "instr*", TRACE), ["thread 1;0x2 1"])

    def test_without_samples_it_has_bytes_allocated(self):
        self.write(Profile().dump(1, {("main", "grow"): (100, 0)})
                   .dump(2, {("main", "grow"): (150, 120), ("main",): (10, 0)}).bytes())
        self.assertEqual(self.folded(), ["process 1;main 10", "process 1;main;grow 150"])

    def test_with_neither_it_has_the_self_time_of_spans(self):
        self.write(spans(span("a", 0, 100, span("b", 10, 30), span("b", 40, 45)),
                         span("open", 200, None, span("b", 210, 217))))
        self.assertEqual(self.folded(), ["thread 2;a 75", "thread 2;a;b 25", "thread 2;open;b 7"])

    def test_what_is_left_out_is_counted(self):
        self.write(Profile().sample(["f"]).dump(1, {("g",): (10, 0)}).bytes())
        self.write(spans(span("a", 0, 9), [{"ph": "i", "name": "now", "ts": 1}] * 2), "spans")
        stderr = self.weft("convert", TRACE, "spans", "-o", "out.folded").stderr
        for loss in ("allocations.*: 1", "spans.*: 1", "instants.*: 2"):
            self.assertRegex(stderr, f"lost: {loss}\n")
        self.assertEqual(self.read("out.folded"), b"thread 2;f 1\n")

    def test_there_is_no_empty_file(self):
        self.write(spans([{"ph": "i", "name": "now", "ts": 1}]))
        self.assert_refused(["convert", TRACE, "-o", "out.folded"], "no samples, allocations or")
        self.assertEqual(self.files(), [TRACE])
