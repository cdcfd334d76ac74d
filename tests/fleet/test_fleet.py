"""DuckDB and Spark judge the Parquet files. `make test-fleet` runs this with their Python."""

import json
import math
import random
import struct
import subprocess
import sys
from pathlib import Path

import duckdb
from pyspark.sql import SparkSession

import fxt_builder as fxt
import random_traces
from ctf_builder import Classes, packet
from support import PARTIAL, TIMEOUT, WEFT, WHOLE, WeftTest, environment
from table_samples import small_traces

EXAMPLE = Path(__file__).parents[2] / "examples/fleet"
MASTER = "local-cluster[2,1,1024]"
SETTINGS = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1", "spark.sql.shuffle.partitions": "2",
            "spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
IDS = ("trace_id", "parent_trace_id", "root_trace_id")


def awkward_values(seed):
    """Differences of every width, and pages with no, some and only NULLs."""
    rng = random.Random(seed)
    reals = [0.0, -0.0, math.inf, -math.inf, math.nan, 5e-324, -1.5]
    texts = ["", "é\N{SNOWMAN}", b"\xff\xfe", "x" * 300, "a\0b"]
    events = []
    for width in range(65):
        for _ in range(rng.randrange(256, 400)):
            number = rng.getrandbits(width) - 2**width // 2
            events.append(fxt.instant(len(events), f"name {rng.randrange(2000)}",
                                      args={"n": number}))
    for _ in range(17000):
        value = rng.choice(rng.choice((reals, texts, [-2**63, 2**63 - 1, None, b"\1\2"])))
        events.append(fxt.instant(len(events), rng.choice(texts), args={"any": value}))
    return fxt.trace(*events)


def samples():
    [(_, nested), *_] = random_traces.each_trace(1)
    return small_traces() | {"nested": random_traces.as_fxt(nested), "awkward": awkward_values(1)}


def comparable(row):
    """As JSON has it."""
    return tuple(str(value) if value in (math.inf, -math.inf) else value for value in row)


class Tables(WeftTest):
    def read_parquet(self, paths):
        return duckdb.read_parquet(paths)

    def fetch(self, table):
        return table.fetchall()

    def answer(self, sql, path):
        return duckdb.sql(sql.replace("slice", f"'{path}'")).fetchall()

    def convert(self, name):
        self.weft("convert", name, "--to", "parquet", "-o", f"{name}.tables")
        return self.folder / f"{name}.tables"

    def from_weft(self, table, columns, name):
        """Ids of 128 bits have columns of their own."""
        def selected(column):
            plain = column.removesuffix("_uuid")
            kind = "integer" if plain == column else "text"
            return (f"case when typeof({plain}) = '{kind}' then {plain} end" if plain in IDS
                    else f'"{column}"')

        return self.rows(f"select {', '.join(map(selected, columns))} from {table}", name)

    def test_every_cell_of_every_table(self):
        folders = {name: self.convert(self.write(trace, name)) for name, trace in samples().items()}
        for table in [file.stem for file in folders["empty"].iterdir()]:
            with self.subTest(table):
                paths = [str(folder / f"{table}.parquet") for folder in folders.values()]
                judged = self.read_parquet(paths)
                names = self.rows(f"select name from pragma_table_info('{table}')", "empty")
                self.assertEqual([name for name in judged.columns if not name.endswith("_uuid")],
                                 [name for name, in names])
                expected = [row for name in folders
                            for row in self.from_weft(table, judged.columns, name)]
                if table == "stats":
                    judged = judged.filter("name not like '%_not_written'")
                self.assertTrue(expected or table in ("source_info", "cpu_profile_stack_sample"))
                self.assert_same_rows(map(comparable, self.fetch(judged)), expected)

    def test_several_row_groups_and_filters_that_skip_them(self):
        count = 2_200_000
        begin, end = fxt.begin(0, "span"), fxt.end(0)
        body = b"".join(begin[:8] + struct.pack("<Q", 10 * i) + begin[16:]
                        + end[:8] + struct.pack("<Q", 10 * i + i % 7) + end[16:]
                        for i in range(count))
        path = str(self.convert(self.write(fxt.trace(body))) / "slice.parquet")
        self.assertEqual(duckdb.sql(f"select num_row_groups from parquet_file_metadata('{path}')")
                         .fetchall(), [(3,)])
        for condition in ("1 = 1", "id in (1048575, 1048576, 2200000)", "ts >= 20971500",
                          "name = 'span' and dur = 6", "name > 'span'", "parent_id is null"):
            sql = f"select count(*), sum(ts), sum(dur * id) from slice where {condition}"
            self.assertEqual(self.answer(sql, path), self.rows(sql))

    def test_long_texts_end_a_row_group_early(self):
        self.write(fxt.trace(*(fxt.log(i, f"{i:30000}") for i in range(1200))))
        path = self.convert("trace") / "log.parquet"
        self.assertEqual(duckdb.sql(f"select num_row_groups from parquet_file_metadata('{path}')")
                         .fetchall(), [(3,)])
        self.assert_rows("select ts, message from log",
                         duckdb.sql(f"select ts, message from '{path}'").fetchall())

    def test_statistics_encodings_and_compression(self):
        args = [{"r": 0.0, "s": "b", "n": -5}, {"r": 2.5, "s": "é", "n": 9}, {"s": "a"}]
        self.write(fxt.trace(*(fxt.instant(1 + i, "x", args=one) for i, one in enumerate(args))))
        described = duckdb.sql(f"""
            select path_in_schema, stats_min_value, stats_max_value, stats_null_count, compression,
                   encodings like '%RLE_DICTIONARY%'
            from parquet_metadata('{self.convert("trace")}/args.parquet')
            where path_in_schema in ('int_value', 'real_value', 'string_value')""").fetchall()
        self.assert_same_rows(described, [("int_value", "-5", "9", 5, "ZSTD", False),
                                          ("real_value", "-0.0", "2.5", 5, "ZSTD", False),
                                          ("string_value", "a", "é", 4, "ZSTD", True)])


class TablesInSpark(Tables):
    @classmethod
    def setUpClass(cls):
        builder = SparkSession.builder.master(MASTER).config(map=SETTINGS)
        cls.spark = builder.getOrCreate()
        cls.addClassCleanup(cls.spark.stop)

    def read_parquet(self, paths):
        return self.spark.read.parquet(*paths)

    def fetch(self, table):
        return table.collect()

    def answer(self, sql, path):
        self.read_parquet([path]).createOrReplaceTempView("slice")
        return list(map(tuple, self.spark.sql(sql).collect()))


class Job(WeftTest):
    def add_device(self, name, version, durations):
        classes = Classes()
        packets = [packet(classes.event(10**6 * i, "read_sensor_begin")
                          + classes.event(10**6 * i + duration, "read_sensor_end"), start=10**6 * i)
                   for i, duration in enumerate(durations)]
        self.write(b"".join(packets), f"traces/{name}/stream")
        self.write(classes.metadata() + f'env {{ firmware_version = "{version}"; }};'.encode(),
                   f"traces/{name}/metadata")

    def test_p99_by_firmware_with_damaged_traces(self):
        rng = random.Random(1)
        names = [f"device-{number}" for number in range(9)] + ["_a=b [1]*", "--help", "cut"]
        for number, name in enumerate(names):
            self.add_device(name, f"2.{number % 3}",
                            [rng.randrange(1000 * (1 + number % 3)) for _ in range(300)])
        self.write(self.read("traces/cut/stream")[:-40], "traces/cut/stream")
        self.write(b"\xff" * 100, "traces/noise")

        done = subprocess.run(
            [Path(sys.executable).with_name("spark-submit"), "--master", MASTER,
             *(f"--conf={key}={value}" for key, value in SETTINGS.items()),
             EXAMPLE / "job.py", "traces", "tables [1]", "--weft", WEFT, "--", "--name", "read_*"],
            cwd=self.folder, env=environment(), capture_output=True, text=True, timeout=2 * TIMEOUT)
        self.assertEqual(done.returncode, 0, done.stderr)
        # spark-submit joins the job's stderr to its output.
        self.assertRegex(done.stdout, r"cut: read in part\nweft: .*stream")
        self.assertRegex(done.stdout, r"noise: left out\nweft: .*not a trace")

        expected = self.rows("""
            select value, count(distinct source_id), count(*), percentile(dur, 99)
            from slice join source_info using (source_id)
            where key = 'firmware_version' and dur >= 0 group by 1 order by 1""",
                             "traces", status=(WHOLE, PARTIAL))
        self.assertEqual([row[:3] for row in expected],
                         [("2.0", 4, 1200), ("2.1", 4, 1200), ("2.2", 4, 1199)])
        (self.folder / "tables [1]").rename(self.folder / "tables")
        duck = duckdb.connect()
        for table in ("slice", "source_info"):
            duck.sql(f"create view {table} as from '{self.folder}/tables/*/{table}.parquet'")
        from_spark = [json.loads(line).values() for line in done.stdout.splitlines()
                      if line.startswith("{")]
        for answer in (from_spark, duck.sql((EXAMPLE / "p99.sql").read_text()).fetchall()):
            self.assertEqual([(a, b, c, round(d, 6)) for a, b, c, d in answer],
                             [(a, b, c, round(d, 6)) for a, b, c, d in expected])
        self.assert_same_rows(duck.sql("select distinct source_id from slice").fetchall(),
                              [(name,) for name in names])
