"""Help, and wrong command lines."""

import re
import shlex

from fxt_samples import spans
from support import TRACE, UNUSABLE, USAGE, WeftTest

COMMANDS = ["record", "info", "print", "top", "tree", "why", "sched", "query", "convert"]


class Help(WeftTest):
    def text(self, *arguments):
        return self.weft(*arguments).stdout.decode()

    def listed_commands(self):
        return re.findall(r"(?m)^  (\w+)  +\w", self.text("--help"))

    def test_lists_the_commands(self):
        self.assertLessEqual(set(COMMANDS), set(self.listed_commands()))
        self.assertEqual(self.weft(status=USAGE).stderr, self.text("--help"))

    def test_each_command_has_an_example_that_is_right_usage(self):
        for command in self.listed_commands():
            with self.subTest(command):
                text = self.text(command, "--help")
                self.assertTrue(text.startswith(f"Usage: weft {command} "), text)
                self.assertEqual(self.text("help", command), text)
                [example] = re.findall(rf"Example:\n  weft ({command} .*)", text)
                # It gets as far as the missing trace or program.
                result = self.weft(*shlex.split(example), status=(UNUSABLE, 127))
                self.assertIn("No such file", result.stderr)

    def test_version(self):
        self.assertRegex(self.text("--version"), r"\Aweft \d+\.\d+\.\d+\n\Z")


class WrongUsage(WeftTest):
    CASES = {
        "frobnicate": "frobnicate", "help frobnicate": "frobnicate", "top": "needs a trace",
        "top --nope trace": "--nope", "top -x trace": "-x", "top trace --from": "needs a value",
        "top --csv=yes trace": "takes no value", "top --csv --json trace": "JSON or CSV",
        "top --from soon trace": "soon", "top --until 1.5 trace": "1.5",
        "top --from 2s --until 1s trace": "after", "top --from -1s --until -2s trace": "after",
        "top --from 1 --from 2 trace": "twice", "top --pid x trace": "--pid",
        "top --tid 1, trace": "--tid", "top --pid 99999999999999999999 trace": "--pid",
        "query -q a -f b trace": "-q or -f", "query -": "standard input",
        "convert trace": "-o", "convert trace -o out": "--to",
        "convert trace -o out.fxt --to bmp": "bmp", "record": "needs a program",
        "record --ring lots true": "lots",
    }

    def test_one_line_that_points_to_the_help(self):
        self.write(spans(1))
        for line, cause in self.CASES.items():
            with self.subTest(line):
                self.assert_refused(line.split(), f"{cause}.*--help", status=USAGE)
        self.assertEqual(self.files(), [TRACE])

    def test_forms_of_an_option(self):
        name = self.write(spans(1), "-dash")
        for options in (["-q", "select 7"], ["-qselect 7"], ["--query=select 7"],
                        ["--query", "select 7"]):
            self.assertEqual(self.lines("query", "--csv", *options, "--", name), ["7", "7"])
