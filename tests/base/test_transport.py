"""Serial ports and connections: how they are set up and left, and that they may come and go."""

import contextlib
import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import termios

from ctf_builder import Classes, packet
from ctf_cases import CtfTest
from following import Feed, Following, PipeFeed, PtyFeed, TcpFeed, wait_until
from support import PARTIAL, TIMEOUT, TRACE, UNUSABLE, USAGE, WHOLE

METADATA = f"{TRACE}/metadata"
PRINT = ("print", "--json", "--metadata", METADATA)
IFLAG, OFLAG, CFLAG, LFLAG, ISPEED, OSPEED, CC = range(7)
TCGETS2, TERMIOS2 = 0x802c542a, struct.Struct("4I20B2I")
EVERY_BYTE = [struct.unpack("<q", bytes(range(start, start + 8)))[0] for start in range(0, 256, 8)]


def numbers(run):
    return [event["args"]["n"] for event in run.events()]


class CookedPort(PtyFeed):
    """With all that could change a byte, or send one."""

    def __init__(self, folder, resources):
        super().__init__(folder, resources)
        modes = termios.tcgetattr(self.port)
        modes[IFLAG] |= (termios.ISTRIP | termios.INLCR | termios.IGNCR | termios.PARMRK |
                         termios.IXON | termios.IXOFF | termios.IUCLC | termios.BRKINT)
        modes[ISPEED] = modes[OSPEED] = termios.B9600
        termios.tcsetattr(self.port, termios.TCSANOW, modes)
        self.before = self.modes()

    def modes(self):
        return TERMIOS2.unpack(fcntl.ioctl(self.port, TCGETS2, bytes(TERMIOS2.size)))


class TransportTest(CtfTest):
    def setUp(self):
        super().setUp()
        self.classes = Classes()
        self.packet(0)
        self.write_trace(self.classes.metadata())

    def packet(self, *ns, time=10):
        return packet(b"".join(self.classes.event(time, "e", n=n) for n in ns), start=time)


class Ports(TransportTest):
    def test_every_byte_comes_through_and_none_goes_back(self):
        with Following(self, CookedPort, *PRINT) as run:
            run.send(self.packet(*EVERY_BYTE))
            run.wait_for_lines(len(EVERY_BYTE))
            self.assertEqual(numbers(run), EVERY_BYTE)
            self.assertEqual(select.select([run.feed.device], [], [], 0)[0], [])

    def test_the_modes_are_those_of_cfmakeraw(self):
        """As termios(3) lists them."""
        cleared = {IFLAG: "BRKINT PARMRK ISTRIP INLCR IGNCR ICRNL IXON", OFLAG: "OPOST",
                   LFLAG: "ECHO ECHONL ICANON ISIG IEXTEN"}
        with Following(self, CookedPort, *PRINT) as run:
            modes = termios.tcgetattr(run.feed.port)
        for place, names in cleared.items():
            self.assertEqual([name for name in names.split()
                              if modes[place] & getattr(termios, name)], [])
        self.assertEqual(modes[CFLAG] & (termios.CSIZE | termios.CLOCAL | termios.CREAD),
                         termios.CS8 | termios.CLOCAL | termios.CREAD)
        self.assertEqual(modes[ISPEED], termios.B9600)

    def test_any_speed(self):
        for baud in 115200, 250000:
            with Following(self, CookedPort, *PRINT, "--baud", baud) as run:
                self.assertEqual(run.feed.modes()[-2:], (baud, baud))
                run.finish()
                self.assertEqual(run.feed.modes(), run.feed.before)

    def test_a_signal_puts_it_back(self):
        for number, status in ((signal.SIGINT, WHOLE), (signal.SIGTERM, WHOLE),
                               (signal.SIGHUP, WHOLE), (signal.SIGQUIT, -signal.SIGQUIT)):
            with Following(self, CookedPort, *PRINT) as run:
                run.send(self.packet(1))
                run.process.send_signal(number)
                run.wait_for_exit(status)
                self.assertEqual(run.feed.modes(), run.feed.before, number)
                if status == WHOLE:
                    self.assertEqual(numbers(run), [1])

    def test_a_second_signal_ends_a_blocked_output_and_puts_it_back(self):
        reading, writing = os.pipe()
        self.addCleanup(os.close, reading)
        os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
        with open(writing, "wb") as full, Following(self, CookedPort, *PRINT, stdout=full) as run:
            run.send(self.packet(1))
            wait_until(lambda: run.interrupt() or run.has_ended())
            run.wait_for_exit(-signal.SIGINT)
            self.assertEqual(run.feed.modes(), run.feed.before)

    def test_an_output_that_fails_puts_it_back(self):
        reading, writing = os.pipe()
        os.close(reading)
        for path, status in (writing, -signal.SIGPIPE), ("/dev/full", UNUSABLE):
            with open(path, "wb") as out, Following(self, CookedPort, *PRINT, stdout=out) as run:
                run.send(self.packet(1))
                run.wait_for_exit(status)
                self.assertEqual(run.feed.modes(), run.feed.before)

    def test_an_error_puts_it_back(self):
        feed = CookedPort(self.folder, self.enterContext(contextlib.ExitStack()))
        port = feed.arguments[-1]
        for arguments, cause in ((["--metadata", "absent", port], "absent: No such file"),
                                 (["--save", "no/folder", port], "no/folder: No such file"),
                                 ([port, "tcp://nothing"], "has the form")):
            self.assert_refused(["print", *arguments], cause)
            self.assertEqual(feed.modes(), feed.before)

    def test_its_own_terminal_is_refused(self):
        def take_terminal():
            os.setsid()
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        device, port = os.openpty()
        with open(device, "rb"), open(port, "rb") as terminal:
            self.assert_refused([*PRINT, os.ttyname(port)], "own terminal", stdin=terminal,
                                preexec_fn=take_terminal)

    def test_a_port_that_is_unplugged_and_comes_back(self):
        class Plug(Feed):
            def __init__(self, folder, resources):
                super().__init__(folder, resources)
                self.link, self.arguments = folder / "port", ["--save", self.copy, folder / "port"]
                self.plug_in()

            def plug_in(self):
                self.pty = PtyFeed(self.link.parent, self.resources)
                self.write, self.connect = self.pty.write, self.pty.connect
                self.link.symlink_to(self.pty.arguments[-1])

        with Following(self, Plug, *PRINT) as run:
            run.send(self.packet(1))
            run.feed.link.unlink()
            run.feed.pty.device.close()
            run.wait_for_error("the port is gone; waiting for it")
            run.feed.plug_in()
            run.feed.connect(run)
            run.send(self.packet(2, time=20))
            run.finish()
            self.assertEqual(numbers(run), [1, 2])
            self.assertRegex("\n".join(run.errors), r"\A.*gone.*\n.*data is coming\Z")
            self.assertEqual([event["args"]["n"] for event in
                              self.events("--metadata", METADATA, run.feed.copy)], [1, 2])

    def test_a_port_that_is_not_plugged_in_yet_is_waited_for(self):
        process = self.start(*PRINT, "--baud", 9600, "/dev/serial/by-id/weft-has-no-such-device")
        self.assertIn(b"there is no such port; waiting for it", process.stderr.readline())
        process.terminate()
        self.assertEqual(process.wait(TIMEOUT), WHOLE)

    def test_wrong_usage(self):
        for arguments in (["--baud", 9600, TRACE], ["--save", "copy", TRACE],
                          ["--baud", "fast", "/dev/serial/by-id/weft-has-no-such-device"]):
            self.weft("print", *arguments, status=USAGE)


class Connections(TransportTest):
    def test_a_server_that_starts_later(self):
        class LateServer(TcpFeed):
            def __init__(self, folder, resources):
                Feed.__init__(self, folder, resources)
                self.server = resources.enter_context(socket.socket())
                self.server.bind(("127.0.0.1", 0))
                self.server.settimeout(TIMEOUT)
                self.arguments = ["--save", self.copy, "tcp://%s:%d" % self.server.getsockname()]

            def connect(self, run):
                run.wait_for_error("Connection refused; waiting for it")
                self.server.listen()
                super().connect(run)

        with Following(self, LateServer, *PRINT) as run:
            run.send(self.packet(1))
            run.finish()
            self.assertEqual((numbers(run), len(run.errors)), ([1], 2))


class Saving(TransportTest):
    def test_a_pipe(self):
        with Following(self, PipeFeed, *PRINT, "--save", "copy") as run:
            run.send_in_pieces(self.packet(1, 2), 0)
            run.finish()
        self.assertEqual(self.read("copy"), self.packet(1, 2))

    def test_a_copy_that_cannot_be_written_is_said(self):
        result = self.weft(*PRINT, "--save", "/dev/full", "-", input=self.packet(1), status=PARTIAL)
        self.assertIn("the rest is not saved", result.stderr)
        self.assertEqual(len(result.stdout.splitlines()), 1)

    def test_it_does_not_replace_the_metadata(self):
        self.assert_refused([*PRINT, "--save", METADATA, "-"], "would replace an input",
                            stdin=subprocess.DEVNULL)
