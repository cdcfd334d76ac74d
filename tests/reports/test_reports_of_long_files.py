"""`print` and `tree` of traces with many pages of lines, which workers format."""

import json
import random

from recording_builder import log, recording, span
from support import TRACE, WeftTest

REQUESTS = 4000
FIRST_ID = 2**32 - 7001  # so that ids widen late, where `tree` starts to show them in hex
LONG_NAME = "a name that only the last span has"


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def shown(id):
    return id if id < 2**32 else f"{id:016x}"


class ManyPages(WeftTest):
    def setUp(self):
        """Each request has a child with a log. Some messages fill a page's text before its end."""
        super().setUp()
        rng, self.requests, now = random.Random(1), [], 0
        for number in range(REQUESTS):
            now += rng.choice([10, 999, 10**9])
            name = LONG_NAME if number == REQUESTS - 1 else rng.choice(["get", "query"])
            message = "m" * (4000 if 3000 < number < 3400 else rng.randrange(1, 20))
            self.requests.append((now, FIRST_ID + 2 * number, name, message))
        self.write(recording(*(
            span("request", ts, ts + 5, id,
                 span(name, ts + 1, ts + 3, id + 1, log(ts + 2, message, id + 1), result=7))
            for ts, id, name, message in self.requests)))

    def assert_lines(self, arguments, wanted, read=lambda line: line):
        for jobs in (1, 7):
            lines = self.lines(*arguments, "--jobs", jobs, TRACE)
            self.assertEqual(len(lines), len(wanted))
            for line, one in zip(lines, wanted):
                self.assertEqual(read(line), one)

    def test_print_carries_the_time_from_page_to_page(self):
        times = [ts + step for ts, *_ in self.requests for step in (0, 1, 2, 3, 5)]
        deltas = ["?.?????????"] + [seconds(b - a) for a, b in zip(times, times[1:])]
        self.assert_lines(["print", "--clock-seconds"],
                          [f"[{seconds(ts)}] (+{delta}" for ts, delta in zip(times, deltas)],
                          lambda line: line.partition(")")[0])

    def test_print_as_json(self):
        wanted = [row for ts, id, _, message in self.requests for row in (
            (ts, id, None), (ts + 1, id + 1, None), (ts + 2, None, message), (ts + 3, None, None),
            (ts + 5, None, None))]
        self.assert_lines(["print", "--json"], wanted, lambda line: tuple(
            map(json.loads(line).get, ("ts", "trace_id", "message"))))

    def test_tree_has_the_widths_of_all_pages(self):
        row = "  ".join([f"{{:{2 + len(LONG_NAME)}}}", *["{:>16}"] * 3, "{:>10}  {:>6}  {}"]).format
        wanted = [row("name", "root", "parent", "id", "duration", "result", "thread")]
        for _, id, name, message in self.requests:
            root, child = shown(id), shown(id + 1)
            wanted += [row("request", root, 0, root, "5 ns", 0, 2),
                       row(f"  {name}", root, root, child, "2 ns", 7, 2), f"    [info] {message}"]
        self.assert_lines(["tree"], wanted)
