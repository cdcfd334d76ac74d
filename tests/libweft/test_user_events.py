"""What of user_events can be tested without a kernel that has them. tests/kernel has the rest."""

import unittest
from pathlib import Path

from recordings import SCENARIO, WEFT
from served import ServedTest

FIXTURE = Path(__file__).resolve().parent.parent / "fixtures" / "v1-user-events.data.gz"
HAS_TRACEFS = " tracefs " in Path("/proc/mounts").read_text()
needs_no_tracefs = unittest.skipIf(HAS_TRACEFS, "this kernel may have user_events")


class UserEvents(ServedTest):
    def test_a_recording_by_perf(self):
        self.check_requests(FIXTURE)

    @needs_no_tracefs
    def test_the_program_runs_on_without_them(self):
        result = self.record("requests", trace=None, user_events="1")
        self.assertRegex(result.stderr, r"\Aweft: cannot write to .*user_events_data: .*\n\Z")

    @needs_no_tracefs
    def test_record_says_why_it_cannot(self):
        result = self.weft("record", "--user-events", "--", "touch", "ran", status=1)
        self.assertRegex(result.stderr, r"\Aweft: cannot write to .*user_events_data: .*\n\Z")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_file_is_the_second_choice(self):
        result = self.record("large_event", user_events="a b")
        self.assertRegex(result.stderr, r"\Aweft: .*WEFT_USER_EVENTS=a b is not .*\n\Z")
        self.assertEqual(self.counts(), {"large": 1})

    def test_record_to_a_file_ignores_the_variable(self):
        self.execute(WEFT, "record", "--", SCENARIO, "large_event", user_events="1")
        self.assertEqual(self.counts(), {"large": 1})

    def test_the_command_for_programs_that_are_running(self):
        command = self.execute(WEFT, "record", "--user-events", user_events="app").stdout.split()
        self.assertEqual(command[:2], ["perf", "record"])
        self.assertIn("sched:sched_switch", command)
        self.assertEqual(command[-1].split(","), [
            f"user_events:app_{name}" for name in ("L4K1", "L1K2", "L2K2", "L3K2", "L4K2", "L5K2")])
        refused = self.execute(WEFT, "record", "--user-events", user_events="a;b", status=1)
        self.assertEqual(refused.stdout, "")
