"""An event of JSON that cannot be read makes no other span's duration wrong."""

import json
import random

from json_cases import JsonTest, event
from support import PARTIAL, TRACE

SPANS = "select name, ts / 1000, iif(dur < 0, -1, dur / 1000) from slice"
MIB = 1 << 20


def line(*arguments, **members):
    return json.dumps(event(*arguments, **members))


def random_edges(rng):
    """Begins and ends in order of time, and the duration of the span that starts at each time."""
    edges, durations, starts = [], {}, {}
    for ts in range(1, 3000):
        lane = rng.randrange(6)
        stack = starts.setdefault(lane, [])
        is_end = rng.random() < len(stack) / 3
        place = {"tid": lane + 1} if lane < 3 else {"id": lane, "cat": "c"}
        edges.append(event(("BE" if lane < 3 else "be")[is_end], ts, "x", **place, args={"a": "v"}))
        if is_end:
            start = stack.pop()
            durations[start] = ts - start
        else:
            stack.append(ts)
    return edges, durations


def spoil(rng, text):
    at = rng.randrange(1, len(text) - 1)
    return rng.choice([text[:at], text[at:], text[:at] + '"' + text[at:], "\0" * len(text),
                       text.replace('"ts": ', '"ts": ?'), text.replace('"ts"', '"tz"'),
                       text.replace('"ph"', '"pz"'), text.replace('"v"', '""v""')])


class Losses(JsonTest):
    def spans(self, lines, *options):
        self.write(("[" + ",\n".join(lines) + "]").encode())
        return self.rows(SPANS, TRACE, *options, status=PARTIAL)

    def around(self, *middle):
        """`outer` is on the thread of the bad event, and `other` is not."""
        return self.spans([line("B", 1, "outer"), line("B", 2, "other", tid=3), *middle,
                           line("E", 8, tid=3), line("E", 9)])

    def test_a_begin_or_an_end_is_repaired(self):
        for name, old, new in (('open("a.txt")', '\\"', '"'), ("x", '"v"', '"5" disk"'),
                               ("x", '"v"', "undefined"), ("x", '"v"', '"' + "v" * 300_000 + '""'),
                               ("x", '"pid": 1,', '"pid": 1'), ("x", '"a":', "a:")):
            for phases in ("BE", "be") if name == "x" else ("BE",):
                edges = (line(ph, ts, name, id=1, args={"a": "v"}).replace(old, new)
                         for ph, ts in zip(phases, (3, 5)))
                self.assert_same_rows(self.around(*edges),
                                      [("outer", 1, 8), ("other", 2, 6), (name, 3, 2)], new[:20])

    def test_one_with_no_time_ends_the_spans_of_its_thread(self):
        for bad in line("E", None), line("E", "soon"), line("E", 5).replace("5", "5.5.5"):
            self.assert_same_rows(self.around(line("B", 3, "inner"), bad),
                                  [("outer", 1, -1), ("other", 2, 6), ("inner", 3, -1)], bad)
        self.assert_same_rows(self.around(line("B", None), line("E", 5)),
                              [("outer", 1, -1), ("other", 2, 6)])

    def test_what_may_be_any_event_ends_all_spans(self):
        for bad in (line("E", 5)[:-9], line("E", 5)[9:], "\0\0\0", '{"ts": 5}', "?" * 2 * MIB,
                    line("E", 5)[:-1] + " " + line("B", 6)[1:] + line("E", 7, 'a"')[:-9],
                    line("B", 4, args={"a": 0}).replace(" 0}", f'{line("E", 5, tid=3)},\n 0}}'),
                    '{"ph": "E", "ts": 5, "name": "a, "tid": 3, "cat": "c", "pid": 1}'):
            self.assert_same_rows(self.around(bad), [("outer", 1, -1), ("other", 2, -1)], bad[:80])

    def test_a_line_of_a_log_inside_a_name_or_the_phase(self):
        for old, new in ('"tid"', '"tlog\nid"'), ('"pid"', '"log\npid"'), ('"E"', '"Elog\n"'):
            self.assert_same_rows(self.around(line("E", 5, tid=3).replace(old, new)),
                                  [("outer", 1, -1), ("other", 2, -1)], new)

    def test_what_is_no_begin_or_end_ends_none(self):
        for bad in "a line of a log", line("i", 5, '"').replace("\\", ""), line("X", None):
            self.assert_same_rows(self.around(bad), [("outer", 1, 8), ("other", 2, 6)], bad)

    def test_a_writer_that_puts_a_span_after_those_inside_it(self):
        self.assert_same_rows(
            self.spans([line("B", 3, "inner"), line("E", None), line("B", 1, "outer"),
                        line("E", 9)]), [("outer", 1, -1), ("inner", 3, -1)])

    def test_what_came_before_the_loss_keeps_its_parent(self):
        self.spans([line("B", 1, "outer"), line("X", 2, "child", dur=2), line("E", None),
                    line("X", 6, "next", dur=1), line("B", 6, "last"), line("E", 7)])
        self.assert_rows("select name, depth, dur from slice where name != 'next'",
                         [("outer", 0, -1), ("child", 1, 2000), ("last", 1, 1000)], status=PARTIAL)

    def test_a_repair_before_the_array_is_found(self):
        self.write(f'{{"traceEvents":{line("B", 1, "a")[:-1]} "z": 1}},{line("E", 3)}]}}'.encode())
        self.assert_rows(SPANS, [("a", 1, 2)], status=PARTIAL)

    def test_what_has_a_duration_has_its_true_one(self):
        for seed in range(8):
            rng = random.Random(seed)
            edges, durations = random_edges(rng)
            lines = [spoil(rng, text) if number and rng.random() < 0.02 else text
                     for number, text in enumerate(map(json.dumps, edges))]
            spans = [(ts, dur) for _, ts, dur in self.spans(lines, f"--jobs={seed % 3 + 1}")
                     if dur >= 0]
            self.assert_same_rows(spans, [(ts, durations.get(ts)) for ts, _ in spans], seed)
            self.assertGreater(len(spans), len(durations) / 2)
