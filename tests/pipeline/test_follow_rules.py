"""While following, rules have no second look, and make what they can of each event as it comes."""

import random

import fxt_builder as fxt
from ctf_builder import Classes, packet
from ctf_cases import CtfTest
from following import Following, PipeFeed, PtyFeed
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

    def test_states_and_names_are_those_of_the_file(self):
        events = [("run", {"task": 1}), ("created", {"handle": 8, "label": "rx"}),
                  ("blocks", {"handle": 8}), ("run", {"task": 2}), ("ready", {"task": 1}),
                  ("run", {"task": 1}), ("run", {"task": 2})]
        with self.follow(events, KERNEL) as run:
            self.send_each(run)
            shown = self.shown(run)
        self.assertIn((30, "wait", "queue rx"), shown)
        self.assertEqual(self.states(run.events()), self.states(self.events(*self.rules, TRACE)))
        self.assertEqual(self.states(run.events())[1:], ["S", "R+", "R+"])

    def test_a_state_that_only_later_events_tell_is_not_guessed(self):
        events = [("run", {"task": 1}), ("run", {"task": 2}), ("ready", {"task": 1}),
                  ("run", {"task": 1})]
        with self.follow(events, KERNEL) as run:
            self.send_each(run)
            self.assertEqual(self.states(run.events()), [None] * 3)
        self.assertEqual(self.states(self.events(*self.rules, TRACE))[1], "S")

    def test_a_snapshot_knows_that_a_thread_which_seemed_preempted_had_blocked(self):
        events = [("run", {"task": 1}), ("blocks", {"handle": 8}), ("run", {"task": 2}),
                  ("ready", {"task": 1}), ("run", {"task": 1}), ("job_begin", {}), ("job_end", {}),
                  ("ready", {"task": 2}), ("run", {"task": 2})]
        with self.follow(events, KERNEL, ("catch", "--slower-than", "0", "--around", "1000s",
                                          "--name", "job", "-o", "bad")) as run:
            run.send(packet(b"".join(self.encoded[:6]), 10))
            run.send(packet(b"".join(self.encoded[6:]), 70))
            [line] = run.finish()
        self.assertEqual(self.states(self.events(line.split(":")[0]))[1:3], ["S", "S"])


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
