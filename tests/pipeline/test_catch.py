"""weft catch writes the events around spans that fail or are slow."""

import json
import random

from following import FileFeed, Following
from services import RECORDING, ServiceTest
from support import TRACE, USAGE, sweep

MS = 1000  # in JSON's microseconds
SLICES = "select name, ts, dur, result from slice"


def span(name, ts, dur, tid=1, result=0):
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": 1, "tid": tid,
            "args": {"weft_result": result}}


def trace_of(spans):
    return json.dumps(spans).encode()


def rows_between(spans, start, end):
    return [(s["name"], s["ts"] * 1000, s["dur"] * 1000, s["args"]["weft_result"])
            for s in spans if s["ts"] <= end and s["ts"] + s["dur"] >= start]


def requests(seed, count):
    """Three threads, whose requests have children and take under 1 ms. Children come first."""
    rng, spans = random.Random(seed), []
    for tid in (1, 2, 3):
        for number in range(count):
            ts = number * MS + rng.randrange(100)
            spans += [span("child", ts + 10, rng.randrange(1, 300), tid),
                      span("request", ts, rng.randrange(400, 800), tid)]
    return spans


class CatchTest(ServiceTest):
    def snapshots(self):
        return sorted(f"bad/{path.name}" for path in (self.folder / "bad").iterdir())

    def catch(self, spans, *options):
        return self.weft("catch", self.write(trace_of(spans)), "-o", "bad", *options)


class Files(CatchTest):
    def test_a_snapshot_has_all_that_reaches_into_its_range(self):
        for seed in sweep(3):
            with self.subTest(seed=seed):
                start = random.Random(seed).randrange(3000) * MS
                spans = [*requests(seed, 3000), span("main", 0, 3100 * MS, 4),
                         span("slow", start, 7 * MS, 5)]
                self.catch(spans, "--name", "slow", "--slower-than", "5ms", "--around", "20ms")
                *_, path = self.snapshots()
                expected = rows_between(spans, start - 20 * MS, start + 27 * MS)
                self.assert_rows(SLICES, expected, path)
        self.assertEqual(len(self.snapshots()), len(sweep(3)), "a run has replaced another's")

    def test_what_counts_as_bad(self):
        spans = [span("fails", 0, 10, result=-2), span("just in time", 100 * MS, 5 * MS),
                 span("../slow\x1b", 200 * MS, 5 * MS + 1, tid=2), span("fine", 300 * MS, 10)]
        for options, lines in [
            (["--failed"], ["bad/0001-fails.fxt: fails took 10.0 us, result -2"]),
            (["--slower-than", "5ms"], ["bad/0002-___slow_.fxt: ../slow\\e took 5.00 ms"]),
            (["--failed", "--slower-than", "5ms", "--tid", "3"], []),
            (["--failed", "--slower-than", "5ms"],
             ["bad/0003-fails.fxt: fails took 10.0 us, result -2, and 1 more"]),
        ]:
            with self.subTest(options):
                output = self.catch(spans, *options).stdout.decode()
                self.assertEqual(output.splitlines(), lines)

    def test_number_and_rate_are_bounded(self):
        spans = [span("request", second * 1000 * MS, 10, result=1) for second in range(60)]
        result = self.catch(spans, "--failed", "--around", "1ms")
        self.assertEqual([self.rows("select ts / 1000000000 from slice", path)
                          for path in self.snapshots()], [[(n,)] for n in range(0, 60, 10)])
        self.assertIn("too soon after another: 54", result.stderr)
        self.catch(spans, "--failed", "--around", "1ms", "--interval", "0", "--count", "3")
        self.assertEqual(len(self.snapshots()), 6 + 3)

    def test_refusals(self):
        self.write(trace_of([span("request", 0, 1)]))
        self.write(self.read(TRACE), "runs/one")
        for arguments, pattern in [([TRACE, "--failed"], "needs -o"),
                                   ([TRACE, "-o", "bad"], "needs --failed"),
                                   ([TRACE, "-o", "bad", "--slower-than", "soon"], "takes a time"),
                                   ([TRACE, "-o", "bad", "--failed", "--count", "0"], "from 1 up")]:
            self.assertRegex(self.weft("catch", *arguments, status=USAGE).stderr, pattern)
        self.assert_refused(["catch", "--failed", TRACE, "-o", TRACE], "Not a directory")
        self.assert_refused(["catch", "--failed", "runs", "-o", "runs/bad"], "read as traces")
        self.assertEqual(self.files(), ["runs", TRACE])


class Followed(CatchTest):
    def catch_each(self):
        """Each snapshot's line shows that weft has read so far."""
        return self.follow("catch", "-f", "--around", "0", "--interval", "0", "--slower-than", "0",
                           "--name", "request", "--name", "job", RECORDING, "-o", "bad")

    def order(self, service, catcher, order):
        count = len(catcher.lines)
        service.tell(order)
        catcher.wait_for_lines(count + 1)

    def test_a_snapshot_holds_more_than_the_ring(self):
        service, catcher = self.serve(ring="256K"), self.catch_each()
        service.tell("start 99")
        for number in range(1, 7):
            service.tell("fill 80")
            self.order(service, catcher, f"request {number}")
        self.order(service, catcher, "end 99")
        catcher.finish()
        self.assertRegex(catcher.lines[-1], "^bad/0007-job.fxt: job took .*, id 99$")
        self.assertLess(self.rows("select count(*) from slice", RECORDING), [(300,)])
        self.assert_rows("select name, count(*), sum(dur < 0) from slice group by name",
                         [("serve", 1, 1), ("job", 1, 0), ("request", 6, 0), ("fill", 480, 0)],
                         self.snapshots()[-1])

    def test_a_quiet_service_gets_its_snapshot_and_the_count_ends_it(self):
        service = self.serve(ring="256K")
        catcher = self.follow("catch", "-f", "--failed", "--around", "1ms", "--interval", "0",
                              "--count", "2", RECORDING, "-o", "bad")
        for number in (1, 2):
            service.tell(f"fail {number}")
            catcher.wait_for_lines(number)
        catcher.wait_for_exit()
        self.assertEqual([self.rows("select trace_id from slice where result", path)
                          for path in self.snapshots()], [[(1,)], [(2,)]])

    def test_only_a_snapshot_near_a_loss_tells_of_it(self):
        service, catcher = self.serve(ring="256K"), self.catch_each()
        self.order(service, catcher, "request 1")
        with self.held_up(catcher):
            service.tell("fill 1000", "request 2")
        catcher.wait_for_lines(2)
        self.order(service, catcher, "request 3")
        catcher.finish()
        self.assertEqual(["lost" in self.weft("print", path).stderr for path in self.snapshots()],
                         [False, True, False])

    def test_a_parent_that_comes_long_after_its_children(self):
        children = [span("child", 10 + 100 * number, 50, result=number // 4) for number in range(5)]
        parent, later = span("parent", 0, 1000, result=1), span("later", 600, 1, tid=2)
        with Following(self, FileFeed, "catch", "--failed", "--around", "0", "--interval", "0",
                       "-o", "bad") as run:
            run.send(trace_of([*children, later])[:-1] + b",")
            run.wait_for_lines(1)
            run.send(trace_of([parent])[1:])
            run.finish()
        self.assert_rows("select name, depth from slice where name != 'later'",
                         [("parent", 0)] + [("child", 1)] * 5, self.snapshots()[-1])
