"""Reading pprof. `go tool pprof` has judged the profiles that Go wrote."""

import gzip

import perf_builder
from following import PipeFeed, followed_lines
from perfetto_builder import field, message_type, packed
from profile_builder import Profile, span, spans
from profile_reading import ANSWERS, FIXTURES, ProfileTest, fixture
from support import PARTIAL, TRACE

CPU, HEAP = FIXTURES / "cpu.pprof", FIXTURES / "heap.pprof"
ROUTES = """select extract_arg(label_set_id, 'route'), sum(period) from perf_sample
    where label_set_id group by 1"""
LARGE_BLOCKS = """select sum(count) from heap_profile_allocation
    where count > 0 and extract_arg(label_set_id, 'bytes') = 16384"""
profile = message_type(types=1, samples=2, locations=4, functions=5, strings=6, default=14)
sample = message_type(locations=1, values=2)


def build(types, *samples, default=None):
    """Each sample is a function's name and its values. Nothing is packed, as in proto2."""
    strings = ["", *"/".join(types).split("/"), *(name for name, *_ in samples)]
    ids = [strings.index(name) for name, *_ in samples]
    return profile(
        strings=strings, default=default and strings.index(default),
        functions=[field(1, n) + field(2, n) for n in ids],
        types=[field(1, 2 * n + 1) + field(2, 2 * n + 2) for n in range(len(types))],
        locations=[field(1, n) + field(4, field(1, n)) for n in ids],
        samples=[sample(locations=n, values=values) for n, (_, *values) in zip(ids, samples)])


class OfGo(ProfileTest):
    def test_functions_weigh_what_pprof_says(self):
        for answer, options in {"cpu cpu": [], "block delay": [], "mutex delay": ["--name=delay"],
                                "goroutine goroutine": [], "heap alloc_space": [],
                                "heap alloc_objects": ["--of=allocations"],
                                "heap inuse_space": ["--of=leaked"]}.items():
            path = FIXTURES / f"{answer.split()[0]}.pprof"
            self.assertEqual(self.functions("--strict", path, *options), ANSWERS[answer], answer)

    def test_counts_and_labels_are_in_sql(self):
        for answer in "cpu samples", "block contentions":
            self.assert_rows("select sum(multiplicity) from perf_sample",
                             [(sum(own for own, _ in ANSWERS[answer].values()),)],
                             FIXTURES / f"{answer.split()[0]}.pprof")
        self.assert_rows(ROUTES, ANSWERS["cpu routes"].items(), CPU)
        self.assert_rows(LARGE_BLOCKS, [(100,)], HEAP)

    def test_an_inlined_function_has_its_line(self):
        source = (FIXTURES / "work.go").read_text().splitlines()
        [(file, line)] = self.rows("""select distinct source_file, line_number
                                      from stack_profile_symbol where name = 'main.mix'""", CPU)
        self.assertTrue(file.endswith("work.go") and source[line - 1].startswith("func mix"))

    def test_weights_have_their_units(self):
        self.assertIn(f">{ANSWERS['cpu samples']['main.main'][1] * 10} ms", self.flame(CPU))
        self.assertIn(">2.0 MiB · ", self.flame(HEAP))
        self.assertIn(">4 samples · ", self.flame(FIXTURES / "goroutine.pprof"))

    def test_it_is_given_no_times(self):
        self.assertEqual({event["ts"] for event in self.events(CPU, HEAP)}, {None})
        self.assertNotIn("[", self.lines("print", CPU)[0])
        self.assertIsNone(self.info(CPU)["start"])
        self.assert_rows("select ts from perf_sample union select ts from heap_profile_allocation",
                         [(None,)], CPU, HEAP)
        self.assert_rows("select count(*) from perf_sample where ts = 0 or ts < 1", [(0,)], CPU)
        result = self.weft("convert", "--strict", CPU, "-o", "out.pftrace", status=PARTIAL)
        self.assertIn("that have no times", result.stderr)
        self.assertEqual(self.info("out.pftrace")["counts"]["samples"], 0)

    def test_it_does_not_stretch_another_trace(self):
        self.write(spans(span("a", 5000, 9000)))
        self.assertEqual(self.info(CPU, TRACE)["start"], self.info(TRACE)["start"])
        result = self.weft("top", "--functions", "--from", "+1us", CPU, TRACE)
        self.assertIn("--from and --until keep whole", result.stderr)

    def test_it_may_come_in_pieces(self):
        self.assertEqual(followed_lines(self, CPU.read_bytes(), PipeFeed, 1, "print"),
                         self.lines("print", CPU))


class SampleTypes(ProfileTest):
    def test_units_become_nanoseconds_and_bytes(self):
        self.write(build(["wall/microseconds"], ("f", 1500)))
        self.assertEqual(self.functions(), {"f": [1500000] * 2})
        self.assertIn(">1.50 ms · ", self.flame())
        self.write(build(["objects/count", "space/kilobytes"], ("f", 2, 3), ("g", 5, 0)))
        self.assertEqual(self.functions(), {"f": [3072] * 2})
        self.assertIn(">3.0 KiB · ", self.flame())

    def test_the_default_is_that_of_pprof(self):
        types, samples = ["a/nanoseconds", "b/bytes", "c/widgets"], [("f", 1, 2, 0), ("g", 3, 4, 5)]
        self.write(build(types, *samples))
        self.assertEqual(self.folded(), ["g 5"])
        self.assertEqual(self.folded(TRACE, "--name", "a"), ["f 1", "g 3"])
        self.write(build(types, *samples, default="b"))
        self.assertEqual(self.folded(), ["f 2", "g 4"])

    def test_what_is_below_zero_is_counted(self):
        self.write(build(["samples/count"], ("f", 2), ("g", -1)))
        self.assertEqual((self.folded(), self.stats()), (["f 2"], {"pprof_negative_values": 1}))

    def test_a_heap_that_shrank_is_noted(self):
        types = ["alloc_objects/count", "alloc_space/bytes", "inuse_objects/count",
                 "inuse_space/bytes"]
        self.write(build(types, ("f", 2, 20, 1, 10), ("g", 0, 0, -3, -300)))
        self.assertEqual(self.functions("--of=leaked", TRACE), {"f": [10, 10]})
        self.assertEqual(self.stats(), {"pprof_shrunk_stacks": 1})
        self.assert_rows("select sum(size) from heap_profile_allocation", [(-290,)])


class OwnFiles(ProfileTest):
    def assert_reads_back(self, *options):
        self.weft("convert", TRACE, "-o", "once.pprof")
        self.weft("convert", "once.pprof", "-o", "twice.pprof")
        for copy in "once.pprof", "twice.pprof":
            self.assertEqual(self.folded(copy, *options), self.folded(TRACE, *options))

    def test_threads_and_inlined_functions(self):
        self.write(Profile().thread("io").sample(["main", ("parse", "next")], 2)
                   .sample(["main"], 3, tid=9).bytes())
        self.assert_reads_back()
        self.assert_rows("select pid, tid, thread.name from thread join process using (upid)",
                         [(1, 2, "io"), (1, 9, None)], "twice.pprof")

    def test_several_events(self):
        perf = perf_builder.Perf()
        events = [perf.event(name=name) for name in ("cpu-clock", "cycles:u")]
        for n in range(6):
            perf.sample(events[n % 2], n + 1, chain=[0x10 + n % 3], period=100 + n)
        self.write(perf.file())
        for name in "cpu-clock", "cycles:u":
            self.assert_reads_back("--name", name)

    def test_heaps_and_spans(self):
        self.write(Profile().dump(1, {("a",): (900, 100), ("a", "b"): (50, 50)}).bytes())
        self.assert_reads_back()
        self.assertEqual(self.functions("--of=leaked", "twice.pprof"),
                         self.functions("--of=leaked", TRACE))
        self.write(spans(span("a", 1, 9, span("b", 2, 5))))
        self.assert_reads_back()

    def test_a_profile_is_a_base_for_the_trace_it_came_from(self):
        perf = perf_builder.Perf()
        perf.sample(perf.event(name="cpu-clock"), 1, chain=[0x10], period=2000000)
        self.weft("convert", self.write(perf.file()), "-o", "base.pprof")
        self.assertIn(">2.00 ms → 2.00 ms, +0.0% · ", self.flame("--base", "base.pprof", TRACE))

    def test_that_of_go_keeps_its_weights(self):
        self.weft("convert", FIXTURES / "block.pprof", "-o", "copy.pprof")
        self.assertEqual(self.functions("copy.pprof"), ANSWERS["block delay"])

    def test_labels_are_kept_or_else_reported(self):
        self.weft("convert", "--strict", CPU, "-o", "copy.pprof")
        self.assert_rows(ROUTES, ANSWERS["cpu routes"].items(), "copy.pprof")
        self.weft("convert", "--strict", HEAP, "-o", "copy.pprof")
        self.assert_rows(LARGE_BLOCKS, [(100,)], "copy.pprof")
        self.assertIn("lost: labels of a profile's samples", self.weft(
            "convert", "--strict", CPU, "-o", "copy.folded", status=PARTIAL).stderr)

    def test_a_label_keeps_its_unit(self):
        label = field(1, 4) + field(3, 12) + field(4, 5)
        self.write(build(["samples/count"], ("f", 1)) + profile(
            strings=["wait", "ms"], samples=[sample(locations=3, values=2) + field(3, label)]))
        self.weft("convert", "--strict", TRACE, "-o", "copy.pprof")
        self.assert_rows("select key, display_value from args",
                         [("wait", "12"), ("wait_unit", "ms")], "copy.pprof")


def pruned(drop, keep):
    """Each stack starts at its root, and a location at the function that the others are inside."""
    stacks = [[["main"], ["malloc(int)"], ["brk"]], [["malloc"], ["start"], ["tc_new"]],
              [["main"], ["grow", "tc_new", "inner"], ["brk"]], [["main"], ["tc_kept"], ["brk"]],
              [["main"], ["(anonymous namespace)::tc(int)"]], [["main"], ["my_malloc"]]]
    places = sorted({tuple(place) for stack in stacks for place in stack})
    strings = ["", "samples", "count", drop, keep, *sorted({n for place in places for n in place})]
    return field(7, 3) + field(8, 4) + profile(
        strings=strings, types=[field(1, 1) + field(2, 2)],
        functions=[field(1, n) + field(2, n) for n in range(5, len(strings))],
        locations=[field(1, n) + b"".join(field(4, field(1, strings.index(f))) for f in place[::-1])
                   for n, place in enumerate(places, 1)],
        samples=[sample(locations=[places.index(tuple(place)) + 1 for place in stack[::-1]],
                        values=1) for stack in stacks])


class Pruning(ProfileTest):
    def test_stacks_are_those_that_pprof_shows(self):
        self.write(pruned(r"malloc|tc_\w+|(?:.*::)?tc", ".*kept"))
        self.assertCountEqual(self.folded(), ["main 2", "malloc;start 1", "main;grow 1",
                                              "main;tc_kept;brk 1", "main;my_malloc 1"])

    def test_a_bad_pattern_drops_nothing(self):
        self.assertIn("drop_frames", self.weft("top", self.write(pruned("(", "")),
                                               status=PARTIAL).stderr)
        self.assertEqual(len(self.folded(status=PARTIAL)), 6)
        self.write(pruned("(.*)*(.*)*(.*)*!", ""))
        self.assertEqual(len(self.folded()), 6)


class Damage(ProfileTest):
    def test_a_cut_file_keeps_its_samples(self):
        self.write(fixture("cpu.pprof")[:-3])
        self.assertRegex(self.weft("top", TRACE, status=PARTIAL).stderr,
                         r"trace: byte \d+: the file ends inside a field")
        self.assertEqual(self.info(status=PARTIAL)["counts"], self.info(CPU)["counts"])

    def test_samples_that_do_not_fit(self):
        self.write(build(["samples/count"], ("f", 2), ("g", 1, 1))
                   + profile(samples=sample(locations=packed([99]), values=3)))
        errors = self.weft("top", TRACE, status=PARTIAL).stderr
        self.assertIn("1 samples do not have one value for each sample type", errors)
        self.assertIn("refer to locations or names that the file lacks", errors)
        self.assertEqual(self.folded(status=PARTIAL), ["0x0 3", "f 2"])

    def test_joined_files_are_not_mixed(self):
        self.write(CPU.read_bytes() + gzip.compress(fixture("cpu.pprof")))
        self.assertEqual(self.functions(status=PARTIAL), ANSWERS["cpu cpu"])

    def test_any_damage(self):
        self.assert_survives_damage(fixture("cpu.pprof"))
        self.assert_survives_damage(fixture("heap.pprof"))
