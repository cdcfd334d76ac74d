"""<weft/read.h>, through examples/outline.c."""

import json
import os
import shutil
import subprocess

import fxt_builder as fxt
import random_traces
from fxt_samples import EVERYTHING, spans
from support import PARTIAL, TIMEOUT, TRACE, WeftTest, environment


class ReadApi(WeftTest):
    def outline(self, path=TRACE, status=0, **options):
        done = subprocess.run([os.environ["EXAMPLE_OUTLINE"], path], timeout=TIMEOUT,
                              **self.process_options(**options))
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout.decode().splitlines(), done.stderr.decode()

    def test_every_type_of_argument(self):
        lines, _ = self.outline(self.write(EVERYTHING))
        self.assertEqual(lines[0], f'20 [2] > name n=- i=-1 u=1 l=-2 d=0.25 U={2**64 - 1}'
                                   ' name="text" p=16 k=3 b=1 B=-')
        self.assertEqual([line.split()[-1] for line in lines if " ? " in line], ["open"])

    def test_nested_arguments_from_a_pipe(self):
        event = {"ph": "X", "name": "a", "ts": 1, "dur": 2, "pid": 1, "tid": 7,
                 "args": {"list": [1, {"in": "x"}], "after": 2}}
        self.assertEqual(self.outline("-", input=json.dumps([event]).encode())[0],
                         ['1000 [7] > a list={ 1 { in="x" } } after=2', "3000 [7] < a"])

    def test_shuffled_traces_come_in_order_and_pair(self):
        for label, events in random_traces.each_trace(1):
            lines, _ = self.outline(self.write(random_traces.as_fxt(events)))
            words = [line.split() for line in lines]
            times, marks = [int(one[0]) for one in words], [one[2] for one in words]
            self.assertEqual(times, sorted(times), label)
            self.assertEqual(marks.count(">"), marks.count("<") + marks.count("?"), label)
            self.assert_rows("select count(*) from slice", [(marks.count(">") + marks.count("."),)])

    def test_many_batches(self):
        lines, _ = self.outline(self.write(spans(30000)))
        self.assertEqual([int(line.split()[0]) for line in lines], list(range(0, 300000, 5)))

    def test_failures_and_damage(self):
        self.assertEqual(self.outline(self.write(fxt.trace())), ([], ""))
        self.assertRegex(self.outline("missing", status=1)[1], "missing: No such file")
        self.assertRegex(self.outline(self.write(b"\xff"), status=1)[1], "not a trace")
        lines, problems = self.outline(self.write(spans(3)[:-3]))
        self.assertEqual(len(lines), 6)
        self.assertRegex(problems, r"trace: byte \d+")

    def test_the_problems_are_those_that_the_program_tells(self):
        for number in range(30):
            self.write(spans(3)[:-3], f"many/{number}")
        self.write(b"\xff", "many/no trace")
        told = self.weft("top", "many", status=PARTIAL).stderr
        self.assertIn("30 in all", told)
        self.assertEqual(self.outline("many")[1], told.replace("weft: ", ""))

    def test_the_callers_locale_does_not_change_numbers(self):
        """The trace is long enough for a second thread to read its end."""
        if not shutil.which("localedef") or not os.path.exists("/usr/share/i18n/locales/de_DE"):
            self.skipTest("there are no sources of locales")
        subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", self.folder / "comma"],
                       check=True)
        event = b'{"ph":"i","name":"a","ts":1,"pid":1,"tid":7,"args":{"x":1.25e1}},'
        lines, _ = self.outline(self.write(b"[" + event * 100_000),
                                env=environment(LOCPATH=str(self.folder), LC_ALL="comma"))
        self.assertEqual(set(lines), {"1000 [7] . a x=12,5"})
