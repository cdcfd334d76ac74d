"""Real recordings, against what perf itself makes of them."""

import os
import re
import subprocess
from collections import Counter

from support import TIMEOUT, json_tables
from symbol_programs import SymbolTest

# `burst` faults far more often than `trickle`, so by frequency their periods differ.
SOURCE = """#include <stdlib.h>
#include <sys/mman.h>
#define APART __attribute__((noipa))
enum { PAGE = 4096 };
volatile unsigned sink;
static char *fresh(int pages) {
    char *at = mmap(0, (size_t)pages * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(at, (size_t)pages * PAGE, MADV_NOHUGEPAGE);
    return at;
}
APART void spin(int n) { while (n--) sink += n; }
APART void compute(int n) { while (n--) sink ^= n; }
APART void burst(volatile char *at, int pages) { while (pages--) at[pages * PAGE] = 1; }
APART void trickle(volatile char *at, int pages) {
    while (pages--) { at[pages * PAGE] = 1; spin(200000); }
}
int main(int argc, char **argv) {
    for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds--;) {
        trickle(fresh(200), 200);
        burst(fresh(8000), 8000);
        compute(20000000);
    }
}
"""
EVENTS = "cpu-clock:u", "task-clock:u", "page-faults:u"


class PerfReport(SymbolTest):
    def setUp(self):
        super().setUp()
        self.need("perf")
        self.program = self.build(source=SOURCE)
        trial = subprocess.run(self.recording("-e", EVENTS[0], "true"), **self.process_options())
        if trial.returncode:
            self.skipTest("perf may not record here")

    def recording(self, *options):
        return ["perf", "record", "-qN", "-o", "perf.data", *map(str, options)]

    def record(self, *options):
        (self.folder / "perf.data").unlink(missing_ok=True)
        subprocess.run(self.recording(*options, self.program), check=True, timeout=TIMEOUT,
                       **self.process_options())

    def reported(self):
        """The shares of each event's functions in the program. All else is under None."""
        shares = {}
        for line in self.tool("perf", "report", "-i", "perf.data", "--stdio", "--no-children",
                              "--no-group", "-g", "none", "-F", "period,dso,sym", "-t",
                              ";").splitlines():
            if heading := re.match(r"# Samples: .* of events? '(.*)'", line):
                periods = shares[heading[1]] = Counter()
            elif row := re.match(r" *(\d+) *;(\S+) *;\[.\] (\S+)", line):
                periods[row[3] if row[3] in self.own else None] += int(row[1])
        return {event: {name: 100 * period / periods.total() for name, period in periods.items()}
                for event, periods in shares.items()}

    def assert_agrees(self, events, *options):
        self.record(*options)
        self.own = self.functions(self.program)
        self.weft("convert", "perf.data", "-o", "converted.fxt")
        reported = self.reported()
        self.assertCountEqual(reported, events)
        for event, expected in reported.items():
            self.assertIn("burst" if "faults" in event else "spin", expected)
            for trace in "perf.data", "converted.fxt":
                shares = Counter()
                [table] = json_tables(self.weft("top", "--json", "--name", event, trace).stdout)
                whole = sum(own for _, own, *_ in table)
                for name, own, *_ in table:
                    shares[name if name in self.own else None] += 100 * own / whole
                worst = max(abs(shares[name] - expected.get(name, 0))
                            for name in {*shares, *expected})
                self.assertLess(worst, 1, (event, shares, expected))

    def test_by_frequency(self):
        self.assert_agrees(EVENTS, "-F", "2000", "-g", "--user-callchains", "-e", ",".join(EVENTS))

    def test_by_fixed_period(self):
        events = "cpu-clock/period=500000/u", "task-clock/period=300000/u", "faults/period=7/u"
        self.assert_agrees(events, "-e", ",".join(events))

    def test_a_group(self):
        self.assert_agrees(EVENTS[:2], "-e", "{%s}:S" % ",".join(EVENTS[:2]))

    def test_threads_and_no_build_ids(self):
        if "--threads" not in subprocess.run(["perf", "record", "-h"], text=True,
                                             capture_output=True).stderr:
            self.skipTest("this perf has no --threads")
        self.assert_agrees(EVENTS, "--threads", "--no-buildid", "-e", ",".join(EVENTS))

    def test_a_loss_is_counted_once(self):
        """The kernel tells of it with the next sample on that CPU."""
        command = self.recording("-m", "1", "-F", "4000", "-e", EVENTS[0],
                                 "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                                 f"kill -STOP $PPID; {self.program}; kill -CONT $PPID;"
                                 f" sleep 0.5; exec {self.program}")  # so perf has made room
        subprocess.run(command, check=True, timeout=TIMEOUT, **self.process_options())
        dump = self.tool("perf", "report", "-i", "perf.data", "-D")
        told, in_all = (sum(map(int, re.findall(pattern, dump)))
                        for pattern in (r"_LOST: id:\d+: lost:(\d+)", r"lost samples :(\d+)"))
        if not told:
            self.skipTest("the kernel told of no loss in this recording")
        stats = self.stats("perf.data")
        self.assertEqual(stats["events_dropped"] + stats.get("perf_lost_samples", 0),
                         max(told, in_all))
