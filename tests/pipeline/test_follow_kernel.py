"""Following the kernel's text: from trace_pipe itself, and beside other traces."""

import os
import signal
from pathlib import Path

import ftrace_samples as ftrace
from ctf_builder import Classes, packet
from ctf_cases import CtfTest
from following import FolderFeed, Following, PipeFeed, PlainPipeFeed
from support import TRACE, WeftTest, json_tables


class TracePipe(WeftTest):
    def test_each_line_shows_as_it_is_written(self):
        """An instance of its own has no events but the markers that are written to it."""
        instance = Path(f"/sys/kernel/tracing/instances/weft-test-{os.getpid()}")
        try:
            instance.mkdir()
        except OSError as error:
            self.skipTest(f"needs to make an instance of ftrace: {error}")
        self.addCleanup(instance.rmdir)

        class Feed(FolderFeed):
            arguments = [instance / "trace_pipe"]

        said = [f"line {n}" for n in range(3)]
        with Following(self, Feed, "print", "--json") as run:
            for count, text in enumerate(said, 1):
                (instance / "trace_marker").write_text(text)
                run.wait_for_lines(count)
            run.finish()
        self.assertEqual([(each["tid"], each["args"]["buf"]) for each in run.events()],
                         [(os.getpid(), text) for text in said])
        self.assertEqual(run.errors, [])


class Ends(WeftTest):
    def test_a_span_that_ends_in_the_last_line_is_finished(self):
        """The pipe is closed by the time that line is read."""
        with Following(self, PipeFeed, "top", "--json", "--interval", "20ms") as run:
            run.send(ftrace.text(ftrace.marker(1, "B|10|a"), ftrace.marker(2, "B|10|b"),
                                 ftrace.marker(3, "E")))
            run.wait_for_line('"b"')
            run.process.send_signal(signal.SIGSTOP)
            run.feed.write(ftrace.text(ftrace.marker(9, "E")))
            run.feed.end(run)
            run.process.send_signal(signal.SIGCONT)
            table = json_tables("\n".join(run.wait_for_exit()).encode())[-1]
        self.assertEqual([row[:3] for row in table], [("a", 1, 8000), ("b", 1, 1000)])

    def test_ctrl_c_prints_the_last_line_of_a_pipe_that_is_not_followed(self):
        with Following(self, PlainPipeFeed, "print", "--json") as run:
            run.send(ftrace.text(ftrace.marker(1, "a"), ftrace.marker(2, "b")))
            run.interrupt()
            run.wait_for_exit()
        self.assertEqual([each["args"]["buf"] for each in run.events()], ["a", "b"])


class BesideCtf(CtfTest):
    def test_a_pipe_ends_while_its_events_wait_for_the_streams_of_a_folder(self):
        classes = Classes()
        stream = packet(classes.event(10, "tick"), 0)
        self.write_trace(classes.metadata(), stream, stream)
        with Following(self, PipeFeed, "top", "--json", "--interval", "20ms", TRACE) as run:
            run.wait_for_lines(1)
            run.send(ftrace.text(ftrace.switch(1, 0, "R", 11), ftrace.marker(2, "B|10|draw"),
                                 ftrace.marker(5, "E"), ftrace.switch(6, 11, "S", 12)))
            run.feed.end(run)
            run.wait_for_line("draw")
            run.interrupt()
            table = json_tables("\n".join(run.wait_for_exit()).encode())[-1]
        self.assertEqual([row[:3] for row in table], [("draw", 1, 3000)])
