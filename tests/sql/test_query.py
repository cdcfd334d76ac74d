"""`weft query`: where its SQL comes from, its errors, and its CSV and JSON."""

import codecs
import csv
import io
import json
import math
import random
import struct

import fxt_builder as fxt
from support import TRACE, UNUSABLE, WeftTest

HOSTILE = ["plain", "a,b", 'say "hi"', "line\nbreak", "cr\rlf\r\n", " padded ", "tab\t", "\\",
           "\x1b[2J", "nul\0byte", "\x7f\x9b", "日本語 🙂", "\u2028", "\ufeff"]
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", '=A("x","y")']
NAMES = "select name, ts from slice order by ts"


class QueryTest(WeftTest):
    def setUp(self):
        super().setUp()
        self.write(fxt.trace())

    def answer(self, style, sql):
        return self.weft("query", style, "-q", sql, TRACE).stdout

    def given_names(self, names):
        self.write(fxt.trace(*(fxt.instant(ts, name) for ts, name in enumerate(names))))


def csv_rows(data, encoding="utf-8"):
    return list(csv.reader(io.StringIO(data.decode(encoding), newline=""), strict=True))


class Styles(QueryTest):
    def test_csv_to_the_byte(self):
        sql = """select -1 "a,b", 0.1 r, null n, '' e, 'x"y' q, 'l' || char(10) l"""
        self.assertEqual(self.answer("--csv", sql),
                         b'"a,b",r,n,e,q,l\r\n-1,0.1,,"","x""y","l\n"\r\n')

    def test_no_rows(self):
        self.assertEqual(self.answer("--csv", NAMES), b"name,ts\r\n")
        self.assertEqual(json.loads(self.answer("--json", NAMES)), [])

    def test_a_row_of_one_null_is_not_an_empty_line(self):
        self.assertEqual(csv_rows(self.answer("--csv", "select null n")), [["n"], [""]])

    def test_hostile_text_reads_back(self):
        names = HOSTILE + FORMULAS
        self.given_names(names)
        self.assertEqual([row[0] for row in csv_rows(self.answer("--csv", NAMES))[1:]], names)
        self.assertEqual([row["name"] for row in json.loads(self.answer("--json", NAMES))], names)
        self.assertEqual([event["name"] for event in self.events()], names)

    def test_invalid_utf8_is_kept_in_csv_and_is_valid_in_json(self):
        self.given_names([b"a\xff\xc0\x80\xed\xa0\x80"])
        self.assertIn(b"a\xff\xc0\x80\xed\xa0\x80,0", self.answer("--csv", NAMES))
        self.assertRegex(self.rows(NAMES)[0][0], "^a.+")

    def test_excel_has_a_mark_and_no_formulas(self):
        self.given_names(HOSTILE + FORMULAS)
        data = self.answer("--excel", 'select name "=x", -5 from slice order by ts')
        self.assertTrue(data.startswith(codecs.BOM_UTF8))
        self.assertEqual(csv_rows(data, "utf-8-sig"),
                         [["'=x", "'-5"], *([name, "-5"] for name in HOSTILE),
                          *(["'" + name, "-5"] for name in FORMULAS)])

    def test_top_offers_excel_too(self):
        self.write(fxt.trace(fxt.begin(1, "=cmd"), fxt.end(2)))
        self.assertRegex(self.weft("top", "--excel", TRACE).stdout, b"^\xef\xbb\xbfname,.*\n'=cmd,")

    def test_reals_are_the_shortest_text_that_reads_back(self):
        def digits(text):
            return len(text.split("e")[0].replace(".", "").strip("-0"))

        rng = random.Random(1)
        values = [*filter(math.isfinite, struct.unpack("<2000d", rng.randbytes(16_000))),
                  *(2.0**power for power in range(-1074, 1024)),
                  *(round(rng.uniform(0, 100), 3) for _ in range(200)), 0.0, 1e23, 0.1 + 0.2]
        self.write(fxt.trace(*(fxt.counter(ts, "c", {"v": v}) for ts, v in enumerate(values))))
        sql = "select value from counter order by ts"
        texts = [text for text, in csv_rows(self.answer("--csv", sql))[1:]]
        self.assert_same_rows(enumerate(map(float, texts)), enumerate(values))
        self.assert_rows(sql, [(value,) for value in values])
        self.assertEqual([(text, value) for text, value in zip(texts, values)
                          if digits(text) != digits(repr(value))][:3], [])

    def test_json_has_no_bare_infinity(self):
        self.assertEqual(self.rows("select 1e999, -1e999, 9223372036854775807"),
                         [("inf", "-inf", 2**63 - 1)])

    def test_text_lines_up_wide_characters(self):
        self.given_names(["日本", "abcde"])
        self.assertEqual(self.lines("query", "-q", NAMES, TRACE),
                         ["name   ts", "日本    0", "abcde   1"])


class Statements(QueryTest):
    SQL = "-- a comment\r\ncreate view v as select 'é🙂' x;\r\nselect x\r\nfrom v;\r\n"

    def test_files_as_editors_save_them(self):
        for encoding, mark in (("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"),
                               ("utf-16-be", "\ufeff")):
            script = self.write((mark + self.SQL).encode(encoding), "script")
            self.assertEqual(self.lines("query", "--csv", "-f", script, TRACE), ["x", "é🙂"])

    def test_from_standard_input(self):
        for options in ([], ["-f", "-"]):
            self.assertEqual(self.lines("query", "--csv", *options, TRACE, input=self.SQL.encode()),
                             ["x", "é🙂"])

    def test_wrong_sql_gives_one_line(self):
        for sql, cause in (("selec 1", "syntax error"), ("select * from none", "no such table"),
                           ("select none from slice", "no such column: none"),
                           ("select 'open\nquote", "unrecognized token"),
                           ("select abs(-9223372036854775808)", "overflow"),
                           ("delete from slice", "may not be modified")):
            self.assert_refused(["query", "-q", sql, TRACE], cause)

    def test_an_error_has_its_file_line_and_column(self):
        self.write("create view v as select 1;\nselect 'é', none;".encode(), "script")
        self.assert_refused(["query", "-f", "script", TRACE], "script:2:13: no such column")

    def test_an_error_stops_the_script_and_keeps_earlier_answers(self):
        self.assertEqual(self.tables(["select 1", "wrong", "select 2"], status=UNUSABLE), [[(1,)]])

    def test_unusable_scripts(self):
        self.assert_refused(["query", "-f", "missing", TRACE], "missing: No such file")
        self.assert_refused(["query", "-f", TRACE, TRACE], "not SQL")


class OddStatements(WeftTest):
    def setUp(self):
        super().setUp()
        self.write(fxt.trace(fxt.instant(1, "a", args={"k": 5})))

    def test_none_is_an_error(self):
        for sql in ("", " ; ", "-- select 1"):
            self.assert_refused(["query", "-q", sql, TRACE], "no SQL statement")

    def test_a_lone_carriage_return_ends_a_comment(self):
        script = self.write(b"-- why\rselect 7 as n\r", "script.sql")
        self.assertEqual(self.lines("query", "--csv", "-f", script, TRACE), ["n", "7"])

    def test_json_has_no_key_twice(self):
        output = self.weft("query", "--json", "-q", "select 1 as a, 2 as a", TRACE).stdout
        self.assertEqual(json.loads(output), [{"a": 1, "a:1": 2}])

    def test_arguments_are_there_however_they_are_reached(self):
        for statements in (["select count(*) from args"],
                           ["select count(*) from slice natural join (select 1 as arg_set_id)"],
                           ["select extract_arg(1, 'k') / 5"],
                           ["create view v as select * from args", "select count(*) from v"],
                           ["select 0", "select count(arg_set_id) from slice"]):
            self.assertEqual(self.tables(statements)[-1], [(1,)], statements)
