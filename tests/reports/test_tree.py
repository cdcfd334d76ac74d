"""`weft tree`: picking requests, and its layout on a terminal."""

import fcntl
import os
import random
import struct
import subprocess
import termios
import unicodedata
from dataclasses import dataclass, field

import fxt_builder as fxt
import recording_builder as recorded
from support import TRACE, USAGE, WeftTest, environment


@dataclass
class Node:
    id: int
    name: str
    dur: int | None
    result: int
    above: list
    children: list = field(default_factory=list)

    def all(self):
        return [self, *(node for child in self.children for node in child.all())]

    def record(self):
        """Each is on a thread of its own, in one of three processes."""
        start = 10 * self.id
        return recorded.span(self.name, start, self.dur and start + self.dur, self.id,
                             parent=self.above[-1].id if self.above else None, result=self.result,
                             on=(1 + self.id % 3, 100 + self.id))


def random_nodes(rng):
    nodes = []
    for number in range(1, 80):
        parent = rng.choice(nodes[-6:]) if nodes and rng.random() < 0.75 else None
        dur = None if rng.random() < 0.15 else rng.randrange(1, 60)
        nodes.append(Node(number, rng.choice("abc"), dur, int(bool(dur) and rng.random() < 0.15),
                          [*parent.above, parent] if parent else []))
        if parent:
            parent.children.append(nodes[-1])
    return nodes


def expected_lines(requests):
    """The depth and the id of each."""
    way = []
    for request in requests:
        for node in [up for up in request.above if up.id not in way] + request.all():
            yield len(node.above), node.id
        way = [up.id for up in request.above]


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


class Requests(WeftTest):
    def check(self, options, picked, requests):
        result = self.weft("tree", *options, TRACE)
        lines = result.stdout.decode().splitlines()[1:]
        self.assertEqual([((len(line) - len(line.lstrip())) // 2, int(line.split()[3]))
                          for line in lines], list(expected_lines(picked)), options)
        left_out = len({r.id for r in requests if not r.dur} - {r.id for r in picked})
        self.assertEqual(f" {left_out} request" in result.stderr, left_out > 0, result.stderr)

    def test_random_forests(self):
        for seed in range(3):
            nodes = random_nodes(random.Random(seed))
            self.write(recorded.recording(*(node.record() for node in nodes)))
            for names, requests in (
                    ([], [n for n in nodes if not n.above]),
                    (["--name=b"], [n for n in nodes if n.name == "b" and
                                    all(up.name != "b" for up in n.above)])):
                failed = [r for r in requests if any(node.result for node in r.all())]
                slow = sorted((r for r in requests if r.dur), key=lambda r: -r.dur)
                unfinished = [r for r in requests if not r.dur]
                for options, picked in (
                        (["--slowest=3"], slow[:3]), (["--failed"], failed),
                        (["--failed", "--slowest=2"],
                         [r for r in slow if any(r is f for f in failed)][:2]),
                        (["--slower-than=30ns"], [r for r in requests if r.dur and r.dur > 30]),
                        (["--unfinished"], unfinished),
                        (["--slowest=1", "--unfinished"], slow[:1] + unfinished)):
                    self.check(names + options, picked, requests)

    def test_nothing_to_show(self):
        self.write(recorded.recording(recorded.span("a", 1, 2, 7)))
        self.assertIn("no request is of that kind", self.weft("tree", "--failed", TRACE).stderr)
        self.assert_refused(["tree", "--failed", "--name=b", TRACE], "no request matches")
        self.assert_refused(["tree", "--slowest=0", TRACE], "a number from 1 up", USAGE)
        self.assert_refused(["tree", "--slowest=1", "--id=7", TRACE], "by itself", USAGE)


class OnATerminal(WeftTest):
    def shown(self, columns, *options):
        master, slave = os.openpty()
        self.addCleanup(os.close, master)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        process = self.start("tree", *options, TRACE, stdout=slave, stderr=subprocess.DEVNULL,
                             env=environment(NO_COLOR="1"))
        os.close(slave)
        output = b""
        try:
            while data := os.read(master, 1 << 16):
                output += data
        except OSError:  # that is how a terminal ends
            pass
        self.assertEqual(process.wait(), 0)
        return output.decode().splitlines()

    def test_every_line_fits_and_logs_are_whole(self):
        rng, message = random.Random(1), "語 word" * 40
        ids = [rng.getrandbits(128) for _ in range(60)]
        inside = recorded.log(100, message, ids[-1] % 2**64)
        for depth in reversed(range(len(ids))):
            inside = recorded.span(rng.choice(["語", "x", "\t"]) * rng.randrange(1, 150), depth + 1,
                                   200 - depth, ids[depth], inside, result=-2**31 * (depth % 2),
                                   parent=ids[depth - 1] if depth else None, root=ids[0])
        self.write(recorded.recording(fxt.thread_name(*fxt.THREAD, "語" * 50), inside))
        for columns in (40, 61, 80, 100, 171):
            lines = self.shown(columns)
            self.assertEqual(max(map(width_of, lines)), columns)
            self.assertEqual([line.split()[:2] for line in lines[1:61]],
                             [[str(199 - 2 * depth), "ns"] for depth in range(60)])
            self.assertIn("[59] ", lines[60])
            self.assertEqual("".join(lines[61:]).count("word"), 40)

    def test_each_id_that_is_shown_finds_its_span(self):
        for ids, digits in (([7, 12345678, 0xab << 56 | 0x12345678, 5 << 100 | 9], 8),
                            ([1 << 60 | 1 << 32, 1 << 60 | 2 << 32], 12),
                            ([1 << 100 | 5, 2 << 100 | 5], 28)):
            self.write(recorded.recording(*(recorded.span(f"n{n}", 10 * n + 1, 10 * n + 5, id)
                                            for n, id in enumerate(ids))))
            shown = [line.split()[3] for line in self.shown(100)[1:]]
            self.assertEqual(shown, [str(id) if id < 2**32 else ".." + f"{id:032x}"[-digits:]
                                     for id in ids])
            for n, id in [*enumerate(shown), (len(ids) - 1, shown[-1][2:])]:
                lines = self.lines("tree", "--id", id, TRACE)
                self.assertEqual([line.split()[0] for line in lines[1:]], [f"n{n}"])
            self.assertIn("n1", self.weft("why", "--id", shown[1], TRACE).stdout.decode())
        self.assert_refused(["tree", "--id=..00000005", TRACE], "several ids end in 00000005")
