"""`weft view --follow` in Chromium: following, pausing and resuming."""

import json
import re
import subprocess

import fxt_builder as fxt
from browser import CTRL
from following import Following, PipeFeed, TcpFeed
from pages import HOSTILE, LANE, ROW_PADDING, PageTest
from test_live_server import SERVER, Client

SECOND = 10**9
MAIN, WORKER = (1, 1), (1, 2)
HEAD = fxt.trace(fxt.process_name(1, "app"), fxt.thread_name(*MAIN, "main"),
                 fxt.thread_name(*WORKER, "worker"))


def jobs(first, end, on=WORKER):
    """One for each second, which it nearly fills."""
    return b"".join(fxt.begin(i * SECOND, f"job {i}", on=on, args={"number": i}) +
                    fxt.end((i + 1) * SECOND - 1000, on=on) for i in range(first, end))


class Live(PageTest):
    def follow(self, *options, feed=PipeFeed):
        self.run_ = Following(self, feed, "view", *options)
        self.run_.wait_for_lines(1)
        self.browser.new_tab()
        self.browser.load(self.run_.lines[0])

    def wait_for_text(self, selector, text):
        self.browser.wait_for(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .some((one) => one.textContent.includes({json.dumps(text)}))""")

    def wait_for_second(self, second):
        """Until the timeline's right edge is there."""
        self.browser.wait_for(f"""Math.round(new URLSearchParams(location.hash.slice(1))
            .get("time")?.split("_")[1] / {SECOND}) === {second}""")

    def state(self):
        return self.browser.texts(".state")[0]

    def test_it_follows_pauses_at_a_click_and_resumes(self):
        self.follow()
        self.wait_for_text("h1", "Waiting for events")
        self.run_.send(HEAD + fxt.begin(0, "serve", on=MAIN) + jobs(0, 3))
        self.wait_for_second(3)
        # Enough that the first jobs are not among the newest events.
        filler = b"".join(fxt.instant(3 * SECOND + i, "filler", on=MAIN) for i in range(12000))
        self.run_.send(filler + jobs(4, 20))
        self.wait_for_second(20)
        self.assertEqual((self.state(), round(self.times()[0] / SECOND)), ("Following", 15))

        self.browser.click_at(*self.point(17.5 * SECOND, "worker2"))
        self.wait_for_text(".panel h2", "job 17")
        self.assertEqual((self.state(), self.facts()["Start"]), ("Paused", "17 s"))
        self.run_.send(jobs(20, 30))
        self.assertEqual(self.query("select count(*), min(ts) from slice where name glob 'job*'"),
                         [["19", "0"]])
        self.assertEqual(round(self.times()[1] / SECOND), 20)

        self.browser.press("Escape")
        self.browser.click_at(*self.point(18 * SECOND, "main1"))
        self.assertEqual((self.title(), self.facts()["Duration"]), ("serve", "open"))
        self.browser.press(" ")
        self.wait_for_second(30)
        self.assertEqual(self.state(), "Following")

    def test_a_search_or_a_range_pauses_and_has_all_that_came(self):
        self.follow()
        self.run_.send(HEAD + jobs(0, 20))
        self.wait_for_second(20)
        self.browser.drag(*(self.point(time * SECOND, "worker2") for time in (16.5, 17.5)))
        self.assertEqual((self.state(), sorted(row[0] for row in self.cells())),
                         ("Paused", ["job 16", "job 17"]))
        self.browser.press(" ")
        self.run_.send(jobs(20, 21))
        self.wait_for_second(21)
        self.browser.press("/")
        self.browser.type("job 2")
        self.browser.press("Enter")
        self.assertEqual((self.state(), self.browser.texts("output")), ("Paused", ["2 of 2"]))

    def test_it_resumes_with_the_zoom_and_the_folds_of_the_pause(self):
        self.follow()
        self.run_.send(HEAD + jobs(0, 20))
        self.wait_for_second(20)
        self.browser.wheel(*self.point(19 * SECOND, "worker2"), down=-174, modifiers=CTRL)
        self.browser.click(".label", "app1")
        self.assertEqual(self.state(), "Paused")
        self.browser.click(".live .button")
        self.run_.send(jobs(20, 30, MAIN))
        self.wait_for_second(30)
        first, last = self.times()
        self.assertAlmostEqual((last - first) / SECOND, 2.5, 1)
        self.assertEqual(self.browser.texts(".label"), ["app1"])

    def test_a_click_finds_its_span_though_the_pause_brings_older_rows(self):
        self.follow("--history", "2M")
        filler = b"".join(fxt.instant(i, "filler", on=MAIN) for i in range(12000))
        self.run_.send(HEAD + filler + b"".join(
            fxt.instant(SECOND + i, "filler", on=WORKER) for i in range(12000)) + jobs(2, 20))
        self.wait_for_second(20)
        x, y = self.point(17.5 * SECOND, "worker2")
        self.browser.click_at(x, y)
        self.wait_for_text(".panel h2", "job 17")
        self.assertEqual(self.browser.texts(".label"), ["app1", "main1", "worker2"])
        self.assertEqual(self.browser.bounds(".label", "main1")["height"], LANE + 2 * ROW_PADDING)

    def test_it_says_what_was_let_go_and_what_befell_the_source(self):
        self.follow("--history", "16K", feed=TcpFeed)
        self.run_.send(HEAD + jobs(0, 2000) + fxt.instant(2000 * SECOND, HOSTILE))
        self.wait_for_second(2000)
        self.assertRegex(self.browser.texts(".kept")[0], r"^Let go: [\d,]+ events, up to 1,\d\d\d")
        self.browser.press(" ")
        self.run_.feed.connection.close()
        self.run_.wait_for_error("tcp://")
        self.wait_for_text(".latest", "tcp://127.0.0.1")
        self.browser.press("i")
        self.assertIn(self.run_.errors[0].removeprefix("weft: "),
                      [row[-1] for row in self.cells(".notes")])
        self.run_.interrupt()
        self.wait_for_text(".banner", "does not answer")

    def test_the_end_of_a_pipe_shows_all_but_leaves_a_pause_alone(self):
        self.follow()
        self.run_.send(HEAD + jobs(0, 20))
        self.wait_for_second(20)
        self.browser.press(" ")
        self.run_.send(jobs(20, 30))
        self.run_.feed.end(self.run_)
        self.wait_for_text(".live .button", "Show the rest")
        self.assertEqual(round(self.times()[1] / SECOND), 20)
        self.browser.press(" ")
        self.wait_for_second(30)
        self.assertEqual((self.state(), round(self.times()[0] / SECOND)), ("Ended", 0))
        self.assertEqual(self.query("select count(*) from slice"), [["30"]])
        self.run_.interrupt()
        self.run_.wait_for_exit()

    def test_the_parts_of_a_recording_are_shown_as_one_trace(self):
        process = self.start("record", "--view", "-o", "run.fxt", "--", "sh", "-c",
                             '"$0" & "$0"; wait; exec cat', SERVER, stdin=subprocess.PIPE)
        address = re.search(r"http://\S+", process.stderr.readline().decode())[0]
        Client(self, address).wait_for_events(10000)  # more than one of them has
        self.browser.new_tab()
        self.browser.load(address)
        self.wait_for_text(".label", "acceptor")
        self.assertEqual(self.browser.texts("h1"), ["run.fxt"])
        self.assertEqual([label for label in self.browser.texts(".label") if ".fxt" in label], [])
        process.terminate()
        process.wait()
