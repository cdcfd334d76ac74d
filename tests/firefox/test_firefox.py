"""A tour of the page in Firefox, served and as a single file. Chromium's tests have the details."""

from browser import SETTLED
from firefox import Firefox
from pages import PageTest, requests

ENTER, ESCAPE, DOWN, RIGHT = "\ue006", "\ue00c", "\ue015", "\ue014"


class Tour(PageTest):
    @classmethod
    def setUpClass(cls):
        cls.firefox = Firefox()
        cls.addClassCleanup(cls.firefox.close)

    def tearDown(self):
        pass

    def texts(self, selector):
        self.firefox.value(SETTLED)
        return self.firefox.value(
            f"[...document.querySelectorAll('{selector}')].map((one) => one.textContent)")

    def after(self, keys, selector):
        for key in keys:
            self.firefox.type(key)
            self.firefox.value(SETTLED)
        return self.texts(selector)

    def tour(self, address):
        firefox = self.firefox
        firefox.call("WebDriver:Navigate", url=address)
        self.assertEqual(self.texts(".label")[:2], ["front1", "main1"])
        self.assertIn("50 ns (83.3%)", self.after([DOWN, DOWN, RIGHT], "dd"))
        self.assertTrue(firefox.value("""document.querySelector(".lanes").getContext("2d")
                                         .getImageData(20, 30, 1, 1).data[3]"""))
        firefox.click(".first .button")
        self.assertEqual(self.texts(".waterfall .link"),
                         ["request", "parse", "store", "answered 0"])
        firefox.call("WebDriver:Back")
        self.assertEqual(self.texts("h2"), ["request"])
        self.assertEqual(self.after("r", ".flame button"), ["all", "request", "parse"])
        self.assertEqual(self.after(["l", "red 7"], "td .link"), ["answered 7"])
        self.assertEqual(self.after([ESCAPE, "/", "STORE" + ENTER], "h2"), ["store"])
        self.assertEqual(self.after([ESCAPE, "t", "work"], ".label")[1:], ["worker7"])
        self.after([ESCAPE, "q"], "textarea")
        firefox.value("document.querySelector('textarea').select()")
        firefox.type("select percentile(s.dur, 50) from slice s, ancestor_span(s.id)"
                     " where s.dur > 10")
        firefox.click(".editor button")
        self.assertEqual(self.texts(".sql td"), ["20"])
        firefox.click("th .sort")
        self.assertEqual(self.texts("th[aria-sort]"), ["percentile(s.dur, 50)"])
        self.assertEqual(self.texts(".error:not([hidden])"), [])

    def test_served(self):
        self.tour(self.served_address(self.write(requests())))

    def test_single_file(self):
        self.tour(self.file_address(self.write(requests())))
