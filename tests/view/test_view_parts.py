"""Getting around in the page: history, rows, lists, marks, and the panels of SQL and of stacks."""

import fxt_builder as fxt
import recording_builder as recorded
from browser import CTRL, SHIFT
from pages import HOSTILE, MAIN, START, PageTest, requests
from profile_builder import Profile

PAGE_STATE = """({
  hash: location.hash, labels: [...document.querySelectorAll(".label")].map((e) => e.textContent),
  panel: document.querySelector(".body:not([hidden])")?.textContent.replace(/ rows? in .*?s/, ""),
  fields: [...document.querySelectorAll("input, textarea, select")].map((e) => e.value),
  shown: document.querySelector(".shown").textContent })"""


def crowd(processes=30):
    """Process n has n * 10 spans on its main thread, and two threads with one span. One fails."""
    records = []
    for pid in range(10, 10 * processes + 1, 10):
        records.append(fxt.process_name(pid, f"app{pid}"))
        for tid, name, count in (pid, "main", pid), (pid + 1, "timer", 1), (pid + 2, "poll", 1):
            records.append(fxt.thread_name(pid, tid, f"{name}{pid}"))
            records += [recorded.span("job", 10 * i, 10 * i + 5, 0, on=(pid, tid),
                                      result=9 * (tid == 291)) for i in range(count)]
    return recorded.recording(*records)


class Parts(PageTest):
    address = PageTest.served_address

    def is_in_sight(self, label):
        row, screen = self.browser.bounds(".label", label), self.browser.bounds(".timeline")
        return screen["top"] <= row["top"] and row["top"] + 20 <= screen["bottom"]

    def scroll(self, selector, top=None):
        setting = "" if top is None else f" = {top}"
        found = self.browser.value(f"document.querySelector('{selector}').scrollTop{setting}")
        self.browser.settle()
        return found


class History(Parts):
    def test_back_and_forward_after_every_kind_of_step(self):
        self.show(requests())
        click, press = self.browser.click, self.browser.press

        def run(sql):
            self.browser.value("document.querySelector('textarea').focus()")
            self.browser.type(sql)
            press("Enter", modifiers=CTRL)

        steps = [
            lambda: self.browser.click_at(*self.point(START + 650, "main1")),
            lambda: click("h2 .link"), lambda: click("td .link"),
            lambda: press("]"), lambda: click(".first .button", "Waterfall"),
            lambda: click("tr:nth-child(2) .stretch"), lambda: press("r"),
            lambda: click("td .link"), lambda: press("Escape"),
            lambda: press("ArrowDown", "ArrowDown", "ArrowRight"), lambda: press("p"),
            lambda: press("z"), lambda: self.enter("t", "work", "Escape"),
            lambda: self.enter("/", "store", "Enter", "Enter", "Escape"),
            (lambda: click(".tab", "Logs"), lambda: click("td .link", "answered 8")),
            (lambda: click(".tab", "Requests"), lambda: click("td .link")),
            (lambda: press("q"), lambda: run("select id from slice where result")),
            lambda: click("td .link"), lambda: run(f"select {START + 50} as ts, 9 as dur"),
            lambda: click("td .link"), lambda: click(".tools .button", "Add as a track"),
            lambda: self.browser.click_at(*self.point(START + 55, self.labels()[-1])),
            lambda: click("dd .link"), lambda: click(".pin[title=Remove]")]
        before, after = [], []
        for step in steps:
            *preparations, action = step if isinstance(step, tuple) else [step]
            for prepare in preparations:
                prepare()
            before.append(self.state())
            action()
            after.append(self.state())
            self.assertNotEqual(before[-1]["hash"], after[-1]["hash"], len(after))
        for number, state in reversed(list(enumerate(before))):
            self.go(-1)
            self.assert_is_at(state, number)
        for number, state in enumerate(before[1:] + after[-1:]):
            self.go(1)
            self.assert_is_at(state, number)

    def state(self):
        self.view()
        return self.browser.value(PAGE_STATE)

    def assert_is_at(self, state, number):
        self.assertEqual(self.state(), state, f"step {number}")

    def test_a_draft_is_not_lost(self):
        self.show(requests())
        self.query("select 1")
        self.query("select 2")
        self.browser.type("select 'draft'")
        self.go(-1)
        self.assertEqual(self.browser.value("document.querySelector('textarea').value"), "select 1")
        self.assertEqual(self.cells(), [["1"]])
        self.browser.click(".editor .button", "History")
        self.assertEqual(self.browser.texts(".query"), ["select 'draft'", "select 2", "select 1"])

    def test_a_reload_keeps_a_first_draft_and_folds_under_a_filter(self):
        self.show(requests())
        self.enter("t", "work", "Escape", "z")
        labels = self.labels()
        self.enter("q", "select 'draft'")
        self.view()
        self.browser.reload()
        self.assertEqual(self.labels(), labels)
        self.assertEqual(self.browser.value("document.querySelector('textarea').value"),
                         "select 'draft'")

    def test_back_returns_to_the_list_that_was_chosen(self):
        self.show(requests())
        self.browser.click_at(*self.point(START + 25, "worker7"))
        self.browser.click("h2 .link")
        self.browser.click("button.bar")
        self.browser.click("td .link")
        self.go(-1)
        self.assertEqual(self.browser.texts(".panel h3"), ["From 10 ns to 10 ns"])

    def test_the_overview_shows_no_more_than_there_is(self):
        self.browser.open(f"{self.address(self.write(requests()))}#time={START - 9}_{START + 1009}")
        self.assertEqual(self.browser.texts(".shown"), ["1.00 µs"])


class Rows(Parts):
    def test_a_tall_trace_opens_with_what_is_busy(self):
        self.show(crowd())
        self.assertEqual(self.labels()[:7],
                         ["app300300", "main300300", "2 quiet threads", "app290290", "main290290",
                          "timer290291", "poll290292"])
        self.assertLess(self.browser.bounds(".extent")["height"], 2000)
        self.scroll(".timeline", 24 * 3 + 30)
        self.assertEqual(self.browser.texts(".over:not([hidden])"), ["app290290"])

    def test_filter_fold_and_pin(self):
        self.show(crowd())
        self.enter("t", "POLL20", "Escape")
        self.assertEqual([label for label in self.labels() if "quiet" not in label],
                         ["app200200", "poll200202", "app2020", "poll2022"])
        self.browser.press("r")
        self.assertEqual(self.cells()[0][:2], ["job", "2"])
        self.browser.mouse("Moved", 100, self.browser.bounds(".label", "poll2022")["y"] + 9)
        self.browser.click(".label:hover .pin")
        self.enter("t", "nothing", "Escape")
        self.assertEqual((self.labels(), self.browser.texts(".labels p")), (["poll2022"], []))
        self.enter("t", "", "Escape", "Escape")
        self.scroll(".timeline", 500)
        self.assertEqual(self.browser.bounds(".label", "poll2022")["y"],
                         self.browser.bounds(".timeline")["y"])
        self.browser.click_at(*self.point(2, "poll2022"))
        self.assertEqual(self.facts()["Where"], "app20 20 › poll20 22")
        self.browser.press("z")
        self.assertEqual({label[:3] for label in self.labels()}, {"app", "pol"})
        self.browser.open(self.browser.value("new Promise((done) => setTimeout(done, 200))"
                                             ".then(() => location.href)"))
        self.assertEqual((self.view()["folded"], self.labels()[-1]), ("all", "poll2022"))
        self.browser.press("z")
        self.assertGreater(self.browser.bounds(".extent")["height"], 30 * 4 * 24)

    def test_a_pinned_process_folds_and_counts_under_any_filter(self):
        self.show(fxt.trace(fxt.process_name(1, "app"), fxt.complete(0, 9, "job", on=(1, 2))))
        self.browser.press("ArrowDown", "p", "Escape")
        self.enter("t", "nothing", "Escape", "r")
        self.assertEqual(self.cells()[0][:2], ["job", "1"])
        self.browser.press("z")
        self.assertEqual(self.labels(), ["app1"])

    def test_a_slow_double_click_fits_a_span_that_the_panel_then_covers(self):
        self.show(fxt.trace(*(fxt.complete(100 * i, 100 * i + 400, "job", on=(1, 100 + i))
                              for i in range(28))))
        self.browser.double_click_at(*self.point(2500, self.labels()[24]), is_slow=True)
        first, last = self.times()
        self.assertTrue(2000 < first <= 2300 and 2700 <= last < 3000, (first, last))

    def test_search_takes_any_case_and_no_wildcard(self):
        names = "Éclair", "a*b", "a[b]", "a_b", "axb"
        self.show(fxt.trace(*(fxt.complete(9 * i, 9 * i + 5, n) for i, n in enumerate(names))))
        for text in "éCLAIR", "A*B", "a[b]", "a_b":
            self.enter("/", text, "Enter")
            self.assertEqual(self.browser.texts("header output"), ["1 of 1"], text)
            self.browser.press("Escape", "Escape")

    def test_search_finds_threads_processes_categories_and_results(self):
        self.show(crowd())
        for text, label in ("POLL150", "poll150152"), ("21", "timer2021"), ("app170", "app170170"):
            self.enter("/", text, "Enter", "Escape")
            self.assertTrue(self.is_in_sight(label), text)
        self.enter("/", "9", "Enter", "Enter", "Enter", "Escape")
        self.assertEqual((self.browser.texts("header output"), self.facts()["Result"]),
                         (["1 of 1"], "✕ 9"))
        self.show(b'[{"ph": "X", "ts": 0, "dur": 1, "name": "a", "cat": "disk,net"}]')
        self.enter("/", "net", "Enter", "Escape")
        self.assertEqual(self.title(), "a")

    def test_jumps_show_their_target(self):
        self.show(crowd())
        self.query("select ts, track_id from thread_slice where tid = 10 and ts = 90")
        self.browser.click("td .link")
        self.assertTrue(self.is_in_sight("main1010"))
        self.browser.press("Escape")
        self.scroll(".timeline", 0)
        low = self.labels()[-2]
        self.browser.drag(self.point(100, low), self.point(900, low))
        self.assertTrue(self.is_in_sight(low))

    def test_a_long_span_is_fitted(self):
        self.show(fxt.trace(fxt.complete(0, 10, "a"), fxt.complete(12, 10**6, "a")))
        self.browser.press("ArrowDown", "ArrowDown", "ArrowRight", "f", "s", "s")
        self.browser.click("h2 .link")
        self.browser.click("td .link")
        first, last = self.times()
        self.assertTrue(first <= 12 and last >= 10**6, (first, last))

    def test_a_dimmed_failure_can_be_read(self):
        self.show(requests())
        self.enter("/", "store", "Enter", "Escape", "0")
        x, y = self.point(START + 600, "main1")
        pixels = [self.colour(x + right, y) for right in range(4, 50)]
        self.assertTrue(any(alpha > 200 and red < 150 for red, _, _, alpha in pixels), pixels)


class Panels(Parts):
    def test_each_tab_keeps_its_own_scroll(self):
        self.show(crowd())
        self.enter("/", "job", "Enter", "Escape")
        self.browser.click(".tab", "Search")
        self.scroll(".body", 900)
        self.browser.click("tr:nth-child(50) .link")
        self.scroll(".body", 30)
        self.browser.value("document.querySelector('h2 .link').click()")
        self.browser.settle()
        self.assertEqual(self.scroll(".body"), 0)
        self.browser.click(".tab", "Search")
        self.assertEqual(self.scroll(".body"), 900)

    def test_logs_by_level_and_text(self):
        self.show(recorded.recording(*(
            recorded.log(ts, f"{word} 100%", 0, level=level, on=MAIN) for ts, (word, level) in
            enumerate([("disk", 3), ("net", 4), ("Disk", 5), ("fan", 2)], 1))))
        self.browser.press("l")
        self.assertEqual([row[1] for row in self.cells()], ["info", "warning", "error", "debug"])
        self.browser.press("Tab", modifiers=SHIFT)
        self.browser.press("ArrowDown", "ArrowDown", "ArrowDown", "Tab")
        self.assertEqual([row[1] for row in self.cells()], ["warning", "error"])
        self.browser.type("disk")
        self.browser.settle()
        self.assertEqual([row[-1] for row in self.cells()], ["Disk 100%"])
        self.browser.click("td .link")
        self.browser.click(".tab", "Selection")
        self.assertEqual(self.facts()["Message"], "Disk 100%")

    def test_marks_have_notes_that_the_address_keeps(self):
        self.show(requests())
        self.browser.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight")
        self.enter("m", HOSTILE, "Enter")
        x, _ = self.point(START + 700, "main1")
        ruler = self.browser.bounds(".ruler")["y"] + 10
        self.browser.double_click_at(x, ruler)
        self.assertEqual(self.cells(), [[HOSTILE, "-600 ns"]])
        self.go(-2)
        self.view()
        self.browser.open(self.browser.value("location.href"))
        self.browser.click_at(self.point(START + 100, "main1")[0], ruler)
        self.assertEqual(self.browser.value("document.querySelector('.first input').value"),
                         HOSTILE)
        self.browser.click(".first .button", "Remove")
        self.assertEqual(self.view()["mark"], f"{START + 700}_")

    def test_the_flame_graph_has_search_and_a_bottom_up_view(self):
        self.show(Profile().thread("t").sample(["main", "a", "lock"], 3).sample(["main", "b"], 2)
                  .sample(["main", "b", "b", "lock"], 5).bytes())
        self.browser.press("r")
        self.assertEqual([(row[0], row[3]) for row in self.cells()],
                         [("lock", "8 samples"), ("b", "7 samples"), ("main", "10 samples"),
                          ("a", "3 samples")])
        self.browser.click(".half input")
        self.browser.type("B")
        self.assertEqual((self.browser.texts(".half output"),
                          self.browser.texts(".flame button:not(.dimmed)")),
                         (["In 70.0%"], ["b", "b"]))
        self.browser.click(".half .tab", "Bottom up")
        self.assertEqual(self.browser.value("[...document.querySelectorAll('.flame button')]"
                                            ".slice(1, 5).map((box) => box.title)"),
                         ["lock\n8 samples, 80.0%", "b\n2 samples, 20.0%", "b\n5 samples, 50.0%",
                          "a\n3 samples, 30.0%"])

    def test_a_thread_stands_for_its_samples_without_a_stack(self):
        self.show(Profile().thread("t").sample([], 3).sample(["main"], 2).bytes())
        self.browser.press("r")
        self.assertEqual([(row[1], row[3]) for row in self.cells()],
                         [("3 samples", "3 samples"), ("2 samples", "2 samples")])

    def test_results_are_sorted_and_copied(self):
        self.show(requests())
        self.query("select column1 n, column2 text"
                   " from (values (2, '=a'), (10, 'b\t\"'), (-1, null))")
        self.browser.click("th .sort", "n")
        self.assertEqual([row[0] for row in self.cells()], ["10", "2", "-1"])
        self.browser.click("th .sort", "n")
        self.browser.value("navigator.clipboard.writeText = async (text) => (window.copied = text)")
        self.browser.click(".tools .button", "Copy")
        self.assertEqual(self.browser.value("copied"), 'n\ttext\n-1\t\n2\t\'=a\n10\t"b\t"""')

    def test_tables_are_listed(self):
        self.show(requests())
        self.enter("q", "select * from ")
        self.browser.click(".editor .button", "Tables")
        self.browser.click("summary", "flow")
        self.assertIn("slice_out", self.browser.texts("details[open] .link"))
        self.browser.click("details[open] .link", "flow")
        self.browser.press("Enter", modifiers=CTRL)
        self.assertEqual(self.browser.texts("th")[:2], ["id", "slice_out"])

    def test_a_result_becomes_a_track(self):
        self.show(requests())
        self.query("select ts, 150 as dur, 'slow ' || id as name from slice where name = 'request'")
        self.browser.click(".tools .button", "Add as a track")
        self.query("select ts, dur as value from slice where name = 'store'")
        self.browser.click(".tools .button", "Add as a track")
        spans, values = self.labels()[-2:]
        self.browser.mouse("Moved", *self.point(START + 350, values))
        self.assertEqual(self.browser.texts(".tooltip b"), ["16"])
        self.browser.click_at(*self.point(START + 220, spans, depth=1))
        self.assertEqual((self.facts()["ts"], self.facts()["dur"]), (str(START + 100), "150"))
        self.browser.click(".pin[aria-pressed=true]")
        self.assertEqual([label for label in self.labels() if "Query" in label], [values])


class FlameFile(Parts):
    def test_the_controls_stay_in_sight_and_cover_no_heading(self):
        name = "a trace with a rather long name of its own"
        self.write(Profile().sample([f"f{i}" for i in range(100)]).bytes(), name)
        self.weft("flame", name, "-o", "flame.svg")
        for width in 600, 1400:
            self.browser.open((self.folder / "flame.svg").as_uri(), width=width, height=400)
            controls, *others = map(self.browser.bounds,
                                    ("#controls", "#title", "#subtitle", "rect"))
            for other in others:
                self.assertTrue(other["right"] <= controls["left"]
                                or other["bottom"] <= controls["top"]
                                or other["top"] >= controls["bottom"], (width, other))
            self.browser.wheel(100, 300, down=800)
            self.browser.wait_for("""scrollY > 700 &&
                Math.abs(document.querySelector("#controls").getBoundingClientRect().top) < 9""")
