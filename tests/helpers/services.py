"""Runs the scenario `service`, which records what it is told to, and a weft that follows it."""

import contextlib
import os
import re
import signal
import subprocess

from following import Feed, Following
from support import TIMEOUT, WeftTest, environment

RECORDING = "app.fxt"


class Service:
    def __init__(self, test, path, ring):
        variables = {"WEFT_TRACE": path} | ({"WEFT_RING": ring} if ring else {})
        self.test = test
        self.process = test.enterContext(subprocess.Popen(
            [os.environ["SCENARIO"], "service"], bufsize=0, stdin=subprocess.PIPE,
            **test.process_options(env=environment(**variables), stderr=subprocess.DEVNULL)))
        test.addCleanup(self.process.kill)
        self.tell("fill 0")

    def tell(self, *orders):
        """Returns once they have been carried out."""
        for order in orders:
            self.process.stdin.write(f"{order}\n".encode())
            self.test.assertEqual(self.process.stdout.readline(), b"\n")

    def finish(self):
        self.process.stdin.close()
        self.test.assertEqual(self.process.wait(TIMEOUT), 0)

    def crash(self):
        self.process.kill()
        self.process.wait(TIMEOUT)


class NoFeed(Feed):
    """For files that others write."""

    arguments = []

    def has_taken(self, run):
        return True


class ServiceTest(WeftTest):
    def serve(self, path=RECORDING, ring=None):
        return Service(self, path, ring)

    def follow(self, *arguments):
        return Following(self, NoFeed, *arguments)

    @contextlib.contextmanager
    def held_up(self, run):
        run.process.send_signal(signal.SIGSTOP)
        os.waitpid(run.process.pid, os.WUNTRACED)
        yield
        run.process.send_signal(signal.SIGCONT)

    def said(self, run, text):
        return [line for line in run.errors if text in line]

    def counted(self, run, what):
        """The number that the summary gives."""
        return sum(int(found[1].replace(",", "")) for line in self.said(run, what)
                   if (found := re.search(r": ([\d,]+)$", line)))
