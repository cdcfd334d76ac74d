"""Reading folded stacks."""

import random
from collections import Counter

from profile_reading import ProfileTest
from support import PARTIAL, TRACE, sweep

STACKS = b"main;parse;next 5\nmain;parse 2\nmain;draw line 1\nmain;parse;next 1\n 3\n"


class Folded(ProfileTest):
    def test_weights_add_up(self):
        self.write(STACKS)
        self.assertEqual(self.functions(), {"next": [6, 6], "parse": [2, 8], "draw line": [1, 1],
                                            "main": [0, 9], "(no stack)": [3, 3]})
        self.assert_rows("select sum(multiplicity), count(ts) from perf_sample", [(12, 0)])
        self.assertIn(">12 · ", self.flame())  # of nobody knows what
        self.assert_same_however_saved(STACKS)

    def test_random_stacks_come_back_in_any_order(self):
        for seed in sweep(4):
            rng, names = random.Random(seed), ["f", "f2", "f g", "java/util/Map.get_[j]", "é"]
            lines = [(";".join(rng.choices(names, k=rng.randrange(1, 6))), rng.randrange(1, 2**40))
                     for _ in range(1500)]
            sums = Counter()
            for stack, weight in lines:
                sums[stack] += weight
            lines = sorted(lines) if seed % 2 else lines
            self.write("".join(f"{stack} {weight}\n" for stack, weight in lines).encode())
            self.assertEqual(self.folded(), [f"{stack} {sums[stack]}" for stack in sorted(sums)])

    def test_the_lines_of_py_spy_are_of_one_function(self):
        self.write(b"<module> (app.py:20);work (lib/a.py:3) 4\n"
                   b"<module> (app.py:20);work (lib/a.py:5);f(int) (x:1) 2\n")
        self.assertEqual(self.functions(), {"work (lib/a.py)": [4, 6], "f(int) (x:1)": [2, 2],
                                            "<module> (app.py)": [0, 6]})
        self.assert_rows("select source_file, line_number from stack_profile_symbol",
                         [("app.py", 20), ("lib/a.py", 3), ("lib/a.py", 5)])

    def test_a_first_line_that_is_longer_than_the_head(self):
        self.write(b"org/example/Service.call;" * 400 + b"leaf 7\n")
        self.assertEqual(self.functions()["leaf"], [7, 7])

    def test_a_base(self):
        self.write(b"main;old 4\nmain;both 1\n", "base")
        graph = self.flame("--base", "base", self.write(b"main;both 3\n"))
        self.assertIn("both\n1 → 3, +200.0%", graph)
        self.assertIn("old\n4 → 0, gone", graph)

    def test_fractions_are_rounded_and_counted(self):
        self.write(b"a;b 1.5\na;c 2.0\n")
        self.assertEqual((self.folded(), self.stats()),
                         (["a;b 2", "a;c 2"], {"folded_fractions": 1}))

    def test_a_bad_line_loses_no_other(self):
        self.write(STACKS + b"main;parse -1\n" + STACKS)
        self.assertIn("trace: line 6: the line does not end in",
                      self.weft("top", TRACE, status=PARTIAL).stderr)
        self.assertEqual(self.functions(status=PARTIAL)["main"], [0, 18])
        self.assert_survives_damage(STACKS * 9)

    def test_lines_that_end_in_a_cr_alone_are_not_one_stack(self):
        self.write(STACKS.replace(b"\n", b"\r"))
        self.assertIn("line 1: a CR alone", self.weft("top", TRACE, status=PARTIAL).stderr)

    def test_a_line_that_is_too_long_is_passed_over(self):
        self.write(STACKS * 99 + b"x" * (17 << 20) + b" 1\nlast;one 1")
        self.assertEqual(self.info(status=PARTIAL)["counts"]["samples"], 12 * 99 + 1)

    def test_other_text_that_ends_in_numbers_is_not_taken(self):
        for text in (b"apples 3\npears 4\n", b"It is late; go to page 4\n", b"a;b;3\nc;d;4\n",
                     b"for (;;) x = 1\n", b"main;f 1 2\nmain;g 3 4\n", b"a=1;b=2;" * 999,
                     b"a;b 1\nand then\nsome words\n", b"1;Bob;Jan 2024\n2;Al;Feb 2024\n",
                     b"Jan  1 10:00:01 user=a;role=b logged in on port 22\n",
                     b"line number 1\n" * 50 + b"x a;b 3\n"):
            self.assert_refused(["top", self.write(text)], "not a trace")

    def test_the_option_settles_stacks_without_calls(self):
        self.assert_refused(["top", self.write(b"main 5\nidle 3\n")], "give --format folded")
        self.assertEqual(self.folded(TRACE, "--format", "folded"), ["idle 3", "main 5"])
