"""A query gives the same rows on weft's tables as on plain SQLite tables with the same content."""

import functools
import random
import statistics

import fxt_builder as fxt
import recording_builder as recorded
from support import WeftTest

ROWS = 9000  # more than two blocks of a column
NAMES = ["a", "A", "a ", "b", "12", "12.0", "1e1", "é", ""]
VALUES = [1, 12, 2.5, 12.0, "a", None, "A ", "12", " 012", "12.0", "0.3", 0.1 + 0.2, 3 - 4e-16,
          "3.0", 2**60, 2**60 + 1, 2.0**60, -7]
COLUMNS = {
    "slice": ["id", "ts", "dur", "track_id", "category", "name", "depth", "parent_id", "arg_set_id",
              "trace_id", "parent_trace_id", "root_trace_id", "parent_span", "result"],
    "args": ["id", "arg_set_id", "key", "flat_key", "int_value", "real_value", "string_value"],
    "counter": ["id", "ts", "track_id", "value"],
    "log": ["id", "ts", "utid", "level", "message", "slice_id"],
    "thread": ["utid", "tid", "name", "upid", "is_main_thread"],
    "thread_track": ["id", "utid", "name"],
}
ODD_VALUES = ["null", "0", "-1", "''", "'absent'", "'12'", "12", "12.0", "x'61'", "-0.5", "1e300",
              "-1e300", "9223372036854775807", "-9223372036854775808", "9223372036854775808.0"]
PATTERNS = ["'a*'", "'a%'", "'?'", "'_'", "'1*'", "'%'", "'[ab]*'", "'A'", "'*'"]
JOINS = [("slice", "id", "slice", "parent_id"), ("slice", "parent_id", "slice", "id"),
         ("slice", "parent_trace_id", "slice", "trace_id"), ("slice", "id", "slice", "parent_span"),
         ("slice", "trace_id", "slice", "root_trace_id"), ("slice", "ts", "slice", "ts"),
         ("slice", "dur", "slice", "name"), ("slice", "name", "slice", "dur"),
         ("slice", "name", "args", "key"), ("slice", "arg_set_id", "args", "arg_set_id"),
         ("args", "arg_set_id", "slice", "arg_set_id"), ("args", "int_value", "slice", "result"),
         ("args", "real_value", "slice", "dur"), ("thread_track", "id", "slice", "track_id"),
         ("log", "slice_id", "slice", "id"), ("slice", "ts", "counter", "ts"),
         ("slice", "name", "log", "message"), ("slice", "name", "args", "string_value")]


def random_id(rng):
    low = rng.randrange(1, 3000)
    return rng.choice([low] * 6 + [low + 2**64, low + 2**100, 2**64 - low])


@functools.cache
def random_trace():
    """Threads take turns in long runs, so times rise within a track but not within the table."""
    rng, records, clocks = random.Random(0), [], {}
    for turn in range(ROWS // 300):
        on = (1 + turn % 2, 1 + turn % 5)
        for _ in range(100):
            ts = clocks[on] = clocks.get(on, 0) + rng.randrange(40, 60)
            args = {rng.choice(NAMES): rng.choice(VALUES) for _ in "abc"}
            inside = [fxt.instant(ts + 1, rng.choice(NAMES), on=on, args=args,
                                  category=rng.choice(NAMES)),
                      fxt.counter(ts + 1, "c", {rng.choice("xy"): rng.randrange(20) / 2}, on=on),
                      recorded.span(rng.choice(NAMES), ts + 2, ts + rng.randrange(2, 20),
                                    random_id(rng), result=rng.randrange(-1, 2), on=on),
                      recorded.log(ts + 20, rng.choice(NAMES), rng.randrange(50), on=on)]
            records.append(recorded.span(rng.choice(NAMES), ts, ts + 30,
                                         rng.choice([None, random_id(rng), random_id(rng)]),
                                         *inside, parent=random_id(rng), on=on))
    return recorded.recording(*records, fxt.thread_name(1, 1, "a"), fxt.thread_name(2, 2, "12"))


def literal(rng, known):
    """Mostly a value of the column, in one of several guises."""
    value = rng.choice(known)
    if value is None or rng.random() < 0.2:
        return rng.choice(ODD_VALUES)
    if isinstance(value, str):
        return f"'{rng.choice([value, value, value.upper(), value + ' '])}'"
    return str(rng.choice([value, value, value + 1, float(value), value + 0.5, value - 0.5,
                           f"'{value}'", f"'{value}.0'", f"cast({value} as text)"]))


def condition(rng, column, known):
    a, b, c = (literal(rng, known) for _ in range(3))
    operator = rng.choice(["=", "=", "=", "<", "<=", ">", ">=", "!=", "is", "is not"])
    collation = rng.choice(["nocase", "rtrim", "binary"])
    return rng.choice([
        *[f"{column} {operator} {a}"] * 4, f"{a} {operator} {column}",
        f"{column} {operator} {a} collate {collation}", f"{column} between {a} and {b}",
        f"{column} in ({a}, {b}, {c})", f"{column} collate {collation} in ({a}, {b})",
        f"({column} = {a} or {column} > {b})", f"{column} is null",
        f"{column} {rng.choice(['glob', 'like'])} {rng.choice([a, *PATTERNS])}",
        f"{column} is not null"])


def fingerprint(*keys):
    """Stands for a set of rows, which would take long to print."""
    mixed = " + ".join(f"{key} * {1009 ** n}" for n, key in enumerate(keys))
    return f"count(*), sum({mixed}), sum(({mixed}) * ({mixed}) % 1000003)"


class Pushdown(WeftTest):
    def setUp(self):
        super().setUp()
        self.rng = random.Random(1)
        self.write(random_trace())
        tables = self.tables(f"select {', '.join(COLUMNS[name])} from {name}" for name in COLUMNS)
        self.assertEqual(len(tables[0]), ROWS)
        self.known = {name: dict(zip(COLUMNS[name], zip(*rows)))
                      for name, rows in zip(COLUMNS, tables)}

    def assert_same_answers(self, queries):
        """In a query, @ stands before the name of a table. ~ stands before a sum or a call that
        weft would give a hint for, which a plus prevents."""
        copies = [f"create table plain_{name} as select * from {name}" for name in COLUMNS]
        answers = self.tables(copies + [query.replace("@", prefix).replace("~", plus)
                                        for query in queries
                                        for prefix, plus in (("", ""), ("plain_", "+"))])
        pairs = list(zip(queries, answers[::2], answers[1::2], strict=True))
        self.assertEqual([pair for pair in pairs if pair[1] != pair[2]][:3], [])
        self.assertGreater(sum(bool(plain and plain[0][0]) for *_, plain in pairs), len(pairs) / 4)

    def where(self, table, alias, count):
        columns = self.rng.choices(COLUMNS[table], k=count)
        return " and ".join(condition(self.rng, f"{alias}.{column}", self.known[table][column])
                            for column in columns)

    def test_conditions(self):
        """One connection has them all, so the first ones scan and later ones find indexes."""
        tables = self.rng.choices(list(COLUMNS), (12, 3, 2, 2, 1, 1), k=800)
        self.assert_same_answers([
            f"select {fingerprint(COLUMNS[table][0])} from @{table} t"
            f" where {self.where(table, 't', self.rng.choice([1, 1, 2, 3]))}" for table in tables])

    def test_patterns(self):
        self.assert_same_answers([
            f"select {fingerprint('id')} from @{table} where {column} {operator} {pattern}"
            for table, column in (("slice", "name"), ("slice", "category"), ("args", "key"))
            for operator in ("glob", "like", "not glob") for pattern in PATTERNS])

    def test_joins(self):
        self.assert_same_answers([
            f"select {fingerprint('a.id', 'ifnull(b.id, 0)')} from @{outer} a {kind} join"
            f" @{inner} b on b.{inner_key} = a.{outer_key} {extra} where a.id % 401 < 3"
            for outer, outer_key, inner, inner_key in JOINS for kind in ("", "cross", "left")
            for extra in ("", "and " + self.where(inner, "b", 1))])

    def test_ranges_of_time_on_a_track(self):
        self.assert_same_answers([
            f"select {fingerprint('a.id', 'b.id')} from @slice a cross join @{table} b on {track}"
            f" b.ts {low} a.ts and b.ts {high} a.ts + a.dur where a.id % 401 = 7"
            for table, track in (("slice", "b.track_id = a.track_id and"), ("slice", ""),
                                 ("counter", ""))
            for low, high in ((">", "<"), (">=", "<="), (">=", "< 0.5 +"))])

    def test_groups_and_their_order(self):
        self.assert_same_answers([
            f"select {fingerprint(COLUMNS[table][0])}, {column} from @{table} t where {where}"
            f" group by {column} {order} limit 40"
            for table in COLUMNS for column in COLUMNS[table]
            for where, order in (("true", ""), (self.where(table, "t", 1), f"order by {column}"),
                                 (self.where(table, "t", 1), f"order by {column} desc"))] + [
            "select count(*), name from @slice group by name collate nocase having name = 'b'",
            "select count(distinct name), count(*) from (select distinct name from @slice)",
            """select count(*), sum(dur), tid from @slice join @thread_track t on t.id = track_id
               join @thread using (utid) group by utid""",
            """select count(*), b.name from @slice a join @slice b on b.parent_id = a.id
               group by b.name"""])

    def test_order_and_limit(self):
        self.assert_same_answers([
            f"select id from @slice t where {self.where('slice', 't', 1)}"
            f" order by {order} limit 5 offset 2"
            for order in ("id", "id desc", "ts, id", "name desc, id") * 10])

    def test_lists_from_a_select(self):
        columns = [("args", "string_value"), ("args", "int_value"), ("args", "real_value"),
                   ("args", "key"), ("slice", "name"), ("slice", "dur"), ("log", "message")]
        self.assert_same_answers([
            f"select {fingerprint('id')} from @{table} where {column} in"
            f" (select {other_column} from @{other} where id % 7 = 0)"
            for table, column in columns for other, other_column in columns] + [
            f"select {fingerprint('id')} from @args where {condition}" for condition in (
                "key in ('a', 'b') and string_value in (select int_value from @args)",
                "(string_value, key) in (select int_value, key from @args)",
                "string_value in ('a', null, x'61', 12)")])

    def test_the_nearest_in_time(self):
        rng, queries = self.rng, []
        for _ in range(120):
            table = rng.choice(["slice", "slice", "counter", "log"])
            same = rng.choice({"slice": ["b.track_id = a.track_id", "b.name = a.name",
                                         "b.depth = a.depth and b.category = a.category",
                                         "~b.ts + b.dur >= a.ts", "~b.ts + b.dur <= a.ts"],
                               "counter": ["b.track_id = (select max(track_id) from @counter)"],
                               "log": ["b.message = a.name"]}[table]
                              + ["true", self.where(table, "b", 1)])
            side = rng.choice(["<", "<=", ">", ">="])
            rows = f"from @{table} b where {same} and b.ts {side} a.ts"
            way = rng.choice(["asc", "desc"])
            nearest = rng.choice([f"{rng.choice(['min', 'max'])}(b.ts) {rows}",
                                  f"b.ts {rows} order by b.ts {way} limit 1 offset 3",
                                  f"b.id {rows} order by b.ts {way}, b.id {way} limit 1",
                                  f"b.id {rows} order by b.ts {way}, b.id limit 1"])
            queries.append(f"select sum(id * (select {nearest})) from @slice a"
                           f" where a.id in (select id from @slice where id % 1409 = 5)")
        self.assert_same_answers(queries)

    def test_the_nearest_among_a_list(self):
        lists = ["track_id in (select track_id from @slice)", "track_id in (a.track_id, 0, null)",
                 "track_id in (select id || '' from @thread_track union select 2.0)",
                 "name in ('a', '', 'absent', null, x'62')", "name in (12, 'b')",
                 "name in (a.name, 'é') and b.depth in (0, 7)", "depth in (select 1 where 0)",
                 "name in ('a', 'b') and b.track_id = a.track_id", "parent_id in (0, a.id)",
                 "category in ('a', '') and b.id > a.id and b.name glob '1*'"]
        self.assert_same_answers([
            f"""select sum(id * (select b.id from @slice b where b.{members} and b.ts {side} a.ts
                                 order by b.ts {way}, b.id {way} limit 1 offset {offset}))
                from @slice a where a.id in (1, 1414, 2823, 4232, 8999)"""
            for members in lists for side, way, offset in (("<=", "desc", 0), (">", "asc", 7))])

    def test_overlaps(self):
        overlaps = ["b.ts < a.ts + a.dur and ~b.ts + b.dur > a.ts",
                    "a.ts <= (~b.dur + b.ts) and (~a.ts + a.dur >= b.ts)",
                    "a.ts between b.ts and ~b.ts + b.dur",
                    "~b.ts + b.dur between a.ts - 0.5 and a.ts + 40",
                    "~b.ts + b.dur = a.ts + 29",
                    "b.ts >= a.ts and ~b.ts + b.dur <= a.ts + a.dur - 0.5",
                    "~max(a.ts, b.ts) <= min(a.ts + a.dur, b.ts + b.dur)",
                    "~min(b.ts + b.dur, a.name) > max(b.ts, a.ts)",
                    "not (~a.ts + a.dur < b.ts or a.ts >= b.ts + b.dur)",
                    "b.ts < 200 and ~b.ts + b.dur > a.depth - 1. and -b.dur",
                    "~b.ts + b.dur > a.name and b.ts < 200",
                    "~b.ts + b.dur > a.parent_id and b.ts < 200",
                    "~b.ts + a.dur > a.ts and b.ts < a.ts",
                    "not ~b.ts + b.dur > a.ts and b.ts > a.ts - 50",
                    "(b.id = 4 or ~b.ts + b.dur > a.ts) and b.ts < a.ts",
                    "b.depth between 0 and ~b.ts + b.dur > a.ts / 30000",
                    "~b.ts + b.dur > a.ts = 0 and b.ts > a.ts - 50"]
        self.assert_same_answers([
            f"select {fingerprint('a.id', 'ifnull(b.id, 0)')} from (select * from @slice"
            f" where id % 1409 < 2) a {kind} join @slice b on {overlap} {extra}"
            for overlap in overlaps for kind, extra in (
                ("cross", ""), ("left", "and b.name = 'a'"),
                ("cross", "and " + self.where("slice", "b", 1)))])

    def test_an_end_that_is_not_the_rows_own(self):
        self.assert_same_answers([
            f"""select {fingerprint('a.id', 'b.id')} from @slice a cross join ({view}) b
                on ~b.ts + b.dur > a.ts and b.ts < a.ts where a.id % 1409 = 5"""
            for view in ("select id, ts, 100 * dur dur from @slice",
                         "select id, ts + 100 ts, dur from @slice",
                         "select id, ts, ts dur from @slice where id < 99",
                         "select id, dur ts, ts dur from @slice")])

    def test_an_unfinished_span_ends_before_it_begins(self):
        self.write(fxt.trace(fxt.instant(9, "a"), fxt.begin(10, "b")))
        self.assert_rows("select a.name, b.name from slice a cross join slice b"
                         " on b.ts + b.dur <= a.ts and a.id != b.id", [("a", "b"), ("b", "a")])

    def test_an_outer_join_keeps_its_rows(self):
        self.assert_same_answers([
            f"""select count(*), count(b.id)
                from (select * from @slice where id % 4001 = 5 limit 3) c
                cross join @slice a {kind} join @thread b on {condition}"""
            for kind in ("left", "left outer", "full")
            for condition in ("~a.ts + a.dur > c.ts",
                              "~extract_arg(a.arg_set_id, 'a') = c.depth")])

    def test_joins_on_arguments(self):
        others = ["~extract_arg(a.arg_set_id, 'b')", "a.int_value", "a.real_value",
                  "a.string_value", "a.int_value + 0", "a.folded", "a.trimmed"]
        self.assert_same_answers([
            f"""select {fingerprint('a.id', 'ifnull(b.id, 0)')} from (
                    select *, string_value collate nocase folded, string_value collate rtrim trimmed
                    from @args where id in (select min(id) from @args group by display_value)) a
                {kind} join @slice b on {other} = ~extract_arg(b.arg_set_id, '{key}') {extra}"""
            for other in others
            for kind, key, extra in (("cross", "a", ""), ("left", "12", "and b.ts < 9000"),
                                     ("left", "absent", ""))])


class Effort(WeftTest):
    """A query's first condition fails it if the table offers a row that the rest need not see."""

    def assert_never_offered(self, needless, query):
        self.write(random_trace())
        trap = f"iif({needless}, abs(-9223372036854775807 - 1 + 0 * b.id), true)"
        # The first scans of a table go without an index.
        plain, trapped = self.tables([query.replace("TRAP", text) for text in ("true", trap)])
        self.assertEqual(plain, trapped)
        self.assertTrue(plain[0][0])

    def test_a_counters_value_at_each_span(self):
        for track in ("where TRAP and",
                      "where TRAP and b.track_id = (select min(track_id) from counter) and",
                      "where TRAP and b.track_id in (select id from counter_track) and",
                      "join counter_track t on t.id = track_id where TRAP and name glob '*x*' and"):
            self.assert_never_offered("b.ts < a.ts - 9000", f"""
                select sum((select value from counter b {track} b.ts <= a.ts
                            order by b.ts desc limit 1)) from slice a where a.ts < 25000""")

    def test_the_next_span(self):
        for same in "true", "b.track_id = a.track_id", "b.name = a.name", "b.name in ('a', 'b')":
            self.assert_never_offered("b.ts > a.ts + 5000", f"""
                select sum((select min(ts) from slice b where TRAP and {same} and b.ts > a.ts))
                from slice a""")

    def test_a_join_on_overlap(self):
        for table in "slice", "(select id, ts, dur from slice where name = 'a')":
            self.assert_never_offered("b.ts + b.dur < a.ts and a.ts > 1000", f"""
                select count(*) from slice a cross join {table} b
                where TRAP and b.ts < a.ts + a.dur and b.ts + b.dur > a.ts""")

    def test_other_spellings_of_an_overlap(self):
        for overlap in ("max(a.ts, b.ts) < min(a.ts + a.dur, b.ts + b.dur)",
                        "not (a.ts + a.dur <= b.ts or b.ts + b.dur <= a.ts)",
                        "b.ts >= a.ts and b.ts + b.dur <= a.ts + a.dur"):
            self.assert_never_offered("abs(b.ts - a.ts) > 100 and a.ts > 1000", f"""
                select count(*) from slice a cross join slice b
                where a.id < 900 and TRAP and {overlap}""")

    def test_a_with_that_is_used_twice(self):
        self.assert_never_offered("b.ts > a.ts + 5000", """
            with r as (select id, ts from slice s where s.name = 'a' and depth = 0)
            select sum((select min(ts) from r b where TRAP and b.ts > a.ts)) from r a""")

    def test_a_join_on_an_argument(self):
        self.assert_never_offered("extract_arg(b.arg_set_id, 'a') is null", """
            select count(*) from slice a cross join slice b
            where TRAP and extract_arg(a.arg_set_id, 'b') = extract_arg(b.arg_set_id, 'a')""")

    def test_a_join_on_an_argument_that_a_subquery_names(self):
        self.write(random_trace())
        a, b = (f"(select id, extract_arg(arg_set_id, '{key}') as k from slice)" for key in "ab")
        for query in (f"with a as {a}, b as {b} select count(*) from a join b on a.k = b.k",
                      f"select count(*) from {a} a join {b} b using (k)"):
            plan, [(count,)], [(expected,)] = self.tables([
                f"explain query plan {query}", query, """
                select count(*) from slice a join slice b
                on extract_arg(a.arg_set_id, 'a') = extract_arg(b.arg_set_id, 'b')"""])
            self.assertIn("AUTOMATIC", str(plan))
            self.assertEqual(count, expected)

    def test_columns_keep_the_names_that_were_written(self):
        column = "(select count(*) from slice b where b.ts + b.dur > a.ts)"
        result = self.weft("query", "--csv", "-q", f"select {column} from slice a limit 1",
                           self.write(random_trace()))
        self.assertEqual(result.stdout.decode().splitlines()[0], column)


class Deviation(WeftTest):
    def test_against_python(self):
        self.write(random_trace())
        far = "ts + 1700000000000000000"
        [[(ours, of_one)], times] = self.tables([
            f"select stddev({far}), stddev(iif(id = 1, ts, null)) from slice",
            f"select {far} from slice"])
        self.assertAlmostEqual(ours / statistics.stdev(ts for ts, in times), 1, 9)
        self.assertIsNone(of_one)
