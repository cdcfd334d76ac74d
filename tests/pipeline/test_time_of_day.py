"""--from and --until take the times that `print` shows."""

import shutil
import struct
import subprocess
from datetime import datetime, timezone

import perfetto_builder as pb
from ctf_builder import TYPES
from ctf_cases import CtfTest
from support import TIMEOUT, TRACE, USAGE, environment

SECOND, MINUTE = 10**9, 60 * 10**9
ZONE = "CET-1CEST,M3.5.0,M10.5.0/3"


def utc(*parts):
    return int(datetime(*parts, tzinfo=timezone.utc).timestamp()) * SECOND


class TimeOfDay(CtfTest):
    def process_options(self, **options):
        return super().process_options(**{"env": environment(TZ=ZONE)} | options)

    def write_ticks(self, start, step=MINUTE + 1, count=10):
        self.write_trace(TYPES + """
            trace { major = 1; minor = 8; byte_order = le; };
            clock { name = c; freq = 1000000000; };
            typealias integer { size = 64; align = 8; map = clock.c.value; } := time;
            stream { packet.context := struct { time timestamp_begin; time timestamp_end; };
                     event.header := struct { time timestamp; }; };
            event { name = tick; fields := struct { u8 n; }; };""",
                         struct.pack("<QQ", start, start + (count - 1) * step) +
                         b"".join(struct.pack("<QB", start + n * step, n) for n in range(count)))

    def kept(self, *options):
        return [event["args"]["n"] for event in self.events(TRACE, *options)]

    def test_as_babeltrace_takes_them(self):
        if not shutil.which("babeltrace2"):
            self.skipTest("babeltrace2 is not installed")
        self.write_ticks(utc(2024, 7, 1, 10, 0))
        for start, end, *zone in (("12:02", "12:05:00.000000005"), ("12:02:00.000000003", "12:09"),
                                  ("2024-07-01 12:03", "2024-07-02"), ("00:00", "12:01:30"),
                                  ("10:02", "2024-07-01 10:05:01", "--clock-gmt")):
            judged = subprocess.run(["babeltrace2", *zone, "--begin", start, "--end", end, TRACE],
                                    check=True, timeout=TIMEOUT, **self.process_options()).stdout
            self.assertIn(judged.count(b"\n"), range(2, 9))
            ours = self.weft("print", *zone, "--from", start, "--until", end, TRACE)
            self.assertEqual(ours.stdout, judged)

    def test_what_print_shows_selects_that_event(self):
        """Also across midnight, and in each of the hours that the clocks repeat."""
        for start in (utc(2024, 7, 1, 21, 55), utc(2024, 10, 27, 0, 10), utc(2024, 10, 27, 1, 10),
                      utc(2024, 3, 31, 0, 55)):
            self.write_ticks(start)
            for options in [], ["--clock-date"], ["--clock-gmt"]:
                lines = self.lines("print", *options, TRACE)
                for n in 1, 8:
                    shown = lines[n][1:lines[n].index("]")]
                    self.assertEqual(self.kept(*options, "--from", shown, "--until", shown), [n])

    def test_a_trace_whose_times_count_from_the_boot(self):
        self.write(pb.snapshot((pb.BOOTTIME, SECOND), (pb.REALTIME, utc(2024, 1, 5, 8, 0))) +
                   pb.ftrace(0, *(pb.switch(n * SECOND, tid=n) for n in range(1, 6))))
        for bound in "9:00:02", "08:00:02Z", "2024-01-05T09:00:01.5":
            self.assertEqual([event["tid"] for event in self.events(TRACE, "--from", bound)],
                             [3, 4, 5])
        self.assertEqual(self.lines("sched", "--from", "09:00:02", TRACE),
                         self.lines("sched", "--from", "3s", TRACE))

    def test_the_cache_minds_the_zone(self):
        self.write_ticks(utc(2024, 1, 5, 8, 0), 30 * MINUTE)
        for zone, count in (ZONE, 8), ("UTC0", 6):
            variables = environment(TZ=zone, WEFT_CACHE=str(self.folder / "cache"),
                                    WEFT_CACHE_AFTER="0")
            self.assert_rows("select count(*) from slice", [(count,)], TRACE, "--from", "10:00",
                             env=variables)

    def test_refusals(self):
        self.write_ticks(utc(2024, 1, 5, 8, 0))
        self.assert_refused(["print", "--from", "9:05", "--until", "9:02", TRACE], "is after")
        for text in "24:00", "9:60", "9:5", "2023-02-29", "9:00:00.", "9:00:00.0123456789", "9:00 ":
            self.assert_refused(["print", "--from", text, TRACE], "takes a time", status=USAGE)
        self.write_ticks(SECOND)
        for command in "print", "top", "why", "sched":
            self.assert_refused([command, "--until", "00:05", TRACE],
                                "--until: the trace does not know the time of day")
