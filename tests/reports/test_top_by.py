"""`weft top --by` and `--callers`."""

import csv
import json
import random
from collections import Counter
from pathlib import Path

import fxt_builder as fxt
from profile_builder import Profile, span, spans
from support import TRACE, USAGE, WeftTest, json_tables

PROFILES = Path(__file__).resolve().parents[1] / "fixtures" / "profiles"
VALUES = [1, 1.0, "1", -7, 2.5, True, None, "", "=1+1", 'a,"b"\n', "é"]
SPLIT = """
select name, extract_arg(arg_set_id, '{key}'), count(*), sum(max(dur, 0)),
       max(nullif(dur, -1)), count(nullif(result, 0)), sum(dur < 0),
       percentile(nullif(dur, -1), 50)
from slice where {condition} group by 1, 2"""


def complete(name, ts, dur, **args):
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": 1, "tid": 2, "args": args}


def random_events(rng):
    def args():
        value = rng.choice(VALUES)
        return rng.choice([{}, {"k": value}, {"deep": {"list": [0, value]}, "k": 3}])

    events, depths = [], Counter()
    for ts in range(600):
        tid = rng.randrange(2, 5)
        ends = depths[tid] > 0 and rng.random() < 0.5
        depths[tid] += -1 if ends else 1
        edge = {"ph": "E", "args": args() | {"weft_result": rng.randrange(2)}} if ends else {
            "ph": "B", "name": rng.choice("abc"), "args": args()}
        events.append({"ts": ts, "pid": 1, "tid": tid, **edge})
    return events


class Top(WeftTest):
    def top(self, *options, trace=TRACE):
        [table] = json_tables(self.weft("top", "--json", *options, trace).stdout)
        return table


class By(Top):
    def write_events(self, events):
        self.write(json.dumps(events).encode())

    def test_random_spans_as_sql_groups_them(self):
        for seed in range(3):
            self.write_events(random_events(random.Random(seed)))
            for key, options, condition in (
                    ("args.k", [], "1"), ("deep.list[1]", ["--name=a"], "name = 'a'"),
                    ("k", ["--from=300us"], "dur < 0 or ts + dur >= 300000")):
                rows = self.top("--by", key, *options)
                sql = SPLIT.format(key="args." + key.removeprefix("args."), condition=condition)
                self.assert_rows(sql, [(*row[:4], *row[7:], row[5]) for row in rows])
                own = Counter()
                for row in rows:
                    own[row[0]] += row[4]
                self.assertEqual(list(own.items()),
                                 [(row[0], row[3]) for row in self.top(*options)])

    def test_people_get_the_lightest_values_joined(self):
        self.write_events([complete("a", 1000 * n, n, k=n) for n in range(1, 30)])
        lines = self.lines("top", "--by=k", TRACE)
        self.assertEqual([line.split()[1] for line in lines[1:-1]],
                         [str(n) for n in range(29, 9, -1)])
        self.assertRegex(lines[-1],
                         r"a +\(9 others\) +9 +45.0 us +45.0 us +5.00 us +8.92 us +9.00 us")
        self.assertEqual(len(self.top("--by=k")), 29)

    def test_text_stays_text(self):
        self.write_events([complete("a", 0, 2, count="=1+1"), complete("a", 5, 1, count='x,"y')])
        rows = csv.reader(self.weft("top", "--by=count", "--excel", TRACE).stdout
                          .decode("utf-8-sig").splitlines())
        self.assertEqual([row[1:3] for row in rows],
                         [["args.count", "count"], ["'=1+1", "1"], ['x,"y', "1"]])

    def test_a_pointer_is_in_hex(self):
        self.write(fxt.trace(fxt.complete(1, 5, "a", args={"lock": fxt.pointer(0xbeef)})))
        self.assertEqual(self.top("--by=lock")[0][:3], ("a", "0xbeef", 1))

    def test_an_unsigned_number_is_whole(self):
        self.write(b'[{"ph":"X","name":"a","ts":1,"dur":1,"args":{"id":18446744073709551614}}]')
        self.assertEqual(self.top("--by=id")[0][:3], ("a", "18446744073709551614", 1))

    def test_labels_as_go_sums_them(self):
        routes = json.loads((PROFILES / "answers.json").read_text())["cpu routes"]
        for options in ([], ["--functions"]):
            rows = self.top("--by=route", *options, trace=PROFILES / "cpu.pprof")
            self.assertEqual({row[1]: row[4] for row in rows if row[0] == "main.spin"}, routes)

    def test_labels_of_allocations(self):
        heap, own = PROFILES / "heap.pprof", Counter()
        for _, size, weight, *_ in self.top("--by=bytes", trace=heap):
            own[size] += weight
        self.assert_rows("select extract_arg(label_set_id, 'bytes'), sum(size) "
                         "from heap_profile_allocation where size > 0 group by 1",
                         own.items(), heap)

    def test_refusals(self):
        self.write_events([complete("a", 0, 2, route="/", http={"status": 200})])
        self.assert_refused(["top", "--by=rout", TRACE], 'argument "rout"; did you mean "route"')
        self.assert_refused(["top", "--by=http", TRACE], 'did you mean "http.status"')
        self.assert_refused(["top", "--by=route", "--functions", TRACE], "no sample or allocation")
        self.assert_refused(["top", "--by=route", "--of=wall", TRACE], "takes no --by", USAGE)
        for option in ("--by=route", "--callers=a"):
            self.assert_refused(["top", option, "--follow", TRACE], "cannot follow", USAGE)


class Callers(Top):
    def test_random_stacks_with_recursion(self):
        rng, profile = random.Random(5), Profile()
        own, total, whole = Counter(), Counter(), Counter()
        for _ in range(400):
            stack = rng.choices("abcd", k=rng.randrange(1, 9))
            profile.sample(stack, tid=rng.randrange(2, 5))
            calls = [call for call in zip(stack, [None, *stack]) if call[0] != call[1]]
            own[calls[-1]] += 1
            total.update(set(calls))
            whole.update(set(stack))
        self.write(profile.bytes())
        rows = self.top("--callers=[ab]")
        self.assert_same_rows([row[:4] for row in rows], [
            (*call, own[call], total[call]) for call in total if call[0] in "ab"])
        for function, *_, weight, percent in rows:
            self.assertAlmostEqual(percent, 100 * weight / whole[function], delta=0.0051)

    def test_a_name_is_taken_before_a_glob(self):
        self.write(Profile().sample(["a", "(*T).f"]).sample(["b", "(BigT).f"]).bytes())
        self.assertEqual(self.top("--callers=(*T).f"), [("(*T).f", "a", 1, 1, 100)])
        self.assert_refused(["top", "--callers=Big", TRACE], r'did you mean "\(BigT\).f"')

    def test_allocations(self):
        self.write(Profile().dump(1, {("a", "new"): (30, 20), ("b", "new"): (10, 0)}).bytes())
        self.assertEqual(self.top("--callers=new"),
                         [("new", "a", 30, 30, 75), ("new", "b", 10, 10, 25)])

    def test_spans(self):
        self.write(spans(span("a", 0, 100, span("f", 10, 70, span("f", 20, 40, span("g", 25, 30)))),
                         span("f", 200, 220)))
        self.assertEqual(self.top("--callers=f"), [("f", "a", 55, 60, 75), ("f", None, 20, 20, 25)])
