"""`weft why` on real runs of a program that has one cause of a slow tail at a time."""

import json
import os

from support import TRACE, WeftTest, sweep

PROGRAM = os.environ["EXAMPLE_SLOW_TAIL"]
SEEDS = sweep(int(os.environ.get("SEEDS", 20)))
EACH_SEED = 'cause=$1; shift; for seed; do "$0" $cause $seed & echo $!; wait; done'


def is_the_machines_doing(part):
    """Programs that run beside this test keep it from the CPU, and weft is right to say so."""
    if not part["text"].endswith("waiting for a CPU"):
        return part["text"].startswith("that another program has")
    rivals = sum(each["difference"] for each in part.get("details", []) if "rival" in each)
    return rivals < part["difference"] / 10


def first_of(parts):
    return next((part for part in parts if not is_the_machines_doing(part)), parts[0])


class SlowTailTest(WeftTest):
    def answers(self, cause):
        """One recording has all the runs, since the kernel takes 0.3 s to end each."""
        result = self.weft("record", "--off-cpu", "-o", TRACE, "sh", "-c", EACH_SEED, PROGRAM,
                           cause, *(seed + 1 for seed in SEEDS))
        if "are missing" in result.stderr:
            self.skipTest(result.stderr)
        for seed, pid in zip(SEEDS, result.stdout.decode().split(), strict=True):
            why = self.weft("why", "--json", "--name", "request", "--pid", pid, TRACE)
            [answer] = json.loads(why.stdout)
            yield answer | {"seed": seed + 1}

    def assert_first(self, answer, span, text, detail=None):
        first = first_of(answer["causes"])
        self.assertRegex(f"{first['span']}: {first['text']}", f"^{span}: {text}", answer)
        if detail:
            self.assertRegex(first_of(first["details"])["text"], detail, answer)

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
