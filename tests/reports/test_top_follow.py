"""`weft top --follow`: its tables against those of the finished file, and its screen."""

import csv
import fcntl
import io
import json
import os
import random
import re
import signal
import struct
import termios

import fxt_builder as fxt
import random_traces
from following import FEEDS, FileFeed, FolderFeed, Following, PipeFeed, allow_interrupts
from json_cases import event
from perf_builder import Perf
from support import TRACE, USAGE, WHOLE, WeftTest, json_tables, sweep
from terminal import Terminal

NAME, COUNT, TOTAL, SELF, P50, P99, MAX, FAILURES, UNFINISHED = range(9)


def tables_in(lines):
    """Those that are whole so far."""
    text = "\n".join(lines)
    return json_tables(text[:text.rfind("]") + 1].encode())


def nested_calls(seed, forms):
    rng = random.Random(seed)
    times = iter(range(1, 10**6))
    return [each for thread in random_traces.THREADS[:3]
            for each in random_traces.calls(rng, thread, forms, times)]


class Tables(WeftTest):
    def follow(self, *options, feed=PipeFeed):
        return Following(self, feed, "top", "--json", "--interval", "20ms", *options)

    def wait_for_count(self, run, count):
        """So all that was sent has been passed on, and anything earlier is now late."""
        run.wait_for(lambda: any(sum(row[COUNT] for row in table) >= count
                                 for table in tables_in(run.lines)[-1:]))

    def whole(self, content, *options):
        return json_tables(self.weft("top", "--json", *options, self.write(content)).stdout)[0]

    def test_the_last_table_is_that_of_the_file(self):
        filters = [[], ["--name", "r*"], ["--tid", "2"], ["--from", "100", "--category", "io"]]
        for seed in sweep(8):
            content = random_traces.as_fxt(nested_calls(seed, ["begin", "complete", "instant"]))
            options = filters[seed // 2 % 4]
            with self.follow(*options, feed=FEEDS[seed % 4]) as run:
                run.send_in_pieces(content, seed)
                self.assertEqual(tables_in(run.finish())[-1], self.whole(content, *options), seed)

    def test_async_spans_that_end_on_other_threads(self):
        """Each thread's events come in long runs, as in the chunks of a recording."""
        def thread(tid, kind, delay):
            return [record for n in range(1, 1000) for record in (
                fxt.instant(100 * n + 10 - tid, "tick", on=(1, tid)),
                fxt.event(kind, 100 * n + delay, "job", n, on=(1, tid)))]

        self.write(fxt.trace(*thread(2, fxt.ASYNC_END, 57), *thread(1, fxt.ASYNC_BEGIN, 50)))
        with self.follow(feed=FolderFeed) as run:
            self.wait_for_count(run, 1)
            [row] = tables_in(run.finish())[-1]
        self.assertEqual((row[COUNT], row[TOTAL], row[UNFINISHED]), (999, 999 * 7, 0))

    def test_self_time_of_complete_events_in_any_order(self):
        for seed in sweep(6):
            events = nested_calls(seed, ["complete"])
            if seed % 3 == 1:
                events.sort(key=lambda each: each.ts)
            if seed % 3 == 2:
                random.Random(seed).shuffle(events)
            pieces = [json.dumps(event("X", each.ts, each.name, dur=each.dur, tid=each.thread[1]))
                      .encode() for each in events]
            with self.follow() as run:
                step = len(pieces) // 4 + 1
                for start in range(0, len(pieces), step):
                    run.send(b"".join(pieces[start:start + step]))
                    self.wait_for_count(run, min(start + step, len(pieces)))
                self.assertEqual(tables_in(run.finish())[-1], self.whole(b"".join(pieces)), seed)

    def test_a_parent_that_starts_with_its_child(self):
        with self.follow() as run:
            run.send(json.dumps(event("X", 0, "child", dur=5)).encode())
            self.wait_for_count(run, 1)
            run.send(json.dumps(event("X", 0, "parent", dur=6)).encode())
            self.assertEqual([row[:P50] for row in tables_in(run.finish())[-1]],
                             [("parent", 1, 6000, 1000), ("child", 1, 5000, 5000)])

    def test_parents_of_very_many(self):
        """Only a complete event that starts among summaries has its self time estimated."""
        count, rng = 60000, random.Random(1)
        lengths = [rng.randrange(1, 90) for _ in range(count)]
        children = [fxt.complete(100 * n + 105, 100 * n + 105 + dur, "child")
                    for n, dur in enumerate(lengths)]
        stop, middle = 100 * count + 200, 100 * 1001 + 100
        with self.follow() as run:
            run.send(fxt.trace(*children[:7], fxt.begin(802, "begun"), *children[7:]))
            self.wait_for_count(run, count)
            run.send(fxt.complete(middle, stop, "late") + fxt.end(stop + 1)
                     + fxt.complete(0, stop + 2, "main"))
            rows = {row[NAME]: row for row in tables_in(run.finish())[-1]}
        self.assertEqual(rows["main"][SELF], 803 - sum(lengths[:7]))
        self.assertAlmostEqual(rows["late"][SELF] / (stop - middle - sum(lengths[1001:])), 1, 2)
        self.assertEqual(sum(row[SELF] for row in rows.values()), stop + 2)
        self.assertRegex(run.errors[-1], "self time is estimated: 1$")

    def test_percentiles_are_within_a_percent(self):
        rng, records, ts = random.Random(2), [], 0
        for _ in range(5000):
            records.append(fxt.complete(ts, ts := ts + int(rng.lognormvariate(12, 3)), "a"))
        [exact] = self.whole(fxt.trace(*records))
        result = self.weft("top", "-f", "--json", "-", input=self.read(TRACE))
        [live] = json_tables(result.stdout)[-1]
        self.assertEqual(live[:P50] + live[MAX:], exact[:P50] + exact[MAX:])
        for column in P50, P99:
            self.assertAlmostEqual(live[column] / exact[column], 1, delta=0.01)

    def test_each_span_is_in_one_period(self):
        with self.follow("--last", "20ms") as run:
            run.send(fxt.MAGIC)
            for ts in range(0, 30, 10):
                run.send(fxt.complete(ts, ts + 5, f"at {ts}"))
                run.wait_for_line(f"at {ts}")
            run.wait_for(lambda: run.lines[-1] == "[]")
            rows = [row[:TOTAL] for table in tables_in(run.finish()) for row in table]
        self.assertEqual(rows, [("at 0", 1), ("at 10", 1), ("at 20", 1)])

    def test_the_last_seconds_of_a_backlog_go_by_its_times(self):
        minute = 60 * 10**9
        self.write(fxt.trace(*(fxt.complete(n * minute, n * minute + 1, "a") for n in range(100))))
        result = self.weft("top", "-f", "--json", "--last", "600s", "--interval", "60s", "-",
                           input=self.read(TRACE))
        self.assertEqual(json_tables(result.stdout)[-1][0][COUNT], 10)

    def test_csv(self):
        with Following(self, FileFeed, "top", "--csv", "--interval", "20ms") as run:
            run.send(fxt.trace(fxt.complete(1, 4, "a,b"), fxt.begin(5, "open")))
            run.wait_for_line("a,b")
            last = "\n".join(run.finish()).split("\n\r\n")[-1]
        self.assertEqual([(row["name"], row["total"], row["unfinished"])
                          for row in csv.DictReader(io.StringIO(last))],
                         [("a,b", "3", "0"), ("open", "0", "1")])

    def test_functions(self):
        perf = Perf()
        clock = perf.event()
        for ts in range(1, 200):
            perf.sample(clock, ts, pid=ts % 3 + 1, chain=[16 * (ts % 5 + 1), 4096], period=ts)
            perf.end_round()
        for options in [], ["--functions", "--last", "1h"]:
            with self.follow(*options) as run:
                run.send_in_pieces(perf.pipe(), 1)
                self.assertEqual(tables_in(run.finish())[-1], self.whole(perf.pipe()))

    def test_wrong_usage(self):
        for options, cause in ((["--last", "5s"], "needs --follow"),
                               (["-f", "--interval", "soon"], "takes a time"),
                               (["-f", "--last", "1s", "--interval", "2s"], "shorter"),
                               (["-f", "--in", "a"], "whole trace")):
            self.assertIn(cause, self.weft("top", *options, TRACE, status=USAGE).stderr)


class Screen(WeftTest):
    ENTER, LEAVE = b"\033[?1049h", b"\033[?1049l"

    def open(self, *records):
        self.write(fxt.trace(*records))
        self.terminal = Terminal(self, "top", "--follow", "--interval", "20ms", TRACE,
                                 preexec_fn=allow_interrupts)
        self.terminal.expect(self.ENTER)

    def resize(self, lines, columns):
        size = struct.pack("4H", lines, columns, 0, 0)
        fcntl.ioctl(self.terminal.master, termios.TIOCSWINSZ, size)
        self.terminal.process.send_signal(signal.SIGWINCH)

    def picture_with(self, text):
        """The lines of the next one that has it."""
        while text not in (picture := self.terminal.expect(b"\033[1H").decode()):
            pass
        return re.sub("\033\\[\\d*[JKm]", "", re.sub("\033\\[\\d+H", "\n", picture)).splitlines()

    def test_it_fits_and_ends_with_the_whole_table(self):
        self.open(*(fxt.complete(100 * n, 101 * n, f"{n} " + "long\033" * 30) for n in range(40)))
        modes = termios.tcgetattr(self.terminal.master)
        for lines, columns, more in (24, 80, 20), (10, 100, 34), (5, 20, 39):
            self.resize(lines, columns)
            picture = self.picture_with(f"and {more} more")
            self.assertEqual(len(picture), lines)
            self.assertEqual(max(map(len, picture)), columns)
            self.assertEqual(picture[2].endswith("unfinished"), columns >= 80)
        self.terminal.process.send_signal(signal.SIGINT)
        self.terminal.expect(self.LEAVE)
        status, rest = self.terminal.finish()
        self.assertEqual((status, rest.count(b"\n")), (WHOLE, 41))
        self.assertEqual(termios.tcgetattr(self.terminal.master), modes)

    def test_messages_and_losses_show_and_stay(self):
        self.open(fxt.complete(1, 2, "a"), fxt.buffer_full(0))
        self.picture_with("lost: times that a provider's buffer filled")
        os.truncate(self.folder / TRACE, 0)
        self.picture_with("the file was truncated")
        self.terminal.process.send_signal(signal.SIGTERM)
        self.terminal.expect(self.LEAVE)
        self.assertRegex(self.terminal.finish()[1].decode(), "(?s)truncated.*name.*lost: times")
