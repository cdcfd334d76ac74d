"""A cut or damaged file gives all that can be read, with file, byte and cause."""

import gzip
import itertools
import random
from pathlib import Path

import fxt_builder as fxt
import recording_builder as recorded
from fxt_samples import EVERYTHING
from support import PARTIAL, TRACE, UNUSABLE, WHOLE, WeftTest, json_tables

FIRST, LAST = fxt.instant(1, "first"), fxt.instant(9, "last")
RECORDING = recorded.recording(
    recorded.span("a", 1, 9, 7, recorded.span("b", 2, 3, 8, result=5), recorded.log(4, "m", 7)),
    recorded.span("c", 5, None, 9, parent=8, root=2**100, on=(1, 3)))
# Recordings with chunks, which only libweft writes.
FIXTURES = [gzip.decompress(path.read_bytes())
            for path in sorted(Path(__file__).parent.parent.glob("fixtures/*.fxt.gz"))]


class Damage(WeftTest):
    def names(self, data, status):
        result = self.weft("query", "--json", "-q", "select name from slice order by ts",
                           self.write(data), status=status)
        return [name for name, in json_tables(result.stdout)[0]], result.stderr

    def test_cut_at_every_length(self):
        records = [fxt.MAGIC, fxt.string(1, "a"), fxt.thread(1, 1, 2), fxt.begin(1, 1, on=1),
                   fxt.complete(2, 3, "b", on=1, args={"k": 1}), fxt.instant(4, "c", on=1)]
        data, ends = b"".join(records), list(itertools.accumulate(map(len, records)))
        for size in range(len(fxt.MAGIC)):
            self.assert_refused(["info", self.write(data[:size])], "trace: ")
        for size in range(len(fxt.MAGIC), len(data) + 1):
            with self.subTest(size=size):
                names, stderr = self.names(data[:size], WHOLE if size in ends else PARTIAL)
                self.assertEqual(names, [n for n, end in zip("abc", ends[3:]) if end <= size])
                start = max(end for end in ends if end <= size)
                self.assertRegex(stderr, r"\A\Z" if size in ends else
                                 rf"\Aweft: trace: byte {start}: .*ends inside a record.*\n\Z")

    def test_a_bad_record_spoils_only_itself(self):
        unsized_argument = fxt.lengthened(fxt.record(4, 1 << 20, fxt.words(5, 1, 2)), bytes(8))
        cases = {
            "no time": fxt.record(4, 0),
            "name past the end": fxt.record(4, 0x8040 << 48, fxt.words(5, 1, 2)),
            "no end time": fxt.event(fxt.COMPLETE, 5, "bad"),
            "ends before it begins": fxt.complete(5, 4, "bad"),
            "no counter id": fxt.event(fxt.COUNTER, 5, "bad", args={"k": 1}),
            "argument of no size": unsized_argument,
            "argument with no value": fxt.instant(5, "bad", args={"k": fxt.Value(3)}),
            "string past the end": fxt.record(2, 1 << 16 | 100 << 32),
            "short thread": fxt.record(3, 1 << 16, fxt.words(1)),
            "log past the end": fxt.record(9, 100 << 16, fxt.words(5, 1, 2)),
            "frames past the end": fxt.profiler(2, 5, (1, 2), 9 << 28, b""),
            "no ticks in a second": fxt.tick_rate(0),
        }
        for case, bad in cases.items():
            with self.subTest(case):
                names, stderr = self.names(fxt.trace(FIRST, bad, LAST), PARTIAL)
                self.assertEqual((names[0], names[-1]), ("first", "last"))
                self.assertRegex(stderr, rf"weft: trace: byte {len(fxt.trace(FIRST))}: \w+ \w+")

    def test_an_undefined_index_is_counted(self):
        for bad in (fxt.instant(5, 77), fxt.instant(5, "bad", on=77)):
            self.write(fxt.trace(FIRST, bad, LAST))
            self.assert_rows("select sum(value) from stats", [(1,)], "--strict", TRACE,
                             status=PARTIAL)

    def test_a_size_of_zero_keeps_what_came_before(self):
        names, stderr = self.names(fxt.trace(FIRST, bytes(8), LAST), PARTIAL)
        self.assertEqual(names, ["first"])
        self.assertRegex(stderr, f"trace: byte {len(fxt.trace(FIRST))}: .*size of 0")

    def test_zeros_after_the_last_record_get_only_a_note(self):
        names, stderr = self.names(fxt.trace(FIRST, bytes(4096)), WHOLE)
        self.assertEqual(names, ["first"])
        self.assertIn("note: trace", stderr)

    def test_a_size_of_gigabytes_in_a_small_file(self):
        names, _ = self.names(fxt.trace(FIRST, fxt.words(15 | (2**32 - 1) << 4), LAST), PARTIAL)
        self.assertEqual(names, ["first"])

    def test_much_damage_is_summed_up(self):
        _, stderr = self.names(fxt.trace(fxt.record(4, 0) * 1000, LAST), PARTIAL)
        self.assertLess(len(stderr.splitlines()), 30)
        self.assertIn("1000", stderr)

    def test_a_later_version_of_recording_is_refused(self):
        self.assert_refused(["info", self.write(recorded.recording(version=3))], "version 3")


def mutated(rng, data):
    """With a few flipped bits, random bytes or extreme words, after the magic word."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(8, len(data))
        match rng.randrange(3):
            case 0:
                data[at] ^= 1 << rng.randrange(8)
            case 1:
                data[at] = rng.randrange(256)
            case 2:
                data[at & ~7:(at & ~7) + 8] = fxt.words(rng.choice([-1, 2**63, 2**63 - 1, 1]))
    return data


class Mutations(WeftTest):
    COMMANDS = (["info"], ["print"], ["print", "--json"], ["top"], ["tree"],
                ["convert", "-o", "out.fxt"], ["top", "--from", "+5", "--until", "-5"],
                ["query", "-q", "select * from slice; select * from args; select * from log;"
                                "select * from sched; select * from flow; select * from stats"])

    def run_each_command(self, folder):
        self.write(fxt.trace(fxt.complete(1, 5001, "the sound file", on=(70, 71))),
                   f"{folder}/sound")
        for command in self.COMMANDS:
            with self.subTest(command):
                self.weft(*command, folder, status=PARTIAL)
        # A damaged time of day may put a file before 0, and then all are written later.
        self.assert_rows("select dur from slice where name = 'the sound file'", [(5000,)],
                         "out.fxt")

    def test_one_file_at_a_time(self):
        for seed in range(160):
            rng = random.Random(seed)
            self.write(mutated(rng, rng.choice([EVERYTHING, RECORDING])))
            with self.subTest(seed=seed):
                result = self.weft(*rng.choice(self.COMMANDS), TRACE,
                                   status=(WHOLE, PARTIAL, UNUSABLE))
                pattern = {WHOLE: r"\A(weft: (note|lost): .*\n)*\Z", UNUSABLE: "trace: .*version",
                           PARTIAL: r"weft: trace: byte \d+: \w"}
                self.assertRegex(result.stderr, pattern[result.returncode])

    def test_recordings_with_chunks(self):
        rng = random.Random(1)
        self.assertTrue(FIXTURES)
        for number, data in enumerate(FIXTURES * 30):
            # Most of a chunk is unused, so damage goes where the records are.
            pieces = [data[at:at + 256] for at in range(0, len(data), 256)]
            data = b"".join(mutated(rng, piece) if any(piece) and rng.random() < 0.03 else piece
                            for piece in pieces)
            self.write(data[:rng.choice([None, rng.randrange(len(data))])], f"all/{number}")
        self.run_each_command("all")

    def test_many_files_in_one_run(self):
        """A run costs far more than a file, above all with sanitizers."""
        rng = random.Random(1)
        for number in range(1500):
            self.write(mutated(rng, rng.choice([EVERYTHING, RECORDING])), f"all/{number}")
        self.run_each_command("all")
