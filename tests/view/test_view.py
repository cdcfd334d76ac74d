"""`weft view` in Chromium, served and as a single file."""

import random
import unittest
from urllib.parse import parse_qsl

import fxt_builder as fxt
import fxt_samples
import recording_builder as recorded
from browser import CHROMIUM, CTRL, SHIFT, Browser
from ctf_builder import Classes, packet
from perf_builder import Perf
from profile_builder import Profile
from support import PARTIAL, TRACE, WHOLE, WeftTest

START = 1_700_000_000 * 10**9 + 1  # far beyond what a double counts in ones
HOSTILE = "</script><img src=x onerror='window.ran=1'>' || \"--"
MAIN, WORKER = (1, 1), (2, 7)
LANE, ROW_PADDING = 18, 3


def requests():
    """Ten of 60 ns, 100 ns apart, each with a child in another process. The seventh fails."""
    records = [fxt.process_name(1, "front"), fxt.thread_name(*MAIN, "main"),
               fxt.process_name(2, HOSTILE), fxt.thread_name(*WORKER, "worker")]
    for i in range(10):
        at, ids = START + 100 * i, {"parent": 100 + i, "root": 100 + i}
        records += [
            recorded.span("request", at, at + 60, 100 + i,
                          recorded.span("parse", at + 5, at + 15, 200 + i, on=MAIN, **ids),
                          recorded.log(at + 55, f"answered {i}", 100 + i, on=MAIN),
                          result=5 * (i == 6), on=MAIN),
            recorded.span("store", at + 20, at + 30 + 2 * i, 300 + i, on=WORKER, **ids)]
    return recorded.recording(
        *records,
        fxt.complete(START + 970, START + 1000, HOSTILE, on=WORKER, args={HOSTILE: HOSTILE}))


@unittest.skipUnless(CHROMIUM, "chromium is not installed")
class PageTest(WeftTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        errors, self.browser.errors = self.browser.errors, []
        self.assertEqual(errors, [])

    def served_address(self, *source):
        return self.start("view", *source).stdout.readline().decode().strip()

    def file_address(self, *source):
        self.weft("view", *source, "-o", "page.html", status=(WHOLE, PARTIAL))
        return (self.folder / "page.html").as_uri()

    def show(self, trace, *options):
        self.browser.open(self.address(self.write(trace), *options))

    def view(self):
        """What the address holds, once it has caught up."""
        self.browser.value("new Promise((done) => setTimeout(done, 200))")
        return dict(parse_qsl(self.browser.value("location.hash")[1:]))

    def times(self):
        return [int(time) for time in self.view()["time"].split("_")]

    def point(self, time, label, depth=0):
        first, last = self.times()
        canvas, row = self.browser.bounds(".lanes"), self.browser.bounds(".label", label)
        return (canvas["x"] + (time - first) / (last - first) * canvas["width"],
                row["y"] + ROW_PADDING + (depth + 0.5) * LANE)

    def colour(self, x, y):
        canvas = self.browser.bounds(".lanes")
        return self.browser.value(f"""[...document.querySelector(".lanes").getContext("2d")
            .getImageData({x - canvas['x']}, {y - canvas['y']}, 1, 1).data]""")

    def facts(self):
        return dict(zip(self.browser.texts(".panel dt"), self.browser.texts(".panel dd")))

    def title(self):
        return self.browser.texts(".panel h2")[0]

    def cells(self, selector=".panel"):
        return self.browser.value(f"""[...document.querySelectorAll("{selector} tbody tr")]
            .map((row) => [...row.cells].map((cell) => cell.textContent))""")

    def query(self, sql):
        self.browser.press("Escape", "q")
        self.browser.type(sql)
        self.browser.press("Enter", modifiers=CTRL)
        return self.browser.texts(".sql .error") or self.cells(".sql")


class EitherWay:
    def test_groups_fold(self):
        self.show(requests())
        labels = ["front1", "main1", "Logs", f"{HOSTILE}2", "worker7"]
        self.assertEqual(self.browser.texts(".label"), labels)
        self.browser.click(".label", "front1")
        self.assertEqual(self.browser.texts(".label"), labels[:1] + labels[3:])

    def test_zoom_and_pan(self):
        self.show(requests())
        self.assertEqual(self.times(), [START - 10, START + 1010])
        x, y = self.point(START + 300, "main1")
        self.browser.wheel(x, y, down=-400, modifiers=CTRL)
        first, last = self.times()
        self.assertLess(last - first, 300)
        self.assertAlmostEqual(self.point(START + 300, "main1")[0], x, delta=6)
        self.browser.drag((x, y), (x - 200, y), modifiers=SHIFT)
        self.assertAlmostEqual(self.point(START + 300, "main1")[0], x - 200, delta=6)
        changes = {"w": lambda a, b: b - a < last - first, "d": lambda a, b: a > first,
                   "s": lambda a, b: b - a > last - first, "a": lambda a, b: a < first}
        for key, change in changes.items():
            first, last = self.times()
            self.browser.press(key)
            self.assertTrue(change(*self.times()), key)

    def test_select_a_span_and_follow_its_arrow_there_and_back(self):
        self.show(requests())
        failed = self.point(START + 650, "main1")
        red, green, *_ = self.colour(failed[0], failed[1] - 7)
        self.assertGreater(red, 3 * green)
        self.browser.click_at(*failed)
        self.assertLessEqual({"Start": "600 ns", "Duration": "60 ns", "Result": "✕ 5",
                              "Where": "front 1 › main 1"}.items(), self.facts().items())
        self.assertEqual([row[:2] for row in self.cells(".rest > section")],
                         [["0.655 µs", "info"], ["Child", "parse"], ["Child", "store"]])
        self.browser.click(".panel .link", "store")
        self.assertEqual((self.title(), self.facts()["Duration"]), ("store", "22 ns"))
        self.browser.press("[")
        self.assertEqual(self.title(), "request")
        x, y = self.point(START + 620, "Logs")
        arrow = next(x - back for back in range(40) if self.colour(x - back, y)[3] > 100
                     and max(self.colour(x - back, y)[:3]) < 80)
        self.browser.click_at(arrow, y)
        self.assertEqual(self.title(), "store")
        self.browser.value("history.back()")
        self.browser.wait_for("document.querySelector('h2')?.textContent === 'request'")

    def test_the_keyboard_alone(self):
        self.show(requests())
        self.browser.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight",
                           "ArrowLeft")
        self.assertEqual((self.title(), self.facts()["Start"]), ("request", "100 ns"))
        self.browser.press("ArrowDown", "ArrowRight", "f")
        self.assertEqual((self.title(), self.times()), ("parse", [START + 104, START + 116]))
        self.browser.press("r")
        self.assertEqual(self.title(), "10 ns from 105 ns")
        self.browser.press("Enter")
        self.assertNotIn("Logs", self.browser.texts(".label"))

    def test_a_range_has_names_and_a_flame_graph(self):
        self.show(requests())
        self.browser.drag(self.point(START + 80, "main1"), self.point(START + 290, "worker7"))
        self.assertEqual(self.cells(), [["request", "2", "120 ns", "100 ns", "68.5%", "60 ns", ""],
                                        ["store", "2", "26 ns", "26 ns", "17.8%", "14 ns", ""],
                                        ["parse", "2", "20 ns", "20 ns", "13.7%", "10 ns", ""]])
        self.assertEqual(self.browser.texts(".flame button"), ["all", "request", "store", "parse"])
        self.browser.click(".flame button", "store")
        self.assertEqual(self.browser.texts(".flame button"), ["all", "store"])

    def test_a_histogram_leads_to_the_outliers(self):
        self.show(requests())
        self.browser.click_at(*self.point(START + 25, "worker7"))
        self.browser.click("h2 .link")
        self.assertEqual((self.facts()["Spans"], self.facts()["Median"]), ("10", "19 ns"))
        self.assertEqual([row[2] for row in self.cells()[:2]], ["28 ns", "26 ns"])
        self.browser.click("button.bar")
        self.assertEqual([row[2] for row in self.cells()], ["10 ns"])
        self.browser.click(".panel td .link")
        self.assertEqual(self.facts()["Start"], "20 ns")

    def test_search(self):
        self.show(requests())
        for text, status, title in (("PARS", "2 of 10", "parse"), ("wered 3", "1 of 1", "Log"),
                                    ("' || \"", "1 of 1", HOSTILE),
                                    ("p_rse", "0 matches", HOSTILE)):
            self.browser.press("/")
            self.browser.type(text)
            self.browser.press("Enter", "Enter", "Escape")
            self.assertEqual((self.browser.texts("output"), self.title()), ([status], title))

    def test_sql_leads_back_and_the_address_holds_the_view(self):
        self.show(requests())
        [[_, ts]] = self.query("select id, ts from slice where result != 0")
        self.assertEqual(ts, str(START + 600))
        self.browser.click(".sql td .link")
        self.browser.press("f")
        view = self.view()
        self.browser.open(self.browser.value("location.href"))
        self.assertEqual((self.view(), self.facts()["Result"]), (view, "✕ 5"))
        self.assertIn("no such column: nope", self.query("select nope from slice")[0])

    def test_an_id_is_a_link_only_if_its_table_is_certain(self):
        self.show(requests())
        for sql, title in (
                ("with l as (select slice_id from log) select id from slice"
                 " where id in (select * from l)", "request"),
                ("select l.id from slice s join log as l on l.slice_id = s.id", "Log"),
                ("select t.id from slice s join track t on t.id = s.track_id", None),
                ("select track_id as id from slice", None)):
            self.assertTrue(self.query(sql)[0][0].isdigit())
            if not title:
                self.assertEqual(self.browser.texts(".sql td .link"), [])
                continue
            self.browser.click(".sql td .link")
            self.browser.click(".tab", "Selection")
            self.assertEqual(self.title(), title)

    def test_keys_reach_items_that_share_a_time(self):
        self.show(fxt.trace(*(fxt.log(ts, text) for ts, text in zip((1, 5, 5, 5, 9), "abcde"))))
        self.browser.press("ArrowDown", "ArrowDown", "ArrowDown")
        seen = ""
        for key in ["ArrowRight"] * 5 + ["ArrowLeft"] * 4:
            self.browser.press(key)
            seen += self.facts()["Message"]
        self.assertEqual(seen, "abcdedcba")

    def test_hostile_text_stays_text(self):
        self.show(requests())
        self.browser.click_at(*self.point(START + 985, "worker7"))
        self.assertEqual((self.title(), self.facts()[HOSTILE]), (HOSTILE, HOSTILE))
        self.assertEqual(self.browser.texts(".tooltip b"), [HOSTILE])
        self.browser.click("h2 .link")
        self.assertEqual(self.facts()["Spans"], "1")
        self.browser.press("r")
        self.assertIn(HOSTILE, self.browser.texts(".flame button"))
        self.assertEqual(self.browser.value("[document.images.length, window.ran]"), [0, None])

    def test_every_kind_of_item_can_be_selected(self):
        self.show(fxt_samples.EVERYTHING)
        titles = set()
        for _ in range(16):
            self.browser.press("ArrowDown", "ArrowRight", "ArrowLeft")
            titles.update(self.browser.texts(".panel h2"))
            self.assertEqual(self.browser.texts(".panel p.error"), [])
        self.assertLessEqual({"On a CPU", "Log", "Sample", "Counter", "open", "job"}, titles)

    def test_samples_and_allocations_in_a_range(self):
        self.show(Profile().thread("t").sample(["main", ("f", "inlined")], 3, ts=2)
                  .sample(["main"], ts=9).dump(5, {("main", "grow"): (2048, 0)}).bytes())
        self.browser.press("r")
        self.assertEqual(self.cells(),
                         [["inlined", "3 samples", "75.0%"], ["main", "1 sample", "25.0%"]])
        self.assertEqual(self.browser.texts(".flame button"), ["all", "t", "main", "f", "inlined"])
        self.browser.click(".heading .tab", "Allocated: malloc")
        self.assertEqual(self.cells(), [["grow", "2.00 KiB", "100.0%"]])

    def test_samples_weigh_their_periods_on_all_kinds_of_core(self):
        perf = Perf()
        big, little = (perf.event(f"cpu_{core}/cycles/", kind=0, config=pmu << 32)
                       for core, pmu in (("core", 4), ("atom", 8)))
        for ts, (event, address, period) in enumerate([(big, 1, 5), (big, 1, 5), (little, 2, 30)]):
            perf.sample(event, ts + 1, chain=[address], period=period)
        self.show(perf.file())
        self.browser.press("r")
        self.assertEqual(self.cells(),
                         [["0x2", "30 events", "75.0%"], ["0x1", "10 events", "25.0%"]])

    def test_a_short_rare_span_does_not_vanish(self):
        self.show(fxt.trace(fxt.complete(0, 10**12, "all"),
                            fxt.complete(4 * 10**11, 4 * 10**11 + 1, "rare")))
        x, y = self.point(4 * 10**11 + 2 * 10**8, self.browser.texts(".label")[1], 1)
        self.assertGreater(sum(self.colour(x + i, y)[3] for i in (-1, 0, 1)), 200)
        self.browser.click_at(x, y)
        self.assertEqual(self.title(), "rare")

    def test_empty_damaged_and_lossy_traces_explain_themselves(self):
        self.show(fxt.trace())
        self.assertEqual(self.browser.texts("h1"), ["trace has no events to show"])
        self.show(fxt_samples.spans(5)[:-3])
        self.assertRegex(self.browser.texts(".banner")[0], r"damaged.* trace: byte \d+")
        classes = Classes()
        before, after = classes.event(0, "a"), classes.event(100, "a")
        self.write(packet(before) + packet(after, 100, discarded=7), "ctf/stream")
        self.write(classes.metadata(), "ctf/metadata")
        self.browser.open(self.address("ctf"))
        self.browser.mouse("Moved", *self.point(50, "stream"))
        self.assertRegex(self.browser.texts(".tooltip")[0], "Data was lost here.*: 7")

    def test_the_theme_follows_the_system(self):
        self.show(requests())
        x, y = self.point(START + 50, "main1")
        light = sum(self.colour(x, y - 7)[:3])
        self.browser.set_theme("dark")
        self.browser.settle()
        self.assertLess(sum(self.colour(x, y - 7)[:3]), light * 0.8)


class Served(EitherWay, PageTest):
    address = PageTest.served_address

    def test_a_query_can_be_cancelled(self):
        self.show(requests())
        self.browser.press("q")
        self.browser.type("with recursive n(i) as (select 1 union all select i from n)"
                          " select count(*) from n")
        self.browser.value("document.querySelector('.editor button').click()")
        self.browser.wait_for("document.querySelector('.outlet .button')?.textContent")
        self.browser.click(".outlet .button", "Cancel")
        self.assertEqual(self.query("select 1 + 1"), [["2"]])


class SingleFile(EitherWay, PageTest):
    address = PageTest.file_address

    def test_a_large_trace_is_a_summary_that_says_so(self):
        rare = fxt.complete(1_500_006, 1_500_009, "rare", on=WORKER)
        self.write(fxt_samples.spans(250_000) + rare)
        self.assertIn("summary", self.weft("view", TRACE, "-o", "page.html").stderr)
        self.browser.open((self.folder / "page.html").as_uri())
        self.assertRegex(self.browser.texts(".banner")[0], "summary of 250,001 events.*--from")
        self.assertEqual(self.query("select dur from slice where name = 'rare'"), [["3"]])
        self.browser.press("Escape", "r")
        self.assertEqual(self.cells()[0][:2], ["span", "250,000"])

    def test_its_sql_agrees_with_sqlite(self):
        profile = Profile().sample(["main", ("f", "inlined")], 3).bytes()
        traces = [self.write(requests()), self.write(fxt_samples.EVERYTHING, "more"),
                  self.write(profile, "profile")]
        self.browser.open(self.address(*traces))
        rng = random.Random(1)
        queries = QUERIES + [f"select {', '.join(random_expression(rng, 3) for _ in range(150))}"]
        for sql, expected in zip(queries, self.tables(queries, *traces)):
            shown = self.query(sql)
            rows = [tuple(map(read_cell, *both)) for both in zip(shown, expected)]
            with self.subTest(sql):
                self.assertTrue(expected)
                self.assertEqual(len(shown), len(expected), shown)
                (self.assertEqual if "order by" in sql else self.assertCountEqual)(rows, expected)


def read_cell(text, like):
    return None if text == "NULL" else type(like)(text) if like is not None else text


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["null", "0", "1", "7", "-3", "2.5", "'7'", "'a'", "'B%'", "1000000007"])
    a, b, c = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    return rng.choice([
        f"({a} {rng.choice('+ - * / % & | = != < >= is and or like glob ||'.split())} {b})",
        f"({a} + {b} * {c})", f"(not {a} = {b})", f"({a} not in ({b}, {c}))",
        f"({a} between {b} and {c})", f"case {a} when {b} then {c} else 4 end",
        f"{rng.choice(['abs', 'length', 'typeof', 'upper', 'round'])}({a})",
        f"{rng.choice(['min', 'max', 'coalesce', 'nullif', 'instr'])}({a}, {b})",
        f"cast({a} as {rng.choice(['integer', 'real', 'text'])})"])


QUERIES = [
    "select * from slice order by id",
    "select * from args order by id",
    "select name, count(*) n, sum(dur), avg(dur), percentile(dur, 90), count(distinct dur)"
    " from slice group by name having n > 1 order by n desc, 1",
    "select name, max(dur), ts from slice where name = 'store'",
    "select dur / 100 as dur, count(*) from slice group by dur",
    "select name like '%a%%r_e%', name glob '*[^a-r]*e', name like '%/%/%/%/%.so' from slice",
    "select count(*), sum(dur), total(dur) from slice where 0",
    "select distinct t.name, p.pid from slice s join thread_track k on k.id = s.track_id"
    " join thread t using (utid) left join process p using (upid) order by 1, 2",
    "select s.id, l.message from slice s left join log l on l.slice_id = s.id"
    " where l.id is null or s.result order by s.id",
    "select request.name, step.name from slice step, ancestor_span(step.id) request"
    " where step.dur > 20 order by step.id, request.id",
    "select s.id, (select count(*) from descendant_slice(s.id)) from slice s"
    " order by 1 limit 5 offset 2",
    "with failed as (select id from slice where result != 0)"
    " select d.name from failed, descendant_span(failed.id) d order by 1",
    "select id from slice s where exists (select 1 from flow where slice_in = s.id) order by id",
    "select extract_arg(arg_set_id, 'd'), extract_arg(arg_set_id, 'l') from slice"
    " where arg_set_id in (select arg_set_id from args where key glob '[a-d]')",
    "select f.* from perf_sample s, stack_frames(s.callsite_id) f order by s.id, f.depth",
    "select substr(name, 2, 3), substr(name, -2), replace(name, 'e', 'E')"
    " from (select name from slice order by ts desc, id limit 3) order by 1",
]
