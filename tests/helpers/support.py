"""Runs the weft program in a folder of its own, and turns its answers into rows."""

import json
import math
import os
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

WEFT = os.environ["WEFT"]
TRACE = "trace"  # with no ending, since a format is found from the content
TIMEOUT = 120  # only so that a hang leaves no process behind
WHOLE, UNUSABLE, USAGE, PARTIAL = range(4)
# A sanitizer exits with 1 by default, which would pass for UNUSABLE.
SANITIZER_STATUS = 99


def elf_machine(program):
    with open(program, "rb") as file:
        return file.read(20)[18:]


IS_EMULATED = elf_machine(WEFT) != elf_machine(sys.executable)
IS_SANITIZED = b"__sanitizer" in Path(WEFT).read_bytes()


def sweep(count):
    """Seeds for sound inputs. A sanitized weft is slow to start, so it gets a quarter as many, and
    others. Damaged inputs are what sanitizers are for: use all of a range for those."""
    return range(count, count + math.ceil(count / 4)) if IS_SANITIZED else range(count)


def environment(**variables):
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith("WEFT_") and name != "NO_COLOR"}
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
        kept[name] = f"{kept.get(name, '')} exitcode={SANITIZER_STATUS}"
    kept["ASAN_OPTIONS"] += " detect_odr_violation=0"  # slow to start, and only for C++
    kept["TSAN_OPTIONS"] += " atexit_sleep_ms=0"
    return kept | {"TERM": "xterm", "WEFT_CACHE": "off"} | variables


def json_tables(output):
    """Each JSON array in the output, as a list of tuples."""
    decoder = json.JSONDecoder(object_pairs_hook=lambda pairs: tuple(value for _, value in pairs))
    text, tables = output.decode(), []
    while text:
        table, end = decoder.raw_decode(text)
        tables.append(table)
        text = text[end:].lstrip()
    return tables


class WeftTest(unittest.TestCase):
    """A method that takes `*source` takes traces and options, and without them reads TRACE."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, content, name=TRACE):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return name

    def read(self, name):
        return (self.folder / name).read_bytes()

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def process_options(self, **options):
        return {"cwd": self.folder, "env": environment(), "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE} | options

    def weft(self, *arguments, status=WHOLE, **options):
        """`status` is one or a tuple of them. The result's stdout is bytes, and its stderr text."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run([WEFT, *map(str, arguments)], timeout=TIMEOUT,
                                **self.process_options(**options))
        result.stderr = result.stderr.decode()
        self.assertIn(result.returncode, status if isinstance(status, tuple) else (status,),
                      f"{arguments}: {result.stderr}")
        return result

    def start(self, *arguments, **options):
        """Starts weft, which is killed at the latest when the test ends."""
        process = subprocess.Popen([WEFT, *map(str, arguments)], **self.process_options(**options))
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def lines(self, *arguments, **options):
        return [line.decode() for line in self.weft(*arguments, **options).stdout.splitlines()]

    def tables(self, statements, *source, **options):
        """The rows of each statement that has columns, from one run."""
        script = self.write(";\n".join(statements).encode(), ".script.sql")
        result = self.weft("query", "--json", "-f", script, *(source or [TRACE]), **options)
        (self.folder / script).unlink()
        return json_tables(result.stdout)

    def rows(self, sql, *source, **options):
        [table] = self.tables([sql], *source, **options)
        return table

    def stats(self, *source, **options):
        return dict(self.rows("select name, value from stats", *source, **options))

    def events(self, *source, **options):
        return list(map(json.loads, self.lines("print", "--json", *(source or [TRACE]), **options)))

    def info(self, *source, **options):
        return json.loads(self.weft("info", "--json", *(source or [TRACE]), **options).stdout)

    def assert_same_rows(self, got, expected, message=""):
        """In any order. It shows only a few differences, as a diff of long lists takes minutes."""
        got, expected = Counter(got), Counter(expected)
        if got != expected:
            self.fail(f"{message}\nunexpected: {list((got - expected).elements())[:5]}"
                      f"\nmissing: {list((expected - got).elements())[:5]}")

    def assert_rows(self, sql, expected, *source, **options):
        self.assert_same_rows(self.rows(sql, *source, **options), expected, f"{sql} {source}")

    def assert_refused(self, arguments, pattern, status=UNUSABLE, **options):
        """There is no output, and one line on stderr."""
        result = self.weft(*arguments, status=status, **options)
        self.assertFalse(result.stdout)
        self.assertRegex(result.stderr, rf"\Aweft: .*({pattern}).*\n\Z")
