"""Feeds a trace, piece by piece, to a weft that follows it, and waits for what that prints.

    with Following(self, TcpFeed, "print", "--json") as run:
        run.send(first)
        run.wait_for_lines(1)
        run.send_in_pieces(rest, seed)
        lines = run.finish()

Each wait is for something to happen, and has a limit only so that a hang fails.
"""

import contextlib
import fcntl
import json
import os
import random
import signal
import socket
import struct
import subprocess
import tempfile
import termios
import threading
import time
from pathlib import Path

from support import TIMEOUT, TRACE, WEFT, WHOLE

POLL_SECONDS = 0.001


def wait_until(condition, describe=lambda: ""):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain: {describe()}"
        time.sleep(POLL_SECONDS)
    return result


def cut_at_random(content, seed, count=12):
    """About that many pieces. Some are of one byte, and some cut the head."""
    rng = random.Random(seed)
    cuts = {rng.randrange(len(content) + 1) for _ in range(count * 2 // 3)}
    cuts |= {cut + 1 for cut in rng.sample(sorted(cuts), len(cuts) // 4)}
    cuts |= {rng.randrange(32) for _ in range(count // 6)}
    bounds = sorted({0, len(content)} | {cut for cut in cuts if cut < len(content)})
    return [content[start:end] for start, end in zip(bounds, bounds[1:])]


def size_of(path):
    return path.stat().st_size if path.exists() else 0


def saved_size(content):
    """Without the marks after its parts."""
    return len(content) - 32 * content.count(b"weft: end of a part")


class Feed:
    """One way for bytes to get to weft, which is given `arguments` and `stdin`."""

    stdin = subprocess.DEVNULL

    def __init__(self, folder, resources):
        self.copy = folder / "saved"
        self.resources = resources

    def connect(self, run):
        """Waits until weft can be sent something."""

    def has_taken(self, run):
        """Whether weft has read all that was sent."""
        return size_of(self.copy) >= run.sent and (
            size_of(self.copy) == run.sent or saved_size(self.copy.read_bytes()) >= run.sent)

    def is_read(self, run):
        return True

    def end(self, run):
        run.interrupt()


class FileFeed(Feed):
    def __init__(self, folder, resources):
        self.path = folder.resolve() / "growing"
        self.file = resources.enter_context(open(self.path, "wb", buffering=0))
        self.arguments = ["--follow", self.path]

    def write(self, piece):
        self.file.write(piece)

    def position(self, run):
        """-1 until weft has opened it."""
        for link in Path(f"/proc/{run.process.pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                if link.readlink() == self.path:
                    return int((link.parents[1] / "fdinfo" / link.name).read_text().split()[1])
        return -1

    def connect(self, run):
        """It says that there is no trace yet, unless --metadata has told it the format."""
        wait_until(lambda: run.errors or run.has_ended() or self.position(run) == 0)

    def is_read(self, run):
        """It is not until its format shows."""
        return self.position(run) > 0

    def has_taken(self, run):
        return self.position(run) >= run.sent


class PipeFeed(Feed):
    options = ["--follow"]

    def __init__(self, folder, resources):
        reading, writing = os.pipe()
        self.stdin = resources.enter_context(open(reading, "rb"))
        self.pipe = resources.enter_context(open(writing, "wb"))
        self.arguments = [*self.options, "-"]

    def connect(self, run):
        self.stdin.close()

    def write(self, piece):
        self.pipe.write(piece)
        self.pipe.flush()

    def has_taken(self, run):
        return struct.unpack("i", fcntl.ioctl(self.pipe, termios.FIONREAD, bytes(4))) == (0,)

    def end(self, run):
        self.pipe.close()


class PlainPipeFeed(PipeFeed):
    """With no --follow."""

    options = []


class FolderFeed(Feed):
    """The test writes the files itself."""

    arguments = ["--follow", TRACE]

    def has_taken(self, run):
        return True


class PtyFeed(Feed):
    """A serial port. It starts cooked, as a real one does."""

    def __init__(self, folder, resources):
        super().__init__(folder, resources)
        device, port = os.openpty()
        self.device = resources.enter_context(open(device, "wb"))
        self.port = resources.enter_context(open(port, "rb"))
        self.arguments = ["--save", self.copy, os.ttyname(port)]

    def is_raw(self):
        local_modes = termios.tcgetattr(self.port)[3]
        return not local_modes & termios.ICANON

    def connect(self, run):
        wait_until(lambda: self.is_raw() or run.has_ended(), run.describe)

    def write(self, piece):
        self.device.write(piece)
        self.device.flush()


class TcpFeed(Feed):
    def __init__(self, folder, resources):
        super().__init__(folder, resources)
        self.server = resources.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.server.settimeout(TIMEOUT)
        self.arguments = ["--save", self.copy, f"tcp://127.0.0.1:{self.server.getsockname()[1]}"]

    def connect(self, run):
        """After `connection` has been closed, this takes weft's next."""
        self.connection = self.resources.enter_context(self.server.accept()[0])
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def write(self, piece):
        self.connection.sendall(piece)

    def reconnect(self, run):
        self.connection.close()
        self.connect(run)


FEEDS = (FileFeed, PipeFeed, PtyFeed, TcpFeed)


class Following:
    """One run of weft in a WeftTest's folder. `lines` and `errors` grow as it writes them."""

    def __init__(self, test, feed_class, *arguments, **options):
        self.test, self.sent, self.lines, self.errors = test, 0, [], []
        self.resources = contextlib.ExitStack()
        test.addCleanup(self.resources.close)
        folder = self.resources.enter_context(tempfile.TemporaryDirectory())
        self.feed = feed_class(Path(folder), self.resources)
        self.process = self.resources.enter_context(subprocess.Popen(
            [WEFT, *map(str, [*arguments, *self.feed.arguments])],
            **test.process_options(stdin=self.feed.stdin, preexec_fn=allow_interrupts, **options)))
        self.listeners = [self.listen(self.process.stdout, self.lines),
                          self.listen(self.process.stderr, self.errors)]
        self.resources.callback(self.process.kill)
        self.feed.connect(self)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.resources.close()

    def listen(self, stream, lines):
        def collect():
            for line in stream or ():
                lines.append(line.decode(errors="replace").rstrip("\n"))
        thread = threading.Thread(target=collect)
        thread.start()
        self.resources.callback(thread.join)
        return thread

    def has_ended(self):
        return self.process.poll() is not None

    def describe(self):
        return f"{len(self.lines)} lines, ending in {self.lines[-3:]}; stderr: {self.errors}"

    def wait_for(self, condition):
        """Fails at once if weft ends without it."""
        def is_silent():
            return not any(thread.is_alive() for thread in self.listeners)
        wait_until(lambda: condition() or is_silent(), self.describe)
        self.test.assertTrue(condition(), self.describe())

    def wait_for_lines(self, count):
        self.wait_for(lambda: len(self.lines) >= count)

    def wait_for_line(self, text):
        self.wait_for(lambda: any(text in line for line in self.lines))

    def wait_for_error(self, text):
        self.wait_for(lambda: any(text in line for line in self.errors))

    def wait_until_taken(self):
        wait_until(lambda: self.has_ended() or self.feed.has_taken(self), self.describe)

    def send(self, piece):
        """Returns once weft has read it, so that it is not joined to the next."""
        self.feed.write(piece)
        self.sent += len(piece)
        if self.feed.is_read(self):
            self.wait_until_taken()

    def send_in_pieces(self, content, seed, count=12):
        for piece in cut_at_random(content, seed, count):
            self.send(piece)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def finish(self, status=WHOLE):
        """Closes a pipe, or else presses Ctrl-C. Gives all the lines."""
        self.wait_until_taken()
        self.feed.end(self)
        return self.wait_for_exit(status)

    def wait_for_exit(self, status=WHOLE):
        self.process.wait(TIMEOUT)
        for thread in self.listeners:
            thread.join()
        self.test.assertIn(self.process.returncode,
                           status if isinstance(status, tuple) else (status,), self.describe())
        return self.lines

    def events(self):
        """Those that `print --json` has written so far."""
        return list(map(json.loads, self.lines))


def allow_interrupts():
    """A shell has its background jobs ignore them, and weft would keep that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def followed_lines(test, content, feed_class, seed, *arguments, status=WHOLE):
    """What a command prints for the content, when that comes in pieces."""
    with Following(test, feed_class, *arguments) as run:
        run.send_in_pieces(content, seed)
        return run.finish(status)
