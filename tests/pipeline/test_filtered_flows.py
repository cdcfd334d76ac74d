"""A filter leaves exactly the arrows of the whole trace whose two slices it keeps."""

import random

import perfetto_builder as pb
from support import PARTIAL, TRACE, WHOLE, sweep
from json_cases import ARROWS, JsonTest, event

NAMES = "select name from slice"


def random_events(rng):
    """Slices have unique names. Flow events of different threads often share a time."""
    events = []
    for tid in (1, 2, 3):
        depth, ts = 0, 3
        for number in range(80):
            ts += rng.choice([0, 3, 3])
            ph = rng.choice("BBEEEisstff")
            if ph in "stf":
                events.append(event(ph, ts, "flow", tid=tid, id=rng.randrange(3),
                                    bp=rng.choice("e-")))
            elif ph != "E" or depth:
                depth += (ph == "B") - (ph == "E")
                name = "" if ph == "E" else f"{rng.choice('abc')}{tid}_{number}"
                link = {"bind_id": rng.randrange(2), "flow_in": rng.random() < 0.7,
                        "flow_out": True} if rng.random() < 0.3 else {}
                events.append(event(ph, ts, name, tid=tid, **link))
    return events


class FilteredFlows(JsonTest):
    def test_random_selections(self):
        for seed in sweep(12):
            rng = random.Random(seed)
            self.save(random_events(rng))
            whole = self.rows(ARROWS)
            self.assertTrue(whole)
            cut = rng.randrange(120)
            for options in (["--name=*"], ["--name=[ab]*"], ["--tid=1", "--tid=3"],
                            [f"--from={cut}us"], [f"--until={cut}us"],
                            [f"--from={cut}us", f"--until={cut + 30}us", "--name=[bc]*"]):
                with self.subTest(seed=seed, options=options):
                    names, arrows = self.tables([NAMES, ARROWS], *options, TRACE)
                    self.assert_same_rows(arrows, [(a, b) for a, b in whole
                                                   if (a,) in names and (b,) in names])
                    for output in ("piece.pftrace", "piece.json", "piece.fxt"):
                        self.weft("convert", *options, TRACE, "-o", output, status=(WHOLE, PARTIAL))
                        self.assert_same_rows(map(frozenset, self.rows(ARROWS, output)),
                                              map(frozenset, arrows), output)

    def test_a_dropped_slice_still_ends_its_flow(self):
        self.write(pb.span(1, 2, "a", 1, old_flows=[7]) + pb.span(3, 4, "b", 1, old_terminating=[7])
                   + pb.span(5, 6, "c", 1, old_flows=[7]))
        self.assert_rows(ARROWS, [("a", "b")])
        self.assert_rows(ARROWS, [], "--name=[ac]", TRACE)
        self.assertEqual(self.info("--name=[ac]", TRACE)["counts"]["flow_steps"], 0)
        self.assertEqual(len(self.events("--name=[ac]", TRACE)), 4)

    def test_a_flow_event_does_not_move_to_an_instant(self):
        self.save([event("B", 0, "a"), event("B", 1, "dropped"), event("i", 2, "i"), event("E", 2),
                   event("s", 2, id=1), event("E", 3), event("f", 4, id=1), event("i", 5, "b")])
        self.assert_rows(ARROWS, [("a", "b")], "--name=?", TRACE)
