"""`weft record` follows workers that change their user, and daemons."""

import os
import shutil
import signal
import socket
import stat
import struct
import subprocess
import sys
import time
import unittest
from pathlib import Path

from support import IS_EMULATED, PARTIAL, TIMEOUT, UNUSABLE, WEFT, WeftTest, environment

SCENARIO = os.environ["SCENARIO"]
OUT = "trace.fxt"
REQUESTS = "select count(*) from slice where name = 'request'"
NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
CREATE = b"\1"  # from src/wire/part_server.h

# Prints the reply to each request in its arguments: None, or an errno value.
ASK = """
import os, socket, struct, sys
folder = os.path.dirname(os.environ["WEFT_TRACE"])
for request in sys.argv[1:]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.connect("\\0" + os.environ["WEFT_PART_SERVER"])
        link.send(request.format(folder=folder, pid=os.getpid()).encode())
        reply = link.recv(4)
        print(struct.unpack("i", reply)[0] if reply else None)
"""


class DescendantsTest(WeftTest):
    def parts(self):
        [folder] = self.folder.glob("*.parts-*")
        return folder

    def make_gate(self):
        """A pipe, at which processes wait until it is opened and closed."""
        gate = self.folder / "gate"
        os.mkfifo(gate)
        self.addCleanup(lambda: os.close(os.open(gate, os.O_RDWR)))
        return gate

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def has_served(self, count):
        return lambda: any(self.folder.glob("*.parts-*/*")) and self.weft(
            "query", "--csv", "-q", REQUESTS, self.parts(), status=(0, UNUSABLE, PARTIAL)
        ).stdout.split()[-1:] == [b"%d" % count]


@unittest.skipIf(os.geteuid() != 0, "only root can change its user")
class OtherUsers(DescendantsTest):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o755)
        self.program = shutil.copy(SCENARIO, self.folder / "program")

    def test_a_forked_worker(self):
        for steps in ("setuid serve", "clearenv close setuid serve", "chroot serve",
                      "chroot close setuid serve", "setuid fill close fill serve",
                      "fill setuid close fill serve"):
            with self.subTest(steps):
                result = self.weft("record", self.program, "worker", *steps.split())
                self.assertEqual(result.stderr, "")
                self.assert_rows(REQUESTS, [(100,)], "--strict", OUT)
                self.assert_rows("select name from process", [("program",)] * 2, OUT)
                self.assertEqual(self.files(), ["program", OUT])

    def test_a_worker_in_another_root_has_the_same_clock(self):
        self.weft("record", self.program, "worker", "chroot", "serve")
        self.assert_rows("""select count(*) from slice r, slice m
                            where r.name = 'request' and m.name = 'master'
                            and r.ts between m.ts and m.ts + m.dur""", [(100,)], OUT)

    @unittest.skipUnless(shutil.which("setpriv"), "needs setpriv")
    def test_a_program_that_starts_as_another_user(self):
        self.weft("record", "--cmdline", *AS_NOBODY, self.program, "worker", "serve")
        self.assert_rows(REQUESTS, [(100,)], "--strict", OUT)
        self.assert_rows("select cmdline from process", [(f"{self.program} worker serve",)] * 2,
                         OUT)

    @unittest.skipUnless(shutil.which("setpriv"), "needs setpriv")
    def test_the_heap(self):
        library = Path(WEFT).with_name("libweft-heap.so")
        if IS_EMULATED or not library.exists() or b"san.so" in self.read("program"):
            self.skipTest("the heap profiler cannot be loaded")
        shutil.copy(library, self.folder)  # where the other user can read it
        weft = shutil.copy(WEFT, self.folder)
        for command in ([self.program, "worker", "setuid", "serve"],
                        [*AS_NOBODY, self.program, "worker", "serve"]):
            result = subprocess.run([weft, "record", "--heap", *command], **self.process_options())
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assert_rows("""select sum(count) from heap_profile_allocation
                                where count > 0 and size = 1001 * count""", [(100,)], OUT)

    def test_the_folder_stays_private(self):
        gate = self.make_gate()
        running = self.start("record", self.program, "worker", "setuid", "serve", gate)
        with open(gate, "w"):
            self.assertEqual(stat.S_IMODE(self.parts().stat().st_mode), 0o700)
        self.assertEqual(running.wait(TIMEOUT), 0)

    def test_a_worker_goes_on_when_weft_is_gone(self):
        gate = self.make_gate()
        running = self.start("record", "sh", "-c", '"$0" worker setuid "$1" serve; echo $?',
                             self.program, gate)
        with open(gate, "w"):
            running.kill()
            running.wait(TIMEOUT)
        output, errors = running.communicate(timeout=TIMEOUT)
        self.assertEqual(output, b"0\n")
        self.assertIn(b"Permission denied", errors)


class NoFile(DescendantsTest):
    def test_the_events_of_a_program_and_of_its_fork_are_counted(self):
        script = '"$0" instant one; ulimit -f 0; "$0" worker serve'
        for output in OUT, "trace.pftrace":
            result = self.weft("record", "-o", output, "sh", "-c", script, SCENARIO)
            self.assertIn("File too large", result.stderr)
            # The master's span and 100 requests, each with a begin and an end.
            self.assert_rows("select value from stats where name = 'events_dropped'", [(202,)],
                             output)
            self.weft("info", "--strict", output, status=PARTIAL)

    def test_when_nothing_else_is_recorded(self):
        result = self.weft("record", "sh", "-c", 'ulimit -f 0; "$0" instant one', SCENARIO,
                           status=UNUSABLE)
        self.assertIn("could not make its recording", result.stderr)


class Requests(DescendantsTest):
    def test_a_descendant_gets_only_parts_of_its_own(self):
        requests = {"\1{folder}/{pid}.x": "0", "\2{folder}/{pid}.x": "0",
                    "\2{folder}/1.x": "None", "\1{folder}/{pid}0.x": "None",
                    "\1{folder}/{pid}./../../out": "None", "\1{folder}/../{pid}.x": "None",
                    "\3{folder}/{pid}.y": "0", "\3{folder}/1.y": "None",
                    "\4{folder}/{pid}.y": "None", "\1": "None"}
        result = self.weft("record", sys.executable, "-c", ASK, *requests, status=UNUSABLE)
        self.assertEqual(result.stdout.decode().split(), list(requests.values()))
        self.assertEqual((len(self.files()), len(list(self.parts().iterdir()))), (1, 1))

    def test_another_process_is_not_heard(self):
        running = self.start("record", "sh", "-c", "echo $WEFT_PART_SERVER; read line",
                             stdin=subprocess.PIPE)
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
            link.connect(b"\0" + running.stdout.readline().strip())
            try:
                link.send(CREATE + f"{self.parts()}/{os.getpid()}.fxt".encode())
                self.assertEqual(link.recv(struct.calcsize("i")), b"")
            except ConnectionError:
                pass
        self.assertEqual(list(self.parts().iterdir()), [])

    def test_libweft_asks_only_the_user_that_is_named(self):
        for user, is_asked in ((os.geteuid(), True), (os.geteuid() + 1, False)):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
                name = f"{user}.{self.folder.name}"
                server.bind("\0" + name)
                server.listen()
                server.settimeout(TIMEOUT)
                with subprocess.Popen([SCENARIO, "instant", "one"], **self.process_options(
                        env=environment(WEFT_TRACE="no/t.fxt", WEFT_PART_SERVER=name))) as program:
                    with server.accept()[0] as link:
                        self.assertEqual(bool(link.recv(4096)), is_asked)
                    server.close()
                    self.assertIn(b"No such file", program.stderr.read())
                self.assertEqual(program.returncode, 0)


class Daemons(DescendantsTest):
    def assert_incomplete(self, output=OUT):
        self.weft("info", "--strict", output, status=PARTIAL)
        self.assertEqual(self.stats(output)["still_running"], 1)

    def test_wait_records_to_the_end(self):
        gate = self.make_gate()
        running = self.start("record", "--wait", "sh", "-c",
                             '"$0" worker daemon "$1" serve; exit 7', SCENARIO, gate)
        with open(gate, "w"):
            self.assertRaises(subprocess.TimeoutExpired, running.wait, 0.5)
        self.assertEqual((running.wait(TIMEOUT), running.stderr.read()), (7, b""))
        self.assert_rows(REQUESTS, [(100,)], "--strict", OUT)
        self.assertEqual(self.files(), ["gate", OUT])

    def test_an_interrupt_gives_the_trace_so_far(self):
        gate = self.make_gate()
        running = self.start("record", "--wait", SCENARIO, "worker", "daemon", "serve", gate)
        with open(gate, "w"):
            running.send_signal(signal.SIGINT)
            self.assertIn(running.wait(TIMEOUT), (0, -signal.SIGINT))
            self.assert_rows(REQUESTS, [(100,)], OUT)
            self.assertIn("still_running", self.stats(OUT))

    def test_what_it_records_later_is_kept(self):
        gate = self.make_gate()
        for before in ([], ["serve"]):  # with no file yet, and with one
            result = self.weft("record", SCENARIO, "worker", "daemon", *before, gate, "serve")
            self.assertIn(str(self.parts()), result.stderr)
            self.assert_incomplete()
            open(gate, "w").close()
            self.wait_until(self.has_served(100 + 100 * len(before)))
            shutil.rmtree(self.parts())

    def test_every_format_has_the_mark(self):
        gate = self.make_gate()
        self.weft("record", SCENARIO, "worker", "daemon", gate)
        for output in ("a.fxt", "a.json", "a.pftrace", "a.ctf"):
            with self.subTest(output):
                self.weft("convert", OUT, "-o", output)
                self.assert_incomplete(output)

    def test_a_shell_may_yet_start_a_program_that_traces(self):
        gate = self.make_gate()
        self.weft("record", "sh", "-c",
                  '(cat "$1"; "$0" worker serve) >/dev/null 2>&1 & "$0" flows', SCENARIO, gate)
        self.assert_incomplete()
        open(gate, "w").close()
        self.wait_until(self.has_served(100))

    def test_one_that_does_not_trace_leaves_the_trace_whole(self):
        gate = self.make_gate()
        result = self.weft("record", "sh", "-c", 'cat "$1" >/dev/null 2>&1 & "$0" flows',
                           SCENARIO, gate)
        self.assertRegex(result.stderr, r"still running: cat \(\d+\)")
        self.weft("info", "--strict", OUT)
        self.assertEqual(list(self.parts().iterdir()), [])

    def test_wefts_earlier_children_are_not_waited_for(self):
        result = subprocess.run(
            ["sh", "-c", 'cat "$2" >/dev/null 2>&1 & exec "$0" record --wait "$1" flows',
             WEFT, SCENARIO, self.make_gate()], timeout=TIMEOUT, **self.process_options())
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        self.assertEqual(self.files(), ["gate", OUT])
