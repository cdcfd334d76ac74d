"""PyArrow, pandas, Polars and DuckDB read the package's results, and run its guide."""

import contextlib
import io
import re
import warnings
from pathlib import Path

import duckdb
import polars
import pyarrow

import fxt_builder as fxt
import table_samples
import weft
from support import WeftTest
from table_samples import LONGER_THAN_A_BATCH, UUID, column_of

GUIDE = Path(__file__).parents[2] / "docs/python.md"


def arrow_rows(table):
    table.validate(full=True)
    return list(zip(*(column.to_pylist() for column in table.columns)))


def from_each_reader(result):
    return {"PyArrow": arrow_rows(pyarrow.table(result)),
            "pandas": arrow_rows(pyarrow.Table.from_pandas(result.to_pandas())),
            "Polars": polars.DataFrame(result).rows(),
            "DuckDB": duckdb.sql("from result").fetchall()}


class Frames(WeftTest):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.folder))
        self.enterContext(warnings.catch_warnings(action="ignore", category=weft.TraceWarning))

    def assert_all_read(self, result, expected):
        for reader, rows in from_each_reader(result).items():
            self.assertTrue(rows == expected, f"{reader}: {rows[-3:]}, not {expected[-3:]}")

    def test_a_whole_table_is_what_sqlite_gives(self):
        self.weft("convert", self.write(fxt.trace()), "--to", "parquet", "-o", "tables")
        traces = table_samples.small_traces() | {
            "awkward": table_samples.awkward(1),
            "raw": table_samples.awkward(2, ["a", b"\xff"], 1)}
        for kind, content in traces.items():
            trace = weft.open(self.write(content, kind))
            for name in [file.stem for file in Path("tables").iterdir()]:
                with self.subTest(trace=kind, table=name):
                    whole = pyarrow.table(trace.table(name))
                    whole.validate(full=True)
                    queried = pyarrow.table(trace.query(f"select * from {name} where true"))
                    self.assertTrue(whole.equals(queried))

    def test_the_answers_are_the_programs(self):
        trace = weft.open(self.write(table_samples.awkward(1, run=10)))
        for sql in ("select * from slice", "select key, int_value, string_value from args",
                    "select name, count(*), avg(ts) from slice group by 1",
                    "select * from slice where false"):
            with self.subTest(sql):
                self.assert_all_read(trace.query(sql), self.rows(sql))

    def test_a_type_holds_every_row_whichever_comes_first(self):
        trace = weft.open(self.write(fxt.trace()))
        for one, other, expected, is_told in (
                ("null", "null", (None, None), False), ("null", "'é'", (None, "é"), False),
                ("null", "9007199254740993", (None, 2**53 + 1), False),
                ("1", "0.5", (1.0, 0.5), False), ("null", "x'00'", (None, b"\0"), False),
                ("9007199254740993", "0.1", ("9007199254740993", "0.1"), True),
                ("9223372036854775807", "0.5", (str(2**63 - 1), "0.5"), True),
                ("-7", "'a'", ("-7", "a"), True), ("'é'", "x'ff'", ("é".encode(), b"\xff"), True),
                ("'a'", "cast(x'ff' as text)", (b"a", b"\xff"), True)):
            for order in (1, -1):
                with self.subTest(one=one, other=other, order=order):
                    result = trace.query(column_of(*(one, other)[::order], 9))
                    first, last = expected[::order]
                    self.assert_all_read(result, [(first,)] * 9 + [(last,)])
                    with warnings.catch_warnings(record=True, action="always") as told:
                        pyarrow.table(result)
                    self.assertEqual([each.category for each in told], [weft.TypeWarning] * is_told)

    def test_a_type_holds_every_batch(self):
        result = weft.open(self.write(fxt.trace())).query(column_of("1", "0.5"))
        self.assert_all_read(result, [(1.0,)] * LONGER_THAN_A_BATCH + [(0.5,)])

    def test_ids_of_both_widths(self):
        trace = weft.open(self.write(table_samples.with_ids()))
        self.assert_all_read(trace.query("select trace_id, root_trace_id from slice"),
                             [(UUID, UUID), ("-7", UUID)])

    def test_batches_outlive_their_trace(self):
        with weft.open(self.write(table_samples.awkward(1, run=10))) as trace:
            batches = pyarrow.RecordBatchReader.from_stream(trace.table("slice"))
        self.assertEqual(batches.read_all().num_rows, 510)

    def test_the_guide(self):
        """Each comment after a print is what that prints."""
        spans = [fxt.complete(100 * i, 101 * i, name, args={"bytes": 10 * i})
                 for i, name in enumerate(["parse", "query", "query"], 1)]
        self.write(fxt.trace(*spans), "app.fxt")
        self.write(fxt.trace(fxt.complete(5, 9, "db.get")), "db.fxt")
        code = "".join(re.findall(r"(?s)```python\n(.*?)```", GUIDE.read_text()))
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, {})
        shown = re.findall(r"print\(.*  # (.*)", code)
        self.assertTrue(shown)
        self.assertEqual(printed.getvalue().splitlines(), shown)
