"""The package, with nothing but Python. tests/fleet/test_frames.py has the readers of Arrow."""

import math
import os
import shutil
import subprocess
import sys
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import fxt_builder as fxt
import fxt_samples
import table_samples
from support import IS_SANITIZED, PARTIAL, TIMEOUT, WeftTest, environment

PACKAGE = os.environ["PYTHON_PACKAGE"]
if not IS_SANITIZED:
    sys.path.insert(0, PACKAGE)
    import weft

ENDLESS = "with recursive n(i) as (values (1) union all select i + 1 from n) select max(i) from n"
EVENT = b'{"ph":"i","name":"a","ts":1,"pid":1,"tid":7,"args":{"x":1.25e1}},'


def as_json_has(rows):
    return [tuple(str(value) if value in (math.inf, -math.inf) else value for value in row)
            for row in rows]


@unittest.skipIf(IS_SANITIZED, "Python cannot load a sanitized library")
class Package(WeftTest):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", weft.TraceWarning)

    def path(self, content, name="trace"):
        return self.folder / self.write(content, name)

    def python(self, script, **variables):
        """Runs it in a process of its own, and gives the lines that it prints."""
        done = subprocess.run([sys.executable, "-B", "-c", f"import weft\n{script}"], text=True,
                              timeout=TIMEOUT, **self.process_options(
                                  env=environment(PYTHONPATH=PACKAGE, **variables)))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout.splitlines()

    def test_tables_and_queries_are_the_programs(self):
        self.weft("convert", self.path(fxt.trace()), "--to", "parquet", "-o", "tables")
        names = [file.stem for file in (self.folder / "tables").iterdir()]
        for kind, content in table_samples.small_traces().items():
            path = self.path(content, kind)
            trace = weft.open(path)
            statements = [f"select * from {name}" for name in names]
            for name, sql, rows in zip(names, statements, self.tables(statements, path)):
                with self.subTest(trace=kind, table=name):
                    for result in (trace.table(name), trace.query(sql), trace.query(f"{sql} t")):
                        self.assertEqual(as_json_has(result), rows)

    def test_each_value_keeps_its_type(self):
        trace = weft.open(self.path(fxt.trace()))
        values = {"null": None, "9223372036854775807": 2**63 - 1, "1.0": 1.0, "''": "", "x''": b"",
                  "'é'": "é", "x'00ff'": b"\0\xff", "cast(x'61ff00' as text)": "a\udcff\0"}
        result = trace.query("values " + ", ".join(f"({sql})" for sql in values))
        for _ in range(2):
            self.assertEqual([repr(value) for value, in result], list(map(repr, values.values())))
        rows = list(trace.query(table_samples.column_of("1", "'a'")))
        self.assertEqual(rows, [(1,)] * table_samples.LONGER_THAN_A_BATCH + [("a",)])

    def test_several_statements_and_what_they_define(self):
        trace = weft.open(self.path(fxt_samples.spans(2)))
        self.assertEqual(list(trace.query("select dur, ts from slice;")), [(5, 0), (5, 10)])
        self.assertEqual(list(trace.query("select distinct dur from slice")), [(5,)])
        result = trace.query("select 1; select 2 as b, 3 as c; create view v as select 4")
        self.assertEqual((result.columns, list(result)), (("b", "c"), [(2, 3)]))
        self.assertEqual(list(trace.table("v")), [(4,)])
        self.assertEqual(list(trace.query("create temp view slice as select 7 as ts")), [])
        self.assertEqual(list(trace.query("select ts from slice")), [(7,)])
        self.assertEqual(list(trace.table("slice")), [(7,)])

    def test_columns_of_one_name_are_numbered_as_sqlite_does(self):
        trace = weft.open(self.path(fxt.trace()))
        for sql in ("select ts, ts, ts from slice", "select 1 as ts, 2 as ts, 3 as ts"):
            self.assertEqual(trace.query(sql).columns, ("ts", "ts:1", "ts:2"))

    def test_perfettosql(self):
        trace = weft.open(self.path(fxt_samples.spans(2)))
        self.assertEqual(len(list(trace.table("thread_slice"))), 2)
        trace.query("create perfetto table long as select ts from slice where ts > 0")
        self.assertEqual(list(trace.query("select * from long")), [(10,)])

    def test_several_paths_and_filters(self):
        paths = [self.path(fxt_samples.spans(5, name), name) for name in "abc"]
        sql = "select name, ts from slice order by 1, 2"
        rows = list(weft.open(*paths, name=["a", "b*"], from_=20, until="36ns").query(sql))
        self.assertEqual(rows, [("a", 20), ("a", 30), ("b", 20), ("b", 30)])

    def test_errors(self):
        path = self.path(fxt.trace())
        for paths, options, told in (([], {}, "no trace"), (["absent"], {}, "absent: No such file"),
                                     ([path], {"colour": 1}, 'no option "colour"'),
                                     ([path], {"pid": "x"}, "pid takes numbers")):
            self.assertRaisesRegex(weft.Error, told, weft.open, *paths, **options)
        self.assertRaises(ValueError, weft.open, path, name=[])
        with weft.open(path) as trace:
            self.assertRaisesRegex(weft.Error, "^query:2:8: no such column: absent",
                                   trace.query, "select 1;\nselect absent from slice")
            self.assertRaisesRegex(weft.Error, "overflow", trace.query,
                                   table_samples.column_of("1", "abs(-9223372036854775807 - 1)"))
            self.assertRaisesRegex(weft.Error, "no such table", trace.table, "spans")
            self.assertRaises(ValueError, trace.query, "select 1\0 + 1")
            result = trace.table("slice")
        self.assertRaisesRegex(weft.Error, "closed", trace.query, "select 1")
        self.assertEqual(list(result), [])

    def test_losses_and_damage_are_warnings(self):
        path = self.path(fxt_samples.spans(3)[:-4])
        told = self.weft("query", "-q", "select * from args", path, status=PARTIAL).stderr
        with self.assertWarns(weft.DamageWarning) as caught:
            trace = weft.open(path)
        self.assertEqual(caught.filename, __file__)
        self.assertEqual([f"weft: {each.message}" for each in trace.problems], told.splitlines())
        with self.assertWarns(weft.LossWarning):
            weft.open(self.path(fxt.trace(fxt.provider(1, "p"), fxt.buffer_full(1))))

    def test_the_cache_belongs_to_the_library(self):
        path, cache = self.path(fxt_samples.spans(3)), self.folder / "cache"
        with mock.patch.dict(os.environ, WEFT_CACHE=str(cache), WEFT_CACHE_AFTER="0"):
            answers = [list(weft.open(path).table("slice")) for _ in range(2)]
        self.assertEqual(answers[0], answers[1])
        [entry] = cache.iterdir()
        self.assertTrue(any(b"libweft-read" in file.read_bytes() for file in entry.iterdir()))

    def test_threads(self):
        paths = [self.path(b"[" + EVENT * count, str(count)) for count in (9000, 12000)]
        shared = weft.open(paths[0])

        def count(path):
            return [list(trace.query("select count(*) from slice"))
                    for trace in (weft.open(path, jobs=3), shared)]

        with ThreadPoolExecutor(2) as pool:
            self.assertEqual(list(pool.map(count, paths)),
                             [[[(9000,)], [(9000,)]], [[(12000,)], [(9000,)]]])

    def test_fork(self):
        self.write(b"[" + EVENT * 9000, "trace")
        self.assertEqual(self.python("""
import multiprocessing
trace = weft.open("trace", jobs=3)
def count(_):
    return [list(t.query("select count(*) from slice"))[0][0] for t in (trace, weft.open("trace"))]
print(count(0))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(count, range(2)), sep="\\n")
"""), ["[9000, 9000]"] * 3)

    def test_ctrl_c_stops_a_query_and_a_load(self):
        """Neither would end by itself, and the pipe breaks only when the load has stopped."""
        self.write(fxt.trace(), "trace")
        os.mkfifo(self.folder / "pipe")
        self.assertEqual(self.python(f"""
import signal, threading
def interrupt():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
def write():
    try:
        with open("pipe", "wb", buffering=0) as pipe:
            pipe.write(b"[" + {EVENT} * 5000)
            interrupt()
            while True:
                pipe.write({EVENT} * 1000)
    except BrokenPipeError:
        print("closed")
signal.signal(signal.SIGINT, signal.default_int_handler)
trace = weft.open("trace")
try:
    threading.Timer(0.05, interrupt).start()
    trace.query("{ENDLESS}")
except KeyboardInterrupt:
    print(list(trace.query("select 1")))
try:
    threading.Thread(target=write).start()
    weft.open("pipe")
except KeyboardInterrupt:
    pass
"""), ["[(1,)]", "closed"])

    def test_a_lack_of_memory_is_an_error(self):
        """With more and more room, so that it strikes at many places, and on the workers."""
        names = (EVENT.replace(b'"a"', b'"%0200d"' % i) for i in range(8000))
        self.write(b"[" + b"".join(names), "trace")
        outcomes = self.python("""
import os, resource, threading
threading.stack_size(1 << 20)
with open("/proc/self/statm") as file:
    used = int(file.read().split()[0]) * resource.getpagesize()
for megabytes in (*range(2, 26, 2), 1000):
    if os.fork() == 0:
        resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), -1))
        try:
            result = weft.open("trace", jobs=2).query("select count(distinct name) from slice")
            os.write(1, b"%d\\n" % next(iter(result)))
        except (weft.Error, MemoryError) as error:
            os.write(1, b"no memory\\n" if "memory" in repr(error).lower() else b"wrong\\n")
        os._exit(0)
    assert os.wait()[1] == 0
""", MALLOC_ARENA_MAX="1")
        self.assertEqual((set(outcomes), outcomes[-1]), ({"no memory", "8000"}, "8000"))

    def test_no_room_for_a_result_is_an_error(self):
        trace = weft.open(self.path(fxt.trace()))
        with mock.patch.dict(os.environ, TMPDIR=str(self.folder / "absent")):
            self.assertRaisesRegex(weft.Error, "cannot keep working data", trace.query,
                                   table_samples.column_of("zeroblob(400)", "1"))
        self.assertEqual(list(trace.query("select 1")), [(1,)])

    def test_the_process_keeps_its_locale_its_signals_and_its_sqlite(self):
        if not shutil.which("localedef") or not os.path.exists("/usr/share/i18n/locales/de_DE"):
            self.skipTest("there are no sources of locales")
        subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", self.folder / "comma"],
                       check=True)
        self.write(b"[" + EVENT * 9000, "trace")
        self.assertEqual(self.python("""
import locale
def handlers():
    with open("/proc/self/status") as file:
        masks = [line.split()[1] for line in file if line.startswith(("SigCgt", "SigIgn"))]
    return [int(mask, 16) % 2**31 for mask in masks]  # libc has the next ones, for threads
locale.setlocale(locale.LC_NUMERIC, "comma")
before = handlers()
trace = weft.open("trace", jobs=2)
for sql in ("select real_value, display_value from args", "select 12.5, display_value from args"):
    print(set(trace.query(sql)))
print(locale.str(0.5), handlers() == before)
import sqlite3  # this limit holds only if SQLite still counts its memory
other = sqlite3.connect(":memory:")
other.execute("pragma hard_heap_limit = 4000000")
try:
    other.execute("select length(randomblob(8000000))")
except MemoryError:
    print("counted")
""", LOCPATH=str(self.folder)), ["{(12.5, '12.5')}"] * 2 + ["0,5 True", "counted"])
