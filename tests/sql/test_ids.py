"""Any spelling of an id is found by --id and in SQL."""

import json
import random
import sqlite3

from otlp_builder import as_line, request, span
from support import TRACE, USAGE, WeftTest

ROOT = "4bf92f3577b34da6a3ce929d0e0e4736"
UUID = "4bf92f35-77b3-4da6-a3ce-929d0e0e4736"
CALLER, GET, DIGITS = "00f067aa0ba902b7", "b7ad6b7169203331", "1234567890123456"
SIGNED = int(GET, 16) - 2**64


def header(id):
    return f"00-{ROOT}-{id}-01"


class Ids(WeftTest):
    def setUp(self):
        super().setUp()
        root = int(ROOT, 16)
        self.write(as_line(request(a=[
            span("get", int(GET, 16), 0, 50, int(CALLER, 16), root),
            span("digits", int(DIGITS, 16), 5, 9, int(GET, 16), root),
            span("real", 0x12e4567890123456, 10, 20, int(GET, 16), root),
            span("decimal", 9876543210987654, 60, 70, trace=1007)])))

    def test_the_option(self):
        whole = ["get", "digits", "real"]
        for id, names in {
            ROOT: whole, ROOT.upper(): whole, UUID: whole, GET: whole, SIGNED: whole,
            f"0x{GET}": whole, CALLER: whole, CALLER.lstrip("0"): whole, header("f" * 16): whole,
            DIGITS: whole[:2], f"traceparent: {header(DIGITS)}": whole[:2],
            9876543210987654: ["decimal"], 1007: ["decimal"], f"{1007:032x}": ["decimal"],
        }.items():
            with self.subTest(id):
                lines = self.lines("tree", f"--id={id}", TRACE)
                self.assertEqual([line.split()[0] for line in lines], ["name", *names])
        for id in (ROOT, GET, header(CALLER)):
            self.assertRegex(self.lines("why", "--id", id, TRACE)[0], f"^get {GET} took")
        self.assert_refused(["tree", "--id", "e" * 16, TRACE], "no span has the id e{16}")
        self.weft("tree", "--id", "xyz", TRACE, status=USAGE)

    def test_people_see_hex_and_programs_numbers(self):
        self.assertEqual(self.lines("tree", TRACE)[1].split()[:4], ["get", ROOT, CALLER, GET])
        self.assertIn(f"trace_id = {GET}, parent_trace_id = {CALLER}, root_trace_id = {ROOT}",
                      self.lines("print", TRACE)[0])
        first = self.events()[0]
        self.assertEqual((first["trace_id"], first["root_trace_id"]), (SIGNED, UUID))
        self.assert_rows("select trace_id, root_trace_id, hex_id(trace_id), hex_id(root_trace_id),"
                         " hex_id(name) from slice where name = 'get'",
                         [(SIGNED, UUID, GET, ROOT, None)])

    def test_conditions(self):
        conditions = {
            f"trace_id = '{GET}'": "get", f"'{GET}'==s.trace_id": "get",
            f"trace_id = {SIGNED}": "get",
            f"\"TRACE_ID\" /* ' */ = '{header(DIGITS)}' -- '\n": "digits",
            "trace_id = '12e4567890123456' or name like 'de%'": "decimal real",
            "trace_id = '9876543210987654'": "decimal",
            f"parent_trace_id = '{CALLER}'": "get",
            f"root_trace_id = '{UUID}' and trace_id <> '{GET}'": "digits real",
            f"root_trace_id = '{header(GET)}'": "digits get real",
            f"root_trace_id != '{ROOT}'": "decimal",
            f"trace_id in ('{GET}', 9876543210987654, '{DIGITS}')": "decimal digits get",
            f"trace_id in (-5, abs(1), '{GET}')": "get",
            f"dur between 0 and 99 and trace_id = '{GET}'": "get",
            f"trace_id not in ('{GET}', '{DIGITS}')": "decimal real",
            f"hex_id(trace_id) like '{GET[:5]}%'": "get",
            f"name = 'trace_id = ''{GET}''' or trace_id = 'ab' || 'cd'": "",
            f"id = (select id from (select id, '{GET}' as trace_id from slice where name = 'real')"
            f" where trace_id = '{GET}')": "real",
        }
        tables = self.tables([f"select name from slice s where {condition} order by 1"
                              for condition in conditions])
        self.assertEqual({condition: " ".join(name for name, in rows)
                          for condition, rows in zip(conditions, tables)}, conditions)

    def test_names_and_errors_are_of_the_text_that_was_given(self):
        query = f"select trace_id = '{GET}' from slice where name = 'get'"
        self.assertEqual(self.lines("query", "--csv", "-q", query, TRACE),
                         [f"trace_id = '{GET}'", "1"])
        start = f"create view v as {query}; {query} and "
        self.assert_refused(["query", "-q", start + "oops", TRACE],
                            f":1:{len(start) + 1}: no such column")

    def test_a_table_of_the_users_own_behaves_as_in_plain_sqlite(self):
        rng, plain = random.Random(0), sqlite3.connect(":memory:")
        self.addCleanup(plain.close)
        setup = f"""create table t(n, trace_id text);
            insert into t values (1, '255'), (2, 'ff'), (3, '7'), (4, '{GET}'), (5, null), (6, '');
            update t set n = n, trace_id = '{ROOT}' where trace_id = '';
            insert into t values (7, ''); update t set trace_id = '{CALLER}' where n = 7;"""
        operands = ["trace_id", "main.t.trace_id"] * 3 + [
            "'ff'", "'007'", f"'{GET}'", f"'{ROOT}'", f"x'{GET}'", "n", "0", "1"]
        forms = ["{} = {}", "{} != {}"] * 3 + [
            "{} || {}", "{} is {}", "{} is not {}", "{} like {}", "{} < {}", "{} and {}", "not {}",
            "{} between 0 and {}", "{} in (1, {})", "{} collate nocase", "({})"]

        def expression(depth):
            return (rng.choice(forms).format(expression(depth - 1), expression(depth - 1))
                    if depth and rng.random() < 0.8 else rng.choice(operands))

        plain.executescript(setup)
        queries = [f"select group_concat(hex({expression(2)})) as v from t" for _ in range(1500)]
        self.write((setup + ";".join(queries)).encode(), "all.sql")
        lines = self.lines("query", "--json", "-f", "all.sql", TRACE)
        for query, line in zip(queries, lines[1::3], strict=True):
            self.assertEqual(json.loads(line)["v"], plain.execute(query).fetchone()[0], query)
