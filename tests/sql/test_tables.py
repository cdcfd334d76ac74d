"""Where rows came from, and the folder of Parquet files. tests/fleet judges what is in them."""

import re
from pathlib import Path

import fxt_builder as fxt
from ctf_builder import Classes, packet
from fxt_samples import EVERYTHING
from profile_builder import Profile
from support import TRACE, USAGE, WeftTest

SHARED_TABLES = ("stats", "stack_profile_symbol")


class TablesTest(WeftTest):
    def table_names(self):
        self.weft("convert", self.write(fxt.trace(), "empty"), "-o", "empty.parquet")
        return sorted(path.stem for path in (self.folder / "empty.parquet").iterdir())

    def write_ctf(self, folder, environment=""):
        classes = Classes()
        events = classes.event(1, "io_begin", size=3) + classes.event(2, "io_end")
        self.write(packet(events + classes.event(3, "tick")), f"{folder}/stream")
        self.write(classes.metadata() + f"env {{ {environment} }};".encode(), f"{folder}/metadata")
        return folder


class Sources(TablesTest):
    def test_merged_rows_name_the_trace_that_has_them_alone(self):
        profile = Profile().thread("t").sample(["main", "f"]).dump(5, {("main",): (100, 30)})
        traces = [self.write_ctf("device", "a = 1;"), self.write(EVERYTHING, "one"),
                  self.write(profile.bytes(), "profile"), self.write(EVERYTHING, "two")]
        for format in ("json", "perfetto"):
            self.weft("convert", "one", "--to", format, "-o", format)
            traces.append(format)
        tables = [name for name in self.table_names() if name not in SHARED_TABLES]
        counts = [f"select source_id, count(*) from {name} group by 1" for name in tables]
        alone = [self.tables(counts, trace) for trace in traces]
        for table, merged, *parts in zip(tables, self.tables(counts, *traces), *alone):
            self.assert_same_rows(merged, sum(parts, []), table)

    def test_what_a_source_says_of_itself(self):
        self.write_ctf("left", 'hostname = "probe"; version = "1.2"; revision = -7;')
        self.write(EVERYTHING)
        self.assert_rows("select * from source_info", [
            ("left", "hostname", "probe"), ("left", "version", "1.2"), ("left", "revision", "-7")],
            "left/")
        expected = [("left", "ctf", "probe", "reference", 0), (TRACE, "fxt", None, "hand", 5)]
        self.assert_rows("select source_id, format, host, related_by, clock_offset from source",
                         expected, "left", TRACE, "--offset", f"{TRACE}=5ns")

    def test_a_lone_stream_goes_by_its_own_name(self):
        self.write(self.read(self.write_ctf("gen") + "/stream"), "capture.bin")
        self.assert_rows("select distinct source_id from slice", [("capture.bin",)],
                         "--metadata", "gen/metadata", "capture.bin")


class Folder(TablesTest):
    def test_it_has_each_table_of_the_manual(self):
        manual = (Path(__file__).parents[2] / "docs/sql.md").read_text()
        self.assertEqual(self.table_names(),
                         sorted(re.findall(r"(?m)^\| \**`(\w+)`\** \|", manual)))

    def test_what_no_table_holds_is_counted(self):
        result = self.weft("convert", self.write(EVERYTHING), "--to", "parquet", "-o", "out")
        self.assertRegex(result.stderr, "lost: blobs.*: 2\n")
        self.assertRegex(self.read("out/slice.parquet"), b"(?s)^PAR1.*PAR1$")

    def test_it_replaces_only_its_own_kind(self):
        self.write(EVERYTHING)
        self.weft("convert", TRACE, "-o", "out.parquet//", "--to", "parquet")
        (self.folder / "out.parquet").chmod(0o700)
        self.weft("convert", TRACE, "-o", "out.parquet", "--source-id", "the second")
        self.assertIn(b"the second", self.read("out.parquet/slice.parquet"))
        self.assertEqual((self.folder / "out.parquet").stat().st_mode & 0o777, 0o700)
        self.write(b"mine", "out.parquet/mine.parquet")
        self.assert_refused(["convert", TRACE, "-o", "out.parquet"], "other files")
        self.assertIn(b"the second", self.read("out.parquet/slice.parquet"))
        self.assert_refused(["convert", TRACE, "--to", "parquet", "-o", "-"], "as a folder")
        self.assert_refused(["convert", self.write(b"\xff"), "-o", "new.parquet"], "not a trace")
        self.assertEqual(self.files(), ["out.parquet", TRACE])

    def test_source_id_is_only_for_tables(self):
        result = self.weft("convert", TRACE, "-o", "a.fxt", "--source-id", "x", status=USAGE)
        self.assertIn("--to parquet", result.stderr)
