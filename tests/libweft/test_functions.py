"""A program that is built with -finstrument-functions."""

import os
from itertools import product
from pathlib import Path

from recordings import TRACE, RecordingTest

PROGRAM = os.environ["INSTRUMENTED"]
SOURCE = Path(__file__).parent / "scenarios/instrumented.cc"
CALLS = """select span.name, parent.name, span.result from slice span
           left join slice parent on parent.id = span.parent_span order by span.ts, span.depth"""
EXPECTED = [
    ("main", None, 0), ("shop::serve", "main", 0), ("request", "shop::serve", 5),
    ("shop::refuse", "request", 0), ("shop::catch_up", "main", 0),
    ("shop::throw_up", "shop::catch_up", 0), ("shop::land", "main", 0),
    ("shop::jump", "shop::land", 0), ("shop::work", None, 0), ("shop::count_down", "shop::work", 0),
    ("shop::count_down", "main", 0), *[("shop::count_down", "shop::count_down", 0)] * 2]


class Functions(RecordingTest):
    def test_each_call_is_a_span(self):
        self.execute(PROGRAM)
        self.assertEqual(self.rows(CALLS), EXPECTED)
        [(file, line)] = self.rows(
            "select source_file, line_number from slice where name = 'shop::serve'")
        self.assertEqual(Path(file).name, SOURCE.name)
        self.assertIn("void serve()", SOURCE.read_text().splitlines()[line - 1])

    def test_calls_that_longjmp_skips_are_no_parents_of_later_ones(self):
        for level, seed in product(("O0", "O2"), (1, 2)):
            with self.subTest(level=level, seed=seed):
                result = self.execute(Path(PROGRAM).with_name(f"record_jumps_{level}"), seed)
                self.assertEqual([f"{name} {parent}" for name, parent, _ in self.rows(CALLS)[1:]],
                                 result.stdout.splitlines())
                self.assertEqual(self.stats(), {})

    def test_a_library_in_the_place_of_an_unloaded_one(self):
        """The last two have no build id."""
        names = ["apple", "melon", "apple", "apple", "lemon", "mango", "lemon", "melon"]
        folder = Path(os.environ["INSTRUMENTED_PLUGINS"])
        result = self.execute(PROGRAM, *(folder / f"librecord_{name}.so" for name in names))
        self.assertEqual(self.rows("""select s.name from slice s join slice p on p.id = s.parent_id
                                      where p.name = 'run' and s.dur >= 0 order by s.ts"""),
                         [(name,) for name in names])
        if len(set(result.stdout.split())) == len(names):
            self.skipTest("the loader used no address again")

    def test_the_category_switches_them_off(self):
        self.execute(PROGRAM, categories="-function")
        self.assertEqual(self.rows(CALLS), [("request", None, 5)])

    def test_they_cost_no_file_unless_asked_for(self):
        self.execute(PROGRAM, trace=None)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_stripped_program_is_named_later_from_any_format(self):
        self.execute(os.environ["STRIP"], "-o", "app", PROGRAM)
        self.execute("./app")
        self.assertRegex(self.rows(CALLS)[0][0], r"\Aapp\+0x[1-9a-f][0-9a-f]*\Z")
        for name in ("copy.fxt", "copy.pftrace", "copy.json"):
            self.weft("convert", TRACE, "-o", name)
            self.assertEqual(self.rows(CALLS, name, "--symbols", PROGRAM), EXPECTED)
