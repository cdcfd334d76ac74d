#!/usr/bin/env python3
"""Prints how soon `weft view --follow` draws an event in Chromium, and what that costs.

It drives the browser with tests/helpers/browser.py, which must be on PYTHONPATH.
"""

import contextlib
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from browser import Browser
from follow import (IDLE_SECONDS, IDLE_SPANS, IDLE_THREADS, MOST_IDLE_PERCENT, Follower, Program,
                    now, running)
from measure import option_parser, report, verdict
from view import SCREEN

MOST_DELAY_MS, MOST_GROWTH = 300, 1.1
# Bursts, the spans in each, and the pause after each in microseconds.
LOADS = {"10,000": (10_000, 10, 1000), "1,000,000": (10_000, 1000, 1000)}
TEN_MILLION_EVENTS = (1000, 5000, 1000)

# Notes when each picture has been drawn, in ms since 1970, and the newest time that it has. The
# labels are renewed in the frame that draws an edition, which is over when the next starts.
WATCH = """{
  const parse = Response.prototype.json;
  let newest = 0;
  window.pictures = [];
  Response.prototype.json = async function () {
    const answer = await parse.call(this);
    newest = answer?.outline?.end ?? newest;
    return answer;
  };
  new MutationObserver(() => {
    const drawn = newest;
    requestAnimationFrame(() => drawn && pictures.push([Date.now(), Number(drawn)]));
  }).observe(document.querySelector(".labels"), { childList: true });
}"""
PAUSE = """new Promise((done) => {
  const started = performance.now();
  document.querySelector(".live .button").click();
  (function look() {
    if (document.querySelector("[data-state=paused]")) done(performance.now() - started);
    else requestAnimationFrame(look);
  })();
})"""


@contextlib.contextmanager
def shown(program: Program, browser: Browser) -> Iterator[Follower]:
    with subprocess.Popen([program.weft, "view", "--follow", program.trace],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            weft = Follower(process)
            browser.new_tab(**SCREEN)
            browser.load(weft.lines.readline().decode().strip())
            browser.wait_for("Boolean(document.querySelector('.label'))")
            yield weft
        finally:
            process.kill()


def delays_in(pictures: list[list[int]]) -> list[float]:
    """For each millisecond of the run, the time until the first picture that has it."""
    ahead = (time.time_ns() - now()) / 1e6
    return sorted(drawn - ahead - moment
                  for (_, before), (drawn, newest) in zip(pictures, pictures[1:])
                  for moment in range(before // 10**6, newest // 10**6))


def measure_delay(build: Path, browser: Browser, load: str) -> None:
    with running(build, "ring", "bursts", *LOADS[load]) as program, shown(program, browser) as weft:
        browser.value(WATCH)
        before, start = weft.cpu_seconds(), time.monotonic()
        program.work()
        percent = (weft.cpu_seconds() - before) / (time.monotonic() - start) * 100
        delays = delays_in(browser.value("pictures"))
        pause = browser.value(PAUSE)
    p99 = delays[len(delays) * 99 // 100]
    print(f"  at up to {load} spans a second, an event is drawn after "
          f"{statistics.median(delays):.0f} ms, and {p99:.0f} ms at p99 "
          f"(target {MOST_DELAY_MS}: {verdict(p99 <= MOST_DELAY_MS)})\n"
          f"    weft takes {percent:.0f}% of a core, and a pause is ready after {pause:.0f} ms")


def measure_idleness(build: Path, browser: Browser) -> None:
    with running(build, "ring", "idle", IDLE_THREADS, IDLE_SPANS) as program, \
            shown(program, browser) as weft:
        while not browser.value("location.hash"):  # it is written once the page stands still
            time.sleep(0.5)
        time.sleep(IDLE_SECONDS)
        before, start = weft.cpu_seconds(), time.monotonic()
        time.sleep(IDLE_SECONDS)
        percent = (weft.cpu_seconds() - before) / (time.monotonic() - start) * 100
    print(f"  {IDLE_THREADS} idle threads and an open page cost weft {percent:.2f}% of a core"
          f" (target {MOST_IDLE_PERCENT}: {verdict(percent < MOST_IDLE_PERCENT)})")


def own_megabytes(weft: Follower) -> float:
    status = Path(f"/proc/{weft.process.pid}/status").read_text()
    return int(re.findall(r"RssAnon:\s+(\d+) kB", status)[0]) * 1024 / 1e6


def measure_memory(build: Path, browser: Browser) -> None:
    with running(build, "ring", "bursts", *TEN_MILLION_EVENTS) as program, \
            shown(program, browser) as weft:
        sizes = []
        for _ in range(10):
            program.work()
            time.sleep(1)
            sizes.append(own_megabytes(weft))
    print(f"  weft has {sizes[0]:.0f} MB after 10,000,000 events, and {sizes[-1]:.0f} MB after "
          "100,000,000")
    report("that", sizes[-1] / sizes[0], MOST_GROWTH)


def main() -> None:
    build = option_parser(__doc__, rounds=1).parse_args().build.resolve()
    subprocess.run(["cmake", "--build", build, "--target", "bench_followed"], check=True,
                   stdout=subprocess.DEVNULL)
    print("Following a ring in a headless Chromium")
    with contextlib.closing(Browser()) as browser:
        for load in LOADS:
            measure_delay(build, browser, load)
        measure_idleness(build, browser)
        measure_memory(build, browser)


if __name__ == "__main__":
    main()
