"""`weft why` on traces whose causes are known, since the test wrote them."""

import json
import random

from ctf_builder import Classes, packet
from schedule_builder import RUNNABLE, Schedule
from support import TRACE, USAGE, WeftTest

US = 1000


def requests(*each):
    """Each is its duration in microseconds and its arguments. Half of it is in a child."""
    events, ts = [], 0
    for number, (dur, args) in enumerate(each, 1):
        ids = {"weft_id": number, "weft_parent": 0, "weft_root": number}
        child = {"weft_id": -number, "weft_parent": number, "weft_root": number}
        events += [{"ph": "X", "name": name, "ts": ts, "dur": length, "pid": 1, "tid": 1, "args": a}
                   for name, length, a in (("request", dur, args | ids), ("put", dur / 2, child))]
        ts += dur + 1
    return json.dumps(events).encode()


def inversion():
    """The last of 20 requests waits for `low`, which waits for the CPU that `medium` has."""
    schedule = Schedule("high", "low", "medium")
    for start in range(0, 1900 * US, 100 * US):
        schedule.span(1, start + US, start + 11 * US, "request")
    schedule.span(1, 1990 * US, 3000 * US, "request")
    schedule.span(2, 1900 * US, 2995 * US, "hold")
    schedule.run(1, 0, 1995 * US)
    schedule.run(2, 1000 * US, 2100 * US, RUNNABLE)
    schedule.run(3, 2100 * US, 2900 * US, cpu=2)
    schedule.run(2, 2900 * US, 4000 * US)
    schedule.wake(2990 * US, 1, by=2)
    schedule.run(1, 2992 * US, 4000 * US)
    return schedule.bytes()


class WhyTest(WeftTest):
    def why(self, *options):
        [answer] = json.loads(self.weft("why", "--json", *options, TRACE).stdout)
        return answer

    def suspects(self, dur_of, seed=0, count=400):
        dice = random.Random(seed)
        args = [{"serial": number, "op": dice.choice(["get", "get", "put"]),
                 "bytes": dice.randrange(1000), "user": f"u{dice.randrange(50)}",
                 "cached": dice.random() < 0.5} for number in range(count)]
        self.write(requests(*((dur_of(each) + dice.randrange(20), each) for each in args)))
        return self.why("--name", "request")["arguments"]

    def test_it_names_the_thread_that_ended_the_wait_and_what_held_that_up(self):
        self.write(inversion())
        answer = self.why("--name", "request")
        self.assertEqual((answer["count"], answer["typical"], answer["slowest"]),
                         (20, 10 * US, 1010 * US))
        self.assertEqual([(c["state"], c["typical"], c["slowest"]) for c in answer["causes"]],
                         [("S", 0, 995 * US), ("Running", 10 * US, 13 * US), ("R", 0, 2 * US)])
        self.assertEqual([(d["thread"], d["span"], d["state"], d.get("rival"), d["slowest"])
                          for d in answer["causes"][0]["details"]],
                         [("low", "hold", "R", "medium", 800 * US),
                          ("low", "hold", "Running", None, 195 * US)])
        self.assertRegex("\n".join(self.lines("why", "--name", "request", TRACE)),
                         r'995 us +100% +request +blocked\n.*800 us +80% +for thread "low" '
                         r'in hold, waiting for a CPU that thread "medium" has\n')

    def test_filters_pick_the_spans_and_hide_no_cause(self):
        self.write(inversion())
        answer = self.why("--name", "request", "--tid", 101, "--from", "2995us")
        self.assertEqual(answer["count"], 1)
        self.assertEqual(answer["causes"][0]["details"][0]["thread"], "low")

    def test_the_parts_add_up(self):
        dice = random.Random(1)
        durations = [2 * round(dice.lognormvariate(4, 1)) + 2 * n for n in range(200)]
        self.write(requests(*((dur, {}) for dur in durations)))
        answer = self.why()
        slowest = sorted(durations)[-10:]
        self.assertEqual(answer["slowest"], sum(slowest) * US // 10)
        for group in ("typical", "slowest", "difference"):
            self.assertAlmostEqual(sum(c[group] for c in answer["causes"]), answer[group], delta=2)

    def test_one_request_is_a_story_in_order_of_time(self):
        self.write(requests((100, {}), (300, {})))
        story = self.why("--id", 2)
        self.assertEqual([(step["ts"], step["dur"], step["span"]) for step in story["path"]],
                         [(101 * US, 150 * US, "request > put"), (251 * US, 150 * US, "request")])
        self.assertEqual([line.split() for line in self.lines("why", "--id", 2, TRACE)[:4]],
                         [["request", "2", "took", "300", "us."], ["at", "for"],
                          ["0", "ns", "150", "us", "50%", "request", ">", "put"],
                          ["150", "us", "150", "us", "50%", "request"]])

    def test_failures_are_set_against_successes(self):
        self.write(requests(*((100, {"weft_result": 0, "shard": 1}) for _ in range(30)),
                            *((40, {"weft_result": 5, "shard": 2}) for _ in range(10))))
        answer = self.why("--failed", "--name", "request")
        self.assertEqual((answer["succeeded"], answer["failed"]), (100 * US, 40 * US))
        self.assertEqual(answer["arguments"],
                         [{"key": "args.shard", "value": 2, "share": 1, "share_of_others": 0}])

    def test_the_field_that_gives_the_result_is_no_cause_of_failure(self):
        classes = Classes()
        self.write(packet(b"".join(
            classes.event(100 * n, "try_begin", shard=n % 2) +
            classes.event(100 * n + 10, "try_end", result=n % 2) for n in range(60))), "ctf/stream")
        self.write(classes.metadata(), "ctf/metadata")
        [answer] = json.loads(self.weft("why", "--json", "--failed", "ctf").stdout)
        self.assertEqual([suspect["key"] for suspect in answer["arguments"]], ["shard"])

    def test_it_names_a_value_or_a_size_that_makes_spans_slow(self):
        [value] = self.suspects(lambda args: 900 if args["op"] == "put" else 100, count=1000)
        self.assertEqual((value["key"], value["value"], value["share"]), ("args.op", "put", 1))
        [size] = self.suspects(lambda args: 100 + args["bytes"])
        self.assertEqual(size["key"], "args.bytes")
        self.assertGreater(size["median"], 900)

    def test_it_names_no_argument_when_none_matters(self):
        for seed in range(20):
            dice = random.Random(-seed)
            self.assertEqual(self.suspects(lambda _: int(dice.paretovariate(2) * 100), seed), [])
        # The serial number tells only when the stall was.
        self.assertEqual(self.suspects(lambda args: 900 if args["serial"] > 375 else 100), [])

    def test_with_spans_alone_it_says_what_would_add_more(self):
        self.write(requests((100, {}), (300, {})))
        self.assertIn("--off-cpu", self.lines("why", TRACE)[-1])
        self.write(inversion())
        self.assertNotIn(b"--off-cpu", self.weft("why", TRACE).stdout)

    def test_it_says_why_it_has_no_answer(self):
        self.write(requests((100, {})))
        self.assert_refused(["why", "--name", "other", TRACE], "no span is selected")
        self.assert_refused(["why", "--id", 7, TRACE], "no span has the id 7")
        self.assert_refused(["why", "--failed", TRACE], "none of the 1 finished spans has failed")
        self.weft("why", "--id", 1, "--name", "request", TRACE, status=USAGE)
        self.write(b'[{"ph": "B", "name": "open", "ts": 1, "pid": 1, "tid": 1}]')
        self.assert_refused(["why", TRACE], "never ended")
