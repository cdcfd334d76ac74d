"""Where a trace comes from: compressed files, pipes, folders, and several at once."""

import gzip

import fxt_builder as fxt
from fxt_samples import spans
from support import PARTIAL, TRACE, WeftTest

SUMMARY = "select name, count(*), sum(dur) from slice group by name"
MANY = 20_000  # more than one window of input


def zstd(data):
    """A frame of raw blocks (RFC 8878), as Python has no compressor."""
    size = 100_003
    blocks = [data[at:at + size] for at in range(0, len(data), size)]
    return b"\x28\xb5\x2f\xfd\x00\x58" + b"".join(
        (len(block) << 3 | (number == len(blocks))).to_bytes(3, "little") + block
        for number, block in enumerate(blocks, 1))


CODECS = {None: bytes, "gzip": gzip.compress, "zstd": zstd}


class Sources(WeftTest):
    def test_compression_is_found_from_the_content(self):
        data = spans(MANY)
        for name, compress in CODECS.items():
            with self.subTest(name):
                self.write(compress(data))
                self.assert_rows(SUMMARY, [("span", MANY, 5 * MANY)])
                self.assertEqual(self.info()["sources"][0]["compression"], name)

    def test_joined_compressed_files_are_one(self):
        data = spans(10)
        for compress in (gzip.compress, zstd):
            self.write(compress(data[:101]) + compress(data[101:]))
            self.assert_rows(SUMMARY, [("span", 10, 50)])

    def test_a_pipe_can_be_read_again(self):
        """The last event is out of order, and a relative time needs a pass of its own."""
        data = spans(MANY, start=100) + fxt.complete(0, 7, "early")
        for name, compress in CODECS.items():
            with self.subTest(name):
                self.assert_rows(SUMMARY, [("span", MANY, 5 * MANY), ("early", 1, 7)],
                                 "--from", "+1", "-", input=compress(data))

    def test_standard_input_that_is_a_file(self):
        with open(self.folder / self.write(spans(3)), "rb") as file:
            self.assert_rows(SUMMARY, [("span", 3, 15)], "-", stdin=file)

    def test_several_traces_make_one_timeline(self):
        for name, start in (("a", 0), ("b", 5)):
            self.write(fxt.trace(fxt.string(1, name), fxt.thread(1, 1 + start, 1),
                                 fxt.instant(start, 1, on=1), fxt.instant(start + 10, 1, on=1)),
                       name)
        self.assertEqual([(e["ts"], e["name"], e["pid"]) for e in self.events("a", "b")],
                         [(0, "a", 1), (5, "b", 6), (10, "a", 1), (15, "b", 6)])

    def test_a_tick_rate_does_not_reach_the_next_file(self):
        self.write(fxt.trace(fxt.tick_rate(1), fxt.instant(2, "a")), "a")
        self.write(fxt.trace(fxt.instant(2, "b")), "b")
        self.assert_rows("select name, ts from slice", [("a", 2 * 10**9), ("b", 2)], "a", "b")

    def test_a_folder_gives_its_traces_at_any_depth(self):
        self.write(spans(1, "a"), "run/a")
        self.write(gzip.compress(spans(2, "b")), "run/deeper/b")
        self.write(b"notes", "run/README")
        (self.folder / "run/loop").symlink_to(".")
        self.assert_rows(SUMMARY, [("a", 1, 5), ("b", 2, 10)], "run")

    def test_only_the_magic_word_is_an_empty_trace(self):
        self.write(fxt.trace())
        self.assert_rows(SUMMARY, [])
        self.assertEqual(self.events(), [])


class Unusable(WeftTest):
    COMMANDS = (["info"], ["print"], ["top"], ["tree"], ["query", "-q", "select 1"],
                ["convert", "-o", "out.fxt"])

    def test_one_clear_line_from_each_command(self):
        self.write(b"", "nothing")
        self.write(gzip.compress(b""), "packed")
        self.write(b"plain text, and no trace\n", "text")
        (self.folder / "bare").mkdir()
        causes = {"nothing": "empty", "packed": "empty", "text": "not a trace", "bare": "no files",
                  "missing": "No such file"}
        for command in self.COMMANDS:
            for name, cause in causes.items():
                with self.subTest(command=command, name=name):
                    self.assert_refused([*command, name], f"{name}: .*{cause}")
        self.assertNotIn("out.fxt", self.files())

    def test_empty_standard_input(self):
        self.assert_refused(["info", "-"], "empty", input=b"")

    def test_one_bad_file_among_good_ones_is_a_partial_read(self):
        result = self.weft("top", "--csv", self.write(spans(2)), self.write(b"text", "bad"),
                           status=PARTIAL)
        self.assertIn(b"span,2,10", result.stdout)
        self.assertIn("bad: not a trace", result.stderr)

    def test_a_cut_compressed_file_gives_its_start(self):
        data = spans(MANY)
        for compress in (gzip.compress, zstd):
            packed = compress(data)
            self.write(packed[:len(packed) * 3 // 4])
            [(count, last)] = self.rows("select count(*), max(ts) from slice", status=PARTIAL)
            self.assertGreater(count, MANY // 2)
            self.assertEqual(last, 10 * (count - 1))
            self.assertRegex(self.weft("info", TRACE, status=PARTIAL).stderr, r"trace: .*byte \d+")

    def test_a_wrong_checksum_is_damage(self):
        packed = bytearray(gzip.compress(spans(3)))
        packed[-8] ^= 1
        self.write(packed)
        self.assert_rows(SUMMARY, [("span", 3, 15)], status=PARTIAL)
