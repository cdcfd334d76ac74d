"""Converts a fleet's traces to Parquet on Spark's executors, and asks one question of them all.

    spark-submit job.py TRACES TABLES [--query FILE] [--weft PATH] [-- OPTION...]

Each file or folder in TRACES is one device's trace, and its name becomes the rows' source_id. The
executors need weft, and must see both folders under the same paths. The job names the damaged
traces, and then prints each row of the answer as a line of JSON.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from pyspark.sql import SparkSession

WHOLE, PARTIAL = 0, 3  # weft's exit statuses; with any other, it has written nothing


class Conversion(NamedTuple):
    trace: Path
    tables: Path
    status: int
    complaints: str


def convert(trace: Path, dataset: Path, weft: str, options: list[str]) -> Conversion:
    """Runs on an executor. The folder appears whole or not at all, so Spark may try it again."""
    # Engines read meaning into a folder's name, such as `_` at its start or `=` in it.
    tables = dataset / hashlib.sha256(bytes(trace.relative_to(trace.parent))).hexdigest()[:16]
    done = subprocess.run(
        [weft, "convert", trace, "--to", "parquet", "-o", tables, f"--source-id={trace.name}",
         *options],
        stderr=subprocess.PIPE, text=True, errors="replace")
    return Conversion(trace, tables, done.returncode, done.stderr)


def convert_all(spark: SparkSession, arguments: argparse.Namespace) -> list[Path]:
    """Gives the folders of the traces that could be read, wholly or in part."""
    traces = sorted(path for path in arguments.traces.resolve().iterdir()
                    if not path.name.startswith("."))
    dataset = arguments.tables.resolve()
    dataset.mkdir(parents=True, exist_ok=True)
    tasks = max(1, min(len(traces), 4 * spark.sparkContext.defaultParallelism))
    conversions = spark.sparkContext.parallelize(traces, tasks).map(
        lambda trace: convert(trace, dataset, arguments.weft, arguments.options)).collect()
    for one in conversions:
        if one.status != WHOLE:
            verdict = "read in part" if one.status == PARTIAL else "left out"
            print(f"{one.trace.name}: {verdict}\n{one.complaints}", end="", file=sys.stderr)
    return [one.tables for one in conversions if one.status in (WHOLE, PARTIAL)]


def add_views(spark: SparkSession, folders: list[Path], query: str) -> None:
    """Only of the tables that the query names, since each takes a look at every folder."""
    words = set(re.findall(r"\w+", query.lower()))
    for file in folders[0].iterdir():
        if file.stem in words:
            # Spark takes each path for a pattern.
            paths = [re.sub(r"[][*?{}\\]", r"\\\g<0>", str(folder / file.name))
                     for folder in folders]
            spark.read.parquet(*paths).createOrReplaceTempView(file.stem)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("traces", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("options", nargs="*", help="for weft convert, after --")
    parser.add_argument("--query", type=Path, default=Path(__file__).with_name("p99.sql"))
    parser.add_argument("--weft", default="weft")
    arguments = parser.parse_intermixed_args()
    query = arguments.query.read_text(encoding="utf-8-sig")

    spark = SparkSession.builder.appName("weft fleet").getOrCreate()
    folders = convert_all(spark, arguments)
    if not folders:
        sys.exit(f"{arguments.traces}: no trace could be read")
    add_views(spark, folders, query)
    for row in spark.sql(query).collect():
        print(json.dumps(row.asDict(), default=str))


if __name__ == "__main__":
    main()
