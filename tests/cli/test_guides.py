"""Runs the commands of the manual, and follows its links."""

import os
import re
import subprocess
from pathlib import Path

from ctf_builder import Classes, packet
from support import TIMEOUT, WEFT, WeftTest, environment

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(WEFT).parent
# These need another program, root, a kernel's feature or a person. `make test-firmware`,
# `test-fleet` and `test-kernel`, and the tests of pprof and of the timeline, run their like.
NOT_RUN = (r"^(make|lttng|spark-submit|qemu-|weft \w+ build/firmware|\S*weft view app.fxt *(#|$))"
           r"|\btcp:")
APP = """#include <stdlib.h>
#include <time.h>
#include <weft/trace.h>
void *volatile kept;
int main(void) {
    for (int i = 0; i < 20; i++) {
        TRACE_SCOPED("app", "handle");
        for (clock_t start = clock(); clock() - start < 3000;) {}
        kept = malloc(100);
        TRACE_SET_RESULT(i % 2);
    }
}"""
BUILD_APP = "cc -Iinclude app.c build/libweft.a -pthread -o app"
PROFILE_APP = f"{BUILD_APP}; weft record --cpu --off-cpu --heap -o app.fxt -- ./app"


class Guides(WeftTest):
    def shell(self, script):
        variables = environment(PATH=f"{BUILD}:{os.environ['PATH']}", PKG_CONFIG_PATH=str(BUILD),
                                HOME=str(self.folder))
        done = subprocess.run(["bash", "-ex", "-c", script], timeout=TIMEOUT, text=True,
                              errors="replace", **self.process_options(env=variables))
        if "forbids" in done.stderr:
            self.skipTest("the kernel forbids sampling")
        self.assertEqual(done.returncode, 0, done.stderr[-2000:])
        return done.stdout

    def follow(self, page, before="", app=None):
        """`before` makes the files that the page takes for granted."""
        text = (ROOT / page).read_text()
        self.write((app or "".join(re.findall(r"(?s)```c\n(.*?)```", text))).encode(), "app.c")
        for name, target in (("include", ROOT / "include"), ("build", BUILD),
                             ("libweft.a", BUILD / "libweft.a")):
            (self.folder / name).symlink_to(target)
        lines = [line for block in re.findall(r"(?s)```sh\n(.*?)```", text)
                 for line in block.splitlines() if not re.search(NOT_RUN, line)]
        self.assertTrue(lines)
        self.shell(before)
        return self.shell("\n".join(lines).replace("&& go tool", "#").replace(" && ", "; "))

    def write_ctf(self, *folders):
        classes = Classes()
        events = b"".join(classes.event(10**6 * i, "io_begin", vtid=1)
                          + classes.event(10**6 * i + 9, "io_end", vtid=1) for i in range(5))
        for folder in folders:
            self.write(packet(events), f"{folder}/stream")
            self.write(classes.metadata(), f"{folder}/metadata")

    def test_readme(self):
        self.assertRegex(self.follow("README.md"), r"name +dur\nstep +\d+\n\Z")

    def test_service(self):
        self.assertIn("item 7 timed out", self.follow("docs/service.md"))

    def test_crash(self):
        self.assertRegex(self.follow("docs/crash.md"), r"handle +-\nparse +request 100000\n")

    def test_lttng(self):
        self.write_ctf("run-1/ust")
        self.assertRegex(self.follow("docs/lttng.md"), r"\nio +5 ")

    def test_ctf(self):
        self.write_ctf("lttng-traces/run-1", "trace")
        self.follow("docs/ctf.md", "cp trace/metadata .; cp trace/stream uart-capture.bin;"
                                   " echo '- {instant: io_begin}' >app.yaml")

    def test_firmware(self):
        self.follow("docs/firmware.md", "touch uart-capture.bin")

    def test_profiling(self):
        self.follow("docs/profiling.md", f"{BUILD_APP}; cp -r include/weft .",
                    APP.replace("<weft/trace.h>", '"weft/trace.h"'))

    def test_heap(self):
        self.assertRegex(self.follow("docs/heap.md", BUILD_APP, APP), r"\nmain +2000 ")

    def test_flame(self):
        copies = "cp app.fxt before.fxt; cp app.fxt after.fxt"
        self.follow("docs/flame.md", f"{PROFILE_APP}; {copies}", APP)

    def test_diff(self):
        slow = APP.replace("3000", "9000")
        self.write(slow.encode(), "slow.c")
        self.follow("docs/diff.md", f"{BUILD_APP.replace('app.c', 'slow.c')}; mkdir old;"
                                    f" weft record -o old/1.fxt ./app; {BUILD_APP}", APP)
        self.assertIn(b"| `handle` |", self.read("comment.md"))

    def test_fleets(self):
        self.write_ctf("traces/device-17")
        self.follow("docs/fleets.md")
        self.assertIn(b"device-17", self.read("tables/device-17/slice.parquet"))

    def test_links(self):
        def anchors(path):
            return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
                    for title in re.findall(r"(?m)^#+ (.*)", path.read_text())}

        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page.name}: {name}")
                self.assertTrue(not anchor or anchor in anchors(target), f"{page.name}: #{anchor}")
