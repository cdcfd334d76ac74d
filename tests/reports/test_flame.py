"""`weft flame`."""

import json
import os
import random
import shutil
import subprocess
import unittest
from collections import Counter
from xml.etree import ElementTree

from profile_builder import Profile, span, spans
from support import TIMEOUT, TRACE, USAGE, WeftTest

SVG = "{http://www.w3.org/2000/svg}"
MARKUP = ["</text><script>window.ran = 1</script>", "]]>&amp;\"'", "<!--"]
SMALL = (Profile().thread("t").sample(["main", "parse", "read"], 5).sample(["main", "parse"], 1)
         .sample(["main", "read", "read"], 3).sample(["main", MARKUP[0]]).bytes())

# Acts as a user would, and leaves what it saw in the document.
DRIVER = """<script><![CDATA[
const seen = {};
const named = (name) => boxes.find((box) => box.name.startsWith(name)).element;
const send = (target, type) => target.dispatchEvent(new MouseEvent(type, { bubbles: true }));
const shown = () => [...document.querySelectorAll("#boxes rect")]
  .map((rect) => Math.round(100 * rect.getBoundingClientRect().width / page.clientWidth));
send(named("</text>"), "mousemove");
seen.tooltip = tooltip.textContent;
for (const text of ["READ", "read|parse", "(", "</text>"]) {
  query.value = text;
  send(query, "input");
  seen[text] = share.textContent;
}
send(named("parse"), "click");
seen.zoomed = shown();
send(reset, "click");
seen.reset = shown();
seen.ran = "ran" in window;
document.getElementById("title").textContent = JSON.stringify(seen);
]]></script></svg>"""


class Flame(WeftTest):
    def draw(self, *options):
        self.weft("flame", *options, TRACE, "-o", "out.svg")
        return ElementTree.fromstring(self.read("out.svg"))

    def weights(self, *options):
        """By the path of names down to each box, which is found from where the boxes are."""
        found, path = {}, []
        boxes = [(int(box.get("data-start")), int(box.get("y")), box)
                 for box in self.draw(*options).find(SVG + "g")]
        whole = int(boxes[0][2].get("data-weight"))
        for start, y, box in sorted(boxes, key=lambda each: each[:2]):
            weight = int(box.get("data-weight"))
            self.assertAlmostEqual(float(box.get("x")[:-1]), 100 * start / whole, 2)
            self.assertAlmostEqual(float(box.get("width")[:-1]), 100 * weight / whole, 2)
            while path and path[-1][0] >= y:
                path.pop()
            self.assertLessEqual(start + weight, path[-1][1] if path else whole)
            path.append((y, start + weight, box.findtext(SVG + "title").split("\n")[0]))
            found[tuple(name for *_, name in path[1:])] = weight
        return found

    def test_random_stacks_both_ways_up(self):
        rng, profile = random.Random(4), Profile().thread("t")
        stacks = [rng.choices("abcd", k=rng.randrange(6)) for _ in range(500)]
        for stack in stacks:
            profile.sample(stack)
        self.write(profile.bytes())
        for options, step in (((), 1), (["--inverted"], -1)):
            self.assertEqual(self.weights(*options), Counter(
                ("t", *stack)[::step][:depth] for stack in stacks
                for depth in range(len(stack) + 2)))

    def test_the_difference_from_a_base(self):
        def profile(tid, **counts):
            made = Profile()
            for name, count in counts.items():
                made.sample(["main", name], count, tid=tid)
            return made.bytes()

        self.write(profile(7, same=50, grew=10, shrank=40, gone=5), "base")
        self.write(profile(8, same=51, grew=15, shrank=10, added=4))
        for options in ((), ["--inverted"]):
            boxes = {tuple(box.findtext(SVG + "title").split("\n")): box.get("class")
                     for box in self.draw("--base", "base", *options).find(SVG + "g")}
            self.assertLessEqual({("all", "105 samples → 80 samples, -23.8%"): "less2",
                                  ("same", "50 samples → 51 samples, +2.0%"): "same0",
                                  ("grew", "10 samples → 15 samples, +50.0%"): "more3",
                                  ("shrank", "40 samples → 10 samples, -75.0%"): "less4",
                                  ("gone", "5 samples → 0 samples, gone"): "less4",
                                  ("added", "0 samples → 4 samples, new"): "more4"}.items(),
                                 boxes.items())
        self.assert_refused(["flame", "--base", "base", TRACE, "-o", "base"], "replace an input")
        self.write(spans(span("a", 0, 1)))
        self.assert_refused(["flame", "--base", "base", TRACE, "-o", "-"], "samples")

    def test_the_order_of_samples_does_not_matter(self):
        drawn = set()
        for names in ("abc", "cba"):
            profile = Profile()
            for name in names:
                profile.sample([name])
            drawn.add(self.weft("flame", self.write(profile.bytes()), "-o", "-").stdout)
        self.assertEqual(len(drawn), 1)

    def test_measures_and_filters(self):
        profile = Profile().dump(1, {("f",): (3000, 0)}).dump(2, {("f",): (4096, 4000)})
        self.write(profile.bytes())
        self.write(spans(span("a", 0, 1500, result=1), span("b", 2000, 2500)), "spans")
        for options, title, subtitle in (
                ("", "Bytes allocated", "4.0 KiB · trace"),
                ("--of peak", "Bytes live at the peak", "2.9 KiB · trace"),
                ("--of leaked --inverted", "Bytes never freed, inverted", "96 B · trace"),
                ("--failed spans", "Time in spans", "1.50 .s · spans, trace · inside failed")):
            texts = [text.text for text in self.draw(*options.split()).findall(SVG + "text")]
            self.assertEqual(texts[0], title)
            self.assertRegex(texts[1], subtitle)
        self.assert_refused(["flame", "--of", "cpu", TRACE, "-o", "none.svg"], "no samples")
        self.assertNotIn("none.svg", self.files())
        self.weft("flame", TRACE, status=USAGE)

    def test_any_name_stays_text(self):
        rng = random.Random(5)
        escaped = {b"\0\x1b\n": r"\x00\e\n", b"\xff\xc3": r"\xff\xc3", "\uffff": r"\uffff",
                   b"\xed\xa0\x80": r"\xed\xa0\x80", "é" * 300: "é" * 200 + "…"}
        profile = Profile().thread(MARKUP[0])
        for name in [*MARKUP, *escaped, *(rng.randbytes(30) for _ in range(80))]:
            profile.sample([name])
        self.write(profile.bytes())
        weights = self.weights()
        for name in [*MARKUP, *escaped.values()]:
            self.assertIn((MARKUP[0], name), weights)
        drawn = self.draw(self.write(SMALL, "<b>&"))
        self.assertEqual(len(list(drawn.iter(SVG + "script"))), 1)
        self.assertIn("<b>&", drawn.findall(SVG + "text")[1].text)

    def test_what_is_too_narrow_is_merged(self):
        profile = Profile().thread("t").sample(["wide"], 5000)
        for number in range(6000):
            profile.sample([f"f{number}"])
        self.write(profile.bytes())
        self.assertEqual(self.weights(), {(): 11000, ("t",): 11000, ("t", "wide"): 5000,
                                          ("t", "(6000 more, too narrow to show)"): 6000})

    def test_the_number_of_boxes_has_a_bound(self):
        profile = Profile()
        for number in range(100):
            profile.sample([f"f{number}"] * 200, number + 1)
        self.write(profile.bytes())
        self.assertTrue(5000 < len(self.draw().find(SVG + "g")) < 10100)

    def test_a_stack_100_000_deep(self):
        self.write(Profile().thread("t").sample(["down"] * 100_000 + ["leaf"]).bytes())
        cut = "(1 more, too deep to show)"
        self.assertIn(("t", *["down"] * 499, cut), self.weights())
        self.assertIn(("leaf", *["down"] * 499, cut), self.weights("--inverted"))
        self.assertEqual(self.lines("top", "--csv", TRACE)[1:],
                         ["leaf,1,100,1,100", "down,0,0,1,100"])
        self.assertEqual(self.lines("convert", TRACE, "--to", "folded", "-o", "-"),
                         [f"t;{'down;' * 100_000}leaf 1"])

    @unittest.skipUnless(shutil.which("chromium"), "chromium is not installed")
    def test_zoom_search_and_tooltips_in_a_browser(self):
        svg = self.weft("flame", self.write(SMALL), "-o", "-").stdout
        page = self.folder / self.write(svg.removesuffix(b"</svg>\n") + DRIVER.encode(), "page.svg")
        dom = subprocess.run(
            ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
             "--disable-background-networking", "--disable-component-update", "--disable-sync",
             *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={self.folder}/browser",
             "--dump-dom", page.as_uri()], capture_output=True, timeout=TIMEOUT, check=True).stdout
        self.assertEqual(json.loads(ElementTree.fromstring(dom).findtext(SVG + "text")), {
            "tooltip": MARKUP[0] + "1 sample, 10.00%", "ran": False,
            "READ": "Matched 80.00%", "read|parse": "Matched 90.00%", "(": "Matched 0.00%",
            "</text>": "Matched 10.00%",
            "zoomed": [100, 100, 100, 0, 100, 0, 83, 0],
            "reset": [100, 100, 100, 10, 60, 30, 50, 30]})
