"""`weft view` in Chromium, served and as a single file."""

import re

import fxt_builder as fxt
import fxt_samples
from browser import CTRL, SHIFT
from ctf_builder import Classes, packet
from pages import HOSTILE, START, WORKER, PageTest, requests
from perf_builder import Perf
from profile_builder import Profile
from support import TRACE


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
                                    ("' || \"", "2 of 2", HOSTILE),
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
        self.assertEqual(self.view(), view)
        self.browser.click(".tab", "Selection")
        self.assertEqual(self.facts()["Result"], "✕ 5")
        self.assertIn("no such column: nope", self.query("select nope from slice")[0])

    def test_an_id_is_a_link_only_if_its_table_is_certain(self):
        self.show(requests())
        for sql, title in (
                ("with l as (select slice_id from log) select id from slice"
                 " where id in (select * from l)", "request"),
                ("select l.id from slice s join log as l on l.slice_id = s.id", "Log"),
                ("with s as (select id as n from (select * from slice)) select n from s",
                 "request"),
                ("select parent_id from thread_slice where depth", "request"),
                ("select id from log union all select id from slice", None),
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
                         [["inlined", "3 samples", "75.0%", "3 samples", "75.0%"],
                          ["main", "1 sample", "25.0%", "4 samples", "100.0%"],
                          ["f", "0 samples", "0.0%", "3 samples", "75.0%"]])
        self.assertEqual(self.browser.texts(".flame button"), ["all", "t", "main", "f", "inlined"])
        self.browser.click(".heading .tab", "Allocated: malloc")
        self.assertEqual(self.cells()[0][:3], ["grow", "2.00 KiB", "100.0%"])

    def test_samples_weigh_their_periods_on_all_kinds_of_core(self):
        perf = Perf()
        big, little = (perf.event(f"cpu_{core}/cycles/", kind=0, config=pmu << 32)
                       for core, pmu in (("core", 4), ("atom", 8)))
        for ts, (event, address, period) in enumerate([(big, 1, 5), (big, 1, 5), (little, 2, 30)]):
            perf.sample(event, ts + 1, chain=[address], period=period)
        self.show(perf.file())
        self.browser.press("r")
        self.assertEqual([row[:3] for row in self.cells()],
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

    def test_a_query_can_be_cancelled(self):
        self.show(requests())
        self.browser.press("q")
        self.browser.type("with recursive n(i) as (select 1 union all select i from n)"
                          " select count(*) from n")
        self.browser.value("document.querySelector('.editor button').click()")
        self.browser.wait_for("document.querySelector('.outlet .button')?.textContent")
        self.browser.click(".outlet .button", "Cancel")
        self.assertEqual(self.query("select 1 + 1"), [["2"]])

    def test_a_span_has_its_self_time_and_thread_time(self):
        self.show(b"""[{"ph": "X", "ts": 0, "dur": 10, "tts": 7, "tdur": 2, "name": "a", "tid": 1},
            {"ph": "X", "ts": 1, "dur": 8, "name": "a", "tid": 1},
            {"ph": "X", "ts": 2, "dur": 3, "name": "b", "tid": 1}]""")
        self.browser.press("ArrowDown", "ArrowDown", "ArrowRight")
        self.assertLessEqual({"Self time": "2 µs (20.0%)", "Thread time": "2 µs (20.0%)"}.items(),
                             self.facts().items())
        self.browser.press("ArrowDown", "ArrowRight")
        self.assertEqual((self.facts()["Self time"], self.facts().get("Thread time")),
                         ("5 µs (62.5%)", None))

    def test_a_double_click_zooms_to_the_span(self):
        self.show(requests())
        self.browser.double_click_at(*self.point(START + 350, "main1"))
        self.assertEqual(self.times(), [START + 293, START + 368])

    def test_a_name_in_a_range_has_the_histogram_of_that_range(self):
        self.show(requests())
        self.browser.drag(self.point(START + 80, "main1"), self.point(START + 290, "worker7"))
        self.browser.click("td .link", "store")
        self.assertEqual((self.facts()["Spans"], self.facts()["Longest"]), ("2", "14 ns"))
        self.assertRegex(self.browser.texts(".first p")[0], r"in the 2\d\d ns from \d\d ns")
        self.browser.click(".first p .link")
        self.assertEqual(self.facts()["Spans"], "10")

    def test_a_request_opens_as_a_waterfall(self):
        self.show(requests())
        self.browser.press("e")
        self.assertEqual([row[0] for row in self.cells()], ["request"] * 10 + [HOSTILE])
        self.browser.press("Tab", modifiers=SHIFT)
        self.browser.press("ArrowDown")
        self.assertEqual([row[:2] for row in self.cells()], [["request", "0.600 µs"]])
        self.browser.click("td .link")
        lines = [["request", "60 ns", "✕ 5", "", "front 1 › main 1"],
                 ["parse", "10 ns", "", "", "front 1 › main 1"],
                 ["store", "22 ns", "", "", f"{HOSTILE} 2 › worker 7"],
                 ["info answered 6", "", "", "", ""]]
        self.assertEqual((self.cells(), self.times()), (lines, [START + 593, START + 668]))
        whole, bar = (self.browser.bounds(f"tr:nth-child({n}) .stretch div") for n in (1, 3))
        self.assertAlmostEqual((bar["x"] - whole["x"]) / whole["width"], 20 / 60, places=2)
        self.browser.click("td .link", "store")
        self.browser.click(".first .button", "Waterfall")
        self.assertEqual(self.cells(), lines)


class Served(EitherWay, PageTest):
    address = PageTest.served_address


class SingleFile(EitherWay, PageTest):
    address = PageTest.file_address

    def test_a_large_trace_is_a_summary_that_says_so(self):
        rare = fxt.complete(1_500_006, 1_500_009, "rare", on=WORKER)
        self.write(fxt_samples.spans(250_000) + rare)
        self.assertIn("lacks some", self.weft("view", TRACE, "-o", "page.html").stderr)
        self.browser.open((self.folder / "page.html").as_uri())
        self.assertRegex(self.browser.texts(".banner")[0], "summary of 250,001 events.*--from")
        self.query("select dur from slice where name = 'rare'")
        self.browser.click(".sql .button", "Answer from that part")
        self.assertEqual(self.cells(), [["3"]])
        self.browser.press("Escape", "w", "w", "r")
        self.assertEqual((self.title(), self.cells()[0][:2]),
                         ("The whole trace", ["span", "250,000"]))

    def test_counters_are_thinned_first_and_a_busy_part_is_suggested(self):
        late = 10**11
        values = b"".join(fxt.counter(late + 1000 * i, "load", {"": i % 7}) for i in range(260_000))
        early = fxt.trace(*(fxt.complete(10 * i, 10 * i + 3, "early") for i in range(100)))
        self.show(early + values + fxt.complete(late, late + 5, "late"))
        [banner] = self.browser.texts(".banner:not([hidden])")
        self.assertRegex(banner, "^A counter's values within .* are merged")
        self.browser.press("0", "r")
        self.assertEqual([row[:3] for row in self.cells()],
                         [["early", "100", "300 ns"], ["late", "1", "5 ns"]])
        for table in "counter", "counters":
            self.assertIn("only part of counter.", self.query(f"select count(*) from {table}")[0])
        self.assertEqual(self.query("select count(*) from counter_track"), [["1"]])
        self.browser.click(".banner .close")
        self.assertEqual(self.browser.texts(".banner:not([hidden])"), [])
        part = re.search("weft view (.*) TRACE", banner)[1].split()
        [(count,)] = self.rows("select count(*) from counter", *part, TRACE)
        self.assertTrue(100_000 < count <= 250_000, count)

    def test_a_file_without_sqlite_says_so_and_still_has_details(self):
        address = self.address(self.write(requests()))
        page = re.sub(rb'<script [^>]*id="sqlite-.*\n', b"", self.read("page.html"))
        self.write(page, "page.html")
        self.browser.open(address)
        self.browser.click_at(*self.point(START + 985, "worker7"))
        self.assertEqual(self.facts()[HOSTILE], HOSTILE)
        self.browser.press("q")
        self.assertEqual(self.browser.texts("textarea"), [])
        self.assertIn("built without SQLite", self.browser.texts(".body")[0])
