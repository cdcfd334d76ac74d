"""`weft convert --to pprof`, decoded by the numbers of pprof's profile.proto."""

import gzip
import json
import random
import shutil
from collections import Counter, defaultdict

import perf_builder
from kept_answers import answer
from profile_builder import Profile, span, spans
from support import TRACE, WeftTest


def varint(stream):
    number = shift = 0
    for byte in stream:
        number |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            return number
    return None


def packed(data):
    stream = iter(data)
    return list(iter(lambda: varint(stream), None))


def fields(data):
    """The list of values of each field."""
    found, stream = defaultdict(list), iter(data)
    while tag := varint(stream):
        value = varint(stream)
        found[tag >> 3].append(bytes(next(stream) for _ in range(value)) if tag & 7 else value)
    return found


def scalars(data):
    return defaultdict(int, {number: values[-1] for number, values in fields(data).items()})


class Decoded:
    def __init__(self, data):
        top = fields(gzip.decompress(data))
        text = [string.decode() for string in top[6]]
        assert text[0] == ""
        self.types = [f"{text[each[1]]}/{text[each[2]]}" for each in map(scalars, top[1])]
        self.default = text[top[14][0]]
        self.mappings = {m[1]: (m[2], m[3], m[4], text[m[5]], text[m[6]], m[7])
                         for m in map(scalars, top[3])}
        functions = {f[1]: (text[f[2]], text[f[4]]) for f in map(scalars, top[5])}
        self.locations = {
            place[1][0]: (self.mappings[place[2][0]][3], place[3][0],
                          [(*functions[line[1]], line[2]) for line in map(scalars, place[4])])
            for place in map(fields, top[4])}
        self.samples, self.labels = [], []
        for sample in map(fields, top[2]):
            names = [name for place in packed(sample[1][0])
                     for name, _, _ in self.locations[place][2]]
            self.samples.append((";".join(reversed(names)), *packed(sample[2][0])))
            self.labels.append({text[label[1]]: text[label[2]] or label[3]
                                for label in map(scalars, sample[3])})


def sampled(*events):
    """Event n has n samples, each with a period of 1,000."""
    perf = perf_builder.Perf()
    perf.mmap(1, 1, 0x7000, 0x1000, 0, "/nowhere/libc.so.6")
    perf.mmap(1, 1, 0x4000, 0x1000, 0x2000, "/nowhere/app")
    for event in map(perf.event, events):
        for _ in range(event):
            perf.sample(event, 5, chain=[0x7010, 0x4021], period=1000)
    return perf.file()


HEAP = (Profile().dump(1, {("main", "grow"): (100, 0)})
        .dump(2, {("main", "grow"): (150, 120), ("main",): (10, 0)}).bytes())


class Pprof(WeftTest):
    def convert(self, trace, name="out.pprof"):
        self.weft("convert", self.write(trace), "-o", name)
        return Decoded(self.read(name))

    def test_samples_with_their_lines_mappings_and_threads(self):
        out = self.convert(Profile().thread("io").sample([b"m\xff", ("parse", "next")], 3).bytes())
        self.assertEqual(out.types, ["samples/count"])
        self.assertEqual(out.samples, [(r"m\xff;parse;next", 3)])
        self.assertEqual(out.labels, [{"thread": "io", "pid": 1, "tid": 2}])
        self.assertEqual(list(out.mappings.values()), [(0x1000, 0x100000, 0, "/app", "abcd", 1)])
        self.assertIn(("/app", 0x1002, [("next", "app.c", 10), ("parse", "app.c", 11)]),
                      out.locations.values())

    def test_addresses_with_no_names_are_left_for_pprof_and_the_program_is_first(self):
        out = self.convert(sampled("cpu-clock"))
        self.assertEqual(list(out.mappings.values()),
                         [(0x4000, 0x5000, 0x2000, "/nowhere/app", "", 0),
                          (0x7000, 0x8000, 0, "/nowhere/libc.so.6", "", 0)])
        self.assertCountEqual(out.locations.values(),
                              [("/nowhere/app", 0x4020, []), ("/nowhere/libc.so.6", 0x7010, [])])

    def test_kernel_and_unmapped_addresses_are_inside_their_mappings(self):
        text, perf = 0xffffffff81000000, perf_builder.Perf()
        perf.mmap(0, -1, text, 0x1000000, text, "[kernel.kallsyms]_text", perf_builder.KERNEL)
        perf.sample(perf.event(), 1, misc=perf_builder.KERNEL, chain=[
            perf_builder.KERNEL_MARK, text + 0x123, perf_builder.USER_MARK, 0x456])
        self.weft("convert", self.write(perf.file()), "-o", "between.fxt")
        for trace in perf.file(), self.read("between.fxt"):
            out = self.convert(trace)
            bounds = {name: range(start, end) for start, end, _, name, *_ in out.mappings.values()}
            self.assertEqual({address for _, address, _ in out.locations.values()},
                             {text + 0x123, 0x456})
            for name, address, _ in out.locations.values():
                self.assertIn(address, bounds[name])

    def test_what_was_live_before_a_range_is_in_use_but_not_allocated_in_it(self):
        self.weft("convert", "--from", "2", self.write(HEAP), "-o", "out.pprof")
        self.assertIn(("main;grow", 5, 50, 3, 30), Decoded(self.read("out.pprof")).samples)

    def test_each_event_has_its_own_values(self):
        for events, types, values in (
                (["task-clock:u"], ["samples/count", "cpu/nanoseconds"], [(1, 1000)]),
                (["cycles"], ["samples/count", "cycles/count"], [(1, 1000)]),
                (["cycles", "cpu-clock"], ["cycles_samples/count", "cycles/count",
                                           "cpu-clock_samples/count", "cpu-clock/nanoseconds"],
                 [(1, 1000, 0, 0), (0, 0, 2, 2000)])):
            out = self.convert(sampled(*events))
            self.assertEqual((out.types, [sample[1:] for sample in out.samples]), (types, values))

    def test_a_sample_with_no_stack_gets_a_location(self):
        self.assertEqual(self.convert(Profile().sample([], 2).bytes()).samples, [("(no stack)", 2)])

    def test_allocations(self):
        out = self.convert(HEAP)
        self.assertEqual(out.types, ["alloc_objects/count", "alloc_space/bytes",
                                     "inuse_objects/count", "inuse_space/bytes"])
        self.assertEqual(out.default, "alloc_space")
        self.assertCountEqual(out.samples, [("main;grow", 15, 150, 3, 30), ("main", 1, 10, 1, 10)])

    def test_spans(self):
        out = self.convert(spans(span("a", 0, 100, span("b", 10, 30), span("b", 40, 45))))
        self.assertEqual(out.types, ["spans/count", "wall/nanoseconds"])
        self.assertCountEqual(out.samples, [("a", 1, 75), ("a;b", 2, 25)])

    def test_spans_more_than_1000_deep_count_as_the_one_around_them(self):
        self.write(json.dumps([{"ph": "X", "name": "f", "pid": 1, "tid": 2, "ts": depth,
                                "dur": 2 * (1003 - depth)} for depth in range(1003)]).encode())
        self.assertRegex(self.weft("convert", TRACE, "-o", "out.pprof").stderr, r"too deep.*: 3\n")
        stacks = [";".join("f" * depth) for depth in range(1, 1001)]
        self.assert_same_rows(Decoded(self.read("out.pprof")).samples,
                              [(stack, 1, 2000) for stack in stacks[:-1]] + [(stacks[-1], 4, 8000)])
        self.weft("convert", TRACE, "-o", "out.folded")
        self.assertTrue(self.read("out.folded").decode().endswith(f" 2;{stacks[-1]} 8000\n"))

    def test_it_is_compressed_once_whatever_its_name(self):
        for name in ("out.pb.gz", "out.pprof.gz"):
            self.assertEqual(len(self.convert(HEAP, name).samples), 2)

    def test_random_stacks_that_outgrow_a_buffer(self):
        rng, profile, counts = random.Random(2), Profile(), Counter()
        for _ in range(5000):
            stack = rng.choices("abcdef", k=rng.randrange(1, 70))
            profile.sample(stack)
            counts[";".join(stack)] += 1
        self.assert_same_rows(self.convert(profile.bytes()).samples, counts.items())

    def test_go_finds_the_same_totals(self):
        for trace, options, total in ((sampled("cpu-clock"), ["-unit=ns"], "1000ns"),
                                      (Profile().sample([], 2).sample(["f"]).bytes(), [], "3"),
                                      (HEAP, ["-alloc_space"], "160B"),
                                      (HEAP, ["-inuse_space"], "40B")):
            self.weft("convert", self.write(trace), "-o", "out.pprof")
            top = answer(shutil.which("go"), ["tool", "pprof", "-top", "-symbolize=none", *options],
                         self.folder / "out.pprof")
            self.assertIn(f"100% of {total} total", top)
