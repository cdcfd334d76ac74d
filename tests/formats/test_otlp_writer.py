"""What `convert --to otlp` writes, by OTLP's specification, and one tree with libweft."""

import json
import os
import subprocess
import time

from otlp_builder import EPOCH, as_line, request, span, spans_in
from support import TRACE, WeftTest, environment


def event(phase, name, ts, **more):
    return {"ph": phase, "name": name, "ts": ts, "pid": 7, "tid": 8, **more}


def with_ids(name, ts, dur, id, parent, root):
    return event("X", name, ts, dur=dur,
                 args={"weft_id": id, "weft_parent": parent, "weft_root": root})


def attributes(holder):
    return {pair["key"]: pair["value"] for pair in holder.get("attributes", [])}


class OtlpTest(WeftTest):
    def convert(self, *source):
        return json.loads(self.weft("convert", "--to", "otlp-json", "-o", "-", *source).stdout)

    def convert_events(self, *events):
        return self.convert(self.write(json.dumps(events).encode()))


class Spans(OtlpTest):
    def test_spans_with_no_ids_get_them_by_nesting(self):
        spans = {s["name"]: s for s in spans_in(self.convert_events(
            event("X", "outer", 1, dur=9), event("X", "inner", 2, dur=3), event("i", "tick", 3),
            event("X", "next", 20, dur=1), event("i", "alone", 30), event("B", "open", 25, tid=9)))}
        self.assertEqual(spans["inner"]["parentSpanId"], spans["outer"]["spanId"])
        self.assertEqual(spans["inner"]["traceId"], spans["outer"]["traceId"])
        self.assertEqual(spans["inner"]["events"], [{"timeUnixNano": "3000", "name": "tick"}])
        self.assertEqual(len({s["traceId"] for s in spans.values()}), 4)
        self.assertEqual(len({s["spanId"] for s in spans.values()}), 5)
        for each in spans.values():
            self.assertRegex(f"{each['traceId']} {each['spanId']}", "^[0-9a-f]{32} [0-9a-f]{16}$")
        self.assertEqual(spans["open"]["endTimeUnixNano"], "30000")
        self.assertEqual(attributes(spans["open"]), {"thread.id": {"intValue": "9"},
                                                     "weft_unfinished": {"boolValue": True}})

    def test_ids_that_are_used_again_become_distinct(self):
        spans = spans_in(self.convert_events(*(
            each for ts in (0, 100) for each in (
                with_ids("packet", ts, 50, 7, 0, 7), with_ids("try", ts + 1, 9, 8, 7, 7),
                with_ids("try", ts + 20, 9, 8, 7, 7), with_ids("send", ts + 21, 1, 9, 8, 7)))))
        starts = {(s["traceId"], s["spanId"]): int(s["startTimeUnixNano"]) // 1000 for s in spans}
        self.assertEqual(starts[f"{7:032x}", f"{7:016x}"], 0)
        self.assertEqual({starts[s["traceId"], s["spanId"]]: starts[s["traceId"], s["parentSpanId"]]
                          for s in spans if s["name"] != "packet"},
                         {1: 0, 20: 0, 21: 20, 101: 100, 120: 100, 121: 120})

    def test_arguments_and_flows(self):
        first, second = spans_in(self.convert_events(
            event("B", "send", 1, args={"n": 1, "big": 2**63, "tree": {"a": [None, 0.5]}}),
            event("s", "hop", 2, id=5), event("E", "send", 3, args={"n": 2, "weft_result": -5}),
            event("X", "take", 4, dur=3), event("f", "hop", 5, id=5, bp="e")))
        self.assertEqual(first["status"], {"code": 2})
        self.assertEqual(len(first["attributes"]), 5)
        self.assertEqual(attributes(first), {
            "n": {"intValue": "2"}, "big": {"stringValue": str(2**63)},
            "tree": {"kvlistValue": {"values": [
                {"key": "a", "value": {"arrayValue": {"values": [{}, {"doubleValue": 0.5}]}}}]}},
            "thread.id": {"intValue": "8"}, "weft_result": {"intValue": "-5"}})
        self.assertEqual(second["links"], [{key: first[key] for key in ("traceId", "spanId")}])

    def test_a_log_in_a_span_keeps_its_origin(self):
        log = event("i", "log", 4, args={"weft_message": "up", "weft_name": "main"})
        [resource] = self.convert_events(event("X", "start", 1, dur=9), log)["resourceSpans"]
        [written] = resource["scopeSpans"][0]["spans"][0]["events"]
        self.assertEqual(attributes(written)["weft_name"], {"stringValue": "main"})

    def test_logs_outside_spans_are_records(self):
        log = event("i", "log", 4, args={"weft_message": "up", "weft_level": "warning"})
        [resource] = self.convert_events(log)["resourceLogs"]
        [record] = resource["scopeLogs"][0]["logRecords"]
        self.assertEqual((record["severityNumber"], record["body"]), (13, {"stringValue": "up"}))
        self.weft("convert", TRACE, "-o", "logs.otlp")
        self.assertEqual(self.read("logs.otlp")[0], 1 << 3 | 2)  # LogsData.resource_logs
        self.assert_rows("select ts, level, message from log", [(4000, "warning", "up")],
                         "logs.otlp")

    def test_losses_are_told_and_kept(self):
        self.write(json.dumps([event("C", "level", 1, args={"n": 1}),
                               event("X", "a", 1, dur=-1)]).encode())
        for name in ("out.otlp", "out.otlp.json"):
            self.assertIn("counters", self.weft("convert", TRACE, "-o", name, status=3).stderr)
            self.assertEqual(self.stats(name), {"earlier_losses": 1})


class WithLibweft(OtlpTest):
    TRACE_ID, CALLER = 0x4bf92f3577b34da6a3ce929d0e0e4736, 0x00f067aa0ba902b7

    def relay(self, header):
        """Gives the header that a libweft service hands on."""
        return subprocess.run([os.environ["SCENARIO"], "relay", header], cwd=self.folder, text=True,
                              env=environment(WEFT_TRACE="relay.fxt"), check=True,
                              stdout=subprocess.PIPE).stdout.strip()

    def tree(self, id, *traces):
        return [(len(line) - len(line.lstrip()), *line.split()[:4])
                for line in self.lines("tree", "--id", id, *traces)[1:]]

    def test_either_may_call_the_other(self):
        for header in ("none", f"00-{self.TRACE_ID:032x}-{self.CALLER:016x}-01"):
            before = time.time_ns() - EPOCH
            onward = self.relay(header)
            after = time.time_ns() - EPOCH
            trace, relay = (int(digits, 16) for digits in onward.split("-")[1:3])
            self.write(as_line(request(
                front=[span("call", self.CALLER, before, after, trace=self.TRACE_ID)],
                back=[span("serve", 0xabcdef << 32, after - 9, after - 1, relay, trace)])))
            names = ["relay", "serve"] if header == "none" else ["call", "relay", "serve"]
            for id, traces in ((onward, [TRACE, "relay.fxt"]),
                               (f"{trace:032x}", ["relay.fxt", TRACE])):
                tree = self.tree(id, *traces)
                self.assertEqual([row[:2] for row in tree],
                                 [(2 * i, n) for i, n in enumerate(names)])
                self.assertEqual([int(digits, 16) for digits in tree[-1][2:4]], [trace, relay])

    def test_ids_are_the_headers_and_times_are_unix_times(self):
        onward = self.relay("none")
        [written] = spans_in(self.convert("relay.fxt"))
        self.assertEqual(f"00-{written['traceId']}-{written['spanId']}-01", onward)
        made = (self.folder / "relay.fxt").stat().st_mtime_ns
        self.assertAlmostEqual(int(written["startTimeUnixNano"]), made, delta=3600 * 10**9)
