#!/usr/bin/env python3
"""Prints how soon `weft view` shows a trace in Chromium, and how soon it answers a zoom or a pan.

It drives the browser with tests/helpers/browser.py, which must be on PYTHONPATH.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from browser import Browser
from measure import run_once, verdict
from workload import GENERATOR, LARGE_SPANS, USUAL_SPANS, Trace, Workload

FEW_SPANS = 500_000
SCREEN = {"width": 1600, "height": 1000}
ROUND_TRIPS = 3
MEGABYTES_IN_PAGE = 200
THREADS = 10_000

# The timeline is busy from when it asks for cells until it has drawn them.
DRAWN = """new Promise((done) => (function look() {
  if (document.querySelector(".timeline[aria-busy=false]")) done(performance.now());
  else setTimeout(look, 1);
})())"""
TIMED = """new Promise((done) => {
  const started = performance.now();
  %s
  requestAnimationFrame(async () => done(await %s - started));
})"""
MOVE = """const lanes = document.querySelector(".lanes");
  const clientX = lanes.getBoundingClientRect().x + %f * lanes.clientWidth;
  lanes.dispatchEvent(new WheelEvent("wheel", {deltaY: %f, deltaX: %f, ctrlKey: true, clientX}));"""
SCROLL = """const timeline = document.querySelector(".timeline");
  timeline.scrollTop = %d;
  timeline.onscroll();"""
FILTER = """Object.assign(document.querySelector(".controls input"), { value: "%s" }).oninput();"""


@contextmanager
def shown(workload: Workload, browser: Browser, trace: Trace) -> Iterator[float]:
    """Gives the seconds from the command's start to the first picture."""
    browser.new_tab(**SCREEN)
    time.sleep(1)  # the tab's process is still starting
    start = time.perf_counter()
    with subprocess.Popen([workload.weft, "view", trace.path], stdout=subprocess.PIPE,
                          text=True) as server:
        try:
            assert server.stdout
            browser.load(server.stdout.readline().strip())
            browser.value(DRAWN)
            yield time.perf_counter() - start
        finally:
            server.terminate()


def first_picture(workload: Workload, browser: Browser) -> None:
    pictures, queries = [], []
    for _ in range(workload.rounds):
        with shown(workload, browser, workload.fxt) as seconds:
            pictures.append(seconds)
        browser.new_tab(**SCREEN)
        time.sleep(1)
        queries.append(run_once(workload.query(workload.fxt)).seconds)
    seconds = statistics.median(pictures)
    ratio = seconds / statistics.median(queries)
    print(f"first picture of {USUAL_SPANS:,} spans: {seconds:.2f} s")
    print(f"  {ratio:.2f} x the time of weft query; target 3: {verdict(ratio <= 3)}")


def moves() -> Iterator[tuple[float, float, float]]:
    """Zooms in by ten halvings and out again, panning by a screen at each level."""
    rng = random.Random(1)
    for _ in range(ROUND_TRIPS):
        for direction in [-1] * 10 + [1] * 10:
            yield rng.random(), 174 * direction, 0
            yield 0, 0, rng.choice((-1, 1)) * SCREEN["width"]


def page_megabytes(browser: Browser) -> tuple[float, float]:
    """Of the largest renderer: its own memory, and with the program files that it shares."""
    found = []
    for process in browser.call("SystemInfo.getProcessInfo")["processInfo"]:
        if process["type"] == "renderer":
            status = Path(f"/proc/{process['id']}/status").read_text()
            sizes = {key: int(kib) * 1024 / 1e6
                     for key, kib in re.findall(r"(\w+):\s+(\d+) kB", status)}
            found.append((sizes["RssAnon"] + sizes["RssShmem"], sizes["VmRSS"]))
    return max(found)


def answer_time(workload: Workload, browser: Browser, spans: int) -> float:
    trace = workload.make_trace("fxt", spans)
    times, sizes = [], []
    with shown(workload, browser, trace):
        for move in moves():
            times.append(float(browser.value(TIMED % (MOVE % move, DRAWN))))
            sizes.append(page_megabytes(browser))
    trace.path.unlink()
    own, resident = max(sizes)
    print(f"zoom or pan in {spans:,} spans: {statistics.mean(times):.0f} ms, at most "
          f"{max(times):.0f} ms\n  the page has at most {own:.0f} MB ({resident:.0f} MB with "
          f"Chromium's files); target {MEGABYTES_IN_PAGE}: {verdict(own <= MEGABYTES_IN_PAGE)}")
    return statistics.mean(times)


def many_threads(workload: Workload, browser: Browser) -> None:
    """All are equally busy, so none is put out of the way."""
    path = workload.folder / "threads.json"
    path.write_text(json.dumps([
        {"ph": "X", "name": f"job {i}", "ts": 100 * i + tid % 50, "dur": 40, "pid": 1 + tid // 500,
         "tid": tid} for tid in range(1, THREADS + 1) for i in range(20)]))
    print(f"{THREADS:,} threads, with all rows unfolded:")
    with shown(workload, browser, Trace(path, "")):
        browser.press("z", "z")
        for name, actions in (("a scroll", [SCROLL % (i * 2000) for i in range(1, 100)]),
                              ("a key in the filter",
                               [FILTER % "Thread 1234"[:i % 12] for i in range(1, 49)])):
            times = [float(browser.value(TIMED % (action, DRAWN))) for action in actions]
            print(f"  {name}: {statistics.mean(times):.0f} ms, at most {max(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a CMake build folder")
    build = parser.parse_args().build.resolve()
    if not GENERATOR.exists():
        raise SystemExit(f"The timeline: skipped, as the workload is not at {GENERATOR}")
    print("The timeline: in a headless Chromium that is running already")
    with tempfile.TemporaryDirectory(dir=build) as folder, closing(Browser()) as browser:
        workload = Workload(build / "weft", Path(folder), rounds=5)
        first_picture(workload, browser)
        many_threads(workload, browser)
        few = answer_time(workload, browser, FEW_SPANS)
        ratio = answer_time(workload, browser, LARGE_SPANS) / few
        print(f"  {ratio:.2f} x the time in {FEW_SPANS:,}; target 2: {verdict(ratio <= 2)}")


if __name__ == "__main__":
    main()
