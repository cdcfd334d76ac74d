"""Runs libweft and perf on a kernel that has user_events, and reads here what they recorded.

All scripts run in one boot. With RESULTS set, that folder keeps what they wrote.
"""

import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path

import guest
from everything import EverythingTest
from recordings import SCENARIO, WEFT
from served import SPANS, ServedTest

PROGRAMS = {"weft": WEFT, "perf": shutil.which("perf"), "scenario": SCENARIO,
            "plugin": os.environ["PLUGIN"], "plugin_host": os.environ["PLUGIN_HOST"],
            "plugin_with_library": os.environ["PLUGIN_WITH_LIBRARY"]}
RECORD = "weft record --user-events -o perf.data --"
START_SERVICE = """
    mkfifo in out
    WEFT_USER_EVENTS=1 scenario passing_listener <in >out &
    exec 3>in 4<out
    read -r _ <&4"""

# They run in the order of their names.
SCRIPTS = {
    "categories": f"WEFT_CATEGORIES=db {RECORD} scenario requests",
    "daemon": f"{RECORD} scenario daemon",
    "enable_bits": "scenario enable_bits",
    "everything": f"{RECORD} scenario everything 3",
    "exit_status": "weft record --user-events -- sh -c 'scenario large_event; exit 7'",
    "handler_forks": f"{RECORD} scenario handler_forks",
    "handler_jumps": f"{RECORD} scenario handler_jumps",
    "large_event": f"{RECORD} scenario large_event",
    "levels": f"""
        {START_SERVICE}
        for level in 2 3; do
            WEFT_USER_EVENTS=1 perf record -e user_events:weft_L${{level}}K2 -o $level.data \\
                scenario requests
        done
        printf '\\n\\n' >&3
        wait $!""",
    "own_library": f"{RECORD} plugin_host /programs/plugin_with_library",
    "passing_listener": f"""
        {START_SERVICE}
        $(weft record --user-events) -- sh -c 'echo >&3; read -r _ <&4'
        echo >&3
        wait $!""",
    "refused": "su user -c 'WEFT_USER_EVENTS=1 /programs/scenario requests'",
    "requests": f"{RECORD} scenario requests",
    "restarts": f"{RECORD} scenario restarts 20",
    "signals": f"{RECORD} scenario timer_signals 20",
    "timer_jumps": f"{RECORD} scenario timer_jumps 50",
    "unloaded_sites": "scenario memory_of_unloaded_sites /programs/plugin",
    "without_scheduling": f"""
        echo -1 >/proc/sys/kernel/perf_event_paranoid
        mount -o remount,gid=1000,mode=750 /sys/kernel/tracing
        chmod g+w /sys/kernel/tracing/user_events_data
        chmod 700 /sys/kernel/tracing/events/sched
        su user -c 'PATH=/programs:/bin {RECORD} scenario large_event'""",
}


def setUpModule():
    global RESULTS
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    RESULTS = Path(os.environ.get("RESULTS", folder.name))
    guest.run_scripts(PROGRAMS, SCRIPTS, RESULTS)


class Kernel(ServedTest, EverythingTest):
    POINTER, COUNTER = ("uint", 0x7f00), "level"

    def result(self, script, file="perf.data", status=0):
        folder = RESULTS / script
        self.assertEqual(int((folder / "status").read_text()), status,
                         (folder / "stderr").read_text())
        return folder / file

    def spans(self, trace):
        return self.rows("""
            select name, dur >= 0 from slice where trace_id is not null order by ts""", trace)

    def starts(self, trace):
        lines = self.weft("print", "--json", trace).stdout.splitlines()
        return [event for event in map(json.loads, lines) if event.get("opcode") == 1]

    def test_threads_give_the_same_tree_as_in_a_file(self):
        self.check_requests(self.result("requests"))

    def test_activities_are_unique_and_name_their_parents(self):
        starts = self.starts(self.result("requests"))
        activities = {event["activity"] for event in starts}
        self.assertEqual(len(activities), SPANS)
        self.assertEqual(len(starts), SPANS)
        self.assertNotIn("related_activity", starts[0])
        self.assertLessEqual({event["related_activity"] for event in starts[1:]}, activities)

    def test_every_kind_of_event(self):
        self.check_everything(self.result("everything"))

    def test_the_kernel_switches_call_sites(self):
        self.result("enable_bits")

    def test_categories(self):
        self.assertEqual(self.spans(self.result("categories")), [("query;plain", 1)] * 12)

    def test_a_listener_hears_only_its_level(self):
        count = "select count(*) from log where level = 'warning'"
        self.assert_rows(count, [(0,)], self.result("levels", "2.data"))
        self.assert_rows(count, [(3,)], self.result("levels", "3.data"))
        self.assertEqual(self.spans(self.result("levels", "3.data")), [])

    def test_a_listener_comes_and_goes_in_the_middle_of_spans(self):
        trace = self.result("passing_listener")
        self.assertEqual(self.spans(trace), [("outlasts", 0), ("whole", 1)])
        self.assert_rows("select count(*) from thread where name = 'named early'", [(1,)], trace)

    def test_a_daemon_closes_the_descriptor(self):
        self.assertEqual(self.spans(self.result("daemon")),
                         [("before", 1), ("after", 1), ("span", 1)])

    def test_the_kernel_lets_go_of_an_unloaded_library(self):
        self.result("unloaded_sites")

    def test_a_library_with_its_own_libweft(self):
        self.assertEqual(self.spans(self.result("own_library")), [("run", 1), ("outlives", 0)] * 2)

    def test_signal_handlers(self):
        loops = int(self.result("signals", "stdout").read_text())
        self.assert_rows("""
            select name, count(*) from slice where dur >= 0 and root_trace_id = 1 and trace_id != 1
            group by name""", [("handler", 20), ("loop", loops)][:1 + (loops > 0)],
                         self.result("signals"))

    def test_a_jump_out_of_an_event_is_counted(self):
        trace = self.result("handler_jumps")
        self.assertEqual(self.spans(trace), [("main", 1), ("handler", 1), ("after", 1)])
        self.assertEqual(self.stats(trace), {"events_dropped": 1})

    def test_a_jump_out_of_a_start_does_not_repeat_its_id(self):
        activities = [event["activity"] for event in self.starts(self.result("timer_jumps"))]
        self.assertGreater(len(activities), 50)
        self.assertEqual(len(set(activities)), len(activities))

    def test_a_fork_inside_an_event(self):
        self.assertCountEqual(self.spans(self.result("handler_forks")),
                              [("main", 1), ("handler", 1), ("child", 1), ("after", 1)])

    def test_restarts_while_threads_trace(self):
        counts = self.counts(self.result("restarts"))
        self.assertEqual((counts["started"], counts.get("stopped")), (20, None))

    def test_a_large_event_is_cut_and_counted(self):
        trace = self.result("large_event")
        self.assert_rows("""
            select key, iif(key = 'text', length(string_value) > 7000, int_value)
            from slice join args using (arg_set_id) where name = 'large' order by key""",
                         [("after", 1), ("text", 1)], trace)
        self.assertEqual(self.stats(trace)["texts_truncated"], 1)

    def test_record_converts_and_ends_as_the_program_did(self):
        self.assertEqual(self.spans(self.result("exit_status", "trace.fxt", 7)), [("large", 1)])

    def test_without_permission_the_program_runs_on(self):
        self.assertRegex(self.result("refused", "stderr").read_text(),
                         r"\Aweft: cannot write to .*: Permission denied .*\n\Z")

    def test_record_without_leave_to_see_scheduling(self):
        self.assertIn("without sched_switch",
                      self.result("without_scheduling", "stderr").read_text())
        self.assertEqual(self.spans(self.result("without_scheduling")), [("large", 1)])
