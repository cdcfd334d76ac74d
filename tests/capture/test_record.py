"""`weft record`, with the example server as the program that records."""

import os
import shlex
import signal
import subprocess
import unittest

from support import IS_EMULATED, TIMEOUT, UNUSABLE, WeftTest

SERVER = os.environ["EXAMPLE_SERVER"]
SERVE = shlex.quote(SERVER)
REQUESTS = 400  # that the example serves
OUT = "trace.fxt"
SERVED = """select count(*) from slice s join thread_track t on t.id = s.track_id
            join thread using (utid) where s.name = 'serve' group by upid"""


class Record(WeftTest):
    def test_one_trace_and_the_output_of_the_program(self):
        result = self.weft("record", SERVER)
        self.assertEqual((result.stdout[:10], result.stderr), (b"served 400", ""))
        self.assertEqual(self.files(), [OUT])
        self.assert_rows("""select count(*) from slice s join slice p on p.id = s.parent_span
                            where s.name = 'serve' and s.result = p.result""", [(REQUESTS,)], OUT)

    def test_children_in_any_folder_are_joined_and_the_status_passes(self):
        out = "100%p sure.fxt.gz"
        self.weft("record", "-o", out, "--", "sh", "-c", f"cd /; {SERVE} & {SERVE}; wait; exit 7",
                  status=7)
        self.assertEqual(self.files(), [out])
        self.assert_rows(SERVED, [(REQUESTS,)] * 2, out)

    def test_a_ring_keeps_the_newest_events(self):
        self.weft("record", "--ring", "128K", SERVER)
        [(count, last)] = self.rows("""select count(*), max(int_value) from args
                                       where key = 'request'""", OUT)
        self.assertLess(count, REQUESTS)
        self.assertEqual(last, REQUESTS - 1)

    def test_ends_by_the_signal_that_ended_the_program(self):
        result = self.weft("record", "sh", "-c", f"{SERVE}; kill -KILL $$", status=-signal.SIGKILL)
        self.assertIn("Killed", result.stderr)
        self.assert_rows(SERVED, [(REQUESTS,)], OUT)

    def test_passes_signals_on(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
            with self.subTest(number.name):
                process = self.start(
                    "record", "sh", "-c", f"trap 'exit 42' {number.value}; echo ready; read line",
                    stdin=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
                self.assertEqual(process.stdout.readline(), b"ready\n")
                process.send_signal(number)
                self.assertEqual(process.wait(TIMEOUT), 42)

    def test_an_end_while_joining_names_the_recordings(self):
        """The trace is more than a pipe holds."""
        for number in (signal.SIGTERM, signal.SIGPIPE):
            running = self.start("record", "--to", "json", "-o", "-", "--", "sh", "-c",
                                 f"{SERVE} >/dev/null")
            running.stdout.read(1)
            running.send_signal(number)
            _, errors = running.communicate(timeout=TIMEOUT)
            self.assertEqual(running.returncode, -number)
            self.assert_rows(SERVED, [(REQUESTS,)], errors.decode().split("kept in ")[1].strip())

    def test_the_program_gets_its_input_and_options(self):
        result = self.weft("record", "sh", "-c", 'cat; echo "$@"', "sh", "-o", "--help",
                           input=b"in ", status=UNUSABLE)
        self.assertEqual(result.stdout, b"in -o --help\n")

    def test_a_program_that_records_nothing_leaves_the_old_trace(self):
        self.write(b"old", OUT)
        self.assert_refused(["record", "true"], "true recorded nothing")
        self.assert_refused(["record", "sh", "-c", "exit 9"], "recorded nothing", status=9)
        self.assertEqual((self.files(), self.read(OUT)), ([OUT], b"old"))

    @unittest.skipIf(IS_EMULATED, "qemu-user's posix_spawn does not say why it failed")
    def test_a_program_that_cannot_run_has_the_status_of_a_shell(self):
        self.assert_refused(["record", "./missing"], "missing: No such file", status=127)
        self.assert_refused(["record", "./" + self.write(b"", "data")], "denied", status=126)
        self.assertEqual(self.files(), ["data"])

    def test_an_output_that_cannot_be_written_is_found_before_the_run(self):
        self.assert_refused(["record", "-o", "no/out.fxt", "echo", "ran"], "no/out.fxt")

    def test_the_program_is_not_replaced(self):
        self.write(b"code", "app")
        self.assert_refused(["record", "-o", "app", "./app"], "would replace")
        self.assertEqual(self.read("app"), b"code")
