"""OTLP is read as OpenTelemetry's JavaScript SDK sees it, whose view of fixtures/otlp is kept."""

import gzip
import json
import random
from collections import Counter

from following import FileFeed, Following, PipeFeed
from otlp_builder import (ENCODINGS, EPOCH, SHOP, as_line, as_protobuf, request, span, with_size)
from support import PARTIAL, TRACE, UNUSABLE, WHOLE, WeftTest, environment, sweep

EXPECTED = json.loads((SHOP / "shop.expected.json").read_text())
SPANS = """select s.name, p.name, s.category, hex_id(s.root_trace_id), hex_id(s.trace_id),
    hex_id(nullif(s.parent_trace_id, 0)), s.ts, s.ts + s.dur, s.result,
    coalesce(extract_arg(s.arg_set_id, 'span.kind'), 'internal')
    from slice s join process_track t on t.id = s.track_id join process p using (upid)
    where s.trace_id is not null"""
EVENTS = """select e.name, e.ts, hex_id(s.trace_id)
    from slice e join slice s on s.id = e.parent_span where e.trace_id is null"""
LINKS = """select hex_id(a.trace_id), hex_id(b.trace_id)
    from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"""
LOGS = """select l.ts, level, message, hex_id(s.trace_id), p.name from log l
    left join slice s on s.id = l.slice_id join thread using (utid) join process p using (upid)"""
ARGS = """select hex_id(trace_id), key, coalesce(int_value, real_value, string_value)
    from slice join args using (arg_set_id) where trace_id is not null"""
PROCESSES = "select name, attributes from process"


def shop(name):
    return (SHOP / f"shop.{name}").read_bytes()


def flat(attributes):
    for key, value in attributes.items():
        if isinstance(value, list):
            yield from ((f"{key}[{index}]", each) for index, each in enumerate(value))
        else:
            yield key, value


class AsTheSdkSeesIt(WeftTest):
    def check(self, trace):
        spans, events, links, logs, args, processes = self.tables(
            [SPANS, EVENTS, LINKS, LOGS, ARGS, PROCESSES], trace)
        self.assert_same_rows(spans, [
            (s["name"], s["service"], s["scope"], s["trace"], s["id"], s.get("parent"),
             int(s["start"]), int(s["end"]), s["status"] == "ERROR", s["kind"].lower())
            for s in EXPECTED["spans"]])
        self.assert_same_rows(events, [(event["name"], int(event["time"]), s["id"])
                                       for s in EXPECTED["spans"] for event in s["events"]])
        self.assert_same_rows(links, [(link, s["id"])
                                      for s in EXPECTED["spans"] for link in s["links"]])
        self.assert_same_rows(logs, [
            (int(log["time"]), {9: "info", 13: "warning", 17: "error"}[log["severity"]],
             log["body"] if isinstance(log["body"], str) else '{"closing":true,"open":[]}',
             log.get("span"), log["service"]) for log in EXPECTED["logs"]])
        self.assert_same_rows(
            [row for row in args if not row[1].startswith(("otel.", "span.", "w3c."))],
            [(s["id"], *pair) for s in EXPECTED["spans"] for pair in flat(s["attributes"])])
        self.assertLessEqual({("otel.scope.version", "1.2.0"), ("w3c.tracestate", "vendor=1"),
                              ("otel.status_description", "sold out"), ("otel.links[1].place", 1)},
                             {row[1:] for row in args})
        self.assertEqual({name: json.loads(attributes) for name, attributes in processes}, {
            "shop": {"service.name": "shop", "process.pid": 41, "k8s.ports": [80, 443], "load": .5},
            "stock": {"service.name": "stock", "service.instance.id": "stock-2"}})
        stats = self.stats(trace)
        self.assertEqual([stats.get(f"{what}_dropped", 0)
                          for what in ("attributes", "span_events", "links")],
                         list(map(sum, zip(*(s["dropped"] for s in EXPECTED["spans"])))))

    def test_each_framing(self):
        objects = [json.loads(shop(name)) for name in ("logs.json", "spans.json")]
        for name, content in {
            "bare": shop("spans.pb") + shop("logs.pb"),
            "prefixed": with_size(shop("logs.pb")) + with_size(b"") + with_size(shop("spans.pb")),
            "lines": gzip.compress(shop("spans.json") + b"\n" + shop("logs.json")),
            # Sorted, a scope comes after its logs.
            "pretty": json.dumps(objects, indent=1, sort_keys=True).encode("utf-16"),
        }.items():
            with self.subTest(name):
                self.check(self.write(content))

    def test_conversions_keep_it_all(self):
        self.write(shop("spans.pb") + shop("logs.pb"))
        for name in ("out.otlp", "out.otlp.json"):
            with self.subTest(name):
                self.weft("convert", TRACE, "-o", name)
                self.check(name)

    def test_dropped_counts_are_losses(self):
        self.assertIn("attributes", self.weft("top", "--strict", self.write(shop("spans.pb")),
                                              status=PARTIAL).stderr)


def backwards(value):
    if isinstance(value, dict):
        return {name: backwards(value[name]) for name in reversed(value)}
    return list(map(backwards, value)) if isinstance(value, list) else value


class Dialects(WeftTest):
    def test_a_resource_and_a_scope_may_follow_their_spans(self):
        both = backwards(request(a=[span("x", 1, 0, 5)], b=[span("y", 2, 1, 3, 1)]))
        for name, encode in ENCODINGS.items():
            with self.subTest(name):
                self.write(encode(both))
                self.assertEqual(sorted(row[:3] for row in self.rows(SPANS)),
                                 [("x", "a", "test"), ("y", "b", "test")])

    def test_what_protobufs_own_printer_writes(self):
        self.write(as_line({"batches": [{"scope_spans": [{"spans": [{
            "trace_id": "S/kvNXezTaajzpKdDg5HNg==", "span_id": "APBnqgupArc=", "name": "x",
            "kind": "SPAN_KIND_SERVER", "start_time_unix_nano": EPOCH,
            "end_time_unix_nano": EPOCH + 5, "status": {"code": "STATUS_CODE_ERROR"}}]}]}]}))
        self.assert_rows(SPANS, [("x", None, None, "4bf92f3577b34da6a3ce929d0e0e4736",
                                  "00f067aa0ba902b7", None, EPOCH, EPOCH + 5, 1, "server")])

    def test_metrics_are_counted(self):
        metrics = {"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "a"}, {}]}]}]}
        self.write(as_line(metrics) + as_line(request(a=[span("x", 1, 0, 5)])))
        self.assertEqual(self.stats(), {"otlp_metrics": 2})

    def test_a_span_with_no_end_is_unfinished(self):
        self.write(as_line(request(a=[span("x", 1, 9, 9) | {"endTimeUnixNano": "0"}])))
        self.assert_rows("select dur, result from slice", [(-1, None)])


def random_spans(rng, count):
    """Tuples of id, parent, service, start and end. Many times are equal."""
    spans = []
    for id in range(1, count + 1):
        parent = rng.choice([None, *spans[-6:]])
        start = max(parent[3] + rng.randrange(-1, 6), 0) if parent else rng.randrange(40)
        spans.append((id, parent[0] if parent else 0, rng.choice("aaab"), start,
                      start + rng.randrange(12)))
    return spans


def request_for(spans):
    return request(**{name: [span(f"s{id}", id, start, end, parent)
                             for id, parent, service, start, end in spans if service == name]
                      for name in "ab"})


def self_times(spans):
    """The nanoseconds in which none of a span's children in its service runs."""
    return {f"s{id}": sum(not any(p == id and s == service and a <= now < b
                                  for _, p, s, a, b in spans) for now in range(start, end))
            for id, _, service, start, end in spans}


class Concurrency(WeftTest):
    def top(self, *source, **options):
        return {row["name"]: row["self"]
                for row in json.loads(self.weft("top", "--json", *source, **options).stdout)}

    def test_only_children_nest_and_self_time_is_what_they_leave(self):
        for seed in sweep(8):
            rng = random.Random(seed)
            spans = random_spans(rng, 80)
            self.write(as_protobuf(request_for(rng.sample(spans, len(spans)))))
            with self.subTest(seed):
                rows = self.rows("""select s.trace_id, coalesce(p.trace_id, 0), s.ts, s.dur,
                    s.parent_id is null or s.parent_id = s.parent_span
                    from slice s left join slice p on p.id = s.parent_span""")
                self.assert_same_rows(rows, [(id, parent, EPOCH + start, end - start, True)
                                             for id, parent, _, start, end in spans])
                self.assertEqual(self.top(TRACE), self_times(spans))

    def test_self_time_outlasts_conversions_and_the_cache(self):
        spans = random_spans(random.Random(1), 60)
        self.write(as_protobuf(request_for(spans)))
        for name in ("out.pftrace", "out.fxt", "out.json", "out.otlp"):
            self.weft("convert", TRACE, "-o", name)
            self.assertEqual(self.top(name), self_times(spans), name)
        cached = environment(WEFT_CACHE=str(self.folder / "cache"), WEFT_CACHE_AFTER="0")
        for _ in range(2):
            self.assertEqual(self.top(TRACE, env=cached), self_times(spans))

    def test_children_side_by_side(self):
        self.write(as_line(request(
            a=[span("one", 2, 10, 50, 1), span("two", 3, 20, 80, 1), span("call", 4, 30, 70, 3),
               span("get", 1, 0, 100), span("other", 9, 5, 95, trace=7)],
            b=[span("serve", 5, 40, 60, 4)])))
        self.weft("convert", TRACE, "-o", "out.folded")
        stacks = dict(line.rsplit(" ", 1) for line in self.read("out.folded").decode().splitlines())
        self.assertEqual(stacks, {"a;get": "30", "a;get;one": "40", "a;get;two": "20",
                                  "a;get;two;call": "40", "a;other": "90", "b;serve": "20"})
        path = self.rows("""select s.name, sum(p.dur) from slice r, critical_path(r.id) p
                            join slice s on s.id = p.slice_id where r.name = 'get' group by 1""")
        self.assertEqual(dict(path), {"get": 40, "two": 20, "call": 20, "serve": 20})


class WhileFollowing(WeftTest):
    def test_each_request_shows_as_it_comes(self):
        for (name, encode), feed in zip(ENCODINGS.items(), (FileFeed, PipeFeed, FileFeed)):
            with self.subTest(name), Following(self, feed, "print", "--json") as run:
                for id in (1, 2, 3):
                    run.send_in_pieces(encode(request(a=[span(f"s{id}", id, id, 9)])), id, 6)
                    run.wait_for_lines(2 * id)
                run.finish()
                self.assertEqual([(e["name"], e["kind"], e["ts"] - EPOCH) for e in run.events()],
                                 [(f"s{id}", *edge) for id in (1, 2, 3)
                                  for edge in (("begin", id), ("end", 9))])

    def test_children_that_came_earlier_are_not_self_time(self):
        batches = ([span("one", 2, 10, 50, 1), span("other", 9, 20, 30)],
                   [span("two", 3, 5, 60, 1)], [span("get", 1, 0, 100), span("last", 4, 70, 80, 1)])
        with Following(self, PipeFeed, "top", "--json") as run:
            for spans in batches:
                run.send(as_line(request(a=spans)))
            rows = json.loads("".join(run.finish()))
        self.assertEqual({row["name"]: row["self"] for row in rows},
                         {"get": 35, "one": 40, "two": 55, "other": 10, "last": 10})


class Damage(WeftTest):
    REQUESTS = [request(**{service: [span(f"{service}{id}", 100 * number + id, id, 50,
                                          attributes={"http.route": "/a"}) for id in range(1, 9)]})
                for number, service in enumerate("abc")]
    NAMES = {f"{service}{id}" for service in "abc" for id in range(1, 9)}

    def names(self, content, status=PARTIAL):
        rows = self.rows(SPANS, self.write(content), status=status)
        self.assertEqual([name for name, service, *_ in rows if service != name[0]], [])
        return {row[0] for row in rows}

    def test_a_span_that_is_overwritten_is_all_that_is_lost(self):
        for name, encode in ENCODINGS.items():
            content = b"".join(map(encode, self.REQUESTS))
            at = content.index(b"b4") - 4
            with self.subTest(name):
                self.assertEqual(self.names(content[:at] + b"\xff" * 8 + content[at + 8:]),
                                 self.NAMES - {"b4"})

    def test_spans_outlive_the_start_of_their_request(self):
        for name, encode in ENCODINGS.items():
            first, second, third = map(encode, self.REQUESTS)
            with self.subTest(name):
                self.write(first + b"\xff" * 70 + second[second.index(b"test"):] + third)
                self.assert_same_rows(
                    [row[:2] for row in self.rows(SPANS, status=PARTIAL)],
                    [(each, None if each[0] == "b" else each[0]) for each in self.NAMES])

    def test_a_file_that_is_cut_keeps_its_whole_spans(self):
        for name, encode in ENCODINGS.items():
            content = b"".join(map(encode, self.REQUESTS))
            with self.subTest(name):
                self.assertEqual(self.names(content[:content.index(b"c3")]),
                                 {each for each in self.NAMES if each < "c3"})

    def test_a_collector_that_crashed_and_went_on(self):
        for name, encode in ENCODINGS.items():
            first, second, third = map(encode, self.REQUESTS)
            with self.subTest(name):
                self.assertEqual(self.names(first + second[:second.index(b"b3")] + third),
                                 {each for each in self.NAMES if not "b3" <= each < "c"})

    def test_messages_name_the_place(self):
        wrong = request(a=[span("x", 1, 0, 5) | {"parentSpanId": "?"}])
        content = as_line(self.REQUESTS[0]) + as_line(wrong)
        column = as_line(wrong).index(b'{"traceId"') + 1
        self.assertIn(f'trace:2:{column}: "parentSpanId" has a wrong value',
                      self.weft("top", self.write(content), status=PARTIAL).stderr)
        content = as_protobuf(self.REQUESTS[0])
        self.assertIn(f"trace: byte {len(content)}: ",
                      self.weft("top", self.write(content + b"\xff" * 30), status=PARTIAL).stderr)

    def test_random_damage(self):
        statuses = Counter()
        for seed in range(40):
            rng = random.Random(seed)
            content = bytearray(shop(rng.choice(["spans.pb", "spans.json", "logs.pb"])))
            for _ in range(3):
                at = rng.randrange(len(content))
                content[at:at + rng.randrange(9)] = rng.randbytes(rng.randrange(9))
            statuses[self.weft("convert", self.write(content), "--to", "otlp-json", "-o", "-",
                               status=(WHOLE, UNUSABLE, PARTIAL)).returncode] += 1
        self.assertGreater(statuses[PARTIAL], 30)
