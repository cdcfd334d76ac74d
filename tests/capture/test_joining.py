"""The trace that `weft record` writes has all that its parts had, and arguments only on request."""

import os
import subprocess
import unittest

from support import IS_EMULATED, UNUSABLE, USAGE, WeftTest, environment

SCENARIO = os.environ["SCENARIO"]
OUT = "trace.fxt"
SECRET = "open-sesame"
ARROWS = """select a.name, b.name from flow
            join slice a on a.id = slice_out join slice b on b.id = slice_in"""
CMDLINES = "select cmdline from process"


class Events(WeftTest):
    def join(self, *scenarios, output=OUT):
        """Records them into the folder `parts`, of which weft gets a copy."""
        (self.folder / "parts").mkdir(exist_ok=True)
        for scenario in scenarios:
            subprocess.run([SCENARIO, *scenario.split()], check=True,
                           **self.process_options(env=environment(WEFT_TRACE="parts/%p.fxt")))
        self.weft("record", "-o", output, "sh", "-c", 'cp parts/* "${WEFT_TRACE%/*}"')

    def test_every_event_is_printed_as_from_the_parts(self):
        self.join("everything 3", "flows", "everything 3", "flows", "fork")
        self.assertEqual(self.lines("print", "--json", OUT), self.lines("print", "--json", "parts"))
        self.assert_rows(ARROWS, self.rows(ARROWS, "parts"), OUT)

    def test_flow_events_keep_their_names_in_other_formats(self):
        self.join("flows", "flows")
        names = [("video", "captured"), ("video", "encoded"), ("net", "sent")] * 6
        for output in (OUT, "a.json", "a.ctf"):
            with self.subTest(output):
                self.join(output=output)
                self.weft("convert", output, "-o", "back.fxt")
                self.assert_same_rows([(event["category"], event["name"])
                                       for event in self.events("back.fxt")
                                       if "flow_id" in event], names)
                self.assert_rows(ARROWS, [("a", "b"), ("a", "b"), ("b", "c")] * 2, "back.fxt")


class CommandLines(WeftTest):
    SCRIPT = f'"$0" instant a "{SECRET} 1"; "$0" fork b'
    EXPECTED = [(f"{SCENARIO} instant a {SECRET} 1",)] + [(f"{SCENARIO} fork b",)] * 2

    def record(self, *options, script=SCRIPT):
        result = self.weft("record", *options, "sh", "-c", script, SCENARIO, status=(0, UNUSABLE))
        if any(word in result.stderr for word in ("forbids", "CONFIG_PERF", "needs libweft-heap",
                                                  "ASan")):
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_each_process_has_its_own_in_each_format(self):
        for output in (OUT, "a.json", "a.pftrace"):
            with self.subTest(output):
                self.record("--cmdline", "-o", output)
                self.assert_rows(CMDLINES, self.EXPECTED, "--strict", output)

    def test_each_image_has_its_own(self):
        self.weft("record", "--cmdline", SCENARIO, "exec")
        self.assert_rows("""select s.name, cmdline from slice s
                            join thread_track t on t.id = track_id
                            join thread using (utid) join process using (upid)""",
                         [("first image", f"{SCENARIO} exec"), ("child", "scenario instant child"),
                          ("second image", "scenario instant second image")], OUT)

    def test_a_lone_recording_and_a_ring(self):
        for options in ([], ["--ring", "64K"]):
            self.weft("record", "--cmdline", *options, SCENARIO, "instant", "x" * 20, "y" * 9000)
            self.assert_rows(CMDLINES, [(f"{SCENARIO} instant {'x' * 20} {'y' * 9000}",)], OUT)

    @unittest.skipIf(IS_EMULATED, "a library cannot be preloaded into both kinds of program")
    def test_short_programs_that_are_only_profiled(self):
        for option in ("--cpu", "--heap"):
            with self.subTest(option):
                self.record("--cmdline", option,
                            script="for i in 1 2 3; do /bin/echo $i; done; exec /bin/echo 4")
                self.assert_rows("select cmdline from process where name = 'echo'",
                                 [(f"/bin/echo {i}",) for i in (1, 2, 3, 4)], OUT)

    @unittest.skipIf(IS_EMULATED, "a library cannot be preloaded into both kinds of program")
    def test_by_default_no_argument_is_in_the_trace(self):
        for options in ([], ["--cpu"], ["--heap"]):
            with self.subTest(options):
                self.record(*options, script=f"{self.SCRIPT}; /bin/echo {SECRET}")
                self.assertNotIn(SECRET.encode(), self.read(OUT))

    def test_it_does_not_go_with_user_events(self):
        self.weft("record", "--cmdline", "--user-events", "true", status=USAGE)
