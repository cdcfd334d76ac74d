"""StackSample packets, by the numbers of Perfetto's stack_sample.proto."""

from perfetto_builder import (CLEARED, callstack, field, frame, interned, message_type, packed,
                              packet)
from profile_reading import ProfileTest
from support import TRACE

stack_sample = message_type(
    task=1, task_iid=2, execution=3, execution_iid=4, stack=5, stack_iid=6, error=7, counter=9,
    counter_iid=10, weight=11, followers=12, follower_iids=13, follower_weights=14)
task = message_type(iid=1, pid=2, tid=3, async_id=4)
execution = message_type(iid=1, cpu=2, mode=3)
counter = message_type(iid=1, name=2, unit=3, multiplier=5)
inline_frame = message_type(name=1, file=2, line=3)
NANOSECONDS, CYCLES, BYTES = 1, 2, 4
MAIN = field(1, inline_frame(name="main"))
SAMPLES = """select ts, pid, tid, cpu, cpu_mode, event, period from perf_sample
             left join thread using (utid) left join process using (upid)"""


def sample(ts, **fields):
    return packet(ts=ts, raw=field(135, stack_sample(**fields)))


class StackSamples(ProfileTest):
    def test_all_inline(self):
        self.write(sample(5, task=task(pid=1, tid=2), execution=execution(cpu=3, mode=1),
                          stack=MAIN + field(1, inline_frame(name="f", file="f.py", line=7)),
                          counter=counter(name="alloc", unit=BYTES, multiplier=1024), weight=3))
        self.assert_rows(SAMPLES, [(5, 1, 2, 3, "user", "alloc/bytes", 3072)])
        self.assertEqual(self.folded("--strict", TRACE), ["thread 2;main;f 3072"])
        self.assert_rows("select source_file, line_number from stack_profile_symbol", [("f.py", 7)])
        self.weft("convert", TRACE, "-o", "copy.pftrace")
        self.assertIn(">3.0 KiB · ", self.flame("copy.pftrace"))

    def test_all_interned(self):
        tables = interned(functions={1: "f"}, frames=frame(iid=1, name=1),
                          callstacks=callstack(iid=1, frames=1))
        tables += (field(48, task(iid=1, pid=1, tid=2, async_id=9))
                   + field(49, execution(iid=1, cpu=0, mode=2))
                   + field(50, [counter(iid=1, name="cycles", unit=CYCLES),
                                counter(iid=2, name="misses")])
                   + field(51, field(1, 9) + field(2, "fiber-7")))
        self.write(packet(flags=CLEARED, interned=tables)
                   + sample(5, task_iid=1, execution_iid=1, stack_iid=1, counter_iid=1, weight=70,
                            follower_iids=packed([2]), follower_weights=packed([4])))
        self.assert_rows(SAMPLES, [(5, 1, 2, 0, "kernel", "cycles", 70),
                                   (5, 1, 2, 0, "kernel", "misses", 4)])
        self.assertEqual(self.folded(TRACE, "--name", "cycles"), ["fiber-7;f 1"])

    def test_defaults_hold_until_they_are_replaced(self):
        defaults = field(100, field(2, counter(name="wall", unit=NANOSECONDS))
                         + field(3, counter(name="faults")))
        self.write(packet(flags=CLEARED, defaults=defaults)
                   + sample(1, stack=MAIN, weight=9, follower_weights=packed([2]))
                   + packet(defaults=b"") + sample(2, stack=MAIN, error="no more stack"))
        self.assert_rows("select ts, event, period from perf_sample",
                         [(1, "wall/nanoseconds", 9), (1, "faults", 2), (2, None, None)])
        self.assertEqual(list(self.stats().values()), [1])
