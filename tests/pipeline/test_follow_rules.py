"""While following, rules have no second look, and make what they can of each event as it comes."""

import random

import fxt_builder as fxt
from ctf_builder import Classes, packet
from ctf_cases import CtfTest
from following import FolderFeed, Following, PipeFeed, PtyFeed
from live_client import Client
from support import TRACE, json_tables, sweep

SHOWN = ("ts", "kind", "name")


class RulesTest(CtfTest):
    def write_events(self, events):
        """Each event is a name and its fields; its time is ten times its place, from 10."""
        classes = Classes()
        self.encoded = [classes.event(10 * place, name, **fields)
                        for place, (name, fields) in enumerate(events, 1)]
        self.write_trace(classes.metadata(), packet(b"".join(self.encoded)))

    def follow(self, events, rules="- {events: '*', tid: $context.vtid}",
               command=("print", "--json")):
        self.write_events(events)
        self.rules = "--rules", self.write(rules.encode(), "rules.yaml")
        return Following(self, PipeFeed, *command, *self.rules, "--metadata", f"{TRACE}/metadata")

    def send_each(self, run, discards=()):
        """Each must show before the next is sent."""
        for place, event in enumerate(self.encoded):
            run.send(packet(event, 10 * (place + 1), discarded=sum(at <= place for at in discards)))
            run.wait_for(lambda: any(e["ts"] == 10 * (place + 1) for e in run.events()))

    def shown(self, run):
        run.finish()
        return [tuple(event.get(key) for key in SHOWN) for event in run.events()]


def begin(stem, name, tid=1):
    return f"{stem}_begin", {"vtid": tid, "name": name}


def end(stem, tid=1):
    return f"{stem}_end", {"vtid": tid}


def crossing_spans(seed):
    rng, events, depths = random.Random(seed), [], dict.fromkeys("abc", 0)
    for place in range(120):
        stem = rng.choice("abc")
        ends = depths[stem] and rng.random() < 0.55
        depths[stem] += -1 if ends else 1
        events.append(end(stem) if ends else begin(stem, f"{stem}{place % 7}"))
    return events


CATCH_ALL = "catch", "--slower-than", "0", "--around", "1000s", "--count", "1", "-o", "bad"


class Spans(RulesTest):
    def test_top_counts_a_span_that_moves_once(self):
        def counts(output):
            return sorted(row[:3] + row[-3:] for row in json_tables(output)[-1])

        for seed in sweep(4):
            with self.follow(crossing_spans(seed), command=("top", "--json")) as run:
                run.send_in_pieces(self.read(f"{TRACE}/stream0"), seed)
                self.assertEqual(counts("\n".join(run.finish()).encode()),
                                 counts(self.weft("top", "--json", *self.rules, TRACE).stdout))

    def test_a_snapshot_has_a_span_that_moves_once(self):
        sql = "select ts, dur, name from slice order by ts"
        for seed in sweep(4):
            with self.follow(crossing_spans(seed), command=CATCH_ALL) as run:
                run.send_in_pieces(self.read(f"{TRACE}/stream0"), seed)
                [line] = run.finish()
            self.assertEqual(self.rows(sql, line.split(":")[0]), self.rows(sql, *self.rules, TRACE))

    def test_spans_that_overlap_show_at_once(self):
        events = [begin("a", "a1"), begin("b", "b1"), end("a"), end("b"),
                  begin("a", "a2"), begin("b", "b2"), end("a"), end("b")]
        with self.follow(events) as run:
            self.send_each(run)
            self.assertEqual(self.shown(run), [
                (10 * place, kind, name) for place, (kind, name) in enumerate(
                    [(kind, f"{stem}{n}") for n in (1, 2) for kind in ("begin", "end")
                     for stem in "ab"], 1)])
            self.assertEqual(run.errors, [])

    def test_each_end_closes_the_last_begin_of_its_kind(self):
        for seed in sweep(12):
            rng, events, expected, open_names = random.Random(seed), [], [], {}
            for place in range(1, 200):
                stem, tid = rng.choice("abc"), rng.choice([1, 2])
                names = open_names.setdefault((stem, tid), [])
                if names and rng.random() < 0.55:
                    events.append(end(stem, tid))
                    expected.append((10 * place, "end", names.pop()))
                else:
                    names.append(f"span {place}")
                    events.append(begin(stem, names[-1], tid))
                    expected.append((10 * place, "begin", names[-1]))
            with self.follow(events) as run:
                run.send_in_pieces(self.read(f"{TRACE}/stream0"), seed)
                self.assertEqual(self.shown(run), expected, seed)

    def test_a_span_that_ends_inside_a_function(self):
        def call(edge, address):
            return f"lttng_ust_cyg_profile:func_{edge}", {"vtid": 1, "addr": address}

        events = [begin("a", "a"), call("entry", 16), end("a"), call("exit", 16)] * 2
        with self.follow(events) as run:
            self.send_each(run)
            shown = self.shown(run)
        function = shown[1][2]
        self.assertEqual([event[1:] for event in shown],
                         [("begin", "a"), ("begin", function), ("end", "a"), ("end", function)] * 2)

    def test_no_span_lasts_through_a_loss(self):
        events = [begin("a", "a1"), begin("b", "b1"), end("a"), begin("b", "b2"), end("b"),
                  end("b")]
        with self.follow(events) as run:
            self.send_each(run, discards=[3])
            self.assertEqual([name for _, kind, name in self.shown(run) if kind == "end"][:2],
                             ["a1", "b2"])
            self.assertNotIn("b1", [event.get("name") for event in run.events()[2:]])

    def test_begins_that_never_end_are_let_go(self):
        count = 20_000
        events = [begin("a", "first"), *[begin("b", "endless")] * count, end("b"), end("a")]
        with self.follow(events) as run:
            run.send(self.read(f"{TRACE}/stream0"))
            shown = self.shown(run)
        self.assertEqual((len(shown), shown[-2][1:]), (count + 3, ("end", "endless")))
        self.assertNotEqual(shown[-1][2], "first")


KERNEL = """
- {switch: run, tid: $task}
- {wakeup: ready, tid: $task}
- {object: created, kind: queue, id: $handle, name: $label}
- {wait: blocks, name: "queue ${queue[handle]}"}
"""


class Scheduling(RulesTest):
    def states(self, events):
        return [event.get("prev_state") for event in events if event["kind"] == "switch"]

    def test_a_thread_that_leaves_with_no_wait_is_not_said_to_be_preempted(self):
        events = [("run", {"task": 1}), ("created", {"handle": 8, "label": "rx"}),
                  ("blocks", {"handle": 8}), ("run", {"task": 2}), ("ready", {"task": 1}),
                  ("run", {"task": 1}), ("run", {"task": 2})]
        with self.follow(events, KERNEL) as run:
            self.send_each(run)
            shown = self.shown(run)
        self.assertIn((30, "wait", "queue rx"), shown)
        self.assertEqual(self.states(run.events())[1:], ["S", None, None])
        self.assertEqual(self.states(self.events(*self.rules, TRACE))[1:], ["S", "R+", "R+"])

    def test_a_state_that_only_later_events_tell_is_not_guessed(self):
        events = [("run", {"task": 1}), ("run", {"task": 2}), ("ready", {"task": 1}),
                  ("run", {"task": 1})]
        with self.follow(events, KERNEL) as run:
            self.send_each(run)
            self.assertEqual(self.states(run.events()), [None] * 3)
        self.assertEqual(self.states(self.events(*self.rules, TRACE))[1], "S")

    def test_a_snapshot_has_the_states_that_later_events_have_told(self):
        for between in 0, 12_000:  # which fill a block of the history
            events = [("run", {"task": 1}), ("blocks", {"handle": 8}), ("run", {"task": 2}),
                      ("ready", {"task": 1}), ("run", {"task": 3}), ("run", {"task": 1}),
                      ("job_begin", {}), ("job_end", {}), *[("tick", {})] * between,
                      ("ready", {"task": 2}), ("run", {"task": 2}), ("run", {"task": 3})]
            with self.follow(events, KERNEL, ("catch", "--slower-than", "0", "--around", "1000s",
                                              "--name", "job", "-o", "bad")) as run:
                run.send(packet(b"".join(self.encoded[:8]), 10))
                run.send(packet(b"".join(self.encoded[8:]), 90))
                [line] = run.finish()
            self.assertEqual(self.states(self.events(line.split(":")[0]))[1:4], ["S", "S", "R+"])


class LateStreams(RulesTest):
    """A thread goes to another CPU and back, and that CPU's stream is written later."""

    def follow_streams(self, command, first, late, last, rules=""):
        classes = Classes()
        first, late, last = (
            packet(b"".join(classes.event(ts, name, **fields) for ts, (name, fields) in events),
                   events[0][0], cpu=events is late) for events in (first, late, last))
        self.write_trace(classes.metadata(), first, b"")
        self.write(f"- {{events: '*', tid: $context.vtid}}\n{rules}".encode(), "rules.yaml")
        run = Following(self, FolderFeed, *command, "--rules", "rules.yaml")
        run.wait_for_line("inner")
        self.write(late, f"{TRACE}/stream1")
        run.wait_for_line("second")
        with open(self.folder / TRACE / "stream0", "ab") as file:
            file.write(last)
        run.wait_for_line("third")
        return run

    def test_top_gives_no_span_a_wrong_duration(self):
        for rules in "", "- {begin: a_begin, end: a_end, name: $name, key: $vtid}":
            run = self.follow_streams(
                ("top", "--json", "--interval", "50ms"),
                [(10, begin("a", "first")), (40, begin("a", "inner")), (45, end("a"))],
                [(20, end("a")), (30, begin("a", "second"))],
                [(70, end("a")), (80, begin("a", "third")), (87, end("a"))], rules)
            rows = json_tables("\n".join(run.finish()).encode())[-1]
            self.assertEqual({row[0]: row[2] for row in rows if row[2]}, {"inner": 5, "third": 7})
            self.assertIn("too late to be paired", "".join(run.errors))

    def test_the_page_takes_back_a_duration(self):
        classes = Classes()
        first, late = (
            packet(b"".join(classes.event(ts, name, **fields) for ts, (name, fields) in events),
                   events[0][0], cpu=cpu) for cpu, events in enumerate([
                       [(10, begin("a", "first")), (40, end("a")), (50, begin("a", "slow")),
                        (10**9, end("a"))],
                       [(20, end("a")), (30, begin("a", "second"))]]))
        self.write_trace(classes.metadata(), first, b"")
        rules = self.write(b"- {events: '*', tid: $context.vtid}", "rules.yaml")
        with Following(self, FolderFeed, "view", "--rules", rules) as run:
            run.wait_for_lines(1)
            client = Client(self, run.lines[0])
            client.wait_for_events(4)
            self.write(late, f"{TRACE}/stream1")
            client.wait_for_events(7)
            self.assertEqual(
                client.rows(client.edition(), "select name, dur from slice order by ts"),
                [("first", -1), ("second", -1), ("slow", 10**9 - 50)])


class Company(RulesTest):
    def test_metadata_leaves_a_trace_of_another_format_as_it_is(self):
        self.write_events([("tick", {"vtid": 1})])
        stream, metadata = f"{TRACE}/stream0", ("--metadata", f"{TRACE}/metadata")
        with Following(self, PtyFeed, "print", "--json", *metadata, "app.fxt") as run:
            run.wait_for_error("no trace yet")
            self.write(b"", "app.fxt")
            run.send(self.read(stream))
            run.wait_for_lines(1)
            self.write(fxt.trace(fxt.instant(5, "tock")), "app.fxt")
            run.wait_for_lines(2)
            self.assertEqual([name for _, _, name in self.shown(run)], ["tick", "tock"])
        misnamed = self.write(self.read(stream), "uart.json")
        self.assert_rows("select name from slice", [("tick",), ("tock",)], *metadata, misnamed,
                         "app.fxt")
