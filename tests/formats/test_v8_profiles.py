"""V8's profiles in each of their containers, and Chrome's other samples."""

import json
import random
from collections import Counter
from itertools import accumulate

import perfetto_builder as pb
from following import PipeFeed, followed_lines
from profile_reading import FIXTURES, ProfileTest, fixture
from support import PARTIAL, TRACE, sweep

OF_NODE = json.loads(fixture("work.cpuprofile.gz"))


def node(number, name, **more):
    return {"id": number, "callFrame": {"functionName": name}, **more}


def event(name, ts, data, tid=2, id="0x1"):
    return {"ph": "P", "name": name, "ts": ts, "pid": 1, "tid": tid, "id": id,
            "args": {"data": data}}


def chunk(ts, samples, deltas, *nodes):
    data = {"cpuProfile": {"nodes": nodes, "samples": samples}, "timeDeltas": deltas}
    return event("ProfileChunk", ts, data, tid=3)


def as_protobuf(events):
    return b"".join(pb.thread(tid, 1, tid) for tid in (2, 3)) + b"".join(
        pb.event(None, 1000 * e["ts"], e["name"], e["tid"],
                 legacy=pb.legacy_event(phase=ord("P"), id=int(e["id"], 16)),
                 annotations=pb.annotation(name="data", json=json.dumps(e["args"]["data"])))
        for e in events)


def leaves_of(profile):
    """The time and the function of each sample, as the DevTools protocol defines them."""
    names = {each["id"]: each["callFrame"]["functionName"] for each in profile["nodes"]}
    return [(1000 * (profile["startTime"] + us), names[number])
            for us, number in zip(accumulate(profile["timeDeltas"]), profile["samples"])]


class V8Test(ProfileTest):
    def save(self, value):
        return self.write(json.dumps(value).encode())

    def stacks(self, *source, **options):
        return [(e["ts"], e.get("stack")) for e in self.events(*source, **options)
                if e["kind"] == "sample"]


class OfNode(V8Test):
    def test_each_sample_has_its_time_and_function(self):
        leaves = [(ts, stack.split(" < ")[0])
                  for ts, stack in self.stacks("--strict", FIXTURES / "work.cpuprofile.gz")]
        self.assert_same_rows([(ts, "" if name.startswith("(anonymous") else name)
                               for ts, name in leaves], leaves_of(OF_NODE))

    def test_the_trace_events_of_that_profile_give_the_same(self):
        trace = json.loads(fixture("node_trace.json.gz"))
        [own] = [e["id"] for e in trace["traceEvents"] if e["name"] == "Profile"
                 and e["args"]["data"]["startTime"] == OF_NODE["startTime"]]
        self.save([e for e in trace["traceEvents"] if e.get("id", own) == own])
        self.assertEqual(self.stacks(), self.stacks(FIXTURES / "work.cpuprofile.gz"))
        self.assert_rows("""select distinct name from cpu_profile_stack_sample
                            join thread using (utid)""", [("JavaScriptMainThread",)])

    def test_functions_have_their_lines_counted_from_one(self):
        self.assert_rows("""select name, line_number from stack_profile_symbol
                            where source_file = 'file:///app/work.js' and name not like '%:1)'""",
                         [("spin", 2), ("descend", 8), ("(anonymous work.js:12)", 12)],
                         FIXTURES / "work.cpuprofile.gz")

    def test_without_samples_the_counts_of_nodes_serve(self):
        self.save({key: OF_NODE[key] for key in ("nodes", "startTime", "endTime")})
        self.assertEqual(self.functions()["spin"][0], sum(
            each["hitCount"] for each in OF_NODE["nodes"]
            if each["callFrame"]["functionName"] == "spin"))
        self.assertIsNone(self.info()["start"])

    def test_however_it_is_saved_or_sent(self):
        content = json.dumps(OF_NODE, indent=1, sort_keys=True).encode()
        self.assert_same_however_saved(content)
        self.assertEqual(self.stacks(), self.stacks(FIXTURES / "work.cpuprofile.gz"))
        self.assertEqual(len(followed_lines(self, content, PipeFeed, 1, "print")),
                         len(OF_NODE["samples"]))

    def test_a_cut_file_keeps_the_samples_whose_times_are_lost(self):
        self.write(fixture("work.cpuprofile.gz")[:-200])
        times = [ts for ts, _ in self.stacks(status=PARTIAL)]
        self.assertEqual(len(times), len(OF_NODE["samples"]))
        self.assertEqual(self.stats(status=PARTIAL)["v8_times_lacking"], times.count(None))
        self.assertLess(set(times) - {None}, {ts for ts, _ in leaves_of(OF_NODE)})

    def test_a_damaged_node_loses_no_other(self):
        self.write(b'{"nodes": [{"id": 1, "callFrame": {"functionName": "f"}},\n{"id": 2, ?},'
                   b'{"id": 3, "callFrame": {"functionName": "g"}}], "startTime": 0,'
                   b'"samples": [1, 2, ?, 3], "timeDeltas": [1, 1, 1, 1]}')
        self.assertIn("line 2, column 11", self.weft("top", TRACE, status=PARTIAL).stderr)
        self.assertEqual(self.stacks(status=PARTIAL),
                         [(1000, "f"), (2000, "0x0"), (3000, "0x0"), (4000, "g")])
        self.assert_survives_damage(fixture("work.cpuprofile.gz"))


class Chunks(V8Test):
    def test_random_profiles_in_any_order_and_container(self):
        for seed in sweep(3):
            rng, stacks, now, expected = random.Random(seed), {1: []}, 100, []
            events = [event("Profile", 101, {"startTime": 100})]
            nodes = [node(1, "(root)")]
            for ts in range(200, 260):
                for _ in range(rng.randrange(1, 4)):
                    parent, name = rng.choice(list(stacks)), rng.choice("fgh")
                    stacks[len(stacks) + 1] = [name, *stacks[parent]]
                    nodes.append(node(len(stacks), name, parent=parent))
                samples = rng.choices(list(stacks)[1:], k=rng.randrange(30))
                deltas = [rng.randrange(-3, 99) for _ in samples]
                for number, delta in zip(samples, deltas):
                    expected.append((1000 * (now := now + delta), " < ".join(stacks[number])))
                # Enough text for workers to have some pieces.
                events += [chunk(ts, samples, deltas, *nodes) | {"cat": "c" * 15000}]
                nodes = []
            rng.shuffle(events)
            for content in json.dumps(events).encode(), as_protobuf(events):
                self.assert_same_rows(self.stacks(self.write(content)), expected)
                self.assert_rows("""select distinct tid from cpu_profile_stack_sample
                                    join thread using (utid)""", [(2,)])

    def test_protobuf_moves_the_start_to_the_clock_of_the_trace(self):
        self.write(pb.snapshot((pb.MONOTONIC, 1000), (pb.BOOTTIME, 501000)) + as_protobuf(
            [event("Profile", 600, {"startTime": 100}), chunk(700, [1], [5], node(1, "f"))]))
        self.assertEqual(self.stacks(), [(605000, "f")])

    def test_samples_find_their_spans_on_the_separate_tracks_of_chrome(self):
        self.write(pb.thread(2, 1, 2, separate=True) + pb.track(7, parent=2)
                   + pb.span(101000, 109000, "task", 2) + pb.span(102000, 108000, "frame", 7)
                   + as_protobuf([event("Profile", 100, {"startTime": 100}),
                                  chunk(700, [1, 1], [5, 9], node(1, "f"))]))
        self.weft("convert", TRACE, "-o", "out.pftrace")
        for source in TRACE, "out.pftrace":
            self.assert_rows("""select sample.ts, name from cpu_profile_stack_sample sample
                                left join slice on slice.id = slice_id""",
                             [(105000, "task"), (114000, None)], source)

    def test_without_its_start_a_profile_has_no_times(self):
        self.save([chunk(9, [2, 3], [1, 1], node(2, "f", parent=1), node(3, "g", parent=3))])
        self.assertEqual(self.stacks(), [(None, "f < 0x0"), (None, "g")])
        self.assertEqual(self.stats(), {"v8_times_lacking": 2, "stack_nodes_lacking": 2})

    def test_following_gives_the_samples(self):
        events = [event("Profile", 1, {"startTime": 1}), chunk(9, [1, 1], [2, 3], node(1, "f"))]
        content = json.dumps(events).encode()
        self.assertEqual(followed_lines(self, content, PipeFeed, 1, "print"),
                         self.lines("print", self.write(content)))


class StackFrames(V8Test):
    def test_members_come_in_any_order(self):
        members = [
            ("traceEvents", [
                {"ph": "P", "name": "cycles", "ts": 1, "pid": 1, "tid": 2, "sf": 7, "weight": 5},
                {"ph": "P", "name": "cycles", "ts": 2, "pid": 1, "tid": 2, "stack": ["main", "g"],
                 "weight": 10}]),
            ("samples", [{"cpu": 3, "tid": 2, "ts": 3, "name": "cycles", "sf": "7", "weight": 20}]),
            ("stackFrames", {"7": {"name": "f", "parent": "x"}, "x": {"name": "main"}})]
        for turn in range(3):
            self.save(dict(members[turn:] + members[:turn]))
            self.assertEqual(self.functions("--strict", TRACE),
                             {"f": [25, 25], "g": [10, 10], "main": [0, 35]})
            self.assertEqual(Counter((e["pid"], e["tid"], e.get("cpu")) for e in self.events()),
                             {(1, 2, None): 2, (1, 2, 3): 1})
