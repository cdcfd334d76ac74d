"""What `convert --to ctf` writes, weft reads back and babeltrace2 reads too."""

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
        if not shutil.which("babeltrace2"):
            self.skipTest("babeltrace2 is not installed")
        odd = {"a b": 1, "a_b": 2.5, "struct": "x\0y", "": None, "9": True}
        self.write(EVERYTHING + fxt.instant(1, 'say "hi"', args=odd))
        for ending in ("fxt", "pftrace", "json"):
            self.weft("convert", TRACE, "-o", f"in.{ending}")
            self.weft("convert", f"in.{ending}", "-o", OUT)
            text = subprocess.check_output(["babeltrace2", "--clock-seconds", OUT],
                                           cwd=self.folder).decode()
            starts = re.findall(r"^\[0\.(\d+)\] \S+ weft:(?:async_)?(?:begin|instant):", text, re.M)
            self.assert_rows("select ts from slice union all select ts from log",
                             [(int(start),) for start in starts], f"in.{ending}")
            self.assertEqual(self.weft("print", "--clock-seconds", OUT).stdout.decode(), text)

    def test_it_replaces_only_a_folder_of_its_own(self):
        self.write(fxt.trace(fxt.instant(1, "a")))
        for _ in range(2):
            self.weft("convert", TRACE, "--to=ctf", "-o", "out/")
        self.assertEqual(self.files(), ["out", TRACE])
        self.assert_refused(["convert", "out", "--to=ctf", "-o", "out"], "replace an input")
        self.write(b"mine", "out/notes")
        self.assert_refused(["convert", TRACE, "--to=ctf", "-o", "out"], "other files")
        self.assert_refused(["convert", TRACE, "--to=ctf", "-o", "-"], "as a folder")
