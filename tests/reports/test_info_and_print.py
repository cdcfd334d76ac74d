"""`weft info` and `weft print`."""

import fxt_builder as fxt
import recording_builder as recorded
from fxt_samples import EVERYTHING, spans
from random_traces import as_fxt, brackets, completes, random_events
from support import PARTIAL, TRACE, WeftTest, environment


class Info(WeftTest):
    def test_range_and_threads(self):
        self.write(spans(3, start=100) + fxt.instant(7, "a", on=(1, 3)) + fxt.process_name(1, "app")
                   + fxt.thread_name(1, 2, "main"))
        info = self.info()
        self.assertEqual((info["start"], info["end"]), (7, 125))
        self.assertEqual([(s["file"], s["format"]) for s in info["sources"]], [(TRACE, "fxt")])
        self.assertCountEqual(
            info["threads"], [{"pid": 1, "process": "app", "tid": 2, "thread": "main", "events": 3},
                              {"pid": 1, "process": "app", "tid": 3, "thread": None, "events": 1}])
        self.assertRegex("\n".join(self.lines("info", TRACE)),
                         r"(?s)trace +fxt.*7 to 125 ns.*spans +3\n.*app +2 +main +3")

    def test_counts(self):
        self.write(EVERYTHING)
        self.assertEqual(self.info()["counts"],
                         {"spans": 4, "instants": 2, "counter_values": 2, "flow_steps": 3,
                          "logs": 1, "switches": 2, "wakeups": 1, "samples": 1, "blobs": 2,
                          "objects": 1, "heap_changes": 0, "waits": 0,
                          "kernel_events": 0})

    def test_a_file_that_is_out_of_order_is_counted_once(self):
        self.write(spans(2000, start=10) + fxt.instant(0, "early"))
        counts = self.info()["counts"]
        self.assertEqual((counts["spans"], counts["instants"]), (2000, 1))

    def test_an_empty_trace_has_no_range(self):
        info = self.info(self.write(fxt.trace()))
        self.assertEqual((info["start"], info["end"], info["threads"]), (None, None, []))

    def test_losses_and_damage(self):
        whole = recorded.recording(recorded.span("a", 1, 2, 1), dropped=17)
        info = self.info(self.write(whole + b"cut"), status=PARTIAL)
        self.assertCountEqual([(stat["severity"], stat["value"]) for stat in info["stats"]],
                              [("data_loss", 17), ("error", 1)])
        self.assertIn(f"trace: byte {len(whole)}:", info["messages"][0]["text"])


class Print(WeftTest):
    def test_each_event_once_in_order_of_time(self):
        for shape in (brackets, completes):
            events = random_events(shape, seed=1, shuffled=True)
            printed = self.events(self.write(as_fxt(events)))
            times = [line["ts"] for line in printed]
            self.assertEqual(times, sorted(times))
            self.assert_same_rows(
                [(line["kind"], line["ts"], (line["pid"], line["tid"]), line.get("dur", 0),
                  *line["args"].values()) for line in printed],
                [(event.kind, event.ts, event.thread, event.dur, event.serial) for event in events])

    def test_a_json_line(self):
        args = {"n": None, "i": -1, "u": fxt.uint64(2**64 - 1), "r": 0.1, "s": 'a"\n', "b": True}
        self.write(fxt.trace(fxt.complete(5, 8, "work", category="c", args=args)))
        self.assertEqual(self.events(),
                         [{"ts": 5, "kind": "complete", "name": "work", "category": "c", "pid": 1,
                           "tid": 2, "dur": 3, "args": args | {"u": 2**64 - 1}}])

    def test_text_has_the_layout_of_babeltrace(self):
        self.write(fxt.trace(fxt.instant(3723 * 10**9 + 4, "a", args={"k": 1, "s": 'x"\n'}),
                             fxt.instant(3725 * 10**9, "b")))
        east = environment(TZ="EAST-2")
        first, second = self.lines("print", "--clock-gmt", TRACE, env=east)
        self.assertTrue(first.startswith("[01:02:03.000000004] (+?.?????????) a: {"), first)
        self.assertTrue(first.endswith(r'}, { k = 1, s = "x\"\n" }'), first)
        self.assertTrue(second.startswith("[01:02:05.000000000] (+1.999999996) b: {"), second)
        self.assertRegex(self.lines("print", TRACE, env=east)[0], r"^\[03:02:03\.")
