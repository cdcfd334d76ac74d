"""What the server of `weft view --follow` and `weft record --view` keeps, and what it answers."""

import http.client
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import fxt_builder as fxt
from following import Following, PipeFeed, TcpFeed, allow_interrupts, wait_until
from live_client import NEVER, Client
from support import (IS_EMULATED, IS_SANITIZED, TIMEOUT, UNUSABLE, USAGE, WEFT, WHOLE, WeftTest,
                     sweep)

SERVER = os.environ["EXAMPLE_SERVER"]
FOLLOWS, HAS_ENDED, HAS_TRACE = range(3)
KEPT_EDITIONS = 4


class RandomRun:
    """Three threads with nested spans, some very long, and counters that seldom change."""

    def __init__(self, seed, events):
        rng = random.Random(seed)
        self.records, self.spans, self.values = [], [], []
        stacks = {tid: [] for tid in (1, 2, 3)}
        for ts in range(10, 10 * events + 10, 10):
            tid = rng.choices((1, 2, 3), (100, 30, 1))[0]
            stack = stacks[tid]
            if rng.random() < 0.002:
                name = rng.choice("ab")
                self.values.append((ts, name))
                self.records.append(fxt.counter(ts, name, {"value": ts}))
            elif stack and rng.random() < (0.002, 0.5, 0.6, 1)[len(stack) - 1]:
                stack.pop()["end"] = ts
                self.records.append(fxt.end(ts, on=(1, tid)))
            else:
                span = {"ts": ts, "tid": tid, "depth": len(stack), "end": None,
                        "text": "x" * rng.randrange(1, 40)}
                stack.append(span)
                self.spans.append(span)
                self.records.append(fxt.begin(ts, "work", on=(1, tid), args={"a": span["text"]}))

    def spans_after(self, since):
        return [(s["ts"], s["end"] - s["ts"] if s["end"] else -1, s["tid"], s["depth"], s["text"])
                for s in self.spans if not s["end"] or s["end"] > since]

    def values_after(self, since):
        holding = {name: ts for ts, name in self.values if ts <= since}
        return [(ts, ts) for ts in [*holding.values(), *(t for t, _ in self.values if t > since)]]


class Follow(WeftTest):
    def follow(self, *options, feed=PipeFeed):
        run = Following(self, feed, "view", *options)
        run.wait_for_lines(1)
        return run, Client(self, run.lines[0])

    def assert_has_all_since_its_start(self, client, edition, model):
        since = edition["outline"]["start"]
        spans = client.rows(edition, """
            select ts, dur, tid, depth, string_value from slice s join args using (arg_set_id)
            join thread_track t on t.id = s.track_id join thread using (utid)""")
        self.assert_same_rows(spans, model.spans_after(since))
        self.assert_same_rows(client.rows(edition, "select ts, value from counter"),
                              model.values_after(since))
        self.assert_same_rows([(row,) for row in edition["outline"]["live"]["open"]],
                              client.rows(edition, "select id from slice where dur < 0"))

    def test_it_lets_go_of_the_oldest_events_but_not_of_what_they_began(self):
        events = 6000
        for seed in sweep(4):
            model = RandomRun(seed, events)
            run, client = self.follow("--history", "32K")
            run.send_in_pieces(fxt.trace(*model.records), seed)
            client.wait_for_events(events)
            whole, newest = client.edition(), client.edition(1000)
            live, start = whole["outline"]["live"], whole["outline"]["start"]
            self.assertEqual((live["origin"], live["keptSince"], 10 * live["letGo"]),
                             (10, start, start))
            self.assertTrue(events / 2 < live["letGo"] < events - 500, live)
            self.assertTrue(start < newest["outline"]["start"] <= 10 * events - 1000)
            for edition in (whole, newest):
                self.assertEqual(edition["outline"]["end"], 10 * events)
                self.assert_has_all_since_its_start(client, edition, model)
            run.interrupt()
            run.wait_for_exit()

    def test_no_span_of_a_trace_that_is_over_is_still_running(self):
        def begun(ts, name):
            return fxt.trace(fxt.begin(ts, name), fxt.event(fxt.ASYNC_BEGIN, ts + 1, name, 7))

        run, client = self.follow(feed=TcpFeed)
        run.send(begun(10, "old"))
        client.wait_for_events(2)
        run.feed.reconnect(run)
        run.send(begun(20, "new"))
        wait_until(lambda: len(client.rows(client.edition(), "select * from slice")) == 4)
        edition = client.edition()
        self.assert_same_rows([(row,) for row in edition["outline"]["live"]["open"]],
                              client.rows(edition, "select id from slice where name = 'new'"))

    def test_what_the_catalog_has_let_go_of_has_no_row(self):
        count, step = 36000, 6000  # more than are kept, and enough for a sweep after that
        run, client = self.follow("--history", "16K")
        run.send(fxt.trace())
        for end in range(step, count + 1, step):
            run.send(b"".join(fxt.instant(n + 1, f"job {n}", on=(n + 1, n + 1))
                              for n in range(end - step, end)))
            client.wait_for_events(end)
        edition = client.edition()
        [(threads, *others)] = client.rows(edition, """
            select count(*), sum(tid > 0), (select count(*) from process),
                (select count(*) from track) from thread""")
        self.assertLess(threads, count)
        self.assertEqual(others, [threads] * 3)

    def test_complete_events_nest_whether_they_come_at_their_starts_or_their_ends(self):
        for seed in sweep(2):
            model = RandomRun(seed, 6000)
            model.spans, model.values = [span for span in model.spans if span["end"]], []
            for order in ("ts", "end"):
                run, client = self.follow("--history", "16K")
                spans = sorted(model.spans, key=lambda span: span[order])
                run.send(fxt.trace())
                for first in range(0, len(spans), 1000):
                    run.send(b"".join(
                        fxt.complete(s["ts"], s["end"], "work", on=(1, s["tid"]))
                        for s in spans[first:first + 1000]))
                    client.wait_for_events(2 * first + 1)
                run.feed.end(run)
                client.wait_for_stage(HAS_ENDED)
                edition = client.edition()
                since = edition["outline"]["start"]
                self.assertGreater(edition["outline"]["live"]["letGo"], 0)
                kept = [span for span in spans if span["end"] > since]
                sql = f"select ts, dur, depth from slice where ts + dur > {since}"
                self.assert_same_rows(
                    client.rows(edition, sql),
                    [(s["ts"], s["end"] - s["ts"], sum(
                        o["tid"] == s["tid"] and o["ts"] < s["ts"] < o["end"] for o in kept))
                     for s in kept])

    def test_names_and_threads_go_with_their_events(self):
        count, step = 60000, 10000
        run, client = self.follow("--history", "64K")
        run.send(fxt.trace(fxt.begin(0, "first", args={"key": 7})))
        for first in range(1, count, step):
            run.send(b"".join(fxt.instant(n, f"name {n}", on=(2, 10 + n))
                              for n in range(first, first + step)))
            client.wait_for_events(first + step)
            moving = client.edition(100)
        edition = client.edition()
        since = edition["outline"]["start"]
        self.assertEqual(client.rows(edition, """select name, key from slice
            join args using (arg_set_id)"""), [("first", "key")])
        self.assertEqual(client.rows(edition, """select count(*), min(s.name = 'name ' || ts),
            min(tid = 10 + ts) from slice s join thread_track t on t.id = s.track_id
            join thread using (utid) where ts > 0"""), [(count - since, 1, 1)])
        self.assertLess(len(moving["outline"]["threads"]), count * 2 / 3)

    def test_it_keeps_the_counters_that_were_set_last(self):
        count, step, kept = 90000, 10000, 16384
        run, client = self.follow("--history", "16K")
        run.send(fxt.trace())
        for end in range(step, count + 1, step):
            run.send(b"".join(fxt.counter(n + 1, f"gauge {n}", {"value": n})
                              for n in range(end - step, end)))
            client.wait_for_events(end)
        edition = client.edition()
        [(rows, first, are_named)] = client.rows(edition, """select count(*), min(value),
            min(name || ':' like 'gauge ' || cast(value as integer) || ':%')
            from counter join counter_track t on t.id = track_id""")
        self.assertTrue(kept <= rows <= 3 * kept + 1, rows)
        self.assertEqual((first, are_named), (count - rows, 1))
        [(tracks, forgotten)] = client.rows(edition, """select count(*),
            (select value from stats where name = 'counters_forgotten') from track""")
        self.assertLess(tracks, count)
        self.assertGreaterEqual(forgotten, first)

    def test_a_range_starts_with_the_states_that_threads_have(self):
        asleep, count = 3, 12000  # FXT's "blocked"; enough names for a sweep
        early = fxt.trace(fxt.switch(10, 0, 0, 0, 7), fxt.switch(20, 0, 7, asleep, 8),
                          fxt.switch(30, 0, 8, asleep, 9), fxt.wakeup(40, 0, 8),
                          *(fxt.instant(50, f"job {n}") for n in range(count)))
        steps = [early + fxt.instant(1000, "first"),
                 fxt.wakeup(1100, 0, 7) + fxt.switch(1200, 0, 9, asleep, 7)]
        sql = "select tid, ts, dur, state from thread_state join thread using (utid) order by 1, 2"
        run, client = self.follow("--from", "900")
        for known, step in enumerate(steps, 1):
            run.send(step)
            whole = self.rows(sql, "--from", "900", self.write(b"".join(steps[:known])))
            self.assertEqual({row[:2] for row in whole} & {(7, 20), (8, 40)}, {(7, 20), (8, 40)})
            wait_until(lambda: client.rows(client.edition(), sql) == whole)

    def test_an_edition_stays_as_it_was(self):
        run, client = self.follow()
        self.assertEqual(client.edition()["outline"]["tracks"], [])
        run.send(fxt.trace(fxt.begin(10, "open"), fxt.complete(20, 50, "whole")))
        client.wait_for_events(2)
        before = client.edition()
        run.send(fxt.end(70) + fxt.instant(80, "a new name"))
        client.wait_for_events(5)
        sql = "select name, dur from slice order by ts"
        self.assertEqual(client.rows(client.edition(), sql),
                         [("open", 60), ("whole", 30), ("a new name", 0)])
        self.assertEqual(client.rows(before, sql), [("open", -1), ("whole", 30)])

    def test_only_a_few_editions_are_kept_and_moving_ones_push_out_no_pause(self):
        run, client = self.follow()
        run.send(fxt.trace(fxt.instant(10, "one")))
        client.wait_for_events(1)
        paused = [client.edition() for _ in range(KEPT_EDITIONS + 1)]
        moving = [client.edition(5) for _ in range(KEPT_EDITIONS + 1)]
        client.ask("release", str(paused[-1]["number"]))
        self.assertEqual([client.request(f"{one['number']}/outline")[0] for one in paused + moving],
                         [404, 200, 200, 200, 404, 404, 200, 200, 200, 200])

    def test_every_route_is_guarded_and_checks_its_body(self):
        _, client = self.follow()
        number = client.edition()["number"]
        for route, body in (("news", "-1 -1 -1 x"), ("edition", "-1"), ("release", "x"),
                            (f"{number}/query", "delete from slice"),
                            (f"{number}/cells", "0 1 1 9")):
            self.assertEqual(client.request(route, body)[0], 400, route)
            self.assertEqual(client.request(route, body, prefix="/")[0], 403)
            for header in ({"Host": "example.test"}, {"Origin": "http://example.test"}):
                self.assertEqual(client.request(route, body, **header)[0], 403)
        for route in ("0/outline", "99/outline", "-1/outline", f"{number}/news"):
            self.assertEqual(client.request(route)[0], 404, route)

    def test_ctrl_c_ends_it_while_a_page_waits_for_news(self):
        run, client = self.follow(feed=TcpFeed)
        trace = fxt.trace(fxt.instant(10, "one"))
        run.send(trace)
        client.wait_for_events(1)
        waiting = http.client.HTTPConnection(client.address.netloc)
        self.addCleanup(waiting.close)
        waiting.request("POST", client.address.path + "news", f"{NEVER} {NEVER} {NEVER}")
        run.finish()
        self.assertEqual(run.feed.copy.read_bytes(), trace)

    def test_wrong_usage(self):
        for arguments, pattern in ((["view", "--follow", "-o", "a.html", "a"], "finished trace"),
                                   (["view", "--history", "1M", "a"], "goes with --follow"),
                                   (["view", "-f", "--history", "1K", "a"], "16K or more"),
                                   (["record", "--port", "1", "true"], "go with --view"),
                                   (["record", "--view", "-p", "1"], "not go with -p")):
            self.assertRegex(self.weft(*arguments, status=USAGE).stderr, pattern)


class Record(WeftTest):
    def record(self, *arguments):
        self.process = self.start("record", "--view", *arguments, stdin=subprocess.PIPE,
                                  preexec_fn=allow_interrupts)
        return Client(self, re.search(r"http://\S+", self.process.stderr.readline().decode())[0])

    def end(self, status=WHOLE):
        """Gives what was said before the page was left to itself."""
        said = []
        while b"until Ctrl-C" not in (line := self.process.stderr.readline()) and line:
            said.append(line)
        self.process.send_signal(signal.SIGINT)
        self.assertEqual(self.process.wait(TIMEOUT), status)
        return said

    def test_it_shows_the_run_and_then_the_whole_trace(self):
        client = self.record("--history", "16K", "--", "sh", "-c", f"{SERVER}; read x; exit 7")
        client.wait_for_events(3000)
        self.assertGreater(client.edition()["outline"]["live"]["letGo"], 0)
        self.process.stdin.close()
        client.wait_for_stage(HAS_TRACE)
        sql = "select name, count(*), sum(dur) from slice group by name"
        shown = client.rows(client.edition(), sql)
        self.assertEqual(self.end(7), [])
        self.assert_rows(sql, shown, "trace.fxt")
        self.assertEqual(self.process.stdout.read(), b"served 400 requests with 4 workers\n")
        self.assertEqual(self.files(), ["trace.fxt"])
        self.assertRaises(ConnectionRefusedError, client.edition)

    def need_heap_profiler(self):
        has_library = Path(WEFT).with_name("libweft-heap.so").exists()
        if IS_EMULATED or IS_SANITIZED or not has_library:
            self.skipTest("the heap profiler cannot be loaded")

    def test_a_heap_has_what_was_allocated_after_its_part_was_found(self):
        self.need_heap_profiler()
        script = f"{SERVER}; read line; for n in $(seq 400); do all=$all$all$n; all=${{all#?}}; " \
            "[ ${#all} -gt 4000000 ] && break; done"
        client = self.record("--heap", "-o", "heap.fxt", "--", "sh", "-c", script)
        client.wait_for_events(3000)  # so the shell's part has been found
        self.process.stdin.close()
        client.wait_for_stage(HAS_TRACE)
        sql = "select count(*), sum(size), sum(abs(size)) from heap_profile_allocation"
        followed = client.rows(client.edition(10**12), sql)
        self.end()
        self.assert_rows(sql, followed, "heap.fxt")

    def test_its_messages_name_the_output(self):
        client = self.record("--", "cat")
        news = wait_until(lambda: client.ask("news", f"{NEVER} 0 {NEVER}")["latest"])
        self.assertEqual(news[0]["text"], "trace.fxt: there is no trace yet; waiting for one")

    def test_a_profile_and_the_spans_are_of_one_process(self):
        self.need_heap_profiler()
        client = self.record("--heap", "-o", "stacks.folded", "--", SERVER)
        client.wait_for_stage(HAS_ENDED)
        edition = client.edition()
        allocating = client.rows(edition, "select distinct upid from heap_profile_allocation")
        serving = client.rows(edition, "select upid from thread where name = 'acceptor'")
        self.end()
        self.assertEqual(allocating, serving)

    def test_an_output_with_no_timeline_leaves_the_history(self):
        client = self.record("-o", "stacks.folded", "--", SERVER)
        client.wait_for_stage(HAS_ENDED)
        self.assertEqual(client.rows(client.edition(), """select count(*) from slice
            where name glob 'GET *' or name glob 'POST *'"""), [(400,)])
        self.end()

    def test_it_does_not_stay_if_it_is_terminated_or_has_no_trace(self):
        client = self.record("--", "sh", "-c", f"{SERVER}; echo; exec cat")
        self.process.stdout.readline(), self.process.stdout.readline()
        self.process.terminate()
        self.assertEqual(self.process.wait(TIMEOUT), -signal.SIGTERM)
        self.assertEqual(self.files(), ["trace.fxt"])
        self.assertRaises(ConnectionRefusedError, client.edition)
        self.assertIn("recorded nothing", self.weft("record", "--view", "true",
                                                    status=UNUSABLE).stderr)

    def test_a_port_that_is_taken_stops_it_before_the_program_runs(self):
        client = self.record("--", "cat")
        before = self.files()
        self.assert_refused(["record", "--view", "--port", client.address.port, "--", SERVER],
                            "cannot listen")
        self.assertEqual(self.files(), before)
