"""Runs scenarios in a folder of their own, and reads what they record with the weft program."""

import csv
import io
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

WEFT = os.environ["WEFT"]
SCENARIO = os.environ["SCENARIO"]
TRACE = "trace.fxt"
TIMEOUT = 240  # only so that a hang leaves no process behind


def cell(text):
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return None if text in ("", "[NULL]") else text


def table(output):
    """The rows of CSV text, without the heading."""
    return [tuple(map(cell, row)) for row in csv.reader(io.StringIO(output)) if row][1:]


def environment(**variables):
    """Ours with only these of the recorder's variables, each named without WEFT_."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("WEFT_")}
    # By default ThreadSanitizer sleeps for a second at exit.
    kept["TSAN_OPTIONS"] = "atexit_sleep_ms=0 " + kept.get("TSAN_OPTIONS", "")
    given = {"trace": TRACE, "cache": "off", **variables}
    return kept | {f"WEFT_{name.upper()}": value for name, value in given.items() if value}


class RecordingTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def execute(self, *command, status=0, **variables):
        result = subprocess.run(list(map(str, command)), cwd=self.folder, text=True,
                                env=environment(**variables), capture_output=True, timeout=TIMEOUT)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def record(self, *scenario, **options):
        return self.execute(SCENARIO, *scenario, **options)

    def start(self, *scenario, **variables):
        """Starts a scenario that runs until it is killed, at the latest when the test ends."""
        process = subprocess.Popen([SCENARIO, *map(str, scenario)], cwd=self.folder,
                                   env=environment(**variables),
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def weft(self, *arguments, status=0):
        return self.execute(WEFT, *arguments, status=status, trace=None)

    def rows(self, sql, *traces):
        return table(self.weft("query", "--csv", "-q", sql, *(traces or [TRACE])).stdout)

    def assert_rows(self, sql, expected, *traces):
        self.assertEqual(self.rows(sql, *traces), expected)

    def stats(self, *traces):
        return dict(self.rows("select name, value from stats where value > 0", *traces))

    def counts(self, *traces):
        return dict(self.rows("select name, count(*) from slice group by name", *traces))

    def traces(self):
        return sorted(path.name for path in self.folder.glob("*.fxt"))
