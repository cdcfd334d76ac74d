"""Whom the server of `weft view` lets in, and what it answers."""

import http.client
import json
import random
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import fxt_builder as fxt
from fxt_samples import EVERYTHING, spans
from schedules import BLOCKED, RUNNABLE, RUNNING, Schedule
from support import TIMEOUT, TRACE, WeftTest

ENDLESS = "with recursive n(i) as (select 1 union all select i from n) select count(*) from n"
LOADED_CELL = 11  # numbers, of which the last five are times by activity


class Server(WeftTest):
    def serve(self, trace, *more):
        self.server = self.start("view", self.write(trace), *more)
        self.address = urlsplit(self.server.stdout.readline().decode().strip())

    def send(self, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.address.netloc, timeout=TIMEOUT)
        self.addCleanup(connection.close)
        connection.request("GET" if body is None else "POST", path, body, headers)
        return connection

    def request(self, route="", body=None, prefix=None, **headers):
        path = (self.address.path if prefix is None else prefix) + route
        response = self.send(path, body, **headers).getresponse()
        return response.status, response.read().decode()

    def ask(self, route, body=""):
        status, text = self.request(route, body)
        self.assertEqual(status, 200, text)
        return json.loads(text)

    def test_it_listens_only_on_loopback_and_ends_cleanly(self):
        self.serve(spans(1))
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        self.assertEqual([local for _, local, _, state, *_ in sockets
                          if state == "0A" and local.endswith(f":{self.address.port:04X}")],
                         [f"{socket.htonl(0x7f000001):08X}:{self.address.port:04X}"])
        self.send(self.address.path + "query", ENDLESS)
        self.server.send_signal(signal.SIGINT)
        self.assertEqual(self.server.wait(TIMEOUT), 0)

    def test_the_token_the_host_and_the_origin(self):
        self.serve(spans(1))
        token = self.address.path
        self.assertRegex(token, "^/[0-9a-f]{32}/$")
        own = f"http://{self.address.netloc}"
        self.assertEqual(self.request("outline", "", Origin=own)[0], 200)
        for prefix in ("/", token[:-2] + "/", token[:-2] + "x/", "/x" + token):
            for route, body in (("", None), ("app.js", None), ("outline", "")):
                self.assertEqual(self.request(route, body, prefix)[0], 403)
        for headers in ({"Host": "example.test"}, {"Host": "127.0.0.1.example.test"},
                        {"Host": "localhost:1@example.test"}, {"Origin": "http://example.test"},
                        {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
            self.assertEqual(self.request("outline", "", **headers)[0], 403, headers)
        self.serve(spans(1))
        self.assertNotEqual(self.address.path, token)

    def test_it_serves_no_files(self):
        self.serve(spans(1))
        for route in (TRACE, f"../{TRACE}", f"%2e%2e/{TRACE}", f"/{self.folder}/{TRACE}"):
            self.assertEqual(self.request(route)[0], 404)

    def test_sql_only_reads_within_limits(self):
        self.serve(spans(200))
        for sql in ("attach 'new.db' as other", "vacuum into 'new.db'", "create table t(a)",
                    "create perfetto table t as select 1", "create perfetto view v as select 1",
                    "create perfetto function f() returns long as select 1",
                    "create perfetto macro m() returns Expr as 1",
                    "create temp view v as select 1", "delete from slice", "pragma temp_store = 1",
                    "select load_extension('x')", "select 1; select 2", "select zeroblob(1e9)"):
            self.assertEqual(self.request("query", sql)[0], 400, sql)
        self.assertEqual(self.files(), [TRACE])
        answer = self.ask("query", "select a.id from slice a, slice b")
        self.assertEqual((len(answer["rows"]), answer["isCut"]), (10000, 1))

    def test_sql_may_include_modules(self):
        self.serve(spans(3))
        sql = ("include perfetto module slices.self_dur; select count(*), trace_dur() > 0"
               " from thread_slice s where exists (select 1 from slice_self_dur where id = s.id)")
        self.assertEqual(self.ask("query", sql)["rows"], [[3, 1]])

    def test_hanging_up_cancels_a_query(self):
        """There are only eight connections to SQLite."""
        self.serve(spans(1))
        for _ in range(20):
            connection = self.send(self.address.path + "query", ENDLESS)
            self.assertEqual(self.ask("query", "select 1")["rows"], [[1]])
            connection.sock.shutdown(socket.SHUT_WR)
            connection.sock.recv(1)

    def test_what_never_ended_lasts_as_long_as_its_own_trace(self):
        self.write(fxt.trace(fxt.instant(10**6, "late")), "other")
        self.serve(fxt.trace(fxt.begin(0, "open"), fxt.instant(50, "last")), "other")
        self.assertEqual(self.ask("cells", "0 100 1 0")["lanes"][0][:2], [0, 50])

    def test_a_stay_is_not_drawn_across_missing_switches(self):
        self.serve(fxt.trace(fxt.switch(0, 0, 9, 0, 1), fxt.switch(50, 0, 8, 0, 2),
                             fxt.switch(90, 0, 2, 0, 0, incoming_weight=fxt.IDLE_WEIGHT)))
        cells = self.ask("cells", "0 100 1 0")["lanes"][0]
        self.assertEqual([cells[:2], cells[LOADED_CELL:][:2]], [[0, 0], [50, 90]])

    def test_cells_and_ranges_have_the_times_of_a_random_schedule(self):
        rng = random.Random(1)
        schedule = Schedule(rng, ticks=3000)
        self.serve(schedule.fxt())
        outline = self.ask("outline")
        tids = [thread["tid"] for thread in outline["threads"]]
        lanes = {tids[track["thread"]]: track["lane"] for track in outline["tracks"]
                 if track["kind"] == "state"}

        def check(tid, start, end, times):
            running, runnable, preempted, uninterruptible, blocked = times
            self.assertEqual([running, runnable + preempted, uninterruptible + blocked],
                             [schedule.time(tid, state, start, end)
                              for state in (RUNNING, RUNNABLE, BLOCKED)])

        for _ in range(20):
            tid = rng.choice(schedule.tids)
            first, last = sorted(rng.sample(range(100, schedule.end), 2))
            step = rng.choice((1, 30, 200, 5000))
            [numbers] = self.ask("cells", f"{first} {last} {step} {lanes[tid]}")["lanes"]
            for i in range(0, len(numbers), LOADED_CELL):
                start, end, _, _, _, _, *times = numbers[i:i + LOADED_CELL]
                check(tid, first + start, first + end, times)
            [[_, *times]] = self.ask("times", f"{first} {last} 0 {lanes[tid]}")
            check(tid, first, last, times)
            self.assertEqual({tids[thread]: running for thread, running, *_
                              in self.ask("times", f"{first} {last} 0 0 1")}.get(tid, 0), times[0])

    def test_a_path_that_is_too_long_is_refused_and_the_next_is_told(self):
        self.serve(fxt.trace(fxt.complete(0, 10**6, "loop"), fxt.complete(1, 5, "first"),
                             fxt.complete(2, 4, "inner"),
                             *(fxt.complete(ts, ts + 1, "a") for ts in range(10, 110_000, 2))))
        self.assertIn("more than 100000 pieces", self.ask("story", "1")["problem"])
        self.assertEqual([step[1:3] for step in self.ask("story", "2")["steps"]],
                         [[1, "first"], [2, "first > inner"], [1, "first"]])
        self.assertIsNone(self.ask("story", "3"))
        for body in ("", "0", "-1", "1 1", "999999"):
            self.assertEqual(self.request("story", body)[0], 400, body)

    def test_wrong_windows(self):
        self.serve(spans(1))
        for body in ("", "5 1 1 0", "0 9 -1 0", "0 9 1 1", "0 9 1 -1", "0 9 1 0 x", "9" * 30):
            self.assertEqual(self.request("cells", body)[0], 400, body)

    def test_cells_hold_every_item_once_and_are_as_few_as_the_pixels(self):
        rng, now, items = random.Random(1), 0, []
        for _ in range(20000):
            start = now + rng.choice((1, 1, 5, rng.randrange(1, 3000)))
            now = start + rng.choice((1, 2, 9, rng.randrange(1, 500)))
            items.append((start, now))
        self.serve(fxt.trace(*(fxt.complete(*item, "a") for item in items)))
        for _ in range(40):
            first, last = sorted(rng.sample(range(now), 2))
            step = rng.choice((1, 10, 1000, (last - first) // 100 + 1))
            [numbers] = self.ask("cells", f"{first} {last} {step} 0")["lanes"]
            cells = [numbers[i:i + 4] for i in range(0, len(numbers), 6)]
            at = max(sum(start < first for start, _ in items) - 1, 0)
            for start, end, row, count in cells:
                own = items[at:at + count]
                self.assertEqual((first + start, first + end), (own[0][0], own[-1][1]))
                self.assertEqual(items[row - 1], max(own, key=lambda item: item[1] - item[0]))
                self.assertTrue(count == 1 or end - start < 2 * step)
                at += count
            self.assertEqual(at, sum(start <= last for start, _ in items))
            self.assertLessEqual(len(cells), 2 * ((last - first) // step + 2))


class Export(WeftTest):
    """The page's tests read these files. This runs without a browser, so under sanitizers too."""

    def test_a_file_says_whether_it_is_whole(self):
        values = b"".join(fxt.counter(10 * i, "load", {"": i % 7}) for i in range(30_000))
        for trace, is_whole in (EVERYTHING, True), (spans(260_000) + values, False):
            notes = self.weft("view", self.write(trace), "-o", "page.html").stderr
            self.assertEqual("lacks some" not in notes, is_whole)
