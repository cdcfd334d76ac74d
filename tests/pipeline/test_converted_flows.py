"""A conversion keeps flow events, and they make the same arrows."""

import json
import random

import fxt_builder as fxt
from json_cases import ARROWS, JsonTest, event
from support import PARTIAL, TRACE, sweep

OUTPUTS = ("out.fxt", "out.json", "out.ctf")
STEPS = (fxt.FLOW_BEGIN, fxt.FLOW_STEP, fxt.FLOW_END)


def random_records(rng):
    """Few ids, in two processes, inside spans and outside. No two threads share a time."""
    for tid, pid in ((1, 1), (2, 1), (3, 3)):
        depth, ts, on = 0, tid, (pid, tid)
        for number in range(60):
            ts += rng.choice([0, 3, 3, 3])
            what, name = rng.choice("BBEEEiffff"), f"{tid}_{number}"
            if what == "f":
                yield fxt.event(rng.choice(STEPS), ts, name, rng.randrange(3), on=on,
                                category=rng.choice("ab"), args={"number": number})
            elif what == "i":
                yield fxt.instant(ts, name, on=on)
            elif what == "B" or depth:
                depth += 1 if what == "B" else -1
                yield fxt.begin(ts, name, on=on) if what == "B" else fxt.end(ts, on=on)


class ConvertedFlows(JsonTest):
    def named_flow_events(self, trace):
        return [(each["ts"], each["tid"], each["category"], each["name"], each["args"]["number"])
                for each in self.events(trace) if "number" in each.get("args", {})]

    def test_random_flows(self):
        for seed in sweep(25):
            self.write(fxt.trace(*random_records(random.Random(seed))))
            arrows, events = self.rows(ARROWS), self.named_flow_events(TRACE)
            self.assertTrue(arrows and events)
            for output in OUTPUTS:
                with self.subTest(seed=seed, output=output):
                    self.weft("convert", TRACE, "-o", output)
                    self.weft("convert", output, "-o", "back.fxt")
                    self.assert_same_rows(self.named_flow_events("back.fxt"), events)
                    self.assert_same_rows(map(frozenset, self.rows(ARROWS, "back.fxt")),
                                          map(frozenset, arrows))

    def test_a_flow_has_one_name_in_json(self):
        """The Trace Event Format joins flow events by their category, name and id."""
        self.write(fxt.trace(*(record for ts, step in enumerate(STEPS, 1) for record in (
            fxt.begin(ts * 10, "span"), fxt.event(step, ts * 10 + 1, f"step {ts}", 7, category="c"),
            fxt.end(ts * 10 + 2)))))
        self.weft("convert", TRACE, "-o", "out.json")
        self.assertEqual([(each["ph"], each["cat"], each["name"], each["id"], each.get("args"))
                          for each in json.loads(self.read("out.json")) if each["ph"] in "stf"],
                         [("s", "c", "step 1", "7", None),
                          ("t", "c", "step 1", "7", {"weft_name": "step 2"}),
                          ("f", "c", "step 1", "7", {"weft_name": "step 3"})])

    def test_names_that_perfetto_cannot_hold_are_a_loss(self):
        self.save([event("s", 1, "frame", id=1)])
        result = self.weft("convert", "--strict", TRACE, "-o", "out.pftrace", status=PARTIAL)
        self.assertIn("names of flow events", result.stderr)
