"""A zip or a tar is read as the folder that it holds."""

import gzip
import random
import subprocess
import tarfile

from archive_builder import KINDS, tar_of, zip_of
from ctf_builder import Classes, packet
from perf_builder import Perf
from profile_builder import span, spans
from support import PARTIAL, TRACE, UNUSABLE, WHOLE, WeftTest, environment

NAMES = "select name from slice"


def trace(name, count=1):
    return spans(*(span(name, 10 * n, 10 * n + 5) for n in range(count)))


def several_formats():
    classes, perf = Classes(), Perf()
    stream = packet(classes.event(1, "tick", n=4))
    event = perf.event()
    perf.end_round()
    head = perf.file()
    perf.sample(event, 3)
    return {"ctf/metadata": classes.metadata(), "ctf/0": stream, "ctf/index/0.idx": b"x",
            "perf/data": head, "perf/data.0": b"".join(perf.records), "notes.txt": b"\1\2",
            "größe.json": trace("a"), "b/10.json.gz": gzip.compress(trace("b")),
            "b/9.json": trace("c"), ".hidden.json": trace("hidden")}


class Archives(WeftTest):
    def test_each_kind_gives_what_the_folder_gives(self):
        def answer(path):
            result = self.weft("print", path)
            return result.stdout.decode().replace(path, "t"), result.stderr.replace(path, "t")

        files = several_formats()
        for name, content in files.items():
            self.write(content, f"folder/{name}")
        expected = answer("folder")
        self.assertEqual(len(expected[0].splitlines()), 8)
        packed = {kind: pack(files) for kind, pack in KINDS.items()}
        packed["tar.zst"] = subprocess.check_output(["zstd"], input=packed["tar"])
        for kind, content in packed.items():
            self.assertEqual(answer(self.write(content, "packed")), expected, kind)
        self.assert_rows(NAMES, [("a",)], self.write(packed["zip"]) + "/größe.json")
        self.assert_rows("select ts from perf_sample", [(3,)], TRACE + "/perf/data")
        self.assert_refused(["print", TRACE + "/none"], "trace/none: No such file")

    def test_one_may_come_through_a_pipe(self):
        files = several_formats()
        expected = self.rows(NAMES, self.write(zip_of(files)))
        for pack in KINDS.values():
            self.assert_rows(NAMES, expected, "-", input=pack(files))
        self.assertIn("standard input: the archive has no files",
                      self.weft("info", "-", input=zip_of({}), status=UNUSABLE).stderr)
        self.assert_refused(["print", "--follow", "-"], "a zip archive, .* not with --follow",
                            input=zip_of(files))

    def test_metadata_may_be_outside(self):
        files = several_formats()
        self.assert_rows(NAMES, [("tick",)], "--metadata", self.write(files["ctf/metadata"], "m"),
                         self.write(zip_of({"0": files["ctf/0"]})))

    def test_what_macos_adds_is_left_out(self):
        attributes = b"\0\5\x16\7" + bytes(80)
        files = several_formats()
        files = {"t/metadata": files["ctf/metadata"], "t/0": files["ctf/0"], "t/._0": attributes,
                 "._t": attributes, "__MACOSX/t/._0": attributes, "t/.DS_Store": b"x"}
        for pack in zip_of, tar_of:
            self.assertEqual(self.weft("print", self.write(pack(files))).stderr, "")
            self.assert_rows(NAMES, [("tick",)])

    def test_names_and_links_lead_nowhere_outside(self):
        outside = self.folder / self.write(trace("outside"), "outside.json")
        self.write(tar_of({
            "../up": trace("up"), str(self.folder / "root"): trace("root"), "./a//b": trace("old"),
            "a/b": trace("new"), "hard": (tarfile.LNKTYPE, "a/b"),
            "a/soft": (tarfile.SYMTYPE, "../up"), "absolute": (tarfile.SYMTYPE, str(outside)),
            "relative": (tarfile.SYMTYPE, "../../outside.json")}), "in/t.tar")
        self.assert_rows(NAMES, [("up",), ("up",), ("root",), ("new",), ("new",)], "in/t.tar")
        self.assertEqual(sorted(path.name for path in self.folder.rglob("*")),
                         ["in", "outside.json", "t.tar"])
        self.assert_refused(["convert", "in/t.tar", "--to", "json", "-o", "in/t.tar"], "replace")

    def test_diff_takes_its_traces_as_runs(self):
        files = {f"runs/{n}.json": trace("a", n) for n in (1, 2, 3)}
        for name, content in files.items():
            self.write(content, name)
        self.assertEqual(self.lines("diff", "--json", self.write(zip_of(files)), TRACE),
                         self.lines("diff", "--json", "runs", "runs"))

    def test_the_cache_sees_a_new_archive(self):
        for name in "a", "a", "b":
            if name == "b" or not self.files():
                self.write(tar_of({"t.json": trace(name)}))
            self.assert_rows(NAMES, [(name,)], env=environment(WEFT_CACHE="cache"))


class Damaged(WeftTest):
    def test_a_cut_archive_gives_all_before_the_cut(self):
        files = {"a.json": trace("a"), "b.json": trace("b", 2000)}
        for kind in "zip", "stored.zip", "tar", "tar.gz":
            content = KINDS[kind](files)
            self.write(content[:len(content) * 3 // 4])
            self.assertIn("trace/b.json: ", self.weft("info", TRACE, status=PARTIAL).stderr)
            counts = dict(self.rows("select name, count(*) from slice group by 1", status=PARTIAL))
            self.assertEqual(counts["a"], 1, kind)
            self.assertGreater(counts["b"], 1300, kind)

    def test_a_bad_entry_takes_no_other_with_it(self):
        files = {"a.json": trace("a"), "b.json": trace("b"), "c.json": trace("c")}
        self.write(tar_of(files).replace(b"b.json", b"x.json"))
        self.assert_rows(NAMES, [("a",), ("c",)], status=PARTIAL)
        self.write(KINDS["stored.zip"](files).replace(b'"b"', b'"x"'))
        self.assertRegex(self.weft("info", TRACE, status=PARTIAL).stderr, "b.json: .*CRC")
        damaged = bytearray(zip_of(files))
        damaged[damaged.index(b"a.json") + len("a.json")] = 0xff  # no kind of block
        self.assert_rows(NAMES, [("b",), ("c",)], self.write(damaged), status=PARTIAL)
        self.assert_rows(NAMES, [("b",), ("c",)], "-", input=bytes(damaged), status=PARTIAL)
        self.write(zip_of(files).replace(b"PK\1\2", b"xxxx"))
        self.assert_rows(NAMES, [("a",), ("b",), ("c",)])

    def test_one_with_no_trace_is_refused(self):
        for content, cause in ((zip_of({}), "the archive has no files"),
                               (tar_of({"a": b"\1\2"}), "trace/a: "),
                               (zip_of({"a": trace("a")})[:20], "trace: .*[Tt]runcated")):
            self.assert_refused(["print", self.write(content)], cause)

    def test_holes_and_links_count_against_the_limit(self):
        sparse = tarfile.TarInfo("b")
        sparse.pax_headers = {"GNU.sparse.size": str(1 << 40), "GNU.sparse.map": f"{1 << 39},1"}
        sparse.size = 1
        first = {"a.json": trace("a")}
        links = {f"c{n}": (tarfile.LNKTYPE, "b") for n in range(600)}
        for content in (tar_of(first)[:1024] + sparse.tobuf() + bytes(2048),
                        tar_of(first | {"b": b"\1" * (2 << 20)} | links, "gz")):
            result = self.weft("print", self.write(content), status=PARTIAL)
            self.assertIn("unpacks to over 1 GiB", result.stderr)
            self.assertEqual(len(result.stdout.splitlines()), 2)

    def test_damage_anywhere_is_survived(self):
        chance = random.Random(1)
        for kind, pack in KINDS.items():
            content = pack({"a.json": trace("a"), "b/c.json": trace("b")})
            places = [at for at, byte in enumerate(content) if byte]
            for _ in range(6):
                changed = bytearray(content)
                changed[chance.choice(places)] = chance.randrange(256)
                result = self.weft("info", self.write(changed), status=(WHOLE, PARTIAL, UNUSABLE))
                self.assertTrue(result.returncode == WHOLE or TRACE in result.stderr, kind)
