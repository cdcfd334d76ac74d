"""The example firmware's traces hold what its source says. `make test-firmware` has run it."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

from following import Feed, Following
from support import PARTIAL, TIMEOUT, WHOLE, WeftTest

BUILD = Path(os.environ["FIRMWARE"])
RUN = Path(__file__).parents[2] / "examples/firmware/run"
FAULT_TICK, LAST_FLUSH, MILLISECOND = 200, 199, 1_000_000
UNDEFINED_INSTRUCTION = 1 << 16  # in ARMv7-M's Configurable Fault Status Register
STEPS = 1200


class Qemu(Feed):
    """The firmware runs, faults and resets for as long as it is watched."""

    def start(self, *options, **popen_options):
        qemu = self.resources.enter_context(subprocess.Popen(
            ["qemu-system-arm", "-machine", "mps2-an385", "-kernel", BUILD / "firmware.elf",
             "-icount", "shift=5", "-display", "none", "-monitor", "none", *options],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, **popen_options))
        self.resources.callback(qemu.kill)
        return qemu


class QemuPty(Qemu):
    def __init__(self, folder, resources):
        super().__init__(folder, resources)
        port = re.search(r"/dev/pts/\d+", self.start("-serial", "pty").stdout.readline())[0]
        self.arguments = ["--baud", 921600, "--save", self.copy, port]


class QemuTcp(Qemu):
    def __init__(self, folder, resources):
        super().__init__(folder, resources)
        server = resources.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.start("-chardev", f"socket,id=uart,fd={server.fileno()},server=on,wait=off",
                   "-serial", "chardev:uart", pass_fds=[server.fileno()])
        self.arguments = ["--save", self.copy, "tcp://%s:%d" % server.getsockname()]


class Live(WeftTest):
    def watch(self, feed):
        """From wherever the firmware is, until it has been seen from one reset to the next."""
        metadata = "--metadata", BUILD / "uart/metadata"
        with Following(self, feed, "print", "--no-delta", "--clock-seconds", *metadata) as run:
            run.wait_for(lambda: sum(" boot: " in line for line in run.lines) >= 2)
            run.interrupt()
            lines = run.wait_for_exit((WHOLE, PARTIAL))  # a reset may cut a packet short
            saved = self.lines("print", "--no-delta", "--clock-seconds", *metadata, run.feed.copy,
                               status=(WHOLE, PARTIAL))
        self.assert_same_rows(lines, saved)
        self.assertIn("the device or its clock restarts", "".join(run.errors))
        one_run = "\n".join(lines).split(" boot: ")[1]
        ticks = list(map(int, re.findall(r"tick = (\d+)", one_run)))
        self.assertEqual(ticks, sorted(set(ticks)))
        if not any("could not write" in line for line in run.errors):  # the host was not behind
            self.assertEqual(ticks[:LAST_FLUSH], list(range(1, LAST_FLUSH + 1)))
        self.assertLessEqual(max(ticks), FAULT_TICK)

    def test_through_a_serial_port(self):
        self.watch(QemuPty)

    def test_through_tcp(self):
        self.watch(QemuTcp)


class Firmware(WeftTest):
    def raw_events(self, *source):
        """As babeltrace2 would print them, without the time since the one before."""
        return [line.split(" ", 2)[::2] for line in self.lines("print", *source)]

    def test_the_uart_has_tasks_spans_and_interrupts(self):
        ticks = [ts for ts, in self.rows("select ts from slice where name glob 'isr*' order by ts",
                                         BUILD / "uart", "--strict")]
        self.assertIn(len(ticks), range(LAST_FLUSH, FAULT_TICK + 1))
        self.assertAlmostEqual((ticks[-1] - ticks[0]) / (len(ticks) - 1) / MILLISECOND, 1, 2)
        rounds = range(LAST_FLUSH)
        self.assert_rows(
            "select s.name, t.name, count(*), count(nullif(s.result, 0)) from slice s "
            "join thread_track k on k.id = s.track_id join thread t using (utid) "
            f"where s.dur > 0 and s.ts < {ticks[LAST_FLUSH - 1]} group by 1, 2",
            [("read_adc", "sensor", len(rounds), len(rounds[::50]))] +
            [(name, "control", len(rounds[::4]), 0) for name in ("regulate", "filter", "set_pwm")],
            BUILD / "uart")

    def test_babeltrace_reads_the_uart_alike(self):
        judged = subprocess.run(["babeltrace2", BUILD / "uart"], check=True, stdout=subprocess.PIPE)
        self.assertEqual(self.lines("print", BUILD / "uart"), judged.stdout.decode().splitlines())

    def test_the_ring_ends_with_the_last_event_before_the_fault(self):
        events = self.raw_events(BUILD / "fault")
        self.assertEqual([text for _, text in events[-4:]], [
            'thread_switched_in: { thread_id = 2, name = "control" }',
            'span_begin: { name = "regulate" }', 'span_begin: { name = "filter" }',
            "span_end: { result = 0 }"])
        self.assertEqual(events, sorted(events, key=lambda event: event[0]))
        ticks = [int(text.split()[-2]) for _, text in events if text.startswith("isr_exit")]
        self.assertEqual(ticks, list(range(ticks[0], FAULT_TICK + 1)))
        self.assertLess(ticks[0], LAST_FLUSH)
        self.assertGreater(self.stats(BUILD / "fault")["ctf_ring_overwritten_packets"], 0)

    def test_the_ring_outlives_the_reset(self):
        before, after = self.raw_events(BUILD / "fault"), self.raw_events(BUILD / "reboot")
        kept = before[before.index(after[0]):]
        self.assertEqual(after[:len(kept)], kept)
        self.assertEqual([text for _, text in after[len(kept):len(kept) + 2]],
                         [f"fault: {{ status = {UNDEFINED_INSTRUCTION} }}", "boot: { resets = 1 }"])
        self.assertEqual(after, sorted(after, key=lambda event: event[0]))
        self.assertIn("isr_exit: { tick = 5 }", [text for _, text in after[len(kept):]])
        self.assertEqual(self.stats(BUILD / "reboot")["ctf_ring_resets"], 1)
        self.assert_rows("select name from slice where dur < 0", [("regulate",)], BUILD / "reboot")

    def debug(self, commands):
        shutil.copy(BUILD / "firmware.elf", self.folder)
        script = self.write(commands.encode(), "steps.gdb")
        subprocess.run([RUN, self.folder, self.folder / script], check=True, timeout=2 * TIMEOUT)

    def test_the_ring_is_found_in_all_the_memory_beside_an_older_copy(self):
        self.debug("tbreak *on_fault\ncontinue\ndump binary value copy tracer_ring\n"
                   "tbreak sense if tick == 5\ncontinue\ndump binary value ring tracer_ring\n"
                   "dump binary memory code 0 0x40000\n"
                   "dump binary memory ram 0x20000000 0x20010000")
        self.write(b"".join(map(self.read, ("code", "copy", "ram"))), "all")
        ring, *others = (self.raw_events("--metadata", BUILD / "fault/metadata", name)
                         for name in ("ring", "ram", "all"))
        self.assertIn("boot: { resets = 1 }", [text for _, text in ring])
        self.assertEqual(others, [ring, ring])

    def halt_at_each_instruction(self, start):
        """The events of the ring after each of the steps from there."""
        steps = "".join(f"dump binary value ring{step} tracer_ring\nstepi\n"
                        for step in range(STEPS))
        self.debug(f"{start}\n{steps}")
        dumps = {self.read(f"ring{step}"): f"ring{step}" for step in range(STEPS)}
        return [self.raw_events("--metadata", BUILD / "fault/metadata", name)
                for name in dumps.values()]

    def assert_only_the_oldest_go(self, readings):
        self.assertNotEqual(readings[0][0], readings[-1][0])
        self.assertNotEqual(readings[0][-1], readings[-1][-1])
        for earlier, later in zip(readings, readings[1:]):
            kept = earlier[earlier.index(later[0]):]
            self.assertEqual(later[:len(kept)], kept)
            self.assertLessEqual(len(later) - len(kept), 1)

    def test_the_ring_can_be_read_at_any_instruction_between_two_packets(self):
        self.assert_only_the_oldest_go(self.halt_at_each_instruction(
            "tbreak sense if tick == 100\ncontinue\n"
            "tbreak tracer-platform-ring.c:close_packet\ncontinue"))

    def test_the_rings_time_never_steps_back_as_it_carries_into_its_upper_word(self):
        ring = "((struct ring *)tracer_ring)"
        show = f'printf "time %u %u\\n", {ring}->last_time_high, {ring}->last_time_low\n'
        self.debug(f"tbreak sense if tick == 3\ncontinue\n"
                   f"set {ring}->time_shift = {2 ** 32} - {ring}->last_time_low\n" +
                   f"{show}stepi\n" * 200)
        times = [(int(high), int(low)) for high, low
                 in re.findall(r"^time (\d+) (\d+)", self.read("gdb.log").decode(), re.M)]
        self.assertEqual((times[0][0], times[-1][0]), (0, 1))
        self.assertEqual(min(times), times[0])

    def test_the_ring_can_be_read_at_any_instruction_of_its_restart(self):
        self.assert_only_the_oldest_go(self.halt_at_each_instruction(
            "tbreak on_fault\ncontinue\ntbreak tracer_main_ring_start\ncontinue"))
