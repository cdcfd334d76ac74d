"""print --follow on what libweft is writing."""

import gzip
import os
import random
import signal
import unittest
from collections import defaultdict
from pathlib import Path

from following import cut_at_random, wait_until
from services import RECORDING, ServiceTest
from support import PARTIAL, WEFT, sweep

FIXTURES = Path(__file__).parents[1] / "fixtures"
# As in service.c.
LANES, STEP_BITS, MOST_TEXT = 4, 32, 200
RELAY = LANES
LAYOUTS = (None, "1M")

CRASHED = "did not finish its recording"
TRUNCATED = "was truncated"
LAPPED = "the ring has overwritten events before they were read"
GAPS = "places where some of a thread's events are missing"


def ids(events, name="request"):
    return [event["trace_id"] for event in events
            if event["name"] == name and event["kind"] == "begin"]


def count_gaps(numbers):
    """A begin that is restated after a gap may be followed by the rest of that gap."""
    is_jump = [after != before + 1 for before, after in zip(numbers, numbers[1:])]
    return sum(jumps and not (has_jumped and number % 3 == 0)
               for number, has_jumped, jumps in zip(numbers, [False] + is_jump, is_jump))


class Recordings(ServiceTest):
    def print(self, *arguments):
        return self.follow("print", "--json", "--follow", *(arguments or [RECORDING]))

    def show(self, run, service, number, verb="request"):
        """Has an event recorded, and waits until it is printed."""
        service.tell(f"{verb} {number}")
        run.wait_for(lambda: any(f'"trace_id":{number},' in line for line in run.lines[-200:]))

    def assert_is_whole(self, run, *paths, **options):
        self.assert_same_rows(run.lines,
                              self.lines("print", "--json", *(paths or [RECORDING]), **options))

    def assert_no_loss(self, run):
        self.assertEqual(self.said(run, "lost"), [])

    def numbers_by_lane(self, events):
        """Checks each event against its id. A step's three events get consecutive numbers."""
        numbers, current = defaultdict(list), {}
        for event in events:
            if event["name"] == "text":
                step, place = event["parent_trace_id"], 1
                self.assertEqual(event["args"]["text"],
                                 chr(ord("a") + step % 26) * (step * 7 % MOST_TEXT))
            elif event["name"] != "step":
                continue
            elif event["kind"] == "begin":
                step, place = event["trace_id"], 0
                current[event["tid"]] = step
            else:
                step, place = event["result"], 2
                self.assertEqual(current.pop(event["tid"]), step, "it ends another's begin")
            numbers[step >> STEP_BITS].append(step % (1 << STEP_BITS) * 3 + place)
        return numbers


class Whole(Recordings):
    def record_at_random(self, service, seed):
        rng = random.Random(seed)
        service.tell(f"lanes {seed}")
        for job in range(1, 9):
            service.tell(f"start {job}", f"steps {rng.choice([1, 30, 500])}",
                         f"fill {rng.choice([0, 3, 600])}", f"visit {100 + job}",
                         f"end {job}")

    def test_a_growing_file_gives_the_events_of_the_finished_one(self):
        for seed in sweep(4):
            with self.subTest(seed=seed), self.print(f"{seed}.fxt") as run:
                service = self.serve(f"{seed}.fxt")
                self.show(run, service, 1000)
                self.record_at_random(service, seed)
                self.show(run, service, 1001)
                service.finish()
                run.finish()
                self.assert_is_whole(run, f"{seed}.fxt")
                self.assert_no_loss(run)

    def test_following_may_start_late(self):
        for ring in (None, "16M"):
            with self.subTest(ring=ring):
                service = self.serve(ring=ring)
                self.record_at_random(service, 1)
                run = self.print()
                self.show(run, service, 1000)
                service.finish()
                run.finish()
                self.assert_is_whole(run)
                self.assert_no_loss(run)

    def test_a_ring_that_is_read_in_time_loses_nothing(self):
        """New threads take up the chunks of old ones, and take the places of the oldest."""
        service = self.serve(ring="256K")
        run = self.print("--name", "visit", "--name", "request", RECORDING)
        for number in range(1, 13):
            service.tell("fill 40")
            self.show(run, service, number, "visit")
        run.finish()
        self.assertTrue(self.stats(RECORDING)["rings_wrapped"])
        self.assertEqual(ids(run.events(), "visit"), list(range(1, 13)))
        self.assert_no_loss(run)

    def test_a_wrapped_ring_keeps_the_spans_that_are_open(self):
        service = self.serve(ring="256K")
        service.tell("start 7", "fill 1000")
        run = self.print()
        self.show(run, service, 1)
        service.tell("end 7")
        service.finish()
        run.finish()
        self.assertEqual([(event["name"], event["kind"], event.get("result"))
                          for event in run.events() if event["name"] in ("job", "serve")],
                         [("serve", "begin", None), ("job", "begin", None), ("job", "end", 0),
                          ("serve", "end", 0)])

    def test_ctrl_c_prints_what_has_been_recorded(self):
        for ring in LAYOUTS:
            with self.subTest(ring=ring):
                service = self.serve(ring=ring)
                run = self.print()
                self.show(run, service, 1)
                with self.held_up(run):
                    service.tell("request 2", "visit 3")
                    run.interrupt()
                run.wait_for_exit()
                self.assertEqual((ids(run.events()), ids(run.events(), "visit")), ([1, 2], [3]))
                self.assertEqual(self.said(run, CRASHED), [])
                service.finish()


class Copies(Recordings):
    def fixtures(self):
        for path in sorted(FIXTURES.glob("v*.fxt.gz")):
            yield path.stem, gzip.decompress(path.read_bytes())

    def test_samples_of_both_versions(self):
        for name, content in self.fixtures():
            with self.subTest(name), self.print(self.write(content, name)) as run:
                run.wait_for(lambda: run.lines or run.errors)
                run.finish()
                self.assert_is_whole(run, name)

    def test_a_recording_that_is_copied_in_pieces(self):
        """Its last chunk lies before most others."""
        service = self.serve("whole.fxt")
        service.tell("lanes 1", "steps 100", "fill 1200", "request 1")
        service.finish()
        for seed in sweep(3):
            with self.subTest(seed=seed), self.print(f"{seed}.fxt") as run:
                run.wait_for_error("no trace yet")
                with open(self.folder / f"{seed}.fxt", "wb", buffering=0) as copy:
                    copy.write(self.read("whole.fxt")[:32768])
                    run.wait_for_lines(1)
                    for piece in cut_at_random(self.read("whole.fxt")[32768:], seed):
                        copy.write(piece)
                run.finish()
                self.assert_is_whole(run, "whole.fxt")

    def test_damage_is_reported_and_the_rest_is_read(self):
        service = self.serve()
        service.tell("fill 100", "request 1")
        service.finish()
        content = bytearray(self.read(RECORDING))
        content[8192 + 48:8192 + 56] = bytes(8)  # the first record of the second chunk
        run = self.print(self.write(content, "damaged.fxt"))
        run.wait_for_error("byte 8240: a record has a wrong size")
        run.finish(PARTIAL)
        self.assert_is_whole(run, "damaged.fxt", status=PARTIAL)


class Laps(Recordings):
    def test_each_event_is_right_or_in_a_counted_gap(self):
        for seed in sweep(4):
            with self.subTest(seed=seed):
                self.check_laps(seed)

    def check_laps(self, seed):
        rng, path, steps = random.Random(seed), f"{seed}.fxt", 1
        service = self.serve(path, ring=rng.choice(["256K", "512K"]))
        run = self.print(path)
        service.tell(f"lanes {seed}", "steps 1")
        self.show(run, service, 1)
        for is_held_up in rng.sample([True, True, False, False, False], 5):
            count = rng.randrange(1500, 3000) if is_held_up else rng.randrange(3000)
            run.process.send_signal(signal.SIGSTOP if is_held_up else signal.SIGCONT)
            service.tell(f"steps {count}")
            steps += count
        run.process.send_signal(signal.SIGCONT)
        service.tell("steps 1")
        service.finish()
        run.finish()

        events, jumps = run.events(), 0
        for lane, numbers in self.numbers_by_lane(events).items():
            self.assertEqual(len(numbers), len(set(numbers)), "events are doubled")
            if lane != RELAY:
                self.assertEqual(numbers, sorted(numbers))
                self.assertEqual((numbers[0], numbers[-1]), (0, (steps + 1) * 3 - 1))
                jumps += count_gaps(numbers)
        self.assertGreater(jumps, 0)
        self.assertGreaterEqual(self.counted(run, GAPS), jumps)
        self.assertTrue(self.said(run, LAPPED))
        self.assertEqual(len(set(ids(events, "lane"))), len(ids(events, "lane")), "begun twice")
        self.assertEqual([event["kind"] for event in events if event["name"] == "serve"],
                         ["begin", "end"])

    def test_a_thread_that_lived_only_in_the_gap_is_counted(self):
        service = self.serve(ring="256K")
        run = self.print()
        self.show(run, service, 1)
        service.tell("start 5")
        with self.held_up(run):
            service.tell("visit 2", "end 5", "fill 1000")
        self.show(run, service, 3)
        run.finish()
        self.assertEqual(ids(run.events(), "visit"), [])
        self.assertEqual(len(self.said(run, LAPPED)), 1)
        self.assertFalse([event for event in run.events()
                          if event["name"] == "job" and "result" in event])


class Lives(Recordings):
    def test_a_crash_is_said_once_and_its_file_is_not_shown_again(self):
        for number, (ring, is_folder) in enumerate([(None, True), ("1M", True), ("1M", False)]):
            with self.subTest(ring=ring, is_folder=is_folder):
                (self.folder / str(number)).mkdir()
                path = f"{number}/{RECORDING}"
                run = self.print(number if is_folder else path)
                for request in (10, 20, 30):
                    service = self.serve(path, ring)
                    self.show(run, service, request)
                    service.tell(f"request {request + 1}")
                    if request < 30:
                        service.crash()
                service.finish()
                run.finish()
                self.assertEqual(sorted(ids(run.events())), [10, 11, 20, 21, 30, 31])
                self.assertEqual(len(self.said(run, CRASHED)), 2, run.errors)
                self.assertEqual(len(list((self.folder / str(number)).glob("*.crash-*"))), 2)
                self.assert_no_loss(run)

    def test_a_new_run_in_the_same_file(self):
        for ring in LAYOUTS:
            with self.subTest(ring=ring):
                path = f"{ring}.fxt"
                self.weft("convert", self.write(b"[]", "none.json"), "-o", path)
                run = self.print(path)
                for request in (1, 2, 3):
                    service = self.serve(path, ring)
                    self.show(run, service, request)
                    service.finish()
                run.finish()
                self.assertEqual(ids(run.events()), [1, 2, 3])

    def test_processes_in_a_folder_are_one_timeline(self):
        run = self.print(".")
        services = []
        for request in range(1, 10):
            if request % 2:
                services.append(self.serve("%p.fxt", LAYOUTS[len(services) % 2]))
            self.show(run, services[-request % len(services)], request)
        for service in services:
            service.finish()
        wait_until(lambda: not self.recordings_held_by(run))
        run.finish()
        self.assertEqual(ids(run.events()), list(range(1, 10)))
        self.assert_is_whole(run, ".")

    def recordings_held_by(self, run):
        return ".fxt" in Path(f"/proc/{run.process.pid}/maps").read_text()


@unittest.skipIf(b"__tsan_init" in Path(WEFT).read_bytes(),
                 "ThreadSanitizer hangs if an atomic access raises SIGBUS")
class Truncation(Recordings):
    def test_following_goes_on_with_the_recorder(self):
        for ring in LAYOUTS:
            with self.subTest(ring=ring):
                service = self.serve(f"{ring}.fxt", ring)
                run = self.print(f"{ring}.fxt")
                self.show(run, service, 1)
                for request in (2, 3):
                    os.truncate(self.folder / f"{ring}.fxt", 0)
                    run.wait_for(lambda: len(self.said(run, TRUNCATED)) == request - 1)
                    service.tell("fill 1")  # which the recorder may lose
                    self.show(run, service, request)
                service.finish()
                run.finish()
                self.assertEqual(ids(run.events()), [1, 2, 3])
                self.assertEqual(len(ids(run.events(), "serve")), 1)
                self.assertEqual(len(self.said(run, TRUNCATED)), 2)

    def test_at_any_size_and_any_moment(self):
        for seed in sweep(6):
            with self.subTest(seed=seed):
                rng, path = random.Random(seed), self.folder / f"{seed}.fxt"
                service = self.serve(path.name, LAYOUTS[seed % 2])
                run = self.print(path.name)
                self.show(run, service, 1)
                service.tell(f"lanes {seed}", "steps 2000")
                os.truncate(path, rng.choice([0, 20, rng.randrange(path.stat().st_size)]))
                service.tell("steps 500")
                run.wait_for_error(TRUNCATED)
                service.finish()
                run.finish()
                for numbers in self.numbers_by_lane(run.events()).values():
                    self.assertEqual(len(numbers), len(set(numbers)), "events are doubled")
