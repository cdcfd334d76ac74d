"""Several traces on one timeline. Tests make up true times, and clocks that misread them."""

import random

import fxt_builder as fxt
import perfetto_builder as pb
from ctf_builder import Classes, packet
from recording_builder import recording, span
from support import UNUSABLE, USAGE, WeftTest

US, MS, SECOND = 10**3, 10**6, 10**9
NOON = 1_700_000_000 * SECOND
TIMES = "select name, ts from slice"
EARLY_CHILDREN = """select count(*), sum(child.ts < parent.ts)
                    from slice child join slice parent on parent.id = child.parent_span"""


def anchored(boot_time, wall_time, boot_id, *records):
    metadata = fxt.words(1 | 1 << 16, 0, 0, 1, 0, 0, 0, boot_time, wall_time, boot_id, 0)
    return recording(*records, fxt.blob("weft", metadata))


def clock(offset, ppm):
    return lambda true_time: offset + true_time + round(true_time * ppm / 1e6)


class MergingTest(WeftTest):
    def clocks(self, *source):
        return {row["file"]: row for row in self.info(*source)["clocks"]}

    def bases(self, *source):
        return [row["related_by"] for row in self.info(*source)["clocks"]]


class AsRecorded(MergingTest):
    def test_wall_clocks(self):
        self.write(anchored(5 * SECOND, NOON, 1, fxt.instant(6 * SECOND, "first")), "a")
        self.write(anchored(900 * SECOND, NOON + 7, 2, fxt.instant(902 * SECOND, "second")), "b")
        self.assert_rows(TIMES, [("first", 6 * SECOND), ("second", 7 * SECOND + 7)], "a", "b")
        self.assertEqual(self.bases("a", "b"), ["reference", "wall clock"])
        self.assertEqual(self.weft("print", "a", "b").stderr, "")
        self.assertEqual([event["name"] for event in self.events("b", "a")], ["first", "second"])
        self.assert_rows(TIMES, [("second", 7 * SECOND + 7)], "a", "b", "--from", "+1ns")
        piped = self.weft("convert", "a", "-", "--to", "fxt", "-o", "-", input=self.read("b"))
        self.write(piped.stdout)
        self.assert_rows(TIMES, [("first", 6 * SECOND), ("second", 7 * SECOND + 7)])

    def test_one_boot_goes_by_no_wall_clock_which_may_have_been_set(self):
        self.write(anchored(5, NOON, 1, fxt.instant(6, "first")), "a")
        self.write(anchored(5, NOON + 60 * SECOND, 1, fxt.instant(8, "second")), "b")
        self.assert_rows(TIMES, [("first", 6), ("second", 8)], "a", "b")
        self.assertEqual(self.bases("a", "b"), ["reference", "same clock"])

    def test_a_perfetto_snapshot(self):
        self.write(anchored(5 * SECOND, NOON, 1, fxt.instant(6 * SECOND, "first")), "a")
        for wall_time, expected in ((NOON + 300, 8 * SECOND), (NOON + SECOND, 9 * SECOND)):
            self.write(pb.snapshot((6, 5 * SECOND), (1, wall_time))
                       + pb.instant(8 * SECOND, "second"), "b")
            self.assert_rows(TIMES, [("first", 6 * SECOND), ("second", expected)], "a", "b")

    def test_times_since_1970(self):
        classes = Classes()
        self.write(packet(classes.event(NOON + 2 * SECOND, "kernel")), "ctf/stream")
        self.write(classes.metadata() + b'env { hostname = "h"; };', "ctf/metadata")
        self.write(anchored(5 * SECOND, NOON, 1, fxt.instant(6 * SECOND, "app")), "a")
        self.assert_rows(TIMES, [("app", NOON + SECOND), ("kernel", NOON + 2 * SECOND)], "a", "ctf")
        self.assertEqual([line[:20] for line in self.lines("print", "--clock-gmt", "a", "ctf")],
                         ["[22:13:21.000000000]", "[22:13:22.000000000]"])

    def test_unrelated_clocks_keep_their_times_with_advice(self):
        self.write(fxt.trace(fxt.instant(6, "first")), "a")
        self.write(fxt.trace(fxt.instant(800, "second")), "b")
        self.assert_rows(TIMES, [("first", 6), ("second", 800)], "a", "b")
        self.assertRegex(self.weft("print", "a", "b").stderr,
                         r"\Aweft: note: b: nothing relates its clock to that of a.*--offset.*\n\Z")

    def test_an_offset_by_hand(self):
        self.write(anchored(5, NOON, 1, fxt.instant(6, "first")), "a")
        self.write(anchored(5, NOON, 1, fxt.complete(2 * SECOND, 3 * SECOND, "second")), "in/b")
        for name in ("in/b", "b", "in", "in/"):
            self.assert_rows("select ts, dur from slice", [(6, 0), (SECOND // 2, SECOND)],
                             "a", "in/b", "--offset", f"{name}=-1.5s")
        self.assert_rows(TIMES, [("first", 2006)], "a", "--offset", "a=2us")
        self.assert_refused(["top", "a", "--offset", "c=1s"], "c is none of the traces")

    def test_a_chosen_reference(self):
        self.write(anchored(5 * SECOND, NOON, 1, fxt.instant(6 * SECOND, "first")), "a")
        self.write(anchored(900 * SECOND, NOON, 2, fxt.instant(902 * SECOND, "second")), "b")
        self.assert_rows(TIMES, [("first", 901 * SECOND), ("second", 902 * SECOND)],
                         "a", "b", "--reference", "b")
        self.assert_refused(["top", "a", "b", "--reference=c"], "c is none of the traces")
        self.assert_refused(["top", "a", "b", "--reference=b", "--offset=b=1s"], "has an --offset")

    def test_a_stated_wrap_in_any_format(self):
        self.write(fxt.trace(*(fxt.begin(n * 300 * MS % SECOND, "job")
                               + fxt.end((n * 300 + 250) * MS % SECOND) for n in range(20))), "a")
        self.write(fxt.trace(fxt.instant(5 * SECOND, "late"), fxt.instant(1, "early")), "b")
        self.assert_rows("select ts, dur from slice", [(5 * SECOND, 0), (1, 0)] + [
            (n * 300 * MS, 250 * MS) for n in range(20)], "a", "b", "--wrap", "1s")
        self.assertEqual(self.stats("a", "--wrap", "1s"), {"clock_wraps": 5})

    def test_equal_numbers_stay_apart(self):
        for name in "ab":
            self.write(fxt.trace(fxt.begin(1, name), fxt.event(fxt.ASYNC_BEGIN, 2, "job", 7),
                                 fxt.counter(3, "level", {"value": 1})), name)
        self.assert_rows("""select count(distinct track_id), max(depth),
                            (select count(*) from thread),
                            (select count(distinct track_id) from counter) from slice""",
                         [(4, 0, 2, 2)], "a", "b")

    def test_wrong_options(self):
        for option, value in (("message", "a"), ("message", "a,a"), ("message", "a,b,c,d"),
                              ("message", "a,,k"), ("pulse", ""), ("pulse", "a,"),
                              ("offset", "1s"), ("offset", "=1s"), ("offset", "a=soon")):
            self.assert_refused(["top", "a", f"--{option}={value}"], f"--{option} takes", USAGE)


class Fitted(MergingTest):
    FASTEST, SLOWEST = 100 * US, 900 * US

    def requests(self, dice, count=200):
        """The true times of sending, receiving, answering and hearing the answer."""
        for number in range(count):
            sent = SECOND + number * 300 * MS + dice.randrange(MS)
            received = sent + dice.randrange(self.FASTEST, self.SLOWEST)
            answered = received + dice.randrange(10 * US, 5 * MS)
            yield sent, received, answered, answered + dice.randrange(self.FASTEST, self.SLOWEST)

    def assert_near(self, name, true_times, tolerance, *source):
        fitted = self.rows(f"select ts from slice where name = '{name}' order by ts", *source)
        errors = [abs(ts - true) for (ts,), true in zip(fitted, true_times, strict=True)]
        self.assertLessEqual(max(errors), tolerance)

    def write_messages(self, requests, device):
        self.write(fxt.trace(*(
            fxt.instant(times[0], "tx", args={"n": 2 * n})
            + fxt.instant(times[3], "rx", args={"n": 2 * n + 1})
            for n, times in enumerate(requests))), "host")
        self.write(fxt.trace(*(
            fxt.instant(device(times[1]), "rx", args={"n": 2 * n})
            + fxt.instant(device(times[1]), "heard")
            + fxt.instant(device(times[2]), "tx", args={"n": 2 * n + 1})
            for n, times in enumerate(requests))), "device")

    def test_messages_both_ways(self):
        for seed in range(8):
            dice = random.Random(seed)
            requests, ppm = list(self.requests(dice)), dice.choice([200, -200])
            self.write_messages(requests, clock(dice.randrange(10**17), ppm))
            for pairs in ("tx,rx,n", "tx,rx"):
                source = ("host", "device", "--message", pairs)
                self.assert_near("heard", [times[1] for times in requests], self.FASTEST, *source)
            fit = self.clocks(*source)["device"]
            self.assertEqual(fit["related_by"], "named events")
            self.assertAlmostEqual(fit["drift_ppm"], ppm, delta=4)
            self.assertAlmostEqual(fit["error"], self.FASTEST, delta=30 * US)

    def test_messages_one_way_take_the_fastest_for_instant(self):
        requests = list(self.requests(random.Random(1)))
        self.write_messages(requests, clock(12345, 200))
        source = ("host", "device", "--message", "tx,heard")
        self.assert_near("heard", [times[1] for times in requests], 2 * self.FASTEST, *source)
        self.assertIsNone(self.clocks(*source)["device"]["error"])

    def write_one_way(self, sent, delay):
        """A message each 10 ms, with a counter of 8 bits. The device hears the first thousand."""
        self.write(fxt.trace(*(fxt.instant(10 * MS * i, "tx", args={"n": i % 256}) for i in sent)),
                   "host")
        self.write(fxt.trace(*(fxt.instant(10 * MS * i + delay(i), "rx", args={"n": i % 256})
                               for i in range(1000))), "device")
        return "host", "device", "--message", "tx,rx,n"

    def test_a_counter_that_wraps(self):
        source = self.write_one_way([*range(500), *range(501, 1000)], lambda i: 8 * SECOND)
        self.assertEqual(self.clocks(*source)["device"]["offset"], -8 * SECOND)
        source = self.write_one_way(range(100, 1100), lambda i: 8 * SECOND)
        self.assert_refused(["info", *source], "values of n wrap")

    def test_a_growing_queue_is_no_drift(self):
        source = self.write_one_way(range(1000), lambda i: 300 * US * i)
        self.assert_rows("select drift_ppm from source", [(0,), (0,)], *source)

    def test_too_much_drift_gets_a_note(self):
        for name, period in (("a", 100 * MS), ("b", 108 * MS)):
            self.write(fxt.trace(*(fxt.instant(period * i, "pps") for i in range(20))), name)
        self.assertIn("more than 5%", self.weft("top", "--pulse", "pps", "a", "b").stderr)

    def test_lost_messages_need_a_key(self):
        requests = list(self.requests(random.Random(2)))
        self.write_messages(requests, clock(0, 200))
        device = self.read("device")
        self.write_messages(requests + [(100 * SECOND,) * 4], clock(0, 200))
        self.write(device, "device")
        self.assert_refused(["top", "host", "device", "--message", "tx,rx"], "equally often")
        self.assertEqual(self.stats("host", "device", "--message", "tx,rx,n"),
                         {"unpaired_named_events": 1})
        self.assert_refused(["top", "host", "device", "--message", "tx,rx,m"],
                            "by the argument m", UNUSABLE)

    def test_a_pulse(self):
        dice = random.Random(3)
        pulses = [n * SECOND for n in range(1, 30)]
        self.write(fxt.trace(*(fxt.instant(ts, "pps") for ts in pulses)), "a")
        for name, misread in (("b", clock(7 * SECOND, 200)), ("c", clock(NOON // 10**4, -15000))):
            self.write(fxt.trace(*(fxt.instant(misread(ts + dice.randrange(US)), "pps")
                                   + fxt.complete(misread(ts + MS), misread(ts + 501 * MS), name)
                                   for ts in pulses)), name)
        source = ("a", "b", "c", "--pulse", "pps")
        for name in "bc":
            self.assert_near(name, [ts + MS for ts in pulses], US, *source)
        for dur, in self.rows("select dur from slice where name = 'c'", *source):
            self.assertAlmostEqual(dur, 500 * MS, delta=100)

    def write_spans(self, requests, device, client_anchor=(0, 0, 0), server_anchor=(0, 0, 0)):
        self.write(anchored(*client_anchor, *(span("call", times[0], times[3], n)
                                              for n, times in enumerate(requests, 1))), "client")
        self.write(anchored(*server_anchor, *(
            span("serve", device(times[1]), device(times[2]), 10**6 + n, parent=n, root=n)
            for n, times in enumerate(requests, 1))), "server")

    def test_parents_and_children(self):
        for seed in range(8):
            dice = random.Random(seed)
            requests = list(self.requests(dice))
            self.write_spans(requests, clock(dice.randrange(10**15), 200))
            self.assert_near("serve", [times[1] for times in requests], self.FASTEST,
                             "client", "server")
            for source in (("client", "server"), ("server", "client")):
                self.assert_rows(EARLY_CHILDREN, [(200, 0)], *source)
                self.assertEqual(self.bases(*source), ["reference", "parents"])
        self.assertEqual(len(self.rows(TIMES, "client", "server", "--name", "serve",
                                       "--until", f"{requests[2][3]}")), 3)

    def test_a_lone_child_is_centred_and_keeps_its_length(self):
        self.write_spans([(1000, 1100, 1500, 2000)], clock(SECOND, 0))
        self.assert_rows("select ts, dur from slice", [(1000, 1000), (1300, 400)],
                         "client", "server")

    def test_children_that_outlast_their_parents(self):
        requests = [(sent, received, received + 50 * MS, sent + 10 * US)
                    for sent, received, _, _ in self.requests(random.Random(4))]
        self.write_spans(requests, clock(SECOND, 200))
        self.assert_rows(EARLY_CHILDREN, [(200, 0)], "client", "server")
        self.assert_near("serve", [times[1] for times in requests], 2 * self.FASTEST,
                         "client", "server")

    def test_a_wall_clock_gives_way_only_if_it_must(self):
        requests = list(self.requests(random.Random(5)))
        for wrong_by, basis in ((0, "wall clock"), (-20 * MS, "parents")):
            self.write_spans(requests, clock(77 * SECOND, 0), (0, NOON, 1),
                             (77 * SECOND, NOON + wrong_by, 2))
            self.assertEqual(self.bases("client", "server"), ["reference", basis])
            self.assert_near("serve", [times[1] for times in requests],
                             self.FASTEST if wrong_by else 0, "client", "server")

    def test_no_child_is_early_in_any_web_of_calls(self):
        for seed in range(12):
            dice = random.Random(seed)
            machines = [(clock(dice.randrange(10**13), dice.uniform(-200, 200)), [])
                        for _ in range(dice.randrange(3, 7))]
            for number in range(1, 121):
                ts, parent = number * 100 * MS, None
                for hop, place in enumerate(sorted(dice.sample(range(len(machines)), 3))):
                    misread, spans = machines[place]
                    spans.append(span("hop", misread(ts), misread(ts + 20 * US), 10 * number + hop,
                                      parent=parent, root=10 * number))
                    ts, parent = ts + dice.randrange(self.FASTEST, self.SLOWEST), 10 * number + hop
            names = [self.write(recording(*spans), f"m{n}")
                     for n, (_, spans) in enumerate(machines)]
            dice.shuffle(names)
            self.assert_rows(EARLY_CHILDREN, [(240, 0)], *names)

    def test_a_clock_that_was_set_shows_in_the_error_and_spoils_only_its_surroundings(self):
        requests = list(self.requests(random.Random(6)))
        source = ("host", "device", "--message", "tx,rx,n")
        for when in range(20 * SECOND, 40 * SECOND, 3 * SECOND):
            self.write_messages(requests, lambda ts: ts + 20 * MS * (ts > when))
            self.assertGreater(self.clocks(*source)["device"]["error"], 2 * MS)
            heard = self.rows("select ts from slice where name = 'heard' order by ts", *source)
            for (ts,), (_, true, _, _) in zip(heard, requests, strict=True):
                if abs(true - when) > 4 * SECOND:
                    self.assertAlmostEqual(ts, true, delta=self.SLOWEST)

    def test_effects_that_stay_early_are_reported(self):
        requests = list(self.requests(random.Random(6)))
        self.write_messages(requests, lambda ts: ts + 20 * MS * (ts // (300 * MS) % 2))
        self.assertRegex(self.weft("top", "host", "device", "--message", "tx,rx,n").stderr,
                         "effects that still come before their causes: [0-9]+, by up to .* ms")

    def test_drift_that_changes(self):
        def warming(ts):  # by 40 ppm a minute, which leaves any one line 1.3 ms off
            return 7 * SECOND + ts + round(40e-6 * ts * ts / (2 * 60 * SECOND))

        for seed in range(8):
            requests = list(self.requests(random.Random(seed), 600))
            self.write_messages(requests, warming)
            source = ("host", "device", "--message", "tx,rx,n")
            self.assert_near("heard", [times[1] for times in requests], 3 * self.FASTEST, *source)
            self.assertEqual(self.stats(*source), {})
        pulses = [n * SECOND for n in range(200)]
        for name, misread in ("a", int), ("b", warming):
            self.write(fxt.trace(*(fxt.instant(misread(ts), "pps")
                                   + fxt.instant(misread(ts + 500 * MS), name)
                                   for ts in pulses)), name)
        self.assert_near("b", [ts + 500 * MS for ts in pulses], 10 * US, "a", "b", "--pulse", "pps")

    def write_device(self, requests, *boots):
        """Each boot is a clock and the numbers of the requests that it answers."""
        self.write_messages(requests, int)
        classes = Classes()
        self.write(b"".join(packet(classes.event(misread(requests[n][1]), "rx", n=2 * n)
                                   + classes.event(misread(requests[n][2]), "tx", n=2 * n + 1)
                                   + classes.event(misread(requests[n][2] + 90 * MS), "later", n=0))
                            for misread, numbers in boots for n in numbers), "ctf/stream")
        self.write(classes.metadata(), "ctf/metadata")
        return [requests[n][2] + 90 * MS for _, numbers in boots for n in numbers]

    def test_a_host_is_the_reference_and_not_a_device(self):
        requests = list(self.requests(random.Random(8)))
        for start in 0, NOON:
            later = self.write_device(requests, (clock(start, 20_000), range(200)))
            source = ("ctf", "host", "--message", "tx,rx,n")
            self.assert_near("later", later, self.FASTEST, *source)
            self.assert_near("later", map(clock(start, 20_000), later), 0, *source,
                             "--reference", "ctf")

    def test_each_boot_of_a_device_is_fitted_by_itself(self):
        requests = list(self.requests(random.Random(9)))
        later = self.write_device(requests, (clock(0, 200), range(70)),
                                  (clock(-30 * SECOND, 200), range(100, 200)))
        self.assert_near("later", later, self.FASTEST, "ctf", "host", "--message", "tx,rx,n")

    def test_numbers_that_start_again_at_each_boot(self):
        classes, sent, stream, heard = Classes(), b"", b"", []
        for boot in SECOND, 100 * SECOND:
            for n in range(20):
                sent += fxt.instant(boot + n * 50 * MS, "tx", args={"n": n})
                if (boot, n) != (SECOND, 7):
                    stream += packet(classes.event(n * 50 * MS + US, "rx", n=n))
                    heard.append(boot + n * 50 * MS)
        self.write(fxt.trace(sent), "host")
        self.write(stream, "ctf/stream")
        self.write(classes.metadata(), "ctf/metadata")
        self.assert_near("rx", heard, US, "ctf", "host", "--message", "tx,rx,n")

    def test_a_boot_with_no_messages_is_not_stretched_over_the_time_away(self):
        requests = list(self.requests(random.Random(10)))
        self.write_device(requests, (int, range(70)), (clock(-30 * SECOND, 0), range(100, 200)))
        classes, stream = Classes(), self.read("ctf/stream")
        for name in "rx", "tx", "later":
            classes.event(0, name, n=0)
        silent = packet(classes.event(5 * SECOND, "x_begin") + classes.event(6 * SECOND, "x_end"))
        at = len(stream) * 70 // 170
        self.write(stream[:at] + silent + stream[at:], "ctf/stream")
        self.write(classes.metadata(), "ctf/metadata")
        [(dur,)] = self.rows("select dur from slice where name = 'x'",
                             "ctf", "host", "--message", "tx,rx,n")
        self.assertAlmostEqual(dur, SECOND, delta=10 * US)

    def test_a_reference_that_restarts(self):
        """Its time away is put in, and not taken from the other's."""
        requests = list(self.requests(random.Random(11)))
        later = self.write_device(requests, (int, range(70)),
                                  (clock(-30 * SECOND, 0), range(100, 150)),
                                  (clock(-50 * SECOND, 0), range(180, 200)))
        source = ("ctf", "host", "--message", "tx,rx,n", "--reference", "ctf")
        self.assert_near("later", later, 2 * self.FASTEST, *source)
        self.assert_rows("select min(ts) from slice where name = 'later'", [(later[0],)], *source)

    def test_traces_that_know_the_time_of_day_move_together(self):
        self.write(fxt.trace(fxt.instant(50 * SECOND, "pps")), "a")
        self.write(anchored(0, NOON, 1, fxt.instant(9 * SECOND, "first")), "b")
        self.write(anchored(0, NOON + SECOND, 2, fxt.instant(3 * SECOND, "pps")), "c")
        self.assert_near("first", [55 * SECOND], 0, "a", "b", "c", "--pulse=pps", "--reference=a")

    def test_ids_from_a_rule(self):
        requests, classes = list(self.requests(random.Random(7))), Classes()
        device = clock(0, 200)
        self.write(packet(b"".join(
            classes.event(device(times[0]), "ask", request=n)
            + classes.event(device(times[3]), "got")
            for n, times in enumerate(requests, 1))), "ctf/stream")
        self.write(classes.metadata(), "ctf/metadata")
        self.write(b"- {begin: ask, end: got, name: call, id: $request}", "rules")
        self.write_spans(requests, clock(0, 0), server_anchor=(0, NOON, 1))
        source = ("ctf", "server", "--rules", "rules")
        self.assert_near("call", [times[0] for times in requests], self.FASTEST, *source)
        self.assertEqual([line.split()[0] for line in self.lines("tree", "--id", 9, *source)[1:]],
                         ["call", "serve"])
