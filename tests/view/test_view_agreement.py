"""A single file gives the answers that the server does."""

import json
import random
from itertools import takewhile

import fxt_builder as fxt
import fxt_samples
import perfetto_builder as pb
import table_samples
from browser import CTRL
from pages import PageTest, requests
from profile_builder import Profile
from random_sources import SOURCES
from test_view_states import scheduling

# Gives the cells of each query, with a star after each link; or its error.
RUN_ALL = """(async (queries) => {
  const answers = [];
  document.body.hidden = true; // laying the tables out would take most of the time
  for (const sql of queries) {
    document.querySelector("textarea").value = sql;
    document.querySelector(".editor button").click();
    const outlet = document.querySelector(".main .outlet");
    while (outlet.ariaBusy === "true") await new Promise((done) => setTimeout(done));
    const text = (cell) => cell.textContent + (cell.querySelector(".link") ? "*" : "");
    answers.push(outlet.querySelector(".error")?.textContent ??
      [...outlet.querySelectorAll("tr")].map((row) => [...row.cells].map(text)));
  }
  document.body.hidden = false;
  return answers;
})(%s)"""

ID = table_samples.UUID
QUERIES = [
    "select count(*) from slice where result = '5'",
    "select * from (select a.name, b.name from slice a join slice b on b.parent_id = a.id)"
    " order by 1, 2",
    "select name, rank() over (partition by name order by dur) from slice order by 1, 2",
    "select name from thread union select name from process order by 1",
    "with recursive up(id, n) as (select id, 0 from slice where depth"
    " union all select parent_id, n + 1 from up join slice using (id))"
    " select n, count(*) from up group by 1",
    "select count(*) from slice a join slice b on a.ts < b.ts + b.dur and b.ts < a.ts + a.dur",
    "select name, count(*) n, sum(dur), avg(dur), percentile(dur, 90), stddev(ts), stddev(dur)"
    " from slice group by name order by n desc, 1",
    "select percentile(dur, 50), stddev(dur), total(dur) from slice where 0",
    "select typeof(percentile(id, 0)), percentile('2', 50) from slice",
    "select percentile(name, 50) from slice", "select percentile(dur, 101) from slice",
    "select nope from slice", "create table t(a)", "select 1; select 2",
    'select "text", x\'00ff\', 1e999, -9223372036854775808, (0.1 + 0.2) || "", char(233, 0, 97)',
    "select id, key, extract_arg(arg_set_id, key), typeof(extract_arg(arg_set_id, key)) from args"
    " order by id",
    "select count(*) from args where string_value in (select int_value from args)",
    "select id, hex_id(trace_id), hex_id(root_trace_id), hex_id(name) from slice order by id",
    "select hex_id(' 12'), hex_id('-1'), hex_id('0x1f'), hex_id('1f'), hex_id('')",
    "select trace_start(), trace_end(), trace_dur(), time_to_ms(7654321), slice_is_ancestor(1, 2)",
    "select f.* from perf_sample s, stack_frames(s.callsite_id) f order by s.id, f.depth",
    "include perfetto module slices.with_context; select * from thread_slice order by id",
    *(f"select s.id, r.* from slice s, {way}_{kind}(s.id) r order by 1, 2"
      for way in ("ancestor", "descendant") for kind in ("slice", "span")),
    *(f"select s.id, f.* from slice s, {way}_flow(s.id) f order by 1, 2"
      for way in ("following", "preceding", "directly_connected")),
    *(f"select id from slice s where {condition} order by id" for condition in (
        "trace_id = '0000000000000065'", "'101' = s.root_trace_id", "trace_id = '65'",
        "parent_trace_id not in ('0x0000000065', 102, '0000000000000067')",
        f"root_trace_id = '{ID.replace('-', '')}'", f"trace_id <> '{ID.upper()}'",
        f"trace_id = '00-{ID.replace('-', '')}-0000000000000065-01'",
        "1 + trace_id = '0000000000000065'", "name = 'trace_id = ''101'''")),
]
NOT_IN_FILES = {"slice_with_stack_id", "cpu_frequency_counters"}


def random_expression(rng, depth, columns):
    if depth == 0:
        return rng.choice(rng.choice((columns, columns, [
            "null", "0", "1", "7", "-3", "2.5", "'7'", "'a'", "'r%'", "1000000007"])))
    a, b, c = (random_expression(rng, rng.randrange(depth), columns) for _ in range(3))
    return rng.choice([
        f"({a} {rng.choice('+ - * / % & | = != < >= is and or like glob ||'.split())} {b})",
        f"({a} not in ({b}, {c}))", f"({a} between {b} and {c})",
        f"case {a} when {b} then {c} else 4 end",
        f"{rng.choice(['length', 'typeof', 'upper'])}({a})",
        f"{rng.choice(['min', 'max', 'coalesce', 'nullif', 'instr'])}({a}, {b})",
        f"cast({a} as {rng.choice(['integer', 'real', 'text'])})"])


def random_query(rng, tables):
    first, second = (rng.choice(list(tables)) for _ in range(2))
    own, other = [f"a.{c}" for c in tables[first]], [f"b.{c}" for c in tables[second]]
    x, y, z = (random_expression(rng, rng.randrange(3), own) for _ in range(3))
    match = f"{rng.choice(own)} {rng.choice(['=', '=', '<', 'is'])} {rng.choice(other)}"
    return rng.choice([
        f"select {x}, typeof({x}) from {first} a where {y}",
        f"select quote({x}), count(distinct {y}), max(quote({z})) from {first} a group by 1",
        f"select {x}, dense_rank() over (partition by {y} order by {z}) from {first} a",
        f"select count(*), count({rng.choice(other)}) from {first} a"
        f" {rng.choice(['', 'left'])} join {second} b on {match}",
        f"select {x}, (select count(*) from {second} b where {match}) from {first} a",
        f"select {x}, 1 from {first} a where {y} in (select {rng.choice(other)} from {second} b)",
        f"select quote({x}), 1 from {first} a except select quote({rng.choice(other)}), 1"
        f" from {second} b"]) + " order by 1, 2 limit 50"


def rounded(answer):
    """Versions of SQLite add reals in different ways."""
    def cell(text):
        is_real = text[:1] in "-0123456789" and ("." in text or "e+" in text)
        try:
            return f"{float(text):.11g}" if is_real else text
        except ValueError:
            return text
    return answer if isinstance(answer, str) else [list(map(cell, row)) for row in answer]


class Agreement(PageTest):
    def each_way(self, traces, look):
        results = []
        for address in self.served_address, self.file_address:
            self.browser.open(address(*traces))
            results.append(look())
        return results

    def test_queries(self):
        rng = random.Random(1)
        states = pb.track(1, name="door") + pb.event(5, 10, "open", 1)
        contents = [requests(), fxt_samples.EVERYTHING, table_samples.with_ids(), scheduling(),
                    states, Profile().sample(["main", ("f", "inlined")], 3).bytes()]
        traces = [self.write(content, f"trace{i}") for i, content in enumerate(contents)]
        tables = {}
        for name, column in self.rows("""select name, '"' || column_name || '"' from weft_schema
                                         where type = 'table'""", *traces):
            tables.setdefault(name, []).append(column)
        queries = QUERIES + [
            f"select * from {name} order by {', '.join(columns)}"
            for name, columns in tables.items() if name not in NOT_IN_FILES]
        queries += [  # each column has its affinity
            f"select {', '.join(f'sum({c} = {c} || char())' for c in columns)} from {name}"
            for name, columns in tables.items() if name not in NOT_IN_FILES]
        stored = dict(takewhile(lambda item: item[0] != "slice_with_stack_id", tables.items()))
        queries += [random_query(rng, stored) for _ in range(300)]

        def answers():
            self.browser.press("q")
            return self.browser.value(RUN_ALL % json.dumps(queries))

        served, from_file = self.each_way(traces, answers)
        self.assertGreater(sum(len(rows) > 1 for rows in served if isinstance(rows, list)), 250)
        for sql, *both in zip(queries, served, from_file):
            with self.subTest(sql):
                self.assertEqual(*map(rounded, both))
        for name in *NOT_IN_FILES, "critical_path(1)":
            self.assertIn("a single file lacks it", self.query(f"select * from {name}")[0])
        for column in "cat", '"cat"', "s.slice_id", '"start_ts"':
            [error] = self.query(f"select {column} from slice s, process")
            self.assertIn("a single file lacks", error)

    def test_cells(self):
        """Each tooltip names the cell that the pointer is on."""
        rng, ts, records = random.Random(2), 0, []
        for _ in range(3000):
            ts += rng.choice((3, 3, 3, 40, 900))
            records.append(rng.choice((
                fxt.complete(ts, ts + rng.randrange(3), f"n{rng.randrange(9)}"),
                fxt.counter(ts, "c", {"": rng.random()}), fxt.log(ts, f"at {ts}"))))

        def tooltips():
            seen = []
            for _ in range(2):
                seen.append(self.browser.value("""(() => {
                  const lanes = document.querySelector(".lanes"), seen = [];
                  const { x, y } = lanes.getBoundingClientRect();
                  for (let down = 35; down < 110; down += 24)
                    for (let right = 50; right < 1000; right += 7) {
                      const where = { clientX: x + right, clientY: y + down };
                      lanes.dispatchEvent(new PointerEvent("pointermove", where));
                      seen.push(document.querySelector(".tooltip:not([hidden])")?.textContent);
                    }
                  return seen; })()"""))
                self.browser.wheel(700, 300, down=-500, modifiers=CTRL)
            return seen

        served, from_file = self.each_way([self.write(fxt.trace(*records))], tooltips)
        self.assertGreater(sum("more" in (text or "") for text in served[0]), 50)
        self.assertEqual(served, from_file)

    def test_ranges(self):
        rng = random.Random(3)
        traces = [self.write(source(rng), source.__name__) for source in SOURCES]

        def tables():
            self.browser.press("0", "r")
            seen = {}
            for title in self.browser.texts(".heading .tab") or [None]:
                if title:
                    self.browser.click(".heading .tab", title)
                seen[title] = sorted(self.cells()), sorted(self.browser.texts(".flame button"))
            return seen

        for trace in traces:
            with self.subTest(trace):
                served, from_file = self.each_way([trace], tables)
                self.assertTrue(any(cells for cells, _ in served.values()))
                self.assertEqual(served, from_file)
