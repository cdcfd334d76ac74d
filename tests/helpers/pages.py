"""What the tests of `weft view` in Chromium share."""

import unittest
from urllib.parse import parse_qsl

import fxt_builder as fxt
import recording_builder as recorded
from browser import CHROMIUM, CTRL, Browser
from support import PARTIAL, WHOLE, WeftTest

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

    def labels(self):
        return self.browser.texts(".label")

    def enter(self, key, text, *more):
        """Types into the field that the key leads to."""
        self.browser.press(key)
        self.browser.type(text)
        self.browser.press(*more)
        self.browser.settle()

    def go(self, steps):
        """Back or forward in the browser's history."""
        self.browser.value(f"""new Promise((done) => {{
            addEventListener("popstate", done, {{ once: true }});
            history.go({steps}); }}).then(() => 0)""")
        self.browser.settle()
