"""`weft why` on real runs of a program that has one cause of a slow tail at a time."""

import json
import os
import re

from support import TRACE, WeftTest

PROGRAM = os.environ["EXAMPLE_SLOW_TAIL"]
SEEDS = int(os.environ.get("SEEDS", 20))


def get_ahead():
    """Or else the tests that run beside this one would be the cause."""
    os.setpriority(os.PRIO_PROCESS, 0, -20)


class SlowTailTest(WeftTest):
    def answers(self, cause):
        if os.geteuid() != 0:
            self.skipTest("only root may record wakeups, and raise its priority")
        for seed in range(1, SEEDS + 1):
            result = self.weft("record", "--off-cpu", "-o", TRACE, PROGRAM, cause, seed,
                               preexec_fn=get_ahead)
            if re.search("perf_event_paranoid|tracefs|CONFIG_", result.stderr):
                self.skipTest(result.stderr)
            [answer] = json.loads(self.weft("why", "--json", "--name", "request", TRACE).stdout)
            yield answer | {"seed": seed}

    def assert_first(self, answer, span, text, detail=None):
        first = answer["causes"][0]
        self.assertRegex(f"{first['span']}: {first['text']}", f"^{span}: {text}", answer)
        if detail:
            self.assertRegex(first["details"][0]["text"], detail, answer)

    def assert_always_first(self, cause, *expected):
        for answer in self.answers(cause):
            self.assert_first(answer, *expected)
            self.assertEqual(answer["arguments"], [])

    def test_a_lock_that_a_background_thread_holds(self):
        self.assert_always_first("lock", "request > put", "blocked in .*mutex_lock < table_put",
                                 'thread "compactor" in compact, blocked in .*< write_segment')

    def test_a_slow_reply_from_another_process(self):
        self.assert_always_first("reply", "request > ask", "blocked in .*read < ask_backend",
                                 'thread "answerer" of backend in answer, blocked in .*< answer')

    def test_too_few_cpus(self):
        self.assert_always_first("cpu", "request.*", "waiting for a CPU", 'thread "indexer" has')

    def test_a_sleep(self):
        self.assert_always_first("sleep", "request > back off", "blocked in .*sleep < back_off",
                                 "until a timer")

    def test_a_costly_path_that_an_argument_selects(self):
        for answer in self.answers("code"):
            self.assert_first(answer, "request > scan", "running")
            self.assertEqual([(each["key"], each["value"]) for each in answer["arguments"]],
                             [("op", "search")])
