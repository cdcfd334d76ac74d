"""SPAN_JOIN and its left and outer forms, against a model that looks at each moment."""

import itertools
import random

import fxt_builder as fxt
from support import TRACE, WeftTest, sweep

KINDS = {"span_join": (False, False), "span_left_join": (True, False),
         "span_outer_join": (True, True)}
END = 24


def random_spans(rng, partitions):
    """Each is (ts, dur, partition, label), and those of a partition do not overlap."""
    spans = []
    for partition in partitions:
        ts = rng.randrange(4)
        while ts < END and rng.random() < 0.85:
            spans.append((ts, rng.choice([-1, 0, 1, 1, 2, 3, 7]), partition, len(spans) + 1))
            ts += max(spans[-1][1], 0) + rng.choice([0, 0, 1, 4])
    rng.shuffle(spans)
    return spans


def meets(a, b):
    return a[0] == b[0] or a[0] <= b[0] < a[0] + a[1] or b[0] <= a[0] < b[0] + b[1]


def model(left, right, keeps):
    """The rows (ts, dur, left label, right label) of one partition."""
    def state(ts):
        covering = (next((s[3] for s in side if s[0] <= ts < s[0] + s[1]), None)
                    for side in (left, right))
        return (*covering, sum(s[0] <= ts for s in left + right))

    for (a, b, _), run in itertools.groupby(range(END + 8), state):
        if a and b or a and keeps[0] or b and keeps[1]:
            moments = list(run)
            yield moments[0], len(moments), a, b
    for a, b in itertools.product(left, right):
        if min(a[1], b[1]) <= 0 and meets(a, b):
            yield max(a[0], b[0]), min(a[1], b[1]), a[3], b[3]
    for side, (own, others) in enumerate([(left, right), (right, left)]):
        for s in own:
            if keeps[side] and s[1] <= 0 and not any(meets(s, other) for other in others):
                yield s[0], s[1], *((None, s[3]) if side else (s[3], None))


def table(name, spans, is_partitioned):
    rows = "".join(f"; insert into {name} values {span}" for span in spans)
    view = "ts, dur, p," if is_partitioned else "ts, dur,"
    return (f"create table {name}(ts, dur, p, x){rows};"
            f" create view v{name} as select {view} x as {name}x from {name}")


class SpanJoin(WeftTest):
    def setUp(self):
        super().setUp()
        self.write(fxt.trace())

    def test_random_spans(self):
        statements, cases = [], []
        for seed, parted in itertools.product(sweep(12), itertools.product((0, 1), repeat=2)):
            rng, n = random.Random(f"{seed} {parted}"), len(cases)
            sides = [random_spans(rng, rng.sample(range(-1, 3), 3) if p else [0]) for p in parted]
            statements += [table(f"{c}{n}", s, p) for c, s, p in zip("ab", sides, parted)]
            arguments = ", ".join(f"v{c}{n}{' partitioned p' * p}" for c, p in zip("ab", parted))
            partitions = {s[2] for side, p in zip(sides, parted) if p for s in side}
            for kind, keeps in KINDS.items():
                statements += [f"create virtual table {kind}{n} using {kind}({arguments})",
                               f"select * from {kind}{n}"]
                cases.append((f"{seed} {kind}({arguments})", [
                    (*row[:2], *[partition] * any(parted), *row[2:])
                    for partition in (partitions if any(parted) else [0])
                    for row in model(*([s for s in side if not p or s[2] == partition]
                                       for side, p in zip(sides, parted)), keeps)]))
        for got, (label, expected) in zip(self.tables(statements), cases, strict=True):
            self.assert_same_rows(got, expected, label)

    def test_it_follows_its_tables_and_can_be_joined(self):
        query = "select k, (select sum(dur) from j where j.ax = k) from keys"
        self.assertEqual(self.tables([
            table("a", [(0, 5, 0, 1), (5, 4, 0, "2")], False), table("b", [(3, 9, 0, 1)], False),
            "create table keys(k integer); insert into keys values (1), (2), (3)",
            "create virtual table j using span_join(va, vb)", query, "update b set ts = 4", query,
            "drop table j"
        ]), [[(1, 2), (2, 4), (3, None)], [(1, 1), (2, 4), (3, None)]])

    def test_the_last_value_of_a_counter_has_no_duration(self):
        self.assert_rows(
            table("a", [(0, 9, 0, 1)], False) + "; create view c as select column1 as ts,"
            " lead(column1) over (order by column1) - column1 as dur from (values (2), (5));"
            " create virtual table j using span_join(va, c); select ts, dur from j",
            [(2, 3), (5, 0)])

    def test_errors(self):
        start = (table("a", [(0, 5, 7, 1), (4, 1, 7, 2)], True) + ";" + table("b", [], True) +
                 "; create view n as select null ts, 1 dur")
        for arguments, cause in (
                ("va partitioned p, vb partitioned p", "va at ts 0 and 4 overlap where p is 7"),
                ("a, b", "both a and b have a column p"), ("va", "takes two tables"),
                ("va partitioned p, vb partitioned bx", "partitioned by one column"),
                ("va partitioned q, n", "in va: no such column: q"),
                ("n, vb", "ts of n must be an integer, and is NULL"),
                ("slise, vb", "did you mean slice"), ("va by p, vb", "expected TABLE")):
            sql = f"{start}; create virtual table j using span_join({arguments}); select * from j"
            self.assert_refused(["query", "-q", sql, TRACE], cause)
