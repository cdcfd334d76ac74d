"""What `convert --to ctf` writes, weft reads back and babeltrace2 reads too."""

import json
import re
import shutil
import subprocess

import fxt_builder as fxt
import recording_builder as recorded
from contents import TABLES
from fxt_samples import EVERYTHING
from random_traces import as_fxt, each_trace
from support import TRACE, WeftTest

OUT = "out.ctf"


class Writer(WeftTest):
    def assert_kept(self, *tables):
        self.weft("convert", TRACE, "-o", OUT)
        queries = [TABLES[name].query() for name in tables]
        for name, got, expected in zip(tables, self.tables(queries, OUT), self.tables(queries)):
            self.assert_same_rows(got, expected, name)

    def babeltrace_text(self):
        if not shutil.which("babeltrace2"):
            self.skipTest("babeltrace2 is not installed")
        return subprocess.check_output(["babeltrace2", "--clock-seconds", OUT],
                                       cwd=self.folder).decode()

    def test_random_traces(self):
        for label, events in each_trace(seeds=1):
            with self.subTest(label):
                self.write(as_fxt(events))
                self.assert_kept("slices", "counters")

    def test_ids_results_and_logs(self):
        self.write(recorded.recording(recorded.span(
            "a", 1, 9, 7, recorded.span("b", 2, 3, 2**70, result=-5), recorded.log(4, "m", 7))))
        self.assert_kept("identities", "logs")

    def test_babeltrace_reads_the_same_events_from_every_format(self):
        odd = {"a b": 1, "a_b": 2.5, "struct": "x\0y", "": None, "9": True}
        self.write(EVERYTHING + fxt.instant(1, 'say "hi"', args=odd))
        for ending in ("fxt", "pftrace", "json"):
            self.weft("convert", TRACE, "-o", f"in.{ending}")
            self.weft("convert", f"in.{ending}", "-o", OUT)
            text = self.babeltrace_text()
            starts = re.findall(r"^\[0\.(\d+)\] \S+ weft:(?:async_)?(?:begin|instant):", text, re.M)
            self.assert_rows("select ts from slice union all select ts from log",
                             [(int(start),) for start in starts], f"in.{ending}")
            self.assertEqual(self.weft("print", "--clock-seconds", OUT).stdout.decode(), text)

    def test_arguments_of_too_many_kinds_become_json(self):
        keys = [f"k{number}" + "x" * 20_000 for number in range(300)]
        written = [{key: number, "list": [0.5, "a"]} for number, key in enumerate(keys + keys[:1])]
        self.write(json.dumps([
            {"ph": "X", "name": "a", "pid": 1, "tid": 1, "ts": 2 * number, "dur": 1,
             "args": {**args, "weft_result": number + 1}}
            for number, args in enumerate(written)]).encode())
        message = self.weft("convert", TRACE, "-o", OUT).stderr
        self.assertLess(len(self.read(f"{OUT}/metadata")), 4.1 * 2**20)
        rows = self.rows("select result, extract_arg(arg_set_id, 'arguments') from slice "
                         "order by ts", OUT)
        self.assertEqual([result for result, _ in rows], list(range(1, len(written) + 1)))
        packed = [json.loads(text) for _, text in rows if text]
        self.assertIn(len(packed), range(90, 100))  # 4 MiB hold a little over 200 such names
        self.assertEqual(packed, written[-1 - len(packed):-1])
        self.assertRegex(message, rf"JSON text: {len(packed)}\n")
        self.assertEqual(self.weft("print", "--clock-seconds", OUT).stdout.decode(),
                         self.babeltrace_text())

    def test_it_replaces_only_a_folder_of_its_own(self):
        self.write(fxt.trace(fxt.instant(1, "a")))
        for _ in range(2):
            self.weft("convert", TRACE, "--to=ctf", "-o", "out/")
        self.assertEqual(self.files(), ["out", TRACE])
        self.assert_refused(["convert", "out", "--to=ctf", "-o", "out"], "replace an input")
        self.write(b"mine", "out/notes")
        self.assert_refused(["convert", TRACE, "--to=ctf", "-o", "out"], "other files")
        self.assert_refused(["convert", TRACE, "--to=ctf", "-o", "-"], "as a folder")
