"""Runs weft on a pseudo-terminal."""

import os
import select
import termios
import time

from support import TIMEOUT

OUTPUT_FLAGS, LOCAL_FLAGS = 1, 3


class Terminal:
    def __init__(self, test, *arguments, **options):
        self.master, slave = os.openpty()
        test.addCleanup(os.close, self.master)
        modes = termios.tcgetattr(slave)
        modes[OUTPUT_FLAGS] &= ~termios.OPOST
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self.process = test.start(*arguments, stdin=slave, stdout=slave, stderr=slave, **options)
        os.close(slave)
        self.unread = b""

    def read_more(self):
        """False once weft has closed the terminal."""
        if not select.select([self.master], [], [], TIMEOUT)[0]:
            raise AssertionError(f"no more output after {self.unread[-200:]}")
        try:
            data = os.read(self.master, 1 << 16)
        except OSError:
            return False
        self.unread += data
        return bool(data)

    def expect(self, text):
        """Gives the output before `text`."""
        while text not in self.unread:
            if not self.read_more():
                raise AssertionError(f"no {text} in {self.unread[-200:]}")
        before, _, self.unread = self.unread.partition(text)
        return before

    def type(self, keys):
        """Waits for the line editor, as the kernel would otherwise act on the keys itself."""
        while termios.tcgetattr(self.master)[LOCAL_FLAGS] & termios.ICANON:
            if self.process.poll() is not None:
                raise AssertionError("weft has ended")
            time.sleep(0.001)
        os.write(self.master, keys)

    def finish(self):
        """Gives the exit status and the rest of the output."""
        while self.read_more():
            pass
        return self.process.wait(TIMEOUT), self.unread
