"""A file that weft does not read is named for what it seems to be, and --format settles doubt."""

import bz2
import json
import lzma
import marshal
import sqlite3
import struct
import sys

from following import Following, PipeFeed
from otlp_builder import as_line, request, span
from support import PARTIAL, TRACE, UNUSABLE, USAGE, WeftTest, environment

LONG = ["x"] * 3000  # so that the head is not all of it
CHROME = b'[{"ph": "X", "name": "chrome", "ts": 1, "dur": 2}]'
PSTATS = {("a.py", 1, "f"): (1, 1, 0.5, 0.5, {})}
# With no known member first, it passes for Chrome's.
AMBIGUOUS = as_line({"comment": "x" * 5000} | request(a=[span("otlp", 1, 0, 5)]))


def as_json(value):
    return json.dumps(value).encode()


class Lookalikes(WeftTest):
    def refusal(self, path):
        return self.weft("top", path, status=UNUSABLE).stderr

    def test_each_is_named(self):
        database = sqlite3.connect(":memory:")
        self.addCleanup(database.close)
        database.execute("create table t(a)")
        for what, content in {
            "core dump": b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HH", 4, 62) + bytes(99),
            "pcap": struct.pack("<IHH4I", 0xa1b2c3d4, 2, 4, 0, 0, 65535, 1),
            "pcapng": struct.pack("<IIIHHqI", 0x0a0d0d0a, 28, 0x1a2b3c4d, 1, 0, -1, 28),
            "ETL": struct.pack("<I68xHBBHH", 65536, 2, 2, 0xc0, 400, 0) + bytes(400),
            "JFR": b"FLR\0\0\2\0\1" + bytes(60),
            "nettrace": b"Nettrace\x14\0\0\0!FastSerialization.1",
            "Tracy": b"tlZ\4" + bytes(60),
            "SQLite": database.serialize(),
            "PNG": b"\x89PNG\r\n\x1a\n" + bytes(60),
            "xz": lzma.compress(CHROME),
            "bzip2": bz2.compress(CHROME),
            "trace of Go": b"go 1.22 trace\0\0\0\1\1",
            "Go as text": b"goroutine profile: total 1\n1 @ 0x10 0x20\n",
            "cProfile": marshal.dumps(PSTATS),
            "log of V8": b"v8-version,11,3,244,8,-node.38,0\n",
            "heap profile of V8": as_json({"head": {"callFrame": {}, "selfSize": 0, "c": LONG}}),
            "Profiler.stop": as_json({"profile": {"nodes": [{"callFrame": {}, "children": LONG}]}}),
            "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
            "HTML": "\r\n<!DOCTYPE html><title>404</title>".encode("utf-16"),
            "speedscope": as_json({"$schema": "https://www.speedscope.app/file-format-schema.json",
                                   "shared": {"frames": LONG}}),
            "Firefox": as_json({"meta": {"interval": 1, "stackwalk": 1}, "libs": LONG}),
            "Jaeger": as_json({"data": [{"traceID": "1",
                                         "spans": [{"spanID": "2", "tags": LONG}]}]}),
            "Zipkin": as_json([{"traceId": "1", "id": "2", "name": "a", "localEndpoint": {},
                                "annotations": LONG}]),
        }.items():
            with self.subTest(what):
                self.assertRegex(self.refusal(self.write(content)), f"it seems to be [^-]*{what}")
        self.assertIn("an ELF program", self.refusal(sys.executable))

    def test_a_trace_that_mentions_one_is_read(self):
        self.write(as_json({"traceEvents": [{"ph": "i", "name": "a", "ts": 1,
                                             "args": {"traceID": 1, "spanID": 2}}]}))
        self.assert_rows("select name from slice", [("a",)])

    def test_only_unknown_binary_data_may_lack_metadata(self):
        self.assertIn("--metadata", self.refusal(self.write(bytes(range(1, 200)))))
        for content in ("Dear diary,\n".encode("utf-16"), b"{}", b"\x89PNG\r\n\x1a\n"):
            self.assertNotIn("--metadata", self.refusal(self.write(content)))


class FormatOption(WeftTest):
    NAMES = "select name from slice"

    def test_it_settles_doubt_and_is_in_the_key_of_the_cache(self):
        self.write(b'{"traceEvents": ' + CHROME + b", " + AMBIGUOUS[1:])
        cached = environment(WEFT_CACHE=str(self.folder / "cache"), WEFT_CACHE_AFTER="0")
        for _ in range(2):
            self.assert_rows(self.NAMES, [("chrome",)], TRACE, env=cached)
            self.assert_rows(self.NAMES, [("otlp",)], "--format", "otlp-json", TRACE, env=cached)

    def test_other_inputs_keep_their_formats(self):
        doubtful = as_line({"comment": "x"} | request(a=[span("otlp", 1, 0, 5)]))
        self.assert_rows(self.NAMES, [("chrome",), ("otlp",)], "--format", "otlp-json",
                         self.write(doubtful), self.write(CHROME, "other"))

    def test_while_following(self):
        with Following(self, PipeFeed, "print", "--format", "otlp-json") as run:
            run.send(AMBIGUOUS)
            run.wait_for_line("otlp")
            run.finish()

    def test_a_wrong_one_is_refused(self):
        refusal = self.weft("top", "--format", "parquet", TRACE, status=USAGE).stderr
        names = refusal.split("one of ")[1].split(", and not")[0].split(", ")
        self.assertIn("otlp", names)
        for content in (b"?", bytes(range(255, 0, -1)) * 20):
            for name in names:
                with self.subTest(name):
                    self.assertIn("trace:", self.weft("top", "--format", name, self.write(content),
                                                      status=(UNUSABLE, PARTIAL)).stderr)
